//! `merge`: joins the reports of a run's shards.

use super::args::ReportArgs;
use super::fuzz::out_folder;
use super::output::note;
use super::record::Record;
use super::session::{Session, display_name};
use super::status::Outcome;
use super::status::status_of;
use super::supervise::Isolated;
use crate::allocate::builtin::Algorithm;
use crate::fixture::{Folder, one_line, read_text};
use crate::harness::{Population, Rig};
use crate::report::run::Run;
use crate::soak::{self, Shard, Soak};
use crate::spelling::counted;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// More missing shards than this are counted, and not named.
const NAMED_SHARDS: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  splitcheck fuzz --seed 7 --cases 100000 --shard 1/2 --report 1.json
  splitcheck fuzz --seed 7 --cases 100000 --shard 2/2 --report 2.json
  splitcheck merge 1.json 2.json --html report.html")]
pub struct MergeArgs {
    /// What `fuzz --report` wrote, or `fuzz --json` printed, for each shard
    #[arg(required = true, value_name = "REPORT")]
    files: Vec<PathBuf>,
    /// Where the fixtures of the joined findings go [default: findings]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// An exec:COMMAND that the shards tested, to judge their failures again; may be repeated
    #[arg(long, value_name = "exec:COMMAND")]
    allocator: Vec<String>,
    #[command(flatten)]
    reports: ReportArgs,
}

pub fn run(session: &Session, args: &MergeArgs) -> Outcome {
    args.reports.check()?;
    let (folder, records) = (out_folder(session, args.out.as_ref())?, read_shards(&args.files)?);
    let first = &records[0];
    let outcome = join(session, &records, &folder);
    let cases = records.iter().map(Record::cases_reached).max().unwrap_or(0);
    let (missing, unfinished) = (missing_shards(&records), records.iter().filter_map(unfinished));
    let shortfalls =
        records.iter().flat_map(|record| shortfalls(record, session.suite.max_skipped));
    let run = Run {
        outcome: &outcome,
        seed: first.settings.seed,
        repeat: first.repeat_command(Shard::WHOLE, cases),
        expected: first.expected,
        gaps: missing.into_iter().chain(unfinished).chain(shortfalls).collect(),
    };
    args.reports.deliver(session, &run, None)?;
    status_of(&outcome, &run.gaps, Some(&folder))
}

fn read_record(path: &Path) -> Result<Record, String> {
    #[derive(serde::Deserialize)]
    struct Report {
        record: Record,
    }
    let refuse = |why| format!("`{}` is not a JSON report of `fuzz`: {why}", display_name(path));
    match serde_json::from_str(&read_text(path)?) {
        Ok(Report { record }) if record.is_sound() => Ok(record),
        Ok(_) => Err(refuse("its record contradicts itself".into())),
        Err(error) => Err(refuse(error.to_string())),
    }
}

/// In the order of their numbers.
fn read_shards(paths: &[PathBuf]) -> Result<Vec<Record>, String> {
    let mut shards: BTreeMap<u64, (String, Record)> = BTreeMap::new();
    for path in paths {
        let (name, record) = (display_name(path), read_record(path)?);
        if let Some((other, first)) = shards.values().next()
            && let Some(setting) = first.difference(&record)
        {
            return Err(format!(
                "`{other}` and `{name}` are not of one run: they differ in {setting}"
            ));
        }
        let Shard { number, count } = record.shard;
        if let Some((other, _)) = shards.insert(number, (name.clone(), record)) {
            return Err(format!("`{other}` and `{name}` are both shard {number}/{count}"));
        }
    }
    Ok(shards.into_values().map(|(_, record)| record).collect())
}

fn missing_shards(records: &[Record]) -> Option<String> {
    let count = records[0].shard.count;
    let is_missing =
        |number: &u64| records.binary_search_by_key(number, |it| it.shard.number).is_err();
    let named = (1..=count).filter(is_missing).take(NAMED_SHARDS);
    let named: Vec<String> = named.map(|number| format!("{number}/{count}")).collect();
    let missing = count - records.len() as u64;
    let rest = if missing > named.len() as u64 { ", …" } else { "" };
    (missing > 0)
        .then(|| format!("no report of {}: {}{rest}", counted(missing, "shard"), named.join(", ")))
}

/// A shard that was given a time too may stop when that is up.
fn unfinished(record: &Record) -> Option<String> {
    let (Shard { number, count }, done) = (record.shard, record.outcome.done);
    if record.was_interrupted {
        return Some(format!(
            "shard {number}/{count} was interrupted after {}",
            counted(done, "case")
        ));
    }
    let share = record.shard.share(record.settings.cases.filter(|_| !record.is_timed)?);
    (done < share)
        .then(|| format!("shard {number}/{count} stopped after {done} of its {share} cases"))
}

/// Each shard is held to the share that it was run with, unless `merge` is given another.
fn shortfalls(record: &Record, max_skipped: Option<f64>) -> impl Iterator<Item = String> {
    let Shard { number, count } = record.shard;
    let own = record.outcome.shortfalls(max_skipped.unwrap_or(record.max_skipped));
    own.into_iter().map(move |shortfall| format!("in shard {number}/{count}, {shortfall}"))
}

fn join(session: &Session, records: &[Record], folder: &Folder) -> soak::Outcome {
    let shards: Vec<_> = records.iter().map(|record| &record.outcome).collect();
    if shards.iter().all(|shard| shard.first_failures.is_empty()) {
        return soak::join(&shards, None, Some(folder));
    }
    let (settings, splitter) = (&records[0].settings, session.subjects.splitter.as_ref());
    let choices = settings.choices(splitter.map(|it| it.name.as_str()));
    let population = match choices.and_then(|choices| Population::new(choices, &session.subjects)) {
        Ok(population) => population,
        Err(why) => {
            let why = one_line(&why);
            note(format_args!(
                "note: the shards' findings are joined without judging them again: {why}"
            ));
            return soak::join(&shards, None, Some(folder));
        }
    };
    let is_built_in =
        population.allocators.iter().all(|(name, _)| Algorithm::named(name).is_some());
    let mut rig: Box<dyn Rig> = match is_built_in && splitter.is_none() {
        true => Box::new(session.harness()),
        false => Box::new(Isolated::new(session.timeout)),
    };
    let soak = Soak::new(population, settings.seed).saving_in(Some(folder.clone()));
    soak::join(&shards, Some((&soak, &mut *rig)), Some(folder))
}
