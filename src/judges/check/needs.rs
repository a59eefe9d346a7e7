//! The needs that are open at one point of a block.
//!
//! The needs at one place form a ring, and the needs for one value form a tree whose root names it.
//! A move joins two rings and a copy joins two trees, so neither looks at any single need. Whether a
//! need is broken shows when it is met by a def, or else when the block's start is reached.

use crate::buffers::refill;
use crate::ir::Var;
use crate::target::Loc;
use rustc_hash::FxHashMap;
use std::hint::select_unpredictable;

/// Entry 0 stands for no entry. Writing to it is harmless, which saves a branch in most steps.
const NIL: u32 = 0;
/// The tag of a need that was recorded before, and only keeps its like from being recorded again.
pub const KNOWN: u32 = u32::MAX;

/// Where a value is expected. The locations come first, then nowhere, then the constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(u32);

impl From<Loc> for Place {
    fn from(loc: Loc) -> Self {
        Self(loc.key() as u32)
    }
}

/// What is expected. The variables come first, then any later result, then the constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(u32);

impl From<Var> for Value {
    fn from(var: Var) -> Self {
        Self(var.raw())
    }
}

/// "`place` must hold `value` here", and a tag that says who asks.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub place: Place,
    pub value: Value,
    pub tag: u32,
}

/// The tag of a need that cannot be met.
pub struct Broken(pub u32);

#[derive(Clone, Copy)]
struct Entry {
    next_at_place: u32,
    parent: u32,
    /// Up to date in a root alone.
    value: Value,
    tag: u32,
}

#[derive(Clone, Copy, Default)]
struct ValueState {
    root: u32,
    /// The last ring that `drain` saw it in.
    seen_in: u64,
}

#[derive(Default)]
pub struct Needs {
    entries: Vec<Entry>,
    /// For each place, the last entry of its ring.
    rings: Vec<u32>,
    values: Vec<ValueState>,
    /// The places that may have a ring.
    touched: Vec<Place>,
    drained: Vec<(Place, u32)>,
    rings_drained: u64,
    constants: FxHashMap<u64, u32>,
    location_count: u32,
    variable_count: u32,
}

impl Needs {
    pub fn prepare(&mut self, last_location: Loc, variables: usize) {
        self.touched.drain(..).for_each(|place| self.rings[place.0 as usize] = NIL);
        (self.location_count, self.variable_count) =
            (last_location.key() as u32 + 1, variables as u32);
        self.constants.clear();
        self.make_room(self.nowhere());
        refill(&mut self.values, variables + 1, ValueState::default());
        let nil = Entry { next_at_place: NIL, parent: NIL, value: self.later_result(), tag: KNOWN };
        refill(&mut self.entries, 1, nil);
    }

    fn make_room(&mut self, place: Place) {
        if self.rings.len() <= place.0 as usize {
            self.rings.resize(place.0 as usize + 1, NIL);
        }
    }

    /// What was overwritten or never written. Only an undefined variable may be expected here.
    pub fn nowhere(&self) -> Place {
        Place(self.location_count)
    }

    /// What an instruction further on defines, and so no place holds yet.
    fn later_result(&self) -> Value {
        Value(self.variable_count)
    }

    pub fn is_variable(&self, value: Value) -> bool {
        value.0 < self.variable_count
    }

    /// A constant, as something to load from and as something to expect.
    pub fn constant(&mut self, bits: u64) -> (Place, Value) {
        let next = self.constants.len() as u32 + 1;
        let number = *self.constants.entry(bits).or_insert(next);
        let place = Place(self.location_count + number);
        if number == next {
            self.make_room(place);
            self.values.push(ValueState::default());
        }
        (place, Value(self.variable_count + number))
    }

    /// Puts a ring, which may be empty, in front of the ring of a place.
    #[inline]
    fn join_ring(&mut self, place: Place, ring: u32) {
        let last = &mut self.rings[place.0 as usize];
        *last = select_unpredictable(*last == NIL, ring, *last);
        let (old, new) = (*last as usize, select_unpredictable(ring == NIL, *last, ring) as usize);
        let firsts = (self.entries[old].next_at_place, self.entries[new].next_at_place);
        (self.entries[new].next_at_place, self.entries[old].next_at_place) = firsts;
        self.touched.push(place);
    }

