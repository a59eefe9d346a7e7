//! regalloc2 as a subject: what is found in it, what is not, and the exported tests.
#![cfg(feature = "regalloc2")]

mod common;

use common::{Ran, Scratch, files_in, project};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

const KNOWN: &str = "corpus/known/regalloc2";
const ALLOCATORS: [&str; 2] = ["regalloc2-ion", "regalloc2-fast"];

fn quoted(path: impl AsRef<Path>) -> String {
    shell_words::quote(&path.as_ref().to_string_lossy()).into()
}

fn exported(fixture: &Path) -> String {
    Scratch::new().run(&format!("export {}", quoted(fixture))).exits(0).stdout
}

/// The `needs` line of each `wrong-code` finding of at most 12 instructions.
fn needs_of_wrong_code(options: &str) -> Vec<String> {
    let scratch = Scratch::new();
    let report = scratch.run(&format!("fuzz --seed 1 --json {options}")).exits(1).json();
    let findings = report["findings"].as_array().expect("a list").iter();
    let small =
        findings.filter(|it| it["kind"] == "wrong-code" && it["instructions"].as_u64() <= Some(12));
    let needs = small.map(|finding| {
        let fixture = scratch.read(finding["fixture"].as_str().expect("a path"));
        fixture.lines().find_map(|line| line.strip_prefix("# needs: ")).expect("needs").into()
    });
    needs.collect()
}

#[test]
fn each_bug_of_fastalloc_makes_one_group() {
    let mut needs = needs_of_wrong_code("--allocator regalloc2-fast --cases 2000");
    needs.sort();
    assert_eq!(needs, ["layout", "stack-defs"]);
}

#[test]
fn a_frequent_known_bug_does_not_hide_a_rarer_one() {
    let known = quoted(project(&format!("{KNOWN}/fast-layout.bril")));
    let options = format!("--allocator regalloc2-fast --cases 2000 --known {known}");
    assert_eq!(needs_of_wrong_code(&options), ["stack-defs"]);
}

#[test]
fn wrong_code_is_found_in_ion() {
    let needs = needs_of_wrong_code("--allocator regalloc2-ion --cases 15000");
    assert!(needs.iter().any(|needs| needs.contains("late-uses")), "{needs:?}");
}

#[test]
fn the_findings_do_not_depend_on_the_number_of_workers() {
    let findings = |jobs| {
        let command =
            format!("fuzz --allocator regalloc2-ion --seed 2 --cases 2500 --json --jobs {jobs}");
        let report = Scratch::new().run(&command).exits(1).json();
        let findings = report["findings"].as_array().expect("a list").iter();
        Vec::from_iter(
            findings.map(|it| ["fixture", "case_index", "occurrences"].map(|key| it[key].clone())),
        )
    };
    assert_eq!(findings(1), findings(3));
}

/// With the shapes of the known bugs off, any finding would be the adapter's own.
#[test]
fn nothing_is_found_away_from_the_known_bugs() {
    let splits = "--split none --split random --split blocks --layout in-place";
    for (allocator, shapes) in [
        ("regalloc2-ion", "repeated-uses,copies,several-ties,early-defs,late-uses"),
        (
            "regalloc2-fast",
            "layout,stack-defs,any-defs,terminator-defs,repeated-uses,copies,any-uses,early-defs,late-uses",
        ),
    ] {
        for machine in ["r4", "aarch64", "x86-64"] {
            let options = format!("--allocator {allocator} --machine {machine} --without {shapes}");
            let command = format!("fuzz --seed 1 --cases 500 --json {options} {splits}");
            assert_eq!(Scratch::new().run(&command).exits(0).json()["cases"], 500, "{options}");
        }
    }
}

#[test]
fn a_soak_finds_only_what_is_known() {
    for allocator in ALLOCATORS {
        let options = format!("--allocator {allocator} --known {}", quoted(project(KNOWN)));
        let ran = Scratch::new().run(&format!("fuzz --seed 1 --cases 3000 --json {options}"));
        assert_eq!(ran.exits(0).json()["skipped"], 0);
    }
}

#[test]
fn what_regalloc2_rules_out_is_a_skip_with_its_reason() {
    for (allocator, body, reason) in [
        ("ion", "b[limit 3] = mix a;", "uneven-limits"),
        ("ion", "b[tie 0] = mix a[R1];", "constrained-ties"),
        ("ion", "b = id a; mix a[stack] b;", "a stack use beside another use"),
        ("fast", "b[limit 2] = mix a;", "limits"),
    ] {
        let scratch = Scratch::new();
        scratch.write("case.bril", format!("@main(a: int) {{ {body} }}"));
        scratch
            .run(&format!("check case.bril --allocator regalloc2-{allocator}"))
            .exits(2)
            .says(reason);
    }
}

