//! Settles the registers of every instruction that has constraints, times or clobbers.
//!
//! To an algorithm such an instruction then takes its operands anywhere, and only forbids some
//! registers to what lives across it. `emit` adds the parallel copies on both sides.

use super::placement::{Placement, Task};
use crate::allocate::AllocError;
use crate::ir::{Constraint, Function, Inst, Operand, Time};
use crate::validate::{Shape, fit};

#[derive(Default)]
pub struct Pinner {
    operands: Vec<Operand>,
}

pub fn has_default_times(function: &Function, inst: Inst) -> bool {
    function.defs(inst).iter().all(|def| def.time == Time::Late)
        && function.uses(inst).iter().all(|read| read.time == Time::Early)
}

impl Pinner {
    pub fn pin(&mut self, task: Task, placement: &mut Placement) -> Result<(), AllocError> {
        let function = task.function;
        for inst in task.analysis.cfg.layout().flat_map(|block| function.insts(block)) {
            let (operands, clobbers) = (function.operands(inst), function.clobbers(inst));
            let (def_count, mut is_free) = (function.def_ids(inst).len(), clobbers.is_empty());
            for (position, operand) in operands.iter().enumerate() {
                is_free &= matches!(operand.constraint, Constraint::Register | Constraint::Any)
                    & ((operand.time == Time::Late) == (position < def_count));
            }
            if is_free {
                continue;
            }
            self.operands.clear();
            self.operands.extend(operands);
            let (defs, uses) = self.operands.split_at_mut(def_count);
            task.rules.demands.iter().for_each(|adjust| adjust(defs, uses));
            let places = &mut placement.places[function.operand_ids(inst)];
            if !fit(Shape { defs, uses, clobbers }, &function.types, task.machine, places) {
                return Err(AllocError::Refused(format!(
                    "no registers fit instruction {}",
                    inst.index()
                )));
            }
            let mut taken = (task.rules.destroys.iter())
                .fold(clobbers, |left, destroys| destroys(function.op(inst), left));
            for (operand, &place) in operands.iter().zip(&*places) {
                taken |= place;
                let hint = &mut placement.hints[operand.var.index()];
                *hint = std::hint::select_unpredictable(hint.is_empty(), place.into(), *hint);
            }
            placement.pinned[inst.index()] = taken;
            placement.is_pinned[inst.index()] = true;
        }
        Ok(())
    }
}
