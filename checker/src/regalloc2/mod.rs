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
mod quick;
mod storage;
#[cfg(test)]
mod tests;
mod translate;

pub use error::{Breach, Error, Reason};

use crate::Machine;
use ::regalloc2::{Function, MachineEnv, Output};
use places::Places;
use translate::{Translation, renumber};

/// Proves that `output` is a right allocation of `function`.
pub fn check<F: Function + ?Sized>(
    function: &F,
    env: &MachineEnv,
    output: &Output,
) -> Result<(), Error> {
    let places = Places::new(function, env, output);
    if quick::proves(function, output, &places) { Ok(()) } else { prove(function, output, &places) }
}

#[cold]
fn prove<F: Function + ?Sized>(
    function: &F,
    output: &Output,
    places: &Places<F>,
) -> Result<(), Error> {
    let mut translation = Translation::default();
    let answer = translation.fill(function, output, places).and_then(|()| {
        crate::check(&Machine::new(), &translation.before, &translation.after)
            .map_err(|error| Reason::Proof(renumber(function, error)))
    });
    answer.map_err(|reason| Error::new(reason, &translation.storage, output))
}
