//! Matches the opaque instructions of the two sides, block by block and in order.

use super::fold::counterparts;
use super::mir::Operand;
use super::parse::Reason;
use super::side::{Role, Side};
use super::target::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// What stands after the stage for an operand from before it.
#[derive(Clone, PartialEq)]
pub enum Counterpart {
    Operand(usize),
    Slot(u32),
    /// Memory that does not change, by the operands of its address.
    Memory(Range<usize>),
}

/// One instruction on both sides.
pub struct Match {
    pub before: usize,
    pub after: usize,
    /// For each of its explicit operands from before. Empty if they are simply in the same order.
    pub folded: SmallVec<[Counterpart; 4]>,
}

/// Why the instructions of a block do not line up.
pub enum Mismatch {
    /// With the instructions at which the sides part, if they have one left.
    Changed {
        block: usize,
        before: Option<usize>,
        after: Option<usize>,
    },
    Unsupported(Reason),
}

pub struct Alignment {
    pub matches: Vec<Match>,
    /// An instruction was deleted that looks like one beside it, which may be the one that was.
    pub is_in_doubt: bool,
}

pub fn is_same(before: &Side, old: usize, after: &Side, new: usize) -> bool {
    let (mut olds, mut news) = (before.explicit(old), after.explicit(new));
    before.function.insts[old].opcode == after.function.insts[new].opcode
        && olds.all(|it| {
            news.next().is_some_and(|new| {
                is_alike(&before.function.operands[it], &after.function.operands[new])
            })
        })
        && news.next().is_none()
}

pub fn is_alike(old: &Operand, new: &Operand) -> bool {
    match (old, new) {
        (Operand::Register(old), Operand::Register(new)) => old.is_def == new.is_def,
        _ => old == new,
    }
}

/// Whether all that the dump shows it to do is to write registers.
fn may_be_deleted(side: &Side, inst: usize) -> bool {
    let (operands, memory) = (side.function.operands(inst), side.function.insts[inst].memory);
    operands.iter().filter_map(Operand::register).any(|it| it.is_def && it.number.is_some())
        && !operands.iter().any(|it| {
            matches!(it, Operand::Mask(_))
                || it.block().is_some()
                || it.text().contains("[sideeffect]")
        })
        && !["store", "volatile"].iter().any(|word| memory.contains(word))
}

pub fn align(before: &mut Side, after: &Side, target: &Target) -> Result<Alignment, Mismatch> {
    let mut pairs = before.function.blocks.iter().zip(&after.function.blocks);
    if before.function.blocks.len() != after.function.blocks.len()
        || pairs.any(|(old, new)| (old.number, &old.successors) != (new.number, &new.successors))
    {
        return Err(Mismatch::Unsupported("the stage has changed the graph of blocks".into()));
    }
    let mut alignment =
        Alignment { matches: Vec::with_capacity(after.roles.len()), is_in_doubt: false };
    for block in 0..after.function.blocks.len() {
        let deleted = align_block(before, after, block, target, &mut alignment.matches)?;
        for inst in deleted {
            let is_twin = |other| other != inst && is_same(before, inst, before, other);
            alignment.is_in_doubt |= opaque(before, block).any(is_twin);
            before.roles[inst] = Role::Deleted;
        }
    }
    Ok(alignment)
}

fn opaque(side: &Side, block: usize) -> impl Iterator<Item = usize> + Clone {
    side.function.blocks[block].insts.clone().filter(|&inst| side.roles[inst] == Role::Opaque)
}

/// Returns the instructions that were deleted.
fn align_block(
    before: &Side,
    after: &Side,
    block: usize,
    target: &Target,
    matches: &mut Vec<Match>,
) -> Result<Vec<usize>, Mismatch> {
    let (mut news, mut deleted) = (opaque(after, block).peekable(), Vec::new());
    let mut surplus = opaque(before, block).count().saturating_sub(opaque(after, block).count());
    for old in opaque(before, block) {
        let folded = news.peek().and_then(|&new| match is_same(before, old, after, new) {
            true => Some(SmallVec::new()),
            false => counterparts(before, old, after, new, target),
        });
        let registers = before.function.operands(old).iter().filter_map(Operand::register);
        let is_dead = || registers.clone().all(|it| !it.is_def || it.is_dead);
        let is_deleted =
            surplus > 0 && (folded.is_none() || is_dead()) && may_be_deleted(before, old);
        match (folded, news.peek()) {
            _ if is_deleted => {
                deleted.push(old);
                surplus -= 1;
            }
            (Some(folded), Some(&new)) => {
                matches.push(Match { before: old, after: new, folded });
                news.next();
            }
            _ => return Err(explain(before, after, block, Some(old), news.next())),
        }
    }
    news.next().map_or(Ok(deleted), |new| Err(explain(before, after, block, None, Some(new))))
}

/// What LLVM has left out or put in another order is wrong. What it has added may be a rewriting
/// that the target does not describe.
fn explain(
    before: &Side,
    after: &Side,
    block: usize,
    old: Option<usize>,
    new: Option<usize>,
) -> Mismatch {
    let changed = Mismatch::Changed { block, before: old, after: new };
    let Some(new) = new else { return changed };
    let (opcode, alike) =
        (after.function.insts[new].opcode, |it: &usize| is_same(before, *it, after, new));
    let is_of_the_block = opaque(before, block).filter(alike).count()
        >= opaque(after, block).filter(|&it| is_same(after, it, after, new)).count();
    let reason = match old.map(|old| before.function.insts[old].opcode) {
        _ if is_of_the_block => return changed,
        _ if (0..before.roles.len()).any(|it| alike(&it)) => {
            format!("`{opcode}` is computed again, and the target does not list it as pure")
        }
        Some(old) if old == opcode => format!("a `{opcode}` has got other operands"),
        Some(old) => format!("the target does not say that `{old}` can become `{opcode}`"),
        None => format!("the target does not say what `{opcode}` does"),
    };
    Mismatch::Unsupported(reason)
}

/// Takes for pure each opcode that looks so and that both sides have equally often. Says if there is one.
pub fn assume_purity<'a>(before: &mut Side<'a>, after: &mut Side<'a>) -> bool {
    let mut surplus = FxHashMap::<&str, Option<isize>>::default();
    for (side, step) in [(&*before, 1), (&*after, -1)] {
        for inst in (0..side.roles.len()).filter(|&it| side.roles[it] != Role::Free) {
            let count = surplus.entry(side.function.insts[inst].opcode).or_insert(Some(0));
            *count = count.filter(|_| step < 0 || side.looks_pure(inst)).map(|it| it + step);
        }
    }
    surplus.retain(|_, count| *count == Some(0));

    for side in [before, after] {
        for (inst, role) in side.function.insts.iter().zip(&mut side.roles) {
            match *role {
                _ if surplus.contains_key(inst.opcode) => *role = Role::Free,
                Role::Deleted => *role = Role::Opaque,
                _ => {}
            }
        }
    }
    !surplus.is_empty()
}
