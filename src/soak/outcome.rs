//! What a soak has found and counted so far.

use crate::code::Cost;
use crate::generate::Features;
use crate::harness::{Exercise, Exercised, Failure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// How often something was exercised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frequency {
    pub cases: u64,
    pub total: u64,
}

/// Sums over cases, which add up in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The cases that were judged, whether they passed or not.
    pub cases: u64,
    pub instructions: u64,
    /// By reason.
    pub skipped: BTreeMap<String, u64>,
    pub exercised: [Frequency; Exercise::ALL.len()],
    pub executed: Cost,
    /// The features that some judged case was generated with.
    pub features: Features,
}

impl Tally {
    pub fn count(&mut self, instructions: usize, exercised: &Exercised) {
        self.cases += 1;
        self.instructions += instructions as u64;
        for (frequency, count) in self.exercised.iter_mut().zip(exercised.counts) {
            frequency.cases += u64::from(count > 0);
            frequency.total += count;
        }
        self.executed += exercised.executed;
        self.features = self.features | exercised.features;
    }

    pub fn skip(&mut self, reason: String, cases: u64) {
        // A subject may give a new reason every time, and a soak must not grow.
        const REASONS: usize = 32;
        let is_kept = self.skipped.len() < REASONS || self.skipped.contains_key(&reason);
        *self.skipped.entry(if is_kept { reason } else { "other reasons".into() }).or_default() +=
            cases;
    }

    pub fn skipped_cases(&self) -> u64 {
        self.skipped.values().sum()
    }

    pub fn absorb(&mut self, other: Self) {
        self.cases += other.cases;
        self.instructions += other.instructions;
        other.skipped.into_iter().for_each(|(reason, cases)| self.skip(reason, cases));
        for (sum, frequency) in self.exercised.iter_mut().zip(other.exercised) {
            sum.cases += frequency.cases;
            sum.total += frequency.total;
        }
        self.executed += other.executed;
        self.features = self.features | other.features;
    }
}

/// The failures that are put down to one bug, and the minimized case of the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    pub allocator: String,
    pub failure: Failure,
    pub needs: Features,
    pub is_minimized: bool,
    /// Whether the minimized case still has split points.
    pub needs_split: bool,
    /// The first case of this run in the group; `None` for a known bug that has not occurred.
    pub case_index: Option<u64>,
    pub occurrences: u64,
    /// The size of the fixture's program.
    pub instructions: usize,
    pub fixture: String,
    /// `None` if the run keeps no files, or if `save_error` says why not.
    pub path: Option<PathBuf>,
    /// When this run wrote that file, if it was not there before.
    pub created_at: Option<std::time::SystemTime>,
    pub save_error: Option<String>,
    pub is_known: bool,
    /// The position of a later group that shows the same with fewer features, and counts for both.
    pub merged_into: Option<usize>,
    /// Whether the case fails when it is judged alone.
    pub repeats: bool,
    /// Whether an input of the generated case showed the failure, and not the checker alone.
    pub was_executed: bool,
    /// From the start of the run to the failure, and from there to the minimized fixture.
    pub seconds_to_find: f64,
    pub seconds_to_minimize: f64,
}

/// Why a soak could not go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Breakdown {
    Unavailable(String),
    /// A bug in splitcheck, with the case that shows it.
    Bug {
        message: String,
        fixture: String,
    },
}

/// Covers the shard's first `done` cases exactly, so a run can resume from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub done: u64,
    pub seconds: f64,
    pub tally: Tally,
    /// The known ones first, and then in the order in which they were made.
    pub groups: Vec<Group>,
    /// By the position of a group: the first cases that were put down to it, for joining shards.
    pub first_failures: Vec<Vec<u64>>,
    pub breakdown: Option<Breakdown>,
}

impl Outcome {
    /// Where the cases of a group are counted, now that later groups may have taken it in.
    pub fn final_position(&self, position: usize) -> usize {
        let onward = std::iter::successors(Some(position), |&at| self.groups[at].merged_into);
        onward.last().unwrap_or(position)
    }

    /// Puts a case down to a group, and returns the group that counts it.
    pub fn count_failure(&mut self, position: usize, index: u64) -> &Group {
        const NOTED_FAILURES: usize = 500;
        let position = self.final_position(position);
        self.first_failures.resize(self.groups.len(), Vec::new());
        if self.first_failures[position].len() < NOTED_FAILURES {
            self.first_failures[position].push(index);
        }
        let group = &mut self.groups[position];
        group.case_index.get_or_insert(index);
        group.occurrences += 1;
        group
    }

    /// The known bugs that have occurred.
    pub fn known(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.is_known && group.occurrences > 0)
    }

    /// In the order of their first cases.
    pub fn findings(&self) -> impl Iterator<Item = &Group> {
        let is_finding = |group: &&Group| !group.is_known && group.merged_into.is_none();
        let mut findings: Vec<&Group> = self.groups.iter().filter(is_finding).collect();
        findings.sort_by_key(|group| group.case_index);
        findings.into_iter()
    }
}
