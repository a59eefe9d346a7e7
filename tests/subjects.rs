//! Other people's allocators and splitters: the examples, the protocol, and every way to misbehave.
//!
//! With `rogue::VARIABLE` set, this program is not the tests but a subject behind `Suite::main`.

mod common;

#[path = "../examples/allocator.rs"]
#[allow(dead_code, reason = "its `main` is not ours")]
mod allocator;
#[path = "subjects/bench.rs"]
mod bench;
#[path = "subjects/protocol.rs"]
mod protocol;
#[path = "subjects/rogue.rs"]
mod rogue;
#[path = "../examples/splitter.rs"]
#[allow(dead_code, reason = "its `main` is not ours")]
mod splitter;

use Way::{Linked, Python, Served, Splitter};
use bench::{Bench, Way, wait_until};
use common::{Scratch, project};
use libtest_mimic::{Arguments, Trial};
use serde_json::Value;
use splitcheck::Suite;
use std::process::{Command, ExitCode};

const SOAK: &str = "fuzz --seed 1 --cases 60 --jobs 2 --json";
const IN_RUST: &[Way] = &[Linked, Splitter, Served];

/// Who does what, and the kind, the cause and a part of the message of the finding.
const MISBEHAVIOURS: &[(&[Way], &str, &str, &str)] = &[
    (IN_RUST, "panic", "crash panic", "on purpose"),
    (&[Python], "raise", "crash died", "ValueError: on purpose"),
    (IN_RUST, "abort", "crash died", "SIGABRT"),
    (IN_RUST, "overflow", "crash died", "overflowed"),
    (IN_RUST, "exit", "crash died", "exit status: 0"),
    (IN_RUST, "child exit", "crash died", "exit status: 0"),
    (IN_RUST, "spin", "hang timeout", "--timeout"),
    (&[Linked, Served], "child sleep", "hang timeout", "--timeout"),
    (&[Linked, Served], "chatter", "hang timeout", "--timeout"),
    (&[Linked, Served], "refuse", "refused refusal", "on purpose"),
    (&[Python], "print", "crash gibberish", "a word of debugging"),
    (&[Python], "bytes", "crash gibberish", "utf-8"),
    (&[Python], "id", "crash gibberish", "not that of the request"),
    (&[Python], "negative", "crash gibberish", "-1"),
    (&[Linked, Python], "instruction", MALFORMED, "no operand 0 of instruction"),
    (&[Linked], "operand", MALFORMED, "no operand"),
    (&[Linked, Python], "register", MALFORMED, "no register R63"),
    (&[Linked, Python], "slot", MALFORMED, "slot numbers stay below"),
    (&[Linked, Python], "gap", MALFORMED, "no instruction 4294967295"),
    (&[Linked], "prologue", MALFORMED, "before the prologue"),
    (&[Linked, Python], "block", MALFORMED, "of block 4294967295"),
    (&[Linked, Python], "successor", MALFORMED, "of block 0"),
    (&[Splitter], "variable", MALFORMED, "does not exist"),
    (&[Splitter], "block", MALFORMED, "to no block"),
    (&[Splitter], "empty", MALFORMED, "prologue"),
];
const MALFORMED: &str = "constraint malformed-answer";

fn findings(report: &Value) -> &[Value] {
    report["findings"].as_array().expect("a report lists its findings")
}

fn name_of(finding: &Value) -> String {
    [&finding["kind"], &finding["cause"]].map(|it| it.as_str().unwrap_or_default()).join(" ")
}

/// The run goes on to its end, and the finding is saved, minimized, replayed, and gone once fixed.
fn becomes_a_finding(way: Way, deeds: &str, name: &str, message: &str) {
    let timeout = if name.starts_with("hang") { "500ms" } else { "20s" };
    let mut bench = Bench::new(way, deeds);
    let report = bench.run(&format!("{SOAK} --timeout {timeout}")).exits(1).json();
    assert_eq!(report["cases"], 60);
    let [finding] = findings(&report) else { panic!("not one finding: {report:#}") };
    assert_eq!((name_of(finding).as_str(), &finding["repeats"]), (name, &true.into()));
    assert!(finding["message"].to_string().contains(message), "{finding:#}");
    assert!(finding["instructions"].as_u64() <= Some(4), "{finding:#}");
    assert!(bench.saved(finding).contains("[stack]"), "{finding:#}");
    let replay = format!("replay findings --timeout {timeout}");
    bench.run(&replay).exits(1).says("still fails as recorded");
    bench.deeds = "nothing".into();
    bench.run("replay findings").exits(0).says("no longer fails");
}

