//! regalloc2's own fuzzing loop, to set beside `cargo fuzz run split`.
#![no_main]

use regalloc2::fuzzing::ion;

libfuzzer_sys::fuzz_target!(|case: ion::TestCase| ion::check(case));
