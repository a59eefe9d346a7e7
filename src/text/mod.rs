//! Programs and target code as text: Bril's text format, with constraints and parallel copies.

mod align;
mod claims;
mod constants;
mod correlate;
mod dead;
mod error;
mod fresh;
mod infer;
mod lex;
mod listing;
mod parse;
mod print;
mod source;
mod split;
mod ssa;
mod transcript;
mod unsupported;
mod value;

pub use correlate::{Written, parse_code};
pub use error::{CodeError, TextError};
pub use fresh::{FreshNames, label_stem};
pub use listing::{Listing, block_labels};
pub use print::{Printer, print_program};
pub use source::{Source, SourceError, is_json};
pub use split::check_split;
pub use value::{comment_values, inputs_in_comments, literal, parse_inputs, print_inputs};

use crate::ir::{Func, Inst, Program};
use crate::target::Machine;
use crate::validate::validate;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The most bytes in a file, and in all the files of one program.
pub const FILE_LIMIT: u64 = 64 << 20;

/// What the text of a parsed program says beyond the program.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// Where each instruction of each function stands.
    spans: Vec<Vec<Range<usize>>>,
    void_functions: FxHashSet<Func>,
}

impl SourceMap {
    pub fn span(&self, func: Func, inst: Inst) -> Range<usize> {
        self.spans[func.index()][inst.index()].clone()
    }

    /// Whether the function is called and has a `ret` with a value, although it is declared void.
    pub fn is_void(&self, func: Func) -> bool {
        self.void_functions.contains(&func)
    }
}

/// Reads a program, and accepts it only if it is valid on `machine`.
pub fn parse_program(text: &str, machine: &Machine) -> Result<(Program, SourceMap), TextError> {
    let (mut program, source_map) = parse_typed(text, machine)?;
    program.functions.iter_mut().for_each(ssa::lower_undefs);
    Ok((program, source_map))
}

/// The same, but each `undef` and the numbers of the variables are still as the parser left them.
fn parse_typed(text: &str, machine: &Machine) -> Result<(Program, SourceMap), TextError> {
    let mut parsed = parse::parse(text, machine, parse::Dialect::Program)?;
    let mut void_functions = infer::declared_void(&parsed);
    infer::infer_types(&mut parsed)?;
    void_functions.retain(|&func| parsed.program[func].result.is_some());
    let parse::Parsed { mut program, syntax, .. } = parsed;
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
    let spans = syntax.into_iter().map(|syntax| syntax.inst_spans).collect();
    Ok((program, SourceMap { spans, void_functions }))
}
