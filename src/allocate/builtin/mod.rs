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
mod placement;
mod position;
mod preference;
mod rules;
mod slots;
mod spill_code;
mod vacancies;

use placement::Placement;
pub use placement::Task;
use preference::narrow;
pub use rules::Rules;

use super::{AllocError, Allocation};
use crate::ir::Var;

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
