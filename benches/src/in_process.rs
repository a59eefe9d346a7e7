//! What is measured within one process, on the same functions for both sides.

use crate::peer;
use regalloc2::Ctx;
use splitcheck::Features;
use splitcheck::internals::{Sample, Workbench};
use std::time::Instant;

const ION: &str = "regalloc2-ion";

/// The least seconds of a few runs.
fn timed(mut work: impl FnMut()) -> f64 {
    let mut once = || {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..3).map(|_| once()).fold(f64::INFINITY, f64::min)
}

pub fn overhead() {
    let mut bench = Workbench::new(ION, Features::ALL, None);
    let samples: Vec<Sample> = bench.passing().take(5000).collect();
    let lowered: Vec<_> = samples.iter().flat_map(|sample| bench.for_regalloc2(sample)).collect();
    let whole = timed(|| samples.iter().for_each(|sample| assert!(bench.passes(sample.index))));
    let mut context = Ctx::default();
    let ion = timed(|| {
        for (function, environment) in &lowered {
            assert!(peer::allocates(function, environment, &mut context));
        }
    });
    println!("inside ion {ion:.3} s; all else {:.3} s; {:.2}x", whole - ion, (whole - ion) / ion);
}

pub fn checker() {
    // With every feature, a large function always meets one of ion's known bugs.
    let sizes =
        [(50, 2000, Features::ALL), (10_000, 10, Features::PLAIN), (100_000, 2, Features::PLAIN)];
    for (size, count, features) in sizes {
        let mut bench = Workbench::new(ION, features, Some(size));
        let samples: Vec<Sample> = bench.passing().take(count).collect();
        let mut allocated = Vec::new();
        for (function, environment) in samples.iter().flat_map(|it| bench.for_regalloc2(it)) {
            let mut context = Ctx::default();
            assert!(peer::allocates(&function, &environment, &mut context));
            allocated.push((function, environment, context.output));
        }
        let ours = timed(|| samples.iter().for_each(|sample| assert!(bench.proves(sample))));
        let theirs = timed(|| {
            for (function, environment, output) in &allocated {
                std::hint::black_box(peer::accepts(function, environment, output));
            }
        });
        let instructions: usize = samples.iter().map(Sample::instructions).sum();
        let [ours, theirs] = [ours, theirs].map(|seconds| 1e9 * seconds / instructions as f64);
        println!(
            "{} instructions, ns for each: {ours:.0}; regalloc2 {theirs:.0}; {:.1}x",
            instructions / count,
            theirs / ours
        );
    }
}

/// The memory is that of the process, so it counts the program and its code too.
pub fn million() {
    let features = Features::ALL - splitcheck::Feature::Calls;
    let bench = || Workbench::new("linear-split", features, Some(1_200_000));
    let sample = bench().passing().find(|sample| sample.instructions() >= 1_000_000).unwrap();
    // Linux forgets the peak so far when it is asked like this.
    std::fs::write("/proc/self/clear_refs", "5").expect("this part needs Linux");
    let seconds = timed(|| assert!(bench().proves(&sample)));
    let status = std::fs::read_to_string("/proc/self/status").expect("this part needs Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    println!("{} instructions: {seconds:.2} s; peak {}", sample.instructions(), peak.trim());
}
