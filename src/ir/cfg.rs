//! One depth-first search of a function: what is reachable, in which order, and the back edges.

use super::function::Function;
use super::ids::Block;
use crate::buffers::{Lists, refill};

const UNSEEN: u32 = u32::MAX;

/// The source of an edge, and the edge's position among that block's successors.
#[derive(Clone, Copy, Debug)]
pub struct Incoming {
    pub from: Block,
    pub successor: u32,
}

#[derive(Clone, Default)]
pub struct Cfg {
    /// The reachable blocks, each after its successors but for back edges.
    pub postorder: Vec<Block>,
    /// When the search entered each block, and the last block that it entered below it.
    subtrees: Vec<(u32, u32)>,
    incoming: Lists<Incoming>,
    edges: Vec<(u32, Incoming)>,
    stack: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn compute(&mut self, function: &Function) {
        self.postorder.clear();
        self.edges.clear();
        refill(&mut self.subtrees, function.block_count(), (UNSEEN, 0));
        let mut entered = 0;
        self.subtrees[0].0 = 0;
        self.stack.push((Function::ENTRY, 0));
        while let Some((from, successor)) = self.stack.last_mut() {
            let Some(&to) = function.successors(*from).get(*successor as usize) else {
                self.subtrees[from.index()].1 = entered;
                self.postorder.push(*from);
                self.stack.pop();
                continue;
            };
            self.edges.push((to.raw(), Incoming { from: *from, successor: *successor }));
            *successor += 1;
            if !self.is_reachable(to) {
                entered += 1;
                self.subtrees[to.index()].0 = entered;
                self.stack.push((to, 0));
            }
        }
        self.incoming.group(function.block_count(), &self.edges);
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.subtrees[block.index()].0 != UNSEEN
    }

    /// The reachable blocks in layout order.
    pub fn layout(&self) -> impl DoubleEndedIterator<Item = Block> {
        (0..self.subtrees.len()).map(Block::new).filter(|&block| self.is_reachable(block))
    }

    /// The edges into a block from reachable blocks.
    pub fn incoming(&self, block: Block) -> &[Incoming] {
        &self.incoming[block.index()]
    }

    /// Forgets the edges into blocks for which `keep(edge, block)` does not hold.
    pub fn retain_incoming(&mut self, keep: impl Fn(Incoming, Block) -> bool) {
        self.incoming.retain(|to, edge| keep(edge, Block::from_raw(to)));
    }

    /// Whether the search reached `block` through `ancestor`, or the two are one.
    pub fn descends(&self, block: Block, ancestor: Block) -> bool {
        let (first, last) = self.subtrees[ancestor.index()];
        (first..=last).contains(&self.subtrees[block.index()].0)
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.descends(from, to)
    }
}
