//! The slots that can be used again.

use crate::target::Loc;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// When each slot that belongs to an interval comes free.
#[derive(Clone, Default)]
pub struct Vacancies {
    /// For each class, earliest first. An entry is stale if `busy_until` disagrees with it.
    pub queues: Vec<BinaryHeap<Reverse<(u32, Loc)>>>,
    pub busy_until: Vec<u32>,
}

impl Vacancies {
    pub fn clear(&mut self) {
        self.queues.iter_mut().for_each(BinaryHeap::clear);
        self.busy_until.clear();
    }
}
