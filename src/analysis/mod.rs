//! Control flow, liveness and interference, as the splitter and the allocators see them.

mod census;
mod cfg;
mod interference;
mod live_set;
mod liveness;
mod loops;

pub use census::{Crossings, features_of, inst_features};
pub use cfg::{Cfg, Incoming};
pub use interference::{Interference, Scope};
pub use live_set::LiveSet;
pub use liveness::Liveness;
pub use loops::Loops;

use crate::ir::{Block, Function, Inst, Var};

/// The decisions of the analyses that a planted fault can replace.
#[derive(Clone)]
pub struct Rules {
    /// Whether a use makes its variable live before the instruction.
    pub is_read: fn(&Function, Inst, Var) -> bool,
    /// What is live into a block is live along this edge into it if all of these say so.
    pub flows_against: Vec<fn(&Cfg, Incoming, Block) -> bool>,
    /// Whether an instruction's defs interfere with anything, given whether any of them is live.
    pub defs_interfere: fn(bool) -> bool,
    /// The use of a copy that holds the same value as this def.
    pub copy_source: fn(usize) -> usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            is_read: |_, _, _| true,
            flows_against: Vec::new(),
            defs_interfere: |_| true,
            copy_source: |def| def,
        }
    }
}

/// What every pass over a function needs.
#[derive(Default)]
pub struct Analysis {
    pub cfg: Cfg,
    pub liveness: Liveness,
}

impl Analysis {
    pub fn of(function: &Function) -> Self {
        let mut analysis = Self::default();
        analysis.compute(function, &Rules::default());
        analysis
    }

    pub fn compute(&mut self, function: &Function, rules: &Rules) {
        self.cfg.compute(function);
        self.liveness.compute(function, &self.cfg, rules);
    }
}
