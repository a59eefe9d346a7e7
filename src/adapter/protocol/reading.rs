//! The allocator's side of a request: reads it, and checks what allocators rely on.

use super::json::{Parsed, Reader, decimal};
use super::parse_register;
use super::request::{MachineFields, TYPES, op_name};
use crate::adapter::Reshaped;
use crate::allocate::Input;
use crate::ir::{Block, Constraint, Function, Inst, Op, Operand, Time, Type, Var};
use crate::target::{Machine, RegSet};
use crate::validate::check_layout;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::LazyLock;

/// A request as it was read. Its buffers serve again for the next.
#[derive(Default)]
struct Request {
    id: Option<u64>,
    machine: Option<MachineFields>,
    types: Vec<Type>,
    insts: Vec<InstFields>,
    operands: Vec<Operand>,
    blocks: Vec<BlockFields>,
}

struct InstFields {
    op: Op,
    defs: Range<usize>,
    uses: Range<usize>,
    clobbers: RegSet,
}

#[derive(Deserialize)]
struct BlockFields {
    insts: (usize, usize),
    successors: SmallVec<[u32; 4]>,
    #[serde(default)]
    parameters: Vec<u32>,
    #[serde(default)]
    arguments: Vec<Vec<u32>>,
    #[serde(default)]
    cold: bool,
}

impl Request {
    fn read(&mut self, reader: &mut Reader) -> Parsed {
        let parse_type = |word: &[u8]| Some(TYPES.iter().find(|row| row.0.as_bytes() == word)?.1);
        reader.object(|reader, key| match key {
            b"id" => reader.value().map(|id| self.id = id),
            b"machine" => reader.value().map(|machine| self.machine = machine),
            b"types" => {
                reader.list(|it| it.word("a type", parse_type).map(|ty| self.types.push(ty)))
            }
            b"insts" => reader.list(|reader| self.read_inst(reader)),
            b"blocks" => reader.value().map(|blocks| self.blocks = blocks),
            _ => reader.value::<IgnoredAny>().map(drop),
        })
    }

    fn read_inst(&mut self, reader: &mut Reader) -> Parsed {
        let (mut op, mut defs, mut uses, mut bits) = (None, None, None, None);
        let mut clobbers = RegSet::EMPTY;
        reader.object(|reader, key| {
            match key {
                b"op" => op = Some(reader.word("an operation", |word| OPS.get(word).copied())?),
                b"defs" => defs = Some(self.read_operands(reader)?),
                b"uses" => uses = Some(self.read_operands(reader)?),
                b"clobbers" => reader
                    .list(|it| it.word("a register", parse_register).map(|it| clobbers |= it))?,
                b"bits" => bits = Some(reader.bits()?),
                _ => _ = reader.value::<IgnoredAny>()?,
            }
            Ok(())
        })?;
        if let Some(Op::Const(value)) = &mut op {
            *value = bits.ok_or_else(|| reader.error("a `const` has `bits`"))?;
        }
        let (Some(op), Some(defs), Some(uses)) = (op, defs, uses) else {
            return Err(reader.error("an instruction has `op`, `defs` and `uses`"));
        };
        self.insts.push(InstFields { op, defs, uses, clobbers });
        Ok(())
    }

    fn read_operands(&mut self, reader: &mut Reader) -> Parsed<Range<usize>> {
        let first = self.operands.len();
        reader.list(|reader| {
            reader.expect(b'[')?;
            let var = Var::from_raw(reader.number()?);
            reader.expect(b',')?;
            let constraint = reader.word("a constraint", parse_constraint)?;
            reader.expect(b',')?;
            let time = reader.word("early or late", |word| match word {
                b"early" => Some(Time::Early),
                b"late" => Some(Time::Late),
                _ => None,
            })?;
            self.operands.push(Operand { var, constraint, time });
            reader.expect(b']')
        })?;
        Ok(first..self.operands.len())
    }
}

static OPS: LazyLock<FxHashMap<&[u8], Op>> = LazyLock::new(|| {
    let all = Op::nameable().chain([Op::Entry, Op::Undef, Op::PinnedCopy]);
    all.map(|op| (op_name(op).as_bytes(), op)).collect()
});

#[inline]
fn parse_constraint(word: &[u8]) -> Option<Constraint> {
    match word {
        b"reg" => Some(Constraint::Register),
        b"any" => Some(Constraint::Any),
        b"stack" => Some(Constraint::Stack),
        [b'l', ..] => decimal(word.strip_prefix(b"limit ")?).map(Constraint::Limit),
        [b't', ..] => decimal(word.strip_prefix(b"tie ")?).map(Constraint::Tie),
        _ => parse_register(word).map(Constraint::Fixed),
    }
}

/// Reads the requests of one conversation.
#[derive(Default)]
pub struct RequestReader {
    machine: Option<Machine>,
    request: Request,
    reshaped: Reshaped,
}

impl RequestReader {
    /// The id is 0 if the line has none.
    pub fn read(&mut self, line: &[u8]) -> (u64, Result<Input<'_>, String>) {
        let request = &mut self.request;
        (request.id, request.machine) = (None, None);
        request.types.clear();
        request.insts.clear();
        request.operands.clear();
        request.blocks.clear();
        let id = Reader::all(line, |reader| request.read(reader))
            .and_then(|()| request.id.ok_or_else(|| "a request has an `id`".into()));
        match id {
            Ok(id) => (id, self.build()),
            Err(error) => {
                let loose = serde_json::from_slice::<serde_json::Value>(line).unwrap_or_default();
                (loose["id"].as_u64().unwrap_or(0), Err(error))
            }
        }
    }

    fn build(&mut self) -> Result<Input<'_>, String> {
        let request = &mut self.request;
        if let Some(fields) = request.machine.take() {
            self.machine = None;
            self.machine = Some(fields.build()?);
        }
        let machine = self.machine.as_ref().ok_or("no request has had a valid `machine`")?;
        let function = &mut self.reshaped.function;
        write_function(request, function)?;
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
    let operands = |range: &Range<usize>| request.operands[range.clone()].iter().copied();
    function.clear();
    function.types.extend(&request.types);
    for block in &request.blocks {
        let (first, end) = block.insts;
        let insts = request.insts.get(first..end).filter(|_| first == function.inst_count());
        for inst in insts.ok_or(COVER)? {
            function.push(inst.op, operands(&inst.defs), operands(&inst.uses), inst.clobbers, None);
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
