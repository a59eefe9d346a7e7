//! Allocators from outside, and the list of all that a run may test.

pub mod exec;
mod form;
pub mod llvm;
mod pace;
mod process;
pub mod protocol;
#[cfg(feature = "regalloc2")]
pub mod regalloc2;
mod subject;

pub use form::{Reshaped, Reshaper};
pub use pace::{Pace, Question, full_time};
pub use process::{Child, Silence, Stopwatch, echo_errors};
pub use subject::{Factory, Nature, Subject};

use crate::allocate::Allocator;
use crate::allocate::builtin::Algorithm;
use crate::spelling::unknown;
use crate::split::Splitter;

/// Everything that a case may name. A name from a file is only ever looked up here, so a fixture
/// cannot make a command run.
#[derive(Clone)]
pub struct Subjects {
    pub allocators: Vec<Subject<dyn Allocator>>,
    pub splitter: Option<Subject<dyn Splitter>>,
}

impl Subjects {
    /// The allocators that come with splitcheck.
    pub fn standard() -> Self {
        let mut allocators = Vec::from(Algorithm::ALL.map(Subject::built_in));
        #[cfg(feature = "regalloc2")]
        allocators.extend(regalloc2::subjects());
        allocators.extend(llvm::subjects());
        Self { allocators, splitter: None }
    }

    /// Every allocator's name and description.
    pub fn listing(&self) -> impl Iterator<Item = (&str, &str)> {
        self.allocators.iter().map(|subject| (subject.name.as_str(), subject.about.as_str()))
    }

    pub fn find(&self, name: &str) -> Result<&Subject<dyn Allocator>, String> {
        match self.allocators.iter().find(|subject| subject.name == name) {
            None if name.starts_with("exec:") => {
                Err("a file never makes a command run: give it with `--allocator exec:COMMAND`"
                    .into())
            }
            None => Err(unknown("allocator", name, self.listing().map(|(name, _)| name))),
            Some(found) => Ok(found),
        }
    }
}
