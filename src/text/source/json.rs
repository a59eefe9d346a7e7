//! Translates Bril's JSON form to its text form, so that one parser judges both.

use super::outline::{Import, Imported, Name};
use super::rewritten::{Place, Rewritten};
use crate::ir::Type;
use crate::text::error::TextError;
use crate::text::lex::{is_name, is_word};
use crate::text::{literal, unsupported};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::ops::Range;

/// A value that is not read yet. It is a slice of the file, and so knows its place.
type Raw<'a> = &'a RawValue;

/// An empty list may be left out, and some languages write it as `null`.
type List<T> = Option<Vec<T>>;

#[derive(Deserialize)]
#[serde(expecting = "a program")]
struct Program<'a> {
    #[serde(borrow)]
    functions: Vec<Function<'a>>,
    imports: List<FileImport<'a>>,
    structs: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an import")]
struct FileImport<'a> {
    #[serde(borrow)]
    path: Raw<'a>,
    functions: List<FunctionImport<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an imported function")]
struct FunctionImport<'a> {
    #[serde(borrow)]
    name: Raw<'a>,
    alias: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a function")]
struct Function<'a> {
    #[serde(borrow)]
    name: Raw<'a>,
    args: List<Parameter<'a>>,
    r#type: Option<Raw<'a>>,
    instrs: Vec<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a parameter")]
struct Parameter<'a> {
    #[serde(borrow)]
    name: Raw<'a>,
    r#type: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an instruction or a label")]
struct Instruction<'a> {
    #[serde(borrow)]
    op: Option<Raw<'a>>,
    label: Option<Raw<'a>>,
    dest: Option<Raw<'a>>,
    r#type: Option<Raw<'a>>,
    value: Option<Raw<'a>>,
    funcs: List<Raw<'a>>,
    args: List<Raw<'a>>,
    labels: List<Raw<'a>>,
}

/// No program in the text form starts so.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// The functions of the file with the number `file` as text, and its imports.
pub fn translate(json: &str, file: usize) -> Result<(Rewritten, Vec<Import>), TextError> {
    let mut translator = Translator { json, file, out: Rewritten::default() };
    let program: Program = translator.read(json)?;
    if let Some(structs) = program.structs.filter(|structs| structs.get() != "[]") {
        return Err(translator.error(structs, unsupported::structs("structs")));
    }
    program.functions.iter().try_for_each(|function| translator.function(function))?;
    let imports = program.imports.iter().flatten().map(|import| translator.import(import));
    let imports = imports.collect::<Result<_, _>>()?;
    Ok((translator.out, imports))
}

/// Any string is a name in JSON. One that text cannot spell is escaped, and no two become one.
fn spelled(name: String, is_spellable: fn(&str) -> bool) -> String {
    const MARK: &str = "%%";
    if is_spellable(&name) && !name.starts_with(MARK) {
        return name;
    }
    let escaped = |character: char| match character.is_alphanumeric() || character == '_' {
        true => character.to_string(),
        false => format!("%{:x}.", u32::from(character)),
    };
    format!("{MARK}{}", name.chars().map(escaped).collect::<String>())
}

fn type_text(ty: &Value) -> Option<String> {
    match ty {
        Value::String(name) if is_name(name) => Some(name.clone()),
        Value::Object(fields) if fields.len() == 1 => {
            let (name, inner) = fields.iter().next().filter(|field| is_name(field.0))?;
            Some(format!("{name}<{}>", type_text(inner)?))
        }
        _ => None,
    }
}

struct Translator<'a> {
    json: &'a str,
    file: usize,
    out: Rewritten,
}

impl<'a> Translator<'a> {
    fn span(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.json.as_ptr().addr();
        start..start + part.len()
    }

    fn error(&self, at: Raw, message: impl Into<String>) -> TextError {
        TextError { message: message.into(), span: self.span(at.get()) }
    }

    fn read<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, TextError> {
        serde_json::from_str(part).map_err(|error| {
            let lines = part.split_inclusive('\n').take(error.line().saturating_sub(1));
            let within = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            let at = self.span(part).start + part.floor_char_boundary(within);
            // Its own line and column count from the start of `part`.
            let position = format!(" at line {} column {}", error.line(), error.column());
            let message = error.to_string().replace(&position, "");
            TextError { message: format!("this is not Bril's JSON: {message}"), span: at..at }
        })
    }

