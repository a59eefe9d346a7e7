//! The reports of `fuzz`, and `merge`.

mod common;

use common::{Scratch, project};
use serde_json::{Value, json};

/// Runs each shard into a folder and a report named after its number, and returns the reports' names.
fn run_shards(scratch: &Scratch, options: &str, count: usize) -> String {
    let run = |number| {
        let own = format!("--shard {number}/{count} --out {number} --report {number}.json");
        let ran = scratch.run(&format!("fuzz --jobs 1 {options} {own}"));
        assert!(ran.status <= 1, "{}", ran.stderr);
        format!("{number}.json ")
    };
    (1..=count).rev().map(run).collect()
}

fn report(scratch: &Scratch, name: &str) -> Value {
    serde_json::from_str(&scratch.read(name)).expect("the report is JSON")
}

/// All but what depends on the clock and the command line.
fn substance(mut report: Value) -> Value {
    report
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !matches!(&**key, "seconds" | "repeat" | "record"));
    report
}

#[test]
fn four_shards_merge_into_the_report_of_the_unsharded_run() {
    let runs = [
        ("--seed 3 --cases 401", 0),
        ("--seed 1 --cases 400 --fault cyclic-copy", 1),
        ("--seed 2 --cases 400 --fault lost-pass-through --machine random", 1),
        ("--seed 3 --cases 400 --fault stale-back-edge --machine x86-64 --split blocks", 1),
    ];
    for (options, status) in runs {
        let (whole, sharded) = (Scratch::new(), Scratch::new());
        let expected = whole.run(&format!("fuzz --jobs 1 --json {options}")).exits(status).json();
        let reports = run_shards(&sharded, options, 4);
        let merged = sharded.run(&format!("merge {reports} --json")).exits(status).json();
        assert_eq!(substance(merged.clone()), substance(expected), "{options}");
        for finding in merged["findings"].as_array().unwrap() {
            assert_eq!(sharded.read(finding["fixture"].as_str().unwrap()), finding["text"]);
        }
    }
}

#[test]
fn merge_counts_every_case_of_a_frequent_bug_and_keeps_known_bugs_known() {
    let (scratch, options) =
        (Scratch::new(), "--seed 1 --cases 4000 --size 20 --fault lost-pass-through");
    let total = |report: &Value, key: &str| -> u64 {
        report[key].as_array().unwrap().iter().map(|it| it["occurrences"].as_u64().unwrap()).sum()
    };
    let reports = run_shards(&scratch, options, 2);
    let merged = scratch.run(&format!("merge {reports} --json --out known")).exits(1).json();
    let failures = ["1.json", "2.json"].map(|name| total(&report(&scratch, name), "findings"));
    assert!(failures[0] > 600, "{failures:?}");
    assert_eq!(total(&merged, "findings"), failures[0] + failures[1]);
    let reports = run_shards(
        &scratch,
        "--seed 1 --cases 40 --size 20 --fault lost-pass-through --known known",
        2,
    );
    let merged = scratch.run(&format!("merge {reports} --json --junit r.xml")).exits(0).json();
    assert!(total(&merged, "known") > 0 && scratch.read("r.xml").contains("<skipped"));
}

#[test]
fn merge_refuses_other_runs_and_duplicates_and_names_missing_shards() {
    let scratch = Scratch::new();
    run_shards(&scratch, "--seed 1 --cases 30", 3);
    scratch.run("merge 1.json 2.json 1.json").exits(2).says("both shard 1/3");
    scratch.run("merge 3.json --junit r.xml").exits(2).says("no report of 2 shards: 1/3, 2/3");
    assert!(scratch.read("r.xml").contains("<error message=\"no report of 2 shards"));
    for (options, setting) in [
        ("--seed 2 --cases 30 --shard 2/3", "seed"),
        ("--seed 1 --cases 31 --shard 2/3", "cases"),
        ("--seed 1 --cases 30 --shard 2/4", "number of shards"),
        ("--seed 1 --cases 30 --shard 2/3 --machine aarch64", "machine"),
        ("--seed 1 --cases 30 --shard 2/3 --without loops", "features"),
    ] {
        scratch.write(
            "other.json",
            scratch.run(&format!("fuzz -j 1 --json {options}")).exits(0).stdout,
        );
        scratch.run("merge 1.json other.json").exits(2).says(&format!("they differ in {setting}"));
    }
    let mut edited = report(&scratch, "2.json");
    edited["record"]["outcome"]["done"] = 4.into();
    scratch.write("short.json", edited.to_string());
    scratch.run("merge 1.json short.json 3.json").exits(2).says("2/3 stopped after 4 of its 10");
    edited["record"]["shard"]["number"] = 0.into();
    for text in [edited.to_string(), "{}".into(), scratch.read("1.json")[..200].into()] {
        scratch.write("bad.json", text).run("merge bad.json").exits(2).says("not a JSON report");
    }
}

#[test]
fn the_printed_command_repeats_a_timed_run() {
    let scratch = Scratch::new();
    let first =
        scratch.run("fuzz -j 1 --time=0.2 --shard 2/3 --seed 5 --json --html=r.html").exits(0);
    let (json, repeat) =
        (first.says("seed 5").json(), |json: &Value| json["repeat"].as_str().unwrap().to_string());
    let arguments = shell_words::split(&repeat(&json)).unwrap();
    let again = common::Ran::of(&mut scratch.command(&arguments[1..])).exits(0).json();
    assert_eq!(repeat(&again), repeat(&json));
    assert_eq!(substance(again), substance(json));
}

