//! The needs that are open at one point of a block, found both by place and by value.

use crate::target::Loc;

const NIL: u32 = u32::MAX;
const CONSTANT: u32 = 1 << 31;

/// Where a value is expected: a location, an interned constant, or nowhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(u32);

impl Place {
    /// What was overwritten or never written. Only an undefined variable may be expected here.
    pub const NOWHERE: Self = Self(NIL);

    pub fn of(loc: Loc) -> Self {
        Self(loc.key() as u32)
    }

    pub fn constant(id: u32) -> Self {
        Self(CONSTANT | id)
    }

    fn is_location(self) -> bool {
        self.0 < CONSTANT
    }
}

/// What is expected: a variable of the source, or an interned constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(u32);

impl Value {
    pub fn of(var: crate::ir::Var) -> Self {
        Self(var.raw())
    }

    pub fn constant(id: u32) -> Self {
        Self(CONSTANT | id)
    }

    fn is_variable(self) -> bool {
        self.0 < CONSTANT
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
    need: Need,
    open: bool,
    next_at_place: u32,
    next_of_value: u32,
}

/// Each open entry is linked into the list of its location, if it has one, and into the list of
/// its variable, if it has one. It has at least one of the two. Closed entries drop out lazily.
#[derive(Default)]
pub struct Needs {
    entries: Vec<Entry>,
    at_place: Vec<u32>,
    of_value: Vec<u32>,
}

impl Needs {
    pub fn prepare(&mut self, variables: usize) {
        self.drain(|_| {});
        if self.of_value.len() < variables {
            self.of_value.resize(variables, NIL);
        }
    }

    /// Hands over the open needs, and leaves the set empty.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(Need)) {
        for Entry { need, open, .. } in self.entries.drain(..) {
            if let Some(head) = self.at_place.get_mut(need.place.0 as usize) {
                *head = NIL;
            }
            if let Some(head) = self.of_value.get_mut(need.value.0 as usize) {
                *head = NIL;
            }
            if open {
                take(need);
            }
        }
    }

    #[inline]
    fn find(&mut self, place: Place, value: Value) -> Option<usize> {
        if !value.is_variable() {
            let mut next = self.at_place.get(place.0 as usize).copied().unwrap_or(NIL);
            while let Some(entry) = self.entries.get(next as usize) {
                if entry.open && entry.need.value == value {
                    return Some(next as usize);
                }
                next = entry.next_at_place;
            }
            return None;
        }
        let (mut previous, mut next) = (NIL, self.of_value[value.0 as usize]);
        while let Some(&Entry { need, open, next_of_value, .. }) = self.entries.get(next as usize) {
            if open && need.place == place {
                return Some(next as usize);
            } else if open {
                previous = next;
            } else if previous == NIL {
                self.of_value[value.0 as usize] = next_of_value;
            } else {
                self.entries[previous as usize].next_of_value = next_of_value;
            }
            next = next_of_value;
        }
        None
    }

    /// Makes entry `id` the head of the list of `place`, and returns the old head.
    #[inline]
    fn link_at(&mut self, place: Place, id: u32) -> u32 {
        if !place.is_location() {
            return NIL;
        }
        if self.at_place.len() <= place.0 as usize {
            self.at_place.resize(place.0 as usize + 1, NIL);
        }
        std::mem::replace(&mut self.at_place[place.0 as usize], id)
    }

    #[inline]
    fn link_of(&mut self, value: Value, id: u32) -> u32 {
        self.of_value.get_mut(value.0 as usize).map_or(NIL, |head| std::mem::replace(head, id))
    }

    #[inline]
    pub fn add(&mut self, need: Need) {
        if self.find(need.place, need.value).is_none() {
            let id = self.entries.len() as u32;
            let (next_at_place, next_of_value) =
                (self.link_at(need.place, id), self.link_of(need.value, id));
            self.entries.push(Entry { need, open: true, next_at_place, next_of_value });
        }
    }

    /// Closes the need, if it is open.
    #[inline]
    pub fn remove(&mut self, place: Place, value: Value) {
        if let Some(id) = self.find(place, value) {
            self.entries[id].open = false;
        }
    }

    /// Goes back over a write to `loc`: what was needed there is now needed at `source`.
    /// A need for `defined` is met by the write itself.
    #[inline]
    pub fn before_write(
        &mut self,
        loc: Loc,
        source: Place,
        defined: Option<Value>,
    ) -> Result<(), Broken> {
        if Place::of(loc) == source {
            return Ok(());
        }
        let mut next =
            self.at_place.get_mut(loc.key()).map_or(NIL, |head| std::mem::replace(head, NIL));
        while let Some(&Entry { need, open, next_at_place, .. }) = self.entries.get(next as usize) {
            let id = std::mem::replace(&mut next, next_at_place) as usize;
            if open
                && Some(need.value) != defined
                && self.stays_open(Need { place: source, ..need })?
            {
                let next_at_place = self.link_at(source, id as u32);
                let entry = &mut self.entries[id];
                (entry.need.place, entry.next_at_place) = (source, next_at_place);
            } else {
                self.entries[id].open = false;
            }
        }
        Ok(())
    }

    /// Whether a need that has just changed is neither decided nor already in the set.
    #[inline]
    fn stays_open(&mut self, need: Need) -> Result<bool, Broken> {
        if need.place.is_location() || need.value.is_variable() {
            Ok(self.find(need.place, need.value).is_none())
        } else if need.place.0 == need.value.0 {
            Ok(false)
        } else {
            Err(Broken(need.tag))
        }
    }

    /// Takes the needs for a variable out of its list, for `before_assignment`.
    #[inline]
    pub fn detach(&mut self, variable: Value) -> u32 {
        self.link_of(variable, NIL)
    }

    /// Goes back over an assignment: the detached needs are now for `source`. If the value comes
    /// from an instruction there is no source, and any need that is still open is broken.
    #[inline]
    pub fn before_assignment(
        &mut self,
        mut next: u32,
        source: Option<Value>,
    ) -> Result<(), Broken> {
        while let Some(&Entry { need, open, next_of_value, .. }) = self.entries.get(next as usize) {
            let id = std::mem::replace(&mut next, next_of_value) as usize;
            if !open {
                continue;
            }
            let value = source.ok_or(Broken(need.tag))?;
            if self.stays_open(Need { value, ..need })? {
                let next_of_value = self.link_of(value, id as u32);
                let entry = &mut self.entries[id];
                (entry.need.value, entry.next_of_value) = (value, next_of_value);
            } else {
                self.entries[id].open = false;
            }
        }
        Ok(())
    }

    /// At the start of the function every variable is undefined, and no location holds a constant.
    pub fn before_prologue(&mut self) -> Result<(), Broken> {
        let mut outcome = Ok(());
        self.drain(|need| {
            if !need.value.is_variable() {
                outcome = Err(Broken(need.tag));
            }
        });
        outcome
    }
}
