//! Symbolic values, and the cells of both sides that hold them.

use crate::answer::{Limit, Limits};
use crate::table::Table;
use alloc::vec::Vec;

/// What a cell holds. Two equal values are the same at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

/// A [`Value`], taken apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// What this cell held at the start of the region.
    Start(u32),
    /// One lane of a result of an opaque instruction in the region.
    Result,
    /// A pure computation, by its number.
    Term(u32),
    Special,
}

const RESULTS: u32 = 1 << 30;
const TERMS: u32 = 2 << 30;
const SPECIALS: u32 = 3 << 30;

impl Value {
    /// Only before allocation: anything will do in its place.
    pub const UNDEFINED: Self = Self(SPECIALS);
    /// Only before allocation: a result that a later region makes, so that nothing is it yet.
    pub const UNBORN: Self = Self(SPECIALS + 1);
    /// Only after allocation: it will do in place of nothing but `UNDEFINED`.
    pub const LOST: Self = Self(SPECIALS + 2);
    pub const ZERO: Self = Self(SPECIALS + 3);

    #[inline]
    pub fn shape(self) -> Shape {
        match self.0 {
            ..RESULTS => Shape::Start(self.0),
            RESULTS..TERMS => Shape::Result,
            TERMS..SPECIALS => Shape::Term(self.0 - TERMS),
            SPECIALS.. => Shape::Special,
        }
    }
}

/// A pure instruction is its `Operation` applied to one input lane after another. That is the first
/// lane of its first result, and every other is a `Lane` of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Term {
    Operation { opcode: u32, immediate: u64 },
    // Widths keep one input of two lanes from being taken for two inputs.
    Apply { to: Value, input: Value, width: u16 },
    Lane { of: Value, result: u32, lane: u16 },
}

#[derive(Clone, Copy)]
struct TermNotes {
    depth: u32,
    /// What the term became in the substitution with this number.
    substituted: (u64, Value),
}

/// One write, kept so that it can be undone, repeated and blamed.
#[derive(Clone, Copy)]
pub struct Change {
    pub cell: u32,
    pub old: Value,
    pub new: Value,
    /// The position of the statement.
    pub by: u32,
}

#[derive(Default)]
pub struct State {
    /// Once `changes` is undone, each cell holds its own `Start`.
    cells: Vec<Value>,
    pub changes: Vec<Change>,
    terms: Table<Term>,
    notes: Vec<TermNotes>,
    substitutions: u64,
    /// Work so far, to hold against the limit.
    pub steps: u64,
}

impl State {
    pub fn reset(&mut self, cells: u32) {
        self.undo(0);
        self.cells.extend((self.cells.len() as u32..cells).map(Value));
        self.terms.clear();
        self.notes.clear();
        self.steps = 0;
    }

    /// Fails if the work so far, or the memory here together with `records` elsewhere, is too much.
    #[inline]
    pub fn afford(&self, limits: Limits, records: usize) -> Result<(), Limit> {
        if (records + self.changes.len() + self.terms.len()) as u64 > limits.records {
            return Err(Limit::Records(limits.records));
        }
        if self.steps > limits.steps { Err(Limit::Steps(limits.steps)) } else { Ok(()) }
    }

    #[inline]
    pub fn get(&self, cell: u32) -> Value {
        self.cells[cell as usize]
    }

    #[inline]
    pub fn set(&mut self, cell: u32, new: Value, by: u32) {
        let old = core::mem::replace(&mut self.cells[cell as usize], new);
        self.changes.push(Change { cell, old, new, by });
    }

    /// Keeps only the first changes.
    #[inline]
    pub fn undo(&mut self, kept: usize) {
        self.steps += (self.changes.len() - kept) as u64;
        for change in self.changes.drain(kept..).rev() {
            self.cells[change.cell as usize] = change.old;
        }
    }

    /// A value unlike any that a cell holds, provided that it is written before the next is made.
    #[inline]
    pub fn new_result(&self) -> Value {
        Value(RESULTS + self.changes.len() as u32)
    }

    pub fn term(&self, number: u32) -> Term {
        self.terms.get(number)
    }

    pub fn value_of(&mut self, term: Term) -> Value {
        let (number, is_new) = self.terms.insert(term);
        if is_new {
            let depth = match term {
                Term::Operation { .. } => 0,
                Term::Apply { to, input, .. } => 1 + self.depth(to).max(self.depth(input)),
                Term::Lane { of, .. } => 1 + self.depth(of),
            };
            self.notes.push(TermNotes { depth, substituted: (0, Value::LOST) });
        }
        self.steps += 1;
        Value(TERMS + number)
    }

    #[inline]
    pub fn depth(&self, value: Value) -> u32 {
        if let Shape::Term(number) = value.shape() { self.notes[number as usize].depth } else { 0 }
    }

    /// What a value of a region that begins here is in terms of this one. That region's results
    /// become `result`: in a loop it may be this very region, whose results are yet other values.
    #[inline]
    pub fn substitute(&mut self, value: Value, result: Value) -> Value {
        if let Shape::Start(cell) = value.shape() {
            return self.get(cell);
        }
        self.substitutions += 1;
        self.substitute_within(value, result)
    }

    /// Recurses no deeper than the depth limit of needs.
    fn substitute_within(&mut self, value: Value, result: Value) -> Value {
        let number = match value.shape() {
            Shape::Start(cell) => return self.get(cell),
            Shape::Result => return result,
            Shape::Special => return value,
            Shape::Term(number) => number,
        };
        // Shared parts are done once, or `x = add x x` would double the work each time.
        let (substitution, known) = self.notes[number as usize].substituted;
        if substitution == self.substitutions {
            return known;
        }
        let mut term = self.term(number);
        match &mut term {
            Term::Operation { .. } => return value,
            Term::Apply { to, input, .. } => {
                *to = self.substitute_within(*to, result);
                *input = self.substitute_within(*input, result);
            }
            Term::Lane { of, .. } => *of = self.substitute_within(*of, result),
        }
        let value = self.value_of(term);
        self.notes[number as usize].substituted = (self.substitutions, value);
        value
    }
}
