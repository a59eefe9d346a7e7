//! Checks that every operand is where it may be, and that the machine has every move.

use crate::ir::{Constraint, Function, Inst, Operand};
use crate::judges::Cause;
use crate::target::{Loc, Machine, RegSet};

/// With the position of the operand to blame, among defs and uses.
type Complaint = (Cause, Option<usize>, String);

#[inline]
pub fn check_move(machine: &Machine, to: Loc, from: Loc) -> Result<(), Complaint> {
    let has_register = to.min(from).reg().is_some();
    if has_register & (machine.classes_in(to) & machine.classes_in(from) != 0) {
        return Ok(());
    }
    let message = match to.max(from).reg() {
        _ if !has_register => "the machine cannot move from a slot to a slot",
        Some(_) => "these registers belong to different classes",
        None => "the slot does not have the size of this register",
    };
    Err((Cause::IllegalMove, None, message.into()))
}

/// A constant load, or an `undef`.
pub fn check_fill(machine: &Machine, to: Loc, is_constant: bool) -> Result<(), Complaint> {
    let is_allowed = if to.is_slot() { !is_constant } else { machine.classes_in(to) != 0 };
    let message =
        || (Cause::IllegalMove, None, "a constant is loaded into a register, not a slot".into());
    is_allowed.then_some(()).ok_or_else(message)
}

/// `placed` holds the locations of the defs, then of the uses.
#[inline]
pub fn check_inst(
    function: &Function,
    machine: &Machine,
    inst: Inst,
    placed: &[Loc],
) -> Result<(), Complaint> {
    let (defs, uses) = placed.split_at(function.def_ids(inst).len());
    for (position, (operand, &loc)) in function.operands(inst).iter().zip(placed).enumerate() {
        let class = machine.class_index(function.type_of(operand.var));
        let is_of_class =
            (machine.classes_in(loc) >> class & 1 == 1) & (machine.scratch() & loc).is_empty();
        let is_usual = matches!(operand.constraint, Constraint::Any)
            | (matches!(operand.constraint, Constraint::Register) & loc.reg().is_some());
        if !(is_of_class
            && (is_usual
                || meets(operand.constraint, loc, machine.classes()[class].registers, uses)))
        {
            return Err((
                Cause::MisplacedOperand,
                Some(position),
                misplaced(function, machine, operand, loc, uses),
            ));
        }
    }
    let clobbers = function.clobbers(inst);
    if (defs.len() > 1) | !clobbers.is_empty() {
        check_defs(machine, defs, clobbers)
    } else {
        Ok(())
    }
}

/// Whether a location of the operand's class meets its constraint.
#[inline]
fn meets(constraint: Constraint, loc: Loc, registers: RegSet, uses: &[Loc]) -> bool {
    let Some(reg) = loc.reg() else { return !constraint.needs_register() };
    match constraint {
        Constraint::Register | Constraint::Any => true,
        Constraint::Stack => false,
        Constraint::Fixed(fixed) => reg == fixed,
        Constraint::Limit(n) => registers.iter().take(n.into()).any(|allowed| allowed == reg),
        Constraint::Tie(to) => uses.get(usize::from(to)) == Some(&loc),
    }
}

fn check_defs(machine: &Machine, defs: &[Loc], clobbers: RegSet) -> Result<(), Complaint> {
    let mut written = RegSet::EMPTY;
    let mut slots = smallvec::SmallVec::<[Loc; 4]>::new();
    let collision = |loc: Loc, with: &str| {
        let position = defs.iter().rposition(|&def| def == loc);
        Err((
            Cause::CollidingDefs,
            position,
            format!("a result is in {}, {with}", machine.loc_name(loc)),
        ))
    };
    for &loc in defs {
        match loc.reg() {
            Some(reg) if clobbers.contains(reg) => {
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
