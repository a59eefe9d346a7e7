//! Runs either checker on a function, and adds up its time.

use regalloc2::{
    Algorithm, Block, Function, Inst, InstRange, MachineEnv, Operand, Output, PRegSet, RegClass,
    VReg,
};
use rustix::time::{ClockId, clock_gettime};
use std::cell::RefCell;

#[derive(Clone, Copy, Default)]
pub enum Checker {
    #[default]
    Ours,
    Regalloc2,
}

#[derive(Default)]
pub struct Tally {
    checker: Checker,
    pub functions: usize,
    pub insts: usize,
    pub seconds: f64,
    /// What the checker said of each function that it did not accept.
    pub objections: Vec<String>,
    /// The first such function, for `regalloc2-ion`.
    pub fixture: Option<Result<String, splitcheck::Inexpressible>>,
}

impl Tally {
    pub fn new(checker: Checker) -> Self {
        Self { checker, ..Self::default() }
    }

    pub fn check(&mut self, function: &impl Function, env: &MachineEnv, output: &Output) {
        let (answer, seconds) = timed(|| match self.checker {
            Checker::Ours => splitcheck_checker::regalloc2::check(function, env, output)
                .map_err(|error| error.to_string()),
            Checker::Regalloc2 => {
                let mut checker = regalloc2::checker::Checker::new(function, env);
                checker.prepare(output);
                checker.run().map_err(|errors| format!("{errors:?}"))
            }
        });
        if answer.is_err() && self.fixture.is_none() {
            self.fixture = Some(splitcheck::regalloc2_fixture(function, env, Algorithm::Ion));
        }
        self.objections.extend(answer.err().map(|it| format!("function {}: {it}", self.functions)));
        self.functions += 1;
        self.insts += function.num_insts();
        self.seconds += seconds;
    }
}

/// Also returns the CPU time that it took, which other processes disturb less than the clock's.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let now = || clock_gettime(ClockId::ThreadCPUTime);
    // A reading is a system call, and its cost shows beside a small function. The first warms it up.
    let [_, idle, start] = [now(), now(), now()];
    let result = work();
    let time = (now() - start) - (start - idle);
    (result, time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9)
}

thread_local! {
    static TALLY: RefCell<Tally> = RefCell::default();
}

/// Checks all that Cranelift allocates during `compile`.
pub fn checking<T>(checker: Checker, compile: impl FnOnce() -> T) -> (T, Tally) {
    TALLY.set(Tally::new(checker));
    (compile(), TALLY.take())
}

pub fn after_allocation(function: &dyn Function, env: &MachineEnv, output: &Output) {
    TALLY.with_borrow_mut(|tally| tally.check(&Borrowed(function), env, output));
}

/// regalloc2's checker takes only a sized type.
struct Borrowed<'a>(&'a dyn Function);

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> $result {
            self.0.$name($($argument),*)
        })*
    };
}

impl Function for Borrowed<'_> {
    forward! {
        num_insts() -> usize;
        num_blocks() -> usize;
        num_vregs() -> usize;
        entry_block() -> Block;
        block_insns(block: Block) -> InstRange;
        block_succs(block: Block) -> &[Block];
        block_preds(block: Block) -> &[Block];
        block_params(block: Block) -> &[VReg];
        is_ret(inst: Inst) -> bool;
        is_branch(inst: Inst) -> bool;
        branch_blockparams(block: Block, inst: Inst, successor: usize) -> &[VReg];
        inst_operands(inst: Inst) -> &[Operand];
        inst_clobbers(inst: Inst) -> PRegSet;
        spillslot_size(class: RegClass) -> usize;
        multi_spillslot_named_by_last_slot() -> bool;
        allow_multiple_vreg_defs() -> bool;
    }
}
