//! What linking needs to know of a file: what it imports, what it defines, and whom that calls.

use crate::text::error::TextError;
use crate::text::lex::{Kind, Token, Tokens};
use crate::text::parse::expected_function;
use std::ops::Range;

/// A path, or the name of a function without its `@`.
#[derive(Clone)]
pub struct Name {
    pub text: String,
    pub span: Range<usize>,
}

pub struct Imported {
    pub name: Name,
    /// What the importing file calls it.
    pub alias: Name,
}

pub struct Import {
    pub path: Name,
    pub functions: Vec<Imported>,
}

pub struct Definition {
    pub name: Name,
    pub span: Range<usize>,
    pub callees: Vec<Name>,
}

#[derive(Default)]
pub struct Outline {
    pub imports: Vec<Import>,
    pub definitions: Vec<Definition>,
}

fn function_name(token: Token) -> Name {
    Name { text: token.without_sigil().into(), span: token.span() }
}

impl Outline {
    pub fn of(text: &str) -> Result<Self, TextError> {
        let (mut tokens, mut outline) = (Tokens::new(text)?, Self::default());
        while tokens.next.kind != Kind::End {
            if tokens.accept("from")? {
                outline.imports.push(import(&mut tokens)?);
            } else {
                outline.definitions.push(definition(&mut tokens)?);
            }
        }
        Ok(outline)
    }
}

/// The rest of `from "path" import @f, @g as @h;`.
fn import(tokens: &mut Tokens) -> Result<Import, TextError> {
    let path = tokens.of_kind(Kind::Quoted, "a path in double quotes")?;
    tokens.expect("import")?;
    let mut functions = Vec::new();
    let function = |tokens: &mut Tokens| {
        tokens.of_kind(Kind::Function, "a function, such as `@f`").map(function_name)
    };
    while tokens.next.text != ";" {
        let name = function(tokens)?;
        let alias = if tokens.accept("as")? { function(tokens)? } else { name.clone() };
        functions.push(Imported { name, alias });
        if !tokens.accept(",")? {
            break;
        }
    }
    tokens.expect(";")?;
    Ok(Import {
        path: Name { text: path.text.trim_matches('"').into(), span: path.span() },
        functions,
    })
}

fn definition(tokens: &mut Tokens) -> Result<Definition, TextError> {
    if tokens.next.kind != Kind::Function {
        return Err(expected_function(tokens.next));
    }
    let (name, mut callees) = (function_name(tokens.take()?), Vec::new());
    while !tokens.accept("}")? {
        match tokens.take()? {
            token if token.kind == Kind::End => return Err(token.expected("`}`")),
            token if token.kind == Kind::Function => callees.push(function_name(token)),
            _ => {}
        }
    }
    Ok(Definition { span: name.span.start..tokens.taken_end, name, callees })
}
