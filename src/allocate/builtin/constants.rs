//! Finds the variables that can be loaded again in place of a spill.

use super::placement::Task;
use crate::buffers::refill;
use crate::ir::{Function, Op};

#[derive(Default)]
pub struct Constants {
    /// For each variable, its bits if its only def is a `const`.
    pub bits: Vec<Option<u64>>,
    is_defined: Vec<bool>,
}

impl Constants {
    pub fn find(&mut self, Task { function, analysis, .. }: Task) {
        refill(&mut self.bits, function.var_count(), None);
        refill(&mut self.is_defined, function.var_count(), false);
        // A variable that may be undefined must read as poison there, not as its constant.
        for var in analysis.liveness.live_in(Function::ENTRY) {
            self.is_defined[var.index()] = true;
        }
        for inst in analysis.cfg.layout().flat_map(|block| function.insts(block)) {
            for def in function.defs(inst) {
                let is_first = !std::mem::replace(&mut self.is_defined[def.var.index()], true);
                self.bits[def.var.index()] = match function.op(inst) {
                    Op::Const(bits) if is_first => Some(bits),
                    _ => None,
                };
            }
        }
    }
}
