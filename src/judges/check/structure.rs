//! Verifies what target code claims about its blocks and instructions, which the machine and the
//! reports go by.

use super::claim::{Claim, Flaw};
use super::moves::{check_fill, check_move};
use super::ranges::check_ranges;
use crate::code::{Edit, FunctionCode, Step, Storage};
use crate::ir::{Block, Function, Inst, Op, Reach};
use crate::judges::Cause;

#[derive(Default)]
pub struct Structure {
    /// The blocks of the code that are judged.
    pub reach: Reach,
    /// For an added block, the source block at the end of its chain of jumps.
    leads_to: Vec<Option<Block>>,
    chain: Vec<usize>,
}

impl Structure {
    pub fn check(&mut self, claim @ Claim { function, code, .. }: Claim) -> Result<(), Flaw> {
        check_ranges(claim).map_err(|message| Flaw {
            cause: Cause::MalformedAnswer,
            ..changed(0, None, message)
        })?;
        self.reach.search(code.blocks.len(), |block| {
            code.successors(block.index()).iter().map(|&to| Block::from_raw(to))
        });
        self.leads_to.clear();
        self.leads_to.extend(code.blocks.iter().map(|block| block.origin));
        let starts_right = matches!(
            code.steps[code.step_ids(0)].first(),
            Some(Step::Inst { origin: Function::PROLOGUE, .. })
        );
        if code.blocks[0].origin != Some(Function::ENTRY) || !starts_right {
            return Err(changed(0, None, "the function does not start with its prologue".into()));
        }
        for block in 0..code.blocks.len() {
            if self.reach.has(Block::new(block)) {
                check_steps(claim, block)?;
                self.check_edges(function, code, block)?;
            }
        }
        Ok(())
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

/// The order of a block's instructions, and the moves between them.
fn check_steps(
    claim @ Claim { function, code, machine, .. }: Claim,
    block: usize,
) -> Result<(), Flaw> {
    let (source, ids) = (code.blocks[block].origin, code.step_ids(block));
    let mut expected = source
        .map_or(0..0, |source| {
            function.first_inst(source).raw()..function.terminator(source).raw() + 1
        })
        .map(Inst::from_raw)
        .filter(|&inst| code.must_run(function, inst));
    let mut next = expected.next();
    for (step, id) in code.steps[ids.clone()].iter().zip(ids) {
        if next.is_none() && source.is_some() {
            return Err(changed(block, Some(id), "this follows the block's terminator".into()));
        }
        let illegal = |message: &str| Flaw {
            cause: Cause::IllegalMove,
            ..changed(block, Some(id), message.into())
        };
        match *step {
            Step::Inst { origin, .. } if next == Some(origin) => next = expected.next(),
            Step::Inst { origin, .. } if code.is_dead(origin) => {}
            Step::Inst { origin, .. } if matches!(function.op(origin), Op::Const(_)) => {}
            Step::Inst { origin, .. } => {
                return Err(changed(block, Some(id), unexpected(function, origin, next)));
            }
            _ if claim.storage == Storage::Variables => {}
            Step::Edit(Edit::Move { to, from }) => {
                check_move(machine, to, from).map_err(illegal)?
            }
            Step::Edit(Edit::Const { to, .. }) => check_fill(machine, to, true).map_err(illegal)?,
            Step::Undef(to) => check_fill(machine, to, false).map_err(illegal)?,
        }
    }
    let lacking = |inst| format!("this block lacks the source's `{}`", function.op(inst).name());
    next.map_or(Ok(()), |missing| Err(changed(block, None, lacking(missing))))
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

fn changed(block: usize, step: Option<usize>, message: String) -> Flaw {
    Flaw { cause: Cause::ChangedProgram, block, step, operand: None, message }
}
