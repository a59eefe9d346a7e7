//! Fills the planned steps of one function with statements and terminators.

use super::Dice;
use super::plan::{COUNTERS, Exit, Guard, Step};
use super::recipe::Genes;
use super::style::Signature;
use super::writer::{VarSet, Vars, Writer, members};
use crate::features::Feature;
use crate::ir::{Binary, Block, Func, Op, Type, Var};
use smallvec::SmallVec;

type Blocks = SmallVec<[Block; 4]>;

pub struct Body<'a, 'b> {
    pub writer: Writer<'a>,
    pub func: Func,
    pub signature: &'a Signature,
    pub steps: &'a [Step],
    /// For each step, the variables that have a value on all edges into it so far.
    pub defined_into: &'a mut Vec<VarSet>,
    pub theme: Dice,
    pub genes: &'a mut Genes<'b>,
    /// Values that stay live from the start to the last return, for the `large` feature.
    pub crowd: Vec<Var>,
}

impl Body<'_, '_> {
    pub fn write(&mut self) {
        crate::buffers::refill(self.defined_into, self.steps.len(), !0);
        let has_entry_loop = self.signature.has_counter && self.func.index() == 0;
        for (index, step) in self.steps.iter().enumerate() {
            // A step that nothing leads to goes on with the variables of the one before it.
            if self.defined_into[index] != !0 {
                self.writer.defined = self.defined_into[index];
            }
            self.defined_into[index] = self.writer.defined;
            let mut dice = step.dice;
            if index == usize::from(has_entry_loop) {
                self.warm_up();
            }
            for counter in 0..step.sets_counters {
                self.writer.plain(
                    Op::Const(dice.between(2, 3) as u64),
                    &[self.writer.reserved.counters[counter]],
                    &[],
                );
            }
            let is_bare_entry = index == 0 && has_entry_loop;
            if is_bare_entry {
                self.writer.plain(Op::Jump, &[], &[]);
                self.end_block(&step.targets, &mut dice);
                continue;
            }
            self.statements(index == 0);
            let owned_statement = self.genes.take();
            self.exit(step, index + 1 == self.steps.len(), owned_statement, &mut dice);
        }
    }

    /// Defines the constants, and as much of the pool as the theme wants live from the start.
    fn warm_up(&mut self) {
        let (writer, dice) = (&mut self.writer, &mut self.theme);
        if writer.style.keeps_one {
            writer.plain(Op::Const(1), &[writer.reserved.one], &[]);
        }
        let everything = (1 << writer.pool) - 1;
        members(everything & !writer.writable).for_each(|var| writer.set_constant(var, dice));
        // Variable 0 is an `int`, and there must always be one to use.
        let wanted = dice.pick(&[0, dice.fork(0).roll(), everything, everything]) | 1;
        members(wanted & everything & !writer.defined).for_each(|var| writer.initialize(var, dice));
        let at_once = writer.has(Feature::MultipleDefs) && writer.has(Feature::AnyDefs);
        let mut source = Var::new(0);
        for group in self.crowd.chunks(if at_once { usize::MAX } else { 1 }) {
            writer.decorated(Op::Mix, group, &[source], dice);
            source = group[0];
        }
    }

    fn statements(&mut self, is_entry: bool) {
        let style = self.writer.style;
        let least = usize::from(is_entry || !style.features.has(Feature::EmptyBlocks));
        for _ in 0..self.theme.between(least, style.longest_block) {
            self.writer.statement(self.genes.take());
        }
    }

    fn end_block(&mut self, targets: &[usize], dice: &mut Dice) {
        targets.iter().for_each(|&target| self.defined_into[target] &= self.writer.defined);
        self.end_with(targets.iter().map(|&target| self.block(target)).collect(), dice);
    }

    fn end_with(&mut self, successors: Blocks, dice: &mut Dice) {
        let is_cold = self.writer.has(Feature::ColdBlocks)
            && self.writer.function.block_count() > 0
            && dice.one_in(3);
        self.writer.function.end_block(successors, None, is_cold);
    }

    fn block(&self, step: usize) -> Block {
        Block::new(self.steps[step].block)
    }

    fn one(&mut self) -> Var {
        if !self.writer.style.keeps_one {
            self.writer.plain(Op::Const(1), &[self.writer.reserved.one], &[]);
        }
        self.writer.reserved.one
    }

    fn branch(&mut self, comparison: Binary, a: Var, b: Var, dice: &mut Dice) {
        let flag = self.writer.reserved.flag;
        self.writer.plain(Op::Binary(comparison), &[flag], &[a, b]);
        self.writer.decorated(Op::Branch, &[], &[flag], dice);
    }

    fn switch(&mut self, selector: Var, dice: &mut Dice) {
        let writer = &mut self.writer;
        let defs =
            if writer.has(Feature::TerminatorDefs) { writer.results(dice) } else { Vars::new() };
        let extra = if writer.has(Feature::TerminatorUses) {
            dice.below(writer.most_operands(3, Feature::AnyUses))
        } else {
            0
        };
        let others = if writer.has(Feature::RepeatedUses) || selector.index() >= 64 {
            !0
        } else {
            !(1 << selector.raw())
        };
        let mut uses = writer.pick_uses(others, extra, dice);
        uses.insert(0, selector);
        writer.decorated(Op::Switch, &defs, &uses, dice);
    }

