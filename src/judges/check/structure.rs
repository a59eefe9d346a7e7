//! Verifies what target code claims about its blocks and instructions against the source.

use super::claim::{Claim, Flaw};
use super::{check_ranges, constraints};
use crate::buffers::refill;
use crate::code::{Edit, FunctionCode, Step, Storage};
use crate::ir::{Block, Function, Inst, Op};
use crate::judges::Cause;
use crate::target::{Loc, Reg};

pub struct Structure {
    /// No register of a machine, and no slot of the code, comes after this one.
    pub last_location: Loc,
    /// The reachable blocks of the code, each after its successors but for back edges.
    pub postorder: Vec<u32>,
    /// For each of those, whether the next in `postorder` has the only edge into it.
    pub is_chained: Vec<bool>,
    /// The number of edges into each block.
    entries: Vec<u32>,
    stack: Vec<(u32, u32)>,
    /// For an added block, the source block at the end of its chain of jumps.
    leads_to: Vec<Option<Block>>,
    chain: Vec<usize>,
}

const LAST_REGISTER: Reg = Reg::new(Reg::LIMIT - 1);

impl Default for Structure {
    fn default() -> Self {
        let (postorder, is_chained, entries, stack, leads_to, chain) = Default::default();
        Self {
            last_location: LAST_REGISTER.into(),
            postorder,
            is_chained,
            entries,
            stack,
            leads_to,
            chain,
        }
    }
}

impl Structure {
    pub fn check(&mut self, claim @ Claim { function, code, .. }: Claim) -> Result<(), Flaw> {
        if !claim.blocks_exist() {
            return Err(out_of_range());
        }
        self.search(code);
        self.leads_to.clear();
        self.leads_to.extend(code.blocks.iter().map(|block| block.origin));
        let starts_right = matches!(
            code.steps[code.step_ids(0)].first(),
            Some(Step::Inst { origin: Function::PROLOGUE, .. })
        );
        if code.blocks[0].origin != Some(Function::ENTRY) || !starts_right {
            return Err(changed(0, None, "the function does not start with its prologue".into()));
        }
        let mut last = code.locations.iter().copied().fold(LAST_REGISTER.into(), Loc::max);
        for position in (0..self.postorder.len()).rev() {
            let block = self.postorder[position] as usize;
            last = last.max(check_steps(claim, block)?);
            self.check_edges(function, code, block)?;
        }
        self.last_location = last;
        // The constraints have vouched for the registers of reachable blocks.
        let is_vouched_for = self.postorder.len() == code.blocks.len() && last < claim.slot_limit();
        if is_vouched_for { Ok(()) } else { check_ranges(claim).map_err(|_| out_of_range()) }
    }

    fn search(&mut self, code: &FunctionCode) {
        self.postorder.clear();
        self.is_chained.clear();
        refill(&mut self.entries, code.blocks.len(), 0);
        self.entries[0] = 2;
        self.stack.push((0, 0));
        // A block that ends right before another is that one's child in the search.
        let mut has_just_ended = false;
        while let Some((block, taken)) = self.stack.last_mut() {
            let Some(&next) = code.successors(*block as usize).get(*taken as usize) else {
                self.is_chained.last_mut().into_iter().for_each(|last| *last = has_just_ended);
                self.is_chained.push(false);
                self.postorder.push(*block);
                self.stack.pop();
                has_just_ended = true;
                continue;
            };
            *taken += 1;
            self.entries[next as usize] += 1;
            if self.entries[next as usize] == 1 {
                self.stack.push((next, 0));
                has_just_ended = false;
            }
        }
        for (is_chained, &block) in self.is_chained.iter_mut().zip(&self.postorder) {
            *is_chained &= self.entries[block as usize] == 1;
        }
    }

