//! The mistakes that other checkers have let through, and the named causes, in code written by hand.

use crate::common::{Ran, Scratch};

/// The code passes; with `right` replaced by `wrong` it is rejected with the cause.
#[track_caller]
fn on_machine(machine: &str, program: &str, code: &str, (right, wrong): (&str, &str), cause: &str) {
    assert!(code.contains(right));
    let scratch = Scratch::new();
    scratch.write("p.bril", program).write("right", code);
    scratch.write("wrong", code.replacen(right, wrong, 1));
    let check =
        |file| scratch.run(&format!("check p.bril --machine {machine} --code {file} --json"));
    check("right").exits(0);
    assert_eq!(check("wrong").exits(1).json()["findings"][0]["cause"], cause);
}

#[track_caller]
pub fn rejects(program: &str, code: &str, mistake: (&str, &str), cause: &str) {
    on_machine("r4", program, code, mistake, cause);
}

#[test]
fn a_move_from_an_unwritten_location_destroys_its_destination() {
    let code = "@main(R0) { R1 = MOV R3; print R0; }";
    rejects("@main(a) { print a; }", code, ("R1 =", "R0 ="), "overwritten-by-move");
}

#[test]
fn operands_of_branches_are_checked() {
    let program = "@main(a: bool, b: bool) { br b .x .y; .x: .y: }";
    let code = "@main(R0, R2) { S0 = ST R2; br R2 .x .y; .x: .y: }";
    rejects(program, code, ("br R2", "br R0"), "missing-move");
    rejects(program, code, ("br R2", "br S0"), "misplaced-operand");
}

#[test]
fn constraints_of_defs_and_ties_are_checked() {
    let code = "@main(R0, R2) { R2 = add R0 R2; }";
    for def in ["c[R2]", "c[tie 1]", "c[limit 3]"] {
        let program = format!("@main(a, b) {{ {def} = add a b; }}");
        rejects(&program, code, ("R2 = add", "R3 = add"), "misplaced-operand");
    }
}

#[test]
fn an_early_def_shares_no_register_with_a_use() {
    let code = "@main(R0) { R1 = mix R0; }";
    rejects("@main(a) { b[early] = mix a; }", code, ("R1 =", "R0 ="), "overwritten-by-def");
}

#[test]
fn a_late_use_shares_no_register_with_a_def_or_a_clobber() {
    let (program, code) = ("@main(a) { b = mix a[late] !R2; }", "@main(R0) { R1 = mix R0; }");
    rejects(program, code, ("R1 =", "R0 ="), "overwritten-by-def");
    rejects(program, code, ("R1 = mix R0", "R2 = MOV R0; R1 = mix R2"), "clobbered");
    rejects(program, code, ("R1 =", "R2 ="), "colliding-defs");
}

#[test]
fn classes_slot_sizes_and_the_scratch_register_count() {
    let program = "@main(a: int, f: float) { nop; b = mix a; print a f; }";
    let code =
        "@main(x0, q0) { S0 = ST q0; x16 = MOV x0; S2 = ST x16; nop; x1 = mix x0; print S2 S0; }";
    let rejects = |mistake, cause| on_machine("aarch64", program, code, mistake, cause);
    rejects(("x1 = mix", "q1 = mix"), "misplaced-operand");
    rejects(("x1 = mix", "x16 = mix"), "misplaced-operand");
    rejects(("nop;", "q1 = MOV x0; nop;"), "illegal-move");
    rejects(("nop;", "S1 = ST x0; nop;"), "slot-reused");
    rejects(("S2 = ST x16; nop;", "nop; S2 = ST x16;"), "clobbered");
}

#[test]
fn an_empty_entry_block_does_not_stall_the_proof() {
    let program = "@main(a) { .entry: jmp .next; .next: jmp .last; .last: print a; }";
    let code = "@main(R0) { .entry: jmp .next; .next: jmp .last; .last: print R0; }";
    rejects(program, code, ("print R0", "print R1"), "lost-pass-through");
}

