//! Books the workers' results in case order, which makes the outcome independent of their number.

use super::Soak;
use super::outcome::{Breakdown, Group, Outcome, Tally};
use super::triage::{Attribution, attribute, investigate, is_same_subject};
use crate::fixture::Folder;
use crate::generate::Features;
use crate::harness::{Failure, Judge};
use crate::minimize::{Failing, features_in};
use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

/// What a worker made of one case.
pub enum Entry {
    Counted(Tally),
    /// A failure, with the group that the worker could already put it down to.
    Failed {
        tally: Tally,
        index: u64,
        group: Result<usize, Box<Failing>>,
    },
    Broke(Breakdown),
}

/// Consecutive cases of the shard: runs of passes, and single failures, each with its length.
pub struct Batch {
    pub entries: Vec<(u64, Entry)>,
    /// Whether the worker judged all that it had claimed.
    pub is_whole: bool,
}

/// After a minimization that only finds an old group again, more and more of the failures that
/// look like it go there unexamined, so that no bug can keep the minimizer busy.
struct Backoff {
    allocator: String,
    failure: Failure,
    /// Those of the group that the case had before it was minimized.
    features: Features,
    group: usize,
    wasted: u32,
    to_skip: u64,
}

pub struct Ledger<'a> {
    soak: &'a Soak,
    interrupt: &'a AtomicBool,
    start: Instant,
    earlier_seconds: f64,
    pub outcome: Outcome,
    /// Once closed, it books nothing more.
    pub is_closed: bool,
    waiting: BTreeMap<u64, Batch>,
    backoffs: Vec<Backoff>,
}

impl<'a> Ledger<'a> {
    pub fn new(soak: &'a Soak, outcome: Outcome, interrupt: &'a AtomicBool) -> Self {
        let (start, earlier_seconds) = (Instant::now(), outcome.seconds);
        Self {
            soak,
            interrupt,
            start,
            earlier_seconds,
            outcome,
            is_closed: false,
            waiting: BTreeMap::new(),
            backoffs: Vec::new(),
        }
    }

    pub fn seconds(&self) -> f64 {
        self.earlier_seconds + self.start.elapsed().as_secs_f64()
    }

    /// Takes the batch that starts at case `first` of the shard, and books all that are now due.
    pub fn submit(&mut self, first: u64, batch: Batch, judge: &mut dyn Judge) {
        self.waiting.insert(first, batch);
        while let Some(batch) = self.waiting.remove(&self.outcome.done) {
            for (cases, entry) in batch.entries {
                if !self.is_closed {
                    self.book(entry, judge);
                    self.outcome.done += cases;
                }
            }
            self.is_closed |= !batch.is_whole;
        }
        self.outcome.seconds = self.seconds();
    }

    fn book(&mut self, entry: Entry, judge: &mut dyn Judge) {
        match entry {
            Entry::Counted(tally) => self.outcome.tally.absorb(tally),
            Entry::Broke(breakdown) => {
                (self.outcome.breakdown, self.is_closed) = (Some(breakdown), true)
            }
            Entry::Failed { tally, index, group } => {
                self.outcome.tally.absorb(tally);
                let position = group.unwrap_or_else(|failing| self.place(*failing, judge));
                let group = self.outcome.count_failure(position, index);
                self.is_closed |= self.soak.stops_at_first && !group.is_known;
            }
        }
    }

    /// The position of the failure's group, which is new if need be.
    fn place(&mut self, failing: Failing, judge: &mut dyn Judge) -> usize {
        let seconds_to_find = self.seconds();
        let groups = &mut self.outcome.groups;
        let failing = match attribute(failing, groups, judge) {
            Attribution::Known(position) => return position,
            Attribution::New(failing) => failing,
        };
        let features = features_in(&failing.case);
        let backoff = self.backoffs.iter().position(|backoff| {
            is_same_subject(&backoff.allocator, &failing.case.allocator)
                && backoff.failure.is_like(&failing.failure)
                && (backoff.features - features).is_empty()
        });
        if let Some(backoff) = backoff
            .map(|position| &mut self.backoffs[position])
            .filter(|backoff| backoff.to_skip > 0)
        {
            backoff.to_skip -= 1;
            return backoff.group;
        }
        let group =
            investigate(&failing, judge, self.soak.folder.as_ref(), self.interrupt, Some(groups));
        let Some(position) = groups.iter().position(|earlier| earlier.covers(&group)) else {
            return add(groups, Group { seconds_to_find, ..group }, self.soak.folder.as_ref());
        };
        let wasted = backoff.map_or(0, |position| self.backoffs.swap_remove(position).wasted) + 1;
        let Failing { case, failure } = *failing;
        self.backoffs.push(Backoff {
            allocator: case.allocator,
            failure,
            features: groups[position].needs & features,
            group: position,
            wasted,
            to_skip: 1 << (2 * wasted).min(40),
        });
        position
    }
}

/// Adds a group, and merges into it those that would have been put down to it, had it come first.
/// It shows the smallest of their examples.
fn add(groups: &mut Vec<Group>, mut new: Group, folder: Option<&Folder>) -> usize {
    let position = groups.len();
    for earlier in groups.iter_mut().filter(|it| !it.is_known && it.merged_into.is_none()) {
        if !new.covers(earlier) || !(new.needs - earlier.needs).is_empty() {
            continue;
        }
        let occurrences = new.occurrences + std::mem::take(&mut earlier.occurrences);
        let case_index = new.case_index.or(earlier.case_index).min(earlier.case_index);
        let mut example = earlier.needing(new.needs);
        earlier.merged_into = Some(position);
        earlier.discard_file();
        if example.instructions < new.instructions && example.covers(&new) {
            new.discard_file();
            example.save(folder);
            new = example;
        }
        (new.occurrences, new.case_index) = (occurrences, case_index);
    }
    groups.push(new);
    position
}
