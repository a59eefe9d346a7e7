//! Both of regalloc2's allocators, past their known bugs. Those were recorded without debug
//! assertions, so run it with `-O`.
#![no_main]

mod tuning;

fn suite() -> splitcheck::Suite {
    let known = concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/known");
    splitcheck::Suite::new().select("regalloc2-ion").select("regalloc2-fast").known(known)
}

libfuzzer_sys::fuzz_target!(init: tuning::schedule_plainly(), |bytes: &[u8]| -> libfuzzer_sys::Corpus {
    tuning::judge(bytes, suite)
});
