//! `check`: judges a user's programs, or the code or the split that they wrote for one.

use super::args::CheckArgs;
use super::judging::Judging;
use super::output::note;
use super::session::{Loaded, Outcome, Session, display_name};
use crate::code::{Cost, Overhead, Storage};
use crate::fixture::{Recorded, one_line, read_text};
use crate::harness::{Exercised, Verdict};
use crate::oracle::Oracle;
use crate::report::{Diagnostic, Evidence};
use crate::text::parse_code;
use std::path::Path;

pub fn run(session: &Session, args: &CheckArgs) -> Outcome {
    let mut judging = Judging::new(session, args.json);
    let own = args
        .code
        .as_ref()
        .map(|path| (path, Storage::Machine))
        .or(args.split_program.as_ref().map(|path| (path, Storage::Variables)));
    if own.is_some() && args.files.len() > 1 {
        return Err("`--code` and `--split-program` go with one program".into());
    }
    let mut extra = serde_json::Map::new();
    for path in &args.files {
        let loaded = session.load(path, &args.pipeline, &args.input)?;
        match own {
            Some((path, storage)) => extra = check_own(&mut judging, &loaded, path, storage)?,
            None => check_pipelines(session, &mut judging, &loaded, args)?,
        }
    }
    judging.finish(extra)
}

fn passed(cost: Cost) -> String {
    let counts = Overhead::ALL.map(|kind| format!("{} {}", cost.of(kind), kind.mnemonic()));
    format!("passed; executed {}", counts.join(", "))
}

/// The proof stands however a run ends, but the user should know that one was cut short.
fn mention_early_end(name: &str, exercised: &Exercised) {
    if let Some(reason) = &exercised.cut_short {
        note(format_args!(
            "note: {name}: a run was compared only up to where it stopped: {reason}"
        ));
    }
}

fn check_pipelines(
    session: &Session,
    judging: &mut Judging,
    loaded: &Loaded,
    args: &CheckArgs,
) -> Outcome<()> {
    for (position, case) in session.cases(&loaded.document.case, &args.pipeline)?.iter().enumerate()
    {
        let label = one_line(&format!(
            "{}: {}, split {}",
            loaded.name,
            case.allocator,
            case.split.text(&case.program)
        ));
        let mut judge = session.judge_for(case);
        let (verdict, exercised) = (judge.judge(case), judge.exercised());
        drop(judge);
        judging.count(&label, case, &verdict, &exercised)?;
        if position == 0 {
            mention_early_end(&loaded.name, &exercised);
        }
        match verdict {
            Verdict::Passed => {
                judging.line(format_args!("{label}: {}", passed(exercised.executed)))?
            }
            Verdict::Failed(failure) => {
                judging.line(format_args!("{label}: {} {}", failure.kind(), failure.cause))?;
                let diagnostic = judging.explain(case, &failure);
                judging.record(case, Recorded { failure, needs: None }, None, &diagnostic)?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_own(
    judging: &mut Judging,
    loaded: &Loaded,
    path: &Path,
    storage: Storage,
) -> Outcome<serde_json::Map<String, serde_json::Value>> {
    let (name, text) = (display_name(path), read_text(path)?);
    let case = &crate::harness::Case { allocator: name.clone(), ..loaded.document.case.clone() };
    let written = parse_code(&text, &case.program, &case.machine, storage)
        .map_err(|error| Diagnostic::in_text(error, &text, &name))?;
    let mut oracle = Oracle::default();
    let rejection = oracle.judge(case.trial(&written.code)).err();
    let (verdict, mut exercised) =
        (rejection.as_ref().map_or(Verdict::Passed, Verdict::from), Exercised::default());
    exercised.add_runs(&case.program, &oracle.endings);
    judging.count(&name, case, &verdict, &exercised)?;
    mention_early_end(&loaded.name, &exercised);
    let extra = serde_json::Map::new();
    match rejection.zip(verdict.failure()) {
        None if storage == Storage::Machine => {
            judging.line(format_args!("{name}: {}", passed(exercised.executed)))?
        }
        None => judging.line(format_args!("{name}: passed"))?,
        Some((rejection, failure)) => {
            let diagnostic =
                Evidence { case, code: &written.code, listing: &written.listing, origin: &name }
                    .describe(&rejection);
            judging.record(case, Recorded { failure, needs: None }, None, &diagnostic)?;
        }
    }
    Ok(extra)
}
