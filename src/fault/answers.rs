//! Faults that change the finished allocation.

use crate::allocate::Allocation;
use crate::allocate::builtin::{BORROWING_SLOT, PARKING_SLOT, Placement, Task};
use crate::code::Edit;
use crate::target::{Loc, RegSet};

/// The slot that parks cycles, if `loc` is the one in which a borrowed register waits.
fn parking_slot_beside(placement: &Placement, loc: Loc) -> Option<Loc> {
    let mut classes = placement.slots.temporaries.iter();
    classes.find(|slots| slots.get(BORROWING_SLOT) == Some(&loc)).map(|slots| slots[PARKING_SLOT])
}

pub fn borrow_into_parking_slot(_: Task, placement: &Placement, answer: &mut Allocation) {
    for (_, edit) in &mut answer.edits {
        if let Edit::Move { to, from } = edit {
            for end in [to, from] {
                *end = parking_slot_beside(placement, *end).unwrap_or(*end);
            }
        }
    }
}

pub fn keep_written_borrow(_: Task, placement: &Placement, answer: &mut Allocation) {
    let (mut written, mut is_borrowed, mut run) = (RegSet::EMPTY, false, None);
    answer.edits.retain(|&(gap, edit)| {
        if run.replace(gap) != Some(gap) {
            written = RegSet::EMPTY;
        }
        match edit {
            Edit::Move { to, .. } if parking_slot_beside(placement, to).is_some() => {
                is_borrowed = true
            }
            Edit::Move { to, from } if parking_slot_beside(placement, from).is_some() => {
                is_borrowed = false;
                return (written & to).is_empty();
            }
            Edit::Move { to, .. } | Edit::Const { to, .. } if !is_borrowed => written |= to,
            _ => {}
        }
        true
    });
}

pub fn wrap_operand_numbers(Task { function, .. }: Task, _: &Placement, answer: &mut Allocation) {
    for ids in function.all_insts().map(|inst| function.operand_ids(inst)) {
        let places = &mut answer.locations[ids];
        (0..places.len()).for_each(|number| places[number] = places[number % 256]);
    }
}
