//! Tells a second bug from the odd failures of one whose signature fits both.
//!
//! Now and then the minimizer is stuck with something that a bug does not take. A second bug keeps
//! the same thing again and again.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// After this many, only every square number of failures is minimized, lest that take over the run.
const FIRST_FAILURES: u64 = 24;
/// A second bug shows at least this often, and in at least one of this many looks.
const LEAST_TIMES: u64 = 6;
const LEAST_SHARE: u64 = 2;

/// The failures of one group that were in doubt for one reason.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Doubt {
    failures: u64,
    looks: u64,
    /// What was left of the reason after a look, and how often.
    kept: BTreeMap<String, u64>,
}

impl Doubt {
    /// Counts a failure, and tells whether to minimize it.
    pub fn deserves_a_look(&mut self) -> bool {
        self.failures += 1;
        let is_due =
            self.failures <= FIRST_FAILURES || self.failures.isqrt().pow(2) == self.failures;
        self.looks += u64::from(is_due);
        is_due
    }

    /// Counts what a minimized case has kept, and tells whether that is a bug of its own.
    pub fn is_confirmed_by(&mut self, kept: String) -> bool {
        let times = self.kept.entry(kept).or_default();
        *times += 1;
        *times >= LEAST_TIMES && *times * LEAST_SHARE >= self.looks
    }
}
