//! A child process that answers in lines, and that never outlives us.

mod stopwatch;
#[cfg_attr(unix, path = "process/polled.rs")]
#[cfg_attr(not(unix), path = "process/threaded.rs")]
mod streams;

pub use stopwatch::Stopwatch;

use std::fs::File;
use std::io::{self, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use streams::Streams;

/// A line that is longer than this is cut, so that a child cannot fill our memory.
const LONGEST_LINE: usize = 128 << 20;
/// The longest that a read blocks. A child's own children can keep its output open after its end.
const POLL: Duration = Duration::from_millis(10);
/// The most that is read at once, which is what a pipe holds.
const CHUNK: usize = 64 << 10;
/// How much of the end of a child's standard error is kept.
const LAST_WORDS: usize = 1000;

static ECHOES_ERRORS: AtomicBool = AtomicBool::new(false);

/// From now on, what is captured of any child's standard error is also passed on to ours.
pub fn echo_errors() {
    ECHOES_ERRORS.store(true, Relaxed);
}

/// Why a child gave no line.
#[derive(Debug)]
pub enum Silence {
    Ended { status: String, last_words: String },
    TimedOut,
}

pub struct Child {
    process: process::Child,
    /// Leads the child's process group, and kills it all when its input closes, which happens
    /// however we end.
    warden: Option<process::Child>,
    /// The end of what it wrote to standard error since the last request, if that is captured.
    complaints: Vec<u8>,
    streams: Streams,
    /// What has come of the next line.
    line: Vec<u8>,
    has_spoken: bool,
}

impl Child {
    /// With `captures_errors`, the end of the child's standard error explains its death.
    pub fn spawn(mut command: Command, captures_errors: bool) -> io::Result<Self> {
        if captures_errors {
            command.stderr(Stdio::piped());
        }
        Self::start(command, Stdio::piped())
    }

    /// For a child that takes no requests, and has all its input in a file.
    pub fn spawn_reading(command: Command, input: File) -> io::Result<Self> {
        Self::start(command, input.into())
    }

    fn start(mut command: Command, input: Stdio) -> io::Result<Self> {
        command.stdin(input).stdout(Stdio::piped());
        let mut warden = start_warden(&mut command)?;
        let mut process = command.spawn().inspect_err(|_| kill_group(&mut warden))?;
        let (streams, complaints, line) = (Streams::of(&mut process)?, Vec::new(), Vec::new());
        Ok(Self { process, warden, complaints, streams, line, has_spoken: false })
    }

    /// Never blocks. If the child is gone, the next `receive` says so.
    pub fn send(&mut self, mut line: Vec<u8>) {
        // Before the first request, the child may have said already why it cannot start.
        if self.has_spoken {
            self.complaints.clear();
        }
        line.push(b'\n');
        self.streams.send(&line);
    }

    /// Closes its input, and gives it a moment to end by itself.
    pub fn dismiss(mut self) {
        self.streams.close_input();
        let _ = self.receive_if(|_| false, 20 * POLL);
    }

    pub fn receive(&mut self, patience: Duration) -> Result<Vec<u8>, Silence> {
        self.receive_if(|_| true, patience)
    }

    /// What follows `mark` in the next line that starts with it and is not blank.
    pub fn receive_marked(&mut self, mark: &str, patience: Duration) -> Result<Vec<u8>, Silence> {
        let is_marked =
            |line: &[u8]| line.starts_with(mark.as_bytes()) && !line.trim_ascii().is_empty();
        let mut line = self.receive_if(is_marked, patience)?;
        line.drain(..mark.len());
        Ok(line)
    }

    fn receive_if(
        &mut self,
        is_wanted: impl Fn(&[u8]) -> bool,
        patience: Duration,
    ) -> Result<Vec<u8>, Silence> {
        let (start, mut stopwatch, mut ended) = (Instant::now(), None, None);
        let mut is_late = false;
        loop {
            let length = self.line.len();
            self.read();
            if self.line.ends_with(b"\n") || self.line.len() >= LONGEST_LINE {
                let line = std::mem::take(&mut self.line);
                if is_wanted(&line) {
                    self.has_spoken = true;
                    return Ok(line);
                }
            } else if self.line.len() == length {
                // Its last lines may have come between the read and the look at its status.
                if let Some(status) = ended {
                    return Err(self.ending(status));
                }
                ended = self.process.try_wait().ok().flatten().map(describe);
            }
            // The answer may have come while we stood still, so time is judged before a last read.
            if is_late {
                return Err(ended.map_or(Silence::TimedOut, |status| self.ending(status)));
            }
            // Nearly every answer comes before it is worth asking the system about time.
            if start.elapsed() >= POLL {
                let id = self.process.id();
                let stopwatch = stopwatch.get_or_insert_with(|| Stopwatch::of_process(id));
                is_late = stopwatch.elapsed() >= patience;
            }
        }
    }

    fn read(&mut self) {
        let old = self.complaints.len();
        self.streams.read(&mut self.line, &mut self.complaints);
        if self.complaints.len() > old {
            if ECHOES_ERRORS.load(Relaxed) {
                let _ = io::stderr().write_all(&self.complaints[old..]);
            }
            self.complaints.drain(..self.complaints.len().saturating_sub(LAST_WORDS));
        }
    }

    fn ending(&self, status: String) -> Silence {
        Silence::Ended { status, last_words: self.last_words() }
    }

    /// The end of what it wrote to standard error since the last request.
    pub fn last_words(&self) -> String {
        String::from_utf8_lossy(&self.complaints).trim().into()
    }
}

/// The same on a machine that keeps core files and on one that does not.
fn describe(status: ExitStatus) -> String {
    status.to_string().replace(" (core dumped)", "")
}

#[cfg(unix)]
fn start_warden(command: &mut Command) -> io::Result<Option<process::Child>> {
    use std::os::unix::process::CommandExt;
    let mut warden = Command::new("/bin/sh");
    warden
        .args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let warden = warden.process_group(0).spawn()?;
    command.process_group(warden.id() as i32);
    Ok(Some(warden))
}

#[cfg(not(unix))]
fn start_warden(_: &mut Command) -> io::Result<Option<process::Child>> {
    Ok(None)
}

fn kill_group(warden: &mut Option<process::Child>) {
    let Some(mut warden) = warden.take() else { return };
    // The child may have stopped or killed the warden, whose id is ours until we wait for it.
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(&warden),
        rustix::process::Signal::KILL,
    );
    let _ = warden.wait();
}

impl Drop for Child {
    fn drop(&mut self) {
        kill_group(&mut self.warden);
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
