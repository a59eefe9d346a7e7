//! Code that a compiler has tidied passes, and a mistake in it is still found.

use crate::checker::rejects;
use crate::common::Scratch;

const DIAMOND: &str =
    "@main(c: bool, x) { br c .a .b; .a: y = id x; jmp .j; .b: y = add x x; .j: print y; }";

#[test]
fn a_block_whose_copy_was_coalesced_is_dropped() {
    let code = "@main(R0, R2) { br R0 .j .b; .b: R2 = add R2 R2; .j: print R2; }";
    rejects(DIAMOND, code, ("R2 = add", "R1 = add"), "missing-move");
    rejects(DIAMOND, code, (".j .b", ".j .j"), "changed-program");
    rejects(DIAMOND, code, (".j .b", ".b .j"), "changed-program");
}

#[test]
fn jumps_are_threaded_past_blocks_that_others_still_use() {
    let program = "@main(c: bool, x) { br c .a .b; .a: x = const 1; jmp .m; \
                   .b: print x; jmp .m; .m: y = id x; jmp .j; .j: print y; }";
    let code = "@main(R0, R2) { br R0 .a .b; .a: R1 = const 1; jmp .j; \
                .b: print R2; jmp .m; .m: R1 = MOV R2; jmp .j; .j: print R1; }";
    rejects(program, code, ("print R2; jmp .m", "print R2; jmp .j"), "missing-move");
}

#[test]
fn blocks_are_joined_under_either_label() {
    let program = "@main(c: bool, x) { br c .a .z; .a: y = add x x; jmp .e; .e: jmp .b; \
                   .b: print y; .z: print x; }";
    for label in [".a", ".b", ".both"] {
        let code = format!(
            "@main(R0, R2) {{ br R0 {label} .z; {label}: R1 = add R2 R2; R3 = MOV R1; print R3; \
             .z: print R2; }}"
        );
        rejects(program, &code, ("R3 = MOV R1;", ""), "lost-pass-through");
        rejects(program, &code, ("print R3;", ""), "changed-program");
    }
}

#[test]
fn a_block_is_cut_in_two_and_the_halves_lie_anywhere() {
    let program = "@main(x) { .l: y = add x x; print y; c = lt y x; br c .l .z; .z: ret; }";
    let code = "@main(R0) { .l: R1 = add R0 R0; JMP .rest; .z: ret; \
                .rest: print R1; R1 = lt R1 R0; br R1 .l .z; }";
    rejects(program, code, ("R1 = lt R1 R0; br R1", "R0 = lt R1 R0; br R0"), "overwritten-by-def");
}

#[test]
fn a_value_stays_in_the_scratch_register_where_a_jump_was() {
    let scratch = Scratch::new();
    scratch.write("p.bril", "@main(x) { print x; jmp .b; .b: print x; }");
    let code = "@main(x0) { print x0; x16 = MOV x0; x1 = MOV x16; print x1; }";
    scratch.write("code", code).run("check p.bril --machine aarch64 --code code").exits(0);
}

#[test]
fn dead_pure_defs_are_dropped_and_some_of_them_kept() {
    let program =
        "@main(a, b) { d = add a a; live = add a b; e = add b b; f = mul e e; print live; }";
    for kept in ["", "R3 = add R2 R2;"] {
        let code = format!("@main(R0, R2) {{ R1 = add R0 R2; {kept} print R1; }}");
        rejects(program, &code, ("add R0 R2", "add R0 R0"), "missing-move");
        rejects(program, &code, ("R1 = add R0 R2;", ""), "changed-program");
    }
}

#[test]
fn a_dead_counter_of_a_loop_is_dropped() {
    let program = "@main(c: bool, i) { .l: i = add i i; print c; br c .l .z; .z: ret; }";
    let code = "@main(R0, R2) { .l: print R0; br R0 .l .z; .z: ret; }";
    rejects(&format!("# ARGS: false 1\n{program}"), code, ("print R0", "print R2"), "missing-move");
}

#[test]
fn a_dead_def_that_is_kept_still_destroys_its_location() {
    let program = "@main(a) { d = add a a; e = mul a a; print a; }";
    let code = "@main(R0) { R1 = add R0 R0; print R0; }";
    rejects(program, code, ("R1 = add", "R0 = add"), "overwritten-by-def");
    rejects(program, code, ("R1 = add", "S0 = add"), "misplaced-operand");
}

