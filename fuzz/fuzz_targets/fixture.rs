//! The parser of fixtures.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| splitcheck::internals::read_fixture(bytes));
