//! Bril as its own tools write and run it: JSON, imports, SSA and the rules of memory.

use crate::common::{Ran, Scratch};
use serde_json::json;

/// A program that prints `output`, and in which some value only passes through a block.
#[track_caller]
fn works_everywhere(scratch: &Scratch, file: &str, inputs: &str, output: &str) {
    let run = |command: &str| scratch.run(&format!("{command} {file} -- {inputs}"));
    assert_eq!(run("run").exits(0).stdout, output);
    let outside = cfg!(feature = "regalloc2").then_some("regalloc2-ion");
    for allocator in ["graph", "linear", "linear-split"].into_iter().chain(outside) {
        assert_eq!(run(&format!("run --allocator {allocator}")).exits(0).stdout, output);
        run(&format!("check --allocator {allocator}")).exits(0).says("passed");
        let code = run(&format!("explain --allocator {allocator} --emit code")).exits(0).stdout;
        scratch.write("emitted", code);
        run("check --code emitted").exits(0);
    }
    scratch.write("emitted", run("explain --emit split").exits(0).stdout);
    run("check --split-program emitted").exits(0);
    run(&format!("check --split-program {file}")).exits(0);
    run("explain").exits(0);
    run("explain --html page.html").exits(0);
    run("compare").exits(0);
    let fixture = run("minimize --fault lost-pass-through").exits(1).stdout;
    Scratch::new().write("f.bril", fixture).run("replay f.bril").exits(1).says("as recorded");
}

fn program_in_json() -> String {
    let float = json!({"ptr": "float"});
    let instructions = json!([
        {"op": "const", "dest": "one", "type": "int", "value": 1, "pos": {"row": 2, "col": 3}},
        {"op": "const", "dest": "f", "type": "float", "value": 2},
        {"op": "const", "dest": "c", "type": "char", "value": "\n"},
        {"op": "const", "dest": "least", "type": "int", "value": i64::MIN},
        {"op": "alloc", "dest": "p", "type": float, "args": ["one"]},
        {"op": "store", "args": ["p", "f"]},
        {"op": "br", "args": ["go"], "labels": ["side", "join"]},
        {"label": "side"},
        {"op": "call", "dest": "n", "type": "int", "funcs": ["twice"], "args": ["n"]},
        {"label": "join"},
        {"op": "load", "dest": "g", "type": "float", "args": ["p"]},
        {"op": "free", "args": ["p"], "funcs": null, "labels": []},
        {"op": "print", "args": ["n", "g", "least", "c"]},
    ]);
    let n = json!({"name": "n", "type": "int"});
    let twice = json!([
        {"op": "add", "dest": "n", "type": "int", "args": ["n", "n"]},
        {"op": "ret", "args": ["n"]},
    ]);
    let functions = json!([
        {"name": "main", "args": [n, {"name": "go", "type": "bool"}], "instrs": instructions},
        {"name": "twice", "args": [n], "type": "int", "instrs": twice},
    ]);
    format!("{:#}", json!({ "functions": functions }))
}

const OUTPUT_OF_JSON: &str = "8 2.00000000000000000 -9223372036854775808 \n\n";

#[test]
fn json_is_read_by_every_command() {
    works_everywhere(
        Scratch::new().write("p.json", program_in_json()),
        "p.json",
        "4 true",
        OUTPUT_OF_JSON,
    );
}

#[test]
fn json_is_read_from_standard_input() {
    let scratch = Scratch::new();
    scratch.write("p.json", program_in_json());
    let piped = |command: &str| {
        let file = std::fs::File::open(scratch.path("p.json")).unwrap();
        Ran::of(scratch.command(command.split(' ')).stdin(file))
    };
    assert_eq!(piped("run - -- 4 true").exits(0).stdout, OUTPUT_OF_JSON);
    piped("minimize - --fault lost-pass-through").exits(1).says("from 15 to");
}

#[test]
fn any_string_is_a_name_in_json() {
    let names = ["a b", "a-b", "a_b", "%%a%20.b", "1", "", ".x", "x; print x"];
    let constant =
        |(value, name)| json!({"op": "const", "dest": name, "type": "int", "value": value});
    let mut body = Vec::from_iter(names.iter().enumerate().map(constant));
    body.extend([
        json!({"label": "a {"}),
        json!({"label": ""}),
        json!({"op": "print", "args": names}),
    ]);
    let main = json!({"name": "main", "instrs": [{"op": "call", "funcs": ["f::<T>"]}]});
    let program = json!({"functions": [main, {"name": "f::<T>", "instrs": body}]});
    works_everywhere(
        Scratch::new().write("p.json", program.to_string()),
        "p.json",
        "",
        "0 1 2 3 4 5 6 7\n",
    );
}

