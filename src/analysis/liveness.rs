//! Static liveness: which variables some path reads before it writes them.
//!
//! The equations are solved by block, 64 variables at a time, and only over the blocks where one
//! of those is live. The work thus follows the size of the answer, not blocks times variables.

use super::Cfg;
use crate::buffers::{Lists, refill};
use crate::ir::{Block, Function, Var};
use std::collections::VecDeque;
use std::ops::Range;

/// What one block does to the variables of one word.
#[derive(Clone, Copy, Default)]
struct Effect {
    block: Block,
    /// Read before any def in the block.
    read: u64,
    defined: u64,
}

#[derive(Clone, Copy, Default)]
struct Words {
    live_in: u64,
    defined: u64,
    queued: bool,
}

#[derive(Default)]
pub struct Liveness {
    live_in: Lists<Var>,
    /// By word, in postorder.
    effects: Vec<(u32, Effect)>,
    /// For each word, its last position in `effects`.
    latest: Vec<usize>,
    by_word: Lists<Effect>,
    words: Vec<Words>,
    queue: VecDeque<Block>,
    reached: Vec<Block>,
    /// By block: a word, and its variables that are live in.
    found: Vec<(u32, (u32, u64))>,
    by_block: Lists<(u32, u64)>,
}

impl Liveness {
    /// Whether more than `most` pairs of a block and a variable are live. It stops once it knows.
    pub fn exceeds(function: &Function, most: usize) -> bool {
        if function.block_count().saturating_mul(function.var_count()) <= most {
            return false;
        }
        let (mut cfg, mut liveness) = (Cfg::default(), Self::default());
        cfg.compute(function);
        let mut count = 0;
        liveness.prepare(function, &cfg).any(|word| {
            liveness.solve(word, &cfg);
            let found = liveness.found.drain(..);
            count += found.map(|(_, (_, bits))| bits.count_ones() as usize).sum::<usize>();
            count > most
        })
    }

    /// Returns the words to solve.
    fn prepare(&mut self, function: &Function, cfg: &Cfg) -> Range<usize> {
        let word_count = function.var_count().div_ceil(64);
        refill(&mut self.latest, word_count, usize::MAX);
        self.effects.clear();
        cfg.postorder.iter().for_each(|&block| self.find_effects(function, block));
        self.by_word.group(word_count, &self.effects);
        refill(&mut self.words, function.block_count(), Words::default());
        self.found.clear();
        0..word_count
    }

    pub fn compute(&mut self, function: &Function, cfg: &Cfg) {
        self.prepare(function, cfg).for_each(|word| self.solve(word, cfg));
        self.by_block.group(function.block_count(), &self.found);
        self.live_in.fill(function.block_count(), |block, vars| {
            for &(word, mut bits) in &self.by_block[block] {
                while bits != 0 {
                    vars.push(Var::from_raw(64 * word + bits.trailing_zeros()));
                    bits &= bits - 1;
                }
            }
        });
    }

    fn find_effects(&mut self, function: &Function, block: Block) {
        let first = self.effects.len();
        let mut mention = |var: Var, is_def: bool| {
            let latest = &mut self.latest[var.index() / 64];
            if !(first..self.effects.len()).contains(latest) {
                *latest = self.effects.len();
                self.effects.push((var.raw() / 64, Effect { block, read: 0, defined: 0 }));
            }
            let (effect, bit) = (&mut self.effects[*latest].1, 1 << (var.raw() % 64));
            if is_def {
                effect.defined |= bit;
            } else {
                effect.read |= bit & !effect.defined;
            }
        };
        for inst in function.insts(block) {
            for read in function.uses(inst) {
                mention(read.var, false);
            }
            function.defs(inst).iter().for_each(|def| mention(def.var, true));
        }
    }

    fn solve(&mut self, word: usize, cfg: &Cfg) {
        let mut make_live = |words: &mut Words, queue: &mut VecDeque<Block>, block, bits| {
            if words.live_in == 0 {
                self.reached.push(block);
            }
            words.live_in |= bits;
            if !std::mem::replace(&mut words.queued, true) {
                queue.push_back(block);
            }
        };
        for &Effect { block, read, defined } in &self.by_word[word] {
            self.words[block.index()].defined = defined;
            if read != 0 {
                make_live(&mut self.words[block.index()], &mut self.queue, block, read);
            }
        }
        while let Some(block) = self.queue.pop_front() {
            self.words[block.index()].queued = false;
            let live_in = self.words[block.index()].live_in;
            for &edge in cfg.incoming(block) {
                let words = &mut self.words[edge.from.index()];
                let new = live_in & !words.defined & !words.live_in;
                if new != 0 {
                    make_live(words, &mut self.queue, edge.from, new);
                }
            }
        }
        for block in self.reached.drain(..) {
            let bits = std::mem::take(&mut self.words[block.index()].live_in);
            self.found.push((block.raw(), (word as u32, bits)));
        }
        self.by_word[word].iter().for_each(|effect| self.words[effect.block.index()].defined = 0);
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
