//! Survives subjects that abort, overflow their stack or hang, which no thread does.
//!
//! The process that reports never runs a user's subject. It starts this same program in a role:
//!
//! - `pool` runs the workers of `fuzz`. If it dies, a second pool goes on from its last report.
//! - `judge` judges one case at a time: for that second pool, and for `check` and its like.
//! - `subject` answers for a subject whose code the parent needs, to explain or to run it.
//!
//! Every message is a line of JSON that is derived from the type which it carries.

mod isolated;
mod pool;
mod stand_in;
mod watchdog;

pub use isolated::{Isolated, serve_as_judge};
pub use pool::{read_briefing, run_supervised, serve_as_pool};
pub use stand_in::{serve_as_subject, with_stand_ins};

use crate::adapter::protocol::to_line;
use crate::adapter::{Child, Silence};
use crate::harness::Failure;
use crate::judges::Cause;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// As the first argument, followed by the role's name.
const ROLE_FLAG: &str = "--supervised-role";
pub const POOL: &str = "pool";
pub const JUDGE: &str = "judge";
const SUBJECT: &str = "subject";
/// Starts each of our lines, since the user's `main` may print before it calls us.
const MARK: &str = "\u{1}splitcheck ";
/// How long a child may take to start.
const STARTUP: Duration = Duration::from_secs(30);

static TO_PARENT: Mutex<Option<Box<dyn Write + Send>>> = Mutex::new(None);

/// This process's role, if it has one, and its command line as the user gave it.
pub fn role_and_arguments() -> (Option<OsString>, Vec<OsString>) {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    let has_role = arguments.len() > 2 && arguments[1] == ROLE_FLAG;
    (has_role.then(|| arguments.drain(1..3).next_back()).flatten(), arguments)
}

/// Keeps standard output for `write_to_parent`. What a subject prints goes to standard error from
/// then on, so it can neither get into a message nor hold one up.
pub fn take_standard_output() -> Result<(), String> {
    let stream = divert().map_err(|error| format!("cannot divert standard output: {error}"))?;
    *TO_PARENT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(stream));
    Ok(())
}

#[cfg(unix)]
fn divert() -> io::Result<std::fs::File> {
    use std::os::fd::AsFd;
    let original = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(original.into())
}

#[cfg(not(unix))]
fn divert() -> io::Result<io::Stdout> {
    Ok(io::stdout())
}

pub fn write_to_parent(bytes: &[u8]) -> io::Result<()> {
    let mut stream = TO_PARENT.lock().unwrap_or_else(PoisonError::into_inner);
    stream.as_mut().ok_or(io::ErrorKind::NotConnected)?.write_all(bytes)
}

/// If the parent is gone, its warden is about to end this process.
fn tell_parent(message: &impl Serialize) {
    let _ = write_to_parent(&[b"\n", MARK.as_bytes(), &to_line(message), b"\n"].concat());
}

/// `None` once the parent has closed our input.
fn hear_parent<T: DeserializeOwned>() -> Result<Option<T>, String> {
    let line = io::stdin().lines().next().and_then(Result::ok);
    line.map(|line| serde_json::from_str(&line).map_err(|error| error.to_string())).transpose()
}

fn spawn(role: &str) -> Result<Child, String> {
    let start = || {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([ROLE_FLAG, role]).args(role_and_arguments().1.iter().skip(1));
        Child::spawn(command, role != POOL)
    };
    start().map_err(|error| format!("cannot start this program again: {error}"))
}

fn hear<T: DeserializeOwned>(child: &mut Child, patience: Duration) -> Result<T, Silence> {
    let line = child.receive_marked(MARK, patience)?;
    serde_json::from_slice(&line).map_err(|error| Silence::Ended {
        status: "it garbled a message".into(),
        last_words: error.to_string(),
    })
}

fn failure_of(silence: Silence) -> Failure {
    let (site, message) = match silence {
        Silence::TimedOut => return Failure::new(Cause::Timeout, "no answer within `--timeout`"),
        Silence::Ended { status, last_words } if last_words.contains("overflowed its stack") => {
            ("stack overflow".into(), format!("the stack overflowed ({status})"))
        }
        Silence::Ended { status, last_words } => {
            (status.clone(), format!("the process ended ({status})\n{last_words}"))
        }
    };
    Failure { site: Some(site), ..Failure::new(Cause::Died, message.trim_end()) }
}
