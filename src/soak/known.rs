//! Replays the fixtures of known bugs. Only one that still fails as recorded silences anything.

use super::group::{Group, subject_of};
use super::outcome::{Idle, Outcome};
use super::triage::Investigation;
use crate::fixture::{self, Recorded, fixture_paths, read_text};
use crate::harness::{Case, Population, Rig, Split, Verdict};
use crate::minimize::{Failing, Signature, with_explicit_points};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

/// Makes a rig that survives the case.
pub type RigFor<'a> = &'a dyn Fn(&Case) -> Box<dyn Rig>;

/// The outcome that a run starts from: a group for each fixture below the paths that still fails.
pub fn replay_known(
    paths: &[PathBuf],
    population: &Population,
    rig_for: RigFor,
) -> Result<Outcome, String> {
    let mut outcome = Outcome::default();
    for path in
        paths.iter().map(|path| fixture_paths(path)).collect::<Result<Vec<_>, _>>()?.concat()
    {
        let text = read_text(&path)?;
        let path = PathBuf::from(path.to_string_lossy().into_owned());
        let trials = trials(&text, &path, population)?;
        let results: Vec<_> = trials
            .iter()
            .flatten()
            .map(|(case, recorded)| still_failing(case, recorded, &mut *rig_for(case)))
            .collect();
        let reason = match (&trials, results.iter().all(Result::is_err)) {
            (Err(reason), _) => Some(reason.clone()),
            (_, true) => results.iter().find_map(|it| it.clone().err()),
            (_, false) => None,
        };
        outcome.idle.extend(reason.map(|reason| (path.clone(), reason)));
        let known = |group| Group {
            is_known: true,
            path: Some(path.clone()),
            fixture: text.clone(),
            ..group
        };
        outcome.groups.extend(results.into_iter().flatten().map(known));
    }
    Ok(outcome)
}

/// The fixture's case for each of the run's allocators that it can be about, with the run's faults.
fn trials(
    text: &str,
    path: &Path,
    population: &Population,
) -> Result<Result<Vec<(Case, Recorded)>, Idle>, String> {
    if !fixture::is_fixture(text) {
        return Ok(Err(Idle::NoFinding));
    }
    let document =
        fixture::parse(text, None).map_err(|error| format!("in `{}`: {error}", path.display()))?;
    let (case, Some(recorded)) = (document.case, document.recorded) else {
        return Ok(Err(Idle::NoFinding));
    };
    let names = || population.allocators.iter().map(|(name, _)| name.as_str());
    let allocators: Vec<&str> =
        match names().any(|name| subject_of(name) == subject_of(&case.allocator)) {
            true => vec![&case.allocator],
            // A command has many spellings, so only the replay can tell.
            false => names()
                .filter(|name| [*name, &case.allocator].iter().all(|it| it.starts_with("exec:")))
                .collect(),
        };
    if allocators.is_empty()
        || (matches!(case.split, Split::Subject(_)) && !population.splits.contains(&case.split))
    {
        return Ok(Err(Idle::OtherSubject));
    }
    if !population.faults.includes(case.faults) {
        return Ok(Err(Idle::FaultNotPlanted));
    }
    let trial = |name: &str| {
        (
            with_explicit_points(&Case {
                allocator: name.into(),
                faults: population.faults,
                ..case.clone()
            }),
            recorded.clone(),
        )
    };
    Ok(Ok(allocators.into_iter().map(trial).collect()))
}

fn still_failing(case: &Case, recorded: &Recorded, rig: &mut dyn Rig) -> Result<Group, Idle> {
    let failure = match rig.judge(case) {
        Verdict::Failed(failure) if recorded.is_shown_by(&failure) => failure,
        Verdict::Failed(_) => return Err(Idle::FailsDifferently),
        Verdict::Passed => return Err(Idle::Passes),
        Verdict::Skipped(why) | Verdict::Unavailable(why) | Verdict::Bug(why) => {
            return Err(Idle::NotJudged(why));
        }
    };
    let (failing, never) = (Failing { case: case.clone(), failure }, AtomicBool::new(false));
    let signature = match (recorded.needs, &recorded.signs) {
        (Some(needs), Some(signs)) => Signature { needs, signs: signs.clone() },
        (Some(needs), None) if !failing.failure.is_in_code() => {
            Signature { needs, ..Signature::default() }
        }
        _ => {
            return Investigation::new(&never)
                .run(&failing, rig)
                .map_err(|_| Idle::FailsDifferently);
        }
    };
    Ok(Group::of(&failing, Some(signature), rig))
}
