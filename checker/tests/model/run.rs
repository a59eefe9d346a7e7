//! The slow model: runs both functions along one path after another, phase by phase.
//!
//! It follows the documentation of `Builder`, and shares no code and no idea with the prover. It
//! has no joins and no regions, forgets nothing, and follows every lane.

use crate::code::{Action, CELLS, Code, Extra, Operand, Place, Role, SLOTS, Statement, VARIABLES};
use crate::parts::{Part, Parts};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Undefined,
    Garbage,
    Zero,
    OnEntry(u8),
    Fresh(u32),
    Computed { by: u32, result: u8, lane: u8 },
}

struct Computation {
    key: Action,
    widths: Vec<usize>,
    inputs: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    Value { operand: usize, lane: usize, expected: Value, last_writer: Option<u32> },
    Changed,
    Misplaced,
    Collision,
    OutsideFrame,
    Misaligned,
    CodeOnEdge,
}

#[derive(Clone, Copy)]
struct Side {
    cells: [Value; CELLS],
    block: usize,
    next: usize,
}

/// Where one path has got to.
#[derive(Clone, Copy)]
pub struct Position {
    before: Side,
    after: Side,
    /// The blocks entered after allocation, as a set.
    entered: u128,
}

/// What happened after allocation. It has a meaning only while a single path is run.
#[derive(Default)]
pub struct Diary {
    pub blocks: Vec<u32>,
    /// Who wrote which cell, and what was there.
    pub writes: Vec<(u32, u8, Value)>,
}

pub struct Model<'a> {
    before: &'a Code,
    after: &'a Code,
    computations: Vec<Computation>,
    matched: BTreeSet<(u32, u32)>,
    fresh: u32,
    /// In place of the uses: does this place hold this variable whenever this block is left?
    pub question: Option<(usize, Place, Place)>,
    /// Each with the tag of its statement.
    pub mistakes: Vec<(u32, Mistake)>,
    pub diary: Option<Diary>,
    pub parts: Parts,
    /// A loop that has opaque instructions but no choice is cut off after this many.
    pub patience: usize,
    pub was_cut_off: bool,
}

impl<'a> Model<'a> {
    pub fn new(before: &'a Code, after: &'a Code) -> Self {
        Self {
            before,
            after,
            computations: Vec::new(),
            matched: BTreeSet::new(),
            fresh: 0,
            question: None,
            mistakes: Vec::new(),
            diary: None,
            parts: Parts::default(),
            patience: 24,
            was_cut_off: false,
        }
    }

    /// Runs from the entry to the first choice, if there is one.
    pub fn start(&mut self) -> Option<Position> {
        let side = |code: &Code, unset| {
            let value = |cell| if cell < VARIABLES { Value::OnEntry(cell) } else { unset };
            Side {
                cells: std::array::from_fn(|cell| value(cell as u8)),
                block: code.entry,
                next: 0,
            }
        };
        let before = side(self.before, Value::Undefined);
        let mut at = Position { before, after: side(self.after, Value::Garbage), entered: 0 };
        self.enter(&mut at, self.after.entry as u32);
        self.run_to_choice(at)
    }

    pub fn edges(&self, at: &Position) -> usize {
        self.statements(at).1.edges.len()
    }

    /// Takes an edge, or goes on if there is none with that number, and runs to the next choice.
    pub fn choose(&mut self, mut at: Position, choice: usize) -> Option<Position> {
        let (old, new) = self.statements(&at);
        let Some((old_edge, new_edge)) = old.edges.get(choice).zip(new.edges.get(choice)) else {
            self.finish_opaque(&mut at, &[]);
            return self.run_to_choice(at);
        };
        let extras: Vec<&Extra> = old_edge.extras.iter().chain(&new_edge.extras).collect();
        if extras.iter().any(|extra| matches!(extra, Extra::NoCode)) {
            self.parts.note(Part::NoCode, true);
            let is_code = |ends: &[Operand]| {
                let (to, from) = (ends[0].place.cells(), ends[1].place.cells());
                to != from && to.iter().any(|&cell| cell < VARIABLES)
            };
            if old_edge.action != new_edge.action || new_edge.operands.chunks(2).any(is_code) {
                self.mistakes.push((new_edge.tag, Mistake::CodeOnEdge));
            }
        }
        self.parts.note(Part::EdgeArguments, !old_edge.operands.is_empty());
        let follower = self.before.blocks[at.before.block][at.before.next + 1].action;
        self.parts.note(Part::EdgeFromMiddle, follower != Action::Stop);
        self.finish_opaque(&mut at, &extras);
        self.step_before(&mut at.before, old_edge);
        let left = at.after.block;
        self.step_after(&mut at, new_edge);
        self.ask(&at, left);
        self.run_to_choice(at)
    }

