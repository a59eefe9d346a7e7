//! Notices a worker of the pool that a subject keeps for too long.

use crate::adapter::exec::startup_patience;
use crate::adapter::{Nature, Stopwatch, Subjects, full_time};
use crate::harness::{Case, Exercised, Harness, Rig, Verdict};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

pub const TICK: Duration = Duration::from_millis(50);
const IDLE: u64 = u64::MAX;

/// Whether the case's allocator is in a process of its own, and gives up on that by itself.
pub fn keeps_own_time(subjects: &Subjects, case: &Case) -> bool {
    subjects.find(&case.allocator).is_ok_and(|found| found.nature == Nature::Separate)
}

/// The limit for a case whose allocator keeps its own time. Only a splitter can run into it.
pub fn longest_wait(case: &Case, timeout: Duration) -> Duration {
    if !matches!(case.split, crate::harness::Split::Subject(_)) {
        return Duration::MAX;
    }
    let each = full_time(timeout, case.program.size());
    let all = each.saturating_mul(case.program.functions.len() as u32 + 1);
    all.saturating_add(startup_patience(timeout))
}

struct Clock {
    /// The microseconds that the worker has left for what it is doing, or `IDLE`.
    left: Arc<AtomicU64>,
    stopwatch: Stopwatch,
    counted: Duration,
}

impl Clock {
    fn has_run_out(&mut self) -> bool {
        let step = self.stopwatch.elapsed() - self.counted;
        self.counted += step;
        let spend =
            |left: u64| (left != IDLE).then(|| left.saturating_sub(step.as_micros() as u64));
        self.left.fetch_update(Relaxed, Relaxed, spend) == Ok(0)
    }
}

#[derive(Clone, Default)]
pub struct Watchdog(Arc<Mutex<Vec<Clock>>>);

impl Watchdog {
    pub fn wait_for_a_hang(&self) {
        let clocks = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        while !clocks().iter_mut().any(Clock::has_run_out) {
            std::thread::sleep(TICK);
        }
    }

    /// To be called on the worker's own thread.
    pub fn watch(&self, harness: Harness, timeout: Duration) -> Watched {
        let (left, stopwatch) = (Arc::new(AtomicU64::new(IDLE)), Stopwatch::of_this_thread());
        let clock = Clock { left: left.clone(), stopwatch, counted: Duration::ZERO };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(clock);
        Watched { harness, timeout, left }
    }
}

/// A harness whose clock runs while its subjects do.
pub struct Watched {
    harness: Harness,
    timeout: Duration,
    left: Arc<AtomicU64>,
}

impl Watched {
    fn allowance(&self, case: &Case) -> Duration {
        match keeps_own_time(&self.harness.subjects, case) {
            true => longest_wait(case, self.timeout),
            false => full_time(self.timeout, case.program.size()),
        }
    }

    fn timed<T>(
        &mut self,
        allowed: Duration,
        work: impl FnOnce(&mut Harness, &AtomicU64) -> T,
    ) -> T {
        // The first step that is counted began up to a tick earlier.
        let micros = allowed.saturating_add(TICK).as_micros();
        self.left.store(micros.try_into().unwrap_or(IDLE), Relaxed);
        let result = work(&mut self.harness, &self.left);
        self.left.store(IDLE, Relaxed);
        result
    }
}

impl Rig for Watched {
    fn judge(&mut self, case: &Case) -> Verdict {
        self.timed(self.allowance(case), |harness, left| {
            harness.judge_in_steps(case, || left.store(IDLE, Relaxed))
        })
    }

    fn exercised(&self) -> Exercised {
        self.harness.exercised()
    }

    fn failing_code(&mut self, case: &Case) -> Option<String> {
        self.harness.failing_code(case)
    }

    fn restart(&mut self) {
        self.timed(startup_patience(self.timeout), |harness, _| harness.restart());
    }

    fn works_in_batches(&mut self, case: &Case) -> bool {
        self.timed(self.allowance(case), |harness, _| harness.works_in_batches(case))
    }

    fn prefetch(&mut self, cases: &[Case]) {
        let allowances = cases.iter().map(|case| self.allowance(case));
        let allowed = allowances.fold(Duration::ZERO, Duration::saturating_add);
        self.timed(allowed, |harness, _| harness.prefetch(cases));
    }
}
