//! The signs of a failure: plain facts about the read that goes wrong, the value, its way there and
//! the write that destroys it. Those that all failures of a bug share tell it from other bugs.
//!
//! Fixtures record them by name, so a name keeps its meaning. Nearly all say that something is there
//! and not that it is absent, so a large case has the signs of the small one inside it.

use super::stage::Stage;
use crate::analysis::{Analysis, LiveSet, inst_features};
use crate::code::{FunctionCode, Step, Storage};
use crate::ir::{Constraint, Function, Inst, Op, Operand, Time, Var};
use crate::judges::{
    Cause, Destruction, Diagnosis, Effect, Flaw, Rejection, Token, Trial, back_edges,
};
use crate::target::Machine;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;

/// Most bugs have each of these in many of their failures.
const VAGUE: [&str; 10] = [
    "def:fixed",
    "def:prologue",
    "found:poison",
    "operand:reg",
    "path:edge",
    "path:unmentioned",
    "value:never-arrives",
    "write:edit",
    "write:register",
    "write:result",
];

/// Each of these points at one piece of an allocator, whatever the instructions look like.
const POINTED: [&str; 12] = [
    Signs::LATER_FUNCTION,
    "path:join",
    "def:early",
    "def:terminator",
    "def:update",
    "found:overlap",
    "found:shared-slot",
    "path:back-edge",
    "path:third-successor",
    "path:twin-edge",
    "read:fourth-use",
    "write:after-save",
];

/// A minimized case hardly ever has one of these unless its bug takes it.
const RARE: [&str; 3] = ["path:third-successor", "path:twin-edge", "value:wide-constant"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signs(BTreeSet<String>);

impl Signs {
    /// The split program is wrong before it is allocated.
    pub const SPLITTER: &str = "splitter";
    /// The function that fails is not the first that the subject got.
    pub const LATER_FUNCTION: &str = "later-function";

    pub fn of(trial: Trial, rejection: &Rejection, stages: &[Stage]) -> Self {
        let func = match rejection {
            Rejection::Flawed(func, _) => *func,
            Rejection::WrongValue(wrong) => wrong.func,
            _ => return Self::default(),
        };
        let (function, code) = (&trial.program[func], &trial.code.functions[func.index()]);
        let is_machine = trial.code.storage == Storage::Machine;
        let stage = &stages[func.index()];
        let split = (is_machine && stage.is_split).then_some(&stage.split);
        let mut notes = Notes {
            function,
            split,
            code,
            machine: trial.machine,
            is_machine,
            signs: Self::default(),
        };
        notes.signs.0.extend((!is_machine).then(|| Self::SPLITTER.into()));

        notes.signs.0.extend((func.index() > 0).then(|| Self::LATER_FUNCTION.into()));
        match rejection {
            Rejection::Flawed(_, flaw) => notes.flaw(flaw),
            Rejection::WrongValue(wrong) => notes.wrong_value(&wrong.diagnosis),
            _ => {}
        }
        notes.signs
    }

    /// Reads what `Display` prints. A sign of a later release is one that no failure has.
    pub fn parse(text: &str) -> Self {
        let names =
            text.split(',').map(str::trim).filter(|&name| !name.is_empty() && name != "none");
        Self(names.map(String::from).collect())
    }

    /// Those that few bugs have in all their failures.
    pub fn telling(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .map(String::as_str)
            .filter(|name| !VAGUE.contains(name) && !Self::names_stage_or_rule(name))
    }

    pub fn is_telling(&self) -> bool {
        self.telling().next().is_some()
    }

    pub fn pointed(&self) -> impl Iterator<Item = &str> {
        POINTED.into_iter().filter(|it| self.has(it))
    }

    /// Keeps the stage, and whether it takes an earlier function.
    pub fn drop_details(&mut self) {
        self.0.retain(|name| [Self::SPLITTER, Self::LATER_FUNCTION].contains(&name.as_str()));
    }

    /// Whether both point at the same piece of an allocator.
    pub fn points_like(&self, other: &Self) -> bool {
        (self == other && self.is_telling()) || self.pointed().any(|it| other.has(it))
    }

    /// A rare sign that these have, where the others have none.
    pub fn rare_beyond(&self, other: &Self) -> Option<&'static str> {
        let rare_in = |signs: &Self| RARE.into_iter().find(|it| signs.has(it));
        rare_in(self).filter(|_| rare_in(other).is_none())
    }

    fn names_stage_or_rule(name: &str) -> bool {
        name == Self::SPLITTER || name.starts_with("cause:")
    }

    /// Whether they say anything beside the stage and the rule.
    pub fn has_detail(&self) -> bool {
        self.0.iter().any(|name| !Self::names_stage_or_rule(name))
    }

    pub fn drop_vague(&mut self) {
        self.0.retain(|name| !VAGUE.contains(&name.as_str()));
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }

    pub fn keep_shared(&mut self, other: &Self) {
        self.0.retain(|name| other.has(name));
    }
}