    fn check_edges(
        &mut self,
        function: &Function,
        code: &FunctionCode,
        block: usize,
    ) -> Result<(), Flaw> {
        let Some(origin) = code.blocks[block].origin else { return Ok(()) };
        let (targets, expected) = (code.successors(block), function.successors(origin));
        if targets.len() != expected.len() {
            let message = format!(
                "this has {} targets, but the source has {}",
                targets.len(),
                expected.len()
            );
            return Err(changed(block, None, message));
        }
        for (&target, &expected) in targets.iter().zip(expected) {
            let found = self.follow(code, target as usize);
            if found != Some(expected) {
                let found = found
                    .map_or("no block of the source".into(), |found| function.block_name(found));
                let message = format!(
                    "the source goes to {} here, but this edge leads to {found}",
                    function.block_name(expected)
                );
                return Err(changed(block, None, message));
            }
        }
        Ok(())
    }

    fn follow(&mut self, code: &FunctionCode, mut block: usize) -> Option<Block> {
        self.chain.clear();
        while self.leads_to[block].is_none() {
            self.chain.push(block);
            match code.successors(block) {
                &[next] if self.chain.len() <= code.blocks.len() => block = next as usize,
                _ => return None,
            }
        }
        let end = self.leads_to[block];
        self.chain.iter().for_each(|&link| self.leads_to[link] = end);
        end
    }
}

/// The order of a block's instructions, and their constraints. Returns the last location of an edit.
fn check_steps(claim @ Claim { function, code, .. }: Claim, block: usize) -> Result<Loc, Flaw> {
    let (source, ids) = (code.blocks[block].origin, code.step_ids(block));
    let mut expected = source
        .map_or(0..0, |source| {
            function.first_inst(source).raw()..function.terminator(source).raw() + 1
        })
        .map(Inst::from_raw)
        .filter(|&inst| function.op(inst).must_run());
    let (mut next, mut last) = (expected.next(), Loc::from(LAST_REGISTER));
    let has_constraints = claim.storage == Storage::Machine;
    for (step, id) in code.steps[ids.clone()].iter().zip(ids) {
        let flaw =
            |(cause, operand, message)| Flaw { cause, block, step: Some(id), operand, message };
        if next.is_none() & source.is_some() {
            return Err(changed(block, Some(id), "this follows the block's terminator".into()));
        }
        if let Step::Edit(Edit::Move { to, from }) = *step {
            last = last.max(to.max(from));
            if has_constraints {
                constraints::check_move(claim.machine, to, from).map_err(flaw)?;
            }
        } else if let Step::Inst { origin, first } = *step {
            if next == Some(origin) {
                next = expected.next();
            } else if origin.index() >= function.inst_count() {
                return Err(out_of_range());
            } else if !matches!(function.op(origin), Op::Const(_)) {
                return Err(changed(block, Some(id), unexpected(function, origin, next)));
            }
            let placed = code
                .locations
                .get(first as usize..first as usize + function.operand_ids(origin).len());
            let placed = placed.ok_or_else(out_of_range)?;
            if has_constraints {
                constraints::check_inst(function, claim.machine, origin, placed).map_err(flaw)?;
            }
        } else if let Step::Edit(Edit::Const { to, .. }) | Step::Undef(to) = *step {
            last = last.max(to);
            if has_constraints {
                constraints::check_fill(claim.machine, to, matches!(step, Step::Edit(_)))
                    .map_err(flaw)?;
            }
        }
    }
    let lacking = |inst| format!("this block lacks the source's `{}`", function.op(inst).name());
    next.map_or(Ok(last), |missing| Err(changed(block, None, lacking(missing))))
}

#[cold]
fn unexpected(function: &Function, found: Inst, wanted: Option<Inst>) -> String {
    let found = function.op(found).name();
    match wanted.map(|wanted| function.op(wanted).name()) {
        Some(wanted) if wanted == found => format!("the source runs another `{found}` here"),
        Some(wanted) => format!("the source runs `{wanted}` here, not `{found}`"),
        None => format!(
            "a block that the source does not have holds only moves and a jump, not `{found}`"
        ),
    }
}

fn out_of_range() -> Flaw {
    Flaw { cause: Cause::MalformedAnswer, ..changed(0, None, String::new()) }
}

fn changed(block: usize, step: Option<usize>, message: String) -> Flaw {
    Flaw { cause: Cause::ChangedProgram, block, step, operand: None, message }
}
