//! What the views of one function are made from.

use super::workings;
use super::workings::Workings;
use crate::analysis::Analysis;
use crate::code::FunctionCode;
use crate::harness::Case;
use crate::ir::{Func, Function};
use crate::text::Printer;
use serde::Serialize;

/// How many names all of a program's live sets may list together, and how many edges its graphs
/// may have, on top of a share that grows with the program.
pub const ALLOWANCE: usize = 1_000_000;

/// One function at each stage.
#[derive(Clone, Copy)]
pub struct Parts<'a> {
    pub func: Func,
    pub case: &'a Case,
    pub workings: &'a Workings,
    pub source: &'a Function,
    /// The source again, if it was not split.
    pub split: &'a Function,
    pub split_analysis: &'a Analysis,
    pub code: Option<&'a FunctionCode>,
}

impl<'a> Parts<'a> {
    pub fn of(case: &'a Case, workings: &'a Workings, func: Func) -> Self {
        let source = &case.program[func];
        let (split, split_analysis) = workings.stages[func.index()].result(source);
        let code = workings.target.as_ref().map(|target| &target.code.functions[func.index()]);
        Self { func, case, workings, source, split, split_analysis, code }
    }

    pub fn printer(self, function: &'a Function) -> Printer<'a> {
        Printer { program: &self.case.program, function, machine: &self.case.machine }
    }

    pub fn guilt(self) -> Option<&'a workings::Guilt> {
        self.workings.guilt.as_ref().filter(|guilt| guilt.func == self.func)
    }

    pub fn sizes(self) -> Sizes {
        Sizes {
            source: self.source.inst_count() - 1,
            split: self.split.inst_count() - 1,
            target: self.code.map_or(0, FunctionCode::size),
        }
    }
}

/// Instructions, without prologues. A parallel copy counts as one.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Sizes {
    pub source: usize,
    pub split: usize,
    pub target: usize,
}
