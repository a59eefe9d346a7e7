//! A small, correct splitter: each block has its own name for every variable, and each edge hands
//! on those that are live.
//!
//! cargo run --release --example splitter -- fuzz

use splitcheck::ir::{Draft, Var};
use splitcheck::{Splitter, Suite};
use std::collections::{BTreeMap, BTreeSet};

/// The variables that are live into each block.
pub type Liveness = Vec<BTreeSet<Var>>;

/// Backward dataflow, until nothing changes.
pub fn live_in(function: &Draft) -> Liveness {
    let mut live_in = vec![BTreeSet::new(); function.blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for block in function.block_ids().rev() {
            let successors = function[block].successors.iter();
            let mut live: BTreeSet<Var> =
                successors.flat_map(|to| &live_in[to.index()]).copied().collect();
            for inst in function[block].insts.iter().rev() {
                inst.defs.iter().for_each(|def| _ = live.remove(&def.var));
                live.extend(inst.uses.iter().map(|read| read.var));
            }
            has_changed |= live != live_in[block.index()];
            live_in[block.index()] = live;
        }
    }
    live_in
}

/// The splitter, with the analysis that it relies on.
pub struct EveryEdge(pub fn(&Draft) -> Liveness);

impl Splitter for EveryEdge {
    fn split(&mut self, function: &mut Draft) {
        let live_in = self.0(function);
        let mut names = BTreeMap::new();
        // The entry keeps the old names: only those may be read before they are written.
        let mut name = |function: &mut Draft, block, var| match block == 0 {
            true => var,
            false => *names.entry((block, var)).or_insert_with(|| function.add_var_like(var)),
        };
        for block in function.block_ids() {
            let mut insts = std::mem::take(&mut function[block].insts);
            for operand in insts.iter_mut().flat_map(|inst| inst.operands_mut()) {
                operand.var = name(function, block, operand.var);
            }
            function[block].insts = insts;
            for (successor, to) in function[block].successors.clone().into_iter().enumerate() {
                let pair = |&var| (name(function, to, var), name(function, block, var));
                let pairs: Vec<_> = live_in[to.index()].iter().map(pair).collect();
                function.add_adapter(block, successor, &pairs);
            }
        }
    }
}

/// What the command line, a test and a fuzz target share.
pub fn suite() -> Suite {
    Suite::new().splitter("every-edge", || EveryEdge(live_in))
}

fn main() -> std::process::ExitCode {
    suite().main()
}

#[test]
fn soak() -> Result<(), splitcheck::Report> {
    suite().soak(500).map(drop)
}
