//! What becomes of a case, and what it exercised.

use crate::allocate::AllocError;
use crate::code::Cost;
use crate::generate::Features;
use crate::ir::Program;
use crate::oracle::{Cause, Ending, Halt, Rejection};
use serde::{Deserialize, Serialize};

/// The kinds of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The code does not compute what the program does.
    WrongCode,
    /// The code breaks a rule of an instruction or of the machine.
    Constraint,
    /// The subject panicked, died or printed rubbish.
    Crash,
    /// The subject did not answer.
    Hang,
    /// The subject gave an error on input that can be allocated.
    Refused,
}

impl Kind {
    pub(crate) fn of(cause: Cause) -> Self {
        match cause {
            Cause::MisplacedOperand
            | Cause::CollidingDefs
            | Cause::IllegalMove
            | Cause::MalformedAnswer => Self::Constraint,
            Cause::Panic | Cause::Died | Cause::Gibberish => Self::Crash,
            Cause::Timeout => Self::Hang,
            Cause::Refusal => Self::Refused,
            _ => Self::WrongCode,
        }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["wrong-code", "constraint", "crash", "hang", "refused"][*self as usize])
    }
}

/// What is wrong with a case, in brief.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    /// Further symptoms that fit.
    pub also: Vec<Cause>,
    /// Where the subject panicked, as file and line, or how it died.
    pub site: Option<String>,
    pub message: String,
    /// For a wrong value: the input that shows it, if one does.
    pub real_input: Option<usize>,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, also: Vec::new(), site: None, message: message.into(), real_input: None }
    }

    pub fn kind(&self) -> Kind {
        Kind::of(self.cause)
    }

    /// Whether two failures count as the same one.
    pub fn is_like(&self, other: &Self) -> bool {
        self.cause == other.cause && self.site == other.site
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    /// Not judged, for this reason. Never a pass.
    Skipped(String),
    Failed(Failure),
    /// The subject cannot be had at all, which is the user's to fix.
    Unavailable(String),
    /// A bug in splitcheck.
    Bug(String),
}

impl Verdict {
    pub fn failure(self) -> Option<Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            _ => None,
        }
    }
}

impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// How a process ended, and the start of its last words, which most languages make the kind of error.
fn manner_of_death(message: &str) -> String {
    let mut lines = message.lines();
    let (status, last) = (lines.next().unwrap_or_default(), lines.next_back().unwrap_or_default());
    let status = status.split(';').next().unwrap_or_default();
    let kind = last.split(|it: char| !(it.is_alphabetic() || "._ ".contains(it))).next();
    format!("{status} {}", kind.unwrap_or_default().trim()).trim_end().into()
}

impl From<AllocError> for Verdict {
    fn from(error: AllocError) -> Self {
        match error {
            AllocError::Unsupported(reason) => Self::Skipped(reason),
            AllocError::Refused(message) => Failure::new(Cause::Refusal, message).into(),
            AllocError::Died(message) => Failure {
                site: Some(manner_of_death(&message)),
                ..Failure::new(Cause::Died, message)
            }
            .into(),
            AllocError::Gibberish(message) => Failure::new(Cause::Gibberish, message).into(),
            AllocError::TimedOut(message) => Failure::new(Cause::Timeout, message).into(),
        }
    }
}

impl From<&Rejection> for Verdict {
    fn from(rejection: &Rejection) -> Self {
        match rejection {
            Rejection::Malformed(message) => Failure::new(Cause::MalformedAnswer, message).into(),
            Rejection::Flawed(_, flaw) => Failure::new(flaw.cause, &flaw.message).into(),
            Rejection::WrongValue(wrong) => {
                let cause = wrong.diagnosis.cause;
                Failure {
                    also: wrong.diagnosis.also.clone(),
                    real_input: wrong.real_run.map(|run| run.0),
                    ..Failure::new(cause, cause.meaning())
                }
                .into()
            }
            Rejection::Contradiction(message) => Self::Bug(message.clone()),
        }
    }
}

/// What a soak counts to show that its cases were hard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exercise {
    BackEdges,
    CopyCycles,
    PassThrough,
    Spills,
    AcrossCalls,
}

impl Exercise {
    /// Each with its key in JSON and its name.
    pub const ALL: [(Self, &str, &str); 5] = [
        (Self::BackEdges, "back_edges", "back edges taken"),
        (Self::CopyCycles, "copy_cycles", "copy cycles lowered"),
        (Self::PassThrough, "pass_through", "pass-through values"),
        (Self::Spills, "spills", "spills (stores to slots)"),
        (Self::AcrossCalls, "across_calls", "values live across calls"),
    ];
}

/// What one case exercised.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exercised {
    pub counts: [u64; Exercise::ALL.len()],
    pub executed: Cost,
    /// The features that the generator drew for it.
    pub features: Features,
    /// Why a run stopped before the program's end, if one did.
    pub cut_short: Option<String>,
}

impl Exercised {
    pub fn add_runs(&mut self, program: &Program, endings: &[Ending]) {
        endings.iter().for_each(|ending| self.executed += ending.cost);
        self.cut_short = endings
            .iter()
            .find(|ending| ending.halt != Halt::Finished)
            .map(|ending| ending.describe(program));
    }

    pub fn add(&mut self, what: Exercise, count: u64) {
        self.counts[what as usize] += count;
    }
}
