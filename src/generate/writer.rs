//! The function being generated: its variables, which of them have a value, and how to add to it.

use super::Dice;
use super::operands::{ATTRIBUTES, Operands, Setting};
use super::plan::COUNTERS;
use super::style::{Signature, Style};
use crate::features::Feature;
use crate::ir::{Constraint, Function, Op, Operand, Type, Var};
use crate::target::{Machine, RegSet};
use smallvec::SmallVec;

/// A set of the first 64 variables.
pub type VarSet = u64;
pub type Vars = SmallVec<[Var; 8]>;

/// The variables that statements leave alone.
pub struct Reserved {
    /// The last is the counter of an entry loop or the depth of a recursion, which is a parameter.
    pub counters: [Var; COUNTERS + 1],
    pub one: Var,
    pub scratch: Var,
    pub flag: Var,
}

pub struct Writer<'a> {
    pub function: &'a mut Function,
    pub operands: &'a mut Operands,
    pub machine: &'a Machine,
    pub style: &'a Style,
    /// The functions that this one may call, and the number of the first.
    pub callees: &'a [Signature],
    pub first_callee: usize,
    /// The variables that statements choose from come first; the last few are set only once.
    pub pool: usize,
    pub writable: VarSet,
    pub floats: VarSet,
    pub defined: VarSet,
    pub reserved: Reserved,
}

pub fn members(mut set: VarSet) -> impl Iterator<Item = Var> {
    std::iter::from_fn(move || {
        (set != 0).then(|| Var::from_raw(set.trailing_zeros())).inspect(|_| set &= set - 1)
    })
}

impl Writer<'_> {
    pub fn has(&self, feature: Feature) -> bool {
        self.style.features.has(feature)
    }

    pub fn of_type(&self, ty: Type) -> VarSet {
        if ty == Type::FLOAT { self.floats } else { !self.floats }
    }

    /// The first member at or after a random position, so that a change to the set alters few picks.
    #[inline]
    pub fn pick(&self, set: VarSet, dice: &mut Dice) -> Option<Var> {
        let start = dice.below(self.pool) as u32;
        (set != 0).then(|| Var::from_raw((set.rotate_right(start).trailing_zeros() + start) % 64))
    }

    /// Up to `count` members; a member comes twice only if `may_repeat`.
    #[inline]
    pub fn pick_some(
        &self,
        mut set: VarSet,
        count: usize,
        may_repeat: bool,
        dice: &mut Dice,
    ) -> Vars {
        let mut picked = Vars::new();
        while picked.len() < count
            && let Some(var) = self.pick(set, dice)
        {
            set &= !(u64::from(!may_repeat) << var.raw());
            picked.push(var);
        }
        picked
    }

    pub fn pick_uses(&self, among: VarSet, count: usize, dice: &mut Dice) -> Vars {
        self.pick_some(
            self.defined & among,
            count,
            self.has(Feature::RepeatedUses) && dice.one_in(2),
            dice,
        )
    }

    pub fn pick_defs(&self, among: VarSet, count: usize, dice: &mut Dice) -> Vars {
        self.pick_some(self.writable & among, count, false, dice)
    }

    /// How many register operands of one kind fit in any class.
    pub fn room(&self) -> usize {
        self.machine.classes().iter().map(|class| class.registers.len()).min().unwrap_or(0)
    }

    /// Adds an instruction without attributes.
    #[inline]
    pub fn plain(&mut self, op: Op, defs: &[Var], uses: &[Var]) {
        self.function.push_plain(op, defs.iter().copied(), uses.iter().copied());
        self.define(defs);
    }

    #[inline]
    fn define(&mut self, defs: &[Var]) {
        defs.iter()
            .filter(|var| var.index() < self.pool)
            .for_each(|var| self.defined |= 1 << var.raw());
    }

    /// Adds an instruction, now and then with attributes. Operands past `room` may be anywhere.
    pub fn decorated(&mut self, op: Op, defs: &[Var], uses: &[Var], dice: &mut Dice) {
        let (room, features) = (self.room(), self.style.features);
        let is_decorated =
            !(features & ATTRIBUTES).is_empty() && dice.one_in(self.style.attribute_odds);
        let needs_fixing = op.is_terminator() && !features.has(Feature::TerminatorRegisterDefs);
        if !is_decorated && defs.len().max(uses.len()) <= room && (defs.is_empty() || !needs_fixing)
        {
            return self.plain(op, defs, uses);
        }
        let loosened = |(position, operand): (usize, Operand)| {
            if position < room {
                operand
            } else {
                Operand { constraint: Constraint::Any, ..operand }
            }
        };
        let operands = &mut *self.operands;
        operands.defs.clear();
        operands
            .defs
            .extend(defs.iter().map(|&var| Operand::def(op, var)).enumerate().map(loosened));
        operands.uses.clear();
        operands
            .uses
            .extend(uses.iter().map(|&var| Operand::read(op, var)).enumerate().map(loosened));
        operands.clobbers = RegSet::EMPTY;
        if is_decorated {
            operands.decorate(
                Setting { op, types: &self.function.types, machine: self.machine, features },
                dice,
            );
        }
        if needs_fixing {
            operands.defs.retain(|def| {
                !matches!(def.constraint, Constraint::Register | Constraint::Limit(_))
            });
        }
        let Operands { defs, uses, clobbers, .. } = operands;
        self.function.push(op, defs.iter().copied(), uses.iter().copied(), *clobbers, None);
        let defs: Vars = defs.iter().map(|def| def.var).collect();
        self.define(&defs);
    }

    /// The most operands of one kind, given the feature that lets the surplus be anywhere.
    pub fn most_operands(&self, usual: usize, anywhere: Feature) -> usize {
        if self.has(anywhere) { usual + 2 } else { usual.min(self.room()) }
    }
}
