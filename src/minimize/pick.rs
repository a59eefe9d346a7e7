//! Which of its candidates a pass is to make.

use std::ops::Range;

/// Counts a pass's candidates, and says which to apply.
pub struct Pick {
    pub wanted: Range<usize>,
    pub seen: usize,
}

impl Pick {
    pub fn new(wanted: Range<usize>) -> Self {
        Self { wanted, seen: 0 }
    }

    pub fn next(&mut self) -> bool {
        self.seen += 1;
        self.wanted.contains(&(self.seen - 1))
    }

    /// Offers `count` candidates at once, and returns the first that is picked.
    pub fn among(&mut self, count: usize) -> Option<usize> {
        let first = self.wanted.start.max(self.seen);
        self.seen += count;
        (first < self.seen.min(self.wanted.end)).then(|| first + count - self.seen)
    }
}
