//! Programs of extreme shapes, at two sizes, through each command that takes a program.

use crate::process::splitcheck;

fn joined(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

/// Each program ends in a swap with every register taken, so that `minimize` has work to do.
fn main_of(body: String) -> String {
    format!(
        "# ARGS: 1 2\n@main(a, b) {{\n{body}call @pair b a;\ncall @pair a b;\nprint a b;\n}}\n\
         @pair(x, y) {{\ncall @show y x;\n}}\n@show(x, y) {{\nprint x y;\n}}\n"
    )
}

fn one_block(n: usize) -> String {
    let start = joined(8, |i| format!("v{i} = mix a b;\n"));
    let rest = joined(n, |i| format!("v{} = mix v{} v{};\n", i % 8, i * 3 % 8, (i + 5) % 8));
    main_of(start + &rest)
}

fn small_blocks(n: usize) -> String {
    let blocks =
        joined(n, |i| format!(".b{i}:\na = mix a b;\nswitch a .b{} .b{};\n", i + 1, i + 2));
    main_of(format!("{blocks}.b{n}:\n.b{}:\n", n + 1))
}

fn nested_loops(n: usize) -> String {
    let headers = joined(n, |i| format!(".head{i}:\na = mix a b;\n"));
    let latches = joined(n, |i| format!("br again .head{} .out{i};\n.out{i}:\n", n - 1 - i));
    main_of(format!("again = const false;\n{headers}{latches}"))
}

fn switch(n: usize) -> String {
    let arms = joined(n, |i| format!(".arm{i}:\nb = mix a b;\njmp .join;\n"));
    main_of(format!("switch a{};\n{arms}.join:\n", joined(n, |i| format!(" .arm{i}"))))
}

fn defined(n: usize) -> String {
    joined(n, |i| format!("v{i} = mix a;\na = mix a b;\n"))
}

fn live_values(n: usize) -> String {
    main_of(defined(n) + "jmp .use;\n.use:\n" + &joined(n, |i| format!("b = mix b v{i};\n")))
}

fn copy_cycle(n: usize) -> String {
    let names = |shift| (0..n).map(|i| format!("v{}", (i + shift) % n)).collect::<Vec<_>>();
    let (all, rotated) = (names(0), names(1).join(" "));
    main_of(format!(
        "{}again = const false;\n.head:\n{} = id {rotated};\nbr again .head .out;\n.out:\nprint {};\n",
        defined(n),
        all.join(", "),
        all.join(" ")
    ))
}

fn generated(n: usize) -> String {
    let [program, _] = splitcheck(&format!("gen --seed 1 --size {n}"), &[]).exits(0).output;
    program
}

type Shape = (&'static str, fn(usize) -> String, usize);

const SHAPES: [Shape; 7] = [
    ("generated", generated, 100_000),
    ("one block", one_block, 100_000),
    ("small blocks", small_blocks, 10_000),
    ("nested loops", nested_loops, 1000),
    ("switch", switch, 1000),
    ("live values", live_values, 5000),
    ("copy cycle", copy_cycle, 10_000),
];

/// Each with the status that it must end with.
const COMMANDS: [(&str, i32); 7] = [
    ("run", 0),
    ("check --allocator graph", 0),
    ("check --allocator linear", 0),
    ("check --allocator linear-split", 0),
    ("explain", 0),
    ("compare", 0),
    ("minimize --fault cyclic-copy", 1),
];

pub fn all() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, make, size) in SHAPES {
        println!("{name}, {size} against {}:", size / 10);
        let files = [size / 10, size].map(|size| {
            let path = folder.path().join(format!("{size}.bril"));
            std::fs::write(&path, make(size)).expect("the file is written");
            path.to_string_lossy().into_owned()
        });
        for (command, status) in COMMANDS {
            let [small, large] = files.each_ref().map(|file| splitcheck(command, &[file]));
            assert_eq!([small.status, large.status], [Some(status); 2], "{}", large.output[1]);
            println!(
                "  {command:31}{:7.3} s {:5.1}x {:6.0} MB {:5.1}x   output {:5.1}x",
                large.cpu,
                large.cpu / small.cpu,
                large.megabytes,
                large.megabytes / small.megabytes,
                large.bytes as f64 / small.bytes as f64
            );
        }
    }
}
