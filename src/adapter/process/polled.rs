//! A child's three streams, served by `poll`. No thread stands between us and the child, so a
//! request and its answer cost two context switches.

use super::{CHUNK, POLL};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout};

/// A stream is `None` once it is closed.
pub struct Streams {
    input: Option<ChildStdin>,
    unsent: VecDeque<u8>,
    output: Option<BufReader<ChildStdout>>,
    errors: Option<BufReader<ChildStderr>>,
}

impl Streams {
    pub fn of(child: &mut Child) -> io::Result<Self> {
        child.stdin.iter().try_for_each(|input| rustix::io::ioctl_fionbio(input, true))?;
        Ok(Self {
            input: child.stdin.take(),
            unsent: VecDeque::new(),
            output: child.stdout.take().map(|it| BufReader::with_capacity(CHUNK, it)),
            errors: child.stderr.take().map(|it| BufReader::with_capacity(CHUNK, it)),
        })
    }

    /// What does not fit now goes out during later reads.
    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend(bytes);
        self.flush();
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match self.input.as_mut().map(|input| input.write(self.unsent.as_slices().0)) {
                Some(Ok(written)) => drop(self.unsent.drain(..written)),
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => return,
                _ => self.unsent.clear(),
            }
        }
    }

    /// Waits a moment for whether the output has something, and whether standard error has.
    fn wait(&self) -> [bool; 2] {
        let streams = [
            (self.output.as_ref().map(|it| it.get_ref().as_fd()), PollFlags::IN),
            (self.errors.as_ref().map(|it| it.get_ref().as_fd()), PollFlags::IN),
            (
                self.input.as_ref().filter(|_| !self.unsent.is_empty()).map(AsFd::as_fd),
                PollFlags::OUT,
            ),
        ];
        let mut open: SmallVec<[PollFd; 3]> = (streams.iter())
            .filter_map(|&(stream, wanted)| Some(PollFd::from_borrowed_fd(stream?, wanted)))
            .collect();
        // With its output closed the child is about to end, and nothing here would tell.
        let moment = if self.output.is_some() { POLL } else { POLL / 20 };
        // A signal ends the wait early, with nothing ready.
        let _ = poll(&mut open, Timespec::try_from(moment).ok().as_ref());
        let mut ready = open.iter().map(|stream| !stream.revents().is_empty());
        [0, 1].map(|stream| streams[stream].0.is_some() && ready.next() == Some(true))
    }

    /// Adds to the line, at most up to its end, and to the errors. Nothing may come for a moment.
    pub fn read(&mut self, line: &mut Vec<u8>, errors: &mut Vec<u8>) {
        let is_buffered = self.output.as_ref().is_some_and(|it| !it.buffer().is_empty());
        let [has_output, has_errors] = if is_buffered { [true, false] } else { self.wait() };
        self.flush();
        if let Some(mut chunk) = has_output.then(|| next_chunk(&mut self.output)).flatten() {
            let _ = chunk.read_until(b'\n', line);
        }
        if let Some(mut chunk) = has_errors.then(|| next_chunk(&mut self.errors)).flatten() {
            let _ = chunk.read_to_end(errors);
        }
    }
}

/// What a stream that is ready has now, which can be read without blocking.
fn next_chunk<R: Read>(stream: &mut Option<BufReader<R>>) -> Option<impl BufRead> {
    let length = stream.as_mut()?.fill_buf().map_or(0, <[u8]>::len);
    stream.take_if(|_| length == 0);
    Some(stream.as_mut()?.take(length as u64))
}