#[test]
fn a_change_travels_through_joins_for_as_many_rounds_as_it_takes() {
    // The inputs never enter the loop, and the lost value needs three rounds to reach R0.
    let program = "# ARGS: 7 false
        @main(a, go: bool) { .head: br go .body .done; .body: jmp .head; .done: print a; }";
    let code = "@main(R0, R2) { R1 = MOV R0; R3 = MOV R0; S0 = ST R0;
        .head: br R2 .body .done;
        .body: R0 = MOV R1; R1 = MOV R3; R3 = LD S0; jmp .head;
        .done: print R0; }";
    rejects(program, code, ("S0 = ST R0;", ""), "lost-pass-through");
}

#[test]
fn two_edges_between_the_same_blocks_are_two() {
    let program = "# ARGS: 0\n@main(a) { switch a .to .to; .to: print a; }";
    let code = "@main(R0) { switch R0 .first .second;
        .first: R1 = MOV R0; JMP .to;
        .second: R1 = MOV R0; JMP .to;
        .to: print R1; }";
    rejects(program, code, (".second: R1 = MOV R0;", ".second:"), "missing-move");
}

const SWAP: &str = "@main(a, b) { a, b = id b a; print a b; }";
const SWAP_CODE: &str = "@main(R0, R2) { R1 = MOV R0; R0 = MOV R2; R2 = MOV R1; print R0 R2; }";

#[test]
fn a_dropped_move_of_a_parallel_copy_shows() {
    rejects(SWAP, SWAP_CODE, ("R2 = MOV R1;", ""), "missing-move");
}

#[test]
fn a_swap_without_a_temporary_is_a_cyclic_copy() {
    let mistake = ("R1 = MOV R0; R0 = MOV R2; R2 = MOV R1;", "R0 = MOV R2; R2 = MOV R0;");
    rejects(SWAP, SWAP_CODE, mistake, "cyclic-copy");
}

#[test]
fn a_back_edge_without_its_copy_is_stale() {
    let program = "# ARGS: 3
        @main(n) { one = const 1;
        .head: n = sub n one; go = gt n one; br go .head .done;
        .done: print n; }";
    let code = "@main(R0) { R3 = const 1;
        .head: R1 = sub R0 R3; R2 = gt R1 R3; br R2 .back .done;
        .back: R0 = MOV R1; JMP .head;
        .done: print R1; }";
    rejects(program, code, ("R0 = MOV R1;", ""), "stale-back-edge");
}

#[test]
fn a_value_that_a_block_only_carries_can_get_lost() {
    let program = "@main(a, c: bool) { br c .side .join; .side: print c; .join: print a; }";
    let code = "@main(R0, R2) { br R2 .side .direct;
        .direct: R1 = MOV R0; JMP .join;
        .side: print R2; R1 = MOV R0; jmp .join;
        .join: print R1; }";
    rejects(program, code, ("print R2; R1 = MOV R0;", "print R2;"), "lost-pass-through");
}

#[test]
fn a_call_destroys_what_it_does_not_preserve() {
    let program = "@main(a) { call @f; print a; } @f { }";
    let code = "@main(R0) { R1 = MOV R0; R2 = MOV R0; call @f; print R1; } @f { }";
    rejects(program, code, ("print R1", "print R2"), "destroyed-by-call");
}

#[test]
fn a_constant_may_be_loaded_again_but_not_another() {
    let program = "@main { k = const 5; print k; nop; print k; }";
    let code = "@main { R0 = const 5; print R0; nop; R3 = const 5; print R3; }";
    rejects(program, code, ("R3 = const 5", "R3 = const 6"), "wrong-constant");
}