fn misbehaviour_on_the_side_changes_no_report(way: Way) {
    let bug = if way == Splitter { "forget" } else { "swap" };
    let quiet = Bench::new(way, bug).run(SOAK).exits(1).json();
    let bench = Bench::new(way, &format!("{bug} first-print first-child always-print"));
    let noisy = bench.run(SOAK).exits(1).json();
    assert_eq!(noisy["findings"], quiet["findings"]);
    let fixture = noisy["findings"][0]["fixture"].as_str().expect("it is saved");
    for command in ["replay", "check"] {
        let ran = bench.run(&format!("{command} {fixture} --json")).exits(1);
        assert!(findings(&ran.json())[0]["message"].to_string().contains("expected: "));
        ran.says("a word of debugging");
    }
    assert!(bench.run(&format!("minimize {fixture}")).exits(1).stdout.starts_with("# splitcheck"));
}

fn run_prints_only_what_the_program_does() {
    let bench = Bench::new(Linked, "first-print first-child always-print");
    let example = |extension| project(&format!("corpus/examples/swap-loop.{extension}"));
    std::fs::copy(example("bril"), bench.scratch.path("program.bril")).expect("it is copied");
    let ran = bench.run("run program.bril --allocator rogue").exits(0);
    assert_eq!(ran.stdout, bench.scratch.read(example("out")));
}

/// The subject misbehaves on its `LATE`th function, whatever that is.
fn a_bug_in_kept_state_is_saved_with_the_functions_that_it_takes(way: Way, deed: &str) {
    let mut bench = Bench::new(way, deed);
    let report =
        bench.run("fuzz --seed 1 --cases 30 --jobs 1 --timeout 500ms --json").exits(1).json();
    let [finding] = findings(&report) else { panic!("not one finding: {report:#}") };
    assert_eq!((&finding["repeats"], &report["cases"]), (&true.into(), &30.into()));
    let saved = bench.saved(finding);
    assert_eq!(saved.lines().filter(|line| line.starts_with('@')).count(), rogue::LATE, "{saved}");
    assert_eq!(finding["instructions"], rogue::LATE, "{saved}");
    bench.run("replay findings --timeout 500ms").exits(1).says("still fails as recorded");
    bench.deeds = "nothing".into();
    bench.run("replay findings").exits(0).says("no longer fails");
}

fn a_hang_is_minimized_although_the_first_answer_is_slow() {
    let bench = Bench::new(Served, "sleep warm-up");
    let report = bench.run("fuzz --seed 1 --first --jobs 1 --timeout 3s --json").exits(1).json();
    let [finding] = findings(&report) else { panic!("not one finding: {report:#}") };
    assert!(finding["instructions"].as_u64() <= Some(4), "{finding:#}");
    assert!(bench.saved(finding).contains("[stack]"), "{finding:#}");
}

fn a_splitter_is_still_tested_behind_the_built_in_one() {
    let report = rogue::suite("splitter forget").behind_splitter().jobs(1).soak(200);
    assert!(report.is_err_and(|it| it.to_string().contains("the splitter")));
}

fn the_library_fails_a_subject_that_skips_too_much() {
    let suite = rogue::suite("allocator decline").jobs(1);
    let report = suite.soak(200).expect_err("it skips too many");
    assert!(report.to_string().contains("more than the 10% allowed"), "{report}");
    let mut tester = suite.tester().expect("the suite is sound");
    let recipes = (0..2000u32).map(|number| splitcheck::Recipe::from_bytes(&number.to_le_bytes()));
    assert!(recipes.into_iter().any(|recipe| tester.test(&recipe).is_err()));
    suite.max_skipped(0.9).soak(200).expect("that many are allowed");
}

