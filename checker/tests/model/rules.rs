//! The slow model's judgement of where one statement has its operands.

use crate::code::{Extra, Place, Role, SLOTS, Statement, VARIABLES};
use crate::parts::{Part, Parts};
use crate::run::Mistake;

/// `inherited` are the extras of the statement from before allocation that it is matched with.
pub fn judge(it: &Statement, inherited: &[Extra], frame: u8, parts: &mut Parts) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    let place = |operand: usize| it.operands[operand].place;
    let is_at = |operand: usize, other: Place| place(operand).cells() == other.cells();
    for extra in it.extras.iter().chain(inherited) {
        let (part, is_met) = match extra {
            Extra::Within { operand, places, or_slot } => {
                let is_listed = places.iter().any(|&listed| is_at(*operand, listed));
                let part = if *or_slot { Part::ListOrSlot } else { Part::List };
                (part, is_listed || (*or_slot && place(*operand).is_in_slots()))
            }
            Extra::Together { operands: [one, other], tuples } => {
                (Part::Tuple, tuples.iter().any(|two| is_at(*one, two[0]) && is_at(*other, two[1])))
            }
            Extra::Tie(one, other) => (Part::Tie, is_at(*one, place(*other))),
            Extra::Clobber(_) => (Part::Clobber, true),
            Extra::EarlyClobber(_) => (Part::EarlyClobber, true),
            Extra::Destroy(_) => (Part::Destroy, true),
            _ => continue,
        };
        parts.note(part, true);
        mistakes.extend((!is_met).then_some(Mistake::Misplaced));
    }
    parts.note(Part::InheritedClobber, inherited.iter().any(|it| clobbered(it).is_some()));
    for place in named_places(it) {
        let is_outside = |cell: &u8| (SLOTS + frame..VARIABLES).contains(cell);
        mistakes.extend(place.cells().iter().any(is_outside).then_some(Mistake::OutsideFrame));
        let is_slot = place.is_run() && place.is_in_slots();
        if is_slot && !(place.cells()[0] - SLOTS).is_multiple_of(place.alignment) {
            mistakes.push(Mistake::Misaligned);
        }
        parts.note(Part::Slot, is_slot);
        parts.note(Part::AlignedSlot, is_slot && place.alignment > 1);
        parts.note(Part::Lanes, place.width() > 1);
        parts.note(Part::Scattered, !place.is_run());
        parts.note(Part::VariableAfter, place.cells()[0] >= VARIABLES);
    }
    for operand in &it.operands {
        parts.note(Part::LateUse, operand.role == Role::LateUse);
        parts.note(Part::EarlyResult, operand.role == Role::EarlyResult);
        parts.note(Part::Zeroes, operand.zeroes.is_some());
    }
    mistakes.extend(has_collision(it, inherited).then_some(Mistake::Collision));
    mistakes
}

fn clobbered(extra: &Extra) -> Option<Place> {
    match *extra {
        Extra::Clobber(place) | Extra::EarlyClobber(place) => Some(place),
        _ => None,
    }
}

fn named_places(it: &Statement) -> impl Iterator<Item = Place> {
    let written = it.extras.iter().filter_map(|extra| match *extra {
        Extra::Destroy(place) | Extra::Zero(place) => Some(place),
        _ => clobbered(extra),
    });
    it.operands.iter().flat_map(|it| [Some(it.place), it.zeroes]).flatten().chain(written)
}

fn has_collision(it: &Statement, inherited: &[Extra]) -> bool {
    let results = || it.operands.iter().enumerate().filter(|(_, it)| it.role.is_result());
    results().any(|(number, result)| {
        let others = results().filter(|other| other.0 != number);
        let others = others.flat_map(|(_, other)| [Some(other.place), other.zeroes]).flatten();
        let zeroes = it.extras.iter().filter_map(|extra| match *extra {
            Extra::Zero(place) => Some(place),
            _ => None,
        });
        let clobbers = it.extras.iter().chain(inherited).filter_map(clobbered);
        others.chain(zeroes).chain(clobbers).any(|other| other.mask() & result.place.mask() != 0)
    })
}
