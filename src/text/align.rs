//! Follows somebody's code beside the source, and cuts it into pieces, each of which is a block of
//! the source or lies on an edge. That undoes a compiler's tidying. What comes out is only a claim.
//!
//! | The compiler has | So here |
//! |---|---|
//! | cut a block in two | a piece goes on through the jump |
//! | joined two blocks | the first piece gets its jump back, and the second begins in mid-block |
//! | dropped an empty block, or jumped past it | a piece has only that block's jump |
//!
//! Labels serve only to tell an empty block from an added one, and to name an edge that is wrong.

use super::claims::{Claims, Cursor};
use super::error::CodeError;
use crate::ir::{Block, Function, Inst, Op, Reach};
use rustc_hash::FxHashMap;

/// Code that several blocks of the source share is read once for each.
const MOST_READINGS: usize = 16;
const SPARE_ITEMS: usize = 100_000;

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
    /// Their statement at which it begins.
    pub start: Inst,
    pub items: Vec<Item>,
    /// Positions among the pieces.
    pub successors: Vec<usize>,
}

struct Aligner<'a> {
    claims: &'a Claims<'a>,
    source: &'a Function,
    theirs: &'a Function,
    labelled: FxHashMap<String, Block>,
    /// From each of their statements, the first that is neither added nor a plain jump.
    next_real: Vec<Option<usize>>,
    /// From each instruction of the source, the first that code must run and that is no jump.
    next_duty: Vec<Option<usize>>,
    /// From each block of the source, the first that does not end in a jump.
    last_of_chain: Vec<Option<usize>>,
    pieces: Vec<Piece>,
    /// By its start, the block of the source that it is or leads to, and whether it is that block.
    known: FxHashMap<(Inst, Block, bool), usize>,
    /// The pieces that are still to be read, each with that block.
    pending: Vec<(usize, Block)>,
}

/// For each of the numbers below `count`, where `next` leads in the end; `None` if round a loop.
fn ends(count: usize, next: impl Fn(usize) -> Option<usize>) -> Vec<Option<usize>> {
    let (mut ends, mut is_seen, mut chain) = (vec![None; count], vec![false; count], Vec::new());
    for mut at in 0..count {
        while !std::mem::replace(&mut is_seen[at], true) {
            chain.push(at);
            match next(at) {
                Some(next) => at = next,
                None => ends[at] = Some(at),
            }
        }
        chain.drain(..).for_each(|link| ends[link] = ends[at]);
    }
    ends
}

/// For each instruction, the first from there on that `is_passed` does not hold of, through jumps.
fn next_stops(function: &Function, is_passed: impl Fn(Inst) -> bool) -> Vec<Option<usize>> {
    ends(function.inst_count(), |at| {
        let inst = Inst::new(at);
        is_passed(inst).then(|| match function.op(inst) {
            Op::Jump => {
                function.first_inst(function.successors(function.block_of(inst))[0]).index()
            }
            _ => at + 1,
        })
    })
}

/// The pieces in the order of the text. The first is the entry.
pub fn align(claims: &Claims) -> Result<Vec<Piece>, CodeError> {
    let (source, theirs) = (claims.source, claims.written.theirs);
    let labels = source.blocks().map(|block| (source.label(block).into_owned(), block));
    let jump_target = |block| {
        let block = Block::new(block);
        (source.op(source.terminator(block)) == Op::Jump)
            .then(|| source.successors(block)[0].index())
    };
    let mut aligner = Aligner {
        claims,
        source,
        theirs,
        labelled: labels.filter(|it| !it.0.is_empty()).collect(),
        next_real: next_stops(theirs, |it| claims.is_added(it) || is_jump(theirs, it)),
        next_duty: next_stops(source, |it| !claims.must_run(it) || source.op(it) == Op::Jump),
        last_of_chain: ends(source.block_count(), jump_target),
        pieces: Vec::new(),
        known: FxHashMap::default(),
        pending: Vec::new(),
    };
    aligner.piece(Function::PROLOGUE, Function::ENTRY, true);
    let mut room = SPARE_ITEMS + MOST_READINGS * (source.inst_count() + theirs.inst_count());
    while let Some((piece, block)) = aligner.pending.pop() {
        aligner.read(piece, block)?;
        let Piece { start, items, .. } = &aligner.pieces[piece];
        let message =
            "this is past the limit of 16 blocks of the source that share one of the code";
        room =
            room.checked_sub(items.len()).ok_or_else(|| claims.written.error(*start, message))?;
    }
    aligner.add_unreachable();
    Ok(in_text_order(aligner.pieces))
}

fn is_jump(function: &Function, inst: Inst) -> bool {
    function.is_plain_jump(inst) && function.successors(function.block_of(inst)).len() == 1
}

