//! The commands, and the options that all of them take.

use super::args::{
    CheckArgs, FaultsArgs, FuzzArgs, GenArgs, Listing, MinimizeArgs, ReplayArgs, RunArgs, duration,
};
use clap::{Parser, Subcommand};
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
    /// Prove LLVM's register allocation of real code
    #[command(after_help = "\
Examples:
  splitcheck verify program.ll -- -O3 -regalloc=basic
  splitcheck verify program.dump --target aarch64
  splitcheck verify --stage all --reduce program.ll > test.ll")]
    Verify(super::verify::VerifyArgs),
    /// Run clang or rustc as asked, and verify what it compiles
    #[command(after_help = "\
Examples:
  make CC='splitcheck cc clang' && splitcheck verify .
  RUSTC_WRAPPER=splitcheck cargo build --release && splitcheck verify target")]
    Cc(super::verify::cc::CcArgs),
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

/// `25%` or `0.25`.
fn share(text: &str) -> Result<f64, String> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse().map(|number: f64| number / whole);
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "expected a share of at most the whole, such as 25% or 0.25".into())
}
