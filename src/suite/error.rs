//! Why a suite did not pass.

use crate::harness::{Failure, Kind};
use std::path::PathBuf;

/// Why a suite did not pass. It prints in full, also through `unwrap` and `?` in a test.
///
/// ```
/// use splitcheck::{Kind, Report, Suite};
///
/// let Err(Report::Findings { findings, .. }) = Suite::new().fault("cyclic-copy").soak(50) else {
///     panic!("the fault got away");
/// };
/// assert_eq!((findings[0].kind, findings[0].cause), (Kind::WrongCode, "cyclic-copy"));
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Report {
    /// A subject has bugs.
    #[error("{text}")]
    #[non_exhaustive]
    Findings {
        /// One for each bug.
        findings: Vec<Finding>,
        /// All of them, explained.
        text: String,
    },
    /// Too little was judged to call it a pass.
    #[error("{0}")]
    Incomplete(String),
    /// It cannot run: a name or a file is wrong, or a subject cannot be made.
    #[error("{0}")]
    Usage(String),
    /// The judges contradict each other, which is a bug in splitcheck.
    #[error("a bug in splitcheck: {message}\n{fixture}")]
    #[non_exhaustive]
    Bug {
        /// What happened.
        message: String,
        /// The case that shows it.
        fixture: String,
    },
}

impl std::fmt::Debug for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Report {
    /// Names the file that it is about.
    pub(super) fn in_file(mut self, name: &str) -> Self {
        let (Self::Findings { text, .. }
        | Self::Incomplete(text)
        | Self::Usage(text)
        | Self::Bug { message: text, .. }) = &mut self;
        text.insert_str(0, &format!("{name}: "));
        self
    }
}

/// One bug of a subject.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of bug it is.
    pub kind: Kind,
    /// Its symptom, such as `cyclic-copy`.
    pub cause: &'static str,
    /// A case that shows it, which [`Suite::replay`](crate::Suite::replay) takes.
    pub fixture: String,
    /// Where that was saved, if it was.
    pub path: Option<PathBuf>,
}

impl Finding {
    pub(super) fn new(failure: &Failure, fixture: String) -> Self {
        Self { kind: failure.kind(), cause: failure.cause.name(), fixture, path: None }
    }
}
