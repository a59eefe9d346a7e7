//! Finds what all the failures of a bug have in common.
//!
//! A small case often has a call only because that causes a spill, or loses a parameter where any
//! value would do. So it is edited at random, again and again, and a feature or a sign belongs to the
//! bug only if every variant that still fails has it.

use super::sketch::Sketch;
use super::vary::vary;
use super::{Failing, VARIANT_FUEL, without};
use crate::analysis::features_of;
use crate::features::{Feature, Features};
use crate::generate::Dice;
use crate::harness::{Case, Kind, Rig, Signs, Split};
use crate::judges::Cause;
use crate::split::Layout;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How many variants are judged at once.
const BATCH: usize = 32;
/// How many variants in a row may teach nothing: for code, and otherwise for each feature.
const PATIENCE: usize = 2000;
const PATIENCE_PER_FEATURE: usize = 100;
/// The most for a subject that has to start again for each.
const PATIENCE_WITH_RESTARTS: usize = 128;
/// A variant may have this many instructions more than the small case.
const GROWTH: usize = 24;
/// A bug whose small case has more instructions than this takes size, which any plain means can give.
const BULKY: usize = 12;
/// Any variant may have these, since they are only other ways to the same pressure and moves.
pub const PLAIN_MEANS: Features = Features::of(&[
    Feature::Branches,
    Feature::Copies,
    Feature::ParallelCopies,
    Feature::EmptyBlocks,
    Feature::Returns,
]);

/// A variant may have these too: they are what becomes of a call that ends a block, without the call.
const TERMINATOR_RESULTS: Features =
    Features::of(&[Feature::TerminatorRegisterDefs, Feature::TerminatorDefs]);

/// The features of a failing case and the signs of its failure, or those that many share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub needs: Features,
    pub signs: Signs,
}

impl Signature {
    /// The case's points must be explicit.
    pub fn of(Failing { case, failure }: &Failing) -> Self {
        Self { needs: features_in(case), signs: failure.signs.clone() }
    }

    pub fn includes(&self, other: &Self) -> bool {
        (other.needs - self.needs).is_empty() && self.signs.includes(&other.signs)
    }

    /// What both have.
    pub fn shared_with(&self, other: &Self) -> Self {
        let mut shared = Self { needs: self.needs & other.needs, signs: self.signs.clone() };
        shared.signs.keep_shared(&other.signs);
        shared
    }

    /// Whether it has something that the failures of most other bugs often lack.
    pub fn is_telling(&self) -> bool {
        self.signs.is_telling() || !(self.needs - PLAIN_MEANS).is_empty()
    }

    /// Drops what a walk seldom sheds, although a bug of this sort does not take it.
    fn without_accidents(mut self) -> Self {
        // Kept state and a narrow index go wrong in any way at all.
        if self.signs.has(Signs::LATER_FUNCTION) || self.needs.has(Feature::Large) {
            self.signs.drop_details();
            self.needs = self.needs & Feature::Large;
        }
        if self.signs.pointed().next().is_some() {
            self.needs = self.needs - (PLAIN_MEANS - Feature::Copies - Feature::ParallelCopies);
        }
        self
    }

    /// `is_other_bug` tells the variants that have strayed to a bug that has its group already.
    pub fn shared_by_variants(
        small: &Failing,
        rig: &mut dyn Rig,
        is_other_bug: &mut dyn FnMut(&Failing) -> bool,
        stop: &AtomicBool,
    ) -> Self {
        let own = Self::of(small);
        let mut walk = Walk {
            small,
            shared: own.clone(),
            failing: vec![(small.case.clone(), own)],
            dice: Dice::new(0),
        };
        let allowed = features_in(&small.case) | PLAIN_MEANS | TERMINATOR_RESULTS;
        let mut in_vain = 0;
        let most = if rig.restarts_each_time() { PATIENCE_WITH_RESTARTS } else { usize::MAX };
        while in_vain < walk.patience().min(most) && !stop.load(Relaxed) {
            let variants = (0..BATCH).filter_map(|_| walk.variant());
            let variants: Vec<Case> =
                variants.filter(|it| (features_in(it) - allowed).is_empty()).collect();
            rig.prefetch(&variants);
            let before = walk.shared.clone();
            for case in variants {
                let Some(failure) = rig.judge(&case).failure() else { continue };
                let variant = Failing { case, failure };
                if variant.failure.has_same_complaint(&small.failure) && !is_other_bug(&variant) {
                    walk.take(variant);
                }
            }
            in_vain = if walk.shared == before { in_vain + BATCH } else { 0 };
        }
        walk.signature()
    }
}

