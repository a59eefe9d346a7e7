//! The grammar that programs and target code share. Types and validity come afterwards.

mod operands;

use super::constants::RELOAD;
use super::error::TextError;
use super::lex::{Kind, Token, Tokens};
use super::ssa::Shadows;
use super::unsupported;
use super::value::{literal_type, parse_value};
use crate::ir::{Block, Func, Function, Op, Operand, Program, Type, Var, attribute_count};
use crate::spelling::unknown;
use crate::target::{Machine, RegSet};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The most instructions that one file may hold.
const INSTRUCTION_LIMIT: usize = 4_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Program,
    /// Variables are named like locations, and MOV, LD, ST, JMP and REMAT exist.
    TargetCode,
}

const TARGET_OPS: [(&str, Op); 5] = [
    ("MOV", Op::Copy),
    ("LD", Op::Copy),
    ("ST", Op::Copy),
    ("JMP", Op::Jump),
    (RELOAD, Op::Const(0)),
];

const SSA_COPIES: [(&str, Op); 2] = [("set", Op::Copy), ("get", Op::Copy)];

pub const NO_COPIES: &str = "target code has no copies: write MOV, LD or ST";

/// What the text said about a function, beyond the function itself.
#[derive(Clone, Debug, Default)]
pub struct Syntax {
    pub inst_spans: Vec<Range<usize>>,
    pub operand_spans: Vec<Range<usize>>,
    /// For each operand, the type that was written on it or that its literal has.
    pub stated_types: Vec<Option<Type>>,
}

pub struct Parsed {
    pub program: Program,
    pub syntax: Vec<Syntax>,
    /// Whether some parameter or result of an instruction has no type written on it.
    pub omits_types: bool,
}

struct Statement<'a> {
    op: Op,
    defs: usize,
    clobbers: RegSet,
    labels: Vec<Token<'a>>,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    machine: &'a Machine,
    ops: FxHashMap<&'static str, Op>,
    instructions: usize,
    /// Every mention of a function. Until the end, a call's `Func` is an index here.
    callees: Vec<Token<'a>>,
    function: Function,
    syntax: Syntax,
    vars: FxHashMap<&'a str, Var>,
    shadows: Shadows<'a>,
    omits_types: bool,
    operands: Vec<Operand>,
}

/// The blocks of the function being read. Until its end, a target is an index into `jumps`.
#[derive(Default)]
struct Blocks<'a> {
    labels: FxHashMap<&'a str, Block>,
    jumps: Vec<Token<'a>>,
    /// The label and coldness of the block that has not ended yet.
    open: Option<(&'a str, bool)>,
}

pub fn parse(text: &str, machine: &Machine, dialect: Dialect) -> Result<Parsed, TextError> {
    refuse_early(text)?;
    let mut ops: FxHashMap<_, _> =
        Op::nameable().chain([Op::Undef]).map(|op| (op.name(), op)).collect();
    match dialect {
        Dialect::Program => ops.extend(SSA_COPIES),
        Dialect::TargetCode => ops.extend(TARGET_OPS),
    }
    let mut parser = Parser {
        tokens: Tokens::new(text)?,
        machine,
        ops,
        instructions: 0,
        callees: Vec::new(),
        function: Function::default(),
        syntax: Syntax::default(),
        vars: FxHashMap::default(),
        shadows: Shadows::default(),
        omits_types: false,
        operands: Vec::new(),
    };
    let (mut functions, mut syntax, mut ids) = (Vec::new(), Vec::new(), FxHashMap::default());
    while parser.tokens.next.kind != Kind::End {
        let name = parser.function()?;
        if ids.insert(name.without_sigil(), Func::new(functions.len())).is_some() {
            return Err(name.error(format!("`{}` is defined twice", name.text)));
        }
        functions.push(std::mem::take(&mut parser.function));
        syntax.push(std::mem::take(&mut parser.syntax));
    }
    let insts = functions.iter_mut().flat_map(|function| &mut function.insts);
    for callee in insts.filter_map(|inst| inst.op.callee_mut()) {
        *callee = resolve(&ids, parser.callees[callee.index()], "function")?;
    }
    let Some(&main) = ids.get("main") else {
        let span = syntax.first().map_or(0..0, |first| first.inst_spans[0].clone());
        return Err(TextError { message: "there is no `@main` function".into(), span });
    };
    Ok(Parsed {
        program: Program { functions: functions.into(), main },
        syntax,
        omits_types: parser.omits_types,
    })
}

