//! The parser of target code and of split programs.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| splitcheck::internals::read_code(bytes));
