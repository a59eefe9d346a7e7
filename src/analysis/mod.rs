//! Control flow, liveness and interference, as the splitter and the allocators see them.

mod census;
mod interference;
mod live_set;
mod liveness;
mod loops;

pub(crate) use crate::ir::Cfg;
pub use census::{Crossings, features_of, inst_features};
pub use interference::{Interference, Scope};
pub use live_set::LiveSet;
pub use liveness::Liveness;
pub use loops::Loops;

use crate::ir::Function;

/// What every pass over a function needs.
#[derive(Default)]
pub struct Analysis {
    pub cfg: Cfg,
    pub liveness: Liveness,
}

impl Analysis {
    pub fn of(function: &Function) -> Self {
        let mut analysis = Self::default();
        analysis.compute(function);
        analysis
    }

    pub fn compute(&mut self, function: &Function) {
        self.cfg.compute(function);
        self.liveness.compute(function, &self.cfg);
    }
}
