//! The variables live at one point, for walking a block backwards.

use super::Liveness;
use crate::ir::{Block, Function, Inst, Var};
use std::hint::select_unpredictable;

const ABSENT: u32 = u32::MAX;

/// Whether a variable is in it is a toss-up, so no change to it takes a branch.
#[derive(Default)]
pub struct LiveSet {
    /// Has room for every variable, and one more.
    members: Vec<Var>,
    len: usize,
    positions: Vec<u32>,
}

impl LiveSet {
    pub fn clear(&mut self, function: &Function) {
        for var in &self.members[..std::mem::take(&mut self.len)] {
            self.positions[var.index()] = ABSENT;
        }
        if self.positions.len() < function.var_count() {
            self.positions.resize(function.var_count(), ABSENT);
            self.members.resize(function.var_count() + 1, Var::default());
        }
    }

    pub fn start_at_end(&mut self, function: &Function, liveness: &Liveness, block: Block) {
        self.clear(function);
        liveness.live_out(function, block).for_each(|var| self.insert(var));
    }

    /// From what is live after `inst` to what is live before it.
    #[inline]
    pub fn step_back(&mut self, function: &Function, inst: Inst) {
        function.defs(inst).iter().for_each(|def| self.remove(def.var));
        function.uses(inst).iter().for_each(|read| self.insert(read.var));
    }

    #[inline]
    pub fn contains(&self, var: Var) -> bool {
        self.positions[var.index()] != ABSENT
    }

    #[inline]
    pub fn insert(&mut self, var: Var) {
        self.insert_if(var, true);
    }

    #[inline]
    pub fn insert_if(&mut self, var: Var, is_wanted: bool) {
        let position = &mut self.positions[var.index()];
        let is_new = is_wanted & (*position == ABSENT);
        *position = select_unpredictable(is_new, self.len as u32, *position);
        self.members[self.len] = var;
        self.len += usize::from(is_new);
    }

    #[inline]
    pub fn remove(&mut self, var: Var) {
        let position = self.positions[var.index()];
        self.len -= usize::from(position != ABSENT);
        let moved = select_unpredictable(position == ABSENT, var, self.members[self.len]);
        self.members[self.len.min(position as usize)] = moved;
        self.positions[moved.index()] = position;
        self.positions[var.index()] = ABSENT;
    }

    /// In no particular order.
    #[inline]
    pub fn members(&self) -> &[Var] {
        &self.members[..self.len]
    }
}
