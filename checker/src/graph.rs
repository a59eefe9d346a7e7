//! What the walk leaves behind: regions, the exits between them, and what each cell holds there.
//!
//! A *region* is a tree of code that begins at the entry or at a join, and ends at further joins.

use crate::state::Value;
use crate::table::{Table, refill};
use crate::walk::Point;
use alloc::vec::Vec;
use core::ops::Range;

/// The region that begins at the function's entry. Nothing leads into it.
pub const ENTRY: u32 = 0;
/// Ends a list that is linked by numbers.
pub const END: u32 = u32::MAX;

/// The turns form a tree, which holds a way from the entry to everything that was walked.
#[derive(Clone, Copy)]
pub struct Turn {
    pub previous: u32,
    /// The choice at a branch, or `None` to cross a join.
    pub choice: Option<u32>,
}

pub struct Region {
    /// The turn that begins it.
    pub turn: u32,
    pub exits: Range<u32>,
    /// The newest exit into it.
    entrance: u32,
    /// Its place in `Graph::order`.
    pub rank: u32,
}

pub struct Exit {
    pub from: u32,
    to: u32,
    /// The last turn on the way to it.
    pub turn: u32,
    older_entrance: u32,
    /// Where the cells differ from the region's previous exit, or else from its start.
    pub writes: Range<u32>,
}

#[derive(Default)]
pub struct Graph {
    pub turns: Vec<Turn>,
    pub starts: Table<Point>,
    pub regions: Vec<Region>,
    pub exits: Vec<Exit>,
    pub writes: Vec<(u32, Value)>,
    /// The regions in reverse postorder, so that each but the entry follows a predecessor.
    pub order: Vec<u32>,
    /// For each cell, the last of `writes` that is to it.
    newest_writes: Vec<u32>,
    /// Regions on the path of the search for that order, each with its next exit.
    search: Vec<(u32, u32)>,
}

impl Graph {
    /// Leaves only the entry.
    pub fn reset(&mut self, cells: u32) {
        self.turns.clear();
        self.starts.clear();
        self.regions.clear();
        self.exits.clear();
        self.writes.clear();
        refill(&mut self.newest_writes, cells as usize, END);
        // No join is at this point, so a loop to the first block gets a region of its own.
        self.region_at(Point(END, END), END);
    }

    pub fn records(&self) -> usize {
        self.turns.len() + self.exits.len() + self.writes.len()
    }

    pub fn add_turn(&mut self, previous: u32, choice: Option<u32>) -> u32 {
        self.turns.push(Turn { previous, choice });
        self.turns.len() as u32 - 1
    }

    fn region_at(&mut self, start: Point, previous_turn: u32) -> u32 {
        let (region, is_new) = self.starts.insert(start);
        if is_new {
            let turn = self.add_turn(previous_turn, None);
            self.regions.push(Region { turn, exits: 0..0, entrance: END, rank: END });
        }
        region
    }

    /// `cells` include all that may differ from the region's previous exit, or else from its start.
    pub fn add_exit(
        &mut self,
        from: u32,
        join: Point,
        turn: u32,
        cells: impl Iterator<Item = (u32, Value)>,
    ) {
        let (number, first_write) = (self.exits.len() as u32, self.writes.len() as u32);
        let exits = &mut self.regions[from as usize].exits;
        *exits = if exits.start == exits.end { number } else { exits.start }..number + 1;
        let first_exit = self.exits.get(exits.start as usize);
        let own_writes = first_exit.map_or(first_write, |exit| exit.writes.start)..END;
        cells.for_each(|(cell, value)| {
            let newest = &mut self.newest_writes[cell as usize];
            let is_own = own_writes.contains(newest);
            if value != if is_own { self.writes[*newest as usize].1 } else { Value::start(cell) } {
                *newest = self.writes.len() as u32;
                self.writes.push((cell, value));
            }
        });
        let (to, writes) = (self.region_at(join, turn), first_write..self.writes.len() as u32);
        let older_entrance = core::mem::replace(&mut self.regions[to as usize].entrance, number);
        self.exits.push(Exit { from, to, turn, older_entrance, writes });
    }

    /// The exits into a region, with their numbers.
    #[inline]
    pub fn entrances(&self, region: u32) -> impl Iterator<Item = (u32, &Exit)> {
        let get = |number: u32| Some((number, self.exits.get(number as usize)?));
        let newest = get(self.regions[region as usize].entrance);
        core::iter::successors(newest, move |(_, exit)| get(exit.older_entrance))
    }

    /// Fills `order`, and ranks the regions.
    pub fn sort(&mut self) {
        self.order.clear();
        self.search.push((ENTRY, 0));
        while let Some((region, exit)) = self.search.last_mut() {
            if *exit == self.regions[*region as usize].exits.end {
                self.order.push(*region);
                self.search.pop();
                continue;
            }
            let to = self.exits[*exit as usize].to;
            *exit += 1;
            let next = &mut self.regions[to as usize];
            if core::mem::replace(&mut next.rank, 0) == END {
                self.search.push((to, next.exits.start));
            }
        }
        self.order.reverse();
        for (&region, rank) in self.order.iter().zip(0..) {
            self.regions[region as usize].rank = rank;
        }
    }
}
