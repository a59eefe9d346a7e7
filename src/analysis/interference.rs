//! Which values cannot share a location.
//!
//! A def interferes with all that is live after it, even if it is dead itself, except that a
//! copy's def does not interfere with its own source. Classes never interfere with each other.

use super::{Analysis, LiveSet};
use crate::buffers::{Lists, refill};
use crate::ir::{Function, Inst, Op, Var};
use crate::target::RegSet;

/// What a graph is to be about.
pub struct Scope<'a> {
    /// The register class of each variable.
    pub classes: &'a [u8],
    /// The variables that take part. Building clears those that `crowd` leaves out.
    pub included: &'a mut [bool],
    /// For each instruction, the registers that nothing can live across it in. May be empty.
    pub destroyed: &'a [RegSet],
    /// The most variables live at once. The graph grows with the square of this.
    pub crowd: usize,
}

#[derive(Default)]
pub struct Interference {
    pub neighbours: Lists<u32>,
    /// For each variable, the registers that are destroyed while it is live.
    pub blocked: Vec<RegSet>,
    /// The variables that were left out because too many others were live.
    pub crowded_out: Vec<Var>,
    edges: Vec<(u32, u32)>,
    live: LiveSet,
    /// The defs of one instruction that have their edges.
    simultaneous: Vec<Var>,
    seen: Vec<u32>,
}

impl Interference {
    pub fn build(&mut self, function: &Function, analysis: &Analysis, mut scope: Scope) {
        refill(&mut self.blocked, scope.classes.len(), RegSet::EMPTY);
        self.crowded_out.clear();
        self.edges.clear();
        for &block in &analysis.cfg.postorder {
            self.live.clear(function);
            analysis
                .liveness
                .live_out(function, block)
                .for_each(|var| self.make_live(var, &mut scope));
            for inst in function.insts(block).rev() {
                self.add_defs(function, inst, &mut scope);
                function.uses(inst).iter().for_each(|read| self.make_live(read.var, &mut scope));
            }
        }
        self.neighbours.group(scope.classes.len(), &self.edges);
        refill(&mut self.seen, scope.classes.len(), u32::MAX);
        self.neighbours
            .retain(|node, other| std::mem::replace(&mut self.seen[other as usize], node) != node);
    }

    #[inline]
    fn make_live(&mut self, var: Var, scope: &mut Scope) {
        self.live.insert_if(var, scope.included[var.index()]);
        if self.live.members().len() > scope.crowd {
            self.live.remove(var);
            scope.included[var.index()] = false;
            self.crowded_out.push(var);
        }
    }

    #[inline]
    fn add_defs(&mut self, function: &Function, inst: Inst, scope: &mut Scope) {
        let (defs, is_copy) = (function.defs(inst), function.op(inst) == Op::Copy);

        defs.iter().for_each(|def| self.live.remove(def.var));
        let across = self.live.members();
        if let Some(&destroyed) =
            scope.destroyed.get(inst.index()).filter(|destroyed| !destroyed.is_empty())
        {
            across.iter().for_each(|var| self.blocked[var.index()] |= destroyed);
        }

        self.simultaneous.clear();
        for (position, def) in defs.iter().enumerate() {
            // Dead defs are never live, but they crowd each other all the same.
            if self.simultaneous.len() == scope.crowd
                && std::mem::take(&mut scope.included[def.var.index()])
            {
                self.crowded_out.push(def.var);
            }
            if !scope.included[def.var.index()] {
                continue;
            }
            let source = if is_copy { function.uses(inst)[position].var } else { def.var };
            let mut join = |other: Var| {
                if scope.classes[other.index()] == scope.classes[def.var.index()] {
                    self.edges.extend_from_slice(&[
                        (def.var.raw(), other.raw()),
                        (other.raw(), def.var.raw()),
                    ]);
                }
            };
            across.iter().filter(|&&other| other != source).for_each(|&other| join(other));
            self.simultaneous.iter().for_each(|&other| join(other));
            self.simultaneous.push(def.var);
        }
    }
}
