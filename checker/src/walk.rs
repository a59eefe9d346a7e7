//! The transfer rules. Both sides run forwards, in step at their opaque instructions.
//!
//! | Statement | Before allocation | After allocation |
//! |---|---|---|
//! | use of an opaque instruction | gives the value expected | gives the value found, in its phase |
//! | result of an opaque instruction | a new value for each lane | the same new value |
//! | the same, on an edge that withholds it | unchanged | lost |
//! | result of a pure instruction | a term of its opcode and inputs | likewise |
//! | target of a move or an argument | what its source held | likewise |
//! | zeroed cell | zero | zero |
//! | clobbered or destroyed cell | undefined | lost |
//!
//! The phases are those that [`Builder`](crate::Builder) lists. `goals` compares what is found with
//! what is expected. Between two opaque instructions each side runs by itself, through any jumps,
//! which is why blocks may come and go.

use crate::answer::{Fault, Side};
use crate::constraints::{Constraints, check_edge};
use crate::function::{Detail, Kind, Role, View};
use crate::location::Location;
use crate::machine::Choices;
use crate::state::{State, Term, Value};
use crate::survey::Job;
use crate::table::refill;
use Side::{After, Before};
use alloc::boxed::Box;
use alloc::vec::Vec;

/// The positions of a statement before allocation and of one after it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Point(pub u32, pub u32);

pub enum Halt {
    /// One side at least is at the start of a block with several entries.
    Join(Point),
    /// Both are at an instruction with this many edges, which has run but for writing its results.
    Branch(Point, u32),
    Stop,
}

/// A fault other than a wrong value, and the position of its statement after allocation.
pub struct Flaw(pub u32, pub Fault);

/// One lane of one use, by its positions after allocation.
#[derive(Clone, Copy)]
pub struct Read {
    pub at: Point,
    pub operand: u32,
    pub lane: u16,
    pub found: Value,
    pub expected: Value,
}

pub trait Watcher {
    fn read(&mut self, job: &Job, state: &mut State, read: Read);

    /// The function after allocation has entered this block.
    fn enter(&mut self, _block: u32) {}
}

#[derive(Default)]
pub struct Walker {
    pub state: State,
    constraints: Constraints,
    /// The lanes that a copy or a pure instruction has read, in the order of its operands.
    inputs: Vec<Value>,
    /// For each operand of a branch, whether the edge at hand withholds it. Empty if none.
    withheld: Vec<bool>,
}

fn flaw(at: u32) -> impl Fn(Fault) -> Box<Flaw> {
    move |fault| Box::new(Flaw(at, fault))
}

#[cold]
fn changed(job: &Job, at: Point) -> Box<Flaw> {
    flaw(at.1)(Fault::Changed { expected: job.site(Before, at.0) })
}

impl Walker {
    /// Runs from a point until there is more than one way on, or more than one way in.
    pub fn run(
        &mut self,
        job: &Job,
        mut at: Point,
        watcher: &mut impl Watcher,
    ) -> Result<Halt, Box<Flaw>> {
        loop {
            at.0 = self.run_alone(job, Before, at.0, watcher)?;
            at.1 = self.run_alone(job, After, at.1, watcher)?;
            match (job.before().kind(at.0), job.after().kind(at.1)) {
                (Kind::Opaque, Kind::Opaque) => {}
                (Kind::Block, Kind::Block) => return Ok(Halt::Join(at)),
                (Kind::Block, _) if !spins(job, Before, at.0) => return Ok(Halt::Join(at)),
                (_, Kind::Block) if !spins(job, After, at.1) => return Ok(Halt::Join(at)),
                (Kind::Stop, Kind::Stop) => {
                    if job.after().kind(at.1 - 1) != Kind::Edge {
                        self.ask(job, at.1, watcher);
                    }
                    return Ok(Halt::Stop);
                }
                _ => return Err(changed(job, at)),
            }
            let (before, after) = (job.before().view(at.0), job.after().view(at.1));
            let edges = job.before().edges_of(at.0);
            if edges != job.after().edges_of(at.1) {
                return Err(changed(job, at));
            }
            self.begin_opaque(job, before, after, edges > 0, watcher)?;
            if edges > 0 {
                return Ok(Halt::Branch(at, edges));
            }
            self.withheld.clear();
            self.finish_opaque(job, before, after);
            at = Point(at.0 + 1, at.1 + 1);
        }
    }

