//! The commands and their options.

use crate::generate::Feature;
use crate::soak::Shard;
use crate::split::Layout;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;
use std::time::Duration;

/// Finds, proves and minimizes bugs in live-range splitting and register allocation
#[derive(Parser)]
#[command(
    version,
    arg_required_else_help = true,
    after_help = "\
Examples:
  splitcheck fuzz --time 30s
  splitcheck fuzz --fault cyclic-copy --first
  splitcheck check program.bril --split blocks
  splitcheck replay findings

Exit status: 0 nothing found; 1 a finding; 2 bad input or usage, or too little judged; 3 a bug in splitcheck"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// How long a subject may take over one small function before that counts as a hang
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration, default_value = "2s")]
    pub timeout: Duration,
    /// The share of a subject's cases that may be skipped before the exit status is 2 [default: 10%]
    #[arg(long, global = true, value_name = "SHARE", value_parser = share)]
    pub max_skipped: Option<f64>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge generated programs in parallel; minimize and save what fails
    #[command(after_help = "\
Examples:
  splitcheck fuzz --seed 7 --cases 100000
  splitcheck fuzz --time 1m --junit report.xml --html report.html
  splitcheck fuzz --machine random --without ties,limits
  splitcheck fuzz --allocator 'exec:python3 allocator.py'
  splitcheck fuzz --seed 7 --time 1h --shard 2/8 --known corpus/known")]
    Fuzz(FuzzArgs),
    /// Print a program's output: by the interpreter, or with --allocator on the machine
    #[command(
        after_help = "Examples:\n  splitcheck run program.bril -- 3 true\n  splitcheck run program.bril --allocator graph --split loops"
    )]
    Run(RunArgs),
    /// Split, allocate, prove and execute programs; or judge your own code or split for one
    #[command(after_help = "\
Examples:
  splitcheck check program.bril --allocator linear --split a@J
  splitcheck check program.bril --code program.code
  splitcheck check program.bril --split-program program.split")]
    Check(CheckArgs),
    /// Show liveness, interference, the split, the target code and its cost for a program
    Explain(super::explain::ExplainArgs),
    /// Show cost and size under each policy and allocator, side by side
    Compare(super::compare::CompareArgs),
    /// Shrink a failing program, fixture or libFuzzer artifact, and print the fixture
    #[command(
        after_help = "Examples:\n  splitcheck minimize big.bril --allocator graph > small.bril\n  splitcheck minimize fuzz/artifacts/split/crash-1234 --out findings"
    )]
    Minimize(MinimizeArgs),
    /// Judge fixtures again; exit 1 if one still fails
    #[command(
        after_help = "Examples:\n  splitcheck replay findings\n  splitcheck replay corpus/faults --fault none"
    )]
    Replay(ReplayArgs),
    /// Join the reports and findings of a run's shards
    Merge(super::merge::MergeArgs),
    /// Print a finding as a Rust test for regalloc2, or as a MIR file for LLVM
    Export(super::export::ExportArgs),
    /// Offer an allocator over the JSON-lines protocol, on standard input and output
    Serve(super::serve::ServeArgs),
    /// Print a generated program
    #[command(after_help = "Example:\n  splitcheck gen --seed 3 --size 200")]
    Gen(GenArgs),
    /// Print the names that an option takes, each with what it is
    List { what: Listing },
    /// Hunt each planted fault, and print how soon and how well it is caught
    Faults(FaultsArgs),
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Listing {
    Allocators,
    Splits,
    Machines,
    Faults,
    Features,
}

/// A plain number is seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.map_or_else(|| humantime::parse_duration(text).map_err(|error| error.to_string()), Ok)
}

/// `25%` or `0.25`.
fn share(text: &str) -> Result<f64, String> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse().map(|number: f64| number / whole);
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "expected a share of at most the whole, such as 25% or 0.25".into())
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