fn a_death_that_no_second_run_has_is_reported() {
    let bench = Bench::new(Linked, "once-abort");
    let report = bench.run(SOAK).exits(1).json();
    let [finding] = findings(&report) else { panic!("not one finding: {report:#}") };
    assert_eq!((name_of(finding).as_str(), &finding["repeats"]), ("crash died", &false.into()));
    assert_eq!(report["cases"], 60);
    bench.run("replay findings").exits(2).says("it never failed with a fresh subject");
}

fn a_death_in_the_minimizer_gets_its_own_case() {
    let bench = Bench::new(Linked, "swap tiny-abort");
    let report = bench.run(SOAK).exits(1).json();
    let died = findings(&report).iter().find(|it| name_of(it) == "crash died");
    assert_eq!(died.map(|it| &it["repeats"]), Some(&true.into()), "{report:#}");
    assert!(findings(&report).iter().any(|it| it["kind"] == "wrong-code"));
}

fn a_subject_that_cannot_be_made_is_an_error() {
    for (deed, reason) in [("first-panic", "on purpose"), ("first-abort", "SIGABRT")] {
        Bench::new(Linked, deed).run(SOAK).exits(2).says("cannot make `rogue`").says(reason);
    }
}

fn signal(child: &std::process::Child, name: &str) {
    let kill = Command::new("sh").args(["-c", &format!("kill -s {name} {}", child.id())]).status();
    assert!(kill.is_ok_and(|status| status.success()));
}

/// The subject has a child, and hangs with no timeout in sight.
fn a_signal_leaves_no_process(way: Way, name: &str) {
    let bench = Bench::new(way, "child sleep");
    let child = bench.start("fuzz --seed 1 --time 1h --jobs 2 --timeout 1h --json");
    wait_until("it hangs", || bench.scratch.path(rogue::HANGING).exists());
    assert!(bench.processes() >= 4);
    signal(&child, name);
    let ran = bench.finish(child);
    assert!(name == "KILL" || ran.json()["cases"].is_u64());
}

fn a_signal_ends_with_the_report_so_far(way: Way, name: &str) {
    let bench = Bench::new(way, "swap first-child");
    let child = bench.start("fuzz --seed 1 --time 1h --jobs 1 --json");
    wait_until("a fixture is saved", || bench.scratch.path("findings").exists());
    signal(&child, name);
    let report = bench.finish(child).exits(1).json();
    assert!(bench.saved(&findings(&report)[0]).contains("wrong-code"));
}

/// The pool cannot report: its subject hangs while the failure is being minimized.
fn an_interrupt_loses_no_failure() {
    let bench = Bench::new(Linked, "swap tiny-sleep");
    let child = bench.start("fuzz --seed 1 --time 1h --jobs 1 --timeout 1h --json");
    wait_until("it hangs", || bench.scratch.path(rogue::HANGING).exists());
    signal(&child, "INT");
    let report = bench.finish(child).exits(1).json();
    assert!(bench.saved(&findings(&report)[0]).contains("wrong-code"));
}

fn a_swap_bug_in_rust_is_named_and_fixed(way: Way) {
    let mut bench = Bench::new(way, "swap");
    let report = bench.run("fuzz --seed 1 --first --json").exits(1).json();
    assert_eq!(name_of(&findings(&report)[0]), "wrong-code cyclic-copy");
    bench.run("replay findings").exits(1).says("which a later move still reads");
    bench.deeds = "nothing".into();
    bench.run("replay findings").exits(0).says("no longer fails");
}

fn a_test_catches_a_swap_bug_and_replays_its_fix() {
    let (scratch, buggy) = (Scratch::new(), rogue::suite("allocator swap"));
    let folder = scratch.path("findings");
    let report = buggy.clone().out(&folder).jobs(1).soak(50).expect_err("the bug is caught");
    assert!(report.to_string().contains("wrong-code cyclic-copy"), "{report}");
    assert!(buggy.replay_files(&folder).is_err());
    assert!(allocator::suite().replay_files(&folder).is_ok_and(|count| count > 0));
    assert!(allocator::suite().replay_files(Scratch::new().path("")).is_err());
}

