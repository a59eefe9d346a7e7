//! Counts the copy cycles in an outside allocator's code, which does not say where it broke one.

use crate::code::{Edit, FunctionCode, Step};
use crate::target::Loc;
use rustc_hash::FxHashMap;

/// It takes three moves to exchange two values.
const FEWEST_MOVES: usize = 3;

/// The sets of locations that trade their values in one run of moves.
pub fn copy_cycles(code: &FunctionCode) -> u64 {
    let is_move = |step: &Step| matches!(step, Step::Edit(Edit::Move { .. }));
    let blocks = (0..code.blocks.len()).map(|block| &code.steps[code.step_ids(block)]);
    let runs = blocks.flat_map(|steps| steps.split(|step| !is_move(step)));
    runs.filter(|run| run.len() >= FEWEST_MOVES).map(cycles_in).sum()
}

fn cycles_in(run: &[Step]) -> u64 {
    // For each location that is written, where its new value was before the run.
    let mut sources = FxHashMap::<Loc, Loc>::default();
    for step in run {
        if let Step::Edit(Edit::Move { to, from }) = *step {
            sources.insert(to, sources.get(&from).copied().unwrap_or(from));
        }
    }
    sources.retain(|to, from| to != from);
    let mut cycles = 0;
    for start in Vec::from_iter(sources.keys().copied()) {
        let mut walked = Vec::new();
        let mut at = start;
        while let Some(from) = sources.remove(&at) {
            walked.push(at);
            at = from;
        }
        cycles += u64::from(walked.contains(&at));
    }
    cycles
}
