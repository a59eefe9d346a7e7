//! Joins the outcomes of a run's shards.
//!
//! How a failure is grouped depends on the failures before it, and a shard sees only its own. So
//! the failing cases that the shards noted are booked again, in the order of the whole run.

use super::ledger::{Batch, Entry, Ledger, Unplaced};
use super::plan::Soak;
use super::{Group, Outcome, Tally};
use crate::fixture::Folder;
use crate::generate::Recipe;
use crate::harness::{Kind, Rig};
use crate::minimize::Failing;
use std::sync::atomic::AtomicBool;

/// A group of one shard, and what has become of its cases.
struct Remainder<'a> {
    group: &'a Group,
    occurrences: u64,
    /// The group of the whole run that the last of them went to.
    joined: Option<usize>,
}

/// Without a soak and a rig to repeat the cases, the shards' groups are joined as they stand.
/// All shards must have started from the same known groups.
pub fn join(
    shards: &[&Outcome],
    rerun: Option<(&Soak, &mut dyn Rig)>,
    folder: Option<&Folder>,
) -> Outcome {
    let (mut remainders, mut failures) = (Vec::new(), Vec::new());
    for shard in shards {
        for (position, indices) in shard.first_failures.iter().enumerate() {
            let group = remainders.len() + shard.final_position(position);
            failures.extend(indices.iter().map(|&index| (index, group)));
        }
        let whole = |group| Remainder { group, occurrences: group.occurrences, joined: None };
        remainders.extend(shard.groups.iter().map(whole));
    }
    failures.sort_unstable();
    let known = shards.iter().take(1).flat_map(|shard| &shard.groups).filter(|it| it.is_known);
    let unseen = |group: &Group| Group {
        case_index: None,
        occurrences: 0,
        doubts: Default::default(),
        ..group.clone()
    };
    let mut joined = Outcome { groups: known.map(unseen).collect(), ..Outcome::default() };
    joined.idle.extend(shards.iter().take(1).flat_map(|shard| shard.idle.clone()));
    if let Some((soak, rig)) = rerun {
        joined = book_again(soak, rig, joined, &failures, &mut remainders);
    }
    remainders.retain(|remainder| remainder.occurrences > 0);
    remainders.sort_by_key(|remainder| remainder.group.case_index);
    remainders.iter().for_each(|remainder| add_remainder(&mut joined, remainder, folder));
    let mut tally = Tally::default();
    shards.iter().for_each(|shard| tally.absorb(shard.tally.clone()));
    Outcome {
        done: shards.iter().map(|shard| shard.done).sum(),
        seconds: shards.iter().map(|shard| shard.seconds).fold(0.0, f64::max),
        tally,
        breakdown: shards.iter().find_map(|shard| shard.breakdown.clone()),
        ..joined
    }
}

fn book_again(
    soak: &Soak,
    rig: &mut dyn Rig,
    start: Outcome,
    failures: &[(u64, usize)],
    remainders: &mut [Remainder],
) -> Outcome {
    let never = AtomicBool::new(false);
    let mut ledger = Ledger::new(soak, start, &never);
    for &(index, position) in failures {
        let remainder = &mut remainders[position];
        if !remainder.group.repeats || remainder.group.failure.kind() == Kind::Hang {
            continue;
        }
        let case = soak.population.case(&Recipe::of_case(soak.seed, index));
        let Some(failure) = rig.judge(&case).failure() else { continue };
        let group =
            Err(Box::new(Unplaced { failing: Failing { case, failure }, earlier: Vec::new() }));
        let entries = vec![(1, Entry::Failed { tally: Tally::default(), index, group })];
        let before: Vec<u64> = ledger.outcome.groups.iter().map(|it| it.occurrences).collect();
        ledger.submit(ledger.outcome.done, Batch { entries, is_whole: true }, rig);
        let mut counts = ledger.outcome.groups.iter().zip(before.into_iter().chain([0]));
        remainder.joined = counts.position(|(group, before)| group.occurrences > before);
        remainder.occurrences = remainder.occurrences.saturating_sub(1);
    }
    ledger.outcome
}

fn add_remainder(outcome: &mut Outcome, remainder: &Remainder, folder: Option<&Folder>) {
    let &Remainder { group, occurrences, joined } = remainder;
    let covers = |other: &Group| other.is_known == group.is_known && other.covers(group);
    let same = outcome.groups.iter().position(|other| other.fixture == group.fixture);
    match joined.or(same).or_else(|| outcome.groups.iter().position(covers)) {
        Some(position) => {
            let position = outcome.final_position(position);
            let earlier = &mut outcome.groups[position];
            earlier.occurrences += occurrences;
            earlier.case_index = earlier.case_index.or(group.case_index);
        }
        None => {
            let mut new = Group { occurrences, path: None, save_error: None, ..group.clone() };
            new.save(folder);
            outcome.groups.push(new);
        }
    }
}
