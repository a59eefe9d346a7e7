//! The order in which one round offers its candidates.

use super::passes::{PASSES, Style};
use super::pick::Pick;
use super::sketch::Sketch;
use crate::generate::Dice;

/// A position in a round. A copy can look ahead without disturbing it.
#[derive(Clone, Copy)]
pub struct Schedule {
    is_thorough: bool,
    /// The most candidates that a pass may have turned down at one width.
    patience: usize,
    /// Whether `patience` has kept a candidate back.
    pub has_skipped: bool,
    pass: usize,
    /// How many of the pass's edits make one candidate; 0 before the pass has begun.
    width: usize,
    first: usize,
}

impl Schedule {
    pub fn new(is_thorough: bool, patience: usize) -> Self {
        Self { is_thorough, patience, has_skipped: false, pass: 0, width: 0, first: 0 }
    }

    pub fn next(&mut self, best: &Sketch) -> Option<Sketch> {
        loop {
            let &(pass, style) = PASSES.get(self.pass)?;
            if (style == Style::Thorough) != self.is_thorough {
                self.pass += 1;
                continue;
            }
            let (mut candidate, mut pick) =
                (best.clone(), Pick::new(self.first..self.first + self.width));
            pass(&mut candidate, &mut pick);
            let is_patient = self.first < self.patience.saturating_mul(self.width);
            if self.width == 0 && pick.seen > 0 {
                self.width =
                    if style == Style::Batched { pick.seen.next_power_of_two() } else { 1 };
            } else if self.first < pick.seen && is_patient {
                self.first += self.width;
                return Some(candidate);
            } else {
                let gives_up = self.first < pick.seen;
                self.has_skipped |= gives_up;
                (self.width, self.first) = (if gives_up { 0 } else { self.width / 2 }, 0);
                self.pass += usize::from(self.width == 0);
            }
        }
    }

    /// The last candidate was taken, so later edits have moved up to its place.
    pub fn stay(&mut self) {
        self.first -= self.width;
    }
}

/// One candidate of any pass. The passes with more candidates are the likelier.
pub fn edit_at_random(mut sketch: Sketch, dice: &mut Dice) -> Sketch {
    const ENOUGH: usize = 12;
    loop {
        let ((pass, _), mut count) = (dice.pick(PASSES), Pick::new(0..0));
        pass(&mut sketch.clone(), &mut count);
        if dice.below(ENOUGH) < count.seen {
            let chosen = dice.below(count.seen);
            pass(&mut sketch, &mut Pick::new(chosen..chosen + 1));
            return sketch;
        }
    }
}
