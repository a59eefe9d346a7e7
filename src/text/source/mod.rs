//! A program as its author keeps it, in text or JSON and in one file or many, made into one text.
//!
//! The parser sees only that text. A place in it is traced back to the file that it came from.

mod json;
mod link;
mod outline;
mod rewritten;

pub use json::is_json;

use super::{FILE_LIMIT, TextError};
use outline::{Import, Imported, Name, Outline};
use rewritten::Rewritten;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

/// An error in one of a program's files.
#[derive(Debug)]
pub struct SourceError {
    pub name: String,
    pub text: String,
    pub error: TextError,
}

struct File {
    name: String,
    /// Where its imports start from.
    folder: PathBuf,
    written: String,
    /// The text form of a file in JSON.
    translation: Option<Rewritten>,
    /// The places of its imports are in `written`, and those of its definitions in `text()`.
    outline: Outline,
    /// The file that each import names.
    imported_files: Vec<usize>,
}

impl File {
    fn new(id: usize, name: String, path: &Path, written: String) -> Result<Self, SourceError> {
        let (folder, outline) = (path.parent().unwrap_or(path).into(), Outline::default());
        let mut file =
            Self { name, folder, written, translation: None, outline, imported_files: Vec::new() };
        let mut imports = Vec::new();
        if is_json(&file.written) {
            let translated = json::translate(&file.written, id).map_err(|it| file.error(it))?;
            (file.translation, imports) = (Some(translated.0), translated.1);
        }
        // Most programs stand alone, and need not be read twice.
        if id > 0 || !imports.is_empty() || file.text().contains("from") {
            file.outline = Outline::of(file.text()).map_err(|it| file.error_in_text(it))?;
        }
        file.outline.imports.append(&mut imports);
        Ok(file)
    }

    fn text(&self) -> &str {
        self.translation.as_ref().map_or(&self.written, |translation| &translation.text)
    }

    /// Each function that it imports, with the file that has it.
    fn imported_functions(&self) -> impl Iterator<Item = (usize, &Imported)> {
        let imports = self.imported_files.iter().zip(&self.outline.imports);
        imports.flat_map(|(&file, import)| import.functions.iter().map(move |it| (file, it)))
    }

    fn error(&self, error: TextError) -> SourceError {
        SourceError { name: self.name.clone(), text: self.written.clone(), error }
    }

    /// Blames a part of an import.
    fn error_at(&self, part: &Name, message: String) -> SourceError {
        self.error(TextError { message, span: part.span.clone() })
    }

    /// For an error whose place is in `text()`.
    fn error_in_text(&self, mut error: TextError) -> SourceError {
        if let Some(translation) = &self.translation {
            error.span = translation.origin(&error.span).map_or(0..0, |place| place.span);
        }
        self.error(error)
    }
}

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
