//! `minimize`: a program, a fixture or a libFuzzer artifact in; a fixture out.

use super::args::{MinimizeArgs, PipelineArgs, ShapeArgs};
use super::fuzz::interrupt_flag;
use super::output::{emit, note};
use super::session::Session;
use super::status::{Outcome, Status};
use crate::fixture::{Folder, Pending, Recorded, decode, read_bytes};
use crate::generate::Recipe;
use crate::harness::{Case, Population, Rig, Verdict};
use crate::minimize::{Failing, Signature, with_explicit_points};
use crate::report::explain_group;
use crate::soak::{Group, Investigation};
use crate::spelling::counted;
use crate::suite::FAULT_VARIABLE;
use crate::text::is_json;

pub fn run(session: &Session, args: &MinimizeArgs) -> Outcome {
    let folder = args.out.as_deref().map(Folder::new).transpose()?;
    let mut skip = None;
    let mut has_passed = false;
    let (cases, recorded) = cases(session, args)?;
    for case in cases {
        let (case, mut rig) = (with_explicit_points(&case), session.rig_for(&case));
        let failure = match rig.judge(&case) {
            Verdict::Failed(failure) => failure,
            Verdict::Passed => {
                has_passed = true;
                continue;
            }
            skipped @ Verdict::Skipped(_) => {
                skip = Some(skipped);
                continue;
            }
            other => return Err(other.into()),
        };
        let size = case.program.size();
        let group = minimized(&Failing { case, failure }, recorded, &mut *rig, folder.as_ref())?;

        note(explain_group(&group, &mut session.harness(), true));
        note(format_args!(
            "from {size} to {}; needs {}",
            counted(group.instructions, "instruction"),
            group.needs()
        ));
        group.path.iter().for_each(|path| note(format_args!("saved as {}", path.display())));
        group.save_error.iter().for_each(note);
        emit(&group.fixture)?;
        return Ok(Status::Finding);
    }
    match skip.filter(|_| !has_passed) {
        Some(skipped) => Err(skipped.into()),
        None => {
            note("the case passes, so there is nothing to minimize");
            Ok(Status::Clean)
        }
    }
}

/// A fixture that is small already keeps its signature, which a soak has learnt from more failures.
fn minimized(
    failing: &Failing,
    recorded: Option<Recorded>,
    rig: &mut dyn Rig,
    folder: Option<&Folder>,
) -> Outcome<Group> {
    let (pending, stop) = (folder.map(Pending::in_folder), interrupt_flag()?);
    let investigation = Investigation { pending: pending.as_ref(), ..Investigation::new(&stop) };
    let mut group = investigation.run(failing, rig).expect("there is no group for it to fit");
    if let Some(recorded) = recorded.filter(|it| it.is_shown_by(&group.failure))
        && let (Some(needs), Some(signs)) = (recorded.needs, recorded.signs)
        && group.instructions == failing.case.program.size()
    {
        group = group.with_signature(&Signature { needs, signs });
    }
    group.save(folder);
    pending.iter().for_each(Pending::remove);
    Ok(group)
}

/// With the finding, if the file is a fixture that records one.
fn cases(session: &Session, args: &MinimizeArgs) -> Outcome<(Vec<Case>, Option<Recorded>)> {
    let bytes = read_bytes(&args.file)?;
    let text = decode(&bytes);
    let is_program = text.contains("@main") || (is_json(&text) && text.contains("\"functions\""));
    if args.file.extension().is_none() && !is_program {
        // An artifact means what it meant to the fuzz target, which takes its fault from here.
        let mut fault = args.pipeline.fault.clone();
        if fault.is_empty() {
            fault.extend(std::env::var(FAULT_VARIABLE).ok().filter(|names| !names.is_empty()));
        }

        let choices = session.choices(
            &PipelineArgs { fault, ..args.pipeline.clone() },
            &ShapeArgs { without: Vec::new(), size: None },
        )?;
        let case = Population::new(choices, &session.subjects)?.case(&Recipe::from_bytes(&bytes));
        return Ok((vec![case], None));
    }
    let document = session.load_text(&args.file, text, &args.pipeline, &args.input)?.document;
    Ok((session.cases_of(&document, &args.pipeline)?, document.recorded))
}
