//! One case in, one verdict out: the only place where the judges and the judged meet.

mod allocating;
mod case;
mod cycles;
mod guard;
mod pipeline;
mod population;
mod signs;
mod splitting;
mod stage;
#[cfg(test)]
pub mod tests;
mod verdict;

pub use case::{Case, Split, sample_inputs};
pub use guard::guard;
pub use pipeline::Pipeline;
pub use population::{Choices, MachineChoice, Population, check_faults};
pub use signs::Signs;
pub use splitting::Splitting;
pub use stage::Stage;
pub use verdict::{Exercise, Exercised, Failure, Kind, Verdict, fixed_words};

use crate::adapter::{Reshaped, Subjects};
use crate::allocate::Input;
use crate::analysis::Crossings;
use crate::judges::{Judges, Rejection};
use crate::text::Listing;
use std::sync::Arc;

/// Takes a case through its subjects and then to the judges: a [`Harness`], or one in a process that may die.
pub trait Rig {
    fn judge(&mut self, case: &Case) -> Verdict;

    /// What the last case exercised.
    fn exercised(&self) -> Exercised;

    /// The target code of the last case, if it failed and its code can be printed.
    fn failing_code(&mut self, case: &Case) -> Option<String>;

    /// Starts over with subjects that have seen no case.
    fn restart(&mut self);

    /// Whether it does so before every case.
    fn restarts_each_time(&self) -> bool {
        false
    }

    /// Announces the next cases, for an allocator that works in batches.
    fn prefetch(&mut self, _cases: &[Case]) {}

    /// Whether a case's allocator does.
    fn works_in_batches(&mut self, _case: &Case) -> bool {
        false
    }
}

/// One worker's pipeline and judges. After `judge`, they hold all about that case.
pub struct Harness {
    pub subjects: Arc<Subjects>,
    pub pipeline: Pipeline,
    pub judges: Judges,
    /// Why the judges rejected the last case's code, if it came to that.
    pub rejection: Option<Rejection>,
    /// Whether the last case's split program was wrong already.
    pub blames_splitter: bool,
    exercised: Exercised,
    crossings: Crossings,
}

impl Harness {
    pub fn new(subjects: Arc<Subjects>) -> Self {
        Self {
            subjects,
            pipeline: Pipeline::default(),
            judges: Judges::default(),
            rejection: None,
            blames_splitter: false,
            exercised: Exercised::default(),
            crossings: Crossings::default(),
        }
    }

    /// Splits and allocates, and leaves the code in the pipeline.
    pub fn compile(&mut self, case: &Case) -> Result<(), Verdict> {
        self.exercised = Exercised::default();
        (self.rejection, self.blames_splitter) = (None, false);
        self.pipeline.guarded(|pipeline| pipeline.splitting.split(case, &self.subjects))?;
        if let Split::Subject(_) = case.split {
            // A wrong split is a bug even where the allocation happens to hide it.
            self.judge_split(case)?;
        }
        self.pipeline.guarded(|Pipeline { splitting, allocating }| {
            allocating.allocate(case, &self.subjects, &splitting.stages, &mut self.exercised)
        })?;
        for (source, stage) in
            case.program.functions.iter().zip(self.pipeline.splitting.stages.iter())
        {
            let (passing, across_calls) = self.crossings.count(source, &stage.source_analysis);
            self.exercised.add(Exercise::PassThrough, passing);
            self.exercised.add(Exercise::AcrossCalls, across_calls);
        }
        Ok(())
    }

    /// As [`Rig::judge`], and calls `between` once the subjects are done and the judges start.
    pub fn judge_in_steps(&mut self, case: &Case, between: impl FnOnce()) -> Verdict {
        let outcome = guard(|| {
            let compiled = self.compile(case);
            between();
            compiled.and_then(|()| self.judge_code(case))
        });
        match outcome {
            Ok(outcome) => outcome.err().unwrap_or(Verdict::Passed),
            Err(panic) => {
                *self = Self::new(self.subjects.clone());
                Verdict::Bug(format!("a judge panicked at {}: {}", panic.site, panic.message))
            }
        }
    }

