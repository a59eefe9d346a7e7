//! Finds the named features that a failure needs.
//!
//! A small case often has a call or a clobber only because it causes a spill, and any edit may shift
//! the allocation enough to hide the failure. So a feature counts as needed only if the failure does
//! not come back in any of a number of variants of the case without it.

use super::sketch::{Part, Sketch};
use super::{Failing, without};
use crate::analysis::features_of;
use crate::generate::{Dice, Feature, Features};
use crate::harness::{Case, Failure, Judge, Split};
use crate::ir::{DraftBlock, DraftInst, Op, Type, Var};
use crate::split::Layout;

/// The more features a case has, the likelier some are accidents, so variants grow with their number.
const VARIANTS_PER_FEATURE: usize = 40;
/// The most instructions in all the variants that are tried for one feature.
const EFFORT: usize = 4000;
/// An edited case often runs for ever, and the checker needs no run to reject it.
pub const VARIANT_FUEL: u64 = 2000;

pub fn has_points(case: &Case) -> bool {
    matches!(&case.split, Split::Points(points) if !points.is_empty())
}

/// Adapter blocks at the end of a function put it out of order, too.
pub fn features_in(case: &Case) -> Features {
    let mut features = features_of(&case.program, &case.machine);
    features.set(Feature::Layout, has_points(case) && case.layout == Layout::AtEnd);
    features
}

/// Asks of variants of a case whether they show one bug.
pub struct Probe<'a> {
    pub failure: &'a Failure,
    pub judge: &'a mut dyn Judge,
    /// Whether a variant's failure is to be put down to something else.
    pub is_other_bug: &'a dyn Fn(&Failing, &mut dyn Judge) -> bool,
}

impl Probe<'_> {
    /// The features that a minimized case needs.
    pub fn needs_of(&mut self, case: &Case) -> Features {
        let (mut simplest, mut needs) = (case.clone(), features_in(case));
        for feature in (needs - Feature::Large).iter() {
            if needs.has(feature)
                && let Some(case) = self.first_failing(variants_without(&simplest, feature))
            {
                needs = (needs - feature) & features_in(&case);
                simplest = case;
            }
        }
        needs
    }

    /// Drops the needs that the original case can do without: they were the minimizer's short cuts.
    pub fn narrow(&mut self, needs: Features, original: &Case) -> Features {
        if needs.leaves().iter().count() < 2 {
            return needs;
        }
        let is_needed = |&feature: &Feature| {
            feature == Feature::Large
                || self.first_failing(variants_without(original, feature)).is_none()
        };
        let narrowed = needs.iter().filter(is_needed).collect();
        // If the rest does not cure it, a second bug kept the variants failing.
        let is_cured = self.first_failing(Vec::from_iter(without(original, narrowed))).is_none();
        if is_cured { narrowed } else { needs }
    }

    fn first_failing(&mut self, mut cases: Vec<Case>) -> Option<Case> {
        cases.iter_mut().for_each(|case| case.fuel = case.fuel.min(VARIANT_FUEL));
        self.judge.prefetch(&cases);
        cases.into_iter().find_map(|case| {
            let failing = Failing { failure: self.judge.judge(&case).failure()?, case };
            let is_alike = failing.failure.kind() == self.failure.kind()
                && failing.failure.site == self.failure.site;
            (is_alike && !(self.is_other_bug)(&failing, self.judge)).then_some(failing.case)
        })
    }
}

/// The case itself without the feature comes first.
fn variants_without(case: &Case, feature: Feature) -> Vec<Case> {
    let (sketch, present) = (Sketch::of(case), features_in(case));
    let room = case.machine.class(Type::INT).registers.len();
    let variant = |number: usize| {
        let (mut sketch, mut dice) = (sketch.clone(), Dice::new(number as u64));
        for _ in 0..dice.between(1, 6) {
            let part = dice.below(sketch.parts.len());
            disturb(&mut sketch.parts[part], room, &mut dice);
        }
        sketch.build(case).filter(|it| (features_in(it) - present).is_empty())
    };
    let wanted = VARIANTS_PER_FEATURE * present.iter().count();
    let variants = (0..wanted.min(EFFORT / case.program.size().max(1))).filter_map(variant);
    let all = std::iter::once(case.clone()).chain(variants);
    all.filter_map(|case| without(&case, feature.into())).collect()
}

/// Changes the pressure or the order somewhere, by the plainest means.
fn disturb(Part { draft, .. }: &mut Part, room: usize, dice: &mut Dice) {
    let (block, known) = (dice.below(draft.blocks.len()), draft.types.len());
    let position = dice.between(usize::from(block == 0), draft.blocks[block].insts.len() - 1);
    let define = |var: &Var| DraftInst::plain(Op::Mix, &[*var], &[]);
    let read = |vars: &[Var]| DraftInst::plain(Op::Mix, &[], vars);
    let (mut at_entry, mut here) = (Vec::new(), Vec::new());
    let fresh: Vec<Var> = (0..dice.between(1, room)).map(|_| draft.add_var(Type::INT)).collect();
    let some = |dice: &mut Dice| (known > 0).then(|| Var::new(dice.below(known)));
    match dice.below(8) {
        0 => {
            at_entry.extend(fresh.iter().map(define));
            here.extend(fresh.chunks(1).map(read));
        }
        1 | 2 => here.extend(fresh.iter().map(define).chain([read(&fresh)])),
        3 => here.push(read(some(dice).as_slice())),
        4 | 5 => {
            let def = some(dice).filter(|_| dice.one_in(2)).unwrap_or(fresh[0]);
            let uses: Vec<Var> = (0..dice.below(3)).filter_map(|_| some(dice)).collect();
            here.push(DraftInst::plain(Op::Mix, &[def], &uses));
        }
        6 => return empty_terminator(&mut draft.blocks[block], fresh[0]),
        _ => dice.shuffle(&mut draft.blocks[block].successors),
    }
    draft.blocks[block].insts.splice(position..position, here);
    draft.blocks[0].insts.splice(1..1, at_entry);
}

/// Hands a terminator's operands and clobbers to an instruction before it.
fn empty_terminator(block: &mut DraftBlock, selector: Var) {
    if let Some(last) = block.insts.last_mut().filter(|last| last.op == Op::Switch) {
        last.op = Op::Mix;
        block.insts.push(DraftInst::plain(Op::Mix, &[selector], &[]));
        block.insts.push(DraftInst::plain(Op::Switch, &[], &[selector]));
    }
}