    /// The point just past a `Halt::Join`.
    pub fn cross(job: &Job, join: Point, watcher: &mut impl Watcher) -> Point {
        let after = job.after().statements[join.1 as usize];
        if after.kind == Kind::Block {
            watcher.enter(after.number);
        }
        let enters = |kind| u32::from(kind == Kind::Block);
        Point(join.0 + enters(job.before().kind(join.0)), join.1 + enters(after.kind))
    }

    /// Leaves a `Halt::Branch` by one of its edges, or goes on if `choice` is their number.
    pub fn choose(
        &mut self,
        job: &Job,
        branch: Point,
        choice: u32,
        watcher: &mut impl Watcher,
    ) -> Result<Point, Box<Flaw>> {
        let (before, after) = (job.before().view(branch.0), job.after().view(branch.1));
        let next = Point(branch.0 + 1 + choice, branch.1 + 1 + choice);
        self.withheld.clear();
        self.state.steps += (1 + after.operands.len() + after.details.len()) as u64;
        if job.after().kind(next.1) != Kind::Edge {
            self.finish_opaque(job, before, after);
            return Ok(next);
        }
        let edges = [job.before().view(next.0), job.after().view(next.1)];
        check_edge(job, edges[0], edges[1]).map_err(flaw(next.1))?;
        for &detail in edges[0].details.iter().chain(edges[1].details) {
            if let Detail::Withhold(operand) = detail {
                if self.withheld.is_empty() {
                    refill(&mut self.withheld, after.operands.len(), false);
                }
                self.withheld[operand as usize] = true;
            }
        }
        self.finish_opaque(job, before, after);
        self.execute(job, Before, edges[0])?;
        self.execute(job, After, edges[1])?;
        self.ask(job, next.1, watcher);
        let [before, after] = [Before, After].map(|side| {
            job.blocks[side as usize][edges[side as usize].statement.number as usize].start
        });
        Ok(Point(before, after))
    }

    /// Runs one side up to an opaque instruction, a stop, or a block with several entries.
    #[inline(always)]
    fn run_alone(
        &mut self,
        job: &Job,
        side: Side,
        mut at: u32,
        watcher: &mut impl Watcher,
    ) -> Result<u32, Box<Flaw>> {
        let (function, blocks) = (job.functions[side as usize], job.blocks[side as usize]);
        loop {
            let statement = &function.statements[at as usize];
            self.state.steps += 1;
            match statement.kind {
                Kind::Block if blocks[statement.number as usize].entries > 1 => return Ok(at),
                Kind::Block if side == After => watcher.enter(statement.number),
                Kind::Block => {}
                Kind::Copy | Kind::Pure | Kind::Jump => {
                    self.execute(job, side, function.view(at))?
                }
                Kind::Opaque | Kind::Edge | Kind::Stop => return Ok(at),
            }
            if statement.kind == Kind::Jump {
                if side == After {
                    self.ask(job, at, watcher);
                }
                at = blocks[statement.number as usize].start;
            } else {
                at += 1;
            }
        }
    }

    /// Control leaves a block after allocation by this statement.
    #[inline]
    fn ask(&mut self, job: &Job, at: u32, watcher: &mut impl Watcher) {
        let Some(question) = job.question else { return };
        let block = job.blocks[After as usize][question.block as usize];
        if (block.start..=block.end).contains(&at) {
            self.compare(job, Point(0, at), 0, question.variable, question.location, watcher);
        }
    }

    #[inline(always)]
    fn compare(
        &mut self,
        job: &Job,
        at: Point,
        operand: u32,
        variable: Location,
        location: Location,
        watcher: &mut impl Watcher,
    ) {
        for lane in job.lanes(location) {
            let expected = self.state.get(job.cell(Before, variable, lane));
            let found = self.state.get(job.cell(After, location, lane));
            watcher.read(job, &mut self.state, Read { at, operand, lane, found, expected });
            self.state.steps += 1;
        }
    }

