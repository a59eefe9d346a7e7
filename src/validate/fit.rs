//! Decides whether one instruction can be allocated at all, by finding registers for its operands.
//!
//! A register has two halves in time. An early use takes the first, a late def or a clobber the
//! second, and a late use, an early def or a tied pair both. Uses of one variable may share.

use crate::ir::{Constraint, Operand, Time, Type, Var};
use crate::target::{Loc, Machine, Reg, RegSet};
use smallvec::SmallVec;

/// The operands and clobbers of one instruction.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub defs: &'a [Operand],
    pub uses: &'a [Operand],
    pub clobbers: RegSet,
}

#[derive(Clone, Copy, PartialEq)]
enum Half {
    Unused,
    Reads(Var),
    Written,
}

#[derive(Clone, Copy)]
struct Demand {
    operand: u32,
    rank: u8,
    candidates: RegSet,
    early: Half,
    late: Half,
    choice: Reg,
}

/// The search recurses once for each demand.
const MOST_DEMANDS: usize = 8 * Reg::LIMIT;
/// Equivalent registers are tried once, so only an instruction built to defeat the search ends here.
const SEARCH_BUDGET: u32 = 20_000;

/// Writes a register to `places` for each operand that needs one, defs first, or returns false.
/// Ties must name an early register use.
pub fn fit(shape: Shape, types: &[Type], machine: &Machine, places: &mut [Loc]) -> bool {
    let mut demands = SmallVec::<[Demand; 8]>::new();
    let mut demand = |operand: usize, of: &Operand, early, late| {
        let candidates = machine.candidates(types[of.var.index()], of.constraint);
        let has_one_half = (early == Half::Unused) | (late == Half::Unused);
        let rank = 2 * candidates.len() as u8 + u8::from(has_one_half);
        // The most constrained come first, and equals keep their order.
        let position = demands.iter().filter(|other| other.rank <= rank).count();
        if demands.len() <= MOST_DEMANDS {
            let operand = operand as u32;
            demands.insert(
                position,
                Demand { operand, rank, candidates, early, late, choice: Reg::new(0) },
            );
        }
    };
    for (index, def) in shape.defs.iter().enumerate() {
        if def.constraint.needs_register() && !matches!(def.constraint, Constraint::Tie(_)) {
            let early = if def.time == Time::Early { Half::Written } else { Half::Unused };
            demand(index, def, early, Half::Written);
        }
    }
    let register_uses =
        shape.uses.iter().enumerate().filter(|(_, read)| read.constraint.needs_register());
    for (index, read) in register_uses {
        let is_tied = |def: &Operand| matches!(def.constraint, Constraint::Tie(to) if usize::from(to) == index);
        let late = match read.time {
            Time::Late => Half::Reads(read.var),
            Time::Early if shape.defs.iter().any(is_tied) => Half::Written,
            Time::Early => Half::Unused,
        };
        demand(shape.defs.len() + index, read, Half::Reads(read.var), late);
    }
    if demands.len() > MOST_DEMANDS {
        return false;
    }
    if !search(&mut demands, 0, RegSet::EMPTY, shape.clobbers, &mut { SEARCH_BUDGET }) {
        return false;
    }
    for demand in &demands {
        places[demand.operand as usize] = demand.choice.into();
    }
    for (index, def) in shape.defs.iter().enumerate() {
        if let Constraint::Tie(to) = def.constraint {
            places[index] = places[shape.defs.len() + usize::from(to)];
        }
    }
    true
}

