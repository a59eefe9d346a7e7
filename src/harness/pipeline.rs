//! The two stages that are under test.

use super::allocating::Allocating;
use super::guard::guard;
use super::splitting::Splitting;
use super::verdict::{Failure, Verdict};
use crate::judges::Cause;

#[derive(Default)]
pub struct Pipeline {
    pub splitting: Splitting,
    pub allocating: Allocating,
}

impl Pipeline {
    /// Runs a step that may panic, and starts afresh if it does.
    pub fn guarded<T>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, Verdict>,
    ) -> Result<T, Verdict> {
        guard(|| step(self)).unwrap_or_else(|panic| {
            self.splitting.gives_names = std::mem::take(self).splitting.gives_names;
            Err(Failure { site: Some(panic.site), ..Failure::new(Cause::Panic, panic.message) }
                .into())
        })
    }
}
