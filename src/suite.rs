//! The library's front door: choose the subjects, then soak, fuzz or run the command line.

use crate::adapter::{Factory, Subject, Subjects};
use crate::allocate::Allocator;
use crate::fault::Fault;
use crate::fixture::{self, Folder, Recorded};
use crate::generate::{Features, Generator, Recipe};
use crate::harness::{Case, Choices, Harness, Judge, MachineChoice, Mix, Split, Verdict};
use crate::minimize::with_explicit_points;
use crate::report::{explain_failure, findings_text, tally_text};
use crate::soak::{Breakdown, Hooks, Outcome, Soak, load_known};
use crate::split::Splitter;
use crate::target::Machine;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The variable that plants a fault in a fuzz target.
pub(crate) const FAULT_VARIABLE: &str = "SPLITCHECK_FAULT";

/// What to test, and on what. By default that is the built-in pipeline on `r4`.
///
/// ```
/// use splitcheck::Suite;
///
/// Suite::new().soak(200)?;
/// let report = Suite::new().fault("cyclic-copy").soak(50).unwrap_err();
/// assert!(report.to_string().contains("cyclic-copy"));
/// # Ok::<(), splitcheck::Report>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Suite {
    pub(crate) subjects: Subjects,
    pub(crate) choices: Choices,
    pub(crate) known: Vec<PathBuf>,
    pub(crate) out: Option<PathBuf>,
    pub(crate) seed: Option<u64>,
    fault: Option<String>,
}

/// Why a suite did not pass, in full: the findings, or what kept it from running.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct Report(String);

/// The same text, so that `unwrap` and `?` in a test show it as it is.
impl std::fmt::Debug for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{}", self.0)
    }
}

fn subject<T: ?Sized>(name: &str, make: Factory<T>) -> Subject<T> {
    Subject {
        name: name.into(),
        about: "linked into this program".into(),
        make,
        is_separate: false,
        export: None,
    }
}

impl Default for Suite {
    fn default() -> Self {
        Self::new()
    }
}

impl Suite {
    /// The built-in pipeline, with every feature.
    pub fn new() -> Self {
        Self {
            subjects: Subjects::standard(),
            choices: Choices::default(),
            known: Vec::new(),
            out: None,
            seed: None,
            fault: None,
        }
    }

