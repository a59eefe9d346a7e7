//! Judges many generated cases on a rayon pool.
//!
//! A case depends on the seed and its index alone, and failures are grouped in case order. The
//! outcome of a given number of cases is therefore the same with any number of workers.

mod doubt;
mod fresh;
mod group;
#[cfg(feature = "cli")]
mod join;
mod known;
mod ledger;
mod outcome;
mod plan;
mod tally;
mod triage;

pub use group::Group;
#[cfg(feature = "cli")]
pub use join::join;
pub use known::replay_known;
pub use outcome::{Breakdown, Idle, Outcome};
pub use plan::{Shard, Soak};
pub use tally::{MAX_SKIPPED, Tally};
pub use triage::{Attribution, Investigation, attribute, settle};

use crate::fixture::{self, Folder, Pending};
use crate::generate::{Generator, Recipe};
use crate::harness::{Case, Exercised, Kind, Population, Rig, Verdict, guard};
use crate::minimize::{Failing, with_explicit_points};
use ledger::{Batch, Entry, Ledger, Unplaced};

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The cases that a worker claims at once, unless an allocator wants more.
const BATCH: u64 = 32;
/// As much as a main thread has, so that a subject overflows its stack in both or in neither.
const STACK_BYTES: usize = 8 << 20;
/// How far back the cause of a failure is looked for, in a subject that keeps state.
const REMEMBERED_CASES: usize = 1024;
const PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// How a soak meets the world.
pub struct Hooks<'a> {
    /// Makes the rig of one worker, on that worker's thread.
    pub rig: &'a (dyn Fn() -> Box<dyn Rig> + Sync),
    /// Sees the outcome so far, a few times a second and after each new group.
    pub progress: &'a (dyn Fn(&Outcome) + Sync),
    /// Ends the run soon, with all that it has.
    pub interrupt: &'a AtomicBool,
}

struct Shared<'a> {
    soak: &'a Soak,
    hooks: &'a Hooks<'a>,
    deadline: Option<Instant>,
    next: AtomicU64,
    is_closed: AtomicBool,
    ledger: Mutex<(Ledger<'a>, Instant)>,
}

impl Soak {
    /// With no limit, on all cores, keeping no files.
    pub fn new(population: Population, seed: u64) -> Self {
        Self {
            population,
            seed,
            cases: None,
            time: None,
            shard: Shard::WHOLE,
            jobs: 0,
            folder: None,
            pending: None,
            stops_at_first: false,
        }
    }

    /// Saves its findings in this folder.
    pub fn saving_in(self, folder: Option<Folder>) -> Self {
        Self { pending: folder.as_ref().map(Pending::in_folder), folder, ..self }
    }

    /// Goes on from `outcome`, which for a new run holds only the known groups.
    pub fn run(&self, mut outcome: Outcome, hooks: &Hooks) -> Result<Outcome, String> {
        outcome.tally.expect(self.population.allocators.iter().map(|(name, _)| name.as_str()));
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(self.jobs).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| format!("cannot start the workers: {error}"))?;
        let left =
            self.time.map(|time| time.saturating_sub(Duration::from_secs_f64(outcome.seconds)));
        let shared = Shared {
            soak: self,
            hooks,
            deadline: left.and_then(|left| Instant::now().checked_add(left)),
            next: AtomicU64::new(outcome.done),
            is_closed: AtomicBool::new(false),
            ledger: Mutex::new((Ledger::new(self, outcome, hooks.interrupt), Instant::now())),
        };
        let first = shared.next.load(Relaxed);
        pool.broadcast(|_| {
            // A subject's panic is caught before this, so it must not be taken for one.
            if let Err(panic) = guard(|| Worker::new(&shared, first).run()) {
                shared
                    .break_down(&format!("a worker panicked at {}: {}", panic.site, panic.message));
            }
        });
        Ok(std::mem::take(&mut shared.ledger().0.outcome))
    }

    /// This shard's case `ordinal`.
    pub fn case(&self, ordinal: u64) -> Case {
        self.population.case(&Recipe::of_case(self.seed, self.shard.index(ordinal)))
    }
}

impl<'a> Shared<'a> {
    fn break_down(&self, message: &str) {
        self.is_closed.store(true, Relaxed);
        let ledger = &mut self.ledger().0;
        let case = with_explicit_points(&self.soak.case(ledger.outcome.done));
        let (message, fixture) = (message.into(), fixture::print(&case, None, None));
        (ledger.outcome.breakdown, ledger.is_closed) =
            (Some(Breakdown::Bug { message, fixture }), true);
    }

    fn ledger(&self) -> MutexGuard<'_, (Ledger<'a>, Instant)> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Worker<'a> {
    shared: &'a Shared<'a>,
    /// This case is judged however late it is, so that a run resumed after a hang still names it.
    first_of_run: u64,
    rig: Box<dyn Rig>,
    generator: Generator,
    case: Case,
    /// A copy of the ledger's, so that failures of old bugs are sorted out in parallel.
    groups: Vec<Group>,
    /// The last cases that passed.
    passed: VecDeque<u64>,
}

