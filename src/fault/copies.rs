//! Faults that move a parallel copy, or do in a row what has to be done at once.

use crate::allocate::Gap;
use crate::allocate::builtin::{ParallelCopy, Purpose, Task, Transfer};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// Each transfer runs in the step that `step_of` gives it.
fn in_steps(copy: ParallelCopy, mut step_of: impl FnMut(&Transfer) -> usize) -> Vec<ParallelCopy> {
    let mut steps = BTreeMap::<usize, Vec<Transfer>>::new();
    copy.transfers.iter().for_each(|it| steps.entry(step_of(it)).or_default().push(*it));
    steps.into_values().map(|transfers| ParallelCopy { transfers, ..copy }).collect()
}

pub fn drop_results_of_terminators(task: Task, copy: ParallelCopy) -> Vec<ParallelCopy> {
    match copy.purpose {
        Purpose::Results(inst) if task.function.op(inst).is_terminator() => Vec::new(),
        _ => vec![copy],
    }
}

pub fn hoist_only_edge(Task { function, .. }: Task, mut copy: ParallelCopy) -> Vec<ParallelCopy> {
    if let (Purpose::Edge, Gap::Edge(block, _)) = (copy.purpose, copy.gap)
        && function.successors(block).len() == 1
    {
        copy.gap = Gap::Before(function.terminator(block));
    }
    vec![copy]
}

/// Each cycle of at least this many moves runs in order, so the last reads what the first has written.
pub fn open_cycles(copy: ParallelCopy, shortest: usize) -> Vec<ParallelCopy> {
    let pairs = copy.transfers.iter().filter_map(|it| Some((it.to, it.from.loc()?)));
    let mut sources: FxHashMap<_, _> = pairs.collect();
    let mut starts = Vec::from_iter(copy.transfers.iter().map(|it| it.to));
    starts.sort_by_key(|start| start.is_slot());
    let mut steps = FxHashMap::default();
    for mut at in starts {
        let mut chain = Vec::new();
        while let Some(from) = sources.remove(&at) {
            chain.push(std::mem::replace(&mut at, from));
        }
        let cycle = &chain[chain.iter().position(|&it| it == at).unwrap_or(chain.len())..];
        if cycle.len() >= shortest {
            let first = steps.len() + 1;
            steps.extend(cycle.iter().copied().zip(first..));
        }
    }
    in_steps(copy, |it| steps.get(&it.to).copied().unwrap_or(0))
}

pub fn delay_further_readers(_: Task, copy: ParallelCopy) -> Vec<ParallelCopy> {
    let written: FxHashSet<_> = copy.transfers.iter().map(|it| it.to).collect();
    let mut first_readers = FxHashMap::default();
    in_steps(copy, |it| {
        let source = it.from.loc().filter(|from| written.contains(from));
        source.is_some_and(|from| *first_readers.entry(from).or_insert(it.to) != it.to).into()
    })
}

pub fn pass_arguments_in_order(task: Task, copy: ParallelCopy) -> Vec<ParallelCopy> {
    match copy.purpose {
        Purpose::Operands(inst) if task.function.op(inst).callee().is_some() => {
            let alone = |&transfer| ParallelCopy { transfers: vec![transfer], ..copy };
            copy.transfers.iter().map(alone).collect()
        }
        _ => vec![copy],
    }
}
