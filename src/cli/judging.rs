//! Judges cases from files one by one, and gathers what `check` and `replay` report.

use super::output::{emit_json, say};
use super::session::Session;
use super::status::Outcome;
use super::status::status_of;
use crate::fixture::{self, Recorded, one_line};
use crate::harness::{Case, Exercised, Failure, Verdict};
use crate::report::{self, Diagnostic};
use crate::soak::{self, Group};
use std::path::Path;
use std::time::Instant;

pub struct Judging<'a> {
    session: &'a Session,
    is_json: bool,
    start: Instant,
    outcome: soak::Outcome,
    /// Why the command shows less than was asked for, apart from its counts.
    pub gaps: Vec<String>,
}

impl<'a> Judging<'a> {
    pub fn new(session: &'a Session, is_json: bool) -> Self {
        Self {
            session,
            is_json,
            start: Instant::now(),
            outcome: soak::Outcome::default(),
            gaps: Vec::new(),
        }
    }

    /// A line of the text report.
    pub fn line(&self, text: impl std::fmt::Display) -> Outcome<()> {
        if self.is_json { Ok(()) } else { say(format_args!("{text}\n")) }
    }

    /// Counts a case. A skip is reported here; a pass and a failure are left to the caller.
    pub fn count(
        &mut self,
        label: &str,
        case: &Case,
        verdict: &Verdict,
        exercised: &Exercised,
    ) -> Outcome<()> {
        match verdict {
            Verdict::Passed => self.outcome.tally.count(case, None, exercised),
            Verdict::Failed(failure) => self.outcome.tally.count(case, Some(failure), exercised),
            Verdict::Skipped(reason) => self.skip(label, Some(&case.allocator), reason)?,

            Verdict::Unavailable(_) | Verdict::Bug(_) => return Err(verdict.clone().into()),
        }
        Ok(())
    }

    pub fn skip(&mut self, label: &str, allocator: Option<&str>, reason: &str) -> Outcome<()> {
        self.outcome.tally.skip(allocator, reason.into());
        self.line(format_args!("{label}: skipped: {}", one_line(reason)))
    }

    /// Records a finding of the case that was counted last.
    pub fn record(
        &mut self,
        case: &Case,
        recorded: Recorded,
        path: Option<&Path>,
        diagnostic: &Diagnostic,
    ) -> Outcome<()> {
        self.line(format_args!("{}\n", diagnostic.render(true)))?;
        let recorded = Recorded {
            failure: Failure { message: diagnostic.render(false), ..recorded.failure },
            ..recorded
        };
        let group = Group::recorded(
            fixture::print(&crate::minimize::with_explicit_points(case), None, None),
            case,
            recorded,
        );
        let case_index = Some(self.outcome.tally.cases - 1);
        self.outcome.groups.push(Group {
            case_index,
            occurrences: 1,
            path: path.map(Path::to_path_buf),
            ..group
        });
        Ok(())
    }

    pub fn explain(&self, case: &Case, failure: &Failure) -> Diagnostic {
        report::explain_failure(&mut self.session.harness(), case, failure)
    }

    /// `extra` holds further keys for the JSON object.
    pub fn finish(mut self, extra: serde_json::Map<String, serde_json::Value>) -> Outcome {
        self.outcome.seconds = self.start.elapsed().as_secs_f64();
        let gaps = [self.outcome.shortfalls(self.session.suite.skip_limit()), self.gaps].concat();
        if self.is_json {
            let mut json = report::json(&self.outcome);
            json["errors"] = gaps.clone().into();
            extra.into_iter().for_each(|(key, value)| json[key] = value);
            emit_json(&json)?;
        }
        status_of(&self.outcome, &gaps, None)
    }
}
