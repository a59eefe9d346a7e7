//! Judges one case at a time, for a fuzz target or a property test.

use super::{FAULT_VARIABLE, Report, Suite};
use crate::fixture::{self, Folder, Recorded};
use crate::generate::{Generator, Recipe};
use crate::harness::{Case, Harness, Judge, Mix, Verdict};
use crate::minimize::{Failing, with_explicit_points};
use crate::report::explain_failure;
use crate::soak::{Attribution, Group, attribute, investigate};
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;

impl Suite {
    /// Judges single cases, as a fuzz target or a property test does.
    ///
    /// ```
    /// use splitcheck::{Recipe, Suite};
    ///
    /// fn holds(recipe: Recipe) -> bool {
    ///     Suite::new().tester().and_then(|mut tester| tester.test(&recipe)).is_ok()
    /// }
    /// quickcheck::QuickCheck::new().tests(20).quickcheck(holds as fn(Recipe) -> bool);
    /// ```
    pub fn tester(&self) -> Result<Tester, Report> {
        let (mix, known) =
            (self.mix().map_err(Report)?, self.known_outcome().map_err(Report)?.groups);
        let harness = Harness::new(Arc::new(self.subjects.clone()));
        Ok(Tester {
            case: mix.blank_case(),
            mix,
            known,
            harness,
            generator: Generator::default(),
            failed: None,
        })
    }
}

/// A [`Suite`] that is ready for one case after another, and keeps its buffers between them.
pub struct Tester {
    mix: Mix,
    known: Vec<Group>,
    harness: Harness,
    generator: Generator,
    case: Case,
    /// The fixture of the last failure.
    failed: Option<String>,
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
    /// The report of a failure holds the whole case as a fixture, and the explanation.
    pub fn test(&mut self, recipe: &Recipe) -> Result<Tested, Report> {
        self.failed = None;
        self.mix.draw(recipe, &mut self.generator, &mut self.case);
        let failure = match self.harness.judge(&self.case) {
            Verdict::Passed => return Ok(Tested::Passed),
            Verdict::Skipped(_) => return Ok(Tested::Skipped),
            Verdict::Unavailable(message) => return Err(Report(message)),
            Verdict::Bug(message) => {
                return Err(Report(format!(
                    "a bug in splitcheck: {message}\n{}",
                    fixture::print(&with_explicit_points(&self.case), None, None)
                )));
            }
            Verdict::Failed(failure) => failure,
        };
        let failing = Failing { case: self.case.clone(), failure };
        let Attribution::New(new) = attribute(failing, &self.known, &mut self.harness) else {
            return Ok(Tested::Skipped);
        };
        // As in a soak, a failure may show that it is a known one only once it is small.
        if !self.known.is_empty() {
            let small =
                investigate(&new, &mut self.harness, None, &false.into(), Some(&self.known));
            if self.known.iter().any(|group| group.covers(&small)) {
                return Ok(Tested::Skipped);
            }
        }
        let explanation = explain_failure(&mut self.harness, &new.case, &new.failure).render(false);
        let text =
            fixture::print(&new.case, Some(&Recorded { failure: new.failure, needs: None }), None);
        Err(Report(format!("{}\n{explanation}", self.failed.insert(text))))
    }
}

/// The body of a fuzz target. `suite` is called once; `SPLITCHECK_FAULT` plants a fault in it.
///
/// On a failure it saves the case in the suite's folder (by default `findings`), prints it with
/// the command that minimizes it, and panics.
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

            let tester = suite.tester().unwrap_or_else(|report| {
                // A panic would make the fuzzer blame its input.
                eprintln!("error: {report}");
                std::process::exit(2)
            });
            (tester, suite.out.unwrap_or_else(|| "findings".into()))
        });
        let Err(report) = tester.test(&Recipe::from_bytes(bytes)) else { return };
        eprintln!("{report}\n");
        match tester
            .failed
            .as_ref()
            .map(|text| Folder::new(out).and_then(|folder| folder.save("unminimized", text)))
        {
            Some(Ok(path)) => eprintln!(
                "To minimize it:\n\n    cargo run --release -- minimize {}\n",
                shell_words::quote(&path.to_string_lossy())
            ),
            Some(Err(error)) => {
                eprintln!("{error}; save the text above, and give it to `splitcheck minimize`")
            }
            None => {}
        }
        panic!("splitcheck has a finding");
    });
}
