//! Runs a command, and tells what it cost.

use std::io::{Read, Seek};
use std::process::Command;
use std::time::Instant;
use wait4::Wait4;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub struct Spent {
    pub status: Option<i32>,
    /// Standard output, then standard error.
    pub output: [String; 2],
    /// The size of all standard output, of which `output` holds only the start.
    pub bytes: u64,
    pub wall: f64,
    /// With that of the processes that it waited for.
    pub cpu: f64,
    pub megabytes: f64,
}

impl Spent {
    pub fn of(command: &mut Command) -> Self {
        let files = [(); 2].map(|()| tempfile::tempfile().expect("a temporary file"));
        let [stdout, stderr] = files.each_ref().map(|file| file.try_clone().expect("a handle"));
        let start = Instant::now();
        let child = command.stdout(stdout).stderr(stderr).spawn();
        let ended = child.and_then(|mut child| child.wait4()).expect("the command runs");
        let wall = start.elapsed().as_secs_f64();
        let bytes = files[0].metadata().expect("a size").len();
        // A child starts with our peak memory, so that has to stay small.
        let output = files.map(|mut file| {
            let mut text = Vec::new();
            file.rewind().and_then(|()| file.take(4 << 20).read_to_end(&mut text)).expect("output");
            String::from_utf8_lossy(&text).into_owned()
        });
        let usage = ended.rusage;
        let (cpu, megabytes) =
            ((usage.utime + usage.stime).as_secs_f64(), usage.maxrss as f64 / 1e6);
        Self { status: ended.status.code(), output, bytes, wall, cpu, megabytes }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.output.concat());
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.output[0]).expect("the output is JSON")
    }
}

pub fn splitcheck_path() -> String {
    std::env::var("SPLITCHECK").unwrap_or_else(|_| format!("{ROOT}/target/release/splitcheck"))
}

/// Runs the release build in an empty folder, with these words and then `last`.
pub fn splitcheck(words: &str, last: &[&str]) -> Spent {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut command = Command::new(splitcheck_path());
    Spent::of(command.args(words.split_whitespace()).args(last).current_dir(folder.path()))
}