impl Aligner<'_> {
    /// The block of the source whose label stands right before their statement.
    fn named(&self, inst: Inst) -> Option<Block> {
        let block =
            Some(self.theirs.block_of(inst)).filter(|&it| self.theirs.first_inst(it) == inst)?;
        self.labelled.get(&*self.theirs.label(block)).copied()
    }

    /// Whether the next real statement from theirs on is like the next duty from the source's on.
    fn goes_on_alike(&self, theirs: Inst, of_source: Inst) -> bool {
        let next = self.next_real[theirs.index()].zip(self.next_duty[of_source.index()]);
        next.is_some_and(|(real, duty)| self.claims.is_like(Inst::new(real), Inst::new(duty)))
    }

    fn piece(&mut self, start: Inst, block: Block, is_that_block: bool) -> usize {
        *self.known.entry((start, block, is_that_block)).or_insert_with(|| {
            let (origin, items, successors) =
                (is_that_block.then_some(block), Vec::new(), Vec::new());
            self.pending.push((self.pieces.len(), block));
            self.pieces.push(Piece { origin, start, items, successors });
            self.pieces.len() - 1
        })
    }

    /// The piece that begins at their statement, where the source goes on with `expected`.
    fn enter(&mut self, start: Inst, expected: Block) -> usize {
        let leaves_its_block = |real| {
            real > self.theirs.terminator(self.theirs.block_of(start)).index()
                || real < start.index()
        };
        let only_moves = self.next_real[start.index()].is_some_and(leaves_its_block);
        let chain = |block: Block| self.last_of_chain[block.index()];
        match self.named(start) {
            Some(named) if named == expected => self.piece(start, expected, true),
            _ if only_moves => self.piece(start, expected, false),
            Some(named) if chain(named) != chain(expected) => self.piece(start, named, true),
            _ => self.piece(start, expected, true),
        }
    }

    fn read(&mut self, piece: usize, block: Block) -> Result<(), CodeError> {
        let (Piece { origin, start, .. }, mut items) = (&self.pieces[piece], Vec::new());
        let (start, mut inst) = (*start, *start);
        let mut cursor = Cursor::at_start(self.claims, block, origin.is_some());
        let successors = loop {
            let jump = cursor.duty.filter(|&duty| self.source.op(duty) == Op::Jump);
            if let Some(jump) = jump.filter(|&jump| self.lacks(jump, block, start, inst)) {
                items.push(Item::Restored { jump, near: inst });
                let next = if is_jump(self.theirs, inst) { self.targets(inst)[0] } else { inst };
                break vec![self.enter(next, self.source.successors(block)[0])];
            }
            let is_cut = |duty| jump.is_none() && self.goes_on_alike(inst, duty);
            if is_jump(self.theirs, inst) && cursor.duty.is_some_and(is_cut) {
                inst = self.targets(inst)[0];
                continue;
            }
            if self.claims.does_something(inst) {
                items.push(Item::Written(inst, self.claims.claim(inst, &mut cursor)?));
            }
            if self.theirs.op(inst).is_terminator() {
                break self.successors(piece, block, inst, cursor.duty.is_none());
            }
            inst += 1;
        };
        (self.pieces[piece].items, self.pieces[piece].successors) = (items, successors);
        Ok(())
    }

    /// Whether their code goes on at `inst` without the jump that is all that `block` has left.
    fn lacks(&self, jump: Inst, block: Block, start: Inst, inst: Inst) -> bool {
        if is_jump(self.theirs, inst) {
            return self.claims.written.is_added_jump(inst);
        }
        let is_passed_by = inst == start
            && inst != Function::PROLOGUE
            && self.named(start) != Some(block)
            && self.next_real[inst.index()].is_some();
        is_passed_by || (!self.claims.is_added(inst) && self.goes_on_alike(inst, jump))
    }

    /// The statements that their terminator leads to.
    fn targets(&self, terminator: Inst) -> Vec<Inst> {
        let blocks = self.theirs.successors(self.theirs.block_of(terminator));
        blocks.iter().map(|&block| self.theirs.first_inst(block)).collect()
    }

    /// A piece that does not end as the source does is wrong already, and leads nowhere else.
    fn successors(
        &mut self,
        piece: usize,
        block: Block,
        terminator: Inst,
        is_done: bool,
    ) -> Vec<usize> {
        let (targets, own) = (self.targets(terminator), [block]);
        let expected =
            if self.pieces[piece].origin.is_some() { self.source.successors(block) } else { &own };
        if !is_done || targets.len() != expected.len() {
            return vec![piece; targets.len()];
        }
        targets.into_iter().zip(expected).map(|(start, &next)| self.enter(start, next)).collect()
    }

    /// They are not judged, so nothing in them is matched.
    fn add_unreachable(&mut self) {
        let reach = Reach::of(self.theirs);
        for block in self.theirs.blocks().filter(|&block| !reach.has(block)) {
            let (start, insts) = (self.theirs.first_inst(block), self.theirs.insts(block));
            let items = insts.filter(|&it| self.claims.does_something(it));
            self.pieces.push(Piece {
                origin: self.named(start),
                start,
                items: items.map(|inst| Item::Written(inst, None)).collect(),
                successors: vec![self.pieces.len(); self.theirs.successors(block).len()],
            });
        }
    }
}

fn in_text_order(pieces: Vec<Piece>) -> Vec<Piece> {
    let mut numbered: Vec<(usize, Piece)> = pieces.into_iter().enumerate().collect();
    numbered.sort_by_key(|(_, piece)| piece.start);
    let mut positions = vec![0; numbered.len()];
    numbered.iter().enumerate().for_each(|(position, it)| positions[it.0] = position);
    let renumber = |(_, mut piece): (usize, Piece)| {
        piece.successors.iter_mut().for_each(|next| *next = positions[*next]);
        piece
    };
    numbered.into_iter().map(renumber).collect()
}