/// Chooses for `demands[next..]`, given the registers whose early and late halves are taken.
fn search(
    demands: &mut [Demand],
    next: usize,
    early: RegSet,
    late: RegSet,
    budget: &mut u32,
) -> bool {
    let Some(&demand) = demands.get(next) else { return true };
    let (mut shared_early, mut shared_late) = (RegSet::EMPTY, RegSet::EMPTY);
    if let Half::Reads(_) = demand.early {
        for other in demands[..next].iter().filter(|other| other.early == demand.early) {
            shared_early |= other.choice;
            if other.late == demand.late && other.late != Half::Written {
                shared_late |= other.choice;
            }
        }
    }
    let mut open = demand.candidates;
    if demand.early != Half::Unused {
        open -= early - shared_early;
    }
    if demand.late != Half::Unused {
        open -= late - shared_late;
    }
    // Later demands have wider candidate sets, so to them the registers within each group are
    // alike, except those that hold a value which they may want to share.
    let is_read_later = |other: &&Demand| {
        matches!(other.early, Half::Reads(_))
            && demands[next + 1..].iter().any(|later| later.late == other.early)
    };
    let mut distinct = RegSet::EMPTY;
    if demand.early == Half::Unused {
        distinct = open
            & demands[..next]
                .iter()
                .filter(is_read_later)
                .map(|other| other.choice)
                .collect::<RegSet>();
    }
    let groups = [
        open & shared_early & late,
        (open & shared_early) - late,
        (open - shared_early - distinct) & (early | late),
        open - early - late,
    ];
    for choice in groups.into_iter().filter_map(RegSet::first).chain(distinct.iter()) {
        let Some(left) = budget.checked_sub(1) else { return false };
        *budget = left;
        demands[next].choice = choice;
        let taking =
            |taken: RegSet, half| if half == Half::Unused { taken } else { taken | choice };
        if search(demands, next + 1, taking(early, demand.early), taking(late, demand.late), budget)
        {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Dice;

    /// The rules of an instruction's phases, pair by pair, with no idea of halves.
    fn is_legal(shape: Shape, machine: &Machine, regs: &[Reg]) -> bool {
        let (def_regs, use_regs) = regs.split_at(shape.defs.len());
        let (defs, uses) = (|| shape.defs.iter().zip(def_regs), || shape.uses.iter().zip(use_regs));
        let is_met = |(operand, &reg): (&Operand, &Reg)| match operand.constraint {
            Constraint::Tie(to) => use_regs[usize::from(to)] == reg,
            constraint => machine.candidates(Type::INT, constraint).contains(reg),
        };
        let is_destroyed = |(read, reg): (&Operand, &Reg)| {
            (read.time == Time::Late && shape.clobbers.contains(*reg))
                || defs().any(|(def, written)| {
                    written == reg && (def.time == Time::Early || read.time == Time::Late)
                })
                || uses().any(|(other, held)| held == reg && other.var != read.var)
        };
        let written: RegSet = def_regs.iter().copied().collect();
        defs().chain(uses()).all(is_met)
            && written.len() == def_regs.len()
            && (written & shape.clobbers).is_empty()
            && !uses().any(is_destroyed)
    }

    #[test]
    fn it_agrees_with_trying_every_assignment() {
        let (machine, mut dice, mut feasible) = (Machine::default(), Dice::new(1), 0);
        for _ in 0..6000 {
            let (def_count, use_count) = (dice.below(3), dice.between(1, 4));
            let mut operand = |_| {
                let (fixed, limit) = (
                    Constraint::Fixed(Reg::new(dice.below(4))),
                    Constraint::Limit(dice.between(1, 3) as u8),
                );
                let constraint =
                    dice.pick(&[Constraint::Register, Constraint::Register, fixed, limit]);
                Operand {
                    var: Var::new(dice.below(3)),
                    constraint,
                    time: dice.pick(&[Time::Early, Time::Late]),
                }
            };
            let (mut defs, uses): (Vec<_>, Vec<_>) = (
                (0..def_count).map(&mut operand).collect(),
                (0..use_count).map(&mut operand).collect(),
            );
            for (to, def) in defs.iter_mut().enumerate().take(use_count) {
                if def.time == Time::Late && uses[to].time == Time::Early && dice.one_in(2) {
                    def.constraint = Constraint::Tie(to as u16);
                }
            }
            let shape = Shape {
                defs: &defs,
                uses: &uses,
                clobbers: RegSet::from_bits(dice.roll() & dice.roll() & 0xf),
            };
            let count = def_count + use_count;
            let assignment = |number: usize| {
                (0..count)
                    .map(|digit| Reg::new(number >> (2 * digit) & 3))
                    .collect::<SmallVec<[Reg; 8]>>()
            };
            let exists =
                (0..1 << (2 * count)).any(|number| is_legal(shape, &machine, &assignment(number)));
            let mut places = vec![Loc::NONE; count];
            assert_eq!(
                fit(shape, &[Type::INT; 3], &machine, &mut places),
                exists,
                "{defs:?} = {uses:?} {:?}",
                shape.clobbers
            );
            assert!(
                !exists
                    || is_legal(
                        shape,
                        &machine,
                        &places.iter().filter_map(|loc| loc.reg()).collect::<Vec<_>>()
                    )
            );
            feasible += usize::from(exists);
        }
        assert!((1500..4500).contains(&feasible), "{feasible}");
    }
}
