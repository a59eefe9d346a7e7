//! Shrinks a failing case, and finds what the failures of its bug have in common.
//!
//! One gate accepts a candidate: it is valid, strictly smaller in a total order, and fails in the
//! same way. The passes repeat until none gets through, so minimizing twice changes nothing.

mod edit;
mod machine;
mod pick;

mod passes;
mod schedule;
mod signature;
mod sketch;
mod strip;
mod vary;

pub use signature::{PLAIN_MEANS, Signature};

use crate::features::Features;
use crate::generate::Dice;
use crate::harness::{Case, Failure, Kind, Rig, Split, Splitting, sample_inputs};
use crate::ir::{Function, Op, attribute_count};
use crate::judges::{Halt, Interpreter};
use crate::split::{Layout, Site};
use schedule::{Schedule, edit_at_random};
use sketch::Sketch;
use std::sync::atomic::{AtomicBool, Ordering};

/// A run that is longer than this counts as one that does not end.
const LONGEST_RUN: u64 = 200_000;
/// An edited case often runs for ever, and the checker needs no run to reject it.
pub const VARIANT_FUEL: u64 = 2000;
/// How many sample inputs are tried when an edit makes the present ones loop or trap.
const RESCUE_INPUTS: u64 = 4;

/// A pass goes into detail only once no pass gets anywhere with less patience.
const PATIENCE: [usize; 3] = [48, 768, usize::MAX];
/// How many candidates an allocator that works in batches gets at once.
const LOOKAHEAD: usize = 32;

/// A case that fails, and how.
#[derive(Clone, Debug)]
pub struct Failing {
    pub case: Case,
    pub failure: Failure,
}

/// The case with its policy replaced by the points that it chooses.
pub fn with_explicit_points(case: &Case) -> Case {
    let mut explicit = case.clone();
    if let Split::Policy(..) = case.split {
        let mut splitting = Splitting::default();
        splitting.choose_points(case);
        explicit.split = Split::Points(splitting.points);
    }
    explicit
}

/// The case without these features, if it is still valid then. Its points must be explicit.
pub fn without(case: &Case, features: Features) -> Option<Case> {
    let mut sketch = Sketch::of(case);
    features.leaves().iter().for_each(|feature| strip::strip(&mut sketch, feature));
    sketch.build(case)
}

/// One case whose program has the functions of the earlier cases first, which nothing calls. Those
/// that are not valid on its machine are left out. All points must be explicit.
pub fn preceded_by(earlier: &[Case], case: &Case) -> Option<Case> {
    let on_its_machine = |other: &Case| {
        let mut sketch = Sketch::of(other);
        machine::replace(&mut sketch, (*case.machine).clone());
        sketch.build(case).map(|other| Sketch::of(&other))
    };
    let sketches = earlier.iter().filter_map(on_its_machine).chain([Sketch::of(case)]);
    sketches.reduce(Sketch::followed_by)?.build(case)
}

/// The total order. The fields compare in this sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    loops_or_traps: bool,
    structure: [usize; 13],
    lacks_real_witness: bool,
    input_magnitude: u64,
}

fn structure(case: &Case) -> [usize; 13] {
    let sum =
        |measure: &dyn Fn(&Function) -> usize| case.program.functions.iter().map(measure).sum();
    let per_inst = |measure: &dyn Fn(&Function, crate::ir::Inst) -> usize| {
        sum(&|function| function.all_insts().map(|inst| measure(function, inst)).sum())
    };
    let attributes = per_inst(&|function, inst| match function.op(inst) {
        op if op.follows_convention() => 0,
        op => {
            attribute_count(op, function.defs(inst), function.uses(inst))
                + function.clobbers(inst).len()
        }
    });
    let operations = per_inst(&|function, inst| match function.op(inst) {
        Op::Const(bits) => (u64::BITS - bits.leading_zeros()) as usize,
        Op::Mix | Op::Switch | Op::Print | Op::Copy => 0,
        _ => 1,
    });
    let points = if let Split::Points(points) = &case.split { &points[..] } else { &[] };
    let point_weight = |point: &crate::split::Point| {
        2 + usize::from(point.var.is_none())
            + usize::from(matches!(point.site, Site::Edge { from: Some(_), .. }))
    };
    let backward_edges = |function: &Function| {
        function
            .blocks()
            .map(|block| function.successors(block).iter().filter(|&&to| to <= block).count())
            .sum()
    };
    [
        case.inputs.len(),
        case.program.size(),
        case.program.functions.len(),
        sum(&|function| function.targets.len()),
        machine::weight(&case.machine),
        sum(&|function| function.operands.len()),
        attributes
            + sum(&|function| function.blocks().filter(|&block| function.is_cold(block)).count()),
        points.iter().map(point_weight).sum::<usize>()
            + usize::from(case.layout != Layout::default()),
        sum(&|function| function.types.iter().filter(|&&ty| ty == crate::ir::Type::FLOAT).count()),
        sum(&|function| function.var_count()),
        sum(&backward_edges),
        operations,
        sum(&|function| function.operands.iter().map(|operand| operand.var.index()).sum()),
    ]
}

