//! The built-in allocators. Each only decides where variables live; `pin` before it and `emit`
//! after it turn constraints into copies, and copies into moves, for all three.

mod colouring;
mod constants;
mod copies;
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
mod seams;
mod slots;
mod spill_code;
mod vacancies;

pub use copies::{Home, ParallelCopy, Purpose, Transfer};
pub use parallel_copy::{BORROWING_SLOT, PARKING_SLOT};
pub use placement::{Placement, Task};
pub use position::{Interval, reading, writing};
pub use seams::{Pass, PlacementChange, Seams};

use super::{AllocError, Allocation, Allocator, Input};
use crate::analysis::Analysis;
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

pub struct BuiltIn {
    algorithm: Algorithm,
    seams: Seams,
    analysis: Analysis,
    placement: Placement,
    graph: graph::Graph,
    linear: linear::Linear,
    linear_split: linear_split::LinearSplit,
    emitter: emit::Emitter,
}

impl BuiltIn {
    pub fn new(algorithm: Algorithm, seams: Seams) -> Self {
        let (analysis, placement, graph, linear, linear_split, emitter) = Default::default();
        Self { algorithm, seams, analysis, placement, graph, linear, linear_split, emitter }
    }

    /// The sets of variables that `graph` merged in the last function that it allocated.
    pub fn coalesced(&self) -> Vec<Vec<Var>> {
        self.graph.coalesced()
    }
}

impl Allocator for BuiltIn {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        let Input { function, machine, .. } = input;
        let (seams, placement) = (&self.seams, &mut self.placement);
        let analysis = input.analysis.unwrap_or_else(|| {
            self.analysis.compute(function);
            &self.analysis
        });
        let task = Task { function, machine, analysis };
        let planted = seams.analysis_for(task);
        let task = Task { analysis: planted.as_ref().unwrap_or(analysis), ..task };

        placement.reset(task);
        pin::pin(Task { function: &seams.function_for(Pass::Pinning, task), ..task }, placement)?;
        seams.pinned.iter().try_for_each(|change| change(task, placement))?;
        match self.algorithm {
            Algorithm::Graph => self.graph.place(task, seams, placement),
            Algorithm::Linear => self.linear.place(task, seams, placement),
            Algorithm::LinearSplit => self.linear_split.place(task, placement),
        }
        seams.placed.iter().try_for_each(|change| change(task, placement))?;
        self.emitter.emit(task, seams, placement, output);
        seams.answer.iter().for_each(|change| change(task, placement, output));
        Ok(())
    }
}
