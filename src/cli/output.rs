//! The two streams. They drop colours off a terminal and under `NO_COLOR`, and a reader that has
//! gone away is not an error.

use super::status::Outcome;
use std::fmt::Display;
use std::io::{self, Write};

/// A closed pipe is success: the reader has all that it wants.
pub fn written<T>(outcome: io::Result<T>) -> Outcome<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(None),
        Err(error) => Err(format!("cannot write to standard output: {error}").into()),
    }
}

/// A result that may hold colours.
pub fn say(text: impl Display) -> Outcome<()> {
    written(anstream::stdout().lock().write_all(text.to_string().as_bytes())).map(drop)
}

/// A result that is data, byte for byte.
pub fn emit(text: &str) -> Outcome<()> {
    written(io::stdout().lock().write_all(text.as_bytes())).map(drop)
}

pub fn emit_json(value: &serde_json::Value) -> Outcome<()> {
    emit(&format!("{value:#}\n"))
}

/// A line of progress, or an error.
pub fn note(text: impl Display) {
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}
