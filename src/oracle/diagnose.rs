//! Names the cause of a wrong value from the history of a forced run.
//!
//! Two chains lead back from the use. The *carriers* are the locations that the value found came
//! through; the *names* are the variables that the value expected was copied through. A cause is a
//! pattern in what the carriers held when the names had the expected value.

use super::Cause;
use super::check::{Checker, Claim};
use super::forced::{Crossing, Effect, History, Reading, Token, Write};
use crate::code::Step;
use crate::ir::{Block, Function, Var};
use crate::target::Loc;
use rustc_hash::{FxHashMap, FxHashSet};

/// A long loop makes the chain of carriers as long as the run.
const SEARCHED_CARRIERS: usize = 256;

/// A copy that an edge lacks.
#[derive(Clone, Copy, Debug)]
pub struct MissingCopy {
    pub edge: Crossing,
    pub var: Var,
    pub to: Loc,
    /// Where the value still is on that edge, if anywhere.
    pub from: Option<Loc>,
}

#[derive(Clone, Copy, Debug)]
pub enum Culprit {
    /// This write destroyed the value, or put the wrong one in its place.
    Write(Write),
    Edge(MissingCopy),
    /// Nothing ever put the value here.
    Unfilled(Loc),
}

#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub reading: Reading,
    pub cause: Cause,
    pub culprit: Culprit,
    /// The last write to the location that was read.
    pub filled_by: Option<Write>,
    /// Further symptoms that fit.
    pub also: Vec<Cause>,
    /// The source blocks from the entry to the use.
    pub path: Vec<Block>,
}

/// A location that the wrong value was in, from the write that put it there until `until`.
#[derive(Clone, Copy)]
struct Carrier {
    loc: Loc,
    filled_by: Option<Write>,
    until: u32,
}

struct Inquiry<'a> {
    claim: Claim<'a>,
    history: &'a History,
    reading: Reading,
    /// Latest first.
    carriers: Vec<Carrier>,
    /// Latest first, each with the time of its assignment.
    names: Vec<(Var, u32)>,
    /// When a carrier last lost the expected value to another one.
    last_loss: Option<Write>,
}

/// Why two moves look like a broken parallel copy.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    /// The second undoes the first.
    Swap,
    /// The second carried the wrong value towards the use.
    OnTheWay,
    /// The first destroyed the last copy of the value.
    Elsewhere,
}

type Symptom = Option<(Cause, Culprit)>;

pub fn diagnose(
    claim: Claim,
    history: &History,
    reading: Reading,
    checker: &mut Checker,
) -> Diagnosis {
    let carrier = |loc, until| Carrier {
        loc,
        filled_by: history.writes_before(loc, until).last().copied(),
        until,
    };
    let carriers = std::iter::successors(Some(carrier(reading.loc, history.now)), |later| {
        match later.filled_by? {
            Write { effect: Effect::Move { from }, time, .. } => Some(carrier(from, time)),
            _ => None,
        }
    });
    let (mut names, mut next) = (Vec::new(), Some((reading.var, history.now)));
    while let Some((var, until)) = next {
        let assignment = history.assignments_before(var, until).last();
        names.push((var, assignment.map_or(0, |assignment| assignment.time)));
        next = assignment.and_then(|assignment| Some((assignment.copied_from?, assignment.time)));
    }
    let mut inquiry =
        Inquiry { claim, history, reading, carriers: carriers.collect(), names, last_loss: None };
    // If the carriers start from a location that nothing wrote, they never had the value to lose.
    let losses = inquiry.losses().filter(|_| inquiry.root().filled_by.is_some());
    inquiry.last_loss = losses.map(|(_, loss)| loss).max_by_key(|loss| loss.time);
    let (stale_back_edge, found_older_value) = inquiry.stale_back_edge(checker);
    // A register that happens to hold a dead copy of the value makes a fine temporary. So where the
    // value found was never the right one, only a swap that undoes itself comes first.
    let (cyclic_copy, evidence) = inquiry.cyclic_copy().unzip();
    let was_right_once = !(found_older_value || inquiry.root().filled_by.is_none());
    let rank = match evidence {
        Some(Evidence::Swap) => 0,
        Some(Evidence::OnTheWay) => usize::from(!was_right_once),
        _ => 2,
    };
    let cyclic_copy = |at| {
        cyclic_copy.filter(|_| rank == at).map(|guilty| (Cause::CyclicCopy, Culprit::Write(guilty)))
    };
    let symptoms = [
        cyclic_copy(0),
        stale_back_edge,
        inquiry.lost_pass_through(checker),
        cyclic_copy(1),
        inquiry.wrong_constant(),
        inquiry.never_stored(),
        inquiry.overwritten(),
        cyclic_copy(2),
    ];
    let mut symptoms = symptoms.into_iter().flatten();
    let (cause, culprit) = symptoms.next().unwrap_or_else(|| inquiry.missing_move(checker));
    let path =
        [Function::ENTRY].into_iter().chain(history.crossings.iter().map(|edge| edge.to)).collect();
    Diagnosis {
        reading,
        cause,
        culprit,
        filled_by: inquiry.carriers[0].filled_by,
        also: symptoms.map(|(cause, _)| cause).collect(),
        path,
    }
}

