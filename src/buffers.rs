//! Containers that keep their memory from one case to the next.

use serde::{Deserialize, Serialize};
use std::ops::{Deref, DerefMut, Index, Range};

/// Sets `buffer` to `len` copies of `value`.
pub fn refill<T: Clone>(buffer: &mut Vec<T>, len: usize, value: T) {
    buffer.clear();
    buffer.resize(len, value);
}

/// A range of `u32` positions, as an index.
pub fn span(start: u32, end: u32) -> Range<usize> {
    start as usize..end as usize
}

/// A vector that does not drop the elements it shrinks past, so that their buffers serve again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<T>", into = "Vec<T>", bound(serialize = "T: Clone + Serialize"))]
pub struct Recycled<T> {
    items: Vec<T>,
    len: usize,
}

impl<T: Default> Recycled<T> {
    /// Elements that come back into view still hold what they held: the caller overwrites them.
    pub fn set_len(&mut self, len: usize) {
        if self.items.len() < len {
            self.items.resize_with(len, T::default);
        }
        self.len = len;
    }
}

impl<T> From<Vec<T>> for Recycled<T> {
    fn from(items: Vec<T>) -> Self {
        Self { len: items.len(), items }
    }
}

impl<T> From<Recycled<T>> for Vec<T> {
    fn from(Recycled { mut items, len }: Recycled<T>) -> Self {
        items.truncate(len);
        items
    }
}

impl<T> Deref for Recycled<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

impl<T> DerefMut for Recycled<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}

/// One list for each key `0..n`, all in a single allocation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Lists<T> {
    /// Groups `pairs` by key in linear time, keeping their order within a key.
    pub fn group(&mut self, keys: usize, pairs: &[(u32, T)]) {
        refill(&mut self.starts, keys + 2, 0);
        self.items.clear();
        let Some(&(_, filler)) = pairs.first() else { return };
        self.items.resize(pairs.len(), filler);
        let (starts, items, mut total) = (&mut self.starts[..], &mut self.items[..], 0);
        pairs.iter().for_each(|&(key, _)| starts[key as usize + 2] += 1);
        for start in &mut starts[2..] {
            total += *start;
            *start = total;
        }
        for &(key, item) in pairs {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
    }

    /// Has `append` add the list of each key in turn to the items so far.
    pub fn fill(&mut self, keys: usize, mut append: impl FnMut(usize, &mut Vec<T>)) {
        refill(&mut self.starts, keys + 2, 0);
        self.items.clear();
        for key in 0..keys {
            append(key, &mut self.items);
            self.starts[key + 1] = self.items.len() as u32;
        }
        self.starts[keys + 1] = self.items.len() as u32;
    }

    /// Keeps the items for which `keep(key, item)` holds, asking in order.
    pub fn retain(&mut self, mut keep: impl FnMut(u32, T) -> bool) {
        let (mut read, mut kept) = (0, 0);
        for (key, end) in self.starts[1..].iter_mut().enumerate() {
            for position in read..*end as usize {
                self.items[kept] = self.items[position];
                kept += usize::from(keep(key as u32, self.items[position]));
            }
            read = std::mem::replace(end, kept as u32) as usize;
        }
        self.items.truncate(kept);
    }

    /// Where the list of `key` lies among the items of all lists.
    pub fn positions(&self, key: usize) -> Range<usize> {
        span(self.starts[key], self.starts[key + 1])
    }

    /// The list of `key`, or nothing for a key past the last.
    pub fn get(&self, key: usize) -> &[T] {
        if key + 2 < self.starts.len() { &self[key] } else { &[] }
    }

    /// The number of items in all lists.
    pub fn total(&self) -> usize {
        self.items.len()
    }
}

impl<T: Copy> Index<usize> for Lists<T> {
    type Output = [T];
    fn index(&self, key: usize) -> &[T] {
        &self.items[self.positions(key)]
    }
}

/// Disjoint sets of the numbers `0..n`.
#[derive(Clone, Debug, Default)]
pub struct Partition {
    parent: Vec<u32>,
}

impl Partition {
    pub fn reset(&mut self, len: usize) {
        self.parent.clear();
        self.parent.extend(0..len as u32);
    }

    pub fn len(&self) -> usize {
        self.parent.len()
    }

    pub fn add(&mut self) -> u32 {
        let element = self.parent.len() as u32;
        self.parent.push(element);
        element
    }

    pub fn find(&mut self, mut element: u32) -> u32 {
        loop {
            let parent = self.parent[element as usize];
            if parent == element {
                return element;
            }
            let grandparent = self.parent[parent as usize];
            self.parent[element as usize] = grandparent;
            element = grandparent;
        }
    }

    /// Joins two sets under the representative of `keeper`.
    pub fn join(&mut self, keeper: u32, other: u32) {
        let (keeper, other) = (self.find(keeper), self.find(other));
        self.parent[other as usize] = keeper;
    }
}

/// Numbers keys from 0 in the order in which they are met, however sparse they are.
#[derive(Default)]
pub struct Numbering {
    /// For each key, its number plus one, or else zero.
    numbers: Vec<u32>,
    keys: Vec<usize>,
}

impl Numbering {
    pub fn clear(&mut self) {
        self.keys.drain(..).for_each(|key| self.numbers[key] = 0);
    }

    pub fn len(&self) -> u32 {
        self.keys.len() as u32
    }

    #[inline]
    pub fn number(&mut self, key: usize) -> u32 {
        match self.numbers.get(key) {
            None | Some(0) => self.add(key),
            Some(&number) => number - 1,
        }
    }

    fn add(&mut self, key: usize) -> u32 {
        self.numbers.resize(self.numbers.len().max(key + 1), 0);
        self.keys.push(key);
        self.numbers[key] = self.len();
        self.len() - 1
    }
}
