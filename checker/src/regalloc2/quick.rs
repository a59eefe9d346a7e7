//! Proves the usual allocation without stating it, which would cost several times as much.
//!
//! It never objects: whatever it does not prove goes to the general proof. Its tests hold it to
//! proving nothing that the general proof does not.
//!
//! Each block is read once, forwards. A use finds a def of the same block, or else leaves a goal:
//! a vreg must be in a cell at the block's start. Goals go back over each edge, where parameters
//! become arguments, and through that block's writes. None may reach the entry.
//!
//! A copy that an earlier run of a def left behind must not pass for the vreg. It cannot, because a
//! vreg has one def: a goal that gets past it also goes back along a path from the entry that has no
//! such def, and nothing else meets it.

use super::places::{CLASSES, Places, allocations, check_edit_positions, is_coherent};
use ::regalloc2::{
    Allocation, Block, Edit, Function, Inst, OperandKind, OperandPos, Output, PReg, ProgPoint,
    RegClass, VReg,
};
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

const NONE: u32 = u32::MAX;
/// Registers come first among the cells, and then slots.
const FIRST_SLOT: usize = 3 << PReg::MAX_BITS;
/// Steps for each instruction and edit. Beyond that the general proof, which skips, is cheaper.
const PATIENCE: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    /// What this cell held at the block's start.
    Start(u32),
    Def(VReg),
    Lost,
}

#[derive(Clone, Copy)]
struct Cell {
    held: Held,
    /// A block with goals here, and one of them.
    needed: (u32, VReg),
    /// Twice the last instruction that read it early, or one more than twice one that wrote it.
    touched: u32,
    /// The size of the slot with this name, or `NONE` if this is another part of one.
    size: u32,
}

/// The goals that one visit added to a block.
#[derive(Clone)]
struct Batch {
    goals: Range<u32>,
    /// Of the same block.
    older: u32,
}

struct Summary {
    newest_batch: u32,
    writes: Range<u32>,
    edges: Range<u32>,
    /// It only goes on to another block, whose goals it can share. Most split edges are so.
    is_idle: bool,
    /// An edge leads here from a block that is not an earlier one.
    is_returned_to: bool,
}

struct Edge<'a> {
    to: u32,
    arguments: &'a [VReg],
    /// The newest batch that has come back over it.
    carried: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Unseen,
    Inst,
    Parameter { block: u32, nth: u16 },
}

struct Quick<'a, F: ?Sized> {
    function: &'a F,
    output: &'a Output,
    places: &'a Places<'a, F>,
    /// Zero until they are asked for.
    slot_sizes: [u32; 3],
    cells: Vec<Cell>,
    origins: Vec<Origin>,
    blocks: Vec<Summary>,
    edges: Vec<Edge<'a>>,
    writes: Vec<(u32, Held)>,
    goals: Vec<(u32, VReg)>,
    batches: Vec<Batch>,
    /// The block at hand, and the batch that it is getting.
    block: u32,
    batch: Batch,
    steps_left: usize,
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

pub fn proves<F: Function + ?Sized>(function: &F, output: &Output, places: &Places<F>) -> bool {
    let size = function.num_insts() + output.edits.len() + output.allocs.len();
    // Every number fits in 32 bits, and a frame that is out of all proportion costs no memory.
    if size > NONE as usize / (2 * PATIENCE) || output.num_spillslots > 64 * size {
        return false;
    }
    let unused = Cell { held: Held::Lost, needed: (NONE, VReg::invalid()), touched: NONE, size: 0 };
    let cells = 0..(FIRST_SLOT + output.num_spillslots) as u32;
    let mut quick = Quick {
        function,
        output,
        places,
        slot_sizes: [0; 3],
        cells: cells.map(|cell| Cell { held: Held::Start(cell), ..unused }).collect(),
        origins: vec![Origin::Unseen; function.num_vregs()],
        blocks: Vec::with_capacity(function.num_blocks()),
        edges: Vec::with_capacity(2 * function.num_blocks()),
        writes: Vec::with_capacity(size / 2),
        goals: Vec::with_capacity(size),
        batches: Vec::with_capacity(2 * function.num_blocks()),
        block: 0,
        batch: Batch { goals: 0..0, older: NONE },
        steps_left: PATIENCE * (function.num_insts() + output.edits.len()),
    };
    quick.read_blocks().and_then(|()| quick.carry_needs()).is_some()
}

