//! The rename table and the edge-copy table that a split function amounts to.
//!
//! Both are read off the split function, so they serve for anybody's split, right or wrong. A name
//! stands for the variable that the source has in its place, or else for what it is copied from or to.

use super::phrase::Word;
use crate::analysis::Analysis;
use crate::buffers::Lists;
use crate::ir::{Block, Function, Inst, Op, Operand, Var};
use serde::Serialize;
use std::borrow::Cow;
use std::collections::VecDeque;

#[derive(Serialize)]
pub struct Renaming<'a> {
    /// Only the blocks and the variables that have a new name.
    pub(super) renames: Vec<BlockNames<'a>>,
    pub(super) edge_copies: Vec<EdgeCopy<'a>>,
    pub(super) block_copies: Vec<BlockCopy<'a>>,
    #[serde(skip)]
    split: &'a Function,
    /// For each variable of the split function.
    #[serde(skip)]
    stands_for: Vec<Option<Var>>,
}

#[derive(Serialize)]
pub struct BlockNames<'a> {
    pub block: Cow<'a, str>,
    pub names: Vec<Rename<'a>>,
}

#[derive(Serialize)]
pub struct Rename<'a> {
    pub variable: Word<'a>,
    pub name: Word<'a>,
}

#[derive(Serialize)]
pub struct ParallelCopy<'a> {
    pub destinations: Vec<Word<'a>>,
    pub sources: Vec<Word<'a>>,
}

#[derive(Serialize)]
pub struct EdgeCopy<'a> {
    pub from: Cow<'a, str>,
    pub to: Cow<'a, str>,
    pub adapter: Cow<'a, str>,
    /// How often the runs took the edge.
    pub taken: Option<u64>,
    #[serde(flatten)]
    pub copy: ParallelCopy<'a>,
}

/// A copy that the split added within one of the source's blocks.
#[derive(Serialize)]
pub struct BlockCopy<'a> {
    pub block: Cow<'a, str>,
    /// The source's next instruction, counted from 0 as in a split point.
    pub before: usize,
    #[serde(flatten)]
    pub copy: ParallelCopy<'a>,
}

/// An edge of the source as the split function has it.
pub struct Lane {
    /// The block of the split function that it leaves, and the source's block that this is.
    pub block: Block,
    pub from: Block,
    pub successor: usize,
    pub adapters: Vec<Block>,
    /// `None` if the adapters of a wrong split lead to none of the source's blocks.
    pub to: Option<Block>,
}

pub fn lanes(split: &Function) -> Vec<Lane> {
    let (mut lanes, mut last_lane) = (Vec::new(), vec![usize::MAX; split.block_count()]);
    for block in split.blocks() {
        let Some(from) = split.block_origin(block) else { continue };
        for (successor, &first) in split.successors(block).iter().enumerate() {
            let (mut adapters, mut next) = (Vec::new(), Some(first));
            while let Some(adapter) = next.filter(|&it| split.block_origin(it).is_none()) {
                if std::mem::replace(&mut last_lane[adapter.index()], lanes.len()) == lanes.len() {
                    break;
                }
                adapters.push(adapter);
                next = split.successors(adapter).first().copied();
            }
            let to = next.and_then(|it| split.block_origin(it));
            lanes.push(Lane { block, from, successor, adapters, to });
        }
    }
    lanes
}

impl<'a> Renaming<'a> {
    /// `analysis` is the split function's, and `edge_counts` go by the source's edges.
    pub fn of(
        source: &'a Function,
        split: &'a Function,
        analysis: &Analysis,
        edge_counts: Option<&[u64]>,
    ) -> Self {
        let mut matching = Matching::of(source, split);
        matching.spread_over_copies();
        let Matching { origins, stands_for, .. } = matching;
        let (renames, edge_copies, block_copies) = Default::default();
        let mut tables = Self { renames, edge_copies, block_copies, split, stands_for };
        for block in analysis.cfg.layout() {
            if let Some(origin) = split.block_origin(block) {
                tables.add_block(source, (block, origin), analysis, &origins);
            }
        }
        for Lane { from, successor, adapters, to, .. } in lanes(split) {
            let edge = source.edges(from).nth(successor);
            for adapter in adapters {
                for inst in split.insts(adapter).filter(|&inst| split.op(inst) == Op::Copy) {
                    tables.edge_copies.push(EdgeCopy {
                        from: source.block_name(from),
                        to: to.map_or("(nowhere)".into(), |to| source.block_name(to)),
                        adapter: split.block_name(adapter),
                        taken: edge_counts.zip(edge).map(|(counts, edge)| counts[edge]),
                        copy: tables.copy(inst),
                    });
                }
            }
        }
        tables
    }

    pub(super) fn stands_for(&self, name: Var) -> Option<Var> {
        self.stands_for[name.index()]
    }

