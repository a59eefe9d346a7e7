//! Counts the copy cycles in target code, which does not say where it broke one.

use crate::buffers::Numbering;
use crate::code::{Edit, FunctionCode, Step};
use crate::target::Loc;

/// A glance at a run of moves, which rules out a cycle in most. Locations share the bits of its sets.
#[derive(Default)]
struct Run {
    length: usize,
    read: u64,
    overwritten_sources: usize,
}

impl Run {
    fn add(&mut self, to: Loc, from: Loc) {
        let bit = |loc: Loc| 1 << (loc.key() % 61);
        self.length += 1;
        self.overwritten_sources += usize::from(self.read & bit(to) != 0);
        self.read |= bit(from);
    }

    /// In a cycle, at least two locations are read and then written.
    fn may_have_a_cycle(&self) -> bool {
        self.overwritten_sources >= 2
    }
}

#[derive(Default)]
pub struct Cycles {
    locations: Numbering,
    /// For each of those, where its value was before the run of moves.
    sources: Vec<u32>,
}

impl Cycles {
    /// The sets of locations that trade their values in one run of moves.
    pub fn count(&mut self, code: &FunctionCode) -> u64 {
        let mut cycles = 0;
        for block in 0..code.blocks.len() {
            let (steps, mut run) = (&code.steps[code.step_ids(block)], Run::default());
            for (position, step) in steps.iter().enumerate() {
                if let Step::Edit(Edit::Move { to, from }) = *step {
                    run.add(to, from);
                    continue;
                }
                if run.may_have_a_cycle() {
                    cycles += self.count_in(&steps[position - run.length..position]);
                }
                run = Run::default();
            }
            if run.may_have_a_cycle() {
                cycles += self.count_in(&steps[steps.len() - run.length..]);
            }
        }
        cycles
    }

    fn number(&mut self, loc: Loc) -> usize {
        let number = self.locations.number(loc.key());
        if number as usize == self.sources.len() {
            self.sources.push(number);
        }
        number as usize
    }

    fn count_in(&mut self, run: &[Step]) -> u64 {
        self.locations.clear();
        self.sources.clear();
        for step in run {
            if let Step::Edit(Edit::Move { to, from }) = *step {
                let (to, from) = (self.number(to), self.number(from));
                self.sources[to] = self.sources[from];
            }
        }
        // Each walk marks its way with a number that no location has, and may run into its own mark.
        let (count, mut cycles) = (self.locations.len(), 0);
        for start in 0..count {
            let (mut previous, mut at) = (start, start);
            while self.sources[at as usize] < count {
                (previous, at) =
                    (at, std::mem::replace(&mut self.sources[at as usize], count + start));
            }
            cycles += u64::from(at != previous && self.sources[at as usize] == count + start);
        }
        cycles
    }
}