impl<'a> Worker<'a> {
    fn new(shared: &'a Shared<'a>, first_of_run: u64) -> Self {
        let (rig, case, groups) = (
            (shared.hooks.rig)(),
            shared.soak.population.blank_case(),
            shared.ledger().0.outcome.groups.clone(),
        );
        let (generator, passed) = Default::default();
        Self { shared, first_of_run, rig, generator, case, groups, passed }
    }

    fn must_stop(&self, ordinal: u64) -> bool {
        let Shared { hooks, deadline, is_closed, .. } = self.shared;
        let is_late = ordinal != self.first_of_run
            && deadline.is_some_and(|deadline| Instant::now() >= deadline);
        is_late || is_closed.load(Relaxed) || hooks.interrupt.load(Relaxed)
    }

    fn run(&mut self) {
        let Shared { soak, hooks, next, is_closed, .. } = self.shared;
        let (end, size) = (
            soak.cases.map_or(u64::MAX, |cases| soak.shard.share(cases)),
            BATCH.max(soak.population.batch_size as u64),
        );
        loop {
            let first = next.fetch_add(size, Relaxed);
            if first >= end || self.must_stop(first) {
                return;
            }
            let batch = self.judge_batch(first..end.min(first + size));
            let (ledger, last_progress) = &mut *self.shared.ledger();
            let groups_before = ledger.outcome.groups.len();
            ledger.submit(first, batch, &mut *self.rig);
            is_closed.fetch_or(ledger.is_closed, Relaxed);
            self.groups.extend_from_slice(&ledger.outcome.groups[self.groups.len()..]);
            if ledger.outcome.groups.len() > groups_before
                || last_progress.elapsed() >= PROGRESS_EVERY
            {
                (hooks.progress)(&ledger.outcome);
                *last_progress = Instant::now();
            }
        }
    }

    fn judge_batch(&mut self, ordinals: Range<u64>) -> Batch {
        let soak = self.shared.soak;
        let is_prefetched = soak.population.batch_size > 1;
        if is_prefetched {
            self.rig
                .prefetch(&ordinals.clone().map(|ordinal| soak.case(ordinal)).collect::<Vec<_>>());
        }
        let mut batch = Batch { entries: Vec::new(), is_whole: true };
        let (mut passes, mut run) = (Tally::default(), 0);
        for ordinal in ordinals {
            // What has been prefetched is paid for, but its failures are not.
            if !(is_prefetched && batch.entries.is_empty()) && self.must_stop(ordinal) {
                batch.is_whole = false;
                break;
            }
            match self.judge_case(soak.shard.index(ordinal), &mut passes) {
                None => run += 1,
                Some(entry) => batch.entries.extend([
                    (std::mem::take(&mut run), Entry::Counted(std::mem::take(&mut passes))),
                    (1, entry),
                ]),
            }
        }
        batch.entries.push((run, Entry::Counted(passes)));
        batch
    }

    /// Counts a pass or a skip in `passes`; anything else gets an entry of its own.
    fn judge_case(&mut self, index: u64, passes: &mut Tally) -> Option<Entry> {
        let soak = self.shared.soak;
        let features = soak.population.draw(
            &Recipe::of_case(soak.seed, index),
            &mut self.generator,
            &mut self.case,
        );
        let verdict = self.rig.judge(&self.case);
        let exercised = Exercised { features, ..self.rig.exercised() };
        let failure = match verdict {
            Verdict::Passed => {
                passes.count(&self.case, None, &exercised);
                if self.passed.len() == REMEMBERED_CASES {
                    self.passed.pop_front();
                }
                self.passed.push_back(index);
                return None;
            }
            Verdict::Skipped(reason) => {
                passes.skip(Some(&self.case.allocator), reason);
                return None;
            }
            Verdict::Unavailable(message) => {
                return Some(Entry::Broke(Breakdown::Unavailable(message)));
            }
            Verdict::Bug(message) => {
                let fixture = fixture::print(&with_explicit_points(&self.case), None, None);
                return Some(Entry::Broke(Breakdown::Bug {
                    message: format!("case {index}: {message}"),
                    fixture,
                }));
            }
            Verdict::Failed(failure) => failure,
        };
        let (mut tally, is_hang) = (Tally::default(), failure.kind() == Kind::Hang);
        tally.count(&self.case, Some(&failure), &exercised);
        let failing = Failing { case: self.case.clone(), failure };
        let group = match attribute(failing.clone(), &self.groups, &mut *self.rig) {
            Attribution::Known(position) => Ok(position),
            // Perhaps it only needed more time.
            Attribution::New(rest)
                if self.case.is_hurried && (is_hang || rest.failure.kind() == Kind::Hang) =>
            {
                self.case.is_hurried = false;
                return self.judge_case(index, passes);
            }
            Attribution::New(_) | Attribution::Doubtful(..) => {
                Err(Box::new(Unplaced { failing, earlier: self.passed.clone().into() }))
            }
        };
        self.case.is_hurried |= is_hang;
        Some(Entry::Failed { tally, index, group })
    }
}
