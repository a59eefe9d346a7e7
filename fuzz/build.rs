//! Keeps libFuzzer from tracing comparisons in the targets that generate their cases.
//!
//! Their bytes are hashed before use, so what the code compares says nothing about them, and the
//! tracing took half of all time.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let widths = |kind| [1, 2, 4, 8].map(|width| format!("{kind}{width}"));
    for hook in
        [widths("cmp"), widths("const_cmp")].concat().iter().map(String::as_str).chain(["switch"])
    {
        let hook = format!("__sanitizer_cov_trace_{hook}");
        for target in ["split", "regalloc2"] {
            println!(
                "cargo::rustc-link-arg-bin={target}=-Wl,--wrap={hook},--defsym=__wrap_{hook}=untraced"
            );
        }
    }
}
