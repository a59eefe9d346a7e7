//! The graph of a function once its spilled variables have their stores and loads.
//!
//! A spilled variable leaves the graph. Each of its register operands becomes a temporary, which
//! is loaded before its instruction or stored after it. A constant is loaded again and not stored.

use super::placement::{Placement, Task};
use crate::analysis::{Interference, LiveSet};
use crate::buffers::{Lists, refill};
use crate::ir::{Constraint, Inst, Op, Operand, Var};

/// The node of a spilled variable.
pub const NO_NODE: u32 = u32::MAX;

/// The variables that are left come first among the nodes, and then the temporaries.
#[derive(Default)]
pub struct SpillCode {
    /// The node of each variable.
    pub node_of: Vec<u32>,
    /// The variable of each node.
    pub vars: Vec<Var>,
    pub first_temporary: usize,
    /// Each operand that has a temporary, with that node.
    pub temporaries: Vec<(usize, u32)>,
    pub neighbours: Lists<u32>,
    edges: Vec<(u32, u32)>,
    live: LiveSet,
    /// For each variable, the last temporary that was made for it.
    latest: Vec<u32>,
}

pub struct Spills<'a> {
    pub is_kept: &'a [bool],
    pub classes: &'a [u8],
    pub constants: &'a [Option<u64>],
}

impl SpillCode {
    /// Numbers the variables that are kept.
    pub fn keep(&mut self, is_kept: &[bool]) {
        self.node_of.clear();
        self.vars.clear();
        for (var, &is_kept) in is_kept.iter().enumerate() {
            self.node_of.push(if is_kept { self.vars.len() as u32 } else { NO_NODE });
            self.vars.extend(is_kept.then_some(Var::new(var)));
        }
        self.first_temporary = self.vars.len();
        self.temporaries.clear();
    }

    /// After `keep`. Spill code changes nothing between the variables that are left.
    pub fn insert(
        &mut self,
        task: Task,
        placement: &Placement,
        original: &Interference,
        spills: &Spills,
    ) {
        let Task { function, analysis, .. } = task;
        self.edges.clear();
        for (node, var) in (0..).zip(&self.vars) {
            let others = original.neighbours[var.index()]
                .iter()
                .map(|&other| (node, self.node_of[other as usize]));
            self.edges.extend(others.filter(|edge| edge.1 != NO_NODE));
        }
        refill(&mut self.latest, function.var_count(), NO_NODE);
        for &block in &analysis.cfg.postorder {
            self.live.clear(function);
            for var in analysis.liveness.live_out(function, block) {
                self.live.insert_if(var, spills.is_kept[var.index()]);
            }
            for inst in function.insts(block).rev() {
                // `pin` has given a pinned instruction its registers already.
                let is_open = !placement.is_pinned[inst.index()];
                self.visit(task, spills, inst, is_open, true);
                function.defs(inst).iter().for_each(|def| self.live.remove(def.var));
                self.visit(task, spills, inst, is_open, false);
            }
        }
        self.neighbours.group(self.vars.len(), &self.edges);
    }

    /// Makes the defs, or the uses, live, and gives the spilled ones their temporaries.
    fn visit(
        &mut self,
        Task { function, .. }: Task,
        spills: &Spills,
        inst: Inst,
        is_open: bool,
        are_defs: bool,
    ) {
        let ids = if are_defs { function.def_ids(inst) } else { function.use_ids(inst) };
        let needs_temporary = |it: &Operand| {
            !spills.is_kept[it.var.index()] && matches!(it.constraint, Constraint::Register)
        };
        let mut needs_any = false;
        for operand in &function.operands[ids.clone()] {
            self.live.insert_if(operand.var, spills.is_kept[operand.var.index()]);
            needs_any |= needs_temporary(operand);
        }
        if !(needs_any && is_open) {
            return;
        }
        let first_new = self.vars.len() as u32;
        for (id, operand) in
            ids.clone().zip(&function.operands[ids]).filter(|(_, it)| needs_temporary(it))
        {
            let (var, node) = (operand.var.index(), self.vars.len() as u32);
            if are_defs
                && matches!(function.op(inst), Op::Const(_))
                && spills.constants[var].is_some()
            {
                return;
            }
            // Two uses of one variable share a temporary.
            if !(first_new..node).contains(&self.latest[var]) {
                self.latest[var] = node;
                let live = self.live.members().iter().map(|other| self.node_of[other.index()]);
                live.chain(first_new..node).for_each(|other| {
                    if spills.classes[self.vars[other as usize].index()] == spills.classes[var] {
                        self.edges.extend_from_slice(&[(node, other), (other, node)]);
                    }
                });
                self.vars.push(operand.var);
            }
            self.temporaries.push((id, self.latest[var]));
        }
    }
}
