//! The control flow of one function, decided before any instruction.
//!
//! *Steps* stand in topological order, in *segments* that are entered only at their first step.
//! Every edge leads forward, except the back edge of a latch, which a counter guards. The first
//! step of a segment sets the counters and is never a header, so every run ends.

use super::Dice;
use super::recipe::Genes;
use crate::features::{Feature, Features};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// The most latches in a segment, which is also the number of counters.
pub const COUNTERS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// Goes back until the counter has run down, once for all.
    Countdown,
    /// As `Countdown`, but goes back through a block of its own, as a `while` loop does.
    While,
    /// Leaves whenever the counter is a multiple, so an inner loop runs again in each outer round.
    Modular,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Jump,
    Branch,
    Switch,
    Invoke,
    /// Always takes its first edge. The second bypasses definitions.
    NeverTaken,
    Latch {
        header: usize,
        counter: usize,
        guard: Guard,
    },
    /// Calls the function itself in a block of its own, while the depth parameter is positive.
    Recurse,
    Return,
}

#[derive(Clone)]
pub struct Step {
    pub exit: Exit,
    /// The steps that its forward edges lead to.
    pub targets: SmallVec<[usize; 4]>,
    /// The number of its first block.
    pub block: usize,
    /// The counters that it sets, as the first step of a segment.
    pub sets_counters: usize,
    /// What is left of its gene.
    pub dice: Dice,
    is_reached: bool,
}

impl Step {
    pub fn owns_a_block(&self) -> bool {
        matches!(self.exit, Exit::Recurse | Exit::Latch { guard: Guard::While, .. })
    }
}

pub struct Outline {
    pub features: Features,
    pub steps: usize,
    pub is_recursive: bool,
    /// Whether step 1 is a loop header whose counter is the first parameter.
    pub has_entry_loop: bool,
    pub can_invoke: bool,
}

pub fn plan(outline: &Outline, theme: &mut Dice, genes: &mut Genes, steps: &mut Vec<Step>) {
    let step = |_| Step {
        exit: Exit::Jump,
        targets: SmallVec::new(),
        block: 0,
        sets_counters: 0,
        dice: genes.take(),
        is_reached: false,
    };
    steps.clear();
    steps.extend((0..outline.steps).map(step));
    let (last, mut first) = (outline.steps - 1, 0);
    steps[last].exit = Exit::Return;
    if outline.has_entry_loop {
        first = theme.between(2, last.min(4));
        steps[first - 1].exit = Exit::Latch { header: 1, counter: COUNTERS, guard: Guard::Modular };
        steps[0].targets.push(1);
        add_forward_edges(outline, steps, 1..first);
    }
    if outline.is_recursive {
        steps[theme.below(last)].exit = Exit::Recurse;
    }
    while first < last {
        let segment = first..last.min(first + theme.between(6, 14));
        if outline.features.has(Feature::Loops) {
            add_latches(steps, segment.clone());
        }
        add_forward_edges(outline, steps, segment.clone());
        first = segment.end;
    }
    let mut block = 0;
    for step in steps {
        step.block = block;
        block += 1 + usize::from(step.owns_a_block());
    }
}

fn add_latches(steps: &mut [Step], segment: Range<usize>) {
    let (mut counter, mut modular) = (0, 0);
    for (index, Step { exit, dice, .. }) in segment.clone().zip(&mut steps[segment.clone()]).skip(1)
    {
        if counter < COUNTERS && *exit == Exit::Jump && dice.one_in(segment.len().min(4) - 1) {
            let header = index - dice.below((index - segment.start).min(5));
            // Modular loops multiply the length of a run.
            let guard = dice.weighted(&[
                (2, Guard::Countdown),
                (2, Guard::While),
                (if modular < 2 { 3 } else { 0 }, Guard::Modular),
            ]);
            *exit = Exit::Latch { header, counter, guard };
            counter += 1;
            modular += usize::from(guard == Guard::Modular);
        }
    }
    steps[segment.start].sets_counters = counter;
}

fn add_forward_edges(outline: &Outline, steps: &mut [Step], segment: Range<usize>) {
    let has = |feature| outline.features.has(feature);
    let weight = |weight: u8, is_possible: bool| if is_possible { weight } else { 0 };
    for index in segment.clone() {
        let (next, mut dice) = (index + 1, steps[index].dice);
        let may_skip_next = (next < segment.end && steps[next].is_reached)
            || (has(Feature::Unreachable) && dice.one_in(4));
        let may_return = has(Feature::Returns)
            && segment.end + 1 == steps.len()
            && (may_skip_next || steps[next].is_reached);
        let mut exit = steps[index].exit;
        if exit == Exit::Jump {
            exit = dice.weighted(&[
                (if may_skip_next { 12 } else { 4 }, Exit::Jump),
                (weight(7, has(Feature::Branches)), Exit::Branch),
                (
                    weight(
                        4,
                        has(Feature::Switches)
                            || has(Feature::TerminatorDefs)
                            || has(Feature::TerminatorUses),
                    ),
                    Exit::Switch,
                ),
                (weight(3, outline.can_invoke), Exit::Invoke),
                (weight(3, has(Feature::Undefined)), Exit::NeverTaken),
                (weight(4, may_return), Exit::Return),
            ]);
        }
        let count = match exit {
            Exit::Return => 0,
            Exit::Branch | Exit::NeverTaken => 2,
            Exit::Switch | Exit::Invoke if has(Feature::Switches) => dice.between(1, 4),
            Exit::Switch | Exit::Invoke if has(Feature::Branches) => dice.between(1, 2),
            _ => 1,
        };
        let mut targets: SmallVec<[usize; 4]> =
            if count == 0 || (exit == Exit::Jump && may_skip_next) {
                smallvec![]
            } else {
                smallvec![next]
            };
        for _ in targets.len()..count {
            let is_duplicate = has(Feature::DuplicateEdges) && dice.one_in(3);
            let far = if is_duplicate { next } else { segment.end.min(next + dice.between(1, 3)) };
            let target = if has(Feature::Irreducible) {
                far
            } else {
                through_headers(steps, segment.end, index, far)
            };
            if has(Feature::DuplicateEdges) || !targets.contains(&target) {
                targets.push(target);
            }
        }
        if matches!(exit, Exit::Branch | Exit::NeverTaken) && targets.len() == 1 {
            exit = Exit::Jump;
        }
        let taken = if exit == Exit::NeverTaken { 1 } else { targets.len() };
        dice.shuffle(&mut targets[..taken]);
        targets[..taken].iter().for_each(|&target| steps[target].is_reached = true);
        steps[index] = Step { exit, targets, dice, ..steps[index] };
    }
}

/// Pulls a target back to the header of each loop that the edge would enter from the side.
fn through_headers(steps: &[Step], end: usize, from: usize, mut target: usize) -> usize {
    for latch in (from + 1..end).rev() {
        if let Exit::Latch { header, .. } = steps[latch].exit
            && from < header
            && header < target
            && target <= latch
        {
            target = header;
        }
    }
    target
}
