//! A function in flat arrays: blocks in layout order, their instructions, and their operands.

use super::{Block, Inst, Op, Operand, Type, Var};
use crate::buffers::span;
use crate::location::RegSet;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct InstData {
    pub op: Op,
    pub clobbers: RegSet,
    first_def: u32,
    first_use: u32,
    end: u32,
    origin: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct BlockData {
    first_inst: u32,
    end_inst: u32,
    first_edge: u32,
    end_edge: u32,
    origin: Option<Block>,
    cold: bool,
}

const ADDED: u32 = u32::MAX;

/// The names that a person gave. A generated function has none, and its ids stand in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Names {
    pub function: String,
    pub vars: Vec<String>,
    /// Empty for a block that has no label.
    pub blocks: Vec<String>,
}

/// A control-flow graph of instructions. Variables may be assigned many times.
///
/// Block 0 is the entry: it starts with [`Op::Entry`] and has no predecessor. Every block ends in
/// its only terminator. Instructions are numbered in layout order, and operands in the order of
/// their instructions, defs before uses.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub(crate) types: Vec<Type>,
    blocks: Vec<BlockData>,
    pub(crate) insts: Vec<InstData>,
    pub(crate) operands: Vec<Operand>,
    pub(crate) targets: Vec<Block>,
    pub(crate) result: Option<Type>,
    pub(crate) names: Names,
}

impl Function {
    /// The entry block.
    pub const ENTRY: Block = Block::from_raw_unchecked(0);
    /// The first instruction, which defines the parameters.
    pub const PROLOGUE: Inst = Inst::from_raw_unchecked(0);

    /// The number of variables.
    pub fn var_count(&self) -> usize {
        self.types.len()
    }

    /// The number of blocks.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The number of instructions, the prologue included.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// Every variable.
    pub fn vars(&self) -> impl DoubleEndedIterator<Item = Var> + use<> {
        (0..self.types.len() as u32).map(Var::from_raw)
    }

    /// Every block, in layout order.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block::from_raw)
    }

    /// Every instruction, in layout order.
    pub fn all_insts(&self) -> impl DoubleEndedIterator<Item = Inst> + use<> {
        (0..self.insts.len() as u32).map(Inst::from_raw)
    }

    /// The instructions of a block, its terminator last.
    pub fn insts(&self, block: Block) -> impl DoubleEndedIterator<Item = Inst> + Clone + use<> {
        let data = &self.blocks[block.index()];
        (data.first_inst..data.end_inst).map(Inst::from_raw)
    }

    /// The first instruction of a block.
    pub fn first_inst(&self, block: Block) -> Inst {
        Inst::from_raw(self.blocks[block.index()].first_inst)
    }

    /// The last instruction of a block.
    pub fn terminator(&self, block: Block) -> Inst {
        Inst::from_raw(self.blocks[block.index()].end_inst - 1)
    }

    /// The block that holds an instruction, found by binary search.
    pub fn block_of(&self, inst: Inst) -> Block {
        Block::new(self.blocks.partition_point(|block| block.end_inst <= inst.raw()))
    }

    /// The targets of a block's terminator. One block may stand there twice.
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.targets[self.edges(block)]
    }

    /// The numbers of a block's outgoing edges, which are dense over the function.
    pub(crate) fn edges(&self, block: Block) -> Range<usize> {
        let data = &self.blocks[block.index()];
        span(data.first_edge, data.end_edge)
    }

    /// Whether the block is marked as rarely run.
    pub fn is_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }

    /// The type of a variable.
    pub fn type_of(&self, var: Var) -> Type {
        self.types[var.index()]
    }

    /// What an instruction does.
    pub fn op(&self, inst: Inst) -> Op {
        self.insts[inst.index()].op
    }

    /// Whether it is a `jmp` that reads, writes and clobbers nothing.
    pub(crate) fn is_plain_jump(&self, inst: Inst) -> bool {
        self.op(inst) == Op::Jump
            && self.operand_ids(inst).is_empty()
            && self.clobbers(inst).is_empty()
    }

    /// The registers that an instruction destroys, besides its defs.
    pub fn clobbers(&self, inst: Inst) -> RegSet {
        self.insts[inst.index()].clobbers
    }

    /// What an instruction writes.
    pub fn defs(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.def_ids(inst)]
    }

    /// What an instruction reads.
    pub fn uses(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.use_ids(inst)]
    }

    /// An instruction's defs, then its uses.
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.operand_ids(inst)]
    }

    /// The operands of all the instructions of a block.
    pub(crate) fn block_operands(&self, block: Block) -> &[Operand] {
        let (first, last) = (self.first_inst(block), self.terminator(block));
        &self.operands[self.operand_ids(first).start..self.operand_ids(last).end]
    }

    pub(crate) fn def_ids(&self, inst: Inst) -> Range<usize> {
        let data = &self.insts[inst.index()];
        span(data.first_def, data.first_use)
    }

    pub(crate) fn use_ids(&self, inst: Inst) -> Range<usize> {
        let data = &self.insts[inst.index()];
        span(data.first_use, data.end)
    }

    pub(crate) fn operand_ids(&self, inst: Inst) -> Range<usize> {
        let data = &self.insts[inst.index()];
        span(data.first_def, data.end)
    }

    /// The parameters, as the prologue defines them.
    pub fn parameters(&self) -> &[Operand] {
        self.defs(Self::PROLOGUE)
    }

    /// The instruction of the original program that this one is; `None` if a pass added it.
    pub(crate) fn origin(&self, inst: Inst) -> Option<Inst> {
        let origin = self.insts[inst.index()].origin;
        (origin != ADDED).then(|| Inst::from_raw(origin))
    }

    /// The block of the original program that this one is; `None` if a pass added it.
    pub(crate) fn block_origin(&self, block: Block) -> Option<Block> {
        self.blocks[block.index()].origin
    }

    /// The name of a variable in program text.
    pub fn var_name(&self, var: Var) -> Cow<'_, str> {
        self.names.vars.get(var.index()).map_or_else(|| var.to_string().into(), Cow::from)
    }

    /// The label of a block without its dot; empty if the text gave it none.
    pub fn label(&self, block: Block) -> Cow<'_, str> {
        match self.names.blocks.get(block.index()) {
            Some(label) => label.into(),
            None if block == Self::ENTRY && !self.is_cold(block) => "".into(),
            None => block.to_string().into(),
        }
    }

    /// How a message names a block.
    pub(crate) fn block_name(&self, block: Block) -> Cow<'_, str> {
        match self.label(block) {
            label if !label.is_empty() => label,
            _ if block == Self::ENTRY => "(entry)".into(),
            _ => format!("(block {})", block.index()).into(),
        }
    }
}

