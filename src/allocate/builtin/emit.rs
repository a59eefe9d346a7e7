//! Turns a placement into an answer: a parallel copy wherever a value has to change location.
//!
//! It works backwards, so that it knows at each copy which registers are free.

use super::parallel_copy::{Home, Lowering, TEMPORARY_SLOTS, Transfer, Workshop};
use super::pin::has_default_times;
use super::placement::{Placement, Task};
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
    /// The number of the next temporary slot for an operand of the current instruction.
    temporaries: usize,
}

impl Emitter {
    /// Returns the number of copy cycles.
    pub fn emit(&mut self, task: Task, placement: &mut Placement, output: &mut Allocation) -> u64 {
        self.lowering.cycles = 0;
        let mut emission = Emission { buffers: self, task, placement, output, temporaries: 0 };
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
        output.locations.copy_from_slice(&placement.places);
        (task.rules.answers)(task.function, &mut output.locations);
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
        let mut rest = &transfers[..];
        while !rest.is_empty() {
            let copy;
            (rest, copy) = rest.split_at(rest.len().saturating_sub(together));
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
        let (defs, uses) = (function.def_ids(inst), function.use_ids(inst));
        if matches!(op, Op::Const(_)) && self.placement.homes[defs.start].loc().is_none() {
            self.placement.places[defs.start] = Loc::NONE;
            return live;
        }
        self.temporaries = TEMPORARY_SLOTS;
        if self.placement.is_pinned[inst.index()] {
            self.keep_clear_of_pins(inst);
        }
        let (mut defined, mut leaves_home) = (RegSet::EMPTY, false);
        for id in defs {
            let place = self.place(id);
            defined |= place;
            leaves_home |= place != self.placement.homes[id].loc_or_none();
        }
        if op.is_terminator() {
            live = self.edges(block, inst, leaves_home);
        } else if leaves_home {
            live = self.write_back(inst, Gap::Before(inst + 1), live);
        }
        live -= defined;
        for id in uses {
            let place = self.place(id);
            live |= place;
            self.add(id, place, self.placement.homes[id]);
        }
        while let Some((_, transfer)) = self.placement.before.pop_if(|(before, _)| *before == inst)
        {
            self.buffers.transfers.push(transfer);
        }
        if self.buffers.transfers.is_empty() {
            live
        } else {
            self.flush(Gap::Before(inst), live, (self.task.rules.loaded_together)(op))
        }
    }

    /// An operand that has no place yet stays at home, and a constant goes to a temporary slot.
    #[inline]
    fn place(&mut self, id: usize) -> Loc {
        let (home, place) =
            (self.placement.homes[id].loc_or_none(), &mut self.placement.places[id]);
        *place = std::hint::select_unpredictable(*place == Loc::NONE, home, *place);
        if *place == Loc::NONE {
            self.place_in_temporary(id);
        }
        self.placement.places[id]
    }

    fn place_in_temporary(&mut self, id: usize) {
        let class = self.task.class_index(self.task.function.operands[id].var);
        self.placement.places[id] = self.placement.slots.temporary(class, self.temporaries);
        self.temporaries += 1;
    }

    /// Gives a temporary slot to each operand without a place that cannot stay at home.
    fn keep_clear_of_pins(&mut self, inst: Inst) {
        let (function, pinned) = (self.task.function, self.placement.pinned[inst.index()]);
        for id in function.operand_ids(inst) {
            if self.placement.places[id] != Loc::NONE {
                continue;
            }
            let home = self.placement.homes[id].loc_or_none();
            let is_unsuited = home.reg().is_some_and(|reg| {
                function.operands[id].constraint == Constraint::Stack || pinned.contains(reg)
            });
            if is_unsuited
                || (id < function.use_ids(inst).start && !has_default_times(function, inst))
            {
                self.place_in_temporary(id);
            }
        }
    }

    #[inline]
    fn write_back(&mut self, inst: Inst, gap: Gap, live: RegSet) -> RegSet {
        let function = self.task.function;
        for id in function.def_ids(inst) {
            let place = self.placement.places[id];
            if let Home::At(home) = self.placement.homes[id]
                && home != place
                && (self.task.rules.writes_back.iter())
                    .all(|writes| writes(function, inst, function.operands[id].var))
            {
                self.add(id, home, Home::At(place));
            }
        }
        if self.buffers.transfers.is_empty() { live } else { self.flush(gap, live, usize::MAX) }
    }

    /// Returns the registers that are needed right after the terminator.
    fn edges(&mut self, block: Block, terminator: Inst, leaves_home: bool) -> RegSet {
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
            needed |= if leaves_home { self.write_back(terminator, gap, live) } else { live };
        }
        needed
    }
}
