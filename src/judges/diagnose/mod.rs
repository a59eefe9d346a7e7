//! Finds the write that destroyed a value, from the history of a forced run, and names the cause.
//!
//! Going back from the wrong read, moves that only pass the wrong value on are innocent. They end
//! at a location that was filled for some other purpose. If that location had the expected value
//! before, the write that took it out is guilty, and the cause is the kind of that write. If it never
//! had, a move is missing, and the cause says where.

mod cycle;
mod edges;
mod purpose;
mod trail;

pub use edges::{MissingCopy, back_edges};

use super::Cause;
use super::check::{Claim, Prover};
use super::forced::{Assignment, Crossing, Effect, History, Reading, Token, Write};
use crate::code::{Edit, Step, Storage};
use crate::ir::{Block, Function, Inst};
use crate::target::Loc;
use cycle::cycle_broken_by;
use edges::Edges;
use purpose::serves_a_use;
use trail::{Carrier, Trail};

/// A long loop makes the chain of carriers as long as the run.
const SEARCHED_CARRIERS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub enum Culprit {
    /// This write destroyed the value, or put the wrong one in its place.
    Write(Write),
    Edge(MissingCopy),
    /// Nothing ever put the value here.
    Unfilled(Loc),
}

/// The write that took the expected value out of a location where the code then looked for it.
#[derive(Clone, Copy, Debug)]
pub struct Destruction {
    pub write: Write,
    /// Whether a later move of the same run reads that location.
    pub is_too_early: bool,
    /// The length of the cycle that those moves form, if they form one.
    pub cycle: Option<usize>,
    /// Whether nothing rightly reads what it wrote.
    pub is_useless: bool,
    /// Whether the step before it copied the value elsewhere.
    pub follows_a_save: bool,
}

#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub reading: Reading,
    pub cause: Cause,
    pub culprit: Culprit,
    /// This is the culprit too, unless the value had been saved and an edge fails to bring it back.
    pub destruction: Option<Destruction>,
    /// Each write that took the value out of a location on the wrong one's way, guilty or not.
    pub losses: Vec<Destruction>,
    /// The write that made the wrong value, unless it is what the function started with.
    pub source: Option<Write>,
    /// Whether another way into a block of the path brings the value where this one does not.
    pub differs_at_a_join: bool,
    /// Whether a slot lost the value, or was read although the value never came there.
    pub went_wrong_in_a_slot: bool,
    /// Whether the value found is neither poison nor an earlier one of the variable that was defined.
    pub is_of_another_variable: bool,
    /// The last write to the location that was read.
    pub filled_by: Option<Write>,
    /// The source blocks from the entry to the use.
    pub path: Vec<Block>,
    /// How the source made the expected value and then copied it, latest first.
    pub names: Vec<Assignment>,
    /// The edges that the value had to cross, and the instructions that it had to outlive.
    pub crossings: Vec<Crossing>,
    pub outlived: Vec<Inst>,
    /// Whether the value found is an earlier one of a variable that has the expected one.
    pub is_outdated: bool,
}

pub fn diagnose(
    claim: Claim,
    history: &History,
    reading: Reading,
    prover: &mut Prover,
) -> Diagnosis {
    let trail = &Trail::of(history, reading);
    let inquiry = Inquiry::of(claim, trail);
    let direct = inquiry.broken_cycle().or_else(|| inquiry.destruction(inquiry.innocent));
    let since = direct.map_or(0, |direct| direct.write.time);
    let edges = &mut Edges { claim, trail, prover, since };
    let ((cause, culprit), destruction) = match direct {
        Some(direct) if let Some(load) = inquiry.pointless_constant() => {
            ((Cause::WrongConstant, Culprit::Write(load)), Some(direct))
        }
        Some(direct) => {
            let missing = inquiry.missing_restore(direct.write, edges);
            (missing.unwrap_or_else(|| inquiry.blame(direct)), Some(direct))
        }
        None => inquiry.never_arrived(edges),
    };
    edges.since = 0;
    let differs_at_a_join = edges.at_a_join().is_some();
    let had_it = |name: &Assignment| {
        history.assignments_before(name.var, name.time).iter().any(|it| it.token == reading.found)
    };
    let went_wrong_in_a_slot = match direct {
        Some(direct) => inquiry.is_slot(direct.write.loc),
        None => trail.carriers[..=inquiry.innocent].iter().any(|it| inquiry.is_slot(it.loc)),
    };
    let outlived = history.executed.iter().filter(|(time, _)| *time > trail.birth());
    let blocks = history.crossings.iter().map(|edge| edge.to);
    Diagnosis {
        reading,
        cause,
        culprit,
        destruction,
        losses: (0..trail.carriers.len().min(SEARCHED_CARRIERS))
            .filter_map(|at| inquiry.destruction(at))
            .chain(direct)
            .collect(),
        source: trail.root().filled_by,
        went_wrong_in_a_slot,
        differs_at_a_join,
        is_of_another_variable: reading.found != Token::Nothing
            && !trail.names.last().is_some_and(had_it),
        filled_by: trail.carriers[0].filled_by,
        path: [Function::ENTRY].into_iter().chain(blocks).collect(),
        names: trail.names.clone(),
        crossings: trail.crossings().to_vec(),
        outlived: outlived.map(|&(_, inst)| inst).collect(),
        is_outdated: trail.names.iter().take(SEARCHED_CARRIERS).any(had_it),
    }
}