impl Inquiry<'_> {
    fn carrier_at(&self, time: u32) -> Loc {
        self.carriers[self.carriers.partition_point(|carrier| carrier.until >= time) - 1].loc
    }

    fn name_at(&self, time: u32) -> Var {
        self.names
            [self.names.partition_point(|&(_, since)| since >= time).min(self.names.len() - 1)]
        .0
    }

    /// The edges that the expected value had to cross.
    fn crossings(&self) -> &[Crossing] {
        let (all, born) = (&self.history.crossings, self.names[self.names.len() - 1].1);
        &all[all.partition_point(|edge| edge.time < born)..]
    }

    /// A location that holds the expected value at that time; a slot before a register.
    fn holder(&self, time: u32) -> Option<Loc> {
        self.history
            .writes
            .keys()
            .copied()
            .filter(|&loc| self.history.held(loc, time) == self.reading.expected)
            .max()
    }

    /// The last write that took the expected value out of a carrier before the carrier was read.
    fn loss(&self, carrier: &Carrier) -> Option<Write> {
        let writes = self.history.writes_before(carrier.loc, carrier.until);
        writes.iter().rev().find(|write| write.old == self.reading.expected).copied()
    }

    fn losses(&self) -> impl Iterator<Item = (&Carrier, Write)> {
        self.carriers
            .iter()
            .take(SEARCHED_CARRIERS)
            .filter_map(|carrier| Some((carrier, self.loss(carrier)?)))
    }

    fn missing_copy(&self, edge: Crossing) -> MissingCopy {
        MissingCopy {
            edge,
            var: self.name_at(edge.time),
            to: self.carrier_at(edge.time),
            from: self.holder(edge.time),
        }
    }

    /// Looks among the moves that carried the wrong value, and then, since a second mistake can hide
    /// the first, among all. Returns the move that came too early.
    fn cyclic_copy(&self) -> Option<(Write, Evidence)> {
        let (history, expected) = (self.history, self.reading.expected);
        let spoiled = |reader: &Write| {
            let Effect::Move { from } = reader.effect else { return None };
            let in_run = |write: &&Write| {
                write.run == reader.run
                    && matches!(write.effect, Effect::Move { .. } | Effect::Constant)
            };
            let guilty = history
                .writes_before(from, reader.time)
                .iter()
                .rev()
                .take_while(in_run)
                .find(|write| write.old == expected)?;
            Some((*guilty, guilty.effect == Effect::Move { from: reader.loc }))
        };
        let on_the_way = self
            .carriers
            .iter()
            .filter_map(|carrier| spoiled(&carrier.filled_by?))
            .max_by_key(|found| found.1);
        let found = on_the_way.or_else(|| {
            let writes = || history.writes.values().flatten();
            let last_copy_lost = writes()
                .filter(|write| write.old == expected)
                .map(|write| write.time)
                .max()
                .filter(|_| self.holder(history.now).is_none());
            let is_value_lost = |(guilty, is_swap): &(Write, bool)| {
                guilty.new != expected && (*is_swap || Some(guilty.time) == last_copy_lost)
            };
            writes().filter_map(spoiled).filter(is_value_lost).max_by_key(|found| found.0.time)
        });
        let otherwise = if on_the_way.is_some() { Evidence::OnTheWay } else { Evidence::Elsewhere };
        found.map(|(guilty, is_swap)| (guilty, if is_swap { Evidence::Swap } else { otherwise }))
    }

    /// Also tells whether the value found is an older one of the variable.
    fn stale_back_edge(&self, checker: &mut Checker) -> (Symptom, bool) {
        let (history, back_edges) = (self.history, back_edges(self.claim.function));
        // For each header, when the path entered its loop and when it last came round.
        let (mut arrivals, mut asked) = (FxHashMap::default(), FxHashSet::default());
        let first_crossed = history.crossings.len() - self.crossings().len();
        let stale = history.crossings.iter().enumerate().find_map(|(position, &edge)| {
            if !back_edges.contains(&(edge.from, edge.to)) {
                arrivals.insert(edge.to, [edge.time; 2]);
                return None;
            }
            let earlier = arrivals.get(&edge.to).copied();
            arrivals.insert(edge.to, [earlier.map_or(edge.time, |times| times[0]), edge.time]);
            if position < first_crossed {
                return None;
            }
            if let Some(times) = earlier {
                return times
                    .into_iter()
                    .find_map(|time| self.went_stale(edge, time))
                    .map(|is_older_value| (edge, is_older_value));
            }
            // The path entered this loop from the side, so the header's own way in must tell.
            let (loc, var) = (self.carrier_at(edge.time), self.name_at(edge.time));
            let is_only_wrong_here = asked.insert(edge.to)
                && self.could_be_handed_on(edge)
                && checker.another_edge_delivers(
                    self.claim,
                    edge.code_to,
                    edge.code_from,
                    loc,
                    var,
                );
            is_only_wrong_here.then_some((edge, false))
        });
        (
            stale.map(|(edge, _)| (Cause::StaleBackEdge, Culprit::Edge(self.missing_copy(edge)))),
            stale.is_some_and(|it| it.1),
        )
    }

    /// `Some` if the carrier was right when the path came to the header at `earlier`, and the back
    /// edge has not renewed it. `Some(true)` if it still holds a value of the variable.
    fn went_stale(&self, edge: Crossing, earlier: u32) -> Option<bool> {
        let (history, Reading { expected, found, .. }) = (self.history, self.reading);
        let (loc, var) = (self.carrier_at(edge.time), self.name_at(edge.time));
        // A constant that is loaded after the edge stands for a location that always holds it.
        let is_reloaded = self
            .root()
            .filled_by
            .is_some_and(|write| write.effect == Effect::Constant && write.time > edge.time);
        let (held, entered_with) = (
            if is_reloaded { found } else { history.held(loc, earlier) },
            history.value(var, earlier),
        );
        if entered_with == expected || (held != entered_with && entered_with != Token::Nothing) {
            return None;
        }
        let mut since = history
            .assignments_before(var, edge.time)
            .iter()
            .rev()
            .take_while(|it| it.time > earlier);
        let is_older_value = found == held || since.any(|it| it.token == found);
        (is_older_value || self.holder(edge.time).is_some()).then_some(is_older_value)
    }

    /// Whether a copy on this edge is what the carriers lack. It is not if they had the value and
    /// something else took its place: later on, or earlier and for good.
    fn could_be_handed_on(&self, edge: Crossing) -> bool {
        // Another variable's equal constant is no reason to overlook a clobber.
        let is_constant = matches!(self.reading.expected, Token::Constant(_));
        self.last_loss.is_none_or(|loss| {
            loss.time < edge.time
                && self.holder(edge.time).is_some()
                && !(is_constant && loss.effect == Effect::Clobber)
        })
    }

    fn lost_pass_through(&self, checker: &mut Checker) -> Symptom {
        let function = self.claim.function;
        let mut tried = FxHashSet::default();
        let mut passed_through = self.crossings().windows(2).filter(|pair| {
            let (block, var) = (pair[0].to, self.name_at(pair[0].time));

            self.last_loss.is_none_or(|loss| loss.time < pair[1].time)
                && tried.insert((block, var))
                && function.block_operands(block).iter().all(|operand| operand.var != var)
        });
        let last_resort = passed_through.find(|pair| self.could_be_handed_on(pair[1]))?[1];
        let copy = self.edge_to_blame(checker).unwrap_or_else(|| self.missing_copy(last_resort));
        Some((Cause::LostPassThrough, Culprit::Edge(copy)))
    }

    /// The edge at which the value is still there, but not where the target expects it: one whose
    /// target gets it there over another edge, or else the last.
    fn edge_to_blame(&self, checker: &mut Checker) -> Option<MissingCopy> {
        const SEARCHED: usize = 16;
        let last_loss = self.last_loss.map_or(0, |loss| loss.time);
        let edges =
            self.crossings().iter().rev().take_while(|edge| edge.time > last_loss).take(SEARCHED);
        let copies: Vec<MissingCopy> = edges.map(|&edge| self.missing_copy(edge)).collect();
        let at_a_join = copies.iter().find(|copy| {
            checker.another_edge_delivers(
                self.claim,
                copy.edge.code_to,
                copy.edge.code_from,
                copy.to,
                copy.var,
            )
        });
        at_a_join.or(copies.iter().find(|copy| copy.from.is_some())).copied()
    }

    fn root(&self) -> &Carrier {
        &self.carriers[self.carriers.len() - 1]
    }

    fn wrong_constant(&self) -> Symptom {
        let load = self.root().filled_by.filter(|write| write.effect == Effect::Constant)?;
        // A load that lands on the value destroys it; whether its constant is right is another matter.
        let is_only_source = self.losses().next().is_none()
            || self.history.assignments[&self.reading.var].iter().any(|it| it.token == load.new);
        is_only_source.then_some((Cause::WrongConstant, Culprit::Write(load)))
    }

    fn never_stored(&self) -> Symptom {
        let slot = self.carriers.iter().find(|carrier| carrier.loc.is_slot())?;
        let was_stored = self.losses().any(|(carrier, _)| carrier.loc.is_slot());
        let is_a_slot = self.claim.storage == crate::code::Storage::Machine;
        (is_a_slot
            && !was_stored
            && slot.filled_by.is_none_or(|store| store.time < self.names[self.names.len() - 1].1))
        .then_some((Cause::NeverStored, Culprit::Unfilled(slot.loc)))
    }

    fn overwritten(&self) -> Symptom {
        let (_, loss) =
            self.losses().max_by_key(|(carrier, loss)| (carrier.loc.is_slot(), loss.time))?;
        let is_call = matches!(self.claim.code.steps[loss.step], Step::Inst { origin, .. } if self.claim.function.op(origin).callee().is_some());
        let cause = match loss.effect {
            _ if loss.loc.is_slot() && self.claim.storage == crate::code::Storage::Machine => {
                Cause::SlotReused
            }
            _ if is_call => Cause::DestroyedByCall,
            Effect::Clobber => Cause::Clobbered,
            Effect::Def | Effect::Undef => Cause::OverwrittenByDef,
            Effect::Move { .. } | Effect::Constant | Effect::Overlap => Cause::OverwrittenByMove,
        };
        Some((cause, Culprit::Write(loss)))
    }

    fn missing_move(&self, checker: &mut Checker) -> (Cause, Culprit) {
        let born = self.names[self.names.len() - 1].1;
        let awaited_in = self.carrier_at(born + 1);
        (
            Cause::MissingMove,
            self.edge_to_blame(checker).map_or(Culprit::Unfilled(awaited_in), Culprit::Edge),
        )
    }
}

/// The edges that lead to a block still open in a depth-first search.
fn back_edges(function: &Function) -> FxHashSet<(Block, Block)> {
    let (mut seen, mut open) =
        (vec![false; function.block_count()], vec![false; function.block_count()]);
    let (mut found, mut stack) = (FxHashSet::default(), vec![(Function::ENTRY, 0)]);
    while let Some((block, taken)) = stack.pop() {
        let next = function.successors(block).get(taken);
        (seen[block.index()], open[block.index()]) = (true, next.is_some());
        let Some(&next) = next else { continue };
        stack.push((block, taken + 1));
        if open[next.index()] {
            found.insert((block, next));
        } else if !seen[next.index()] {
            stack.push((next, 0));
        }
    }
    found
}