type Likeness = fn(&Failure, &Failure) -> bool;

struct Minimizer<'a> {
    is_alike: Likeness,
    rig: &'a mut dyn Rig,
    stop: &'a AtomicBool,
    interpreter: Interpreter,
    best: Failing,
    sketch: Sketch,
    size: Size,
    /// What a candidate may run for: a few times what the best case does.
    fuel: u64,
}

/// Returns early, with the best so far, once `stop` is set.
pub fn minimize(failing: &Failing, rig: &mut dyn Rig, stop: &AtomicBool) -> Failing {
    minimize_while(Failure::is_like, failing, rig, stop)
}

/// As `minimize`, and the code may be wrong in another way. A bug that strikes twice can have an
/// odd cause, which then keeps the case from getting down to one strike.
pub fn minimize_to_any_cause(failing: &Failing, rig: &mut dyn Rig, stop: &AtomicBool) -> Failing {
    minimize_while(Failure::has_same_complaint, failing, rig, stop)
}

fn minimize_while(
    is_alike: Likeness,
    failing: &Failing,
    rig: &mut dyn Rig,
    stop: &AtomicBool,
) -> Failing {
    let best =
        Failing { case: with_explicit_points(&failing.case), failure: failing.failure.clone() };
    let size = Size {
        loops_or_traps: true,
        structure: [usize::MAX; 13],
        lacks_real_witness: true,
        input_magnitude: 0,
    };
    let mut minimizer = Minimizer {
        is_alike,
        rig,
        stop,
        interpreter: Interpreter::default(),
        sketch: Sketch::of(&best.case),
        best,
        size,
        fuel: LONGEST_RUN,
    };
    // The case itself, renamed and tidied, sets the first size.
    if !minimizer.offer(minimizer.sketch.clone()) {
        minimizer.size.structure = structure(&minimizer.best.case);
    }
    while minimizer.shrink(false) || minimizer.shrink(true) || minimizer.shake() {}
    (minimizer.best.case.fuel, minimizer.best.case.is_hurried) = (failing.case.fuel, false);
    minimizer.best
}

