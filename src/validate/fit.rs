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
    operand: usize,
    candidates: RegSet,
    early: Half,
    late: Half,
    choice: Reg,
}

/// Equivalent registers are tried once, so only an instruction built to defeat the search ends here.
const SEARCH_BUDGET: u32 = 20_000;

/// Writes a register to `places` for each operand that needs one, defs first, or returns false.
/// Ties must name an early register use.
pub fn fit(shape: Shape, types: &[Type], machine: &Machine, places: &mut [Loc]) -> bool {
    let mut demands = SmallVec::<[Demand; 8]>::new();
    let mut demand = |operand, of: &Operand, early, late| {
        let candidates = machine.candidates(types[of.var.index()], of.constraint);
        demands.push(Demand { operand, candidates, early, late, choice: Reg::new(0) });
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
    // The search recurses once for each demand.
    if demands.len() > 8 * Reg::LIMIT {
        return false;
    }
    let halves =
        |demand: &Demand| u8::from(demand.early == Half::Unused || demand.late == Half::Unused);
    demands
        .sort_unstable_by_key(|demand| (demand.candidates.len(), halves(demand), demand.operand));
    if !search(&mut demands, 0, RegSet::EMPTY, shape.clobbers, &mut { SEARCH_BUDGET }) {
        return false;
    }
    for demand in &demands {
        places[demand.operand] = demand.choice.into();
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
    // Later demands have wider candidate sets, so the registers within each group are alike to them.
    let groups = [
        open & shared_early & late,
        (open & shared_early) - late,
        (open - shared_early) & (early | late),
        open - early - late,
    ];
    for choice in groups.into_iter().filter_map(RegSet::first) {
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
