//! Takes each split function of a case through its allocator, to target code.

use super::case::Case;
use super::cycles::copy_cycles;
use super::stage::Stage;
use super::verdict::{Exercise, Exercised, Verdict};
use crate::adapter::{Reshaped, Reshaper, Subjects};
use crate::allocate::builtin::{Algorithm, BuiltIn, Task};
use crate::allocate::{Allocation, Allocator, Assembler, Input};
use crate::analysis::{Analysis, features_of};
use crate::code::{Code, Overhead};
use crate::ir::Func;

/// The code of the last case, and this worker's instances of the allocators.
#[derive(Default)]
pub struct Allocating {
    pub code: Code,
    pub built_in: BuiltIn,
    reshaper: Reshaper,
    reshaped: Reshaped,
    allocation: Allocation,
    assembler: Assembler,
    allocators: Vec<(String, Box<dyn Allocator>)>,
}

impl Allocating {
    /// Drops the allocators, and whatever they remember.
    pub fn restart(&mut self) {
        self.allocators.clear();
    }

    /// Fills `code`. The case must have been split.
    pub fn allocate(
        &mut self,
        case: &Case,
        subjects: &Subjects,
        stages: &[Stage],
        exercised: &mut Exercised,
    ) -> Result<(), Verdict> {
        self.code.functions.set_len(case.program.functions.len());
        self.built_in.start_program();
        let algorithm = Algorithm::named(&case.allocator);
        if algorithm.is_none() && !case.is_supported {
            let unsupported = features_of(&case.program, &case.machine)
                - self.allocator(case, subjects)?.features();
            if !unsupported.is_empty() {
                return Err(Verdict::Skipped(format!(
                    "`{}` does not support: {unsupported}",
                    case.allocator
                )));
            }
        }
        for ((func, _), stage) in case.program.functions().zip(stages) {
            match algorithm {
                Some(algorithm) => exercised.add(
                    Exercise::CopyCycles,
                    self.allocate_built_in(case, func, stage, algorithm)?,
                ),
                None => {
                    self.allocate_outside(case, func, stage, subjects)?;
                    exercised
                        .add(Exercise::CopyCycles, copy_cycles(&self.code.functions[func.index()]));
                }
            }
            let edits = self.allocation.edits.iter();
            let stores = edits.filter(|&&(_, edit)| Overhead::of(edit) == Overhead::Store);
            exercised.add(Exercise::Spills, stores.count() as u64);
        }
        for (source, code) in case.program.functions.iter().zip(self.code.functions.iter_mut()) {
            code.size_slots(source, &case.machine);
        }
        Ok(())
    }

    /// Returns the number of copy cycles.
    pub fn allocate_built_in(
        &mut self,
        case: &Case,
        func: Func,
        stage: &Stage,
        algorithm: Algorithm,
    ) -> Result<u64, Verdict> {
        let faults = case.faults.of_allocator(algorithm.name());
        let rules = faults.rules();
        let (function, analysis) = stage.result(&case.program[func]);
        let planted = (!faults.is_empty()).then(|| {
            let mut analysis = Analysis::default();
            analysis.compute(function, &rules.analysis);
            analysis
        });
        let analysis = planted.as_ref().unwrap_or(analysis);
        let task = Task {
            function,
            machine: &case.machine,
            analysis,
            analysis_rules: &rules.analysis,
            rules: &rules.allocate,
        };
        self.allocation.reset(function);
        let cycles = self.built_in.allocate(algorithm, task, &mut self.allocation)?;
        self.assembler
            .assemble(function, &mut self.allocation, &mut self.code.functions[func.index()])
            .map_err(Verdict::malformed)?;
        Ok(cycles)
    }

    fn allocator_index(&mut self, case: &Case, subjects: &Subjects) -> Result<usize, Verdict> {
        if let Some(index) = self.allocators.iter().position(|(name, _)| *name == case.allocator) {
            return Ok(index);
        }
        let subject = subjects
            .find(&case.allocator)
            .and_then(|found| found.ok_or_else(|| "this allocator is built in".into()));
        let instance =
            subject.and_then(|subject| (subject.make)()).map_err(Verdict::Unavailable)?;
        self.allocators.push((case.allocator.clone(), instance));
        Ok(self.allocators.len() - 1)
    }

    pub fn allocator(
        &mut self,
        case: &Case,
        subjects: &Subjects,
    ) -> Result<&mut dyn Allocator, Verdict> {
        let index = self.allocator_index(case, subjects)?;
        Ok(&mut *self.allocators[index].1)
    }

    /// A function of the split case, as the case's outside allocator gets it.
    pub fn reshape(
        &mut self,
        case: &Case,
        func: Func,
        stage: &Stage,
        subjects: &Subjects,
    ) -> Result<&Reshaped, Verdict> {
        let form = self.allocator(case, subjects)?.form();
        let (function, analysis) = stage.result(&case.program[func]);
        self.reshaper.reshape(function, analysis, form, &mut self.reshaped);
        Ok(&self.reshaped)
    }

    fn allocate_outside(
        &mut self,
        case: &Case,
        func: Func,
        stage: &Stage,
        subjects: &Subjects,
    ) -> Result<(), Verdict> {
        self.reshape(case, func, stage, subjects)?;
        let index = self.allocator_index(case, subjects)?;
        let function = &self.reshaped.function;
        self.allocation.reset(function);
        let input = Input { is_hurried: case.is_hurried, ..self.reshaped.input(&case.machine) };
        self.allocators[index].1.allocate(input, &mut self.allocation)?;
        self.assembler
            .assemble(function, &mut self.allocation, &mut self.code.functions[func.index()])
            .map_err(Verdict::malformed)
    }
}
