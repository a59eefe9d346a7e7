//! How long to wait for a subject.
//!
//! A hang is minimized by making it hang again dozens of times, and a frequent one slows a soak, so
//! a hurried case gets only a little more time than the subject's last answers took.

use super::Silence;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many answers are remembered.
const SAMPLES: usize = 16;
/// What a hurried case gets on top of twice the slowest of them.
const MARGIN: Duration = Duration::from_millis(25);

/// The timeout, and as much again for every 2,000 instructions.
pub fn full_time(timeout: Duration, instructions: usize) -> Duration {
    timeout.saturating_mul(1 + (instructions / 2000) as u32)
}

/// One answer to wait for.
#[derive(Clone, Copy)]
pub struct Question {
    pub instructions: usize,
    pub is_hurried: bool,
    /// A process may load or compile much before its first answer.
    pub is_first: bool,
}

#[derive(Default)]
struct Past {
    has_hung: bool,
    /// How long the last answers took: those that were not a process's first, and those that were.
    times: [VecDeque<Duration>; 2],
}

/// Its clones share what they learn, so that it outlives a restart.
#[derive(Clone)]
pub struct Pace {
    pub timeout: Duration,
    past: Arc<Mutex<Past>>,
}

impl Pace {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, past: Arc::default() }
    }

    fn past(&self) -> MutexGuard<'_, Past> {
        self.past.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn allowance(&self, Question { instructions, is_hurried, is_first }: Question) -> Duration {
        let past = self.past();
        let slowest = past.times[usize::from(is_first)].iter().max();
        let short = slowest.filter(|_| is_hurried && past.has_hung).map(|&it| 2 * it + MARGIN);
        full_time(short.map_or(self.timeout, |short| short.min(self.timeout)), instructions)
    }

    /// Calls `receive` with the time to allow.
    pub fn wait<T>(
        &self,
        question: Question,
        receive: impl FnOnce(Duration) -> Result<T, Silence>,
    ) -> Result<T, Silence> {
        let start = Instant::now();
        let outcome = receive(self.allowance(question));
        let mut past = self.past();
        past.has_hung |= matches!(outcome, Err(Silence::TimedOut));
        if outcome.is_ok() {
            let times = &mut past.times[usize::from(question.is_first)];
            times.push_front(start.elapsed());
            times.truncate(SAMPLES);
        }
        outcome
    }
}
