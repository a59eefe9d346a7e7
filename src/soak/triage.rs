//! Decides whether a failure is a bug that is already known, so that a frequent one hides no other.

use super::outcome::Group;
use crate::allocate::builtin::Algorithm;
use crate::fixture::{self, Folder, Recorded, fixture_paths, read_text, write_atomically};
use crate::generate::Feature::{Branches, Calls, Copies, Loops, ParallelCopies};
use crate::generate::Features;
use crate::harness::{Case, Failure, Judge, Split};
use crate::minimize::{
    Failing, Probe, VARIANT_FUEL, features_in, has_points, minimize, with_explicit_points, without,
};
use crate::oracle::Cause;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Instant, SystemTime};

/// Most cases have these, and most bugs go away with them, so they tell little about a bug.
const COMMON: Features = Features::of(&[Branches, Loops, Copies, ParallelCopies, Calls]);

pub enum Attribution {
    /// The position of the group.
    Known(usize),
    /// What is left of the case without the features of the groups that might have explained it.
    New(Box<Failing>),
}

/// The built-in allocators count as one, since they share all but the choice of registers.
pub fn is_same_subject(allocator: &str, other: &str) -> bool {
    allocator == other || [allocator, other].iter().all(|name| Algorithm::named(name).is_some())
}

/// Whether the subject itself says that two failures are one: by where it panics, or by its error.
fn has_same_complaint(failure: &Failure, other: &Failure) -> bool {
    let words = |failure: &Failure| failure.message.replace(char::is_numeric, "");
    failure.is_like(other)
        && (failure.site.is_some()
            || (failure.cause == Cause::Refusal && words(failure) == words(other)))
}

/// A failure, and what its case has or needs.
#[derive(Clone, Copy)]
struct Suspect<'a> {
    allocator: &'a str,
    failure: &'a Failure,
    features: Features,
    is_split: bool,
}

impl<'a> Suspect<'a> {
    fn of(Failing { case, failure }: &'a Failing, features: Features) -> Self {
        Self { allocator: &case.allocator, failure, features, is_split: has_points(case) }
    }
}

impl Group {
    fn unusual_needs(&self) -> Features {
        self.needs.leaves() - COMMON
    }

    /// One mistake with an unusual shape shows as many causes. Two such shapes together are rare
    /// enough to stand for one bug, wherever it panics.
    fn has_symptom(&self, failure: &Failure) -> bool {
        let own = &self.failure;
        let may_differ = match self.unusual_needs().iter().count() {
            0 => false,
            1 => own.site == failure.site,
            _ => true,
        };
        // The other causes also fit most failures of any bug, so they say nothing about this one.
        let is_telling =
            matches!(own.cause, Cause::CyclicCopy | Cause::StaleBackEdge | Cause::LostPassThrough);
        own.is_like(failure)
            || (is_telling && failure.also.contains(&own.cause))
            || (may_differ && own.kind() == failure.kind())
    }

    /// Whether this bug could be behind a failure. A split counts as an unusual shape, and one
    /// complaint has many ways to come about.
    fn might_explain(&self, Suspect { allocator, failure, features, is_split }: Suspect) -> bool {
        let own = &self.failure;
        let shares_split = self.needs_split
            && is_split
            && (own.kind(), &own.site) == (failure.kind(), &failure.site);
        let has_features = (self.needs - features).is_empty()
            || (!(self.unusual_needs() & features).is_empty() && has_same_complaint(own, failure));
        (shares_split || self.has_symptom(failure))
            && has_features
            && is_same_subject(&self.allocator, allocator)
    }

    /// Whether the other group's case would be put down to this one.
    pub fn covers(&self, other: &Self) -> bool {
        let Self { allocator, failure, needs: features, needs_split: is_split, .. } = other;
        let suspect = Suspect { allocator, failure, features: *features, is_split: *is_split };
        self.repeats == other.repeats && self.might_explain(suspect)
    }

    /// How the case fails with what this bug needs taken out, if it still does.
    fn remainder(&self, failing: &Failing, judge: &mut dyn Judge) -> Option<Failing> {
        if !self.repeats {
            return alone(failing, judge);
        }
        let mut case = match self.has_symptom(&failing.failure) {
            true if self.needs.is_empty() => return None,
            true => without(&failing.case, self.needs)?,
            false => Case { split: Split::Points(Vec::new()), ..failing.case.clone() },
        };
        case.fuel = case.fuel.min(VARIANT_FUEL);
        let failure = judge.judge(&case).failure()?;
        Some(Failing { case: Case { fuel: failing.case.fuel, ..case }, failure })
    }
}

/// Takes the features of one group after another out of the case: the one whose removal cures it is
/// to blame. More groups at the end of the list never change a `Known`.
pub fn attribute(mut failing: Failing, groups: &[Group], judge: &mut dyn Judge) -> Attribution {
    failing.case = with_explicit_points(&failing.case);
    let mut untried: Vec<usize> = (0..groups.len()).collect();
    loop {
        let suspect = Suspect::of(&failing, features_in(&failing.case));
        let fits = |&at: &usize| groups[at].might_explain(suspect);
        let Some(position) = untried.iter().position(fits).map(|at| untried.remove(at)) else {
            return Attribution::New(Box::new(failing));
        };
        match groups[position].remainder(&failing, judge) {
            Some(rest) => failing = rest,
            None => return Attribution::Known(position),
        }
    }
}

