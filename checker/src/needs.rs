//! Compares the value that is found with the one that is expected. The first row that fits decides.
//!
//! | Found | Expected | The need is |
//! |---|---|---|
//! | anything | the same, or undefined | met |
//! | anything | a result of an opaque instruction | broken, since nothing older can be it |
//! | a term | a term | the needs of their parts if they are alike, and otherwise broken |
//! | what a cell held at the region's start | anything | open |
//! | anything | what a cell held at the region's start | open, since that may be undefined |
//! | anything | anything | broken |
//!
//! An open need passes to every way into its region. At the function's entry there is none: it is
//! met if a variable is expected, which is undefined there, or if both are one register or slot.

use crate::answer::Limit;
use crate::state::{Shape, State, Term, Value};
use crate::survey::Job;
use crate::table::Table;
use alloc::vec::Vec;

/// The region that begins at the function's entry. Nothing leads into it.
pub const ENTRY: u32 = 0;
/// Ends a list that is linked by numbers.
pub const END: u32 = u32::MAX;
/// The deepest term of an open need. It bounds the stack, and ends chains that grow round a loop.
const DEPTH: u32 = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Need {
    pub region: u32,
    pub found: Value,
    pub expected: Value,
}

/// Why there is a need: who asks, and the last turn on the way there.
#[derive(Clone, Copy)]
pub struct Reason {
    pub turn: u32,
    pub asker: Asker,
}

#[derive(Clone, Copy)]
pub enum Asker {
    /// An operand of the statement at this position after allocation.
    Use { at: u32, operand: u32 },
    /// The need with this number, of a region that comes next.
    Need(u32),
}

#[derive(Clone, Copy)]
pub struct Record {
    pub reason: Reason,
    /// The region's open need before this one.
    pub older: u32,
}

pub enum Unmet {
    Broken(Reason),
    Limit(Limit),
}

#[derive(Default)]
pub struct Needs {
    /// The open needs, and the pairs of terms that have been taken apart.
    pub known: Table<Need>,
    pub records: Vec<Record>,
    /// For each region, its newest open need.
    pub newest: Vec<u32>,
    /// A need was too deep to follow. The others still are, since one of them may break.
    pub given_up: Option<Limit>,
    parts: Vec<(Value, Value)>,
}

impl Needs {
    pub fn clear(&mut self) {
        self.known.clear();
        self.records.clear();
        self.newest.clear();
        self.given_up = None;
    }

    #[inline(always)]
    pub fn raise(
        &mut self,
        job: &Job,
        state: &mut State,
        need: Need,
        reason: Reason,
    ) -> Result<(), Unmet> {
        if need.found == need.expected {
            return Ok(());
        }
        match (need.found.shape(), need.expected.shape()) {
            // By far the most usual of the other cases.
            (Shape::Start(_), Shape::Start(_)) if need.region != ENTRY => {
                self.keep_open(need, reason);
                Ok(())
            }
            _ => self.take_apart(job, state, need, reason),
        }
    }

    fn take_apart(
        &mut self,
        job: &Job,
        state: &mut State,
        Need { region, found, expected }: Need,
        reason: Reason,
    ) -> Result<(), Unmet> {
        self.parts.clear();
        self.parts.push((found, expected));
        while let Some((found, expected)) = self.parts.pop() {
            state.steps += 1;
            state.afford(job.limits, self.records.len()).map_err(Unmet::Limit)?;
            let need = Need { region, found, expected };
            let may_hold = match (found.shape(), expected.shape()) {
                _ if found == expected || expected == Value::UNDEFINED => true,
                (_, shape) if shape == Shape::Result || expected == Value::UNBORN => false,
                (Shape::Term(found), Shape::Term(expected)) => {
                    self.note(need, reason, END).is_none()
                        || self.add_parts(state.term(found), state.term(expected))
                }
                (_, Shape::Start(cell)) if region == ENTRY => {
                    job.is_variable(cell) || found.shape() == Shape::Start(job.cells + cell)
                }
                (Shape::Start(_), _) | (_, Shape::Start(_)) if region != ENTRY => {
                    if state.depth(found).max(state.depth(expected)) > DEPTH {
                        self.given_up = Some(Limit::Depth(DEPTH));
                    } else {
                        self.keep_open(need, reason);
                    }
                    true
                }
                _ => false,
            };
            if !may_hold {
                return Err(Unmet::Broken(reason));
            }
        }
        Ok(())
    }

    /// Tells whether the two are alike.
    fn add_parts(&mut self, found: Term, expected: Term) -> bool {
        match (found, expected) {
            (Term::Apply { to, input, width }, Term::Apply { to: t, input: i, width: w }) => {
                self.parts.extend([(input, i), (to, t)]);
                width == w
            }
            (Term::Lane { of, result, lane }, Term::Lane { of: o, result: r, lane: l }) => {
                self.parts.push((of, o));
                (result, lane) == (r, l)
            }
            _ => false,
        }
    }

    #[inline(always)]
    fn keep_open(&mut self, need: Need, reason: Reason) {
        if let Some(number) = self.note(need, reason, self.newest[need.region as usize]) {
            self.newest[need.region as usize] = number;
        }
    }

    /// Returns the number of the need if it is new.
    #[inline(always)]
    fn note(&mut self, need: Need, reason: Reason, older: u32) -> Option<u32> {
        let (number, is_new) = self.known.insert(need);
        if is_new {
            self.records.push(Record { reason, older });
        }
        is_new.then_some(number)
    }
}
