//! A hash set that numbers its entries, since `alloc` has none and a B-tree cannot keep its memory.

use alloc::vec::Vec;
use core::hash::{Hash, Hasher};

const EMPTY: u32 = u32::MAX;
const FEWEST_BUCKETS: usize = 64;

#[derive(Clone, Debug)]
pub struct Table<T> {
    entries: Vec<T>,
    /// Numbers of entries. Their count is a power of two, and at least half of them are empty.
    buckets: Vec<u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), buckets: Vec::new() }
    }
}

impl<T: Copy + Eq + Hash> Table<T> {
    /// Leaves room for as many entries as there were, so that one large job slows only the next.
    pub fn clear(&mut self) {
        let count = self.entries.len();
        self.entries.clear();
        self.make_room(count);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, number: u32) -> T {
        self.entries[number as usize]
    }

    #[inline]
    pub fn contains(&self, entry: T) -> bool {
        !self.buckets.is_empty() && self.buckets[self.bucket_of(entry)] != EMPTY
    }

    /// Returns the entry's number, and whether it is new.
    #[inline]
    pub fn insert(&mut self, entry: T) -> (u32, bool) {
        if self.entries.len() * 2 >= self.buckets.len() {
            self.make_room(self.entries.len());
        }
        let bucket = self.bucket_of(entry);
        let is_new = self.buckets[bucket] == EMPTY;
        if is_new {
            self.buckets[bucket] = self.entries.len() as u32;
            self.entries.push(entry);
        }
        (self.buckets[bucket], is_new)
    }

    #[cold]
    fn make_room(&mut self, count: usize) {
        refill(&mut self.buckets, (count * 4).next_power_of_two().max(FEWEST_BUCKETS), EMPTY);
        for (number, &entry) in self.entries.iter().enumerate() {
            let bucket = self.bucket_of(entry);
            self.buckets[bucket] = number as u32;
        }
    }

    /// The bucket that has the entry, or else the empty one where it belongs.
    #[inline]
    fn bucket_of(&self, entry: T) -> usize {
        let mut hasher = Multiplier(0);
        entry.hash(&mut hasher);
        let mut bucket = (hasher.finish() >> (64 - self.buckets.len().trailing_zeros())) as usize;
        while self.entries.get(self.buckets[bucket] as usize).is_some_and(|&other| other != entry) {
            bucket = (bucket + 1) & (self.buckets.len() - 1);
        }
        bucket
    }
}

/// Fibonacci hashing, of which only the high bits are good.
struct Multiplier(u64);

impl Hasher for Multiplier {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            let mixed = self.0.rotate_left(29) ^ u64::from_le_bytes(word);
            self.0 = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub fn refill<T: Clone>(buffer: &mut Vec<T>, count: usize, value: T) {
    buffer.clear();
    buffer.resize(count, value);
}
