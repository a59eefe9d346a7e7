//! Takes each split function of a case through its allocator, to target code.

use super::case::Case;
use super::cycles::Cycles;
use super::stage::Stage;
use super::verdict::{Exercise, Exercised, Verdict};
use crate::adapter::{Reshaped, Reshaper, Subjects};
use crate::allocate::{Allocation, Allocator, Assembler, Input};
use crate::analysis::features_of;
use crate::code::{Code, Overhead};
use crate::features::Features;
use crate::ir::Func;

struct Instance {
    name: String,
    allocator: Box<dyn Allocator>,
    is_built_in: bool,
}

/// The code of the last case, and this worker's instances of the allocators.
#[derive(Default)]
pub struct Allocating {
    pub code: Code,
    reshaper: Reshaper,
    reshaped: Reshaped,
    allocation: Allocation,
    assembler: Assembler,
    cycles: Cycles,
    instances: Vec<Instance>,
}

impl Allocating {
    /// Drops the allocators, and whatever they remember.
    pub fn restart(&mut self) {
        self.instances.clear();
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
        let index = self.instance(case, subjects)?;
        let Instance { allocator, is_built_in, .. } = &mut self.instances[index];
        check_support(case, allocator.features())?;
        // Each case gets its own, so that not even a planted fault makes it depend on another.
        let planted = (*is_built_in && !case.faults.is_empty())
            .then(|| subjects.find(&case.allocator)?.make_with(case.faults));
        let mut planted = planted.transpose().map_err(Verdict::Unavailable)?;
        let allocator = planted.as_mut().unwrap_or(allocator);
        let functions = case.program.functions.iter().zip(stages);
        for ((source, stage), code) in functions.zip(self.code.functions.iter_mut()) {
            let (function, analysis) = stage.result(source);
            let input = if *is_built_in {
                Input { analysis: Some(analysis), ..Input::new(function, &case.machine) }
            } else {
                self.reshaper.reshape(function, analysis, allocator.form(), &mut self.reshaped);
                Input { is_hurried: case.is_hurried, ..self.reshaped.input(&case.machine) }
            };
            self.allocation.reset(input.function);
            allocator.allocate(input, &mut self.allocation)?;
            self.assembler
                .assemble(input.function, &mut self.allocation, code)
                .map_err(Verdict::malformed)?;
            exercised.add(Exercise::CopyCycles, self.cycles.count(code));
            let edits = self.allocation.edits.iter();
            let stores = edits.filter(|&&(_, edit)| Overhead::of(edit) == Overhead::Store);
            exercised.add(Exercise::Spills, stores.count() as u64);
            code.size_slots(source, &case.machine);
        }
        Ok(())
    }

    fn instance(&mut self, case: &Case, subjects: &Subjects) -> Result<usize, Verdict> {
        if let Some(index) = self.instances.iter().position(|it| it.name == case.allocator) {
            return Ok(index);
        }
        let subject = subjects.find(&case.allocator).map_err(Verdict::Unavailable)?;
        self.instances.push(Instance {
            name: case.allocator.clone(),
            allocator: (subject.make)().map_err(Verdict::Unavailable)?,
            is_built_in: subject.is_built_in(),
        });
        Ok(self.instances.len() - 1)
    }

    pub fn allocator(
        &mut self,
        case: &Case,
        subjects: &Subjects,
    ) -> Result<&mut dyn Allocator, Verdict> {
        let index = self.instance(case, subjects)?;
        Ok(&mut *self.instances[index].allocator)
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
}

fn check_support(case: &Case, supported: Features) -> Result<(), Verdict> {
    if case.is_supported || supported == Features::ALL {
        return Ok(());
    }
    match features_of(&case.program, &case.machine) - supported {
        Features::NONE => Ok(()),
        rest => Err(Verdict::Skipped(format!("`{}` does not support: {rest}", case.allocator))),
    }
}