    fn write(&mut self, text: &str, origin: Raw) {
        self.out.write(text, Place { file: self.file, span: self.span(origin.get()) });
    }

    /// A function or a label, with what stands before and after it.
    fn word(&mut self, before: &str, name: Raw<'a>, after: &str) -> Result<(), TextError> {
        let word = spelled(self.read(name.get())?, is_word);
        self.write(&format!("{before}{word}{after}"), name);
        Ok(())
    }

    fn variable(&mut self, name: Raw<'a>, ty: Option<Raw<'a>>) -> Result<(), TextError> {
        let variable = spelled(self.read(name.get())?, is_name);
        self.write(&format!(" {variable}"), name);
        self.annotation(ty)
    }

    fn annotation(&mut self, ty: Option<Raw<'a>>) -> Result<(), TextError> {
        let Some(ty) = ty else { return Ok(()) };
        let text = type_text(&self.read(ty.get())?)
            .ok_or_else(|| self.error(ty, r#"expected a type, such as "int" or {"ptr": "int"}"#))?;
        self.write(&format!(": {text}"), ty);
        Ok(())
    }

    fn function(&mut self, function: &Function<'a>) -> Result<(), TextError> {
        self.word("@", function.name, "(")?;
        for (position, parameter) in function.args.iter().flatten().enumerate() {
            if position > 0 {
                self.write(",", parameter.name);
            }
            self.variable(parameter.name, parameter.r#type)?;
        }
        self.write(")", function.name);
        self.annotation(function.r#type)?;
        self.write(" {\n", function.name);
        function.instrs.iter().try_for_each(|instruction| self.instruction(instruction))?;
        self.write("}\n", function.name);
        Ok(())
    }

    fn instruction(&mut self, whole: Raw<'a>) -> Result<(), TextError> {
        let instruction: Instruction = self.read(whole.get())?;
        let op = match (instruction.op, instruction.label) {
            (Some(op), None) => op,
            (None, Some(label)) => return self.word(".", label, ":\n"),
            _ => return Err(self.error(whole, "expected either an `op` or a `label`")),
        };
        if let Some(dest) = instruction.dest {
            self.variable(dest, instruction.r#type)?;
            self.write(" =", whole);
        }
        let name: String = self.read(op.get())?;
        if !is_name(&name) {
            return Err(self.error(op, format!("unknown operation {}", op.get())));
        }
        self.write(&format!(" {name}"), op);
        if name == "const" {
            let value = instruction.value;
            self.value(value.ok_or_else(|| self.error(whole, "a `const` needs a `value`"))?)?;
        }
        instruction.funcs.iter().flatten().try_for_each(|callee| self.word(" @", callee, ""))?;
        instruction.args.iter().flatten().try_for_each(|name| self.variable(name, None))?;
        instruction.labels.iter().flatten().try_for_each(|label| self.word(" .", label, ""))?;
        self.write(";\n", whole);
        Ok(())
    }

    /// A number is passed on as it is written, so that no digit is lost.
    fn value(&mut self, value: Raw<'a>) -> Result<(), TextError> {
        let text = match value.get() {
            text if is_word(text) => text.into(),
            text => match serde_json::from_str::<char>(text) {
                Ok(character) => literal(character.into(), Type::CHAR),
                Err(_) => {
                    return Err(self.error(value, "expected a number, a boolean or one character"));
                }
            },
        };
        self.write(&format!(" {text}"), value);
        Ok(())
    }

    fn import(&self, import: &FileImport<'a>) -> Result<Import, TextError> {
        let string =
            |raw: Raw<'a>| Ok(Name { text: self.read(raw.get())?, span: self.span(raw.get()) });
        let name = |raw| string(raw).map(|name| Name { text: spelled(name.text, is_word), ..name });
        let function = |it: &FunctionImport<'a>| {
            Ok(Imported { name: name(it.name)?, alias: name(it.alias.unwrap_or(it.name))? })
        };
        let functions =
            import.functions.iter().flatten().map(function).collect::<Result<_, TextError>>()?;
        Ok(Import { path: string(import.path)?, functions })
    }
}