/// The names, separated by commas, or `none`.
impl fmt::Display for Signs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.0.iter().map(String::as_str).collect();
        f.pad(&if names.is_empty() { "none".into() } else { names.join(", ") })
    }
}

struct Notes<'a> {
    function: &'a Function,
    /// What the allocator got, if that is not the source.
    split: Option<&'a Function>,
    code: &'a FunctionCode,
    machine: &'a Machine,
    is_machine: bool,
    signs: Signs,
}

impl Notes<'_> {
    fn note(&mut self, role: &str, fact: &str, holds: bool) {
        if holds {
            self.signs.0.insert(format!("{role}:{fact}"));
        }
    }

    fn instruction(&mut self, role: &str, inst: Inst) {
        let op = self.function.op(inst);
        for feature in inst_features(self.function, inst, self.machine).iter() {
            self.note(role, feature.name(), true);
        }
        self.note(role, "terminator", op.is_terminator());
        self.note(role, "prologue", op == Op::Entry);
        self.note(role, "return", op == Op::Return);
    }

    fn operand(&mut self, role: &str, operand: &Operand) {
        self.note(role, "fixed", matches!(operand.constraint, Constraint::Fixed(_)));
        self.note(role, "stack", operand.constraint == Constraint::Stack);
    }

    fn flaw(&mut self, flaw: &Flaw) {
        self.note("cause", flaw.cause.name(), true);
        let Some((Step::Inst { origin, first }, position)) =
            flaw.step.map(|at| self.code.steps[at]).zip(flaw.operand)
        else {
            return;
        };
        let constraint = match self.function.operands(origin)[position].constraint {
            Constraint::Register => "reg",
            Constraint::Any => "any",
            Constraint::Stack => "stack",
            Constraint::Fixed(_) => "fixed",
            Constraint::Limit(_) => "limit",
            Constraint::Tie(_) => "tie",
        };
        self.instruction("at", origin);
        self.note("operand", constraint, true);
        let is_in_slot = self.code.locations[first as usize + position].is_slot();
        self.note("operand", "in-slot", is_in_slot);
        if flaw.cause == Cause::CollidingDefs {
            self.note("write", "slot", is_in_slot);
            self.note("found", "shared-slot", is_in_slot);
            self.note("path", "dead-def", has_dead_def(self.function, &[origin].into()));
        }
    }

    fn wrong_value(&mut self, diagnosis: &Diagnosis) {
        self.read(diagnosis);
        self.value(diagnosis);
        self.path(diagnosis);
        self.note("path", "join", diagnosis.differs_at_a_join);
        self.source(diagnosis);
        diagnosis.losses.iter().for_each(|&loss| self.loss(loss));
        self.note("value", "never-arrives", diagnosis.destruction.is_none());
        self.note(
            "value",
            "never-stored",
            diagnosis.went_wrong_in_a_slot && diagnosis.destruction.is_none(),
        );
    }

    fn read(&mut self, diagnosis: &Diagnosis) {
        let Diagnosis { reading, is_outdated, .. } = diagnosis;
        let operand = &self.function.uses(reading.inst)[reading.use_index];
        self.instruction("read", reading.inst);
        self.operand("read", operand);
        self.note("read", "late", operand.time == Time::Late);
        self.note("read", "fourth-use", reading.use_index >= 3);
        self.note("found", "poison", reading.found == Token::Nothing);
        self.note("found", "constant", matches!(reading.found, Token::Constant(_)));
        self.note("found", "outdated", *is_outdated);
        self.note(
            "found",
            "shared-slot",
            diagnosis.went_wrong_in_a_slot && diagnosis.is_of_another_variable,
        );
    }

    fn value(&mut self, Diagnosis { reading, names, .. }: &Diagnosis) {
        let function = self.function;
        let [copies @ .., made] = &names[..] else { return };
        self.instruction("def", made.inst);
        for def in function.defs(made.inst).iter().filter(|def| def.var == made.var) {
            self.operand("def", def);
            self.note("def", "early", def.time == Time::Early);
        }
        self.note("def", "update", mentions(function.uses(made.inst), made.var));
        if let Token::Constant(bits) = reading.expected {
            self.note("value", "constant", true);
            self.note("value", "wide-constant", bits >> 31 != 0);
        }
        let ty = function.type_of(reading.var);
        self.note("value", "other-class", self.machine.class_index(ty) > 0);
        self.note("value", "copied", !copies.is_empty());
        // Each instruction that reads it on its way, with the name that it reads.
        let copying = copies.iter().filter_map(|copy| Some((copy.inst, copy.copied_from?)));
        let mut readers = copying.chain([(reading.inst, reading.var)]);
        let is_updated = readers.any(|(inst, var)| mentions(function.defs(inst), var))
            || self
                .split
                .is_some_and(|split| is_copied_to_itself(split, reading.inst, reading.use_index));
        self.note("value", "read-by-update", is_updated);
    }

    fn path(&mut self, Diagnosis { crossings, outlived, names, reading, .. }: &Diagnosis) {
        let (function, back_edges) = (self.function, back_edges(self.function));
        let mut seen = BTreeSet::new();
        for edge in crossings.iter().filter(|edge| seen.insert((edge.from, edge.successor))) {
            let successors = function.successors(edge.from);
            let is_back_edge = back_edges.contains(&(edge.from, edge.to));
            let later = names.partition_point(|name| name.time >= edge.time);
            let var = names[later.min(names.len() - 1)].var;
            let is_named_in = |block| mentions(function.block_operands(block), var);
            self.note("path", "edge", true);
            self.note("path", "back-edge", is_back_edge);
            self.note("path", "third-successor", edge.successor >= 2);
            self.note("path", "twin-edge", successors[..edge.successor].contains(&edge.to));
            // To a splitter this makes a difference, and to an allocator hardly any.
            let unmentioned = if self.is_machine { "unmentioned" } else { "pass-through" };
            self.note("path", unmentioned, !is_named_in(edge.from) || !is_named_in(edge.to));
        }
        let met: BTreeSet<Inst> =
            outlived.iter().copied().chain([reading.inst, names[names.len() - 1].inst]).collect();
        self.note("path", "dead-def", has_dead_def(function, &met));
        for inst in met {
            let has_effect =
                !function.operands(inst).is_empty() || !function.clobbers(inst).is_empty();
            let is_jump = || function.successors(function.block_of(inst)).len() == 1;
            self.note("path", "call", function.op(inst).callee().is_some());
            self.note(
                "path",
                "jump-with-effect",
                function.op(inst).is_terminator() && has_effect && is_jump(),
            );
        }
    }

    /// What made the value that is found.
    fn source(&mut self, Diagnosis { source, reading, .. }: &Diagnosis) {
        let Some(write) = source else { return };
        self.note("found", "overlap", write.effect == Effect::Overlap);
        if let Step::Inst { origin, .. } = self.code.steps[write.step]
            && write.new == Token::Nothing
        {
            self.note("found", "clobber", write.effect == Effect::Clobber);
            self.note("found", "own-result", write.effect == Effect::Def && origin == reading.inst);
            self.instruction("found", origin);
        }
    }

    fn loss(
        &mut self,
        Destruction { write, is_too_early, cycle, is_useless, follows_a_save }: Destruction,
    ) {
        if !self.is_machine {
            return;
        }
        self.note("write", if write.loc.is_slot() { "slot" } else { "register" }, true);
        self.note("write", "too-early", is_too_early);
        self.note("write", "cycle", cycle.is_some());
        self.note("write", "long-cycle", cycle > Some(2));
        self.note("write", "useless", is_useless);
        self.note("write", "after-save", follows_a_save);
        self.note("write", "result", write.effect == Effect::Def);
        self.note(
            "write",
            "reload",
            matches!(write.effect, Effect::Move { from } if from.is_slot()),
        );
        match self.code.steps[write.step] {
            Step::Inst { origin, .. } => self.instruction("write", origin),
            _ => self.note("write", "edit", true),
        }
    }
}

