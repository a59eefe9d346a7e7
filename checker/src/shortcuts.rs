//! Lets a need pass many regions at once, if none of them writes its cells. Without this, n values
//! that are live across n joins would make n² needs.
//!
//! Regions go by their ranks here. A *window* is a run of ranks that control can enter only through
//! its first. Every path to a region in it therefore passes the start of that first one, and stays
//! inside from there on. If nothing in the window writes a need's cells, the need holds at any
//! region of it exactly if it holds at the first.

use crate::graph::Graph;
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Clone, Copy)]
struct Window {
    first: u32,
    last: u32,
}

impl Window {
    fn and(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

#[derive(Clone, Copy)]
struct Shortcut {
    /// The smallest window that has the region, and not as its first.
    near: Window,
    /// That of `near.first` is joined to it, and so on, `length` windows in all. The lengths are
    /// those of skew binary numbers, so that any chain is a logarithmic number of these.
    far: Window,
    length: u32,
}

#[derive(Default)]
pub struct Shortcuts(Vec<Shortcut>);

impl Shortcuts {
    pub fn fill(&mut self, graph: &Graph) {
        let all = &mut self.0;
        all.clear();
        // A window must have the predecessors of all that it has but its first. This pass sees to
        // that for lower ranks, and the next for higher ones. Both step over finished windows.
        for (&region, rank) in graph.order.iter().zip(0..) {
            let ranks = graph.entrances(region).map(|it| graph.regions[it.1.from as usize].rank);
            let alone = |rank| Window { first: rank, last: rank };
            let mut near = ranks.map(alone).fold(alone(rank), Window::and);
            let mut lower = rank.saturating_sub(1);
            while lower > near.first {
                near = near.and(all[lower as usize].near);
                lower = all[lower as usize].near.first;
            }
            all.push(Shortcut { near, far: near, length: rank.min(1) });
        }
        for rank in (1..all.len()).rev() {
            let (mut near, mut higher) = (all[rank].near, rank + 1);
            while higher <= near.last as usize {
                near = near.and(all[higher].near);
                higher = all[higher].near.last as usize + 1;
            }
            (all[rank].near, all[rank].far) = (near, near);
        }
        for rank in 1..all.len() {
            let next = all[all[rank].near.first as usize];
            let last = all[next.far.first as usize];
            if next.length == last.length {
                all[rank].far = all[rank].near.and(next.far).and(last.far);
                all[rank].length = 1 + next.length + last.length;
            }
        }
    }

    /// The lowest rank to which windows within `quiet` lead back from this one.
    #[inline]
    pub fn farthest(&self, mut rank: u32, quiet: Range<u32>) -> u32 {
        let fits = |it: &Window| quiet.start <= it.first && it.last < quiet.end;
        while rank > 0
            && let Shortcut { near, far, .. } = self.0[rank as usize]
            && fits(&near)
        {
            rank = if fits(&far) { far.first } else { near.first };
        }
        rank
    }
}
