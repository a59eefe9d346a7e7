//! What `verify` found, as text, JSON and JUnit XML.

use super::Diagnostic;
use super::run::junit_text;
use crate::fixture::one_line;
use crate::harness::Kind;
use crate::spelling::counted;
use crate::verify::{Finding, Stage, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Of the functions that are unsupported for one reason, the text names this many.
const NAMED_FUNCTIONS: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Placed {
    pub file: String,
    pub finding: Finding,
}

#[derive(Serialize, Deserialize)]
pub struct Unsupported {
    file: String,
    function: String,
    stage: Stage,
    reason: String,
}

/// A function counts once for each stage.
#[derive(Default, Serialize, Deserialize)]
pub struct Verified {
    pub functions: u64,
    pub proved: u64,
    pub findings: Vec<Placed>,
    pub unsupported: Vec<Unsupported>,
    /// Why some input was not verified to its end.
    pub errors: Vec<String>,
}

impl Placed {
    pub fn kind(&self) -> Kind {
        Kind::of(self.finding.cause)
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let Finding { function, stage, cause, title, code, marks, notes, .. } =
            self.finding.clone();
        Diagnostic {
            id: Some(format!("{}: {cause}", self.kind())),
            title,
            text: code,
            origin: format!("{}, `{function}` after {}", self.file, stage.name()),
            marks,
            notes,
        }
    }
}

impl Verified {
    pub fn failed(file: &str, error: &str) -> Self {
        Self { errors: vec![format!("{file}: {error}")], ..Self::default() }
    }

    pub fn add(&mut self, file: &str, function: String, stage: Stage, verdict: Verdict) {
        self.functions += 1;
        match verdict {
            Verdict::Proved => self.proved += 1,
            Verdict::Wrong(finding) => {
                self.findings.push(Placed { file: file.into(), finding: *finding })
            }
            Verdict::Unsupported(reason) => {
                self.unsupported.push(Unsupported { file: file.into(), function, stage, reason })
            }
        }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.functions += other.functions;
        self.proved += other.proved;
        self.findings.extend(other.findings);
        self.unsupported.extend(other.unsupported);
        self.errors.extend(other.errors);
        self
    }

    /// Why a run without findings is no pass.
    pub fn shortfalls(&self, allows_unsupported: bool) -> Vec<String> {
        let count = counted(self.unsupported.len(), "function");
        let unsupported =
            format!("{count} could not be judged; `--allow-unsupported` lets that pass");
        let unsupported =
            (!self.unsupported.is_empty() && !allows_unsupported).then_some(unsupported);
        self.errors.iter().map(|it| one_line(it)).chain(unsupported).collect()
    }

    pub fn findings_text(&self) -> String {
        self.findings.iter().map(|it| it.diagnostic().render(true) + "\n\n").collect()
    }

    fn summary(&self) -> String {
        let (wrong, unsupported) = (self.findings.len(), self.unsupported.len());
        format!(
            "{}: {} proved, {wrong} wrong, {unsupported} unsupported",
            counted(self.functions, "function"),
            self.proved
        )
    }

    pub fn text(&self) -> String {
        let mut text = self.findings_text();
        let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
        self.unsupported
            .iter()
            .for_each(|it| by_reason.entry(&it.reason).or_default().push(&it.function));
        for (reason, functions) in by_reason {
            let (named, others) = functions.split_at(functions.len().min(NAMED_FUNCTIONS));
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            text += &(one_line(&format!("unsupported: {reason}, in {}{others}", named.join(", ")))
                + "\n");
        }
        // Without a finding, the errors are why the command fails, and are printed as that.
        let errors = self.errors.iter().filter(|_| !self.findings.is_empty());
        text.extend(errors.map(|error| format!("incomplete: {}\n", one_line(error))));
        text + &self.summary() + "\n"
    }

    pub fn json(&self) -> Value {
        let finding = |it @ Placed { file, finding }: &Placed| {
            json!({
                "file": file,
                "function": finding.function,
                "stage": finding.stage,
                "kind": it.kind(),
                "cause": finding.cause,
                "source": finding.source,
                "message": it.diagnostic().render(false),
            })
        };
        json!({
            "functions": self.functions,
            "proved": self.proved,
            "unsupported": self.unsupported.len(),
            "findings": Vec::from_iter(self.findings.iter().map(finding)),
            "unsupported_functions": self.unsupported,
            "errors": self.errors,
        })
    }

    pub fn junit(&self, allows_unsupported: bool) -> Result<String, String> {
        let case = |file: &str, function: &str, stage: Stage, status| {
            let mut case = TestCase::new(format!("{function} ({})", stage.name()), status);
            case.set_classname(file);
            case
        };
        let mut status = TestCaseStatus::success();
        if let shortfalls @ [_, ..] = &self.shortfalls(allows_unsupported)[..] {
            status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(shortfalls.join("; "));
        }
        let (mut suite, mut run) =
            (TestSuite::new("splitcheck verify"), TestCase::new("verify", status));
        run.set_classname("splitcheck").set_system_out(self.summary());
        suite.add_test_case(run).add_test_cases(self.findings.iter().map(|it| {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(it.kind().to_string()).set_message(it.finding.title.as_str());
            status.set_description(it.diagnostic().render(false));
            case(&it.file, &it.finding.function, it.finding.stage, status)
        }));
        suite.add_test_cases(self.unsupported.iter().map(|it| {
            let mut status = TestCaseStatus::skipped();
            status.set_message(it.reason.as_str());
            case(&it.file, &it.function, it.stage, status)
        }));
        junit_text(suite)
    }
}
