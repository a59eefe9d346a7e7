//! The judges: interpreter, machine, checker and diagnosis.
//!
//! They share no analysis with what they judge, so that one wrong routine cannot fool both.

mod cause;
mod check;
mod diagnose;
mod execute;
mod forced;

pub use cause::Cause;
pub use check::Flaw;
pub use diagnose::{Culprit, Destruction, Diagnosis, MissingCopy, back_edges};
pub use execute::{Activation, Difference, EdgeCounts, Ending, Halt, Interpreter, Misread};
pub use forced::{Effect, Token};

use crate::code::Code;
use crate::ir::{Func, Program};
use crate::target::Machine;
use check::{Claim, Objection, Prover, Route, check_ranges};
use execute::Comparison;

/// A real run that is longer than this is reported with the checker's path, not its own.
const LONGEST_REPLAYED_RUN: u64 = 100_000;

/// Why code is not accepted.
#[derive(Clone, Debug)]
pub enum Rejection {
    /// It names something that does not exist, so it cannot even be printed.
    Malformed(String),
    Flawed(Func, Flaw),
    WrongValue(Box<WrongValue>),
    /// It is neither proved nor refuted, for this reason.
    Undecided(String),
    /// The judges contradict each other, which is a bug in splitcheck.
    Contradiction(String),
}

#[derive(Clone, Debug)]
pub struct WrongValue {
    pub func: Func,
    pub diagnosis: Diagnosis,
    /// The input that shows it, by its position, and what that run read. Without one, the
    /// witness is the forced run of the diagnosis's path.
    pub real_run: Option<(usize, Difference)>,
}

/// A program, code that claims to implement it, and inputs to run both on.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub program: &'a Program,
    pub machine: &'a Machine,
    pub code: &'a Code,
    pub inputs: &'a [Vec<u64>],
    /// The most instructions to run for each input.
    pub fuel: u64,
}

impl<'a> Trial<'a> {
    fn claim(self, func: Func) -> Claim<'a> {
        let code = &self.code.functions[func.index()];
        Claim {
            function: &self.program[func],
            machine: self.machine,
            code,
            storage: self.code.storage,
        }
    }
}

#[derive(Default)]
pub struct Judges {
    prover: Prover,
    comparison: Comparison,
    /// How the run of each input ended in the last trial that passed.
    pub endings: Vec<Ending>,
}

impl Judges {
    /// Proves the code right on every path, and runs it on every input.
    pub fn judge(&mut self, trial: Trial) -> Result<(), Rejection> {
        let refuted = self.prove(trial)?;
        match (refuted, self.execute(trial)) {
            (None, Ok(())) => self.wander(trial).map_err(|it| contradiction(it, "a random path")),
            (None, Err((_, difference))) => Err(contradiction(difference, "a run")),
            (Some(refuted), outcome) => Err(self.witness(trial, refuted, outcome.err())),
        }
    }

    /// The checker alone. `Ok(Some(_))` is a path on which it says that a use reads a wrong value.
    pub fn prove(&mut self, trial: Trial) -> Result<Option<(Func, Route)>, Rejection> {
        let (mut refuted, mut undecided) = (None, None);
        for (func, _) in trial.program.functions() {
            match self.prover.prove(trial.claim(func)) {
                Ok(()) => {}
                Err(Objection::Flaw(flaw)) => return Err(flawed(trial, func, flaw)),
                Err(Objection::Unexpected(error)) => {
                    return Err(Rejection::Contradiction(error.to_string()));
                }
                Err(Objection::WrongValue(route)) => refuted = refuted.or(Some((func, route))),
                Err(Objection::Limit(limit)) => {
                    let name = trial.program.name(func);
                    undecided = Some(format!("@{name} is not judged: {limit}"));
                }
            }
        }
        match undecided {
            Some(reason) if refuted.is_none() => Err(Rejection::Undecided(reason)),
            _ => Ok(refuted),
        }
    }

    /// Execution alone, of code that is not malformed: the first input that shows a difference.
    pub fn execute(&mut self, trial: Trial) -> Result<(), (usize, Difference)> {
        let mut fuel = trial.fuel;
        self.endings.clear();
        self.comparison.load(trial.program, trial.machine, trial.code);
        for (position, inputs) in trial.inputs.iter().enumerate() {
            let outcome = self.comparison.run(trial.program, inputs, fuel);
            let ending = outcome.map_err(|difference| (position, difference))?;
            self.endings.push(ending);
            // Other inputs are likely to be endless too.
            if ending.halt == Halt::OutOfFuel {
                fuel = fuel.min(fuel / 16 + LONGEST_REPLAYED_RUN);
            }
        }
        Ok(())
    }

    /// Tests the checker on a path that perhaps no input takes. The trial must have been executed.
    fn wander(&mut self, trial: Trial) -> Result<(), Difference> {
        let Some(inputs) = trial.inputs.first() else { return Ok(()) };
        self.comparison.wander(trial.program, inputs, trial.fuel.min(trial.program.size() as u64))
    }

    /// How often the last trial took each edge of a function, by the edge's number.
    pub fn edge_counts(&self, func: Func) -> &[u64] {
        self.comparison.edge_counts(func)
    }

    fn witness(
        &mut self,
        trial: Trial,
        refuted: (Func, Route),
        real_run: Option<(usize, Difference)>,
    ) -> Rejection {
        let (mut func, mut route) = refuted;
        if let Some((input, difference)) = real_run {
            let Some(Misread { use_index, .. }) = difference.misread else {
                return Rejection::Contradiction(
                    "code of the right structure ran other instructions than the program".into(),
                );
            };
            if difference.step <= LONGEST_REPLAYED_RUN {
                let mut interpreter = Interpreter::default();
                interpreter.load_beside(trial.program, trial.code);
                let choices = interpreter
                    .paths(&trial.inputs[input], difference.step)
                    .open
                    .pop()
                    .unwrap_or_default()
                    .choices;
                (func, route) =
                    (difference.func, Route { choices, inst: difference.inst, use_index });
            }
        }
        let claim = trial.claim(func);
        match forced::force(claim, &route) {
            Some((history, reading))
                if reading.expected != reading.found && reading.expected != Token::Nothing =>
            {
                if let Err(flaw) = self.prover.take_up(claim) {
                    return flawed(trial, func, flaw);
                }
                let diagnosis = diagnose::diagnose(claim, &history, reading, &mut self.prover);
                Rejection::WrongValue(Box::new(WrongValue { func, diagnosis, real_run }))
            }
            _ => Rejection::Contradiction(
                "a forced run of the rejected path shows no wrong value".into(),
            ),
        }
    }
}

/// A flaw is shown in the whole program's code, so all of that must be printable.
fn flawed(trial: Trial, func: Func, flaw: Flaw) -> Rejection {
    let malformed = trial.program.functions().find_map(|it| check_ranges(trial.claim(it.0)).err());
    malformed.map_or(Rejection::Flawed(func, flaw), Rejection::Malformed)
}

fn contradiction(Difference { step, .. }: Difference, place: &str) -> Rejection {
    Rejection::Contradiction(format!(
        "the checker accepted code that differs from the program at step {step} of {place}"
    ))
}