fn a_test_catches_a_panic_and_a_wrong_split() {
    for (subject, said) in [("allocator panic", "on purpose"), ("splitter forget", "the splitter")]
    {
        let report = rogue::suite(subject).jobs(1).soak(50).expect_err("the bug is caught");
        assert!(report.to_string().contains(said), "{report}");
    }
}

fn the_examples_pass_on_any_machine() {
    for suite in [allocator::suite(), allocator::suite().behind_splitter(), splitter::suite()] {
        suite.random_machines().jobs(1).soak(200).expect("the example is right");
    }
    splitcheck::fuzz(b"as a fuzz target", allocator::suite);
}

fn a_name_that_would_test_something_else_is_refused() {
    let named =
        |name| Suite::new().allocator(name, || allocator::WriteThrough::new(rogue::one_by_one));
    let splitter = Suite::new().splitter("blocks", || splitter::EveryEdge(splitter::live_in));
    for suite in ["graph", "exec:true", "", "two words"].map(named).into_iter().chain([splitter]) {
        assert!(suite.soak(1).is_err_and(|it| it.to_string().contains("cannot call a subject")));
    }
}

fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        let trial = Trial::test(name.replace([' ', '-'], "_").to_lowercase(), || {
            test();
            Ok(())
        });
        // They look for processes in `/proc`.
        trials.push(trial.with_ignored_flag(!cfg!(target_os = "linux")));
    };
    macro_rules! add {
        ($($test:ident)::+ ($($argument:expr),*)) => {{
            let arguments: &[String] = &[$(format!("{:?}", $argument).replace('"', "")),*];
            let name = [&[stringify!($($test)::+).replace(' ', "")], arguments].concat().join("::");
            add(name, Box::new(move || $($test)::+($($argument),*)));
        }};
    }
    for way in [Linked, Served] {
        add!(a_swap_bug_in_rust_is_named_and_fixed(way));
        for deed in ["late-panic", "late-abort", "late-sleep"] {
            add!(a_bug_in_kept_state_is_saved_with_the_functions_that_it_takes(way, deed));
        }
        for name in ["INT", "TERM", "KILL"] {
            add!(a_signal_leaves_no_process(way, name));
        }
        for name in ["INT", "TERM"] {
            add!(a_signal_ends_with_the_report_so_far(way, name));
        }
    }
    for &way in IN_RUST {
        add!(misbehaviour_on_the_side_changes_no_report(way));
    }
    add!(a_hang_is_minimized_although_the_first_answer_is_slow());
    add!(a_splitter_is_still_tested_behind_the_built_in_one());
    add!(the_library_fails_a_subject_that_skips_too_much());
    add!(run_prints_only_what_the_program_does());
    add!(a_death_that_no_second_run_has_is_reported());
    add!(a_death_in_the_minimizer_gets_its_own_case());
    add!(a_subject_that_cannot_be_made_is_an_error());
    add!(an_interrupt_loses_no_failure());
    add!(a_test_catches_a_swap_bug_and_replays_its_fix());
    add!(a_test_catches_a_panic_and_a_wrong_split());
    add!(the_examples_pass_on_any_machine());
    add!(a_name_that_would_test_something_else_is_refused());
    add!(protocol::the_python_example_passes_on_any_machine());
    add!(protocol::a_swap_bug_in_python_is_named_and_fixed());
    add!(protocol::a_fixture_never_runs_its_command());
    add!(protocol::a_served_allocator_gives_the_code_of_a_linked_one());
    add!(protocol::a_failed_handshake_is_explained());
    add!(protocol::serve_refuses_a_bad_request_and_goes_on());
    add!(protocol::the_documented_conversation_takes_place());
    for &(ways, deeds, name, message) in MISBEHAVIOURS {
        for &way in ways {
            let test = move || becomes_a_finding(way, deeds, name, message);
            add(format!("becomes_a_finding::{way:?}::{deeds}"), Box::new(test));
        }
    }
    trials
}

fn main() -> ExitCode {
    match std::env::var(rogue::VARIABLE) {
        Ok(description) => rogue::suite(&description).main(),
        Err(_) => libtest_mimic::run(&Arguments::from_args(), trials()).exit_code(),
    }
}
