//! LLVM's allocators: with scripts in place of `llc`, with scripts around it, and with `llc` itself.
#![cfg(all(unix, feature = "cli"))]

mod common;

use common::{Ran, Scratch, files_in, project};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

const ALLOCATORS: [&str; 4] = ["llvm-greedy", "llvm-basic", "llvm-fast", "llvm-pbqp"];
const SOAKS: [&str; 4] =
    ["", "--machine x86-64", "--machine random", "--split blocks --split random"];
const PROGRAM: &str = "@main(a: int, b: int) {\n  c = sub a b;\n  print c a;\n}\n";
const CHECK: &str = "check program.bril --allocator llvm-greedy";

/// A scratch folder with a program, in which `splitcheck` may get another `llc`.
struct Bench {
    scratch: Scratch,
    llc: Option<PathBuf>,
}

impl Bench {
    fn new() -> Self {
        let scratch = Scratch::new();
        scratch.write("program.bril", PROGRAM);
        Self { scratch, llc: None }
    }

    /// With a script for `llc`. It has a copy of its standard input in the file `$input`.
    fn mock(body: &str) -> Self {
        let bench = Self::new();
        let start = "[ \"$1\" = --version ] && { echo riscv64; exit; }\n\
            input=input.$$; cat > $input; exec < $input";
        Self { llc: Some(bench.script("mock", &format!("{start}\n{body}"))), ..bench }
    }

    /// As `mock`, and the script has the real one in `$llc`.
    fn wrapper(body: &str) -> Self {
        Self::mock(&format!("llc={}\n{body}", shell_words::quote(&real_llc())))
    }

