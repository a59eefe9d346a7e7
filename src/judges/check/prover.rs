//! Proves that every use reads the source's value on every path, by working backwards.
//!
//! A use raises the need "this location must hold this variable". Going back over the code:
//!
//! | Step | The need (place, value) becomes |
//! |---|---|
//! | a move to the place | (its source, value) |
//! | a constant loaded into the place | (that constant, value) |
//! | anything else that writes the place | (nowhere, value) |
//! | a source copy to the variable | (place, the copy's source) |
//! | a source `const` to the variable | (place, that constant) |
//! | any other def of the variable | met if it writes the place, and otherwise broken |
//! | the start of the function | met if the value is a variable, which is undefined there |
//!
//! A need with no location and no variable left is met only if its two constants are equal. Needs
//! do not affect each other, so each block passes on only the ones that are new to it. The proof
//! is exact: a need breaks if and only if some path reads another value than the source does.

use super::needs::{Broken, KNOWN, Need, Needs, Place};
use crate::buffers::refill;
use crate::code::{Edit, FunctionCode, Step};
use crate::ir::{Function, Inst, Op, Time, Var};
use crate::target::{Loc, RegSet};

use std::collections::BTreeSet;

/// Going over all blocks needs no bookkeeping, and most proofs are done within this many rounds.
const SWEEPS: usize = 8;
/// The most needs that are kept at the starts of blocks, beside [`ALLOWANCE`] for each step of the code.
const MOST_FACTS: usize = 16_000_000;
/// The most steps that are gone over again after those rounds, beside the same.
const MOST_REVISITS: usize = 50_000_000;
const ALLOWANCE: usize = 16;
const NIL: u32 = u32::MAX;
/// Marks a tag that is the position of a use in the code's locations, and not a fact.
const FROM_USE: u32 = 1 << 31;

/// A need at the start of a block. Its tag is the fact or the use that it stems from.
struct Fact {
    need: Need,
    block: u32,
    older_in_block: u32,
}

#[derive(Clone, Copy)]
struct BlockState {
    newest_fact: u32,
    /// The number of facts at the last visit; `NIL` before the first.
    seen_facts: u32,
}

/// One function and its code, whose structure has been verified.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub function: &'a Function,
    pub code: &'a FunctionCode,
    pub postorder: &'a [u32],
    /// The blocks in `postorder` whose needs can stay open for the next one. May be empty.
    pub is_chained: &'a [bool],
    /// The scratch registers; `None` if the locations are variables, which nothing destroys.
    pub scratch: Option<RegSet>,
    /// No location of the code comes after this one.
    pub last_location: Loc,
    pub has_wide_slots: bool,
}

/// Blocks of the code that lead from a broken need to the use that raised it.
pub struct Refutation {
    pub blocks: Vec<u32>,
    /// The position of that use among the code's locations.
    pub location: usize,
}

/// Why there is no proof.
pub enum Failure<T> {
    Refuted(T),
    /// It would take more than this.
    Limit(&'static str),
}

/// A need that cannot be met, and the block where that shows.
type Breach = (u32, Broken);

#[derive(Default)]
pub struct Prover {
    needs: Needs,
    facts: Vec<Fact>,
    states: Vec<BlockState>,
    detached: Vec<u32>,
}

impl Prover {
    pub fn prove(&mut self, problem: Problem) -> Result<(), Failure<Refutation>> {
        // The path is read from the facts, so the second time every block must leave some.
        let outcome = match self.solve(problem, None) {
            Err(Failure::Refuted(_)) => self.solve(Problem { is_chained: &[], ..problem }, None),
            other => other,
        };
        outcome.map_err(|failure| match failure {
            Failure::Refuted(breach) => Failure::Refuted(self.trace(breach)),
            Failure::Limit(limit) => Failure::Limit(limit),
        })
    }

    fn trace(&self, (block, Broken(mut tag)): Breach) -> Refutation {
        let mut blocks = vec![block];
        while tag & FROM_USE == 0 {
            blocks.push(self.facts[tag as usize].block);
            tag = self.facts[tag as usize].need.tag;
        }
        Refutation { blocks, location: (tag - FROM_USE) as usize }
    }

    /// Whether `loc` holds `var` at the end of a block of the code, on every path.
    pub fn holds_after(&mut self, problem: Problem, block: u32, loc: Loc, var: Var) -> bool {
        let need = Need { place: loc.into(), value: var.into(), tag: FROM_USE };
        let problem = Problem { last_location: problem.last_location.max(loc), ..problem };
        self.solve(problem, Some((block, need))).is_ok()
    }

