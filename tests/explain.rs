//! `explain` and `compare`, and the exercises of the walk-through.

mod common;

use common::{Ran, Scratch, project};
use serde_json::{Value, json};
use std::process::Command;

const ALLOCATORS: [&str; 3] = ["graph", "linear", "linear-split"];

fn example(name: &str) -> String {
    std::fs::read_to_string(project(&format!("corpus/examples/{name}"))).unwrap()
}

/// A folder that holds these files of `corpus/examples`.
fn with(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    names.iter().for_each(|name| _ = scratch.write(name, example(name)));
    scratch
}

#[track_caller]
fn edited(name: &str, old: &str, new: &str) -> String {
    let text = example(name);
    assert_eq!(text.matches(old).count(), 1, "{old}");
    text.replace(old, new)
}

fn explain_diamond(options: &str) -> Value {
    let command = format!("explain diamond.bril --function diamond --json {options}");
    with(&["diamond.bril"]).run(&command).exits(0).json()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("an array")
}

fn edge_copies(function: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_string();
    let names = |value: &Value| list(value).iter().map(text).collect::<Vec<_>>().join(", ");
    let line = |it: &Value| {
        let (to, from) = (names(&it["destinations"]), names(&it["sources"]));
        format!("{}→{} {to} ← {from}", text(&it["from"]), text(&it["to"]))
    };
    list(&function["edge_copies"]).iter().map(line).collect()
}

#[test]
fn the_fully_split_diamond_has_exactly_its_four_copies() {
    let expected = [
        "E→T a_T, t2_T, t3_T ← a_E, t2_E, t3_E",
        "E→F a_F, t2_F, t3_F ← a_E, t2_E, t3_E",
        "T→J a_J, t4_J ← a_T, t4_T",
        "F→J a_J, t4_J ← a_F, t4_F",
    ];
    let built_in = &explain_diamond("")["functions"][0];
    assert_eq!(edge_copies(built_in), expected);
    assert_eq!(edge_copies(&explain_diamond("--layout at-end")["functions"][0]), expected);
    let scratch = with(&["diamond.bril", "diamond.split"]);
    let check = "check diamond.bril --split-program diamond.split";
    let written = &scratch.run(&format!("{check} --json")).exits(0).json()["functions"][1];
    assert_eq!(edge_copies(written), expected);
    assert_eq!((&written["renames"], &written["block_copies"]), (&built_in["renames"], &json!([])));
    scratch.run(check).says("t4→t4_J  v→v_J").says("F→J   F_J      a_J, t4_J ← a_F, t4_F");
}

#[test]
fn graph_keeps_the_diamond_within_its_ceilings() {
    for (split, ceiling) in [("none", 6), ("blocks", 9)] {
        for flag in [true, false] {
            let executed = &explain_diamond(&format!("--split {split} -- 3 {flag}"))["executed"];
            let moves: u64 =
                ["ST", "LD", "MOV"].iter().map(|it| executed[it].as_u64().unwrap()).sum();
            assert!(moves <= ceiling, "{split}: {executed}");
        }
    }
}

#[test]
fn the_diamond_shows_its_liveness_interference_and_coalescing() {
    let function = &explain_diamond("")["functions"][0];
    let add = &function["liveness"][1]["instructions"][0];
    let expected = json!({
        "text": "t4 = add t2 t3", "use": ["t2", "t3"], "def": ["t4"],
        "in": ["a", "t2", "t3"], "out": ["a", "t4"],
        "observed_in": ["a", "t2", "t3"], "observed_out": ["a", "t4"],
    });
    assert_eq!(*add, expected);
    assert_eq!(function["liveness"][2]["instructions"][0]["observed_in"], Value::Null);
    assert_eq!(function["interference"]["t2_T"], json!(["a_T", "t3_T"]));
    assert!(list(&function["coalesced"]).contains(&json!(["t2_E", "t2_T", "t2_F"])));
    assert_eq!(explain_diamond("--allocator linear")["functions"][0]["coalesced"], Value::Null);
    let dot = with(&["diamond.bril"]).run("explain diamond.bril --dot").exits(0);
    dot.says("[label=\"F_J\\na_J ← a_F\\lt4_J ← t4_F\\l\", style=dashed]").says("v0 -- v1;");
}

