//! Verifies the functions of one dump in parallel, as they come.

use crate::report::verified::Verified;
use crate::verify::{Pair, Reader, Stage, Target, Verdict, Verifier};
use indicatif::ProgressBar;
use rayon::prelude::*;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr};
use std::time::Duration;

pub const BUFFER: usize = 1 << 16;

/// A compiler's standard error. LLVM writes each word of a dump on its own, and a reader that wakes
/// for each spends more time on that than on its proofs. So this lets the pipe fill.
pub struct Printed {
    pipe: ChildStderr,
    was_nearly_empty: bool,
}

impl Printed {
    pub fn by(compiler: &mut Child) -> BufReader<Self> {
        let pipe = compiler.stderr.take().expect("it is piped");
        BufReader::with_capacity(BUFFER, Self { pipe, was_nearly_empty: false })
    }
}

impl Read for Printed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.was_nearly_empty {
            std::thread::sleep(Duration::from_millis(2));
        }
        let count = self.pipe.read(buffer)?;
        self.was_nearly_empty = count < BUFFER / 4;
        Ok(count)
    }
}

#[derive(Clone, Copy)]
pub struct Stream<'a> {
    /// Of the file, for the report.
    pub name: &'a str,
    pub stages: &'a [Stage],
    pub bar: &'a ProgressBar,
}

impl Stream<'_> {
    /// `others` gets what is no part of a dump. `target` is asked only if there is a function.
    pub fn verify(
        self,
        input: impl BufRead + Send,
        others: impl Write + Send,
        target: impl FnOnce() -> Result<Target, String>,
    ) -> Verified {
        let (mut reader, mut errors) = (Reader::new(input, others), Vec::new());
        let next =
            || reader.next_pair().unwrap_or_else(|error| (errors.push(error.to_string()), None).1);
        let mut pairs =
            std::iter::from_fn(next).fuse().filter(|it| self.stages.contains(&it.stage)).peekable();
        let mut verified = match pairs.peek().map(|_| target()) {
            None => Verified::default(),
            Some(Ok(target)) => self.verify_all(pairs, &target),
            Some(Err(error)) => Verified::failed(self.name, &error),
        };
        // The compiler must be able to finish, and what else it says must not be lost.
        errors.extend(reader.drain().err().map(|error| error.to_string()));
        verified.errors.extend(errors.iter().map(|error| format!("{}: {error}", self.name)));
        verified
    }

    fn verify_all(self, pairs: impl Iterator<Item = Pair> + Send, target: &Target) -> Verified {
        let judge = |verifier: &mut Verifier, pair: Pair| {
            self.bar.set_message(self.name.to_string());
            (pair.after.line, pair.after.name().to_string(), pair.stage, verifier.verify(&pair))
        };
        let mut verdicts: Vec<(usize, String, Stage, Verdict)> =
            pairs.par_bridge().map_init(|| Verifier::new(target), judge).collect();
        verdicts.sort_by_key(|it| it.0);
        let mut verified = Verified::default();
        for (_, function, stage, verdict) in verdicts {
            verified.add(self.name, function, stage, verdict);
        }
        verified
    }
}
