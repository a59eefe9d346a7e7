//! `fuzz`: the parallel soak.

use super::args::FuzzArgs;
use super::output::{emit_json, note, say};
use super::session::{Error, Outcome, Session, Status};
use super::supervise;
use crate::fixture::Folder;
use crate::harness::Mix;
use crate::report;
use crate::soak::{self, Breakdown, Shard, Soak};
use crate::spelling::counted;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

const DEFAULT_TIME: Duration = Duration::from_secs(10);

fn configure(session: &Session, args: &FuzzArgs, seed: u64) -> Outcome<Soak> {
    let mix = Mix::new(session.choices(&args.pipeline, &args.shape)?, &session.subjects)?;
    let out = args
        .out
        .as_ref()
        .or(session.suite.out.as_ref())
        .map_or("findings".as_ref(), |out| out.as_path());
    Ok(Soak {
        cases: args.cases,
        time: args.time.or(args.cases.is_none().then_some(DEFAULT_TIME)),
        shard: args.shard.unwrap_or(Shard::WHOLE),
        jobs: args.jobs.map_or(0, usize::from),
        folder: Some(Folder::new(out)?),
        stops_at_first: args.first,
        ..Soak::new(mix, seed)
    })
}

pub fn run_as_pool(session: &Session, args: &FuzzArgs) -> Outcome {
    let briefing = supervise::read_briefing()?;
    supervise::serve_as_pool(session, &configure(session, args, briefing.seed)?, briefing)
}

/// Set by the first SIGINT or SIGTERM. A second one ends the process.
pub fn interrupt_flag() -> Outcome<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, flag.clone())
            .and_then(|_| signal_hook::flag::register(signal, flag.clone()))
            .map_err(|error| format!("cannot handle signals: {error}"))?;
    }
    Ok(flag)
}

pub fn run(session: &Session, args: &FuzzArgs) -> Outcome {
    let seed = args.seed.or(session.suite.seed);
    if seed.is_none() && args.shard.is_some_and(|shard| shard.count > 1) {
        return Err("the shards of one run need the same `--seed`".into());
    }
    let soak =
        configure(session, args, seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32))?;
    let known = args
        .known
        .iter()
        .fold(session.suite.clone(), |suite, folder| suite.known(folder))
        .known_outcome()?;
    let interrupt = interrupt_flag()?;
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
    let outcome = outcome?;
    let (expected, repeat) = (soak.mix.expected_features(), repeat_command(&soak, &outcome));
    if args.json {
        let mut json = report::json(&outcome);
        json["seed"] = soak.seed.into();
        json["repeat"] = repeat.into();
        json["never_occurred"] = serde_json::json!(expected - outcome.tally.features);
        emit_json(&json)?;
    } else {
        say(report::findings_text(&outcome, &mut session.harness(), true))?;
        say(report::tally_text(&outcome, expected))?;
        say(format_args!(
            "{}; repeat with: {repeat}\n",
            counted(outcome.findings().count(), "finding")
        ))?;
    }
    status_of(&outcome, soak.folder.as_ref())
}

/// The exit status of a run that has been reported.
pub fn status_of(outcome: &soak::Outcome, folder: Option<&Folder>) -> Outcome {
    match &outcome.breakdown {
        Some(Breakdown::Unavailable(message)) => Err(message.as_str().into()),
        Some(Breakdown::Bug { message, fixture }) => {
            let mut error = Error::bug(message);
            let saved = folder.and_then(|folder| folder.save("splitcheck-bug", fixture).ok());
            error.diagnostic.notes.push(saved.map_or_else(
                || fixture.clone(),
                |path| format!("please report it, with {}", path.display()),
            ));
            Err(error)
        }
        None if outcome.findings().next().is_some() => Ok(Status::Finding),
        None if outcome.tally.cases == 0 => Err("no case was judged".into()),
        None => Ok(Status::Clean),
    }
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

/// This command line, with the seed and the number of cases in place of what varies.
fn repeat_command(soak: &Soak, outcome: &soak::Outcome) -> String {
    let (mut words, mut arguments) =
        (Vec::new(), std::env::args_os().map(|word| word.to_string_lossy().into_owned()));
    while let Some(word) = arguments.next() {
        match word.split_once('=').map_or(word.as_str(), |(option, _)| option) {
            "--seed" | "--cases" | "--time" if word.contains('=') => {}
            "--seed" | "--cases" | "--time" => _ = arguments.next(),
            _ => words.push(word),
        }
    }
    let is_complete = |cases: &u64| soak.shard.share(*cases) == outcome.done;
    let cases = soak.cases.filter(is_complete).unwrap_or(soak.shard.cases_for(outcome.done));
    format!("{} --seed {} --cases {cases}", shell_words::join(words), soak.seed)
}
