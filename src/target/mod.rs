//! The machine: its registers, their classes and the calling convention.

mod file;

pub use crate::location::{Loc, Reg, RegSet};
pub use file::MachineError;
pub(crate) use file::{ClassFile, MachineFile, PRESETS};

use crate::ir::{Constraint, Function, Op, Operand, Time, Type};
use serde::{Deserialize, Serialize};

/// Registers that can hold the same values, and their part in the calling convention.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Class {
    /// The registers that an operand may be in.
    pub registers: RegSet,
    /// A register for moves alone, which any instruction may overwrite.
    pub scratch: Option<Reg>,
    /// How many consecutive slots a value takes: 1 or 2.
    pub slot_cells: u8,
    /// Where the first arguments of this class go. Further ones go in any location.
    pub arguments: Vec<Reg>,
    /// Where a result of this class goes.
    pub result: Reg,
    /// The registers that a call leaves as they were.
    pub preserved: RegSet,
}

impl Class {
    /// The registers that a move may use: the allocatable ones and the scratch register.
    pub fn movable(&self) -> RegSet {
        self.scratch.map_or(self.registers, |scratch| self.registers | scratch)
    }
}

/// What a program is allocated for. The default is `r4`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "MachineFile", try_from = "MachineFile")]
pub struct Machine {
    classes: Vec<Class>,
    register_names: Vec<String>,
    /// The class of each kind of type, in the order of `KINDS`.
    class_of_kind: [u8; KINDS.len()],
    scratch: RegSet,
    call_destroys: RegSet,
    /// A bit for each class that fits: in each register, in a narrow slot and in a wide one.
    classes_in: [u8; Reg::LIMIT + 2],
}

/// The kinds of type that a machine file can give to a class.
const KINDS: [&str; 5] = ["int", "bool", "float", "char", "ptr"];

impl Default for Machine {
    fn default() -> Self {
        Self::preset("r4").expect("r4 is a preset")
    }
}

impl Machine {
    /// The register classes. The first holds `int` and `bool`.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The position in [`Machine::classes`] of the class that holds a type.
    pub fn class_index(&self, ty: Type) -> usize {
        let kind = if ty.pointers > 0 { KINDS.len() - 1 } else { ty.scalar as usize };
        self.class_of_kind[kind].into()
    }

    /// The class that holds a type.
    pub fn class(&self, ty: Type) -> &Class {
        &self.classes[self.class_index(ty)]
    }

    /// The class of a register, if the machine has that register.
    pub fn class_of_reg(&self, reg: Reg) -> Option<&Class> {
        self.classes.iter().find(|class| class.movable().contains(reg))
    }

    /// A bit for each class whose values a move can put in a location.
    #[inline]
    pub(crate) fn classes_in(&self, loc: Loc) -> u8 {
        self.classes_in[loc.key().min(Reg::LIMIT + loc.key() % 2)]
    }

    pub(crate) fn has_wide_slots(&self) -> bool {
        self.classes_in(Loc::slot(0).with_cells(2)) != 0
    }

    /// The number of registers, scratch registers included.
    pub fn register_count(&self) -> usize {
        self.register_names.len()
    }

    /// The scratch registers of all classes.
    pub fn scratch(&self) -> RegSet {
        self.scratch
    }

    /// The registers that satisfy a constraint. A tie narrows this to the register of its use.
    pub fn candidates(&self, ty: Type, constraint: Constraint) -> RegSet {
        let registers = self.class(ty).registers;
        match constraint {
            Constraint::Register | Constraint::Any | Constraint::Tie(_) => registers,
            Constraint::Stack => RegSet::EMPTY,
            Constraint::Fixed(reg) => registers & reg,
            Constraint::Limit(n) => registers.lowest(n.into()),
        }
    }

    /// How text spells a location.
    pub fn loc_name(&self, loc: impl Into<Loc>) -> String {
        let loc = loc.into();
        let name = loc.reg().and_then(|reg| self.register_names.get(reg.index()));
        name.cloned().unwrap_or_else(|| format!("{loc:?}"))
    }

    pub(crate) fn register_names(&self) -> impl Iterator<Item = &str> {
        self.register_names.iter().map(String::as_str)
    }

    /// A register by its name, or as `R` and its number, which works on every machine.
    pub(crate) fn register(&self, name: &str) -> Option<Reg> {
        let named = self.register_names().position(|known| known == name);
        let index = named.or_else(|| numbered(name, 'R'))?;
        (index < self.register_count()).then(|| Reg::new(index))
    }

    /// A register, or a slot as `S` and its number.
    pub(crate) fn location(&self, name: &str) -> Option<Loc> {
        self.register(name).map(Loc::from).or_else(|| numbered(name, 'S').map(Loc::slot))
    }

    /// Gives the prologue, calls and returns the constraints and clobbers of the convention.
    pub(crate) fn apply_convention(&self, function: &mut Function) {
        for inst in function.all_insts() {
            let op = function.op(inst);
            if !op.follows_convention() {
                continue;
            }
            let (defs, uses) = (function.def_ids(inst), function.use_ids(inst));
            let ((arguments, argument_time), (results, result_time)) = match op {
                Op::Entry | Op::Return => ((defs, Time::Late), (uses, Time::Early)),
                _ => ((uses, Time::Early), (defs, Time::Late)),
            };
            let mut passed = [0; KINDS.len()];
            for operand in &mut function.operands[arguments] {
                let class = self.class_index(function.types[operand.var.index()]);
                let reg = self.classes[class].arguments.get(passed[class]);
                passed[class] += 1;
                let constraint = reg.map_or(Constraint::Any, |&reg| Constraint::Fixed(reg));
                *operand = Operand { constraint, time: argument_time, ..*operand };
            }
            let mut clobbers = op.callee().map_or(RegSet::EMPTY, |_| self.call_destroys);
            for operand in &mut function.operands[results] {
                let reg = self.class(function.types[operand.var.index()]).result;
                *operand =
                    Operand { constraint: Constraint::Fixed(reg), time: result_time, ..*operand };
                clobbers -= reg;
            }
            function.insts[inst.index()].clobbers = clobbers;
        }
    }
}

fn numbered(name: &str, prefix: char) -> Option<usize> {
    let digits = name.strip_prefix(prefix)?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}
