//! One round of Chaitin-Briggs on a given graph: coalesce, simplify, select.

use crate::analysis::Interference;
use crate::buffers::{Lists, Partition};
use crate::target::{Reg, RegSet};

const NONE: u32 = u32::MAX;
/// Merging stops at this many edges, so that one long range costs no more than many short ones.
const MERGE_LIMIT: u32 = 400;

/// What the allocator knows about a node.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub allowed: RegSet,
    pub hint: RegSet,
    /// What spilling it would cost; infinite for the temporaries of spill code.
    pub cost: f32,
}

#[derive(Clone, Copy)]
struct Node {
    candidate: Candidate,
    degree: u32,
    edges: u32,
    /// The members of a merged node form a ring.
    next_member: u32,
    seen: u32,
    is_removed: bool,
    colour: Option<Reg>,
}

impl Node {
    fn is_easy(&self) -> bool {
        (self.degree as usize) < self.candidate.allowed.len()
    }
}

#[derive(Default)]
pub struct Colouring {
    nodes: Vec<Node>,
    merged: Partition,
    stamp: u32,
    adjacent: Vec<u32>,
    easy: Vec<u32>,
    by_cheapness: Vec<(f32, u32)>,
    stack: Vec<u32>,
}

impl Colouring {
    /// A node without a candidate takes no part. `copies` are tried in order, and `partners`
    /// lists them by variable.
    pub fn colour(
        &mut self,
        graph: &Interference,
        candidates: impl ExactSizeIterator<Item = Option<Candidate>>,
        copies: &[(u32, u32)],
        partners: &Lists<u32>,
    ) {
        self.merged.reset(candidates.len());
        self.stamp = 0;
        self.nodes.clear();
        self.nodes.extend(candidates.zip(0..).map(|(candidate, id)| {
            let degree = graph.neighbours(id).len() as u32;
            let absent = Candidate { allowed: RegSet::EMPTY, hint: RegSet::EMPTY, cost: 0.0 };
            Node {
                candidate: candidate.unwrap_or(absent),
                degree,
                edges: degree,
                next_member: id,
                seen: NONE,
                is_removed: candidate.is_none(),
                colour: None,
            }
        }));
        copies.iter().for_each(|&(a, b)| self.coalesce(graph, a, b));
        self.simplify(graph);
        while let Some(node) = self.stack.pop() {
            self.select(graph, node, partners);
        }
    }

    pub fn colour_of(&mut self, node: u32) -> Option<Reg> {
        self.nodes[self.merged.find(node) as usize].colour
    }

    pub fn representative(&mut self, node: u32) -> u32 {
        self.merged.find(node)
    }

    /// Appends the merged nodes next to `node` to `adjacent`, each once.
    #[inline]
    fn find_adjacent(&mut self, graph: &Interference, node: u32) {
        self.stamp += 1;
        let mut member = node;
        loop {
            for &other in graph.neighbours(member) {
                let other = self.merged.find(other);
                if std::mem::replace(&mut self.nodes[other as usize].seen, self.stamp) != self.stamp
                {
                    self.adjacent.push(other);
                }
            }
            member = self.nodes[member as usize].next_member;
            if member == node {
                return;
            }
        }
    }

    /// Merges two nodes if Briggs's test says that the result can still be coloured.
    fn coalesce(&mut self, graph: &Interference, a: u32, b: u32) {
        let (a, b) = (self.merged.find(a), self.merged.find(b));
        let (first, second) = (self.nodes[a as usize], self.nodes[b as usize]);
        if a == b
            || first.is_removed
            || second.is_removed
            || first.edges + second.edges > MERGE_LIMIT
        {
            return;
        }
        self.adjacent.clear();
        self.find_adjacent(graph, a);
        if self.nodes[b as usize].seen == self.stamp {
            return;
        }
        let of_a = self.adjacent.len();
        self.find_adjacent(graph, b);
        let is_shared = |nodes: &[Node], other: u32| nodes[other as usize].seen == self.stamp;
        let only_a = self.adjacent[..of_a].iter().filter(|&&other| !is_shared(&self.nodes, other));
        let neighbours = only_a.chain(&self.adjacent[of_a..]);
        let allowed = first.candidate.allowed & second.candidate.allowed;
        if neighbours.clone().filter(|&&other| !self.nodes[other as usize].is_easy()).count()
            >= allowed.len()
        {
            return;
        }
        let degree = neighbours.count() as u32;
        for &other in &self.adjacent[..of_a] {
            if is_shared(&self.nodes, other) {
                self.nodes[other as usize].degree -= 1;
            }
        }
        let (hint, cost) = (
            first.candidate.hint | second.candidate.hint,
            first.candidate.cost + second.candidate.cost,
        );
        let (candidate, edges) =
            (Candidate { allowed, hint, cost }, first.edges + second.edges + 1);
        self.nodes[a as usize] =
            Node { candidate, degree, edges, next_member: second.next_member, ..first };
        self.nodes[b as usize] =
            Node { next_member: first.next_member, is_removed: true, ..second };
        self.merged.join(a, b);
    }

    /// Stacks the nodes: those with a colour to spare, and when there is none, the cheapest.
    fn simplify(&mut self, graph: &Interference) {
        self.by_cheapness.clear();
        for (node, id) in self.nodes.iter().zip(0..).filter(|(node, _)| !node.is_removed) {
            if node.is_easy() {
                self.easy.push(id);
            } else {
                self.by_cheapness.push((node.candidate.cost / (node.degree + 1) as f32, id));
            }
        }
        self.by_cheapness
            .sort_unstable_by_key(|&(cost, id)| std::cmp::Reverse((cost.to_bits(), id)));
        while let Some(node) = self.easy.pop().or_else(|| Some(self.by_cheapness.pop()?.1)) {
            if std::mem::replace(&mut self.nodes[node as usize].is_removed, true) {
                continue;
            }
            self.stack.push(node);
            self.adjacent.clear();
            self.find_adjacent(graph, node);
            for &id in &self.adjacent {
                let other = &mut self.nodes[id as usize];
                other.degree = other.degree.saturating_sub(1);
                if !other.is_removed && other.degree as usize + 1 == other.candidate.allowed.len() {
                    self.easy.push(id);
                }
            }
        }
    }

    fn select(&mut self, graph: &Interference, node: u32, partners: &Lists<u32>) {
        let Candidate { allowed: mut free, hint, .. } = self.nodes[node as usize].candidate;
        let (mut member, mut of_partners) = (node, RegSet::EMPTY);
        loop {
            free -= graph
                .neighbours(member)
                .iter()
                .filter_map(|&other| self.colour_of(other))
                .collect::<RegSet>();
            of_partners |= partners
                .get(member as usize)
                .iter()
                .filter_map(|&other| self.colour_of(other))
                .collect::<RegSet>();
            member = self.nodes[member as usize].next_member;
            if member == node {
                break;
            }
        }
        self.nodes[node as usize].colour = super::choose(free, [of_partners, hint]);
    }
}
