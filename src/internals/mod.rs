//! What this project's own fuzz targets and benchmarks call. It is not part of the API.

mod answer;
mod round_trip;
#[cfg(all(feature = "internals", feature = "regalloc2"))]
mod workbench;

pub use answer::read_answer;
pub use round_trip::{read_code, read_fixture, read_program};
#[cfg(all(feature = "internals", feature = "regalloc2"))]
pub use workbench::{Sample, Workbench, execution_rates};
