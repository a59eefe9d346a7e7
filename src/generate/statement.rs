//! The instructions inside a block. Each gene makes one statement.

use super::Dice;
use super::style::Signature;
use super::writer::{Vars, Writer};
use crate::features::Feature;
use crate::ir::{Binary, Func, Op, Type, Var};

const EVERY: u64 = !0;

type Builder<'a> = fn(&mut Writer<'a>, &mut Dice);

impl<'a> Writer<'a> {
    /// Adds at least one instruction.
    pub fn statement(&mut self, mut dice: Dice) {
        let weight = |weight: u8, is_possible: bool| if is_possible { weight } else { 0 };
        let (copies, before) = (self.has(Feature::Copies), self.function.inst_count());
        let table: [(u8, Builder<'a>); 9] = [
            (10, Self::arithmetic),
            (12, Self::mix),
            (3, Self::constant),
            (3, Self::print),
            (weight(3, copies), Self::copy),
            (weight(1, copies), Self::swap_through_temporary),
            (weight(1, copies), Self::lost_copy),
            (weight(7, self.has(Feature::ParallelCopies)), Self::parallel_copy),
            (weight(5, !self.callees.is_empty()), Self::call),
        ];
        dice.weighted(&table)(self, &mut dice);
        if self.function.inst_count() == before {
            self.constant(&mut dice);
        }
    }

    fn some_type(&self, dice: &mut Dice) -> Type {
        if self.floats & self.defined != 0 && dice.one_in(3) { Type::FLOAT } else { Type::INT }
    }

    pub fn set_constant(&mut self, var: Var, dice: &mut Dice) {
        let number = if dice.one_in(4) { dice.roll() } else { dice.below(12) as u64 };
        let bits = if self.function.type_of(var) == Type::FLOAT {
            (f64::from(number as u16) / 8.0).to_bits()
        } else {
            number
        };
        self.plain(Op::Const(bits), &[var], &[]);
    }

    /// Gives a variable a value, which mostly differs from every other.
    pub fn initialize(&mut self, var: Var, dice: &mut Dice) {
        if dice.one_in(3) {
            return self.set_constant(var, dice);
        }
        let uses = self.pick_uses(EVERY, 2, dice);
        self.plain(Op::Mix, &[var], &uses);
    }

    fn constant(&mut self, dice: &mut Dice) {
        if let Some(var) = self.pick(self.writable, dice) {
            self.set_constant(var, dice);
        }
    }

    fn arithmetic(&mut self, dice: &mut Dice) {
        use Binary::*;
        let ty = self.some_type(dice);
        let op =
            dice.pick(if ty == Type::INT { &[Add, Sub, Sub, Mul] } else { &[FloatAdd, FloatSub] });
        let (defs, uses) =
            (self.pick_defs(self.of_type(ty), 1, dice), self.pick_uses(self.of_type(ty), 2, dice));
        if defs.len() == 1 && uses.len() == 2 {
            self.decorated(Op::Binary(op), &defs, &uses, dice);
        }
    }

    /// The results of a `mix` or a `switch`: at least one.
    pub fn results(&self, dice: &mut Dice) -> Vars {
        let most = if self.has(Feature::MultipleDefs) && dice.one_in(2) {
            self.most_operands(3, Feature::AnyDefs)
        } else {
            1
        };
        self.pick_defs(EVERY, dice.between(1, most), dice)
    }

    fn mix(&mut self, dice: &mut Dice) {
        let uses =
            self.pick_uses(EVERY, dice.between(1, self.most_operands(3, Feature::AnyUses)), dice);
        self.decorated(Op::Mix, &self.results(dice), &uses, dice);
    }

    fn print(&mut self, dice: &mut Dice) {
        let uses =
            self.pick_uses(EVERY, dice.between(1, self.most_operands(2, Feature::AnyUses)), dice);
        self.decorated(Op::Print, &[], &uses, dice);
    }

    fn copy(&mut self, dice: &mut Dice) {
        let among = self.of_type(self.some_type(dice));
        if let (Some(to), Some(from)) =
            (self.pick(self.writable & among, dice), self.pick(self.defined & among, dice))
        {
            self.plain(Op::Copy, &[to], &[from]);
        }
    }

    fn swap_through_temporary(&mut self, dice: &mut Dice) {
        if let [a, b] = self.pick_defs(self.defined & !self.floats, 2, dice)[..] {
            let temporary = self.reserved.scratch;
            [(temporary, a), (a, b), (b, temporary)]
                .into_iter()
                .for_each(|(to, from)| self.plain(Op::Copy, &[to], &[from]));
        }
    }

    /// Keeps a variable's old value beside its new one.
    fn lost_copy(&mut self, dice: &mut Dice) {
        if let [old, var] = self.pick_defs(self.defined & !self.floats, 2, dice)[..] {
            self.plain(Op::Copy, &[old], &[var]);
            self.decorated(Op::Mix, &[var], &[var], dice);
        }
    }

    fn parallel_copy(&mut self, dice: &mut Dice) {
        let among = self.of_type(self.some_type(dice));
        let count =
            if dice.one_in(2) { dice.between(2, 3) } else { dice.between(2, self.pool.min(32)) };
        let defs = self.pick_defs(self.defined & among, count, dice);
        let mut uses = defs.clone();
        match dice.below(4) {
            _ if defs.is_empty() => return,
            0 => dice.shuffle(&mut uses),
            // Chains and fan-out.
            1 => uses = self.pick_some(self.defined & among, defs.len(), true, dice),
            _ => uses.rotate_left(1),
        }
        self.plain(Op::Copy, &defs, &uses);
    }

    /// `None` if there are too few values to pass. The depth of a recursion is in `scratch`.
    pub fn arguments(&self, callee: &Signature, dice: &mut Dice) -> Option<Vars> {
        let (mut open, may_repeat) = (self.defined, self.has(Feature::RepeatedUses));
        let argument = |(position, &ty): (usize, &Type)| {
            if position == 0 && callee.has_counter {
                return Some(self.reserved.scratch);
            }
            let unused = self
                .pick(open & self.of_type(ty), dice)
                .filter(|_| !(may_repeat && dice.one_in(6)));
            let var = unused.or_else(|| {
                self.pick(self.defined & self.of_type(ty), dice).filter(|_| may_repeat)
            })?;
            open &= !(1 << var.raw());
            Some(var)
        };
        callee.parameters.iter().enumerate().map(argument).collect()
    }

    pub fn result_of(&self, callee: &Signature, dice: &mut Dice) -> Option<Var> {
        self.pick(self.writable & self.of_type(callee.result?), dice)
    }

    /// Adds a call or an invoke, and tells whether it could.
    pub fn try_call(&mut self, op: fn(Func) -> Op, dice: &mut Dice) -> bool {
        let index = dice.below(self.callees.len());
        let callee = &self.callees[index];
        let Some(arguments) = self.arguments(callee, dice) else { return false };
        if callee.has_counter {
            self.plain(Op::Const(dice.below(3) as u64), &[self.reserved.scratch], &[]);
        }
        let result = self.result_of(callee, dice);
        self.plain(op(Func::new(self.first_callee + index)), result.as_slice(), &arguments);
        true
    }

    fn call(&mut self, dice: &mut Dice) {
        self.try_call(Op::Call, dice);
    }
}
