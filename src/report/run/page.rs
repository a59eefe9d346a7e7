//! A run as one page, with each finding drawn as `explain` draws a program.

use super::Run;
use crate::fixture;
use crate::harness::{Harness, Kind, Rig, Verdict};
use crate::report::explain::html::{document, figure};
use crate::report::explain::{Explanation, Workings};
use crate::report::summary::{diagnose_group, headline};
use crate::report::tally_text;
use crate::soak::Group;
use maud::{Markup, html};

impl Run<'_> {
    pub fn page(&self, harness: &mut Harness) -> String {
        let (tally, title) =
            (&self.outcome.tally, format!("Seed {}: {}", self.seed, self.verdict()));
        let findings = || self.outcome.findings().zip(1..);
        let body = html! {
            header {
                div { h1 { (title) } p.quiet { "Repeat with " code { (self.repeat) } } }
                div.figures {
                    (figure("cases judged", tally.cases))
                    (figure("skipped", tally.skipped_cases()))
                    (figure("instructions", tally.instructions))
                    (figure("seconds", format!("{:.1}", self.outcome.seconds)))
                }
            }
            @for error in self.errors() { p.note { (error) } }
            pre { (tally_text(self.outcome, self.expected)) }
            ol { @for (group, number) in findings() {
                li { a href={ "#finding-" (number) } { (headline(group)) } }
            } }
            @for (group, number) in findings() {
                article id={ "finding-" (number) } {
                    h2 { "Finding " (number) ": " (headline(group)) }
                    @if let Some(path) = &group.path {
                        p { "Saved as " code { (path.to_string_lossy()) } }
                    }
                    pre.diagnostic { (diagnose_group(group, harness).render(false)) }
                    details { summary { "The fixture" } pre { (group.fixture) } }
                    (draw(group, harness).unwrap_or_default())
                }
            }
        };
        document(&title, body)
    }
}

/// A subject that crashed or hung is not run again, and only the source is drawn.
fn draw(group: &Group, harness: &mut Harness) -> Option<Markup> {
    let case = &fixture::parse(&group.fixture, None).ok()?.case;
    let workings = match group.failure.kind() {
        Kind::WrongCode | Kind::Constraint if group.repeats => {
            harness.restart();
            harness.pipeline.splitting.gives_names = true;
            let has_passed = matches!(harness.judge(case), Verdict::Passed);
            Workings::take(case, harness, has_passed)
        }
        _ => Workings::of_source(case),
    };
    Some(Explanation::of(case, &workings, |_| true).drawings())
}
