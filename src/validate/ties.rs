//! How hard the ties of an instruction are to meet.

use super::fit::{Shape, fit};
use crate::features::{Feature, Features};
use crate::ir::{Constraint, Operand, Time, Type};
use crate::target::{Loc, Machine};
use smallvec::{SmallVec, smallvec};

/// The features that build on [`Feature::Ties`], for an instruction that can be allocated.
pub fn tie_features(shape: Shape, types: &[Type], machine: &Machine) -> Features {
    let tie = |def: &Operand| match def.constraint {
        Constraint::Tie(to) => Some(usize::from(to)),
        _ => None,
    };
    let (mut found, ties) = (Features::NONE, shape.defs.iter().filter_map(tie));
    if ties.clone().next().is_none() {
        return found;
    }
    found.set(Feature::SeveralTies, ties.clone().count() > 1);
    let mut uses: SmallVec<[Operand; 8]> =
        shape.uses.iter().map(|&read| Operand { time: Time::Late, ..read }).collect();
    for to in ties {
        uses[to].time = Time::Early;
        found.set(Feature::ConstrainedTies, uses[to].constraint != Constraint::Register);
    }
    let mut places: SmallVec<[Loc; 8]> = smallvec![Loc::NONE; shape.defs.len() + uses.len()];
    let is_loose = fit(Shape { uses: &uses, ..shape }, types, machine, &mut places);
    found.set(Feature::TightTies, !is_loose);
    found
}
