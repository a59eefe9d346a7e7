//! `gen`, `list` and `faults`: what splitcheck can make, and what it can catch.

use super::args::{FaultsArgs, GenArgs, Listing, PipelineArgs};
use super::output::{emit, emit_json};
use super::session::Session;
use super::status::{Outcome, Status};
use crate::fault::{FAULTS, Fault};
use crate::features::Features;
use crate::fixture;
use crate::generate::Recipe;
use crate::harness::{Choices, Kind, Population};
use crate::report::Table;
use crate::soak::{Group, Hooks, Soak};
use crate::split::Policy;
use crate::target::{Machine, PRESETS};
use crate::text::{print_inputs, print_program};
use serde_json::json;
use std::sync::atomic::AtomicBool;

pub fn generate(session: &Session, args: &GenArgs) -> Outcome {
    let pipeline = PipelineArgs {
        allocator: Vec::from_iter(args.allocator.clone()),
        machine: args.machine.clone(),
        ..PipelineArgs::default()
    };
    let mut case = Population::new(session.choices(&pipeline, &args.shape)?, &session.subjects)?
        .case(&Recipe::of_case(args.seed, args.case));
    case.inputs.truncate(1);
    if *case.machine == Machine::default() {
        let inputs = print_inputs(case.program.main(), &case.inputs[0]);
        emit(&format!("# ARGS: {inputs}\n{}", print_program(&case.program, &case.machine)))?;
    } else {
        // Only a fixture can say which machine its registers belong to.
        emit(&fixture::print(
            &crate::harness::Case { split: crate::harness::Split::NONE, ..case },
            None,
            None,
        ))?;
    }
    Ok(Status::Clean)
}

pub fn list(session: &Session, what: Listing) -> Outcome {
    let subjects = &session.subjects;
    let own_splitter =
        subjects.splitter.iter().map(|subject| (subject.name.as_str(), subject.about.as_str()));
    let rows: Vec<(&str, &str)> = match what {
        Listing::Allocators => subjects.listing().collect(),
        Listing::Splits => {
            Policy::ALL.iter().map(|row| (row.1, row.2)).chain(own_splitter).collect()
        }
        Listing::Machines => PRESETS
            .iter()
            .map(|row| (row.0, row.1))
            .chain([("random", "another machine for each generated case")])
            .collect(),
        Listing::Faults => FAULTS.iter().map(|fault| (fault.name, fault.about)).collect(),
        Listing::Features => {
            Features::ALL.iter().map(|feature| (feature.name(), feature.meaning())).collect()
        }
    };
    let mut table = Table::default();
    rows.into_iter().for_each(|(name, about)| table.row([name, about]));
    emit(&table.to_string()).map(|()| Status::Clean)
}

fn hunt(session: &Session, fault: &'static Fault, args: &FaultsArgs) -> Outcome<Option<Group>> {
    let population = Population::new(
        Choices { faults: [fault].into_iter().collect(), ..Choices::default() },
        &session.subjects,
    )?;
    let soak =
        Soak { cases: Some(args.cases), stops_at_first: true, ..Soak::new(population, args.seed) };
    let hooks = Hooks {
        rig: &|| Box::new(session.harness()),
        progress: &|_| {},
        interrupt: &AtomicBool::new(false),
    };
    let mut outcome = soak.run(Default::default(), &hooks)?;
    super::status::status_of(&outcome, &outcome.shortfalls(session.suite.skip_limit()), None)?;
    Ok(outcome.groups.pop())
}

/// A fault that gets away is this command's finding.
pub fn measure_faults(session: &Session, args: &FaultsArgs) -> Outcome {
    let chosen: Vec<&Fault> =
        args.names.iter().map(|name| Fault::named(name)).collect::<Result<_, _>>()?;
    let (mut table, mut rows, mut status) = (Table::default(), Vec::new(), Status::Clean);
    table.row([
        "fault",
        "kind",
        "cases",
        "found ms",
        "seen by",
        "cause",
        "size",
        "minimized ms",
        "needs",
    ]);
    for fault in if chosen.is_empty() { FAULTS.iter().collect() } else { chosen } {
        let Some(group) = hunt(session, fault, args)? else {
            table.row([fault.name, fault.kind, "missed"]);
            rows.push(json!({"fault": fault.name, "kind": fault.kind, "cases": null}));
            status = Status::Finding;
            continue;
        };
        let seen_by = match group.failure.kind() {
            Kind::WrongCode if group.was_executed => "checker+run",
            Kind::WrongCode | Kind::Constraint => "checker",
            _ => "harness",
        };
        let needs = group.needs();
        let (cases, cause) =
            (group.case_index.map_or(0, |index| index + 1), group.failure.cause.name());
        let [found, minimized] = [group.seconds_to_find, group.seconds_to_minimize]
            .map(|seconds| format!("{:.1}", 1e3 * seconds));
        table.row([
            fault.name,
            fault.kind,
            &cases.to_string(),
            &found,
            seen_by,
            cause,
            &group.instructions.to_string(),
            &minimized,
            &needs.to_string(),
        ]);
        rows.push(json!({
            "fault": fault.name, "kind": fault.kind, "cases": cases, "seconds_to_find": group.seconds_to_find, "seen_by": seen_by, "cause": cause,
            "instructions": group.instructions, "seconds_to_minimize": group.seconds_to_minimize, "needs": needs,
        }));
    }
    if args.json { emit_json(&rows.into()) } else { emit(&table.to_string()) }.map(|()| status)
}
