//! Which of RISC-V's registers stand in for a machine's.
//!
//! The first class becomes integer registers, of which `llc` is told to reserve the rest. The
//! second becomes float registers. Those cannot be reserved, so the rest are kept live throughout.
//! Of a class that is larger than RISC-V's, LLVM gets only a part.

use crate::allocate::AllocError;
use crate::ir::Function;
use crate::target::{Class, Machine, Reg, RegSet};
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

/// At most so many registers of a class, those of the calling convention first.
fn offered(class: &Class, most: usize) -> RegSet {
    let convention =
        (RegSet::from_iter(class.arguments.iter().copied()) | class.result).lowest(most);
    convention | (class.registers - convention).lowest(most - convention.len())
}

/// The registers that one function may use.
pub struct StandIns {
    pairs: Vec<(Reg, Physical)>,
    pub subtarget: Subtarget,
    /// The float registers that stand for nothing, if the function could be given one.
    pub blocked: Vec<Physical>,
    /// The machine's registers that have no stand-in.
    pub withheld: RegSet,
}

impl StandIns {
    pub fn new(function: &Function, machine: &Machine) -> Result<Self, AllocError> {
        let last_class = function.types.iter().map(|&ty| machine.class_index(ty)).max();
        let classes = &machine.classes()[..=last_class.unwrap_or(0)];
        if classes.len() > BANKS.len() {
            let reason = "RISC-V cannot stand in for a third register class";
            return Err(AllocError::Unsupported(reason.into()));
        }
        let integers = offered(&classes[0], INTEGERS.len());
        let floats = classes.get(1).map_or(RegSet::EMPTY, |class| offered(class, FLOATS.into()));
        let all: RegSet = classes.iter().flat_map(|class| class.registers.iter()).collect();
        let first_blocked = if floats.is_empty() { FLOATS } else { floats.len() as u8 };
        let integer_pairs = integers.iter().zip(INTEGERS.map(Physical::Integer));
        Ok(Self {
            pairs: integer_pairs.chain(floats.iter().zip((0..).map(Physical::Float))).collect(),
            subtarget: Subtarget { integers: integers.len() },
            blocked: (first_blocked..FLOATS).map(Physical::Float).collect(),
            withheld: all - integers - floats,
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
