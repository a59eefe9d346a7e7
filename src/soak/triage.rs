//! Decides whether a failure is a bug that is already known, so that a frequent one hides no other.
//!
//! A failure belongs to a group if it fits the group's signature and its case passes without the
//! features of that signature, or else if it fits once it is minimized. Any other failure is new.

use super::fresh::{Fresh, alone, reproduce};
use super::group::Group;
use crate::fixture::Pending;
use crate::harness::{Case, Kind, Rig, Signs, Verdict};
use crate::judges::Cause;
use crate::minimize::{
    Failing, Signature, VARIANT_FUEL, minimize, minimize_to_any_cause, with_explicit_points,
    without,
};
use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub enum Attribution {
    /// The position of the group.
    Known(usize),
    /// What is left of the case without the features of the groups that might have explained it.
    New(Box<Failing>),
}

fn fitting<'a>(failing: &'a Failing, groups: &'a [Group]) -> impl Iterator<Item = usize> {
    let (Failing { case, failure }, signature) = (failing, Signature::of(failing));
    (0..groups.len()).filter(move |&at| groups[at].fits(&case.allocator, failure, &signature))
}

/// The first look, which needs no minimizing. More groups at the end of the list never change a `Known`.
pub fn attribute(mut failing: Failing, groups: &[Group], rig: &mut dyn Rig) -> Attribution {
    failing.case = with_explicit_points(&failing.case);
    let mut tried = Vec::new();
    loop {
        let Some(position) = fitting(&failing, groups).find(|at| !tried.contains(at)) else {
            return Attribution::New(Box::new(failing));
        };
        tried.push(position);
        let needs = groups[position].needs();

        if needs.is_empty() {
            return Attribution::Known(position);
        }
        // A variant that is invalid, or that the subject declines, is not cured.
        let Some(mut rest) = without(&failing.case, needs) else { continue };
        rest.is_hurried = failing.case.is_hurried;
        match rig.judge(&Case { fuel: rest.fuel.min(VARIANT_FUEL), ..rest.clone() }) {
            Verdict::Passed => return Attribution::Known(position),
            Verdict::Failed(failure) => failing = Failing { case: rest, failure },
            _ => {}
        }
    }
}

/// The second look at a failure.
#[derive(Clone, Copy)]
pub struct Investigation<'a> {
    pub groups: &'a [Group],
    /// The cases that the subject had passed before this one, the latest last.
    pub earlier: &'a dyn Fn() -> Vec<Case>,
    pub pending: Option<&'a Pending>,
    pub stop: &'a AtomicBool,
}

impl<'a> Investigation<'a> {
    /// Of a case that stands alone.
    pub fn new(stop: &'a AtomicBool) -> Self {
        Self { groups: &[], earlier: &Vec::new, pending: None, stop }
    }

    /// A new group for the minimized case, not yet saved, or the position of the group that it fits.
    /// The case's points must be explicit.
    pub fn run(self, failing: &Failing, rig: &mut dyn Rig) -> Result<Group, usize> {
        let start = Instant::now();
        let group = match reproduce(failing, self.earlier, rig) {
            Some(repeated) => self.of_repeated(&repeated, failing, rig)?,
            None => Group::unrepeated(failing),
        };
        // What could not be minimized has no signature, so nothing says that it is a known bug.
        let is_like = |other: &Group| !other.is_known && other.covers(&group);
        match self.groups.iter().position(is_like) {
            Some(position) => Err(position),
            None => Ok(Group { seconds_to_minimize: start.elapsed().as_secs_f64(), ..group }),
        }
    }

    fn check_is_new(self, failing: &Failing) -> Result<(), usize> {
        fitting(failing, self.groups).next().map_or(Ok(()), Err)
    }

    fn of_repeated(
        self,
        repeated: &Failing,
        first: &Failing,
        rig: &mut dyn Rig,
    ) -> Result<Group, usize> {
        let raw = Group::of(repeated, None, rig);
        self.pending.inspect(|pending| pending.save(&raw.fixture));
        let mut keeps_state =
            repeated.case.program.functions.len() > first.case.program.functions.len();
        let mut small = None;
        if !keeps_state {
            small = self.minimized(repeated, rig);
        }
        // The candidates failed only for what came before them, or were not given enough time.
        if small.is_none() {
            keeps_state = true;
            small = self.minimized(repeated, &mut Fresh(rig));
        }
        let Some(small) = small else { return Ok(raw) };
        self.check_is_new(&small)?;
        let signature = match keeps_state || small.failure.signs.has(Signs::LATER_FUNCTION) {
            true => self.signature(&small, &mut Fresh(rig))?,
            false => self.signature(&small, rig)?,
        };

        rig.restart();
        if small.failure.is_in_code() {
            rig.judge(&small.case);
        }
        Ok(Group { was_executed: raw.was_executed, ..Group::of(&small, Some(signature), rig) })
    }

    /// What the variants of a small case share. If some fit an earlier group of this run and the two
    /// have something telling in common, they are one bug, and that is its signature.
    fn signature(self, small: &Failing, rig: &mut dyn Rig) -> Result<Signature, usize> {
        if small.failure.is_in_code() && !self.groups.is_empty() {
            self.check_is_new(&minimize_to_any_cause(small, rig, self.stop))?;
        }
        let mut neighbours = BTreeSet::<usize>::new();
        let is_other_bug = &mut |variant: &Failing| {
            let fits: Vec<usize> = fitting(variant, self.groups).collect();
            neighbours.extend(&fits);
            !fits.is_empty()
        };
        let own = Signature::shared_by_variants(small, rig, is_other_bug, self.stop);
        let mut merged = own.clone();
        for (position, group) in self.groups.iter().enumerate() {
            let Some(other) = group.signature.as_ref().filter(|_| !group.is_known) else {
                continue;
            };
            let is_related = group.has_complaint(&small.case.allocator, &small.failure)
                && match small.failure.kind() {
                    // A site is one place in the subject, but one message may serve for many.
                    _ if !small.failure.is_in_code() => {
                        small.failure.cause == Cause::Panic && small.failure.site.is_some()
                    }
                    Kind::Constraint if small.failure.cause == group.failure.cause => true,
                    _ => neighbours.contains(&position) || own.signs.points_like(&other.signs),
                };
            // The walk left out the variants like that group's, so its own signature may lack a sign
            // that the case has.
            let direct = Signature::of(small).shared_with(other);
            if is_related && merged == own && direct.signs.is_telling() {
                merged = direct;
            } else if is_related && merged.shared_with(other).is_telling() {
                merged = merged.shared_with(other);
            }
        }
        Ok(merged)
    }

    /// `None` if the small case does not fail in the same way with a fresh subject.
    fn minimized(self, failing: &Failing, rig: &mut dyn Rig) -> Option<Failing> {
        let small = minimize(failing, rig, self.stop);
        alone(&small.case, rig).filter(|again| again.failure.has_same_complaint(&small.failure))
    }
}

#[cfg(test)]
mod tests;
