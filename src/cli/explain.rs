//! `explain`: every step of the method for one program.

use super::session::{Outcome, Session};

#[derive(clap::Args)]
pub struct ExplainArgs {}

pub fn run(_session: &Session, _args: &ExplainArgs) -> Outcome {
    Err("this command is not built yet".into())
}
