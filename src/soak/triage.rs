//! Decides whether a failure is a bug that is already known, so that a frequent one hides no other.
//!
//! A failure belongs to a group if it fits the group's signature and its case passes without the
//! features of that signature, or else if it fits once it is minimized. Any other failure is new.

use super::fresh::{Fresh, alone, reproduce};
use super::group::Group;
use crate::features::{Feature, Features};
use crate::fixture::Pending;
use crate::harness::{Case, Kind, Rig, Signs, Verdict};
use crate::minimize::{
    Failing, PLAIN_MEANS, Signature, VARIANT_FUEL, minimize, minimize_to_any_cause,
    with_explicit_points, without,
};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

/// A variant with at most this many instructions more has the small case's bug, and not a further one.
const NEARBY: usize = 6;

pub enum Attribution {
    /// The position of the group.
    Known(usize),
    /// It fits that group, with this [doubt](Group::doubt).
    Doubtful(usize, &'static str, Box<Failing>),
    /// What is left of the case without the features of the groups that might have explained it.
    New(Box<Failing>),
}

fn explaining<'a>(failing: &'a Failing, groups: &'a [Group]) -> impl Iterator<Item = usize> {
    let (Failing { case, failure }, signature) = (failing, Signature::of(failing));
    (0..groups.len()).filter(move |&at| groups[at].explains(&case.allocator, failure, &signature))
}

/// The case without these features, and its verdict.
fn judge_without(case: &Case, features: Features, rig: &mut dyn Rig) -> Option<(Case, Verdict)> {
    let rest = Case { is_hurried: case.is_hurried, ..without(case, features)? };
    let verdict = rig.judge(&Case { fuel: rest.fuel.min(VARIANT_FUEL), ..rest.clone() });
    Some((rest, verdict))
}

/// Whether a failure that has no signs stays once all unusual features are taken out.
fn needs_no_feature(failing: &Failing, features: Features, rig: &mut dyn Rig) -> bool {
    let plain = judge_without(&failing.case, features - PLAIN_MEANS, rig);
    let failure = plain.and_then(|(_, verdict)| verdict.failure());
    failure.is_some_and(|it| it.has_same_complaint(&failing.failure))
}

/// The first look, which needs no minimizing. More groups at the end of the list never change a `Known`.
pub fn attribute(mut failing: Failing, groups: &[Group], rig: &mut dyn Rig) -> Attribution {
    failing.case = with_explicit_points(&failing.case);
    let (mut tried, mut doubtful) = (Vec::new(), None);
    loop {
        let signature = Signature::of(&failing);
        let fits =
            |at: &usize| groups[*at].fits(&failing.case.allocator, &failing.failure, &signature);
        let Some(position) = (0..groups.len()).filter(|at| !tried.contains(at)).find(fits) else {
            return doubtful.unwrap_or_else(|| Attribution::New(Box::new(failing)));
        };
        tried.push(position);
        let needs = groups[position].needs();
        if !needs.is_empty() {
            match judge_without(&failing.case, needs, rig) {
                Some((_, Verdict::Passed)) => {}
                Some((case, Verdict::Failed(failure))) => {
                    (failing, doubtful) = (Failing { case, failure }, None);
                    continue;
                }
                // A variant that is invalid, or that the subject declines, is not cured.
                _ => continue,
            }
        }
        let is_in_code = failing.failure.is_in_code();
        match groups[position].doubt(&signature) {
            Some(doubt) if is_in_code || !needs_no_feature(&failing, signature.needs, rig) => {
                doubtful.get_or_insert(Attribution::Doubtful(
                    position,
                    doubt,
                    Box::new(failing.clone()),
                ));
            }
            _ => return Attribution::Known(position),
        }
    }
}

