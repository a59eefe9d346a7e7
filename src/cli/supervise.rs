//! Survives subjects that abort, overflow their stack or hang, which no thread does.
//!
//! `fuzz` runs its pool in a child, this same program in the role `pool`, which reports its outcome
//! so far. If that child dies, the parent goes on from the last report, and has every case judged
//! alone by a child in the role `judge`.

use super::output::emit;
use super::session::{Outcome, Session, Status};
use crate::adapter::{Child, Patience, Silence};
use crate::fixture;
use crate::harness::{Case, Exercised, Failure, Harness, Judge, Verdict};
use crate::oracle::Cause;
use crate::soak::{self, Hooks, Soak};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// As the first argument, followed by the role's name.
pub const ROLE_FLAG: &str = "--supervised-role";
/// Starts each of our lines, since a subject may print to the same stream.
const MARK: &str = "\u{1}splitcheck ";
const TICK: Duration = Duration::from_millis(50);
/// How long a child may take to start.
const STARTUP: Duration = Duration::from_secs(30);

fn spawn(role: &str, captures_errors: bool) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args([ROLE_FLAG, role]).args(std::env::args_os().skip(1));
    Child::spawn(command, captures_errors)
}

fn tell_parent(message: &impl Serialize) {
    let _ = emit(&format!("\n{MARK}{}\n", serde_json::to_string(message).unwrap_or_default()));
}

