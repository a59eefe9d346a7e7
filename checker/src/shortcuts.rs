//! Lets a goal pass many regions at once, if none of them writes its cells. Without this, n values
//! that are live across n joins would make n² goals.
//!
//! Regions go by their ranks here. A *window* is a run of ranks that control can enter only through
//! its first. Every path to a region in it therefore passes the start of that first one, and stays
//! inside from there on. If nothing in the window writes a goal's cells, the goal holds at any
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;
    use crate::walk::Point;

    /// Mostly short edges forwards, so that there are long chains of windows.
    fn make_graph(random: &mut Random) -> Graph {
        let (mut graph, mut from) = (Graph::default(), 0);
        graph.reset(0);
        while from < graph.regions.len() {
            let place = if from == 0 { 0 } else { graph.starts.get(from as u32).0 as usize };
            for _ in 0..=random.below(3) {
                let to = match random.below(24) {
                    0 => random.below(40),
                    1..4 => place.saturating_sub(random.below(3)),
                    4..7 => place + 2,
                    _ => place + 1,
                };
                graph.add_exit(from as u32, Point(to.min(40) as u32, 0), 0, core::iter::empty());
            }
            from += 1;
        }
        graph.sort();
        graph
    }

    /// By the definition.
    fn smallest_window(graph: &Graph, rank: u32) -> (u32, u32) {
        let (mut first, mut last) = (rank - 1, rank);
        loop {
            let inside = (first + 1..=last).map(|it| graph.order[it as usize]);
            let mut outside = (inside.flat_map(|region| graph.entrances(region)))
                .map(|(_, exit)| graph.regions[exit.from as usize].rank)
                .filter(|it| !(first..=last).contains(it));
            let Some(other) = outside.next() else { return (first, last) };
            (first, last) = (first.min(other), last.max(other));
        }
    }

    #[test]
    fn go_as_far_as_one_window_after_another_does() {
        let (random, mut shortcuts, mut long_ones) = (&mut Random(1), Shortcuts::default(), 0);
        for _ in 0..500 {
            let graph = make_graph(random);
            shortcuts.fill(&graph);
            for start in 1..graph.order.len() {
                let quiet = random.below(start + 1) as u32..(start + random.below(30)) as u32;
                let (mut rank, mut windows) = (start as u32, 0);
                while rank > 0
                    && let (first, last) = smallest_window(&graph, rank)
                    && quiet.contains(&first)
                    && quiet.contains(&last)
                {
                    (rank, windows) = (first, windows + 1);
                }
                assert_eq!(shortcuts.farthest(start as u32, quiet), rank);
                long_ones += usize::from(windows > 6);
            }
        }
        assert!(long_ones > 100, "{long_ones}");
    }
}