    /// Tests your allocator, alone, in place of the built-in ones. Each worker calls `make`.
    pub fn allocator<A: Allocator + 'static>(
        mut self,
        name: &str,
        make: impl Fn() -> A + Send + Sync + 'static,
    ) -> Self {
        self.subjects
            .allocators
            .insert(0, subject::<dyn Allocator>(name, Arc::new(move || Ok(Box::new(make())))));
        self.select(name)
    }

    /// Tests an allocator that `splitcheck list allocators` names.
    pub fn select(mut self, allocator: &str) -> Self {
        self.choices.allocators.push(allocator.into());
        self
    }

    /// Tests your splitter, in place of the built-in one.
    pub fn splitter<S: Splitter + 'static>(
        mut self,
        name: &str,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Self {
        self.subjects.splitter =
            Some(subject::<dyn Splitter>(name, Arc::new(move || Ok(Box::new(make())))));
        self.choices.splits = vec![Split::Subject(name.into())];
        self
    }

    /// Puts the built-in splitter, with all its policies, in front of your allocator.
    pub fn behind_splitter(mut self) -> Self {
        self.choices.splits =
            crate::split::Policy::ALL.iter().map(|row| Split::Policy(row.0, 0)).collect();
        self
    }

    /// Allocates for this machine.
    pub fn machine(mut self, machine: Machine) -> Self {
        self.choices.machine = Some(MachineChoice::Fixed(Arc::new(machine)));
        self
    }

    /// Draws a machine for each case.
    pub fn random_machines(mut self) -> Self {
        self.choices.machine = Some(MachineChoice::Random);
        self
    }

    /// Keeps these features out of the cases.
    pub fn without(mut self, features: impl Into<Features>) -> Self {
        self.choices.features = self.choices.features - features;
        self
    }

    /// Plants a fault that `splitcheck list faults` names.
    pub fn fault(mut self, name: &str) -> Self {
        self.fault = Some(name.into());
        self
    }

    /// The seed of a soak. The default is 0, so that a test is the same on every run.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Does not report the bugs that the fixtures in this folder record.
    pub fn known(mut self, folder: impl AsRef<Path>) -> Self {
        self.known.push(folder.as_ref().into());
        self
    }

    /// Writes fixtures to this folder. Without it, a soak's report holds their text.
    pub fn out(mut self, folder: impl AsRef<Path>) -> Self {
        self.out = Some(folder.as_ref().into());
        self
    }

    pub(crate) fn planted(&self) -> Result<Option<&'static Fault>, String> {
        Ok(self.fault.as_deref().map(Fault::optional).transpose()?.flatten())
    }

    fn mix(&self) -> Result<Mix, String> {
        Mix::new(Choices { fault: self.planted()?, ..self.choices.clone() }, &self.subjects)
    }

    pub(crate) fn known_outcome(&self) -> Result<Outcome, String> {
        let groups: Result<Vec<_>, _> =
            self.known.iter().map(|folder| load_known(folder)).collect();
        Ok(Outcome { groups: groups?.concat(), ..Outcome::default() })
    }

    /// Judges this many generated cases on all cores, and minimizes what fails. On success it
    /// returns the summary of what was exercised.
    ///
    /// It catches panics. A subject that aborts, overflows its stack or hangs takes the test with
    /// it: [`Suite::main`] survives those, and turns them into findings too.
    pub fn soak(&self, cases: u64) -> Result<String, Report> {
        let folder = self.out.as_deref().map(Folder::new).transpose().map_err(Report)?;
        let soak = Soak {
            cases: Some(cases),
            folder,
            ..Soak::new(self.mix().map_err(Report)?, self.seed.unwrap_or(0))
        };
        let subjects = Arc::new(self.subjects.clone());
        let hooks = Hooks {
            judge: &|| Box::new(Harness::new(subjects.clone())),
            progress: &|_| {},
            interrupt: &AtomicBool::new(false),
        };
        let outcome =
            self.known_outcome().and_then(|known| soak.run(known, &hooks)).map_err(Report)?;
        let text = findings_text(&outcome, &mut Harness::new(subjects.clone()), false)
            + &tally_text(&outcome, soak.mix.expected_features());
        match outcome.breakdown {
            Some(Breakdown::Unavailable(message)) => Err(Report(message)),
            Some(Breakdown::Bug { message, fixture }) => {
                Err(Report(format!("a bug in splitcheck: {message}\n{fixture}")))
            }
            None if outcome.findings().next().is_some() || outcome.tally.cases == 0 => {
                Err(Report(text))
            }
            None => Ok(text),
        }
    }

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

    /// Judges a program or a fixture, given as text, as `splitcheck replay` does. A plain program
    /// goes unsplit to `graph`; the first allocator and the fault of this suite override.
    pub fn replay(&self, text: &str) -> Result<(), Report> {
        let rendered = |error| {
            Report(crate::report::Diagnostic::in_text(error, text, "fixture").render(false))
        };
        let mut case = fixture::parse(text, None).map_err(rendered)?.case;
        case.allocator = self.choices.allocators.first().cloned().unwrap_or(case.allocator);
        case.fault =
            if self.fault.is_some() { self.planted().map_err(Report)? } else { case.fault };
        let mut harness = Harness::new(Arc::new(self.subjects.clone()));
        match harness.judge(&case) {
            Verdict::Passed => Ok(()),
            Verdict::Failed(failure) => {
                Err(Report(explain_failure(&mut harness, &case, &failure).render(false)))
            }
            Verdict::Skipped(reason) => Err(Report(format!("skipped: {reason}"))),
            Verdict::Unavailable(message) | Verdict::Bug(message) => Err(Report(message)),
        }
    }
}

/// A [`Suite`] that is ready for one case after another, and keeps its buffers between them.
pub struct Tester {
    mix: Mix,
    known: Vec<crate::soak::Group>,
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
        let failing = crate::minimize::Failing { case: self.case.clone(), failure };
        let crate::soak::Attribution::New(new) =
            crate::soak::attribute(failing, &self.known, &mut self.harness)
        else {
            return Ok(Tested::Skipped);
        };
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
            suite.fault =
                std::env::var(FAULT_VARIABLE).ok().filter(|name| !name.is_empty()).or(suite.fault);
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
