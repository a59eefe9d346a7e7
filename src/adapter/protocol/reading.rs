//! The allocator's side of a request: reads it, and checks what allocators rely on.

use super::from_line;
use super::request::{InstFields, Operands, Request};
use super::words::Word;
use crate::adapter::Reshaped;
use crate::allocate::Input;
use crate::ir::{Constraint, Function, Inst, Op, Operand};
use crate::target::Machine;
use crate::validate::check_layout;

/// Reads the requests of one conversation.
#[derive(Default)]
pub struct RequestReader {
    machine: Option<Machine>,
    reshaped: Reshaped,
}

impl RequestReader {
    /// The id is 0 if the line has none.
    pub fn read(&mut self, line: &[u8]) -> (u64, Result<Input<'_>, String>) {
        match from_line::<Request>(line) {
            Ok(request) => (request.id, self.build(request)),
            Err(error) => {
                let loose = from_line::<serde_json::Value>(line).unwrap_or_default();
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
            parameters.extend(fields.parameters.iter().flatten().map(|&var| (block.raw(), var)));
            let mut lists = fields.arguments.iter().flatten();
            for edge in function.edges(block) {
                let passed = lists.next().map_or(&[][..], Vec::as_slice);
                let wanted = &request.blocks[function.targets[edge].index()].parameters;
                if passed.len() != wanted.as_ref().map_or(0, Vec::len) {
                    return Err("an edge passes one argument to each parameter".into());
                }
                arguments.extend(passed.iter().map(|&var| (edge as u32, var)));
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

fn operands(fields: &Operands) -> impl Iterator<Item = Operand> {
    fields.iter().map(|&(var, Word(constraint), Word(time))| Operand { var, constraint, time })
}

fn write_function(request: &Request, function: &mut Function) -> Result<(), &'static str> {
    const COVER: &str = "the blocks hold all instructions, in order";
    function.clear();
    function.types.extend(request.types.iter().map(|ty| ty.0));
    for block in &request.blocks {
        let (first, end) = block.insts;
        let insts = request.insts.get(first..end).filter(|_| first == function.inst_count());
        for InstFields { op, defs, uses, clobbers, bits } in insts.ok_or(COVER)? {
            let op = match op.0 {
                Op::Const(_) => Op::Const(bits.ok_or("a `const` has `bits`")?.0),
                op => op,
            };
            let clobbers = clobbers.iter().flatten().map(|reg| reg.0).collect();
            function.push(op, operands(defs), operands(uses), clobbers, None);
        }
        function.end_block(block.successors.iter().copied(), None, block.cold == Some(true));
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
                    && defs[..position].iter().all(|def| def.constraint != operand.constraint)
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
            _ if function
                .clobbers(inst)
                .iter()
                .any(|it| it.index() >= machine.register_count()) =>
            {
                "it clobbers a register that the machine does not have"
            }
            Op::Copy if !is_plain_copy() => "a `copy` keeps classes, and constrains nothing",
            Op::Const(_) if defs.len() != 1 => "a `const` has one def",
            Op::Entry | Op::Undef | Op::Const(_) if !uses.is_empty() => "it can have no uses",
            _ => continue,
        };
        return Err((inst, problem));
    }
    Ok(())
}
