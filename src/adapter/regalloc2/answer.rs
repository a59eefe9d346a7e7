//! Reads regalloc2's `Output` as an allocation.
//!
//! An allocation has no frame size and no alignment, so what regalloc2 promises of those is
//! checked here.

#[cfg(test)]
mod tests;

use super::function::Lowered;
use super::registers::Registers;
use crate::allocate::{AllocError, Allocation};
use crate::code::Edit;
use crate::ir;
use crate::target::Loc;
use regalloc2::{Block, Function, Output, ProgPoint, RegClass};

type Outcome<T = ()> = Result<T, String>;

/// What regalloc2 was given, and what it answered.
pub struct Exchange<'a> {
    pub function: &'a Lowered,
    pub registers: &'a Registers,
    pub output: &'a Output,
}

impl Exchange<'_> {
    pub fn read(
        &self,
        source: &ir::Function,
        allocation: &mut Allocation,
    ) -> Result<(), AllocError> {
        self.check_tables()
            .and_then(|()| self.read_operands(allocation))
            .and_then(|()| self.read_edits(source, allocation))
            .map_err(|problem| AllocError::Gibberish(format!("regalloc2's output has {problem}")))
    }

    fn check_tables(&self) -> Outcome {
        let Output { allocs, inst_alloc_offsets, edits, debug_locations, .. } = self.output;
        let problem = if allocs.len() != self.function.operands().len() {
            "another number of allocations than there are operands"
        } else if !self.function.first_operands().eq(inst_alloc_offsets.iter().copied()) {
            "wrong offsets to the allocations of its instructions"
        } else if !edits.is_sorted_by_key(|edit| edit.0) {
            "edits that are not sorted"
        } else if !debug_locations.is_empty() {
            "debug locations, though no value has a label"
        } else {
            return Ok(());
        };
        Err(problem.into())
    }

    fn read_operands(&self, allocation: &mut Allocation) -> Outcome {
        for (loc, &position) in allocation.locations.iter_mut().zip(self.function.stand_ins()) {
            let class = self.function.operands()[position as usize].class();
            *loc = self.location(self.output.allocs[position as usize], class)?;
        }
        Ok(())
    }

    /// Not through `block_insts_and_edits`, which passes over edits past the last instruction.
    fn read_edits(&self, source: &ir::Function, allocation: &mut Allocation) -> Outcome {
        let mut edits = self.output.edits.iter().peekable();
        for block in source.blocks() {
            let lowered = self.function.block_insns(Block::new(block.index()));
            let mut sources = source.insts(block);
            for next in lowered.iter() {
                let inst = sources.next();
                while let Some((_, edit)) = edits.next_if(|it| it.0 <= ProgPoint::before(next)) {
                    match inst {
                        Some(inst) => allocation.edit_before(inst, self.edit(edit)?),
                        // Before the jump that follows a one-way terminator.
                        None => allocation.edit_on_edge(block, 0, self.edit(edit)?),
                    }
                }
            }
            // Control has left the block, so the code must be right without these. They are no
            // error by themselves: nothing rules them out, and fastalloc makes idle ones.
            while let Some((_, edit)) = edits.next_if(|it| it.0 == ProgPoint::after(lowered.last()))
            {
                self.edit(edit)?;
            }
        }
        edits.next().map_or(Ok(()), |_| Err("an edit past the last instruction".into()))
    }

    fn edit(&self, &regalloc2::Edit::Move { from, to }: &regalloc2::Edit) -> Outcome<Edit> {
        let class = from.as_reg().or(to.as_reg()).ok_or("a move without a register")?.class();
        Ok(Edit::Move { to: self.location(to, class)?, from: self.location(from, class)? })
    }

    fn location(&self, allocation: regalloc2::Allocation, class: RegClass) -> Outcome<Loc> {
        let Some(slot) = allocation.as_stack() else {
            let reg = allocation.as_reg().ok_or("an operand or a move without a location")?;
            let meaning = self.registers.meaning(reg);
            return meaning.ok_or_else(|| "a register that the machine does not have".into());
        };
        let cells = self.function.spillslot_size(class);
        if slot.index() + cells > self.output.num_spillslots {
            Err("a slot beyond `num_spillslots`".into())
        } else if !slot.index().is_multiple_of(cells) {
            Err("a slot that is not aligned to its size".into())
        } else {
            Ok(Loc::slot(slot.index()))
        }
    }
}
