//! A child's input and output as pipes, each with a thread, since a child that hangs may neither
//! read nor write.

use super::{LONGEST_LINE, POLL};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

pub struct Streams {
    requests: Sender<Vec<u8>>,
    lines: Receiver<Vec<u8>>,
}

impl Streams {
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (requests, to_write) = mpsc::channel::<Vec<u8>>();
        std::thread::spawn(move || {
            to_write.iter().try_for_each(|request| input.write_all(&request))
        });
        let (read, lines) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let mut line = Vec::new();
                let length = output.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line);
                if !length.is_ok_and(|length| length > 0) || read.send(line).is_err() {
                    return;
                }
            }
        });
        Ok((child, Self { requests, lines }))
    }

    pub fn send(&self, bytes: Vec<u8>) {
        let _ = self.requests.send(bytes);
    }

    /// Adds to the line, at most up to its end. It adds nothing if nothing comes for a moment.
    pub fn read(&mut self, line: &mut Vec<u8>) {
        match self.lines.recv_timeout(POLL) {
            Ok(bytes) => line.extend(bytes),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL / 10),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}
