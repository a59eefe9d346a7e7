//! Writes a function in SSA form as MIR. Only numbers go into the text, never a name.
//!
//! A *marker* is the MIR instruction that stands for one of ours, and carries its number. What
//! LLVM must not move is a marker; all else in its answer is a move or a constant.

use super::operands::{narrow, providers, tied_def};
use super::registers::{BANKS, Bank, Physical, StandIns, Subtarget};
use crate::allocate::{AllocError, Input};
use crate::ir::{Block, Constraint, Function, Inst, Op, Operand, Time, Var};
use std::fmt::{self, Write};

/// The flag words of inline assembly, each for one operand. They hold no register class, whose
/// numbers change between versions.
const USE: u32 = 9;
const DEF: u32 = 10;
const EARLY_DEF: u32 = 11;
const CLOBBER: u32 = 12;
const TIED_USE: u32 = 1 << 31 | USE;
/// Inline assembly that has side effects, loads and stores.
const OPAQUE: u32 = 25;
/// A constant is a `LUI` of its instruction's number, which has this many bits.
const CONSTANT_BITS: u32 = 20;
/// How much more often than a cold block its sibling runs.
const HOT_WEIGHT: u32 = 1000;
/// Where undefined variables are said to be. LLVM keeps them nowhere.
pub const UNDEF_SLOT: usize = 0;

/// Where the answer says that an operand is.
#[derive(Clone, Copy)]
pub enum Place {
    /// The marker's register at this position.
    Mentioned(usize),
    Slot(usize),
}

/// What `llc` gets for one function. Equal jobs have equal answers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Job {
    pub subtarget: Subtarget,
    /// The function's YAML document, without its name.
    text: String,
    pub size: usize,
}

impl Job {
    pub fn document(&self, number: usize) -> String {
        format!("---\nname: f{number}\n{}...\n", self.text)
    }
}

/// What it takes to read the answer to a job.
pub struct Key {
    pub stand_ins: StandIns,
    /// By operand; `None` where the instruction has no marker.
    pub places: Vec<Option<Place>>,
}

pub fn has_marker(input: Input, inst: Inst) -> bool {
    let function = input.function;
    match (function.op(inst), function.defs(inst)) {
        (Op::Undef, _) => false,
        (op @ Op::Const(_), &[def]) => {
            def != Operand::def(op, def.var)
                || !function.clobbers(inst).is_empty()
                || input.machine.class_index(function.type_of(def.var)) != 0
                || inst.raw() >> CONSTANT_BITS != 0
        }
        _ => true,
    }
}

pub fn write(input: Input) -> Result<(Job, Key), AllocError> {
    let function = input.function;
    let stand_ins = StandIns::new(function, input.machine)?;
    let mut writer = Writer {
        input,
        stand_ins: &stand_ins,
        body: String::new(),
        places: vec![None; function.operands.len()],
        incoming: incoming_edges(function),
        next_register: function.var_count(),
        slots: UNDEF_SLOT + 1,
    };
    function.blocks().try_for_each(|block| writer.block(block))?;
    let Writer { body, places, slots, .. } = writer;
    let stack: String =
        (0..slots).map(|id| format!("  - {{ id: {id}, size: 8, alignment: 8 }}\n")).collect();
    let text = format!("tracksRegLiveness: true\nstack:\n{stack}body: |\n{body}");
    let job = Job { subtarget: stand_ins.subtarget, text, size: function.inst_count() };
    Ok((job, Key { stand_ins, places }))
}

#[derive(Clone, Copy, PartialEq)]
enum Register {
    /// Variable `n` is `%n`.
    Virtual(usize, &'static str),
    Physical(Physical),
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Virtual(number, class) => write!(f, "%{number}:{class}"),
            Self::Physical(physical) => physical.fmt(f),
        }
    }
}

/// The registers of a marker, in the order in which it mentions them, and the moves after it.
#[derive(Default)]
struct Marker {
    defs: Vec<(Register, Time)>,
    /// Each with the position of the def that it is tied to.
    uses: Vec<(Register, Option<usize>)>,
    after: Vec<String>,
}

