//! Tells which instruction of the source a statement of somebody's code is.

use super::constants::{RELOAD, has_attributes};
use super::dead::{dead_insts, pure_insts};
use super::error::{CodeError, TextError};
use super::lex::{Kind, Tokens};
use super::parse::{NO_COPIES, Syntax};
use crate::code::Storage;
use crate::ir::{Block, Cfg, Function, Inst, Op, Var};
use crate::target::Machine;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

type Shape = (Op, usize, usize);

/// What two instructions must share to be the same one.
fn shape(function: &Function, inst: Inst) -> Shape {
    let op = match function.op(inst) {
        Op::PinnedCopy => Op::Copy,
        op => op,
    };
    (op, function.defs(inst).len(), function.uses(inst).len())
}

/// One function as somebody wrote it.
#[derive(Clone, Copy)]
pub struct Transcript<'a> {
    pub theirs: &'a Function,
    pub syntax: &'a Syntax,
    pub text: &'a str,
    pub storage: Storage,
}

impl Transcript<'_> {
    pub fn error(&self, inst: Inst, message: impl Into<String>) -> TextError {
        TextError { message: message.into(), span: self.syntax.inst_spans[inst.index()].clone() }
    }

    /// The word after the `=` of a statement.
    pub fn mnemonic(&self, inst: Inst) -> &str {
        let statement = &self.text[self.syntax.inst_spans[inst.index()].clone()];
        let Ok(mut tokens) = Tokens::new(statement) else { return "" };
        while tokens.take().is_ok_and(|token| token.kind != Kind::End && token.text != "=") {}
        tokens.next.text
    }

    /// Whether a statement of target code runs a `const` of the source.
    pub fn is_source_const(&self, inst: Inst) -> bool {
        matches!(shape(self.theirs, inst), (Op::Const(_), 1, 0)) && self.mnemonic(inst) != RELOAD
    }

    /// Whether a copy is an instruction of the source, and not a move.
    fn is_pinned(&self, inst: Inst) -> bool {
        match self.storage {
            Storage::Machine => self.mnemonic(inst) == "id",
            Storage::Variables => self.theirs.op(inst) == Op::PinnedCopy,
        }
    }

    /// For each variable of a split, whether only `undef` writes it, which then does nothing.
    fn only_declared(&self) -> Vec<bool> {
        let theirs = self.theirs;
        let mut is_only_declared = vec![self.storage == Storage::Variables; theirs.var_count()];
        for inst in theirs.all_insts().filter(|&inst| theirs.op(inst) != Op::Undef) {
            theirs.defs(inst).iter().for_each(|def| is_only_declared[def.var.index()] = false);
        }
        is_only_declared
    }
}

pub struct Statements<'a> {
    pub source: &'a Function,
    pub theirs: &'a Function,
    transcript: Transcript<'a>,
    is_only_declared: Vec<bool>,
    /// The first instruction of each shape in the source.
    by_shape: FxHashMap<Shape, Inst>,
    /// What is dead on each side. Both are empty unless the code has dropped some.
    pub dead: BTreeSet<Inst>,
    their_dead: BTreeSet<Inst>,
    dead_by_shape: FxHashMap<Shape, Inst>,
}

impl<'a> Statements<'a> {
    pub fn of(
        transcript @ Transcript { theirs, .. }: Transcript<'a>,
        source: &'a Function,
        machine: &Machine,
    ) -> Self {
        let [cfg, their_cfg] = [source, theirs].map(|function| {
            let mut cfg = Cfg::default();
            cfg.compute(function);
            cfg
        });
        let (mut dead, mut their_dead) = Default::default();
        let is_id = |&inst: &Inst| theirs.op(inst) == Op::Copy && transcript.is_pinned(inst);
        let kept =
            pure_insts(theirs, &their_cfg).count() + theirs.all_insts().filter(is_id).count();
        if kept < pure_insts(source, &cfg).count() {
            let storage = |var: Var| match transcript.storage {
                Storage::Variables => var.index(),
                Storage::Machine => {
                    machine.location(&theirs.var_name(var)).map_or(0, |it| it.key())
                }
            };
            dead = dead_insts(source, &cfg, Var::index);
            their_dead = dead_insts(theirs, &their_cfg, storage);
        }
        let with_shape = |inst| (shape(source, inst), inst);
        Self {
            source,
            theirs,
            transcript,
            is_only_declared: transcript.only_declared(),
            by_shape: source.all_insts().rev().map(with_shape).collect(),
            dead_by_shape: BTreeSet::iter(&dead).rev().copied().map(with_shape).collect(),
            dead,
            their_dead,
        }
    }

