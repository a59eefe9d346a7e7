//! Replays the path to a failure, to name its blocks and the guilty write.

use crate::answer::{Culprit, Error, Fault, Limit, Path, Side, Unsupported, Write, Wrong};
use crate::function::{Detail, Kind, Role};
use crate::goals::{Asker, DEPTH, Goal, Reason, Unmet};
use crate::graph::{ENTRY, Graph};
use crate::location::Location;
use crate::prover::{Failure, Prover};
use crate::state::{State, Value};
use crate::survey::Job;
use crate::walk::{Flaw, Halt, Point, Read, Walker, Watcher};
use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;

#[cold]
pub fn explain(job: &Job, prover: &mut Prover, failure: Failure) -> Error {
    let wrong = match failure {
        Failure::Flaw(flaw, turn) => Ok(explain_flaw(job, prover, *flaw, turn)),
        Failure::Broken(reason) => explain_value(job, prover, reason),
        Failure::Limit(limit) => Err(limit),
    };
    wrong.map_or_else(|limit| Unsupported::Limit(limit).into(), |it| Error::Wrong(Box::new(it)))
}

#[derive(Default)]
struct Recorder {
    path: Path,
    /// The position and the operand of the use that is wanted.
    wanted: Option<(u32, u32)>,
    /// The lanes of its last read, and the numbers of changes and of blocks until then.
    lanes: Vec<Read>,
    changes: usize,
    blocks: usize,
}

impl Watcher for Recorder {
    fn read(&mut self, _: &Job, state: &mut State, read: Read) {
        if self.wanted == Some((read.at.1, read.operand)) {
            self.lanes.truncate(read.lane.into());
            self.lanes.push(read);
            (self.changes, self.blocks) = (state.changes.len(), self.path.blocks.len());
        }
    }

    fn enter(&mut self, block: u32) {
        self.path.blocks.push(block);
    }
}

/// Adds the turns from the start of a region up to this one.
fn add_turns(graph: &Graph, region: u32, mut turn: u32, turns: &mut Vec<Option<u32>>) {
    let (first, start) = (turns.len(), graph.regions[region as usize].turn);
    while turn != start {
        turns.push(graph.turns[turn as usize].choice);
        turn = graph.turns[turn as usize].previous;
    }
    // The entry is no join.
    turns.extend((region != ENTRY).then_some(None));
    turns[first..].reverse();
}

/// Runs from the entry through the turns, and on to the next halt or flaw. Nothing is forgotten at
/// a join, so all values are in terms of the entry.
fn replay(
    job: &Job,
    walker: &mut Walker,
    turns: &[Option<u32>],
    recorder: &mut Recorder,
) -> Result<(), Limit> {
    walker.state.reset(2 * job.cells);
    let mut halt = walker.run(job, Point(0, 0), recorder);
    for (count, &turn) in (1..).zip(turns) {
        let start = match (halt, turn) {
            (Ok(Halt::Join(join)), None) => Ok(Walker::cross(job, join, recorder)),
            (Ok(Halt::Branch(branch, edges)), Some(choice)) => {
                recorder.path.choices.push((choice < edges).then_some(choice));
                walker.choose(job, branch, choice, recorder)
            }
            _ => unreachable!("the prover took these turns at these halts"),
        };
        halt = start.and_then(|start| walker.run(job, start, recorder));
        let cost = walker.state.afford(job.limits, count + recorder.path.blocks.len());
        cost.inspect_err(|_| recorder.path.is_cut_short = true)?;
    }
    Ok(())
}

fn explain_flaw(job: &Job, prover: &mut Prover, flaw: Flaw, turn: u32) -> Wrong {
    let (mut turns, mut recorder) = (Vec::new(), Recorder::default());
    add_turns(&prover.graph, ENTRY, turn, &mut turns);
    let at = job.site(Side::After, flaw.0);
    if replay(job, &mut prover.walker, &turns, &mut recorder).is_ok() && at.kind == Kind::Block {
        recorder.enter(at.block);
    }
    Wrong { at, fault: flaw.1, path: recorder.path }
}

fn explain_value(job: &Job, prover: &mut Prover, mut reason: Reason) -> Result<Wrong, Limit> {
    let (mut turns, is_certain) = (Vec::new(), !prover.goals.asks_too_much);
    add_turns(&prover.graph, ENTRY, reason.turn, &mut turns);
    let (at, operand, lane) = loop {
        let number = match reason.asker {
            Asker::Use { at, operand, lane } => break (at, operand, lane),
            Asker::Goal(number) => number,
        };
        reason = prover.goals.reasons[number as usize];
        // A replay of more would be over the limit.
        if turns.len() as u64 <= job.limits.records {
            add_turns(
                &prover.graph,
                prover.goals.known.get(number).region,
                reason.turn,
                &mut turns,
            );
        }
    };
    let location = job.after().view(at.1).operands[operand as usize].location;
    let mut recorder = Recorder { wanted: Some((at.1, operand)), ..Recorder::default() };
    let (at, lane, culprit) = match trace(job, prover, &turns, location, &mut recorder) {
        Ok(Some((read, culprit))) => (read.at, read.lane, culprit),
        Err(_) if is_certain => (at, lane, Culprit::Untraced),
        Err(limit) => return Err(limit),
        Ok(None) => {
            debug_assert!(!is_certain, "a goal breaks only if its use is wrong on its path");
            return Err(Limit::Depth(DEPTH));
        }
    };
    let variable = job.before().view(at.0).operands[operand as usize].location;
    let fault = Fault::Value { operand, lane, location, variable, culprit };
    Ok(Wrong { at: job.site(Side::After, at.1), fault, path: recorder.path })
}

