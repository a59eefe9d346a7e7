//! An allocator's answer.

use crate::buffers::refill;
use crate::code::Edit;
use crate::ir::{Block, Function, Inst};
use crate::target::Loc;
use serde::{Deserialize, Serialize};

/// Where edits run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Gap {
    Before(Inst),
    /// After the block's terminator, on the way to this successor alone.
    Edge(Block, usize),
}

/// The location of every operand of one function, and the edits between its instructions.
///
/// A copy's operands need no locations, since a copy is not part of target code. A `const` whose
/// def gets no location is dropped. Edits in one place run in the order in which they were added.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    /// In the order of the function's operands.
    pub(crate) locations: Vec<Loc>,
    pub(crate) edits: Vec<(Gap, Edit)>,
    /// What is placed through the public methods, whose numbers have yet to be checked.
    pub(crate) placed: Vec<(Inst, usize, Loc)>,
}

impl Allocation {
    pub(crate) fn reset(&mut self, function: &Function) {
        refill(&mut self.locations, function.operands.len(), Loc::NONE);
        self.edits.clear();
        self.placed.clear();
    }

    /// Places one operand. `operand` counts as [`Function::operands`] does: defs, then uses.
    /// A later call for the same operand overrides.
    pub fn place(&mut self, inst: Inst, operand: usize, loc: impl Into<Loc>) {
        self.placed.push((inst, operand, loc.into()));
    }

    /// Places all operands of an instruction: its defs, then its uses.
    pub fn place_all(&mut self, inst: Inst, locs: impl IntoIterator<Item = impl Into<Loc>>) {
        self.placed.extend(locs.into_iter().enumerate().map(|(at, loc)| (inst, at, loc.into())));
    }

    /// Adds an edit before an instruction, which may not be the prologue.
    pub fn edit_before(&mut self, inst: Inst, edit: Edit) {
        self.edits.push((Gap::Before(inst), edit));
    }

    /// Adds an edit after an instruction of `function`: before the next one, or for a terminator
    /// on each of its edges.
    pub fn edit_after(&mut self, function: &Function, inst: Inst, edit: Edit) {
        if inst.index() < function.inst_count() && function.op(inst).is_terminator() {
            let block = function.block_of(inst);
            (0..function.successors(block).len()).for_each(|at| self.edit_on_edge(block, at, edit));
        } else {
            self.edit_before(Inst::from_raw(inst.raw().saturating_add(1)), edit);
        }
    }

    /// Adds an edit that runs after a block's terminator, and only on the way to one successor.
    pub fn edit_on_edge(&mut self, block: Block, successor: usize, edit: Edit) {
        self.edits.push((Gap::Edge(block, successor), edit));
    }

    /// Moves what `place` was given into `locations`.
    pub(crate) fn settle(&mut self, function: &Function) -> Result<(), String> {
        for (inst, operand, loc) in self.placed.drain(..) {
            let id = (inst.index() < function.inst_count())
                .then(|| function.operand_ids(inst).nth(operand))
                .flatten();
            let id = id.ok_or_else(|| {
                format!("there is no operand {operand} of instruction {}", inst.index())
            })?;
            self.locations[id] = loc;
        }
        Ok(())
    }
}
