//! Cuts live ranges at the chosen points, and joins the pieces with real copies.
//!
//! A *piece* is a variable within one block, between two points. Pieces that meet over an edge
//! without a point are one name; at a point, a copy hands the value from one name to the next.

use super::{Handover, HandsOn, Layout, Point, Site};
use crate::analysis::{Analysis, LiveSet};
use crate::buffers::{Lists, Partition, refill};
use crate::ir::{Block, Function, Inst, Op, Var};
use crate::text::{FreshNames, label_stem};
use smallvec::SmallVec;
use std::ops::Range;

const NONE: u32 = u32::MAX;
/// Each costs an allocator some hundred bytes, and their number can be the square of the source's size.
const MOST_COPIES: usize = 1_000_000;
const COPIES_PER_INSTRUCTION: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("is past the limit of 1 million copies, and 8 for each instruction")]
pub struct TooManyCopies;

#[derive(Default)]
pub struct Cutter {
    pieces: Partition,
    /// The variable of each piece. The first pieces are the analysis's block entries.
    piece_vars: Vec<Var>,
    operand_pieces: Vec<u32>,
    /// For each variable, the block being cut if it has a piece there, and that piece.
    current: Vec<(Option<Block>, u32)>,
    is_cut: Vec<bool>,
    /// For each block, where the points on the edges into it lie among the job's.
    edge_points: Vec<Range<usize>>,
    /// The mark of the last site that named the variable.
    chosen_at: Vec<u32>,
    /// `(to, from)` pieces, keyed by edge, or by the number of edges plus an instruction.
    found: Vec<(u32, (u32, u32))>,
    copies: Lists<(u32, u32)>,
    live: LiveSet,
    piece_names: Vec<u32>,
    block_ids: Vec<Block>,
    pairs: Vec<(Var, Var)>,
    /// For each variable of the result: the source's variable, and the first block that has it.
    origins: Vec<(Var, Block)>,
}

/// What to split, and how.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub function: &'a Function,
    pub analysis: &'a Analysis,
    /// This function's points, sorted.
    pub points: &'a [Point],
    pub layout: Layout,
    pub seam: &'a [HandsOn],
}

impl Cutter {
    /// Writes the split function to `out`, without its unreachable blocks.
    pub fn split(&mut self, job: Job, out: &mut Function) -> Result<(), TooManyCopies> {
        let Job { function, analysis, .. } = job;
        self.pieces.reset(analysis.liveness.entry_count());
        self.piece_vars.clear();
        self.piece_vars
            .extend(function.blocks().flat_map(|block| analysis.liveness.live_in(block)));
        refill(&mut self.operand_pieces, function.operands.len(), NONE);
        refill(&mut self.current, function.var_count(), (None, NONE));
        refill(&mut self.chosen_at, function.var_count(), NONE);
        refill(
            &mut self.is_cut,
            function.var_count(),
            job.points.iter().any(|point| point.var.is_none()),
        );
        job.points
            .iter()
            .filter_map(|point| point.var)
            .for_each(|var| self.is_cut[var.index()] = true);
        self.found.clear();
        refill(&mut self.edge_points, function.block_count(), 0..0);
        let mut inside = job.points;
        while let Some((Point { site: Site::Edge { to, .. }, .. }, rest)) = inside.split_first() {
            let (known, position) =
                (&mut self.edge_points[to.index()], job.points.len() - inside.len());
            *known = if known.end == 0 { position } else { known.start }..position + 1;
            inside = rest;
        }
        for block in analysis.cfg.layout() {
            let mut take_before = |inst| {
                let count =
                    inside.iter().take_while(|point| point.site < Site::Before(inst)).count();
                inside.split_off(..count).unwrap_or_default()
            };
            take_before(function.first_inst(block));
            self.cut_edges(job, block)?;
            self.cut_block(job, block, take_before(function.terminator(block) + 1))?;
        }
        self.copies.group(function.targets.len() + function.inst_count(), &self.found);
        self.write(job, out);
        Ok(())
    }

    fn check_limit(&self, function: &Function) -> Result<(), TooManyCopies> {
        let most = MOST_COPIES + COPIES_PER_INSTRUCTION * function.inst_count();
        if self.found.len() > most { Err(TooManyCopies) } else { Ok(()) }
    }

