//! Programs and target code as text: Bril's text format, with constraints and parallel copies.

mod constants;
mod correlate;
mod fresh;
mod infer;
mod lex;
mod listing;
mod parse;
mod print;
mod value;

pub use correlate::{CodeError, Written, parse_code};
pub use fresh::{FreshNames, label_stem};
pub use listing::{Listing, block_labels};
pub use print::{Printer, print_program};
pub use value::{comment_values, inputs_in_comments, literal, parse_inputs, print_inputs};

use crate::ir::{Func, Inst, Program};
use crate::target::Machine;
use crate::validate::validate;
use std::ops::Range;

/// The most instructions that one file may hold.
pub const INSTRUCTION_LIMIT: usize = 4_000_000;

/// What is wrong with some text, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct TextError {
    /// What is wrong.
    pub message: String,
    /// The bytes of the text to blame.
    pub span: Range<usize>,
}

/// Where each instruction of a parsed program stands in its text.
#[derive(Clone, Debug, Default)]
pub struct SourceMap(Vec<Vec<Range<usize>>>);

impl SourceMap {
    pub fn span(&self, func: Func, inst: Inst) -> Range<usize> {
        self.0[func.index()][inst.index()].clone()
    }
}

/// Reads a program, and accepts it only if it is valid on `machine`.
pub fn parse_program(text: &str, machine: &Machine) -> Result<(Program, SourceMap), TextError> {
    let mut parsed = parse::parse(text, machine, parse::Dialect::Program)?;
    infer::infer_types(&mut parsed)?;
    let parse::Parsed { mut program, syntax } = parsed;
    program.functions.iter_mut().for_each(|function| machine.apply_convention(function));
    validate(&program, machine).map_err(|invalid| {
        let syntax = &syntax[invalid.func.index()];
        let span = match invalid.operand {
            Some(index) => {
                &syntax.operand_spans[program[invalid.func].operand_ids(invalid.inst).start + index]
            }
            None => &syntax.inst_spans[invalid.inst.index()],
        };
        TextError { message: invalid.message, span: span.clone() }
    })?;
    Ok((program, SourceMap(syntax.into_iter().map(|syntax| syntax.inst_spans).collect())))
}