fn has_points(case: &Case) -> bool {
    matches!(&case.split, Split::Points(points) if !points.is_empty())
}

/// Adapter blocks at the end of a function put it out of order, too.
pub fn features_in(case: &Case) -> Features {
    let mut features = features_of(&case.program, &case.machine);
    features.set(Feature::Layout, has_points(case) && case.layout == Layout::AtEnd);
    features
}

struct Walk<'a> {
    small: &'a Failing,
    shared: Signature,
    /// The variants that have failed, from which further ones are made.
    failing: Vec<(Case, Signature)>,
    dice: Dice,
}

impl Walk<'_> {
    fn patience(&self) -> usize {
        let by_features =
            PATIENCE_PER_FEATURE * (self.shared.needs - Feature::Large).iter().count();
        match self.small.failure.cause {
            _ if self.small.failure.is_in_code() => PATIENCE,
            Cause::Died | Cause::Gibberish | Cause::Timeout => {
                by_features.min(PATIENCE_WITH_RESTARTS)
            }
            _ => by_features,
        }
    }

    fn variant(&mut self) -> Option<Case> {
        let Self { small, shared, failing, dice } = self;
        let (base, _) = &failing[dice.below(failing.len())];
        let mut case = base.clone();
        for _ in 0..dice.between(1, 3) {
            case = vary(Sketch::of(&case), dice).build(base)?;
        }
        // Each hang takes its time, so only a variant that can teach something is worth one.
        let needs: Vec<Feature> = (shared.needs - Feature::Large).iter().collect();
        if !needs.is_empty() && (small.failure.kind() == Kind::Hang || dice.one_in(3)) {
            case = without(&case, dice.pick(&needs).into())?;
        }
        let is_small = case.program.size() <= small.case.program.size() + GROWTH;
        is_small.then_some(Case { fuel: VARIANT_FUEL, is_hurried: true, ..case })
    }

    fn take(&mut self, variant: Failing) {
        let signature = Signature::of(&variant);
        self.shared = self.shared.shared_with(&signature);
        self.failing.push((variant.case, signature));
    }

    /// A few variants that strike twice, or that show another bug, must not cost the signature its
    /// best sign, so it is enough that most have it. And one that tells nothing would hide every other
    /// bug, so then any sign is better than none.
    fn signature(&self) -> Signature {
        let (own, all) = (&self.failing[0].1, || self.failing.iter().map(|it| &it.1));
        let having = |sign| all().filter(move |signature| signature.signs.has(sign));
        let count = |sign: &_| having(*sign).count();
        let is_usual = |sign| 2 * count(&sign) >= self.failing.len();
        let pointed = own.signs.pointed().max_by_key(count).filter(|&sign| is_usual(sign));
        let likeliest = pointed.or_else(|| own.signs.telling().max_by_key(count));
        let mut signature = match likeliest {
            Some(sign) if is_usual(sign) || !self.shared.is_telling() => {
                having(sign).fold(own.clone(), |shared, it| shared.shared_with(it))
            }
            _ => self.shared.clone(),
        };
        if signature.is_telling() {
            signature.signs.drop_vague();
        } else if !signature.signs.has_detail() {
            signature.signs = own.signs.clone();
        }
        if self.small.case.program.size() > BULKY && !self.small.failure.is_in_code() {
            signature.needs = signature.needs - PLAIN_MEANS;
        }
        signature.without_accidents()
    }
}
