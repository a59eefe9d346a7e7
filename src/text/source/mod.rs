//! A program as its author keeps it, in text or JSON and in one file or many, made into one text.
//!
//! The parser sees only that text. A place in it is traced back to the file that it came from.

mod file;
mod json;
mod link;
mod outline;
mod rewritten;

use file::File;
pub use file::SourceError;
pub use json::is_json;

use super::FILE_LIMIT;
use super::error::TextError;
use outline::Import;
use rewritten::Rewritten;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

pub struct Source {
    /// The program's own file is the first.
    files: Vec<File>,
    linked: Option<Rewritten>,
}

impl Source {
    /// Text that is to be parsed as it stands.
    pub fn verbatim(name: String, written: String) -> Self {
        let (folder, outline, imported_files) = Default::default();
        let file = File { name, folder, written, translation: None, outline, imported_files };
        Self { files: vec![file], linked: None }
    }

    /// The program that was `written` at `path`, with all that it imports through `read`.
    pub fn gather(
        name: String,
        path: &Path,
        written: String,
        read: impl Fn(&Path) -> Result<String, String>,
    ) -> Result<Self, SourceError> {
        let mut size = written.len();
        let mut files = vec![File::new(0, name, path, written)?];
        let mut ids = FxHashMap::from_iter(path.canonicalize().map(|identity| (identity, 0)));
        let mut done = 0;
        while let Some(importer) = files.get(done) {
            let next = importer.outline.imports.get(importer.imported_files.len());
            let Some(Import { path: stated, .. }) = next else {
                done += 1;
                continue;
            };
            let path = importer.folder.join(&stated.text);
            let refused = |message| importer.error_at(stated, message);
            let id = *ids.entry(identity(&path).map_err(refused)?).or_insert(files.len());
            if id == files.len() {
                let written = read(&path).map_err(refused)?;
                size += written.len();
                if size as u64 > FILE_LIMIT {
                    let limit = FILE_LIMIT >> 20;
                    return Err(refused(format!(
                        "a program's files hold at most {limit} MiB in all"
                    )));
                }
                files.push(File::new(id, path.display().to_string(), &path, written)?);
            }
            files[done].imported_files.push(id);
        }
        let has_imports = !files[0].outline.imports.is_empty();
        Ok(Self { linked: has_imports.then(|| link::link(&files)).transpose()?, files })
    }

    /// The whole program in the text form, without imports.
    pub fn text(&self) -> &str {
        self.linked.as_ref().map_or(self.files[0].text(), |linked| &linked.text)
    }

    /// What to call `text()` where it is shown.
    pub fn text_name(&self) -> String {
        let is_as_written = self.linked.is_none() && self.files[0].translation.is_none();
        format!("{}{}", self.files[0].name, if is_as_written { "" } else { " (as one text)" })
    }

    /// Traces an error in `text()` back to its file.
    pub fn locate(&self, error: TextError) -> SourceError {
        match self.linked.as_ref().and_then(|linked| linked.origin(&error.span)) {
            Some(place) => {
                self.files[place.file].error_in_text(TextError { span: place.span, ..error })
            }
            None => self.files[0].error_in_text(error),
        }
    }
}

/// The same for all spellings of a file's path. A pipe or a device is refused, since it may never end.
fn identity(path: &Path) -> Result<PathBuf, String> {
    let problem = match path.canonicalize() {
        Ok(identity) if identity.is_file() => return Ok(identity),
        Ok(_) => "it is not a plain file".into(),
        Err(error) => error.to_string(),
    };
    Err(format!("cannot import `{}`: {problem}", path.display()))
}
