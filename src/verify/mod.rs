//! Proves what LLVM's coalescer and register allocators have done to real functions.
//!
//! | File | Job |
//! |---|---|
//! | `dump`, `parse`, `mir` | LLVM's text, paired by stage and read |
//! | `target`, `storage`, `side` | What the target file adds: cells for registers, and meanings for opcodes |
//! | `align`, `fold` | Which instruction is which |
//! | `writer`, `translate` | Both sides, stated for the checker |
//! | `finding` | Its answer, in LLVM's names |

mod align;
mod dump;
mod finding;
mod fold;
mod mir;
mod parse;
mod side;
mod storage;
mod target;
mod translate;
mod writer;

pub use dump::{Pair, Reader, Stage, print_options};
pub use finding::Finding;
pub use target::{TARGETS, Target};

use crate::judges::Cause;
use align::{Match, Mismatch, align, assume_purity};
use finding::Complaint;
use parse::{Reason, parse};
use side::{Meanings, Side};
use splitcheck_checker::{Checker, Error, Fault, Function, Machine};
use storage::Storage;
use translate::{Swaps, Translation};
use writer::{Kind, Objection, Writer};

/// Each pair of uses that is tried in the other order costs a proof.
const MOST_ATTEMPTS: usize = 400;

pub enum Verdict {
    Proved,
    Wrong(Box<Finding>),
    Unsupported(Reason),
}

/// One worker's buffers, and what it has learnt of its target.
pub struct Verifier<'t> {
    storage: Storage<'t>,
    meanings: Meanings,
    machine: Machine,
    functions: [Function; 2],
    checker: Checker,
}

enum Failure {
    /// With the instruction, if it is one of its uses that is wrong.
    Wrong(Complaint, Option<usize>),
    Unsupported(Reason),
}

impl From<Reason> for Failure {
    fn from(reason: Reason) -> Self {
        Self::Unsupported(reason)
    }
}

impl<'t> Verifier<'t> {
    pub fn new(target: &'t Target) -> Self {
        let (meanings, machine, functions, checker) = Default::default();
        Self { storage: Storage::new(target), meanings, machine, functions, checker }
    }

    pub fn verify(&mut self, pair: &Pair) -> Verdict {
        let (mut before, mut after) = match self.read(pair) {
            Ok(sides) => sides,
            Err(reason) => return Verdict::Unsupported(reason),
        };
        match self.judge(&mut before, &after, pair.stage) {
            Ok(()) => Verdict::Proved,
            Err(Failure::Unsupported(reason)) => Verdict::Unsupported(reason),
            Err(Failure::Wrong(it, _)) => {
                // LLVM may have moved something that the target does not know to be pure.
                let is_moved = assume_purity(&mut before, &mut after)
                    && self.judge(&mut before, &after, pair.stage).is_ok();
                match it.marks.first().filter(|_| is_moved) {
                    Some(&(inst, _)) => Verdict::Unsupported(format!(
                        "`{}` or what precedes it has moved, and the target does not list it as pure",
                        after.function.insts[inst].opcode
                    )),
                    None => Verdict::Wrong(it.finish(pair.after.name(), pair.stage, &after).into()),
                }
            }
        }
    }

