//! The seams of the analyses.

use crate::ir::{Block, Function, Inst, Var};
use crate::ir::{Cfg, Incoming};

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
