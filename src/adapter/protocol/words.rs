//! The strings of the protocol that stand for something else.

use crate::ir::{Constraint, Op, Time, Type};
use crate::target::{Loc, Reg};
use rustc_hash::FxHashMap;
use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};
use serde::{Serialize, Serializer};
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::sync::LazyLock;

/// What a pointer points to is of no concern to an allocator.
pub const TYPES: [(&str, Type); 5] = [
    ("int", Type::INT),
    ("bool", Type::BOOL),
    ("float", Type::FLOAT),
    ("char", Type::CHAR),
    ("ptr", Type { pointers: 1, ..Type::INT }),
];

pub trait Spelled: Copy {
    /// For the message about a word that is none of these.
    const EXPECTED: &str;

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error>;

    fn read(word: &str) -> Option<Self>;
}

/// A value that goes as a string.
#[derive(Clone, Copy)]
pub struct Word<T>(pub T);

impl<T: Spelled> Serialize for Word<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.spell(to)
    }
}

impl<'de, T: Spelled> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(WordVisitor(PhantomData))
    }
}

struct WordVisitor<T>(PhantomData<T>);

impl<T: Spelled> Visitor<'_> for WordVisitor<T> {
    type Value = Word<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Word<T>, E> {
        T::read(word).map(Word).ok_or_else(|| E::invalid_value(Unexpected::Str(word), &self))
    }
}

/// Unlike `parse`, it takes no sign.
fn decimal<T: FromStr>(digits: &str) -> Option<T> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

/// A constant goes as a string, since many languages round a large number.
impl Spelled for u64 {
    const EXPECTED: &str = "64 unsigned bits, as a decimal string";

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&self)
    }

    fn read(word: &str) -> Option<Self> {
        decimal(word)
    }
}

/// It is `R` and its number, whatever the machine calls it.
impl Spelled for Reg {
    const EXPECTED: &str = "a register from R0 to R63";

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error> {
        Loc::from(self).spell(to)
    }

    fn read(word: &str) -> Option<Self> {
        decimal(word.strip_prefix('R')?).filter(|&index| index < Reg::LIMIT).map(Reg::new)
    }
}

impl Spelled for Loc {
    const EXPECTED: &str = "a register from R0 to R63, or a slot such as S7";

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{self:?}"))
    }

    fn read(word: &str) -> Option<Self> {
        match word.strip_prefix('S') {
            Some(digits) => decimal(digits).map(Loc::slot),
            None => Reg::read(word).map(Loc::from),
        }
    }
}

impl Spelled for Type {
    const EXPECTED: &str = "a type";

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(TYPES.iter().find(|row| row.1 == self).map_or("ptr", |row| row.0))
    }

    fn read(word: &str) -> Option<Self> {
        TYPES.iter().find(|row| row.0 == word).map(|row| row.1)
    }
}

/// Program text spells both kinds of copy alike, and an allocator must tell them apart.
fn op_name(op: Op) -> &'static str {
    if op == Op::Copy { "copy" } else { op.name() }
}

impl Spelled for Op {
    const EXPECTED: &str = "an operation";

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(op_name(self))
    }

    fn read(word: &str) -> Option<Self> {
        static OPS: LazyLock<FxHashMap<&str, Op>> = LazyLock::new(|| {
            let all = Op::nameable().chain([Op::Entry, Op::Undef, Op::PinnedCopy]);
            all.map(|op| (op_name(op), op)).collect()
        });
        OPS.get(word).copied()
    }
}

impl Spelled for Constraint {
    const EXPECTED: &str = "a constraint";

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Register => to.serialize_str("reg"),
            Self::Any => to.serialize_str("any"),
            Self::Stack => to.serialize_str("stack"),
            Self::Fixed(reg) => reg.spell(to),
            Self::Limit(n) => to.collect_str(&format_args!("limit {n}")),
            Self::Tie(position) => to.collect_str(&format_args!("tie {position}")),
        }
    }

    fn read(word: &str) -> Option<Self> {
        match word {
            "reg" => Some(Self::Register),
            "any" => Some(Self::Any),
            "stack" => Some(Self::Stack),
            _ if let Some(n) = word.strip_prefix("limit ") => decimal(n).map(Self::Limit),
            _ if let Some(position) = word.strip_prefix("tie ") => decimal(position).map(Self::Tie),
            _ => Reg::read(word).map(Self::Fixed),
        }
    }
}

impl Spelled for Time {
    const EXPECTED: &str = "early or late";

    fn spell<S: Serializer>(self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(if self == Self::Early { "early" } else { "late" })
    }

    fn read(word: &str) -> Option<Self> {
        match word {
            "early" => Some(Self::Early),
            "late" => Some(Self::Late),
            _ => None,
        }
    }
}