    /// Phases 1 to 4 of an opaque instruction.
    #[inline(always)]
    fn begin_opaque(
        &mut self,
        job: &Job,
        before: View,
        after: View,
        has_edges: bool,
        watcher: &mut impl Watcher,
    ) -> Result<(), Box<Flaw>> {
        let at = Point(before.at, after.at);
        let key = |it: View| (it.statement.number, it.statement.immediate, it.operands.len());
        let pairs = || before.operands.iter().zip(after.operands);
        let (mut is_same, mut roles) = (key(before) == key(after), 0);
        for (old, new) in pairs() {
            is_same &= (old.role == new.role) & (old.location.lanes == new.location.lanes);
            roles |= 1 << new.role as u32;
        }
        if !is_same {
            return Err(changed(job, at));
        }
        self.constraints.check(job, after, Some(before)).map_err(flaw(after.at))?;
        self.state.steps += (before.details.len() + after.details.len()) as u64;
        let has = |role| roles >> role as u32 & 1 == 1;
        let mut read = |walker: &mut Self, role| {
            for ((old, new), operand) in pairs().zip(0..) {
                if new.role == role && job.question.is_none() {
                    walker.compare(job, at, operand, old.location, new.location, watcher);
                }
            }
        };
        self.lose_details(job, after, before.details, true);
        if has(Role::EarlyResult) {
            self.lose_results(job, after, Role::EarlyResult);
        }
        read(self, Role::EarlyUse);
        self.lose_details(job, after, before.details, false);
        // Otherwise the results are written before anything could notice.
        if has(Role::LateUse) || has_edges {
            self.lose_results(job, after, Role::LateResult);
            read(self, Role::LateUse);
        }
        self.undefine(job, before);
        Ok(())
    }

    /// Phase 5 of an opaque instruction.
    #[inline(always)]
    fn finish_opaque(&mut self, job: &Job, before: View, after: View) {
        self.write_zeroes(job, Before, before);
        self.write_zeroes(job, After, after);
        for ((old, new), operand) in before.operands.iter().zip(after.operands).zip(0..) {
            if new.role.is_written() && !self.is_withheld(operand) {
                for lane in job.lanes(new.location) {
                    let value = self.state.new_result();
                    self.state.set(job.cell(Before, old.location, lane), value, before.at);
                    self.state.set(job.cell(After, new.location, lane), value, after.at);
                }
            }
        }
    }

    fn is_withheld(&self, operand: u32) -> bool {
        self.withheld.get(operand as usize) == Some(&true)
    }

    /// Runs a statement that is not opaque.
    #[inline(always)]
    fn execute(&mut self, job: &Job, side: Side, view: View) -> Result<(), Box<Flaw>> {
        let is_plain = view.details.is_empty() && !job.has_stray_slots;
        match view.operands {
            [] if is_plain => {}
            // By far the most usual statement, for which the phases come to this.
            [to, from]
                if is_plain
                    && to.role == Role::Target
                    && (to.within, from.within) == (Choices::ANY, Choices::ANY)
                    && job.lanes(to.location).len() == 1 =>
            {
                let value = self.state.get(job.cell(side, from.location, 0));
                self.state.set(job.cell(side, to.location, 0), value, view.at);
            }
            _ => {
                if side == After {
                    self.constraints.check(job, view, None).map_err(flaw(view.at))?;
                }
                self.execute_in_phases(job, side, view)
            }
        }
        Ok(())
    }

    fn execute_in_phases(&mut self, job: &Job, side: Side, view: View) {
        self.withheld.clear();
        self.inputs.clear();
        if side == After {
            self.lose_details(job, view, &[], true);
            self.lose_results(job, view, Role::EarlyResult);
        }
        self.read_inputs(job, side, view, false);
        if side == After {
            self.lose_details(job, view, &[], false);
        }
        if view.operands.iter().any(|operand| operand.role == Role::LateUse) {
            if side == After {
                self.lose_results(job, view, Role::LateResult);
            }
            self.read_inputs(job, side, view, true);
        }
        if side == Before {
            self.undefine(job, view);
        }
        self.write_zeroes(job, side, view);
        self.state.steps += (self.inputs.len() + view.details.len()) as u64;
        if view.statement.kind == Kind::Pure {
            return self.write_terms(job, side, view);
        }
        let mut next = 0;
        for target in view.operands.iter().step_by(2) {
            for lane in job.lanes(target.location) {
                self.state.set(job.cell(side, target.location, lane), self.inputs[next], view.at);
                next += 1;
            }
        }
    }

