//! Wasmtime compiles real modules, once with each checker.

use crate::Outcome;
use crate::measure::{Checker, Tally, checking, timed};
use wasmtime::{Config, Engine, RegallocAlgorithm};

const MODULES: [&str; 2] = ["sqlite", "resvg"];
const TARGETS: [&str; 4] = ["x86_64", "aarch64", "riscv64gc", "s390x"];
const ALGORITHMS: [(&str, RegallocAlgorithm); 2] =
    [("ion", RegallocAlgorithm::Backtracking), ("fastalloc", RegallocAlgorithm::SinglePass)];

pub fn run() -> Outcome {
    println!(
        "| Module | Target | Algorithm | Functions | Proved | Instructions | Compiling \
         | Ours adds | regalloc2's adds | Ratio |\n|---|---|---|---|---|---|---|---|---|---|"
    );
    let mut objections = Vec::new();
    for module in MODULES {
        let wasm = std::fs::read(format!("{}/target/{module}.wasm", env!("CARGO_MANIFEST_DIR")))?;
        for target in TARGETS {
            for (name, algorithm) in ALGORITHMS {
                let engine = engine(target, algorithm)?;
                let (ours, seconds) = compile(&engine, &wasm, Checker::Ours)?;
                let (theirs, their_seconds) = compile(&engine, &wasm, Checker::Regalloc2)?;
                let (our_share, their_share) =
                    (ours.seconds / seconds, theirs.seconds / their_seconds);
                println!(
                    "| {module} | {target} | {name} | {} | {} | {} | {seconds:.2} s | {:.1}% | {:.0}% | {:.0}× |",
                    ours.functions,
                    ours.functions - ours.objections.len(),
                    ours.insts,
                    100.0 * our_share,
                    100.0 * their_share,
                    their_share / our_share,
                );
                let all = ours.objections.iter().chain(&theirs.objections);
                objections.extend(all.map(|it| format!("{module}, {target}, {name}, {it}")));
            }
        }
    }
    if objections.is_empty() { Ok(()) } else { Err(objections.join("\n").into()) }
}

fn engine(target: &str, algorithm: RegallocAlgorithm) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.target(&format!("{target}-unknown-linux-gnu"))?.cranelift_regalloc_algorithm(algorithm);
    if target.starts_with("riscv") {
        // SQLite has vector instructions.
        // SAFETY: the code is never run.
        unsafe { config.cranelift_flag_enable("has_v") };
    }
    Engine::new(&config)
}

/// Also returns the time outside the checker.
fn compile(engine: &Engine, wasm: &[u8], checker: Checker) -> wasmtime::Result<(Tally, f64)> {
    let ((compiled, seconds), tally) =
        checking(checker, || timed(|| engine.precompile_module(wasm)));
    compiled?;
    let seconds = seconds - tally.seconds;
    Ok((tally, seconds))
}
