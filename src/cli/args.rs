//! The options that several commands share, and those of the simple commands.

use crate::features::Feature;
use crate::soak::Shard;
use crate::split::Layout;
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, ValueEnum)]
pub enum Listing {
    Allocators,
    Splits,
    Machines,
    Faults,
    Features,
}

/// A plain number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.map_or_else(|| humantime::parse_duration(text).map_err(|error| error.to_string()), Ok)
}

/// What a program goes through.
#[derive(Args, Clone, Default)]
pub struct PipelineArgs {
    /// A name from `list allocators`, or exec:COMMAND; may be repeated
    #[arg(long, value_name = "NAME")]
    pub allocator: Vec<String>,
    /// A name from `list splits`, or points such as a@J,b@F:J; may be repeated
    #[arg(long, value_name = "POLICY")]
    pub split: Vec<String>,
    /// Where adapter blocks go: in-place or at-end
    #[arg(long, value_parser = Layout::named)]
    pub layout: Option<Layout>,
    /// A name from `list machines`, or a TOML file [default: r4]
    #[arg(long, value_name = "MACHINE")]
    pub machine: Option<String>,
    /// Plant a fault from `list faults`, or none; may be repeated
    #[arg(long, value_name = "NAME")]
    pub fault: Vec<String>,
}

/// The shape of generated programs.
#[derive(Args, Clone)]
pub struct ShapeArgs {
    /// Keep features from `list features` out of the programs
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    pub without: Vec<Feature>,
    /// About how many instructions a program has [default: mostly 20 to 70]
    #[arg(long, value_name = "INSTRUCTIONS", value_parser = clap::value_parser!(u32).range(1..=2_000_000))]
    pub size: Option<u32>,
}

/// A program's inputs, and how long it may run.
#[derive(Args, Clone, Default)]
pub struct InputArgs {
    /// The most instructions to execute [default: 100000000, and 500000000 for run]
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Inputs for @main, in place of those in the file's `# ARGS:` comment
    #[arg(last = true, value_name = "ARGS")]
    pub args: Vec<String>,
}

#[derive(Args)]
pub struct FuzzArgs {
    /// [default: a new one for each run]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Stop after this many cases, counted over all shards
    #[arg(long, value_name = "N")]
    pub cases: Option<u64>,
    /// Stop after this long, such as 30s or 8h [default: 10s, unless --cases is given]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub time: Option<Duration>,
    /// Stop at the first new finding
    #[arg(long)]
    pub first: bool,
    /// The number of workers [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Judge only share I of N of the cases, counted from 1
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Where fixtures go [default: findings]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Do not report the bugs of the fixtures in this folder that still fail; may be repeated
    #[arg(long, value_name = "DIR")]
    pub known: Vec<PathBuf>,
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    #[command(flatten)]
    pub shape: ShapeArgs,
    #[command(flatten)]
    pub reports: ReportArgs,
}

/// The reports of a soak.
#[derive(Args)]
pub struct ReportArgs {
    /// Print one JSON object, in place of the text
    #[arg(long)]
    pub json: bool,
    /// Also write that object to a file
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write a page that draws each finding
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

#[derive(Args)]
pub struct RunArgs {
    /// A program, or - for standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    #[command(flatten)]
    pub input: InputArgs,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Programs, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Judge this target code for the program
    #[arg(long, value_name = "FILE", conflicts_with_all = ["allocator", "split", "layout", "fault", "split_program"])]
    pub code: Option<PathBuf>,
    /// Judge this split of the program, and print its rename and edge-copy tables
    #[arg(long, value_name = "FILE", conflicts_with_all = ["allocator", "split", "layout", "fault"])]
    pub split_program: Option<PathBuf>,
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub input: InputArgs,
}

#[derive(Args)]
pub struct MinimizeArgs {
    /// A program, a fixture or a libFuzzer artifact, or - for standard input
    pub file: PathBuf,
    /// Also save the fixture in this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    #[command(flatten)]
    pub input: InputArgs,
}

#[derive(Args)]
pub struct ReplayArgs {
    /// Fixtures, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub pipeline: PipelineArgs,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct GenArgs {
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Which case of the soak with that seed
    #[arg(long, value_name = "INDEX", default_value_t = 0)]
    pub case: u64,
    /// Stay within the features of this allocator
    #[arg(long, value_name = "NAME")]
    pub allocator: Option<String>,
    /// A name from `list machines`, or a TOML file [default: r4]
    #[arg(long, value_name = "MACHINE")]
    pub machine: Option<String>,
    #[command(flatten)]
    pub shape: ShapeArgs,
}

#[derive(Args)]
pub struct FaultsArgs {
    /// Only these faults
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Give up on a fault after this many cases
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    pub cases: u64,
    /// Print one JSON array
    #[arg(long)]
    pub json: bool,
}