    fn statements(&self, at: &Position) -> (&'a Statement, &'a Statement) {
        let Position { before, after, .. } = at;
        (
            &self.before.blocks[before.block][before.next],
            &self.after.blocks[after.block][after.next],
        )
    }

    fn run_to_choice(&mut self, mut at: Position) -> Option<Position> {
        for _ in 0..self.patience {
            let spins = self.run_to_opaque(&mut at);
            let (old, new) = self.statements(&at);
            self.parts.note(Part::EndlessLoop, spins == (true, true));
            let shape = |it: &Operand| (it.role, it.place.width());
            let is_same = old.action == new.action
                && old.edges.len() == new.edges.len()
                && old.operands.iter().map(shape).eq(new.operands.iter().map(shape));
            if spins != (true, true) && (spins != (false, false) || !is_same) {
                self.mistakes.push((new.tag, Mistake::Changed));
                return None;
            }
            if spins.0 || old.action == Action::Stop {
                let block = &self.after.blocks[at.after.block];
                if !spins.0 && block[..at.after.next].last().is_none_or(|it| it.edges.is_empty()) {
                    self.ask(&at, at.after.block);
                }
                return None;
            }
            self.begin_opaque(&mut at);
            if !old.edges.is_empty() {
                return Some(at);
            }
            self.finish_opaque(&mut at, &[]);
        }
        self.was_cut_off = true;
        None
    }

    /// Tells for each side whether it never gets there, nor to a stop.
    fn run_to_opaque(&mut self, at: &mut Position) -> (bool, bool) {
        let is_idle = |it: &Statement| !matches!(it.action, Action::Opaque(..) | Action::Stop);
        let mut jumps = (0, 0);
        while is_idle(self.statements(at).0) && jumps.0 <= self.before.blocks.len() {
            let statement = self.statements(at).0;
            let is_jump = matches!(statement.action, Action::Jump(_));
            self.parts.note(Part::JumpArguments, is_jump && !statement.operands.is_empty());
            jumps.0 += usize::from(is_jump);
            self.step_before(&mut at.before, statement);
        }
        // A reported path may go round an endless loop once for each block of the other side.
        let rounds = if self.diary.is_some() { self.before.blocks.len() + 2 } else { 1 };
        while is_idle(self.statements(at).1) && jumps.1 <= rounds * self.after.blocks.len() {
            let statement = self.statements(at).1;
            jumps.1 += usize::from(matches!(statement.action, Action::Jump(_)));
            self.step_after(at, statement);
        }
        (jumps.0 > self.before.blocks.len(), jumps.1 > self.after.blocks.len())
    }

    fn step_before(&mut self, side: &mut Side, statement: &Statement) {
        let inputs = self.read_before(side, statement);
        let results = self.results(statement, &inputs);
        for (cell, value) in last_phase(statement, &results, &[]) {
            side.cells[usize::from(cell)] = value;
        }
        side.next += 1;
        if let Action::Edge(block) | Action::Jump(block) = statement.action {
            (side.block, side.next) = (block as usize, 0);
        }
    }

    fn step_after(&mut self, at: &mut Position, statement: &Statement) {
        let inputs = self.read_after(&mut at.after, statement, &[], |_, _, _, _| {});
        let results = self.results(statement, &inputs);
        for (cell, value) in last_phase(statement, &results, &[]) {
            self.write(&mut at.after, statement, cell, value);
        }
        self.parts.note(Part::ParallelCopy, statement.only_moves() && inputs.len() > 2);
        at.after.next += 1;
        if let Action::Edge(block) | Action::Jump(block) = statement.action {
            self.enter(at, block);
        }
    }

    fn enter(&mut self, at: &mut Position, block: u32) {
        (at.after.block, at.after.next) = (block as usize, 0);
        self.parts.note(Part::Loop, at.entered >> block & 1 == 1);
        at.entered |= 1 << block;
        self.diary.iter_mut().for_each(|diary| diary.blocks.push(block));
    }

