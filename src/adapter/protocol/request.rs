//! The line that asks for one function to be allocated.

use super::to_line;
use super::words::{TYPES, Word};
use crate::allocate::Input;
use crate::ir::{Block, Constraint, Function, Inst, Op, Operand, Time, Type, Var};
use crate::target::{Class, ClassFile, Machine, MachineFile, Reg};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<MachineFields>,
    #[serde(default)]
    pub types: Vec<Word<Type>>,
    pub insts: Vec<InstFields>,
    pub blocks: Vec<BlockFields>,
}

pub type Operands = SmallVec<[(Var, Word<Constraint>, Word<Time>); 3]>;

#[derive(Serialize, Deserialize)]
pub struct InstFields {
    pub op: Word<Op>,
    pub defs: Operands,
    pub uses: Operands,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clobbers: Option<Vec<Word<Reg>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<Word<u64>>,
}

#[derive(Serialize, Deserialize)]
pub struct BlockFields {
    pub insts: (usize, usize),
    pub successors: SmallVec<[Block; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Vec<Var>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<Vec<Var>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cold: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct MachineFields {
    classes: Vec<ClassFields>,
}

#[derive(Serialize, Deserialize)]
struct ClassFields {
    types: Vec<String>,
    registers: Vec<String>,
    scratch: Option<String>,
    slot_cells: u8,
    arguments: Vec<String>,
    result: String,
    preserved: Vec<String>,
}

impl MachineFields {
    fn of(machine: &Machine) -> Self {
        let name = |reg: Reg| format!("R{}", reg.index());
        let class = |(index, class): (usize, &Class)| ClassFields {
            types: (TYPES.iter().filter(|row| machine.class_index(row.1) == index))
                .map(|row| row.0.into())
                .collect(),
            registers: class.registers.iter().map(name).collect(),
            scratch: class.scratch.map(name),
            slot_cells: class.slot_cells,
            arguments: class.arguments.iter().copied().map(name).collect(),
            result: name(class.result),
            preserved: class.preserved.iter().map(name).collect(),
        };
        Self { classes: machine.classes().iter().enumerate().map(class).collect() }
    }

    pub fn build(self) -> Result<Machine, String> {
        let class = |class: ClassFields| {
            let ClassFields { types, registers, scratch, arguments, result, preserved, .. } = class;
            let slot_cells = Some(class.slot_cells);
            ClassFile { types, registers, scratch, slot_cells, arguments, result, preserved }
        };
        let class = self.classes.into_iter().map(class).collect();
        Machine::from_file(&MachineFile { version: None, class }).map_err(|error| error.message)
    }
}

/// Writes the requests of one conversation.
#[derive(Default)]
pub struct RequestWriter {
    /// The machine that the allocator has been told of.
    machine: Option<Machine>,
}

impl InstFields {
    fn of(function: &Function, inst: Inst) -> Self {
        let fields = |it: &Operand| (it.var, Word(it.constraint), Word(it.time));
        let (op, clobbers) = (function.op(inst), function.clobbers(inst));
        Self {
            op: Word(op),
            defs: function.defs(inst).iter().map(fields).collect(),
            uses: function.uses(inst).iter().map(fields).collect(),
            clobbers: (!clobbers.is_empty()).then(|| clobbers.iter().map(Word).collect()),
            bits: if let Op::Const(bits) = op { Some(Word(bits)) } else { None },
        }
    }
}

impl BlockFields {
    fn of(input: Input, block: Block, is_ssa: bool) -> Self {
        let (function, successors) = (input.function, input.function.successors(block));
        let arguments = (0..successors.len()).map(|at| input.arguments(block, at).to_vec());
        Self {
            insts: (function.first_inst(block).index(), function.terminator(block).index() + 1),
            successors: successors.into(),
            parameters: is_ssa.then(|| input.parameters(block).to_vec()),
            arguments: is_ssa.then(|| arguments.collect()),
            cold: function.is_cold(block).then_some(true),
        }
    }
}

impl RequestWriter {
    pub fn write(&mut self, id: u64, input: Input, is_ssa: bool) -> Vec<u8> {
        let (function, is_new) = (input.function, self.machine.as_ref() != Some(input.machine));
        to_line(&Request {
            id,
            machine: is_new.then(|| MachineFields::of(self.machine.insert(input.machine.clone()))),
            types: function.types.iter().copied().map(Word).collect(),
            insts: function.all_insts().map(|inst| InstFields::of(function, inst)).collect(),
            blocks: function.blocks().map(|block| BlockFields::of(input, block, is_ssa)).collect(),
        })
    }
}