#[test]
fn any_character_is_a_constant_in_json() {
    let scratch = Scratch::new();
    for character in "'\"\\#;}@ \t\r\0\u{85}\u{2028}\u{feff}é🙂".chars() {
        let body = json!([
            {"op": "const", "dest": "c", "type": "char", "value": character},
            {"op": "print", "args": ["c"]},
        ]);
        let library = json!({"functions": [{"name": "f", "instrs": body}]});
        scratch.write("lib.json", library.to_string());
        scratch.write("p.bril", "from \"lib.json\" import @f; @main { call @f; }");
        assert_eq!(scratch.run("run p.bril").exits(0).stdout, format!("{character}\n"));
    }
}

#[test]
fn an_error_in_json_has_its_place_in_the_json() {
    let scratch = Scratch::new();
    for (line, place, words) in [
        (r#"{"op": "print" "args": []}"#, "3:16", "expected `,`"),
        (r#"{"op": "print", "args": "zero"}"#, "3:30", "expected a sequence"),
        (r#"{"op": "print", "args": [7]}"#, "3:26", "expected a string"),
        (r#"{"op": "print", "args": ["zeor"]}"#, "3:26", "did you mean `zero`?"),
        (r#"{"op": "pritn"}"#, "3:8", "did you mean `print`?"),
        (r#"{"op": "nop; nop"}"#, "3:8", "unknown operation"),
        (r#"{"op": "jmp", "labels": ["out"]}"#, "3:26", "unknown label"),
        (r#"{"args": []}"#, "3:1", "an `op` or a `label`"),
        (r#"{"op": "const", "dest": "a", "type": "int"}"#, "3:1", "needs a `value`"),
        (r#"{"op": "const", "dest": "a", "type": "int", "value": 1.5}"#, "3:54", "type int"),
        (r#"{"op": "const", "dest": "a", "type": "char", "value": "ab"}"#, "3:55", "one character"),
        (r#"{"op": "const", "dest": "a", "type": 3, "value": 1}"#, "3:38", "expected a type"),
        (r#"{"op": "id", "dest": "a", "type": "any", "args": ["zero"]}"#, "3:35", "unsupported"),
        (
            r#"{"op": "div", "dest": "a", "type": "int", "args": ["zero", "zero"]}"#,
            "3:1",
            "by zero",
        ),
    ] {
        let start = r#"{"functions": [{"name": "main", "instrs": ["#;
        let zero = r#"{"op": "const", "dest": "zero", "type": "int", "value": 0},"#;
        scratch.write("p.json", format!("{start}\n{zero}\n{line}\n]}}]}}"));
        scratch.run("run p.json").exits(2).says(&format!("p.json:{place}\n")).says(words);
    }
    for (text, words) in [
        ("{", "EOF"),
        ("{}", "missing field `functions`"),
        (r#"{"functions": []}"#, "no `@main`"),
        (r#"{"functions": [], "structs": [{}]}"#, "unsupported"),
    ] {
        scratch.write("p.json", text).run("run p.json").exits(2).says("p.json:1:").says(words);
    }
}

/// Two libraries in a folder, one in each form, which import each other and the program.
fn with_libraries() -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("lib")).unwrap();
    let even = r#"from "odd.json" import @odd; from "../p.bril" import @helper as @zero;
        @main { x = const 99; print x; }
        @helper: int { one = const 1; ret one; }
        @even(n: int): bool {
          # ARGS: these are no inputs
          zero = call @zero; is_done = eq n zero; br is_done .done .more;
          .more: one = call @helper; n = sub n one; is_done = call @odd n;
          .done: ret is_done; }"#;
    let odd = json!({
        "imports": [{"path": "./even.bril", "functions": [{"name": "even", "alias": "helper"}]}],
        "functions": [{"name": "odd", "args": [{"name": "n", "type": "int"}], "type": "bool", "instrs": [
            {"op": "call", "dest": "r", "type": "bool", "funcs": ["helper"], "args": ["n"]},
            {"op": "not", "dest": "r", "type": "bool", "args": ["r"]},
            {"op": "ret", "args": ["r"]},
        ]}],
    });
    let program = r#"from "lib/even.bril" import @even as @is_even, @odd,;
        @helper: int { from = const 0; ret from; }
        @main(n: int) { a = call @is_even n; .through: nop; .use: b = call @odd n; print a b; }"#;
    scratch.write("lib/even.bril", even).write("lib/odd.json", odd.to_string());
    scratch.write("p.bril", program);
    scratch
}

#[test]
fn imports_have_aliases_cycles_and_names_of_their_own() {
    let scratch = with_libraries();
    works_everywhere(&scratch, "p.bril", "3", "false true\n");
    let mut elsewhere = scratch.command(["run", "../p.bril", "--", "4"]);
    assert_eq!(Ran::of(elsewhere.current_dir(scratch.path("lib"))).exits(0).stdout, "true false\n");
}

#[test]
fn json_and_imports_are_read_however_they_were_saved() {
    let scratch = with_libraries();
    scratch.write("p.json", program_in_json());
    scratch.write("bad.json", "{\"functions\":\n[\n7]}");
    for (file, command, status, words) in [
        ("p.json", "run p.json -- 4 true", 0, OUTPUT_OF_JSON),
        ("bad.json", "run bad.json", 2, "bad.json:3:1\n"),
        ("lib/odd.json", "run p.bril -- 3", 0, "false true\n"),
        ("lib/even.bril", "run p.bril -- 3", 0, "false true\n"),
        ("p.bril", "run p.bril -- 3", 0, "false true\n"),
    ] {
        let as_on_windows = format!("\u{feff}{}", scratch.read(file).replace('\n', "\r\n"));
        let utf16 = as_on_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [as_on_windows.into_bytes(), utf16] {
            scratch.write(file, bytes).run(command).exits(status).says(words);
        }
    }
}

#[test]
fn an_error_of_an_import_names_the_file_that_has_it() {
    let scratch = Scratch::new();
    let program = "from \"lib.bril\" import @f;\n@main { call @f; }\n@own { }";
    for (library, place, words) in [
        ("@g { }", "p.bril:1:24", "in `lib.bril`: unknown function `f`"),
        ("from \"p.bril\" import @f;", "p.bril:1:24", "in a circle"),
        ("\nfrom \"absent.bril\" import @f;", "lib.bril:2:6", "cannot import `absent.bril`"),
        ("from \".\" import @f;", "lib.bril:1:6", "not a plain file"),
        ("from p.bril import @f;", "lib.bril:1:6", "a path in double quotes"),
        ("from \"p.bril\" import @own as @f;\n@f { }", "lib.bril:1:30", "under an alias"),
        ("@f { }\n@f { }", "lib.bril:2:1", "defined twice"),
        ("@f {\ncall @own; }", "lib.bril:2:6", "unknown function `own`"),
        ("@f { # unclosed\nnop;", "lib.bril:2:5", "expected `}`"),
        ("@f { # misspelt\nx = cnst 1; }", "lib.bril:2:5", "`const`"),
        ("@g { }\n@f { z = const 0;\nz = div z z; }", "lib.bril:3:1", "division by zero"),
        ("@f(n: int) { }", "p.bril:2:9", "takes 1 argument"),
        (
            "{\"functions\": [{\"name\": \"f\", \"instrs\": [\n{\"op\": \"nope\"}]}]}",
            "lib.bril:2:8",
            "`nop`",
        ),
    ] {
        let ran = scratch.write("p.bril", program).write("lib.bril", library).run("run p.bril");
        ran.exits(2).says(&format!("--> {place}\n")).says(words);
    }
}

#[test]
fn neither_a_library_s_main_nor_a_fixture_s_import_is_used() {
    let scratch = Scratch::new();
    scratch.write("lib.bril", "@main { } @f { call @main; }");
    let import = "from \"lib.bril\" import @f;";
    scratch.write("p.bril", import).run("run p.bril").exits(2).says("no `@main`");
    scratch.write("p.bril", format!("# splitcheck-fixture: 1\n{import} @main {{ }}"));
    for command in ["replay", "check"] {
        scratch.run(&format!("{command} p.bril")).exits(2).says("p.bril:2:1").says("cannot import");
    }
}

#[test]
fn set_get_and_undef_swap_values_round_a_loop() {
    let program = "@main(n: int) {
          one: int = const 1; a.shadow: int = const 2; nothing: float = undef;
          set a one; set b a.shadow; set i n; set last nothing;
        .head:
          a: int = get; b: int = get; i: int = get; last: float = get;
          more: bool = ge i one; br more .body .done;
        .body:
          next: int = sub i one; half: float = const 0.5;
          set a b; set b a; set i next; set last half; jmp .head;
        .done:
          print a b a.shadow; print last; }";
    let scratch = Scratch::new();
    works_everywhere(
        scratch.write("p.bril", program),
        "p.bril",
        "3",
        "2 1 2\n0.50000000000000000\n",
    );
    let ran = scratch.run("run p.bril -- 0").exits(2).says("p.bril:11:31");
    assert_eq!(ran.says("`last` is read before it has a value").stdout, "1 2 2\n");
}

#[test]
fn undef_takes_away_the_value_that_a_variable_had() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main { x = const 1; x = undef; y = id x; print y; }");
    scratch.run("run p.bril").exits(2).says("`y` is read before it has a value");
    scratch.write("source.bril", "@main { x = const 1; print x; }");
    scratch.run("check source.bril --split-program p.bril").exits(1).says("wrong-code");
}

#[test]
fn misused_ssa_and_other_extensions_are_named() {
    let scratch = Scratch::new();
    for (line, words) in [
        ("x: int = get;", "no `set` of `x`"),
        ("set x a; x = get; x = get;", "at most one `get` of `x`"),
        ("set x a; x: bool = get;", "`x` has type bool"),
        ("set x;", "expected a variable"),
        ("x = set x a;", "`set` gives no result"),
        ("get;", "`get` gives one result"),
        ("undef;", "`undef` has one result"),
        ("x = undef a;", "takes 0 arguments"),
        ("speculate;", "unsupported: it belongs to Bril's speculation"),
        ("guard a .l;", "unsupported: it belongs to Bril's speculation"),
        ("x: int = phi a .l a .l;", "unsupported: it belongs to Bril's old SSA"),
        ("x: ptr<any> = alloc a;", "unsupported: it belongs to Bril's extension for dynamic"),
        ("} struct point = { x: int;", "unsupported: it belongs to Bril's struct"),
    ] {
        scratch.write("p.bril", format!("@main(a: int) {{ .l:\n{line}\n}}"));
        scratch.run("check p.bril").exits(2).says("p.bril:2:").says(words);
    }
}

/// Runs `body` so many times, with `size` set.
fn repeated(rounds: u64, size: u64, body: &str) -> String {
    format!(
        "@main {{ left = const {rounds}; size = const {size}; one = const 1; last = sub size one;
        .again: {body} left = sub left one; more = ge left one; br more .again .done;
        .done: print left; }}"
    )
}

#[test]
fn freed_memory_counts_against_no_limit() {
    let scratch = Scratch::new();
    for program in [
        repeated(17_000_000, 1, "p = alloc size; free p;"),
        repeated(100_000, 16_000_000, "p = alloc size; q = ptradd p last; store q one; free p;"),
    ] {
        assert_eq!(scratch.write("p.bril", program).run("run p.bril").exits(0).stdout, "0\n");
    }
    scratch
        .write("p.bril", "@main { n = const 16000000; .again: p = alloc n; free p; jmp .again; }");
    scratch.run("run p.bril --steps 5000000").exits(2).says("after 5000000 steps");
}

#[test]
fn freed_memory_stays_an_error_however_often_its_place_is_used_again() {
    let scratch = Scratch::new();
    for (rounds, size) in [(1, 1), (127, 1), (128, 100), (255, 2), (256, 1)] {
        let churn = repeated(rounds, size, "p = alloc size; store p one; free p;")
            .replace(".again:", "old = alloc size; free old; .again:");
        for (misuse, words) in [
            ("store old one;", "the allocation was freed"),
            ("free old;", "not yet freed"),
            ("x = load new;", "never stored to"),
            ("end = ptradd new size; store end one;", "outside its allocation"),
        ] {
            let program = churn.replace("print left;", &format!("new = alloc size; {misuse}"));
            scratch.write("p.bril", program).run("run p.bril").exits(2).says(words);
        }
    }
}

/// The program prints 1 and then fails on line 2, which is no fault of any allocator.
#[track_caller]
fn fails_only_when_run(program: &str, words: &str) {
    let scratch = Scratch::new();
    scratch.write("p.bril", program);
    for options in ["", "--allocator linear"] {
        let ran = scratch.run(&format!("run p.bril {options}")).exits(2);
        assert_eq!(ran.says(words).says("p.bril:2:1").stdout, "1\n");
    }
    scratch.run("check p.bril").exits(0);
}

#[test]
fn a_leak_is_an_error_at_its_alloc() {
    let program = "@main { n = const 1; p = alloc n;\nq = alloc n; free p; print n; }";
    fails_only_when_run(program, "is not freed");
}

#[test]
fn a_void_function_returns_no_value_where_all_other_types_are_written() {
    let callee = "@f { x: int = const 1; print x;\nret x; }";
    for call in ["call @f;", "y: int = call @f;"] {
        fails_only_when_run(&format!("@main {{ {call} }} {callee}"), "from a void function");
    }
    for program in [
        format!("@main {{ y = call @f; }} {callee}"),
        format!("@main {{ y: int = call @f; }} {}", callee.replace("@f", "@f: int")),
        "@main { call @f; } @f { x: int = const 1; print x; ret; .dead: ret x; }".into(),
        callee.replace("@f", "@main"),
    ] {
        assert_eq!(
            Scratch::new().write("p.bril", program).run("run p.bril").exits(0).stdout,
            "1\n"
        );
    }
}