impl<F: Function + ?Sized> Quick<'_, F> {
    fn read_blocks(&mut self) -> Option<()> {
        let (function, mut edits, mut next) = (self.function, &self.output.edits[..], Inst::new(0));
        check_edit_positions(function.num_insts(), self.output).ok()?;
        for block in (0..function.num_blocks()).map(Block::new) {
            let (insts, first_write) = (function.block_insns(block), self.writes.len());
            require(insts.len() > 0 && insts.first() == next)?;
            next = insts.last().next();
            self.begin_batch(block.raw_u32(), NONE);
            for (nth, &parameter) in function.block_params(block).iter().enumerate() {
                let origin = Origin::Parameter { block: self.block, nth: nth.try_into().ok()? };
                self.define(parameter, origin)?;
            }
            // These follow the last instruction of another block, and do not run.
            while edits.first().is_some_and(|it| it.0 < ProgPoint::before(insts.first())) {
                edits = &edits[1..];
            }
            for inst in insts.iter() {
                while let [(point, Edit::Move { from, to }), rest @ ..] = edits
                    && *point <= ProgPoint::before(inst)
                {
                    let class = self.places.class_of_move(*from, *to)?;
                    let (from, to) = (self.cell(*from, class)?, self.cell(*to, class)?);
                    self.write(to, self.cells[from].held);
                    edits = rest;
                }
                self.read_inst(inst)?;
            }
            // Backwards, so that of two entries for one cell the later has its value.
            for (cell, held) in self.writes[first_write..].iter_mut().rev() {
                *held =
                    core::mem::replace(&mut self.cells[*cell as usize].held, Held::Start(*cell));
            }
            let (writes, newest_batch) =
                (first_write as u32..self.writes.len() as u32, self.end_batch());
            let is_idle = writes.is_empty() && newest_batch == NONE;
            self.blocks.push(Summary {
                newest_batch,
                writes,
                edges: 0..0,
                is_idle,
                is_returned_to: false,
            });
            self.read_edges(block, insts.last())?;
        }
        Some(())
    }

    #[inline(always)]
    fn read_edges(&mut self, block: Block, branch: Inst) -> Option<()> {
        let (function, first) = (self.function, self.edges.len() as u32);
        let successors = function.block_succs(block);
        let mut is_plain = successors.len() == 1;
        for (nth, &to) in successors.iter().enumerate() {
            require((to.raw_u32() as usize) < function.num_blocks())?;
            let arguments = function.branch_blockparams(block, branch, nth);
            let parameters = function.block_params(to);
            require(arguments.len() == parameters.len())?;
            require(arguments.iter().zip(parameters).all(|it| it.0.class() == it.1.class()))?;
            is_plain &= arguments.is_empty();
            self.edges.push(Edge { to: to.raw_u32(), carried: NONE, arguments });
            if let Some(earlier) = self.blocks.get_mut(to.index()) {
                earlier.is_returned_to = true;
            }
        }
        let summary = &mut self.blocks[block.index()];
        summary.edges = first..self.edges.len() as u32;
        summary.is_idle &= is_plain;
        Some(())
    }

    #[inline(always)]
    fn read_inst(&mut self, inst: Inst) -> Option<()> {
        let (operands, all) = (self.function.inst_operands(inst), allocations(self.output, inst)?);
        require(operands.len() == all.len())?;
        let (read, written) = (2 * inst.raw_u32(), 2 * inst.raw_u32() + 1);
        let (mut first_def, mut defs_end, mut has_late_use) = (operands.len(), 0, false);
        let placed = || operands.iter().copied().zip(all.iter().copied());
        for (number, (operand, allocation)) in placed().enumerate() {
            require(self.places.permits(operand, allocation, all))?;
            require(is_coherent(operand, operands))?;
            if operand.kind() == OperandKind::Def {
                (first_def, defs_end) = (first_def.min(number), number + 1);
            } else if operand.as_fixed_nonallocatable().is_none() {
                has_late_use |= operand.pos() == OperandPos::Late;
                let cell = self.cell(allocation, operand.class())?;
                self.cells[cell].touched = read;
                self.expect(cell as u32, operand.vreg())?;
            }
        }
        let destroyed =
            (self.function.inst_clobbers(inst) | self.places.scratch) & self.places.named;
        if !CLASSES.into_iter().all(|class| destroyed.is_empty(class)) {
            for register in destroyed {
                self.cells.get_mut(register.index())?.touched = written;
                self.write(register.index(), Held::Lost);
            }
        }
        for number in first_def..defs_end {
            let (operand, allocation) = (operands[number], all[number]);
            if operand.kind() == OperandKind::Def {
                let cell = self.cell(allocation, operand.class())?;
                let touched = core::mem::replace(&mut self.cells[cell].touched, written);
                require(
                    touched != written && (touched != read || operand.pos() == OperandPos::Late),
                )?;
                self.define(operand.vreg(), Origin::Inst)?;
                self.write(cell, Held::Def(operand.vreg()));
            }
        }
        // A late use was read with the early ones, so it is enough that nothing wrote there since.
        if has_late_use {
            for (operand, allocation) in placed() {
                if (operand.kind(), operand.pos()) == (OperandKind::Use, OperandPos::Late) {
                    let cell = self.cell(allocation, operand.class())?;
                    require(self.cells[cell].touched != written)?;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn define(&mut self, vreg: VReg, origin: Origin) -> Option<()> {
        require(core::mem::replace(self.origins.get_mut(vreg.vreg())?, origin) == Origin::Unseen)
    }

    #[inline(always)]
    fn cell(&mut self, allocation: Allocation, class: RegClass) -> Option<usize> {
        if let Some(register) = allocation.as_reg() {
            return Some(register.index());
        }
        let cell = FIRST_SLOT + allocation.index();
        let size = self.cells.get(cell)?.size;
        if size == 0 || size != self.slot_sizes[class as usize] {
            self.claim_slot(allocation.index(), class)?;
        }
        Some(cell)
    }

    /// One cell can stand for a whole slot as long as any two slots are the same or apart.
    fn claim_slot(&mut self, name: usize, class: RegClass) -> Option<()> {
        let size = self.function.spillslot_size(class);
        self.slot_sizes[class as usize] = u16::try_from(size).ok()?.into();
        require(size.is_power_of_two())?;
        if self.cells[FIRST_SLOT + name].size as usize == size {
            return Some(());
        }
        let first = name & !(size - 1);
        let is_last = self.function.multi_spillslot_named_by_last_slot();
        require(name == if is_last { first + size - 1 } else { first })?;
        for part in self.cells.get_mut(FIRST_SLOT + first..FIRST_SLOT + first + size)? {
            require(core::mem::replace(&mut part.size, NONE) == 0)?;
        }
        self.cells[FIRST_SLOT + name].size = size as u32;
        Some(())
    }

    /// Its entry in `writes` gets its value at the end of the block.
    #[inline(always)]
    fn write(&mut self, cell: usize, held: Held) {
        if core::mem::replace(&mut self.cells[cell].held, held) == Held::Start(cell as u32) {
            self.writes.push((cell as u32, held));
        }
    }

    /// The cell must hold the vreg now.
    #[inline(always)]
    fn expect(&mut self, cell: u32, vreg: VReg) -> Option<()> {
        let cell = match self.cells[cell as usize].held {
            Held::Start(cell) => cell,
            held => return require(held == Held::Def(vreg)),
        };
        let (block, other) = self.cells[cell as usize].needed;
        if block != self.block || (other != vreg && !self.is_needed(cell, vreg)?) {
            self.cells[cell as usize].needed = (self.block, vreg);
            self.goals.push((cell, vreg));
        }
        Some(())
    }

    /// Seldom are two vregs needed in one cell: a parameter, say, and its argument.
    #[cold]
    fn is_needed(&mut self, cell: u32, vreg: VReg) -> Option<bool> {
        let mut batch =
            Some(&Batch { goals: self.batch.goals.start..self.goals.len() as u32, ..self.batch });
        while let Some(Batch { goals, older }) = batch {
            self.steps_left = self.steps_left.checked_sub(1 + goals.len())?;
            if self.goals[span(goals)].contains(&(cell, vreg)) {
                return Some(true);
            }
            batch = self.batches.get(*older as usize);
        }
        Some(false)
    }

    #[inline(always)]
    fn begin_batch(&mut self, block: u32, older: u32) {
        let first = self.goals.len() as u32;
        (self.block, self.batch) = (block, Batch { goals: first..first, older });
    }

    /// Returns the block's newest batch.
    #[inline(always)]
    fn end_batch(&mut self) -> u32 {
        self.batch.goals.end = self.goals.len() as u32;
        if self.batch.goals.is_empty() {
            return self.batch.older;
        }
        self.batches.push(self.batch.clone());
        self.batches.len() as u32 - 1
    }

    fn carry_needs(&mut self) -> Option<()> {
        let mut has_changed = true;
        while core::mem::take(&mut has_changed) {
            self.steps_left = self.steps_left.checked_sub(self.blocks.len() + self.edges.len())?;
            for block in (0..self.blocks.len()).rev() {
                let edges = &self.edges[span(&self.blocks[block].edges)];
                if edges.iter().any(|it| it.carried != self.blocks[it.to as usize].newest_batch) {
                    self.carry_through(block)?;
                    has_changed |= self.blocks[block].is_returned_to;
                }
            }
        }
        let entry = self.function.entry_block();
        require(self.blocks.get(entry.raw_u32() as usize)?.newest_batch == NONE)?;
        require(self.function.block_params(entry).is_empty())
    }

    #[inline(always)]
    fn carry_through(&mut self, block: usize) -> Option<()> {
        let summary = &self.blocks[block];
        let (writes, edges) = (span(&summary.writes), span(&summary.edges));
        if summary.is_idle {
            let edge = &mut self.edges[edges.start];
            edge.carried = self.blocks[edge.to as usize].newest_batch;
            self.blocks[block].newest_batch = edge.carried;
            return Some(());
        }
        // To note a goal twice is harmless, unless two ways multiply it or a loop brings it back.
        let is_careful = edges.len() > 1 || summary.is_returned_to;
        let (mut next, mut steps) = (summary.newest_batch, writes.len());
        self.begin_batch(block as u32, next);
        while let Some(batch) = self.batches.get(next as usize).filter(|_| is_careful) {
            for &(cell, vreg) in &self.goals[span(&batch.goals)] {
                self.cells[cell as usize].needed = (block as u32, vreg);
            }
            (next, steps) = (batch.older, steps + batch.goals.len());
        }
        self.steps_left = self.steps_left.checked_sub(steps)?;
        for &(cell, held) in &self.writes[writes.clone()] {
            self.cells[cell as usize].held = held;
        }
        for edge in edges {
            self.carry_over(edge)?;
        }
        for &(cell, _) in &self.writes[writes] {
            self.cells[cell as usize].held = Held::Start(cell);
        }
        self.blocks[block].newest_batch = self.end_batch();
        Some(())
    }

    #[inline(always)]
    fn carry_over(&mut self, edge: usize) -> Option<()> {
        let Edge { to, arguments, carried } = self.edges[edge];
        let mut next = self.blocks[to as usize].newest_batch;
        self.edges[edge].carried = next;
        while next != carried {
            let Batch { goals, older } = self.batches[next as usize].clone();
            self.steps_left = self.steps_left.checked_sub(goals.len())?;
            for goal in span(&goals) {
                let (cell, mut vreg) = self.goals[goal];
                if !arguments.is_empty()
                    && let Origin::Parameter { block, nth } = *self.origins.get(vreg.vreg())?
                    && block == to
                {
                    vreg =
                        *arguments.get(usize::from(nth)).filter(|it| it.class() == vreg.class())?;
                }
                self.expect(cell, vreg)?;
            }
            next = older;
        }
        Some(())
    }
}

fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
