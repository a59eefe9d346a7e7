//! The command line, as a user meets it.

mod bril;
mod checker;
#[path = "../common/mod.rs"]
mod common;
mod corpus;
mod findings;
mod input;
mod known;
mod shortfalls;
mod soak;
mod tidied;
