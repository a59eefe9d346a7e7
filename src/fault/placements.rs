//! Faults that change what an algorithm starts from, or what it has decided.

use super::functions::names;
use crate::allocate::AllocError;
use crate::allocate::builtin::{
    Home, Interval, Placement, PlacementChange, Seams, Task, reading, writing,
};
use crate::analysis::LiveSet;
use crate::ir::{Constraint, Op, Var};
use crate::target::{Loc, RegSet};
use std::cell::RefCell;
use std::rc::Rc;

type Outcome = Result<(), AllocError>;

pub fn ignore_clobbers(of: fn(Op) -> bool) -> PlacementChange {
    Box::new(move |Task { function, .. }, placement| {
        for inst in function.all_insts().filter(|&inst| of(function.op(inst))) {
            let places = &placement.places[function.operand_ids(inst)];
            placement.pinned[inst.index()] = places.iter().fold(RegSet::EMPTY, |all, &it| all | it);
        }
        Ok(())
    })
}

pub fn narrow_slots(_: Task, placement: &mut Placement) -> Outcome {
    placement.slots.cells_of_class.fill(1);
    Ok(())
}

pub fn keep_free_slots(seams: &mut Seams) {
    let kept = Rc::new(RefCell::new(None));
    let keeper = kept.clone();
    seams.answer.push(Box::new(move |_, placement, _| {
        keeper.replace(Some(placement.slots.vacancies.clone()));
    }));
    seams.pinned.push(Box::new(move |task, placement| {
        let vacancies = &mut placement.slots.vacancies;
        *vacancies = kept.take().unwrap_or_default();
        vacancies.queues.resize_with(task.machine.classes().len(), Default::default);
        Ok(())
    }));
}

/// Shows each mention of a variable in the layout, with its position.
fn for_each_mention(Task { function, analysis, .. }: Task, mut visit: impl FnMut(Var, u32)) {
    for inst in analysis.cfg.layout().flat_map(|block| function.insts(block)) {
        function.uses(inst).iter().for_each(|read| visit(read.var, reading(inst)));
        function.defs(inst).iter().for_each(|def| visit(def.var, writing(inst)));
    }
}

pub fn end_at_last_need(task @ Task { function, analysis, .. }: Task, intervals: &mut [Interval]) {
    intervals.iter_mut().for_each(|interval| interval.end = 0);
    for block in analysis.cfg.layout() {
        for var in analysis.liveness.live_in(block) {
            intervals[var.index()].end = reading(function.first_inst(block));
        }
    }
    for_each_mention(task, |var, at| {
        intervals[var.index()].end = at.max(intervals[var.index()].end)
    });
}

pub fn start_at_first_mention(
    task @ Task { function, analysis, .. }: Task,
    intervals: &mut [Interval],
) {
    intervals.iter_mut().for_each(|interval| interval.start = u32::MAX);
    for block in analysis.cfg.layout().rev() {
        for var in analysis.liveness.live_out(function, block) {
            intervals[var.index()].start = writing(function.terminator(block));
        }
    }
    for_each_mention(task, |var, at| {
        intervals[var.index()].start = at.min(intervals[var.index()].start)
    });
}

/// A result that is taken to be at home already is not copied there.
pub fn leave_updates_in_place(Task { function, .. }: Task, placement: &mut Placement) -> Outcome {
    for inst in function.all_insts() {
        for (id, def) in function.def_ids(inst).zip(function.defs(inst)) {
            if placement.places[id] != Loc::NONE && names(function.uses(inst), def.var) {
                placement.homes[id] = Home::At(placement.places[id]);
            }
        }
    }
    Ok(())
}

pub fn refuse_a_fourth_round(_: Task, placement: &mut Placement) -> Outcome {
    match placement.rounds {
        ..=3 => Ok(()),
        _ => Err(AllocError::Refused("spilling does not converge".into())),
    }
}

pub fn panic_at_live_fixed_input(
    Task { function, analysis, .. }: Task,
    placement: &mut Placement,
) -> Outcome {
    let mut live = LiveSet::default();
    for block in analysis.cfg.layout() {
        live.start_at_end(function, &analysis.liveness, block);
        for inst in function.insts(block).rev() {
            function.defs(inst).iter().for_each(|def| live.remove(def.var));
            for (id, read) in function.use_ids(inst).zip(function.uses(inst)) {
                let home = placement.homes[id].loc().and_then(Loc::reg);
                let is_in_place = home.is_some_and(|reg| read.constraint == Constraint::Fixed(reg));
                assert!(
                    !(is_in_place && live.contains(read.var)),
                    "a fixed input outlives its instruction"
                );
            }
            live.step_back(function, inst);
        }
    }
    Ok(())
}
