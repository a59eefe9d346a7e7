//! Proves that every use finds the expected value on every path.
//!
//! Each region is walked once, forwards, from a state in which nothing is known. That settles most
//! uses, and leaves goals open at the region's start. These then go backwards: at each exit into
//! the region, its cells are replaced by what they hold there, and the goal is raised again.
//!
//! Goals do not affect each other and nothing is merged, so the proof is exact: a goal breaks if and
//! only if some path reads a wrong value, and its chain of reasons is such a path. The exception is
//! a term that grows without end, for which see `goals`.

use crate::answer::Limit;
use crate::function::Kind;
use crate::goals::{Asker, Goal, Goals, Reason, Unmet};
use crate::graph::{END, ENTRY, Graph};
use crate::history::History;
use crate::shortcuts::Shortcuts;
use crate::state::{LOOKUP_STEPS, State, Value};
use crate::survey::Job;
use crate::walk::{Flaw, Halt, Point, Read, Walker, Watcher};
use alloc::boxed::Box;
use alloc::vec::Vec;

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
    pub goals: Goals,
    pub graph: Graph,
    history: History,
    shortcuts: Shortcuts,
    pending: Vec<Pending>,
    /// The cells whose changes the last exit had, and that have since been undone.
    undone: Vec<u32>,
}

/// Raises a goal for each read, until one is not met.
struct Raiser<'a> {
    goals: &'a mut Goals,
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
        let goal = Goal { region: self.region, found: read.found, expected: read.expected };
        let asker = Asker::Use { at: read.at, operand: read.operand, lane: read.lane };
        if let Err(unmet) = self.goals.raise(job, state, goal, Reason { turn: self.turn, asker }) {
            *self.unmet = Some(unmet);
        }
    }
}

impl Prover {
    pub fn prove(&mut self, job: &Job) -> Result<(), Failure> {
        self.walker.state.reset(2 * job.cells);
        self.graph.reset(2 * job.cells);
        self.goals.clear();
        self.pending.clear();
        // A broken goal waits until all is walked, since a flaw is the plainer thing to report.
        let (mut unmet, mut region) = (None, ENTRY);
        while (region as usize) < self.graph.regions.len() {
            match self.walk_region(job, region, &mut unmet) {
                Err(Failure::Limit(_)) if unmet.is_some() => break,
                result => result?,
            }
            region += 1;
        }
        if let Some(unmet) = unmet {
            return Err(unmet.into());
        }
        if self.goals.known.len() > 0 {
            self.graph.sort();
            self.history.fill(&self.graph, 2 * job.cells);
            self.shortcuts.fill(&self.graph);
        }
        // Oldest first, so that a short wrong path is found before a long one.
        let mut number = 0;
        while (number as usize) < self.goals.known.len() {
            self.carry_back(job, number)?;
            self.afford(job)?;
            number += 1;
        }
        self.goals.given_up.map_or(Ok(()), |limit| Err(Failure::Limit(limit)))
    }

    #[inline]
    fn afford(&self, job: &Job) -> Result<(), Failure> {
        let records = self.graph.records() + self.goals.known.len();
        self.walker.state.afford(job.limits, records).map_err(Failure::Limit)
    }

    fn walk_region(
        &mut self,
        job: &Job,
        region: u32,
        unmet: &mut Option<Unmet>,
    ) -> Result<(), Failure> {
        self.walker.state.undo(0);
        self.undone.clear();
        // The last exit had the first `shared` changes too.
        let (mut turn, mut way, mut shared) = (self.graph.regions[region as usize].turn, None, 0);
        loop {
            let raiser = &mut Raiser { goals: &mut self.goals, unmet, region, turn };
            let start = match way {
                Some((branch, choice)) => self.walker.choose(job, branch, choice, raiser),
                None if region == ENTRY => Ok(Point(0, 0)),
                None => Ok(Walker::cross(job, self.graph.starts.get(region), raiser)),
            };
            let halt = start.and_then(|start| self.walker.run(job, start, raiser));
            let state = &self.walker.state;
            match halt.map_err(|flaw| Failure::Flaw(flaw, turn))? {
                Halt::Join(join) => {
                    let changed = state.changes[shared..].iter().map(|change| change.cell);
                    let cells = self.undone.drain(..).chain(changed);
                    self.graph.add_exit(region, join, turn, cells.map(|it| (it, state.get(it))));
                    shared = state.changes.len();
                }
                Halt::Branch(branch, edges) => {
                    let stops = job.before().kind(branch.0 + 1 + edges) == Kind::Stop
                        && job.after().kind(branch.1 + 1 + edges) == Kind::Stop;
                    let (choices, changes) = (0..edges + u32::from(!stops), state.changes.len());
                    let pending = |choice| Pending { branch, choice, changes, turn };
                    self.pending.extend(choices.rev().map(pending));
                }
                Halt::Stop => {}
            }
            self.afford(job)?;
            let Some(next) = self.pending.pop() else { return Ok(()) };
            if next.changes < shared {
                self.undone.extend(state.changes[next.changes..shared].iter().map(|it| it.cell));
                shared = next.changes;
            }
            self.walker.state.undo(next.changes);
            turn = self.graph.add_turn(next.turn, Some(next.choice));
            way = Some((next.branch, next.choice));
        }
    }

    /// Raises the goal with this number wherever it comes from.
    #[inline]
    fn carry_back(&mut self, job: &Job, number: u32) -> Result<(), Unmet> {
        let Self { walker: Walker { state, .. }, goals, graph, history, shortcuts, .. } = self;
        let (goal, asker) = (goals.known.get(number), Asker::Goal(number));
        if goal.is_taken_apart() {
            return Ok(());
        }
        let region = &graph.regions[goal.region as usize];
        let mut quiet = 0..END;
        let is_small = [goal.found, goal.expected].into_iter().all(|value| {
            state.visit_cells(value, &mut |cell| {
                let ranks = history.quiet_ranks(cell, region.rank);
                quiet = quiet.start.max(ranks.start)..quiet.end.min(ranks.end);
            })
        });
        let farthest = shortcuts.farthest(region.rank, quiet);
        if is_small && farthest != region.rank {
            // Any way from there will do, and the one by which the walk first came is at hand.
            let turn = graph.turns[region.turn as usize].previous;
            let goal = Goal { region: graph.order[farthest as usize], ..goal };
            return goals.raise(job, state, goal, Reason { turn, asker });
        }
        for (exit_number, exit) in graph.entrances(goal.region) {
            let rank = graph.regions[exit.from as usize].rank;
            let there = |cell| history.at_exit(cell, rank, exit_number);
            let found = state.substitute(goal.found, Value::LOST, there);
            let expected = state.substitute(goal.expected, Value::UNBORN, there);
            let goal = Goal { region: exit.from, found, expected };
            goals.raise(job, state, goal, Reason { turn: exit.turn, asker })?;
            state.steps += LOOKUP_STEPS;
        }
        Ok(())
    }
}
