//! The mistakes of a caller.

/// How input is malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Defect {
    /// A function has no block, a block has no end, or a statement is in no block.
    Layout,
    /// Two blocks have the same number.
    RepeatedBlock,
    /// No block has the number that an edge, a jump or a question names.
    UnknownBlock,
    /// An edge follows neither an opaque instruction nor another edge.
    StrayEdge,
    /// A location has no cells, or is a list that the machine does not have.
    Location,
    /// The ends of a move, or the two locations of a question, differ in width.
    Widths,
    /// An operand, a constraint or a property of an edge is on a statement that cannot have it.
    OutOfPlace,
    /// A number names no operand, or no result where it has to.
    UnknownOperand,
    /// The machine has no such list for that many operands, or the list itself is malformed.
    Choices,
}
