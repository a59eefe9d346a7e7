//! The nesting of loops. A loop is named by its header, the target of its back edges.

use super::Cfg;
use crate::buffers::{Partition, refill};
use crate::ir::{Block, Function};

#[derive(Default)]
pub struct Loops {
    /// For a header this is the loop around its own.
    enclosing: Vec<Option<Block>>,
    is_header: Vec<bool>,
    depth: Vec<u32>,
    /// Whether some loop can be entered other than through its header.
    pub irreducible: bool,
    collapsed: Partition,
    pending: Vec<Block>,
}

impl Loops {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        let count = function.block_count();
        refill(&mut self.enclosing, count, None);
        refill(&mut self.is_header, count, false);
        refill(&mut self.depth, count, 0);
        self.collapsed.reset(count);
        self.irreducible = false;
        // Inner loops come first and collapse into their headers, so each block is claimed once.
        for &header in &cfg.postorder {
            let sources = |block| cfg.incoming(block).iter().map(|edge| edge.from);
            self.pending.extend(sources(header).filter(|&from| cfg.is_back_edge(from, header)));
            self.is_header[header.index()] = !self.pending.is_empty();
            while let Some(block) = self.pending.pop() {
                let block = Block::from_raw(self.collapsed.find(block.raw()));
                if !cfg.descends(block, header) {
                    self.irreducible = true;
                } else if block != header {
                    self.enclosing[block.index()] = Some(header);
                    self.collapsed.join(header.raw(), block.raw());
                    self.pending.extend(sources(block));
                }
            }
        }
        for &block in cfg.postorder.iter().rev() {
            let outside =
                self.enclosing[block.index()].map_or(0, |header| self.depth[header.index()]);
            self.depth[block.index()] = outside + u32::from(self.is_header[block.index()]);
        }
    }

    /// The innermost loop that a block belongs to.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        if self.is_header[block.index()] { Some(block) } else { self.enclosing[block.index()] }
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.depth[block.index()]
    }
}
