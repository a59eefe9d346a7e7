//! Registers, sets of registers, and the places where a value can be.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

/// A register, numbered across all the classes of its machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Reg(u8);

impl Reg {
    /// No machine has more registers than this.
    pub const LIMIT: usize = 64;

    /// Register number `index`.
    ///
    /// # Panics
    /// If `index` is not below [`Reg::LIMIT`].
    pub const fn new(index: usize) -> Self {
        assert!(index < Self::LIMIT, "no machine has a register of that number");
        Self(index as u8)
    }

    /// Its number.
    pub const fn index(self) -> usize {
        self.0 as usize % Self::LIMIT
    }
}

/// A set of registers. It iterates from the lowest number up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RegSet(u64);

impl RegSet {
    /// No register.
    pub const EMPTY: Self = Self(0);

    pub(crate) const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Whether `reg` is in the set.
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    /// Whether it holds no register.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many registers it holds.
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The register with the lowest number.
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// The registers, from the lowest number up.
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }

    /// The `n` registers with the lowest numbers.
    pub fn lowest(self, n: usize) -> Self {
        self.iter().take(n).collect()
    }
}

impl From<Reg> for RegSet {
    fn from(reg: Reg) -> Self {
        Self(1 << reg.0)
    }
}

/// The location if it is a register, and otherwise the empty set.
impl From<Loc> for RegSet {
    fn from(loc: Loc) -> Self {
        Self(u64::from(loc.0 < FIRST_SLOT) << (loc.0 % FIRST_SLOT))
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> Self {
        regs.into_iter().fold(Self::EMPTY, |set, reg| set | reg)
    }
}

impl<T: Into<RegSet>> BitOr<T> for RegSet {
    type Output = Self;
    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<RegSet>> BitAnd<T> for RegSet {
    type Output = Self;
    fn bitand(self, other: T) -> Self {
        Self(self.0 & other.into().0)
    }
}

impl<T: Into<RegSet>> Sub<T> for RegSet {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl<T: Into<RegSet>> BitOrAssign<T> for RegSet {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<RegSet>> SubAssign<T> for RegSet {
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

/// A register, or a slot of the function's private frame.
///
/// A value of a two-cell class in slot `n` also takes up slot `n + 1`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Loc(u32);

const FIRST_SLOT: u32 = Reg::LIMIT as u32;

impl Loc {
    /// Slot numbers stay below this.
    pub const SLOT_LIMIT: usize = 1 << 24;
    /// No location: what an operand has before it is placed.
    pub(crate) const NONE: Self = Self(u32::MAX);

    /// Slot number `index`. A number past [`Loc::SLOT_LIMIT`] is reported when the code is judged.
    pub fn slot(index: usize) -> Self {
        Self(FIRST_SLOT + 2 * index.min(Self::SLOT_LIMIT) as u32)
    }

    /// The register, if it is one.
    pub fn reg(self) -> Option<Reg> {
        (self.0 < FIRST_SLOT).then_some(Reg(self.0 as u8))
    }

    /// The number of the slot, if it is one.
    pub fn slot_index(self) -> Option<usize> {
        self.is_slot().then(|| (self.0 - FIRST_SLOT) as usize / 2)
    }

    /// Whether it is a slot.
    pub fn is_slot(self) -> bool {
        self.0.wrapping_add(1) > FIRST_SLOT
    }

    /// The same slot as seen by a value of `cells` cells. A register stays as it is.
    pub(crate) fn with_cells(self, cells: u8) -> Self {
        if self.is_slot() { Self(self.0 & !1 | u32::from(cells == 2)) } else { self }
    }

    pub(crate) fn is_wide(self) -> bool {
        self.is_slot() && self.0 & 1 == 1
    }

    /// A small number that no other location has, for tables.
    pub(crate) fn key(self) -> usize {
        self.0 as usize
    }

    /// The other locations that share storage with this one. Registers that overlap belong here.
    pub(crate) fn aliases(self) -> impl Iterator<Item = Loc> {
        // Keys alternate narrow, wide: a slot meets its other width and the wide slot below it,
        // and a wide one also meets both widths of the slot above.
        let keys = match self.is_slot() {
            false => 0..0,
            true if self.is_wide() => self.0 - 2..self.0 + 3,
            true => self.0 - 1..self.0 + 2,
        };
        keys.filter(move |&key| key >= FIRST_SLOT && key != self.0).map(Loc)
    }
}

impl From<Reg> for Loc {
    fn from(reg: Reg) -> Self {
        Self(reg.0.into())
    }
}

impl fmt::Debug for Loc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.reg(), self.slot_index()) {
            (Some(reg), _) => write!(f, "R{}", reg.0),
            (_, Some(slot)) => write!(f, "S{slot}"),
            _ => f.write_str("nowhere"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_overlap_exactly_when_they_share_a_cell() {
        let slots = || (0..5).flat_map(|index| [(index, 1), (index, 2)]);
        for (a, a_cells) in slots() {
            let first = Loc::slot(a).with_cells(a_cells);
            assert!(first.aliases().all(Loc::is_slot));
            for (b, b_cells) in slots() {
                let share = a < b + usize::from(b_cells) && b < a + usize::from(a_cells);
                let second = Loc::slot(b).with_cells(b_cells);
                assert_eq!(first.aliases().chain([first]).any(|it| it == second), share);
            }
        }
    }
}
