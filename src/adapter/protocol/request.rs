//! The line that asks for one function to be allocated.

use super::{Bits, Place, append, parse_register, spelled};
use crate::adapter::Reshaped;
use crate::allocate::Input;
use crate::ir::{Block, Constraint, Function, Inst, Op, Operand, Time, Type, Var};
use crate::target::{Class, ClassFile, Machine, MachineFile, Reg, RegSet};
use crate::validate::check_layout;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize};
use std::sync::LazyLock;

/// What a pointer points to is of no concern to an allocator.
const TYPES: [(&str, Type); 5] = [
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
fn op_name(op: Op) -> &'static str {
    if op == Op::Copy { "copy" } else { op.name() }
}

#[derive(Serialize, Deserialize)]
struct MachineFields {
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

    fn build(self) -> Result<Machine, String> {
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

struct Line(Vec<u8>);

impl Line {
    /// The text needs no escapes.
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    fn value(&mut self, value: impl Serialize) -> &mut Self {
        append(&mut self.0, &value);
        self
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        self.text("[");
        for item in items {
            write(self, item).text(",");
        }
        self.0.pop_if(|last| *last == b',');
        self.text("]")
    }

    fn vars(&mut self, vars: &[Var]) -> &mut Self {
        self.list(vars, |line, var| line.value(var.raw()))
    }

    fn operand(&mut self, operand: Operand) -> &mut Self {
        self.text("[").value(operand.var.raw());
        match operand.constraint {
            Constraint::Register => self.text(",\"reg"),
            Constraint::Any => self.text(",\"any"),
            Constraint::Stack => self.text(",\"stack"),
            Constraint::Fixed(reg) => self.text(",\"R").value(reg.index()),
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
            self.list(function.clobbers(inst).iter(), |line, reg| line.value(Place(reg.into())));
        }
        match function.op(inst) {
            Op::Const(bits) => self.text(",\"bits\":").value(Bits(bits)).text("}"),
            _ => self.text("}"),
        }
    }

    fn block(&mut self, input: Input, block: Block, is_ssa: bool) -> &mut Self {
        let (function, successors) = (input.function, input.function.successors(block));
        let insts = (function.first_inst(block).raw(), function.terminator(block).raw() + 1);
        self.text("{\"insts\":").value(insts);
        self.text(",\"successors\":").list(successors, |line, to| line.value(to.raw()));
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

#[derive(Deserialize)]
struct Request {
    id: u64,
    machine: Option<MachineFields>,
    types: Vec<Word<Type>>,
    insts: Vec<InstFields>,
    blocks: Vec<BlockFields>,
}

type OperandFields = (u32, Word<Constraint>, Word<Time>);

#[derive(Deserialize)]
struct InstFields {
    op: Word<Op>,
    defs: Vec<OperandFields>,
    uses: Vec<OperandFields>,
    #[serde(default)]
    clobbers: Vec<Word<Reg>>,
    bits: Option<Bits>,
}

#[derive(Deserialize)]
struct BlockFields {
    insts: (usize, usize),
    successors: Vec<u32>,
    #[serde(default)]
    parameters: Vec<u32>,
    #[serde(default)]
    arguments: Vec<Vec<u32>>,
    #[serde(default)]
    cold: bool,
}

/// Something that is spelled as a string.
struct Word<T>(T);

macro_rules! words {
    ($($kind:ident $expected:literal $parse:expr;)*) => {$(
        impl<'de> Deserialize<'de> for Word<$kind> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                spelled(deserializer, $expected, $parse).map(Self)
            }
        }
    )*};
}

words! {
    Type "a type" |text| TYPES.iter().find(|row| row.0 == text).map(|row| row.1);
    Op "an operation" |text| OPS.get(text).copied();
    Reg "a register" parse_register;
    Constraint "a constraint" parse_constraint;
    Time "early or late" |text| match text {
        "early" => Some(Time::Early),
        "late" => Some(Time::Late),
        _ => None,
    };
}

static OPS: LazyLock<FxHashMap<&str, Op>> = LazyLock::new(|| {
    let all = Op::nameable().chain([Op::Entry, Op::Undef, Op::PinnedCopy]);
    all.map(|op| (op_name(op), op)).collect()
});

fn parse_constraint(text: &str) -> Option<Constraint> {
    match text {
        "reg" => Some(Constraint::Register),
        "any" => Some(Constraint::Any),
        "stack" => Some(Constraint::Stack),
        _ => match text.split_once(' ') {
            Some(("limit", n)) => n.parse().ok().map(Constraint::Limit),
            Some(("tie", to)) => to.parse().ok().map(Constraint::Tie),
            _ => parse_register(text).map(Constraint::Fixed),
        },
    }
}

/// Reads the requests of one conversation.
#[derive(Default)]
pub struct RequestReader {
    machine: Option<Machine>,
    reshaped: Reshaped,
}

impl RequestReader {
    /// The id is 0 if the line has none.
    pub fn read(&mut self, line: &[u8]) -> (u64, Result<Input<'_>, String>) {
        let text = str::from_utf8(line).map_err(|error| error.to_string());
        match text.and_then(|it| serde_json::from_str::<Request>(it).map_err(|it| it.to_string())) {
            Ok(request) => (request.id, self.build(request)),
            Err(error) => {
                let loose = serde_json::from_slice::<serde_json::Value>(line).unwrap_or_default();
                (loose["id"].as_u64().unwrap_or(0), Err(error))
            }
        }
    }

    fn build(&mut self, mut request: Request) -> Result<Input<'_>, String> {
        if let Some(fields) = request.machine.take() {
            self.machine = None;
            self.machine = Some(fields.build()?);
        }
        let machine = self.machine.as_ref().ok_or("no request has had a valid `machine`")?;
        let function = &mut self.reshaped.function;
        write_function(&request, function)?;
        check_layout(function)
            .and_then(|()| check_shapes(function, machine))
            .map_err(|(inst, rule)| format!("instruction {}: {rule}", inst.index()))?;
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (block, fields) in function.blocks().zip(&request.blocks) {
            parameters.extend(fields.parameters.iter().map(|&it| (block.raw(), Var::from_raw(it))));
            for (position, edge) in function.edges(block).enumerate() {
                let passed = fields.arguments.get(position).map_or(&[][..], Vec::as_slice);
                if passed.len() != request.blocks[function.targets[edge].index()].parameters.len() {
                    return Err("an edge passes one argument to each parameter".into());
                }
                arguments.extend(passed.iter().map(|&var| (edge as u32, Var::from_raw(var))));
            }
        }
        if parameters.iter().chain(&arguments).any(|(_, var)| var.index() >= function.var_count()) {
            return Err("a parameter or an argument names a variable that does not exist".into());
        }
        self.reshaped.ssa.parameters.group(function.block_count(), &parameters);
        self.reshaped.ssa.arguments.group(function.targets.len(), &arguments);
        Ok(self.reshaped.input(machine))
    }
}

fn write_function(request: &Request, function: &mut Function) -> Result<(), &'static str> {
    const COVER: &str = "the blocks hold all instructions, in order";
    let operand = |&(var, Word(constraint), Word(time)): &OperandFields| Operand {
        var: Var::from_raw(var),
        constraint,
        time,
    };
    function.clear();
    function.types.extend(request.types.iter().map(|ty| ty.0));
    for block in &request.blocks {
        let (first, end) = block.insts;
        let insts = request.insts.get(first..end).filter(|_| first == function.inst_count());
        for inst in insts.ok_or(COVER)? {
            let op = match inst.op.0 {
                Op::Const(_) => Op::Const(inst.bits.ok_or("a `const` has `bits`")?.0),
                op => op,
            };
            let clobbers: RegSet = inst.clobbers.iter().map(|reg| reg.0).collect();
            let (defs, uses) = (inst.defs.iter().map(operand), inst.uses.iter().map(operand));
            function.push(op, defs, uses, clobbers, None);
        }
        function.end_block(block.successors.iter().copied().map(Block::from_raw), None, block.cold);
    }
    function.make_original();
    if function.inst_count() == request.insts.len() { Ok(()) } else { Err(COVER) }
}

