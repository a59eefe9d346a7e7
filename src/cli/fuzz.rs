//! `fuzz`: the parallel soak.

use super::args::FuzzArgs;
use super::output::note;
use super::record::{Record, Settings, command_to_repeat};
use super::session::Session;
use super::status::Outcome;
use super::status::status_of;
use super::supervise;
use crate::fixture::Folder;
use crate::harness::Population;
use crate::report::run::Run;
use crate::soak::{self, Shard, Soak};
use crate::spelling::counted;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const DEFAULT_TIME: Duration = Duration::from_secs(10);
/// Signals this close together are one: `timeout` signals a command, and then its process group.
const ECHO: Duration = Duration::from_secs(1);

pub fn out_folder(session: &Session, out: Option<&PathBuf>) -> Outcome<Folder> {
    Ok(Folder::new(
        out.or(session.suite.out.as_ref()).map_or("findings".as_ref(), PathBuf::as_path),
    )?)
}

fn configure(session: &Session, args: &FuzzArgs, seed: u64) -> Outcome<Soak> {
    let population =
        Population::new(session.choices(&args.pipeline, &args.shape)?, &session.subjects)?;
    Ok(Soak {
        cases: args.cases,
        time: args.time.or(args.cases.is_none().then_some(DEFAULT_TIME)),
        shard: args.shard.unwrap_or(Shard::WHOLE),
        jobs: args.jobs.map_or(0, usize::from),

        stops_at_first: args.first,
        ..Soak::new(population, seed).saving_in(Some(out_folder(session, args.out.as_ref())?))
    })
}

pub fn run_as_pool(session: &Session, args: &FuzzArgs) -> Outcome {
    let briefing = supervise::read_briefing()?;
    supervise::serve_as_pool(session, &configure(session, args, briefing.seed)?, briefing)
}

/// Set by the first SIGINT or SIGTERM. A later one ends the process.
pub fn interrupt_flag() -> Outcome<Arc<AtomicBool>> {
    let [flag, is_impatient] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, is_impatient.clone())
            .and_then(|_| signal_hook::flag::register(signal, flag.clone()))
            .map_err(|error| format!("cannot handle signals: {error}"))?;
    }
    let is_interrupted = flag.clone();
    std::thread::spawn(move || {
        while !is_interrupted.load(Relaxed) {
            std::thread::sleep(ECHO / 10);
        }
        std::thread::sleep(ECHO);
        is_impatient.store(true, Relaxed);
    });
    Ok(flag)
}

pub fn run(session: &Session, args: &FuzzArgs) -> Outcome {
    let seed = args.seed.or(session.suite.seed);
    if seed.is_none() && args.shard.is_some_and(|shard| shard.count > 1) {
        return Err("the shards of one run need the same `--seed`".into());
    }
    let soak =
        configure(session, args, seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32))?;
    args.reports.check()?;
    let choices = session.choices(&args.pipeline, &args.shape)?;
    let interrupt = interrupt_flag()?;
    let paths = [&session.suite.known[..], &args.known].concat();
    let known = soak::replay_known(&paths, &soak.population, &|case| session.rig_for(case))?;

    note(format_args!("seed {}", soak.seed));
    let bar = ProgressBar::new(1000).with_style(
        ProgressStyle::with_template("{wide_bar} {msg}")
            .unwrap_or_else(|_| ProgressStyle::default_bar()),
    );
    let outcome = supervise::run_supervised(
        session,
        &soak,
        known,
        &|outcome| show_progress(&bar, &soak, outcome),
        &interrupt,
    );
    bar.finish_and_clear();
    let mut outcome = outcome?;
    // Another run that shares the folder may have had the same fixture, and dropped it.
    let saved = outcome.groups.iter_mut().filter(|group| !group.is_known && group.path.is_some());
    saved.for_each(|group| group.save(soak.folder.as_ref()));
    let record = Record {
        settings: Settings::of(&choices, soak.seed, soak.cases),
        shard: soak.shard,
        is_timed: soak.time.is_some(),
        was_interrupted: interrupt.load(Relaxed),
        max_skipped: session.suite.skip_limit(),
        command: command_to_repeat(),
        expected: soak.population.expected_features(),
        outcome,
    };
    let run = Run {
        outcome: &record.outcome,
        seed: soak.seed,
        repeat: record.repeat_command(soak.shard, record.cases_reached()),
        expected: record.expected,
        gaps: (record.was_interrupted.then(|| "the run was interrupted".into()).into_iter())
            .chain(record.outcome.shortfalls(record.max_skipped))
            .collect(),
    };
    args.reports.deliver(session, &run, Some(&record))?;
    status_of(&record.outcome, &run.gaps, soak.folder.as_ref())
}

fn show_progress(bar: &ProgressBar, soak: &Soak, outcome: &soak::Outcome) {
    let by_cases =
        soak.cases.map_or(0.0, |cases| outcome.done as f64 / soak.shard.share(cases) as f64);
    let by_time = soak.time.map_or(0.0, |time| outcome.seconds / time.as_secs_f64());
    bar.set_position((1000.0 * by_cases.max(by_time)) as u64);
    bar.set_message(format!(
        "{}, {}",
        counted(outcome.tally.cases, "case"),
        counted(outcome.findings().count(), "finding")
    ));
}
