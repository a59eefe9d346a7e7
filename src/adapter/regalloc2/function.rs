//! A function in regalloc2's terms.
//!
//! Blocks and variables keep their numbers. Instructions do not: regalloc2 puts an edge's moves
//! before a jump, so a one-way terminator with operands or clobbers is followed by a bare jump.

use super::contract::restate;
use super::registers::{CLASSES, Registers};
use crate::allocate::{AllocError, Input};
use crate::buffers::{Lists, span};
use crate::ir::{self, Constraint, Time};
use regalloc2::{
    Algorithm, Block, Inst, InstRange, Operand, OperandConstraint, OperandKind, OperandPos, PReg,
    PRegSet, RegClass, VReg,
};
use std::ops::Range;

#[derive(Clone)]
struct InstData {
    operands: Range<u32>,
    clobbers: PRegSet,
    is_branch: bool,
    is_return: bool,
}

#[derive(Clone)]
struct BlockData {
    insts: InstRange,
    edges: Range<u32>,
    parameters: Range<u32>,
    is_cold: bool,
}

#[derive(Clone, Default)]
pub struct Lowered {
    blocks: Vec<BlockData>,
    insts: Vec<InstData>,
    operands: Vec<Operand>,
    /// For each operand of the source, the one that stands for it here.
    stand_ins: Vec<u32>,
    /// By edge.
    successors: Vec<Block>,
    arguments: Vec<Range<u32>>,
    /// What the ranges of parameters and arguments refer to.
    passed: Vec<VReg>,
    edges: Vec<(u32, Block)>,
    predecessors: Lists<Block>,
    vregs: Vec<VReg>,
    slot_cells: [u8; CLASSES.len()],
}

impl Lowered {
    /// The input must be in SSA form, with its critical edges split.
    pub fn lower(
        &mut self,
        input: Input,
        registers: &Registers,
        algorithm: Algorithm,
    ) -> Result<(), AllocError> {
        let Input { function, machine, .. } = input;
        self.clear();
        for (cells, class) in self.slot_cells.iter_mut().zip(machine.classes()) {
            *cells = class.slot_cells;
        }
        let class = |var| CLASSES[machine.class_index(function.type_of(var))];
        self.vregs.extend(function.vars().map(|var| VReg::new(var.index(), class(var))));
        for block in function.blocks() {
            let (first_inst, first_edge) = (self.insts.len(), self.successors.len() as u32);
            for inst in function.insts(block) {
                self.push_inst(input, inst, registers, algorithm)?;
            }
            self.end_in_terminator(function.successors(block).len());
            for (successor, target) in function.successors(block).iter().enumerate() {
                let arguments = self.push_passed(input.arguments(block, successor));
                self.arguments.push(arguments);
                self.successors.push(Block::new(target.index()));
                self.edges.push((target.raw(), Block::new(block.index())));
            }
            let parameters = self.push_passed(input.parameters(block));
            self.blocks.push(BlockData {
                insts: InstRange::new(Inst::new(first_inst), Inst::new(self.insts.len())),
                edges: first_edge..self.successors.len() as u32,
                parameters,
                is_cold: function.is_cold(block),
            });
        }
        self.predecessors.group(self.blocks.len(), &self.edges);
        Ok(())
    }

    pub fn vregs(&self) -> &[VReg] {
        &self.vregs
    }

    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    pub fn stand_ins(&self) -> &[u32] {
        &self.stand_ins
    }

    /// Where the operands of each instruction start.
    pub fn first_operands(&self) -> impl Iterator<Item = u32> {
        self.insts.iter().map(|inst| inst.operands.start)
    }

    fn clear(&mut self) {
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.stand_ins.clear();
        self.successors.clear();
        self.arguments.clear();
        self.passed.clear();
        self.edges.clear();
        self.vregs.clear();
        self.slot_cells.fill(1);
    }

    fn push_passed(&mut self, vars: &[ir::Var]) -> Range<u32> {
        let first = self.passed.len() as u32;
        self.passed.extend(vars.iter().map(|var| self.vregs[var.index()]));
        first..self.passed.len() as u32
    }

    fn push_inst(
        &mut self,
        input: Input,
        inst: ir::Inst,
        registers: &Registers,
        algorithm: Algorithm,
    ) -> Result<(), AllocError> {
        let (function, restated) = (input.function, restate(input, inst, algorithm)?);
        let (first, defs) = (self.operands.len() as u32, function.defs(inst).len());
        let operands = restated.as_ref().map_or(function.operands(inst), |it| &it.operands);
        match &restated {
            Some(it) => self.stand_ins.extend(it.positions.iter().map(|&at| first + at as u32)),
            None => self.stand_ins.extend(first..first + operands.len() as u32),
        }
        for (position, operand) in operands.iter().enumerate() {
            let vreg = self.vregs[operand.var.index()];
            let kind = if position < defs { OperandKind::Def } else { OperandKind::Use };
            let pos =
                if operand.time == Time::Early { OperandPos::Early } else { OperandPos::Late };
            // The common case packs its bits without two jump tables.
            self.operands.push(match operand.constraint {
                Constraint::Register => Operand::new(vreg, OperandConstraint::Reg, kind, pos),
                rarer => Operand::new(vreg, lower_constraint(rarer, defs, registers)?, kind, pos),
            });
        }
        self.insts.push(InstData {
            operands: first..self.operands.len() as u32,
            clobbers: registers.clobbers(function.clobbers(inst)),
            is_branch: false,
            is_return: false,
        });
        Ok(())
    }

    fn end_in_terminator(&mut self, successors: usize) {
        let Some(last) = self.insts.last_mut() else { return };
        if successors == 1 && !(last.operands.is_empty() && last.clobbers == PRegSet::empty()) {
            let (end, clobbers) = (last.operands.end, PRegSet::empty());
            self.insts.push(InstData {
                operands: end..end,
                clobbers,
                is_branch: true,
                is_return: false,
            });
        } else {
            (last.is_branch, last.is_return) = (successors > 0, successors == 0);
        }
    }
}

fn lower_constraint(
    constraint: Constraint,
    defs: usize,
    registers: &Registers,
) -> Result<OperandConstraint, AllocError> {
    match constraint {
        Constraint::Register => Ok(OperandConstraint::Reg),
        Constraint::Any => Ok(OperandConstraint::Any),
        Constraint::Stack => Ok(OperandConstraint::Stack),
        Constraint::Fixed(reg) => Ok(OperandConstraint::FixedReg(registers.physical(reg))),
        Constraint::Limit(n) if n.is_power_of_two() => {
            Ok(OperandConstraint::Limit(usize::from(n).min(PReg::MAX + 1)))
        }
        Constraint::Limit(_) => {
            Err(AllocError::Unsupported("a limit of regalloc2 is a power of two".into()))
        }
        Constraint::Tie(to) => Ok(OperandConstraint::Reuse(defs + usize::from(to))),
    }
}

fn slice<'a, T>(items: &'a [T], range: &Range<u32>) -> &'a [T] {
    &items[span(range.start, range.end)]
}

impl regalloc2::Function for Lowered {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        slice(&self.successors, &self.blocks[block.index()].edges)
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        slice(&self.passed, &self.blocks[block.index()].parameters)
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].is_return
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].is_branch
    }

    fn branch_blockparams(&self, block: Block, _: Inst, successor: usize) -> &[VReg] {
        let edge = self.blocks[block.index()].edges.start as usize + successor;
        slice(&self.passed, &self.arguments[edge])
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        slice(&self.operands, &self.insts[inst.index()].operands)
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.vregs.len()
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        self.slot_cells[class as usize].into()
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}
