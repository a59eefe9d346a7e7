//! Answers in regalloc2's terms.

use super::storage::Storage;
use crate::{Kind, Location, Names, Side, Site};
use ::regalloc2::{Allocation, Block, Edit, Inst, InstPosition, Operand, Output, RegClass, VReg};
use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::fmt;

/// Why an allocation was not proved. It prints in regalloc2's names.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(Reason, String)>);

/// What is behind an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The answer of the proof. Blocks and operands have regalloc2's numbers. The tag of an opaque
    /// statement is its `Inst`, and that of a copy is its index among the edits.
    Proof(crate::Error),
    /// Wrong: the instruction does not have one allocation for each operand.
    Allocations(Inst),
    /// Wrong: an operand is not where it may be.
    Misplaced {
        /// Its instruction.
        inst: Inst,
        /// The operand.
        operand: Operand,
        /// Where it is.
        allocation: Allocation,
    },
    /// Wrong: the edit with this index is out of order, or at no instruction.
    EditPosition(usize),
    /// Wrong: the edit with this index goes from stack to stack or from one class to another, or
    /// names what is not the allocator's to use.
    EditEnds(usize),
    /// Unsupported: the function is not one that regalloc2 may be given.
    Contract(Breach),
}

/// How a function breaks regalloc2's contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breach {
    /// The block does not exist, has no instruction, or is an entry with parameters.
    Block(Block),
    /// The branch's arguments are not of the number and the classes of its successor's parameters.
    Arguments(Inst),
    /// The vreg is beyond `num_vregs`, or has two classes.
    VReg(VReg),
    /// The instruction defines a vreg twice without leave, reuses what is not a use of its class,
    /// or fixes a def or a late use to a register that it clobbers.
    Operands(Inst),
    /// The size of this class's slots is not a power of two below 2<sup>16</sup>.
    SlotSize(RegClass),
}

impl From<Breach> for Reason {
    fn from(breach: Breach) -> Self {
        Self::Contract(breach)
    }
}

impl Error {
    #[cold]
    pub(super) fn new(reason: Reason, storage: &Storage, output: &Output) -> Self {
        let names = Spelling { storage, output };
        let message = match &reason {
            Reason::Proof(error) => error.describe(&names),
            Reason::Allocations(inst) => {
                format!("inst{} does not have one allocation for each operand", inst.index())
            }
            Reason::Misplaced { inst, operand, allocation } => {
                format!("inst{} has `{operand}` in {allocation}, where it may not be", inst.index())
            }
            Reason::EditPosition(index) => {
                format!("{} is out of order, or at no instruction", names.edit(*index))
            }
            Reason::EditEnds(index) => {
                let Edit::Move { from, to } = output.edits[*index].1;
                format!("{} moves {from} to {to}, which no edit may", names.edit(*index))
            }
            Reason::Contract(breach) => format!("unsupported: {breach}"),
        };
        Self(Box::new((reason, message)))
    }

    /// What is the matter.
    pub fn reason(&self) -> &Reason {
        &self.0.0
    }

    /// Whether the allocation is wrong. If not it is unsupported, and may be right or wrong.
    pub fn is_wrong(&self) -> bool {
        !matches!(self.reason(), Reason::Contract(_) | Reason::Proof(crate::Error::Unsupported(_)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

/// As `Display`, so that `unwrap` and `expect` print words.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Error {}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Block(block) => {
                write!(f, "block{} is missing, empty, or an entry with parameters", block.raw_u32())
            }
            Self::Arguments(inst) => {
                write!(f, "the arguments of inst{} do not fit their parameters", inst.index())
            }
            Self::VReg(vreg) => write!(f, "{vreg} is beyond `num_vregs`, or has two classes"),
            Self::Operands(inst) => {
                write!(f, "the operands and clobbers of inst{} contradict each other", inst.index())
            }
            Self::SlotSize(class) => {
                write!(f, "the slot size of class {class:?} is not a power of two below 65,536")
            }
        }
    }
}

struct Spelling<'a> {
    storage: &'a Storage,
    output: &'a Output,
}

impl Spelling<'_> {
    fn edit(&self, index: usize) -> String {
        let point = self.output.edits[index].0;
        let side = if point.pos() == InstPosition::Before { "before" } else { "after" };
        format!("edit {index} {side} inst{}", point.to_index() / 2)
    }
}

impl Names for Spelling<'_> {
    fn location(&self, location: Location) -> String {
        self.storage.name(location)
    }

    fn block(&self, _: Side, number: u32) -> String {
        format!("block{number}")
    }

    fn statement(&self, site: Site) -> String {
        match site.kind {
            Kind::Copy => self.edit(site.tag as usize),
            _ => format!("inst{}", site.tag),
        }
    }
}
