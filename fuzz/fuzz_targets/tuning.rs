//! Switches off what libFuzzer spends most time on, and generated cases gain nothing from.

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
