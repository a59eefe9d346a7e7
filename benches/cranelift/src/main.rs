//! The figures of docs/cranelift.md. Fails if a function is not proved.

mod atomic_store;
mod measure;
mod modules;
mod random;

use std::process::ExitCode;

type Outcome = Result<(), Box<dyn std::error::Error>>;
type Part = (&'static str, fn() -> Outcome);

const PARTS: [Part; 3] =
    [("modules", modules::run), ("random", random::run), ("atomic-store", atomic_store::run)];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted.iter().find(|name| PARTS.iter().all(|part| part.0 != *name)) {
        eprintln!("`{unknown}` is not one of {}", PARTS.map(|part| part.0).join(", "));
        return ExitCode::from(2);
    }
    cranelift_codegen::AFTER_ALLOCATION.get_or_init(|| measure::after_allocation);
    let mut code = ExitCode::SUCCESS;
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("\n## {name}\n");
            if let Err(error) = run() {
                eprintln!("{name}: {error}");
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}
