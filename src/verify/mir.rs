//! A machine function as LLVM prints it. All text is borrowed from the dump.

use std::ops::Range;

#[derive(Default)]
pub struct Function<'a> {
    /// The sizes of the frame's objects, by their numbers.
    pub frame: Vec<u32>,
    /// The entries of the constant pool.
    pub constants: Vec<&'a str>,
    pub blocks: Vec<Block<'a>>,
    pub insts: Vec<Inst<'a>>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Default)]
pub struct Block<'a> {
    pub number: u32,
    pub is_landing_pad: bool,
    pub successors: Vec<u32>,
    /// The registers that are live into it, with commas between them.
    pub live_ins: &'a str,
    pub insts: Range<usize>,
}

#[derive(Clone)]
pub struct Inst<'a> {
    /// The whole of it, without its index.
    pub text: &'a str,
    pub opcode: &'a str,
    pub operands: Range<usize>,
    /// What follows `::`.
    pub memory: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand<'a> {
    Register(Register<'a>),
    /// `%stack.N`, with its text.
    Frame(u32, &'a str),
    /// The registers that a call preserves.
    Mask(&'a str),
    /// A number, a symbol, a block, `$noreg`, or anything else that allocation leaves alone.
    Other(&'a str),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Register<'a> {
    /// Its number, if it is virtual.
    pub number: Option<u32>,
    /// The class of a virtual register, and the name of a physical one.
    pub name: &'a str,
    pub sub_register: &'a str,
    /// The position of the def that this use is tied to.
    pub tie: Option<u16>,
    pub is_def: bool,
    pub is_implicit: bool,
    pub is_undef: bool,
    pub is_early: bool,
    pub is_dead: bool,
}

impl<'a> Function<'a> {
    pub fn operands(&self, inst: usize) -> &[Operand<'a>] {
        &self.operands[self.insts[inst].operands.clone()]
    }
}

impl<'a> Inst<'a> {
    /// The file, line and column, if it has debug information.
    pub fn source_place(&self) -> Option<&'a str> {
        let place = self.text.rsplit_once("; ").filter(|_| self.text.contains("debug-location"))?.1;
        place.split(" @[").next()
    }

    /// The instruction without its debug information.
    pub fn without_place(&self) -> &'a str {
        let end = [", debug-", " debug-", " :: "].iter().filter_map(|it| self.text.find(it)).min();
        &self.text[..end.unwrap_or(self.text.len())]
    }
}

impl<'a> Operand<'a> {
    pub fn register(&self) -> Option<&Register<'a>> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }

    /// Empty for a register.
    pub fn text(&self) -> &'a str {
        match *self {
            Self::Register(_) => "",
            Self::Frame(_, text) | Self::Mask(text) | Self::Other(text) => text,
        }
    }

    pub fn is_implicit(&self) -> bool {
        self.register().is_some_and(|it| it.is_implicit)
    }

    pub fn block(&self) -> Option<u32> {
        self.text().strip_prefix("%bb.")?.split('.').next()?.parse().ok()
    }
}

impl std::fmt::Display for Register<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.number, self.sub_register) {
            (None, _) => write!(f, "${}", self.name),
            (Some(number), "") => write!(f, "%{number}"),
            (Some(number), part) => write!(f, "%{number}.{part}"),
        }
    }
}
