//! What a soak has found so far.

use super::group::Group;
use super::tally::Tally;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Why a known fixture silences nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Idle {
    #[error("it no longer fails")]
    Passes,
    #[error("it no longer fails as recorded, but in another way")]
    FailsDifferently,
    #[error("it no longer fails as recorded, since its fault is not planted")]
    FaultNotPlanted,
    #[error("it could not be judged: {0}")]
    NotJudged(String),
    #[error("it records no finding")]
    NoFinding,
    #[error("it is about a subject that this run does not test")]
    OtherSubject,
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
    /// The known fixtures that silence nothing.
    pub idle: Vec<(PathBuf, Idle)>,
    pub breakdown: Option<Breakdown>,
}

impl Outcome {
    /// Why the run shows less than it was asked to. A finding may have ended it, and then says more.
    pub fn shortfalls(&self, max_skipped: f64) -> Vec<String> {
        let mut shortfalls = self.tally.too_many_skipped(max_skipped);
        if self.findings().next().is_none() && (shortfalls.is_empty() || self.tally.cases == 0) {
            shortfalls.splice(0..0, self.tally.untested());
        }
        shortfalls
    }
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