    fn exit(&mut self, step: &Step, is_last: bool, owned_statement: Dice, dice: &mut Dice) {
        let ints = self.writer.pick_some(self.writer.defined & !self.writer.floats, 2, false, dice);
        match step.exit {
            Exit::Jump => self.writer.decorated(Op::Jump, &[], &[], dice),
            Exit::Branch if ints.len() == 2 => {
                self.branch(dice.pick(&[Binary::Lt, Binary::Ge]), ints[0], ints[1], dice)
            }
            Exit::Invoke if self.writer.try_call(Op::Invoke, dice) => {}
            Exit::Branch | Exit::Switch | Exit::Invoke => self.switch(ints[0], dice),
            Exit::NeverTaken => {
                let flag = self.writer.reserved.flag;
                self.writer.plain(Op::Const(1), &[flag], &[]);
                self.writer.decorated(Op::Branch, &[], &[flag], dice);
                self.defined_into[step.targets[0]] &= self.writer.defined;
                return self.end_with(
                    step.targets.iter().map(|&target| self.block(target)).collect(),
                    dice,
                );
            }
            Exit::Latch { header, counter, guard } => {
                return self.latch(step, header, counter, guard, owned_statement, dice);
            }
            Exit::Recurse => return self.recurse(step, dice),
            Exit::Return => self.leave(is_last, dice),
        }
        self.end_block(&step.targets, dice);
    }

    fn latch(
        &mut self,
        step: &Step,
        header: usize,
        counter: usize,
        guard: Guard,
        owned_statement: Dice,
        dice: &mut Dice,
    ) {
        // An edge into the middle of the loop may have bypassed what the header takes for granted.
        members(self.defined_into[header] & !self.writer.defined)
            .for_each(|var| self.writer.initialize(var, dice));
        let (counter, one) = (self.writer.reserved.counters[counter], self.one());
        self.writer.decorated(Op::Binary(Binary::Sub), &[counter], &[counter, one], dice);
        let (back, onward) = (self.block(header), self.block(step.targets[0]));
        let mut successors: Blocks =
            [if guard == Guard::While { Block::new(step.block + 1) } else { back }, onward]
                .into_iter()
                .collect();
        if guard == Guard::Modular {
            self.switch(counter, dice);
            successors.reverse();
            if self.writer.has(Feature::Switches) && self.writer.has(Feature::DuplicateEdges) {
                successors.push(back);
            }
        } else {
            self.branch(Binary::Ge, counter, one, dice);
        }
        self.defined_into[step.targets[0]] &= self.writer.defined;
        self.end_with(successors, dice);
        if guard == Guard::While {
            self.writer.statement(owned_statement);
            self.writer.decorated(Op::Jump, &[], &[], dice);
            self.end_with([back].into_iter().collect(), dice);
        }
    }

    fn recurse(&mut self, step: &Step, dice: &mut Dice) {
        let (depth, one) = (self.writer.reserved.counters[COUNTERS], self.one());
        self.branch(Binary::Ge, depth, one, dice);
        self.defined_into[step.targets[0]] &= self.writer.defined;
        self.end_with(
            [Block::new(step.block + 1), self.block(step.targets[0])].into_iter().collect(),
            dice,
        );
        self.writer.plain(Op::Binary(Binary::Sub), &[self.writer.reserved.scratch], &[depth, one]);
        if let Some(arguments) = self.writer.arguments(self.signature, dice) {
            let result = self.writer.result_of(self.signature, dice);
            self.writer.plain(Op::Call(self.func), result.as_slice(), &arguments);
        }
        self.writer.plain(Op::Jump, &[], &[]);
        self.end_block(&step.targets, dice);
    }

    /// Observes only some of the values: observing all would keep every range alive.
    fn leave(&mut self, is_last: bool, dice: &mut Dice) {
        let writer = &mut self.writer;
        let observed = writer.defined
            & dice.pick(&[dice.fork(0).roll(), dice.fork(0).roll() | dice.fork(1).roll(), !0]);
        let crowd = if is_last { &self.crowd[..] } else { &[] };
        let observed: Vars = members(observed).chain(crowd.iter().copied()).collect();
        let at_once = writer.has(Feature::AnyUses);
        observed
            .chunks(if at_once { usize::MAX } else { writer.room().min(4) })
            .for_each(|group| writer.plain(Op::Print, &[], group));
        let result = self.signature.result.map(|ty| {
            writer.pick(writer.defined & writer.of_type(ty), dice).unwrap_or_else(|| {
                let var = writer.function.add_var(Type::FLOAT);
                writer.initialize(var, dice);
                var
            })
        });
        writer.plain(Op::Return, &[], result.as_slice());
    }
}
