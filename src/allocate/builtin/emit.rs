//! Turns a placement into an answer: a parallel copy wherever a value has to change location.
//!
//! It works backwards, so that it knows at each copy which registers are free.

use super::parallel_copy::{Home, Lowering, TEMPORARY_SLOTS, Transfer, Workshop};
use super::pin::has_default_times;
use super::{Placement, Task};
use crate::allocate::Allocation;
use crate::allocate::allocation::Gap;
use crate::code::Edit;
use crate::ir::{Block, Constraint, Inst, Op};
use crate::target::{Loc, RegSet};

#[derive(Default)]
pub struct Emitter {
    lowering: Lowering,
    transfers: Vec<Transfer>,
    edits: Vec<Edit>,
}

struct Emission<'a> {
    buffers: &'a mut Emitter,
    task: Task<'a>,
    placement: &'a mut Placement,
    output: &'a mut Allocation,
}

impl Emitter {
    /// Returns the number of copy cycles.
    pub fn emit(&mut self, task: Task, placement: &mut Placement, output: &mut Allocation) -> u64 {
        self.lowering.cycles = 0;
        let mut emission = Emission { buffers: self, task, placement, output };
        for block in task.analysis.cfg.layout().rev() {
            let mut live = RegSet::EMPTY;
            for inst in task.function.insts(block).rev() {
                live = if task.function.op(inst) == Op::Copy {
                    emission.copy(inst, live)
                } else {
                    emission.inst(block, inst, live)
                };
            }
        }
        output.edits.reverse();
        self.lowering.cycles
    }
}

impl Emission<'_> {
    #[inline]
    fn add(&mut self, operand: usize, to: Loc, from: Home) {
        if from != Home::At(to) {
            let class = self.task.class_index(self.task.function.operands[operand].var);
            self.buffers.transfers.push(Transfer { to, from, class });
        }
    }

    /// Lowers the transfers gathered so far, at most `together` as one copy, last copy first.
    #[inline]
    fn flush(&mut self, gap: Gap, mut live: RegSet, together: usize) -> RegSet {
        let Emitter { lowering, transfers, edits } = self.buffers;
        for copy in transfers.rchunks(together) {
            let mut shop = Workshop {
                machine: self.task.machine,
                rules: self.task.rules,
                slots: &mut self.placement.slots,
                edits,
            };
            live = lowering.lower(copy, live, &mut shop);
            self.output.edits.extend(edits.drain(..).rev().map(|edit| (gap, edit)));
        }
        transfers.clear();
        live
    }

    fn copy(&mut self, inst: Inst, live: RegSet) -> RegSet {
        for (def, read) in self.task.function.def_ids(inst).zip(self.task.function.use_ids(inst)) {
            if let Home::At(to) = self.placement.homes[def] {
                self.add(def, to, self.placement.homes[read]);
            }
        }
        self.flush(Gap::Before(inst), live, usize::MAX)
    }

    #[inline]
    fn inst(&mut self, block: Block, inst: Inst, mut live: RegSet) -> RegSet {
        let (function, op) = (self.task.function, self.task.function.op(inst));
        let ids = function.operand_ids(inst);
        if matches!(op, Op::Const(_)) && self.placement.homes[ids.start].loc().is_none() {
            return live;
        }
        self.settle_places(inst);
        live = if op.is_terminator() {
            self.edges(block, inst)
        } else {
            self.write_back(inst, Gap::Before(inst + 1), live)
        };
        for id in function.def_ids(inst) {
            live -= self.placement.places[id];
        }
        for id in function.use_ids(inst) {
            live |= self.placement.places[id];
            self.add(id, self.placement.places[id], self.placement.homes[id]);
        }
        while let Some((_, transfer)) = self.placement.before.pop_if(|(before, _)| *before == inst)
        {
            self.buffers.transfers.push(transfer);
        }
        let places = &self.placement.places[ids.clone()];
        for (position, location) in self.output.locations[ids].iter_mut().enumerate() {
            *location = places[(self.task.rules.operand_at)(position)];
        }
        if self.buffers.transfers.is_empty() {
            live
        } else {
            self.flush(Gap::Before(inst), live, (self.task.rules.loaded_together)(op))
        }
    }

    /// An operand that has no place yet stays at home if it can, and otherwise gets a temporary slot.
    #[inline]
    fn settle_places(&mut self, inst: Inst) {
        let (function, placement) = (self.task.function, &mut *self.placement);
        let defs_may_stay = !placement.is_pinned[inst.index()] || has_default_times(function, inst);
        let mut temporaries = TEMPORARY_SLOTS..;
        for id in function.operand_ids(inst) {
            if placement.places[id] != Loc::NONE {
                continue;
            }
            let operand = function.operands[id];
            let is_usable = |home: &Loc| {
                let suits = home.reg().is_none_or(|reg| {
                    operand.constraint != Constraint::Stack
                        && !placement.pinned[inst.index()].contains(reg)
                });
                suits && (defs_may_stay || id >= function.use_ids(inst).start)
            };
            placement.places[id] =
                placement.homes[id].loc().filter(is_usable).unwrap_or_else(|| {
                    placement.slots.temporary(
                        self.task.class_index(operand.var),
                        temporaries.next().unwrap_or_default(),
                    )
                });
        }
    }

    #[inline]
    fn write_back(&mut self, inst: Inst, gap: Gap, live: RegSet) -> RegSet {
        let function = self.task.function;
        for id in function.def_ids(inst) {
            let place = self.placement.places[id];
            if let Home::At(home) = self.placement.homes[id]
                && home != place
                && (self.task.rules.writes_back)(function, inst, function.operands[id].var)
            {
                self.add(id, home, Home::At(place));
            }
        }
        if self.buffers.transfers.is_empty() { live } else { self.flush(gap, live, usize::MAX) }
    }

    /// Returns the registers that are needed right after the terminator.
    fn edges(&mut self, block: Block, terminator: Inst) -> RegSet {
        let function = self.task.function;
        let hoists = function.successors(block).len() == 1
            && (self.task.rules.hoists_edge_moves)(function, terminator);
        let mut needed = RegSet::EMPTY;
        for (successor, edge) in function.edges(block).enumerate().rev() {
            let gap = Gap::Edge(block, successor);
            while let Some((_, transfer)) = self.placement.on_edges.pop_if(|(on, _)| *on == edge) {
                self.buffers.transfers.push(transfer);
            }
            let live = self.placement.live_in[function.targets[edge].index()];
            let live =
                self.flush(if hoists { Gap::Before(terminator) } else { gap }, live, usize::MAX);
            needed |= self.write_back(terminator, gap, live);
        }
        needed
    }
}
