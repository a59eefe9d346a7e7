//! The built-in splitter and allocators. `SPLITCHECK_FAULT` plants a fault.
#![no_main]

mod tuning;

libfuzzer_sys::fuzz_target!(init: tuning::schedule_plainly(), |bytes: &[u8]| -> libfuzzer_sys::Corpus {
    tuning::judge(bytes, splitcheck::Suite::new)
});
