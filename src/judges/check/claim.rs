//! What the checker is asked, and the flaws that it finds without following a value.

use super::super::Cause;
use crate::code::{FunctionCode, Storage};
use crate::ir::Function;
use crate::target::Machine;

/// Something wrong with code that shows without following any value.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub cause: Cause,
    /// A block of the code, and a step of it; without a step, the block's end.
    pub block: usize,
    pub step: Option<usize>,
    /// Of that step, counted over its defs and then its uses.
    pub operand: Option<usize>,
    pub message: String,
}

/// One function with its code.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
    pub code: &'a FunctionCode,
    pub storage: Storage,
}
