//! `check`: judges a user's programs, or the code or the split that they wrote for one.

use super::args::CheckArgs;
use super::judging::Judging;
use super::output::note;
use super::session::{Loaded, Session, display_name, gather};
use super::status::Outcome;
use crate::analysis::Analysis;
use crate::code::{Cost, Storage};
use crate::fixture::{self, Document, Recorded, one_line, read_text};
use crate::harness::{Case, Exercised, Failure, Verdict};
use crate::ir::Function;
use crate::judges::{Cause, Judges};
use crate::report::explain::Renaming;
use crate::report::{Diagnostic, Evidence, cost_text, describe_failure};
use crate::text::{CodeError, Source, Written, check_split, parse_code};
use serde_json::{Map, Value, json};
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
    let mut extra = Map::new();
    for path in &args.files {
        let loaded = session.load(path, &args.pipeline, &args.input)?;
        match own {
            Some((path, storage)) => extra = check_own(&mut judging, &loaded, path, storage)?,
            None => check_pipelines(session, &mut judging, &loaded, args)?,
        }
    }
    judging.finish(extra)
}

fn passed(case: &Case, cost: Cost) -> String {
    let runs = if case.inputs.len() > 1 {
        format!(" in {} runs", case.inputs.len())
    } else {
        String::new()
    };
    format!("passed; executed{runs} {}", cost_text(cost))
}

/// The proof stands however a run ends, but the user should know that one was cut short.
fn mention_early_end(name: &str, exercised: &Exercised) {
    if let Some(reason) = &exercised.cut_short {
        note(format_args!(
            "note: {name}: a run was compared only up to where it stopped: {reason}"
        ));
    }
}

/// Judges and counts one case of a file, and reports all but a pass. Returns its label too.
pub fn judge_case(
    session: &Session,
    judging: &mut Judging,
    loaded: &Loaded,
    case: &Case,
    is_first: bool,
) -> Outcome<(String, Verdict, Exercised)> {
    let split = case.split.text(&case.program);
    let label = one_line(&format!("{}: {}, split {split}", loaded.name, case.allocator));
    let mut rig = session.rig_for(case);
    let (verdict, exercised) = (rig.judge(case), rig.exercised());
    drop(rig);
    judging.count(&label, case, &verdict, &exercised)?;
    if is_first {
        mention_early_end(&loaded.name, &exercised);
    }
    if let Some(failure) = verdict.clone().failure() {
        judging.line(format_args!("{label}: {} {}", failure.kind(), failure.cause))?;
        let diagnostic = judging.explain(case, &failure);
        judging.record(case, Recorded::new(failure), None, &diagnostic)?;
    }
    Ok((label, verdict, exercised))
}

fn check_pipelines(
    session: &Session,
    judging: &mut Judging,
    loaded: &Loaded,
    args: &CheckArgs,
) -> Outcome<()> {
    let (document, pipeline) = (&loaded.document, &args.pipeline);
    // A finding must not seem fixed because other settings than its own happen to pass.
    let cases = match document.recorded.is_some()
        && pipeline.allocator.len().max(pipeline.split.len()) <= 1
    {
        true => session.cases_of(document, pipeline)?,
        false => session.cases(&document.case, pipeline)?,
    };
    for (position, case) in cases.iter().enumerate() {
        if let (label, Verdict::Passed, exercised) =
            judge_case(session, judging, loaded, case, position == 0)?
        {
            judging.line(format_args!("{label}: {}", passed(case, exercised.executed)))?;
        }
    }
    Ok(())
}

/// Prints the tables that somebody's split amounts to, and returns them for the JSON object.
fn show_tables(judging: &Judging, case: &Case, splits: &[Function]) -> Outcome<Value> {
    let mut functions = Vec::new();
    for ((func, source), split) in case.program.functions().zip(splits) {
        let (name, tables) =
            (case.program.name(func), Renaming::of(source, split, &Analysis::of(split), None));
        judging.line(format_args!("== @{name} ==\n{tables}"))?;
        let mut function = json!(tables);
        function["name"] = name.into();
        functions.push(function);
    }
    Ok(functions.into())
}

/// Reports a text that is not code for the program at all. It has no tables to show.
fn refuse(
    judging: &mut Judging,
    case: &Case,
    source: &Source,
    error: CodeError,
) -> Outcome<Map<String, Value>> {
    let error = match error {
        CodeError::Unreadable(error) => return Err(source.locate(error).into()),
        CodeError::Foreign(error) => error,
    };
    let failure = Failure::new(Cause::ChangedProgram, &error.message);
    let diagnostic =
        Diagnostic { id: describe_failure(&failure).id, ..source.locate(error).into() };
    judging.count(&case.allocator, case, &failure.clone().into(), &Exercised::default())?;
    judging.record(case, Recorded::new(failure), None, &diagnostic)?;
    Ok(Map::new())
}

/// Refuses a split that `run` would refuse, or would run otherwise than its source.
fn check_as_program(
    split: &Written,
    Document { case, source_map, .. }: &Document,
) -> Result<(), CodeError> {
    check_split(split, (&case.program, source_map), &case.machine)?;
    if fixture::is_fixture(&split.listing.text) {
        fixture::parse(&split.listing.text, Some(&case.machine))?;
    }
    Ok(())
}

fn check_own(
    judging: &mut Judging,
    loaded: &Loaded,
    path: &Path,
    storage: Storage,
) -> Outcome<Map<String, Value>> {
    let (name, text) = (display_name(path), read_text(path)?);
    let case = &Case { allocator: name.clone(), ..loaded.document.case.clone() };
    let source = match storage {
        Storage::Machine => Source::verbatim(name.clone(), text),
        Storage::Variables => gather(path, text)?,
    };
    let written = match parse_code(source.text(), &case.program, &case.machine, storage) {
        Ok(written) => written,
        Err(error) => return refuse(judging, case, &source, error),
    };
    let mut judges = Judges::default();
    let rejection = judges.judge(case.trial(&written.code)).err();
    if storage == Storage::Variables
        && rejection.is_none()
        && let Err(error) = check_as_program(&written, &loaded.document)
    {
        return refuse(judging, case, &source, error);
    }
    let (verdict, mut exercised) =
        (rejection.as_ref().map_or(Verdict::Passed, Verdict::from), Exercised::default());
    exercised.add_runs(&case.program, &judges.endings);
    judging.count(&name, case, &verdict, &exercised)?;
    mention_early_end(&loaded.name, &exercised);
    let mut extra = Map::new();
    if storage == Storage::Variables {
        extra.insert("functions".into(), show_tables(judging, case, &written.functions)?);
    }
    match rejection.zip(verdict.failure()) {
        None if storage == Storage::Machine => judging.line(format_args!(
            "{name}: {} (with the source's own)",
            passed(case, exercised.executed)
        ))?,
        None => judging.line(format_args!("{name}: passed"))?,
        Some((rejection, failure)) => {
            let diagnostic = Evidence {
                case,
                code: &written.code,
                listing: &written.listing,
                origin: &source.text_name(),
            }
            .describe(&rejection);
            judging.record(case, Recorded::new(failure), None, &diagnostic)?;
        }
    }
    Ok(extra)
}