#[test]
fn a_value_that_only_an_untaken_path_reads_is_live_statically_alone() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main(x: int, c: bool) { br c .a .b; .a: print x; .b: }");
    for (flag, observed) in [(false, json!(["c"])), (true, json!(["x", "c"]))] {
        let json = scratch.run(&format!("explain p.bril --json -- 1 {flag}")).exits(0).json();
        let branch = &json["functions"][0]["liveness"][0]["instructions"][1];
        assert_eq!((&branch["in"], &branch["observed_in"]), (&json!(["x", "c"]), &observed));
    }
}

#[test]
fn exercise_1_leaving_a_out_of_an_edge_copy_shows_only_with_a_false_flag() {
    let scratch = with(&["diamond.bril"]);
    scratch
        .write("lost.split", edited("diamond.split", "a_J, t4_J = id a_F t4_F", "t4_J = id t4_F"));
    assert_eq!(scratch.run("run lost.split -- 3 true").exits(0).stdout, "21\n");
    scratch.run("run lost.split -- 3 false").exits(2).says("`a_J` is read before it has a value");
    for (flag, witness) in [(true, "a forced run"), (false, "a real run")] {
        let ran =
            scratch.run(&format!("check diamond.bril --split-program lost.split -- 3 {flag}"));
        let ran = ran.exits(1).says("lost-pass-through").says("F→J   F_J      t4_J ← t4_F");
        let ran = ran.says("the edge F→J does not bring `a`").says(witness);
        assert!(!ran.stdout.contains("from S"), "a split has no slots:\n{}", ran.stdout);
    }
}

#[test]
fn deleting_the_load_on_an_edge_names_that_edge_and_that_variable() {
    let scratch = with(&["diamond.bril", "diamond.code"]);
    scratch.run("check diamond.bril --code diamond.code").exits(0).says("1 ST, 1 LD");
    scratch.write("lost.code", edited("diamond.code", ".F_J:\n  R1 = LD S0;", ".F_J:\n"));
    let ran = scratch.run("check diamond.bril --code lost.code -- 3 true").exits(1);
    ran.says("lost-pass-through").says("the edge F→J does not bring `a` from S0 to R1");
}

#[test]
fn exercise_2_splitting_one_variable_before_one_block_is_smaller_than_the_full_split() {
    let (small, full) = (explain_diamond("--split a@J"), explain_diamond(""));
    assert_eq!(edge_copies(&small["functions"][0]), ["T→J a_J ← a_E", "F→J a_J ← a_E"]);
    let size = |json: &Value, stage: &str| json["functions"][0]["size"][stage].clone();
    assert_eq!([size(&small, "source"), size(&small, "split"), size(&full, "split")], [12, 16, 20]);
}

#[test]
fn exercise_3_a_cyclic_copy_swaps() {
    let scratch = with(&["swap.bril", "swap.code"]);
    for allocator in ALLOCATORS {
        let ran = scratch.run(&format!("run swap.bril --allocator {allocator}"));
        assert_eq!(ran.exits(0).stdout, "1 2\n2 1\n");
    }
    scratch.run("check swap.bril --code swap.code").exits(0);
    let (saving, naive) =
        ("S0 = ST R0;\n  R0 = MOV R1;\n  R1 = LD S0;", "R1 = MOV R0; R0 = MOV R1;");
    scratch.write("naive.code", edited("swap.code", saving, naive));
    let ran = scratch.run("check swap.bril --code naive.code").exits(1);
    ran.says("cyclic-copy").says("`a` is 2, but the code reads 1");
}

