//! A function as nested vectors: slower than [`Function`], and easy to edit.

use super::{Block, Function, Inst, Op, Operand, Type, Var};
use crate::location::RegSet;
use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut};

/// An instruction of a [`Draft`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DraftInst {
    /// What it does.
    pub op: Op,
    /// What it writes.
    pub defs: Vec<Operand>,
    /// What it reads.
    pub uses: Vec<Operand>,
    /// The registers that it destroys.
    pub clobbers: RegSet,
    pub(crate) origin: Option<Inst>,
}

impl DraftInst {
    pub(crate) fn plain(op: Op, defs: &[Var], uses: &[Var]) -> Self {
        Self {
            op,
            defs: defs.iter().map(|&var| Operand::def(op, var)).collect(),
            uses: uses.iter().map(|&var| Operand::read(op, var)).collect(),
            clobbers: RegSet::EMPTY,
            origin: None,
        }
    }

    /// A parallel copy of `(to, from)` pairs.
    pub fn copy(pairs: &[(Var, Var)]) -> Self {
        let (to, from): (Vec<Var>, Vec<Var>) = pairs.iter().copied().unzip();
        Self::plain(Op::Copy, &to, &from)
    }

    /// Its defs, then its uses.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.defs.iter_mut().chain(&mut self.uses)
    }
}

/// A block of a [`Draft`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DraftBlock {
    /// Its instructions, the terminator last.
    pub insts: Vec<DraftInst>,
    /// The targets of its terminator.
    pub successors: Vec<Block>,
    /// Whether it is marked as rarely run.
    pub cold: bool,
    pub(crate) origin: Option<Block>,
}

/// An editable function, as a [`Splitter`](crate::Splitter) gets it. Block 0 is the entry.
///
/// ```
/// use splitcheck::{Splitter, Suite, ir::Draft, ir::DraftInst};
///
/// /// Passes each argument of a call through a variable of its own.
/// struct Arguments;
///
/// impl Splitter for Arguments {
///     fn split(&mut self, function: &mut Draft) {
///         for block in function.block_ids() {
///             for mut inst in std::mem::take(&mut function[block].insts) {
///                 if inst.op.callee().is_some() {
///                     for read in &mut inst.uses {
///                         let fresh = function.add_var_like(read.var);
///                         function[block].insts.push(DraftInst::copy(&[(fresh, read.var)]));
///                         read.var = fresh;
///                     }
///                 }
///                 function[block].insts.push(inst);
///             }
///         }
///     }
/// }
///
/// Suite::new().splitter("arguments", || Arguments).soak(100)?;
/// # Ok::<(), splitcheck::Report>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The blocks in layout order; a [`Block`] is an index here.
    pub blocks: Vec<DraftBlock>,
    pub(crate) types: Vec<Type>,
    pub(crate) result: Option<Type>,
}

impl Draft {
    /// The blocks that it has now, in layout order. It may be edited meanwhile.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len()).map(Block::new)
    }

    /// The number of variables.
    pub fn var_count(&self) -> usize {
        self.types.len()
    }

    /// The type of a variable.
    pub fn type_of(&self, var: Var) -> Type {
        self.types[var.index()]
    }

    /// A new variable of the same type as `var`.
    pub fn add_var_like(&mut self, var: Var) -> Var {
        self.add_var(self.type_of(var))
    }

    pub(crate) fn add_var(&mut self, ty: Type) -> Var {
        self.types.push(ty);
        Var::new(self.types.len() - 1)
    }

    /// Puts a new block with one parallel copy of `(to, from)` pairs on an edge, and returns it.
    pub fn add_adapter(&mut self, from: Block, successor: usize, pairs: &[(Var, Var)]) -> Block {
        let adapter = Block::new(self.blocks.len());
        let target = std::mem::replace(&mut self[from].successors[successor], adapter);
        let copy = (!pairs.is_empty()).then(|| DraftInst::copy(pairs));
        let insts = copy.into_iter().chain([DraftInst::plain(Op::Jump, &[], &[])]).collect();
        self.blocks.push(DraftBlock { insts, successors: vec![target], cold: false, origin: None });
        adapter
    }

    pub(crate) fn insts(&self) -> impl Iterator<Item = &DraftInst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub(crate) fn insts_mut(&mut self) -> impl Iterator<Item = &mut DraftInst> {
        self.blocks.iter_mut().flat_map(|block| &mut block.insts)
    }

    pub(crate) fn to_function(&self) -> Function {
        let mut function = Function::default();
        self.write_to(&mut function);
        function
    }

    pub(crate) fn write_to(&self, function: &mut Function) {
        function.clear();
        function.types.extend(&self.types);
        function.result = self.result;
        for block in &self.blocks {
            for inst in &block.insts {
                let (defs, uses) = (inst.defs.iter().copied(), inst.uses.iter().copied());
                function.push(inst.op, defs, uses, inst.clobbers, inst.origin);
            }
            function.end_block(block.successors.iter().copied(), block.origin, block.cold);
        }
    }
}

impl Index<Block> for Draft {
    type Output = DraftBlock;

    fn index(&self, block: Block) -> &DraftBlock {
        &self.blocks[block.index()]
    }
}

impl IndexMut<Block> for Draft {
    fn index_mut(&mut self, block: Block) -> &mut DraftBlock {
        &mut self.blocks[block.index()]
    }
}

impl From<&Function> for Draft {
    fn from(function: &Function) -> Self {
        let inst = |inst| DraftInst {
            op: function.op(inst),
            defs: function.defs(inst).to_vec(),
            uses: function.uses(inst).to_vec(),
            clobbers: function.clobbers(inst),
            origin: function.origin(inst),
        };
        let block = |block| DraftBlock {
            insts: function.insts(block).map(inst).collect(),
            successors: function.successors(block).to_vec(),
            cold: function.is_cold(block),
            origin: function.block_origin(block),
        };
        let blocks = function.blocks().map(block).collect();
        Self { blocks, types: function.types.clone(), result: function.result }
    }
}
