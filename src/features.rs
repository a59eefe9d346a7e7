//! The named shapes that the generator can make, and that an allocator can declare unsupported.

use crate::ir::{Constraint, Op, Operand};
use crate::spelling::unknown;
use crate::target::Machine;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::ops::{BitAnd, BitOr, Sub};

macro_rules! features {
    ($($variant:ident $name:literal $per_mille:literal [$($needs:ident)*] $meaning:literal,)*) => {
        /// One shape of program or machine.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Feature { $(#[doc = $meaning] #[serde(rename = $name)] $variant,)* }

        /// Each feature's name, how many cases in 1,000 draw it, what it builds on, and its meaning.
        const TABLE: &[(Feature, &str, usize, Features, &str)] =
            &[$((Feature::$variant, $name, $per_mille, Features(0 $(| 1 << Feature::$needs as u64)*), $meaning),)*];
    };
}

// A feature stands after all that it builds on.
features! {
    Branches "branches" 920 [] "Blocks with several successors, and critical edges",
    Loops "loops" 700 [Branches] "Nested, self and multi-exit loops",
    Layout "layout" 450 [] "Blocks laid out before a block that leads to them",
    Irreducible "irreducible" 450 [Loops Layout] "Loops with several entries",
    Switches "switches" 400 [Branches] "Blocks with more than two successors",
    DuplicateEdges "duplicate-edges" 300 [Branches] "The same target twice",
    EmptyBlocks "empty-blocks" 400 [] "Blocks that only jump",
    EntryLoop "entry-loop" 150 [Loops] "An entry that is a loop header",
    Returns "several-returns" 300 [Branches] "More than one return",
    ColdBlocks "cold-blocks" 300 [] "Blocks marked `[cold]`",
    Unreachable "unreachable" 80 [Branches] "Code that no path reaches",
    Undefined "undefined" 120 [Branches] "Variables that some path reads before it writes them",
    Copies "copies" 700 [] "Copies, chains of them, and swaps through a temporary",
    ParallelCopies "parallel-copies" 750 [Copies] "Swaps, rotations and fan-out in one instruction",
    Calls "calls" 550 [] "Calls, with values live across them",
    ManyArguments "many-arguments" 350 [] "More arguments than argument registers",
    Recursion "recursion" 300 [Calls Branches] "Functions that call themselves",
    Floats "floats" 300 [] "Values of type `float`",
    RepeatedUses "repeated-uses" 600 [] "One variable used several times by one instruction",
    MultipleDefs "multiple-defs" 450 [] "Instructions with several results",
    AnyUses "any-uses" 450 [] "Uses that may be in a register or a slot",
    AnyDefs "any-defs" 300 [] "Defs that may be in a register or a slot",
    StackUses "stack-uses" 200 [] "Uses that must be in a slot",
    RepeatedStackUses "repeated-stack-uses" 600 [StackUses RepeatedUses] "A stack use beside another use of the same value",
    StackDefs "stack-defs" 200 [] "Defs that must be in a slot",
    FixedUses "fixed-uses" 280 [] "Uses in one fixed register",
    FixedDefs "fixed-defs" 280 [] "Defs in one fixed register",
    Limits "limits" 180 [] "Operands in one of the first n registers",
    UnevenLimits "uneven-limits" 500 [Limits] "Limits that are not a power of two",
    Ties "ties" 280 [] "Defs in the register of a use",
    SeveralTies "several-ties" 600 [Ties MultipleDefs] "Several ties in one instruction",
    ConstrainedTies "constrained-ties" 750 [Ties] "Ties to a use that is fixed or limited",
    TightTies "tight-ties" 750 [Ties] "Ties that fit only because the other uses are early",
    EarlyDefs "early-defs" 250 [] "Defs that share no location with a use",
    LateUses "late-uses" 250 [] "Uses that share no location with a def or a clobber",
    Clobbers "clobbers" 280 [] "Clobbers on instructions that are not calls",
    TerminatorUses "terminator-uses" 350 [] "Terminators with several uses, or with constraints on them",
    TerminatorDefs "terminator-defs" 300 [] "Terminators with results",
    TerminatorRegisterDefs "terminator-register-defs" 850 [TerminatorDefs] "Results of terminators in a free or a tied register",
    TerminatorClobbers "terminator-clobbers" 500 [Clobbers] "Terminators with clobbers",
    TerminatorCalls "terminator-calls" 300 [Calls] "Calls that end their block (`invoke`)",
    Large "large" 5 [] "More than 64, and sometimes 256, live values, operands, blocks or slots",
    Classes "classes" 500 [] "Machines with several register classes",
    WideSlots "wide-slots" 400 [] "Machines with values of two slot cells",
    Scratch "scratch" 300 [] "Machines with a scratch register",
}

impl Feature {
    /// Its name on the command line, in fixtures and in the protocol.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// What it is.
    pub fn meaning(self) -> &'static str {
        TABLE[self as usize].4
    }

    /// The feature that a constraint is, unless it is the default or needs no support.
    pub(crate) fn of_constraint(op: Op, constraint: Constraint, is_def: bool) -> Option<Self> {
        let either = |def, read| Some(if is_def { def } else { read });
        match constraint {
            _ if constraint == Operand::default_constraint(op) => None,
            Constraint::Register => None,
            Constraint::Any => either(Self::AnyDefs, Self::AnyUses),
            Constraint::Stack => either(Self::StackDefs, Self::StackUses),
            Constraint::Fixed(_) => either(Self::FixedDefs, Self::FixedUses),
            Constraint::Limit(_) => Some(Self::Limits),
            Constraint::Tie(_) => Some(Self::Ties),
        }
    }
}

