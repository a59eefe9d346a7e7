//! Gives one instruction constraints, times and clobbers that its machine can meet.

use super::Dice;
use crate::buffers::refill;
use crate::features::{Feature, Features};
use crate::ir::{Constraint, Op, Operand, Time, Type};
use crate::target::{Loc, Machine, RegSet};
use crate::validate::tie_features;
use crate::validate::{Shape, fit};
use Feature::*;

/// The features that put attributes on operands.
pub const ATTRIBUTES: Features = Features::of(&[
    AnyUses, AnyDefs, StackUses, StackDefs, FixedUses, FixedDefs, Limits, Ties, EarlyDefs,
    LateUses, Clobbers,
]);

/// The instruction being made.
#[derive(Default)]
pub struct Operands {
    pub defs: Vec<Operand>,
    pub uses: Vec<Operand>,
    pub clobbers: RegSet,
    places: Vec<Loc>,
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub op: Op,
    pub types: &'a [Type],
    pub machine: &'a Machine,
    pub features: Features,
}

impl Setting<'_> {
    fn constraint(self, operand: Operand, is_def: bool, dice: &mut Dice) -> Constraint {
        let registers = self.machine.class(self.types[operand.var.index()]).registers;
        // The first few registers, so that fixed operands and clobbers meet on large machines too.
        let position = dice.below(registers.len().min(6));
        let fixed = registers.iter().nth(position).map_or(Constraint::Register, Constraint::Fixed);
        let limit = if self.features.has(UnevenLimits) {
            position + 1
        } else {
            1 << (position + 1).ilog2()
        };
        let weigh = |weight: u8, constraint| {
            let feature = Feature::of_constraint(self.op, constraint, is_def);
            (
                if feature.is_none_or(|feature| self.features.has(feature)) { weight } else { 0 },
                constraint,
            )
        };
        dice.weighted(&[
            weigh(4, operand.constraint),
            weigh(3, Constraint::Any),
            weigh(2, Constraint::Stack),
            weigh(4, fixed),
            weigh(3, Constraint::Limit(limit as u8)),
        ])
    }
}

impl Operands {
    /// Adds attributes at random, and then takes them away until the instruction can be allocated.
    /// It must have been allocatable before.
    pub fn decorate(&mut self, setting: Setting, dice: &mut Dice) {
        let (has, is_terminator) =
            (|feature| setting.features.has(feature), setting.op.is_terminator());
        let plain: smallvec::SmallVec<[Operand; 8]> =
            self.defs.iter().chain(&self.uses).copied().collect();
        if !is_terminator || has(TerminatorUses) {
            self.decorate_uses(setting, dice);
        }
        self.decorate_defs(setting, dice);
        if has(Clobbers) && (!is_terminator || has(TerminatorClobbers)) && dice.one_in(2) {
            let registers = setting
                .machine
                .classes()
                .iter()
                .fold(RegSet::EMPTY, |all, class| all | class.registers);
            self.clobbers = registers
                & RegSet::from_bits(dice.roll() & if dice.one_in(4) { !0 } else { dice.roll() });
        }
        // Defs go first, since a tie relies on the attributes of its use.
        let mut plain = plain.into_iter().enumerate();
        while !self.fits(setting) {
            if let Some(reg) = self.clobbers.first() {
                self.clobbers =
                    (self.clobbers - reg) & RegSet::from_bits(dice.roll() | dice.roll());
            } else if let Some((index, operand)) = plain.next() {
                self.defs
                    .iter_mut()
                    .chain(&mut self.uses)
                    .skip(index)
                    .take(1)
                    .for_each(|it| *it = operand);
            } else {
                break;
            }
        }
    }

    fn decorate_uses(&mut self, setting: Setting, dice: &mut Dice) {
        let has = |feature| setting.features.has(feature);
        // Copies can make two variables one value.
        let may_repeat = self.uses.len() > 1 && (has(RepeatedUses) || has(Copies));
        for read in &mut self.uses {
            let constraint = setting.constraint(*read, false, dice);
            if constraint != Constraint::Stack || !may_repeat || has(RepeatedStackUses) {
                read.constraint = constraint;
            }
            if has(LateUses) && dice.one_in(3) {
                read.time = Time::Late;
            }
        }
    }

    fn decorate_defs(&mut self, setting: Setting, dice: &mut Dice) {
        let has = |feature| setting.features.has(feature);
        let class =
            |operand: &Operand| setting.machine.class_index(setting.types[operand.var.index()]);
        let may_tie = has(Ties) && (!setting.op.is_terminator() || has(TerminatorRegisterDefs));
        let mut tied = 0u64;
        for def in &mut self.defs {
            let to = dice.below(self.uses.len().min(64));
            let is_open = |read: &Operand| {
                read.constraint.needs_register()
                    && (read.constraint == Constraint::Register || has(ConstrainedTies))
                    && read.time == Time::Early
                    && class(read) == class(def)
            };
            if may_tie
                && (tied == 0 || has(SeveralTies))
                && tied >> to & 1 == 0
                && self.uses.get(to).is_some_and(is_open)
                && !dice.one_in(3)
            {
                def.constraint = Constraint::Tie(to as u16);
                tied |= 1 << to;
                continue;
            }
            def.constraint = setting.constraint(*def, true, dice);
            if has(EarlyDefs) && dice.one_in(3) {
                def.time = Time::Early;
            }
        }
    }

    fn fits(&mut self, setting: Setting) -> bool {
        refill(&mut self.places, self.defs.len() + self.uses.len(), Loc::NONE);
        let Setting { types, machine, features, .. } = setting;
        let shape = Shape { defs: &self.defs, uses: &self.uses, clobbers: self.clobbers };
        fit(shape, types, machine, &mut self.places)
            && (features.has(TightTies) || !tie_features(shape, types, machine).has(TightTies))
    }
}
