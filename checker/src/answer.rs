//! The answers other than "proved".

use crate::defect::Defect;
use crate::function::{Function, Kind};
use crate::location::Location;
use alloc::boxed::Box;
use alloc::vec::Vec;

/// Why a function was not proved. [`describe`](Self::describe) uses a compiler's own names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The allocation is wrong.
    Wrong(Box<Wrong>),
    /// It may be right or wrong.
    Unsupported(Unsupported),
}

impl From<Unsupported> for Error {
    fn from(unsupported: Unsupported) -> Self {
        Self::Unsupported(unsupported)
    }
}

/// A fault of the function after allocation, and a way to reach it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wrong {
    /// The statement at which it shows. For a wrong value, that is the use.
    pub at: Site,
    /// What is wrong there.
    pub fault: Fault,
    /// The way from the entry. It may be one that no input takes.
    pub path: Path,
}

/// A way through the function after allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Path {
    /// The blocks that it enters.
    pub blocks: Vec<u32>,
    /// For each instruction with edges that it passes, the one taken, or `None` to go on.
    pub choices: Vec<Option<u32>>,
    /// These are only its beginning, since all of it would be over the [`Limits`].
    pub is_cut_short: bool,
}

/// One of the two functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before allocation.
    Before,
    /// After allocation.
    After,
}

/// A statement of one of the two functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// Its function.
    pub side: Side,
    /// The number of its block.
    pub block: u32,
    /// What it is.
    pub kind: Kind,
    /// Its opcode, or the block that it begins or leads to.
    pub number: u32,
    /// Its [tag](crate::Builder::tag), or else its position among the function's statements.
    pub tag: u32,
}

impl Site {
    pub(crate) fn new(side: Side, function: &Function, at: u32) -> Self {
        let (statements, it) = (&function.statements, function.statements[at as usize]);
        let start = statements[..=at as usize].iter().rfind(|other| other.kind == Kind::Block);
        let block = start.map_or(0, |start| start.number);
        Self { side, block, kind: it.kind, number: it.number, tag: it.tag }
    }
}

/// What is wrong at a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// A use reads another value than it did before allocation.
    Value {
        /// The number of the use among the operands.
        operand: u32,
        /// Its first wrong lane.
        lane: u16,
        /// What it reads after allocation.
        location: Location,
        /// What it read before.
        variable: Location,
        /// Why the value is not there.
        culprit: Culprit,
    },
    /// The opaque instruction, its operands or its number of edges are not those from before.
    /// One side may also have stopped, or entered an endless loop without opaque instructions.
    Changed {
        /// Where the function before allocation is at this point.
        expected: Site,
    },
    /// An operand is not where a list or a tie permits.
    Misplaced {
        /// Its number. For a tie or a tuple, that of the first operand named.
        operand: u32,
        /// Where it is.
        location: Location,
    },
    /// A result overlaps another, that one's zeroes, or a clobber.
    Collision {
        /// The number of the result among the operands.
        operand: u32,
        /// Where it is.
        location: Location,
        /// What it overlaps.
        other: Location,
    },
    /// This location reaches beyond the frame.
    OutsideFrame(Location),
    /// This slot does not have its alignment.
    Misaligned(Location),
    /// An edge that takes no code has moves, or leads to another block.
    CodeOnEdge,
}

/// Why a use finds the wrong value, on the path that is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Culprit {
    /// This destroyed the right value, in the use's cell or in one that was then copied there.
    Overwrote(Write),
    /// The right value never came. This is the last write to the use's cell.
    Wrote(Write),
    /// Nothing on the path writes the use's cell.
    Unwritten,
    /// To find out would be over the [`Limits`].
    Untraced,
}

/// A write of the function after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Write {
    /// The statement that writes.
    pub at: Site,
    /// The result, target or clobber that has the cell.
    pub location: Location,
    /// For a move, its source.
    pub source: Option<Location>,
}

/// Why there is no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unsupported {
    /// The input does not describe a function.
    Malformed {
        /// The statement, if it is the fault of one.
        at: Option<Site>,
        /// What is the matter.
        defect: Defect,
    },
    /// The proof would cost too much.
    Limit(Limit),
}

/// A limit that was reached, and its value for this function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// See [`Limits::steps`].
    Steps(u64),
    /// See [`Limits::records`].
    Records(u64),
    /// One side runs ahead of the other by a chain of pure instructions that is longer than this.
    /// A chain that grows round a loop gets there.
    Depth(u32),
}

/// How much a proof may cost, beyond what the *size* of the job allows it: the number of
/// statements and of lanes that the two functions name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Time, in steps of some nanoseconds. Each unit of size adds 256. The default is
    /// 2<sup>27</sup>.
    pub steps: u64,
    /// Memory, in records of up to about 50 bytes. The highest number of a cell or a block counts
    /// against it too. Each unit of size adds 16, up to 2<sup>28</sup> in all. The default is
    /// 2<sup>22</sup>.
    pub records: u64,
}

/// Leaves the two top bits of a 32-bit number free, for `Value`.
pub(crate) const MOST_RECORDS: u64 = 1 << 28;

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 1 << 27, records: 1 << 22 }
    }
}

impl Limits {
    pub(crate) fn for_size(self, size: u64) -> Self {
        let records = self.records.saturating_add(16 * size).min(MOST_RECORDS);
        Self { steps: self.steps.saturating_add(256 * size), records }
    }
}
