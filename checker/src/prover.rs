//! Proves that every use finds the expected value on every path.
//!
//! A *region* is a tree of code that begins at the entry or at a join, and ends at further joins.
//! Each is walked once, forwards, from a state in which nothing is known. That settles most uses,
//! and leaves needs open at the region's start. These then go backwards: at each exit into the
//! region, its cells are replaced by what they hold there, and the need is raised again.
//!
//! Needs do not affect each other and nothing is merged, so the proof is exact: a need breaks if and
//! only if some path reads a wrong value, and its chain of reasons is such a path.

use crate::answer::Limit;
use crate::function::Kind;
use crate::needs::{Asker, END, ENTRY, Need, Needs, Reason, Unmet};
use crate::state::{State, Value};
use crate::survey::Job;
use crate::table::Table;
use crate::walk::{Flaw, Halt, Point, Read, Walker, Watcher};
use alloc::boxed::Box;
use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::Range;

pub enum Failure {
    /// With the last turn on the way to it.
    Flaw(Box<Flaw>, u32),
    Broken(Reason),
    Limit(Limit),
}

impl From<Unmet> for Failure {
    fn from(unmet: Unmet) -> Self {
        match unmet {
            Unmet::Broken(reason) => Self::Broken(reason),
            Unmet::Limit(limit) => Self::Limit(limit),
        }
    }
}

/// The turns form a tree, which holds a way from the entry to everything that was walked.
#[derive(Clone, Copy)]
pub struct Turn {
    pub previous: u32,
    /// The choice at a branch, or `None` to cross a join.
    pub choice: Option<u32>,
}

struct Region {
    /// The turn that begins it.
    turn: u32,
    exits: Range<u32>,
    /// The newest exit into it.
    entrance: u32,
    /// Its place in postorder; `END` before the search reaches it.
    rank: u32,
    is_queued: bool,
}

struct Exit {
    from: u32,
    to: u32,
    turn: u32,
    older_entrance: u32,
    /// The state here is that many changes of the region's previous exit, and then `writes`.
    kept: u32,
    writes: Range<u32>,
    /// Needs with lower numbers have been carried through here.
    carried: u32,
}

/// A way out of a branch that is still to be walked.
struct Pending {
    branch: Point,
    choice: u32,
    changes: usize,
    turn: u32,
}

#[derive(Default)]
pub struct Prover {
    pub walker: Walker,
    pub needs: Needs,
    pub turns: Vec<Turn>,
    /// Where each region begins.
    starts: Table<Point>,
    regions: Vec<Region>,
    exits: Vec<Exit>,
    writes: Vec<(u32, Value)>,
    pending: Vec<Pending>,
    /// Regions on the path of the search for a postorder, each with its next exit.
    search: Vec<(u32, u32)>,
    /// Regions by round and rank, so that a loop is gone round before it is begun again.
    queue: BinaryHeap<Reverse<(u32, u32, u32)>>,
}

/// Raises a need for each read, until one is not met.
struct Raiser<'a> {
    needs: &'a mut Needs,
    unmet: &'a mut Option<Unmet>,
    region: u32,
    turn: u32,
}

impl Watcher for Raiser<'_> {
    #[inline(always)]
    fn read(&mut self, job: &Job, state: &mut State, read: Read) {
        if read.found == read.expected || self.unmet.is_some() {
            return;
        }
        let need = Need { region: self.region, found: read.found, expected: read.expected };
        let asker = Asker::Use { at: read.at.1, operand: read.operand };
        if let Err(unmet) = self.needs.raise(job, state, need, Reason { turn: self.turn, asker }) {
            *self.unmet = Some(unmet);
        }
    }
}

impl Prover {
    pub fn prove(&mut self, job: &Job) -> Result<(), Failure> {
        self.walker.state.reset(2 * job.cells);
        self.needs.clear();
        self.turns.clear();
        self.starts.clear();
        self.regions.clear();
        self.exits.clear();
        self.writes.clear();
        self.pending.clear();
        self.queue.clear();
        // No join is at this point, so a loop to the first block gets a region of its own.
        self.region_at(Point(END, END), END);
        // A broken need waits until all is walked, since a flaw is the plainer thing to report.
        let (mut unmet, mut region) = (None, ENTRY);
        while (region as usize) < self.regions.len() {
            match self.walk_region(job, region, &mut unmet) {
                Err(Failure::Limit(_)) if unmet.is_some() => break,
                result => result?,
            }
            region += 1;
        }
        if let Some(unmet) = unmet {
            return Err(unmet.into());
        }
        self.queue_in_postorder();
        while let Some(Reverse((round, _, region))) = self.queue.pop() {
            self.regions[region as usize].is_queued = false;
            let newest = self.needs.newest[region as usize];
            self.carry_back(job, region)?;
            if self.needs.newest[region as usize] != newest {
                self.queue_predecessors(region, round);
            }
        }
        self.needs.given_up.map_or(Ok(()), |limit| Err(Failure::Limit(limit)))
    }

    fn afford(&self, job: &Job) -> Result<(), Failure> {
        let walked = self.turns.len() + self.exits.len() + self.writes.len();
        self.walker
            .state
            .afford(job.limits, walked + self.needs.records.len())
            .map_err(Failure::Limit)
    }

    fn add_turn(&mut self, previous: u32, choice: Option<u32>) -> u32 {
        self.turns.push(Turn { previous, choice });
        self.turns.len() as u32 - 1
    }