/// The first lane of the wanted use that is wrong at the end of these turns, and why.
fn trace(
    job: &Job,
    prover: &mut Prover,
    turns: &[Option<u32>],
    location: Location,
    recorder: &mut Recorder,
) -> Result<Option<(Read, Culprit)>, Limit> {
    replay(job, &mut prover.walker, turns, recorder)?;
    recorder.path.blocks.truncate(recorder.blocks);
    for &read in &recorder.lanes {
        if !is_right(job, prover, read.found, read.expected)? {
            let cell = job.cell(Side::After, location, read.lane);
            return Ok(Some((
                read,
                find_culprit(job, prover, cell, read.expected, recorder.changes)?,
            )));
        }
    }
    Ok(None)
}

/// Compares two values of a replay.
fn is_right(job: &Job, prover: &mut Prover, found: Value, expected: Value) -> Result<bool, Limit> {
    // This spares taking apart each earlier link of a long chain.
    if prover.walker.state.depth(found) < prover.walker.state.depth(expected) {
        return Ok(false);
    }
    // A pair of terms that is known would be passed over, although it may have been wrong.
    prover.goals.clear();
    let reason = Reason { turn: 0, asker: Asker::Goal(0) };
    let goal = Goal { region: ENTRY, found, expected };
    match prover.goals.raise(job, &mut prover.walker.state, goal, reason) {
        Ok(()) => Ok(true),
        Err(Unmet::Broken(_)) => Ok(false),
        Err(Unmet::Limit(limit)) => Err(limit),
    }
}

/// Goes back over the first `changes`, and through the moves that filled the cell, to where the
/// expected value was last overwritten.
fn find_culprit(
    job: &Job,
    prover: &mut Prover,
    cell: u32,
    expected: Value,
    changes: usize,
) -> Result<Culprit, Limit> {
    let (mut watched, mut followed, mut last) = (BTreeSet::from([cell]), Some(cell), None);
    // A source is watched only once its whole statement is behind us, since a swap writes it too.
    let mut source: Option<(u32, u32)> = None;
    for position in (0..changes).rev() {
        let change = prover.walker.state.changes[position];
        if let Some((_, cell)) = source.take_if(|&mut (by, _)| by != change.by) {
            watched.insert(cell);
            followed = Some(cell);
        }
        if !watched.contains(&change.cell) {
            continue;
        }
        if is_right(job, prover, change.old, expected)? {
            return Ok(Culprit::Overwrote(describe_write(job, change.by, change.cell)));
        }
        if followed.take_if(|cell| *cell == change.cell).is_some() {
            last = last.or(Some(change));
            let moved = move_into(job, change.by, change.cell);
            source = moved.map(|(from, lane)| (change.by, job.cell(Side::After, from, lane)));
        }
    }
    Ok(last.map_or(Culprit::Unwritten, |it| Culprit::Wrote(describe_write(job, it.by, it.cell))))
}

fn lane_of(job: &Job, location: Location, cell: u32) -> Option<u16> {
    (0..location.lanes).rfind(|&lane| job.cell(Side::After, location, lane) == cell)
}

/// The source and the lane that a statement moves into a cell.
fn move_into(job: &Job, at: u32, cell: u32) -> Option<(Location, u16)> {
    let moves = job.after().view(at).operands.chunks(2).filter(|it| it[0].role == Role::Target);
    moves.into_iter().find_map(|it| Some((it[1].location, lane_of(job, it[0].location, cell)?)))
}

fn describe_write(job: &Job, at: u32, cell: u32) -> Write {
    let view = job.after().view(at);
    let results = view.operands.iter().filter(|it| it.role.is_written()).map(|it| it.location);
    // A clobber may be stated before allocation alone, and any that has the cell names it well.
    let inherited = job.before().all_details.iter().filter_map(|&detail| match detail {
        Detail::EarlyClobber(location) | Detail::LateClobber(location) => Some(location),
        _ => None,
    });
    let mut written =
        results.chain(view.details.iter().filter_map(|it| it.location())).chain(inherited);
    let location = written.find(|&location| lane_of(job, location, cell).is_some());
    Write {
        at: job.site(Side::After, at),
        location: location.expect("a statement writes only what it names"),
        source: move_into(job, at, cell).map(|(source, _)| source),
    }
}
