//! What can be judged without following a value. Each check is of the function after allocation.

use crate::answer::{Fault, Side};
use crate::function::{Detail, NO_OPERAND, Operand, View};
use crate::location::{Location, Space};
use crate::survey::Job;
use alloc::vec::Vec;

#[derive(Default)]
pub struct Constraints {
    /// For each cell, `base` plus the number of the result that is in it. Smaller marks are stale.
    marks: Vec<u64>,
    base: u64,
}

impl Constraints {
    /// Judges a statement by what it says itself, and what the one that it is matched with says.
    #[inline]
    pub fn check(&mut self, job: &Job, view: View, matched: Option<View>) -> Result<(), Fault> {
        if job.has_stray_slots {
            check_slots(job, view)?;
        }
        let (other, inherited) =
            (matched.unwrap_or(view), matched.map_or(&[][..], |it| it.details));
        let mut results = 0;
        for ((own, other), operand) in view.operands.iter().zip(other.operands).zip(0..) {
            let permits = |list| job.machine.permits(list, own.location);
            if !(permits(own.within) && permits(other.within)) {
                return Err(Fault::Misplaced { operand, location: own.location });
            }
            results += usize::from(own.role.is_written());
        }
        let writes_more = check_lists(job, view.operands, view.details)?
            | check_lists(job, view.operands, inherited)?;
        if results + usize::from(writes_more) > 1 {
            self.check_results(job, view, inherited)?;
        }
        Ok(())
    }

    fn check_results(&mut self, job: &Job, view: View, inherited: &[Detail]) -> Result<(), Fault> {
        self.marks.resize(self.marks.len().max(job.cells as usize), 0);
        let first = self.base + 1;
        self.base += view.operands.len() as u64;
        let mut claim = |other: Location, owner: u32, is_result: bool| {
            for lane in 0..other.lanes {
                let mark = &mut self.marks[job.cell(Side::Before, other, lane) as usize];
                if let Some(operand) = mark.checked_sub(first).filter(|&it| it != owner.into()) {
                    let location = view.operands[operand as usize].location;
                    return Err(Fault::Collision { operand: operand as u32, location, other });
                }
                if is_result {
                    *mark = first + u64::from(owner);
                }
            }
            Ok(())
        };
        for (operand, number) in view.operands.iter().zip(0..) {
            if operand.role.is_written() {
                claim(operand.location, number, true)?;
            }
        }
        for &detail in view.details {
            if let Detail::Zero(location, result) = detail {
                claim(location, result, false)?;
            }
        }
        for &detail in view.details.iter().chain(inherited) {
            if let Detail::EarlyClobber(location) | Detail::LateClobber(location) = detail {
                claim(location, NO_OPERAND, false)?;
            }
        }
        Ok(())
    }
}

fn check_slots(job: &Job, view: View) -> Result<(), Fault> {
    let is_outside = |cell: Location| cell.space == Space::Slot && cell.first >= job.after().frame;
    let written = view.details.iter().filter_map(|detail| detail.location());
    for location in view.operands.iter().map(|operand| operand.location).chain(written) {
        if job.machine.cells(location).any(is_outside) {
            return Err(Fault::OutsideFrame(location));
        }
        if location.is_misaligned {
            return Err(Fault::Misaligned(location));
        }
    }
    Ok(())
}

/// Also tells whether any of the details writes cells.
#[inline(always)]
fn check_lists(job: &Job, operands: &[Operand], details: &[Detail]) -> Result<bool, Fault> {
    let location = |operand: u32| operands[operand as usize].location;
    let mut writes = false;
    for (position, &detail) in details.iter().enumerate() {
        let member = |nth: usize| match details[position + 1 + nth] {
            Detail::Member(operand) => operand,
            _ => unreachable!("the builder puts a tuple's members right after it"),
        };
        let (operand, is_met) = match detail {
            Detail::Within(operand, list) => {
                (operand, job.machine.permits(list, location(operand)))
            }
            Detail::Tie(one, other) => (one, job.machine.same(location(one), location(other))),
            Detail::Tuple(_, list) => {
                (member(0), job.machine.lists_tuple(list, |nth| location(member(nth))))
            }
            _ => {
                writes |= detail.location().is_some();
                continue;
            }
        };
        if !is_met {
            return Err(Fault::Misplaced { operand, location: location(operand) });
        }
    }
    Ok(writes)
}

/// Judges an edge by what either side says of it.
pub fn check_edge(job: &Job, before: View, after: View) -> Result<(), Fault> {
    if !before.details.iter().chain(after.details).any(|detail| matches!(detail, Detail::NoCode)) {
        return Ok(());
    }
    let is_free = |ends: &[Operand]| {
        let (to, from) = (ends[0].location, ends[1].location);
        job.machine.same(to, from) || job.machine.cells(to).all(|it| it.space == Space::Variable)
    };
    let is_direct = before.statement.number == after.statement.number;
    if is_direct && after.operands.chunks(2).all(is_free) { Ok(()) } else { Err(Fault::CodeOnEdge) }
}
