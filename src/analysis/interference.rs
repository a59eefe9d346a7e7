//! Which values cannot share a location.
//!
//! A def interferes with all that is live after it, even if it is dead itself, except that a
//! copy's def does not interfere with its own source. Classes never interfere with each other.

use super::{Analysis, LiveSet, Rules};
use crate::buffers::{Lists, refill};
use crate::ir::{Function, Inst, Op, Var};
use crate::target::RegSet;

/// In [`Scope::temporaries`], an operand that has none.
pub const NO_NODE: u32 = u32::MAX;

/// The nodes of a graph: the variables by their numbers, and then the temporaries of spill code.
pub struct Scope<'a> {
    /// The register class of each node.
    pub classes: &'a [u8],
    /// The variables that take part. Building clears those that `crowd` leaves out.
    pub included: &'a mut [bool],
    /// For each operand, the node that holds it during its instruction alone. May be empty.
    pub temporaries: &'a [u32],
    /// For each instruction, the registers that nothing can live across it in. May be empty.
    pub destroyed: &'a [RegSet],
    /// The most variables live at once. The graph grows with the square of this.
    pub crowd: usize,
}

#[derive(Default)]
pub struct Interference {
    neighbours: Lists<u32>,
    /// For each node, the registers that are destroyed while it is live.
    pub blocked: Vec<RegSet>,
    /// The variables that were left out because too many others were live.
    pub crowded_out: Vec<Var>,
    edges: Vec<(u32, u32)>,
    live: LiveSet,
    simultaneous: Vec<u32>,
    seen: Vec<u32>,
}

impl Interference {
    pub fn build(
        &mut self,
        function: &Function,
        analysis: &Analysis,
        mut scope: Scope,
        rules: &Rules,
    ) {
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
                self.add_defs(function, inst, &scope, rules);
                function.uses(inst).iter().for_each(|read| self.make_live(read.var, &mut scope));
                self.simultaneous.clear();
                for &node in scope.temporaries.get(function.use_ids(inst)).unwrap_or_default() {
                    if node != NO_NODE && !self.simultaneous.contains(&node) {
                        self.add_node(node, None, &scope);
                    }
                }
            }
        }
        self.neighbours.group(scope.classes.len(), &self.edges);
        refill(&mut self.seen, scope.classes.len(), NO_NODE);
        self.neighbours
            .retain(|node, other| std::mem::replace(&mut self.seen[other as usize], node) != node);
    }

    #[inline]
    fn make_live(&mut self, var: Var, scope: &mut Scope) {
        if !scope.included[var.index()] || self.live.contains(var) {
            return;
        }
        if self.live.members().len() < scope.crowd {
            self.live.insert(var);
        } else {
            scope.included[var.index()] = false;
            self.crowded_out.push(var);
        }
    }

    #[inline]
    fn add_defs(&mut self, function: &Function, inst: Inst, scope: &Scope, rules: &Rules) {
        self.simultaneous.clear();
        let (defs, is_copy) = (function.defs(inst), function.op(inst) == Op::Copy);
        let is_alive = defs.iter().any(|def| self.live.contains(def.var));
        defs.iter().for_each(|def| self.live.remove(def.var));
        if let Some(&destroyed) =
            scope.destroyed.get(inst.index()).filter(|destroyed| !destroyed.is_empty())
        {
            self.live.members().iter().for_each(|var| self.blocked[var.index()] |= destroyed);
        }
        if defs.is_empty() || !(rules.defs_interfere)(is_alive) {
            return;
        }
        for (position, (id, def)) in function.def_ids(inst).zip(defs).enumerate() {
            let node = match scope.temporaries.get(id) {
                _ if scope.included[def.var.index()] => def.var.raw(),
                Some(&node) if node != NO_NODE => node,
                _ => continue,
            };
            let source = is_copy.then(|| function.uses(inst)[(rules.copy_source)(position)].var);
            self.add_node(node, source, scope);
        }
    }

    /// Joins a node to all that is live but `except`, and to the nodes that start together with it.
    #[inline]
    fn add_node(&mut self, node: u32, except: Option<Var>, scope: &Scope) {
        let live =
            self.live.members().iter().filter(|&&var| Some(var) != except).map(|var| var.raw());
        let class = scope.classes[node as usize];
        for other in live.chain(self.simultaneous.iter().copied()) {
            if scope.classes[other as usize] == class {
                self.edges.extend([(node, other), (other, node)]);
            }
        }
        self.simultaneous.push(node);
    }

    pub fn neighbours(&self, node: u32) -> &[u32] {
        &self.neighbours[node as usize]
    }
}
