//! Static liveness: which variables some path reads before it writes them.
//!
//! The equations are solved by block, 64 variables at a time, and only over the blocks where one
//! of those is live. The work thus follows the size of the answer, not blocks times variables.

use super::{Cfg, Rules};
use crate::buffers::{Lists, refill};
use crate::ir::{Block, Function, Inst, Var};
use std::collections::VecDeque;
use std::ops::Range;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Mention {
    block: Block,
    var: Var,
    is_def: bool,
}

#[derive(Clone, Copy, Default)]
struct Words {
    live_in: u64,
    defined: u64,
    queued: bool,
}

#[derive(Clone, Copy)]
struct VarState {
    /// The last block that mentioned it, and the last that defined it.
    mentioned_in: u32,
    defined_in: u32,
    /// Its position among the variables that are live into some block.
    global: u32,
}

#[derive(Default)]
pub struct Liveness {
    live_in: Lists<Var>,
    vars: Vec<VarState>,
    globals: Vec<Var>,
    mentions: Vec<(u32, Mention)>,
    by_word: Lists<Mention>,
    words: Vec<Words>,
    queue: VecDeque<Block>,
    reached: Vec<Block>,
    found: Vec<(u32, Var)>,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function, cfg: &Cfg, rules: &Rules) {
        self.find_mentions(function, cfg, rules);
        self.globals.clear();
        for (var, state) in
            function.vars().zip(&mut self.vars).filter(|(_, state)| state.global != NONE)
        {
            state.global = self.globals.len() as u32;
            self.globals.push(var);
        }
        self.mentions.retain_mut(|(word, mention)| {
            let global = self.vars[mention.var.index()].global;
            *word = global / 64;
            global != NONE
        });
        let word_count = self.globals.len().div_ceil(64);
        self.by_word.group(word_count, &self.mentions);
        refill(&mut self.words, function.block_count(), Words::default());
        self.found.clear();
        (0..word_count).for_each(|word| self.solve(word, cfg, rules));
        self.live_in.group(function.block_count(), &self.found);
    }

    /// Lists each block's defs, and the uses that come before any def, in postorder.
    fn find_mentions(&mut self, function: &Function, cfg: &Cfg, rules: &Rules) {
        refill(
            &mut self.vars,
            function.var_count(),
            VarState { mentioned_in: NONE, defined_in: NONE, global: NONE },
        );
        self.mentions.clear();
        for &block in &cfg.postorder {
            for inst in function.insts(block) {
                for &crate::ir::Operand { var, .. } in function.uses(inst) {
                    let state = &mut self.vars[var.index()];
                    if state.mentioned_in != block.raw() && (rules.is_read)(function, inst, var) {
                        (state.mentioned_in, state.global) = (block.raw(), 0);
                        self.mentions.push((0, Mention { block, var, is_def: false }));
                    }
                }
                for &crate::ir::Operand { var, .. } in function.defs(inst) {
                    let state = &mut self.vars[var.index()];
                    if state.defined_in != block.raw() {
                        (state.mentioned_in, state.defined_in) = (block.raw(), block.raw());
                        self.mentions.push((0, Mention { block, var, is_def: true }));
                    }
                }
            }
        }
    }

    fn solve(&mut self, word: usize, cfg: &Cfg, rules: &Rules) {
        let mut make_live = |words: &mut Words, queue: &mut VecDeque<Block>, block, bits| {
            if words.live_in == 0 {
                self.reached.push(block);
            }
            words.live_in |= bits;
            if !std::mem::replace(&mut words.queued, true) {
                queue.push_back(block);
            }
        };
        for &Mention { block, var, is_def } in &self.by_word[word] {
            let (words, bit) =
                (&mut self.words[block.index()], 1 << (self.vars[var.index()].global % 64));
            if is_def {
                words.defined |= bit;
            } else {
                make_live(words, &mut self.queue, block, bit);
            }
        }
        while let Some(block) = self.queue.pop_front() {
            self.words[block.index()].queued = false;
            let live_in = self.words[block.index()].live_in;
            for &edge in cfg.incoming(block) {
                let words = &mut self.words[edge.from.index()];
                let new = live_in & !words.defined & !words.live_in;
                if new != 0 && (rules.flows_against)(cfg, edge, block) {
                    make_live(words, &mut self.queue, edge.from, new);
                }
            }
        }
        for block in self.reached.drain(..) {
            let mut bits = std::mem::take(&mut self.words[block.index()].live_in);
            while bits != 0 {
                self.found
                    .push((block.raw(), self.globals[64 * word + bits.trailing_zeros() as usize]));
                bits &= bits - 1;
            }
        }
        self.by_word[word].iter().for_each(|mention| self.words[mention.block.index()].defined = 0);
    }

    /// In ascending order.
    pub fn live_in(&self, block: Block) -> &[Var] {
        &self.live_in[block.index()]
    }

    /// Numbers each pair of a block and a variable live into it, from 0 to `entry_count`.
    pub fn entry_ids(&self, block: Block) -> Range<usize> {
        self.live_in.positions(block.index())
    }

    pub fn entry_count(&self) -> usize {
        self.live_in.total()
    }

    /// A variable comes once for each successor that it is live into.
    pub fn live_out<'a>(
        &'a self,
        function: &'a Function,
        block: Block,
    ) -> impl Iterator<Item = Var> + 'a {
        function.successors(block).iter().flat_map(|&successor| self.live_in(successor)).copied()
    }
}

/// The variables live at one point, for walking a block backwards.
#[derive(Default)]
pub struct LiveSet {
    members: Vec<Var>,
    /// Trusted only where `members` agrees, so clearing the set costs nothing.
    positions: Vec<u32>,
}

impl LiveSet {
    pub fn clear(&mut self, function: &Function) {
        self.members.clear();
        if self.positions.len() < function.var_count() {
            self.positions.resize(function.var_count(), 0);
        }
    }

    pub fn start_at_end(&mut self, function: &Function, liveness: &Liveness, block: Block) {
        self.clear(function);
        liveness.live_out(function, block).for_each(|var| self.insert(var));
    }

    /// From what is live after `inst` to what is live before it.
    #[inline]
    pub fn step_back(&mut self, function: &Function, inst: Inst) {
        function.defs(inst).iter().for_each(|def| self.remove(def.var));
        function.uses(inst).iter().for_each(|read| self.insert(read.var));
    }

    #[inline]
    pub fn contains(&self, var: Var) -> bool {
        self.members.get(self.positions[var.index()] as usize) == Some(&var)
    }

    #[inline]
    pub fn insert(&mut self, var: Var) {
        if !self.contains(var) {
            self.positions[var.index()] = self.members.len() as u32;
            self.members.push(var);
        }
    }

    #[inline]
    pub fn remove(&mut self, var: Var) {
        if self.contains(var) {
            let position = self.positions[var.index()];
            self.members.swap_remove(position as usize);
            if let Some(moved) = self.members.get(position as usize) {
                self.positions[moved.index()] = position;
            }
        }
    }

    /// In no particular order.
    pub fn members(&self) -> &[Var] {
        &self.members
    }
}
