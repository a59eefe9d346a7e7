//! What a variable, a register or a word of memory holds.

#[derive(Clone, Copy)]
pub struct Cell {
    pub bits: u64,
    pub defined: bool,
}

impl Cell {
    pub const POISON: Self = Self { bits: 0, defined: false };

    pub fn of(bits: u64) -> Self {
        Self { bits, defined: true }
    }
}
