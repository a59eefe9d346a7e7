//! The lists that outlast a function: of cells, and of permitted locations.

use crate::location::{Location, Space};
use crate::table::Table;
use alloc::vec::Vec;
use core::ops::Range;

/// A list of permitted locations, or of permitted tuples of them, in the [`Machine`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Choices(pub(crate) u32);

impl Choices {
    /// No list at all.
    pub(crate) const ANY: Self = Self(u32::MAX);
}

#[derive(Clone, Debug)]
struct ChoiceList {
    /// The tuples, one after another.
    locations: Range<usize>,
    arity: usize,
    permits_slots: bool,
    /// A bit for each of the first 64 cells that is listed by itself, which spares most lookups.
    low_cells: u64,
}

/// Scattered locations and constraints, stated once for any number of functions.
///
/// Code that has neither needs only an empty machine.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    cells: Vec<Location>,
    lists: Vec<ChoiceList>,
    listed: Vec<Location>,
    /// Spares the search of a list when a location is spelled just as it is there.
    permitted: Table<(Choices, Location)>,
}

impl Machine {
    /// A machine without lists.
    pub fn new() -> Self {
        Self::default()
    }

    /// Forgets every list and keeps the memory. What it returned until now must not be used again.
    pub fn clear(&mut self) {
        self.cells.clear();
        self.lists.clear();
        self.listed.clear();
        self.permitted.clear();
    }

    /// The cells of all these in order: a tuple of registers that are not neighbours, or all that
    /// a call destroys. It has no cells if a part has none, or if they are more than 65,535.
    pub fn join(&mut self, parts: impl IntoIterator<Item = Location>) -> Location {
        let (first, mut is_misaligned) = (self.cells.len(), false);
        for part in parts {
            if !self.knows(part) {
                return Location::EMPTY;
            }
            is_misaligned |= part.is_misaligned;
            (0..part.lanes).for_each(|lane| self.cells.push(self.cell(part, lane)));
        }
        match (first.try_into(), (self.cells.len() - first).try_into()) {
            (Ok(first), Ok(lanes)) => Location { first, lanes, space: Space::List, is_misaligned },
            _ => Location::EMPTY,
        }
    }

    /// Permits just these locations: a class, any subset of one, or a single register.
    pub fn choices(&mut self, locations: impl IntoIterator<Item = Location>) -> Choices {
        self.add_list(locations, 1, false)
    }

    /// Permits these locations, and any slot.
    pub fn choices_or_slot(&mut self, locations: impl IntoIterator<Item = Location>) -> Choices {
        self.add_list(locations, 1, true)
    }

    /// Permits `arity` operands to be in any one of the tuples that `locations` lists one after
    /// another. See [`Builder::together`](crate::Builder::together).
    pub fn tuples(
        &mut self,
        arity: usize,
        locations: impl IntoIterator<Item = Location>,
    ) -> Choices {
        self.add_list(locations, arity, false)
    }

    fn add_list(
        &mut self,
        locations: impl IntoIterator<Item = Location>,
        arity: usize,
        permits_slots: bool,
    ) -> Choices {
        let (choices, first) = (Choices(self.lists.len() as u32), self.listed.len());
        self.listed.extend(locations);
        let added = &self.listed[first..];
        let is_sound = added.len().is_multiple_of(arity) && added.iter().all(|&it| self.knows(it));
        for &location in added.iter().filter(|_| arity == 1) {
            self.permitted.insert((choices, location));
        }
        let arity = if is_sound { arity } else { 0 };
        let low_cells = added.iter().fold(0, |bits, it| bits | it.low_bit());
        let locations = first..self.listed.len();
        self.lists.push(ChoiceList { locations, arity, permits_slots, low_cells });
        choices
    }

    /// Whether the list is a sound one for that many operands.
    pub(crate) fn fits(&self, choices: Choices, arity: usize) -> bool {
        arity > 0 && self.lists.get(choices.0 as usize).is_some_and(|list| list.arity == arity)
    }

    /// Whether it has cells, and they can be listed.
    #[inline]
    pub(crate) fn knows(&self, location: Location) -> bool {
        let end = if location.space == Space::List { self.cells.len() } else { u32::MAX as usize };
        location.lanes > 0 && location.end() <= end as u64
    }

    /// One lane of a known location, in a space other than the lists.
    #[inline]
    pub(crate) fn cell(&self, location: Location, lane: u16) -> Location {
        match location.space {
            Space::List => self.cells[location.first as usize + usize::from(lane)],
            space => Location::new(space, location.first + u32::from(lane), 1),
        }
    }

    pub(crate) fn cells(&self, location: Location) -> impl Iterator<Item = Location> {
        (0..location.lanes).map(move |lane| self.cell(location, lane))
    }

    pub(crate) fn same(&self, one: Location, other: Location) -> bool {
        one == other || self.cells(one).eq(self.cells(other))
    }

    #[inline]
    pub(crate) fn permits(&self, choices: Choices, location: Location) -> bool {
        let Some(list) = self.lists.get(choices.0 as usize) else { return true };
        let is_slot = || self.cells(location).all(|cell| cell.space == Space::Slot);
        (list.low_cells & location.low_bit() != 0)
            | (list.permits_slots & (location.space == Space::Slot))
            || self.permitted.contains((choices, location))
            || (list.permits_slots && is_slot())
            || self.lists_tuple(choices, |_| location)
    }

    pub(crate) fn lists_tuple(&self, choices: Choices, member: impl Fn(usize) -> Location) -> bool {
        let list = &self.lists[choices.0 as usize];
        (self.listed[list.locations.clone()].chunks(list.arity))
            .any(|tuple| tuple.iter().enumerate().all(|(nth, &it)| self.same(it, member(nth))))
    }
}
