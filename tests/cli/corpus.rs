//! Holds each folder of `corpus/` to its rule.

use crate::common::{Ran, Scratch, files_in};
use std::path::Path;

fn run(command: &str, file: &Path, options: &str) -> Ran {
    let file = file.to_string_lossy();
    Scratch::new().run(&format!("{command} {} {options}", shell_words::quote(&file)))
}

fn programs(folder: &str) -> Vec<std::path::PathBuf> {
    let files = files_in(folder, "bril");
    assert!(!files.is_empty(), "{folder} is empty");
    files
}

#[test]
fn examples_pass_under_every_policy_and_print_their_output() {
    let policies = ["none", "blocks", "calls", "loops", "hot-cold", "random"];
    let splits = policies.map(|policy| format!("--split {policy}")).join(" ");
    for file in programs("corpus/examples") {
        run("check", &file, &splits).exits(0);
        run("check", &file, "--layout at-end").exits(0);
        let Ok(expected) = std::fs::read_to_string(file.with_extension("out")) else { continue };
        for options in ["", "--allocator graph", "--allocator linear", "--allocator linear-split"] {
            assert_eq!(run("run", &file, options).exits(0).stdout, expected, "{file:?} {options}");
        }
    }
}

#[test]
fn regressions_and_fixtures_among_the_examples_pass() {
    for file in [programs("corpus/regressions"), programs("corpus/examples")].concat() {
        let is_fixture = std::fs::read_to_string(&file).unwrap().contains("splitcheck-fixture");
        run(if is_fixture { "replay" } else { "check" }, &file, "").exits(0);
    }
}

#[test]
fn faults_fail_as_recorded_and_pass_without_their_fault() {
    let files = programs("corpus/faults");
    for file in &files {
        run("replay", file, "").exits(1).says("still fails as recorded");
        run("replay", file, "--fault none").exits(0).says("no longer fails");
    }
    for line in Scratch::new().run("list faults").exits(0).stdout.lines() {
        let name = line.split(' ').next().unwrap_or_default();
        assert!(files.iter().any(|file| file.ends_with(format!("{name}.bril"))), "{name}");
    }
}

/// `tests/llvm.rs` replays those that need `llc`.
#[test]
#[cfg(feature = "regalloc2")]
fn known_bugs_still_fail_as_recorded() {
    for file in programs("corpus/known") {
        if !std::fs::read_to_string(&file).unwrap().contains("# allocator: llvm-") {
            run("replay", &file, "").exits(1).says("still fails as recorded");
        }
    }
}
