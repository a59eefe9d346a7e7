//! Target code as text, with the place of every step in it.

use super::constants::{Constants, has_attributes};
use super::fresh::{FreshNames, label_stem};
use super::print::{Printer, statement};
use super::value::literal;
use crate::code::{Code, Edit, FunctionCode, Overhead, Step};
use crate::ir::{Func, Function, Inst, Op, Operand, Program};
use crate::target::{Loc, Machine};
use std::fmt::Write;
use std::ops::Range;

/// Where the code of one function stands in a [`Listing`].
#[derive(Clone, Debug, Default)]
pub struct FunctionListing {
    pub steps: Vec<Range<usize>>,
    /// The last statement of each block.
    pub block_ends: Vec<Range<usize>>,
    /// Each block's label, without its dot.
    pub labels: Vec<String>,
    /// The name of each slot, if the locations are the variables of a split program.
    pub variables: Vec<String>,
}

/// The text of some [`Code`]: what a person wrote, or what was printed for them.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub text: String,
    pub functions: Vec<FunctionListing>,
}

/// Comments start here, unless the statement is longer.
const COMMENT_COLUMN: usize = 30;

impl Listing {
    /// Prints code whose origins, locations and targets are in range.
    pub fn of(program: &Program, machine: &Machine, code: &Code) -> Self {
        let mut listing = Self::default();
        for ((func, function), code) in program.functions().zip(code.functions.iter()) {
            if func.index() > 0 {
                listing.text.push('\n');
            }
            listing.print_function(Printer { program, function, machine }, func, code);
        }
        listing
    }

    pub fn loc_name(&self, func: Func, machine: &Machine, loc: Loc) -> String {
        let variable =
            loc.slot_index().and_then(|slot| self.functions[func.index()].variables.get(slot));
        variable.cloned().unwrap_or_else(|| machine.loc_name(loc))
    }

    /// Appends a line, and returns the span of its statement.
    fn line(&mut self, indent: &str, statement: &str, comment: &str) -> Range<usize> {
        let start = self.text.len() + indent.len();
        let _ = match comment {
            "" => writeln!(self.text, "{indent}{statement}"),
            _ => writeln!(
                self.text,
                "{indent}{statement:width$} # {comment}",
                width = COMMENT_COLUMN - indent.len()
            ),
        };
        start..start + statement.len()
    }

    fn print_function(&mut self, printer: Printer, func: Func, code: &FunctionCode) {
        let Printer { program, function, machine } = printer;
        let mut listed =
            FunctionListing { labels: block_labels(function, code), ..FunctionListing::default() };
        let names =
            |locs: &[Loc]| locs.iter().map(|&loc| machine.loc_name(loc)).collect::<Vec<_>>();
        let constants = Constants::of(function, machine);
        let parameters = match code.steps.first() {
            Some(&Step::Inst { origin: Function::PROLOGUE, first }) => {
                names(code.operands(function, Function::PROLOGUE, first).0)
            }
            _ => Vec::new(),
        };
        let header = format!("@{}({}) {{", program.name(func), parameters.join(", "));
        let header = self.line("", &header, &printer.header(func));
        for block in 0..code.blocks.len() {
            let label = &listed.labels[block];
            let mut end = if label.is_empty() {
                header.clone()
            } else {
                self.line("", &format!(".{label}:"), "")
            };
            let targets = || {
                code.successors(block)
                    .iter()
                    .map(|&target| format!(".{}", listed.labels[target as usize]))
            };
            for step in &code.steps[code.step_ids(block)] {
                let (text, comment) = match *step {
                    Step::Inst { origin: Function::PROLOGUE, .. } => {
                        listed.steps.push(header.clone());
                        continue;
                    }
                    Step::Inst { origin, first } => {
                        let (op, (defs, uses)) =
                            (function.op(origin), code.operands(function, origin, first));
                        let text = match op {
                            Op::Const(bits) => {
                                source_constant(printer, &constants, origin, bits, defs[0])
                            }
                            _ => {
                                let labels = targets().filter(|_| op.is_terminator());
                                statement(
                                    program,
                                    op,
                                    &names(defs),
                                    names(uses).into_iter().chain(labels),
                                )
                            }
                        };
                        let has_operands = !function.operands(origin).is_empty();
                        let comment =
                            has_operands.then(|| printer.inst(function.block_of(origin), origin));
                        (text, comment.unwrap_or_default())
                    }
                    Step::Edit(edit @ Edit::Move { to, from }) => {
                        let mnemonic = Overhead::of(edit).mnemonic();
                        (
                            format!(
                                "{} = {mnemonic} {}",
                                machine.loc_name(to),
                                machine.loc_name(from)
                            ),
                            String::new(),
                        )
                    }
                    Step::Edit(Edit::Const { to, bits }) => {
                        let (to, ty) = (machine.loc_name(to), constants.type_of_bits(bits));
                        let mnemonic = constants.plain_mnemonic(bits, ty);
                        (format!("{to} = {mnemonic} {}", literal(bits, ty)), String::new())
                    }
                    Step::Undef(loc) => {
                        (format!("{} = undef", machine.loc_name(loc)), String::new())
                    }
                };
                end = self.line("  ", &(text + ";"), &comment);
                listed.steps.push(end.clone());
            }
            if code.blocks[block].origin.is_none() {
                end = self.line(
                    "  ",
                    &format!("JMP {};", targets().collect::<Vec<_>>().join(" ")),
                    "",
                );
            }
            listed.block_ends.push(end);
        }
        self.text.push_str("}\n");
        self.functions.push(listed);
    }
}

/// A `const` of the source, with as much as it takes to be read back as that one.
fn source_constant(
    printer: Printer,
    constants: &Constants,
    inst: Inst,
    bits: u64,
    to: Loc,
) -> String {
    let Printer { function, machine, .. } = printer;
    let (op, def) = (function.op(inst), function.defs(inst)[0]);
    let (to, ty) = (machine.loc_name(to), function.type_of(def.var));
    let value = literal(bits, ty);
    if !has_attributes(function, inst) {
        return format!("{to} = {} {value}", constants.plain_mnemonic(bits, ty));
    }
    if !constants.are_mixed(bits, ty) {
        return format!("{to} = const {value}");
    }
    let attributes = printer.attributes(op, def, Operand::def(op, def.var));
    let clobbers: String = printer.clobbers(inst).map(|clobber| format!(" {clobber}")).collect();
    format!("{to}{attributes} = const {value}{clobbers}")
}

/// Source blocks keep their labels, and an added block is named after the edge that it lies on.
pub fn block_labels(function: &Function, code: &FunctionCode) -> Vec<String> {
    let mut fresh = FreshNames::avoiding(function.blocks().map(|block| function.label(block)));
    let mut edge_of = vec![None; code.blocks.len()];
    for (block, data) in code.blocks.iter().enumerate() {
        let Some(from) = data.origin else { continue };
        for (&first, &to) in code.successors(block).iter().zip(function.successors(from)) {
            let mut next = first as usize;
            while code.blocks[next].origin.is_none() && edge_of[next].replace((from, to)).is_none()
            {
                next = code.successors(next).first().map_or(next, |&target| target as usize);
            }
        }
    }
    let stem = |block| label_stem(&function.label(block));
    let label = |(data, edge): (&crate::code::CodeBlock, Option<_>)| match (data.origin, edge) {
        (Some(origin), _) => function.label(origin).into(),
        (None, Some((from, to))) => fresh.take(format!("{}_{}", stem(from), stem(to))),
        (None, None) => fresh.take("added".into()),
    };
    code.blocks.iter().zip(edge_of).map(label).collect()
}
