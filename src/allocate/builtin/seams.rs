//! The places between two passes at which a planted fault changes what one hands to the next.
//!
//! No pass knows of a fault. Without one, every list here is empty.

use super::copies::ParallelCopy;
use super::placement::{Placement, Task};
use super::position::{Interval, Spill};
use crate::allocate::{AllocError, Allocation};
use crate::analysis::Analysis;
use crate::ir::{Block, Cfg, Draft, Function, Incoming};
use std::borrow::Cow;

/// A pass that can be shown another function than the real one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Liveness,
    Pinning,
    Constants,
    Interference,
}

type Disguise = fn(Task, &mut Draft);
pub type PlacementChange = Box<dyn Fn(Task, &mut Placement) -> Result<(), AllocError>>;
type AnswerChange = Box<dyn Fn(Task, &Placement, &mut Allocation)>;

#[derive(Default)]
pub struct Seams {
    /// The function that a pass gets.
    pub function: Vec<(Pass, Disguise)>,
    /// The edges into a block that liveness gets.
    pub edges: Vec<fn(&Cfg, Incoming, Block) -> bool>,
    /// What the algorithm starts from.
    pub pinned: Vec<PlacementChange>,
    /// The intervals that `linear` scans, and the spills that it gives slots.
    pub intervals: Vec<fn(Task, &mut [Interval])>,
    pub spills: Vec<fn(&mut Spill)>,
    /// What the algorithm has decided.
    pub placed: Vec<PlacementChange>,
    /// A parallel copy, which becomes several in a row.
    pub copies: Vec<fn(Task, ParallelCopy) -> Vec<ParallelCopy>>,
    /// The finished allocation.
    pub answer: Vec<AnswerChange>,
}

impl Seams {
    pub fn function_for<'a>(&self, pass: Pass, task: Task<'a>) -> Cow<'a, Function> {
        let mut function = Cow::Borrowed(task.function);
        for (_, disguise) in self.function.iter().filter(|it| it.0 == pass) {
            let mut draft = Draft::from(&*function);
            disguise(task, &mut draft);
            draft.write_to(function.to_mut());
        }
        function
    }

    /// `None` if it is the task's own.
    pub fn analysis_for(&self, task: Task) -> Option<Analysis> {
        let function = self.function_for(Pass::Liveness, task);
        if self.edges.is_empty() && matches!(function, Cow::Borrowed(_)) {
            return None;
        }
        let (cfg, mut seen) = (&task.analysis.cfg, task.analysis.cfg.clone());
        seen.retain_incoming(|edge, to| self.edges.iter().all(|keeps| keeps(cfg, edge, to)));
        let mut analysis = Analysis { cfg: cfg.clone(), ..Analysis::default() };
        analysis.liveness.compute(&function, &seen);
        Some(analysis)
    }

    pub fn copies_for(&self, task: Task, copy: ParallelCopy) -> Vec<ParallelCopy> {
        self.copies.iter().fold(vec![copy], |copies, change| {
            copies.into_iter().flat_map(|copy| change(task, copy)).collect()
        })
    }
}
