//! Random choices that can be forked by position, so that one choice never shifts another.

use crate::features::Features;

/// SplitMix64: its whole state is a counter, which makes a fork as cheap as a roll.
#[derive(Clone, Copy)]
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Independent dice for part `key`. These dice stay as they are.
    #[inline]
    pub fn fork(&self, key: u64) -> Self {
        Self(Self(self.0 ^ key.wrapping_add(1).wrapping_mul(0xd605_bbb5_8c8a_bbfd)).roll())
    }

    #[inline]
    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let first = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let second = (first ^ first >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        second ^ second >> 31
    }

    /// A number in `0..bound`, or 0 if there is none.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.roll()) * bound as u128) >> 64) as usize
    }

    /// A number in `least..=most`.
    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below((most + 1).saturating_sub(least))
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One of the choices, as often as its weight says. Some weight must be above 0.
    #[inline]
    pub fn weighted<T: Copy>(&mut self, choices: &[(u8, T)]) -> T {
        let mut left =
            self.below(choices.iter().map(|choice| usize::from(choice.0)).sum()) as isize;
        let passes = |choice: &&(u8, T)| {
            left -= isize::from(choice.0);
            left < 0
        };
        choices.iter().find(passes).unwrap_or(&choices[0]).1
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.below(last + 1)));
    }

    /// A random subset for one case (swarm testing).
    pub fn subset(&mut self, features: Features) -> Features {
        features.keeping(|per_mille| self.below(1000) < per_mille)
    }
}
