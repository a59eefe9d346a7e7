//! The grammar that programs and target code share. Types and validity come afterwards.

use super::lex::{Kind, Token, Tokens};
use super::value::{literal_type, parse_value};
use super::{INSTRUCTION_LIMIT, TextError};
use crate::ir::{
    Block, Constraint, Func, Function, Op, Operand, Program, Scalar, Time, Type, Var,
    attribute_count,
};
use crate::spelling::unknown;
use crate::target::{Machine, Reg, RegSet};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Program,
    /// Variables are named like locations, and MOV, LD, ST, JMP and `undef` exist.
    TargetCode,
}

const TARGET_OPS: [(&str, Op); 5] = [
    ("MOV", Op::Copy),
    ("LD", Op::Copy),
    ("ST", Op::Copy),
    ("JMP", Op::Jump),
    ("undef", Op::Undef),
];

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
    let mut ops: FxHashMap<_, _> = Op::nameable().map(|op| (op.name(), op)).collect();
    if dialect == Dialect::TargetCode {
        ops.extend(TARGET_OPS);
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
    Ok(Parsed { program: Program { functions: functions.into(), main }, syntax })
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
        self.function.make_original();
        self.vars = FxHashMap::default();
        Ok(name)
    }

    fn header(&mut self) -> Result<Token<'a>, TextError> {
        if self.tokens.next.kind != Kind::Function {
            return Err(self.tokens.next.expected("a function, such as `@main { … }`"));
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
        ahead.name("an instruction, a label or `}`")?;
        let mut constrained = Vec::new();
        if matches!(ahead.next.text, ":" | "=" | "," | "[") {
            constrained = self.defs()?;
            self.tokens.expect("=")?;
        }
        let name = self.tokens.name("an operation")?;
        let op = self.ops.get(name.text).copied();
        let op = op
            .ok_or_else(|| name.error(unknown("operation", name.text, self.ops.keys().copied())))?;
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
        self.arguments(&mut statement, name)?;
        Ok(statement)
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

    /// Reads `a: int, b[early]`, and tells for each whether it has a constraint.
    fn defs(&mut self) -> Result<Vec<bool>, TextError> {
        let mut constrained = Vec::new();
        loop {
            let mut def = Operand::def(Op::Mix, self.variable()?);
            let mut has_constraint = self.attributes(&mut def)?;
            if self.tokens.accept(":")? {
                let ty = self.ty()?;
                self.syntax.stated_types.pop();
                self.syntax.stated_types.push(Some(ty));
                has_constraint |= self.attributes(&mut def)?;
            }
            self.operands.push(def);
            constrained.push(has_constraint);
            if !self.tokens.accept(",")? {
                return Ok(constrained);
            }
        }
    }

    fn variable(&mut self) -> Result<Var, TextError> {
        let name = self.tokens.name("a variable")?;
        self.syntax.operand_spans.push(name.span());
        self.syntax.stated_types.push(None);
        Ok(*self.vars.entry(name.text).or_insert_with(|| {
            self.function.names.vars.push(name.text.into());
            self.function.add_var(Type::INT)
        }))
    }

    /// Reads `[late R2]` if it is there, and tells whether it held a constraint.
    fn attributes(&mut self, operand: &mut Operand) -> Result<bool, TextError> {
        const WORDS: [&str; 7] = ["early", "late", "reg", "any", "stack", "limit", "tie"];
        let (mut constraint, mut time) = (None, None);
        if !self.tokens.accept("[")? {
            return Ok(false);
        }
        while !self.tokens.accept("]")? {
            let word = self.tokens.name("an attribute or `]`")?;
            let repeated = match word.text {
                "early" => time.replace(Time::Early).is_some(),
                "late" => time.replace(Time::Late).is_some(),
                "reg" => constraint.replace(Constraint::Register).is_some(),
                "any" => constraint.replace(Constraint::Any).is_some(),
                "stack" => constraint.replace(Constraint::Stack).is_some(),
                "limit" => constraint
                    .replace(Constraint::Limit(self.number("a number of registers")?))
                    .is_some(),
                "tie" => constraint
                    .replace(Constraint::Tie(self.number("the position of a use")?))
                    .is_some(),
                name => {
                    let known = self.machine.register_names().chain(WORDS);
                    let reg = self.machine.register(name);
                    let reg = reg
                        .ok_or_else(|| word.error(unknown("register or attribute", name, known)))?;
                    constraint.replace(Constraint::Fixed(reg)).is_some()
                }
            };
            if repeated {
                return Err(word.error("an operand has at most one constraint and one time"));
            }
            self.tokens.accept(",")?;
        }
        operand.constraint = constraint.unwrap_or(operand.constraint);
        operand.time = time.unwrap_or(operand.time);
        Ok(constraint.is_some())
    }

    fn number<T: std::str::FromStr>(&mut self, what: &str) -> Result<T, TextError> {
        let token = self.tokens.take()?;
        token.text.parse().map_err(|_| token.expected(what))
    }

    fn register(&mut self) -> Result<Reg, TextError> {
        let name = self.tokens.name("a register")?;
        let reg = self.machine.register(name.text);
        reg.ok_or_else(|| name.error(unknown("register", name.text, self.machine.register_names())))
    }

    fn ty(&mut self) -> Result<Type, TextError> {
        let mut pointers = 0u8;
        let mut name = self.tokens.name("a type")?;
        while name.text == "ptr" {
            pointers = pointers
                .checked_add(1)
                .ok_or_else(|| name.error("pointers nest at most 255 deep"))?;
            self.tokens.expect("<")?;
            name = self.tokens.name("a type")?;
        }
        let Some(&(_, scalar)) = Scalar::NAMES.iter().find(|known| known.0 == name.text) else {
            let known = Scalar::NAMES.iter().map(|known| known.0).chain(["ptr"]);
            return Err(name.error(unknown("type", name.text, known)));
        };
        (0..pointers).try_for_each(|_| self.tokens.expect(">"))?;
        Ok(Type { scalar, pointers })
    }
}