/// The error for what stands where a function should start.
pub fn expected_function(found: Token) -> TextError {
    match found.text {
        "struct" => found.error(unsupported::structs(found.text)),
        "from" => found.error("a fixture and target code stand alone: they cannot import"),
        _ => found.expected("a function, such as `@main { … }`"),
    }
}

fn unknown_operation<'a>(name: Token, known: impl Iterator<Item = &'a str>) -> TextError {
    name.error(match unsupported::operation(name.text) {
        Some(message) => message,
        None if SSA_COPIES.iter().any(|copy| copy.0 == name.text) => NO_COPIES.into(),
        None => unknown("operation", name.text, known),
    })
}

fn too_many_instructions(span: Range<usize>) -> TextError {
    TextError { message: format!("a file holds at most {INSTRUCTION_LIMIT} instructions"), span }
}

/// Counting semicolons is far quicker than parsing up to the limit.
fn refuse_early(text: &str) -> Result<(), TextError> {
    let mut is_comment = false;
    let mut ends = text.bytes().enumerate().filter(|&(_, byte)| {
        is_comment = byte == b'#' || (is_comment && byte != b'\n' && byte != b'\r');
        byte == b';' && !is_comment
    });
    ends.nth(INSTRUCTION_LIMIT).map_or(Ok(()), |(at, _)| Err(too_many_instructions(at..at + 1)))
}

fn resolve<T: Copy>(known: &FxHashMap<&str, T>, token: Token, what: &str) -> Result<T, TextError> {
    let name = token.without_sigil();
    known.get(name).copied().ok_or_else(|| token.error(unknown(what, name, known.keys().copied())))
}

