//! `fuzz`, `minimize` and `replay` together.

use crate::common::{Ran, Scratch, project};
use serde_json::Value;
use std::process::Stdio;

const NAMED_FAULTS: [&str; 3] = ["lost-pass-through", "cyclic-copy", "stale-back-edge"];

fn fixture_of(finding: &Value) -> &str {
    finding["fixture"].as_str().unwrap()
}

#[test]
fn a_clean_soak_counts_its_cases_and_leaves_no_folder() {
    let scratch = Scratch::new();
    let report = scratch.run("fuzz --cases 500 --json").exits(0).json();
    assert_eq!((&report["cases"], &report["skipped"]), (&500.into(), &0.into()));
    assert!(report["instructions"].as_u64().unwrap() > 10_000 && report["seconds"].is_f64());
    assert!(!scratch.path("findings").exists());
    scratch.run("fuzz --cases 0").exits(2).says("no case was judged");
}

#[test]
fn a_named_fault_is_found_named_saved_and_replayed() {
    for (fault, seed) in NAMED_FAULTS.into_iter().flat_map(|fault| [(fault, 1), (fault, 2)]) {
        let scratch = Scratch::new();
        let soak = format!("fuzz --fault {fault} --cases 200 --seed {seed} --json");
        let report = scratch.run(&soak).exits(1).json();
        let findings = report["findings"].as_array().unwrap();
        assert!(findings.iter().any(|finding| finding["cause"] == fault), "{report}");
        for fixture in findings.iter().map(fixture_of) {
            scratch.run(&format!("replay {fixture}")).exits(1).says("still fails as recorded");
            scratch.run(&format!("replay {fixture} --fault none")).exits(0);
            let again = scratch.run(&format!("minimize {fixture}")).exits(1);
            assert_eq!(again.stdout, scratch.read(fixture));
        }
    }
}

#[test]
fn the_number_of_workers_changes_no_finding() {
    for fault in ["cyclic-copy", "one-pass-liveness", "late-use-as-early"] {
        let findings = |jobs| {
            let scratch = Scratch::new();
            let soak = format!("fuzz --fault {fault} --cases 600 --seed 5 --jobs {jobs} --json");
            let report = scratch.run(&soak).exits(1).json();
            let essence = |it: &Value| {
                (it["case_index"].clone(), it["occurrences"].clone(), scratch.read(fixture_of(it)))
            };
            report["findings"].as_array().unwrap().iter().map(essence).collect::<Vec<_>>()
        };
        assert_eq!(findings(1), findings(5), "{fault}");
    }
}

#[test]
fn a_timed_run_tells_the_command_that_repeats_it() {
    let scratch = Scratch::new();
    let first = scratch.run("fuzz --time 100ms --json").exits(0).json();
    let words = shell_words::split(first["repeat"].as_str().unwrap()).unwrap();
    let second = Ran::of(&mut scratch.command(&words[1..])).exits(0).json();
    assert_eq!(first["instructions"], second["instructions"]);
}

#[test]
fn a_program_and_an_artifact_minimize_to_a_fixture() {
    let scratch = Scratch::new();
    scratch.write("big.bril", scratch.run("gen --seed 1 --size 300").exits(0).stdout);
    scratch.write("crash-1", b"\x02\x00\x00\x00genes");
    scratch.run("minimize big.bril").exits(0).says("nothing to minimize");
    for file in ["big.bril", "crash-1"] {
        let small = scratch.run(&format!("minimize {file} --fault lost-pass-through")).exits(1);
        let report = scratch.write("small.bril", small.stdout).run("replay small.bril --json");
        assert!(report.exits(1).json()["findings"][0]["instructions"].as_u64().unwrap() <= 15);
    }
}

#[test]
fn a_fault_that_cannot_fire_is_a_usage_error() {
    let scratch = Scratch::new();
    scratch.run("fuzz --fault stale-back-edge --split none").exits(2).says("needs a split");
    scratch.run("fuzz --fault stale-back-edge --without loops").exits(2).says("cannot fire");
    scratch.run("fuzz --fault dead-def-harmless --allocator linear").exits(2).says("not part of");
}

#[test]
fn an_unwritable_folder_is_an_error_at_the_start() {
    let scratch = Scratch::new();
    scratch.write("file", "").run("fuzz --time 1h --out file/below").exits(2).says("cannot write");
}

#[test]
fn replay_needs_a_fixture_of_a_format_that_it_knows() {
    let scratch = Scratch::new();
    scratch.write("plain.bril", "@main { }").run("replay .").exits(2).says("holds no fixture");
    scratch.write("new.bril", "# splitcheck-fixture: 2\nanything at all");
    scratch.run("replay new.bril").exits(2).says("fixture format 2");
    scratch
        .write("new.bril", "# splitcheck-fixture: 1\n# falt: cyclic-copy\n# note: mine\n@main { }");
    scratch.run("replay new.bril").exits(2).says("did you mean `fault`");
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main { a = const 1; .again: print a; jmp .again; }");
    for command in ["gen --size 20000", "run p.bril", "fuzz --cases 100 --fault cyclic-copy"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(scratch.command(command.split(' ')).stdout(Stdio::from(writer)));
        assert!(ran.status <= 1 && !ran.stderr.contains("panic"), "{command}: {}", ran.stderr);
    }
}

#[test]
fn a_run_leaves_the_fixtures_of_another_alone() {
    for fault in ["cyclic-copy", "def-hides-use", "fan-out-miscounted"] {
        let scratch = Scratch::new();
        let soak =
            |options| scratch.run(&format!("fuzz --fault {fault} --seed 1 --json {options}"));
        let first = soak("--first").exits(1).json();
        soak("--cases 300").exits(1);
        assert!(scratch.path(fixture_of(&first["findings"][0])).exists(), "{fault}");
    }
}

#[test]
fn check_keeps_to_a_finding_s_settings_and_replay_names_what_it_skips() {
    let scratch = Scratch::new();
    let fixture = std::fs::read_to_string(project("corpus/faults/cyclic-copy.bril")).unwrap();
    scratch
        .write("whole.bril", &fixture)
        .write("damaged.bril", fixture.split_once('\n').unwrap().1);
    scratch.run("check whole.bril").exits(1).says("cyclic-copy");
    scratch.run("replay . --fault none").exits(0).says("damaged.bril: skipped");
}

#[test]
#[cfg(unix)]
fn a_signal_that_comes_twice_still_leaves_a_report_that_says_so() {
    use std::io::BufRead;
    let scratch = Scratch::new();
    let mut soak = scratch.command("fuzz --time 1h --jobs 1 --report r.json".split(' '));
    let mut child = soak.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    // The seed is printed once signals are handled.
    std::io::BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let twice = format!("kill {0}; sleep 0.01; kill {0}", child.id());
    Ran::of(std::process::Command::new("sh").args(["-c", &twice]));
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert!(scratch.read("r.json").contains("the run was interrupted"));
    scratch.run("merge r.json").exits(2).says("was interrupted after");
}

#[test]
fn no_output_takes_the_place_of_an_input_or_of_another() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main { }").run("explain p.bril --html ./p.bril").exits(2);
    scratch.run("fuzz --report x --junit ./x").exits(2).says("two reports");
    scratch.run("fuzz --report -").exits(2).says("not standard output");
}
