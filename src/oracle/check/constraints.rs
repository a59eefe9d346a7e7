//! Checks that every operand is where it may be, and that the machine has every move.

use super::Flaw;
use crate::code::{Edit, FunctionCode, Step};
use crate::ir::{Constraint, Function, Inst, Operand};
use crate::oracle::Cause;
use crate::target::{Loc, Machine, RegSet};

pub fn check_block(
    function: &Function,
    machine: &Machine,
    code: &FunctionCode,
    block: usize,
) -> Result<(), Flaw> {
    for id in code.step_ids(block) {
        let outcome = match code.steps[id] {
            Step::Inst { origin, first } => {
                let (defs, uses) = code.operands(function, origin, first);
                check_inst(function, machine, origin, defs, uses)
            }
            Step::Edit(edit) => {
                check_edit(machine, edit).map_err(|message| (Cause::IllegalMove, message.into()))
            }
            Step::Undef(_) => Ok(()),
        };
        outcome.map_err(|(cause, message)| Flaw { cause, block, step: Some(id), message })?;
    }
    Ok(())
}

#[inline]
fn check_edit(machine: &Machine, edit: Edit) -> Result<(), &'static str> {
    let (to, from) = match edit {
        Edit::Const { to, .. } if to.is_slot() => {
            return Err("a constant is loaded into a register, not a slot");
        }
        Edit::Const { .. } => return Ok(()),
        Edit::Move { to, from } => (to, from),
    };
    let (reg, other) = match (to.reg(), from.reg()) {
        (Some(reg), _) => (reg, from),
        (_, Some(reg)) => (reg, to),
        _ => return Err("the machine cannot move from a slot to a slot"),
    };
    match (machine.class_of_reg(reg), other.reg()) {
        (Some(class), Some(other)) if class.movable().contains(other) => Ok(()),
        (Some(class), None) if other == other.with_cells(class.slot_cells) => Ok(()),
        (_, Some(_)) => Err("these registers belong to different classes"),
        (_, None) => Err("the slot does not have the size of this register"),
    }
}

#[inline]
fn check_inst(
    function: &Function,
    machine: &Machine,
    inst: Inst,
    defs: &[Loc],
    uses: &[Loc],
) -> Result<(), (Cause, String)> {
    for (operand, &loc) in function.operands(inst).iter().zip(defs.iter().chain(uses)) {
        let class = machine.class(function.type_of(operand.var));
        let is_met = match (loc.reg(), operand.constraint) {
            (None, constraint) => {
                !constraint.needs_register() && loc == loc.with_cells(class.slot_cells)
            }
            (Some(reg), _) if !class.registers.contains(reg) => false,
            (Some(_), Constraint::Register | Constraint::Any) => true,
            (Some(_), Constraint::Stack) => false,
            (Some(reg), Constraint::Fixed(fixed)) => reg == fixed,
            (Some(reg), Constraint::Limit(n)) => {
                class.registers.iter().take(n.into()).any(|allowed| allowed == reg)
            }
            (Some(_), Constraint::Tie(to)) => uses.get(usize::from(to)) == Some(&loc),
        };
        if !is_met {
            return Err((
                Cause::MisplacedOperand,
                misplaced(function, machine, operand, loc, uses),
            ));
        }
    }
    let mut written = RegSet::EMPTY;
    let mut slots = smallvec::SmallVec::<[Loc; 4]>::new();
    let collision = |loc: Loc, with: &str| {
        Err((Cause::CollidingDefs, format!("a result is in {}, {with}", machine.loc_name(loc))))
    };
    for &loc in defs {
        match loc.reg() {
            Some(reg) if function.clobbers(inst).contains(reg) => {
                return collision(loc, "which this instruction clobbers");
            }
            Some(reg) if written.contains(reg) => return collision(loc, "and so is another"),
            Some(reg) => written |= reg,
            None => slots.push(loc),
        }
    }
    slots.sort_unstable();
    match slots.windows(2).find(|pair| pair[0].overlaps(pair[1])) {
        Some(pair) => collision(pair[1], "and so is another"),
        None => Ok(()),
    }
}

#[cold]
fn misplaced(
    function: &Function,
    machine: &Machine,
    operand: &Operand,
    loc: Loc,
    uses: &[Loc],
) -> String {
    let ty = function.type_of(operand.var);
    let wanted = match operand.constraint {
        Constraint::Register => format!("an allocatable register for {ty}"),
        Constraint::Any => format!("an allocatable register or a slot for {ty}"),
        Constraint::Stack => format!("a slot for {ty}"),
        Constraint::Fixed(reg) => machine.loc_name(reg),
        Constraint::Limit(n) => format!("one of the first {n} registers for {ty}"),
        Constraint::Tie(to) => {
            format!("{}, the register of use {to}", machine.loc_name(uses[usize::from(to)]))
        }
    };
    format!(
        "`{}` is in {}, but must be in {wanted}",
        function.var_name(operand.var),
        machine.loc_name(loc)
    )
}
