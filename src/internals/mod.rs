//! What this project's own fuzz targets and benchmarks call. It is not part of the API.

mod round_trip;

pub use round_trip::{read_code, read_fixture, read_program};
