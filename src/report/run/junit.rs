//! A run as JUnit XML: one test for the run itself, and one for each finding.

use super::Run;
use crate::harness::Harness;
use crate::report::summary::headline;
use crate::report::{explain_group, tally_text};
use crate::soak::Group;
use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};
use std::time::Duration;

impl Run<'_> {
    pub fn junit(&self, harness: &mut Harness) -> Result<String, String> {
        let time = Duration::from_secs_f64(self.outcome.seconds);
        let mut status = TestCaseStatus::success();
        if let errors @ [_, ..] = &self.errors()[..] {
            status = TestCaseStatus::non_success(NonSuccessKind::Error);
            status.set_message(errors.join("; "));
        }
        let mut soak = TestCase::new("soak", status);
        soak.set_classname("splitcheck").set_time(time);
        soak.set_system_out(tally_text(self.outcome, self.expected));
        let mut suite = TestSuite::new("splitcheck fuzz");
        suite.add_properties([("seed", &*self.seed.to_string()), ("repeat", &*self.repeat)]);
        suite.set_time(time).add_test_case(soak);
        suite.add_test_cases(self.outcome.findings().map(|group| {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(group.failure.kind().to_string());
            status.set_description(explain_group(group, harness, false));
            test_case(group, status)
        }));
        suite.add_test_cases(
            self.outcome.known().map(|it| test_case(it, TestCaseStatus::skipped())),
        );
        junit_text(suite)
    }
}

pub fn junit_text(suite: TestSuite) -> Result<String, String> {
    let mut report = Report::new("splitcheck");
    report.time = suite.time;
    report.add_test_suite(suite);
    // XML cannot hold these two characters, and the library lets them through.
    let xml = report.to_string().map_err(|error| format!("cannot make JUnit XML: {error}"))?;
    Ok(xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}

fn test_case(group: &Group, mut status: TestCaseStatus) -> TestCase {
    status.set_message(headline(group));
    let name = format!("{} {}, needs {}", group.failure.kind(), group.failure.cause, group.needs());
    let mut case = TestCase::new(name, status);
    case.set_classname(group.allocator.as_str()).set_system_out(group.fixture.as_str());
    case.add_properties(
        group.path.iter().map(|it| Property::new("fixture", &*it.to_string_lossy())),
    );
    case
}
