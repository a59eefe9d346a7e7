//! Cuts somebody's code into pieces, each of which is a block of the source or lies on an edge.
//!
//! A compiler tidies its code, and this undoes that. What comes out is only a claim.
//!
//! | The compiler has | So here |
//! |---|---|
//! | cut a block in two | the halves are one piece, without the jump |
//! | joined two blocks | they are two pieces, and the first gets its jump back |
//! | dropped an empty block, or jumped past it | the edge gets a piece that only jumps |
//!
//! A jump that comes back stands right after another instruction, where it can destroy nothing.

use super::error::CodeError;
use super::statements::Statements;
use crate::ir::{Block, Function, Inst, Op, Reach};
use rustc_hash::FxHashMap;

/// One instruction of a piece.
#[derive(Clone, Copy)]
pub enum Item {
    /// Theirs, and the source's that it stands for.
    Written(Inst, Option<Inst>),
    /// A jump of the source that their code lacks, and their statement nearest to it.
    Restored { jump: Inst, near: Inst },
}

pub struct Piece {
    pub origin: Option<Block>,
    /// Their block in which it ends, or whose edge it lies on.
    pub written: Block,
    pub items: Vec<Item>,
    /// Positions among the pieces.
    pub successors: Vec<usize>,
}

struct Aligner<'a> {
    statements: &'a Statements<'a>,
    source: &'a Function,
    theirs: &'a Function,
    labelled: FxHashMap<String, Block>,
    /// For each of their blocks, the number of edges into it.
    entries: Vec<u32>,
    pieces: Vec<Piece>,
    /// For each of their blocks, the piece that it begins or is part of.
    piece_of: Vec<Option<usize>>,
    /// Pieces that are still to be read, each with the first of their blocks in it.
    pending: Vec<(usize, Block)>,
}

/// The pieces in the order of the text. The first is the entry.
pub fn align(statements: &Statements) -> Result<Vec<Piece>, CodeError> {
    let (source, theirs) = (statements.source, statements.theirs);
    let labels = source.blocks().map(|block| (source.label(block).into_owned(), block));
    let mut aligner = Aligner {
        statements,
        source,
        theirs,
        labelled: labels.filter(|it| !it.0.is_empty()).collect(),
        entries: vec![0; theirs.block_count()],
        pieces: Vec::new(),
        piece_of: vec![None; theirs.block_count()],
        pending: Vec::new(),
    };
    theirs.targets.iter().for_each(|target| aligner.entries[target.index()] += 1);
    aligner.arrive(Function::ENTRY, Some(Function::ENTRY));
    while let Some((piece, block)) = aligner.pending.pop() {
        aligner.read(piece, block)?;
    }
    aligner.restore_empty_blocks();
    aligner.add_unreachable();
    Ok(in_text_order(aligner.pieces))
}

impl<'a> Aligner<'a> {
    fn add_piece(&mut self, origin: Option<Block>, written: Block) -> usize {
        let (items, successors) = Default::default();
        self.pieces.push(Piece { origin, written, items, successors });
        self.pieces.len() - 1
    }

    fn named(&self, block: Block) -> Option<Block> {
        self.labelled.get(&*self.theirs.label(block)).copied()
    }

    /// What code must run of a block of the source, next last.
    fn duties(&self, block: Block) -> Vec<Inst> {
        self.source.insts(block).rev().filter(|&it| self.statements.must_run(it)).collect()
    }

    fn is_empty(&self, block: Block) -> bool {
        let first = self.source.insts(block).find(|&it| self.statements.must_run(it));
        first.is_some_and(|first| self.source.is_plain_jump(first))
    }

