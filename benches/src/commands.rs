//! What is measured through the command line and through `cargo fuzz`.

use crate::peer;
use crate::process::{ROOT, Spent, splitcheck, splitcheck_path};
use std::process::Command;

/// Sides take turns, and each keeps its best, so that a busy moment costs neither.
const ROUNDS: usize = 3;

fn best_of<const SIDES: usize>(mut rates: impl FnMut() -> [f64; SIDES]) -> [f64; SIDES] {
    (0..ROUNDS).fold([0.0; SIDES], |best, _| {
        let round = rates();
        std::array::from_fn(|side| best[side].max(round[side]))
    })
}

/// Instructions per CPU second, and per second on the clock.
fn soak_rates(options: &str, last: &[&str]) -> (f64, f64) {
    let spent = splitcheck(&format!("fuzz --seed 1 --time 3s --json {options}"), last).exits(0);
    let instructions = spent.json()["instructions"].as_f64().expect("a count");
    (instructions / spent.cpu, instructions / spent.wall)
}

pub fn soak() {
    let [ours, theirs] = best_of(|| [soak_rates("--jobs 1", &[]).0, peer::ion_loop_rate(3.0)]);
    println!("instructions per CPU second: {ours:.0}; ion loop {theirs:.0}; {:.2}x", ours / theirs);
    print!("{}", splitcheck("fuzz --seed 1 --cases 50000", &[]).exits(0).output[0]);
}

pub fn workers() {
    let [one, two] = best_of(|| ["--jobs 1", "--jobs 2"].map(|jobs| soak_rates(jobs, &[]).1));
    println!("instructions per second: one worker {one:.0}; two {two:.0}; {:.2}x", two / one);
}

pub fn protocol() {
    for name in ["graph", "linear", "linear-split"] {
        let served = format!("exec:'{}' serve --allocator {name}", splitcheck_path());
        let rate = |allocator: &str| soak_rates("--split none --allocator", &[allocator]).1;
        let [inside, outside] = best_of(|| [rate(name), rate(&served)]);
        println!("{name}: in process {inside:.0}; served {outside:.0}; {:.2}x", outside / inside);
    }
}

fn runs_per_second(options: &str) -> f64 {
    let corpus = tempfile::tempdir().expect("a temporary folder");
    let mut command = Command::new("cargo");
    command.current_dir(ROOT).args(["fuzz", "run", "-s", "none"]).args(options.split(' '));
    command.arg(corpus.path()).args([
        "--",
        "-max_total_time=30",
        "-seed=1",
        "-print_final_stats=1",
    ]);
    let [_, log] = Spent::of(&mut command).exits(0).output;
    let rate = log.lines().find_map(|line| line.strip_prefix("stat::average_exec_per_sec:"));
    rate.and_then(|rate| rate.trim().parse().ok()).expect("libFuzzer prints its rate")
}

pub fn libfuzzer() {
    let [ours, theirs] =
        ["split", "--fuzz-dir benches --no-default-features ion"].map(runs_per_second);
    println!("runs per second: {ours}; ion loop {theirs}; {:.1}x", ours / theirs);
}

/// The programs below `BRIL` that run long enough to time.
pub fn execution() {
    let Ok(folder) = std::env::var("BRIL") else {
        return println!("skipped: set BRIL to a folder of Bril's benchmarks");
    };
    for (name, [interpreter, machine]) in splitcheck::internals::execution_rates(folder.as_ref()) {
        println!(
            "{name}: interpreter {:.0} M/s; machine {:.0} M/s",
            interpreter / 1e6,
            machine / 1e6
        );
    }
}

pub fn faults() {
    let listing = splitcheck("list faults", &[]).exits(0);
    let mut seconds = Vec::new();
    for name in listing.output[0].lines().filter_map(|line| line.split(' ').next()) {
        for seed in 1..=5 {
            let hunt = format!("fuzz --fault {name} --seed {seed} --cases 20000 --first --jobs 1");
            seconds.push((splitcheck(&hunt, &[]).exits(1).cpu, name));
        }
    }
    seconds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (median, (worst, name)) = (seconds[seconds.len() / 2].0, seconds[seconds.len() - 1]);
    println!("start to fixture, seeds 1 to 5: median {median:.3} s; worst {worst:.3} s ({name})");
    print!("{}", splitcheck("faults", &[]).exits(0).output[0]);
}