#[test]
fn exercise_4_every_round_of_the_loop_swaps() {
    let scratch = with(&["swap-loop.bril"]);
    for rounds in 0..6 {
        let each: String = (0..rounds).map(|round| ["2 1\n", "1 2\n"][round % 2]).collect();
        for allocator in ALLOCATORS {
            let ran =
                scratch.run(&format!("run swap-loop.bril --allocator {allocator} -- {rounds}"));
            assert_eq!(ran.exits(0).stdout, each.clone() + ["-1\n", "1\n"][rounds % 2]);
        }
    }
    scratch.run("check swap-loop.bril --fault stale-back-edge").exits(1).says("body→head");
}

#[test]
fn compare_shows_a_split_that_pays_and_one_that_costs() {
    let scratch = with(&["split-pays.bril", "split-costs.bril"]);
    let json = scratch.run("compare split-pays.bril split-costs.bril --json").exits(0).json();
    let result = |program: usize, split: &str| {
        let mut results = list(&json["programs"][program]["results"]).iter();
        results.find(|it| it["allocator"] == "graph" && it["split"] == split).unwrap()
    };
    let cost = |program, split| result(program, split)["cost"].as_u64().unwrap();
    assert!(cost(0, "loops") * 10 < cost(0, "none"));
    assert!(cost(1, "blocks") > cost(1, "none"));
    assert_eq!(json["cases"], 36);
    let explained = scratch.run("explain split-costs.bril --json").exits(0).json();
    assert_eq!(result(1, "blocks")["executed"], explained["executed"]);
    assert_eq!(result(1, "blocks")["size"], explained["size"]["target"]);
    let sum = format!("{} ", cost(0, "none") + cost(1, "none"));
    scratch.run("compare split-pays.bril split-costs.bril").says("all 2 programs").says(&sum);
}

#[test]
fn what_explain_emits_passes_check_and_gives_the_same_tables() {
    let scratch = Scratch::new();
    for (seed, split) in (0..12).zip(["blocks", "calls", "random"].into_iter().cycle()) {
        scratch.write("p.bril", scratch.run(&format!("gen --seed {seed}")).exits(0).stdout);
        let explain =
            |options| scratch.run(&format!("explain p.bril --split {split} {options}")).exits(0);
        scratch.write("p.code", explain("--emit code").stdout);
        scratch.write("p.split", explain("--emit split").stdout);
        scratch.run("check p.bril --code p.code").exits(0);
        let checked = scratch.run("check p.bril --split-program p.split --json").exits(0).json();
        let copies =
            |json: &Value| list(&json["functions"]).iter().map(edge_copies).collect::<Vec<_>>();
        assert_eq!(copies(&checked), copies(&explain("--json").json()), "seed {seed}");
    }
}

#[test]
fn wrong_code_is_explained_with_its_path_marked() {
    let scratch = with(&["swap-loop.bril"]);
    let ran = scratch.run("explain swap-loop.bril --fault stale-back-edge --json --html p.html");
    assert!(ran.exits(1).json()["finding"].as_str().unwrap().contains("stale-back-edge"));
    assert!(scratch.read("p.html").contains("class=\"edge guilty\""));
    scratch.run("explain swap-loop.bril --function mian").exits(2).says("did you mean `main`?");
    scratch.run("explain swap-loop.bril --html .").exits(2).says("not a plain file");
}