type Blame = (Cause, Culprit);

struct Inquiry<'a> {
    claim: Claim<'a>,
    trail: &'a Trail<'a>,
    /// How many of the latest carriers were filled by moves that only passed the wrong value on.
    innocent: usize,
}

impl<'a> Inquiry<'a> {
    fn of(claim: Claim<'a>, trail: &'a Trail<'a>) -> Self {
        let only_passes_on = |write: Write| {
            matches!(write.effect, Effect::Move { .. })
                && (write.new == Token::Nothing || !serves_a_use(claim, trail.history, write))
        };
        let carriers = trail.carriers.iter().take(SEARCHED_CARRIERS);
        let innocent = carriers.take_while(|it| it.filled_by.is_some_and(only_passes_on)).count();
        Self { claim, trail, innocent }
    }

    fn is_slot(&self, loc: Loc) -> bool {
        loc.is_slot() && self.claim.storage == Storage::Machine
    }

    /// A constant that the allocator loads for no other use was meant to be this value, whatever had
    /// become of the value before.
    fn pointless_constant(&self) -> Option<Write> {
        let load = self.trail.carriers[self.innocent].filled_by?;
        let is_added = matches!(self.claim.code.steps[load.step], Step::Edit(Edit::Const { .. }));
        (is_added && !serves_a_use(self.claim, self.trail.history, load)).then_some(load)
    }

    /// A cycle that is lowered wrongly is guilty even if the value that it moves is never read, and
    /// even if a second one has taken the wrong value elsewhere since.
    fn broken_cycle(&self) -> Option<Destruction> {
        let passing_on = (0..self.innocent).rev().filter_map(|at| self.destruction(at));
        let extinction = || self.trail.extinction().map(|write| self.destruction_by(write, None));
        passing_on
            .chain(std::iter::once_with(extinction).flatten())
            .find(|loss| loss.cycle.is_some())
    }

    /// How the carrier at `position` lost the value, if it did.
    fn destruction(&self, position: usize) -> Option<Destruction> {
        let write = self.trail.loss(&self.trail.carriers[position])?;
        let later = &self.trail.carriers[..position];
        // If the wrong value comes back to this place, then the value was wanted here and not further on.
        let comes_back = later.iter().any(|it| it.loc == write.loc);
        let handed_on = later.last().and_then(|next| next.filled_by).filter(|_| !comes_back);
        Some(self.destruction_by(write, handed_on))
    }

    /// `handed_on` is the move that took the wrong value on from there.
    fn destruction_by(&self, write: Write, handed_on: Option<Write>) -> Destruction {
        let (history, steps) = (self.trail.history, &self.claim.code.steps);
        let is_edit = matches!(steps[write.step], Step::Edit(_));
        let is_later_in_run = |it: &Write| is_edit && it.run == write.run && it.time > write.time;
        let cycle = is_edit.then(|| cycle_broken_by(write, self.claim, history)).flatten();
        // An instruction empties the location of a result before it fills it.
        let mut writes = history.writes[&write.loc].iter().skip_while(|it| it.time < write.time);
        let filling = writes.find(|it| it.new != Token::Nothing).filter(|it| it.step == write.step);
        let previous = steps[write.step.saturating_sub(1)];
        Destruction {
            write,
            is_too_early: cycle.is_some() || handed_on.as_ref().is_some_and(is_later_in_run),
            cycle,
            follows_a_save: matches!(previous, Step::Edit(Edit::Move { from, .. }) if from == write.loc),
            is_useless: filling.is_some_and(|&it| !serves_a_use(self.claim, history, it)),
        }
    }