    fn region_at(&mut self, start: Point, previous_turn: u32) -> u32 {
        let (region, is_new) = self.starts.insert(start);
        if is_new {
            let turn = self.add_turn(previous_turn, None);
            self.regions.push(Region {
                turn,
                exits: 0..0,
                entrance: END,
                rank: END,
                is_queued: true,
            });
            self.needs.newest.push(END);
        }
        region
    }

    fn walk_region(
        &mut self,
        job: &Job,
        region: u32,
        unmet: &mut Option<Unmet>,
    ) -> Result<(), Failure> {
        self.walker.state.undo(0);
        let (first_exit, mut kept) = (self.exits.len() as u32, 0);
        let (mut turn, mut way) = (self.regions[region as usize].turn, None);
        loop {
            let raiser = &mut Raiser { needs: &mut self.needs, unmet, region, turn };
            let start = match way {
                Some((branch, choice)) => self.walker.choose(job, branch, choice, raiser),
                None if region == ENTRY => Ok(Point(0, 0)),
                None => Ok(Walker::cross(job, self.starts.get(region), raiser)),
            };
            let halt = start.and_then(|start| self.walker.run(job, start, raiser));
            match halt.map_err(|flaw| Failure::Flaw(flaw, turn))? {
                Halt::Join(join) => kept = self.add_exit(region, join, turn, kept),
                Halt::Branch(branch, edges) => {
                    let stops = job.before().kind(branch.0 + 1 + edges) == Kind::Stop
                        && job.after().kind(branch.1 + 1 + edges) == Kind::Stop;
                    let changes = self.walker.state.changes.len();
                    let choices = (0..edges + u32::from(!stops)).rev();
                    self.pending.extend(choices.map(|choice| Pending {
                        branch,
                        choice,
                        changes,
                        turn,
                    }));
                }
                Halt::Stop => {}
            }
            self.afford(job)?;
            let Some(next) = self.pending.pop() else { break };
            self.walker.state.undo(next.changes);
            kept = kept.min(next.changes);
            turn = self.add_turn(next.turn, Some(next.choice));
            way = Some((next.branch, next.choice));
        }
        self.regions[region as usize].exits = first_exit..self.exits.len() as u32;
        Ok(())
    }

    /// Returns how many changes are now on record.
    fn add_exit(&mut self, from: u32, join: Point, turn: u32, kept: usize) -> usize {
        let (to, first_write) = (self.region_at(join, turn), self.writes.len() as u32);
        let changes = &self.walker.state.changes;
        self.writes.extend(changes[kept..].iter().map(|change| (change.cell, change.new)));
        let writes = first_write..self.writes.len() as u32;
        let entrance = &mut self.regions[to as usize].entrance;
        let older_entrance = core::mem::replace(entrance, self.exits.len() as u32);
        self.exits.push(Exit {
            from,
            to,
            turn,
            older_entrance,
            kept: kept as u32,
            writes,
            carried: 0,
        });
        changes.len()
    }

    fn queue_in_postorder(&mut self) {
        let mut rank = 0;
        self.search.push((ENTRY, 0));
        while let Some((region, exit)) = self.search.last_mut() {
            let current = &mut self.regions[*region as usize];
            if *exit == current.exits.end {
                (current.rank, rank) = (rank, rank + 1);
                self.queue.push(Reverse((0, current.rank, *region)));
                self.search.pop();
                continue;
            }
            let to = self.exits[*exit as usize].to;
            *exit += 1;
            let next = &mut self.regions[to as usize];
            if next.rank == END {
                next.rank = 0;
                self.search.push((to, next.exits.start));
            }
        }
    }

    fn queue_predecessors(&mut self, region: u32, round: u32) {
        let Region { mut entrance, rank, .. } = self.regions[region as usize];
        while let Some(exit) = self.exits.get(entrance as usize) {
            let from = &mut self.regions[exit.from as usize];
            if !core::mem::replace(&mut from.is_queued, true) {
                self.queue.push(Reverse((
                    round + u32::from(from.rank <= rank),
                    from.rank,
                    exit.from,
                )));
            }
            entrance = exit.older_entrance;
            self.walker.state.steps += 1;
        }
    }

    /// Raises, at each exit of a region, the needs beyond it that are new there.
    fn carry_back(&mut self, job: &Job, region: u32) -> Result<(), Failure> {
        let Range { start, end } = self.regions[region as usize].exits;
        let has_news =
            |exit: &Exit| (exit.carried..END).contains(&self.needs.newest[exit.to as usize]);
        let exits = &self.exits[start as usize..end as usize];
        let count = exits.iter().rposition(has_news).map_or(0, |last| last + 1);
        self.walker.state.steps += exits.len() as u64;
        for number in (start as usize..).take(count) {
            let (exit, state) = (&mut self.exits[number], &mut self.walker.state);
            state.undo(exit.kept as usize);
            for &(cell, value) in &self.writes[exit.writes.start as usize..exit.writes.end as usize]
            {
                state.set(cell, value, END);
            }
            let carried = core::mem::replace(&mut exit.carried, self.needs.records.len() as u32);
            let mut next = self.needs.newest[exit.to as usize];
            while (carried..END).contains(&next) {
                let beyond = self.needs.known.get(next);
                let found = state.substitute(beyond.found, Value::LOST);
                let expected = state.substitute(beyond.expected, Value::UNBORN);
                let reason = Reason { turn: exit.turn, asker: Asker::Need(next) };
                self.needs.raise(job, state, Need { region, found, expected }, reason)?;
                next = self.needs.records[next as usize].older;
                state.steps += 1;
            }
            self.afford(job)?;
        }
        Ok(())
    }
}