#[test]
fn large_programs_get_output_in_proportion_and_a_note_for_what_is_left_out() {
    let each =
        |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let values = |count| each(count, &|i| format!("v{i} = add x x;\n"));
    let uses = |count| each(count, &|i| format!("x = add x v{i};\n"));
    let bodies = [
        each(20_000, &|_| "x = add x x;\n".into()),
        each(10_000, &|i| format!(".b{i}: x = add x x;\n")),
        each(1000, &|i| format!(".h{i}:\n"))
            + &each(1000, &|i| format!("br no .h{} .e{i}; .e{i}:\n", 999 - i)),
        format!("switch x{};\n", each(1000, &|i| format!(" .c{i}")))
            + &each(1000, &|i| format!(".c{i}: jmp .j;\n"))
            + ".j:",
        values(5000) + ".next:" + &uses(5000),
        format!(
            "{}.l: v0{} = id{} v0; br no .l .e; .e: {}",
            values(10_000),
            each(9999, &|i| format!(", v{}", i + 1)),
            each(9999, &|i| format!(" v{}", i + 1)),
            uses(10_000)
        ),
    ];
    let scratch = Scratch::new();
    for body in bodies {
        let program = format!("@main(x: int) {{ no: bool = const false;\n{body}\nprint x; }}");
        scratch.write("p.bril", &program);
        for format in ["", "--json", "--dot --html p.html"] {
            let length =
                scratch.run(&format!("explain p.bril {format} -- 1")).exits(0).stdout.len();
            assert!(length < 100 * program.len(), "{format}: {length} for {}", program.len());
        }
        let page = scratch.read("p.html");
        assert!(page.contains("Left out for size") && page.len() < 8 << 20, "{}", page.len());
    }
}

/// Points at each `a` of the page in turn, and leaves in the title what was marked.
const PROBE: &str = r#"<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const places = [".flow", ".code td:first-child", ".code td + td", ".chart", ".rings", "table:not(.code)"];
const marked = () => places.map((place) => [...new Set(all(`${place} .lit:not(path, .move)`)
  .map((it) => (it.querySelector("text") ?? it).textContent))].sort().join(" "));
const send = (type, element) => element.dispatchEvent(new PointerEvent(type, { bubbles: true }));
const results = {};
for (const place of places) {
  const element = all(`${place} [data-v="0"]`)[0];
  element.scrollIntoView({ block: "center" });
  const box = (element.querySelector("rect, circle") ?? element).getBoundingClientRect();
  send("pointerover", document.body);
  send("pointerover", document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
  results[place] = marked();
}
send("click", all('[data-v="0"]')[0]);
send("pointerover", document.body);
results.kept = marked();
send("click", document.body);
results.cleared = marked();
const bottom = (selector) => all(selector)[0].getBoundingClientRect().bottom;
results.drift = bottom(".chart") - bottom(".code");
results.fetched = performance.getEntriesByType("resource").length;
document.title = JSON.stringify(results);
</script>"#;

#[test]
#[ignore = "needs chromium"]
fn pointing_at_a_value_marks_it_everywhere() {
    let scratch = with(&["diamond.bril"]);
    scratch.run("explain diamond.bril --function diamond --html p.html").exits(0);
    scratch.write("probe.html", scratch.read("p.html") + PROBE);
    let is_root = Ran::of(Command::new("id").arg("-u")).stdout.trim() == "0";
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom \
        --disable-background-networking --disable-component-update --window-size=1400,900";
    let mut browser = Command::new("chromium");
    browser.args(flags.split(' ')).args(is_root.then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    let dom = Ran::of(browser.arg(scratch.path("probe.html"))).exits(0).stdout;
    let title = dom.split_once("<title>").and_then(|it| it.1.split_once("</title>")).unwrap().0;
    let mut results: serde_json::Map<_, _> = serde_json::from_str(title).expect(title);
    assert_eq!(results.remove("cleared"), Some(json!(["", "", "", "", "", ""])));
    assert_eq!(results.remove("drift"), Some(json!(0)), "the chart lines up with the code");
    assert_eq!(results.remove("fetched"), Some(json!(0)));
    assert_eq!(results.len(), 7);
    let names = "a_E a_F a_J a_T";
    for (place, marked) in results {
        let expected = json!([names, "a", "R0 R1", "a", names, format!("a {names}")]);
        assert_eq!(marked, expected, "{place}");
    }
}
