//! The library's front door: choose the subjects, then soak, fuzz or run the command line.

mod error;
mod tester;

pub use error::{Finding, Report};
pub use tester::{Tested, Tester, fuzz};

use crate::adapter::{Factory, Nature, Subject, Subjects, exec};
use crate::allocate::Allocator;
use crate::allocate::builtin::Algorithm;
use crate::fault::Faults;
use crate::features::Features;
use crate::fixture::{self, Folder, one_line};
use crate::harness::{Choices, Harness, MachineChoice, Population, Rig, Split, Verdict};
use crate::report::{Diagnostic, explain_failure, findings_text, tally_text};
use crate::soak::{Breakdown, Group, Hooks, MAX_SKIPPED, Outcome, Soak, replay_known};
use crate::split::Splitter;
use crate::target::Machine;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The default of `--timeout`.
const TIMEOUT: Duration = Duration::from_secs(2);

/// The variable that plants faults in a fuzz target, with commas between them.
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
    pub(crate) max_skipped: Option<f64>,
    /// The names of the allocators that the user has linked in.
    pub(crate) own_allocators: Vec<String>,
    /// Why the suite would test something else than it was told to.
    problem: Option<String>,
    faults: Vec<String>,
    jobs: usize,
}

fn subject<T: ?Sized>(name: &str, make: Factory<T>) -> Subject<T> {
    Subject {
        name: name.into(),
        about: "linked into this program".into(),
        make,
        nature: Nature::Linked,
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
            max_skipped: None,
            own_allocators: Vec::new(),
            problem: None,
            faults: Vec::new(),
            jobs: 0,
        }
    }

    /// Tests your allocator, alone, in place of the built-in ones. Each worker calls `make`.
    ///
    /// Fixtures record the name, so it must be one word that no other allocator has.
    pub fn allocator<A: Allocator + 'static>(
        mut self,
        name: &str,
        make: impl Fn() -> A + Send + Sync + 'static,
    ) -> Self {
        self.check_name(name, self.subjects.find(name).is_ok() || name.starts_with("exec:"));
        self.own_allocators.push(name.into());
        self.subjects.allocators.insert(
            Algorithm::ALL.len(),
            subject::<dyn Allocator>(name, Arc::new(move || Ok(Box::new(make())))),
        );
        self.select(name)
    }

    /// Tests an allocator that `splitcheck list allocators` names, or `exec:COMMAND`.
    pub fn select(mut self, allocator: &str) -> Self {
        self.subjects.allocators.extend(exec::subject(allocator, TIMEOUT));
        self.choices.allocators.push(allocator.into());
        self
    }

    /// Tests your splitter, in place of the built-in one. Each worker calls `make`. A suite has one.
    pub fn splitter<S: Splitter + 'static>(
        mut self,
        name: &str,
        make: impl Fn() -> S + Send + Sync + 'static,
    ) -> Self {
        self.check_name(name, Split::named(name, None).is_ok());
        if self.subjects.splitter.is_some() {
            self.problem =
                Some(format!("cannot add `{}`: a suite has one splitter", one_line(name)));
        }
        self.subjects.splitter =
            Some(subject::<dyn Splitter>(name, Arc::new(move || Ok(Box::new(make())))));
        self.choices.splits.push(Split::Subject(name.into()));
        self
    }

    /// Puts the built-in splitter, with all its policies, in front of your allocator. A splitter of
    /// yours takes turns with them.
    pub fn behind_splitter(mut self) -> Self {
        self.choices.splits.retain(|split| matches!(split, Split::Subject(_)));
        self.choices.splits.extend(crate::split::Policy::ALL.map(|row| Split::Policy(row.0, 0)));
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

    /// Plants a fault that `splitcheck list faults` names, beside those planted so far.
    pub fn fault(mut self, name: &str) -> Self {
        self.faults.push(name.into());
        self
    }

    /// The seed of a soak. The default is 0, so that a test is the same on every run.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// The share of a subject's cases that may be skipped before a run is an error. The default is 0.1.
    pub fn max_skipped(mut self, share: f64) -> Self {
        if !(0.0..=1.0).contains(&share) {
            self.problem = Some(format!("`max_skipped` takes a share from 0 to 1, not {share}"));
        }
        self.max_skipped = Some(share);
        self
    }

    /// Does not report the bugs of the fixtures in this folder. They are replayed first, and one that
    /// no longer fails silences nothing.
    pub fn known(mut self, folder: impl AsRef<Path>) -> Self {
        self.known.push(folder.as_ref().into());
        self
    }

    /// Writes fixtures to this folder. Without it, a soak's report holds their text.
    pub fn out(mut self, folder: impl AsRef<Path>) -> Self {
        self.out = Some(folder.as_ref().into());
        self
    }

    /// How many threads [`Suite::soak`] uses. The default, 0, is one for each core.
    pub fn jobs(mut self, jobs: usize) -> Self {
        self.jobs = jobs;
        self
    }

    /// A name that is taken would have something else tested in the subject's place.
    fn check_name(&mut self, name: &str, is_taken: bool) {
        let is_odd = |it: char| it.is_whitespace() || it.is_control() || it == '@';
        let problem = if is_taken {
            "that name is taken"
        } else if name.is_empty() || name.contains(is_odd) {
            "a name is one word, without `@`"
        } else {
            return;
        };
        self.problem = Some(format!("cannot call a subject `{}`: {problem}", one_line(name)));
    }

    pub(crate) fn check_names(&self) -> Result<(), String> {
        self.problem.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn planted(&self) -> Result<Faults, String> {
        Faults::named(&self.faults)
    }

    pub(crate) fn population(&self) -> Result<Population, String> {
        self.check_names()?;
        Population::new(Choices { faults: self.planted()?, ..self.choices.clone() }, &self.subjects)
    }

    pub(crate) fn skip_limit(&self) -> f64 {
        self.max_skipped.unwrap_or(MAX_SKIPPED)
    }

    pub(crate) fn known_outcome(&self, population: &Population) -> Result<Outcome, String> {
        let subjects = Arc::new(self.subjects.clone());
        replay_known(&self.known, population, &|_| Box::new(Harness::new(subjects.clone())))
    }

    /// Judges this many generated cases on all cores, and minimizes what fails. On success it
    /// returns the summary of what was exercised. A subject that skips more than a tenth of its cases
    /// is no success.
    ///
    /// It catches panics. A subject that aborts, overflows its stack or hangs takes the test with
    /// it: `Suite::main` survives those, and turns them into findings too.
    pub fn soak(&self, cases: u64) -> Result<String, Report> {
        let folder = self.out.as_deref().map(Folder::new).transpose().map_err(Report::Usage)?;
        let soak = Soak {
            cases: Some(cases),
            jobs: self.jobs,
            ..Soak::new(self.population().map_err(Report::Usage)?, self.seed.unwrap_or(0))
                .saving_in(folder)
        };
        let subjects = Arc::new(self.subjects.clone());
        let hooks = Hooks {
            rig: &|| Box::new(Harness::new(subjects.clone())),
            progress: &|_| {},
            interrupt: &AtomicBool::new(false),
        };
        let outcome = self
            .known_outcome(&soak.population)
            .and_then(|known| soak.run(known, &hooks))
            .map_err(Report::Usage)?;
        let text = findings_text(&outcome, &mut Harness::new(subjects.clone()), false)
            + &tally_text(&outcome, soak.population.expected_features());
        let shortfalls = outcome.shortfalls(self.skip_limit());
        let finding = |group: &Group| Finding {
            path: group.path.clone(),
            ..Finding::new(&group.failure, group.fixture.clone())
        };
        let findings = Vec::from_iter(outcome.findings().map(finding));
        match outcome.breakdown {
            Some(Breakdown::Unavailable(message)) => Err(Report::Usage(message)),
            Some(Breakdown::Bug { message, fixture }) => Err(Report::Bug { message, fixture }),
            None if !findings.is_empty() => Err(Report::Findings { findings, text }),
            None if !shortfalls.is_empty() => {
                Err(Report::Incomplete(format!("{text}incomplete: {}", shortfalls.join("; "))))
            }
            None => Ok(text),
        }
    }

    /// Judges a program or a fixture, given as text, as `splitcheck replay` does. A plain program
    /// goes unsplit to `graph`; this suite's fault overrides, and so does its first allocator, unless
    /// the fixture names another of its allocators.
    ///
    /// ```
    /// let swap = "@main(a: int, b: int) { a, b = id b a; print a b; }";
    /// splitcheck::Suite::new().select("linear").replay(swap)?;
    /// # Ok::<(), splitcheck::Report>(())
    /// ```
    pub fn replay(&self, text: &str) -> Result<(), Report> {
        self.replay_named(text, "fixture")
    }

    /// As [`Suite::replay`], for a file or for every `.bril` file below a folder. It returns their
    /// number. A folder with none is an error, so that a test cannot pass by a wrong path.
    pub fn replay_files(&self, path: impl AsRef<Path>) -> Result<usize, Report> {
        let files = fixture::fixture_paths(path.as_ref()).map_err(Report::Usage)?;
        for file in &files {
            let name = file.display().to_string();
            let replayed =
                self.replay_named(&fixture::read_text(file).map_err(Report::Usage)?, &name);
            replayed.map_err(|report| report.in_file(&name))?;
        }
        match files.len() {
            0 => Err(Report::Usage(format!("`{}` holds no `.bril` file", path.as_ref().display()))),
            count => Ok(count),
        }
    }

    fn replay_named(&self, text: &str, name: &str) -> Result<(), Report> {
        self.check_names().map_err(Report::Usage)?;
        let rendered = |error| Report::Usage(Diagnostic::in_text(error, text, name).render(false));
        let mut case = fixture::parse(text, None).map_err(rendered)?.case;
        if !self.choices.allocators.contains(&case.allocator) {
            case.allocator = self.choices.allocators.first().cloned().unwrap_or(case.allocator);
        }
        if !self.faults.is_empty() {
            case.faults = self.planted().map_err(Report::Usage)?;
        }

        let mut harness = Harness::new(Arc::new(self.subjects.clone()));
        match harness.judge(&case) {
            Verdict::Passed => Ok(()),
            Verdict::Failed(failure) => Err(Report::Findings {
                findings: vec![Finding::new(&failure, text.into())],
                text: explain_failure(&mut harness, &case, &failure).render(false),
            }),
            Verdict::Skipped(reason) => Err(Report::Incomplete(format!("skipped: {reason}"))),
            Verdict::Unavailable(message) => Err(Report::Usage(message)),
            Verdict::Bug(message) => Err(Report::Bug { message, fixture: text.into() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocate::builtin::{Algorithm::Linear, BuiltIn};

    #[test]
    fn a_fixture_keeps_its_allocator_among_several() {
        let served = |fault| {
            move || BuiltIn::new(Linear, Faults::named(&[fault]).unwrap().of_allocator(Linear))
        };
        let suite = Suite::new()
            .allocator("good", served("none"))
            .allocator("bad", served("early-def-as-late"));
        let fixture = |name| {
            format!(
                "# splitcheck-fixture: 1\n# allocator: {name}\n@main(a) {{ b[early] = mix a; }}"
            )
        };
        assert!(suite.replay(&fixture("good")).is_ok() && suite.replay(&fixture("bad")).is_err());
    }
}