    /// A block of the source, and those that it leads to by plain jumps.
    fn ahead(&self, first: Block) -> impl Iterator<Item = Block> + use<'a> {
        let source = self.source;
        let next = move |&block: &Block| {
            source.is_plain_jump(source.terminator(block)).then(|| source.successors(block)[0])
        };
        std::iter::successors(Some(first), next).take(source.block_count())
    }

    /// The piece that begins with their block, where the source goes on with `expected`.
    fn arrive(&mut self, first: Block, expected: Option<Block>) -> usize {
        let (piece, mut is_new) = self.piece_at(first, expected);
        // An added block hands on what the source expects.
        let (mut last, mut block) = (piece, first);
        while is_new
            && self.pieces[last].origin.is_none()
            && let &[next] = self.theirs.successors(block)
        {
            let previous = last;
            (last, is_new) = self.piece_at(next, expected);
            self.pieces[previous].successors.push(last);
            block = next;
        }
        piece
    }

    /// Also tells whether the piece is new.
    fn piece_at(&mut self, block: Block, expected: Option<Block>) -> (usize, bool) {
        if let Some(known) = self.piece_of[block.index()] {
            return (known, false);
        }
        let piece = self.add_piece(self.origin_of(block, expected), block);
        self.piece_of[block.index()] = Some(piece);
        self.pending.push((piece, block));
        (piece, true)
    }

    fn origin_of(&self, block: Block, expected: Option<Block>) -> Option<Block> {
        let ahead = || expected.into_iter().flat_map(|first| self.ahead(first));
        match self.named(block) {
            _ if block == Function::ENTRY => Some(Function::ENTRY),
            Some(named) if !ahead().any(|it| it == named) => Some(named),
            None if self.statements.only_moves(block) => None,
            named => ahead().find(|&it| Some(it) == named || !self.is_empty(it)),
        }
    }

    /// The block that is the second half of this one, if the jump to it is not the source's.
    fn second_half(&self, block: Block, origin: Block, duties: &[Inst]) -> Option<Block> {
        let &[next] = self.theirs.successors(block) else { return None };
        let is_unfinished = duties.last().is_some_and(|&it| self.source.op(it) != Op::Jump);
        let belongs = self.named(next).map_or(is_unfinished, |named| named == origin);
        let is_plain = self.theirs.is_plain_jump(self.theirs.terminator(block));
        (belongs && is_plain && self.entries[next.index()] == 1).then_some(next)
    }

    /// The block of the source that begins with their statement, if only jumps stand before it.
    fn joined_block(&self, origin: Block, duties: &[Inst], inst: Inst) -> Option<Block> {
        let only_jumps = matches!(duties, &[jump] if self.source.is_plain_jump(jump));
        if !only_jumps || self.statements.is_added(inst) || self.theirs.is_plain_jump(inst) {
            return None;
        }
        let next = self.ahead(origin).skip(1).find(|&it| !self.is_empty(it))?;
        self.statements.is_like(inst, *self.duties(next).last()?).then_some(next)
    }

    fn read(&mut self, mut piece: usize, mut block: Block) -> Result<(), CodeError> {
        let mut origin = self.pieces[piece].origin;
        let mut duties = origin.map(|origin| self.duties(origin)).unwrap_or_default();
        let mut insts = self.theirs.insts(block);
        while let Some(inst) = insts.next() {
            if inst == self.theirs.terminator(block)
                && let Some(next) = origin.and_then(|it| self.second_half(block, it, &duties))
            {
                (block, insts) = (next, self.theirs.insts(next));
                (self.piece_of[next.index()], self.pieces[piece].written) = (Some(piece), next);
                continue;
            }
            if let Some(next) = origin.and_then(|it| self.joined_block(it, &duties, inst)) {
                piece = self.cut(piece, Item::Restored { jump: duties[0], near: inst }, next);
                (origin, duties) = (Some(next), self.duties(next));
            }
            if self.statements.does_something(inst) {
                let claim = self.statements.claim(inst, origin.is_some(), &mut duties)?;
                self.pieces[piece].items.push(Item::Written(inst, claim));
            }
        }
        if self.pieces[piece].successors.is_empty() {
            let expected = origin.map_or(&[][..], |origin| self.source.successors(origin));
            for (position, &next) in self.theirs.successors(block).iter().enumerate() {
                let next = self.arrive(next, expected.get(position).copied());
                self.pieces[piece].successors.push(next);
            }
        }
        Ok(())
    }

    /// Ends a piece with a jump after its last instruction, and hands the moves to a new one.
    fn cut(&mut self, piece: usize, jump: Item, origin: Block) -> usize {
        let second = self.add_piece(Some(origin), self.pieces[piece].written);
        let items = &mut self.pieces[piece].items;
        let last = items.iter().rposition(|it| matches!(it, Item::Written(_, Some(_))));
        let moves = items.split_off(last.map_or(0, |last| last + 1));
        items.push(jump);
        self.pieces[piece].successors.push(second);
        self.pieces[second].items = moves;
        second
    }

    /// For each piece, the block of the source that it is, or that its jumps end at.
    fn destinations(&self) -> Vec<Option<Block>> {
        let mut ends: Vec<Option<Block>> = self.pieces.iter().map(|piece| piece.origin).collect();
        let mut is_done: Vec<bool> = ends.iter().map(Option::is_some).collect();
        for mut piece in 0..ends.len() {
            let mut chain = Vec::new();
            while !std::mem::replace(&mut is_done[piece], true) {
                chain.push(piece);
                piece = self.pieces[piece].successors.first().copied().unwrap_or(piece);
            }
            chain.into_iter().for_each(|link| ends[link] = ends[piece]);
        }
        ends
    }

    fn restore_empty_blocks(&mut self) {
        let (destinations, mut restored) = (self.destinations(), FxHashMap::default());
        for from in 0..destinations.len() {
            let Some(origin) = self.pieces[from].origin else { continue };
            let (written, edges) =
                (self.pieces[from].written, self.pieces[from].successors.clone());
            let edges = edges.into_iter().zip(self.source.successors(origin));
            for (position, (to, &expected)) in edges.enumerate() {
                let is_passed = |it: &Block| {
                    Some(*it) != destinations[to] && !restored.contains_key(&(*it, to))
                };
                let passed: Vec<Block> = self.ahead(expected).take_while(is_passed).collect();
                let end = self.ahead(expected).nth(passed.len());
                let Some(end) = end.filter(|_| passed.iter().all(|&it| self.is_empty(it))) else {
                    continue;
                };
                let mut next = restored.get(&(end, to)).copied().unwrap_or(to);
                for &block in passed.iter().rev() {
                    let piece = self.add_piece(Some(block), written);
                    let (jump, near) =
                        (self.source.terminator(block), self.theirs.terminator(written));
                    self.pieces[piece].items.push(Item::Restored { jump, near });
                    self.pieces[piece].successors.push(next);
                    restored.insert((block, to), piece);
                    next = piece;
                }
                self.pieces[from].successors[position] = next;
            }
        }
    }

    /// They are not judged, so nothing in them is matched.
    fn add_unreachable(&mut self) {
        let reach = Reach::of(self.theirs);
        let blocks: Vec<Block> = self.theirs.blocks().filter(|&it| !reach.has(it)).collect();
        for &block in &blocks {
            self.piece_of[block.index()] = Some(self.add_piece(self.named(block), block));
        }
        for (block, piece) in blocks.iter().rev().zip(self.pieces.iter_mut().rev()) {
            let insts = self.theirs.insts(*block).filter(|&it| self.statements.does_something(it));
            piece.items.extend(insts.map(|inst| Item::Written(inst, None)));
            let successors = self.theirs.successors(*block).iter();
            piece.successors.extend(successors.filter_map(|to| self.piece_of[to.index()]));
        }
    }
}

fn in_text_order(pieces: Vec<Piece>) -> Vec<Piece> {
    let mut numbered: Vec<(usize, Piece)> = pieces.into_iter().enumerate().collect();
    numbered.sort_by_key(|(number, piece)| (*number > 0, piece.written));
    let mut positions = vec![0; numbered.len()];
    numbered.iter().enumerate().for_each(|(position, it)| positions[it.0] = position);
    let renumber = |(_, mut piece): (usize, Piece)| {
        piece.successors.iter_mut().for_each(|next| *next = positions[*next]);
        piece
    };
    numbered.into_iter().map(renumber).collect()
}
