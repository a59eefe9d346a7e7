//! What an algorithm is given, and what it decides.

use super::copies::{Home, Transfer};
use super::slots::Slots;
use crate::analysis::Analysis;
use crate::buffers::refill;
use crate::ir::{Function, Inst, Var};
use crate::target::{Loc, Machine, RegSet};

/// One function to allocate.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
    pub analysis: &'a Analysis,
}

impl Task<'_> {
    pub fn class_index(&self, var: Var) -> usize {
        self.machine.class_index(self.function.type_of(var))
    }

    pub fn registers(&self, var: Var) -> RegSet {
        self.machine.class(self.function.type_of(var)).registers
    }
}

/// What an algorithm decides.
#[derive(Default)]
pub struct Placement {
    /// For each operand, where its variable lives: before the instruction for a use, after it for a def.
    pub homes: Vec<Home>,
    /// For each operand, where the instruction has it. `Loc::NONE` leaves that to `emit`.
    pub places: Vec<Loc>,
    /// For each instruction, the registers that its pinned operands and clobbers take. Nothing
    /// lives across it in those.
    pub pinned: Vec<RegSet>,
    /// For each instruction, whether `pin` has placed its register operands.
    pub is_pinned: Vec<bool>,
    /// For each variable, a register that it is pinned to somewhere, as a set of at most one.
    pub hints: Vec<RegSet>,
    /// Changes of home that go with the loading of an instruction's operands, in layout order.
    pub before: Vec<(Inst, Transfer)>,
    /// Changes of home by edge number, in ascending order.
    pub on_edges: Vec<(usize, Transfer)>,
    /// For each block, the registers that hold live values at its start.
    pub live_in: Vec<RegSet>,
    pub slots: Slots,
    /// How often the algorithm had to go over the function.
    pub rounds: u32,
}

impl Placement {
    pub fn reset(&mut self, task: Task) {
        let function = task.function;
        refill(&mut self.homes, function.operands.len(), Home::At(Loc::NONE));
        refill(&mut self.places, function.operands.len(), Loc::NONE);
        refill(&mut self.pinned, function.inst_count(), RegSet::EMPTY);
        refill(&mut self.is_pinned, function.inst_count(), false);
        refill(&mut self.hints, function.var_count(), RegSet::EMPTY);
        refill(&mut self.live_in, function.block_count(), RegSet::EMPTY);
        self.before.clear();
        self.on_edges.clear();
        self.slots.reset(task.machine);
        self.rounds = 1;
    }

    /// For the algorithms that give a variable one home for its whole life.
    pub fn set_homes(&mut self, task: Task, home_of: &[Home]) {
        for (home, operand) in self.homes.iter_mut().zip(&task.function.operands) {
            *home = home_of[operand.var.index()];
        }
        for block in task.analysis.cfg.layout() {
            let live_in = task.analysis.liveness.live_in(block).iter();
            self.live_in[block.index()] =
                live_in.fold(RegSet::EMPTY, |live, var| live | home_of[var.index()].loc_or_none());
        }
    }
}