#[test]
fn what_can_trap_is_not_dropped() {
    let program = "# ARGS: 1\n@main(a) { d = div a a; print a; }";
    let code = "@main(R0) { R1 = div R0 R0; print R0; }";
    rejects(program, code, ("R1 = div R0 R0;", ""), "changed-program");
}

#[test]
fn a_split_program_may_be_tidied_too() {
    let scratch = Scratch::new();
    let split = "@main(c: bool, x) { br c .j .b; .b: x = add x x; .j: print x; }";
    scratch.write("p.bril", DIAMOND).write("split", split);
    scratch.run("check p.bril --split-program split").exits(0);
}

#[track_caller]
fn exits(status: i32, machine: &str, program: &str, code: &str) -> crate::common::Ran {
    let scratch = Scratch::new();
    scratch.write("p.bril", program).write("code", code);
    scratch.run(&format!("check p.bril --machine {machine} --code code --steps 1000")).exits(status)
}

#[test]
fn labels_and_the_number_of_jumps_do_not_matter() {
    for (program, code) in [
        ("switch a .x .x; .x: ret;", "switch R0 .x .y; .x: JMP .y; .y: ret;"),
        ("switch a .x .j; .x: jmp .j; .j: ret;", "switch R0 .x .x; .x: ret;"),
        (".l: print a; jmp .l;", ".l: R1 = MOV R0; JMP .k; .k: print R0; JMP .k;"),
        ("jmp .l; .l: jmp .l;", "jmp .k; .k: jmp .k;"),
        ("jmp .l !R0; .l: print a;", "print R0;"),
        ("x = mix a; print a; ret; .u: y = id a[reg];", "print R0; ret; .u: R1 = id R0;"),
        ("x = id a[reg]; y = mix a; z = id a[reg]; print z;", "R2 = id R0; R1 = id R0; print R1;"),
    ] {
        exits(0, "r4", &format!("@main(a) {{ {program} }}"), &format!("@main(R0) {{ {code} }}"));
    }
}

#[test]
fn only_a_jump_of_the_source_destroys_the_scratch_register() {
    let program = "@main(a) { print a; jmp .j; .j: print a; }";
    let code =
        "@main(x0) { print x0; x16 = MOV x0; JMP .c; .c: x1 = MOV x16; jmp .j; .j: print x1; }";
    exits(0, "aarch64", program, code);
    exits(1, "aarch64", program, &code.replace("JMP", "jmp")).says("clobbered");
}

#[test]
fn a_dead_def_that_is_kept_is_the_one_that_stands_there() {
    let code = "@main(R0) { print R0; R2 = mix R0; print R0; }";
    exits(1, "r4", "@main(a) { x = mix a; print a; y = mix a !R0; print a; }", code)
        .says("clobbered");
    exits(1, "r4", "@main(a) { x = mix a; print a; y[R3] = mix a; print a; }", code)
        .says("misplaced");
    exits(0, "r4", "@main(a) { x = mix a !R0; print a; y = mix a; print a; }", code);
    exits(0, "r4", "@main(a) { print a; x[R3] = mix a !R0; y = mix a; print a; }", code);
    exits(2, "r4", "@main(a) { print a; x = mix a !R0; y = mix a; print a; }", code)
        .says("keep all");
}

#[test]
fn many_edges_may_jump_past_many_empty_blocks() {
    let each = |line: &dyn Fn(usize) -> String| (0..3000).map(line).collect::<String>();
    let empties = each(&|it| format!(".e{it}: jmp .e{};", it + 1));
    let program =
        format!("@main(a) {{ switch a{}; {empties} .e3000: print a; }}", " .e0".repeat(3000));
    let (labels, adapters) =
        (each(&|it| format!(" .m{it}")), each(&|it| format!(".m{it}: R1 = MOV R0; JMP .z;")));
    exits(
        0,
        "r4",
        &program,
        &format!("@main(R0) {{ switch R0{labels}; {adapters} .z: print R1; }}"),
    );
}
