//! What a JSON report holds of its run, so that `merge` can tell runs apart and join their shards.

use crate::fault::Faults;
use crate::features::Features;
use crate::harness::{Choices, MachineChoice, Split};
use crate::ir::Program;
use crate::soak::{Outcome, Shard};
use crate::split::Layout;
use crate::target::Machine;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub settings: Settings,
    pub shard: Shard,
    /// Whether it was to stop at some time, whatever it had judged by then.
    pub is_timed: bool,
    pub was_interrupted: bool,
    pub max_skipped: f64,
    /// The command line, without what `repeat_command` adds.
    pub command: Vec<String>,
    /// The features that the cases could have.
    pub expected: Features,
    pub outcome: Outcome,
}

/// All that decides what the cases of a run are. Shards of one run agree on it.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    version: String,
    pub seed: u64,
    pub cases: Option<u64>,
    allocators: Vec<String>,
    splits: Vec<String>,
    layout: Option<String>,
    /// `random`, the name of a preset, or the text of a machine file.
    machine: Option<String>,
    faults: String,
    features: Features,
    size: Option<usize>,
}

impl Settings {
    pub fn of(choices: &Choices, seed: u64, cases: Option<u64>) -> Self {
        let machine = |choice: &MachineChoice| match choice {
            MachineChoice::Random => "random".into(),
            MachineChoice::Fixed(machine) => {
                machine.preset_name().map_or_else(|| machine.to_toml(), Into::into)
            }
        };
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            seed,
            cases,
            allocators: choices.allocators.clone(),
            splits: choices.splits.iter().map(|split| split.text(&Program::default())).collect(),
            layout: choices.layout.map(|layout| layout.name().into()),
            machine: choices.machine.as_ref().map(machine),
            faults: choices.faults.to_string(),
            features: choices.features,
            size: choices.size,
        }
    }

    /// An error says why this program cannot draw the same cases.
    pub fn choices(&self, own_splitter: Option<&str>) -> Result<Choices, String> {
        if self.version != env!("CARGO_PKG_VERSION") {
            return Err(format!("they are from splitcheck {}", self.version));
        }
        let machine = |text: &str| match Machine::preset(text) {
            _ if text == "random" => Ok(MachineChoice::Random),
            preset => preset
                .map_or_else(|| Machine::from_toml(text), Ok)
                .map(|machine| MachineChoice::Fixed(machine.into()))
                .map_err(|error| error.message),
        };
        let splits = self.splits.iter().map(|name| Split::named(name, own_splitter));
        Ok(Choices {
            allocators: self.allocators.clone(),
            splits: splits.collect::<Result<_, _>>()?,
            layout: self.layout.as_deref().map(Layout::named).transpose()?,
            machine: self.machine.as_deref().map(machine).transpose()?,
            faults: Faults::named(&[&self.faults])?,
            features: self.features,
            size: self.size,
        })
    }
}

impl Record {
    /// The name of a setting in which two records differ.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let describe = |record: &Self| {
            let known = record.outcome.groups.iter().filter(|group| group.is_known);
            let mut settings = serde_json::json!(record.settings);
            settings["known findings"] = known.map(|group| group.fixture.as_str()).collect();
            settings["number of shards"] = record.shard.count.into();
            settings
        };
        let (own, other) = (describe(self), describe(other));
        own.as_object()?.iter().find(|(key, value)| other[key] != **value).map(|it| it.0.clone())
    }

    /// Whether its numbers point where they can, as those of a report that nobody has edited do.
    pub fn is_sound(&self) -> bool {
        let Outcome { groups, first_failures, seconds, .. } = &self.outcome;
        let mut merges =
            groups.iter().enumerate().filter_map(|(at, it)| Some((at, it.merged_into?)));
        (1..=self.shard.count).contains(&self.shard.number)
            && std::time::Duration::try_from_secs_f64(*seconds).is_ok()
            && first_failures.len() <= groups.len()
            && merges.all(|(at, into)| (at + 1..groups.len()).contains(&into))
    }

    /// The least `--cases` that covers all that the shard judged.
    pub fn cases_reached(&self) -> u64 {
        let is_complete = |cases: &u64| self.shard.share(*cases) == self.outcome.done;
        self.settings.cases.filter(is_complete).unwrap_or(self.shard.cases_for(self.outcome.done))
    }

    pub fn repeat_command(&self, shard: Shard, cases: u64) -> String {
        let share = match shard {
            Shard::WHOLE => String::new(),
            Shard { number, count } => format!(" --shard {number}/{count}"),
        };
        let command = shell_words::join(&self.command);
        format!("{command}{share} --seed {} --cases {cases}", self.settings.seed)
    }
}

/// This process's command line, without what varies between repeats or would overwrite its reports.
pub fn command_to_repeat() -> Vec<String> {
    const DROPPED: [&str; 7] =
        ["--seed", "--cases", "--time", "--shard", "--report", "--junit", "--html"];
    let mut arguments = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let mut words = Vec::new();
    while let Some(word) = arguments.next() {
        match word.split_once('=') {
            Some((option, _)) if DROPPED.contains(&option) => {}
            None if DROPPED.contains(&word.as_str()) => _ = arguments.next(),
            _ => words.push(word),
        }
    }
    words
}
