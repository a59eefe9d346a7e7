//! The stages of a case, one by one, for timing.

use crate::adapter::Subjects;
use crate::adapter::regalloc2::Regalloc2;
use crate::code::Code;
use crate::features::Features;
use crate::fixture::{self, fixture_paths, read_text};
use crate::generate::{Generator, Recipe};
use crate::harness::{Case, Choices, Harness, Population, Rig, Split, Verdict};
use crate::judges::Interpreter;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

const SEED: u64 = 1;

/// A case that passed, with its code.
pub struct Sample {
    /// Its index in the soak.
    pub index: u64,
    case: Case,
    code: Code,
}

impl Sample {
    /// The size of its program.
    pub fn instructions(&self) -> usize {
        self.case.program.size()
    }
}

/// One worker of a soak of one allocator, without a splitter.
pub struct Workbench {
    population: Population,
    generator: Generator,
    case: Case,
    harness: Harness,
}

impl Workbench {
    /// Without a size, the programs have the soak's own.
    pub fn new(allocator: &str, features: Features, size: Option<usize>) -> Self {
        let (allocators, splits) = (vec![allocator.into()], vec![Split::NONE]);
        let choices = Choices { allocators, splits, features, size, ..Choices::default() };
        let subjects = Arc::new(Subjects::standard());
        let population = Population::new(choices, &subjects).expect("the allocator is there");
        let (case, harness) = (population.blank_case(), Harness::new(subjects));
        Self { population, generator: Generator::default(), case, harness }
    }

    /// Does all that a soak does for one case.
    pub fn passes(&mut self, index: u64) -> bool {
        self.population.draw(&Recipe::of_case(SEED, index), &mut self.generator, &mut self.case);
        matches!(self.harness.judge(&self.case), Verdict::Passed)
    }

    /// The cases of the soak that pass.
    pub fn passing(&mut self) -> impl Iterator<Item = Sample> {
        (0..).filter_map(|index| {
            self.passes(index).then_some(())?;
            Some(Sample {
                index,
                case: self.case.clone(),
                code: self.harness.pipeline.allocating.code.clone(),
            })
        })
    }

    /// The checker alone.
    pub fn proves(&mut self, sample: &Sample) -> bool {
        matches!(self.harness.judges.prove(sample.case.trial(&sample.code)), Ok(None))
    }

    /// The functions of a sample as regalloc2 gets them.
    pub fn for_regalloc2(
        &mut self,
        Sample { case, .. }: &Sample,
    ) -> Vec<(impl regalloc2::Function + use<>, regalloc2::MachineEnv)> {
        let mut ion = Regalloc2::new(regalloc2::Algorithm::Ion);
        let functions = self.harness.allocator_inputs(case).expect("the case passed");
        let lower = |function: &crate::adapter::Reshaped| {
            let exchange = ion.run(function.input(&case.machine)).expect("the case passed");
            (exchange.function.clone(), exchange.registers.environment.clone())
        };
        functions.iter().map(lower).collect()
    }
}

/// For each long program below a folder, the source's instructions that the interpreter and the
/// machine run in a second. What `graph` added takes time, but is not counted.
pub fn execution_rates(folder: &Path) -> Vec<(String, [f64; 2])> {
    const LONG: u64 = 500_000;
    let (mut harness, mut rates) = (Harness::new(Arc::new(Subjects::standard())), Vec::new());
    for path in fixture_paths(folder).expect("the folder is there") {
        let text = read_text(&path).expect("the file is there");
        let case = fixture::parse(&text, None).expect("the program is valid").case;
        harness.compile(&case).expect("it can be allocated");
        let mut runners = [Interpreter::default(), Interpreter::default()];
        runners[0].load_program(&case.program);
        runners[1].load_code(&case.program, &case.machine, &harness.pipeline.allocating.code);
        let run = |interpreter: &mut Interpreter| {
            interpreter
                .run(&case.inputs[0], u64::MAX, &mut std::io::sink())
                .expect("a sink takes all");
        };
        run(&mut runners[0]);
        let instructions = runners[0].instructions_run();
        if instructions < LONG {
            continue;
        }
        let rate = |interpreter: &mut Interpreter| {
            let start = Instant::now();
            run(interpreter);
            instructions as f64 / start.elapsed().as_secs_f64()
        };
        let best = runners
            .map(|mut interpreter| (0..3).map(|_| rate(&mut interpreter)).fold(0.0, f64::max));
        rates.push((path.strip_prefix(folder).unwrap_or(&path).display().to_string(), best));
    }
    rates
}
