//! The interference graph of a split function, by the names of its variables.

use super::Renaming;
use super::parts::{ALLOWANCE, Parts};
use super::phrase::Word;
use crate::analysis::{Interference, LiveSet, Scope};
use serde::{Serialize, Serializer};

pub struct Graph<'a> {
    pub nodes: Vec<Word<'a>>,
    /// For each node, in ascending order.
    pub neighbours: Vec<Vec<u32>>,
}

impl<'a> Graph<'a> {
    /// `None` if it would be out of proportion to the function.
    pub fn of(parts: Parts<'a>, renaming: &Renaming<'a>) -> Option<Self> {
        const EDGES_PER_OPERAND: usize = 16;
        let Parts { case, split, split_analysis, .. } = parts;
        let share = ALLOWANCE / case.program.functions.len();
        if most_edges(parts) > share + EDGES_PER_OPERAND * split.operands.len() {
            return None;
        }
        let class = |var| case.machine.class_index(split.type_of(var)) as u8;
        let scope = Scope {
            classes: &split.vars().map(class).collect::<Vec<_>>(),
            included: &mut vec![true; split.var_count()],
            destroyed: &[],
            crowd: usize::MAX,
        };
        let mut interference = Interference::default();
        interference.build(split, split_analysis, scope);
        let sorted = |node| {
            let mut neighbours = interference.neighbours[node as usize].to_vec();
            neighbours.sort_unstable();
            neighbours
        };
        Some(Self {
            nodes: split.vars().map(|var| renaming.word(var)).collect(),
            neighbours: (0..split.var_count() as u32).map(sorted).collect(),
        })
    }

    /// The edges from a node to later ones.
    pub fn edges_from(&self, node: u32) -> impl Iterator<Item = (u32, u32)> {
        let later = self.neighbours[node as usize].iter().filter(move |&&other| other > node);
        later.map(move |&other| (node, other))
    }

    pub fn words(&self, nodes: &[u32]) -> Vec<Word<'a>> {
        nodes.iter().map(|&node| self.nodes[node as usize].clone()).collect()
    }
}

fn most_edges(Parts { split, split_analysis, .. }: Parts) -> usize {
    let (mut live, mut edges) = (LiveSet::default(), 0);
    for block in split_analysis.cfg.layout() {
        live.start_at_end(split, &split_analysis.liveness, block);
        for inst in split.insts(block).rev() {
            let defs = split.defs(inst).len();
            edges += defs * (live.members().len() + defs / 2);
            live.step_back(split, inst);
        }
    }
    edges
}

/// Each name with its neighbours.
impl Serialize for Graph<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .collect_map(self.nodes.iter().zip(self.neighbours.iter().map(|it| self.words(it))))
    }
}
