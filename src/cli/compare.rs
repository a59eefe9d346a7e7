//! `compare`: cost and size under each policy and allocator.

use super::session::{Outcome, Session};

#[derive(clap::Args)]
pub struct CompareArgs {}

pub fn run(_session: &Session, _args: &CompareArgs) -> Outcome {
    Err("this command is not built yet".into())
}