    /// `install` writes it, since a file that this process has had open may not run just yet.
    fn script(&self, name: &str, body: &str) -> PathBuf {
        self.scratch.write("script", format!("#!/bin/sh\n{body}\n"));
        let path = self.scratch.path(name);
        Ran::of(Command::new("install").arg(self.scratch.path("script")).arg(&path)).exits(0);
        path
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.scratch.command(shell_words::split(arguments).unwrap());
        command.envs(self.llc.iter().map(|llc| ("SPLITCHECK_LLC", llc)));
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The command in the first line of an exported file, with further options.
    fn run_exported(&self, mir: &str, options: &[&str]) -> Ran {
        self.scratch.write("finding.mir", mir);
        let command = mir.lines().next().and_then(|line| line.strip_prefix("# RUN: llc ")).unwrap();
        let mut llc = Command::new(real_llc());
        llc.args(command.replace("%s", "finding.mir").split(' ')).args(options);
        Ran::of(llc.env("LLVM_DISABLE_SYMBOLIZATION", "1").current_dir(self.scratch.path("")))
    }

    /// With nothing on PATH but the scratch folder.
    fn run_with_own_path(&self, arguments: &str) -> Ran {
        let mut command = self.command(arguments);
        Ran::of(command.env_remove("SPLITCHECK_LLC").env("PATH", self.scratch.path("")))
    }
}

fn real_llc() -> String {
    std::env::var("SPLITCHECK_LLC").unwrap_or_else(|_| "llc".into())
}

fn quoted(path: impl Into<PathBuf>) -> String {
    shell_words::quote(&path.into().to_string_lossy()).into()
}

#[test]
fn without_llc_every_command_says_how_to_get_it() {
    let bench = Bench::new();
    for command in ["fuzz --cases 1", "check program.bril", "run program.bril"] {
        let inputs = if command.starts_with("run") { "-- 1 2" } else { "" };
        let ran = bench.run_with_own_path(&format!("{command} --allocator llvm-fast {inputs}"));
        ran.exits(2).says("apt install llvm").says("SPLITCHECK_LLC");
    }
    bench.run_with_own_path("list allocators").exits(0).says("llvm-pbqp");
}

#[test]
fn a_setting_that_names_no_llc_for_risc_v_is_refused() {
    let mut bench = Bench::new();
    bench.llc = Some(bench.scratch.path("absent"));
    bench.run(CHECK).exits(2).says("does not start").says("apt install llvm");
    bench.llc = Some(bench.script("other", "echo x86-64"));
    bench.run(CHECK).exits(2).says("RISC-V target");
}

#[test]
fn a_plain_llc_on_path_comes_before_the_highest_version() {
    let bench = Bench::new();
    let add = |name| bench.script(name, &format!("echo riscv64; echo I am {name}. >&2; exit 1"));
    _ = ["llc-9", "llc-19", "llc-14", "llc-99x"].map(add);
    bench.run_with_own_path(CHECK).exits(1).says("I am llc-19.");
    add("llc");
    bench.run_with_own_path(CHECK).exits(1).says("I am llc.");
}

#[test]
fn each_misbehaviour_of_llc_is_a_finding() {
    let misbehaviours = [
        ("kill -s KILL $$", "crash", "died"),
        ("echo 'LLVM ERROR: no' >&2; exit 1", "crash", "died"),
        ("exec sleep 60", "hang", "timeout"),
        ("while echo y; do sleep 0.01; done", "hang", "timeout"),
        ("echo rubbish", "crash", "gibberish"),
        ("cat \"$input\"", "crash", "gibberish"),
        ("echo 'error: register allocation failed' >&2; exit 1", "refused", "refusal"),
    ];
    for (script, kind, cause) in misbehaviours {
        let timeout = if kind == "hang" { "100ms" } else { "20s" };
        let ran = Bench::mock(script).run(&format!("{CHECK} --json --timeout {timeout}"));
        let finding = &ran.exits(1).json()["findings"][0];
        assert_eq!([&finding["kind"], &finding["cause"]], [kind, cause], "{script}");
    }
}

#[test]
fn input_that_llc_rejects_is_no_finding_and_no_pass() {
    let bench = Bench::mock("echo 'error: <stdin>:7:3: unknown register' >&2; exit 1");
    bench.run(CHECK).exits(2).says("llc rejects").says("unknown register");
}

#[test]
fn a_run_that_is_stopped_while_llc_works_leaves_no_file() {
    for signal in ["INT", "TERM", "KILL"] {
        let bench = Bench::mock("touch at-work; exec sleep 10");
        let folder = bench.scratch.path("temporary");
        std::fs::create_dir(&folder).unwrap();
        let mut command = bench.command(&format!("{CHECK} --timeout 20s"));
        let mut run = command.env("TMPDIR", &folder).stdout(Stdio::null()).spawn().unwrap();
        while !bench.scratch.path("at-work").exists() {
            assert_eq!(run.try_wait().unwrap(), None, "it ended before it started llc");
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(folder.read_dir().unwrap().count(), 0, "a file has a name while llc works");
        let kill = format!("kill -s {signal} {}", run.id());
        Ran::of(Command::new("sh").args(["-c", &kill])).exits(0);
        assert!(!run.wait().unwrap().success());
        assert_eq!(folder.read_dir().unwrap().count(), 0, "{signal}");
    }
}

#[test]
fn what_cannot_be_expressed_is_a_skip_that_names_it() {
    let bench = Bench::mock("exit 1");
    let registers: Vec<String> = (0..27).map(|number| format!("R{number}")).collect();
    let machine =
        format!("[[class]]\nregisters = {registers:?}\narguments = ['R0']\nresult = 'R0'");
    bench.scratch.write("wide.toml", machine);
    bench.scratch.write("program.bril", "@main {\n  a[R26] = mix;\n}\n");
    bench.run(&format!("{CHECK} --machine wide.toml")).exits(2).says("no stand-in");
    bench.scratch.write("program.bril", "@main {\n  a[limit 2] = mix;\n}\n");
    bench.run(CHECK).exits(2).says("limits");
}

#[test]
fn no_name_of_a_program_reaches_the_mir() {
    let bench = Bench::mock("exit 1");
    let program = "@zebra(%zebra.0: int) {\n.zebra:\n  print %zebra.0;\n}\n\
        @main(zebra: int) {\n  call @zebra zebra;\n}\n";
    bench.scratch.write("program.bril", program);
    let ran = bench.run("export program.bril --allocator llvm-basic").exits(0);
    assert!(!ran.says("# RUN: llc ").says("name: f1").stdout.contains("zebra"));
}

#[test]
#[ignore = "needs llc"]
fn soaks_find_nothing_new_and_skip_nothing() {
    let known = quoted(project("corpus/known/llvm"));
    for allocator in ["llvm-greedy", "llvm-basic", "llvm-fast"] {
        for options in SOAKS {
            let soak = format!("fuzz --allocator {allocator} {options} --known {known} --json");
            let report = Bench::new().run(&format!("{soak} --seed 1 --cases 384")).exits(0).json();
            assert_eq!([&report["cases"], &report["skipped"]], [384, 0], "{soak}");
        }
    }
}

/// PBQP's fault takes too many shapes for fixtures, so LLVM itself must own up to each finding.
#[test]
#[ignore = "needs llc"]
fn soaks_of_pbqp_find_only_what_llvms_verifier_confirms() {
    for options in SOAKS {
        let bench = Bench::new();
        let soak = format!("fuzz --allocator llvm-pbqp {options} --json --seed 1 --cases 256");
        let report = bench.run(&soak).json();
        assert_eq!([&report["cases"], &report["skipped"]], [256, 0], "{soak}");
        for finding in report["findings"].as_array().unwrap() {
            let fixture = quoted(finding["fixture"].as_str().unwrap());
            let mir = bench.run(&format!("export {fixture}")).exits(0).stdout;
            let ran = bench.run_exported(&mir, &["-verify-machineinstrs"]);
            assert_ne!(ran.status, 0, "{mir}");
            ran.says("PBQP Register Allocator");
        }
    }
}

#[test]
#[ignore = "needs llc"]
fn the_examples_print_their_output() {
    for expected in files_in("corpus/examples", "out") {
        for allocator in ALLOCATORS {
            let program = quoted(expected.with_extension("bril"));
            let ran = Bench::new().run(&format!("run {program} --allocator {allocator}")).exits(0);
            assert_eq!(ran.stdout, std::fs::read_to_string(&expected).unwrap(), "{program}");
        }
    }
}

/// Each was once reported as a bug of LLVM's.
#[test]
#[ignore = "needs llc"]
fn shapes_that_llvm_does_not_promise_to_solve_are_no_findings() {
    let instructions = [
        "a[tie 0] = mix a b !R1 !R2 !R3",
        "a, b[early] = mix a b[R3] !R1 !R2",
        "print a[late] b[late] a b !R3",
        "a = mix a[R3] a[late] !R0 !R1",
        "unread[stack] = mix a",
        "a[tie 0] = mix a a[late] a[R2] a",
    ];
    for instruction in instructions {
        let bench = Bench::new();
        let program = format!("@main(a: int, b: int) {{\n  mix;\n  {instruction};\n}}\n");
        bench.scratch.write("program.bril", program);
        bench.run(&format!("{CHECK} --allocator llvm-fast")).exits(0);
    }
}

/// In each, a careless encoding takes a register that the program does not need.
#[test]
#[ignore = "needs llc"]
fn no_allocator_is_blamed_for_the_encoding() {
    let programs = [
        // One register serves three late uses.
        "@main(a: int, b: int, c: int) { switch a .end .def; .def: b[R1] = switch a .use;
         .use: a[R2] = mix a b[late] b[late] b[late]; ret; .end: ret; }",
        // An undefined value is not copied, whether before a full branch or after a call.
        "@main(a: bool, b: int, c: int, d: int) { switch a .end .full; .full: switch b a c d .loop;
         .loop: e = mix e; jmp .loop; .end: ret; }",
        "@main(a: int, b: int, c: int, d: int) { a = call @f a a a b; switch a b c d .loop;
         .loop: a = id c; switch a .body .end; .end: ret; .body: e[R1] = mix e b; jmp .loop; }
         @f(a: int, b: int, c: int, d: int): int { ret a; }",
        // The copy for a PHI does not compete with a full branch.
        "@main(a: int, b: int, c: int, d: int) { e = const 1; jmp .full; .full: switch a b c d .loop;
         .loop: e = switch e .end .loop; .end: ret; }",
    ];
    for program in programs {
        let bench = Bench::new();
        bench.scratch.write("program.bril", program);
        for allocator in ALLOCATORS {
            bench.run(&format!("check program.bril --allocator {allocator}")).exits(0);
        }
    }
}

