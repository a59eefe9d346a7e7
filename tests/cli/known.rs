//! What `--known` silences, and what it must not.

use crate::common::{Ran, Scratch, faulty, project};
use serde_json::Value;

/// Runs `fuzz` with the fixture of one planted fault known.
fn knowing(fault: &str, options: &str) -> Ran {
    let scratch = Scratch::new();
    scratch.write("known.bril", scratch.read(project(&format!("corpus/faults/{fault}.bril"))));
    scratch.run(&format!("fuzz --known known.bril --jobs 1 --json {options}"))
}

fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().expect("a report has this list")
}

#[test]
fn the_fixture_of_a_fixed_bug_is_named_and_silences_nothing() {
    for fault in ["def-assumed-first", "lost-pass-through"] {
        let options = format!("--fault {fault} --seed 1 --cases 3000 --first");
        let report = knowing("cyclic-copy", &options).exits(1).json();
        assert!(list(&report, "known").is_empty());
        assert_eq!(report["not_silencing"][0]["fixture"], "known.bril");
    }
    let scratch = Scratch::new();
    let fixture = scratch.read(project("corpus/faults/cyclic-copy.bril"));
    scratch.write("k.bril", fixture.replace("# fault: cyclic-copy\n", ""));
    let soak = scratch.run("fuzz --cases 10 --known k.bril");
    soak.exits(0).says("k.bril silences nothing: it no longer fails");
}

#[test]
fn a_known_bug_is_silent_and_hides_no_second_one() {
    let soak = "--fault cyclic-copy --seed 1 --first --cases";
    let alone = knowing("cyclic-copy", &format!("{soak} 500")).exits(0).json();
    assert!(alone["known"][0]["occurrences"].as_u64() > Some(100));
    for second in
        ["def-assumed-first", "lost-pass-through", "update-not-stored", "one-pass-liveness"]
    {
        let report = knowing("cyclic-copy", &format!("{soak} 3000 --fault {second}")).exits(1);
        let (scratch, report) = (Scratch::new(), report.json());
        scratch.write("new.bril", report["findings"][0]["text"].as_str().unwrap());
        scratch.run("replay new.bril --fault cyclic-copy").exits(0);
    }
}

#[test]
fn a_fixture_of_the_first_release_silences_its_bug_and_no_other() {
    let scratch = Scratch::new();
    let fixture = scratch.read(project("corpus/faults/cyclic-copy.bril"));
    let old: Vec<&str> = fixture.lines().filter(|line| !line.starts_with("# signs")).collect();
    assert!(old.len() < fixture.lines().count());
    scratch.write("old.bril", old.join("\n"));
    let soak = "fuzz --known old.bril --seed 1 --cases 300 --first --fault cyclic-copy";
    scratch.run(soak).exits(0).says("known: ");
    scratch.run(&format!("{soak} --fault update-not-stored")).exits(1);
}

#[test]
fn a_bug_of_a_command_is_one_group_and_stays_known_under_another_spelling() {
    let scratch = Scratch::new();
    let soak = |options: &str, python, bugs| {
        scratch.run(&format!("fuzz --cases 150 --json {options} {}", faulty(python, bugs)))
    };
    let first = soak("--seed 1 --out known", "python3", "copies-in-order").exits(1).json();
    assert_eq!(list(&first, "findings").len(), 1);
    let again = soak("--seed 2 --known known", "env python3 -u", "copies-in-order").exits(0).json();
    assert!(again["known"][0]["occurrences"].as_u64() > Some(0));
    soak("--seed 2 --known known --first", "python3", "copies-in-order three-loads").exits(1);
}

#[test]
fn one_message_for_two_shapes_is_two_groups() {
    let (scratch, bugs) = (Scratch::new(), "self-loop-refused two-results-refused");
    let soak = format!("fuzz --seed 1 --cases 150 --json {}", faulty("python3", bugs));
    let report = scratch.run(&soak).exits(1).json();
    let needs: Vec<String> =
        list(&report, "findings").iter().map(|finding| finding["needs"].to_string()).collect();
    assert_eq!(needs.len(), 2, "{needs:?}");
    assert!(needs.iter().any(|it| it.contains("loops")), "{needs:?}");
    assert!(needs.iter().any(|it| it.contains("multiple-defs")), "{needs:?}");
}

#[test]
fn runs_that_share_a_folder_leave_only_small_fixtures() {
    let scratch = Scratch::new();
    let soak = || scratch.run("fuzz --fault stale-back-edge --seed 1 --cases 100 -j 1").exits(1);
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(soak)));
    let files: Vec<_> = scratch.path("findings").read_dir().unwrap().flatten().collect();
    assert!(!files.is_empty());
    assert!(files.iter().all(|file| scratch.read(file.path()).contains("# needs: ")), "{files:?}");
}

#[test]
fn a_rare_sign_that_keeps_coming_is_a_second_bug() {
    let soak = "--fault reassigned-constant --seed 1 --first --cases";
    knowing("reassigned-constant", &format!("{soak} 1000")).exits(0);
    let both = format!("{soak} 20000 --fault constant-truncated");
    let report = knowing("reassigned-constant", &both).exits(1).json();
    assert!(report["findings"][0]["signs"].to_string().contains("wide-constant"), "{report}");
}

#[test]
fn wrong_code_from_the_state_of_a_command_is_one_group_and_stays_known() {
    let (scratch, splitcheck) = (Scratch::new(), env!("CARGO_BIN_EXE_splitcheck"));
    let serve =
        shell_words::join([splitcheck, "serve", "--allocator=linear", "--fault=stale-free-slots"]);
    let allocator = format!("--allocator {}", shell_words::quote(&format!("exec:{serve}")));
    let soak =
        |options| scratch.run(&format!("fuzz --jobs 1 --cases 300 --json {allocator} {options}"));
    let report = soak("--seed 1 --out known").exits(1).json();
    let [finding] = list(&report, "findings") else { panic!("not one finding: {report:#}") };
    assert_eq!(finding["signs"][0], "later-function");
    assert!(
        soak("--seed 2 --known known").exits(0).json()["known"][0]["occurrences"].as_u64()
            > Some(0)
    );
}

#[test]
fn a_bug_of_late_operands_or_of_later_edges_is_one_group() {
    for (bug, sign) in [("three-loads", "read:fourth-use"), ("first-edge-only", "def:terminator")] {
        let (scratch, subject) = (Scratch::new(), faulty("python3", bug));
        let soak = |options| scratch.run(&format!("fuzz --cases 500 --json {subject} {options}"));
        let report = soak("--seed 11 --out known").exits(1).json();
        let [finding] = list(&report, "findings") else { panic!("not one finding: {report:#}") };
        assert_eq!(finding["signs"][0], sign);
        soak("--seed 12 --known known").exits(0);
    }
}
