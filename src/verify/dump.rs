//! Reads what LLVM prints round its passes, as a stream, and pairs the two sides of each stage.

use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, Write};

const HEADER: &str = "# *** IR Dump ";
const START: &str = "# Machine code for function ";
const END: &str = "# End machine code for function ";
const REFUSALS: [&str; 3] =
    ["ran out of registers", "requires more registers than", "no registers from class available"];

/// The part of LLVM that is proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Coalescing,
    Allocation,
}

impl Stage {
    pub fn name(self) -> &'static str {
        ["coalescing", "allocation"][self as usize]
    }
}

/// The options of LLVM that print both sides. It ignores the passes that it does not run.
pub fn print_options(stages: &[Stage], is_pbqp: bool) -> Vec<String> {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    if stages.contains(&Stage::Coalescing) {
        before.extend(COALESCERS);
        after.extend(COALESCERS);
    }
    if stages.contains(&Stage::Allocation) {
        before.extend(ALLOCATORS);
        after.extend(LAST_PASSES);
        after.extend(BEFORE_PBQP.iter().filter(|_| is_pbqp));
    }
    vec![
        format!("-print-before={}", before.join(",")),
        format!("-print-after={}", after.join(",")),
        "-print-regmask-num-regs=-1".into(),
    ]
}

const COALESCERS: [&str; 2] = ["register-coalescer", "simple-register-coalescing"];
const ALLOCATORS: [&str; 3] = ["greedy", "regallocbasic", "regallocfast"];
const LAST_PASSES: [&str; 2] = ["stack-slot-coloring", "regallocfast"];
/// PBQP's pass has no name, so its input is the output of whichever of these runs last.
const BEFORE_PBQP: [&str; 3] =
    ["machine-scheduler", "aarch64-post-coalescer-pass", "riscv-dead-defs"];

/// One function as a pass printed it.
pub struct Side {
    pub text: String,
    /// The number of its first line in the dump.
    pub line: usize,
}

impl Side {
    fn title(&self) -> (&str, &str) {
        let line = self.text.lines().next().unwrap_or_default();
        let line = line.strip_prefix(START).unwrap_or(line);
        line.rsplit_once(": ").unwrap_or((line.trim_end_matches(':'), ""))
    }

    pub fn name(&self) -> &str {
        self.title().0
    }
}

pub struct Pair {
    pub stage: Stage,
    pub before: Side,
    pub after: Side,
    /// The function before an earlier round of allocation, which some targets have for some classes.
    pub earlier: Option<Side>,
    /// LLVM has said that it cannot allocate it, and has gone on with any registers.
    pub is_refused: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum DumpError {
    #[error("cannot read the dump: {0}")]
    Io(#[from] io::Error),
    #[error("line {line}: the dump is cut short in `{function}`")]
    CutShort { line: usize, function: String },
    #[error("line {line}: the dump lacks `{function}` {side} {}", stage.name())]
    LacksSide { line: usize, function: String, side: &'static str, stage: Stage },
}

pub struct Reader<R, W> {
    input: R,
    /// Gets every line that is no part of a dump.
    others: W,
    line: usize,
    /// For each stage, the function that waits for its other side.
    waiting: [Option<Side>; 2],
    earlier: Option<Side>,
    last_allocated: String,
    is_refused: bool,
}

impl<R: BufRead, W: Write> Reader<R, W> {
    pub fn new(input: R, others: W) -> Self {
        let (waiting, earlier, last_allocated) = Default::default();
        Self { input, others, line: 0, waiting, earlier, last_allocated, is_refused: false }
    }

    /// Hands on the rest of the input as it is.
    pub fn drain(&mut self) -> io::Result<()> {
        while self.next_header()?.is_some() {
            let _ = self.side();
        }
        Ok(())
    }

    /// Whether the next dump is from before its pass, and that pass.
    fn next_header(&mut self) -> io::Result<Option<(bool, String)>> {
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            if self.input.read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.line += 1;
            let line = String::from_utf8_lossy(&bytes);
            let Some(rest) = line.trim_start_matches('\u{feff}').strip_prefix(HEADER) else {
                self.is_refused |= REFUSALS.iter().any(|words| line.contains(words));
                self.others.write_all(&bytes)?;
                continue;
            };
            let pass = rest.rsplit_once('(').and_then(|it| it.1.split_once(')'));
            return Ok(Some((rest.starts_with("Before"), pass.unwrap_or_default().0.into())));
        }
    }

    fn side(&mut self) -> Result<Side, DumpError> {
        let (mut bytes, line) = (Vec::new(), self.line + 1);
        let is_whole = loop {
            let start = bytes.len();
            self.line += 1;
            let is_over = self.input.read_until(b'\n', &mut bytes)? == 0;
            if is_over || bytes[start..].starts_with(HEADER.as_bytes()) {
                break false;
            }
            if bytes[start..].starts_with(END.as_bytes()) {
                break true;
            }
        };
        // An empty line follows.
        if self.input.fill_buf()?.first().is_some_and(|byte| b"\r\n".contains(byte)) {
            self.input.skip_until(b'\n')?;
            self.line += 1;
        }
        let text = String::from_utf8(bytes);
        let text = text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        let side = Side { text, line };
        match is_whole && side.text.starts_with(START) {
            true => Ok(side),
            false => Err(DumpError::CutShort { line, function: side.name().into() }),
        }
    }

    pub fn next_pair(&mut self) -> Result<Option<Pair>, DumpError> {
        let lacks = |it: &Side, side, stage| DumpError::LacksSide {
            line: it.line,
            function: it.name().into(),
            side,
            stage,
        };
        while let Some((is_before, pass)) = self.next_header()? {
            let (side, pass) = (self.side()?, pass.as_str());
            let stage =
                if COALESCERS.contains(&pass) { Stage::Coalescing } else { Stage::Allocation };
            let (is_first_side, is_second_side) = match (stage, is_before) {
                (Stage::Coalescing, _) => (is_before, !is_before),
                (_, true) => (ALLOCATORS.contains(&pass), false),
                (_, false) => (
                    BEFORE_PBQP.contains(&pass),
                    LAST_PASSES.contains(&pass) && side.title().1.contains("NoVRegs"),
                ),
            };
            let waiting = &mut self.waiting[stage as usize];
            if let Some(other) = waiting.as_ref().filter(|it| it.name() != side.name()) {
                return Err(lacks(other, "after", stage));
            }
            if is_first_side {
                let replaced = waiting.replace(side);
                self.earlier = self.earlier.take().or(replaced);
            } else if is_second_side {
                match waiting.take() {
                    Some(before) => {
                        let earlier = self.earlier.take();
                        self.last_allocated = side.name().into();
                        let is_refused = std::mem::take(&mut self.is_refused);
                        return Ok(Some(Pair { stage, before, after: side, earlier, is_refused }));
                    }
                    // The fast allocator in an optimizing pipeline.
                    None if stage == Stage::Allocation && self.last_allocated == side.name() => {}
                    None => return Err(lacks(&side, "before", stage)),
                }
            }
        }
        let mut waiting = [Stage::Coalescing, Stage::Allocation].into_iter().zip(&self.waiting);
        let unpaired = waiting.find_map(|(stage, it)| Some(lacks(it.as_ref()?, "after", stage)));
        unpaired.map_or(Ok(None), Err)
    }
}
