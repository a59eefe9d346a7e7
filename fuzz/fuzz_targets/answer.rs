//! The parser of the protocol's answers.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| splitcheck::internals::read_answer(bytes));