/// Building. A function is written in layout order: `push` each instruction, then `end_block`.
impl Function {
    pub(crate) fn clear(&mut self) {
        self.types.clear();
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.targets.clear();
        self.result = None;
        self.names.function.clear();
        self.names.vars.clear();
        self.names.blocks.clear();
    }

    pub(crate) fn add_var(&mut self, ty: Type) -> Var {
        self.types.push(ty);
        Var::new(self.types.len() - 1)
    }

    pub(crate) fn push(
        &mut self,
        op: Op,
        defs: impl IntoIterator<Item = Operand>,
        uses: impl IntoIterator<Item = Operand>,
        clobbers: RegSet,
        origin: Option<Inst>,
    ) {
        let first_def = self.operands.len() as u32;
        self.operands.extend(defs);
        let first_use = self.operands.len() as u32;
        self.operands.extend(uses);
        let end = self.operands.len() as u32;
        let origin = origin.map_or(ADDED, Inst::raw);
        self.insts.push(InstData { op, clobbers, first_def, first_use, end, origin });
    }

    /// Adds an instruction without attributes or origin.
    pub(crate) fn push_plain(
        &mut self,
        op: Op,
        defs: impl IntoIterator<Item = Var>,
        uses: impl IntoIterator<Item = Var>,
    ) {
        let defs = defs.into_iter().map(|var| Operand::def(op, var));
        let uses = uses.into_iter().map(|var| Operand::read(op, var));
        self.push(op, defs, uses, RegSet::EMPTY, None);
    }

    /// Adds an instruction of `other`, with its origin, and returns its operands for renaming.
    pub(crate) fn push_from(&mut self, other: &Function, inst: Inst) -> &mut [Operand] {
        let first = self.operands.len();
        self.operands.extend_from_slice(other.operands(inst));
        let (data, first_def) = (other.insts[inst.index()], first as u32);
        let (first_use, end) =
            (first_def + (data.first_use - data.first_def), self.operands.len() as u32);
        self.insts.push(InstData { first_def, first_use, end, ..data });
        &mut self.operands[first..]
    }

    pub(crate) fn end_block(
        &mut self,
        successors: impl IntoIterator<Item = Block>,
        origin: Option<Block>,
        cold: bool,
    ) {
        let first_inst = self.blocks.last().map_or(0, |block| block.end_inst);
        let first_edge = self.targets.len() as u32;
        self.targets.extend(successors);
        let (end_inst, end_edge) = (self.insts.len() as u32, self.targets.len() as u32);
        self.blocks.push(BlockData { first_inst, end_inst, first_edge, end_edge, origin, cold });
    }

    /// Numbers the variables of a nameless function as the parser would, by first mention, and drops
    /// the unmentioned. An allocator then treats it as it treats its text. `renamed` gets the new ids.
    pub(crate) fn number_vars_in_order(&mut self, renamed: &mut Vec<Option<Var>>) {
        let old_count = self.types.len();
        crate::buffers::refill(renamed, old_count, None);
        for operand in &mut self.operands {
            let old = operand.var.index();
            operand.var = *renamed[old].get_or_insert_with(|| {
                self.types.push(self.types[old]);
                Var::new(self.types.len() - 1 - old_count)
            });
        }
        self.types.drain(..old_count);
    }

    /// Makes this an original: every block and instruction is its own origin.
    pub(crate) fn make_original(&mut self) {
        for (index, inst) in self.insts.iter_mut().enumerate() {
            inst.origin = index as u32;
        }
        for (index, block) in self.blocks.iter_mut().enumerate() {
            block.origin = Some(Block::new(index));
        }
    }
}
