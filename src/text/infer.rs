//! Gives each variable its one type, where the text leaves types out.

use super::error::TextError;
use super::parse::Parsed;
use crate::buffers::Lists;
use crate::ir::{Func, Inst, Op, Type};
use crate::validate::result_type;
use rustc_hash::FxHashSet;

/// A def, or the `ret` that may tell its function's result type.
#[derive(Clone, Copy)]
struct Rule {
    func: Func,
    inst: Inst,
    index: usize,
}

/// The called functions without a result type, before any is inferred. In a program that writes all
/// other types, as Bril does, that is no omission.
pub fn declared_void(Parsed { program, omits_types, .. }: &Parsed) -> FxHashSet<Func> {
    let insts = program.functions.iter().flat_map(|function| &function.insts);
    let callees = insts.filter_map(|inst| inst.op.callee());
    callees.filter(|&callee| !omits_types && program[callee].result.is_none()).collect()
}

/// Types the variables and results of all functions. Conflicts that remain are the validator's.
pub fn infer_types(parsed: &mut Parsed) -> Result<(), TextError> {
    let mut inference = Inference::new(parsed)?;
    inference.propagate(parsed);
    // What nothing decides is an `int`. Defs that start from nothing get it first, and pass it on.
    for rule in inference.rules.clone() {
        let function = &parsed.program[rule.func];
        let ty = match function.op(rule.inst) {
            Op::Entry | Op::Mix | Op::Switch => Type::INT,
            Op::Alloc => Type { pointers: 1, ..Type::INT },
            _ => continue,
        };
        let var = function.defs(rule.inst)[rule.index].var;
        inference.learn(inference.first_key[rule.func.index()] + var.index(), ty);
    }
    inference.propagate(parsed);
    for (function, &first) in parsed.program.functions.iter_mut().zip(&inference.first_key) {
        for (ty, known) in function.types.iter_mut().zip(&inference.known[first..]) {
            *ty = known.unwrap_or(Type::INT);
        }
        let returns_a_value =
            |inst| function.op(inst) == Op::Return && !function.uses(inst).is_empty();
        if function.result.is_none() && function.all_insts().any(returns_a_value) {
            function.result = Some(Type::INT);
        }
    }
    Ok(())
}

/// Keys number each function's variables and then its result.
struct Inference {
    first_key: Vec<usize>,
    known: Vec<Option<Type>>,
    rules: Vec<Rule>,
    waiting_on: Lists<Rule>,
    pending: Vec<Rule>,
}

impl Inference {
    fn new(parsed: &Parsed) -> Result<Self, TextError> {
        let (mut first_key, mut known) = (Vec::new(), Vec::new());
        for ((_, function), syntax) in parsed.program.functions().zip(&parsed.syntax) {
            let first = known.len();
            first_key.push(first);
            known.resize(first + function.var_count(), None);
            for (id, operand) in function.operands.iter().enumerate() {
                let Some(stated) = syntax.stated_types[id] else { continue };
                let earlier = *known[first + operand.var.index()].get_or_insert(stated);
                if earlier != stated {
                    let name = function.var_name(operand.var);
                    let message = format!("`{name}` has type {stated} here, but {earlier} earlier");
                    return Err(TextError { message, span: syntax.operand_spans[id].clone() });
                }
            }
            known.push(function.result);
        }
        let (mut rules, mut waits) = (Vec::new(), Vec::new());
        for (func, function) in parsed.program.functions() {
            for inst in function.all_insts() {
                let op = function.op(inst);
                let count = if op == Op::Return {
                    function.uses(inst).len()
                } else {
                    function.defs(inst).len()
                };
                for index in 0..count {
                    let rule = Rule { func, inst, index };
                    let key = match op.callee() {
                        Some(callee) => {
                            Some(first_key[callee.index()] + parsed.program[callee].var_count())
                        }
                        None => function
                            .uses(inst)
                            .get(index)
                            .map(|read| first_key[func.index()] + read.var.index()),
                    };
                    waits.extend(key.map(|key| (key as u32, rule)));
                    rules.push(rule);
                }
            }
        }
        let mut waiting_on = Lists::default();
        waiting_on.group(known.len(), &waits);
        let pending = rules.iter().rev().copied().collect();
        Ok(Self { first_key, known, rules, waiting_on, pending })
    }

    fn learn(&mut self, key: usize, ty: Type) {
        if self.known[key].is_none() {
            self.known[key] = Some(ty);
            self.pending.extend(&self.waiting_on[key]);
        }
    }

    fn propagate(&mut self, parsed: &mut Parsed) {
        while let Some(Rule { func, inst, index }) = self.pending.pop() {
            let (function, first) = (&parsed.program[func], self.first_key[func.index()]);
            let type_of_use =
                |index: usize| self.known[first + function.uses(inst).get(index)?.var.index()];
            if function.op(inst) != Op::Return {
                if let Some(ty) =
                    result_type(&parsed.program, function.op(inst), index, type_of_use)
                {
                    self.learn(first + function.defs(inst)[index].var.index(), ty);
                }
            } else if let Some(ty) = type_of_use(0) {
                self.learn(first + function.var_count(), ty);
                parsed.program.functions[func.index()].result.get_or_insert(ty);
            }
        }
    }
}
