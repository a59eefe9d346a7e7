//! Fuzzing a correct allocator never shows whether the checker rejects, so these tests break its code.

use super::{cases, harness, on_random_machines};
use crate::code::{Code, Edit, FunctionCode, Step};
use crate::generate::Dice;
use crate::harness::{Case, Choices, Rig, Verdict};
use crate::ir::{Block, Function, Inst};
use crate::judges::{Judges, Rejection};
use crate::target::{Loc, Reg};

/// A block's origin, steps and targets.
type Blocks = Vec<(Option<Block>, Vec<Step>, Vec<u32>)>;

struct Vandal<'a> {
    function: &'a Function,
    registers: usize,
    blocks: Blocks,
    locations: Vec<Loc>,
    dice: &'a mut Dice,
}

impl Vandal<'_> {
    fn loc(&mut self) -> Loc {
        match self.dice.below(4) {
            0 => Loc::slot(self.dice.below(8)),
            1 if !self.locations.is_empty() => self.dice.pick(&self.locations),
            _ => Reg::new(self.dice.below(self.registers)).into(),
        }
    }

    fn corrupt(&mut self) {
        let (block, other) =
            (self.dice.below(self.blocks.len()), self.dice.below(self.blocks.len()));
        let (to, from, roll) = (self.loc(), self.loc(), self.dice.roll());
        let origin = Inst::new(self.dice.below(self.function.inst_count()));
        let position = self.dice.below(self.locations.len());
        let (_, steps, targets) = &mut self.blocks[block];
        let (at, target) = (self.dice.below(steps.len()), self.dice.below(targets.len()));
        match (self.dice.below(16), steps.get_mut(at)) {
            (0..=2, Some(_)) => _ = steps.remove(at),
            (3 | 4, _) => steps.insert(at, Step::Edit(Edit::Move { to, from })),
            (5, _) => steps.insert(at, Step::Edit(Edit::Const { to, bits: roll % 4 })),
            (6, Some(&mut step)) => steps.insert(at, step),
            (7 | 8, _) if at > 0 => steps.swap(at - 1, at),
            (9, Some(_)) => {
                let step = steps.remove(at);
                self.blocks[other].1.insert(0, step);
            }
            (10, Some(Step::Inst { origin: claimed, .. }))
                if self.function.operands(origin).len()
                    <= self.function.operands(*claimed).len() =>
            {
                *claimed = origin
            }
            (
                10..=12,
                Some(Step::Edit(Edit::Move { to: end, .. } | Edit::Const { to: end, .. })),
            ) if roll % 2 == 0 => *end = to,
            (10..=12, Some(Step::Edit(Edit::Move { from: end, .. }))) => *end = from,
            (10..=12, Some(Step::Edit(Edit::Const { bits, .. }))) => *bits ^= 1,
            (13, _) if !targets.is_empty() => match roll % 4 {
                0 => _ = targets.remove(target),
                1 => targets.rotate_left(1),
                2 => targets.push(other as u32),
                _ => targets[target] = other as u32,
            },
            _ => self.locations.iter_mut().skip(position).take(1).for_each(|loc| *loc = to),
        }
    }
}

fn corrupted(case: &Case, code: &Code, dice: &mut Dice) -> Code {
    let mut corrupted = code.clone();
    let func = dice.below(code.functions.len());
    let (function, old) = (&case.program.functions[func], &code.functions[func]);
    let block = |block: usize| {
        (
            old.blocks[block].origin,
            old.steps[old.step_ids(block)].to_vec(),
            old.successors(block).to_vec(),
        )
    };
    let blocks = (0..old.blocks.len()).map(block).collect();
    let mut vandal = Vandal {
        function,
        registers: case.machine.register_count(),
        blocks,
        locations: old.locations.clone(),
        dice,
    };
    (0..vandal.dice.pick(&[1, 1, 1, 2])).for_each(|_| vandal.corrupt());
    let mut new = FunctionCode { locations: vandal.locations, ..FunctionCode::default() };
    for (origin, steps, targets) in vandal.blocks {
        new.steps.extend(steps);
        new.end_block(origin, targets);
    }
    new.size_slots(function, &case.machine);
    corrupted.functions[func] = new;
    corrupted
}

#[derive(Debug, Default)]
struct Counts {
    harmless: u64,
    flawed: u64,
    flawed_and_exposed: u64,
    real_witnesses: u64,
    forced_witnesses: u64,
}

fn corrupt_many(corruptions: usize) -> Counts {
    const PER_CASE: usize = 40;
    let (mut harness, mut judges, mut dice, mut counts) =
        (harness(), Judges::default(), Dice::new(1), Counts::default());
    let both = cases(Choices::default(), 1)
        .zip(cases(on_random_machines(), 2))
        .flat_map(<[Case; 2]>::from);
    for case in both.take(corruptions / PER_CASE) {
        assert!(matches!(harness.judge(&case), Verdict::Passed));
        for _ in 0..PER_CASE {
            let code = corrupted(&case, &harness.pipeline.allocating.code, &mut dice);
            match judges.judge(case.trial(&code)) {
                // `judge` passes only code that ran like the program on every input.
                Ok(()) => counts.harmless += 1,
                Err(Rejection::Flawed(..)) => {
                    counts.flawed += 1;
                    counts.flawed_and_exposed +=
                        u64::from(judges.execute(case.trial(&code)).is_err());
                }
                Err(Rejection::WrongValue(wrong)) if wrong.real_run.is_some() => {
                    counts.real_witnesses += 1
                }
                Err(Rejection::WrongValue(_)) => counts.forced_witnesses += 1,
                Err(other) => panic!(
                    "{other:?} for\n{}",
                    crate::text::Listing::of(&case.program, &case.machine, &code).text
                ),
            }
        }
    }
    counts
}

#[test]
fn the_checker_rejects_what_execution_exposes_and_shows_what_it_rejects() {
    let counts = corrupt_many(30_000);
    let kinds = [
        counts.harmless,
        counts.flawed_and_exposed,
        counts.real_witnesses,
        counts.forced_witnesses,
    ];
    assert!(kinds.iter().all(|&count| count > 500), "{counts:?}");
}

#[test]
#[ignore = "takes a minute"]
fn over_a_million_corruptions() {
    let counts = corrupt_many(1_200_000);
    println!("{counts:?}");
    assert!(counts.real_witnesses > 100_000);
}
