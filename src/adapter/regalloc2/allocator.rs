//! regalloc2's two algorithms behind our trait.

use super::answer::Exchange;
use super::function::Lowered;
use super::registers::Registers;
use crate::allocate::{AllocError, Allocation, Allocator, Form, Input};
use crate::features::{Feature, Features};
use crate::ir::{Constraint, Function, Operand};
use regalloc2::{Algorithm, Ctx, RegAllocError, RegallocOptions};

pub const ALGORITHMS: [(Algorithm, &str, &str); 2] = [
    (Algorithm::Ion, "regalloc2-ion", "The backtracking allocator of the regalloc2 crate"),
    (Algorithm::Fastalloc, "regalloc2-fast", "The single-pass allocator of the regalloc2 crate"),
];

pub struct Regalloc2 {
    pub algorithm: Algorithm,
    /// Of the last function's machine.
    pub registers: Option<Registers>,
    pub function: Lowered,
    pub context: Ctx,
}

impl Regalloc2 {
    pub fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, registers: None, function: Lowered::default(), context: Ctx::default() }
    }

    pub fn lower(&mut self, input: Input) -> Result<(), AllocError> {
        self.registers.take_if(|registers| registers.machine != *input.machine);
        let registers = match &mut self.registers {
            Some(registers) => registers,
            none => none.insert(Registers::new(input.machine)?),
        };
        self.function.lower(input, registers, self.algorithm)
    }

    pub fn run(&mut self, input: Input) -> Result<Exchange<'_>, AllocError> {
        self.lower(input)?;
        let registers = self.registers.as_ref().expect("lowering sets them");
        let options = RegallocOptions { algorithm: self.algorithm, ..RegallocOptions::default() };
        let environment = &registers.environment;
        if let Err(error) =
            regalloc2::run_with_ctx(&self.function, environment, &options, &mut self.context)
        {
            // Nothing promises that a context is fit for use after an error.
            self.context = Ctx::default();
            return Err(match error {
                RegAllocError::TooManyOperands => AllocError::Unsupported(
                    "an instruction of regalloc2 has at most 65,535 operands".into(),
                ),
                _ => AllocError::Refused(error.to_string()),
            });
        }
        Ok(Exchange { function: &self.function, registers, output: &self.context.output })
    }
}

impl Allocator for Regalloc2 {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        // Copies can make one value of two variables, which only SSA form shows.
        if !self.features().has(Feature::RepeatedStackUses) && repeats_a_stack_use(input.function) {
            let reason = "ion does not support a stack use beside another use of the same value";
            return Err(AllocError::Unsupported(reason.into()));
        }
        self.run(input)?.read(input.function, output)
    }

    fn features(&self) -> Features {
        use Feature::*;
        let unsupported: &[Feature] = match self.algorithm {
            Algorithm::Ion => &[ConstrainedTies, TightTies, UnevenLimits, RepeatedStackUses],
            Algorithm::Fastalloc => {
                &[ConstrainedTies, Limits, UnevenLimits, TerminatorRegisterDefs]
            }
        };
        Features::ALL - Features::of(unsupported)
    }

    fn form(&self) -> Form {
        Form { ssa: true, split_critical_edges: true }
    }
}

pub fn repeats_a_stack_use(function: &Function) -> bool {
    let has_stack =
        |operands: &[Operand]| operands.iter().any(|it| it.constraint == Constraint::Stack);
    let mut uses = function.all_insts().map(|inst| function.uses(inst));
    has_stack(&function.operands)
        && uses.any(|uses| {
            has_stack(uses) && Features::of_repeats(uses).has(Feature::RepeatedStackUses)
        })
}
