//! A child's input and output as sockets. Unlike pipes they have timeouts, so no thread stands
//! between us and the child, and a request and its answer cost half as many context switches.

use super::POLL;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

const CHUNK: usize = 64 << 10;

pub struct Streams {
    input: UnixStream,
    unsent: RefCell<VecDeque<u8>>,
    output: BufReader<UnixStream>,
}

impl Streams {
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let ((input, stdin), (output, stdout)) = (UnixStream::pair()?, UnixStream::pair()?);
        input.set_nonblocking(true)?;
        output.set_read_timeout(Some(POLL))?;
        let child = command.stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout)).spawn()?;
        let output = BufReader::with_capacity(CHUNK, output);
        Ok((child, Self { input, unsent: RefCell::default(), output }))
    }

    /// What does not fit now goes out during later reads.
    pub fn send(&self, bytes: Vec<u8>) {
        self.unsent.borrow_mut().extend(&bytes);
        self.flush();
    }

    fn flush(&self) {
        let mut unsent = self.unsent.borrow_mut();
        while !unsent.is_empty() {
            match (&self.input).write(unsent.as_slices().0) {
                Ok(written) => drop(unsent.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => unsent.clear(),
            }
        }
    }

    /// Adds to the line, at most up to its end. It adds nothing if nothing comes for a moment.
    pub fn read(&mut self, line: &mut Vec<u8>) {
        self.flush();
        match self.output.fill_buf().map(<[u8]>::len) {
            // The output is closed, and the child is about to end or to hang.
            Ok(0) => std::thread::sleep(POLL / 10),
            Ok(length) => _ = self.output.by_ref().take(length as u64).read_until(b'\n', line),
            Err(_) => {}
        }
    }
}