fn mentions(operands: &[Operand], var: Var) -> bool {
    operands.iter().any(|operand| operand.var == var)
}

/// Whether splitting added a copy that reads and defines one variable, on the way to this use of the source.
fn is_copied_to_itself(split: &Function, inst: Inst, use_index: usize) -> bool {
    let Some(reader) = split.all_insts().find(|&it| split.origin(it) == Some(inst)) else {
        return false;
    };
    let mut sources = FxHashMap::<Var, Vec<Var>>::default();
    for copy in split.all_insts().filter(|&it| split.origin(it).is_none()) {
        for (def, read) in split.defs(copy).iter().zip(split.uses(copy)) {
            sources.entry(def.var).or_default().push(read.var);
        }
    }
    let mut pending = vec![split.uses(reader)[use_index].var];
    while let Some(var) = pending.pop() {
        let earlier = sources.remove(&var).unwrap_or_default();
        if earlier.contains(&var) {
            return true;
        }
        pending.extend(earlier);
    }
    false
}

/// Whether one of the instructions defines a variable that nothing reads.
fn has_dead_def(function: &Function, insts: &BTreeSet<Inst>) -> bool {
    let (analysis, mut live) = (Analysis::of(function), LiveSet::default());
    let blocks: BTreeSet<_> = insts.iter().map(|&inst| function.block_of(inst)).collect();
    blocks.into_iter().any(|block| {
        live.start_at_end(function, &analysis.liveness, block);
        function.insts(block).rev().any(|inst| {
            let is_dead = function.defs(inst).iter().any(|def| !live.contains(def.var));
            live.step_back(function, inst);
            is_dead && insts.contains(&inst)
        })
    })
}
