//! Dynamic liveness: what a run goes on to read before it writes it.
//!
//! Each call's path is walked backwards. Any part of a run gives a lower bound of the whole, so a
//! long run is cut short.

use crate::analysis::LiveSet;
use crate::harness::Case;
use crate::ir::{Block, Func, Function, Var};
use crate::judges::{Activation, Interpreter};
use rustc_hash::FxHashSet;

/// The steps that are watched for each input.
const WATCHED_STEPS: u64 = 1_000_000;
/// The operands and live variables that the walks may look at, in all.
const WORK: usize = 30_000_000;

#[derive(Default)]
pub struct Observed {
    /// By function and block: what was live at its end, or `None` if no run went through it.
    live_out: Vec<Vec<Option<FxHashSet<Var>>>>,
    pub is_partial: bool,
}

impl Observed {
    pub fn of(case: &Case) -> Self {
        let functions = case.program.functions.iter();
        let live_out = functions.map(|function| vec![None; function.block_count()]).collect();
        let mut observed = Self { live_out, is_partial: false };
        let (mut interpreter, mut live, mut work) =
            (Interpreter::default(), LiveSet::default(), WORK);
        interpreter.load_program(&case.program);
        for inputs in &case.inputs {
            let paths = interpreter.paths(inputs, case.fuel.min(WATCHED_STEPS));
            observed.is_partial |= !paths.open.is_empty();
            // A call that is still open has run only a part of its last block.
            let open = paths.open.iter().map(|call| (call, 1));
            for (call, unfinished) in open.chain(paths.ended.iter().map(|call| (call, 0))) {
                let function = &case.program[call.func];
                live.clear(function);
                for &block in path(function, call).iter().rev().skip(unfinished) {
                    let (first, last) = (function.first_inst(block), function.terminator(block));
                    let operands = function.operand_ids(last).end - function.def_ids(first).start;
                    let Some(left) = work.checked_sub(operands + live.members().len()) else {
                        return Self { is_partial: true, ..observed };
                    };
                    work = left;
                    let seen = &mut observed.live_out[call.func.index()][block.index()];
                    seen.get_or_insert_default().extend(live.members());
                    function.insts(block).rev().for_each(|inst| live.step_back(function, inst));
                }
            }
        }
        observed
    }

    pub fn live_out(&self, func: Func, block: Block) -> Option<&FxHashSet<Var>> {
        self.live_out[func.index()][block.index()].as_ref()
    }
}

fn path(function: &Function, call: &Activation) -> Vec<Block> {
    let mut choices = call.choices.iter();
    let next = |&block: &Block| Some(function.successors(block)[*choices.next()? as usize]);
    std::iter::successors(Some(Function::ENTRY), next).collect()
}
