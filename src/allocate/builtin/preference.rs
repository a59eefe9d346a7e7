//! Picks one of the free registers.

use crate::target::RegSet;

/// The first register of `free` that is in the first of the preferences that has any, as a set.
#[inline]
pub fn narrow(free: RegSet, preferences: [RegSet; 2]) -> RegSet {
    let prefer = |otherwise, preference: RegSet| {
        std::hint::select_unpredictable(
            (free & preference).is_empty(),
            otherwise,
            free & preference,
        )
    };
    prefer(prefer(free, preferences[1]), preferences[0]).only_first()
}

pub fn choose(free: RegSet, preferences: [RegSet; 2]) -> Option<crate::target::Reg> {
    narrow(free, preferences).first()
}
