//! What each operation computes and prints. The interpreter and the machine share it.

use crate::ir::{Binary, Scalar, Type, Unary};
use std::io::{self, Write};

/// A run-time error of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trap {
    #[error("division by zero")]
    DivisionByZero,
    #[error("this number is not a character")]
    NotACharacter,
    #[error("`alloc` needs a positive size")]
    EmptyAllocation,
    #[error("this pointer is outside its allocation, or the allocation was freed")]
    BadPointer,
    #[error("`free` needs the start of an allocation that is not yet freed")]
    BadFree,
    #[error("this loads from memory that was never stored to")]
    UnwrittenMemory,
    #[error("the function ends here without returning a value")]
    NoResult,
    #[error("this returns a value from a void function; write the function's result type")]
    ResultOfVoid,
    #[error("memory that this allocates is not freed when the program ends")]
    Leak,
}

#[inline]
pub fn binary(op: Binary, a: u64, b: u64) -> Result<u64, Trap> {
    use Binary::*;
    let (int_a, int_b, float_a, float_b) =
        (a as i64, b as i64, f64::from_bits(a), f64::from_bits(b));
    // Processors differ in the bits of a NaN, and a fixture must replay the same on all of them.
    let float = |value: f64| if value.is_nan() { f64::NAN } else { value }.to_bits();
    Ok(match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div if b == 0 => return Err(Trap::DivisionByZero),
        Div => int_a.wrapping_div(int_b) as u64,
        Eq | CharEq => (a == b).into(),
        Lt | CharLt => (int_a < int_b).into(),
        Gt | CharGt => (int_a > int_b).into(),
        Le | CharLe => (int_a <= int_b).into(),
        Ge | CharGe => (int_a >= int_b).into(),
        And => a & b,
        Or => a | b,
        FloatAdd => float(float_a + float_b),
        FloatSub => float(float_a - float_b),
        FloatMul => float(float_a * float_b),
        FloatDiv => float(float_a / float_b),
        FloatEq => (float_a == float_b).into(),
        FloatLt => (float_a < float_b).into(),
        FloatGt => (float_a > float_b).into(),
        FloatLe => (float_a <= float_b).into(),
        FloatGe => (float_a >= float_b).into(),
    })
}

pub fn unary(op: Unary, a: u64) -> Result<u64, Trap> {
    match op {
        Unary::Not => Ok((a == 0).into()),
        Unary::IntToChar => character(a).map(u64::from).ok_or(Trap::NotACharacter),
        Unary::CharToInt | Unary::FloatToBits | Unary::BitsToFloat => Ok(a),
    }
}

fn character(bits: u64) -> Option<char> {
    char::from_u32(bits.try_into().ok()?)
}

/// One round of `mix`. It is a bijection of either argument, and does not commute.
#[inline]
pub fn stir(state: u64, value: u64) -> u64 {
    let product = (state.rotate_left(23) ^ value)
        .wrapping_add(0x632b_e59b_d9b4_e019)
        .wrapping_mul(0xd134_2543_de82_ef95);
    product ^ product >> 32
}

/// Result `index` of a `mix` whose inputs were stirred into `state`, as a value of its type.
#[inline]
pub fn mixed(state: u64, index: usize, ty: Type) -> u64 {
    let hash = stir(state, index as u64);
    match ty.scalar {
        Scalar::Int => hash,
        Scalar::Bool => hash & 1,
        Scalar::Float => ((hash >> 11) as f64 / (1u64 << 43) as f64).to_bits(),
        Scalar::Char => u64::from(b'a') + hash % 26,
    }
}

/// A piece of a program's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Printed {
    Value(Type, u64),
    Space,
    Newline,
}

impl Printed {
    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        let (ty, bits) = match self {
            Self::Space => return out.write_all(b" "),
            Self::Newline => return out.write_all(b"\n"),
            Self::Value(ty, bits) => (ty, bits),
        };
        match ty.scalar {
            _ if ty.pointers > 0 => write!(out, "ptr({}{:+})", bits >> 32, bits as i32),
            Scalar::Int => write!(out, "{}", bits as i64),
            Scalar::Bool => write!(out, "{}", bits != 0),
            Scalar::Char => {
                write!(out, "{}", character(bits).unwrap_or(char::REPLACEMENT_CHARACTER))
            }
            Scalar::Float => write_float(f64::from_bits(bits), out),
        }
    }
}

fn write_float(value: f64, out: &mut impl Write) -> io::Result<()> {
    if value.is_infinite() {
        write!(out, "{}Infinity", if value < 0.0 { "-" } else { "" })
    } else if value != 0.0 && value.abs().log10().abs() >= 10.0 {
        let text = format!("{value:.17e}");
        write!(out, "{}", if text.contains("e-") { text } else { text.replace('e', "e+") })
    } else {
        write!(out, "{value:.17}")
    }
}
