//! The parser of programs.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| splitcheck::internals::read_program(bytes));
