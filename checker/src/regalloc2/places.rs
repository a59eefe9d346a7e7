//! Where regalloc2 may put an operand, and between which places it may move a value.

use super::error::Reason;
use ::regalloc2::{
    Allocation, Edit, Function, Inst, MachineEnv, Operand, OperandConstraint, OperandKind, Output,
    PReg, PRegSet, RegClass,
};
use core::cell::OnceCell;

pub const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// It is of no class.
const UNREAL: PReg = PReg::from_index(PReg::NUM_INDEX - 1);

pub struct Places<'a, F: ?Sized> {
    function: &'a F,
    allocatable: PRegSet,
    fixed_stack: PRegSet,
    /// The registers that some vreg is fixed to. It is seldom asked for.
    fixed: OnceCell<PRegSet>,
    pub scratch: PRegSet,
    /// Those of operands and those that edits fill. To clobber another changes nothing.
    pub named: PRegSet,
}

impl<'a, F: Function + ?Sized> Places<'a, F> {
    pub fn new(function: &'a F, env: &MachineEnv, output: &Output) -> Self {
        let mut named = PRegSet::empty();
        let targets = output.edits.iter().map(|&(_, Edit::Move { to, .. })| to);
        for allocation in output.allocs.iter().copied().chain(targets) {
            // Without a branch, which registers and slots would take in no pattern.
            named.add(if allocation.is_reg() {
                PReg::from_index(allocation.index())
            } else {
                UNREAL
            });
        }
        named.remove(UNREAL);
        Self {
            function,
            allocatable: env.into(),
            fixed_stack: env.fixed_stack_slots.iter().copied().collect(),
            fixed: OnceCell::new(),
            scratch: env.scratch_by_class.into_iter().flatten().collect(),
            named,
        }
    }

    /// `all` are the allocations of the operand's instruction.
    #[inline]
    pub fn permits(&self, operand: Operand, allocation: Allocation, all: &[Allocation]) -> bool {
        let Some(register) = allocation.as_reg() else {
            let takes_slot =
                matches!(operand.constraint(), OperandConstraint::Any | OperandConstraint::Stack);
            return takes_slot && allocation.is_stack();
        };
        let is_in_class = register.index() >> PReg::MAX_BITS == operand.class() as usize;
        is_in_class
            && match operand.constraint() {
                OperandConstraint::Reg => self.is_register(register),
                OperandConstraint::FixedReg(fixed) => register == fixed,
                OperandConstraint::Stack => self.fixed_stack.contains(register),
                OperandConstraint::Limit(end) => {
                    register.hw_enc() < end && self.is_register(register)
                }
                OperandConstraint::Any => {
                    self.fixed_stack.contains(register) || self.is_register(register)
                }
                OperandConstraint::Reuse(input) => all.get(input) == Some(&allocation),
            }
    }

    /// The class of a move, if it is one that an edit may be.
    #[inline]
    pub fn class_of_move(&self, from: Allocation, to: Allocation) -> Option<RegClass> {
        let is_real = |it: PReg| self.scratch.contains(it) || self.is_register(it);
        let (register, other) = match from.as_reg().filter(|&it| is_real(it)) {
            Some(register) => (register, to),
            None => (to.as_reg().filter(|&it| is_real(it))?, from),
        };
        let fits = other.as_reg().map_or(other.is_stack(), |it| {
            (self.fixed_stack.contains(it) || is_real(it)) && it.class() == register.class()
        });
        fits.then(|| register.class())
    }

    /// A vreg that is fixed to a register outside the allocatable ones may stay there for its other
    /// operands, and has to be moved there.
    #[inline(always)]
    fn is_register(&self, register: PReg) -> bool {
        self.allocatable.contains(register)
            || (!self.fixed_stack.contains(register) && self.is_fixed(register))
    }

    #[cold]
    fn is_fixed(&self, register: PReg) -> bool {
        self.fixed.get_or_init(|| self.find_fixed()).contains(register)
    }

    fn find_fixed(&self) -> PRegSet {
        let insts = (0..self.function.num_insts()).map(Inst::new);
        let operands = insts.flat_map(|inst| self.function.inst_operands(inst));
        let fixed = |operand: &Operand| match operand.constraint() {
            OperandConstraint::FixedReg(register) => Some(register),
            _ => None,
        };
        operands.filter(|it| it.as_fixed_nonallocatable().is_none()).filter_map(fixed).collect()
    }
}

/// A def can only reuse a use of its own class.
#[inline]
pub fn is_coherent(operand: Operand, operands: &[Operand]) -> bool {
    let OperandConstraint::Reuse(input) = operand.constraint() else { return true };
    operands.get(input).is_some_and(|input| {
        (operand.kind(), input.kind()) == (OperandKind::Def, OperandKind::Use)
            && input.class() == operand.class()
    })
}

/// As `Output::inst_allocs`, which would panic where this fails.
#[inline]
pub fn allocations(output: &Output, inst: Inst) -> Option<&[Allocation]> {
    let start = *output.inst_alloc_offsets.get(inst.index())? as usize;
    let next = output.inst_alloc_offsets.get(inst.index() + 1);
    output.allocs.get(start..next.map_or(output.allocs.len(), |&end| end as usize))
}

pub fn check_edit_positions(insts: usize, output: &Output) -> Result<(), Reason> {
    let mut previous = 0;
    let stray = output.edits.iter().map(|edit| edit.0.to_index()).position(|point| {
        core::mem::replace(&mut previous, point) > point || point as usize / 2 >= insts
    });
    stray.map_or(Ok(()), |index| Err(Reason::EditPosition(index)))
}
