//! Finds the pure instructions whose results are of no use, which a compiler may drop.

use crate::ir::{Cfg, Function, Inst, Op, Var};
use std::collections::BTreeSet;

/// The pure instructions with results that a path from the entry comes to.
pub fn pure_insts<'a>(function: &'a Function, cfg: &'a Cfg) -> impl Iterator<Item = Inst> {
    let insts = cfg.layout().flat_map(|block| function.insts(block));
    insts.filter(|&inst| is_pure_def(function, inst))
}

fn is_pure_def(function: &Function, inst: Inst) -> bool {
    function.op(inst).is_pure() && !function.defs(inst).is_empty()
}

/// Those whose results only others of them read. `storage` is the same for two names of one register.
pub fn dead_insts(
    function: &Function,
    cfg: &Cfg,
    storage: impl Fn(Var) -> usize,
) -> BTreeSet<Inst> {
    let mut dead: BTreeSet<Inst> = pure_insts(function, cfg).collect();
    // Blocks to walk backwards, each with what has newly turned out to be of use at its end.
    let mut pending = Vec::from_iter(cfg.layout().map(|block| (block, BTreeSet::new())));
    let mut seen = BTreeSet::new();
    while let Some((block, mut useful)) = pending.pop() {
        for inst in function.insts(block).rev() {
            let defs = function.defs(inst).iter();
            let is_used: Vec<bool> = defs.map(|def| useful.remove(&storage(def.var))).collect();
            let reads = function.uses(inst).iter().map(|read| storage(read.var));
            if function.op(inst) == Op::Copy {
                useful.extend(reads.zip(is_used).filter(|it| it.1).map(|it| it.0));
            } else if !is_pure_def(function, inst) || is_used.contains(&true) {
                dead.remove(&inst);
                useful.extend(reads);
            }
        }
        useful.retain(|&place| seen.insert((block, place)));
        if !useful.is_empty() {
            pending.extend(cfg.incoming(block).iter().map(|edge| (edge.from, useful.clone())));
        }
    }
    dead
}
