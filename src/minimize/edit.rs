//! Small edits of instructions and blocks that keep them valid where they can.

use crate::ir::{Block, Constraint, DraftBlock, DraftInst, Op};
use crate::target::RegSet;

/// The operation that takes any operands, and ends a block if `op` does.
fn most_general(op: Op) -> Op {
    if op.is_terminator() { Op::Switch } else { Op::Mix }
}

/// Turns an instruction into a `mix` or a `switch`. A call loses what its convention asked for.
pub fn generalize(inst: &mut DraftInst) {
    if inst.op.follows_convention() {
        inst.clobbers = RegSet::EMPTY;
        let mut registers = 0..2;
        for read in &mut inst.uses {
            read.constraint = registers.next().map_or(Constraint::Any, |_| Constraint::Register);
        }
        inst.defs.iter_mut().for_each(|def| def.constraint = Constraint::Register);
    }
    inst.op = most_general(inst.op);
}

/// Makes a terminator that has lost its last use a jump.
pub fn repair_terminator(block: &mut DraftBlock) {
    if block.insts.last().is_some_and(|last| last.op == Op::Switch && last.uses.is_empty()) {
        jump_to(block, block.successors[0]);
    }
}

/// Removes the defs and uses that `is_doomed` picks, by their position among the operands.
pub fn remove_operands(
    inst: &mut DraftInst,
    mut is_doomed: impl FnMut(usize, &crate::ir::Operand) -> bool,
) {
    let mut doomed: Vec<bool> = inst
        .defs
        .iter()
        .chain(&inst.uses)
        .enumerate()
        .map(|(position, it)| is_doomed(position, it))
        .collect();
    if !doomed.contains(&true) {
        return;
    }
    let (defs, uses) = doomed.split_at_mut(inst.defs.len());
    match inst.op {
        Op::Copy | Op::PinnedCopy => defs
            .iter_mut()
            .zip(&mut *uses)
            .for_each(|(def, read)| (*def, *read) = (*def | *read, *def | *read)),
        Op::Mix | Op::Print | Op::Switch | Op::Entry | Op::Return => {}
        Op::Call(_) | Op::Invoke(_) if !uses.contains(&true) => {}
        _ => generalize(inst),
    }
    for def in &mut inst.defs {
        if let Constraint::Tie(to) = def.constraint {
            let earlier = uses[..usize::from(to)].iter().filter(|&&doomed| doomed).count() as u16;
            def.constraint = if uses[usize::from(to)] {
                Constraint::Register
            } else {
                Constraint::Tie(to - earlier)
            };
        }
    }
    let mut doomed = doomed.into_iter();
    inst.defs.retain(|_| doomed.next() == Some(false));
    inst.uses.retain(|_| doomed.next() == Some(false));
}

fn replace_terminator(block: &mut DraftBlock, op: Op, successors: Vec<Block>) {
    let origin = block.insts.pop().and_then(|last| last.origin);
    block.insts.push(DraftInst { origin, ..DraftInst::plain(op, &[], &[]) });
    block.successors = successors;
}

pub fn jump_to(block: &mut DraftBlock, target: Block) {
    replace_terminator(block, Op::Jump, vec![target]);
}

pub fn return_from(block: &mut DraftBlock) {
    replace_terminator(block, Op::Return, Vec::new());
}

/// Keeps the successors that `keep` picks by position, and the terminator's operands.
pub fn keep_successors(block: &mut DraftBlock, mut keep: impl FnMut(usize) -> bool) {
    let mut positions = 0..;
    block.successors.retain(|_| positions.next().is_some_and(&mut keep));
    if let Some(last) =
        block.insts.last_mut().filter(|last| last.op == Op::Branch && block.successors.len() != 2)
    {
        generalize(last);
    }
}

/// A block that holds only a terminator.
pub fn bare_block(op: Op, successors: Vec<Block>) -> DraftBlock {
    DraftBlock {
        insts: vec![DraftInst::plain(op, &[], &[])],
        successors,
        cold: false,
        origin: None,
    }
}
