//! Live-range splitting: choosing boundaries, and giving each side of one its own name.

mod cutter;
mod point;
mod policy;

pub use cutter::{Cutter, Job};
pub use point::{Point, Site, parse_points};
pub use policy::{Chooser, Policy, Survey};

use crate::analysis::Cfg;
use crate::ir::{Block, Draft, Function, Var};
use serde::{Deserialize, Serialize};

/// A live-range splitter under test, which runs in front of the built-in allocators.
pub trait Splitter {
    /// Renames operands, and adds copies ([`DraftInst::copy`](crate::ir::DraftInst::copy)) and
    /// adapter blocks ([`Draft::add_adapter`]). All other instructions stay, in their order.
    fn split(&mut self, function: &mut Draft);
}

/// Where adapter blocks stand in the function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// Right after the block that the edge leaves.
    #[default]
    InPlace,
    /// After all other blocks, which stretches the intervals of `linear`.
    AtEnd,
}

impl Layout {
    pub const ALL: [(Self, &str); 2] = [(Self::InPlace, "in-place"), (Self::AtEnd, "at-end")];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|row| row.1 == name);
        found
            .map(|row| row.0)
            .ok_or_else(|| crate::spelling::unknown("layout", name, Self::ALL.map(|row| row.1)))
    }
}

/// A variable that is live into the target of an edge on which it is split.
pub struct Handover<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub from: Block,
    pub successor: usize,
    pub to: Block,
    pub var: Var,
    /// Its position among the variables live into `to`.
    pub position: usize,
}

/// The seam of the splitter: a planted fault tells which handovers an edge's copy includes.
pub type HandsOn = fn(&Handover) -> bool;
