//! Books the workers' results in case order, which makes the outcome independent of their number.

use super::group::Group;
use super::outcome::{Breakdown, Outcome};
use super::plan::Soak;
use super::tally::Tally;
use super::triage::{Investigation, attribute, settle};
use crate::fixture::Folder;
use crate::generate::Recipe;
use crate::harness::{Case, Rig};
use crate::minimize::{Failing, with_explicit_points};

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
        group: Result<usize, Box<Unplaced>>,
    },
    Broke(Breakdown),
}

/// Consecutive cases of the shard: runs of passes, and single failures, each with its length.
pub struct Batch {
    pub entries: Vec<(u64, Entry)>,
    /// Whether the worker judged all that it had claimed.
    pub is_whole: bool,
}

/// A failure that fits none of the groups that its worker knew.
pub struct Unplaced {
    pub failing: Failing,
    /// The last cases that the worker had passed, the latest last.
    pub earlier: Vec<u64>,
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
        }
    }

    pub fn seconds(&self) -> f64 {
        self.earlier_seconds + self.start.elapsed().as_secs_f64()
    }

    /// Takes the batch that starts at case `first` of the shard, and books all that are now due.
    pub fn submit(&mut self, first: u64, batch: Batch, rig: &mut dyn Rig) {
        self.waiting.insert(first, batch);
        while let Some(batch) = self.waiting.remove(&self.outcome.done) {
            for (cases, entry) in batch.entries {
                if !self.is_closed {
                    self.book(entry, rig);
                    self.outcome.done += cases;
                }
            }
            self.is_closed |= !batch.is_whole;
        }
        self.outcome.seconds = self.seconds();
    }

    fn book(&mut self, entry: Entry, rig: &mut dyn Rig) {
        match entry {
            Entry::Counted(tally) => self.outcome.tally.absorb(tally),
            Entry::Broke(breakdown) => {
                (self.outcome.breakdown, self.is_closed) = (Some(breakdown), true)
            }
            Entry::Failed { tally, index, group } => {
                self.outcome.tally.absorb(tally);
                let position = group.unwrap_or_else(|unplaced| self.place(*unplaced, rig));
                let group = self.outcome.count_failure(position, index);
                self.is_closed |= self.soak.stops_at_first && !group.is_known;
            }
        }
    }

    /// The position of the failure's group, which is new if need be.
    fn place(&mut self, Unplaced { failing, earlier }: Unplaced, rig: &mut dyn Rig) -> usize {
        let (seconds_to_find, soak) = (self.seconds(), self.soak);
        let groups = &mut self.outcome.groups;
        let (allocator, stop) = (failing.case.allocator.clone(), self.interrupt);
        let earlier = &|| {
            let cases = earlier
                .iter()
                .map(|&index| soak.population.case(&Recipe::of_case(soak.seed, index)));
            let own = cases.filter(|case| case.allocator == allocator);
            own.map(|case| with_explicit_points(&case)).collect::<Vec<Case>>()
        };
        let pending = soak.pending.as_ref();
        let placed = settle(attribute(failing, groups, rig), groups, |groups, failing| {
            Investigation { groups, earlier, pending, stop }.run(failing, rig)
        });
        let position = placed
            .map(|group| add(groups, Group { seconds_to_find, ..group }, soak.folder.as_ref()));
        pending.inspect(|pending| pending.remove());
        position.unwrap_or_else(|position| position)
    }
}

/// Adds and saves a group, and merges into it those that would have been put down to it, had it
/// come first. It shows the smallest of their examples.
fn add(groups: &mut Vec<Group>, mut new: Group, folder: Option<&Folder>) -> usize {
    let position = groups.len();
    for earlier in groups.iter_mut().filter(|it| !it.is_known && it.merged_into.is_none()) {
        let Some(signature) = new.signature.clone().filter(|_| new.covers(earlier)) else {
            continue;
        };
        let occurrences = new.occurrences + std::mem::take(&mut earlier.occurrences);
        let case_index = new.case_index.or(earlier.case_index).min(earlier.case_index);
        earlier.merged_into = Some(position);
        earlier.discard_file();
        if earlier.instructions < new.instructions {
            new = Group { merged_into: None, ..earlier.with_signature(&signature) };
        }
        (new.occurrences, new.case_index) = (occurrences, case_index);
    }
    new.save(folder);
    groups.push(new);
    position
}
