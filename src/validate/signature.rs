//! What each operation takes and gives: the number and types of its operands and its targets.

use super::complaint::Complaint;
use crate::ir::{Function, Inst, Op, Program, Type, Var};
use crate::spelling::counted;

/// The type of def `index` of an operation, where the operation and its uses decide it.
pub fn result_type(
    program: &Program,
    op: Op,
    index: usize,
    type_of_use: impl Fn(usize) -> Option<Type>,
) -> Option<Type> {
    match op {
        Op::Copy | Op::PinnedCopy | Op::PointerAdd => type_of_use(index),
        Op::Load => type_of_use(0)?.pointee(),
        Op::Binary(op) => Some(op.signature().1),
        Op::Unary(op) => Some(op.signature().1),
        Op::Call(callee) | Op::Invoke(callee) => program[callee].result,
        _ => None,
    }
}

pub fn check(
    program: &Program,
    function: &Function,
    inst: Inst,
    edges: usize,
) -> Result<(), Complaint> {
    check_counts(program, function, inst, edges).map_err(|message| (None, message))?;
    let (op, defs, uses) = (function.op(inst), function.defs(inst), function.uses(inst));
    let type_of_use = |index: usize| uses.get(index).map(|read| function.type_of(read.var));
    let mismatch = |operand: usize, var: Var, verb: &str, wanted: String| {
        let (name, ty) = (function.var_name(var), function.type_of(var));
        Err((Some(operand), format!("`{name}` has type {ty}, but `{}` {verb} {wanted}", op.name())))
    };
    for (index, read) in uses.iter().enumerate() {
        let ty = function.type_of(read.var);
        let wanted = match (op, index) {
            (Op::Free | Op::Load | Op::Store | Op::PointerAdd, 0) if ty.pointers == 0 => {
                return mismatch(defs.len(), read.var, "needs", "a pointer".into());
            }
            (Op::Binary(op), _) => Some(op.signature().0),
            (Op::Unary(op), _) => Some(op.signature().0),
            (Op::Alloc, _) | (Op::PointerAdd, 1) => Some(Type::INT),
            (Op::Store, 1) => type_of_use(0).and_then(Type::pointee),
            (Op::Branch, _) => Some(Type::BOOL),
            (Op::Return, _) => function.result,
            (Op::Call(callee) | Op::Invoke(callee), _) => {
                Some(program[callee].type_of(program[callee].parameters()[index].var))
            }
            _ => None,
        };
        if let Some(wanted) = wanted.filter(|&wanted| wanted != ty) {
            return mismatch(defs.len() + index, read.var, "needs", wanted.to_string());
        }
    }
    for (index, def) in defs.iter().enumerate() {
        let ty = function.type_of(def.var);
        let given = match op {
            Op::Alloc if ty.pointers == 0 => "a pointer".into(),
            Op::Mix | Op::Switch | Op::Const(_) if ty.pointers > 0 => "no pointers".into(),
            _ => match result_type(program, op, index, type_of_use) {
                Some(given) if given != ty => given.to_string(),
                _ => continue,
            },
        };
        return mismatch(index, def.var, "gives", given);
    }
    Ok(())
}

fn check_counts(
    program: &Program,
    function: &Function,
    inst: Inst,
    edges: usize,
) -> Result<(), String> {
    const MANY: usize = usize::MAX;
    let (op, defs, uses) =
        (function.op(inst), function.defs(inst).len(), function.uses(inst).len());
    let (results, arguments, labels) = match op {
        Op::Entry | Op::Undef => (0..=MANY, 0..=0, None),
        Op::Const(_) => (1..=1, 0..=0, None),
        Op::Copy | Op::PinnedCopy => (1..=MANY, defs..=defs, None),
        Op::Mix => (0..=MANY, 0..=MANY, None),
        Op::Binary(_) | Op::PointerAdd => (1..=1, 2..=2, None),
        Op::Unary(_) | Op::Alloc | Op::Load => (1..=1, 1..=1, None),
        Op::Free => (0..=0, 1..=1, None),
        Op::Store => (0..=0, 2..=2, None),
        Op::Print => (0..=0, 0..=MANY, None),
        Op::Nop => (0..=0, 0..=0, None),
        Op::Call(callee) | Op::Invoke(callee) => {
            let parameters = program[callee].parameters().len();
            let results = usize::from(program[callee].result.is_some());
            (0..=results, parameters..=parameters, op.is_terminator().then_some(1..=MANY))
        }
        Op::Jump => (0..=0, 0..=0, Some(1..=1)),
        Op::Branch => (0..=0, 1..=1, Some(2..=2)),
        Op::Switch => (0..=MANY, 1..=MANY, Some(1..=MANY)),
        Op::Return => (0..=0, 0..=usize::from(function.result.is_some()), Some(0..=0)),
    };
    let rules = [
        ("gives", "result", defs, Some(results)),
        ("takes", "argument", uses, Some(arguments)),
        ("takes", "label", edges, labels),
    ];
    for (verb, noun, count, allowed) in rules {
        let Some(allowed) = allowed.filter(|allowed| !allowed.contains(&count)) else { continue };
        let wanted = match (*allowed.start(), *allowed.end()) {
            (least, most) if least == most => counted(least, noun),
            (least, MANY) => format!("at least {}", counted(least, noun)),
            (_, most) => format!("at most {}", counted(most, noun)),
        };
        let what =
            op.callee().map_or(op.name().into(), |callee| format!("@{}", program.name(callee)));
        return Err(format!("`{what}` {verb} {wanted}, not {count}"));
    }
    Ok(())
}
