//! Values that have to change their location at once.

use crate::allocate::Gap;
use crate::code::Edit;
use crate::ir::Inst;
use crate::target::Loc;

/// Where a variable's value can be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    At(Loc),
    Constant(u64),
}

impl Home {
    pub fn loc(self) -> Option<Loc> {
        match self {
            Self::At(loc) => Some(loc),
            Self::Constant(_) => None,
        }
    }

    pub fn loc_or_none(self) -> Loc {
        self.loc().unwrap_or(Loc::NONE)
    }

    pub fn load_into(self, to: Loc) -> Edit {
        match self {
            Self::At(from) => Edit::Move { to, from },
            Self::Constant(bits) => Edit::Const { to, bits },
        }
    }
}

/// One part of a parallel copy.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub to: Loc,
    pub from: Home,
    pub class: usize,
}

/// What a parallel copy is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It is a copy of the function.
    Renaming,
    /// It brings the uses of this instruction from their homes.
    Operands(Inst),
    /// It takes the results of this instruction to their homes.
    Results(Inst),
    /// It joins the homes at the two ends of an edge.
    Edge,
}

#[derive(Clone)]
pub struct ParallelCopy {
    pub gap: Gap,
    pub purpose: Purpose,
    pub transfers: Vec<Transfer>,
}
