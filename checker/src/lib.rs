#![doc = include_str!("../README.md")]
#![no_std]

// Each module imports only from those above it in this list.
//
// | Module | Job |
// |---|---|
// | `table` | A hash set that numbers its entries |
// | `location`, `machine`, `defect`, `function` | What the caller states, and how that can be malformed |
// | `answer`, `names` | What the caller gets, and how it prints |
// | `survey` | Refuses malformed input, and numbers cells and blocks |
// | `state` | Symbolic values, and the cells that hold them |
// | `constraints` | What can be judged without following a value |
// | `walk` | **The transfer rules:** runs both sides forwards, in step |
// | `graph` | The regions between joins, and what each does to the cells |
// | `history`, `shortcuts` | Indexes of the graph, which keep a proof near to linear time |
// | `goals` | Compares two values |
// | `prover` | Walks each region once, and carries goals back across joins |
// | `explain` | Replays a wrong path to find the guilty write |
// | `regalloc2` | States that crate's input and output |

extern crate alloc;

mod answer;
mod constraints;
mod defect;
mod explain;
mod function;
mod goals;
mod graph;
mod history;
mod location;
mod machine;
mod names;
mod prover;
#[cfg(test)]
#[path = "../tests/support/random.rs"]
#[allow(dead_code, reason = "most of its users need the feature `regalloc2`")]
mod random;
#[cfg(feature = "regalloc2")]
pub mod regalloc2;
mod shortcuts;
mod state;
mod survey;
mod table;
mod walk;

pub use answer::{
    Culprit, Error, Fault, Limit, Limits, Path, Side, Site, Unsupported, Write, Wrong,
};
pub use defect::Defect;
pub use function::{Builder, Function, Kind};
pub use location::{Location, Space};
pub use machine::{Choices, Machine};
pub use names::Names;
pub use survey::Question;

use prover::{Failure, Prover};
use survey::Survey;

/// Proves that `after` does what `before` does on every path.
///
/// To check many functions, keep a [`Checker`].
pub fn check(machine: &Machine, before: &Function, after: &Function) -> Result<(), Error> {
    Checker::new().check(machine, before, after)
}

/// The buffers of a proof. Once they have grown, a proof that succeeds allocates nothing.
#[derive(Default)]
pub struct Checker {
    limits: Limits,
    survey: Survey,
    prover: Prover,
}

impl Checker {
    /// A checker with the default [`Limits`].
    pub fn new() -> Self {
        Self::default()
    }

    /// A checker that gives up sooner, or later.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Proves that `after` does what `before` does on every path.
    ///
    /// If there are several faults, one that shows without following values is reported first.
    pub fn check(
        &mut self,
        machine: &Machine,
        before: &Function,
        after: &Function,
    ) -> Result<(), Error> {
        let job = self.survey.take(machine, [before, after], None, self.limits)?;
        self.prover.prove(&job).map_err(|failure| explain::explain(&job, &mut self.prover, failure))
    }

    /// Answers a [`Question`] about one location, whatever the function's own uses read.
    ///
    /// Any fault but a wrong value is still an error. Each question costs about as much as a proof.
    pub fn holds(
        &mut self,
        machine: &Machine,
        before: &Function,
        after: &Function,
        question: Question,
    ) -> Result<bool, Error> {
        let job = self.survey.take(machine, [before, after], Some(question), self.limits)?;
        match self.prover.prove(&job) {
            Ok(()) => Ok(true),
            Err(Failure::Broken(_)) if self.prover.goals.asks_too_much => {
                Err(Unsupported::Limit(Limit::Depth(goals::DEPTH)).into())
            }
            Err(Failure::Broken(_)) => Ok(false),
            Err(failure) => Err(explain::explain(&job, &mut self.prover, failure)),
        }
    }
}
