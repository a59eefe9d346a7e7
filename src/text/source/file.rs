//! One file of a program, and a mistake in it.

use super::super::error::TextError;
use super::json;
use super::json::is_json;
use super::outline::{Imported, Name, Outline};
use super::rewritten::Rewritten;
use std::path::{Path, PathBuf};

/// An error in one of a program's files.
#[derive(Debug)]
pub struct SourceError {
    pub name: String,
    pub text: String,
    pub error: TextError,
}

pub struct File {
    pub name: String,
    /// Where its imports start from.
    pub folder: PathBuf,
    pub written: String,
    /// The text form of a file in JSON.
    pub translation: Option<Rewritten>,
    /// The places of its imports are in `written`, and those of its definitions in `text()`.
    pub outline: Outline,
    /// The file that each import names.
    pub imported_files: Vec<usize>,
}

impl File {
    pub fn new(id: usize, name: String, path: &Path, written: String) -> Result<Self, SourceError> {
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

    pub fn text(&self) -> &str {
        self.translation.as_ref().map_or(&self.written, |translation| &translation.text)
    }

    /// Each function that it imports, with the file that has it.
    pub fn imported_functions(&self) -> impl Iterator<Item = (usize, &Imported)> {
        let imports = self.imported_files.iter().zip(&self.outline.imports);
        imports.flat_map(|(&file, import)| import.functions.iter().map(move |it| (file, it)))
    }

    pub fn error(&self, error: TextError) -> SourceError {
        SourceError { name: self.name.clone(), text: self.written.clone(), error }
    }

    /// Blames a part of an import.
    pub fn error_at(&self, part: &Name, message: String) -> SourceError {
        self.error(TextError { message, span: part.span.clone() })
    }

    /// For an error whose place is in `text()`.
    pub fn error_in_text(&self, mut error: TextError) -> SourceError {
        if let Some(translation) = &self.translation {
            error.span = translation.origin(&error.span).map_or(0..0, |place| place.span);
        }
        self.error(error)
    }
}
