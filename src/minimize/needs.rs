//! Finds the named features that a failure needs.
//!
//! A small case often has a call or a clobber only because it causes a spill, and any edit may shift
//! the allocation enough to hide the failure. So a feature counts as needed only if the failure does
//! not come back in any of a number of variants of the case without it.

use super::sketch::{Part, Sketch};
use super::{Failing, LONGEST_RUN, without};
use crate::analysis::features_of;
use crate::generate::{Dice, Feature, Features};
use crate::harness::{Case, Judge};
use crate::ir::{DraftInst, Op, Type, Var};

/// The instructions in all the variants that are tried for one feature, and the most variants.
const EFFORT: usize = 2000;
const VARIANTS: usize = 100;

/// `is_other_bug` says whether a failing variant is to be put down to something else.
pub fn needed_features(
    failing: &Failing,
    judge: &mut dyn Judge,
    mut is_other_bug: impl FnMut(&Failing, &mut dyn Judge) -> bool,
) -> Features {
    let mut simplest = Case { fuel: failing.case.fuel.min(LONGEST_RUN), ..failing.case.clone() };
    let mut needs = features_of(&simplest.program, &simplest.machine);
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
            needs = (needs - feature) & features_of(&case.program, &case.machine);
            simplest = case;
        }
    }
    needs
}

/// The case itself without the feature comes first.
fn variants_without(case: &Case, feature: Feature) -> Vec<Case> {
    let (sketch, present) = (Sketch::of(case), features_of(&case.program, &case.machine));
    let room = case.machine.class(Type::INT).registers.len();
    let variant = |number: usize| {
        let (mut sketch, mut dice) = (sketch.clone(), Dice::new(number as u64));
        for _ in 0..dice.between(1, 4) {
            let part = dice.below(sketch.parts.len());
            disturb(&mut sketch.parts[part], room, &mut dice);
        }
        sketch.build(case).filter(|it| (features_of(&it.program, &it.machine) - present).is_empty())
    };
    let variants = (0..VARIANTS.min(EFFORT / case.program.size().max(1))).filter_map(variant);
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
    match dice.below(5) {
        0 => {
            at_entry.extend(fresh.iter().map(define));
            here.extend(fresh.chunks(1).map(read));
        }
        1 | 2 => here.extend(fresh.iter().map(define).chain([read(&fresh)])),
        3 if known > 0 => here.push(read(&[Var::new(dice.below(known))])),
        _ => dice.shuffle(&mut draft.blocks[block].successors),
    }
    draft.blocks[block].insts.splice(position..position, here);
    draft.blocks[0].insts.splice(1..1, at_entry);
}
