//! States a function and its code in the checker's terms.
//!
//! Every location is one cell. The opcode of an instruction is its number in the source, and the
//! tag of a statement of the code is the number of its step.

use super::claim::Claim;
use crate::buffers::Numbering;
use crate::code::{Edit, Step, Storage};
use crate::ir::{Block, Constraint, Function, Inst, Op, Operand, Reach, Time, Var};
use crate::target::{Loc, Machine, RegSet};
use rustc_hash::FxHashMap;
use splitcheck_checker::{self as checker, Builder, Choices, Location};

/// The opcodes of pure statements. What the code makes of a dead instruction is never taken for its
/// result, so the claim that it is dead is checked like any other.
const CONSTANT: u32 = 0;
const DEAD_IN_SOURCE: u32 = 1;
const DEAD_IN_CODE: u32 = 2;
/// Random machines bring new lists without end.
const MOST_LISTS: usize = 4096;

#[derive(Default)]
pub struct Translation {
    pub before: checker::Function,
    pub after: checker::Function,
    pub places: Places,
}

/// The checker's names for locations, and for lists of them.
#[derive(Default)]
pub struct Places {
    pub machine: checker::Machine,
    slots: Numbering,
    /// By the registers, and whether a slot will do too.
    lists: FxHashMap<(RegSet, bool), Choices>,
    /// For each class, the lists of `reg` and `any`.
    usual: Vec<[Choices; 2]>,
}

pub fn variable(var: Var) -> Location {
    Location::variable(var.raw(), 1)
}

impl Translation {
    /// The claim's structure must be right. `reach` has the blocks of the code that can run.
    pub fn state(&mut self, claim: Claim, reach: &Reach) {
        self.before.clear();
        claim.function.blocks().for_each(|block| state_source(&mut self.before, claim, block));
        self.after.clear();
        self.places.start(claim.machine);
        for block in (0..claim.code.blocks.len()).filter(|&it| reach.has(Block::new(it))) {
            self.after.block(block as u32);
            claim.code.step_ids(block).for_each(|step| self.state_step(claim, step));
            leave(&mut self.after, claim.code.successors(block).iter().copied());
        }
        self.after.set_frame(self.places.slots.len());
    }

    fn state_step(&mut self, claim: Claim, id: usize) {
        let Self { after, places, .. } = self;
        let (mut statement, written) = match claim.code.steps[id] {
            Step::Inst { origin, first } => return self.state_inst(claim, id, origin, first),
            Step::Edit(Edit::Move { to, from }) => {
                let mut statement = after.copy();
                statement.moves(places.of(to), places.of(from));
                (statement, to)
            }
            Step::Edit(Edit::Const { to, bits }) => {
                let mut statement = after.pure(CONSTANT);
                statement.immediate(bits).writes(places.of(to));
                (statement, to)
            }
            Step::Undef(to) => {
                let mut statement = after.copy();
                statement.destroys(places.of(to));
                (statement, to)
            }
        };
        if claim.machine.has_wide_slots() {
            written.aliases().for_each(|alias| _ = statement.destroys(places.of(alias)));
        }
    }

    fn state_inst(&mut self, claim: Claim, id: usize, inst: Inst, first: u32) {
        let (Self { after, places, .. }, Claim { function, machine, code, .. }) = (self, claim);
        let is_machine = claim.storage == Storage::Machine;
        let clobbers = function.clobbers(inst) | machine.scratch();
        let mut statement = match function.op(inst) {
            _ if code.is_dead(inst) => after.pure(DEAD_IN_CODE),
            Op::Const(bits) => {
                let mut statement = after.pure(CONSTANT);
                statement.immediate(bits);
                statement
            }
            Op::Jump if clobbers.is_empty() || code.absent_jumps.contains(&id) => return,
            Op::Jump => after.copy(),
            _ => after.opaque(inst.raw()),
        };
        statement.tag(id as u32);
        let (placed, defs) = (&code.locations[first as usize..], function.defs(inst));
        for (position, (operand, &loc)) in function.operands(inst).iter().zip(placed).enumerate() {
            add_operand(&mut statement, claim, operand, position < defs.len(), places.of(loc));
            if is_machine {
                statement.within(places.permitted(claim, operand));
            }
            if let (Constraint::Tie(to), true) = (operand.constraint, is_machine) {
                statement.tie(position as u32, defs.len() as u32 + u32::from(to));
            }
        }
        if !is_machine {
            return;
        }
        clobbers.iter().for_each(|reg| _ = statement.clobbers(places.of(reg.into())));
        for (def, loc) in defs.iter().zip(placed).take_while(|_| machine.has_wide_slots()) {
            for alias in loc.aliases() {
                match def.time {
                    Time::Early => statement.clobbers_early(places.of(alias)),
                    Time::Late => statement.clobbers(places.of(alias)),
                };
            }
        }
    }
}

