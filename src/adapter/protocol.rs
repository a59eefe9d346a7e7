//! The JSON lines that an allocator in another process speaks. `docs/protocol.md` is the reference.

mod answer;
mod request;

pub use answer::Answer;
pub use request::{RequestReader, RequestWriter};

use crate::allocate::{Allocator, Form};
use crate::generate::{Feature, Features};
use crate::target::{Loc, Reg};
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize, Serializer};

pub const VERSION: u32 = 1;

/// The first line to the allocator.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
}

impl Greeting {
    /// Every version's first lines have this key, whatever else they hold.
    pub fn check(line: &[u8]) -> Result<(), String> {
        match serde_json::from_slice(line).map_err(|error| error.to_string())? {
            Self { protocol: VERSION } => Ok(()),
            Self { protocol } => {
                Err(format!("this is protocol {protocol}, and this release speaks {VERSION}"))
            }
        }
    }
}

/// The first line from the allocator.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Declaration {
    protocol: u32,
    features: Option<Vec<String>>,
    #[serde(default)]
    without: Vec<String>,
    #[serde(default)]
    ssa: bool,
    #[serde(default)]
    split_critical_edges: bool,
}

pub fn print_declaration(allocator: &dyn Allocator) -> Vec<u8> {
    let Form { ssa, split_critical_edges } = allocator.form();
    let features = Some(allocator.features().iter().map(|it| it.name().into()).collect());
    to_line(&Declaration {
        protocol: VERSION,
        features,
        without: Vec::new(),
        ssa,
        split_critical_edges,
    })
}

pub fn parse_declaration(line: &[u8]) -> Result<(Features, Form), String> {
    Greeting::check(line)?;
    let Declaration { features, without, ssa, split_critical_edges, .. } =
        serde_json::from_slice(line).map_err(|error| error.to_string())?;
    let named = |names: Vec<String>| -> Result<Features, String> {
        names.iter().map(|name| name.parse::<Feature>()).collect()
    };
    let supported = features.map_or(Ok(Features::ALL), named)? - named(without)?;
    Ok((supported, Form { ssa, split_critical_edges }))
}

/// Parses an answer and prints it again. Doing that twice gives the same line as doing it once.
pub fn reprint_answer(line: &[u8]) -> Result<Vec<u8>, String> {
    Answer::parse(line).map(|answer| to_line(&answer))
}

/// Without the newline.
pub fn to_line(message: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::with_capacity(4096);
    append(&mut line, message);
    line
}

fn append(line: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(line, value).expect("a message has only strings as keys");
}

/// Reads a string without keeping it.
fn spelled<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<T, D::Error> {
    struct Spelled<F>(&'static str, F);

    impl<T, F: Fn(&str) -> Option<T>> de::Visitor<'_> for Spelled<F> {
        type Value = T;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            (self.1)(text).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
        }
    }

    deserializer.deserialize_str(Spelled(expected, parse))
}

fn parse_register(text: &str) -> Option<Reg> {
    let index = text.strip_prefix('R')?.parse().ok()?;
    (index < Reg::LIMIT).then(|| Reg::new(index))
}

/// A location as `"R2"` or `"S7"`, whatever the machine calls it.
#[derive(Clone, Copy)]
struct Place(Loc);

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Most of an answer is these, and `fmt` takes longer over one than all else together.
        let (letter, mut number) = match self.0.reg() {
            Some(reg) => (b'R', reg.index()),
            None => (b'S', self.0.slot_index().unwrap_or(Loc::SLOT_LIMIT)),
        };
        let mut buffer = [letter; 12];
        let text = &mut buffer[..2 + number.checked_ilog10().unwrap_or(0) as usize];
        for digit in text[1..].iter_mut().rev() {
            *digit = b'0' + (number % 10) as u8;
            number /= 10;
        }
        serializer.serialize_str(str::from_utf8(text).unwrap_or_default())
    }
}

impl<'de> Deserialize<'de> for Place {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parse = |text: &str| match text.strip_prefix('S') {
            Some(number) => number.parse().ok().map(Loc::slot),
            None => parse_register(text).map(Loc::from),
        };
        spelled(deserializer, "a register from R0 to R63, or a slot such as S7", parse).map(Self)
    }
}

/// A constant, as a string, since many languages round a large number.
#[derive(Clone, Copy)]
struct Bits(u64);

impl Serialize for Bits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bits {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        spelled(deserializer, "64 unsigned bits, as a decimal string", |text| text.parse().ok())
            .map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_prints_as_it_is_parsed() {
        for line in [
            r#"{"id":1,"locations":[[],["R0","S10",null,"R63"]],"edits":[{"before":1,"to":"S0","from":"R9"},{"edge":[0,1],"to":"R1","bits":"18446744073709551615"}]}"#,
            r#"{"id":2,"refused":"a \"reason\"\n"}"#,
            r#"{"id":3,"unsupported":"ties"}"#,
        ] {
            assert_eq!(reprint_answer(line.as_bytes()).unwrap(), line.as_bytes());
        }
    }

    #[test]
    fn what_is_not_an_answer_is_refused_with_the_reason() {
        for (line, reason) in [
            (r#"{"id":1}"#, "exactly one of `locations`"),
            (r#"{"id":1,"locations":[],"moves":[]}"#, "unknown field `moves`"),
            (r#"{"id":1,"locations":[["R64"]]}"#, "from R0 to R63"),
            (r#"{"id":1,"locations":[["S-1"]]}"#, "from R0 to R63"),
            (r#"{"id":1,"locations":[],"edits":[{"to":"R0","from":"R1"}]}"#, "`before`"),
            (r#"{"id":1,"locations":[],"edits":[{"before":1,"to":"R0"}]}"#, "`from`"),
        ] {
            let error = reprint_answer(line.as_bytes()).unwrap_err();
            assert!(error.contains(reason), "{line}: {error}");
        }
    }
}