#[test]
fn the_mir_asks_for_no_more_registers_than_an_instruction_needs() {
    let bench = Bench::mock("exit 1");
    for (instruction, needed) in [
        ("mix a[late] a[late] a[late]", 1),
        ("mix a a[late]", 1),
        ("mix a a[R2] a[late R2]", 1),
        ("mix a[late] a[R2]", 1),
        ("c[tie 0] = mix a a[R2]", 1),
        ("c[tie 1] = mix a a", 1),
        ("c[tie 0] = mix a a[late]", 2),
        ("mix a[late] a[R2] !R2", 2),
        ("mix a[R1] b[any]", 1),
        ("mix a[late any] b", 1),
    ] {
        bench.scratch.write("program.bril", format!("@main(a: int, b: int) {{ {instruction}; }}"));
        let mir = bench.run("export program.bril --allocator llvm-basic").exits(0).stdout;
        let marker = mir.lines().find(|line| line.contains("&i1,")).unwrap();
        let uses = marker.split(", ").filter(|operand| operand.starts_with(['%', '$']));
        assert_eq!(uses.count(), needed, "{instruction}: {marker}");
    }
}

/// The adapter reads no block that it did not write.
#[test]
#[ignore = "needs llc"]
fn llvm_splits_no_edge_even_when_told_to_split_all() {
    let bench = Bench::wrapper("exec \"$llc\" -phi-elim-split-all-critical-edges \"$@\"");
    let program = "@main(a: bool, b: int) { c = id b; br a .side .join; .side: c = mix b;
        .join: print b c; }";
    bench.scratch.write("program.bril", program);
    bench.run("export program.bril --allocator llvm-greedy").exits(0).says(" = PHI ");
    bench.run(&format!("{CHECK} --allocator llvm-fast --split none")).exits(0);
}