/// A name that no [`Feature`] has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", unknown("feature", .0, TABLE.iter().map(|row| row.1)))]
pub struct UnknownFeature(pub String);

impl std::str::FromStr for Feature {
    type Err = UnknownFeature;

    fn from_str(name: &str) -> Result<Self, UnknownFeature> {
        let found = TABLE.iter().find(|row| row.1 == name);
        found.map(|row| row.0).ok_or_else(|| UnknownFeature(name.into()))
    }
}

/// A set of features.
///
/// ```
/// use splitcheck::{Feature, Features};
/// let supported = Features::ALL - Feature::Ties - Feature::Limits;
/// assert!(supported.has(Feature::Loops) && !supported.has(Feature::Ties));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Feature>", into = "Vec<Feature>")]
pub struct Features(u64);

impl Features {
    /// Straight-line code on one class of registers.
    pub const NONE: Self = Self(0);
    /// Everything.
    pub const ALL: Self = Self((1 << TABLE.len()) - 1);
    /// Any control flow, copies and calls, with no constraints but those of the calling convention.
    pub const PLAIN: Self = {
        let plain = (1 << (Feature::RepeatedUses as u64 + 1)) - 1;
        Self(plain & !(1 << Feature::ManyArguments as u64))
    };
    pub(crate) const OF_MACHINES: Self =
        Self::of(&[Feature::Classes, Feature::WideSlots, Feature::Scratch]);

    /// The set of these features.
    pub const fn of(features: &[Feature]) -> Self {
        match features {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u64 | Self::of(rest).0),
        }
    }

    /// Whether `feature` is in the set.
    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u64 & 1 == 1
    }

    /// Whether it holds no feature.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The features, in the order of `splitcheck list features`.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        TABLE.iter().map(|row| row.0).filter(move |&feature| self.has(feature))
    }

    /// Adds `feature` if `is_present`, and never removes it.
    pub(crate) fn set(&mut self, feature: Feature, is_present: bool) {
        self.0 |= u64::from(is_present) << feature as u64;
    }

    /// Without the features that another of the set builds on.
    pub(crate) fn leaves(self) -> Self {
        self.iter().fold(self, |leaves, feature| leaves - TABLE[feature as usize].3)
    }

    /// Without the features that build on one that is not in the set.
    pub(crate) fn grounded(self) -> Self {
        self.keeping(|_| true)
    }

    /// Those that `keep` wants, given the chance in a thousand that a case has each, without any that
    /// builds on one that is left out.
    pub(crate) fn keeping(self, mut keep: impl FnMut(usize) -> bool) -> Self {
        let mut kept = Self::NONE;
        for &(feature, _, per_mille, needs, _) in TABLE {
            kept.set(feature, keep(per_mille) & self.has(feature) & (needs - kept).is_empty());
        }
        kept
    }

    /// The features that come of one instruction's using a variable several times.
    pub(crate) fn of_repeats(uses: &[Operand]) -> Self {
        let mut sorted: SmallVec<[Operand; 8]> = uses.into();
        sorted.sort_unstable_by_key(|read| read.var);
        let mut found = Self::NONE;
        for repeated in sorted.chunk_by(|a, b| a.var == b.var).filter(|alike| alike.len() > 1) {
            found.set(Feature::RepeatedUses, true);
            let has_stack_use = repeated.iter().any(|read| read.constraint == Constraint::Stack);
            found.set(Feature::RepeatedStackUses, has_stack_use);
        }
        found
    }

    pub(crate) fn of_machine(machine: &Machine) -> Self {
        let mut found = Self::NONE;
        found.set(Feature::Classes, machine.classes().len() > 1);
        found.set(Feature::WideSlots, machine.classes().iter().any(|class| class.slot_cells > 1));
        found.set(Feature::Scratch, !machine.scratch().is_empty());
        found
    }
}

impl From<Feature> for Features {
    fn from(feature: Feature) -> Self {
        Self::of(&[feature])
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self::NONE, |set, feature| set | feature)
    }
}

impl From<Vec<Feature>> for Features {
    fn from(features: Vec<Feature>) -> Self {
        features.into_iter().collect()
    }
}

impl From<Features> for Vec<Feature> {
    fn from(features: Features) -> Self {
        features.iter().collect()
    }
}

impl<T: Into<Features>> BitOr<T> for Features {
    type Output = Self;
    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Features>> BitAnd<T> for Features {
    type Output = Self;
    fn bitand(self, other: T) -> Self {
        Self(self.0 & other.into().0)
    }
}

impl<T: Into<Features>> Sub<T> for Features {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

/// The names, separated by commas, or `none`.
impl std::fmt::Display for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = self.iter().map(Feature::name).collect();
        f.pad(&if names.is_empty() { "none".into() } else { names.join(", ") })
    }
}

impl std::fmt::Debug for Features {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{{{self}}}")
    }
}
