//! Linear scan with one interval, and so one home, for each variable.
//!
//! When registers run out, the interval that ends last goes to a slot for its whole life. The
//! operands that it had before keep the register that was reserved for it, as their temporary.

use super::copies::Home;
use super::intervals;
use super::placement::{Placement, Task};
use super::position::{Interval, Spill, reading, writing};
use super::preference::choose;
use super::seams::Seams;
use crate::buffers::refill;
use crate::ir::{Constraint, Inst, Op, Var};
use crate::target::{Loc, Reg, RegSet};
use std::ops::Range;

#[derive(Default)]
pub struct Linear {
    intervals: Vec<Interval>,
    homes: Vec<Home>,
    spills: Vec<Spill>,
    occupants: Vec<Var>,
    occupied: RegSet,
    /// For each register, the instructions ahead that pin it, nearest last.
    pins_ahead: Vec<Vec<Inst>>,
}

impl Linear {
    pub fn place(&mut self, task: Task, seams: &Seams, placement: &mut Placement) {
        intervals::compute(task, &mut self.intervals);
        seams.intervals.iter().for_each(|change| change(task, &mut self.intervals));
        self.scan(task, placement);
        seams.spills.iter().for_each(|change| self.spills.iter_mut().for_each(change));
        self.assign_slots(task, placement);
        placement.set_homes(task, &self.homes);
    }

    fn assign_slots(&mut self, task: Task, placement: &mut Placement) {
        self.spills.iter().for_each(|spill| self.homes[spill.var.index()] = Home::At(Loc::NONE));
        for &Spill { var, span, source, .. } in &self.spills {
            let preferred = source.map_or(Loc::NONE, |source| self.loc(source));
            let slot = placement.slots.during(task.class_index(var), span, preferred);
            self.homes[var.index()] = Home::At(slot);
        }
    }

    fn scan(&mut self, task: Task, placement: &mut Placement) {
        let Task { function, analysis, .. } = task;
        self.spills.clear();
        refill(&mut self.homes, function.var_count(), Home::At(Loc::NONE));
        self.occupants.resize(Reg::LIMIT, Var::default());
        self.occupied = RegSet::EMPTY;
        self.pins_ahead.resize_with(task.machine.register_count(), Vec::new);
        self.pins_ahead.iter_mut().for_each(Vec::clear);
        for inst in function.all_insts().rev() {
            placement.pinned[inst.index()]
                .iter()
                .for_each(|reg| self.pins_ahead[reg.index()].push(inst));
        }
        for block in analysis.cfg.layout() {
            let start = reading(function.first_inst(block));
            for &var in analysis.liveness.live_in(block) {
                if self.intervals[var.index()].start <= start {
                    self.begin(task, placement, var, start, None);
                }
            }
            for inst in function.insts(block) {
                self.visit(task, placement, inst, function.use_ids(inst), reading(inst));
                self.visit(task, placement, inst, function.def_ids(inst), writing(inst));
                placement.pinned[inst.index()]
                    .iter()
                    .for_each(|reg| _ = self.pins_ahead[reg.index()].pop());
            }
            let end = writing(function.terminator(block));
            analysis
                .liveness
                .live_out(function, block)
                .for_each(|var| self.begin(task, placement, var, end, None));
        }
    }

    fn loc(&self, var: Var) -> Loc {
        self.homes[var.index()].loc().unwrap_or(Loc::NONE)
    }

    /// Handles the uses, or the defs, of one instruction.
    #[inline]
    fn visit(
        &mut self,
        task: Task,
        placement: &mut Placement,
        inst: Inst,
        ids: Range<usize>,
        position: u32,
    ) {
        let function = task.function;
        let sources = if function.op(inst) == Op::Copy && position == writing(inst) {
            function.uses(inst)
        } else {
            &[]
        };
        for (index, operand) in function.operands[ids.clone()].iter().enumerate() {
            let source = sources.get(index).map(|source| source.var);
            self.begin(task, placement, operand.var, position, source);
        }
        if placement.is_pinned[inst.index()] {
            return;
        }
        let in_registers =
            ids.clone().filter(|&id| function.operands[id].constraint == Constraint::Register);
        let mut locked = RegSet::EMPTY;
        for id in in_registers.clone() {
            placement.places[id] = self.loc(function.operands[id].var);
            locked |= placement.places[id];
        }
        for id in in_registers {
            let var = function.operands[id].var;
            if placement.places[id].is_slot() {
                let same = (ids.start..id).find(|&other| {
                    function.operands[other].var == var && placement.places[other] != Loc::NONE
                });
                placement.places[id] =
                    same.map(|other| placement.places[other]).unwrap_or_else(|| {
                        let candidates = task.registers(var) - locked;
                        let reg = self
                            .free(candidates, position)
                            .first()
                            .or_else(|| self.evict(candidates, position, 0));
                        reg.map_or(Loc::NONE, Loc::from)
                    });
                locked |= placement.places[id];
            }
        }
    }

    fn free(&mut self, candidates: RegSet, position: u32) -> RegSet {
        for reg in (candidates & self.occupied).iter() {
            if self.intervals[self.occupants[reg.index()].index()].end < position {
                self.occupied -= reg;
            }
        }
        candidates - self.occupied
    }

    /// Gives a variable its home, unless it has one. `source` is what a copy takes it from.
    #[inline]
    fn begin(
        &mut self,
        task: Task,
        placement: &Placement,
        var: Var,
        position: u32,
        source: Option<Var>,
    ) {
        if self.loc(var) != Loc::NONE {
            return;
        }
        let end = self.intervals[var.index()].end;
        let is_safe = |reg: &Reg| {
            let crossed =
                self.pins_ahead[reg.index()].iter().rev().find(|&&inst| reading(inst) >= position);
            crossed.is_none_or(|&inst| writing(inst) > end)
        };
        let candidates: RegSet = task.registers(var).iter().filter(is_safe).collect();
        let of_source = source.map_or(RegSet::EMPTY, |source| self.loc(source).into());
        let free =
            choose(self.free(candidates, position), [of_source, placement.hints[var.index()]]);
        match free.or_else(|| self.evict(candidates, position, end + 1)) {
            Some(reg) => {
                self.homes[var.index()] = Home::At(reg.into());
                self.occupants[reg.index()] = var;
                self.occupied |= reg;
            }
            None => self.spill(var, position, source),
        }
    }

    /// Frees the register whose interval ends last, if that is not before `earliest_end`.
    fn evict(&mut self, candidates: RegSet, position: u32, earliest_end: u32) -> Option<Reg> {
        let end = |reg: &Reg| self.intervals[self.occupants[reg.index()].index()].end;
        let reg = candidates.iter().max_by_key(end).filter(|reg| end(reg) >= earliest_end)?;
        self.spill(self.occupants[reg.index()], position, None);
        self.occupied -= reg;
        Some(reg)
    }

    /// Which slot it gets is settled after the scan.
    fn spill(&mut self, var: Var, position: u32, source: Option<Var>) {
        self.spills.push(Spill { var, span: self.intervals[var.index()], position, source });
        self.homes[var.index()] = Home::At(Loc::slot(0));
    }
}
