//! Finds `llc`, and runs it once.

use super::registers::Subtarget;
use crate::adapter::{Child, Silence};
use std::env;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const SETTING: &str = "SPLITCHECK_LLC";
/// How long `llc --version` may take.
const STARTUP: Duration = Duration::from_secs(30);
/// What is kept of each of its outputs, so that it cannot fill our memory.
const LONGEST_OUTPUT: usize = 256 << 20;
const ADVICE: &str = "install LLVM 14 or later (`apt install llvm`, `dnf install llvm` or \
    `brew install llvm`), and put its `llc` on PATH or name it in SPLITCHECK_LLC";

pub struct Llc {
    program: PathBuf,
}

/// What one run of `llc` left.
pub struct Run {
    /// How it ended; `None` if it had to be stopped.
    pub status: Option<String>,
    pub printed: String,
    pub complaints: String,
}

/// The command line, without its files.
pub fn arguments(algorithm: &str, subtarget: Subtarget) -> Vec<String> {
    // The pipeline for -O0 has no pass for undefined values.
    let passes = match algorithm {
        "fast" => {
            ["-O0", "-start-before=phi-node-elimination", "-stop-before=removeredundantdebugvalues"]
        }
        _ => ["-O2", "-start-before=processimpdefs", "-stop-after=stack-slot-coloring"],
    };
    let (attributes, allocator) = (subtarget.attributes(), format!("-regalloc={algorithm}"));
    let target = ["-mtriple=riscv64", &attributes, &allocator];
    let format = ["-enable-misched=false", "-simplify-mir", "-x", "mir"];
    target.into_iter().chain(passes).chain(format).map(String::from).collect()
}

/// The one that the user has named, or else one on the path.
pub fn find_llc() -> Result<PathBuf, String> {
    let named = env::var_os(SETTING).filter(|name| !name.is_empty()).map(PathBuf::from);
    named.or_else(on_path).ok_or_else(|| format!("there is no `llc`: {ADVICE}"))
}

impl Llc {
    /// The error says how to get one.
    pub fn find() -> Result<&'static Self, String> {
        static FOUND: OnceLock<Result<Llc, String>> = OnceLock::new();
        FOUND.get_or_init(Self::search).as_ref().map_err(String::clone)
    }

    fn search() -> Result<Self, String> {
        let program = find_llc()?;
        let mut command = Command::new(&program);
        command.arg("--version");
        let problem = match execute(command, "", STARTUP) {
            Ok(run) if run.printed.contains("riscv64") => return Ok(Self { program }),
            Ok(_) => "is not an `llc` with the RISC-V target".into(),
            Err(error) => format!("does not start ({error})"),
        };
        Err(format!("`{}` {problem}: {ADVICE}", program.display()))
    }

    /// The answer comes on standard output, since `llc` deletes an output file when one function
    /// fails.
    pub fn run(&self, arguments: &[String], mir: &str, patience: Duration) -> io::Result<Run> {
        let mut command = Command::new(&self.program);
        command.args(arguments).args(["-", "-o", "-"]);
        execute(command, mir, patience)
    }
}

/// A file without a name cannot be left behind, however we end.
fn unnamed_file(contents: &str) -> io::Result<File> {
    let mut file = tempfile::tempfile()
        .map_err(|error| io::Error::other(format!("no temporary file can be made: {error}")))?;
    file.write_all(contents.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

fn execute(mut command: Command, input: &str, patience: Duration) -> io::Result<Run> {
    let mut errors = unnamed_file("")?;
    // To put names to a crash's addresses takes longer than a whole batch.
    command.stderr(errors.try_clone()?).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let (mut child, mut printed) =
        (Child::spawn_reading(command, unnamed_file(input)?)?, Vec::new());
    let mut first_line = None;
    let status = loop {
        match child.receive(patience) {
            Ok(line) if printed.len() < LONGEST_OUTPUT => printed.extend(line),
            Err(Silence::Ended { status, .. }) => break Some(status),
            Ok(_) | Err(Silence::TimedOut) => break None,
        }
        // A working `llc` prints all at once, when it is done.
        if first_line.get_or_insert_with(Instant::now).elapsed() > patience {
            break None;
        }
    };
    drop(child);
    let mut complaints = Vec::new();
    errors.rewind()?;
    errors.take(LONGEST_OUTPUT as u64).read_to_end(&mut complaints)?;
    Ok(Run { status, printed: text(printed), complaints: text(complaints) })
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

/// The first `llc`, or else the `llc-N` with the highest number.
fn on_path() -> Option<PathBuf> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH")?).collect();
    let plain = format!("llc{}", env::consts::EXE_SUFFIX);
    folders.iter().map(|folder| folder.join(&plain)).find(|path| path.is_file()).or_else(|| {
        let entries =
            folders.iter().rev().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let versions = entries.filter_map(|entry| {
            let version: u32 = entry.file_name().to_str()?.strip_prefix("llc-")?.parse().ok()?;
            entry.path().is_file().then(|| (version, entry.path()))
        });
        versions.max_by_key(|found| found.0).map(|found| found.1)
    })
}