    pub(super) fn word(&self, name: Var) -> Word<'a> {
        Word { text: self.split.var_name(name), var: self.stands_for(name) }
    }

    fn copy(&self, inst: Inst) -> ParallelCopy<'a> {
        let words = |operands: &[Operand]| operands.iter().map(|it| self.word(it.var)).collect();
        let (defs, uses) = (self.split.defs(inst), self.split.uses(inst));
        ParallelCopy { destinations: words(defs), sources: words(uses) }
    }

    fn add_block(
        &mut self,
        source: &'a Function,
        (block, origin): (Block, Block),
        analysis: &Analysis,
        origins: &[Option<Inst>],
    ) {
        let (split, mut before) = (self.split, 0);
        let guess = |it: &Self, name: Var| Some((it.stands_for(name)?, name));
        let live_in = analysis.liveness.live_in(block).iter();
        let mut pairs: Vec<_> = live_in.filter_map(|&name| guess(self, name)).collect();
        for inst in split.insts(block) {
            let names = split.operands(inst).iter().map(|operand| operand.var);
            match origins[inst.index()] {
                Some(twin) => {
                    pairs.extend(source.operands(twin).iter().map(|it| it.var).zip(names));
                    let first = source.first_inst(origin).index().max(1);
                    before = (twin.index() + 1).saturating_sub(first);
                }
                None if split.op(inst) == Op::Copy => {
                    pairs.extend(names.filter_map(|name| guess(self, name)));
                    let (block, copy) = (source.block_name(origin), self.copy(inst));
                    self.block_copies.push(BlockCopy { block, before, copy });
                }
                None => {}
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        pairs.retain(|&(var, name)| source.var_name(var) != split.var_name(name));
        let rename = |(var, name)| Rename {
            variable: Word::of(source, var),
            name: Word { text: split.var_name(name), var: Some(var) },
        };
        if !pairs.is_empty() {
            let names = pairs.into_iter().map(rename).collect();
            self.renames.push(BlockNames { block: source.block_name(origin), names });
        }
    }
}

/// Which of the source's instructions and variables those of a split function are.
struct Matching<'a> {
    source: &'a Function,
    split: &'a Function,
    origins: Vec<Option<Inst>>,
    stands_for: Vec<Option<Var>>,
}

impl<'a> Matching<'a> {
    fn of(source: &'a Function, split: &'a Function) -> Self {
        let (origins, stands_for) = (vec![None; split.inst_count()], vec![None; split.var_count()]);
        let mut matching = Self { source, split, origins, stands_for };
        let mut is_claimed = vec![false; source.inst_count()];
        for inst in split.all_insts() {
            if let Some(origin) = split.origin(inst) {
                matching.pair(inst, origin);
                is_claimed[origin.index()] = true;
            }
        }
        // In a split that was read from text, the source's own copies and constants have no origin.
        for block in split.blocks() {
            let Some(origin) = split.block_origin(block) else { continue };
            let mut next = source.first_inst(origin);
            for inst in split.insts(block) {
                let is_open = is_claimed.get(next.index()) == Some(&false);
                if is_open && split.origin(inst).is_none() && matching.fits(inst, next) {
                    matching.pair(inst, next);
                }
                next = matching.origins[inst.index()].map_or(next, |twin| twin + 1);
            }
        }
        matching
    }

    fn operand_pairs(&self, inst: Inst, twin: Inst) -> impl Iterator<Item = (Var, Var)> + use<'a> {
        let pairs = self.split.operands(inst).iter().zip(self.source.operands(twin));
        pairs.map(|(name, var)| (name.var, var.var))
    }

    fn pair(&mut self, inst: Inst, twin: Inst) {
        self.origins[inst.index()] = Some(twin);
        for (name, var) in self.operand_pairs(inst, twin) {
            self.stands_for[name.index()].get_or_insert(var);
        }
    }

    fn fits(&self, inst: Inst, twin: Inst) -> bool {
        let agrees = |(name, var): (Var, Var)| self.stands_for[name.index()].unwrap_or(var) == var;
        self.split.op(inst) == self.source.op(twin)
            && self.split.operands(inst).len() == self.source.operands(twin).len()
            && self.operand_pairs(inst, twin).all(agrees)
    }

    /// Forwards first: a name that is only carried along holds what it was given.
    fn spread_over_copies(&mut self) {
        let split = self.split;
        let is_added = |inst: &Inst| self.origins[inst.index()].is_none();
        let copies = split.all_insts().filter(is_added).filter(|&inst| split.op(inst) == Op::Copy);
        let mut links: Vec<(u32, Var)> = copies
            .flat_map(|inst| split.uses(inst).iter().zip(split.defs(inst)))
            .map(|(read, def)| (read.var.raw(), def.var))
            .collect();
        for _direction in 0..2 {
            let mut onward = Lists::default();
            onward.group(split.var_count(), &links);
            let mut known: VecDeque<Var> =
                split.vars().filter(|name| self.stands_for[name.index()].is_some()).collect();
            while let Some(name) = known.pop_front() {
                for &other in &onward[name.index()] {
                    if self.stands_for[other.index()].is_none() {
                        self.stands_for[other.index()] = self.stands_for[name.index()];
                        known.push_back(other);
                    }
                }
            }
            links.iter_mut().for_each(|link| *link = (link.1.raw(), Var::from_raw(link.0)));
        }
    }
}
