//! Which blocks a path from the entry comes to.

use super::function::Function;
use super::ids::Block;
use crate::buffers::refill;
use std::borrow::Borrow;

#[derive(Default)]
pub struct Reach {
    is_reached: Vec<bool>,
    pending: Vec<Block>,
}

impl Reach {
    pub fn of(function: &Function) -> Self {
        let mut reach = Self::default();
        reach.search(function.block_count(), |block| function.successors(block));
        reach
    }

    pub fn search<I: IntoIterator<Item: Borrow<Block>>>(
        &mut self,
        blocks: usize,
        successors: impl Fn(Block) -> I,
    ) {
        refill(&mut self.is_reached, blocks, false);
        self.pending.push(Function::ENTRY);
        while let Some(block) = self.pending.pop() {
            if !std::mem::replace(&mut self.is_reached[block.index()], true) {
                self.pending.extend(successors(block).into_iter().map(|it| *it.borrow()));
            }
        }
    }

    pub fn has(&self, block: Block) -> bool {
        self.is_reached[block.index()]
    }
}
