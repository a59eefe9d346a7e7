//! Random edits that change the accidents of a case: its pressure, its order, and how values are
//! made, passed on and read.

use super::edit::bare_block;
use super::schedule::edit_at_random;
use super::sketch::{Part, Sketch};
use crate::generate::Dice;
use crate::ir::{Block, DraftBlock, DraftInst, Func, Op, Type, Var};
use crate::split::{Point, Site};

/// The result need not be valid.
pub fn vary(mut sketch: Sketch, dice: &mut Dice) -> Sketch {
    let (index, room) =
        (dice.below(sketch.parts.len()), sketch.machine.class(Type::INT).registers.len());
    let part = &mut sketch.parts[index];
    let block = dice.below(part.draft.blocks.len());
    let position = dice.between(usize::from(block == 0), part.draft.blocks[block].insts.len() - 1);
    let mut spot = Spot { part, block, position, dice };
    match spot.dice.below(20) {
        0 | 1 => spot.add_long_lives(room),
        2 | 3 => spot.add_short_lives(room),
        4..=6 => spot.add_instruction(),
        7 => spot.add_copy(),
        8 => spot.add_split_point(),
        9 => spot.cut_block(),
        10 => spot.shuffle_operands(),
        11 => spot.loosen_terminator(),
        12 => spot.compute_constants(),
        13 => compute_parameter(&mut sketch, index, dice),
        14 if index > 0 => put_first(&mut sketch, index),
        _ => return edit_at_random(sketch, dice),
    }
    sketch
}

fn define(var: Var) -> DraftInst {
    DraftInst::plain(Op::Mix, &[var], &[])
}

fn read(vars: &[Var]) -> DraftInst {
    DraftInst::plain(Op::Mix, &[], vars)
}

/// The place before an instruction.
struct Spot<'a> {
    part: &'a mut Part,
    block: usize,
    position: usize,
    dice: &'a mut Dice,
}

impl Spot<'_> {
    fn block(&mut self) -> &mut DraftBlock {
        &mut self.part.draft.blocks[self.block]
    }

    fn insert(&mut self, insts: impl IntoIterator<Item = DraftInst>) {
        let at = self.position;
        self.block().insts.splice(at..at, insts);
    }

    fn fresh(&mut self, most: usize) -> Vec<Var> {
        (0..self.dice.between(1, most)).map(|_| self.part.draft.add_var(Type::INT)).collect()
    }

    /// Up to `most` different variables of the function.
    fn known(&mut self, most: usize) -> Vec<Var> {
        let mut vars: Vec<Var> = (0..self.part.draft.var_count()).map(Var::new).collect();
        self.dice.shuffle(&mut vars);
        vars.truncate(self.dice.between(0, most));
        vars
    }

    fn add_long_lives(&mut self, room: usize) {
        let fresh = self.fresh(room);
        self.insert(fresh.chunks(1).map(read));
        self.part.draft.blocks[0].insts.splice(1..1, fresh.into_iter().map(define));
    }

    fn add_short_lives(&mut self, room: usize) {
        let fresh = self.fresh(room);
        self.insert(fresh.iter().copied().map(define).chain([read(&fresh)]));
    }

    fn add_instruction(&mut self) {
        let uses = self.known(2);
        let inst = match self.dice.below(4) {
            0 => DraftInst::plain(Op::Print, &[], &uses),
            1 => read(&uses),
            2 => DraftInst::plain(Op::Mix, &self.known(1), &uses),
            _ => DraftInst::plain(Op::Mix, &self.fresh(1), &uses),
        };
        self.insert([inst]);
    }

    fn add_copy(&mut self) {
        let sources = self.known(3);
        let mut destinations = sources.clone();
        self.dice.shuffle(&mut destinations);
        self.insert([DraftInst::plain(Op::Copy, &destinations, &sources)]);
    }

    fn add_split_point(&mut self) {
        let (position, var) = (self.position, self.known(1).pop());
        let site = match self.dice.one_in(2) {
            true => self.block().insts[position].origin.map(Site::Before),
            false => self.block().origin.map(|to| Site::Edge { to, from: None }),
        };
        self.part.points.extend(site.map(|site| Point { func: Func::new(0), site, var }));
    }

    /// The two halves are joined by a jump, or by a branch with a detour.
    fn cut_block(&mut self) {
        let (position, count) = (self.position, self.part.draft.blocks.len());
        let (rest, detour) = (Block::new(count), Block::new(count + 1));
        let selector = self.known(1);
        let (op, targets) = match selector[..] {
            [] => (Op::Jump, vec![rest]),
            _ => (Op::Switch, vec![detour, rest]),
        };
        let first = self.block();
        let insts = first.insts.split_off(position);
        let successors = std::mem::replace(&mut first.successors, targets);
        first.insts.push(DraftInst::plain(op, &[], &selector));
        self.part.draft.blocks.push(DraftBlock { insts, successors, cold: false, origin: None });
        self.part.draft.blocks.push(bare_block(Op::Jump, vec![rest]));
        let (before, after) = (0..=self.block, self.block + 1..count);
        let order: Vec<Block> =
            before.chain([count + 1, count]).chain(after).map(Block::new).collect();
        self.part.reorder(&order);
    }

    fn shuffle_operands(&mut self) {
        let block = &mut self.part.draft.blocks[self.block];
        self.dice.shuffle(&mut block.successors);
        self.dice.shuffle(&mut block.insts[self.position].uses);
    }

    /// Hands a terminator's operands and clobbers to an instruction before it.
    fn loosen_terminator(&mut self) {
        let (selector, block) = (self.fresh(1), self.block());
        if let Some(last) = block.insts.last_mut().filter(|last| last.op == Op::Switch) {
            last.op = Op::Mix;
            block.insts.extend([define(selector[0]), DraftInst::plain(Op::Switch, &[], &selector)]);
        }
    }

    fn compute_constants(&mut self) {
        let constants = self.block().insts.iter_mut().filter(|it| matches!(it.op, Op::Const(_)));
        constants.for_each(|inst| inst.op = Op::Mix);
    }
}

/// Makes a result of a parameter.
fn compute_parameter(sketch: &mut Sketch, index: usize, dice: &mut Dice) {
    let parameters = &sketch.parts[index].prologue().defs;
    let position = dice.below(parameters.len());
    if let Some(var) = parameters.get(position).map(|def| def.var) {
        sketch.remove_parameter(index, position);
        sketch.parts[index].draft.blocks[0].insts.insert(1, define(var));
    }
}

/// Exchanges a function with the one that is allocated first.
fn put_first(sketch: &mut Sketch, index: usize) {
    let exchanged = |at: usize| {
        if at == index {
            0
        } else if at == 0 {
            index
        } else {
            at
        }
    };
    sketch.parts.swap(0, index);
    sketch.main = exchanged(sketch.main);
    for callee in sketch.insts_mut().filter_map(|inst| inst.op.callee_mut()) {
        *callee = Func::new(exchanged(callee.index()));
    }
}