struct Writer<'a> {
    input: Input<'a>,
    stand_ins: &'a StandIns,
    body: String,
    places: Vec<Option<Place>>,
    /// By block: each predecessor, and which of its successors the block is.
    incoming: Vec<Vec<(Block, usize)>>,
    next_register: usize,
    /// How many stack objects are ours, for the operands that are in a slot.
    slots: usize,
}

/// Writing to a `String` cannot fail.
macro_rules! put {
    ($to:expr, $($format:tt)*) => {{ let _ = write!($to, $($format)*); }};
}

impl Writer<'_> {
    fn bank(&self, var: Var) -> &'static Bank {
        &BANKS[self.input.machine.class_index(self.input.function.type_of(var))]
    }

    fn variable(&self, var: Var) -> Register {
        Register::Virtual(var.index(), self.bank(var).class)
    }

    fn fresh(&mut self, like: Var) -> Register {
        self.next_register += 1;
        Register::Virtual(self.next_register - 1, self.bank(like).class)
    }

    fn block(&mut self, block: Block) -> Result<(), AllocError> {
        let function = self.input.function;
        put!(self.body, "  bb.{}:\n", block.index());
        let weighed = distinct_edges(function, block).into_iter().map(|(_, to)| {
            format!("%bb.{}({})", to.index(), if function.is_cold(to) { 1 } else { HOT_WEIGHT })
        });
        self.list("successors", weighed);
        self.phis(block);
        self.block_floats();
        for inst in function.insts(block) {
            match function.op(inst) {
                op if op.is_terminator() => self.terminator(block)?,
                _ if has_marker(self.input, inst) => {
                    self.instruction(inst, &narrow(self.input, inst, self.stand_ins.withheld)?)
                }
                op => {
                    for def in function.defs(inst) {
                        let register = self.variable(def.var);
                        match op {
                            Op::Undef => put!(self.body, "    {register} = IMPLICIT_DEF\n"),
                            _ => put!(self.body, "    {register} = LUI {}\n", inst.index()),
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn phis(&mut self, block: Block) {
        for (position, &parameter) in self.input.parameters(block).iter().enumerate() {
            let sources = self.incoming[block.index()].iter().map(|&(from, successor)| {
                let argument = self.input.arguments(from, successor)[position];
                format!("{}, %bb.{}", self.variable(argument), from.index())
            });
            let (parameter, sources) = (self.variable(parameter), Vec::from_iter(sources));
            put!(self.body, "    {parameter} = PHI {}\n", sources.join(", "));
        }
    }

    /// In SSA form no allocatable register is live into a block. A label therefore defines those
    /// that the branch will read, since LLVM puts nothing before a label.
    fn block_floats(&mut self) {
        if !self.stand_ins.blocked.is_empty() {
            put!(self.body, "    ANNOTATION_LABEL <mcsymbol top>");
            self.stand_ins.blocked.iter().for_each(|it| put!(self.body, ", implicit-def {it}"));
            self.body.push('\n');
        }
    }

    fn list(&mut self, key: &str, items: impl Iterator<Item = String>) {
        let items: Vec<String> = items.collect();
        if !items.is_empty() {
            put!(self.body, "    {key}: {}\n", items.join(", "));
        }
    }

    /// LLVM has no place for the spill of a terminator's result. One that does more than read is
    /// therefore an instruction before a bare branch, and what comes between runs on every edge.
    /// So is one that could leave no register for the copies of a PHI, which LLVM puts before it.
    ///
    /// LLVM splits no edge of an indirect branch, so its answer has the blocks that it was given.
    fn terminator(&mut self, block: Block) -> Result<(), AllocError> {
        let (function, inst) = (self.input.function, self.input.function.terminator(block));
        let operands = narrow(self.input, inst, self.stand_ins.withheld)?;
        let feeds_phi =
            function.successors(block).iter().any(|&to| !self.input.parameters(to).is_empty());
        let only_reads = function.defs(inst).is_empty()
            && function.clobbers(inst).is_empty()
            && function.op(inst).callee().is_none()
            && operands.iter().all(|read| read.time == Time::Early)
            && !(feeds_phi && self.is_in_the_way(&operands));
        if !only_reads {
            self.instruction(inst, &operands);
        }
        let marker = if only_reads { self.prepare(inst, &operands) } else { Marker::default() };
        put!(self.body, "    PseudoBRIND undef $x6, 0");
        marker.uses.iter().for_each(|(read, _)| put!(self.body, ", implicit {read}"));
        self.stand_ins.blocked.iter().for_each(|read| put!(self.body, ", implicit {read}"));
        self.body.push('\n');
        Ok(())
    }

    fn is_in_the_way(&self, uses: &[Operand]) -> bool {
        let Input { function, machine, .. } = self.input;
        uses.iter().any(|read| {
            let registers = machine.class(function.type_of(read.var)).registers;
            self.fixed(read).is_some() || uses.len() >= (registers - self.stand_ins.withheld).len()
        })
    }

    fn instruction(&mut self, inst: Inst, operands: &[Operand]) {
        let marker = self.prepare(inst, operands);
        match self.input.function.op(inst).callee() {
            Some(_) => self.call(inst, &marker),
            None => self.assembly(inst, &marker),
        }
        self.body.push('\n');
        marker.after.iter().for_each(|line| put!(self.body, "    {line}\n"));
    }

    fn call(&mut self, inst: Inst, marker: &Marker) {
        let clobbers = self.input.function.clobbers(inst);
        // A mask lists what is preserved, and may not be empty.
        put!(self.body, "    PseudoCALL &i{}, CustomRegMask($x0", inst.index());
        let kept = self.stand_ins.pairs().filter(|pair| !clobbers.contains(pair.0));
        for kept in kept.map(|pair| pair.1).chain(self.stand_ins.blocked.iter().copied()) {
            match kept {
                Physical::Float(number) => put!(self.body, ",{kept},$f{number}_f,$f{number}_h"),
                Physical::Integer(_) => put!(self.body, ",{kept}"),
            }
        }
        self.body.push(')');
        marker.defs.iter().for_each(|(def, _)| put!(self.body, ", implicit-def {def}"));
        marker.uses.iter().for_each(|(read, _)| put!(self.body, ", implicit {read}"));
    }

    fn assembly(&mut self, inst: Inst, marker: &Marker) {
        put!(self.body, "    INLINEASM &i{}, {OPAQUE}", inst.index());
        for &(def, time) in &marker.defs {
            let kind = if matches!(def, Register::Physical(_)) { "implicit-def" } else { "def" };
            match time {
                Time::Early => put!(self.body, ", {EARLY_DEF}, {kind} early-clobber {def}"),
                Time::Late => put!(self.body, ", {DEF}, {kind} {def}"),
            }
        }
        for &(read, tie) in &marker.uses {
            match tie.map(|def| def as u32) {
                // Two operands come before the first flag word.
                Some(def) => {
                    put!(self.body, ", {}, {read}(tied-def {})", TIED_USE | def << 16, 2 * def + 3)
                }
                None => put!(self.body, ", {USE}, {read}"),
            }
        }
        for clobber in self.stand_ins.of(self.input.function.clobbers(inst)) {
            put!(self.body, ", {CLOBBER}, implicit-def dead {clobber}");
        }
    }

    /// Writes the moves before a marker, and notes where its operands will be found.
    fn prepare(&mut self, inst: Inst, operands: &[Operand]) -> Marker {
        let ids = self.input.function.operand_ids(inst);
        let (defs, uses) = operands.split_at(self.input.function.defs(inst).len());
        let loads = self.pass_through_slots(ids.start, defs, uses);
        let providers = providers(defs, uses);
        // To mention a plain use again asks for nothing more.
        let is_mentioned = |&index: &usize| {
            let provider = providers[index];
            let is_plain = uses[provider] == Operand::read(Op::Mix, uses[index].var)
                && tied_def(defs, provider).is_none();
            uses[index].constraint.needs_register() && (provider == index || is_plain)
        };
        let mentioned: Vec<usize> = (0..uses.len()).filter(is_mentioned).collect();
        let mut marker = Marker::default();
        // LLVM has no late use, but a use whose register is also a dead def shares it with no other
        // def and no clobber. The fast allocator serves defs in order, so these go first.
        let mut ties = vec![None; uses.len()];
        for &index in mentioned.iter().filter(|&&index| uses[index].time == Time::Late) {
            let fixed = self.fixed(&uses[index]);
            ties[index] = fixed.is_none().then_some(marker.defs.len());
            marker.defs.push((fixed.unwrap_or_else(|| self.fresh(uses[index].var)), Time::Late));
        }
        for (id, def) in ids.clone().zip(defs).filter(|(_, def)| def.constraint.needs_register()) {
            if let Constraint::Tie(to) = def.constraint {
                ties[usize::from(to)] = Some(marker.defs.len());
            }
            self.places[id] = Some(Place::Mentioned(marker.defs.len()));
            self.add_def(def, &mut marker);
        }
        marker.after.extend(loads);
        let use_ids = ids.start + defs.len()..;
        for index in mentioned {
            let position = marker.defs.len() + marker.uses.len();
            self.places[use_ids.start + index] = Some(Place::Mentioned(position));
            self.add_use(&uses[index], ties[index], &mut marker);
        }
        for (id, provider) in use_ids.clone().zip(providers) {
            self.places[id] = self.places[id].or(self.places[use_ids.start + provider]);
        }
        marker
    }

    fn fixed(&self, operand: &Operand) -> Option<Register> {
        let Constraint::Fixed(reg) = operand.constraint else { return None };
        self.stand_ins.of(reg).next().map(Register::Physical)
    }

    fn add_def(&self, def: &Operand, marker: &mut Marker) {
        let (variable, fixed) = (self.variable(def.var), self.fixed(def));
        marker.after.extend(fixed.map(|register| format!("{variable} = COPY {register}")));
        marker.defs.push((fixed.unwrap_or(variable), def.time));
    }

    fn add_use(&mut self, read: &Operand, tie: Option<usize>, marker: &mut Marker) {
        let (variable, fixed) = (self.variable(read.var), self.fixed(read));
        if let Some(register) = fixed {
            put!(self.body, "    {register} = COPY {variable}\n");
        }
        marker.uses.push((fixed.unwrap_or(variable), tie));
    }

    /// Gives each operand in a slot a stack object, as a compiler does for an argument on the
    /// stack. Writes the stores, and returns the loads.
    fn pass_through_slots(
        &mut self,
        first_id: usize,
        defs: &[Operand],
        uses: &[Operand],
    ) -> Vec<String> {
        let operands = defs.iter().chain(uses).enumerate();
        let in_slots = operands.filter(|(_, operand)| operand.constraint == Constraint::Stack);
        let mut loads = Vec::new();
        for ((index, operand), slot) in in_slots.zip(UNDEF_SLOT + 1..) {
            let (bank, variable) = (self.bank(operand.var), self.variable(operand.var));
            if index < defs.len() {
                loads.push(format!("{variable} = {} %stack.{slot}, 0", bank.load));
            } else {
                put!(self.body, "    {} {variable}, %stack.{slot}, 0\n", bank.store);
            }
            self.places[first_id + index] = Some(Place::Slot(slot));
            self.slots = self.slots.max(slot + 1);
        }
        loads
    }
}

fn incoming_edges(function: &Function) -> Vec<Vec<(Block, usize)>> {
    let mut incoming = vec![Vec::new(); function.block_count()];
    for from in function.blocks() {
        for (successor, to) in distinct_edges(function, from) {
            incoming[to.index()].push((from, successor));
        }
    }
    incoming
}

/// MIR names a successor once. Two edges to one block pass the same arguments, so one serves.
fn distinct_edges(function: &Function, block: Block) -> Vec<(usize, Block)> {
    let mut seen = rustc_hash::FxHashSet::default();
    let edges = function.successors(block).iter().copied().enumerate();
    edges.filter(|&(_, to)| seen.insert(to)).collect()
}