#[test]
fn a_slot_must_be_stored_to_and_takes_no_move_from_a_slot() {
    let (program, code) =
        ("@main(a) { print a; }", "@main(R0) { S0 = ST R0; R1 = LD S0; print R1; }");
    rejects(program, code, ("S0 = ST R0;", ""), "never-stored");
    rejects(program, code, ("R1 = LD S0;", "S1 = MOV S0; R1 = LD S1;"), "illegal-move");
}

#[test]
fn the_source_s_instructions_must_all_be_there() {
    rejects("@main { nop; }", "@main { nop; }", ("nop;", ""), "changed-program");
}

fn judged(option: &str, program: &str, text: &str) -> Ran {
    Scratch::new()
        .write("p.bril", program)
        .write("text", text)
        .run(&format!("check p.bril {option} text"))
}

#[test]
fn no_statement_escapes_by_having_attributes() {
    let program = "@main(a, z) { print a; }";
    judged("--split-program", program, "@main(a, z) { a[reg] = id z; print a; }").exits(1);
    judged("--split-program", program, "@main(a, z) { b[R1] = id a; print b; }").exits(0);
    for statement in ["R0 = MOV R2 !R3", "R0[reg] = MOV R2", "R0 = id R2[reg]"] {
        let code = format!("@main(R0, R2) {{ {statement}; print R0; }}");
        judged("--code", program, &code).exits(2).says("no attributes");
    }
}

#[test]
fn other_operations_types_and_attributes_are_a_changed_program() {
    let program = "@main(a) { x[R1] = mix a; print x; }";
    for (right, wrong) in [("x[R1] =", "x[R1]: bool ="), ("[R1]", "[R2]"), ("mix a", "add a a")] {
        judged("--split-program", program, &program.replace(right, wrong))
            .exits(1)
            .says("changed-program");
    }
    judged("--split-program", program, "@main(a) { x = mix a; print x; ret; .dead: x = add a a; }")
        .exits(0);
}

#[test]
fn a_split_with_other_types_is_a_changed_program() {
    for (program, split, place) in [
        (
            "@main { x: int = const 1; print x; }",
            "@main { x: bool = const true;\nprint x; }",
            "2:1",
        ),
        ("@main { x = const 'a'; print x; }", "@main { x = const 97; y = id x;\nprint y; }", "2:1"),
        ("@main { x = const 0.0; print x; }", "@main { x = const 0;\nprint x; }", "2:1"),
        ("@main { x: bool = mix; print x; }", "@main {\nx = mix; print x; }", "2:1"),
        ("@main(c: bool) { print c; }", "@main(c) { print c; }", "1:1"),
        (
            "@main { call @f; } @f: int { x = const 1; ret x; }",
            "@main { call @f; }\n@f { x: int = const 1; ret x; }",
            "2:1",
        ),
    ] {
        judged("--split-program", program, program).exits(0);
        let ran = judged("--split-program", program, split).exits(1);
        ran.says("changed-program").says(&format!("text:{place}"));
    }
    let program = "@main { x: float = const 1; print x; }";
    judged("--split-program", program, "@main { y: float = const 1; print y; }").exits(0);
    judged("--split-program", program, "@main { y = const 1; print y; }").exits(1);
}

#[test]
fn a_split_that_run_refuses_is_bad_input() {
    let program = "@main(a) { one = const 1; b = add a one; print b; }";
    for (addition, words) in [
        ("c = id absent;", "unknown variable `absent`"),
        ("c: bool = id a;", "`c` has type bool"),
        ("one = const true;", "but bool earlier"),
        ("c[R1], d[R1] = id a a;", "no choice of this machine's registers"),
        ("c, c = id a a;", "defined twice at once"),
        ("# ARGS: 1 2", "takes 1 input"),
        ("# splitcheck-fixture: 99", "fixture format 99"),
    ] {
        let split = program.replace("one = const", &format!("\n{addition}\none = const"));
        Scratch::new().write("text", &split).run("run text -- 1").exits(2).says(words);
        judged("--split-program", program, &split).exits(2).says(words).says("--> text:");
    }
    let unreachable = program.replace('}', "ret; .dead: c = not a; }");
    judged("--split-program", program, &unreachable).exits(2).says("`not` needs bool");
}

