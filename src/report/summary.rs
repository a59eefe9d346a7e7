//! The closing report of a run, as text and as JSON.

use super::{Diagnostic, cost_json, cost_text, describe_failure, explain_failure};
use crate::features::Features;
use crate::fixture::{self, one_line};
use crate::harness::{Exercise, Harness};
use crate::soak::{Group, Idle, Outcome};
use crate::spelling::counted;
use serde_json::{Value, json};
use std::fmt::Write;
use std::path::PathBuf;

/// Later findings get one line each, and `replay` explains them.
const EXPLAINED_FINDINGS: usize = 3;

/// Why the code of a finding is wrong.
pub fn diagnose_group(group: &Group, harness: &mut Harness) -> Diagnostic {
    let mut diagnostic = match fixture::parse(&group.fixture, None) {
        Ok(document) if group.repeats => explain_failure(harness, &document.case, &group.failure),
        _ => describe_failure(&group.failure),
    };
    if !group.repeats {
        diagnostic.notes.push("the case does not fail when it is judged alone, nor after the cases before it, so the subject may depend on timing or on chance".into());
    }
    diagnostic
}

/// The program of a finding, and why its code is wrong.
pub fn explain_group(group: &Group, harness: &mut Harness, has_colours: bool) -> String {
    let diagnostic = diagnose_group(group, harness);
    let Ok(fixture::Document { case, .. }) = fixture::parse(&group.fixture, None) else {
        return diagnostic.render(has_colours);
    };
    let program = if group.instructions <= 40 {
        crate::text::print_program(&case.program, &case.machine)
    } else {
        String::new()
    };
    let split =
        Some(case.split.text(&case.program)).filter(|split| split != "none" && !program.is_empty());
    let split = split.map(|split| format!("split at: {split}\n")).unwrap_or_default();
    // The minimizer may have changed the machine, and only that explains the registers' names.
    let machine = case
        .machine
        .preset_name()
        .map_or_else(|| format!("\n{}", case.machine.to_toml()), |name| format!(" {name}\n"));
    format!("{program}{split}machine:{machine}\n{}\n", diagnostic.render(has_colours))
}

pub fn headline(group: &Group) -> String {
    let Group { failure, allocator, signature, instructions, .. } = group;
    let needs =
        signature.as_ref().map_or("not minimized".into(), |it| format!("needs {}", it.needs));
    let index =
        group.case_index.map(|index| format!(", first in case {index}")).unwrap_or_default();
    let (size, occurrences) =
        (counted(*instructions, "instruction"), counted(group.occurrences, "case"));
    format!(
        "{} {} in {}: {size}; {needs}; {occurrences}{index}",
        failure.kind(),
        failure.cause,
        one_line(allocator)
    )
}

/// Each new finding, the first few in full.
pub fn findings_text(outcome: &Outcome, harness: &mut Harness, has_colours: bool) -> String {
    let mut text = String::new();
    for (position, group) in outcome.findings().enumerate() {
        let _ = writeln!(text, "finding {}: {}", position + 1, headline(group));
        match (&group.path, &group.save_error) {
            (Some(path), _) => {
                _ = writeln!(text, "  saved as {}", one_line(&path.to_string_lossy()))
            }
            (_, error) => {
                _ = writeln!(
                    text,
                    "  not saved{}; the fixture is:\n\n{}",
                    error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default(),
                    group.fixture
                )
            }
        }
        if position < EXPLAINED_FINDINGS {
            let _ = writeln!(text, "\n{}", explain_group(group, harness, has_colours));
        }
    }
    text
}

