//! The writes of a sorted graph, by cell: what a cell holds at an exit, and where nothing writes it.

use crate::graph::{END, Graph};
use crate::state::Value;
use crate::table::refill;
use alloc::vec::Vec;
use core::ops::Range;

/// From this exit on, in the region with this rank, the cell holds this value.
#[derive(Clone, Copy)]
struct Entry {
    rank: u32,
    exit: u32,
    value: Value,
}

#[derive(Default)]
pub struct History {
    /// By cell, rank and exit.
    entries: Vec<Entry>,
    /// Where the entries of each cell begin, and where those of the last end.
    starts: Vec<u32>,
}

impl History {
    /// A counting sort.
    pub fn fill(&mut self, graph: &Graph, cells: u32) {
        refill(&mut self.starts, cells as usize + 1, 0);
        graph.writes.iter().for_each(|&(cell, _)| self.starts[cell as usize] += 1);
        let mut end = 0;
        for count in &mut self.starts {
            end += *count;
            *count = end;
        }
        self.entries.resize(graph.writes.len(), Entry { rank: 0, exit: 0, value: Value::LOST });
        for region in graph.order.iter().rev().map(|&region| &graph.regions[region as usize]) {
            for exit in region.exits.clone().rev() {
                let Range { start, end } = graph.exits[exit as usize].writes;
                for &(cell, value) in &graph.writes[start as usize..end as usize] {
                    let start = &mut self.starts[cell as usize];
                    *start -= 1;
                    self.entries[*start as usize] = Entry { rank: region.rank, exit, value };
                }
            }
        }
    }

    #[inline]
    fn of(&self, cell: u32) -> &[Entry] {
        &self.entries[self.starts[cell as usize] as usize..self.starts[cell as usize + 1] as usize]
    }

    /// What a cell holds at an exit of the region with this rank, in terms of that region's start.
    #[inline]
    pub fn at_exit(&self, cell: u32, rank: u32, exit: u32) -> Value {
        let key = |rank, exit| u64::from(rank) << 32 | u64::from(exit);
        let entries = self.of(cell);
        let count = entries.partition_point(|it| key(it.rank, it.exit) <= key(rank, exit));
        let last = entries[..count].last().filter(|it| it.rank == rank);
        last.map_or(Value::start(cell), |it| it.value)
    }

    /// The ranks around this one whose regions leave the cell alone. They end at it if it does not.
    #[inline]
    pub fn quiet_ranks(&self, cell: u32, rank: u32) -> Range<u32> {
        let entries = self.of(cell);
        let (earlier, later) = entries.split_at(entries.partition_point(|it| it.rank < rank));
        earlier.last().map_or(0, |it| it.rank + 1)..later.first().map_or(END, |it| it.rank)
    }
}
