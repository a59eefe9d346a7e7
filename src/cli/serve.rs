//! `serve`: a built-in allocator over the protocol.

use super::session::{Outcome, Session};

#[derive(clap::Args)]
pub struct ServeArgs {}

pub fn run(_session: &Session, _args: &ServeArgs) -> Outcome {
    Err("this command is not built yet".into())
}
