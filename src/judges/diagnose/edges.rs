//! Looks for the edge that should have handed the value on.

use super::trail::Trail;
use crate::ir::{Block, Function, Var};
use crate::judges::check::{Claim, Prover};
use crate::judges::forced::{Crossing, Effect, Reading, Token};
use crate::target::Loc;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many of the last edges are asked about. Each answer costs a proof.
const SEARCHED_EDGES: usize = 16;

/// A copy that an edge lacks.
#[derive(Clone, Copy, Debug)]
pub struct MissingCopy {
    pub edge: Crossing,
    pub var: Var,
    pub to: Loc,
    /// Where the value still is on that edge, if anywhere.
    pub from: Option<Loc>,
}

pub struct Edges<'a> {
    pub claim: Claim<'a>,
    pub trail: &'a Trail<'a>,
    pub prover: &'a mut Prover,
    /// No edge before this time is to blame, since the carriers had the value until then.
    pub since: u32,
}

impl Edges<'_> {
    fn missing_copy(&self, edge: Crossing) -> MissingCopy {
        let (var, to) = (self.trail.name_at(edge.time), self.trail.carrier_at(edge.time));
        MissingCopy { edge, var, to, from: self.trail.holders(edge.time).max() }
    }

    fn another_edge_delivers(&mut self, MissingCopy { edge, var, to, .. }: MissingCopy) -> bool {
        self.prover.another_edge_delivers(self.claim, edge.code_to, edge.code_from, to, var)
    }

    /// The copies that the last edges lack, latest first.
    fn last_copies(&self) -> Vec<MissingCopy> {
        let edges = self.trail.crossings().iter().rev().take_while(|edge| edge.time > self.since);
        edges.take(SEARCHED_EDGES).map(|&edge| self.missing_copy(edge)).collect()
    }

    /// An edge whose target gets the value over another edge, where this one does not bring it.
    pub fn at_a_join(&mut self) -> Option<MissingCopy> {
        let targets = &self.claim.code.targets;
        let is_join = |block: u32| targets.iter().filter(|&&to| to == block).nth(1).is_some();
        let mut joins = self.last_copies().into_iter().filter(|copy| is_join(copy.edge.code_to));
        joins.find(|&copy| self.another_edge_delivers(copy))
    }

    /// The last edge at which the value is still somewhere.
    pub fn last_chance(&self) -> Option<MissingCopy> {
        self.last_copies().into_iter().find(|copy| copy.from.is_some())
    }

    /// The edge out of the first block that the value is live through and that never mentions it.
    pub fn after_passing_through(&self) -> Option<MissingCopy> {
        let mut tried = FxHashSet::default();
        let passed = self.trail.crossings().windows(2).find(|pair| {
            let (block, var) = (pair[0].to, self.trail.name_at(pair[0].time));
            pair[1].time > self.since
                && tried.insert((block, var))
                && self.claim.function.block_operands(block).iter().all(|it| it.var != var)
        });
        passed.map(|pair| self.missing_copy(pair[1]))
    }

    /// A back edge that does not renew a location which was right on entering the loop.
    pub fn stale_back_edge(&mut self) -> Option<MissingCopy> {
        let (trail, back_edges) = (self.trail, back_edges(self.claim.function));
        // For each header, when the path entered its loop and when it last came round.
        let (mut arrivals, mut asked) = (FxHashMap::default(), FxHashSet::default());
        let stale = trail.history.crossings.iter().copied().find(|&edge| {
            if !back_edges.contains(&(edge.from, edge.to)) {
                arrivals.insert(edge.to, [edge.time; 2]);
                return false;
            }
            let earlier = arrivals.get(&edge.to).copied();
            arrivals.insert(edge.to, [earlier.map_or(edge.time, |times| times[0]), edge.time]);
            match earlier {
                _ if edge.time < trail.birth().max(self.since) => false,
                Some(times) => times.into_iter().any(|time| self.went_stale(edge, time)),
                // The path entered this loop from the side, so the header's own way in must tell.
                None => {
                    asked.insert(edge.to) && self.another_edge_delivers(self.missing_copy(edge))
                }
            }
        });
        stale.map(|edge| self.missing_copy(edge))
    }

    /// Whether the carrier was right when the path came to the header at `earlier`, and the back
    /// edge has not renewed it.
    fn went_stale(&self, edge: Crossing, earlier: u32) -> bool {
        let Trail { history, reading: Reading { expected, found, .. }, .. } = *self.trail;
        let (loc, var) = (self.trail.carrier_at(edge.time), self.trail.name_at(edge.time));
        // A constant that is loaded after the edge stands for a location that always holds it.
        let is_reloaded = (self.trail.root().filled_by)
            .is_some_and(|write| write.effect == Effect::Constant && write.time > edge.time);
        let held = if is_reloaded { found } else { history.held(loc, earlier) };
        let entered_with = history.value(var, earlier);
        if entered_with == expected || (held != entered_with && entered_with != Token::Nothing) {
            return false;
        }
        let assignments = history.assignments_before(var, edge.time).iter().rev();
        found == held
            || assignments.take_while(|it| it.time > earlier).any(|it| it.token == found)
            || self.trail.holders(edge.time).next().is_some()
    }
}

/// The edges that lead to a block still open in a depth-first search.
pub fn back_edges(function: &Function) -> FxHashSet<(Block, Block)> {
    let (mut seen, mut open) =
        (vec![false; function.block_count()], vec![false; function.block_count()]);
    let (mut found, mut stack) = (FxHashSet::default(), vec![(Function::ENTRY, 0)]);
    while let Some((block, taken)) = stack.pop() {
        let next = function.successors(block).get(taken);
        (seen[block.index()], open[block.index()]) = (true, next.is_some());
        let Some(&next) = next else { continue };
        stack.push((block, taken + 1));
        if open[next.index()] {
            found.insert((block, next));
        } else if !seen[next.index()] {
            stack.push((next, 0));
        }
    }
    found
}