    /// Follows the needs of all uses or, if there is a question, that need alone.
    fn solve(
        &mut self,
        problem: Problem,
        question: Option<(u32, Need)>,
    ) -> Result<(), Failure<Breach>> {
        let last_alias = problem.last_location.with_cells(2).aliases().last();
        self.needs
            .prepare(last_alias.unwrap_or(problem.last_location), problem.function.var_count());
        self.facts.clear();
        refill(
            &mut self.states,
            problem.code.blocks.len(),
            BlockState { newest_fact: NIL, seen_facts: NIL },
        );
        for _ in 0..SWEEPS {
            let (known, mut has_needs) = (self.facts.len(), false);
            for (position, &block) in problem.postorder.iter().enumerate() {
                let is_first_visit = self.states[block as usize].seen_facts == NIL;
                if !(self.gather(problem.code, block) | has_needs | is_first_visit) {
                    continue;
                }
                if let Some((_, need)) =
                    question.filter(|question| is_first_visit && question.0 == block)
                {
                    self.needs.add(need);
                }
                self.walk(problem, block, is_first_visit && question.is_none());
                has_needs = problem.is_chained.get(position) == Some(&true);
                if !has_needs {
                    self.leave(problem, block)?;
                }
            }
            if self.facts.len() == known {
                return Ok(());
            }
        }
        self.finish_by_worklist(problem)
    }

    /// For needs that go round many loops, one after another.
    #[cold]
    fn finish_by_worklist(&mut self, problem: Problem) -> Result<(), Failure<Breach>> {
        let mut predecessors = vec![Vec::new(); problem.code.blocks.len()];
        for (position, &block) in problem.postorder.iter().enumerate() {
            problem
                .code
                .successors(block as usize)
                .iter()
                .for_each(|&to| predecessors[to as usize].push(position));
        }
        let (mut pending, mut next) = (BTreeSet::from_iter(0..problem.postorder.len()), 0);
        let mut steps_left = MOST_REVISITS + ALLOWANCE * problem.code.steps.len();
        while let Some(&position) = pending.range(next..).next().or(pending.first()) {
            pending.remove(&position);
            let (block, known) = (problem.postorder[position], self.facts.len());
            if self.gather(problem.code, block) {
                let source = problem.code.blocks[block as usize].origin;
                let steps = problem.code.step_ids(block as usize).len()
                    + source.map_or(0, |source| problem.function.insts(source).count());
                steps_left = (steps_left.checked_sub(steps))
                    .ok_or(Failure::Limit("50 million steps round its loops"))?;
                self.walk(problem, block, false);
                self.leave(problem, block)?;
            }
            if self.facts.len() > known {
                pending.extend(&predecessors[block as usize]);
            }
            next = position + 1;
        }
        Ok(())
    }

    /// Opens the needs of the successors that are new to this block, and tells if there were any.
    #[inline]
    fn gather(&mut self, code: &FunctionCode, block: u32) -> bool {
        let seen =
            std::mem::replace(&mut self.states[block as usize].seen_facts, self.facts.len() as u32);
        let first_new = if seen == NIL { 0 } else { seen };
        let mut any = false;
        for &successor in code.successors(block as usize) {
            let mut tag = self.states[successor as usize].newest_fact;
            while let Some(fact) = self.facts.get(tag as usize).filter(|_| tag >= first_new) {
                self.needs.add(Need { tag, ..fact.need });
                (tag, any) = (fact.older_in_block, true);
            }
        }
        any
    }

    #[inline]
    fn leave(&mut self, problem: Problem, block: u32) -> Result<(), Failure<Breach>> {
        self.record(block).map_err(|broken| Failure::Refuted((block, broken)))?;
        if self.facts.len() > MOST_FACTS + ALLOWANCE * problem.code.steps.len() {
            return Err(Failure::Limit("16 million values at the starts of its blocks"));
        }
        Ok(())
    }

    /// Keeps the open needs that the start of this block did not have yet.
    #[inline]
    fn record(&mut self, block: u32) -> Result<(), Broken> {
        let (newest, first_new) = (&mut self.states[block as usize].newest_fact, self.facts.len());
        let mut known = *newest;
        while let Some(fact) = self.facts.get(known as usize) {
            self.needs.add(Need { tag: KNOWN, ..fact.need });
            known = fact.older_in_block;
        }
        self.needs.drain(|need| {
            let older_in_block = std::mem::replace(newest, self.facts.len() as u32);
            self.facts.push(Fact { need, block, older_in_block });
        })?;
        // Before the prologue every variable is undefined, and no location holds a constant.
        let at_the_start = if block == 0 { &self.facts[first_new..] } else { &[] };
        let unmet = at_the_start.iter().find(|fact| !self.needs.is_variable(fact.need.value));
        unmet.map_or(Ok(()), |fact| Err(Broken(fact.need.tag)))
    }

