//! The checker against a slow model, on random pairs of functions.
//!
//! What the checker proves, the model must run without a mistake on every path that it tries.
//! What the checker calls wrong, the model must see go wrong in just that way on just that path.
//!
//!     cargo test --release -p splitcheck-checker --test model -- --ignored --nocapture

mod change;
mod code;
mod generate;
mod parts;
#[path = "../support/random.rs"]
mod random;
mod rules;
mod run;

use generate::{COUNT, Generator};
use parts::{PARTS, Parts};
use random::Random;
use run::{Diary, Mistake, Model};
use splitcheck_checker::{
    Checker, Culprit, Error, Fault, Function, Limits, Machine, Question, Unsupported, Wrong,
};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// The model tries the shortest paths until it has made this many choices, and then long ones.
const SHORT_CHOICES: usize = 48;
const LONG_PATHS: usize = 3;
const LONG_CHOICES: usize = 16;

#[test]
fn agrees_with_the_model() {
    compare(0..30_000);
}

#[test]
#[ignore = "takes about ten minutes"]
fn agrees_with_the_model_on_ten_million() {
    compare(0..10_000_000);
}

fn compare(seeds: Range<u64>) {
    let mut limits = Limits::default();
    (limits.steps, limits.records) = (1 << 18, 1 << 16);
    let mut bench = Bench { checker: Checker::with_limits(limits), ..Bench::default() };
    let total = seeds.end - seeds.start;
    seeds.for_each(|seed| bench.compare(seed));
    bench.counts.iter().for_each(|(name, count)| println!("{name:44}{count:>9}"));
    println!("\n{:20}{:>10}{:>10}", "pairs that use", "proved", "wrong");
    for (part, [proved, wrong]) in PARTS.iter().zip(&bench.uses) {
        println!("{:20}{proved:>10}{wrong:>10}", format!("{part:?}"));
        assert!(*proved.min(wrong) > total / 1000, "few pairs use {part:?}");
    }
    let count = |name: &str| bench.counts.get(name).copied().unwrap_or(0);
    assert!((total * 2 / 5..total * 3 / 5).contains(&count("wrong")), "about half are wrong");
    assert!(count("unsupported") <= total / 1000);
    assert!(count("wrong, and the model finds it unaided") > count("wrong") / 100 * 98);
    let kinds =
        bench.counts.iter().filter(|it| it.0.starts_with("wrong: ") && *it.1 > total / 1000);
    assert_eq!(kinds.count(), 9, "every fault and every culprit is seen");
}

#[derive(Default)]
struct Bench {
    checker: Checker,
    machine: Machine,
    before: Function,
    after: Function,
    counts: BTreeMap<&'static str, u64>,
    /// For each part, the proved pairs and the wrong ones that use it.
    uses: Vec<[u64; 2]>,
}

fn make_pair(seed: u64) -> Generator {
    let mut pair = Generator::new(seed);
    for _ in 0..pair.random.below(5) {
        let code = if pair.random.one_in(3) { &mut pair.before } else { &mut pair.after };
        change::tidy(code, &mut pair.random, &mut pair.parts);
    }
    for _ in 0..pair.random.pick(&[0, 1, 2, 2, 3, 4]) {
        (0..4).find_map(|_| change::mutate(&mut pair));
    }
    pair
}

impl Bench {
    fn count(&mut self, name: &'static str, happened: bool) {
        *self.counts.entry(name).or_default() += u64::from(happened);
    }

    fn compare(&mut self, seed: u64) {
        let mut pair = make_pair(seed);
        self.machine.clear();
        pair.before.state(&mut self.machine, &mut self.before);
        pair.after.state(&mut self.machine, &mut self.after);
        let answer = self.checker.check(&self.machine, &self.before, &self.after);
        if let Err(complaint) = self.judge(&mut pair, &answer) {
            let Generator { before, after, .. } = pair;
            panic!("seed {seed}: {complaint}\n{answer:?}\nbefore: {before:?}\nafter: {after:?}");
        }
    }

    fn judge(&mut self, pair: &mut Generator, answer: &Result<(), Error>) -> Result<(), String> {
        let mut model = Model::new(&pair.before, &pair.after);
        let saw_all = search(&mut model, &mut pair.random);
        let (parts, mistake) = (Parts(model.parts.0 | pair.parts.0), model.mistakes.pop());
        match answer {
            Ok(()) if mistake.is_some() => return Err(format!("the model finds {mistake:?}")),
            Ok(()) => {
                self.count("proved", true);
                self.count("proved, and the model ran every path", saw_all);
                self.compare_question(pair)?;
            }
            Err(Error::Wrong(wrong)) => {
                self.count("wrong", true);
                self.count("wrong, and the model finds it unaided", mistake.is_some());
                self.count(confirm(pair, wrong)?, true);
            }
            Err(Error::Unsupported(Unsupported::Limit(_))) => {
                self.count("unsupported", true);
                self.count("unsupported, and the model finds it wrong", mistake.is_some());
                return Ok(());
            }
            Err(Error::Unsupported(_)) => return Err("the pair is well formed".into()),
        }
        self.uses.resize(PARTS.len(), [0; 2]);
        for &part in PARTS {
            self.uses[part as usize][usize::from(answer.is_err())] += u64::from(parts.has(part));
        }
        Ok(())
    }

