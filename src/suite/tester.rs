//! Judges one case at a time, for a fuzz target or a property test.

use super::{FAULT_VARIABLE, Finding, Report, Suite};
use crate::fixture::{self, Folder, Recorded};
use crate::generate::{Generator, Recipe};
use crate::harness::{Case, Harness, Population, Rig, Verdict};
use crate::minimize::{Failing, with_explicit_points};
use crate::report::{explain_failure, idle_text};
use crate::soak::{Attribution, Group, Investigation, Tally, attribute, settle};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// From this many cases on, the share of skips is no accident.
const ENOUGH_CASES: u64 = 1000;

impl Suite {
    /// Judges single cases, as a fuzz target or a property test does.
    ///
    /// ```
    /// use splitcheck::{Recipe, Suite, Tested};
    ///
    /// fn holds(recipe: Recipe) -> bool {
    ///     let tested = Suite::new().tester().and_then(|mut tester| tester.test(&recipe));
    ///     matches!(tested, Ok(Tested::Passed))
    /// }
    /// quickcheck::QuickCheck::new().tests(20).quickcheck(holds as fn(Recipe) -> bool);
    /// ```
    pub fn tester(&self) -> Result<Tester, Report> {
        let population = self.population().map_err(Report::Usage)?;
        let outcome = self.known_outcome(&population).map_err(Report::Usage)?;
        eprint!("{}", idle_text(&outcome));
        let known = outcome.groups;

        let harness = Harness::new(Arc::new(self.subjects.clone()));
        Ok(Tester {
            case: population.blank_case(),
            population,
            known,
            harness,
            generator: Generator::default(),
            tally: Tally::default(),
            max_skipped: self.skip_limit(),
        })
    }
}

/// A [`Suite`] that is ready for one case after another, and keeps its buffers between them.
pub struct Tester {
    population: Population,
    known: Vec<Group>,
    harness: Harness,
    generator: Generator,
    case: Case,
    tally: Tally,
    max_skipped: f64,
}

/// A case that did not fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tested {
    /// It was proved and run.
    Passed,
    /// The allocator declined it, or it shows a known bug. That is not a pass.
    Skipped,
}

impl Tester {
    /// The report of a failure holds the whole case as a fixture, and the explanation. After 1,000
    /// cases, a skip is an error too if its subject has skipped more than [`Suite::max_skipped`] allows.
    pub fn test(&mut self, recipe: &Recipe) -> Result<Tested, Report> {
        match self.judge(recipe)? {
            Tested::Skipped if let Some(shortfall) = self.shortfall() => Err(shortfall),
            tested => Ok(tested),
        }
    }

    fn shortfall(&self) -> Option<Report> {
        if self.tally.cases + self.tally.skipped_cases() < ENOUGH_CASES {
            return None;
        }
        let reasons = || Vec::from_iter(self.tally.skipped.keys().cloned()).join("; ");
        let skips = self.tally.too_many_skipped(self.max_skipped).pop();
        let skips = skips.map(|complaint| format!("{complaint}: {}", reasons()));
        skips.or_else(|| self.tally.untested().pop()).map(Report::Incomplete)
    }

    fn judge(&mut self, recipe: &Recipe) -> Result<Tested, Report> {
        self.population.draw(recipe, &mut self.generator, &mut self.case);
        let failure = match self.harness.judge(&self.case) {
            Verdict::Passed => {
                self.tally.count(&self.case, None, &self.harness.exercised());
                return Ok(Tested::Passed);
            }
            Verdict::Skipped(reason) => {
                self.tally.skip(Some(&self.case.allocator), reason);
                return Ok(Tested::Skipped);
            }

            Verdict::Unavailable(message) => return Err(Report::Usage(message)),
            Verdict::Bug(message) => {
                let fixture = fixture::print(&with_explicit_points(&self.case), None, None);
                return Err(Report::Bug { message, fixture });
            }
            Verdict::Failed(failure) => failure,
        };
        self.tally.count(&self.case, Some(&failure), &self.harness.exercised());
        let failing = Failing { case: with_explicit_points(&self.case), failure };
        let attribution = attribute(failing.clone(), &self.known, &mut self.harness);
        let new = match &attribution {
            Attribution::New(rest) => (**rest).clone(),
            _ => failing,
        };
        // As in a soak, a failure may show that it is a known one only once it is small.
        let (never, is_anything_known) = (false.into(), !self.known.is_empty());
        let investigate = |groups: &[Group], failing: &Failing| {
            Investigation { groups, ..Investigation::new(&never) }.run(failing, &mut self.harness)
        };
        if is_anything_known && settle(attribution, &mut self.known, investigate).is_err() {
            return Ok(Tested::Skipped);
        }
        let explanation = explain_failure(&mut self.harness, &new.case, &new.failure).render(false);
        let fixture = fixture::print(&new.case, Some(&Recorded::new(new.failure.clone())), None);
        let text = format!("{fixture}\n{explanation}");
        Err(Report::Findings { findings: vec![Finding::new(&new.failure, fixture)], text })
    }
}

/// The body of a fuzz target. `suite` is called once; `SPLITCHECK_FAULT` plants a fault in it.
///
/// On a failure it saves the case in the suite's folder (by default `findings`), prints it with
/// the command that minimizes it, and panics. If a subject skips too many cases, it exits with 2.
///
/// ```
/// // fuzz_target!(|bytes: &[u8]| splitcheck::fuzz(bytes, splitcheck::Suite::new));
/// splitcheck::fuzz(b"any bytes at all", splitcheck::Suite::new);
/// ```
pub fn fuzz(bytes: &[u8], suite: impl FnOnce() -> Suite) {
    thread_local!(static TARGET: RefCell<Option<(Tester, PathBuf)>> = const { RefCell::new(None) });
    TARGET.with_borrow_mut(|target| {
        let (tester, out) = target.get_or_insert_with(|| {
            let mut suite = suite();
            if let Some(names) = std::env::var(FAULT_VARIABLE).ok().filter(|it| !it.is_empty()) {
                suite.faults = vec![names];
            }

            let tester = suite.tester().unwrap_or_else(|report| give_up(&report));

            (tester, suite.out.unwrap_or_else(|| "findings".into()))
        });
        let report = match tester.test(&Recipe::from_bytes(bytes)) {
            Ok(_) => return,
            Err(report @ Report::Incomplete(_)) => give_up(&report),
            Err(report) => report,
        };
        eprintln!("{report}\n");
        if let Report::Findings { findings, .. } = &report {
            findings.iter().for_each(|finding| save(finding, out));
        }
        panic!("splitcheck has a finding");
    });
}

fn save(finding: &Finding, out: &Path) {
    match Folder::new(out).and_then(|folder| folder.save("unminimized", &finding.fixture)) {
        Ok(path) => eprintln!(
            "To minimize it:\n\n    cargo run --release -- minimize {}\n",
            shell_words::quote(&path.to_string_lossy())
        ),
        Err(error) => {
            eprintln!("{error}; save the text above, and give it to `splitcheck minimize`")
        }
    }
}

/// A panic would make the fuzzer blame its input.
fn give_up(report: &Report) -> ! {
    eprintln!("error: {report}");
    std::process::exit(2)
}