#[test]
fn an_added_copy_with_attributes_needs_a_value_on_every_path() {
    let program = "@main(c: bool) { br c .side .join; .side: jmp .join; .join: print c; }";
    for (entry, side, status) in [
        ("x = const 1;", "y = id x; x = id y;", 0),
        ("x = const 1;", "x = undef;", 1),
        ("y: int = undef; x = const 1;", "x = id y;", 1),
        ("", "x = const 1;", 1),
    ] {
        let split = |copy| {
            format!(
                "@main(c: bool) {{ {entry} br c .side .join; .side: {side} jmp .join;
                .join:\n{copy} print c; }}"
            )
        };
        judged("--split-program", program, &split("z = id x;")).exits(0);
        let ran = judged("--split-program", program, &split("z[R1] = id x;")).exits(status);
        if status == 1 {
            ran.says("some path brings none").says("text:3:1");
        }
    }
}

#[test]
fn an_emitted_split_is_a_valid_program_where_a_variable_may_have_no_value() {
    let scratch = Scratch::new();
    let program = "@main(c: bool) { br c .give .use; .give: x = const 2.5; .use: print x; }";
    let split = scratch.write("p.bril", program).run("explain p.bril --emit split").exits(0).stdout;
    assert!(split.contains(": float = undef;"), "{split}");
    scratch.write("p.split", split).run("check p.bril --split-program p.split").exits(0);
    scratch.run("run p.split -- true").exits(0).says("2.5");
}

#[test]
fn an_emitted_split_that_loses_a_value_is_a_finding_about_that_value() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main(kept) { jmp .through; .through: jmp .use; .use: print kept; }");
    let split =
        scratch.run("explain p.bril --fault lost-pass-through --emit split").exits(1).stdout;
    let ran = scratch.write("p.split", split).run("check p.bril --split-program p.split --json");
    assert_eq!(ran.exits(1).says("`kept`").json()["findings"][0]["kind"], "wrong-code");
}

#[test]
fn a_constant_in_code_is_the_bits_of_its_literal() {
    let program = "@main(x: float) { one: float = const 1.0; y = fadd x one; print y; }";
    let code = "@main(R0) { R1 = const 1.0; R0 = fadd R0 R1; print R0; }";
    judged("--code", program, code).exits(0);
    judged("--code", program, &code.replace("1.0", "1")).exits(1).says("wrong-code");
    for (source, same_bits, other_bits) in
        [("1", "true", "1.0"), ("true", "1", "2"), ("'1'", "49", "1"), ("0.0", "0", "-0.0")]
    {
        let program = format!("@main {{ x = const {source}; print x; }}");
        let code = |literal| format!("@main {{ R0 = const {literal}; print R0; }}");
        judged("--code", &program, &code(same_bits)).exits(0);
        judged("--code", &program, &code(other_bits)).exits(1).says("wrong-code");
    }
}

#[test]
fn a_constant_in_code_has_the_source_s_clobbers_and_constraint() {
    let program = "@main(a: int) { c = const 5 !R0; print a c; }";
    let code = |body: &str| format!("@main(R0) {{ {body} }}");
    let check = |program, body| judged("--code", program, &code(body));
    check(program, "R1 = const 5; print R0 R1;").exits(1).says("wrong-code");
    check(program, "R2 = MOV R0; R1 = const 5; print R2 R1;").exits(0);
    check(program, "R1 = REMAT 5; print R0 R1;").exits(0);
    check(program, "R1 # = REMAT\n= const 5; print R0 R1;").exits(1).says("wrong-code");
    check(program, "R1 = # again\nREMAT 5; print R0 R1;").exits(0);
    check(program, "R1 = REMAT 6; print R0 R1;").exits(1).says("wrong-code");
    check(program, "S0 = REMAT 5; print R0 S0;").exits(1).says("illegal-move");
    check(program, "R1 = const 5 !R2; print R0 R1;").exits(2).says("with these attributes");
    check(program, "R1 = REMAT 5 !R0; print R0 R1;").exits(2).says("no attributes");
    let program = "@main(a) { c[R3] = const 5; print c; }";
    check(program, "R3 = const 5; print R3;").exits(0);
    check(program, "R1 = const 5; print R1;").exits(1).says("misplaced-operand");
}

