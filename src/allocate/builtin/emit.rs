//! Turns a placement into an answer: a parallel copy wherever a value has to change location.
//!
//! It works backwards, so that it knows at each copy which registers are free.

use super::copies::{Home, ParallelCopy, Purpose, Transfer};
use super::parallel_copy::{Lowering, TEMPORARY_SLOTS, Workshop};
use super::pin::has_default_times;
use super::placement::{Placement, Task};
use super::seams::Seams;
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
    seams: &'a Seams,
    placement: &'a mut Placement,
    output: &'a mut Allocation,
    /// The number of the next temporary slot for an operand of the current instruction.
    temporaries: usize,
}

impl Emitter {
    pub fn emit(
        &mut self,
        task: Task,
        seams: &Seams,
        placement: &mut Placement,
        output: &mut Allocation,
    ) {
        let mut emission =
            Emission { buffers: self, task, seams, placement, output, temporaries: 0 };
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

    /// Lowers the transfers gathered so far. Returns the registers that are live before them.
    #[inline]
    fn flush(&mut self, gap: Gap, purpose: Purpose, live: RegSet) -> RegSet {
        if self.buffers.transfers.is_empty() {
            return live;
        }
        if self.seams.copies.is_empty() {
            return self.lower(gap, live);
        }
        let mut transfers = std::mem::take(&mut self.buffers.transfers);
        transfers.retain(|it| it.to.reg().is_none_or(|reg| live.contains(reg)));
        // Whatever a fault makes of the copy, none of its sources is free for other use.
        let sources: RegSet = transfers.iter().filter_map(|it| it.from.loc()?.reg()).collect();
        let copy = ParallelCopy { gap, purpose, transfers };
        self.seams.copies_for(self.task, copy).into_iter().rev().fold(live, |live, copy| {
            self.buffers.transfers = copy.transfers;
            self.lower(copy.gap, live) | sources
        })
    }

    fn lower(&mut self, gap: Gap, live: RegSet) -> RegSet {
        let Emitter { lowering, transfers, edits } = self.buffers;
        let shop =
            &mut Workshop { machine: self.task.machine, slots: &mut self.placement.slots, edits };
        let live = lowering.lower(transfers, live, shop);
        self.output.edits.extend(edits.drain(..).rev().map(|edit| (gap, edit)));
        transfers.clear();
        live
    }

    fn copy(&mut self, inst: Inst, live: RegSet) -> RegSet {
        for (def, read) in self.task.function.def_ids(inst).zip(self.task.function.use_ids(inst)) {
            if let Home::At(to) = self.placement.homes[def] {
                self.add(def, to, self.placement.homes[read]);
            }
        }
        self.flush(Gap::Before(inst), Purpose::Renaming, live)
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
        self.flush(Gap::Before(inst), Purpose::Operands(inst), live)
    }

    /// An operand that has no place yet stays at home, and a constant goes to a temporary slot.
    #[inline]
    fn place(&mut self, id: usize) -> Loc {
        match (self.placement.places[id], self.placement.homes[id].loc_or_none()) {
            (Loc::NONE, Loc::NONE) => self.place_in_temporary(id),
            (Loc::NONE, home) => self.placement.places[id] = home,
            _ => {}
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
            if let Home::At(home) = self.placement.homes[id] {
                self.add(id, home, Home::At(place));
            }
        }
        self.flush(gap, Purpose::Results(inst), live)
    }

    /// Returns the registers that are needed right after the terminator.
    fn edges(&mut self, block: Block, terminator: Inst, leaves_home: bool) -> RegSet {
        let function = self.task.function;
        // The moves of a plain jump need no block of their own.
        let hoists =
            function.op(terminator) == Op::Jump && function.clobbers(terminator).is_empty();
        let mut needed = RegSet::EMPTY;
        for (successor, edge) in function.edges(block).enumerate().rev() {
            let gap = Gap::Edge(block, successor);
            while let Some((_, transfer)) = self.placement.on_edges.pop_if(|(on, _)| *on == edge) {
                self.buffers.transfers.push(transfer);
            }
            let live = self.placement.live_in[function.targets[edge].index()];
            let live =
                self.flush(if hoists { Gap::Before(terminator) } else { gap }, Purpose::Edge, live);
            needed |= if leaves_home { self.write_back(terminator, gap, live) } else { live };
        }
        needed
    }
}