/// What was judged and exercised. `expected` holds the features that the run could draw.
pub fn tally_text(outcome: &Outcome, expected: Features) -> String {
    let tally = &outcome.tally;
    let (cases, rate) =
        (counted(tally.cases, "case"), tally.instructions as f64 / outcome.seconds.max(1e-9));
    let mut text = format!(
        "judged {cases} ({} instructions) in {:.1} s, {rate:.0} instructions/s\n",
        tally.instructions, outcome.seconds
    );
    if let without_code @ 1.. = tally.cases_without_code() {
        let _ = writeln!(
            text,
            "  {without_code} of them gave no code: the subject refused, crashed, hung or answered badly"
        );
    }
    for ((_, _, name), frequency) in Exercise::ALL.iter().zip(tally.exercised) {
        let share = 100.0 * frequency.cases as f64 / tally.cases.max(1) as f64;
        let _ = writeln!(text, "  {name:<26}{:>12}  in {share:>5.1}% of cases", frequency.total);
    }
    let _ = writeln!(
        text,
        "  {:<26}{:>12}\n  executed: {}",
        "skipped cases",
        tally.skipped_cases(),
        cost_text(tally.executed)
    );
    for (reason, cases) in &tally.skipped {
        let _ = writeln!(text, "  skipped {}: {}", counted(*cases, "case"), one_line(reason));
    }
    // A run that its first cases' findings ended could not have seen much.
    let was_cut_short = tally.cases < 100 && outcome.findings().next().is_some();
    if !(expected - tally.features).is_empty() && !was_cut_short {
        let _ = writeln!(text, "  never occurred: {}", expected - tally.features);
    }
    for group in outcome.known() {
        let path = group.path.as_deref().unwrap_or("".as_ref()).to_string_lossy();
        let _ = writeln!(text, "known: {} ({})", headline(group), one_line(&path));
    }
    text + &idle_text(outcome)
}

/// The known fixtures that silence nothing. One folder may serve many subjects, so those of the
/// others are only counted.
pub fn idle_text(outcome: &Outcome) -> String {
    let (foreign, own): (Vec<_>, Vec<_>) =
        outcome.idle.iter().partition(|(_, why)| *why == Idle::OtherSubject);
    let line = |(path, why): &(PathBuf, Idle)| {
        one_line(&format!("{} silences nothing: {why}", path.display())) + "\n"
    };
    let mut text: String = own.into_iter().map(line).collect();
    if !foreign.is_empty() {
        let _ = writeln!(
            text,
            "left aside: {} about subjects that this run does not test",
            counted(foreign.len(), "known fixture")
        );
    }
    text
}

fn group_json(group: &Group) -> Value {
    json!({
        "kind": group.failure.kind(),
        "cause": group.failure.cause,
        "allocator": group.allocator,
        "case_index": group.case_index,
        "instructions": group.instructions,
        "fixture": group.path.as_ref().map(|path| path.to_string_lossy()),
        "message": group.failure.message,
        "site": group.failure.site,
        "needs": group.needs(),
    "signs": group.signature.as_ref().map(|it| &it.signs),
        "occurrences": group.occurrences,
        "repeats": group.repeats,
        "text": group.fixture,
    })
}

/// The object that `fuzz`, `check` and `replay` print with `--json`.
pub fn json(outcome: &Outcome) -> Value {
    let tally = &outcome.tally;
    let exercised = Exercise::ALL
        .iter()
        .zip(tally.exercised)
        .map(|((_, key, _), frequency)| (key.to_string(), json!(frequency)));
    json!({
        "cases": tally.cases,
        "skipped": tally.skipped_cases(),
    "without_code": tally.cases_without_code(),
    "subjects": tally.subjects,
        "instructions": tally.instructions,
        "seconds": outcome.seconds,
        "findings": outcome.findings().map(group_json).collect::<Vec<_>>(),
        "known": outcome.known().map(group_json).collect::<Vec<_>>(),
        "not_silencing": outcome.idle.iter().map(|(path, why)| json!({"fixture": path, "reason": why.to_string()})).collect::<Vec<_>>(),
    "skip_reasons": tally.skipped,
        "exercised": Value::Object(exercised.collect()),
        "executed": cost_json(tally.executed),
    })
}
