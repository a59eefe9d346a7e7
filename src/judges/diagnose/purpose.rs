//! Tells what a write was for. A move that only passes a wrong value on is innocent: it serves no
//! use but the one that goes wrong. The write to blame puts something there that is rightly read.

use crate::code::{Edit, Step};
use crate::ir::{Inst, Op, Var};
use crate::judges::check::Claim;
use crate::judges::forced::{History, Token, Write};
use crate::target::Loc;
use rustc_hash::FxHashSet;

/// Where the written value is, and the variables that have it, at some point of the code.
#[derive(Clone)]
struct Holders {
    token: Token,
    locs: FxHashSet<Loc>,
    vars: FxHashSet<Var>,
}

/// Whether on some path a use reads what the write put there, and expects it. Each block is entered
/// over the first path that brings the value there, which is enough to place blame.
pub fn serves_a_use(claim: Claim, history: &History, write: Write) -> bool {
    let Claim { function, code, .. } = claim;
    let has_token = |var: &Var| history.value(*var, write.time) == write.new;
    let vars = history.assignments.keys().copied().filter(has_token).collect();
    let holders = Holders { token: write.new, locs: [write.loc].into_iter().collect(), vars };
    let block = code.blocks.partition_point(|block| block.steps.end as usize <= write.step);
    let (mut pending, mut entered) = (vec![(block, write.step + 1, holders)], FxHashSet::default());
    while let Some((block, first, mut holders)) = pending.pop() {
        let steps = code.step_ids(block);
        let must_run = |step: &Step| matches!(*step, Step::Inst { origin, .. } if code.must_run(function, origin));
        let ran = code.steps[steps.start..first].iter().filter(|step| must_run(step)).count();
        let mut source = code.blocks[block].origin.into_iter().flat_map(|it| function.insts(it));
        source.by_ref().filter(|&inst| code.must_run(function, inst)).take(ran).for_each(drop);
        for step in &code.steps[first..steps.end] {
            if must_run(step) {
                let renames = source.by_ref().take_while(|&inst| !code.must_run(function, inst));
                renames.for_each(|inst| holders.rename(claim, inst));
            }
            if holders.is_read_by(claim, *step) {
                return true;
            }
        }
        for &next in code.successors(block).iter().filter(|_| !holders.locs.is_empty()) {
            if entered.insert(next) {
                let next = next as usize;
                pending.push((next, code.step_ids(next).start, holders.clone()));
            }
        }
    }
    false
}

impl Holders {
    /// A copy or a constant of the source.
    fn rename(&mut self, Claim { function, .. }: Claim, inst: Inst) {
        let (defs, uses) = (function.defs(inst), function.uses(inst));
        let gets_it = |index: &usize| match function.op(inst) {
            Op::Const(bits) => self.token == Token::Constant(bits),
            _ => uses.get(*index).is_some_and(|read| self.vars.contains(&read.var)),
        };
        let heirs: Vec<usize> = (0..defs.len()).filter(gets_it).collect();
        defs.iter().for_each(|def| _ = self.vars.remove(&def.var));
        self.vars.extend(heirs.iter().map(|&index| defs[index].var));
    }

    /// Goes over a step.
    fn is_read_by(&mut self, Claim { function, code, .. }: Claim, step: Step) -> bool {
        match step {
            Step::Edit(Edit::Move { to, from }) if self.locs.contains(&from) => {
                _ = self.locs.insert(to)
            }
            Step::Edit(Edit::Move { to, .. } | Edit::Const { to, .. }) | Step::Undef(to) => {
                _ = self.locs.remove(&to)
            }
            Step::Inst { origin, first } => {
                let (defs, uses) = code.operands(function, origin, first);
                let mut reads = function.uses(origin).iter().zip(uses);
                if reads.any(|(read, loc)| self.vars.contains(&read.var) && self.locs.contains(loc))
                {
                    return true;
                }
                defs.iter().for_each(|loc| _ = self.locs.remove(loc));
                if code.must_run(function, origin) {
                    function.defs(origin).iter().for_each(|def| _ = self.vars.remove(&def.var));
                }
            }
        }
        false
    }
}
