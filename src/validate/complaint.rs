//! A rule that an instruction breaks.

/// A complaint about an instruction, or about one of its operands.
pub type Complaint = (Option<usize>, String);