/// Both looks: a new group, not yet saved, or the position of the failure's group. `investigate`
/// is [`Investigation::run`].
pub fn settle(
    attribution: Attribution,
    groups: &mut [Group],
    investigate: impl FnOnce(&[Group], &Failing) -> Result<Group, usize>,
) -> Result<Group, usize> {
    let (failing, doubted) = match attribution {
        Attribution::Known(position) => return Err(position),
        Attribution::New(failing) => (failing, None),
        Attribution::Doubtful(position, reason, failing) => {
            if !groups[position].doubts.entry(reason.into()).or_default().deserves_a_look() {
                return Err(position);
            }
            (failing, Some(position))
        }
    };
    let group = investigate(groups, &failing)?;
    let Some(signature) = &group.signature else { return doubted.map_or(Ok(group), Err) };
    let wider = groups.iter().position(|it| it.merged_into.is_none() && it.covers(&group));
    let Some((position, reason)) = wider.and_then(|at| Some((at, groups[at].doubt(signature)?)))
    else {
        return Ok(group);
    };
    let kept = if group.failure.is_in_code() {
        reason.into()
    } else {
        signature.needs.leaves().to_string()
    };
    let is_own_bug =
        groups[position].doubts.entry(reason.into()).or_default().is_confirmed_by(kept);
    if is_own_bug { Ok(group) } else { Err(position) }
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
        let is_like = |other: &Group| match &group.signature {
            Some(signature) => other.explains(&group.allocator, &group.failure, signature),
            None => !other.is_known && other.covers(&group),
        };
        match self.groups.iter().position(is_like) {
            Some(position) => Err(position),
            None => Ok(Group { seconds_to_minimize: start.elapsed().as_secs_f64(), ..group }),
        }
    }

    fn check_is_new(self, failing: &Failing) -> Result<(), usize> {
        explaining(failing, self.groups).next().map_or(Ok(()), Err)
    }

    fn of_repeated(
        self,
        repeated: &Failing,
        first: &Failing,
        rig: &mut dyn Rig,
    ) -> Result<Group, usize> {
        let mut keeps_state =
            repeated.case.program.functions.len() > first.case.program.functions.len();
        // That it takes earlier functions is all that a bug in kept state has to show, and to
        // minimize it costs a start of the subject for each candidate.
        let is_about_state = |&at: &usize| self.groups[at].has_sign(Signs::LATER_FUNCTION);
        if keeps_state && let Some(at) = explaining(repeated, self.groups).find(is_about_state) {
            return Err(at);
        }
        let raw = Group::of(repeated, None, rig);
        self.pending.inspect(|pending| pending.save(&raw.fixture));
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

        // An interrupted walk has not shed the accidents of the case.
        let signature = Some(signature).filter(|_| !self.stop.load(Relaxed));
        rig.restart();
        if small.failure.is_in_code() {
            rig.judge(&small.case);
        }
        Ok(Group { was_executed: raw.was_executed, ..Group::of(&small, signature, rig) })
    }

    /// What the variants of a small case share. If some fit an earlier group of this run and the two
    /// have something telling in common, they are one bug, and that is its signature.
    fn signature(self, small: &Failing, rig: &mut dyn Rig) -> Result<Signature, usize> {
        if small.failure.is_in_code() && !self.groups.is_empty() {
            self.check_is_new(&minimize_to_any_cause(small, rig, self.stop))?;
            // One target twice is smaller than two, so the minimizer makes twins that no bug takes.
            let untwinned = judge_without(&small.case, Feature::DuplicateEdges.into(), rig);
            if let Some((case, Verdict::Failed(failure))) = untwinned {
                self.check_is_new(&Failing { case, failure })?;
            }
        }
        let (mut neighbours, mut nearby) = (BTreeSet::<usize>::new(), BTreeSet::<usize>::new());
        let is_other_bug = &mut |variant: &Failing| {
            let fits: Vec<usize> = explaining(variant, self.groups).collect();
            neighbours.extend(&fits);
            if variant.case.program.size() <= small.case.program.size() + NEARBY {
                nearby.extend(&fits);
            }
            !fits.is_empty()
        };
        let own = Signature::shared_by_variants(small, rig, is_other_bug, self.stop);
        // Its features were only a way to the pressure or the size that a plainer bug takes.
        let is_plainer =
            |&at: &usize| self.groups[at].doubt(&own).is_some() && !small.failure.is_in_code();
        nearby.into_iter().find(is_plainer).map_or(Ok(()), Err)?;
        let (mut merged, whole) = (own.clone(), Signature::of(small));
        for (position, group) in self.groups.iter().enumerate() {
            let Some(other) = group.signature.as_ref().filter(|_| !group.is_known) else {
                continue;
            };
            let is_related = group.has_complaint(&small.case.allocator, &small.failure)
                && !(own.includes(other) && group.doubt(&own).is_some())
                && match small.failure.kind() {
                    _ if !small.failure.is_in_code() => small.failure.has_site(),
                    Kind::Constraint if small.failure.cause == group.failure.cause => true,

                    _ => neighbours.contains(&position) || own.signs.points_like(&other.signs),
                };
            // The walk left out the variants like that group's, so its own signature may lack a sign
            // that the case has.
            let direct = whole.shared_with(other);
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
