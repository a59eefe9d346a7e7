//! What a case is generated from, and the three ways to get one.

use super::Dice;
use crate::features::{Feature, Features};
use rand::distr::{Distribution, StandardUniform};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

/// The first bytes of a fuzzer's input, which choose the theme.
const THEME_BYTES: usize = 4;

/// The source of one generated case. Every recipe gives a valid program that terminates.
///
/// The *theme* decides the pipeline, the features, the size and a whole program. Each further byte
/// is a *gene* that rewrites one instruction or one terminator of it. A short input is therefore a
/// substantial program, and a changed gene changes that program locally.
///
/// It implements [`arbitrary::Arbitrary`] and [`quickcheck::Arbitrary`], and
/// [`rand`] can draw it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    theme: u64,
    genes: Vec<u8>,
}

impl Recipe {
    /// Case `index` of the soak with this seed.
    pub fn of_case(seed: u64, index: u64) -> Self {
        Xoshiro256PlusPlus::seed_from_u64(Dice::new(seed).fork(index).roll()).random()
    }

    /// The case that a fuzz target makes of these bytes.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (theme, genes) = bytes.split_at(bytes.len().min(THEME_BYTES));
        Self {
            theme: theme.iter().rev().fold(0, |theme, &byte| theme << 8 | u64::from(byte)),
            genes: genes.to_vec(),
        }
    }

    /// Whether its theme draws the `large` feature. A fuzzer that keeps such inputs in its corpus
    /// soon spends most of its time on them.
    pub fn is_large(&self) -> bool {
        self.dice(Part::Style).subset(Features::ALL).has(Feature::Large)
    }

    /// Dice for a part of the case that the theme alone decides.
    pub(crate) fn dice(&self, part: Part) -> Dice {
        Dice::new(self.theme).fork(part as u64)
    }

    pub(crate) fn genes(&self) -> Genes<'_> {
        Genes { dice: self.dice(Part::Genes), bytes: &self.genes, next: 0 }
    }
}

#[derive(Clone, Copy)]
pub enum Part {
    Pipeline,
    Machine,
    Style,
    Inputs,
    Genes,
}

/// The theme alone decides how many genes are taken, so each keeps its meaning when another changes.
pub struct Genes<'a> {
    dice: Dice,
    bytes: &'a [u8],
    next: usize,
}

impl Genes<'_> {
    #[inline]
    pub fn take(&mut self) -> Dice {
        let byte = self.bytes.get(self.next).copied().unwrap_or(0);
        self.next += 1;
        self.dice.fork((self.next as u64) << 8 | u64::from(byte))
    }
}

impl Distribution<Recipe> for StandardUniform {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Recipe {
        Recipe { theme: rng.next_u64(), genes: Vec::new() }
    }
}

impl<'a> arbitrary::Arbitrary<'a> for Recipe {
    fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        input.bytes(input.len()).map(Self::from_bytes)
    }
}

impl quickcheck::Arbitrary for Recipe {
    fn arbitrary(generator: &mut quickcheck::Gen) -> Self {
        // quickcheck favours 0 and the extremes, which would all be the same few programs.
        let theme =
            (0..4).fold(0, |theme, _| Dice::new(theme).fork(u64::arbitrary(generator)).roll());
        Self { theme, genes: Vec::arbitrary(generator) }
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let theme = self.theme;
        Box::new(self.genes.shrink().map(move |genes| Self { theme, genes }))
    }
}