/// Each is outside regalloc2's contract as it stands. The operands are those that it gets instead.
#[test]
fn what_the_contract_rules_out_is_restated_and_passes() {
    let far_tie = format!("a[tie 32] = mix {}b", "a[any] ".repeat(32));
    for (instruction, allocators, operands) in [
        ("mix a[R3] a[R3]", &ALLOCATORS[..], "&[op(v0, FixedReg(p(3, Int)), Use, Early)]"),
        ("mix c b[R3] b[R3]", &ALLOCATORS, "Early), op(v1, FixedReg(p(3, Int)), Use, Early)]"),
        ("mix a[R1] a[late R1]", &ALLOCATORS, "&[op(v0, FixedReg(p(1, Int)), Use, Late)]"),
        ("a[tie 2] = mix a[R1] a[R1] b", &ALLOCATORS, "&[op(v3, Reuse(2), Def, Late), op(v0,"),
        ("a[tie 0], b[tie 1], c = mix a b c", &ALLOCATORS[..1], "&[op(v3, FixedReg("),
        (&far_tie, &ALLOCATORS, "&[op(v3, FixedReg("),
    ] {
        let scratch = Scratch::new();
        scratch.write("case.bril", format!("@main(a: int, b: int, c: int) {{ {instruction}; }}"));
        for allocator in allocators {
            let options = format!("case.bril --allocator {allocator} --split none");
            let ran = scratch.run(&format!("check {options}"));
            assert_eq!(ran.status, 0, "{instruction}\n{}{}", ran.stdout, ran.stderr);
            scratch.run(&format!("export {options}")).exits(0).says(operands);
        }
    }
}

/// Fastalloc stores the result after the branch, and again where each successor starts.
#[test]
fn an_idle_edit_after_a_branch_is_no_finding() {
    let scratch = Scratch::new();
    scratch.write("case.bril", "@main(a: int) { a[R2] = switch a .next .next; .next: mix a; }");
    scratch.run("check case.bril --allocator regalloc2-fast --split none").exits(0);
}

#[test]
fn the_kept_example_is_what_export_prints() {
    let example = PathBuf::from(project(&format!("{KNOWN}/ion-late-fixed-uses.rs")));
    assert_eq!(exported(&example.with_extension("bril")), Scratch::new().read(example));
}

#[test]
fn the_manual_lists_the_known_findings() {
    let manual = std::fs::read_to_string(project("docs/regalloc2.md")).expect("it is there");
    let (_, section) = manual.split_once("\n## Findings").expect("a heading");
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let listed = BTreeSet::from_iter(
        rows.map(|name| PathBuf::from(project(&format!("{KNOWN}/{name}.bril")))),
    );
    let is_listed = |path: &PathBuf| !path.starts_with(project(&format!("{KNOWN}/shapes")));
    assert_eq!(listed, files_in(KNOWN, "bril").into_iter().filter(is_listed).collect());
}

#[test]
#[ignore = "builds a crate of its own"]
fn exported_tests_fail_on_known_bugs_and_pass_on_right_code() {
    let scratch = Scratch::new();
    let mut modules = Vec::new();
    for file in files_in(KNOWN, "bril") {
        let stem = file.file_stem().expect("a name").to_string_lossy().replace('-', "_");
        modules.push((format!("bug_{stem}"), exported(&file)));
    }
    let bugs = modules.len();
    for (number, allocator) in (0..40).zip(ALLOCATORS.iter().cycle()) {
        let program = scratch.run(&format!("gen --seed {number} --allocator {allocator}")).exits(0);
        scratch.write("case.bril", program.stdout);
        let options = format!("case.bril --allocator {allocator} --split none");
        if scratch.run(&format!("check {options}")).status == 0 {
            let test = scratch.run(&format!("export {options}")).exits(0).stdout;
            modules.push((format!("right_{number}"), test));
        }
    }
    assert!(modules.len() > bugs + 20);
    let source = modules.iter().map(|(name, test)| format!("mod {name} {{\n{test}}}\n"));
    scratch.write("lib.rs", source.collect::<String>()).write(
        "Cargo.toml",
        "package = { name = 'exported', edition = '2021' }\n\
         lib = { path = 'lib.rs', doctest = false }\n\
         dependencies = { regalloc2 = '=0.15.4' }\n",
    );
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--offline"]).current_dir(scratch.path("")).env_remove("CARGO_TARGET_DIR");
    let ran = Ran::of(&mut cargo).says("test result");
    // Any other error would be regalloc2's validation rejecting the input.
    for refusal in ran.stdout.lines().filter(|line| line.contains("the function can be allocated"))
    {
        assert!(refusal.ends_with("TooManyLiveRegs"), "{refusal}");
    }
    for (name, _) in &modules {
        let start = format!("test {name}::");
        let mut results = ran.stdout.lines().filter(|line| line.starts_with(&start));
        assert_eq!(
            results.any(|line| line.ends_with("FAILED")),
            name.starts_with("bug_"),
            "{name}\n{}",
            ran.stdout
        );
    }
}

#[test]
fn a_fuzz_target_passes_over_a_known_bug_that_shows_only_when_minimized() {
    let suite = splitcheck::Suite::new().select("regalloc2-ion").select("regalloc2-fast");
    let mut tester = suite.known(common::project("corpus/known")).tester().unwrap();
    let recipe = splitcheck::Recipe::from_bytes(b"\x65\x73\x73\x61\x67\x65\x31\xff");
    assert_eq!(tester.test(&recipe).unwrap(), splitcheck::Tested::Skipped);
}