#[test]
fn every_report_says_what_never_occurred() {
    let scratch = Scratch::new();
    let ran =
        scratch.run("fuzz -j 1 --seed 1 --cases 1 --report r.json --junit r.xml --html r.html");
    let never = report(&scratch, "r.json")["never_occurred"][0].clone();
    let line = format!("never occurred: {}", never.as_str().unwrap());
    ran.exits(0).says(&line);
    assert!(scratch.read("r.xml").contains(&line) && scratch.read("r.html").contains(&line));
}

#[test]
fn an_unwritable_report_is_an_error_before_the_run() {
    let scratch = Scratch::new();
    scratch.write("file", "");
    for option in ["--report file/r.json", "--junit .", "--html file/deep/r.html"] {
        let ran = scratch.run(&format!("fuzz --cases 1 {option}")).exits(2).says("cannot write");
        assert!(!ran.stderr.contains("seed"), "{}", ran.stderr);
    }
    scratch.run("fuzz --cases 1 --html new/folder/r.html").exits(0);
    assert!(scratch.read("new/folder/r.html").contains("0 findings"));
}

#[test]
fn the_page_draws_each_finding_with_its_guilty_path() {
    let scratch = Scratch::new();
    let command = "fuzz -j 1 --seed 1 --cases 300 --json --html r.html --junit r.xml --fault";
    for (fault, mark) in
        [("stale-back-edge", "class=\"edge guilty\""), ("cyclic-copy", "guilty write")]
    {
        let json = scratch.run(&format!("{command} {fault}")).exits(1).json();
        let (findings, page) = (json["findings"].as_array().unwrap().len(), scratch.read("r.html"));
        assert!(page.contains(mark) && page.contains("<svg class=\"chart\""), "{fault}");
        assert_eq!(page.matches("<article").count(), findings);
        assert_eq!(scratch.read("r.xml").matches("<failure").count(), findings);
    }
}

const MARKUP: &str = "<i x=\"1\" y='2'>&amp;]]>";

/// An allocator that refuses every function with `$message`.
const REFUSER: &str = r#"
read -r hello; echo '{"protocol": 1}'
while read -r line; do
  rest=${line#*\"id\":}
  printf '{"id": %s, "refused": %s}\n' "${rest%%[!0-9]*}" "$message"
done"#;

#[track_caller]
fn assert_stays_text(markup: &str, lead: &str) {
    assert!(!markup.contains("<i x"), "{markup}");
    assert!(markup.contains(&format!("{lead}&lt;i x=&quot;1&quot; y=")), "{markup}");
    assert!(markup.contains("&gt;&amp;amp;]]&gt;") && !markup.contains('\u{1}'));
}

#[test]
fn names_and_messages_with_markup_stay_text_in_every_report() {
    let scratch = Scratch::new();
    let message = json!(format!("said{MARKUP}\u{1}\u{ffff}")).to_string();
    let script = format!("message={}{REFUSER}", shell_words::quote(&message));
    scratch.write(&format!("tool{MARKUP}"), script);
    let allocator = format!("exec:sh {}", shell_words::quote(&format!("tool{MARKUP}")));
    let out = format!("out{MARKUP}");
    let options =
        shell_words::join(["--out", &out, "--junit", "r.xml", "--html", "r.html", "--json"]);
    let fuzz = format!(
        "fuzz -j 1 --seed 1 --cases 3 --report 1.json --allocator {}",
        shell_words::quote(&allocator)
    );
    for command in [fuzz.as_str(), "merge 1.json"] {
        let finding = &scratch.run(&format!("{command} {options}")).exits(1).json()["findings"][0];
        assert_eq!(finding["allocator"], allocator);
        assert!(finding["message"].as_str().unwrap().contains(&format!("said{MARKUP}")));
        assert!(finding["fixture"].as_str().unwrap().starts_with(&out));
        for (report, lead) in ["r.xml", "r.html"].iter().flat_map(|it| [(it, "said"), (it, "out")])
        {
            assert_stays_text(&scratch.read(report), lead);
        }
        assert!(!scratch.read("r.xml").contains('\u{ffff}'));
    }
    let name = format!("program{MARKUP}.bril");
    std::fs::copy(project("corpus/examples/swap.bril"), scratch.path(&name)).unwrap();
    let explained =
        scratch.run(&shell_words::join(["explain", &name, "--html", "p.html", "--json"]));
    assert_eq!(explained.exits(0).json()["file"], name);
    assert_stays_text(&scratch.read("p.html"), "program");
    scratch.write("c.bril", "@main { a: char = const '\"'; b: char = const '<'; print a b; }");
    scratch.run("explain c.bril --dot --html p.html").exits(0).says("const '\\\"'");
    assert!(scratch.read("p.html").contains("const '&lt;'"));
}

#[test]
fn merge_judges_the_failures_of_a_command_again_if_it_is_given() {
    let (whole, sharded) = (Scratch::new(), Scratch::new());
    let allocator = common::faulty("python3", "three-loads").replace("--jobs 1 ", "");
    let options = format!("--seed 1 --cases 100 {allocator}");
    let expected = whole.run(&format!("fuzz --jobs 1 --json {options}")).exits(1).json();
    let reports = run_shards(&sharded, &options, 2);
    sharded.run(&format!("merge {reports}")).exits(1).says("without judging them again");
    let merged = sharded.run(&format!("merge {reports} --json {allocator}")).exits(1).json();
    assert_eq!(merged["findings"], expected["findings"]);
}
