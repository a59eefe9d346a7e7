//! What a finding says: its evidence, its culprit and its counts.

use crate::common::{Scratch, faulty};

#[test]
fn a_refusal_comes_with_a_valid_placement_and_is_not_counted_as_code() {
    let soak = format!("fuzz --seed 1 --cases 40 {}", faulty("python3", "two-results-refused"));
    let ran = Scratch::new().run(&soak).exits(1);
    ran.says("a valid placement, which was proved right").says("of them gave no code");
}

#[test]
fn a_machine_that_the_minimizer_changed_is_printed() {
    let ran = Scratch::new().run("fuzz --seed 1 --first --fault narrow-slot").exits(1);
    ran.says("machine:\n").says("slot_cells = 2");
}

#[test]
fn the_copy_cycles_of_an_outside_allocator_are_counted() {
    let report = Scratch::new()
        .run(&format!("fuzz --seed 1 --cases 60 --json {}", faulty("python3", "")))
        .exits(0);
    assert!(report.json()["exercised"]["copy_cycles"]["cases"].as_u64() > Some(0));
}

#[test]
fn a_command_can_say_where_it_crashed() {
    let scratch = Scratch::new();
    let soak = format!(
        "fuzz --seed 1 --cases 200 --json {}",
        faulty("python3", "wide-switch-raises cold-block-raises")
    );
    let report = scratch.run(&soak).exits(1).json();
    let [first, second] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!((&first["cause"], &second["cause"]), (&"panic".into(), &"panic".into()));
    assert!(first["site"].as_str().unwrap().starts_with("allocator.py:"));
    assert_ne!(first["site"], second["site"]);
}

/// The line of the code that is marked as guilty, and the cause.
fn blame(program: &str, code: &str) -> (String, String) {
    let scratch = Scratch::new();
    scratch.write("p.bril", program).write("code", code.replace("; ", ";\n").replace("{ ", "{\n"));
    let report = scratch.run("check p.bril --code code --json").exits(1).json();
    let finding = &report["findings"][0];
    let lines: Vec<&str> = finding["message"].as_str().unwrap().lines().collect();
    let marked = lines.windows(2).find(|pair| pair[1].contains("-- ")).expect("a line is marked");
    let (_, line) = marked[0].split_once("| ").unwrap();
    (line.trim().into(), finding["cause"].as_str().unwrap().into())
}

#[test]
fn a_move_that_only_passes_a_wrong_value_on_is_innocent() {
    let program = "@main(a) { b = mix; print b; mix a[R2]; }";
    let code = "@main(R0) { R2 = MOV R0; R0 = mix; print R0; R2 = MOV R0; mix R2; }";
    assert_eq!(blame(program, code), ("R0 = mix;".into(), "overwritten-by-def".into()));
}

#[test]
fn a_broken_cycle_is_guilty_even_if_one_of_its_values_is_dead() {
    let program = "@main { a = mix; b = mix; a, b = id b a; print b; }";
    let code = "@main { R1 = mix; S1 = ST R1; R1 = mix; S0 = ST R1; \
        R1 = LD S0; S1 = ST R1; R1 = LD S1; S0 = ST R1; print S0; }";
    assert_eq!(blame(program, code), ("S1 = ST R1;".into(), "cyclic-copy".into()));
}

#[test]
fn the_guilty_write_is_shown_however_far_it_is_from_the_read() {
    let padding = "nop; ".repeat(200);
    let program = format!("@main(a) {{ {padding} b = mix; print b; {padding} print a; }}");
    let code = format!("@main(R0) {{ {padding} R0 = mix; print R0; {padding} print R0; }}");
    assert_eq!(blame(&program, &code).0, "R0 = mix;");
}

#[test]
fn a_right_swap_through_a_register_is_no_broken_cycle() {
    let program = "@main(a) { b = mix; c = mix; mix a; b, c = id c b; mix a; }";
    let code = "@main(R0) { S0 = ST R0; R1 = mix; S2 = ST R1; R1 = mix; S4 = ST R1; mix R0; \
        R0 = LD S2; S6 = ST R0; R0 = LD S4; S2 = ST R0; R0 = LD S6; S4 = ST R0; mix R0; }";
    assert_eq!(blame(program, code), ("R0 = LD S2;".into(), "overwritten-by-move".into()));
}

#[test]
fn a_wrong_constant_is_guilty_although_the_register_had_lost_the_value_before() {
    let program = "@main { a = const 7; b = mix; print b; mix a; }";
    let code = "@main() { R0 = const 7; R0 = mix; print R0; R0 = REMAT 8; mix R0; }";
    assert_eq!(blame(program, code), ("R0 = REMAT 8;".into(), "wrong-constant".into()));
}

#[test]
fn of_two_broken_swaps_the_one_that_destroyed_the_value_is_guilty() {
    let program = "@main(a, b, c) { a, b = id b a; b, c = id c b; print c; }";
    let code =
        "@main(R0, R2, R3) { R0 = MOV R2; R2 = MOV R0; R2 = MOV R3; R3 = MOV R2; print R3; }";
    assert_eq!(blame(program, code), ("R0 = MOV R2;".into(), "cyclic-copy".into()));
}
