//! Settles the registers of every instruction that has constraints, times or clobbers.
//!
//! To an algorithm such an instruction then takes its operands anywhere, and only forbids some
//! registers to what lives across it. `emit` adds the parallel copies on both sides.

use super::placement::{Placement, Task};
use crate::allocate::AllocError;
use crate::ir::{Constraint, Function, Inst, Operand, Time};
use crate::validate::{Shape, fit};

pub fn has_default_times(function: &Function, inst: Inst) -> bool {
    function.defs(inst).iter().all(|def| def.time == Time::Late)
        && function.uses(inst).iter().all(|read| read.time == Time::Early)
}

fn is_free(function: &Function, inst: Inst) -> bool {
    let defs = function.defs(inst).len();
    let is_usual = |(position, operand): (usize, &Operand)| {
        let usual_time = if position < defs { Time::Late } else { Time::Early };
        matches!(operand.constraint, Constraint::Register | Constraint::Any)
            && operand.time == usual_time
    };
    function.clobbers(inst).is_empty() && function.operands(inst).iter().enumerate().all(is_usual)
}

pub fn pin(task: Task, placement: &mut Placement) -> Result<(), AllocError> {
    let function = task.function;
    let insts = task.analysis.cfg.layout().flat_map(|block| function.insts(block));
    for inst in insts.filter(|&inst| !is_free(function, inst)) {
        let (defs, uses, clobbers) =
            (function.defs(inst), function.uses(inst), function.clobbers(inst));
        let places = &mut placement.places[function.operand_ids(inst)];
        if !fit(Shape { defs, uses, clobbers }, &function.types, task.machine, places) {
            let number = inst.index();
            return Err(AllocError::Refused(format!("no registers fit instruction {number}")));
        }
        for (operand, &place) in function.operands(inst).iter().zip(&*places) {
            let hint = &mut placement.hints[operand.var.index()];
            if hint.is_empty() {
                *hint = place.into();
            }
        }
        placement.pinned[inst.index()] =
            places.iter().fold(clobbers, |taken, &place| taken | place);
        placement.is_pinned[inst.index()] = true;
    }
    Ok(())
}
