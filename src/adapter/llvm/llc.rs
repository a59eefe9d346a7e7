//! Finds `llc`, runs it once, and says what became of that.

use super::registers::Subtarget;
use super::write::Job;
use crate::adapter::{Child, Silence};
use crate::allocate::AllocError;
use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const PROGRAM_SETTING: &str = "SPLITCHECK_LLC";
const TIMEOUT_SETTING: &str = "SPLITCHECK_LLC_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
/// What is read of each of its outputs, so that it cannot fill our memory.
const LONGEST_OUTPUT: u64 = 256 << 20;
const ADVICE: &str = "install LLVM 14 or later (`apt install llvm`, `dnf install llvm` or \
    `brew install llvm`), and put its `llc` on PATH or name it in SPLITCHECK_LLC";

pub struct Llc {
    program: PathBuf,
    pub timeout: Duration,
}

/// What one run of `llc` left.
struct Run {
    /// How it ended; `None` if it had to be stopped.
    status: Option<String>,
    printed: String,
    complaints: String,
}

/// The command line, without its files.
pub fn arguments(algorithm: &str, subtarget: Subtarget) -> Vec<String> {
    let ending = match algorithm {
        "fast" => ["-O0", "-stop-before=removeredundantdebugvalues"],
        _ => ["-O2", "-stop-after=stack-slot-coloring"],
    };
    let (attributes, allocator) = (subtarget.attributes(), format!("-regalloc={algorithm}"));
    let start =
        ["-mtriple=riscv64", &attributes, &allocator, "-start-before=twoaddressinstruction"];
    let words = start.into_iter().chain(ending).chain([
        "-enable-misched=false",
        "-simplify-mir",
        "-x",
        "mir",
    ]);
    words.map(String::from).collect()
}

impl Llc {
    /// The error says how to get one.
    pub fn find() -> Result<&'static Self, String> {
        static FOUND: OnceLock<Result<Llc, String>> = OnceLock::new();
        FOUND.get_or_init(Self::search).as_ref().map_err(String::clone)
    }

    fn search() -> Result<Self, String> {
        let named = env::var_os(PROGRAM_SETTING).filter(|name| !name.is_empty()).map(PathBuf::from);
        let program =
            named.or_else(on_path).ok_or_else(|| format!("there is no `llc`: {ADVICE}"))?;
        let llc = Self { program, timeout: timeout()? };
        let problem = match llc.execute(&["--version".into()], None, DEFAULT_TIMEOUT) {
            Ok(run) if run.printed.contains("riscv64") => return Ok(llc),
            Ok(_) => "is not an `llc` with the RISC-V target".into(),
            Err(error) => format!("does not start ({error})"),
        };
        Err(format!("`{}` {problem}: {ADVICE}", llc.program.display()))
    }

    /// The allocated body of each job. All must have one subtarget. An error may be any job's.
    pub fn allocate(
        &self,
        algorithm: &str,
        jobs: &[&Job],
        patience: Duration,
    ) -> Result<Vec<String>, AllocError> {
        let mir: String =
            jobs.iter().enumerate().map(|(number, job)| job.document(number)).collect();
        let run = self.execute(&arguments(algorithm, jobs[0].subtarget), Some(&mir), patience);
        let run =
            run.map_err(|error| AllocError::Unsupported(format!("llc could not be run: {error}")))?;
        run.check()?;
        let bodies = bodies(&run.printed);
        if bodies.len() != jobs.len() {
            return Err(AllocError::Gibberish("llc did not print the function".into()));
        }
        Ok(bodies)
    }

    /// The MIR goes through files, since `llc` answers only once its input has ended.
    fn execute(
        &self,
        arguments: &[String],
        mir: Option<&str>,
        patience: Duration,
    ) -> io::Result<Run> {
        let folder = tempfile::Builder::new().prefix("splitcheck-llc").tempdir()?;
        let [input, output, errors] =
            ["in.mir", "out.mir", "errors"].map(|name| folder.path().join(name));
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .stderr(File::create(&errors)?)
            .env("LLVM_DISABLE_SYMBOLIZATION", "1");
        if let Some(mir) = mir {
            fs::write(&input, mir)?;
            command.arg(&input).arg("-o").arg(&output);
        }
        let (mut child, start, mut printed) =
            (Child::spawn(command, false)?, Instant::now(), String::new());
        let status = loop {
            match child.receive(patience.saturating_sub(start.elapsed())) {
                Err(Silence::Ended { status, .. }) => break Some(status),
                Ok(line) if start.elapsed() < patience => {
                    if mir.is_none() && printed.len() < LONGEST_OUTPUT as usize {
                        printed += &String::from_utf8_lossy(&line);
                    }
                }
                _ => break None,
            }
        };
        drop(child);
        printed += &text_of(&output);
        let complaints = text_of(&errors).replace(&*input.to_string_lossy(), INPUT_NAME);
        Ok(Run { status, printed, complaints })
    }
}

/// Stands for the input file in messages, which are then the same in every run.
const INPUT_NAME: &str = "<input>";

impl Run {
    fn check(&self) -> Result<(), AllocError> {
        let Some(status) = &self.status else {
            return Err(AllocError::TimedOut(format!(
                "llc did not finish in time (see {TIMEOUT_SETTING})"
            )));
        };
        let line_with = |signs: &[&str]| {
            self.complaints.lines().find(|line| signs.iter().any(|sign| line.contains(sign)))
        };
        if let Some(line) = line_with(&[
            "ran out of registers",
            "requires more registers",
            "register allocation failed",
        ]) {
            return Err(AllocError::Refused(format!("llc says: {line}")));
        }
        if *status == ExitStatus::default().to_string() {
            return Ok(());
        }
        // The verifier runs on the input alone.
        let at_input = format!("{INPUT_NAME}:");
        if let Some(line) =
            line_with(&[&at_input, "Bad machine code", "Unknown command line", "is not registered"])
        {
            return Err(AllocError::Unsupported(format!(
                "a bug in splitcheck: llc rejects its input: {line}"
            )));
        }
        let cause = line_with(&["LLVM ERROR", "Assertion", "UNREACHABLE"]);
        let pass = self.complaints.lines().rfind(|line| line.contains("Running pass"));
        let last = self.complaints.lines().next_back();
        let words = cause.or(pass).or(last).unwrap_or("");
        Err(AllocError::Died(format!("llc ended ({status})\n{}", words.trim()).trim_end().into()))
    }
}

/// The `body` of each function, as long as they come in the order of their numbers.
fn bodies(mir: &str) -> Vec<String> {
    let functions = mir.split("\nname:").skip(1).enumerate().map_while(|(number, document)| {
        let (name, rest) = document.split_once('\n')?;
        let (_, body) = rest.split_once("\nbody:")?.1.split_once('\n')?;
        let (body, _) = body.split_once("\n...")?;
        (name.trim() == format!("f{number}")).then(|| body.into())
    });
    functions.collect()
}

/// Empty if the file is not there.
fn text_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(LONGEST_OUTPUT).read_to_end(&mut bytes));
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

fn timeout() -> Result<Duration, String> {
    let Some(text) = env::var_os(TIMEOUT_SETTING).filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_TIMEOUT);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok());
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout.filter(|timeout| !timeout.is_zero()).ok_or_else(|| {
        format!("{TIMEOUT_SETTING} is a number of seconds above 0, not `{}`", text.display())
    })
}
