//! Recognizes an instruction that has got memory in the place of a register, or the opposite condition.

use super::align::{Counterpart, is_alike};
use super::mir::Operand;
use super::side::Side;
use super::target::Target;
use smallvec::SmallVec;

/// Whether one opcode is the other with one letter changed.
fn differs_by_letter(old: &str, new: &str, letters: (char, char)) -> bool {
    let mut differences = old.chars().zip(new.chars()).filter(|(old, new)| old != new);
    old.len() == new.len() && differences.next() == Some(letters) && differences.next().is_none()
}

/// For each explicit operand of `old`, what `new` has for it.
pub fn counterparts(
    before: &Side,
    old: usize,
    after: &Side,
    new: usize,
    target: &Target,
) -> Option<SmallVec<[Counterpart; 4]>> {
    let (from, to) = (before.function.insts[old].opcode, after.function.insts[new].opcode);
    let (olds, news) = (Vec::from_iter(before.explicit(old)), Vec::from_iter(after.explicit(new)));
    let inverted = || {
        // A result and two uses come before the condition, and maybe the flags after it.
        let (old_head, old_tail) = olds.split_at_checked(3)?;
        let (head, tail) = news.split_at(news.len().checked_sub(old_tail.len())?);
        let number = |side: &Side, at: usize| side.function.operands[at].text().parse::<u64>().ok();
        if number(before, *old_tail.first()?)? ^ number(after, tail[0])? != 1 {
            return None;
        }
        let mut found: SmallVec<_> = match from == to && head.len() == 3 {
            true => head.iter().copied().map(Counterpart::Operand).collect(),
            false => unfold([before, after], [old, new], [old_head, head], target)?,
        };
        found.swap(1, 2);
        found.extend(tail.iter().copied().map(Counterpart::Operand));
        target.selects.matches(from).then_some(found)
    };
    inverted().or_else(|| unfold([before, after], [old, new], [&olds, &news], target))
}

fn unfold(
    [before, after]: [&Side; 2],
    [old, new]: [usize; 2],
    [olds, news]: [&[usize]; 2],
    target: &Target,
) -> Option<SmallVec<[Counterpart; 4]>> {
    let (from, to) = (before.function.insts[old].opcode, after.function.insts[new].opcode);
    let memories: Vec<(Counterpart, usize, usize)> = match after.slot(new) {
        Some((slot, position)) => {
            let rest = target.spill_operands.first()?;
            let following =
                after.function.operands(new).get(position + 1..=position + rest.len())?;
            let is_plain = following.iter().map(Operand::text).eq(rest);
            Vec::from_iter(is_plain.then_some((Counterpart::Slot(slot), position, 1 + rest.len())))
        }
        None => {
            let length = target.folding.address_operands.filter(|_| after.loads_a_constant(new))?;
            let starts = 0..(news.len() + 1).checked_sub(length)?;
            starts
                .map(|at| (Counterpart::Memory(news[at]..news[at] + length), at, length))
                .collect()
        }
    };
    let line_up = |olds: &[usize], news: &[usize]| {
        memories.iter().find_map(|(memory, position, length)| {
            let (head, tail) = (news.get(..*position)?, news.get(position + length..)?);
            // Memory stands for one register, or for one that is named twice in a row.
            let times = olds
                .len()
                .checked_sub(head.len() + tail.len())
                .filter(|it| (1..=2).contains(it))?;
            let replaced =
                Vec::from_iter(olds[*position..][..times].iter().map(|&it| before.register(it)));
            let name = |at: usize| replaced[at].and_then(|it| Some((it.number?, it.sub_register)));
            let operands =
                |part: &[usize]| Vec::from_iter(part.iter().copied().map(Counterpart::Operand));
            let all = [operands(head), vec![memory.clone(); times], operands(tail)].concat();
            let fits = |(&old, new): (&usize, &Counterpart)| match *new {
                Counterpart::Operand(new) => {
                    is_alike(&before.function.operands[old], &after.function.operands[new])
                }
                Counterpart::Slot(_) => true,
                Counterpart::Memory(_) => before.register(old).is_some_and(|it| !it.is_def),
            };
            (name(0).is_some() && name(0) == name(times - 1) && olds.iter().zip(&all).all(fits))
                .then(|| all.into())
        })
    };
    if target.folding.letters.is_some_and(|letters| differs_by_letter(from, to, letters)) {
        return line_up(olds, news);
    }
    target.folding.rules.iter().find_map(|rule| {
        rule.to.iter().find(|it| rule.from.rewrite(from, it).is_some_and(|it| it == to))?;
        let count = |side: &Side, operands: &[usize], extra: &Option<String>| match extra {
            None => Some(operands.len()),
            Some(text) => (side.function.operands[*operands.last()?].text() == text)
                .then(|| operands.len() - 1),
        };
        line_up(
            &olds[..count(before, olds, &rule.drops)?],
            &news[..count(after, news, &rule.adds)?],
        )
    })
}
