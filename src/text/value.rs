//! Literals: constants in program text, and the inputs of `main`.

use super::error::TextError;
use crate::ir::{Function, Scalar, Type};
use crate::spelling::counted;

const ESCAPES: [(&str, char); 8] = [
    ("\\0", '\0'),
    ("\\a", '\x07'),
    ("\\b", '\x08'),
    ("\\t", '\t'),
    ("\\n", '\n'),
    ("\\v", '\x0b'),
    ("\\f", '\x0c'),
    ("\\r", '\r'),
];

/// The type of a literal that nothing else gives a type.
pub fn literal_type(text: &str) -> Type {
    let digits = text.trim_start_matches(['+', '-']);
    match text {
        "true" | "false" => Type::BOOL,
        _ if text.starts_with('\'') => Type::CHAR,
        _ if digits.bytes().all(|byte| byte.is_ascii_digit()) || text.parse::<f64>().is_err() => {
            Type::INT
        }
        _ => Type::FLOAT,
    }
}

pub fn parse_value(text: &str, ty: Type) -> Result<u64, String> {
    let bits = match ty.scalar {
        _ if ty.pointers > 0 => None,
        Scalar::Int => text.parse::<i64>().ok().map(|value| value as u64),
        Scalar::Bool => text.parse::<bool>().ok().map(u64::from),
        Scalar::Float => text
            .parse::<f64>()
            .ok()
            .map(|value| if value.is_nan() { f64::NAN } else { value }.to_bits()),
        Scalar::Char => {
            let inner =
                text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(text);
            let escaped = ESCAPES.iter().find(|escape| escape.0 == inner).map(|escape| escape.1);
            escaped.or_else(|| inner.parse().ok()).map(u64::from)
        }
    };
    let range = if ty == Type::INT { ", which has 64 bits" } else { "" };
    bits.ok_or_else(|| format!("`{text}` is not a value of type {ty}{range}"))
}

/// The literal that `parse_value` reads back.
pub fn literal(bits: u64, ty: Type) -> String {
    match (ty.scalar, u32::try_from(bits).ok().and_then(char::from_u32)) {
        _ if ty.pointers > 0 => format!("{bits:#x}"),
        (Scalar::Bool, _) if bits <= 1 => (bits == 1).to_string(),
        (Scalar::Float, _) => format!("{:?}", f64::from_bits(bits)),
        (Scalar::Char, Some(character)) => {
            match ESCAPES.iter().find(|escape| escape.1 == character) {
                Some((escape, _)) => format!("'{escape}'"),
                None => format!("'{character}'"),
            }
        }
        _ => (bits as i64).to_string(),
    }
}

/// Reads one value for each parameter of `main`.
pub fn parse_inputs(main: &Function, words: &[impl AsRef<str>]) -> Result<Vec<u64>, String> {
    let parameters = main.parameters();
    if parameters.len() != words.len() {
        return Err(format!(
            "`@main` takes {}, not {}",
            counted(parameters.len(), "input"),
            words.len()
        ));
    }
    let value = |(parameter, word): (&crate::ir::Operand, &str)| {
        parse_value(word, main.type_of(parameter.var))
            .map_err(|error| format!("input `{}`: {error}", main.var_name(parameter.var)))
    };
    parameters.iter().zip(words.iter().map(AsRef::as_ref)).map(value).collect()
}

pub fn print_inputs(main: &Function, inputs: &[u64]) -> String {
    let values = main.parameters().iter().zip(inputs);
    values
        .map(|(parameter, &bits)| literal(bits, main.type_of(parameter.var)))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The value of each `# KEY: value` comment that has a line to itself, with its offset in `text`.
pub fn comment_values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    text.split(['\n', '\r']).filter_map(move |line| {
        let comment = line.trim_start_matches('\u{feff}').trim_start().strip_prefix('#')?;
        let value = comment.trim_start().strip_prefix(key)?.trim_start().strip_prefix(':')?.trim();
        Some((value.as_ptr().addr() - text.as_ptr().addr(), value))
    })
}

/// The inputs on each `# ARGS:` line.
pub fn inputs_in_comments(text: &str, main: &Function) -> Result<Vec<Vec<u64>>, TextError> {
    let read = |(start, line): (usize, &str)| {
        let words: Vec<&str> =
            line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        parse_inputs(main, &words)
            .map_err(|message| TextError { message, span: start..start + line.len() })
    };
    comment_values(text, "ARGS").map(read).collect()
}
