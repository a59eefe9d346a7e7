//! A mention of a variable, and what it asks of the allocator.

use super::{Op, Var};
use crate::location::Reg;
use serde::{Deserialize, Serialize};

/// Where an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Constraint {
    /// Any allocatable register of the variable's class.
    Register,
    /// Such a register, or a slot.
    Any,
    /// A slot.
    Stack,
    /// This register.
    Fixed(Reg),
    /// One of the first `n` allocatable registers of the class.
    Limit(u8),
    /// For a def: the register of this use of the same instruction.
    Tie(u16),
}

impl Constraint {
    /// Whether a slot will not do.
    pub fn needs_register(self) -> bool {
        !matches!(self, Self::Any | Self::Stack)
    }
}

/// When, within its instruction, an operand is read or its location is first written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Time {
    /// The default for a use. An early def shares its location with no use.
    Early,
    /// The default for a def. A late use shares its location with no def and no clobber.
    Late,
}

/// A def or a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operand {
    /// The variable written or read.
    pub var: Var,
    /// Where it may be.
    pub constraint: Constraint,
    /// When it is needed.
    pub time: Time,
}

impl Operand {
    /// A def of `op` with no attributes.
    pub fn def(op: Op, var: Var) -> Self {
        Self { var, constraint: Self::default_constraint(op), time: Time::Late }
    }

    /// A use by `op` with no attributes.
    pub fn read(op: Op, var: Var) -> Self {
        Self { var, constraint: Self::default_constraint(op), time: Time::Early }
    }

    pub(crate) fn default_constraint(op: Op) -> Constraint {
        match op {
            Op::Copy | Op::PinnedCopy | Op::Print | Op::Undef => Constraint::Any,
            _ => Constraint::Register,
        }
    }
}

/// How many constraints and times differ from those that `op` gives its operands.
pub(crate) fn attribute_count(op: Op, defs: &[Operand], uses: &[Operand]) -> usize {
    let pairs = defs
        .iter()
        .map(|def| (def, Operand::def(op, def.var)))
        .chain(uses.iter().map(|read| (read, Operand::read(op, read.var))));
    pairs
        .map(|(it, plain)| {
            usize::from(it.constraint != plain.constraint) + usize::from(it.time != plain.time)
        })
        .sum()
}