    fn new_piece(&mut self, block: Block, var: Var) -> u32 {
        self.piece_vars.push(var);
        self.current[var.index()] = (Some(block), self.pieces.add());
        self.current[var.index()].1
    }

    #[inline]
    fn piece(&mut self, block: Block, var: Var) -> u32 {
        match self.current[var.index()] {
            (owner, piece) if owner == Some(block) => piece,
            _ => self.new_piece(block, var),
        }
    }

    /// Marks the variables that the points name, and tells whether one of them stands for all.
    fn choose(&mut self, points: &[Point], mark: u32) -> bool {
        points
            .iter()
            .filter_map(|point| point.var)
            .for_each(|var| self.chosen_at[var.index()] = mark);
        points.first().is_some_and(|point| point.var.is_none())
    }

    fn cut_edges(&mut self, job: Job, from: Block) -> Result<(), TooManyCopies> {
        let Job { function, analysis, .. } = job;
        for (successor, (edge, &to)) in
            function.edges(from).zip(function.successors(from)).enumerate()
        {
            let edge = edge as u32;
            let into = &job.points[self.edge_points[to.index()].clone()];
            let mut takes_all = false;
            for site in [None, Some(from)]
                .map(|from| Site::Edge { to, from })
                .iter()
                .filter(|_| !into.is_empty())
            {
                let rest = &into[into.partition_point(|point| point.site < *site)..];
                takes_all |= self.choose(
                    &rest[..rest.iter().take_while(|point| point.site == *site).count()],
                    edge,
                );
            }
            let live_in = analysis.liveness.entry_ids(to).zip(analysis.liveness.live_in(to));
            for (position, (entry, &var)) in live_in.enumerate() {
                let exit = self.piece(from, var);
                if !takes_all && self.chosen_at[var.index()] != edge {
                    self.pieces.join(entry as u32, exit);
                    continue;
                }
                let cfg = &analysis.cfg;
                let handover = Handover { function, cfg, from, successor, to, var, position };
                if job.seam.iter().all(|hands_on| hands_on(&handover)) {
                    self.found.push((edge, (entry as u32, exit)));
                }
            }
            self.check_limit(function)?;
        }
        Ok(())
    }

    /// `points` are those before its instructions.
    fn cut_block(
        &mut self,
        job: Job,
        block: Block,
        mut points: &[Point],
    ) -> Result<(), TooManyCopies> {
        let Job { function, analysis, .. } = job;
        if !points.is_empty() {
            self.live.start_at_end(function, &analysis.liveness, block);
        }
        let mut inst = function.terminator(block) + 1;
        let mut end = function.operand_ids(inst - 1).end;
        while let Some(&Point { site: site @ Site::Before(cut), .. }) = points.last() {
            while inst > cut {
                inst -= 1;
                self.live.step_back(function, inst);
            }
            end = self.assign_pieces(function, block, cut, end);
            let here;
            (points, here) = points.split_at(points.partition_point(|point| point.site < site));
            self.cut_before(function, block, cut, here);
            self.check_limit(function)?;
        }
        self.assign_pieces(function, block, function.first_inst(block), end);
        for (entry, &var) in
            analysis.liveness.entry_ids(block).zip(analysis.liveness.live_in(block))
        {
            let first = self.piece(block, var);
            self.pieces.join(entry as u32, first);
        }
        Ok(())
    }

    /// Gives the operands from those of `first` up to `end` their pieces, and returns their start.
    fn assign_pieces(
        &mut self,
        function: &Function,
        block: Block,
        first: Inst,
        end: usize,
    ) -> usize {
        let start = function.operand_ids(first).start;
        for id in start..end {
            self.operand_pieces[id] = self.piece(block, function.operands[id].var);
        }
        start
    }

    fn cut_before(&mut self, function: &Function, block: Block, inst: Inst, points: &[Point]) {
        let mut vars: SmallVec<[Var; 16]> = match points.first() {
            Some(Point { var: None, .. }) => self.live.members().into(),
            _ => points
                .iter()
                .filter_map(|point| point.var)
                .filter(|&var| self.live.contains(var))
                .collect(),
        };
        vars.sort_unstable();
        for var in vars {
            let later = self.piece(block, var);
            let earlier = self.new_piece(block, var);
            self.found.push((function.targets.len() as u32 + inst.raw(), (later, earlier)));
        }
    }