    /// Asks of a block that no jump leaves: where the other side is at a jump is the prover's affair.
    fn compare_question(&mut self, pair: &mut Generator) -> Result<(), String> {
        let (block, variable) =
            (pair.random.below(pair.after.blocks.len()), pair.random.below(COUNT));
        if pair.after.blocks[block].last().is_some_and(|it| it.action != code::Action::Stop) {
            return Ok(());
        }
        let (place, variable) = (pair.random.pick(&pair.homes)[variable], pair.variables[variable]);
        let mut model = Model::new(&pair.before, &pair.after);
        model.question = Some((block, place, variable));
        let saw_all = search(&mut model, &mut pair.random);
        let [location, variable] = [place, variable].map(|it| it.state(&mut self.machine));
        let question = Question { block: block as u32, location, variable };
        match self.checker.holds(&self.machine, &self.before, &self.after, question) {
            Ok(holds) if holds == model.mistakes.is_empty() => {
                self.count(if holds { "questions: yes" } else { "questions: no" }, true);
            }
            Ok(false) if !saw_all => self.count("questions: no, beyond the model's paths", true),
            Err(Error::Unsupported(Unsupported::Limit(_))) => {
                self.count("questions: unsupported", true)
            }
            other => return Err(format!("{question:?} is answered {other:?}")),
        }
        Ok(())
    }
}

/// Runs paths until one has a mistake. Tells whether there were no more.
fn search(model: &mut Model, random: &mut Random) -> bool {
    let (mut open, mut choices) = (VecDeque::from_iter(model.start()), 0);
    while choices < SHORT_CHOICES && model.mistakes.is_empty() {
        let Some(position) = open.pop_front() else { return !model.was_cut_off };
        for choice in 0..=model.edges(&position) {
            open.extend(model.choose(position, choice));
            choices += 1;
        }
    }
    for _ in 0..LONG_PATHS.min(open.len()) {
        let mut position = open[random.below(open.len())];
        for _ in 0..LONG_CHOICES {
            // Where a path ends, it tries again from its last choice.
            if model.mistakes.is_empty() {
                let choice = random.below(model.edges(&position) + 1);
                position = model.choose(position, choice).unwrap_or(position);
            }
        }
    }
    false
}

/// Runs the path of an answer, and names its fault if the model sees the same.
fn confirm(pair: &Generator, wrong: &Wrong) -> Result<&'static str, String> {
    let mut model = Model::new(&pair.before, &pair.after);
    (model.diary, model.patience) = (Some(Diary::default()), 200);
    let mut position = model.start();
    for choice in &wrong.path.choices {
        let at = position.ok_or("the path goes on where the function does not")?;
        position = model.choose(at, choice.map_or(usize::MAX, |edge| edge as usize));
    }
    let diary = model.diary.take().unwrap_or_default();
    if !diary.blocks.starts_with(&wrong.path.blocks)
        || wrong.path.blocks.last() != Some(&wrong.at.block)
    {
        return Err(format!("the model enters {:?}", diary.blocks));
    }
    let mistakes = std::mem::take(&mut model.mistakes);
    let name = mistakes.iter().find_map(|&(tag, mistake)| match (wrong.fault, mistake) {
        (Fault::Changed { .. }, Mistake::Changed) => Some("wrong: changed"),
        _ if tag != wrong.at.tag => None,
        (Fault::Misplaced { .. }, Mistake::Misplaced) => Some("wrong: misplaced"),
        (Fault::Collision { .. }, Mistake::Collision) => Some("wrong: collision"),
        (Fault::OutsideFrame(_), Mistake::OutsideFrame) => Some("wrong: outside the frame"),
        (Fault::Misaligned(_), Mistake::Misaligned) => Some("wrong: misaligned"),
        (Fault::CodeOnEdge, Mistake::CodeOnEdge) => Some("wrong: code on an edge"),
        (
            Fault::Value { operand, lane, culprit, .. },
            Mistake::Value { operand: number, lane: nth, expected, last_writer },
        ) if (operand as usize, lane.into()) == (number, nth) => match culprit {
            Culprit::Unwritten => last_writer.is_none().then_some("wrong: value unwritten"),
            Culprit::Wrote(write) => {
                (last_writer == Some(write.at.tag)).then_some("wrong: value never came")
            }
            Culprit::Overwrote(write) => (diary.writes.iter())
                .any(|&(by, _, old)| by == write.at.tag && model.will_do(old, expected))
                .then_some("wrong: value overwritten"),
            _ => None,
        },
        _ => None,
    });
    name.ok_or_else(|| format!("on that path the model finds {mistakes:?}"))
}
