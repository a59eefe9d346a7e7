//! The built-in splitter and allocators. `SPLITCHECK_FAULT` plants a fault.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| splitcheck::fuzz(bytes, splitcheck::Suite::new));
