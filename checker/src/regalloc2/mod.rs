//! Checks what the `regalloc2` crate made of a function, in place of its own checker.
//!
//! ```
//! # use regalloc2::{Function, MachineEnv, Output, RegallocOptions};
//! fn allocate(function: &impl Function, env: &MachineEnv) -> Output {
//!     let output = regalloc2::run(function, env, &RegallocOptions::default()).unwrap();
//!     if let Err(error) = splitcheck_checker::regalloc2::check(function, env, &output) {
//!         assert!(!error.is_wrong(), "{error}");
//!     }
//!     output
//! }
//! ```
//!
//! | In regalloc2 | What is proved |
//! |---|---|
//! | A use | Its allocation holds its vreg on every path, at its position |
//! | A def | It overlaps no other def and no clobber. A repeated def has one allocation |
//! | A constraint | It is met, in the operand's class. A fixed stack slot counts as stack |
//! | A register | It is allocatable, or some vreg is fixed to it. An edit may also use scratch |
//! | `fixed_nonallocatable` | It has its register, whose contents are not followed |
//! | A scratch register | No value is kept in it across an instruction |
//! | A spill slot | It is aligned to its size and within `num_spillslots`. Slots may overlap |
//! | An edit | It is in order, stays in one class, and does not go from stack to stack |
//!
//! An edit after a block's last instruction does not run, as in `Output::block_insts_and_edits`.
//! Unreachable blocks and `Output::debug_locations` are not checked.

mod error;
mod places;
mod storage;
mod translate;

pub use error::{Breach, Error, Reason};

use crate::Machine;
use ::regalloc2::{Function, MachineEnv, Output};
use translate::Translation;

/// Proves that `output` is a right allocation of `function`.
///
/// To check many functions, a [`Checker`] is a little faster.
pub fn check<F: Function + ?Sized>(
    function: &F,
    env: &MachineEnv,
    output: &Output,
) -> Result<(), Error> {
    Checker::new().check(function, env, output)
}

/// The buffers of [`check`], kept from one function to the next.
#[derive(Default)]
pub struct Checker {
    translation: Translation,
    checker: crate::Checker,
}

impl Checker {
    /// A checker with the default [`Limits`](crate::Limits).
    pub fn new() -> Self {
        Self::default()
    }

    /// A checker that gives up sooner, or later.
    pub fn with_limits(limits: crate::Limits) -> Self {
        Self { checker: crate::Checker::with_limits(limits), ..Self::default() }
    }

    /// Proves that `output` is a right allocation of `function`.
    pub fn check<F: Function + ?Sized>(
        &mut self,
        function: &F,
        env: &MachineEnv,
        output: &Output,
    ) -> Result<(), Error> {
        let translation = &mut self.translation;
        let reason = match translation.fill(function, env, output) {
            Err(reason) => reason,
            Ok(()) => {
                match self.checker.check(&Machine::new(), &translation.before, &translation.after) {
                    Ok(()) => return Ok(()),
                    Err(error) => Reason::Proof(translation.renumber(function, error)),
                }
            }
        };
        Err(Error::new(reason, &translation.storage, output))
    }
}