impl<'a> Parser<'a> {
    fn function(&mut self) -> Result<Token<'a>, TextError> {
        let name = self.header()?;
        let mut blocks = Blocks { open: Some(("", false)), ..Blocks::default() };
        if self.tokens.next.kind == Kind::Label && !self.first_label_is_a_target()? {
            blocks.open = None;
        }
        while self.tokens.next.text != "}" {
            if self.tokens.next.kind == Kind::Label {
                self.label(&mut blocks)?;
                continue;
            }
            let start = self.tokens.next.start;
            let statement = self.statement()?;
            self.push(&statement, start..self.tokens.taken_end)?;
            blocks.open.get_or_insert(("", false));
            if statement.op.is_terminator() {
                self.end_block(&mut blocks, statement.labels);
            }
        }
        let brace = self.tokens.take()?;
        if blocks.open.is_some() {
            self.push_implied(Op::Return, brace.span())?;
            self.end_block(&mut blocks, Vec::new());
        }
        for target in &mut self.function.targets {
            *target = resolve(&blocks.labels, blocks.jumps[target.index()], "label")?;
        }
        std::mem::take(&mut self.shadows).finish(&mut self.function)?;
        self.function.make_original();
        self.vars = FxHashMap::default();
        Ok(name)
    }

    fn header(&mut self) -> Result<Token<'a>, TextError> {
        if self.tokens.next.kind != Kind::Function {
            return Err(expected_function(self.tokens.next));
        }
        let name = self.tokens.take()?;
        self.function.names.function = name.without_sigil().into();
        if self.tokens.accept("(")? && !self.tokens.accept(")")? {
            self.defs()?;
            self.tokens.expect(")")?;
        }
        if self.tokens.accept(":")? {
            self.function.result = Some(self.ty()?);
        }
        let prologue = Statement {
            op: Op::Entry,
            defs: self.operands.len(),
            clobbers: RegSet::EMPTY,
            labels: Vec::new(),
        };
        self.push(&prologue, name.start..self.tokens.taken_end)?;
        self.tokens.expect("{")?;
        Ok(name)
    }

    /// The prologue runs once, so it can share the first block only if nothing jumps there.
    fn first_label_is_a_target(&self) -> Result<bool, TextError> {
        let mut ahead = self.tokens.clone();
        let label = ahead.take()?.text;
        while ahead.next.text != "}" && ahead.next.kind != Kind::End {
            if ahead.take()?.text == label {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn label(&mut self, blocks: &mut Blocks<'a>) -> Result<(), TextError> {
        let label = self.tokens.take()?;
        let cold = self.tokens.accept("[")?;
        if cold {
            let attribute = self.tokens.name("`cold`")?;
            if attribute.text != "cold" {
                return Err(attribute.error(unknown("block attribute", attribute.text, ["cold"])));
            }
            self.tokens.expect("]")?;
        }
        self.tokens.expect(":")?;
        if blocks.open.is_some() {
            self.push_implied(Op::Jump, label.span())?;
            self.end_block(blocks, vec![label]);
        }
        if blocks
            .labels
            .insert(label.without_sigil(), Block::new(self.function.block_count()))
            .is_some()
        {
            return Err(label.error(format!("`{}` is defined twice", label.text)));
        }
        blocks.open = Some((label.without_sigil(), cold));
        Ok(())
    }

    fn end_block(&mut self, blocks: &mut Blocks<'a>, targets: Vec<Token<'a>>) {
        let (label, cold) = blocks.open.take().unwrap_or_default();
        let first = blocks.jumps.len();
        blocks.jumps.extend(targets);
        self.function.end_block((first..blocks.jumps.len()).map(Block::new), None, cold);
        self.function.names.blocks.push(label.into());
    }

    fn push_implied(&mut self, op: Op, span: Range<usize>) -> Result<(), TextError> {
        self.push(&Statement { op, defs: 0, clobbers: RegSet::EMPTY, labels: Vec::new() }, span)
    }

    fn push(&mut self, statement: &Statement, span: Range<usize>) -> Result<(), TextError> {
        self.instructions += 1;
        if self.instructions > INSTRUCTION_LIMIT {
            return Err(too_many_instructions(span));
        }
        let Statement { mut op, defs, clobbers, .. } = *statement;
        let (defs, uses) = self.operands.split_at(defs);
        let is_plain = clobbers.is_empty() && attribute_count(op, defs, uses) == 0;
        if op.follows_convention() && !is_plain {
            let message = "the calling convention places parameters, arguments and results: remove the attributes";
            return Err(TextError { message: message.into(), span });
        }
        if op == Op::Undef && !(is_plain && defs.len() == 1) {
            let message = "`undef` has one result, and no attributes";
            return Err(TextError { message: message.into(), span });
        }
        if op == Op::Copy && !is_plain {
            op = Op::PinnedCopy;
        }
        self.function.push(op, defs.iter().copied(), uses.iter().copied(), clobbers, None);
        self.syntax.inst_spans.push(span);
        self.operands.clear();
        Ok(())
    }

    fn statement(&mut self) -> Result<Statement<'a>, TextError> {
        let mut ahead = self.tokens.clone();
        let first = ahead.name("an instruction, a label or `}`")?;
        let mut constrained = Vec::new();
        if matches!(ahead.next.text, ":" | "=" | "," | "[") {
            constrained = self.defs()?;
            self.tokens.expect("=")?;
        }
        let name = self.tokens.name("an operation")?;
        let op = self.ops.get(name.text).copied();
        let op = op.ok_or_else(|| unknown_operation(name, self.ops.keys().copied()))?;
        for (def, constrained) in self.operands.iter_mut().zip(constrained) {
            if !constrained {
                def.constraint = Operand::default_constraint(op);
            }
        }
        let mut statement = Statement {
            op,
            defs: self.operands.len(),
            clobbers: RegSet::EMPTY,
            labels: Vec::new(),
        };
        if let Op::Const(bits) = &mut statement.op {
            *bits = self.constant(statement.defs)?;
        }
        match name.text {
            "set" => statement.defs = self.set(name)?,
            "get" => self.get(name, first)?,
            _ => self.arguments(&mut statement, name)?,
        }
        Ok(statement)
    }

    /// Reads the rest of `set x y;`, and returns the number of its defs.
    fn set(&mut self, name: Token) -> Result<usize, TextError> {
        if !self.operands.is_empty() {
            return Err(name.error("`set` gives no result"));
        }
        let shadow = self.tokens.name("the name of a shadow variable")?;
        self.mention(shadow);
        let (to, from) = (self.shadows.set(shadow, &mut self.function), self.variable()?);
        self.operands.extend([Operand::def(Op::Copy, to), Operand::read(Op::Copy, from)]);
        self.tokens.expect(";")?;
        Ok(1)
    }

    /// Reads the rest of `result = get;`.
    fn get(&mut self, name: Token, result: Token<'a>) -> Result<(), TextError> {
        if self.operands.len() != 1 {
            return Err(name.error("`get` gives one result"));
        }
        self.mention(result);
        let from = self.shadows.get(result, &mut self.function)?;
        self.operands.push(Operand::read(Op::Copy, from));
        self.tokens.expect(";")
    }

    fn constant(&mut self, defs: usize) -> Result<u64, TextError> {
        if matches!(self.tokens.next.kind, Kind::Punctuation | Kind::End) {
            return Err(self.tokens.next.expected("a value"));
        }
        let literal = self.tokens.take()?;
        let ty = match self.syntax.stated_types.last_mut().filter(|_| defs > 0) {
            Some(stated) => *stated.get_or_insert(literal_type(literal.text)),
            None => literal_type(literal.text),
        };
        if ty == Type::CHAR && literal.kind != Kind::Character {
            return Err(literal.expected("a character in single quotes"));
        }
        parse_value(literal.text, ty).map_err(|message| literal.error(message))
    }

    fn arguments(&mut self, statement: &mut Statement<'a>, name: Token) -> Result<(), TextError> {
        let mut callee = None;
        // Where a forgotten `;` most likely belongs: the last end of a line within the statement.
        let mut line_end = None;
        loop {
            let (token, end) = (self.tokens.next, self.tokens.taken_end);
            if self.tokens.line_ends_after(end) {
                line_end = Some(end);
            }
            match token.kind {
                Kind::Function if statement.op.callee().is_some() && callee.is_none() => {
                    callee = Some(self.tokens.take()?)
                }
                Kind::Label if statement.op.is_terminator() => {
                    statement.labels.push(self.tokens.take()?)
                }
                Kind::Word if token.is_name() => {
                    let var = self.variable()?;
                    let mut operand = Operand::read(statement.op, var);
                    self.attributes(&mut operand)?;
                    self.operands.push(operand);
                }
                _ if self.tokens.accept("!")? => statement.clobbers |= self.register()?,
                _ if self.tokens.accept(";")? => break,
                _ => {
                    return Err(match line_end {
                        Some(end) => TextError {
                            message: "expected `;` at the end of this instruction".into(),
                            span: end..end,
                        },
                        None if token.kind == Kind::Word => {
                            token.expected("a variable (only `const` takes a literal)")
                        }
                        None => token.expected("an argument or `;`"),
                    });
                }
            }
        }
        if let Some(id) = statement.op.callee_mut() {
            *id = Func::new(self.callees.len());
            self.callees.push(callee.ok_or_else(|| {
                name.error(format!("`{}` needs a function, such as `@f`", name.text))
            })?);
        }
        Ok(())
    }
}