#[test]
#[ignore = "needs llc"]
fn corrupted_output_is_caught() {
    let corruptions = [
        ("/ SD .*store/d", "wrong-code"),
        ("/ = COPY /d", "wrong-code"),
        ("s/= LUI [0-9]*/= COPY $x10/", "wrong-code"),
        ("/&i0,/s/x10/x11/", "constraint"),
        ("s/x13/x14/", "crash"),
        ("/&i2,/d", "crash"),
    ];
    let generated = Bench::new().run("gen --allocator llvm-greedy --seed 1 --size 300").exits(0);
    for (edit, kind) in corruptions {
        let bench = Bench::wrapper(&format!("\"$llc\" \"$@\" | sed '{edit}'"));
        bench.scratch.write("program.bril", &generated.stdout);
        let report = bench.run(&format!("{CHECK} --json")).exits(1).json();
        assert_eq!(report["findings"][0]["kind"], kind, "{edit}");
    }
}

#[test]
#[ignore = "needs llc"]
fn a_soak_saves_what_a_corrupting_wrapper_does_and_the_real_llc_passes_it() {
    let mut bench = Bench::wrapper("\"$llc\" \"$@\" | sed '/ SD .*store/d'");
    let soak = "fuzz --allocator llvm-greedy --seed 1 --cases 8 --size 12 --first --json";
    assert_eq!(bench.run(soak).exits(1).json()["findings"][0]["kind"], "wrong-code");
    bench.run("replay findings").exits(1).says("still fails as recorded");
    bench.llc = None;
    bench.run("replay findings").exits(0).says("no longer fails");
}

