//! Storage is cells, and a location is a list of them.

use core::fmt;

/// The three rows of cells, each numbered from 0 by the caller, and the lists made from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// On entry, a register holds the same value on both sides.
    Register,
    /// The frame. On entry, a slot holds the same value on both sides.
    Slot,
    /// On entry, a variable is undefined.
    Variable,
    /// Cells of the other spaces, put together by [`Machine::join`](crate::Machine::join).
    List,
}

/// A list of cells. A value in it has one lane in each, and two locations overlap if they share one.
///
/// A cell is whatever is never written in part: a whole register on a plain machine, and on x86
/// the byte AL, the byte AH, the rest of EAX and the rest of RAX. Memory grows with the highest
/// number, so number cells densely. A location without cells makes its function malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(align(8))]
pub struct Location {
    pub(crate) first: u32,
    pub(crate) lanes: u16,
    pub(crate) space: Space,
    pub(crate) is_misaligned: bool,
}

impl Location {
    pub(crate) const EMPTY: Self = Self::register(0, 0);

    pub(crate) const fn new(space: Space, first: u32, lanes: u16) -> Self {
        Self { first, lanes, space, is_misaligned: false }
    }

    /// Consecutive cells of the register file.
    pub const fn register(first: u32, lanes: u16) -> Self {
        Self::new(Space::Register, first, lanes)
    }

    /// A variable. Give each one cells of its own.
    pub const fn variable(first: u32, lanes: u16) -> Self {
        Self::new(Space::Variable, first, lanes)
    }

    /// Consecutive cells of the frame. Code that names them is wrong unless they lie inside
    /// [the frame](crate::Function::set_frame), and `offset` is a multiple of `alignment`.
    pub const fn slot(offset: u32, lanes: u16, alignment: u32) -> Self {
        match offset.checked_rem(alignment) {
            Some(rest) => {
                Self { is_misaligned: rest != 0, ..Self::new(Space::Slot, offset, lanes) }
            }
            None => Self::EMPTY,
        }
    }

    /// Some lanes of this location, as AH is of RAX. It has no cells if they are not all there.
    pub const fn part(self, first_lane: u16, lanes: u16) -> Self {
        if first_lane as u32 + lanes as u32 > self.lanes as u32 {
            return Self::EMPTY;
        }
        Self { first: self.first.saturating_add(first_lane as u32), lanes, ..self }
    }

    /// Where its cells are.
    pub const fn space(self) -> Space {
        self.space
    }

    /// The number of its first cell in its space.
    pub const fn first(self) -> u32 {
        self.first
    }

    /// How many cells it has.
    pub const fn lanes(self) -> u16 {
        self.lanes
    }

    /// Its bit, if it is one of the first 64 cells of the register file, and otherwise zero.
    #[inline]
    pub(crate) fn low_bit(self) -> u64 {
        u64::from((self.space == Space::Register) & (self.lanes == 1) & (self.first < 64))
            << (self.first % 64)
    }

    pub(crate) const fn end(self) -> u64 {
        self.first as u64 + self.lanes as u64
    }
}

/// Prints as `r3`, `s0..4` or `v7`.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", ["r", "s", "v", "list"][self.space as usize], self.first)?;
        if self.lanes == 1 { Ok(()) } else { write!(f, "..{}", self.end()) }
    }
}
