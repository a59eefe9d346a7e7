//! One round of Chaitin-Briggs on a given graph: coalesce, simplify, select.

use super::preference::choose;
use crate::buffers::{Lists, refill};
use crate::target::RegSet;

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

/// A graph to colour.
#[derive(Clone, Copy)]
pub struct Puzzle<'a> {
    pub neighbours: &'a Lists<u32>,
    /// The nodes that copies join, which are tried in order, and the same by node.
    pub copies: &'a [(u32, u32)],
    pub partners: &'a Lists<u32>,
}

#[derive(Clone, Copy)]
struct Node {
    candidate: Candidate,
    edges: u32,
    /// The members of a merged node form a ring.
    next_member: u32,
    is_removed: bool,
}

/// What a node's neighbours look at, apart from the rest so that it stays in the cache.
#[derive(Clone, Copy)]
struct Standing {
    /// The node that it is merged into, or itself.
    leader: u32,
    seen: u32,
    /// Its colours less its neighbours. Above 0, it is sure to get one.
    slack: i32,
}

#[derive(Default)]
pub struct Colouring {
    nodes: Vec<Node>,
    standings: Vec<Standing>,
    /// For each node its register, as a set of at most one.
    pub colours: Vec<RegSet>,
    stamp: u32,
    adjacent: Vec<u32>,
    /// The nodes that are sure to get a colour, and the others with the cheapest first.
    easy: Vec<u32>,
    hard: Vec<(f32, u32)>,
    stack: Vec<u32>,
}

fn members(nodes: &[Node], leader: u32) -> impl Iterator<Item = usize> {
    let next = move |&member: &usize| {
        Some(nodes[member].next_member as usize).filter(|&next| next != leader as usize)
    };
    std::iter::successors(Some(leader as usize), next)
}

impl Colouring {
    pub fn colour(&mut self, puzzle: Puzzle, candidates: &[Candidate]) {
        self.stamp = 0;
        self.nodes.clear();
        self.standings.clear();
        for (&candidate, id) in candidates.iter().zip(0..) {
            let edges = puzzle.neighbours.positions(id as usize).len() as u32;
            self.nodes.push(Node { candidate, edges, next_member: id, is_removed: false });
            let slack = candidate.allowed.len() as i32 - edges as i32;
            self.standings.push(Standing { leader: id, seen: 0, slack });
        }
        puzzle.copies.iter().for_each(|&(a, b)| self.coalesce(puzzle.neighbours, a, b));
        self.simplify(puzzle.neighbours);
        refill(&mut self.colours, candidates.len(), RegSet::EMPTY);
        while let Some(node) = self.stack.pop() {
            self.select(puzzle, node);
        }
    }

    pub fn leader(&self, node: u32) -> u32 {
        self.standings[node as usize].leader
    }

    /// Adds the merged nodes next to `node` to `adjacent`, each once, and stamps them as seen.
    fn list_adjacent(&mut self, neighbours: &Lists<u32>, node: u32) {
        self.stamp += 1;
        for member in members(&self.nodes, node) {
            for &other in &neighbours[member] {
                let leader = self.standings[other as usize].leader;
                let seen = &mut self.standings[leader as usize].seen;
                if std::mem::replace(seen, self.stamp) != self.stamp {
                    self.adjacent.push(leader);
                }
            }
        }
    }

    /// Merges two nodes if Briggs's test says that the result can still be coloured.
    fn coalesce(&mut self, neighbours: &Lists<u32>, a: u32, b: u32) {
        let (a, b) = (self.leader(a), self.leader(b));
        let (first, second) = (self.nodes[a as usize], self.nodes[b as usize]);
        if a == b || first.edges + second.edges > MERGE_LIMIT {
            return;
        }
        self.adjacent.clear();
        self.list_adjacent(neighbours, a);
        if self.standings[b as usize].seen == self.stamp {
            return;
        }
        let count = self.adjacent.len();
        self.list_adjacent(neighbours, b);
        let (of_a, of_b) = self.adjacent.split_at(count);
        let standing = |&other: &u32| self.standings[other as usize];
        let only_of_a = of_a.iter().map(standing).filter(|it| it.seen != self.stamp);
        let (mut degree, mut hard) = (0, 0);
        for other in only_of_a.chain(of_b.iter().map(standing)) {
            degree += 1;
            hard += usize::from(other.slack <= 0);
        }
        let allowed = first.candidate.allowed & second.candidate.allowed;
        if hard >= allowed.len() {
            return;
        }
        // A neighbour of both has one neighbour less.
        for &other in of_a {
            let standing = &mut self.standings[other as usize];
            standing.slack += i32::from(standing.seen == self.stamp);
        }
        members(&self.nodes, b).for_each(|member| self.standings[member].leader = a);
        self.standings[a as usize].slack = allowed.len() as i32 - degree;
        let (hint, cost) = (
            first.candidate.hint | second.candidate.hint,
            first.candidate.cost + second.candidate.cost,
        );
        let (candidate, edges) =
            (Candidate { allowed, hint, cost }, first.edges + second.edges + 1);
        self.nodes[a as usize] =
            Node { candidate, edges, next_member: second.next_member, is_removed: false };
        self.nodes[b as usize] =
            Node { next_member: first.next_member, is_removed: true, ..second };
    }

    /// Stacks the nodes: those with a colour to spare, and when there is none, the cheapest.
    fn simplify(&mut self, neighbours: &Lists<u32>) {
        self.hard.clear();
        for ((node, standing), id) in self.nodes.iter().zip(&self.standings).zip(0..) {
            let degree = node.candidate.allowed.len() as i32 - standing.slack;
            match (node.is_removed, standing.slack) {
                (true, _) => {}
                (_, 1..) => self.easy.push(id),
                _ => self.hard.push((node.candidate.cost / (degree + 1) as f32, id)),
            }
        }
        self.hard.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut given_up = 0..self.hard.len();
        while let Some(node) = self.easy.pop().or_else(|| Some(self.hard[given_up.next()?].1)) {
            if std::mem::replace(&mut self.nodes[node as usize].is_removed, true) {
                continue;
            }
            self.stack.push(node);
            self.adjacent.clear();
            self.list_adjacent(neighbours, node);
            for &other in &self.adjacent {
                let slack = &mut self.standings[other as usize].slack;
                *slack += 1;
                if *slack == 1 {
                    self.easy.push(other);
                }
            }
        }
    }

    fn select(&mut self, puzzle: Puzzle, node: u32) {
        let Candidate { allowed: mut free, hint, .. } = self.nodes[node as usize].candidate;
        let colours_of = |nodes: &[u32]| {
            nodes.iter().fold(RegSet::EMPTY, |all, &other| all | self.colours[other as usize])
        };
        let mut of_partners = RegSet::EMPTY;
        for member in members(&self.nodes, node) {
            free -= colours_of(&puzzle.neighbours[member]);
            of_partners |= colours_of(puzzle.partners.get(member));
        }
        let colour = choose(free, [of_partners, hint]).map_or(RegSet::EMPTY, RegSet::from);
        members(&self.nodes, node).for_each(|member| self.colours[member] = colour);
    }
}
