//! Decides whether a failure is a bug that is already known, so that a frequent one hides no other.

use super::outcome::Group;
use crate::analysis::features_of;
use crate::fixture::{self, Folder, Recorded, fixture_paths, read_text};
use crate::generate::Features;
use crate::harness::{Failure, Judge};
use crate::minimize::{Failing, minimize, needed_features, with_explicit_points, without};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub enum Attribution {
    /// The position of the group.
    Known(usize),
    /// What is left of the case without the features of the groups that might have explained it.
    New(Box<Failing>),
}

/// Whether a group's bug could be behind a failure. One mistake with an unusual operand shows as
/// many causes, while ordinary control flow and calls are in every bug, so there the cause must match.
fn might_explain(group: &Group, allocator: &str, failure: &Failure) -> bool {
    let is_unusual = !(group.needs - Features::PLAIN).is_empty();
    let is_alike = group.failure.is_like(failure)
        || (is_unusual
            && group.failure.kind() == failure.kind()
            && group.failure.site == failure.site);
    group.allocator == allocator && is_alike
}

/// Takes each group's features out of the case in turn: the first whose removal cures it is to blame.
/// More groups at the end of the list never change a `Known`.
pub fn attribute(mut failing: Failing, groups: &[Group], judge: &mut dyn Judge) -> Attribution {
    failing.case = with_explicit_points(&failing.case);
    let mut features = features_of(&failing.case.program, &failing.case.machine);
    for (position, group) in groups.iter().enumerate() {
        if !might_explain(group, &failing.case.allocator, &failing.failure)
            || !(group.needs - features).is_empty()
        {
            continue;
        }
        let stripped =
            (!group.needs.is_empty()).then(|| without(&failing.case, group.needs)).flatten();
        let Some(rest) = stripped
            .and_then(|case| Some(Failing { failure: judge.judge(&case).failure()?, case }))
        else {
            return Attribution::Known(position);
        };
        features = features_of(&rest.case.program, &rest.case.machine);
        failing = rest;
    }
    Attribution::New(Box::new(failing))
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

    pub fn recorded(fixture: String, case: &crate::harness::Case, recorded: Recorded) -> Self {
        Self {
            allocator: case.allocator.clone(),
            was_executed: recorded.failure.real_input.is_some(),
            failure: recorded.failure,
            needs: recorded.needs.unwrap_or_default(),
            case_index: None,
            occurrences: 0,
            instructions: case.program.size(),
            fixture,
            path: None,
            save_error: None,
            is_known: false,
            repeats: true,
            seconds_to_find: 0.0,
            seconds_to_minimize: 0.0,
        }
    }

    pub fn save(&mut self, folder: Option<&Folder>) {
        match folder.map(|folder| folder.save(self.failure.cause.name(), &self.fixture)).transpose()
        {
            Ok(path) => self.path = path,
            Err(error) => self.save_error = Some(error),
        }
    }
}

/// Judges a case with subjects that have seen no other.
fn alone(failing: &Failing, judge: &mut dyn Judge) -> Option<Failing> {
    judge.restart();
    judge
        .judge(&failing.case)
        .failure()
        .map(|failure| Failing { case: failing.case.clone(), failure })
}

/// Saves a failure, minimizes it, and replaces the saved case by the small one, unless `is_wanted`
/// turns that down. The case's points must be explicit.
pub fn investigate(
    failing: &Failing,
    judge: &mut dyn Judge,
    folder: Option<&Folder>,
    stop: &AtomicBool,
    is_wanted: impl FnOnce(&Group) -> bool,
) -> Group {
    let start = Instant::now();
    let repeated = alone(failing, judge);
    let mut raw = Group {
        repeats: repeated.is_some(),
        ..Group::of(repeated.as_ref().unwrap_or(failing), None, judge)
    };
    raw.save(folder);
    let Some(repeated) = repeated else { return raw };
    let small = minimize(&repeated, judge, stop);
    let needs = needed_features(&small, judge);
    let Some(small) = alone(&small, judge) else { return raw };
    let mut group =
        Group { was_executed: raw.was_executed, ..Group::of(&small, Some(needs), judge) };
    if is_wanted(&group) {
        group.save(folder);
    }
    if let Some(path) =
        raw.path.filter(|path| group.save_error.is_none() && Some(path) != group.path.as_ref())
    {
        // Another run that shares the folder may have removed it already.
        let _ = std::fs::remove_file(path);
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
        recorded
            .needs
            .get_or_insert_with(|| features_of(&document.case.program, &document.case.machine));
        groups.push(Group {
            is_known: true,
            path: Some(path),
            ..Group::recorded(text, &document.case, recorded)
        });
    }
    Ok(groups)
}