    #[inline(always)]
    fn walk(&mut self, problem: Problem, block: u32, raise_uses: bool) {
        let Problem { function, code, .. } = problem;
        let source = code.blocks[block as usize].origin;
        // The source's instructions from here on are behind us.
        let mut passed = source.map_or(Function::PROLOGUE, |source| function.terminator(source));
        for step in code.steps[code.step_ids(block as usize)].iter().rev() {
            if let Step::Edit(Edit::Move { to, from }) = *step {
                self.before_write(problem, to, from.into());
            } else if let Step::Inst { origin, first } = *step {
                if function.op(origin).must_run() {
                    self.before_renames(function, origin + 1, passed);
                    passed = origin;
                }
                self.before_inst(problem, origin, first, raise_uses);
            } else {
                self.before_rare_step(problem, *step);
            }
        }
        if let Some(source) = source {
            self.before_renames(function, function.first_inst(source), passed);
        }
    }

    fn before_rare_step(&mut self, problem: Problem, step: Step) {
        if let Step::Edit(Edit::Const { to, bits }) = step {
            let (constant, _) = self.needs.constant(bits);
            self.before_write(problem, to, constant);
        } else if let Step::Undef(to) = step {
            self.before_write(problem, to, self.needs.nowhere());
        }
    }

    #[inline]
    fn destroy_aliases(&mut self, problem: Problem, of: Loc) {
        if problem.has_wide_slots {
            let nowhere = self.needs.nowhere();
            of.aliases().for_each(|alias| self.needs.before_write(alias.into(), nowhere));
        }
    }

    #[inline(always)]
    fn before_write(&mut self, problem: Problem, to: Loc, source: Place) {
        self.destroy_aliases(problem, to);
        self.needs.before_write(to.into(), source);
    }

    /// Goes back over the source's copies and constants in `first..end`, which the code lacks.
    #[inline(always)]
    fn before_renames(&mut self, function: &Function, first: Inst, end: Inst) {
        for inst in (first.raw()..end.raw()).rev().map(Inst::from_raw) {
            let defs = function.defs(inst);
            if let Op::Const(bits) = function.op(inst) {
                let (detached, (_, constant)) =
                    (self.needs.detach(defs[0].var.into()), self.needs.constant(bits));
                self.needs.before_assignment(detached, constant);
                continue;
            }
            self.detached.clear();
            self.detached.extend(defs.iter().map(|def| self.needs.detach(def.var.into())));
            for (&detached, read) in self.detached.iter().zip(function.uses(inst)) {
                self.needs.before_assignment(detached, read.var.into());
            }
        }
    }

    /// The phases of an instruction, last first.
    #[inline(always)]
    fn before_inst(&mut self, problem: Problem, inst: Inst, first: u32, raise_uses: bool) {
        let Problem { function, code, scratch, .. } = problem;
        let (def_locs, use_locs) = code.operands(function, inst, first);
        let (defs, uses) = (function.defs(inst), function.uses(inst));
        let (nowhere, mut has_early_defs) = (self.needs.nowhere(), false);
        if let Op::Const(bits) = function.op(inst) {
            let (constant, _) = self.needs.constant(bits);
            self.before_write(problem, def_locs[0], constant);
        } else {
            // Of two results in one location the later wins, as on the machine.
            for (def, &loc) in defs.iter().zip(def_locs).rev() {
                self.destroy_aliases(problem, loc);
                self.needs.before_def(loc.into(), def.var.into());
                has_early_defs |= def.time == Time::Early;
            }
        }
        let clobbers = scratch.map_or(RegSet::EMPTY, |scratch| scratch | function.clobbers(inst));
        clobbers.iter().for_each(|reg| self.needs.before_write(Loc::from(reg).into(), nowhere));
        if !raise_uses {
            return;
        }
        for ((read, &loc), position) in uses.iter().zip(use_locs).zip(first + defs.len() as u32..) {
            let is_late = read.time == Time::Late;
            let is_lost = (is_late | has_early_defs) && scratch.is_some() && {
                let mut before_it =
                    defs.iter().zip(def_locs).filter(|(def, _)| is_late || def.time == Time::Early);
                before_it.any(|(_, written)| written.overlaps(loc))
                    || (is_late && !(clobbers & loc).is_empty())
            };
            let place = if is_lost { nowhere } else { loc.into() };
            self.needs.add(Need { place, value: read.var.into(), tag: FROM_USE | position });
        }
    }
}
