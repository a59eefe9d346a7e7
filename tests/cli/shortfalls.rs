//! A run that shows less than it was asked to is no pass.

use crate::common::{Scratch, project};

/// The example in Python, which declines a function if `condition` holds of its `id`.
fn declining(scratch: &Scratch, name: &str, condition: &str) -> String {
    let skip = format!(
        "    if {condition}:\n        return {{'id': function['id'], 'unsupported': 'not today'}}\n    of_type ="
    );
    let example = scratch.read(project("examples/allocator.py"));
    scratch.write(name, example.replace("    of_type =", &skip));
    format!("--allocator 'exec:python3 {name}'")
}

const SOAK: &str = "fuzz --seed 1 --cases 100 --jobs 1 --without calls";

#[test]
fn more_than_a_tenth_skipped_is_an_error_unless_it_is_allowed() {
    let scratch = Scratch::new();
    let few = declining(&scratch, "few.py", "function['id'] % 10 == 0");
    scratch.run(&format!("{SOAK} {few}")).exits(0).says("skipped 10 cases: not today");
    let most = declining(&scratch, "most.py", "function['id'] > 1");
    let ran = scratch.run(&format!("{SOAK} {most} --junit r.xml"));
    ran.exits(2).says("skipped 99 of 100 cases, which is more than the 10% allowed");
    assert!(scratch.read("r.xml").contains("<error"));
    scratch.run(&format!("{SOAK} {most} --max-skipped 0.99")).exits(0);
}

#[test]
fn each_subject_is_held_to_its_own_share() {
    let scratch = Scratch::new();
    let idle = declining(&scratch, "idle.py", "True");
    let others = "--allocator graph --allocator linear --max-skipped 0.9";
    scratch.run(&format!("{SOAK} {idle} {others}")).exits(2).says("`exec:python3 idle.py` skipped");
    let lenient = format!("{SOAK} {idle} --allocator graph --max-skipped 1");
    scratch.run(&lenient).exits(2).says("no code of `exec:python3 idle.py` was judged");
}

#[test]
fn a_shard_that_judged_nothing_fails_the_merge() {
    let scratch = Scratch::new();
    let shard = |number, condition, status| {
        let allocator = declining(&scratch, "a.py", condition);
        let own = format!("--shard {number}/2 --report {number}.json");
        scratch.run(&format!("{SOAK} {allocator} {own}")).exits(status);
    };
    shard(1, "False", 0);
    shard(2, "True", 2);
    scratch.run("merge 1.json 2.json").exits(2).says("in shard 2/2, no case was judged");
}

#[test]
fn compare_ranks_no_run_that_stopped_at_a_limit() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main { a = const 1; .again: a = add a a; jmp .again; }");
    let ran = scratch.run("compare p.bril --steps 1000").exits(2).says("stopped at a limit");
    assert!(ran.stdout.contains("unfinished") && !ran.stdout.contains("cheapest"));
}

fn program(lines: impl IntoIterator<Item = String>) -> Scratch {
    let body: String = lines.into_iter().collect();
    let scratch = Scratch::new();
    scratch
        .write("p.bril", format!("# ARGS: 1 true\n@main(a: int, c: bool) {{ {body} print a; }}"));
    scratch
}

fn values(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|i| format!("v{i} = mix a; a = mix a a;\n"))
}

#[test]
fn a_split_of_many_values_on_many_edges_is_refused_with_its_limit() {
    let branches = (0..1000).map(|i| format!("br c .t{i} .j{i}; .t{i}: a = mix a; .j{i}:\n"));
    let prints = (0..1000).map(|i| format!("print v{i};\n"));
    let scratch = program(values(1000).chain(branches).chain(prints));
    scratch.run("check p.bril --allocator linear").exits(2).says("limit of 1 million copies");
    scratch.run("check p.bril --allocator linear --split none").exits(0);
}

#[test]
fn too_many_live_values_are_refused_with_their_limit() {
    let scratch = program((0..5000).map(|i| {
        format!("br c .t{i} .j{i}; .t{i}: v{i} = mix a; .j{i}: br c .u{i} .k{i}; .u{i}: a = mix v{i}; .k{i}:\n")
    }));
    scratch.run("check p.bril --split none").exits(2).says("limit of 8 million values live");
    scratch.run("run p.bril").exits(0);
}

#[test]
fn a_value_that_is_shifted_through_ten_thousand_variables_is_judged() {
    let copies = (1..10_000).map(|i| format!("v{} = id v{i};\n", i - 1));
    let end = "v9999 = mix v0; c = not c; br c .loop .done; .done: print v0;".to_string();
    let scratch = program(values(10_000).chain([".loop:".into()]).chain(copies).chain([end]));
    scratch.run("check p.bril --allocator linear").exits(0);
}
