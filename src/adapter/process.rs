//! A child process that answers in lines, and that never outlives us.

mod stopwatch;
#[cfg_attr(unix, path = "process/sockets.rs")]
#[cfg_attr(not(unix), path = "process/pipes.rs")]
mod streams;

pub use stopwatch::Stopwatch;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{self, Command};
use std::time::{Duration, Instant};
use streams::Streams;

/// A line that is longer than this is cut, so that a child cannot fill our memory.
const LONGEST_LINE: usize = 128 << 20;
/// The longest that a read blocks. A child's own children can keep its output open after its end.
const POLL: Duration = Duration::from_millis(10);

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
    /// What the child wrote to standard error since the last request, if that is captured.
    complaints: Option<File>,
    streams: Streams,
    /// What has come of the next line.
    line: Vec<u8>,
    has_spoken: bool,
}

impl Child {
    /// With `captures_errors`, the end of the child's standard error explains its death.
    pub fn spawn(mut command: Command, captures_errors: bool) -> io::Result<Self> {
        let complaints = captures_errors.then(tempfile::tempfile).transpose()?;
        if let Some(file) = &complaints {
            command.stderr(file.try_clone()?);
        }
        let warden = start_warden(&mut command)?;
        let (process, streams) = Streams::spawn(command)?;
        Ok(Self { process, warden, complaints, streams, line: Vec::new(), has_spoken: false })
    }

    /// Never blocks. If the child is gone, the next `receive` says so.
    pub fn send(&self, mut line: Vec<u8>) {
        // Before the first request, the child may have said already why it cannot start.
        if let Some(mut file) = self.complaints.as_ref().filter(|_| self.has_spoken)
            && file.stream_position().is_ok_and(|position| position > 0)
        {
            let _ = file.set_len(0).and_then(|()| file.rewind());
        }
        line.push(b'\n');
        self.streams.send(line);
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
        loop {
            let length = self.line.len();
            self.streams.read(&mut self.line);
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
                ended = self.process.try_wait().ok().flatten().map(|status| status.to_string());
            }
            // Nearly every answer comes before it is worth asking the system about time.
            if start.elapsed() >= POLL {
                let id = self.process.id();
                let stopwatch = stopwatch.get_or_insert_with(|| Stopwatch::of_process(id));
                if stopwatch.elapsed() >= patience {
                    return Err(ended.map_or(Silence::TimedOut, |status| self.ending(status)));
                }
            }
        }
    }

    fn ending(&self, status: String) -> Silence {
        Silence::Ended { status, last_words: self.last_words() }
    }

    /// The end of what it wrote to standard error since the last request.
    pub fn last_words(&self) -> String {
        const KEPT: u64 = 1000;
        let mut tail = Vec::new();
        if let Some(mut file) = self.complaints.as_ref() {
            let start = file.metadata().map_or(0, |it| it.len().saturating_sub(KEPT));
            let _ = file
                .seek(io::SeekFrom::Start(start))
                .and_then(|_| file.take(KEPT).read_to_end(&mut tail));
        }
        String::from_utf8_lossy(&tail).trim().into()
    }
}

#[cfg(unix)]
fn start_warden(command: &mut Command) -> io::Result<Option<process::Child>> {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;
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

impl Drop for Child {
    fn drop(&mut self) {
        // `wait` closes the warden's input first.
        let _ = self.warden.as_mut().map(process::Child::wait);
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
