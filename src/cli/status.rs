//! The ways in which a command ends.

use crate::fixture::Folder;
use crate::harness::Verdict;
use crate::report::Diagnostic;
use crate::soak::{self, Breakdown};
use crate::text::SourceError;

/// How a command ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Clean = 0,
    Finding = 1,
    BadInput = 2,
    Bug = 3,
}

pub struct Error {
    pub status: Status,
    pub diagnostic: Box<Diagnostic>,
}

impl Error {
    pub fn bug(message: &str) -> Self {
        Self {
            status: Status::Bug,
            diagnostic: Box::new(Diagnostic::new(format!("a bug in splitcheck: {message}"))),
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { status: Status::BadInput, diagnostic: Box::new(diagnostic) }
    }
}

impl From<SourceError> for Diagnostic {
    fn from(SourceError { name, text, error }: SourceError) -> Self {
        Self::in_text(error, &text, name)
    }
}

impl From<SourceError> for Error {
    fn from(error: SourceError) -> Self {
        Diagnostic::from(error).into()
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Diagnostic::new(message).into()
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        Diagnostic::new(message).into()
    }
}

/// For a command that cannot go on without code.
impl From<Verdict> for Error {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Failed(failure) => Self {
                status: Status::Finding,
                diagnostic: Box::new(crate::report::describe_failure(&failure)),
            },
            Verdict::Skipped(reason) => format!("skipped: {reason}").into(),
            Verdict::Unavailable(message) => message.into(),
            Verdict::Bug(message) => Self::bug(&message),
            Verdict::Passed => Self::bug("a pass was taken for an error"),
        }
    }
}

pub type Outcome<T = Status> = Result<T, Error>;

/// The exit status of a run that has been reported. `gaps` say why it shows less than was asked for.
pub fn status_of(outcome: &soak::Outcome, gaps: &[String], folder: Option<&Folder>) -> Outcome {
    match &outcome.breakdown {
        Some(Breakdown::Unavailable(message)) => Err(message.as_str().into()),
        Some(Breakdown::Bug { message, fixture }) => {
            let mut error = Error::bug(message);
            let saved = folder.and_then(|folder| folder.save("splitcheck-bug", fixture).ok());
            error.diagnostic.notes.push(saved.map_or_else(
                || fixture.clone(),
                |path| format!("please report it, with {}", path.display()),
            ));
            Err(error)
        }
        None if outcome.findings().next().is_some() => Ok(Status::Finding),
        None if !gaps.is_empty() => Err(gaps.join("; ").into()),
        None => Ok(Status::Clean),
    }
}