    fn read<'a>(&mut self, pair: &'a Pair) -> Result<(Side<'a>, Side<'a>), Reason> {
        if pair.is_refused {
            return Err("LLVM has run out of registers".into());
        }
        let mut classes = self.storage.target.earlier_classes.iter();
        let earlier = pair.earlier.as_ref().map_or("", |it| &it.text);
        if let Some(class) = classes.find(|class| earlier.contains(&format!(":{class}"))) {
            return Err(format!(
                "registers of the class `{class}` are allocated in a round of their own"
            ));
        }
        let (before, after) = (parse(&pair.before.text)?, parse(&pair.after.text)?);
        let first_slot = before.frame.len();
        let mut side =
            |function| Side::of(function, first_slot, &mut self.storage, &mut self.meanings);
        Ok((side(before)?, side(after)?))
    }

    fn judge<'a>(
        &mut self,
        before: &mut Side<'a>,
        after: &Side<'a>,
        stage: Stage,
    ) -> Result<(), Failure> {
        let alignment =
            align(before, after, self.storage.target).map_err(|mismatch| match mismatch {
                Mismatch::Unsupported(reason) => Failure::Unsupported(reason),
                Mismatch::Changed { block, before: old, after: new } => {
                    Failure::Wrong(Complaint::changed(before, after, block, old, new), None)
                }
            })?;
        match self.search(before, after, &alignment.matches, stage) {
            Err(Failure::Wrong(..)) if alignment.is_in_doubt => {
                Err("one of two like instructions was deleted, and nothing tells which"
                    .to_string()
                    .into())
            }
            outcome => outcome,
        }
    }

    /// The dump does not say where LLVM has exchanged two uses, so that is tried where a use is wrong.
    fn search<'a>(
        &mut self,
        before: &Side<'a>,
        after: &Side<'a>,
        matches: &[Match],
        stage: Stage,
    ) -> Result<(), Failure> {
        let (mut swaps, mut first_complaints) =
            (Swaps::default(), rustc_hash::FxHashMap::default());
        for _ in 0..MOST_ATTEMPTS {
            let (complaint, inst) = match self.prove(before, after, matches, &swaps, stage) {
                Err(Failure::Wrong(complaint, Some(inst))) => (complaint, inst),
                Ok(()) => return self.check_swaps(before, matches, &swaps),
                other => return other,
            };
            let may_commute = |it: &&Match| stage == Stage::Coalescing || !it.folded.is_empty();
            let mut pairs = find(matches, inst)
                .filter(may_commute)
                .into_iter()
                .flat_map(|it| like_uses(before, it.before));
            let complaint = first_complaints.remove(&inst).unwrap_or(complaint);
            let Some(next) = pairs.find(|&pair| Some(pair) > swaps.get(&inst).copied()) else {
                return Err(Failure::Wrong(complaint, None));
            };
            swaps.insert(inst, next);
            first_complaints.insert(inst, complaint);
        }
        Err(format!("the function is past the limit of {MOST_ATTEMPTS} commuted instructions")
            .into())
    }

    fn check_swaps(&self, before: &Side, matches: &[Match], swaps: &Swaps) -> Result<(), Failure> {
        let is_listed = |inst: usize, pair| {
            like_uses(before, inst).first() == Some(pair)
                && self.storage.target.commutative.matches(before.function.insts[inst].opcode)
        };
        let swapped = matches.iter().filter_map(|it| Some((it.before, swaps.get(&it.after)?)));
        let Some((inst, _)) = swapped.into_iter().find(|&(inst, pair)| !is_listed(inst, pair))
        else {
            return Ok(());
        };
        let opcode = before.function.insts[inst].opcode;
        Err(format!(
            "two uses of `{opcode}` are exchanged, and the target does not list it as commutative"
        )
        .into())
    }

    fn prove<'a>(
        &mut self,
        before: &Side<'a>,
        after: &Side<'a>,
        matches: &[Match],
        swaps: &Swaps,
        stage: Stage,
    ) -> Result<(), Failure> {
        let Self { storage, machine, functions: [old, new], checker, .. } = self;
        let kind = if stage == Stage::Coalescing { Kind::Coalesced } else { Kind::Allocated };
        let writers = [
            Writer::new(before, Kind::Before, old, storage.target),
            Writer::new(after, kind, new, storage.target),
        ];
        machine.clear();
        let (keys, masks) = Default::default();
        let mut translation = Translation { writers, machine, storage, swaps, keys, masks };
        translation.state(matches).map_err(|objection| {
            let wrong = |inst, title| {
                Failure::Wrong(Complaint::at(inst, Cause::MisplacedOperand, title), None)
            };
            match objection {
                Objection::Unsupported(reason) => Failure::Unsupported(reason),
                Objection::BeyondSlot(inst) => {
                    wrong(inst, "this reaches beyond the end of its slot")
                }
                Objection::Untied(inst) => {
                    wrong(inst, "a use is not in the register of the def that it is tied to")
                }
            }
        })?;
        let Translation { writers: [old, new], machine, .. } = translation;
        let error = match checker.check(machine, old.out, new.out) {
            Ok(()) => return Ok(()),
            Err(error) => error,
        };
        let Error::Wrong(wrong) = &error else {
            return Err(error.to_string().trim_start_matches("unsupported: ").to_string().into());
        };
        let inst = wrong.at.tag as usize;
        let complaint = Complaint::of(wrong, before, find(matches, inst).map(|it| it.before), &new);
        let is_use = matches!(wrong.fault, Fault::Value { .. });
        Err(Failure::Wrong(complaint.ok_or_else(|| error.to_string())?, is_use.then_some(inst)))
    }
}

fn find(matches: &[Match], after: usize) -> Option<&Match> {
    matches.binary_search_by_key(&after, |it| it.after).ok().map(|position| &matches[position])
}

/// The pairs of explicit uses of one width, by their positions among the explicit operands.
fn like_uses(side: &Side, inst: usize) -> Vec<(usize, usize)> {
    let width = |operand| {
        side.register(operand).filter(|it| !it.is_def).and(side.place(operand)).map(|it| it.width())
    };
    let uses = Vec::from_iter(
        side.explicit(inst).enumerate().filter_map(|(at, it)| Some((at, width(it)?))).take(4),
    );
    let pairs = uses
        .iter()
        .enumerate()
        .flat_map(|(at, one)| uses[at + 1..].iter().map(move |other| (one, other)));
    pairs.filter(|(one, other)| one.1 == other.1).map(|(one, other)| (one.0, other.0)).collect()
}
