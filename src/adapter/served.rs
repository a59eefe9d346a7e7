//! A built-in allocator, behind the trait that all others have.

use crate::allocate::builtin::{Algorithm, BuiltIn, Task};
use crate::allocate::{AllocError, Allocation, Allocator, Input};
use crate::analysis::Analysis;
use crate::fault::{Faults, Rules};

pub struct Served {
    algorithm: Algorithm,
    rules: Rules,
    analysis: Analysis,
    built_in: BuiltIn,
}

impl Served {
    pub fn new(algorithm: Algorithm, faults: Faults) -> Self {
        let (analysis, built_in) = Default::default();
        Self { algorithm, rules: faults.rules(), analysis, built_in }
    }
}

impl Allocator for Served {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        self.analysis.compute(input.function, &self.rules.analysis);
        let task = Task {
            function: input.function,
            machine: input.machine,
            analysis: &self.analysis,
            analysis_rules: &self.rules.analysis,
            rules: &self.rules.allocate,
        };
        self.built_in.allocate(self.algorithm, task, output).map(drop)
    }
}
