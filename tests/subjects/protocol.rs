//! `exec:`, `serve` and the Python example, when they behave.

use crate::bench::{PYTHON, exec};
use crate::common::{Ran, Scratch, project};
use serde_json::{Value, json};
use splitcheck::Suite;
use std::fs::File;

const SPLITCHECK: &str = env!("CARGO_BIN_EXE_splitcheck");

fn with(scratch: &Scratch, arguments: &str, allocator: &str) -> Ran {
    Ran::of(scratch.command(arguments.split(' ')).args(["--allocator", allocator]))
}

/// What `serve` answers to these lines.
fn served(lines: &[String]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("lines", lines.join("\n"));
    let input = File::open(scratch.path("lines")).expect("it was written");
    let ran = Ran::of(scratch.command(["serve"]).stdin(input)).exits(0);
    ran.stdout.lines().map(|line| serde_json::from_str(line).expect("a line is JSON")).collect()
}

/// The blocks of JSON in the manual: the greeting, a declaration, a request and its answer.
fn documented() -> Vec<Value> {
    let manual = Scratch::new().read(project("docs/protocol.md"));
    let blocks = manual.split("```json").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.map(|block| serde_json::from_str(block).expect("a block is JSON")).collect()
}

pub fn the_python_example_passes_on_any_machine() {
    let suite = Suite::new().select(&exec(&[&PYTHON, &project("examples/allocator.py")])).jobs(1);
    for suite in [suite.clone(), suite.random_machines().behind_splitter()] {
        suite.soak(200).expect("the example is right");
    }
}

pub fn a_swap_bug_in_python_is_named_and_fixed() {
    let (scratch, allocator) = (Scratch::new(), exec(&[&PYTHON, "allocator.py"]));
    let right = scratch.read(project("examples/allocator.py"));
    scratch.write("allocator.py", right.replace("sequence(parallel, spare):", "parallel.items():"));
    let report = with(&scratch, "fuzz --seed 1 --first --json", &allocator).exits(1).json();
    assert_eq!(report["findings"][0]["cause"], "cyclic-copy");
    with(&scratch, "replay findings", &allocator).exits(1).says("still fails as recorded");
    scratch.write("allocator.py", right);
    with(&scratch, "replay findings", &allocator).exits(0).says("no longer fails");
}

pub fn a_fixture_never_runs_its_command() {
    let scratch = Scratch::new();
    let allocator = exec(&["touch", &scratch.path("ran").to_string_lossy()]);
    let head = "# splitcheck-fixture: 1\n# finding: crash died";
    let fixture = format!("{head}\n# allocator: {allocator}\n@main {{ nop; }}\n");
    scratch.write("fixture.bril", &fixture);
    for command in ["replay", "minimize", "export"] {
        scratch.run(&format!("{command} fixture.bril")).exits(2).says("--allocator exec:COMMAND");
    }
    for command in ["check", "run", "explain", "compare", "fuzz --cases 5 --known"] {
        scratch.run(&format!("{command} fixture.bril"));
    }
    assert!(Suite::new().replay(&fixture).is_err());
    assert!(!scratch.path("ran").exists());
    with(&scratch, "replay fixture.bril", &allocator).exits(2).says("handshake");
    assert!(scratch.path("ran").exists());
}

pub fn a_served_allocator_gives_the_code_of_a_linked_one() {
    let scratch = Scratch::new();
    let soak = "fuzz --seed 2 --jobs 1 --split none --json --machine random";
    let mut soaks = vec![("linear-split", "--cases 100"), ("linear", "--cases 1 --size 5000")];
    // This one asks for SSA form.
    soaks.extend(cfg!(feature = "regalloc2").then_some(("regalloc2-ion", "--cases 5 --without terminator-uses,terminator-defs,terminator-clobbers,terminator-calls,ties,limits,stack-uses,stack-defs")));
    for (name, extent) in soaks {
        let served = exec(&[SPLITCHECK, "serve", "--allocator", name]);
        let [linked, served] = [name, &served]
            .map(|it| with(&scratch, &format!("{soak} {extent}"), it).exits(0).json());
        for key in ["cases", "instructions", "executed"] {
            assert_eq!(linked[key], served[key], "{name}: {key}");
        }
    }
}

pub fn a_failed_handshake_is_explained() {
    let saying = |line| exec(&["echo", line]);
    for (allocator, reason) in [
        ("exec:".into(), "needs a command"),
        ("exec:'unclosed".into(), "closing quote"),
        ("exec:./no-such-program".into(), "cannot start"),
        (exec(&["sh", "-c", "echo no licence >&2; exit 4"]), "no licence"),
        (saying("hello"), "it printed `hello`"),
        (saying(r#"{"protocol":2,"new":1}"#), "this release speaks 1"),
        (saying(r#"{"protocol":1,"sa":true}"#), "unknown field `sa`"),
        (saying(r#"{"protocol":1,"without":["tie"]}"#), "ties"),
    ] {
        with(&Scratch::new(), "fuzz --cases 1", &allocator).exits(2).says(reason);
    }
}

pub fn serve_refuses_a_bad_request_and_goes_on() {
    let [greeting, _, request, ..] = &documented()[..] else { panic!("the manual lacks examples") };
    let mut lines = vec![greeting.to_string(), "not JSON".into()];
    for (place, value) in [
        ("/machine/classes", json!([])),
        ("/types", json!([])),
        ("/insts/1/op", json!("frobnicate")),
        ("/insts/1/uses/0/0", json!(99)),
        ("/insts/1/uses/0/1", json!("R63")),
        ("/insts/1/defs/0/1", json!("tie 9")),
        ("/blocks/0/insts", json!([1, 0])),
        ("/blocks/0/successors", json!([7])),
        ("/blocks", json!([])),
    ] {
        let mut bad = request.clone();
        *bad.pointer_mut(place).expect("the request has that") = value;
        lines.push(bad.to_string());
    }
    lines.push(request.to_string());
    let answers = served(&lines);
    let [_, refusals @ .., last] = &answers[..] else { panic!("too few answers") };
    assert_eq!(answers.len(), lines.len());
    assert!(refusals.iter().all(|it| it["refused"].to_string().contains("bad request")));
    assert!(last["locations"].is_array());
}

/// The manual's request is the one for the manual's program, and its answer passes.
pub fn the_documented_conversation_takes_place() {
    let [greeting, declaration, request, answer, ..] = &documented()[..] else {
        panic!("the manual lacks examples")
    };
    let (scratch, manual) = (Scratch::new(), Scratch::new().read(project("docs/protocol.md")));
    let program = manual.split("```bril").nth(1).and_then(|rest| rest.split("```").next());
    scratch.write("program.bril", program.expect("the manual has a program"));
    let script = r#"for reply in "$@"; do read -r line; echo "$line" >>heard; echo "$reply"; done"#;
    let allocator =
        exec(&["sh", "-c", script, "sh", &declaration.to_string(), &answer.to_string()]);
    with(&scratch, "check program.bril", &allocator).exits(0).says("passed");
    let heard = scratch.read("heard");
    let heard: Vec<Value> = heard.lines().flat_map(serde_json::from_str).collect();
    assert_eq!(heard, [greeting.clone(), request.clone()]);
}
