//! The built-in allocators. Each only decides where variables live; `pin` before it and `emit`
//! after it turn constraints into copies, and copies into moves, for all three.

mod colouring;
mod emit;
mod graph;
mod intervals;
mod linear;
mod linear_split;
mod parallel_copy;
mod pin;
mod rules;
mod slots;
mod spill_code;

pub use rules::Rules;

use super::{AllocError, Allocation};
use crate::analysis::{self, Analysis};
use crate::buffers::refill;
use crate::ir::{Function, Inst, Var};
use crate::target::{Loc, Machine, RegSet};
use parallel_copy::{Home, Transfer};
use slots::Slots;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Graph,
    Linear,
    LinearSplit,
}

impl Algorithm {
    /// Each algorithm with its name and what it is.
    pub const ALL: [(Self, &str, &str); 3] = [
        (
            Self::Graph,
            "graph",
            "Chaitin-Briggs graph colouring, with coalescing and reloaded constants",
        ),
        (Self::Linear, "linear", "linear scan with one interval per variable"),
        (
            Self::LinearSplit,
            "linear-split",
            "linear scan that splits intervals and repairs the edges",
        ),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|row| row.1 == name).map(|row| row.0)
    }
}

/// One function to allocate.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
    pub analysis: &'a Analysis,
    pub analysis_rules: &'a analysis::Rules,
    pub rules: &'a Rules,
}

impl Task<'_> {
    fn class_index(&self, var: Var) -> usize {
        self.machine.class_index(self.function.type_of(var))
    }

    fn registers(&self, var: Var) -> RegSet {
        self.machine.class(self.function.type_of(var)).registers
    }
}

/// What an algorithm decides.
#[derive(Default)]
struct Placement {
    /// For each operand, where its variable lives: before the instruction for a use, after it for a def.
    homes: Vec<Home>,
    /// For each operand, where the instruction has it. `Loc::NONE` leaves that to `emit`.
    places: Vec<Loc>,
    /// For each instruction, the registers that its pinned operands and clobbers take. Nothing
    /// lives across it in those.
    pinned: Vec<RegSet>,
    /// For each instruction, whether `pin` has placed its register operands.
    is_pinned: Vec<bool>,
    /// For each variable, a register that it is pinned to somewhere, as a set of at most one.
    hints: Vec<RegSet>,
    /// Changes of home that go with the loading of an instruction's operands, in layout order.
    before: Vec<(Inst, Transfer)>,
    /// Changes of home by edge number, in ascending order.
    on_edges: Vec<(usize, Transfer)>,
    /// For each block, the registers that hold live values at its start.
    live_in: Vec<RegSet>,
    slots: Slots,
}

impl Placement {
    fn reset(&mut self, task: Task) {
        let function = task.function;
        refill(&mut self.homes, function.operands.len(), Home::At(Loc::NONE));
        refill(&mut self.places, function.operands.len(), Loc::NONE);
        refill(&mut self.pinned, function.inst_count(), RegSet::EMPTY);
        refill(&mut self.is_pinned, function.inst_count(), false);
        refill(&mut self.hints, function.var_count(), RegSet::EMPTY);
        refill(&mut self.live_in, function.block_count(), RegSet::EMPTY);
        self.before.clear();
        self.on_edges.clear();
        self.slots.reset(task.machine, task.rules);
    }

    /// For the algorithms that give a variable one home for its whole life.
    fn set_homes(&mut self, task: Task, home_of: &[Home]) {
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

/// The first register of `free` that is in the first of the preferences that has any, as a set.
#[inline]
fn narrow(free: RegSet, preferences: [RegSet; 2]) -> RegSet {
    let prefer = |otherwise, preference: RegSet| {
        std::hint::select_unpredictable(
            (free & preference).is_empty(),
            otherwise,
            free & preference,
        )
    };
    prefer(prefer(free, preferences[1]), preferences[0]).only_first()
}

fn choose(free: RegSet, preferences: [RegSet; 2]) -> Option<crate::target::Reg> {
    narrow(free, preferences).first()
}

/// The buffers of all three algorithms.
#[derive(Default)]
pub struct BuiltIn {
    placement: Placement,
    pinner: pin::Pinner,
    graph: graph::Graph,
    linear: linear::Linear,
    linear_split: linear_split::LinearSplit,
    emitter: emit::Emitter,
}

impl BuiltIn {
    /// Forgets the last program, so that not even a planted fault makes a case depend on another.
    pub fn start_program(&mut self) {
        self.placement.slots.forget();
    }

    /// Returns the number of copy cycles that it had to break.
    pub fn allocate(
        &mut self,
        algorithm: Algorithm,
        task: Task,
        output: &mut Allocation,
    ) -> Result<u64, AllocError> {
        let placement = &mut self.placement;
        placement.reset(task);
        self.pinner.pin(task, placement)?;
        match algorithm {
            Algorithm::Graph => self.graph.place(task, placement)?,
            Algorithm::Linear => self.linear.place(task, placement),
            Algorithm::LinearSplit => self.linear_split.place(task, placement),
        }
        Ok(self.emitter.emit(task, placement, output))
    }

    /// The sets of variables that `graph` merged in the last function that it allocated.
    pub fn coalesced(&self) -> Vec<Vec<Var>> {
        self.graph.coalesced()
    }
}