/// What allocators index by without looking.
fn check_shapes(function: &Function, machine: &Machine) -> Result<(), (Inst, &'static str)> {
    let class = |operand: &Operand| machine.class_index(function.type_of(operand.var));
    for inst in function.all_insts() {
        let (defs, uses) = (function.defs(inst), function.uses(inst));
        let is_met = |(position, operand): (usize, &Operand)| match operand.constraint {
            Constraint::Tie(to) => uses.get(usize::from(to)).is_some_and(|read| {
                position < defs.len()
                    && read.constraint.needs_register()
                    && class(read) == class(operand)
            }),
            Constraint::Fixed(_) | Constraint::Limit(_) => {
                !machine.candidates(function.type_of(operand.var), operand.constraint).is_empty()
            }
            _ => true,
        };
        let operands = function.operands(inst);
        let is_plain_copy = || {
            function.clobbers(inst).is_empty()
                && operands.iter().all(|it| it.constraint == Constraint::Any)
                && defs.iter().map(class).eq(uses.iter().map(class))
        };
        let problem = match function.op(inst) {
            _ if !operands.iter().enumerate().all(is_met) => "no register meets a constraint",
            Op::Copy if !is_plain_copy() => "a `copy` keeps classes, and constrains nothing",
            Op::Const(_) if defs.len() != 1 => "a `const` has one def",
            Op::Entry | Op::Undef | Op::Const(_) if !uses.is_empty() => "it can have no uses",
            _ => continue,
        };
        return Err((inst, problem));
    }
    Ok(())
}
