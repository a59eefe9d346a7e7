//! Tells whether a move that came too early is part of a cycle.
//!
//! Values are named by where they were when the run of moves began, so that a cycle shows even if
//! some of its values are equal, or undefined.

use super::purpose::serves_a_use;
use crate::judges::check::Claim;
use crate::judges::forced::{Effect, History, Write};
use crate::target::Loc;
use rustc_hash::{FxHashMap, FxHashSet};

/// A move that put the value `new` in the place of the value `old`.
struct Exchange {
    new: Loc,
    old: Loc,
    write: Write,
}

/// The moves of a run, from `first` on.
fn exchanges(first: Write, history: &History) -> Vec<Exchange> {
    let mut run: Vec<_> =
        history.writes.values().flatten().filter(|it| it.run == first.run).collect();
    run.sort_by_key(|write| write.time);
    let (mut held, mut exchanges) = (FxHashMap::default(), Vec::new());
    for write in run {
        let Effect::Move { from } = write.effect else { continue };
        let new = held.get(&from).copied().unwrap_or(from);
        let old = held.insert(write.loc, new).unwrap_or(write.loc);
        exchanges.extend((write.time >= first.time).then_some(Exchange {
            new,
            old,
            write: *write,
        }));
    }
    exchanges
}

/// The number of values that take each other's places, if a later move reads what `first` wrote and
/// wanted something else, and what that move overwrites leads round to what `first` wrote.
pub fn cycle_broken_by(first: Write, claim: Claim, history: &History) -> Option<usize> {
    matches!(first.effect, Effect::Move { .. }).then_some(())?;
    let exchanges = exchanges(first, history);
    let (own, later) = exchanges.split_first()?;
    let mut displaced = FxHashMap::from_iter([(own.new, vec![own.old])]);
    for &Exchange { new, old, write } in later.iter().take_while(|it| it.write.loc != first.loc) {
        if write.effect == (Effect::Move { from: first.loc })
            && let Some(steps) = distance(old, own.new, &displaced)
            // A store and a reload of one value look like a swap.
&& !(steps == 0 && first.loc.is_slot() && serves_a_use(claim, history, write))
        {
            return Some(steps + 2);
        }
        displaced.entry(new).or_default().push(old);
    }
    None
}

/// How many times one value displaces the next, from `start` to `goal`.
fn distance(start: Loc, goal: Loc, displaced: &FxHashMap<Loc, Vec<Loc>>) -> Option<usize> {
    let (mut values, mut seen) = (vec![start], FxHashSet::default());
    for steps in 0.. {
        values.retain(|&value| seen.insert(value));
        if values.is_empty() || values.contains(&goal) {
            return (!values.is_empty()).then_some(steps);
        }
        values = values.iter().filter_map(|it| displaced.get(it)).flatten().copied().collect();
    }
    None
}
