//! Both checkers on the functions of regalloc2's own generator, and on damaged allocations of them.

use crate::Outcome;
use crate::measure::{Checker, Tally};
use arbitrary::Unstructured;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use regalloc2::fuzzing::func::{Func, Options, machine_env};
use regalloc2::{Algorithm, Output, RegallocOptions};

const FUNCTIONS: usize = 1000;

pub fn run() -> Outcome {
    println!(
        "| Algorithm | Blocks | Functions | Proved | Instructions | Ours | regalloc2's | Ratio \
         | Mutants that regalloc2's rejects | that only ours does |\n\
         |---|---|---|---|---|---|---|---|---|---|"
    );
    let mut objections = Vec::new();
    for algorithm in [Algorithm::Ion, Algorithm::Fastalloc] {
        for most_blocks in [8, 100] {
            objections.extend(compare(algorithm, most_blocks));
        }
    }
    if objections.is_empty() { Ok(()) } else { Err(objections.join("\n").into()) }
}

/// Those of regalloc2's fuzz targets, without the clashes that make a function invalid on purpose.
fn options(algorithm: Algorithm, most_blocks: usize) -> Options {
    let is_ion = matches!(algorithm, Algorithm::Ion);
    Options {
        reused_inputs: true,
        fixed_regs: true,
        fixed_nonallocatable: true,
        clobbers: true,
        callsite_ish_constraints: true,
        reftypes: is_ion,
        cold_blocks: is_ion,
        num_blocks: 1..=most_blocks,
        ..Options::DEFAULT
    }
}

/// Prints a row, and returns what went wrong.
fn compare(algorithm: Algorithm, most_blocks: usize) -> Vec<String> {
    let (mut random, mut bytes) = (Xoshiro256PlusPlus::seed_from_u64(1), vec![0; 256 << 10]);
    let (env, options) = (machine_env(), options(algorithm, most_blocks));
    let [mut ours, mut theirs] = [Checker::Ours, Checker::Regalloc2].map(Tally::new);
    let (mut by_both, mut by_ours, mut missed) = (0, 0, Vec::new());
    while ours.functions < FUNCTIONS {
        random.fill_bytes(&mut bytes);
        let Ok(function) = Func::arbitrary_with_options(&mut Unstructured::new(&bytes), &options)
        else {
            continue;
        };
        let settings = RegallocOptions { algorithm, ..RegallocOptions::default() };
        let mut output = regalloc2::run(&function, &env, &settings).expect("it is valid");
        ours.check(&function, &env, &output);
        theirs.check(&function, &env, &output);
        damage(&mut output, &mut random);
        let rejects = [Checker::Ours, Checker::Regalloc2].map(|checker| {
            let mut tally = Tally::new(checker);
            tally.check(&function, &env, &output);
            tally.objections.pop()
        });
        match rejects {
            [Some(_), Some(_)] => by_both += 1,
            [Some(_), None] => by_ours += 1,
            [None, Some(why)] => missed.push(format!("only regalloc2's rejects a mutant: {why}")),
            [None, None] => {}
        }
    }
    let [our_time, their_time] = [&ours, &theirs].map(|it| it.seconds * 1e9 / it.insts as f64);
    println!(
        "| {algorithm:?} | 1 to {most_blocks} | {FUNCTIONS} | {} | {} | {our_time:.0} ns | {their_time:.0} ns | {:.0}× | {} | {by_ours} |",
        FUNCTIONS - ours.objections.len(),
        ours.insts,
        their_time / our_time,
        by_both + missed.len(),
    );
    [ours.objections, theirs.objections, missed].concat()
}

/// Drops an edit, or gives an operand the allocation of another.
fn damage(output: &mut Output, random: &mut impl Rng) {
    let (edits, allocs) = (output.edits.len(), output.allocs.len());
    if edits > 0 && random.random() {
        output.edits.remove(random.random_range(0..edits));
    } else if allocs > 0 {
        let other = output.allocs[random.random_range(0..allocs)];
        output.allocs[random.random_range(0..allocs)] = other;
    }
}
