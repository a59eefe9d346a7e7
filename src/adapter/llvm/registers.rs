//! Which of RISC-V's registers stand in for a machine's.
//!
//! The first class becomes integer registers, of which `llc` is told to reserve the rest. The
//! second becomes float registers. Those cannot be reserved, so the rest are kept live throughout.

use crate::allocate::AllocError;
use crate::ir::Function;
use crate::target::{Machine, Reg, RegSet};
use std::fmt;

/// In LLVM's order of allocation. `x6` is left for the target of every branch.
const INTEGERS: [u8; 26] = [
    10, 11, 12, 13, 14, 15, 16, 17, 5, 7, 28, 29, 30, 31, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26,
    27, 8,
];
const FLOATS: u8 = 32;

/// A register of RISC-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Physical {
    Integer(u8),
    Float(u8),
}

impl Physical {
    /// The register that a text starts with, after its `$`.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.get(1..)?.split(|it: char| !it.is_ascii_digit()).next()?;
        match text.as_bytes()[0] {
            b'x' => digits.parse().ok().map(Self::Integer),
            b'f' => digits.parse().ok().map(Self::Float),
            _ => None,
        }
    }
}

impl fmt::Display for Physical {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(number) => write!(f, "$x{number}"),
            Self::Float(number) => write!(f, "$f{number}_d"),
        }
    }
}

/// How MIR spells what belongs to one register class.
pub struct Bank {
    pub class: &'static str,
    pub load: &'static str,
    pub store: &'static str,
}

pub const BANKS: [Bank; 2] = [
    Bank { class: "gpr", load: "LD", store: "SD" },
    Bank { class: "fpr64", load: "FLD", store: "FSD" },
];

/// What `llc` must know of a machine, and so what the functions of one batch have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subtarget {
    integers: usize,
}

impl Subtarget {
    pub fn attributes(self) -> String {
        let reserved = (1..32).filter(|number| !INTEGERS[..self.integers].contains(number));
        reserved.fold("-mattr=+d".into(), |list, number| format!("{list},+reserve-x{number}"))
    }
}

/// The registers that one function may use.
pub struct StandIns {
    pairs: Vec<(Reg, Physical)>,
    pub subtarget: Subtarget,
    /// The float registers that stand for nothing, if the function could be given one.
    pub blocked: Vec<Physical>,
}

impl StandIns {
    pub fn new(function: &Function, machine: &Machine) -> Result<Self, AllocError> {
        let last_class = function.types.iter().map(|&ty| machine.class_index(ty)).max();
        let registers = |class: usize| match class <= last_class.unwrap_or(0) {
            true => machine.classes()[class].registers,
            false => RegSet::EMPTY,
        };
        let (integers, floats) = (registers(0), registers(1));
        let excess = if last_class >= Some(BANKS.len()) {
            Some("a third register class".into())
        } else if integers.len() > INTEGERS.len() {
            Some(format!("more than {} registers in the first class", INTEGERS.len()))
        } else if floats.len() > usize::from(FLOATS) {
            Some(format!("more than {FLOATS} registers in the second class"))
        } else {
            None
        };
        if let Some(excess) = excess {
            return Err(AllocError::Unsupported(format!("RISC-V cannot stand in for {excess}")));
        }
        let first_blocked = if floats.is_empty() { FLOATS } else { floats.len() as u8 };
        let integer_pairs = integers.iter().zip(INTEGERS.map(Physical::Integer));
        Ok(Self {
            pairs: integer_pairs.chain(floats.iter().zip((0..).map(Physical::Float))).collect(),
            subtarget: Subtarget { integers: integers.len() },
            blocked: (first_blocked..FLOATS).map(Physical::Float).collect(),
        })
    }

    pub fn pairs(&self) -> impl Iterator<Item = (Reg, Physical)> {
        self.pairs.iter().copied()
    }

    /// The stand-ins of those of the registers that have one.
    pub fn of(&self, registers: impl Into<RegSet>) -> impl Iterator<Item = Physical> {
        let registers = registers.into();
        self.pairs().filter(move |pair| registers.contains(pair.0)).map(|pair| pair.1)
    }

    pub fn meaning(&self, physical: Physical) -> Option<Reg> {
        self.pairs().find(|pair| pair.1 == physical).map(|pair| pair.0)
    }
}