    /// Whether the code must hold this instruction of the source.
    pub fn must_run(&self, inst: Inst) -> bool {
        self.source.op(inst).must_run() && !self.dead.contains(&inst)
    }

    pub fn is_like(&self, inst: Inst, of_source: Inst) -> bool {
        shape(self.theirs, inst) == shape(self.source, of_source)
    }

    /// All do but the declarations of a split's variables.
    pub fn does_something(&self, inst: Inst) -> bool {
        let theirs = self.theirs;
        theirs.op(inst) != Op::Undef || !self.is_only_declared[theirs.defs(inst)[0].var.index()]
    }

    /// A dead instruction of the source that their statement could be.
    fn dead_twin(&self, inst: Inst) -> Option<Inst> {
        let wanted = shape(self.theirs, inst);
        let is_move = wanted.0 == Op::Copy && !self.transcript.is_pinned(inst);
        self.dead_by_shape.get(&wanted).copied().filter(|_| !is_move)
    }

    /// Whether it is a statement that may stand anywhere.
    pub fn is_added(&self, inst: Inst) -> bool {
        match shape(self.theirs, inst).0 {
            Op::Copy => !self.transcript.is_pinned(inst),
            Op::Const(_) | Op::Undef => true,
            _ => self.their_dead.contains(&inst) && self.dead_twin(inst).is_some(),
        }
    }

    /// Whether their block has only such statements, and a jump.
    pub fn only_moves(&self, block: Block) -> bool {
        self.theirs.insts(block).all(|it| self.is_added(it) || self.theirs.is_plain_jump(it))
    }

    /// Types and attributes may be left out, but those that are written must be the source's.
    fn compare_details(&self, inst: Inst, origin: Inst) -> Result<(), CodeError> {
        let (source, theirs) = (self.source, self.theirs);
        let mut types = self.transcript.syntax.stated_types[theirs.def_ids(inst)]
            .iter()
            .zip(source.defs(origin));
        let mut pairs = theirs.operands(inst).iter().zip(source.operands(origin));
        let differing =
            if types.any(|(stated, def)| stated.is_some_and(|ty| ty != source.type_of(def.var))) {
                "types"
            } else if has_attributes(theirs, inst)
                && (theirs.clobbers(inst) != source.clobbers(origin)
                    || pairs.any(|(a, b)| (a.constraint, a.time) != (b.constraint, b.time)))
            {
                "attributes"
            } else {
                return Ok(());
            };
        Err(CodeError::Foreign(
            self.transcript.error(inst, format!("the source has other {differing} here")),
        ))
    }

    /// The source instruction that `inst` stands for. `expected` holds the block's rest, next last.
    pub fn claim(
        &self,
        inst: Inst,
        in_source_block: bool,
        expected: &mut Vec<Inst>,
    ) -> Result<Option<Inst>, CodeError> {
        let wanted @ (op, defs, uses) = shape(self.theirs, inst);
        let (is_code, refuse) = (self.transcript.storage == Storage::Machine, |message: &str| {
            Err(self.transcript.error(inst, message).into())
        });
        let is_pinned = self.transcript.is_pinned(inst);
        let is_next = expected.last().is_some_and(|&next| shape(self.source, next) == wanted);
        match op {
            _ if is_code
                && has_attributes(self.theirs, inst)
                && !self.transcript.is_source_const(inst) =>
            {
                refuse("target code has no attributes or clobbers: it has the source's")
            }
            _ if (self.their_dead.contains(&inst) || !is_next)
                && let Some(origin) = self.dead_twin(inst) =>
            {
                Ok(Some(origin))
            }
            Op::Copy if is_code && is_pinned && !is_next => refuse(NO_COPIES),
            _ if is_next && (op != Op::Copy || is_pinned) => {
                let origin = expected.pop();
                origin.map_or(Ok(()), |origin| self.compare_details(inst, origin)).map(|()| origin)
            }
            Op::Copy if defs != uses || defs == 0 || (is_code && defs != 1) => {
                refuse("a move has one source for each destination")
            }
            Op::Const(_) | Op::Undef if defs != 1 || uses != 0 => {
                refuse(&format!("`{}` writes one location and reads none", op.name()))
            }
            Op::Copy | Op::Undef | Op::Const(_) => Ok(None),
            Op::Jump if !in_source_block && defs + uses == 0 => Ok(None),
            Op::Entry => refuse("the source has another number of parameters"),
            _ => self.by_shape.get(&wanted).map(|&claim| Some(claim)).ok_or_else(|| {
                let message = format!(
                    "this function of the source has no `{}` with such operands",
                    op.name()
                );
                CodeError::Foreign(self.transcript.error(inst, message))
            }),
        }
    }
}
