//! Positions in the layout, and the intervals between them.

use crate::ir::Inst;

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
