//! Turns a function and its allocation into target code.

use super::allocation::{Allocation, Gap};
use crate::buffers::{Lists, refill};
use crate::code::{Edit, FunctionCode, Step};
use crate::ir::{Block, Function, Op};
use crate::target::Loc;

const UNWRITTEN: u32 = u32::MAX;

#[derive(Default)]
pub struct Assembler {
    keyed: Vec<(u32, Edit)>,
    /// By instruction, and then by edge.
    edits: Lists<Edit>,
    is_reachable: Vec<bool>,
    pending: Vec<Block>,
    /// The block of the code for each block of the function.
    written_as: Vec<u32>,
    /// The targets in the code that still name blocks of the function.
    unresolved: Vec<usize>,
}

impl Assembler {
    /// An error says what the allocation names that the function does not have.
    pub fn assemble(
        &mut self,
        function: &Function,
        allocation: &mut Allocation,
        code: &mut FunctionCode,
    ) -> Result<(), String> {
        allocation.settle(function)?;
        self.sort_edits(function, allocation)?;
        self.find_reachable(function);
        code.clear();
        refill(&mut self.written_as, function.block_count(), UNWRITTEN);
        self.unresolved.clear();
        for block in function.blocks() {
            if self.is_reachable[block.index()] {
                self.write_block(function, block, &allocation.locations, code)?;
            }
        }
        for &position in &self.unresolved {
            // An added block with nothing to do was left out, so its edge goes on to its successor.
            let onward =
                std::iter::successors(Some(Block::from_raw(code.targets[position])), |&block| {
                    function.successors(block).first().copied()
                });
            let mut written =
                onward.take(function.block_count()).map(|block| self.written_as[block.index()]);
            code.targets[position] =
                written.find(|&id| id != UNWRITTEN).ok_or("added blocks jump round in a circle")?;
        }
        Ok(())
    }

    fn sort_edits(&mut self, function: &Function, allocation: &Allocation) -> Result<(), String> {
        self.keyed.clear();
        for &(gap, edit) in &allocation.edits {
            let key = match gap {
                Gap::Before(Function::PROLOGUE) => {
                    return Err("nothing can run before the prologue".into());
                }
                Gap::Before(inst) if inst.index() < function.inst_count() => inst.index(),
                Gap::Before(inst) => {
                    return Err(format!("there is no instruction {}", inst.index()));
                }
                Gap::Edge(block, successor) => {
                    let edge = (block.index() < function.block_count())
                        .then(|| function.edges(block).nth(successor))
                        .flatten();
                    function.inst_count()
                        + edge.ok_or_else(|| {
                            format!("there is no successor {successor} of block {}", block.index())
                        })?
                }
            };
            self.keyed.push((key as u32, edit));
        }
        self.edits.group(function.inst_count() + function.targets.len(), &self.keyed);
        Ok(())
    }

    fn find_reachable(&mut self, function: &Function) {
        refill(&mut self.is_reachable, function.block_count(), false);
        self.pending.push(Function::ENTRY);
        while let Some(block) = self.pending.pop() {
            if !std::mem::replace(&mut self.is_reachable[block.index()], true) {
                self.pending.extend(function.successors(block));
            }
        }
    }

    fn write_block(
        &mut self,
        function: &Function,
        block: Block,
        locations: &[Loc],
        code: &mut FunctionCode,
    ) -> Result<(), String> {
        let first_step = code.steps.len();
        for inst in function.insts(block) {
            code.steps.extend(self.edits[inst.index()].iter().copied().map(Step::Edit));
            match (function.op(inst), &locations[function.operand_ids(inst)]) {
                (Op::Copy, _) | (Op::Const(_), [Loc::NONE]) => {}
                (op, placed) if placed.contains(&Loc::NONE) => {
                    return Err(format!(
                        "an operand of instruction {} (`{}`) has no location",
                        inst.index(),
                        op.name()
                    ));
                }
                (op, placed) => code.push(op, function.origin(inst), placed, 0),
            }
        }
        let edge_edits = |edge: usize| &self.edits[function.inst_count() + edge];
        let origin = function.block_origin(block);
        if origin.is_none() {
            // An added block is its own edge.
            code.steps.extend(function.edges(block).flat_map(edge_edits).copied().map(Step::Edit));
            if code.steps.len() == first_step {
                return Ok(());
            }
        }
        self.written_as[block.index()] = code.blocks.len() as u32;
        let needs_block = |edge: usize| origin.is_some() && !edge_edits(edge).is_empty();
        let (mut last_added, first_target) = (code.blocks.len() as u32, code.targets.len());
        let targets = function.edges(block).zip(first_target..).map(|(edge, position)| {
            if needs_block(edge) {
                last_added += 1;
                return last_added;
            }
            self.unresolved.push(position);
            function.targets[edge].raw()
        });
        code.end_block(origin, targets);
        for edge in function.edges(block).filter(|&edge| needs_block(edge)) {
            code.steps.extend(edge_edits(edge).iter().copied().map(Step::Edit));
            self.unresolved.push(code.targets.len());
            code.end_block(None, [function.targets[edge].raw()]);
        }
        Ok(())
    }
}
