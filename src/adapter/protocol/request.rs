//! The line that asks for one function to be allocated.

use super::json::Line;
use crate::allocate::Input;
use crate::ir::{Block, Constraint, Function, Inst, Op, Operand, Time, Type, Var};
use crate::target::{Class, ClassFile, Machine, MachineFile, Reg};
use serde::{Deserialize, Serialize};

/// What a pointer points to is of no concern to an allocator.
pub const TYPES: [(&str, Type); 5] = [
    ("int", Type::INT),
    ("bool", Type::BOOL),
    ("float", Type::FLOAT),
    ("char", Type::CHAR),
    ("ptr", Type { pointers: 1, ..Type::INT }),
];

fn type_name(ty: Type) -> &'static str {
    TYPES.iter().find(|row| row.1 == ty).map_or("ptr", |row| row.0)
}

/// Program text spells both kinds of copy alike, and an allocator must tell them apart.
pub fn op_name(op: Op) -> &'static str {
    if op == Op::Copy { "copy" } else { op.name() }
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

/// Writes the requests of one conversation, straight from the function's arrays.
#[derive(Default)]
pub struct RequestWriter {
    /// The machine that the allocator has been told of.
    machine: Option<Machine>,
}

impl Line {
    fn vars(&mut self, vars: &[Var]) -> &mut Self {
        self.list(vars, |line, var| line.number(var.index()))
    }

    fn operand(&mut self, operand: Operand) -> &mut Self {
        self.text("[").number(operand.var.index());
        match operand.constraint {
            Constraint::Register => self.text(",\"reg"),
            Constraint::Any => self.text(",\"any"),
            Constraint::Stack => self.text(",\"stack"),
            Constraint::Fixed(reg) => self.text(",\"R").number(reg.index()),
            Constraint::Limit(n) => self.text(",\"limit ").value(n),
            Constraint::Tie(to) => self.text(",\"tie ").value(to),
        };
        match operand.time {
            Time::Early => self.text("\",\"early\"]"),
            Time::Late => self.text("\",\"late\"]"),
        }
    }

    fn inst(&mut self, function: &Function, inst: Inst) -> &mut Self {
        self.text("{\"op\":\"").text(op_name(function.op(inst)));
        self.text("\",\"defs\":").list(function.defs(inst).iter().copied(), Self::operand);
        self.text(",\"uses\":").list(function.uses(inst).iter().copied(), Self::operand);
        if !function.clobbers(inst).is_empty() {
            self.text(",\"clobbers\":");
            self.list(function.clobbers(inst).iter(), |line, reg| line.place(reg.into()));
        }
        match function.op(inst) {
            Op::Const(bits) => self.bits(bits).text("}"),
            _ => self.text("}"),
        }
    }

    fn block(&mut self, input: Input, block: Block, is_ssa: bool) -> &mut Self {
        let (function, successors) = (input.function, input.function.successors(block));
        let insts = (function.first_inst(block).raw(), function.terminator(block).raw() + 1);
        self.text("{\"insts\":").value(insts);
        self.text(",\"successors\":").list(successors, |line, to| line.number(to.index()));
        if is_ssa {
            self.text(",\"parameters\":").vars(input.parameters(block)).text(",\"arguments\":");
            self.list(0..successors.len(), |line, at| line.vars(input.arguments(block, at)));
        }
        self.text(if function.is_cold(block) { ",\"cold\":true}" } else { "}" })
    }
}

impl RequestWriter {
    pub fn write(&mut self, id: u64, input: Input, is_ssa: bool) -> Vec<u8> {
        let function = input.function;
        let mut line = Line(Vec::with_capacity(128 * function.inst_count()));
        line.text("{\"id\":").value(id);
        if self.machine.as_ref() != Some(input.machine) {
            let machine = self.machine.insert(input.machine.clone());
            line.text(",\"machine\":").value(MachineFields::of(machine));
        }
        line.text(",\"types\":")
            .list(&function.types, |line, &ty| line.text("\"").text(type_name(ty)).text("\""));
        line.text(",\"insts\":").list(function.all_insts(), |line, it| line.inst(function, it));
        line.text(",\"blocks\":").list(function.blocks(), |line, it| line.block(input, it, is_ssa));
        line.text("}");
        line.0
    }
}
