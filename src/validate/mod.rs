//! Decides whether a program is well formed, well typed and allocatable on its machine.

mod complaint;
mod fit;
mod signature;
mod ties;

use complaint::Complaint;
pub use fit::{Shape, fit};
pub use signature::result_type;
pub use ties::tie_features;

use crate::buffers::refill;
use crate::ir::{Constraint, Func, Function, Inst, Op, Program, Time};
use crate::spelling::{counted, unknown};
use crate::target::{Loc, Machine};

/// The first thing wrong with a program, and where.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Invalid {
    pub func: Func,
    pub inst: Inst,
    /// Counted over the instruction's defs, then its uses.
    pub operand: Option<usize>,
    pub message: String,
}

/// The convention must have been applied to the program.
pub fn validate(program: &Program, machine: &Machine) -> Result<(), Invalid> {
    let mut places = Vec::new();
    for (func, function) in program.functions() {
        let at = |inst| move |(operand, message)| Invalid { func, inst, operand, message };
        check_layout(function).map_err(|(inst, message)| at(inst)((None, message.into())))?;
        check_definitions(function).map_err(|(inst, complaint)| at(inst)(complaint))?;
        for block in function.blocks() {
            for inst in function.insts(block) {
                signature::check(program, function, inst, function.successors(block).len())
                    .and_then(|()| check_constraints(function, inst, machine, &mut places))
                    .map_err(at(inst))?;
            }
        }
    }
    Ok(())
}

/// The rules that hold for any function, also after splitting, and that later passes index by.
pub fn check_layout(function: &Function) -> Result<(), (Inst, &'static str)> {
    if function.block_count() == 0 || function.insts(Function::ENTRY).next().is_none() {
        return Err((Function::PROLOGUE, "a function starts with its prologue"));
    }
    for block in function.blocks() {
        let Some(last) = function.insts(block).next_back() else {
            return Err((Function::PROLOGUE, "a block ends in a terminator"));
        };
        for inst in function.insts(block) {
            let op = function.op(inst);
            let problem = if (op == Op::Entry) != (inst == Function::PROLOGUE) {
                "a function starts with its only prologue"
            } else if op.is_terminator() != (inst == last) {
                "a block ends in its only terminator"
            } else if function
                .operands(inst)
                .iter()
                .any(|of| of.var.index() >= function.var_count())
            {
                "an operand names a variable that does not exist"
            } else if op == Op::Copy && function.defs(inst).len() != function.uses(inst).len() {
                "a parallel copy has as many results as arguments"
            } else {
                continue;
            };
            return Err((inst, problem));
        }
        let targets = 1..function.block_count();
        if function.successors(block).iter().any(|target| !targets.contains(&target.index())) {
            return Err((last, "an edge leads to the entry block or to no block"));
        }
    }
    Ok(())
}

fn check_definitions(function: &Function) -> Result<(), (Inst, Complaint)> {
    let mut last_writer = vec![None; function.var_count()];
    for inst in function.all_insts() {
        for (index, def) in function.defs(inst).iter().enumerate() {
            if last_writer[def.var.index()].replace(inst) == Some(inst) {
                let message = format!("`{}` is defined twice at once", function.var_name(def.var));
                return Err((inst, (Some(index), message)));
            }
        }
    }
    for inst in function.all_insts() {
        let operands = function.operands(inst);
        if let Some(index) = operands.iter().position(|of| last_writer[of.var.index()].is_none()) {
            let written =
                function.names.vars.iter().zip(&last_writer).filter(|(_, by)| by.is_some());
            let name = function.var_name(operands[index].var);
            let message = unknown("variable", &name, written.map(|(name, _)| name.as_str()));
            return Err((inst, (Some(index), message)));
        }
    }
    Ok(())
}

fn check_constraints(
    function: &Function,
    inst: Inst,
    machine: &Machine,
    places: &mut Vec<Loc>,
) -> Result<(), Complaint> {
    let (defs, uses) = (function.defs(inst), function.uses(inst));
    for (index, operand) in function.operands(inst).iter().enumerate() {
        let ty = function.type_of(operand.var);
        let problem = match operand.constraint {
            Constraint::Fixed(reg) if !machine.class(ty).registers.contains(reg) => {
                format!("{} cannot hold an operand of type {ty}", machine.loc_name(reg))
            }
            Constraint::Limit(0) => "a limit is at least 1".into(),
            Constraint::Tie(_) if index >= defs.len() => "only a result can be tied".into(),
            Constraint::Tie(to) => match uses.get(usize::from(to)) {
                None => format!(
                    "there is no use {to}: this reads {}, counted from 0",
                    counted(uses.len(), "value")
                ),
                Some(read) if !read.constraint.needs_register() || read.time == Time::Late => {
                    "a tie names an early use in a register".into()
                }
                Some(read) if machine.class(function.type_of(read.var)) != machine.class(ty) => {
                    "a tie joins operands of one register class".into()
                }
                Some(_) if operand.time == Time::Early => "a tied result cannot be early".into(),
                Some(_) if defs[..index].iter().any(|def| def.constraint == operand.constraint) => {
                    format!("two results are tied to use {to}")
                }
                Some(_) => continue,
            },
            _ => continue,
        };
        return Err((Some(index), problem));
    }
    refill(places, defs.len() + uses.len(), Loc::NONE);
    let shape = Shape { defs, uses, clobbers: function.clobbers(inst) };
    if fit(shape, &function.types, machine, places) {
        return Ok(());
    }
    Err((
        None,
        "no choice of this machine's registers meets all the constraints of this instruction"
            .into(),
    ))
}
