//! What becomes of a case, and what it exercised.

use super::signs::Signs;
use super::stage::Stage;
use crate::allocate::AllocError;
use crate::code::Cost;
use crate::features::Features;
use crate::ir::{Op, Program};
use crate::judges::{Cause, Ending, Halt, Rejection, Trial};
use serde::{Deserialize, Serialize};

/// The kinds of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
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
    /// Empty unless there is code to look at.
    pub signs: Signs,
    /// Where the subject panicked, as file and line, or how it died.
    pub site: Option<String>,
    pub message: String,
    /// For a wrong value: the input that shows it, if one does.
    pub real_input: Option<usize>,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            signs: Signs::default(),
            site: None,
            message: message.into(),
            real_input: None,
        }
    }

    pub fn kind(&self) -> Kind {
        Kind::of(self.cause)
    }

    /// Whether the subject gave code, and the judges rejected it.
    pub fn is_in_code(&self) -> bool {
        matches!(self.kind(), Kind::WrongCode | Kind::Constraint)
            && self.cause != Cause::MalformedAnswer
    }

    /// Whether it is a panic at a known place. A site is one place in the subject, while one message
    /// or one manner of death may serve for many.
    pub fn has_site(&self) -> bool {
        self.cause == Cause::Panic && self.site.is_some()
    }

    /// What the message says, where the message is all that tells one failure from another.
    pub fn words(&self) -> Vec<&str> {
        match self.cause {
            Cause::Refusal | Cause::MalformedAnswer => fixed_words(&self.message),
            _ => Vec::new(),
        }
    }

    /// Whether one bug can be behind both: they are of one kind and stage, in one place, and in the
    /// same words. One mistake makes code wrong in many ways, so there the cause may differ.
    pub fn has_same_complaint(&self, other: &Self) -> bool {
        let stage = |failure: &Self| {
            // Two values in one location may meet as two results, or as a result and a live value.
            let kind = if failure.cause == Cause::CollidingDefs {
                Kind::WrongCode
            } else {
                failure.kind()
            };
            (kind, failure.is_in_code(), failure.signs.has(Signs::SPLITTER))
        };
        stage(self) == stage(other)
            && (self.is_in_code() || self.cause == other.cause)
            && self.site == other.site
            && self.words() == other.words()
    }

    /// Whether they have the same cause too.
    pub fn is_like(&self, other: &Self) -> bool {
        self.cause == other.cause && self.has_same_complaint(other)
    }
}

/// The words of a message that do not come from the case: those of its first line that are outside
/// brackets, have no digit, and do not name an operation.
pub fn fixed_words(message: &str) -> Vec<&str> {
    // A fixture spells a line's end as `\n`.
    let line = message.split("\\n").next().and_then(|it| it.lines().next()).unwrap_or_default();
    let mut depth = 0;
    let outside = line.split_inclusive(['(', '[', '{', ')', ']', '}']).filter(|part| {
        let is_outside = depth <= 0;
        depth +=
            i32::from(part.ends_with(['(', '[', '{'])) - i32::from(part.ends_with([')', ']', '}']));
        is_outside
    });
    let is_operation =
        |word: &str| Op::nameable().chain([Op::Entry, Op::Undef]).any(|op| op.name() == word);
    let words = outside.flat_map(|part| part.split(|it: char| !it.is_alphanumeric()));
    words
        .filter(|word| !word.is_empty() && !word.contains(char::is_numeric) && !is_operation(word))
        .collect()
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
    /// As `from`, with the signs of the failure.
    pub fn of(trial: Trial, rejection: &Rejection, stages: &[Stage]) -> Self {
        match rejection.into() {
            Self::Failed(failure) => {
                Failure { signs: Signs::of(trial, rejection, stages), ..failure }.into()
            }
            other => other,
        }
    }

    pub fn malformed(message: impl Into<String>) -> Self {
        Failure::new(Cause::MalformedAnswer, message).into()
    }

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
            AllocError::Crashed { message, site } => {
                Failure { site, ..Failure::new(Cause::Panic, message) }.into()
            }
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
                    real_input: wrong.real_run.map(|run| run.0),
                    ..Failure::new(cause, cause.meaning())
                }
                .into()
            }
            Rejection::Undecided(reason) => Self::Skipped(reason.clone()),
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
    /// Whether a run stopped at a limit, so that `executed` is not what the program costs.
    pub met_limit: bool,
}

impl Exercised {
    pub fn add_runs(&mut self, program: &Program, endings: &[Ending]) {
        endings.iter().for_each(|ending| self.executed += ending.cost);
        self.met_limit =
            endings.iter().any(|it| matches!(it.halt, Halt::OutOfFuel | Halt::Limit(_)));
        self.cut_short = endings
            .iter()
            .find(|ending| ending.halt != Halt::Finished)
            .map(|ending| ending.describe(program));
    }

    pub fn add(&mut self, what: Exercise, count: u64) {
        self.counts[what as usize] += count;
    }
}
