//! Counts the copy cycles in target code, which does not say where it broke one.

use crate::buffers::Numbering;
use crate::code::{Edit, FunctionCode, Step};
use crate::target::Loc;

/// It takes three moves to exchange two values.
const FEWEST_MOVES: usize = 3;

#[derive(Default)]
pub struct Cycles {
    locations: Numbering,
    /// For each of those, where its value was before the run of moves.
    sources: Vec<u32>,
}

impl Cycles {
    /// The sets of locations that trade their values in one run of moves.
    pub fn count(&mut self, code: &FunctionCode) -> u64 {
        let is_move = |step: &Step| matches!(step, Step::Edit(Edit::Move { .. }));
        let blocks = (0..code.blocks.len()).map(|block| &code.steps[code.step_ids(block)]);
        let runs = blocks.flat_map(|steps| steps.split(|step| !is_move(step)));
        runs.filter(|run| run.len() >= FEWEST_MOVES).map(|run| self.count_in(run)).sum()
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
