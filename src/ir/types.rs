//! The types of values. Every value is 64 bits; its type decides its register class and its text.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A type without pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Scalar {
    /// A wrapping two's-complement integer.
    Int,
    /// 0 or 1.
    Bool,
    /// An IEEE 754 double.
    Float,
    /// A Unicode scalar value.
    Char,
}

impl Scalar {
    pub(crate) const NAMES: [(&str, Scalar); 4] =
        [("int", Self::Int), ("bool", Self::Bool), ("float", Self::Float), ("char", Self::Char)];
}

/// A scalar behind zero or more pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    /// What the innermost pointer points to.
    pub scalar: Scalar,
    /// How many `ptr<…>` surround the scalar.
    pub pointers: u8,
}

impl Type {
    /// `int`
    pub const INT: Self = Self::of(Scalar::Int);
    /// `bool`
    pub const BOOL: Self = Self::of(Scalar::Bool);
    /// `float`
    pub const FLOAT: Self = Self::of(Scalar::Float);
    /// `char`
    pub const CHAR: Self = Self::of(Scalar::Char);

    pub(crate) const fn of(scalar: Scalar) -> Self {
        Self { scalar, pointers: 0 }
    }

    pub(crate) fn pointee(self) -> Option<Self> {
        Some(Self { pointers: self.pointers.checked_sub(1)?, ..self })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let depth = self.pointers.into();
        let name = Scalar::NAMES[self.scalar as usize].0;
        write!(f, "{}{name}{}", "ptr<".repeat(depth), ">".repeat(depth))
    }
}
