//! A mistake at a place in a text.

use std::ops::Range;

/// What is wrong with some text, and where.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct TextError {
    /// What is wrong.
    pub message: String,
    /// The bytes of the text to blame.
    pub span: Range<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    #[error(transparent)]
    Unreadable(#[from] TextError),
    /// It runs something that the source does not have, so there is nothing to line it up with.
    #[error(transparent)]
    Foreign(TextError),
}
