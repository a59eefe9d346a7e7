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

/// What a look into a table counts for, beside a write to a cell.
pub const LOOKUP_STEPS: u64 = 4;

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
    pub fn start(cell: u32) -> Self {
        Self(cell)
    }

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

impl Term {
    fn map(self, mut part: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Operation { .. } => self,
            Self::Apply { to, input, width } => {
                Self::Apply { to: part(to), input: part(input), width }
            }
            Self::Lane { of, result, lane } => Self::Lane { of: part(of), result, lane },
        }
    }
}

#[derive(Clone, Copy)]
struct TermNotes {
    /// The longest chain of instructions in it.
    depth: u32,
    /// Its parts, with shared ones counted again, up to the most that this can hold.
    size: u8,
    /// What the term became in the substitution with this number.
    substituted: (u64, Value),
}

/// One write, kept so that it can be undone and blamed.
#[derive(Clone, Copy)]
pub struct Change {
    pub cell: u32,
    pub old: Value,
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
    /// The terms that the substitution at hand is waiting for.
    waiting: Vec<u32>,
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
        self.changes.push(Change { cell, old, by });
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
            let (depth, size) = match term {
                Term::Operation { .. } => (1, 1),
                Term::Apply { to, input, .. } => {
                    let depth = self.depth(to).max(1 + self.depth(input));
                    (depth, self.size(to).saturating_add(self.size(input)))
                }
                Term::Lane { of, .. } => (self.depth(of), self.size(of).saturating_add(1)),
            };
            self.notes.push(TermNotes { depth, size, substituted: (0, Value::LOST) });
        }
        self.steps += LOOKUP_STEPS;
        Value(TERMS + number)
    }

    #[inline]
    pub fn depth(&self, value: Value) -> u32 {
        if let Shape::Term(number) = value.shape() { self.notes[number as usize].depth } else { 0 }
    }

    fn size(&self, value: Value) -> u8 {
        if let Shape::Term(number) = value.shape() { self.notes[number as usize].size } else { 1 }
    }

    /// Shows the cells that a value depends on, unless it is a large term. Tells whether it did.
    #[inline]
    pub fn visit_cells(&self, value: Value, visit: &mut impl FnMut(u32)) -> bool {
        match value.shape() {
            Shape::Start(cell) => visit(cell),
            Shape::Term(_) if self.size(value) == u8::MAX => return false,
            Shape::Term(number) => self.visit_parts(number, visit),
            Shape::Result | Shape::Special => {}
        }
        true
    }

    fn visit_parts(&self, number: u32, visit: &mut impl FnMut(u32)) {
        self.term(number).map(|part| {
            self.visit_cells(part, visit);
            part
        });
    }

    /// Puts what each cell holds at an exit in place of what it held at the start of the region
    /// beyond. That region's results become `result`: in a loop the exit may be of this very
    /// region, whose results there are yet other values.
    #[inline]
    pub fn substitute(
        &mut self,
        value: Value,
        result: Value,
        at_exit: impl Fn(u32) -> Value,
    ) -> Value {
        let leaf = |value: Value| match value.shape() {
            Shape::Start(cell) => at_exit(cell),
            Shape::Result => result,
            _ => value,
        };
        match value.shape() {
            Shape::Term(number) => self.substitute_term(number, &leaf),
            _ => leaf(value),
        }
    }

    /// Shared parts are done once, or `x = add x x` would double the work each time.
    fn substitute_term(&mut self, root: u32, leaf: &dyn Fn(Value) -> Value) -> Value {
        self.substitutions += 1;
        self.waiting.push(root);
        while let Some(&number) = self.waiting.last() {
            let count = self.waiting.len();
            let term = self.term(number).map(|part| {
                let Shape::Term(part) = part.shape() else { return leaf(part) };
                let (substitution, value) = self.notes[part as usize].substituted;
                if substitution != self.substitutions {
                    self.waiting.push(part);
                }
                value
            });
            if self.waiting.len() == count {
                let value = self.value_of(term);
                self.notes[number as usize].substituted = (self.substitutions, value);
                self.waiting.pop();
            }
        }
        self.notes[root as usize].substituted.1
    }
}