    /// Reads all inputs, or else the late ones once more.
    #[inline]
    fn read_inputs(&mut self, job: &Job, side: Side, view: View, only_late: bool) {
        let mut next = 0;
        for input in view.operands.iter().filter(|operand| !operand.role.is_written()) {
            for lane in job.lanes(input.location) {
                let value = self.state.get(job.cell(side, input.location, lane));
                if !only_late {
                    self.inputs.push(value);
                } else if input.role == Role::LateUse {
                    self.inputs[next] = value;
                }
                next += 1;
            }
        }
    }

    fn write_terms(&mut self, job: &Job, side: Side, view: View) {
        let (opcode, immediate) = (view.statement.number, view.statement.immediate);
        let mut whole = self.state.value_of(Term::Operation { opcode, immediate });
        let inputs = view.operands.iter().filter(|operand| !operand.role.is_written());
        let widths = inputs.flat_map(|it| job.lanes(it.location).map(|_| it.location.lanes));
        for (&input, width) in self.inputs.iter().zip(widths) {
            whole = self.state.value_of(Term::Apply { to: whole, input, width });
        }
        let results = view.operands.iter().filter(|operand| operand.role.is_written());
        for (operand, result) in results.zip(0..) {
            for lane in job.lanes(operand.location) {
                let value = match (result, lane) {
                    (0, 0) => whole,
                    _ => self.state.value_of(Term::Lane { of: whole, result, lane }),
                };
                self.state.set(job.cell(side, operand.location, lane), value, view.at);
            }
        }
    }

    #[inline]
    fn fill(&mut self, job: &Job, side: Side, location: Location, value: Value, by: u32) {
        (0..location.lanes)
            .for_each(|lane| self.state.set(job.cell(side, location, lane), value, by));
    }

    #[inline]
    fn lose_results(&mut self, job: &Job, after: View, role: Role) {
        for result in after.operands.iter().filter(|operand| operand.role == role) {
            self.fill(job, After, result.location, Value::LOST, after.at);
        }
    }

    /// What phase 1 or phase 3 takes away beside the results.
    #[inline(always)]
    fn lose_details(&mut self, job: &Job, after: View, inherited: &[Detail], is_early: bool) {
        for &detail in inherited {
            if let (Detail::EarlyClobber(location), true) | (Detail::LateClobber(location), false) =
                (detail, is_early)
            {
                self.fill(job, After, location, Value::LOST, after.at);
            }
        }
        for &detail in after.details {
            let comes_early = match detail {
                Detail::EarlyClobber(_) => true,
                Detail::Zero(_, result) => after
                    .operands
                    .get(result as usize)
                    .is_some_and(|it| it.role == Role::EarlyResult),
                _ => false,
            };
            if let Some(location) = detail.location().filter(|_| comes_early == is_early) {
                self.fill(job, After, location, Value::LOST, after.at);
            }
        }
    }

    #[inline(always)]
    fn undefine(&mut self, job: &Job, before: View) {
        for &detail in before.details {
            if let Detail::EarlyClobber(it) | Detail::LateClobber(it) | Detail::Destroy(it) = detail
            {
                self.fill(job, Before, it, Value::UNDEFINED, before.at);
            }
        }
    }

    #[inline(always)]
    fn write_zeroes(&mut self, job: &Job, side: Side, view: View) {
        for &detail in view.details {
            if let Detail::Zero(location, result) = detail
                && !self.is_withheld(result)
            {
                self.fill(job, side, location, Value::ZERO, view.at);
            }
        }
    }
}

fn spins(job: &Job, side: Side, start: u32) -> bool {
    let number = job.functions[side as usize].statements[start as usize].number;
    job.blocks[side as usize][number as usize].spins
}
