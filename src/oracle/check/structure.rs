//! Verifies what target code claims about its blocks and instructions against the source.

use super::Flaw;
use crate::buffers::refill;
use crate::code::{Edit, FunctionCode, Step, Storage};
use crate::ir::{Block, Function, Op};
use crate::oracle::Cause;
use crate::target::{Loc, Machine, Reg};

/// Checks that everything the code names exists. All other judges index by these numbers.
pub fn check_ranges(
    function: &Function,
    machine: &Machine,
    code: &FunctionCode,
    storage: Storage,
) -> Result<(), String> {
    let first_unknown_register = machine.register_count();
    let slot_limit =
        if storage == Storage::Machine { Loc::slot(Loc::SLOT_LIMIT) } else { Loc::NONE };
    let check = |loc: Loc| match loc {
        _ if !(first_unknown_register..Reg::LIMIT).contains(&loc.key()) && loc < slot_limit => {
            Ok(())
        }
        Loc::NONE => Err("an operand has no location".to_string()),
        _ if loc.is_slot() => Err(format!("slot numbers stay below {}", Loc::SLOT_LIMIT)),
        _ => Err(format!("the machine has no register {loc:?}")),
    };
    code.locations.iter().try_for_each(|&loc| check(loc))?;
    for step in &code.steps {
        match *step {
            Step::Edit(Edit::Move { to, from }) => check(to).and(check(from))?,
            Step::Edit(Edit::Const { to, .. }) | Step::Undef(to) => check(to)?,
            Step::Inst { origin, first } => {
                if origin.index() >= function.inst_count()
                    || first as usize + function.operand_ids(origin).len() > code.locations.len()
                {
                    return Err("an instruction is not one of the source's".into());
                }
            }
        }
    }
    let is_known = |origin: Block| origin.index() < function.block_count();
    if code.blocks.is_empty()
        || code.targets.iter().any(|&target| target as usize >= code.blocks.len())
        || !code.blocks.iter().all(|block| block.origin.is_none_or(is_known))
    {
        return Err("a block does not exist".into());
    }
    Ok(())
}

#[derive(Default)]
pub struct Structure {
    /// The reachable blocks of the code, each after its successors but for back edges.
    pub postorder: Vec<u32>,
    seen: Vec<bool>,
    stack: Vec<(u32, u32)>,
    /// For an added block, the source block at the end of its chain of jumps.
    leads_to: Vec<Option<Block>>,
    chain: Vec<usize>,
}

impl Structure {
    pub fn check(&mut self, function: &Function, code: &FunctionCode) -> Result<(), Flaw> {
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
        for position in (0..self.postorder.len()).rev() {
            let block = self.postorder[position] as usize;
            check_instructions(function, code, block)?;
            self.check_edges(function, code, block)?;
        }
        Ok(())
    }

    fn search(&mut self, code: &FunctionCode) {
        self.postorder.clear();
        refill(&mut self.seen, code.blocks.len(), false);
        self.seen[0] = true;
        self.stack.push((0, 0));
        while let Some((block, taken)) = self.stack.last_mut() {
            let Some(&next) = code.successors(*block as usize).get(*taken as usize) else {
                self.postorder.push(*block);
                self.stack.pop();
                continue;
            };
            *taken += 1;
            if !std::mem::replace(&mut self.seen[next as usize], true) {
                self.stack.push((next, 0));
            }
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

fn check_instructions(function: &Function, code: &FunctionCode, block: usize) -> Result<(), Flaw> {
    let source = code.blocks[block].origin;
    let mut expected = source
        .into_iter()
        .flat_map(|source| function.insts(source))
        .filter(|&inst| function.op(inst).must_run());
    let mut next = expected.next();
    for id in code.step_ids(block) {
        let origin = match code.steps[id] {
            _ if next.is_none() && source.is_some() => {
                return Err(changed(block, Some(id), "this follows the block's terminator".into()));
            }
            Step::Inst { origin, .. } if next == Some(origin) => {
                next = expected.next();
                continue;
            }
            Step::Inst { origin, .. } if !matches!(function.op(origin), Op::Const(_)) => origin,
            _ => continue,
        };
        let found = function.op(origin).name();
        let message = match next.map(|next| function.op(next).name()) {
            Some(wanted) if wanted == found => format!("the source runs another `{found}` here"),
            Some(wanted) => format!("the source runs `{wanted}` here, not `{found}`"),
            None => format!(
                "a block that the source does not have holds only moves and a jump, not `{found}`"
            ),
        };
        return Err(changed(block, Some(id), message));
    }
    match next {
        Some(missing) => Err(changed(
            block,
            None,
            format!("this block lacks the source's `{}`", function.op(missing).name()),
        )),
        None => Ok(()),
    }
}

fn changed(block: usize, step: Option<usize>, message: String) -> Flaw {
    Flaw { cause: Cause::ChangedProgram, block, step, message }
}
