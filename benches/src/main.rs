//! Times splitcheck beside regalloc2's own generator and checker. `scripts/bench` runs it.

mod commands;
mod in_process;
mod peer;
mod process;
mod shapes;

use std::process::Command;

const PARTS: [(&str, fn()); 10] = [
    ("soak", commands::soak),
    ("overhead", in_process::overhead),
    ("checker", in_process::checker),
    ("million", in_process::million),
    ("libfuzzer", commands::libfuzzer),
    ("execution", commands::execution),
    ("workers", commands::workers),
    ("protocol", commands::protocol),
    ("faults", commands::faults),
    ("shapes", shapes::all),
];

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    if let Some(name) = chosen.iter().find(|name| PARTS.iter().all(|part| part.0 != *name)) {
        eprintln!("there is no part `{name}`; there are {:?}", PARTS.map(|part| part.0));
        std::process::exit(2);
    }
    for (name, measure) in PARTS {
        if chosen == [name] {
            println!("== {name}");
            measure();
        } else if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            // In a process of its own, so that no part's memory counts towards another's.
            let part =
                std::env::current_exe().and_then(|this| Command::new(this).arg(name).status());
            assert!(part.is_ok_and(|status| status.success()), "`{name}` failed");
        }
    }
}
