//! Files as people save them, and as they get them wrong.

use crate::common::{Ran, Scratch, project};

#[test]
fn a_malformed_program_gets_an_error_at_its_place() {
    let mistakes = [
        ("a = cnst 1;", "3:5", "`const`"),
        ("print cont;", "3:7", "`count`"),
        ("jmp .dome;", "3:5", "`done`"),
        ("call @mian;", "3:6", "`main`"),
        ("a[R5] = mix count;", "3:3", "R5"),
        ("a[erly] = mix count;", "3:3", "`early`"),
        ("a: itn = const 1;", "3:4", "`int`"),
        ("print count", "3:12", "expected `;`"),
        ("a = add count 1;", "3:15", "only `const` takes a literal"),
        ("a = const 99999999999999999999;", "3:11", "64 bits"),
        ("a: char = const 5;", "3:17", "single quotes"),
        ("a = add count;", "3:1", "2"),
        ("br count .done .done;", "3:4", "bool"),
        ("a[R1], b[R1] = mix count;", "3:1", "no choice"),
        ("a[tie 3] = mix count;", "3:1", "no use 3"),
        ("print “count”;", "3:7", "unexpected character"),
        (".done:", "4:1", "defined twice"),
    ];
    let scratch = Scratch::new();
    for (line, place, words) in mistakes {
        scratch.write("p.bril", format!("@main {{\ncount = const 1;\n{line}\n.done:\n}}\n"));
        scratch.run("check p.bril").exits(2).says(&format!("p.bril:{place}")).says(words);
    }
    scratch.write("p.bril", "").run("run p.bril").exits(2).says("no `@main`");
    scratch.write("p.bril", [0xff, 0, 7]).run("run p.bril").exits(2).says("unexpected character");
    scratch.run("run absent.bril").exits(2).says("cannot read `absent.bril`");
}

#[test]
fn a_misspelt_option_gets_a_suggestion() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main(count) { .join: print count; }");
    for (options, meant) in [
        ("--allocator grpah", "`graph`"),
        ("--split block", "`blocks`"),
        ("--split cont@join", "`count`"),
        ("--machine aarch", "`aarch64`"),
        ("--fault cyclic-cpy", "`cyclic-copy`"),
        ("--alocator graph", "--allocator"),
    ] {
        scratch.run(&format!("check p.bril {options}")).exits(2).says(meant);
    }
}

fn saved_otherwise(text: &str) -> Vec<Vec<u8>> {
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    let variants = [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace(' ', "\t"),
        text.trim_end().into(),
        format!("# 寄存器 регистр 🙂\n\n{}", text.replace('\n', " \n")),
    ];
    let latin1 = [b"# caf\xe9\n", text.as_bytes()].concat();
    variants.into_iter().map(String::into_bytes).chain([utf16.collect(), latin1]).collect()
}

#[test]
fn ordinary_variants_of_a_file_give_the_same_result() {
    let scratch = Scratch::new();
    let read = |path| std::fs::read_to_string(project(path)).unwrap();
    scratch.write("p.bril", read("corpus/examples/diamond.bril"));
    for (path, command) in [
        ("corpus/examples/diamond.bril", "check file"),
        ("corpus/faults/narrow-slot.bril", "replay file"),
        ("corpus/faults/stale-back-edge.bril", "replay file"),
        ("corpus/examples/diamond.code", "check p.bril --code file"),
        ("src/target/presets/x86-64.toml", "check p.bril --machine ./file"),
    ] {
        let clean = scratch.write("file", read(path)).run(command);
        assert!(clean.status < 2, "{}", clean.stderr);
        for variant in saved_otherwise(&read(path)) {
            let ran = scratch.write("file", variant).run(command).exits(clean.status);
            assert_eq!(ran.stdout, clean.stdout);
        }
    }
}

#[test]
fn a_dash_is_standard_input() {
    let scratch = Scratch::new();
    let file = std::fs::File::open(project("corpus/examples/diamond.bril")).unwrap();
    assert_eq!(Ran::of(scratch.command(["run", "-"]).stdin(file)).exits(0).stdout, "21\n");
}

#[test]
fn a_run_time_error_names_its_cause_and_its_place() {
    let scratch = Scratch::new();
    for (body, words) in [
        ("z = const 0;\nq = div z z;", "division by zero"),
        ("nop;\ncall @main;", "is the recursion endless?"),
        (".again:\njmp .again;", "is a loop endless?"),
        ("n = const 99999999999;\np: ptr<int> = alloc n;", "heap is past its limit"),
        ("jmp .use; x = const 1;\n.use: print x;", "`x` is read before it has a value"),
    ] {
        scratch.write("p.bril", format!("@main {{ {body} }}"));
        for options in ["", "--allocator graph"] {
            let ran = scratch.run(&format!("run p.bril --steps 5000000 {options}"));
            ran.exits(2).says(words).says("p.bril:2:");
        }
        scratch.run("check p.bril --steps 100000").exits(0).says("compared only up to");
    }
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let scratch = Scratch::new();
    std::fs::File::create(scratch.path("huge.bril")).unwrap().set_len(65 << 20).unwrap();
    scratch.run("check huge.bril").exits(2).says("past the limit of 64 MiB");
    scratch.write("long.bril", format!("@main {{\n{}}}", "nop;\n".repeat(4_000_001)));
    scratch.run("check long.bril").exits(2).says("at most 4000000 instructions");
}

#[test]
fn copies_count_towards_the_limit_of_a_run() {
    let scratch = Scratch::new();
    let copies = "b = id a; ".repeat(40);
    scratch.write("p.bril", format!("@main {{ a = const 1; .again: {copies} jmp .again; }}"));
    let stderr = scratch.run("run p.bril --steps 1000000").exits(2).stderr;
    let steps: u64 = stderr.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!((50_000..150_000).contains(&steps), "{stderr}");
}

#[test]
fn colours_go_only_where_they_are_wanted() {
    let scratch = Scratch::new();
    let is_coloured = |variables: &[(&str, &str)]| {
        let mut command = scratch.command(["run", "absent.bril"]);
        Ran::of(command.env_remove("NO_COLOR").envs(variables.iter().copied()))
            .stderr
            .contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn many_dead_results_of_one_instruction_are_allocated() {
    let defs: Vec<String> = (0..3000).map(|number| format!("v{number}[any]")).collect();
    let program = format!("@main(a) {{ {} = mix a; print a v7; }}", defs.join(", "));
    Scratch::new().write("p.bril", program).run("check p.bril").exits(0);
}