#[test]
fn constants_of_one_value_are_told_apart_by_their_place_or_their_attributes() {
    let program = "@main(a) { b = const 1; nop; c = const true !R0; nop; print a b c; }";
    let check =
        |body| judged("--code", program, &format!("@main(R0) {{ {body} print R0 R1 R1; }}"));
    check("R1 = const 1; nop; nop;").exits(0);
    check("nop; R1 = const 1; nop;").exits(1).says("wrong-code");
    check("R1 = const 1 !R0; nop; nop;").exits(1).says("wrong-code");
    check("nop; nop; R1 = const 1;").exits(2).says("text:1:23").says("`REMAT`");
    check("nop; nop; R1 = REMAT 1;").exits(0);
}

#[test]
fn emitted_code_passes_whichever_constants_the_allocator_keeps() {
    let program = "@main(p, q) { a = const 5 !R0; b = const 5 !R1; c[R2] = const 5; d = const 5;
        e[stack] = const 5; f = const 7 !R0 !R1; g = const 7 !R0 !R1;
        h = mix p q a b; i = mix c d e f; j = mix g h i p; k = mix a b f g; print j k c d e p q; }";
    let (scratch, mut all) = (Scratch::new(), String::new());
    scratch.write("p.bril", program);
    for allocator in ["graph", "linear", "linear-split"] {
        let code = scratch.run(&format!("explain p.bril --allocator {allocator} --emit code"));
        let code = code.exits(0).stdout;
        scratch.write("p.code", &code).run("check p.bril --code p.code").exits(0);
        all += &code;
    }
    assert!(all.contains("REMAT 7") && all.contains("R2[R2] = const 5;"), "{all}");
}

#[test]
fn a_constant_goes_straight_to_a_slot_where_the_source_s_may() {
    let program = "@main(p) { a[stack] = const 1; print a p; b[stack] = const 1 !R0; print b; }";
    judged("--code", program, "@main(R0) { S0 = const 1; print S0 R0; S1 = const 1; print S1; }")
        .exits(0);
    let program = "@main { a[stack] = const 7; b[stack] = const 0; print a b; c[stack]: float = const 0.0; print c; }";
    let code = "@main { S1 = const 7; S0 = const 0; print S1 S0; S2 = const 0.0; print S2; }";
    judged("--machine x86-64 --code", program, code).exits(0);
}

#[test]
fn moves_may_come_before_the_entry_s_label_in_any_layout() {
    let code = "@main(R0) { JMP .X; .E: print R1; ret; .X: R1 = MOV R0; JMP .E; }";
    rejects("@main(a) { .E: print a; }", code, ("R1 = MOV R0;", ""), "missing-move");
}

#[test]
fn a_need_is_followed_round_many_loops_in_turn() {
    let rungs = |flag: &str| {
        (1..40).map(|n| format!(".b{n}: br {flag} .b{} .b{};\n", n - 1, n + 1)).collect::<String>()
    };
    let program = format!(
        "# ARGS: 1 false\n@main(a, c: bool) {{ .b0: print a; {} .b40: br c .b39 .b41; .b41: }}",
        rungs("c")
    );
    let code = format!(
        "@main(R0, R2) {{ .b0: print R0; {} .b40: R1 = MOV R2; br R2 .b39 .b41; .b41: }}",
        rungs("R2")
    );
    judged("--code", &program, &code).exits(0);
    judged("--code", &program, &code.replace("R1 =", "R0 =")).exits(1).says("forced run");
}
