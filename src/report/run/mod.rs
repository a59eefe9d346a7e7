//! A soak, or the shards of one together, as text, JSON, JUnit XML and a page.

mod junit;
mod page;

pub use junit::junit_text;

use super::{findings_text, tally_text};
use crate::features::Features;
use crate::harness::Harness;
use crate::soak::{Breakdown, Outcome};
use crate::spelling::counted;
use serde_json::{Value, json};

pub struct Run<'a> {
    pub outcome: &'a Outcome,
    pub seed: u64,
    /// The command that judges the same cases.
    pub repeat: String,
    /// The features that the cases could have.
    pub expected: Features,
    /// Why it shows less than it was asked to, short of a breakdown.
    pub gaps: Vec<String>,
}

impl Run<'_> {
    /// Why the run shows less than it was asked to.
    fn errors(&self) -> Vec<String> {
        let breakdown = match &self.outcome.breakdown {
            Some(Breakdown::Unavailable(message)) => Some(message.clone()),
            Some(Breakdown::Bug { message, .. }) => Some(format!("a bug in splitcheck: {message}")),
            None => None,
        };
        breakdown.into_iter().chain(self.gaps.iter().cloned()).collect()
    }

    fn verdict(&self) -> String {
        counted(self.outcome.findings().count(), "finding")
    }

    /// With colours.
    pub fn text(&self, harness: &mut Harness) -> String {
        let gaps: String = self.gaps.iter().map(|gap| format!("incomplete: {gap}\n")).collect();
        format!(
            "{}{}{gaps}{}; repeat with: {}\n",
            findings_text(self.outcome, harness, true),
            tally_text(self.outcome, self.expected),
            self.verdict(),
            self.repeat
        )
    }

    pub fn json(&self) -> Value {
        let mut json = super::json(self.outcome);
        json["seed"] = self.seed.into();
        json["repeat"] = self.repeat.as_str().into();
        json["never_occurred"] = json!(self.expected - self.outcome.tally.features);
        json["errors"] = self.errors().into();
        json
    }
}
