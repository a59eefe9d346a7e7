//! `replay`: judges fixtures again.

use super::args::{InputArgs, ReplayArgs};
use super::judging::Judging;
use super::session::{Loaded, Session, display_name};
use super::status::Outcome;
use crate::fixture::{Recorded, fixture_paths, is_fixture, one_line, read_text};
use crate::harness::Verdict;
use std::path::{Path, PathBuf};

pub fn run(session: &Session, args: &ReplayArgs) -> Outcome {
    let (mut judging, mut fixtures, mut fixed) =
        (Judging::new(session, args.json), Vec::new(), Vec::new());
    for path in &args.paths {
        fixtures.extend(load_all(session, &mut judging, path, args)?);
    }

    for (path, Loaded { name, document, .. }) in fixtures {
        let name = one_line(&name);
        let case =
            &session.recorded_case(&document.case, &args.pipeline).map_err(|mut error| {
                error.diagnostic.notes.push(format!("in {name}"));
                error
            })?;
        let mut rig = session.rig_for(case);
        let verdict = rig.judge(case);
        judging.count(&name, case, &verdict, &rig.exercised())?;
        match (verdict, document.recorded) {
            (Verdict::Passed, None) => judging.line(format_args!("{name}: passed"))?,
            (Verdict::Passed, Some(Recorded { repeats: false, .. })) => {
                judging.gaps.push(format!(
                    "{name} passes, but that shows nothing: it never failed with a fresh subject"
                ));
            }
            (Verdict::Passed, Some(Recorded { failure, .. })) => {
                judging.line(format_args!(
                    "{name}: passed; the recorded {} {} no longer fails",
                    failure.kind(),
                    failure.cause
                ))?;
                fixed.push(name);
            }
            (Verdict::Failed(failure), recorded) => {
                let how = match &recorded {
                    Some(recorded) if recorded.is_shown_by(&failure) => {
                        "still fails as recorded".into()
                    }
                    Some(recorded) => {
                        format!("fails, but not with the recorded {}", recorded.failure.cause)
                    }
                    None => "fails".to_string(),
                };
                judging.line(format_args!(
                    "{name}: {how}: {} {}",
                    failure.kind(),
                    failure.cause
                ))?;
                let (diagnostic, unrecorded) =
                    (judging.explain(case, &failure), Recorded::new(failure.clone()));
                judging.record(
                    case,
                    Recorded { failure, ..recorded.unwrap_or(unrecorded) },
                    Some(&path),
                    &diagnostic,
                )?;
            }
            // Declining a case does not fix it.
            _ => judging.gaps.push(format!("not judged: {name}")),
        }
    }
    judging.finish([("no_longer_failing".to_string(), fixed.into())].into_iter().collect())
}

fn load_all(
    session: &Session,
    judging: &mut Judging,
    path: &Path,
    args: &ReplayArgs,
) -> Outcome<Vec<(PathBuf, Loaded)>> {
    let mut fixtures = Vec::new();
    for file in fixture_paths(path)? {
        let text = read_text(&file)?;
        if is_fixture(&text) {
            let loaded =
                session.parse(display_name(&file), text, &args.pipeline, &InputArgs::default())?;
            fixtures.push((file, loaded));
        } else if path.is_dir() {
            judging.skip(
                &one_line(&display_name(&file)),
                None,
                "it has no `# splitcheck-fixture:` line",
            )?;
        }
    }
    if fixtures.is_empty() {
        return Err(format!(
            "`{}` holds no fixture; `check` judges plain programs",
            display_name(path)
        )
        .into());
    }
    Ok(fixtures)
}
