//! Compares the value that is found with the one that is expected. The first row that fits decides.
//!
//! | Found | Expected | The goal is |
//! |---|---|---|
//! | anything | the same, or undefined | met |
//! | anything | a result of an opaque instruction | broken, since nothing older can be it |
//! | a term | a term | the goals of their parts if they are alike, and otherwise broken |
//! | what a cell held at the region's start | anything | open |
//! | anything | what a cell held at the region's start | open, since that may be undefined |
//! | anything | anything | broken |
//!
//! An open goal passes to every way into its region. At the function's entry there is none: it is
//! met if a variable is expected, which is undefined there, or if both are one register or slot.
//!
//! A term can grow without end as its goal goes round a loop. If the expected one gets too deep,
//! the goal is given up. If the found one does, it is taken to be lost. That asks for more than the
//! goal did, and is still met where the variable is undefined.

use crate::answer::Limit;
use crate::graph::ENTRY;
use crate::state::{LOOKUP_STEPS, Shape, State, Term, Value};
use crate::survey::Job;
use crate::table::Table;
use crate::walk::Point;
use alloc::vec::Vec;

/// The deepest term of an open goal.
pub const DEPTH: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Goal {
    pub region: u32,
    pub found: Value,
    pub expected: Value,
}

impl Goal {
    /// Whether it is between two terms, and so stands for the goals of their parts and is not open.
    #[inline]
    pub fn is_taken_apart(self) -> bool {
        matches!((self.found.shape(), self.expected.shape()), (Shape::Term(_), Shape::Term(_)))
    }
}

/// Why there is a goal: who asks, and the last turn on the way there.
#[derive(Clone, Copy)]
pub struct Reason {
    pub turn: u32,
    pub asker: Asker,
}

#[derive(Clone, Copy)]
pub enum Asker {
    /// One lane of an operand of the instruction at this point.
    Use { at: Point, operand: u32, lane: u16 },
    /// The goal with this number, of a region that comes next.
    Goal(u32),
}

pub enum Unmet {
    Broken(Reason),
    Limit(Limit),
}

#[derive(Default)]
pub struct Goals {
    /// The open goals, and the pairs of terms that have been taken apart.
    pub known: Table<Goal>,
    /// For each of those, the first.
    pub reasons: Vec<Reason>,
    /// A found term was taken to be lost, so that a broken goal may not be a wrong value.
    pub asks_too_much: bool,
    /// A goal was too deep to follow. The others still are, since one of them may break.
    pub given_up: Option<Limit>,
    parts: Vec<(Value, Value)>,
}

impl Goals {
    pub fn clear(&mut self) {
        self.known.clear();
        self.reasons.clear();
        self.asks_too_much = false;
        self.given_up = None;
    }

    #[inline(always)]
    pub fn raise(
        &mut self,
        job: &Job,
        state: &mut State,
        goal: Goal,
        reason: Reason,
    ) -> Result<(), Unmet> {
        if goal.found == goal.expected {
            return Ok(());
        }
        match (goal.found.shape(), goal.expected.shape()) {
            // By far the most usual of the other cases.
            (Shape::Start(_), Shape::Start(_)) if goal.region != ENTRY => {
                self.note(goal, reason);
                Ok(())
            }
            _ => self.take_apart(job, state, goal, reason),
        }
    }

    fn take_apart(
        &mut self,
        job: &Job,
        state: &mut State,
        Goal { region, found, expected }: Goal,
        reason: Reason,
    ) -> Result<(), Unmet> {
        self.parts.clear();
        self.parts.push((found, expected));
        while let Some((found, expected)) = self.parts.pop() {
            state.steps += LOOKUP_STEPS;
            state.afford(job.limits, self.reasons.len()).map_err(Unmet::Limit)?;
            let goal = Goal { region, found, expected };
            let may_hold = match (found.shape(), expected.shape()) {
                _ if found == expected || expected == Value::UNDEFINED => true,
                (_, shape) if shape == Shape::Result || expected == Value::UNBORN => false,
                (Shape::Term(found), Shape::Term(expected)) => {
                    !self.note(goal, reason)
                        || self.add_parts(state.term(found), state.term(expected))
                }
                (_, Shape::Start(cell)) if region == ENTRY => {
                    job.is_variable(cell) || found.shape() == Shape::Start(job.cells + cell)
                }
                (Shape::Start(_), _) | (_, Shape::Start(_)) if region != ENTRY => {
                    self.keep_open(state, goal, reason);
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

    fn keep_open(&mut self, state: &State, goal: Goal, reason: Reason) {
        if state.depth(goal.expected) > DEPTH {
            self.given_up = Some(Limit::Depth(DEPTH));
        } else if state.depth(goal.found) > DEPTH {
            self.asks_too_much = true;
            self.note(Goal { found: Value::LOST, ..goal }, reason);
        } else {
            self.note(goal, reason);
        }
    }

    /// Tells whether the goal is new.
    #[inline(always)]
    fn note(&mut self, goal: Goal, reason: Reason) -> bool {
        let (_, is_new) = self.known.insert(goal);
        if is_new {
            self.reasons.push(reason);
        }
        is_new
    }
}