impl Minimizer<'_> {
    /// Tells whether the case got smaller.
    fn shrink(&mut self, is_thorough: bool) -> bool {
        let before = self.size;
        for patience in PATIENCE {
            let has_skipped = self.round(Schedule::new(is_thorough, patience));
            if self.size != before || !has_skipped {
                break;
            }
        }
        self.size != before
    }

    /// Wrong code can hang on an allocation that every single edit upsets, and that further ones
    /// restore. Tells whether the case got smaller.
    fn shake(&mut self) -> bool {
        let can_shake = self.best.failure.kind() == Kind::WrongCode
            && !self.rig.works_in_batches(&self.best.case);
        let attempts = match self.best.case.program.size() {
            13..=15 if can_shake => 3000,
            16..=40 if can_shake => 30_000,
            _ => 0,
        };
        let (stop, mut start) = (self.stop, self.sketch.clone());
        for attempt in (0..attempts).take_while(|_| !stop.load(Ordering::Relaxed)) {
            let mut dice = Dice::new(attempt);
            let edited = (0..dice.between(1, 4)).try_fold(start.clone(), |sketch, _| {
                let case = edit_at_random(sketch, &mut dice).build(&self.best.case)?;
                Some(Sketch::of(&case))
            });
            let Some(edited) = edited else { continue };
            if self.offer(edited.clone()) {
                return true;
            }
            if self.is_a_step_aside(&edited) {
                start = edited;
            }
        }
        false
    }

    /// Whether it has as many instructions and fails alike, but is no smaller. It has other neighbours.
    fn is_a_step_aside(&mut self, sketch: &Sketch) -> bool {
        let best = &self.best;
        let is_level = |case: &Case| {
            case.program.size() == best.case.program.size() && structure(case) > self.size.structure
        };
        sketch.clone().build(&best.case).filter(is_level).is_some_and(|case| {
            let failure = self.rig.judge(&Case { fuel: VARIANT_FUEL, is_hurried: true, ..case });
            failure.failure().is_some_and(|it| (self.is_alike)(&it, &best.failure))
        })
    }

    /// Tells whether it left candidates untried.
    fn round(&mut self, mut schedule: Schedule) -> bool {
        let (looks_ahead, mut announced) = (self.rig.works_in_batches(&self.best.case), 0);
        while !self.stop.load(Ordering::Relaxed) {
            if looks_ahead && announced == 0 {
                announced = self.announce(schedule);
            }
            let Some(candidate) = schedule.next(&self.sketch) else { break };
            announced = announced.saturating_sub(1);
            if self.offer(candidate) {
                schedule.stay();
                announced = 0;
            }
        }
        schedule.has_skipped
    }

    /// Shows the rig what comes next if nothing is accepted. Returns how many candidates that covers.
    fn announce(&mut self, mut schedule: Schedule) -> usize {
        let (mut cases, mut count) = (Vec::new(), 0);
        while cases.len() < LOOKAHEAD
            && let Some(candidate) = schedule.next(&self.sketch)
        {
            cases.extend(
                candidate.build(&self.best.case).filter(|it| structure(it) <= self.size.structure),
            );
            count += 1;
        }
        self.rig.prefetch(&cases);
        count
    }

    /// The longest run of the case's inputs, if they all end.
    fn longest_run(&mut self, inputs: &[Vec<u64>]) -> Option<u64> {
        let ending = |inputs: &Vec<u64>| {
            Some(self.interpreter.dry_run(inputs, self.fuel)).filter(|run| run.0 == Halt::Finished)
        };
        inputs.iter().map(ending).try_fold(0, |longest, run| Some(run?.1.max(longest)))
    }

    /// Whether a case that does not end fails alike in a short run, which is all that it then needs.
    fn fails_early(&mut self, case: &Case) -> bool {
        let is_alike = |failure: Failure| (self.is_alike)(&failure, &self.best.failure);
        let short = || Case { fuel: VARIANT_FUEL, ..case.clone() };
        self.fuel <= VARIANT_FUEL || self.rig.judge(&short()).failure().is_some_and(is_alike)
    }

    /// The gate.
    fn offer(&mut self, candidate: Sketch) -> bool {
        let Some(mut case) = candidate.build(&self.best.case) else { return false };
        let structure = structure(&case);
        let has_other_inputs = case.inputs != self.best.case.inputs;
        if structure > self.size.structure
            || (structure == self.size.structure && !has_other_inputs)
        {
            return false;
        }
        self.interpreter.load_program(&case.program);
        let mut steps = self.longest_run(&case.inputs);
        for number in 0..if steps.is_none() { RESCUE_INPUTS } else { 0 } {
            let inputs = Vec::from_iter(sample_inputs(case.program.main(), number));
            steps = self.longest_run(&inputs);
            if steps.is_some() {
                case.inputs = inputs;
                break;
            }
        }
        let input_magnitude =
            case.inputs.iter().flatten().fold(0, |sum: u64, &value| sum.saturating_add(value));
        let hoped = Size {
            loops_or_traps: steps.is_none(),
            structure: self::structure(&case),
            lacks_real_witness: false,
            input_magnitude,
        };
        if hoped >= self.size {
            return false;
        }
        (case.fuel, case.is_hurried) = (self.fuel, true);
        let Some(failure) = self
            .rig
            .judge(&case)
            .failure()
            .filter(|failure| (self.is_alike)(failure, &self.best.failure))
        else {
            return false;
        };
        let size = Size { lacks_real_witness: failure.real_input.is_none(), ..hoped };
        if size >= self.size {
            return false;
        }
        self.fuel = match steps {
            Some(steps) => (4 * steps + 100).min(LONGEST_RUN),
            None if self.fails_early(&case) => VARIANT_FUEL,
            None => self.fuel,
        };
        (self.sketch, self.size, self.best) = (Sketch::of(&case), size, Failing { case, failure });
        true
    }
}
