//! `verify` with `llc`, and `cc` round clang and rustc.

use crate::common::{Ran, Scratch, project};
use std::process::Command;

const TRIPLES: [&str; 4] =
    ["x86_64-linux", "aarch64-linux", "riscv64-linux", "armv7-linux-gnueabihf"];
const IR: &str = r#"
declare i32 @g(i32)
define i32 @f(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %a, %entry ], [ %y, %loop ]
  %y = phi i32 [ %b, %entry ], [ %z, %loop ]
  %tied = call i32 asm "", "=r,0,r"(i32 %x, i32 %a)
  %z = call i32 @g(i32 %tied)
  %done = icmp eq i32 %z, %b
  br i1 %done, label %end, label %loop
end:
  ret i32 %x
}
"#;
const C: &str = "int g(int);\nint f(int a) { int unused; return g(a) + a; }\n";

#[test]
#[ignore = "needs llc"]
fn every_allocator_is_proved_on_every_target() {
    let scratch = Scratch::new();
    scratch.write("-f.ll", IR);
    for triple in TRIPLES {
        for options in ["-O0", "-O2", "-regalloc=basic", "-regalloc=pbqp", "-stress-regalloc=4"] {
            let ran =
                scratch.run(&format!("verify ./-f.ll --stage all -- -mtriple={triple} {options}"));
            ran.exits(0).says(if options == "-O0" { "1 proved" } else { "2 proved" });
        }
    }
    scratch.write("bad.ll", "define").run("verify bad.ll").exits(2).says("`llc` failed");
}

#[test]
#[ignore = "needs llc"]
fn the_known_wrong_code_of_pbqp_is_rejected() {
    let path = project("corpus/known/llvm/pbqp-def-in-clobber.mir");
    let text = std::fs::read_to_string(&path).unwrap();
    let options = text.split_once("llc ").unwrap().1.split_once(" -x mir").unwrap().0;
    let run = |options: &str| {
        Scratch::new().run(&format!("verify {} -- {options}", shell_words::quote(&path)))
    };
    run(options).exits(1).says("colliding-defs");
    run(&options.replace("pbqp", "greedy")).exits(0);
}

#[test]
#[ignore = "needs llc and llvm-reduce"]
fn a_real_miscompile_is_reduced_to_a_test_that_still_shows_it() {
    let scratch = Scratch::new();
    scratch.write("f.ll", std::fs::read(project("corpus/known/llvm/pbqp-reload.ll")).unwrap());
    scratch.run("verify f.ll").exits(0);
    scratch.run("verify f.ll -- -regalloc=pbqp").exits(1).says("overwritten-by-move");
    let test = scratch.run("verify --reduce f.ll -- -regalloc=pbqp").exits(1).stdout;
    assert!(
        test.starts_with("; RUN: llc") && !test.contains("i64 %c, i64 %b, i64 %d, i64 %a"),
        "{test}"
    );
    scratch.write("small.ll", test).run("verify small.ll -- -regalloc=pbqp").exits(1);
}

/// Runs the compiler alone and behind `wrapper`, and asserts that nothing differs.
fn builds_alike(scratch: &Scratch, wrapper: &[&str], command: &[&str]) -> Ran {
    let object = || std::fs::read(scratch.path("f.o")).ok();
    let alone = Ran::of(Command::new(command[0]).args(&command[1..]).current_dir(scratch.path("")));
    let expected = (alone.status, alone.stdout, alone.stderr, object());
    let _ = std::fs::remove_file(scratch.path("f.o"));
    let ran = Ran::of(&mut scratch.command([wrapper, command].concat()));
    assert_eq!((ran.status, ran.stdout.clone(), ran.stderr.clone(), object()), expected);
    ran
}

#[test]
#[ignore = "needs clang"]
fn clang_says_and_writes_the_same_behind_cc() {
    let (scratch, clang) = (Scratch::new(), ["clang", "-O2", "-g", "-Wall", "-c", "f.c"]);
    builds_alike(scratch.write("f.c", C), &["cc"], &clang).exits(0).says("unused");
    scratch.run("verify .").exits(0).says("1 function: 1 proved");
    builds_alike(scratch.write("f.c", "int f("), &["cc"], &clang).exits(1);
    scratch.run("verify .").exits(2).says("nothing here was built");
    scratch.write("f.c", C).run("cc clang -flto -c f.c").exits(0);
    scratch.run("verify .").exits(2).says("-flto");
}

#[test]
#[ignore = "needs rustc with a target that `verify` knows"]
fn rustc_says_and_writes_the_same_behind_its_wrapper() {
    let scratch = Scratch::new();
    scratch.write("f.rs", "pub fn f(a: Vec<String>) -> String { let unused = 1; a.concat() }");
    let rustc = ["rustc", "-O", "--crate-type=lib", "--emit=obj", "f.rs"];
    builds_alike(&scratch, &[], &rustc).exits(0).says("unused");
    scratch.run("verify .").exits(0).says("0 wrong, 0 unsupported");
}
