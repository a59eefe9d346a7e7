//! `merge`: joins the reports of a run's shards.

use super::session::{Outcome, Session};

#[derive(clap::Args)]
pub struct MergeArgs {}

pub fn run(_session: &Session, _args: &MergeArgs) -> Outcome {
    Err("this command is not built yet".into())
}
