//! Measures the time that a subject has had, so that a busy or suspended machine is no hang.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Whoever waits looks far more often than this, so a longer gap means that we stood still too.
const LONGEST_STEP: Duration = Duration::from_millis(100);
/// How long a reading is good for.
const SHORTEST_STEP: Duration = Duration::from_millis(5);

/// Counts the time in which a task ran or slept. Where the system tells, as Linux does, the time
/// in which it waited for a processor is left out.
pub struct Stopwatch {
    /// The folder in `/proc` of a thread, or of a process.
    task: PathBuf,
    last_look: Instant,
    last_ran: Duration,
    elapsed: Duration,
}

impl Stopwatch {
    pub fn of_process(id: u32) -> Self {
        Self::of(format!("/proc/{id}").into())
    }

    pub fn of_this_thread() -> Self {
        Self::of(std::fs::canonicalize("/proc/thread-self").unwrap_or_else(|_| "/proc".into()))
    }

    fn of(task: PathBuf) -> Self {
        let last_ran = schedule(&task).map_or(Duration::ZERO, |(_, ran)| ran);
        Self { task, last_look: Instant::now(), last_ran, elapsed: Duration::ZERO }
    }

    /// It must be called several times in each tenth of a second.
    pub fn elapsed(&mut self) -> Duration {
        let step = self.last_look.elapsed();
        if step >= SHORTEST_STEP {
            let (is_runnable, ran) = schedule(&self.task).unwrap_or((false, self.last_ran));
            // Work by descendants that end between two looks is not seen, so a wait counts a little.
            let had =
                if is_runnable { ran.saturating_sub(self.last_ran).max(step / 50) } else { step };
            self.elapsed += had.min(LONGEST_STEP);
            (self.last_look, self.last_ran) = (Instant::now(), ran);
        }
        self.elapsed
    }
}

/// As `own_schedule`, over all threads and descendants: a wrapper sleeps while its child works.
fn schedule(task: &Path) -> Option<(bool, Duration)> {
    let (mut pending, mut sum) = (vec![task.to_path_buf()], None);
    while let Some(task) = pending.pop() {
        if let Ok(threads) = std::fs::read_dir(task.join("task")) {
            pending.extend(threads.flatten().map(|thread| thread.path()));
        } else if let Some((is_runnable, ran)) = own_schedule(&task) {
            let (any_is_runnable, all_ran) = sum.unwrap_or((false, Duration::ZERO));
            sum = Some((any_is_runnable || is_runnable, all_ran + ran));
            let children = std::fs::read_to_string(task.join("children")).unwrap_or_default();
            pending.extend(children.split_whitespace().map(|id| Path::new("/proc").join(id)));
        }
    }
    sum
}

/// Whether a thread wants a processor, and for how long it has had one; see proc_pid_stat(5).
fn own_schedule(task: &Path) -> Option<(bool, Duration)> {
    const CLOCK_TICK: Duration = Duration::from_millis(10);
    let stat = std::fs::read_to_string(task.join("stat")).ok()?;
    // The name before this may hold anything.
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    let state = fields.next()?;
    let (user, system): (u32, u32) = (fields.nth(10)?.parse().ok()?, fields.next()?.parse().ok()?);
    Some((state == "R", CLOCK_TICK * user.saturating_add(system)))
}
