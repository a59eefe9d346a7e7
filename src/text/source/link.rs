//! Joins a file and the functions that it imports into one text, in which each has its own name.

use super::file::{File, SourceError};
use super::outline::Name;
use super::rewritten::{Place, Rewritten};
use crate::spelling::unknown;
use crate::text::FreshNames;
use crate::text::error::TextError;
use crate::text::lex::{Kind, Tokens};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// A file, and a position among its definitions.
type Definition = (usize, usize);

#[derive(Clone, Copy)]
enum Binding<'a> {
    Defined(Definition),
    /// A name in another file.
    Imported(usize, &'a Name),
}

type Scope<'a> = FxHashMap<&'a str, Binding<'a>>;

struct Linker<'a> {
    files: &'a [File],
    scopes: Vec<Scope<'a>>,
    /// The functions of the result in their order, and what they are called there.
    kept: Vec<Definition>,
    names: FxHashMap<Definition, String>,
    out: Rewritten,
}

/// The first file is the program. Of the others, only what it imports and what that calls is kept.
pub fn link(files: &[File]) -> Result<Rewritten, SourceError> {
    let scopes = files.iter().enumerate().map(|(id, file)| scope(id, file));
    let (scopes, (kept, names, out)) = (scopes.collect::<Result<_, _>>()?, Default::default());
    let mut linker = Linker { files, scopes, kept, names, out };
    linker.resolve_imports()?;
    linker.choose_functions()?;
    linker.write()?;
    Ok(linker.out)
}

fn scope(id: usize, file: &File) -> Result<Scope<'_>, SourceError> {
    let mut scope = Scope::default();
    for (position, definition) in file.outline.definitions.iter().enumerate() {
        let Name { text, span } = &definition.name;
        if scope.insert(text, Binding::Defined((id, position))).is_some() {
            let message = format!("`@{text}` is defined twice");
            return Err(file.error_in_text(TextError { message, span: span.clone() }));
        }
    }
    for (from, function) in file.imported_functions() {
        let alias = &function.alias;
        if scope.insert(&alias.text, Binding::Imported(from, &function.name)).is_some() {
            let message =
                format!("this file has another `@{}`: import this one under an alias", alias.text);
            return Err(file.error_at(alias, message));
        }
    }
    Ok(scope)
}

impl<'a> Linker<'a> {
    /// Binds each imported name to a definition. A file may pass on what it has imported.
    fn resolve_imports(&mut self) -> Result<(), SourceError> {
        for (id, file) in self.files.iter().enumerate() {
            for (_, function) in file.imported_functions() {
                let (mut at, mut chain) =
                    ((id, function.alias.text.as_str()), FxHashSet::default());
                while let Binding::Imported(from, name) = self.scopes[at.0][at.1] {
                    let (importer, scope) = (&self.files[at.0], &self.scopes[from]);
                    if !scope.contains_key(name.text.as_str()) {
                        let problem = unknown("function", &name.text, scope.keys().copied());
                        let message = format!("in `{}`: {problem}", self.files[from].name);
                        return Err(importer.error_at(name, message));
                    }
                    if !chain.insert(at) {
                        let message =
                            format!("`@{}` is imported in a circle, and never defined", name.text);
                        return Err(importer.error_at(name, message));
                    }
                    at = (from, &name.text);
                }
                let definition = self.scopes[at.0][at.1];
                for (id, name) in chain {
                    self.scopes[id].insert(name, definition);
                }
            }
        }
        Ok(())
    }

    /// What a name in the text of a file means.
    fn find(&self, file: usize, name: &str, span: Range<usize>) -> Result<Definition, SourceError> {
        let Some(&Binding::Defined(definition)) = self.scopes[file].get(name) else {
            let message = unknown("function", name, self.scopes[file].keys().copied());
            return Err(self.files[file].error_in_text(TextError { message, span }));
        };
        Ok(definition)
    }

    fn keep(&mut self, definition: Definition, name: impl FnOnce() -> String) {
        self.names.entry(definition).or_insert_with(|| {
            self.kept.push(definition);
            name()
        });
    }

    /// The program's own names stay. Other functions keep theirs if it is free.
    fn choose_functions(&mut self) -> Result<(), SourceError> {
        let program = &self.files[0];
        let defined = program.outline.definitions.iter().map(|definition| &definition.name);
        for name in defined.chain(program.imported_functions().map(|(_, it)| &it.alias)) {
            self.keep(self.find(0, &name.text, name.span.clone())?, || name.text.clone());
        }
        // A library's `@main` must not stand in for one that the program lacks.
        let mut fresh = FreshNames::avoiding(self.scopes[0].keys().copied().chain(["main"]));
        let (files, mut done) = (self.files, 0);
        while let Some(&(file, position)) = self.kept.get(done) {
            for callee in &files[file].outline.definitions[position].callees {
                let definition = self.find(file, &callee.text, callee.span.clone())?;
                self.keep(definition, || fresh.take(callee.text.clone()));
            }
            done += 1;
        }
        Ok(())
    }

    fn write(&mut self) -> Result<(), SourceError> {
        self.write_part(0, 0..self.files[0].text().len())?;
        for (file, position) in std::mem::take(&mut self.kept) {
            let span = self.files[file].outline.definitions[position].span.clone();
            if file > 0 {
                self.out.write("\n", Place { file, span: span.start..span.start });
                self.write_part(file, span)?;
            }
        }
        Ok(())
    }

    /// Copies whole statements of a file, with the functions renamed and without the imports.
    fn write_part(&mut self, file: usize, part: Range<usize>) -> Result<(), SourceError> {
        let (files, place) = (self.files, |span| Place { file, span });
        let (text, located) = (&files[file].text()[..part.end], |it| files[file].error_in_text(it));
        let mut tokens = Tokens::starting_at(text, part.start).map_err(located)?;
        let (mut is_in_function, mut is_in_import) = (false, false);
        while tokens.next.kind != Kind::End {
            let gap = tokens.taken_end..tokens.next.start;
            // The `# ARGS:` of a library are not the program's.
            if file > 0 && text[gap.clone()].contains('#') {
                self.out.write("\n", place(gap));
            } else {
                self.out.copy(text, place(gap));
            }
            let token = tokens.take().map_err(located)?;
            if is_in_import || (!is_in_function && token.text == "from") {
                is_in_import = token.text != ";";
                continue;
            }
            is_in_function = token.text != "}";
            if token.kind == Kind::Function {
                let name = &self.names[&self.find(file, token.without_sigil(), token.span())?];
                self.out.write(&format!("@{name}"), place(token.span()));
            } else {
                self.out.copy(text, place(token.span()));
            }
        }
        self.out.copy(text, place(tokens.taken_end..text.len()));
        Ok(())
    }
}
