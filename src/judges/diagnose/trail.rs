//! The two chains that lead back from a wrong read.
//!
//! The *carriers* are the locations that the value found came through; the *names* are the
//! variables that the value expected was copied through.

use crate::ir::Var;
use crate::judges::forced::{Assignment, Crossing, Effect, History, Reading, Write};
use crate::target::Loc;
use std::iter::successors;

/// A location that the wrong value was in, from the write that put it there until `until`.
#[derive(Clone, Copy)]
pub struct Carrier {
    pub loc: Loc,
    pub filled_by: Option<Write>,
    pub until: u32,
}

pub struct Trail<'a> {
    pub history: &'a History,
    pub reading: Reading,
    /// Latest first.
    pub carriers: Vec<Carrier>,
    /// Latest first.
    pub names: Vec<Assignment>,
}

impl<'a> Trail<'a> {
    /// The variable that is read must have a value.
    pub fn of(history: &'a History, reading: Reading) -> Self {
        let carrier = |loc, until| {
            let filled_by = history.writes_before(loc, until).last().copied();
            Carrier { loc, filled_by, until }
        };
        let carriers =
            successors(Some(carrier(reading.loc, history.now)), |later| match later.filled_by? {
                Write { effect: Effect::Move { from }, time, .. } => Some(carrier(from, time)),
                _ => None,
            });
        let name = |var, until| history.assignments_before(var, until).last().copied();
        let names = successors(name(reading.var, history.now), |later| {
            name(later.copied_from?, later.time)
        });
        Self { history, reading, carriers: carriers.collect(), names: names.collect() }
    }

    /// Where the wrong value started.
    pub fn root(&self) -> &Carrier {
        &self.carriers[self.carriers.len() - 1]
    }

    /// When the source made the expected value.
    pub fn birth(&self) -> u32 {
        self.names[self.names.len() - 1].time
    }

    pub fn carrier_at(&self, time: u32) -> Loc {
        self.carriers[self.carriers.partition_point(|carrier| carrier.until >= time) - 1].loc
    }

    pub fn name_at(&self, time: u32) -> Var {
        let later = self.names.partition_point(|name| name.time >= time);
        self.names[later.min(self.names.len() - 1)].var
    }

    /// The edges that the expected value had to cross.
    pub fn crossings(&self) -> &'a [Crossing] {
        let all = &self.history.crossings;
        &all[all.partition_point(|edge| edge.time < self.birth())..]
    }

    /// The locations that hold the expected value at that time.
    pub fn holders(&self, time: u32) -> impl Iterator<Item = Loc> {
        let locs = self.history.writes.keys().copied();
        locs.filter(move |&loc| self.history.held(loc, time) == self.reading.expected)
    }

    /// The last write that took the expected value out of a carrier before the carrier was read.
    /// An equal constant that was gone before the source made this one does not count.
    pub fn loss(&self, carrier: &Carrier) -> Option<Write> {
        let writes = self.history.writes_before(carrier.loc, carrier.until).iter().rev();
        let born_in = self.names[self.names.len() - 1].run;
        let mut recent = writes.take_while(|write| write.run >= born_in);
        recent.find(|write| write.old == self.reading.expected).copied()
    }

    /// The write that destroyed the last copy of the expected value, if none is left.
    pub fn extinction(&self) -> Option<Write> {
        let losses =
            self.history.writes.values().flatten().filter(|it| it.old == self.reading.expected);
        let last = losses.max_by_key(|write| write.time).copied();
        last.filter(|write| {
            write.time > self.birth() && self.holders(self.history.now).next().is_none()
        })
    }
}
