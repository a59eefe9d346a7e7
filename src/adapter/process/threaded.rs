//! A child's three streams where there is no `poll`: each has a thread, since a child that hangs
//! may neither read nor write.

use super::{CHUNK, POLL};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

/// How many pieces of a stream may wait to be read.
const BACKLOG: usize = 256;

pub struct Streams {
    requests: Option<Sender<Vec<u8>>>,
    output: Receiver<Vec<u8>>,
    errors: Option<Receiver<Vec<u8>>>,
}

/// A piece is at most one line.
fn pieces_of(stream: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, pieces) = mpsc::sync_channel(BACKLOG);
    std::thread::spawn(move || {
        let mut stream = BufReader::new(stream);
        loop {
            let mut piece = Vec::new();
            let length = stream.by_ref().take(CHUNK as u64).read_until(b'\n', &mut piece);
            if !length.is_ok_and(|length| length > 0) || sender.send(piece).is_err() {
                return;
            }
        }
    });
    pieces
}

impl Streams {
    pub fn of(child: &mut Child) -> io::Result<Self> {
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let requests = child.stdin.take().map(|mut input| {
            let (requests, unsent) = mpsc::channel::<Vec<u8>>();
            std::thread::spawn(move || unsent.iter().try_for_each(|bytes| input.write_all(&bytes)));
            requests
        });
        let errors = child.stderr.take().map(pieces_of);
        Ok(Self { requests, output: pieces_of(output), errors })
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.requests.iter().for_each(|requests| _ = requests.send(bytes.into()));
    }

    pub fn close_input(&mut self) {
        self.requests = None;
    }

    /// Adds to the line, at most up to its end, and to the errors. Nothing may come for a moment.
    pub fn read(&mut self, line: &mut Vec<u8>, errors: &mut Vec<u8>) {
        match self.output.recv_timeout(POLL) {
            Ok(piece) => line.extend(piece),
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(POLL / 10),
            Err(RecvTimeoutError::Timeout) => {}
        }
        errors.extend(self.errors.iter().flat_map(|it| it.try_iter().take(BACKLOG)).flatten());
    }
}
