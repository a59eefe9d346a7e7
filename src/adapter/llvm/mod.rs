//! LLVM's allocators, through `llc`.
//!
//! A function becomes RISC-V MIR, `llc` runs from two-address lowering to the end of register
//! allocation, and the MIR that it prints is read back as locations and moves.

mod llc;
mod operands;
mod read;
mod registers;
mod write;

use super::{Patience, Subject};
use crate::allocate::{AllocError, Allocation, Allocator, Form, Input};
use crate::generate::{Feature, Features};
use llc::Llc;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use write::{Job, write};

/// Each as `-regalloc` names it.
const ALGORITHMS: [(&str, &str); 4] = [
    ("greedy", "LLVM's default allocator, which splits live ranges (needs `llc`)"),
    ("basic", "LLVM's priority allocator, which only spills (needs `llc`)"),
    ("fast", "LLVM's allocator for -O0, one block at a time (needs `llc`)"),
    ("pbqp", "LLVM's allocator by partitioned quadratic programming (needs `llc`)"),
];
const PREFIX: &str = "llvm-";
/// Starting `llc` costs as much as some twenty cases.
const BATCH: usize = 128;

pub fn subjects() -> Vec<Subject<dyn Allocator>> {
    let subject = |(algorithm, about): (&'static str, &str)| Subject::<dyn Allocator> {
        name: format!("{PREFIX}{algorithm}"),
        about: about.into(),
        make: Arc::new(move || Ok(Box::new(Llvm::new(algorithm, Llc::find()?)))),
        is_separate: true,
        export: Some(export),
    };
    ALGORITHMS.map(subject).into()
}

struct Llvm {
    algorithm: &'static str,
    llc: &'static Llc,
    patience: Patience,
    /// The allocated bodies of the last batch.
    prefetched: FxHashMap<Job, Result<String, AllocError>>,
}

impl Llvm {
    fn new(algorithm: &'static str, llc: &'static Llc) -> Self {
        Self {
            algorithm,
            llc,
            patience: Patience::new(llc.timeout),
            prefetched: FxHashMap::default(),
        }
    }

    fn run_alone(&mut self, job: &Job) -> Result<String, AllocError> {
        let outcome = self.llc.allocate(self.algorithm, &[job], self.patience.for_size(job.size));
        if let Err(AllocError::TimedOut(_)) = outcome {
            self.patience = Patience::after_a_hang(self.llc.timeout);
        }
        outcome.map(|bodies| bodies.concat())
    }

    /// A batch that fails is halved, so that only a function that fails alone is blamed.
    fn run_batch(&mut self, jobs: &[&Job]) {
        if let [job] = *jobs {
            let answer = self.run_alone(job);
            self.prefetched.insert(job.clone(), answer);
            return;
        }
        // To give up on a batch too soon costs only time.
        let size = jobs.iter().map(|job| job.size).sum();
        let patience = Patience::after_a_hang(self.llc.timeout).for_size(size);
        match self.llc.allocate(self.algorithm, jobs, patience) {
            Ok(bodies) => self
                .prefetched
                .extend(jobs.iter().copied().cloned().zip(bodies.into_iter().map(Ok))),
            Err(_) => jobs.chunks(jobs.len().div_ceil(2)).for_each(|half| self.run_batch(half)),
        }
    }
}

impl Allocator for Llvm {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        let (job, key) = write(input)?;
        let body = self.prefetched.get(&job).cloned().unwrap_or_else(|| self.run_alone(&job))?;
        read::read(input, &key, &body, output)
    }

    /// A register class cannot be made up on the command line.
    fn features(&self) -> Features {
        Features::ALL - Feature::Limits - Feature::UnevenLimits
    }

    fn form(&self) -> Form {
        Form { ssa: true, split_critical_edges: false }
    }

    fn batch_size(&self) -> usize {
        BATCH
    }

    fn prefetch(&mut self, upcoming: &[Input]) {
        self.prefetched.clear();
        let jobs: Vec<Job> =
            upcoming.iter().filter_map(|&input| Some(write(input).ok()?.0)).collect();
        let mut jobs: Vec<&Job> = jobs.iter().collect();
        jobs.sort_by_key(|job| job.subtarget);
        jobs.chunk_by(|a, b| a.subtarget == b.subtarget).for_each(|batch| self.run_batch(batch));
    }
}

/// A MIR file, with the command that allocates it.
fn export(allocator: &str, inputs: &[Input], finding: &str) -> Result<String, String> {
    let written = inputs.iter().map(|&input| write(input).map_err(|error| error.to_string()));
    let written: Vec<_> = written.collect::<Result<_, _>>()?;
    let widest = written.iter().max_by_key(|(_, key)| key.stand_ins.pairs().count());
    let (job, key) = widest.ok_or("there is no function to export")?;
    let arguments = llc::arguments(allocator.trim_start_matches(PREFIX), job.subtarget).join(" ");
    let registers =
        key.stand_ins.pairs().map(|(reg, physical)| format!("R{} is {physical}", reg.index()));
    let mut text = format!("# RUN: llc {arguments} %s -o -\n");
    if !finding.is_empty() {
        text += &format!("# Finding: {finding}\n");
    }
    text += &format!("# Registers: {}\n", registers.collect::<Vec<_>>().join(", "));
    text.extend(written.iter().enumerate().map(|(number, (job, _))| job.document(number)));
    Ok(text)
}
