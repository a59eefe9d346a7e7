//! Tells which instruction of the source a statement of somebody's code is.

use super::constants::has_attributes;
use super::dead::Dead;
use super::error::CodeError;
use super::parse::NO_COPIES;
use super::transcript::{Shape, Transcript, shape};
use crate::code::Storage;
use crate::ir::{Block, Function, Inst, Op};
use crate::target::Machine;
use rustc_hash::FxHashMap;

pub struct Claims<'a> {
    pub source: &'a Function,
    pub written: Transcript<'a>,
    pub dead: Dead<'a>,
    is_only_declared: Vec<bool>,
    /// The first instruction of each shape in the source.
    by_shape: FxHashMap<Shape, Inst>,
}

/// How far a block of the source has been matched.
pub struct Cursor {
    /// The first instruction that no statement has passed.
    next: Inst,
    /// The first from there on that the code must run. An added block has none.
    pub duty: Option<Inst>,
}

impl Cursor {
    /// For the block itself, or else for an added one that leads to it.
    pub fn at_start(claims: &Claims, block: Block, is_that_block: bool) -> Self {
        let next = claims.source.first_inst(block);
        Self { next, duty: is_that_block.then(|| claims.duty_from(next)) }
    }
}

impl<'a> Claims<'a> {
    pub fn of(
        written: Transcript<'a>,
        source: &'a Function,
        machine: &'a Machine,
    ) -> Result<Self, CodeError> {
        Ok(Self {
            source,
            written,
            dead: Dead::of(written, source, machine)?,
            is_only_declared: written.only_declared(),
            by_shape: source.all_insts().rev().map(|inst| (shape(source, inst), inst)).collect(),
        })
    }

    /// Whether the code must hold this instruction of the source.
    pub fn must_run(&self, inst: Inst) -> bool {
        self.source.op(inst).must_run() && !self.dead.in_source.contains(&inst)
    }

    /// A terminator at the latest.
    fn duty_from(&self, mut inst: Inst) -> Inst {
        while !self.must_run(inst) {
            inst += 1;
        }
        inst
    }

    pub fn is_like(&self, inst: Inst, of_source: Inst) -> bool {
        shape(self.written.theirs, inst) == shape(self.source, of_source)
    }

    /// All do but the declarations of a split's variables.
    pub fn does_something(&self, inst: Inst) -> bool {
        let theirs = self.written.theirs;
        theirs.op(inst) != Op::Undef || !self.is_only_declared[theirs.defs(inst)[0].var.index()]
    }

    /// Whether it is a statement that may stand anywhere.
    pub fn is_added(&self, inst: Inst) -> bool {
        let op = self.written.theirs.op(inst);
        let is_plain_copy = self.written.storage == Storage::Variables
            && op == Op::PinnedCopy
            && !self.by_shape.contains_key(&shape(self.written.theirs, inst));
        !op.must_run() || is_plain_copy || self.dead.is_kept(inst)
    }

    /// Types and attributes may be left out, but those that are written must be the source's.
    fn compare_details(&self, inst: Inst, origin: Inst) -> Result<(), CodeError> {
        let (source, theirs) = (self.source, self.written.theirs);
        let mut types =
            self.written.syntax.stated_types[theirs.def_ids(inst)].iter().zip(source.defs(origin));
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
            self.written.error(inst, format!("the source has other {differing} here")),
        ))
    }

    /// The source instruction that `inst` stands for.
    pub fn claim(&self, inst: Inst, cursor: &mut Cursor) -> Result<Option<Inst>, CodeError> {
        let (written, wanted @ (op, defs, uses)) = (self.written, shape(self.written.theirs, inst));
        let is_code = written.storage == Storage::Machine;
        let refuse = |message: &str| Err(written.error(inst, message).into());
        let duty = cursor.duty.filter(|&duty| self.is_like(inst, duty));
        if is_code && has_attributes(written.theirs, inst) && !written.is_source_const(inst) {
            return refuse("target code has no attributes or clobbers: it has the source's");
        }
        if (self.dead.is_kept(inst) || duty.is_none())
            && let Some(origin) = self.dead.origin(inst, &mut cursor.next)?
        {
            return Ok(Some(origin));
        }
        if let Some(origin) = duty {
            self.compare_details(inst, origin)?;
            cursor.duty = (!op.is_terminator()).then(|| self.duty_from(origin + 1));
            cursor.next = origin + 1;
            return Ok(Some(origin));
        }
        match op {
            Op::PinnedCopy if is_code && !self.by_shape.contains_key(&wanted) => refuse(NO_COPIES),
            Op::Copy | Op::PinnedCopy if defs != uses || defs == 0 => {
                refuse("a move has one source for each destination")
            }
            Op::Copy if is_code && defs != 1 => {
                refuse("a move has one source for each destination")
            }
            Op::Const(_) | Op::Undef if defs != 1 || uses != 0 => {
                refuse(&format!("`{}` writes one location and reads none", op.name()))
            }
            Op::Copy | Op::Undef | Op::Const(_) => Ok(None),
            // A split may put attributes on a copy that it adds.
            Op::PinnedCopy if !is_code => Ok(None),
            Op::Jump if cursor.duty.is_none() && defs + uses == 0 => Ok(None),
            Op::Entry => refuse("the source has another number of parameters"),
            _ => self.by_shape.get(&wanted).map(|&claim| Some(claim)).ok_or_else(|| {
                let name = op.name();
                let message =
                    format!("this function of the source has no `{name}` with such operands");
                CodeError::Foreign(written.error(inst, message))
            }),
        }
    }
}