    fn blame(
        &self,
        Destruction { write, is_too_early, cycle, is_useless, .. }: Destruction,
    ) -> Blame {
        let Claim { function, code, .. } = self.claim;
        let is_call = matches!(code.steps[write.step], Step::Inst { origin, .. } if function.op(origin).callee().is_some());
        // A store and then a reload are no parallel copy, although they stand side by side.
        let filled_in_run =
            |carrier: &&Carrier| carrier.filled_by.is_some_and(|it| it.run == write.run);
        let last_filled = self.trail.carriers.iter().find(filled_in_run);
        let is_reload = self.is_slot(write.loc) && last_filled.is_some_and(|it| !it.loc.is_slot());
        let cause = match write.effect {
            Effect::Overlap => Cause::SlotReused,
            _ if cycle.is_some() || (is_too_early && !is_reload) => Cause::CyclicCopy,
            _ if self.is_slot(write.loc) => Cause::SlotReused,
            _ if is_call => Cause::DestroyedByCall,
            Effect::Constant if is_useless => Cause::WrongConstant,
            Effect::Clobber => Cause::Clobbered,
            Effect::Def | Effect::Undef => Cause::OverwrittenByDef,
            Effect::Move { .. } | Effect::Constant => Cause::OverwrittenByMove,
        };
        (cause, Culprit::Write(write))
    }

    /// A register whose value was saved may serve for something else. The mistake is then on the
    /// edge that does not bring the value back, if another edge into that block does.
    fn missing_restore(&self, loss: Write, edges: &mut Edges) -> Option<Blame> {
        let history = self.trail.history;
        let is_saved_in = |loc: Loc| {
            let last = history.writes_before(loc, loss.time).last();
            last.is_some_and(|write| write.effect == Effect::Move { from: loss.loc })
        };
        let mut saves = self.trail.holders(loss.time).filter(|&loc| is_saved_in(loc)).peekable();
        saves.peek().filter(|_| !self.is_slot(loss.loc))?;
        let copy = edges.at_a_join().filter(|copy| copy.to == loss.loc)?;
        saves.find(|&loc| history.held(loc, copy.edge.time) == self.trail.reading.expected)?;
        Some(self.on_an_edge(copy, edges))
    }

    fn on_an_edge(&self, copy: MissingCopy, edges: &mut Edges) -> Blame {
        match edges.stale_back_edge() {
            Some(stale) => (Cause::StaleBackEdge, Culprit::Edge(stale)),
            None if edges.after_passing_through().is_some() => {
                (Cause::LostPassThrough, Culprit::Edge(copy))
            }
            None => (Cause::MissingMove, Culprit::Edge(copy)),
        }
    }

    /// The value was never where the wrong one came from. The surest evidence comes first.
    fn never_arrived(&self, edges: &mut Edges) -> (Blame, Option<Destruction>) {
        let (trail, source) = (self.trail, &self.trail.carriers[self.innocent]);
        // A result or a constant that nothing reads is moved for its own sake, not for this use.
        let earliest_loss = || (0..self.innocent).rev().find_map(|at| self.destruction(at));
        let is_newer = source.filled_by.is_some_and(|write| write.time > trail.birth());
        let has_no_purpose = source.filled_by.filter(|&write| {
            write.new != Token::Nothing && !serves_a_use(self.claim, trail.history, write)
        });
        let lost_in_slot = earliest_loss().filter(|it| self.is_slot(it.write.loc));
        let is_dead_result = is_newer && has_no_purpose.is_some_and(|it| it.effect == Effect::Def);
        let is_misplaced = is_dead_result || (is_newer && lost_in_slot.is_some());
        if let Some(loss) = earliest_loss().filter(|_| is_misplaced) {
            return (self.blame(loss), Some(loss));
        }
        if let Some(copy) = edges.stale_back_edge().or_else(|| edges.at_a_join()) {
            return (self.on_an_edge(copy, edges), None);
        }
        if let Some(load) = has_no_purpose.filter(|write| write.effect == Effect::Constant) {
            return ((Cause::WrongConstant, Culprit::Write(load)), None);
        }
        // With the value safe in another slot, it is not a store that is missing.
        let latest_loss = (0..self.innocent).find_map(|at| self.destruction(at));
        let is_stored = trail.holders(trail.history.now).any(|loc| self.is_slot(loc));
        if let Some(loss) = latest_loss.filter(|_| is_stored) {
            return (self.blame(loss), Some(loss));
        }
        let awaited_in = trail.carrier_at(trail.birth() + 1);
        let slot = trail.carriers[..=self.innocent].iter().rfind(|it| self.is_slot(it.loc));
        let is_unfilled = |slot: &&Carrier| {
            slot.loc == source.loc || slot.filled_by.is_none_or(|store| store.time < trail.birth())
        };
        if let Some(slot) = slot.filter(is_unfilled) {
            return ((Cause::NeverStored, Culprit::Unfilled(slot.loc)), None);
        }
        if let Some(loss) = earliest_loss() {
            return (self.blame(loss), Some(loss));
        }
        let blame = match edges.last_chance().or_else(|| edges.after_passing_through()) {
            Some(copy) => self.on_an_edge(copy, edges),
            None => (Cause::MissingMove, Culprit::Unfilled(awaited_in)),
        };
        (blame, None)
    }
}
