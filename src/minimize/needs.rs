//! Finds the named features that a failure needs.
//!
//! A small case often has a call or a clobber only because it causes a spill, and any edit may shift
//! the allocation enough to hide the failure. So a feature counts as needed only if the failure does
//! not come back in any of a number of variants of the case without it.

use super::sketch::{Part, Sketch};
use super::{Failing, LONGEST_RUN, without};
use crate::analysis::features_of;
use crate::generate::{Dice, Feature, Features};
use crate::harness::{Case, Judge, Split};
use crate::ir::{DraftInst, Op, Type, Var};
use crate::split::Layout;

/// The more features a case has, the likelier some are accidents, so variants grow with their number.
const VARIANTS_PER_FEATURE: usize = 40;
/// The most instructions in all the variants that are tried for one feature.
const EFFORT: usize = 4000;

/// Adapter blocks at the end of a function put it out of order, too.
pub fn features_in(case: &Case) -> Features {
    let mut features = features_of(&case.program, &case.machine);
    let is_split = matches!(&case.split, Split::Points(points) if !points.is_empty());
    features.set(Feature::Layout, is_split && case.layout == Layout::AtEnd);
    features
}

/// `is_other_bug` says whether a failing variant is to be put down to something else.
pub fn needed_features(
    failing: &Failing,
    judge: &mut dyn Judge,
    mut is_other_bug: impl FnMut(&Failing, &mut dyn Judge) -> bool,
) -> Features {
    let mut simplest = Case { fuel: failing.case.fuel.min(LONGEST_RUN), ..failing.case.clone() };
    let mut needs = features_in(&simplest);
    let (kind, site) = (failing.failure.kind(), &failing.failure.site);
    for feature in (needs - Feature::Large).iter() {
        if !needs.has(feature) {
            continue;
        }
        let variants = variants_without(&simplest, feature);
        judge.prefetch(&variants);
        let survivor = variants.into_iter().find_map(|case| {
            let failure = judge.judge(&case).failure()?;
            let is_alike = failure.kind() == kind && failure.site == *site;
            Some(Failing { case, failure }).filter(|it| is_alike && !is_other_bug(it, judge))
        });
        if let Some(Failing { case, .. }) = survivor {
            needs = (needs - feature) & features_in(&case);
            simplest = case;
        }
    }
    needs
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
        sketch.build(case).filter(|it| (features_in(&it) - present).is_empty())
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
    match dice.below(7) {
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
        _ => dice.shuffle(&mut draft.blocks[block].successors),
    }
    draft.blocks[block].insts.splice(position..position, here);
    draft.blocks[0].insts.splice(1..1, at_entry);
}
