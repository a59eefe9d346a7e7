//! Dumps as people save them, target files, and the reports.

use crate::common::{Scratch, project};
use crate::dump::{allocation, verify};

const BEFORE: &str =
    "%0:gpr = COPY $x10\nSD %0:gpr, $x11, 0, debug-location !1 :: (store (s64)); a<b>.c:1:2";
const RIGHT: &str = "SD $x10, $x11, 0, debug-location !1 :: (store (s64)); a<b>.c:1:2";
const WRONG: &str = "SD $x12, $x11, 0, debug-location !1 :: (store (s64)); a<b>.c:1:2";
const TARGET: &str = "--target riscv64";

#[test]
fn line_ends_encodings_and_other_output_change_nothing() {
    for (after, status) in [(RIGHT, 0), (WRONG, 1)] {
        let text = allocation(BEFORE, after);
        let wide = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        let variants = [
            text.replace('\n', "\r\n").into_bytes(),
            format!("\u{feff}{text}").into_bytes(),
            wide.collect(),
            [b"warning: caf\xe9\n", text.as_bytes(), b"1 warning generated.\n"].concat(),
            text.trim_end().into(),
        ];
        for variant in variants {
            verify(variant, TARGET).exits(status).says("1 function");
        }
    }
}

#[test]
fn a_dump_that_is_cut_short_or_lacks_a_side_is_an_error() {
    let text = allocation(BEFORE, RIGHT);
    let (first, second) = text.split_at(text.find("# *** IR Dump After").unwrap());
    verify(format!("{text}{first}"), TARGET).exits(2).says("lacks `f` after allocation");
    verify(second, TARGET).exits(2).says("line 2: the dump lacks `f` before allocation");
    verify(&text[..text.len() - 40], TARGET).exits(2).says("cut short in `f`");
    verify("", TARGET).exits(2).says("-print-before=greedy");
    verify(&text, "").exits(2).says("--target");
    verify(&text, "--target mips").exits(2).says("no target for `mips`");
}

#[test]
fn an_unsupported_function_passes_only_if_that_is_allowed() {
    let text = allocation(BEFORE, RIGHT) + &allocation(&BEFORE.replace("gpr", "odd"), RIGHT);
    verify(&text, TARGET).exits(2).says("does not list the class `odd`, in f");
    let json = verify(&text, "--target riscv64 --allow-unsupported --json").exits(0).json();
    assert_eq!([&json["functions"], &json["proved"], &json["unsupported"]], [2, 1, 1]);
}

#[test]
fn what_llvm_leaves_when_it_runs_out_of_registers_is_no_finding() {
    let error = "error: ran out of registers during register allocation\n# *** IR Dump After";
    let refused = allocation(BEFORE, WRONG).replace("# *** IR Dump After", error);
    verify(&refused, TARGET).exits(2).says("run out of registers");
    verify(refused + &allocation(BEFORE, WRONG), TARGET).exits(1).says("1 wrong, 1 unsupported");
}

#[test]
fn a_finding_comes_in_json_and_junit() {
    let scratch = Scratch::new();
    scratch.write("f.dump", allocation(BEFORE, WRONG));
    let json = scratch.run("verify f.dump --target riscv64 --json --junit f.xml").exits(1).json();
    let fields =
        ["function", "stage", "kind", "cause", "source"].map(|it| &json["findings"][0][it]);
    assert_eq!(fields, ["f", "allocation", "wrong-code", "missing-move", "a<b>.c:1:2"]);
    let xml = scratch.read("f.xml");
    assert!(xml.contains("<failure") && xml.contains("a&lt;b&gt;.c:1:2"), "{xml}");
}

#[test]
fn the_target_file_of_the_docs_works_and_a_mistake_in_one_has_its_place() {
    let page = std::fs::read_to_string(project("docs/targets.md")).unwrap();
    let file = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let before = "%0:gpr = COPY $r1\nCALL @g, <regmask $r8>\nRET %0:gpr";
    let after = "STW $r1, %stack.0, 0\nCALL @g, <regmask $r8>\n$r2 = LDW %stack.0, 0\nRET $r2";
    let run = |file: &str, after: &str| {
        let scratch = Scratch::new();
        scratch.write("toy.toml", file).write("f.dump", allocation(before, after));
        scratch.run("verify f.dump --target toy.toml")
    };
    run(file, after).exits(0);
    run(file, &after.replace("RET $r2", "RET $r1")).exits(1).says("destroyed-by-call");
    run(&file.replace("stores", "store"), after).exits(2).says("in `toy.toml`").says("line");
    run(&file.replace("'gpr", "'(gpr"), after).exits(2).says("line");
    run(&file.replace("banks.general", "banks.other"), after).exits(2).says("no bank `general`");
}
