//! regalloc2's own generator, allocator and checker.

use arbitrary::Unstructured;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use regalloc2::checker::Checker;
use regalloc2::fuzzing::func::{Func, Options, machine_env};
use regalloc2::{Ctx, Function, MachineEnv, Output, RegallocOptions};
use std::time::Instant;

/// Its fuzz target's options at their fastest: few blocks, and no deliberate clashes.
const FASTEST: Options = Options {
    reused_inputs: true,
    fixed_regs: true,
    fixed_nonallocatable: true,
    clobbers: true,
    reftypes: true,
    callsite_ish_constraints: true,
    cold_blocks: true,
    num_blocks: 1..=8,
    ..Options::DEFAULT
};

pub fn allocates(function: &impl Function, environment: &MachineEnv, context: &mut Ctx) -> bool {
    regalloc2::run_with_ctx(function, environment, &RegallocOptions::default(), context).is_ok()
}

pub fn accepts(function: &impl Function, environment: &MachineEnv, output: &Output) -> bool {
    let mut checker = Checker::new(function, environment);
    checker.prepare(output);
    checker.run().is_ok()
}

/// The instructions that its ion loop judges in a second.
pub fn ion_loop_rate(seconds: f64) -> f64 {
    let (mut random, mut bytes) = (Xoshiro256PlusPlus::seed_from_u64(1), vec![0; 16 << 10]);
    let (environment, mut context, mut judged) = (machine_env(), Ctx::default(), 0);
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        random.fill_bytes(&mut bytes);
        if let Ok(function) = Func::arbitrary_with_options(&mut Unstructured::new(&bytes), &FASTEST)
            && allocates(&function, &environment, &mut context)
        {
            assert!(accepts(&function, &environment, &context.output));
            judged += function.num_insts();
        }
    }
    judged as f64 / start.elapsed().as_secs_f64()
}