    #[inline]
    fn root_of(&mut self, entry: u32) -> u32 {
        let mut at = self.entries[entry as usize].parent;
        loop {
            let parent = self.entries[at as usize].parent;
            if parent == at {
                return at;
            }
            let grandparent = self.entries[parent as usize].parent;
            self.entries[at as usize].parent = grandparent;
            at = grandparent;
        }
    }

    #[inline]
    pub fn add(&mut self, Need { place, value, tag }: Need) {
        let (id, root) = (self.entries.len() as u32, &mut self.values[value.0 as usize].root);
        *root = select_unpredictable(*root == NIL, id, *root);
        self.entries.push(Entry { next_at_place: id, parent: *root, value, tag });
        self.join_ring(place, id);
    }

    /// Goes back over a write: what was needed at `to` is now needed at `source`.
    #[inline]
    pub fn before_write(&mut self, to: Place, source: Place) {
        let ring = std::mem::replace(&mut self.rings[to.0 as usize], NIL);
        self.join_ring(source, ring);
    }

    /// Goes back over a def. It meets the needs for its variable at its place, and no others.
    #[inline]
    pub fn before_def(&mut self, place: Place, variable: Value) {
        let root = self.detach(variable);
        self.entries[root as usize].value = self.later_result();
        let last = std::mem::replace(&mut self.rings[place.0 as usize], NIL);
        let mut next = self.entries[last as usize].next_at_place;
        while next != NIL {
            let entry = next;
            next = select_unpredictable(
                entry == last,
                NIL,
                self.entries[entry as usize].next_at_place,
            );
            if self.root_of(entry) != root {
                self.entries[entry as usize].next_at_place = entry;
                self.join_ring(self.nowhere(), entry);
            }
        }
    }

    /// Takes the needs for a variable away from it, for `before_assignment`.
    #[inline]
    pub fn detach(&mut self, variable: Value) -> u32 {
        std::mem::replace(&mut self.values[variable.0 as usize].root, NIL)
    }

    /// Goes back over a copy or a `const` of the source: the detached needs are now for `source`.
    #[inline]
    pub fn before_assignment(&mut self, detached: u32, source: Value) {
        let root = &mut self.values[source.0 as usize].root;
        *root = select_unpredictable(*root == NIL, detached, *root);
        let entry = &mut self.entries[detached as usize];
        (entry.parent, entry.value) = (*root, source);
    }

    /// Hands over each open need once, unless a `KNOWN` one is like it, and leaves the set empty.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(Need)) -> Result<(), Broken> {
        let mut count = 0;
        self.drained.resize(self.drained.len().max(self.touched.len()), (Place(0), NIL));
        for place in self.touched.drain(..) {
            let ring = std::mem::replace(&mut self.rings[place.0 as usize], NIL);
            self.drained[count] = (place, ring);
            count += usize::from(ring != NIL);
        }
        for position in 0..count {
            let (place, last) = self.drained[position];
            self.rings_drained += 1;
            let mut entry = last;
            loop {
                entry = self.entries[entry as usize].next_at_place;
                let root = self.root_of(entry);
                let (value, tag) =
                    (self.entries[root as usize].value, self.entries[entry as usize].tag);
                let seen_in = &mut self.values[value.0 as usize].seen_in;
                let is_new = std::mem::replace(seen_in, self.rings_drained) != self.rings_drained;
                let need = Need { place, value, tag };
                if self.stays_open(need)? & is_new & (tag != KNOWN) {
                    take(need);
                }
                if entry == last {
                    break;
                }
            }
        }
        for entry in self.entries.drain(1..) {
            self.values[entry.value.0 as usize].root = NIL;
        }
        Ok(())
    }

    #[inline]
    fn stays_open(&self, Need { place, value, tag }: Need) -> Result<bool, Broken> {
        let is_undecided = self.is_variable(value) | (place.0 < self.location_count);
        if value == self.later_result() {
            Err(Broken(tag))
        } else if is_undecided || place.0 - self.location_count == value.0 - self.variable_count {
            Ok(is_undecided)
        } else {
            Err(Broken(tag))
        }
    }
}
