//! The operations, their spelling and their types.

use super::{Func, Type};
use serde::{Deserialize, Serialize};

macro_rules! operations {
    ($(#[$doc:meta])* $kind:ident { $($name:ident $text:literal $input:ident -> $result:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $kind { $(#[doc = concat!("`", $text, "`")] $name,)* }

        impl $kind {
            const ALL: &[Self] = &[$(Self::$name,)*];

            fn name(self) -> &'static str {
                match self { $(Self::$name => $text,)* }
            }

            /// The type of each input, and of the result.
            pub(crate) fn signature(self) -> (Type, Type) {
                match self { $(Self::$name => (Type::$input, Type::$result),)* }
            }
        }
    };
}

operations! {
    /// An operation on two values of one type.
    Binary {
        Add "add" INT -> INT,
        Sub "sub" INT -> INT,
        Mul "mul" INT -> INT,
        Div "div" INT -> INT,
        Eq "eq" INT -> BOOL,
        Lt "lt" INT -> BOOL,
        Gt "gt" INT -> BOOL,
        Le "le" INT -> BOOL,
        Ge "ge" INT -> BOOL,
        And "and" BOOL -> BOOL,
        Or "or" BOOL -> BOOL,
        FloatAdd "fadd" FLOAT -> FLOAT,
        FloatSub "fsub" FLOAT -> FLOAT,
        FloatMul "fmul" FLOAT -> FLOAT,
        FloatDiv "fdiv" FLOAT -> FLOAT,
        FloatEq "feq" FLOAT -> BOOL,
        FloatLt "flt" FLOAT -> BOOL,
        FloatGt "fgt" FLOAT -> BOOL,
        FloatLe "fle" FLOAT -> BOOL,
        FloatGe "fge" FLOAT -> BOOL,
        CharEq "ceq" CHAR -> BOOL,
        CharLt "clt" CHAR -> BOOL,
        CharGt "cgt" CHAR -> BOOL,
        CharLe "cle" CHAR -> BOOL,
        CharGe "cge" CHAR -> BOOL,
    }
}

operations! {
    /// An operation on one value.
    Unary {
        Not "not" BOOL -> BOOL,
        CharToInt "char2int" CHAR -> INT,
        IntToChar "int2char" INT -> CHAR,
        FloatToBits "float2bits" FLOAT -> INT,
        BitsToFloat "bits2float" INT -> FLOAT,
    }
}

/// What an instruction does. An allocator needs to know only copies and terminators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Op {
    /// The prologue: the first instruction of a function, which defines its parameters.
    Entry,
    /// Defines variables that some path reads before it writes them. Any location will do.
    Undef,
    /// Defines a variable as these bits. An allocator may drop it and load the bits where needed.
    Const(u64),
    /// A parallel copy: def `i` gets the value of use `i`. It is not part of target code, so the
    /// allocator emits whatever moves it needs.
    Copy,
    /// An `id` with constraints or clobbers, which makes it an instruction like any other.
    PinnedCopy,
    /// Defines order-sensitive hashes of all its uses.
    Mix,
    /// Arithmetic, logic or comparison.
    Binary(Binary),
    /// Negation or conversion.
    Unary(Unary),
    /// `alloc`
    Alloc,
    /// `free`
    Free,
    /// `load`
    Load,
    /// `store`
    Store,
    /// `ptradd`
    PointerAdd,
    /// `print`
    Print,
    /// `nop`
    Nop,
    /// A call, whose operands and clobbers follow the machine's convention.
    Call(Func),
    /// A call that ends its block. Its result picks the successor as in [`Op::Switch`].
    Invoke(Func),
    /// Goes to the only successor.
    Jump,
    /// Goes to the first successor if its use is true, else to the second.
    Branch,
    /// Goes to the successor that its first use picks, modulo their number. Defines like `mix`.
    Switch,
    /// Leaves the function.
    Return,
}

impl Op {
    /// Every operation that program text can name, with placeholders for what it carries.
    pub(crate) fn nameable() -> impl Iterator<Item = Op> {
        use Op::*;
        let callee = Func::new(0);
        [Const(0), Copy, Mix, Print, Call(callee), Jump, Branch, Return, Switch, Invoke(callee)]
            .into_iter()
            .chain(self::Binary::ALL.iter().copied().map(Binary))
            .chain(self::Unary::ALL.iter().copied().map(Unary))
            .chain([Alloc, Free, Load, Store, PointerAdd, Nop])
    }

    /// The operation as program text spells it.
    pub fn name(self) -> &'static str {
        match self {
            Op::Entry => "entry",
            Op::Undef => "undef",
            Op::Const(_) => "const",
            Op::Copy | Op::PinnedCopy => "id",
            Op::Mix => "mix",
            Op::Binary(op) => op.name(),
            Op::Unary(op) => op.name(),
            Op::Alloc => "alloc",
            Op::Free => "free",
            Op::Load => "load",
            Op::Store => "store",
            Op::PointerAdd => "ptradd",
            Op::Print => "print",
            Op::Nop => "nop",
            Op::Call(_) => "call",
            Op::Invoke(_) => "invoke",
            Op::Jump => "jmp",
            Op::Branch => "br",
            Op::Switch => "switch",
            Op::Return => "ret",
        }
    }

    /// Whether it ends a block.
    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Invoke(_) | Op::Jump | Op::Branch | Op::Switch | Op::Return)
    }

    /// The function that it calls.
    pub fn callee(self) -> Option<Func> {
        match self {
            Op::Call(callee) | Op::Invoke(callee) => Some(callee),
            _ => None,
        }
    }

    pub(crate) fn callee_mut(&mut self) -> Option<&mut Func> {
        match self {
            Op::Call(callee) | Op::Invoke(callee) => Some(callee),
            _ => None,
        }
    }

    /// Whether target code must hold it, once and in order. Only these instructions burn fuel.
    pub(crate) fn must_run(self) -> bool {
        !matches!(self, Op::Const(_) | Op::Copy | Op::Undef)
    }

    /// Whether all that it does is to compute results, which cannot fail.
    pub(crate) fn is_pure(self) -> bool {
        match self {
            Op::Binary(op) => op != Binary::Div,
            Op::Unary(op) => op != Unary::IntToChar,
            op => matches!(op, Op::Mix | Op::PointerAdd | Op::PinnedCopy),
        }
    }

    /// Whether the calling convention, not the program, constrains its operands.
    pub(crate) fn follows_convention(self) -> bool {
        matches!(self, Op::Entry | Op::Call(_) | Op::Invoke(_) | Op::Return)
    }
}
