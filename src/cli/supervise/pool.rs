//! Runs a soak in a child, and finishes it case by case if that child does not.

use super::watchdog::{TICK, Watchdog};
use super::{Isolated, POOL, failure_of, hear, hear_parent, spawn, tell_parent};
use crate::adapter::Silence;
use crate::adapter::protocol::to_line;
use crate::cli::output::note;
use crate::cli::session::Session;
use crate::cli::status::{Outcome, Status};
use crate::fixture::{self, Pending};
use crate::harness::{Case, Exercised, Failure, Rig, Verdict};
use crate::judges::Cause;
use crate::minimize::{Failing, with_explicit_points};
use crate::soak::{self, Breakdown, Group, Hooks, Investigation, Soak};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long an interrupted pool may take to report.
const GRACE: Duration = Duration::from_secs(2);
/// How long a second pool gets, besides its timeouts, to come back to where the first one ended.
const CATCHING_UP: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
enum News {
    Progress(soak::Outcome),
    /// A case that has just failed in a new way. Its place in the outcome may take a while.
    Sighting(Group),
    Finished(Result<soak::Outcome, String>),
    Hung,
}

/// What the parent has settled, so that the child reads no file or clock a second time.
#[derive(Serialize, Deserialize)]
pub struct Briefing {
    pub seed: u64,
    time: Option<Duration>,
    pending: Option<Pending>,
    outcome: soak::Outcome,
    /// Whether each worker judges in a child of its own.
    isolates: bool,
}

pub fn read_briefing() -> Result<Briefing, String> {
    hear_parent()?.ok_or_else(|| "the pool got no briefing".into())
}

/// A rig that reports its sightings.
struct Lookout<J> {
    rig: J,
    seen: Vec<(String, Cause)>,
}

impl<J: Rig> Rig for Lookout<J> {
    fn judge(&mut self, case: &Case) -> Verdict {
        let verdict = self.rig.judge(case);
        if let Verdict::Failed(failure) = &verdict
            && !self.seen.iter().any(|seen| (&seen.0, seen.1) == (&case.allocator, failure.cause))
        {
            self.seen.push((case.allocator.clone(), failure.cause));
            let failing = Failing { case: with_explicit_points(case), failure: failure.clone() };
            tell_parent(&News::Sighting(Group::of(&failing, None, &mut self.rig)));
        }
        verdict
    }

    fn exercised(&self) -> Exercised {
        self.rig.exercised()
    }

    fn failing_code(&mut self, case: &Case) -> Option<String> {
        self.rig.failing_code(case)
    }

    fn restart(&mut self) {
        self.rig.restart();
    }

    fn works_in_batches(&mut self, case: &Case) -> bool {
        self.rig.works_in_batches(case)
    }

    fn prefetch(&mut self, cases: &[Case]) {
        self.rig.prefetch(cases);
    }
}

/// The role `pool`. Any further line from the parent interrupts the run.
pub fn serve_as_pool(session: &Session, soak: &Soak, briefing: Briefing) -> Outcome {
    static INTERRUPT: AtomicBool = AtomicBool::new(false);
    let Briefing { time, pending, outcome, isolates, .. } = briefing;
    std::thread::spawn(|| {
        let _ = hear_parent::<()>();
        INTERRUPT.store(true, Relaxed);
    });
    let watchdog = Watchdog::default();
    let watching = watchdog.clone();
    std::thread::spawn(move || {
        watching.wait_for_a_hang();
        tell_parent(&News::Hung);
    });
    let rig = || -> Box<dyn Rig> {
        let (timeout, seen) = (session.timeout, Vec::new());
        match isolates {
            true => Box::new(Lookout { rig: Isolated::new(timeout), seen }),
            false => Box::new(Lookout { rig: watchdog.watch(session.harness(), timeout), seen }),
        }
    };
    let hooks = Hooks {
        rig: &rig,
        progress: &|outcome| tell_parent(&News::Progress(outcome.clone())),
        interrupt: &INTERRUPT,
    };
    tell_parent(&News::Finished(Soak { time, pending, ..soak.clone() }.run(outcome, &hooks)));
    Ok(Status::Clean)
}

struct Supervisor<'a> {
    session: &'a Session,
    soak: &'a Soak,
    progress: &'a (dyn Fn(&soak::Outcome) + Sync),
    interrupt: &'a AtomicBool,
    outcome: soak::Outcome,
    sightings: Vec<Group>,
}

/// Goes on from `outcome`, as [`Soak::run`] does.
pub fn run_supervised(
    session: &Session,
    soak: &Soak,
    outcome: soak::Outcome,
    progress: &(dyn Fn(&soak::Outcome) + Sync),
    interrupt: &AtomicBool,
) -> Outcome<soak::Outcome> {
    let mut supervisor =
        Supervisor { session, soak, progress, interrupt, outcome, sightings: Vec::new() };
    if let Some(death) = supervisor.run_pool(soak.time, false)? {
        supervisor.recover(death)?;
    }
    if interrupt.load(Relaxed) {
        supervisor.add_sightings();
    } else {
        soak.pending.iter().for_each(Pending::remove);
    }
    Ok(supervisor.outcome)
}

