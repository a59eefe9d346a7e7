//! Positions in the layout, and the intervals between them.

use crate::ir::{Inst, Var};

/// Both ends are included.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub start: u32,
    pub end: u32,
}

/// The position at which an instruction reads.
pub fn reading(inst: Inst) -> u32 {
    2 * inst.raw()
}

/// The position at which an instruction writes.
pub fn writing(inst: Inst) -> u32 {
    2 * inst.raw() + 1
}

/// A variable that lives in a slot.
pub struct Spill {
    pub var: Var,
    /// When the slot must be its own.
    pub span: Interval,
    /// Where the scan was when it ran out of registers.
    pub position: u32,
    /// The variable that it is a copy of, whose slot would save a move.
    pub source: Option<Var>,
}
