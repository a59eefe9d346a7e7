//! What is drawn once for a program, and once for each of its functions.

use crate::features::Features;
use crate::ir::Type;
use smallvec::SmallVec;

/// What the theme decides for a whole program.
pub struct Style {
    pub features: Features,
    pub pool: usize,
    pub longest_block: usize,
    /// One instruction in this many gets attributes.
    pub attribute_odds: usize,
    /// Whether the constant 1 is defined once for the function, or wherever it is needed.
    pub keeps_one: bool,
    pub crowd: usize,
}

#[derive(Default)]
pub struct Signature {
    pub parameters: SmallVec<[Type; 8]>,
    pub result: Option<Type>,
    /// Whether the first parameter counts: for `main` an entry loop, for the others a recursion.
    pub has_counter: bool,
    /// About how many instructions the function gets.
    pub size: usize,
}