    /// The variable of `out` for a piece, which is first mentioned in `block` if it is new.
    #[inline]
    fn name(&mut self, function: &Function, piece: u32, block: Block, out: &mut Function) -> Var {
        let var = self.piece_vars[piece as usize];
        let key = match self.is_cut[var.index()] {
            true => self.pieces.find(piece) as usize,
            false => self.pieces.len() + var.index(),
        };
        if self.piece_names[key] == NONE {
            self.piece_names[key] = out.add_var(function.type_of(var)).raw();
            self.origins.push((var, block));
        }
        Var::from_raw(self.piece_names[key])
    }

    fn write_copy(
        &mut self,
        function: &Function,
        key: usize,
        (from, to): (Block, Block),
        out: &mut Function,
    ) {
        if self.copies[key].is_empty() {
            return;
        }
        self.pairs.clear();
        for position in 0..self.copies[key].len() {
            let (later, earlier) = self.copies[key][position];
            let source = self.name(function, earlier, from, out);
            let destination = self.name(function, later, to, out);
            self.pairs.push((destination, source));
        }
        let pairs = self.pairs.iter();
        out.push_plain(Op::Copy, pairs.clone().map(|pair| pair.0), pairs.map(|pair| pair.1));
    }

    fn write_adapters(&mut self, function: &Function, from: Block, out: &mut Function) {
        for edge in function.edges(from) {
            if !self.copies[edge].is_empty() {
                let to = function.targets[edge];
                self.write_copy(function, edge, (from, to), out);
                out.push_plain(Op::Jump, [], []);
                out.end_block(
                    [self.block_ids[to.index()]],
                    None,
                    function.is_cold(from) || function.is_cold(to),
                );
            }
        }
    }

    fn write(&mut self, job: Job, out: &mut Function) {
        let Job { function, analysis, layout, .. } = job;
        out.clear();
        out.result = function.result;
        self.origins.clear();
        refill(&mut self.piece_names, self.pieces.len() + function.var_count(), NONE);
        refill(&mut self.block_ids, function.block_count(), Function::ENTRY);
        let mut next_id = Function::ENTRY;
        for block in analysis.cfg.layout() {
            self.block_ids[block.index()] = next_id;
            let adapters = function.edges(block).filter(|&edge| !self.copies[edge].is_empty());
            next_id += 1 + if layout == Layout::InPlace { adapters.count() } else { 0 };
        }
        for block in analysis.cfg.layout() {
            for inst in function.insts(block) {
                self.write_copy(
                    function,
                    function.targets.len() + inst.index(),
                    (block, block),
                    out,
                );
                let first = out.operands.len();
                out.push_from(function, inst);
                for (position, id) in (first..).zip(function.operand_ids(inst)) {
                    out.operands[position].var =
                        self.name(function, self.operand_pieces[id], block, out);
                }
            }
            if layout == Layout::InPlace {
                next_id = self.block_ids[block.index()] + 1;
            }
            let target = |edge: usize| match self.copies[edge] {
                [] => self.block_ids[function.targets[edge].index()],
                _ => {
                    next_id += 1;
                    next_id - 1
                }
            };
            out.end_block(
                function.edges(block).map(target),
                function.block_origin(block),
                function.is_cold(block),
            );
            if layout == Layout::InPlace {
                self.write_adapters(function, block, out);
            }
        }
        if layout == Layout::AtEnd {
            analysis.cfg.layout().for_each(|block| self.write_adapters(function, block, out));
        }
    }

    /// Names that a person can read for the variables of the last result: `a_T` for `a` in T.
    pub fn var_names(&self, source: &Function) -> Vec<String> {
        let mut fresh = FreshNames::avoiding(source.vars().map(|var| source.var_name(var)));
        let name = |&(var, block): &(Var, Block)| match source.var_name(var) {
            name if self.is_cut[var.index()] => {
                fresh.take(format!("{name}_{}", label_stem(&source.label(block))))
            }
            name => name.into(),
        };
        self.origins.iter().map(name).collect()
    }
}