fn ends_a_process(group: &Group) -> bool {
    matches!(group.failure.cause, Cause::Died | Cause::Timeout)
}

impl Supervisor<'_> {
    /// Returns how the pool failed, if it did so before any interrupt.
    fn run_pool(&mut self, time: Option<Duration>, isolates: bool) -> Outcome<Option<Failure>> {
        let (mut child, outcome) = (spawn(POOL)?, self.outcome.clone());
        let (seed, pending) = (self.soak.seed, self.soak.pending.clone());
        child.send(to_line(&Briefing { seed, time, pending, outcome, isolates }));
        let mut interrupted_at = None;
        let silence = loop {
            match interrupted_at {
                None if self.interrupt.load(Relaxed) => {
                    interrupted_at = Some(Instant::now());
                    child.send(to_line(&()));
                }
                Some(at) if at.elapsed() > GRACE => return Ok(None),
                _ => {}
            }
            match hear(&mut child, TICK) {
                Ok(News::Finished(finished)) => {
                    self.outcome = finished?;
                    child.dismiss();
                    return Ok(None);
                }
                Ok(News::Progress(so_far)) => {
                    self.outcome = so_far;
                    (self.progress)(&self.outcome);
                }
                Ok(News::Sighting(group)) => self.sightings.push(group),
                Ok(News::Hung) => break Silence::TimedOut,
                Err(Silence::TimedOut) => {}
                Err(ended) => break ended,
            }
        };
        Ok((!self.interrupt.load(Relaxed)).then(|| failure_of(silence)))
    }

    /// Finishes the run after the pool's death, and sees to it that the death is a finding.
    fn recover(&mut self, death: Failure) -> Outcome<()> {
        let what = if death.cause == Cause::Timeout { "hung" } else { "died" };
        note(format_args!(
            "a worker {what}; from here on, each one judges in a process of its own"
        ));
        let (resumed_at, timeout) = (self.outcome.done, self.session.timeout);
        let needed = Duration::from_secs_f64(self.outcome.seconds) + CATCHING_UP;
        let needed = needed.saturating_add(timeout.saturating_mul(2));
        self.sightings.retain(|group| !ends_a_process(group));
        if let Some(failure) = self.run_pool(self.soak.time.map(|time| time.max(needed)), true)? {
            let case = with_explicit_points(&self.soak.case(self.outcome.done));
            self.outcome.breakdown = Some(Breakdown::Bug {
                message: format!(
                    "the workers failed with no subject among them: {}",
                    failure.message
                ),
                fixture: fixture::print(&case, None, None),
            });
        }
        let is_cut_short = self.interrupt.load(Relaxed)
            || self.outcome.breakdown.is_some()
            || (self.soak.stops_at_first && self.outcome.findings().next().is_some());
        let is_explained =
            self.outcome.groups.iter().any(|group| group.occurrences > 0 && ends_a_process(group));
        if !is_cut_short && !is_explained {
            let mut group =
                self.fatal_candidate().unwrap_or_else(|| self.unrepeated(resumed_at, death));
            group.save(self.soak.folder.as_ref());
            self.outcome.groups.push(Group { occurrences: 1, ..group });
        }
        Ok(())
    }

    /// The finding for a death on a case that only the minimizer came up with.
    fn fatal_candidate(&self) -> Option<Group> {
        let sighting = self.sightings.iter().find(|group| ends_a_process(group))?;
        let case = with_explicit_points(&fixture::parse(&sighting.fixture, None).ok()?.case);
        let failing = Failing { case, failure: sighting.failure.clone() };
        let mut rig = Isolated::new(self.session.timeout);
        Investigation::new(self.interrupt).run(&failing, &mut rig).ok()
    }

    /// The finding for a death that no case repeats.
    fn unrepeated(&self, ordinal: u64, mut failure: Failure) -> Group {
        let case = with_explicit_points(&self.soak.case(ordinal));
        let index = self.soak.shard.index(ordinal);
        failure.message +=
            &format!("\nThat was in or after case {index}, which is the case saved.");
        Group { case_index: Some(index), ..Group::unrepeated(&Failing { case, failure }) }
    }

    /// A run that is interrupted must not look clean because it had yet to book a failure.
    fn add_sightings(&mut self) {
        for mut sighting in std::mem::take(&mut self.sightings) {
            let is_alike = |group: &Group| {
                let is_same_kind = group.allocator == sighting.allocator
                    && group.failure.kind() == sighting.failure.kind();
                is_same_kind || group.has_complaint(&sighting.allocator, &sighting.failure)
            };
            if !self.outcome.groups.iter().any(is_alike) {
                sighting.save(self.soak.folder.as_ref());
                self.outcome.groups.push(Group { occurrences: 1, ..sighting });
            }
        }
    }
}