    /// Judges the code that `compile` left.
    pub fn judge_code(&mut self, case: &Case) -> Result<(), Verdict> {
        if let Err(rejection) = self.judges.judge(case.trial(&self.pipeline.allocating.code)) {
            let is_split = self.pipeline.splitting.stages.iter().any(|stage| stage.is_split);
            let verdict = Verdict::of(
                case.trial(&self.pipeline.allocating.code),
                self.rejection.insert(rejection),
                &self.pipeline.splitting.stages,
            );
            if matches!(verdict, Verdict::Failed(_)) && is_split {
                // The split program shows its own mistake without the accidents of allocation.
                self.judge_split(case)?;
            }
            return Err(verdict);
        }
        self.exercised.add_runs(&case.program, &self.judges.endings);
        for ((func, function), stage) in
            case.program.functions().zip(self.pipeline.splitting.stages.iter())
        {
            let (cfg, counts) = (&stage.source_analysis.cfg, self.judges.edge_counts(func));
            for &block in &cfg.postorder {
                let back_edges = function
                    .edges(block)
                    .filter(|&edge| cfg.is_back_edge(block, function.targets[edge]));
                self.exercised.add(Exercise::BackEdges, back_edges.map(|edge| counts[edge]).sum());
            }
        }
        Ok(())
    }

    fn judge_split(&mut self, case: &Case) -> Result<(), Verdict> {
        let code = self.pipeline.splitting.split_code(case);
        let outcome = self.judges.judge(case.trial(&code));
        self.blames_splitter = outcome.is_err();
        outcome.map_err(|rejection| {
            Verdict::of(case.trial(&code), &rejection, &self.pipeline.splitting.stages)
        })
    }

    /// Every function of a case, as its outside allocator gets them.
    pub fn allocator_inputs(&mut self, case: &Case) -> Result<Vec<Reshaped>, Verdict> {
        self.pipeline.guarded(|Pipeline { splitting, allocating }| {
            splitting.split(case, &self.subjects)?;
            let functions = case.program.functions().zip(splitting.stages.iter());
            functions
                .map(|((func, _), stage)| {
                    allocating.reshape(case, func, stage, &self.subjects).cloned()
                })
                .collect()
        })
    }
}

impl Rig for Harness {
    fn judge(&mut self, case: &Case) -> Verdict {
        self.judge_in_steps(case, || {})
    }

    fn exercised(&self) -> Exercised {
        self.exercised.clone()
    }

    fn failing_code(&mut self, case: &Case) -> Option<String> {
        let is_printable =
            matches!(self.rejection, Some(Rejection::Flawed(..) | Rejection::WrongValue(_)));
        is_printable
            .then(|| Listing::of(&case.program, &case.machine, &self.pipeline.allocating.code).text)
    }

    fn restart(&mut self) {
        self.pipeline.splitting.restart();
        self.pipeline.allocating.restart();
    }

    fn works_in_batches(&mut self, case: &Case) -> bool {
        let ask = |pipeline: &mut Pipeline| {
            Ok(pipeline.allocating.allocator(case, &self.subjects)?.batch_size())
        };
        self.pipeline.guarded(ask).is_ok_and(|size| size > 1)
    }

    fn prefetch(&mut self, cases: &[Case]) {
        let mut names: Vec<&str> = cases.iter().map(|case| case.allocator.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        for name in names {
            let own: Vec<&Case> = cases.iter().filter(|case| case.allocator == name).collect();
            let functions: Vec<_> =
                own.iter().map(|case| self.allocator_inputs(case).unwrap_or_default()).collect();
            let inputs = own
                .iter()
                .zip(&functions)
                .flat_map(|(case, functions)| functions.iter().map(|it| it.input(&case.machine)));
            let inputs: Vec<Input> = inputs.collect();
            // Whatever goes wrong here goes wrong again, and is reported, when each case is judged.
            let _ = self.pipeline.guarded(|pipeline| {
                pipeline.allocating.allocator(own[0], &self.subjects).map(|it| it.prefetch(&inputs))
            });
        }
    }
}
