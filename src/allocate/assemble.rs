//! Turns a function and its allocation into target code.

use super::allocation::{Allocation, Gap};
use crate::buffers::refill;
use crate::code::{Edit, FunctionCode, Step};
use crate::ir::{Block, Function, Inst, Op, Reach};
use crate::target::Loc;
use std::ops::Range;

const UNWRITTEN: u32 = u32::MAX;

#[derive(Default)]
pub struct Assembler {
    /// Where the edits of each edge of the current block lie.
    on_edges: Vec<Range<usize>>,
    reach: Reach,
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
        self.reach.search(function.block_count(), |block| function.successors(block));
        // Most allocators give their edits in the order of the code, and then one pass is enough.
        if !self.write_blocks(function, allocation, code)? {
            self.sort_edits(function, &mut allocation.edits)?;
            self.write_blocks(function, allocation, code)?;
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

    /// Also drops the edits of unreachable blocks.
    fn sort_edits(&self, function: &Function, edits: &mut Vec<(Gap, Edit)>) -> Result<(), String> {
        for &(gap, _) in &*edits {
            match gap {
                Gap::Before(Function::PROLOGUE) => {
                    return Err("nothing can run before the prologue".into());
                }
                Gap::Before(inst) if inst.index() >= function.inst_count() => {
                    return Err(format!("there is no instruction {}", inst.index()));
                }
                Gap::Edge(block, successor)
                    if block.index() >= function.block_count()
                        || successor >= function.edges(block).len() =>
                {
                    return Err(format!(
                        "there is no successor {successor} of block {}",
                        block.index()
                    ));
                }
                _ => {}
            }
        }
        let position = |gap| match gap {
            Gap::Before(inst) => (inst, 0),
            Gap::Edge(block, successor) => (function.terminator(block), successor + 1),
        };
        edits.retain(|&(gap, _)| self.reach.has(function.block_of(position(gap).0)));
        edits.sort_by_key(|&(gap, _)| position(gap));
        Ok(())
    }

    /// Tells whether it has come to every edit.
    fn write_blocks(
        &mut self,
        function: &Function,
        allocation: &Allocation,
        code: &mut FunctionCode,
    ) -> Result<bool, String> {
        code.clear();
        refill(&mut self.written_as, function.block_count(), UNWRITTEN);
        self.unresolved.clear();
        let mut edits = &allocation.edits[..];
        for block in function.blocks() {
            if !self.reach.has(block) {
                continue;
            }
            let first_step = code.steps.len();
            for inst in function.insts(block) {
                while let Some((&(Gap::Before(before), edit), rest)) = edits.split_first()
                    && before == inst
                    && inst != Function::PROLOGUE
                {
                    code.steps.push(Step::Edit(edit));
                    edits = rest;
                }
                write_inst(function, inst, &allocation.locations, code)?;
            }
            let mut end = 0;
            self.on_edges.clear();
            self.on_edges.extend((0..function.edges(block).len()).map(|successor| {
                let start = end;
                end += edits[start..]
                    .iter()
                    .take_while(|edit| edit.0 == Gap::Edge(block, successor))
                    .count();
                start..end
            }));
            self.end_block(function, block, first_step, edits, code);
            edits = &edits[end..];
        }
        Ok(edits.is_empty())
    }

    fn end_block(
        &mut self,
        function: &Function,
        block: Block,
        first_step: usize,
        edits: &[(Gap, Edit)],
        code: &mut FunctionCode,
    ) {
        let first_edge = function.edges(block).start;
        let edge_edits = |edge: usize| {
            edits[self.on_edges[edge - first_edge].clone()].iter().map(|edit| Step::Edit(edit.1))
        };
        let origin = function.block_origin(block);
        if origin.is_none() {
            // An added block is its own edge.
            code.steps.extend(function.edges(block).flat_map(edge_edits));
            if code.steps.len() == first_step {
                return;
            }
        }
        self.written_as[block.index()] = code.blocks.len() as u32;
        let needs_block = |edge: usize| origin.is_some() && edge_edits(edge).len() > 0;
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
            code.steps.extend(edge_edits(edge));
            self.unresolved.push(code.targets.len());
            code.end_block(None, [function.targets[edge].raw()]);
        }
    }
}

#[inline]
fn write_inst(
    function: &Function,
    inst: Inst,
    locations: &[Loc],
    code: &mut FunctionCode,
) -> Result<(), String> {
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
    Ok(())
}
