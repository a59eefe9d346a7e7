//! Runs source and code side by side along a given path, whether or not any input takes it.
//!
//! Each executed def makes a fresh token, calls are stubbed and nothing traps. The history of
//! every location and variable is kept, for the diagnosis.

use super::check::{Claim, Route};
use crate::code::{Edit, Step, Storage};
use crate::ir::{Block, Function, Inst, Op, Time, Var};
use crate::target::{Loc, RegSet};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Token {
    /// Poison in a location; in a variable, no value yet.
    Nothing,
    Constant(u64),
    /// What `inst` gave `var` when it ran for the `round`th time, counted from 1.
    Result {
        inst: Inst,
        var: Var,
        round: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Move {
        from: Loc,
    },
    Constant,
    Def,
    Clobber,
    /// A write to a location that shares storage with this one.
    Overlap,
    Undef,
}

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub time: u32,
    pub step: usize,
    /// How many source instructions had run. The moves of one run share this.
    pub run: u32,
    pub loc: Loc,
    pub effect: Effect,
    pub old: Token,
    pub new: Token,
}

#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub time: u32,
    /// As in a [`Write`].
    pub run: u32,
    pub inst: Inst,
    pub var: Var,
    pub token: Token,
    pub copied_from: Option<Var>,
}

/// An edge of the source that the path takes.
#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub from: Block,
    pub successor: usize,
    pub to: Block,
    /// When the edge's moves have run.
    pub time: u32,
    /// The last block of the code before the target, and the target.
    pub code_from: u32,
    pub code_to: u32,
}

/// What the use at the end of the route read.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub step: usize,
    pub inst: Inst,
    pub use_index: usize,
    pub var: Var,
    pub loc: Loc,
    pub expected: Token,
    pub found: Token,
}

#[derive(Default)]
pub struct History {
    pub writes: FxHashMap<Loc, Vec<Write>>,
    pub assignments: FxHashMap<Var, Vec<Assignment>>,
    pub crossings: Vec<Crossing>,
    /// The source instructions that ran, each with its time.
    pub executed: Vec<(u32, Inst)>,
    pub now: u32,
    run: u32,
    rounds: FxHashMap<Inst, u32>,
}

impl History {
    pub fn writes_before(&self, loc: Loc, time: u32) -> &[Write] {
        let writes = self.writes.get(&loc).map_or(&[][..], Vec::as_slice);
        &writes[..writes.partition_point(|write| write.time < time)]
    }

    pub fn assignments_before(&self, var: Var, time: u32) -> &[Assignment] {
        let assignments = self.assignments.get(&var).map_or(&[][..], Vec::as_slice);
        &assignments[..assignments.partition_point(|assignment| assignment.time < time)]
    }

    pub fn held(&self, loc: Loc, time: u32) -> Token {
        self.writes_before(loc, time).last().map_or(Token::Nothing, |write| write.new)
    }

    pub fn value(&self, var: Var, time: u32) -> Token {
        self.assignments_before(var, time)
            .last()
            .map_or(Token::Nothing, |assignment| assignment.token)
    }

    fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now - 1
    }

    fn write(&mut self, step: usize, loc: Loc, effect: Effect, new: Token) {
        let aliases = loc.aliases().map(|alias| (alias, Effect::Overlap, Token::Nothing));
        for (loc, effect, new) in aliases.chain([(loc, effect, new)]) {
            let old = self.held(loc, self.now);
            if effect != Effect::Overlap || old != Token::Nothing {
                let write = Write { time: self.tick(), step, run: self.run, loc, effect, old, new };
                self.writes.entry(loc).or_default().push(write);
            }
        }
    }

    /// A copy or a constant of the source.
    fn rename(&mut self, function: &Function, inst: Inst) {
        let time = self.tick();
        self.executed.push((time, inst));
        for (index, def) in function.defs(inst).iter().enumerate() {
            let copied_from = function.uses(inst).get(index).map(|read| read.var);
            let token = match (function.op(inst), copied_from) {
                (Op::Const(bits), _) => Token::Constant(bits),
                (_, from) => from.map_or(Token::Nothing, |from| self.value(from, time)),
            };
            self.assignments.entry(def.var).or_default().push(Assignment {
                time,
                run: self.run,
                inst,
                var: def.var,
                token,
                copied_from,
            });
        }
    }

    /// Runs an instruction, or stops inside it at use `stop_at` and returns what that read.
    fn execute(
        &mut self,
        claim: Claim,
        step: usize,
        inst: Inst,
        first: u32,
        stop_at: Option<usize>,
    ) -> Option<Reading> {
        let function = claim.function;
        let (def_locs, use_locs) = claim.code.operands(function, inst, first);
        let defs = || function.defs(inst).iter().zip(def_locs);
        let has_phases =
            claim.storage == Storage::Machine && !claim.code.absent_jumps.contains(&step);
        for time in [Time::Early, Time::Late] {
            for (_, &loc) in defs().filter(|(def, _)| def.time == time && has_phases) {
                self.write(step, loc, Effect::Def, Token::Nothing);
            }
            let clobbers = if time == Time::Late && has_phases {
                function.clobbers(inst) | claim.machine.scratch()
            } else {
                RegSet::EMPTY
            };
            clobbers
                .iter()
                .for_each(|reg| self.write(step, reg.into(), Effect::Clobber, Token::Nothing));
            if let Some(index) = stop_at.filter(|&index| function.uses(inst)[index].time == time) {
                let (var, loc) = (function.uses(inst)[index].var, use_locs[index]);
                return Some(Reading {
                    step,
                    inst,
                    use_index: index,
                    var,
                    loc,
                    expected: self.value(var, self.now),
                    found: self.held(loc, self.now),
                });
            }
        }
        if let Op::Const(bits) = function.op(inst) {
            self.write(step, def_locs[0], Effect::Def, Token::Constant(bits));
            return None;
        }
        if claim.code.is_dead(inst) {
            def_locs.iter().for_each(|&loc| self.write(step, loc, Effect::Def, Token::Nothing));
            return None;
        }
        self.run += 1;
        self.executed.push((self.now, inst));
        let round = *self.rounds.entry(inst).and_modify(|round| *round += 1).or_insert(1);
        for (def, &loc) in defs() {
            let token = Token::Result { inst, var: def.var, round };
            let assignment = Assignment {
                time: self.tick(),
                run: self.run,
                inst,
                var: def.var,
                token,
                copied_from: None,
            };
            self.assignments.entry(def.var).or_default().push(assignment);
            self.write(step, loc, Effect::Def, token);
        }
        None
    }
}

/// Follows the route through code whose structure is right. `None` if it does not end at its use.
pub fn force(claim: Claim, route: &Route) -> Option<(History, Reading)> {
    let Claim { function, code, .. } = claim;
    let mut history = History::default();
    let (mut block, mut choices) = (0, route.choices.iter());
    let mut left = None;
    loop {
        let source = code.blocks[block].origin;
        let mut renames = source.into_iter().flat_map(|source| function.insts(source));
        for id in code.step_ids(block) {
            match code.steps[id] {
                Step::Edit(Edit::Move { to, from }) => {
                    history.write(id, to, Effect::Move { from }, history.held(from, history.now))
                }
                Step::Edit(Edit::Const { to, bits }) => {
                    history.write(id, to, Effect::Constant, Token::Constant(bits))
                }
                Step::Undef(to) => history.write(id, to, Effect::Undef, Token::Nothing),
                Step::Inst { origin, first } => {
                    if code.must_run(function, origin) {
                        renames
                            .by_ref()
                            .take_while(|&inst| inst != origin)
                            .filter(|&inst| !code.is_dead(inst))
                            .for_each(|inst| history.rename(function, inst));
                    }
                    let stop_at =
                        (choices.len() == 0 && origin == route.inst).then_some(route.use_index);
                    if let Some(reading) = history.execute(claim, id, origin, first, stop_at) {
                        return Some((history, reading));
                    }
                }
            }
        }
        let mut successor = 0;
        if let Some(from) = source {
            successor = *choices.next()? as usize;
            left = Some((from, successor));
        }
        let next = *code.successors(block).get(successor)?;
        if let (Some((from, successor)), Some(to)) = (left, code.blocks[next as usize].origin) {
            let time = history.tick();
            history.crossings.push(Crossing {
                from,
                successor,
                to,
                time,
                code_from: block as u32,
                code_to: next,
            });
        }
        block = next as usize;
    }
}
