//! The JSON lines that an allocator in another process speaks. `docs/protocol.md` is the reference.

mod answer;
mod reading;
mod request;
mod words;

pub use answer::Answer;
#[cfg(any(test, feature = "internals"))]
pub use answer::reprint_answer;
pub use reading::RequestReader;
pub use request::RequestWriter;

use crate::allocate::{Allocator, Form};
use crate::features::{Feature, Features};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

/// The first line to the allocator.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
}

impl Greeting {
    /// Every version's first lines have this key, whatever else they hold.
    pub fn check(line: &[u8]) -> Result<(), String> {
        match from_line(line)? {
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
    let Declaration { features, without, ssa, split_critical_edges, .. } = from_line(line)?;
    let named = |names: Vec<String>| -> Result<Features, String> {
        names
            .iter()
            .map(|name| name.parse::<Feature>().map_err(|error| error.to_string()))
            .collect()
    };
    let supported = features.map_or(Ok(Features::ALL), named)? - named(without)?;
    Ok((supported, Form { ssa, split_critical_edges }))
}

/// Without the newline.
pub fn to_line(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("a message has only strings as keys")
}

/// An error has its place as a column, since the text is one line.
fn from_line<T: DeserializeOwned>(line: &[u8]) -> Result<T, String> {
    let text = str::from_utf8(line).map_err(|error| error.to_string())?;
    serde_json::from_str(text).map_err(|error| error.to_string().replace(" at line 1 ", ", at "))
}
