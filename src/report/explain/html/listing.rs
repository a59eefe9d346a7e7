//! The lines of the target code of one function.

use crate::code::FunctionCode;
use crate::ir::Inst;
use crate::report::explain::parts::Parts;
use crate::text::Listing;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    Label,
    Step(usize),
    /// A copy or a constant of the source that has no instruction of its own in target code.
    Dropped(Inst),
    /// The end of an added block.
    Jump,
}

/// The lines of one function.
pub struct Lines<'a> {
    pub parts: Parts<'a>,
    pub code: &'a FunctionCode,
    pub all: Vec<Line>,
    /// The lines of each block of the code.
    pub blocks: Vec<Range<usize>>,
    pub listing: &'a Listing,
}
