//! LLVM's allocators, through `llc`.
//!
//! A function becomes RISC-V MIR in SSA form, `llc` runs from there to the end of register
//! allocation, and the MIR that it prints is read back as locations and moves.

mod batch;
mod llc;
mod operands;
mod read;
mod registers;
mod write;

use super::full_time;
use super::subject::{Nature, Subject};
use crate::allocate::{AllocError, Allocation, Allocator, Form, Input};
use crate::features::{Feature, Features};
use batch::{Answer, Loss};
use llc::Llc;
pub use llc::find_llc;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::time::Duration;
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

/// `llc` gets this many times a subject's timeout: PBQP is slow on a function with many live values.
const SLOWNESS: u32 = 5;
/// A batch, and a hurried case after a hang, get this fraction of the time.
const HURRY: u32 = 16;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);
/// After so many runs of one batch are lost, it is cheaper to run the rest one by one.
const MOST_LOSSES: usize = 12;
/// Some tens of megabytes of MIR.
const REMEMBERED_INSTRUCTIONS: usize = 100_000;

pub fn subjects() -> Vec<Subject<dyn Allocator>> {
    ALGORITHMS.map(|algorithm| subject(algorithm, DEFAULT_TIMEOUT)).into()
}

/// Gives LLVM's among the allocators another timeout.
pub fn set_timeout(allocators: &mut [Subject<dyn Allocator>], timeout: Duration) {
    for new in ALGORITHMS.map(|algorithm| subject(algorithm, timeout)) {
        if let Some(old) =
            allocators.iter_mut().find(|it| it.nature == Nature::Separate && it.name == new.name)
        {
            *old = new;
        }
    }
}

fn subject((algorithm, about): (&'static str, &str), timeout: Duration) -> Subject<dyn Allocator> {
    let timeout = timeout.saturating_mul(SLOWNESS);
    Subject {
        name: format!("{PREFIX}{algorithm}"),
        about: about.into(),
        make: Arc::new(move || {
            let (llc, answers) = (Llc::find()?, FxHashMap::default());
            Ok(Box::new(Llvm { algorithm, llc, timeout, has_hung: false, answers }))
        }),
        nature: Nature::Separate,
        export: Some(export),
    }
}

struct Llvm {
    algorithm: &'static str,
    llc: &'static Llc,
    timeout: Duration,
    has_hung: bool,
    /// Of the last batch and of the runs since. Many of the minimizer's edits leave the MIR as it is.
    answers: FxHashMap<Job, Answer>,
}

impl Llvm {
    fn run_alone(&mut self, job: &Job, is_hurried: bool) -> Answer {
        let timeout = if is_hurried && self.has_hung { self.timeout / HURRY } else { self.timeout };
        let answers =
            batch::allocate(self.llc, self.algorithm, &[job], full_time(timeout, job.size));
        let answer = answers.map_err(|loss| loss.error).and_then(|mut all| all.remove(0));
        match answer {
            // With more time there may be an answer.
            Err(AllocError::TimedOut(_)) => self.has_hung = true,
            _ => self.remember(job.clone(), answer.clone()),
        }
        answer
    }

    fn remember(&mut self, job: Job, answer: Answer) {
        if self.answers.keys().map(|job| job.size).sum::<usize>() > REMEMBERED_INSTRUCTIONS {
            self.answers.clear();
        }
        self.answers.insert(job, answer);
    }

    /// A run that is lost is repeated in parts, so that no function is blamed for another. One that
    /// gets no answer here runs alone when its turn comes.
    fn run_batch(&mut self, jobs: &[&Job]) {
        let (mut parts, mut losses) = (vec![jobs], 0);
        while let Some(jobs) = parts.pop().filter(|_| losses < MOST_LOSSES) {
            if jobs.len() < 2 {
                continue;
            }
            // To give up on a batch too soon costs only time.
            let size = jobs.iter().map(|job| job.size).sum();
            let patience = full_time(self.timeout / HURRY, size);
            match batch::allocate(self.llc, self.algorithm, jobs, patience) {
                Ok(all) => self.answers.extend(jobs.iter().copied().cloned().zip(all)),
                Err(Loss { error, suspect: Some(at) }) => {
                    if let AllocError::Died(_) = error {
                        // It crashed in this function, whether or not it does so alone.
                        self.answers.insert(jobs[at].clone(), Err(error));
                    }
                    parts.extend([&jobs[..at], &jobs[at + 1..]]);
                    losses += 1;
                }
                Err(Loss { suspect: None, .. }) => {
                    parts.extend(jobs.chunks(jobs.len().div_ceil(2)));
                    losses += 1;
                }
            }
        }
    }
}

impl Allocator for Llvm {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        let (job, key) = write(input)?;
        let read = |answer: &Answer, output| {
            read::read(input, &key, answer.as_ref().map_err(Clone::clone)?, output)
        };
        if let Some(answer) = self.answers.get(&job) {
            return read(answer, output);
        }
        read(&self.run_alone(&job, input.is_hurried), output)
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
        self.answers.clear();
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
    let name = |reg| inputs[0].machine.loc_name(reg).escape_default().to_string();
    let registers = key.stand_ins.pairs().map(|(reg, it)| format!("{} is {it}", name(reg)));
    let mut text = format!("# RUN: llc {arguments} %s -o -\n");
    if !finding.is_empty() {
        text += &format!("# Finding: {}\n", finding.escape_default());
    }
    text += &format!("# Registers: {}\n", registers.collect::<Vec<_>>().join(", "));
    text.extend(written.iter().enumerate().map(|(number, (job, _))| job.document(number)));
    Ok(text)
}