    fn begin_opaque(&mut self, at: &mut Position) {
        let (old, new) = self.statements(at);
        let wanted = self.read_before(&mut at.before, old);
        self.read_after(&mut at.after, new, &old.extras, |model, operand, lane, found| {
            let (expected, cell) =
                (wanted[operand][lane], new.operands[operand].place.cells()[lane]);
            model.parts.note(Part::ReadsUndefined, expected == Value::Undefined);
            model.parts.note(Part::ReadsZero, expected == Value::Zero);
            model.parts.note(Part::ReadsTerm, matches!(expected, Value::Computed { .. }));
            model.parts.note(Part::ReadsEntryValue, matches!(expected, Value::OnEntry(_)));
            if model.question.is_none() && !model.will_do(found, expected) {
                let writes = model.diary.iter().flat_map(|diary| &diary.writes);
                let last_writer = writes.rev().find(|it| it.1 == cell).map(|it| it.0);
                let mistake = Mistake::Value { operand, lane, expected, last_writer };
                model.mistakes.push((new.tag, mistake));
            }
        });
    }

    fn finish_opaque(&mut self, at: &mut Position, of_edge: &[&Extra]) {
        let (old, new) = self.statements(at);
        self.parts.note(Part::Withheld, of_edge.iter().any(|it| matches!(it, Extra::Withhold(_))));
        let results = self.results(old, &[]);
        for (cell, value) in last_phase(old, &results, of_edge) {
            at.before.cells[usize::from(cell)] = value;
        }
        for (cell, value) in last_phase(new, &results, of_edge) {
            self.write(&mut at.after, new, cell, value);
        }
        at.before.next += 1;
        at.after.next += 1;
    }

    fn ask(&mut self, at: &Position, left: usize) {
        let Some((_, place, variable)) = self.question.filter(|it| it.0 == left) else { return };
        for lane in 0..place.width() {
            let expected = at.before.cells[usize::from(variable.cells()[lane])];
            if !self.will_do(at.after.cells[usize::from(place.cells()[lane])], expected) {
                let mistake = Mistake::Value { operand: 0, lane, expected, last_writer: None };
                self.mistakes.push((0, mistake));
            }
        }
    }

    /// Returns the lanes of each operand, and then undefines what the statement destroys.
    fn read_before(&mut self, side: &mut Side, statement: &Statement) -> Vec<[Value; 3]> {
        let mut inputs = vec![[Value::Undefined; 3]; statement.operands.len()];
        for (operand, lanes) in statement.operands.iter().zip(&mut inputs) {
            for (&cell, lane) in operand.place.cells().iter().zip(lanes) {
                self.parts.note(Part::RegisterBefore, cell < SLOTS);
                *lane = side.cells[usize::from(cell)];
            }
        }
        for extra in &statement.extras {
            if let Extra::Clobber(it) | Extra::EarlyClobber(it) | Extra::Destroy(it) = extra {
                it.cells()
                    .iter()
                    .for_each(|&cell| side.cells[usize::from(cell)] = Value::Undefined);
            }
        }
        inputs
    }

    /// Phases 1 to 4. Returns the lanes of each use, and shows each as it is read.
    fn read_after(
        &mut self,
        side: &mut Side,
        statement: &Statement,
        inherited: &[Extra],
        mut show: impl FnMut(&mut Self, usize, usize, Value),
    ) -> Vec<[Value; 3]> {
        let found = crate::rules::judge(statement, inherited, self.after.frame, &mut self.parts);
        self.mistakes.extend(found.into_iter().map(|mistake| (statement.tag, mistake)));
        let mut inputs = vec![[Value::Garbage; 3]; statement.operands.len()];
        for (is_early, results, uses) in
            [(true, Role::EarlyResult, Role::Use), (false, Role::Result, Role::LateUse)]
        {
            let written = statement.operands.iter().filter(|it| it.role == results);
            let written = written.flat_map(|it| [Some(it.place), it.zeroes]).flatten();
            let own = statement.extras.iter().map(|extra| (extra, true));
            let extras = own.chain(inherited.iter().map(|extra| (extra, false)));
            let others = extras.filter_map(|(extra, is_own)| match *extra {
                Extra::EarlyClobber(place) if is_early => Some(place),
                Extra::Clobber(place) if !is_early => Some(place),
                Extra::Destroy(place) | Extra::Zero(place) if is_own && !is_early => Some(place),
                _ => None,
            });
            for place in written.chain(others) {
                for &cell in place.cells() {
                    self.write(side, statement, cell, Value::Garbage);
                }
            }
            for (number, operand) in statement.operands.iter().enumerate() {
                for (lane, &cell) in operand.place.cells().iter().enumerate() {
                    if operand.role == uses {
                        inputs[number][lane] = side.cells[usize::from(cell)];
                        show(self, number, lane, inputs[number][lane]);
                    }
                }
            }
        }
        inputs
    }

