//! Why a run stops.

use super::meaning::Trap;

/// The most calls that may be unfinished at once.
pub const DEPTH_LIMIT: usize = 1_000_000;
/// The most cells in the frames of all unfinished calls.
pub const STACK_LIMIT: usize = 1 << 24;
/// The most values that may be allocated at once.
pub const HEAP_LIMIT: usize = 1 << 24;
/// The most values, spaces and line ends that a run may print.
pub const OUTPUT_LIMIT: u64 = 50_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error(
        "calls nest deeper than the limit of {DEPTH_LIMIT} (or {STACK_LIMIT} values in all frames); is the recursion endless?"
    )]
    Depth,
    #[error("the heap is past its limit of {HEAP_LIMIT} values at once; is a loop endless?")]
    Heap,
    #[error("billions of allocations have used up all distinct pointers; is a loop endless?")]
    Pointers,
    #[error("the output is past its limit of {} values; is a loop endless?", OUTPUT_LIMIT / 2)]
    Output,
}

/// Why a run is not going on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Finished,
    /// The fuel is used up. More resumes the run.
    OutOfFuel,
    Trap(Trap),
    Limit(Limit),
    /// This use read poison, or an undefined variable.
    Poison(usize),
    /// Target code ran off the end of a block, or round a cycle of added blocks.
    Stray,
}

impl From<Trap> for Halt {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}
