//! Checks that the machine has an instruction for every move and load of the code.

use crate::target::{Loc, Machine};

#[inline]
pub fn check_move(machine: &Machine, to: Loc, from: Loc) -> Result<(), &'static str> {
    let has_register = to.min(from).reg().is_some();
    if has_register & (machine.classes_in(to) & machine.classes_in(from) != 0) {
        return Ok(());
    }
    Err(match to.max(from).reg() {
        _ if !has_register => "the machine cannot move from a slot to a slot",
        Some(_) => "these registers belong to different classes",
        None => "the slot does not have the size of this register",
    })
}

/// A constant load, or an `undef`.
pub fn check_fill(machine: &Machine, to: Loc, is_constant: bool) -> Result<(), &'static str> {
    let is_allowed = if to.is_slot() { !is_constant } else { machine.classes_in(to) != 0 };
    if is_allowed { Ok(()) } else { Err("a constant is loaded into a register, not a slot") }
}
