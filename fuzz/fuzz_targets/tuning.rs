//! Switches off what libFuzzer spends most time on, and generated cases gain nothing from.

use libfuzzer_sys::Corpus;
use splitcheck::{Recipe, Suite};

/// What `build.rs` links in the place of the hooks for comparisons. A body in Rust would get a
/// coverage counter, which costs a fifth of all time.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn untraced() {
    std::arch::naked_asm!("ret")
}

/// The entropic schedule books every feature of every run, and a case has thousands. libFuzzer takes
/// options from the command line alone, so this starts the target again with one more.
pub fn schedule_plainly() {
    #[cfg(unix)]
    if !std::env::args_os().any(|word| word.as_encoded_bytes().starts_with(b"-entropic")) {
        use std::os::unix::process::CommandExt;
        let mut again = std::process::Command::new(std::env::current_exe().expect("a path"));
        panic!("{}", again.arg("-entropic=0").args(std::env::args_os().skip(1)).exec());
    }
}

/// Large cases are judged whenever a mutation makes one, but they are not mutated further.
pub fn judge(bytes: &[u8], suite: fn() -> Suite) -> Corpus {
    splitcheck::fuzz(bytes, suite);
    if Recipe::from_bytes(bytes).is_large() { Corpus::Reject } else { Corpus::Keep }
}