fn hear<T: DeserializeOwned>(child: &mut Child, patience: Duration) -> Result<T, Silence> {
    let start = Instant::now();
    loop {
        let line = child.receive(patience.saturating_sub(start.elapsed()))?;
        match line.strip_prefix(MARK.as_bytes()).and_then(|json| serde_json::from_slice(json).ok())
        {
            Some(message) => return Ok(message),
            None if start.elapsed() > patience => return Err(Silence::TimedOut),
            None => {}
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Request {
    fixture: String,
    fuel: u64,
    is_supported: bool,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    verdict: Verdict,
    exercised: Exercised,
    code: Option<String>,
}

/// The role `judge`. It says when the subjects are done, since only they can hang.
pub fn serve_as_judge(session: &Session) -> Outcome {
    let mut harness = session.harness();
    tell_parent(&());
    for line in io::stdin().lines().map_while(Result::ok) {
        let Request { fixture, fuel, is_supported } =
            serde_json::from_str(&line).map_err(|error| error.to_string())?;
        let case = Case {
            fuel,
            is_supported,
            ..fixture::parse(&fixture, None).map_err(|error| error.message)?.case
        };
        let verdict = harness.judge_in_steps(&case, || tell_parent(&()));
        tell_parent(&Answer {
            verdict,
            exercised: harness.exercised(),
            code: harness.failing_code(&case),
        });
    }
    Ok(Status::Clean)
}

/// Judges each case in a child, and starts another when that one dies.
pub struct Isolated {
    child: Option<Child>,
    timeout: Duration,
    patience: Patience,
    last: Option<Answer>,
}

impl Isolated {
    pub fn new(timeout: Duration) -> Self {
        Self { child: None, timeout, patience: Patience::new(timeout), last: None }
    }

    fn ask(&mut self, case: &Case) -> Result<Answer, Verdict> {
        let mut child =
            self.child.take().map_or_else(start_judge, Ok).map_err(Verdict::Unavailable)?;
        let request = Request {
            fixture: fixture::print(case, None, None),
            fuel: case.fuel,
            is_supported: case.is_supported,
        };
        child.send(serde_json::to_vec(&request).unwrap_or_default());
        let patience = self.patience.for_size(case.program.size());
        match hear::<()>(&mut child, patience).and_then(|()| hear(&mut child, Duration::MAX)) {
            Ok(answer) => {
                self.child = Some(child);
                Ok(answer)
            }
            Err(silence) => {
                if let Silence::TimedOut = silence {
                    self.patience = Patience::after_a_hang(self.timeout);
                }
                Err(failure_of(silence).into())
            }
        }
    }
}

fn start_judge() -> Result<Child, String> {
    let mut child = spawn("judge", true)
        .map_err(|error| format!("cannot start a process to judge in: {error}"))?;
    hear::<()>(&mut child, STARTUP)
        .map_err(|silence| format!("the process to judge in did not start: {silence:?}"))?;
    Ok(child)
}

fn failure_of(silence: Silence) -> Failure {
    match silence {
        Silence::TimedOut => Failure::new(Cause::Timeout, "no answer within `--timeout`"),
        Silence::Ended { status, last_words } if last_words.contains("overflowed its stack") => {
            Failure {
                site: Some("stack overflow".into()),
                ..Failure::new(Cause::Died, format!("the stack overflowed ({status})"))
            }
        }
        Silence::Ended { status, last_words } => Failure {
            site: Some(status.clone()),
            ..Failure::new(
                Cause::Died,
                format!("the process ended ({status})\n{last_words}").trim_end(),
            )
        },
    }
}

impl Judge for Isolated {
    fn judge(&mut self, case: &Case) -> Verdict {
        self.last = None;
        self.ask(case)
            .map_or_else(|verdict| verdict, |answer| self.last.insert(answer).verdict.clone())
    }

    fn exercised(&self) -> Exercised {
        self.last.as_ref().map(|answer| answer.exercised.clone()).unwrap_or_default()
    }

    fn failing_code(&mut self, _: &Case) -> Option<String> {
        self.last.as_mut()?.code.take()
    }

    fn restart(&mut self) {
        *self = Self::new(self.timeout);
    }
}

/// A harness whose worker the watchdog can see: the ticks that its present case has left.
struct Watched {
    harness: Harness,
    patience: Patience,
    ticks_left: Arc<AtomicU64>,
}

const IDLE: u64 = u64::MAX;

impl Judge for Watched {
    fn judge(&mut self, case: &Case) -> Verdict {
        self.ticks_left.store(
            self.patience.for_size(case.program.size()).div_duration_f64(TICK) as u64 + 1,
            Relaxed,
        );
        self.harness.judge_in_steps(case, || self.ticks_left.store(IDLE, Relaxed))
    }

    fn exercised(&self) -> Exercised {
        self.harness.exercised()
    }

    fn failing_code(&mut self, case: &Case) -> Option<String> {
        self.harness.failing_code(case)
    }

    fn restart(&mut self) {
        self.harness.restart();
    }

    fn prefetch(&mut self, cases: &[Case]) {
        self.harness.prefetch(cases);
    }
}

#[derive(Serialize, Deserialize)]
enum Report {
    Progress(soak::Outcome),
    Finished(Result<soak::Outcome, String>),
    Hung,
}

/// What the parent has settled, so that the child reads no file or clock a second time.
#[derive(Serialize, Deserialize)]
pub struct Briefing {
    pub seed: u64,
    pub outcome: soak::Outcome,
}

pub fn read_briefing() -> Result<Briefing, String> {
    let line = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    serde_json::from_str(&line).map_err(|error| error.to_string())
}

/// The role `pool`. Any further line from the parent interrupts the run.
pub fn serve_as_pool(session: &Session, soak: &Soak, outcome: soak::Outcome) -> Outcome {
    static INTERRUPT: AtomicBool = AtomicBool::new(false);
    static WORKERS: Mutex<Vec<Arc<AtomicU64>>> = Mutex::new(Vec::new());
    std::thread::spawn(|| io::stdin().lines().for_each(|_| INTERRUPT.store(true, Relaxed)));
    // It counts ticks and not the clock, so that a suspended machine is no hang.
    let watch = || loop {
        std::thread::sleep(TICK);
        let tick = |left: &Arc<AtomicU64>| {
            left.fetch_update(Relaxed, Relaxed, |left| {
                (left != IDLE).then(|| left.saturating_sub(1))
            })
        };
        if WORKERS.lock().is_ok_and(|workers| workers.iter().any(|left| tick(left) == Ok(0))) {
            return tell_parent(&Report::Hung);
        }
    };
    // A subject in a process of its own keeps its own time.
    if !soak.mix.allocators.iter().any(|(name, _)| {
        session.subjects.find(name).is_ok_and(|found| found.is_some_and(|it| it.is_separate))
    }) {
        std::thread::spawn(watch);
    }
    let judge = || -> Box<dyn Judge> {
        let ticks_left = Arc::new(AtomicU64::new(IDLE));
        WORKERS.lock().iter_mut().for_each(|workers| workers.push(ticks_left.clone()));
        Box::new(Watched {
            harness: session.harness(),
            patience: Patience::new(session.timeout),
            ticks_left,
        })
    };
    let hooks = Hooks {
        judge: &judge,
        progress: &|outcome| tell_parent(&Report::Progress(outcome.clone())),
        interrupt: &INTERRUPT,
    };
    tell_parent(&Report::Finished(soak.run(outcome, &hooks)));
    Ok(Status::Clean)
}

/// Runs a soak in a child, and finishes it case by case if the child does not.
pub fn run_supervised(
    session: &Session,
    soak: &Soak,
    mut outcome: soak::Outcome,
    progress: &(dyn Fn(&soak::Outcome) + Sync),
    interrupt: &AtomicBool,
) -> Outcome<soak::Outcome> {
    /// How long an interrupted child may take to report.
    const GRACE: Duration = Duration::from_secs(2);
    let mut child =
        spawn("pool", false).map_err(|error| format!("cannot start the workers: {error}"))?;
    child.send(
        serde_json::to_vec(&Briefing { seed: soak.seed, outcome: outcome.clone() })
            .unwrap_or_default(),
    );
    let mut interrupted_at = None;
    let silence = loop {
        if interrupt.load(Relaxed) && interrupted_at.is_none() {
            interrupted_at = Some(Instant::now());
            child.send(Vec::new());
        }
        match hear(&mut child, TICK) {
            Ok(Report::Finished(finished)) => return Ok(finished?),
            Ok(Report::Progress(so_far)) => outcome = so_far,
            Ok(Report::Hung) => break Silence::TimedOut,
            Err(Silence::TimedOut) if interrupted_at.is_some_and(|at| at.elapsed() > GRACE) => {
                break Silence::TimedOut;
            }
            Err(Silence::TimedOut) => continue,
            Err(ended) => break ended,
        }
        progress(&outcome);
    };
    drop(child);
    if interrupt.load(Relaxed) {
        return Ok(outcome);
    }
    let (resumed_at, timeout) = (outcome.done, session.timeout);
    // The run gets the time to come back to the case that ended the child.
    let time = soak.time.map(|time| {
        time.max(Duration::from_secs_f64(outcome.seconds) + 2 * timeout + Duration::from_secs(2))
    });
    let hooks = Hooks { judge: &|| Box::new(Isolated::new(timeout)), progress, interrupt };
    let mut outcome = Soak { time, ..soak.clone() }.run(outcome, &hooks)?;
    let is_explained = outcome.groups.iter().any(|group| {
        group.occurrences > 0 && matches!(group.failure.cause, Cause::Died | Cause::Timeout)
    });
    if !is_explained && !interrupt.load(Relaxed) {
        outcome.groups.push(unrepeated(soak, resumed_at, failure_of(silence)));
    }
    Ok(outcome)
}

/// The finding for a child's death that no case repeats alone.
fn unrepeated(soak: &Soak, ordinal: u64, mut failure: Failure) -> soak::Group {
    let (case, index) =
        (crate::minimize::with_explicit_points(&soak.case(ordinal)), soak.shard.index(ordinal));
    failure.message += &format!("\nThat was soon after case {index}, which is the case saved.");
    let recorded = fixture::Recorded { failure, needs: None };
    let group =
        soak::Group::recorded(fixture::print(&case, Some(&recorded), None), &case, recorded);
    let mut group =
        soak::Group { repeats: false, case_index: Some(index), occurrences: 1, ..group };
    group.save(soak.folder.as_ref());
    group
}