    fn write(&mut self, side: &mut Side, by: &Statement, cell: u8, value: Value) {
        let old = std::mem::replace(&mut side.cells[usize::from(cell)], value);
        self.diary.iter_mut().for_each(|diary| diary.writes.push((by.tag, cell, old)));
    }

    /// The lanes that each operand gets, if it is a result.
    fn results(&mut self, statement: &Statement, inputs: &[[Value; 3]]) -> Vec<[Value; 3]> {
        let operands = &statement.operands;
        if statement.only_moves() {
            return (0..operands.len()).map(|number| inputs[number | 1]).collect();
        }
        if let Action::Opaque(..) = statement.action {
            let mut fresh = |_| {
                self.fresh += 1;
                Value::Fresh(self.fresh)
            };
            return operands.iter().map(|_| std::array::from_fn(&mut fresh)).collect();
        }
        let uses = || operands.iter().zip(inputs).filter(|it| !it.0.role.is_result());
        let widths = uses().map(|it| it.0.place.width()).collect();
        let inputs: Vec<Value> =
            uses().flat_map(|it| &it.1[..it.0.place.width()]).copied().collect();
        self.parts
            .note(if inputs.is_empty() { Part::Constant } else { Part::PureWithInputs }, true);
        let by = self.computations.len() as u32;
        self.computations.push(Computation { key: statement.action, widths, inputs });
        let lanes = |number| {
            let result = operands[..number].iter().filter(|it| it.role.is_result()).count() as u8;
            [0, 1, 2].map(|lane| Value::Computed { by, result, lane })
        };
        (0..operands.len()).map(lanes).collect()
    }

    pub fn will_do(&mut self, found: Value, expected: Value) -> bool {
        match (found, expected) {
            (_, Value::Undefined) => true,
            (
                Value::Computed { by: one, result, lane },
                Value::Computed { by: other, result: other_result, lane: other_lane },
            ) => (result, lane) == (other_result, other_lane) && self.computes_alike(one, other),
            _ => found == expected,
        }
    }

    fn computes_alike(&mut self, found: u32, expected: u32) -> bool {
        let [one, other] = [found, expected].map(|it| &self.computations[it as usize]);
        if (one.key, &one.widths) != (other.key, &other.widths) {
            return false;
        }
        let is_alike = self.matched.contains(&(found, expected))
            || (0..one.inputs.len()).all(|nth| {
                let [one, other] =
                    [found, expected].map(|it| self.computations[it as usize].inputs[nth]);
                self.will_do(one, other)
            });
        if is_alike {
            self.matched.insert((found, expected));
        }
        is_alike
    }
}

/// Phase 5: the zeroes, and then the results.
fn last_phase(
    statement: &Statement,
    results: &[[Value; 3]],
    of_edge: &[&Extra],
) -> Vec<(u8, Value)> {
    let is_withheld =
        |number| of_edge.iter().any(|it| matches!(it, Extra::Withhold(it) if *it == number));
    let delivered = || {
        let operands = statement.operands.iter().enumerate();
        operands.filter(|(number, operand)| operand.role.is_result() && !is_withheld(*number))
    };
    let loose = statement.extras.iter().filter_map(|extra| match *extra {
        Extra::Zero(place) => Some(place),
        _ => None,
    });
    let mut writes = Vec::new();
    for place in loose.chain(delivered().filter_map(|it| it.1.zeroes)) {
        writes.extend(place.cells().iter().map(|&cell| (cell, Value::Zero)));
    }
    for (number, operand) in delivered() {
        writes.extend(operand.place.cells().iter().copied().zip(results[number]));
    }
    writes
}
