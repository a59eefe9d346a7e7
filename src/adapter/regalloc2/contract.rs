//! Restates an instruction that regalloc2's contract rules out as one that it allows.
//!
//! The restated instruction asks for at least as much, so an answer to it answers ours.

use crate::allocate::{AllocError, Input};
use crate::ir::{Constraint, Inst, Operand, Time};
use crate::target::{Loc, RegSet};
use crate::validate::{Shape, fit};
use regalloc2::Algorithm;

/// A `Reuse` constraint has five bits for its operand.
const TIE_REACH: usize = 32;

/// The operands of an instruction as regalloc2 gets them.
pub struct Restated {
    /// All the defs, and then those uses that are still needed.
    pub operands: Vec<Operand>,
    /// For each of our operands, the position of the one that stands for it.
    pub positions: Vec<usize>,
}

/// `None` for an instruction that is within the contract as it is.
pub fn restate(
    input: Input,
    inst: Inst,
    algorithm: Algorithm,
) -> Result<Option<Restated>, AllocError> {
    let function = input.function;
    let (defs, uses) = (function.defs(inst), function.uses(inst));
    let shape = Shape { defs, uses, clobbers: function.clobbers(inst) };
    let operands = if !allows_ties(input, shape, algorithm) {
        pinned(input, shape)?
    } else if names_a_register_twice(uses) {
        function.operands(inst).to_vec()
    } else {
        return Ok(None);
    };
    Ok(Some(name_each_register_once(&operands, defs.len())))
}

/// A register for each operand that needs one, if the instruction can be allocated.
pub fn placement(input: Input, shape: Shape) -> Option<Vec<Loc>> {
    let mut places = vec![Loc::NONE; shape.defs.len() + shape.uses.len()];
    fit(shape, &input.function.types, input.machine, &mut places).then_some(places)
}

fn tied_use(def: &Operand) -> Option<usize> {
    let Constraint::Tie(to) = def.constraint else { return None };
    Some(to.into())
}

fn allows_ties(input: Input, shape: Shape, algorithm: Algorithm) -> bool {
    let mut ties = shape.defs.iter().filter_map(tied_use);
    let Some(first) = ties.clone().next() else { return true };
    let can_be_said = ties.all(|to| {
        shape.uses[to].constraint == Constraint::Register && shape.defs.len() + to < TIE_REACH
    });
    can_be_said && (!matches!(algorithm, Algorithm::Ion) || fits_with_one_tie(input, shape, first))
}

/// Beside a tie, ion keeps every other input until the results are written. It makes no exception
/// for the input of a second tie, which then takes a register besides that of its result.
fn fits_with_one_tie(input: Input, shape: Shape, tied: usize) -> bool {
    let untie = |&def: &Operand| match tied_use(&def) {
        Some(to) if to != tied => Operand { constraint: Constraint::Register, ..def },
        _ => def,
    };
    let defs: Vec<Operand> = shape.defs.iter().map(untie).collect();
    let mut uses: Vec<Operand> =
        shape.uses.iter().map(|&read| Operand { time: Time::Late, ..read }).collect();
    uses[tied].time = Time::Early;
    placement(input, Shape { defs: &defs, uses: &uses, ..shape }).is_some()
}

/// With its registers fixed an instruction needs no ties: an early use and a late def may name one.
fn pinned(input: Input, shape: Shape) -> Result<Vec<Operand>, AllocError> {
    let places = placement(input, shape).ok_or_else(|| {
        AllocError::Unsupported("an instruction with too many constraints to solve".into())
    })?;
    let pin = |(&operand, place): (&Operand, Loc)| Operand {
        constraint: place.reg().map_or(operand.constraint, Constraint::Fixed),
        ..operand
    };
    Ok(shape.defs.iter().chain(shape.uses).zip(places).map(pin).collect())
}

/// In an instruction that can be allocated, only uses of one value can break this rule.
fn names_a_register_twice(uses: &[Operand]) -> bool {
    let mut named = RegSet::EMPTY;
    uses.iter().any(|read| {
        let Constraint::Fixed(reg) = read.constraint else { return false };
        let is_repeated = named.contains(reg);
        named |= reg;
        is_repeated
    })
}

/// Uses in one fixed register become one use, which is late if any of them is.
fn name_each_register_once(operands: &[Operand], def_count: usize) -> Restated {
    let (mut kept, mut positions) = (operands[..def_count].to_vec(), Vec::from_iter(0..def_count));
    for &read in &operands[def_count..] {
        let earlier = match read.constraint {
            Constraint::Fixed(_) => {
                (def_count..kept.len()).find(|&at| kept[at].constraint == read.constraint)
            }
            _ => None,
        };
        positions.push(earlier.unwrap_or(kept.len()));
        match earlier {
            Some(at) if read.time == Time::Late => kept[at].time = Time::Late,
            Some(_) => {}
            None => kept.push(read),
        }
    }
    for def in &mut kept[..def_count] {
        if let Some(to) = tied_use(def) {
            def.constraint = Constraint::Tie((positions[def_count + to] - def_count) as u16);
        }
    }
    Restated { operands: kept, positions }
}