impl Group {
    /// A group of one case as it stands. The judge must have judged that case last.
    pub fn of(
        Failing { case, failure }: &Failing,
        needs: Option<Features>,
        judge: &mut dyn Judge,
    ) -> Self {
        let recorded = Recorded { failure: failure.clone(), needs };
        Self::recorded(
            fixture::print(case, Some(&recorded), judge.failing_code(case).as_deref()),
            case,
            recorded,
        )
    }

    pub fn recorded(fixture: String, case: &Case, recorded: Recorded) -> Self {
        Self {
            allocator: case.allocator.clone(),
            was_executed: recorded.failure.real_input.is_some(),
            failure: recorded.failure,
            needs: recorded.needs.unwrap_or_default(),
            is_minimized: recorded.needs.is_some(),
            needs_split: recorded.needs.is_some() && has_points(case),
            case_index: None,
            occurrences: 0,
            instructions: case.program.size(),
            fixture,
            path: None,
            created_at: None,
            save_error: None,
            is_known: false,
            merged_into: None,
            repeats: true,
            seconds_to_find: 0.0,
            seconds_to_minimize: 0.0,
        }
    }

    pub fn save(&mut self, folder: Option<&Folder>) {
        let Some(folder) = folder else { return };
        let path = folder.path_for(self.failure.cause.name(), &self.fixture);
        let is_new = !path.exists();
        (self.path, self.save_error) = match write_atomically(&path, &self.fixture) {
            // A fixture that was there before is still there.
            Err(error) if is_new => (None, Some(error)),
            _ => (Some(path), None),
        };
        self.created_at = self.path.as_deref().and_then(last_write).filter(|_| is_new);
    }

    /// This group's example, recorded with fewer needs and not yet saved.
    pub fn needing(&self, needs: Features) -> Self {
        let [old, new] = [self.needs, needs].map(|needs| format!("\n# needs: {needs}\n"));
        Self { needs, fixture: self.fixture.replacen(&old, &new, 1), path: None, ..self.clone() }
    }

    /// Removes the file, unless another run had written it before or has written it since.
    pub fn discard_file(&mut self) {
        let is_own =
            |path: &PathBuf| self.created_at.is_some() && last_write(path) == self.created_at;
        let _ = self.path.take().filter(is_own).map(std::fs::remove_file);
    }
}

fn last_write(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Judges a case with subjects that have seen no other.
fn alone(failing: &Failing, judge: &mut dyn Judge) -> Option<Failing> {
    judge.restart();
    judge
        .judge(&failing.case)
        .failure()
        .map(|failure| Failing { case: failing.case.clone(), failure })
}

/// Saves a failure, minimizes it, and replaces the saved case by the small one, unless an earlier
/// group covers that. The case's points must be explicit.
pub fn investigate(
    failing: &Failing,
    judge: &mut dyn Judge,
    folder: Option<&Folder>,
    stop: &AtomicBool,
    groups_of_soak: Option<&[Group]>,
) -> Group {
    let (start, earlier) = (Instant::now(), groups_of_soak.unwrap_or_default());
    let repeated = alone(failing, judge);
    let mut raw = Group {
        repeats: repeated.is_some(),
        ..Group::of(repeated.as_ref().unwrap_or(failing), None, judge)
    };
    let is_new = |group: &Group| !earlier.iter().any(|other| other.covers(group));
    if raw.repeats || is_new(&raw) {
        raw.save(folder);
    }
    let Some(repeated) = repeated else { return raw };
    let small = minimize(&repeated, judge, stop);
    let is_other_bug = |variant: &Failing, judge: &mut dyn Judge| {
        matches!(attribute(variant.clone(), earlier, judge), Attribution::Known(_))
    };
    let mut probe = Probe { failure: &small.failure, judge, is_other_bug: &is_other_bug };
    let mut needs = probe.needs_of(&small.case);
    let is_new_with = |needs| {
        !earlier.iter().any(|it| it.repeats && it.might_explain(Suspect::of(&small, needs)))
    };
    // Outside a soak the small case alone decides, so that minimizing it again changes nothing.
    if groups_of_soak.is_some() && is_new_with(needs) {
        needs = probe.narrow(needs, &repeated.case);
    }
    let Some(small) = alone(&small, judge) else { return raw };
    let mut group =
        Group { was_executed: raw.was_executed, ..Group::of(&small, Some(needs), judge) };
    if is_new(&group) {
        group.save(folder);
    }
    if group.save_error.is_none() && raw.path != group.path {
        raw.discard_file();
    }
    Group { seconds_to_minimize: start.elapsed().as_secs_f64(), ..group }
}

/// The groups that the fixtures below a folder record.
pub fn load_known(folder: &Path) -> Result<Vec<Group>, String> {
    let mut groups = Vec::new();
    for path in fixture_paths(folder)? {
        let text = read_text(&path)?;
        if !fixture::is_fixture(&text) {
            continue;
        }
        let document = fixture::parse(&text, None)
            .map_err(|error| format!("in `{}`: {error}", path.display()))?;
        let Some(mut recorded) = document.recorded else { continue };
        // Of a case that was never minimized, any feature may be the one that matters.
        recorded.needs.get_or_insert_with(|| features_in(&document.case));
        groups.push(Group {
            is_known: true,
            path: Some(path.to_string_lossy().into_owned().into()),
            ..Group::recorded(text, &document.case, recorded)
        });
    }
    Ok(groups)
}

#[cfg(test)]
mod tests;
