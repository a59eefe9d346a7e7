//! Runs the command line on one subject, and sees that every run leaves no process behind.

use crate::common::{Ran, Scratch, project};
use crate::rogue;
use serde_json::Value;
use std::fs::File;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The interpreter itself: a version manager's shim takes longer to start than a test to run.
pub static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let ran = Ran::of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    ran.exits(0).stdout.trim().into()
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    /// An allocator behind `Suite::main`.
    Linked,
    /// A splitter behind `Suite::main`.
    Splitter,
    /// The same allocator behind `serve` and `exec:`.
    Served,
    /// `rogue.py` behind `exec:`.
    Python,
}

pub fn exec(words: &[&str]) -> String {
    format!("exec:{}", shell_words::join(words))
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(90), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Bench {
    pub scratch: Scratch,
    pub way: Way,
    pub deeds: String,
}

impl Bench {
    pub fn new(way: Way, deeds: &str) -> Self {
        Self { scratch: Scratch::new(), way, deeds: deeds.into() }
    }

    fn command(&self, arguments: &str) -> Command {
        let this_test = std::env::current_exe().expect("the test has a path");
        let role = if self.way == Way::Splitter { "splitter" } else { "allocator" };
        let allocator = match self.way {
            Way::Linked | Way::Splitter => None,
            Way::Served => Some(exec(&[&this_test.to_string_lossy(), "serve"])),
            Way::Python => Some(exec(&[&PYTHON, &project("tests/subjects/rogue.py"), &self.deeds])),
        };
        let mut command = match allocator {
            None => Command::new(this_test),
            Some(_) => Command::new(env!("CARGO_BIN_EXE_splitcheck")),
        };
        command.args(arguments.split(' ')).args(allocator.map(|it| format!("--allocator={it}")));
        command.env(rogue::VARIABLE, format!("{role} {}", self.deeds));
        command
    }

    /// The output goes to files: a pipe would make us wait for a survivor, and so miss it.
    pub fn start(&self, arguments: &str) -> Child {
        let file = |name| File::create(self.scratch.path(name)).expect("the folder is writable");
        let mut command = self.command(arguments);
        command.current_dir(self.scratch.path("")).stdout(file("stdout")).stderr(file("stderr"));
        command.spawn().expect("the command starts")
    }

    #[track_caller]
    pub fn finish(&self, mut child: Child) -> Ran {
        wait_until("the command ends", || child.try_wait().is_ok_and(|status| status.is_some()));
        let status = child.wait().expect("it has ended").code().unwrap_or(-1);
        wait_until("no process is left", || self.processes() == 0);
        Ran { status, stdout: self.scratch.read("stdout"), stderr: self.scratch.read("stderr") }
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Ran {
        self.finish(self.start(arguments))
    }

    /// How many processes work in the folder, as all that the command starts do.
    pub fn processes(&self) -> usize {
        let folder = self.scratch.path("").canonicalize().expect("the folder exists");
        let all = Path::new("/proc").read_dir().expect("this is Linux").flatten();
        all.filter(|it| it.path().join("cwd").read_link().is_ok_and(|cwd| cwd == folder)).count()
    }

    /// The text of a finding's fixture, from its file.
    pub fn saved(&self, finding: &Value) -> String {
        self.scratch.read(finding["fixture"].as_str().expect("the finding is saved"))
    }
}