#[test]
#[ignore = "needs llc"]
fn trouble_in_a_batch_is_put_down_to_the_case_that_causes_it() {
    const SHAPE: &str = "--allocator llvm-greedy --seed 1 --size 6";
    let plain = Bench::new();
    let is_trigger = |case: &usize| {
        let program = plain.run(&format!("gen {SHAPE} --case {case}")).exits(0).stdout;
        plain.scratch.write("program.bril", program);
        let mir = plain.run("export program.bril --allocator llvm-greedy").exits(0).stdout;
        mir.contains("early-clobber")
    };
    let culprit = (0..100).find(is_trigger).unwrap();
    assert!(culprit > 1, "innocent cases must come first");
    let troubles = [
        ("kill -s KILL $$", "died"),
        ("exec sleep 60", "timeout"),
        ("{ echo 'error: register allocation failed' >&2; exit 1; }", "refusal"),
    ];
    for (trouble, cause) in troubles {
        let script = format!("grep -q early-clobber \"$input\" && {trouble}\nexec \"$llc\" \"$@\"");
        let soak = format!("fuzz {SHAPE} --cases {} --timeout 500ms --first --json", culprit + 3);
        let finding = &Bench::wrapper(&script).run(&soak).exits(1).json()["findings"][0];
        assert_eq!(finding["cause"], cause);
        assert_eq!(finding["case_index"], culprit, "{trouble}");
    }
}

/// The exported command fails as the fixture says, and another allocator gets the same MIR right,
/// so the MIR is valid and can be allocated.
#[test]
#[ignore = "needs llc"]
fn known_findings_are_llvms_own() {
    let (bench, fixtures) = (Bench::new(), files_in("corpus/known/llvm", "bril"));
    assert!(!fixtures.is_empty());
    for path in fixtures {
        let (kept, fixture) = (std::fs::read_to_string(path.with_extension("mir")), quoted(path));
        let mir = bench.run(&format!("export {fixture}")).exits(0).stdout;
        assert!(kept.ok().is_none_or(|example| example == mir), "{fixture}");
        let bare = bench.run_exported(&mir, &[]);
        let report = bench.run(&format!("replay {fixture} --json")).json();
        let gives_no_code =
            matches!(report["findings"][0]["kind"].as_str(), Some("refused" | "crash"));
        assert_eq!(bare.status != 0, gives_no_code, "{fixture}");
        let passes =
            |it: &&str| bench.run(&format!("replay {fixture} --allocator {it}")).status == 0;
        assert!(ALLOCATORS.iter().any(passes), "{fixture}");
    }
}

/// The fixtures are recorded with LLVM 14, and the manual's last column is about 22.
#[test]
#[ignore = "needs llc"]
fn the_manual_says_in_which_versions_each_finding_holds() {
    let version = Ran::of(Command::new(real_llc()).arg("--version")).stdout;
    let (mut fixtures, rows) = (files_in("corpus/known/llvm", "bril"), findings_in_manual());
    fixtures.retain(|path| !path.starts_with(project("corpus/known/llvm/shapes")));
    assert_eq!(fixtures.len(), rows.len());
    for path in fixtures {
        let start = format!("| `{}` |", path.file_stem().unwrap().display());
        let row = rows.iter().find(|row| row.starts_with(&start)).expect(&start);
        let replay = Bench::new().run(&format!("replay {}", quoted(path)));
        let is_22 = version.contains("version 22.");
        if version.contains("version 14.") || is_22 && row.ends_with("| The same |") {
            replay.exits(1).says("still fails as recorded");
        } else if is_22 {
            replay.exits(if row.ends_with("| Passes |") { 0 } else { 1 });
        }
    }
}

fn findings_in_manual() -> Vec<String> {
    let manual = std::fs::read_to_string(project("docs/llvm.md")).unwrap();
    let section = manual.split("\n## ").find(|it| it.starts_with("Known findings")).unwrap();
    section.lines().filter(|line| line.starts_with("| `")).map(String::from).collect()
}
