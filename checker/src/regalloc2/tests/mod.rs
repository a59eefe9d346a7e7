//! Both proofs, on outputs that are written out and on regalloc2's own.

mod mutants;
mod rules;

use super::{Error, Places, prove, quick};
use ::regalloc2::{
    Block, Function, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet, RegClass, VReg,
};
use alloc::vec::Vec;

const FIXED_STACK: usize = 40;
const SCRATCH: usize = 50;
const RESERVED: usize = 60;

/// In each class, six registers and two fixed stack slots.
fn env(has_scratch: bool) -> MachineEnv {
    let classes = super::places::CLASSES;
    let set = |range: core::ops::Range<usize>| {
        classes.map(|class| range.clone().map(|it| PReg::new(it, class)).collect::<PRegSet>())
    };
    MachineEnv {
        preferred_regs_by_class: set(0..4),
        non_preferred_regs_by_class: set(4..6),
        scratch_by_class: classes.map(|class| has_scratch.then(|| PReg::new(SCRATCH, class))),
        fixed_stack_slots: set(FIXED_STACK..FIXED_STACK + 2).into_iter().flatten().collect(),
    }
}

/// The general proof's answer, and whether the quick one proves it. That must imply the other.
fn judge(function: &Program, env: &MachineEnv, output: &Output) -> (Result<(), Error>, bool) {
    let places = Places::new(function, env, output);
    let (answer, is_quick) =
        (prove(function, output, &places), quick::proves(function, output, &places));
    assert!(!is_quick || answer.is_ok(), "{answer:?}\n{function:#?}\n{output:?}");
    (answer, is_quick)
}

#[derive(Clone, Debug, Default)]
struct Node {
    end: usize,
    parameters: Vec<VReg>,
    predecessors: Vec<Block>,
    successors: Vec<Block>,
    arguments: Vec<Vec<VReg>>,
}

#[derive(Clone, Debug, Default)]
struct Program {
    blocks: Vec<Node>,
    insts: Vec<(Vec<Operand>, PRegSet)>,
    entry: usize,
    vregs: usize,
    slot_sizes: [usize; 3],
    names_last_slot: bool,
    repeats_defs: bool,
}

impl Program {
    /// Makes a block of the instructions since the last.
    fn end_block(&mut self, parameters: &[VReg], edges: &[(usize, &[VReg])]) {
        self.blocks.push(Node {
            end: self.insts.len(),
            parameters: parameters.into(),
            predecessors: Vec::new(),
            successors: edges.iter().map(|edge| Block::new(edge.0)).collect(),
            arguments: edges.iter().map(|edge| edge.1.into()).collect(),
        });
    }

    fn ended_by(&self, inst: Inst) -> Option<&Node> {
        self.blocks.iter().find(|block| block.end == inst.index() + 1)
    }
}

impl Function for Program {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn num_vregs(&self) -> usize {
        self.vregs
    }
    fn entry_block(&self) -> Block {
        Block::new(self.entry)
    }
    fn block_insns(&self, block: Block) -> InstRange {
        let start = self.blocks[..block.index()].last().map_or(0, |previous| previous.end);
        InstRange::new(Inst::new(start), Inst::new(self.blocks[block.index()].end))
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.ended_by(inst).is_some_and(|it| it.successors.is_empty())
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.ended_by(inst).is_some_and(|it| !it.successors.is_empty())
    }
    fn branch_blockparams(&self, block: Block, _: Inst, successor: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments[successor]
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].0
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].1
    }
    /// Cranelift panics too when it is asked about a class that its target lacks.
    fn spillslot_size(&self, class: RegClass) -> usize {
        assert_ne!(self.slot_sizes[class as usize], 0, "the class is not in use");
        self.slot_sizes[class as usize]
    }
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        self.names_last_slot
    }
    fn allow_multiple_vreg_defs(&self) -> bool {
        self.repeats_defs
    }
}
