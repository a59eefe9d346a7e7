//! Prints programs as text that parses back to the same program.

use super::value::literal;
use crate::ir::{Block, Constraint, Func, Function, Inst, Op, Operand, Program, Type};
use crate::target::Machine;
use std::fmt::Write;

/// Prints one function of a program, or a split of it.
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub machine: &'a Machine,
}

pub fn print_program(program: &Program, machine: &Machine) -> String {
    let print = |(func, function)| Printer { program, function, machine }.function(func);
    program.functions().map(print).collect::<Vec<_>>().join("\n")
}

/// `x, y = op @callee a b`, from the spelling of each part.
pub fn statement(
    program: &Program,
    op: Op,
    defs: &[String],
    rest: impl Iterator<Item = String>,
) -> String {
    let mut text = if defs.is_empty() { String::new() } else { format!("{} = ", defs.join(", ")) };
    text.push_str(op.name());
    for word in
        op.callee().map(|callee| format!("@{}", program.name(callee))).into_iter().chain(rest)
    {
        text.push(' ');
        text.push_str(&word);
    }
    text
}

impl Printer<'_> {
    pub fn function(&self, func: Func) -> String {
        let function = self.function;
        let mut text = format!("{} {{\n", self.header(func));
        for block in function.blocks() {
            let label = function.label(block);
            if !label.is_empty() {
                let _ = writeln!(
                    text,
                    ".{label}{}:",
                    if function.is_cold(block) { "[cold]" } else { "" }
                );
            }
            if block == Function::ENTRY {
                text += &self.declarations();
            }
            for inst in function
                .insts(block)
                .filter(|&inst| !matches!(function.op(inst), Op::Entry | Op::Undef))
            {
                let _ = writeln!(text, "  {};", self.inst(block, inst));
            }
        }
        text + "}\n"
    }

    /// An `undef` for each variable that is only read. A split has some where the source may read a
    /// variable before it writes it, and would not be a valid program without these.
    fn declarations(&self) -> String {
        let function = self.function;
        let insts = || function.all_insts().filter(|&inst| function.op(inst) != Op::Undef);
        let mut is_known = vec![false; function.var_count()];
        insts()
            .flat_map(|inst| function.defs(inst))
            .for_each(|def| is_known[def.var.index()] = true);
        let read = insts().flat_map(|inst| function.uses(inst)).map(|read| read.var);
        read.filter(|var| !std::mem::replace(&mut is_known[var.index()], true))
            .map(|var| {
                format!("  {}: {} = undef;\n", function.var_name(var), function.type_of(var))
            })
            .collect()
    }

    /// `@name(a: int): int`
    pub fn header(&self, func: Func) -> String {
        let function = self.function;
        let parameter = |def: &Operand| {
            format!("{}: {}", function.var_name(def.var), function.type_of(def.var))
        };
        let parameters: Vec<String> = function.parameters().iter().map(parameter).collect();
        let parameters = if parameters.is_empty() {
            String::new()
        } else {
            format!("({})", parameters.join(", "))
        };
        let result = function.result.map(|ty| format!(": {ty}")).unwrap_or_default();
        format!("@{}{parameters}{result}", self.program.name(func))
    }

    /// An instruction of `block`, without its semicolon.
    pub fn inst(&self, block: Block, inst: Inst) -> String {
        let (function, op) = (self.function, self.function.op(inst));
        let def = |def: &Operand| {
            let text = self.operand(op, *def, Operand::def(op, def.var));
            match function.type_of(def.var) {
                ty if ty == Type::INT || matches!(op, Op::Binary(_) | Op::Unary(_)) => text,
                ty => format!("{text}: {ty}"),
            }
        };
        let defs: Vec<String> = function.defs(inst).iter().map(def).collect();
        let constant = match (op, function.defs(inst)) {
            (Op::Const(bits), [def]) => Some(literal(bits, function.type_of(def.var))),
            _ => None,
        };
        let uses = function
            .uses(inst)
            .iter()
            .map(|read| self.operand(op, *read, Operand::read(op, read.var)));
        let targets = if op.is_terminator() { function.successors(block) } else { &[] };
        let labels = targets.iter().map(|&target| format!(".{}", function.label(target)));
        statement(
            self.program,
            op,
            &defs,
            constant.into_iter().chain(uses).chain(labels).chain(self.clobbers(inst)),
        )
    }

    pub(super) fn clobbers(&self, inst: Inst) -> impl Iterator<Item = String> {
        let is_implied = self.function.op(inst).follows_convention();
        let clobbers = self.function.clobbers(inst).iter().filter(move |_| !is_implied);
        clobbers.map(|reg| format!("!{}", self.machine.loc_name(reg)))
    }

    fn operand(&self, op: Op, operand: Operand, plain: Operand) -> String {
        format!("{}{}", self.function.var_name(operand.var), self.attributes(op, operand, plain))
    }

    /// `[late R2]`, or nothing for an operand that is like `plain`.
    pub(super) fn attributes(&self, op: Op, operand: Operand, plain: Operand) -> String {
        if operand == plain || op.follows_convention() {
            return String::new();
        }
        let time =
            (operand.time != plain.time).then(|| format!("{:?}", operand.time).to_lowercase());
        let constraint =
            (operand.constraint != plain.constraint).then(|| match operand.constraint {
                Constraint::Register => "reg".into(),
                Constraint::Any => "any".into(),
                Constraint::Stack => "stack".into(),
                Constraint::Fixed(reg) => self.machine.loc_name(reg),
                Constraint::Limit(n) => format!("limit {n}"),
                Constraint::Tie(to) => format!("tie {to}"),
            });
        format!("[{}]", time.into_iter().chain(constraint).collect::<Vec<_>>().join(" "))
    }
}
