//! One function before and after it is split.

use crate::analysis::Analysis;
use crate::ir::Function;

/// One function on its way through the pipeline.
#[derive(Default)]
pub struct Stage {
    pub source_analysis: Analysis,
    /// Whether `split` and `split_analysis` are this case's.
    pub is_split: bool,
    pub split: Function,
    pub split_analysis: Analysis,
}

impl Stage {
    /// The function that the allocator gets.
    pub fn result<'a>(&'a self, source: &'a Function) -> (&'a Function, &'a Analysis) {
        if self.is_split {
            (&self.split, &self.split_analysis)
        } else {
            (source, &self.source_analysis)
        }
    }
}
