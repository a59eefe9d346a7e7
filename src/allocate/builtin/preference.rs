//! Picks one of the free registers.

use crate::target::{Reg, RegSet};

/// The first free register of the first preference that has one, or else any.
pub fn choose(free: RegSet, [best, next]: [RegSet; 2]) -> Option<Reg> {
    (free & best).first().or((free & next).first()).or(free.first())
}