fn state_source(before: &mut checker::Function, claim: Claim, block: Block) {
    let function: &Function = claim.function;
    before.block(block.raw());
    for inst in function.insts(block).filter(|&inst| function.op(inst) != Op::Jump) {
        let (defs, uses) = (function.defs(inst), function.uses(inst));
        match function.op(inst) {
            _ if claim.code.is_dead(inst) => {
                let mut statement = before.pure(DEAD_IN_SOURCE);
                defs.iter().for_each(|def| _ = statement.writes(variable(def.var)));
            }
            Op::Const(bits) => {
                before.pure(CONSTANT).immediate(bits).writes(variable(defs[0].var));
            }
            Op::Copy => {
                let mut statement = before.copy();
                for (to, from) in defs.iter().zip(uses) {
                    statement.moves(variable(to.var), variable(from.var));
                }
            }
            Op::Undef => {
                let mut statement = before.copy();
                defs.iter().for_each(|def| _ = statement.destroys(variable(def.var)));
            }
            _ => {
                let mut statement = before.opaque(inst.raw());
                for (position, operand) in function.operands(inst).iter().enumerate() {
                    let is_def = position < defs.len();
                    add_operand(&mut statement, claim, operand, is_def, variable(operand.var));
                }
            }
        }
    }
    leave(before, function.successors(block).iter().map(|to| to.raw()));
}

/// The variables of a split program have no phases.
#[inline]
fn add_operand(
    statement: &mut Builder,
    claim: Claim,
    operand: &Operand,
    is_def: bool,
    at: Location,
) {
    match (is_def, operand.time, claim.storage) {
        (true, Time::Early, Storage::Machine) => statement.writes_early(at),
        (true, ..) => statement.writes(at),
        (false, Time::Late, Storage::Machine) => statement.reads_late(at),
        (false, ..) => statement.reads(at),
    };
}

fn leave(function: &mut checker::Function, mut successors: impl ExactSizeIterator<Item = u32>) {
    if successors.len() == 1
        && let Some(only) = successors.next()
    {
        function.jump(only);
    } else {
        successors.for_each(|to| _ = function.edge(to));
        function.stop();
    }
}

impl Places {
    fn start(&mut self, machine: &Machine) {
        if self.lists.len() > MOST_LISTS {
            self.lists.clear();
            self.machine.clear();
        }
        self.slots.clear();
        self.usual.clear();
        for class in machine.classes() {
            let lists = [false, true].map(|or_slot| self.list(class.registers, or_slot));
            self.usual.push(lists);
        }
    }

    #[inline]
    pub fn of(&mut self, loc: Loc) -> Location {
        match loc.reg() {
            Some(reg) => Location::register(reg.index() as u32, 1),
            None => Location::slot(self.slots.number(loc.key()), 1, 1),
        }
    }

    /// It does not ask the machine for candidates, as the allocators do.
    #[inline]
    fn permitted(&mut self, Claim { function, machine, .. }: Claim, operand: &Operand) -> Choices {
        let class = machine.class_index(function.type_of(operand.var));
        let registers = machine.classes()[class].registers;
        match operand.constraint {
            Constraint::Register | Constraint::Tie(_) => self.usual[class][0],
            Constraint::Any => self.usual[class][1],
            Constraint::Stack => self.list(RegSet::EMPTY, true),
            Constraint::Fixed(reg) => self.list(registers & reg, false),
            Constraint::Limit(n) => self.list(registers.iter().take(n.into()).collect(), false),
        }
    }

    fn list(&mut self, registers: RegSet, or_slot: bool) -> Choices {
        *self.lists.entry((registers, or_slot)).or_insert_with(|| {
            let locations = registers.iter().map(|reg| Location::register(reg.index() as u32, 1));
            match or_slot {
                true => self.machine.choices_or_slot(locations),
                false => self.machine.choices(locations),
            }
        })
    }
}
