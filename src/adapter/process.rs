//! A child process that answers in lines, and that never outlives us.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// A line that is longer than this is cut, so that a child cannot fill our memory.
const LONGEST_LINE: u64 = 256 << 20;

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
    requests: Sender<Vec<u8>>,
    lines: Receiver<Vec<u8>>,
}

impl Child {
    /// With `captures_errors`, the end of the child's standard error explains its death.
    pub fn spawn(mut command: Command, captures_errors: bool) -> io::Result<Self> {
        let complaints = captures_errors.then(tempfile::tempfile).transpose()?;
        if let Some(file) = &complaints {
            command.stderr(file.try_clone()?);
        }
        let warden = start_warden(&mut command)?;
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) =
            process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        // A thread for each pipe, since a child that hangs may neither read nor write.
        let (requests, to_write) = mpsc::channel::<Vec<u8>>();
        std::thread::spawn(move || {
            to_write.iter().try_for_each(|request| input.write_all(&request))
        });
        let (read, lines) = mpsc::sync_channel(16);
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let mut line = Vec::new();
                let length = output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line);
                if !length.is_ok_and(|length| length > 0) || read.send(line).is_err() {
                    return;
                }
            }
        });
        Ok(Self { process, warden, complaints, requests, lines })
    }

    /// Never blocks. If the child is gone, the next `receive` says so.
    pub fn send(&self, mut line: Vec<u8>) {
        if let Some(mut file) =
            self.complaints.as_ref().filter(|file| file.metadata().is_ok_and(|it| it.len() > 0))
        {
            let _ = file.set_len(0).and_then(|()| file.rewind());
        }
        line.push(b'\n');
        let _ = self.requests.send(line);
    }

    pub fn receive(&mut self, patience: Duration) -> Result<Vec<u8>, Silence> {
        // A child's own children can keep its output open after it has ended.
        const POLL: Duration = Duration::from_millis(50);
        let start = Instant::now();
        loop {
            let has_ended = self.process.try_wait().ok().flatten();
            match (self.lines.recv_timeout(POLL.min(patience)), has_ended) {
                (Ok(line), _) => return Ok(line),
                (Err(_), Some(status)) => {
                    return Err(Silence::Ended {
                        status: status.to_string(),
                        last_words: self.last_words(),
                    });
                }
                (Err(_), None) if start.elapsed() >= patience => return Err(Silence::TimedOut),
                (Err(RecvTimeoutError::Disconnected), None) => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                (Err(RecvTimeoutError::Timeout), None) => {}
            }
        }
    }

    fn last_words(&self) -> String {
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
    let mut warden = Command::new("/bin/sh");
    warden
        .args(["-c", "read -r _; kill -s KILL 0"])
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
