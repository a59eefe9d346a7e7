//! A client's function and machine in our terms: the reverse of `function` and `registers`.
//!
//! Every instruction becomes a `mix` with its operands and clobbers, and block arguments become copies.

use super::registers::CLASSES;
use crate::ir::{
    Block, Constraint, Draft, DraftBlock, DraftInst, Op, Operand, Program, Time, Type, Var,
};
use crate::target::{ClassFile, Machine, MachineFile, Reg};
use crate::validate::validate;
use regalloc2::{
    self as theirs, MachineEnv, OperandConstraint, OperandKind, OperandPos, PReg, RegClass, VReg,
};
use rustc_hash::FxHashMap;

/// For each of regalloc2's classes, the type that stands for it.
const TYPES: [Type; 3] = [Type::INT, Type::FLOAT, Type::CHAR];

/// Why a function of regalloc2 cannot be a fixture.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Inexpressible {
    /// The classes that it uses make no machine of ours, as when they have too many registers.
    #[error("no fixture has these registers: {0}")]
    Machine(String),
    /// It is no valid program, as when no registers fit one of its instructions.
    #[error("no fixture has this function: {0}")]
    Function(String),
}

struct Importer<'a, F: ?Sized> {
    function: &'a F,
    env: &'a MachineEnv,
    machine: &'a Machine,
    draft: Draft,
    vars: FxHashMap<VReg, Var>,
}

pub fn import<F: theirs::Function + ?Sized>(
    function: &F,
    env: &MachineEnv,
) -> Result<(Program, Machine), Inexpressible> {
    let machine = machine_for(function, env)?;
    let draft = Draft { blocks: Vec::new(), types: Vec::new(), result: None };
    let mut importer =
        Importer { function, env, machine: &machine, draft, vars: Default::default() };
    let entry = [Op::Entry, Op::Jump].map(|op| DraftInst::plain(op, &[], &[]));
    importer.add_block(entry.into(), vec![ours(function.entry_block())], false);
    let blocks = || (0..function.num_blocks()).map(theirs::Block::new);
    blocks().for_each(|block| importer.block(block));
    blocks().for_each(|block| importer.pass_arguments(block));
    let mut main = importer.draft.to_function();
    main.make_original();
    let program = Program { functions: vec![main].into(), ..Program::default() };
    validate(&program, &machine).map_err(|invalid| Inexpressible::Function(invalid.message))?;
    Ok((program, machine))
}

/// Our entry comes before all their blocks.
fn ours(block: theirs::Block) -> Block {
    Block::new(block.index() + 1)
}

fn allocatable(env: &MachineEnv, class: RegClass) -> theirs::PRegSet {
    env.preferred_regs_by_class[class as usize] | env.non_preferred_regs_by_class[class as usize]
}

/// It has only the classes that the function uses, since all three may be too many registers.
fn machine_for<F: theirs::Function + ?Sized>(
    function: &F,
    env: &MachineEnv,
) -> Result<Machine, Inexpressible> {
    let insts = (0..function.num_insts()).map(theirs::Inst::new);
    let operands = insts.flat_map(|inst| function.inst_operands(inst));
    let mut is_used = [true, false, false];
    operands.for_each(|operand| is_used[operand.class() as usize] = true);
    let class = |class: RegClass| {
        let (index, name) = (class as usize, |reg: PReg| reg.to_string());
        let registers: Vec<String> = allocatable(env, class).into_iter().map(name).collect();
        let preferred = env.preferred_regs_by_class[index].into_iter().next().map(name);
        let result = preferred.or(registers.first().cloned()).unwrap_or_default();
        let others = env.non_preferred_regs_by_class[index].into_iter().map(name);
        ClassFile {
            types: Vec::from_iter((index > 0).then(|| TYPES[index].to_string())),
            scratch: env.scratch_by_class[index].map(name),
            // Ours have one cell or two, which still tells a wide value from a narrow one.
            slot_cells: Some(function.spillslot_size(class).clamp(1, 2) as u8),
            arguments: Vec::new(),
            preserved: others.filter(|it| *it != result).collect(),
            registers,
            result,
        }
    };
    let class = CLASSES.into_iter().filter(|&it| is_used[it as usize]).map(class).collect();
    let machine = Machine::from_file(&MachineFile { version: None, class });
    machine.map_err(|error| Inexpressible::Machine(error.message))
}

impl<F: theirs::Function + ?Sized> Importer<'_, F> {
    fn add_block(&mut self, insts: Vec<DraftInst>, successors: Vec<Block>, cold: bool) {
        self.draft.blocks.push(DraftBlock { insts, successors, cold, origin: None });
    }

    fn var(&mut self, vreg: VReg) -> Var {
        *self.vars.entry(vreg).or_insert_with(|| self.draft.add_var(TYPES[vreg.class() as usize]))
    }

    fn register(&self, reg: PReg) -> Option<Reg> {
        let is_allocatable = allocatable(self.env, reg.class()).contains(reg);
        self.machine.register(&reg.to_string()).filter(|_| is_allocatable)
    }

    fn block(&mut self, block: theirs::Block) {
        let function = self.function;
        let mut insts = Vec::from_iter(function.block_insns(block).iter().map(|it| self.inst(it)));
        let successors = Vec::from_iter(function.block_succs(block).iter().copied().map(ours));
        let is_bare = |last: &mut DraftInst| *last == DraftInst::plain(Op::Mix, &[], &[]);
        if successors.len() < 2 {
            insts.pop_if(is_bare);
            let op = if successors.is_empty() { Op::Return } else { Op::Jump };
            insts.push(DraftInst::plain(op, &[], &[]));
        } else if let Some(mut last) = insts.pop() {
            if last.uses.is_empty() {
                // A branch on the flags. Ours must read something, and a slot disturbs no register.
                let var = self.draft.add_var(Type::INT);
                let in_slot = |operand| Operand { constraint: Constraint::Stack, ..operand };
                let defs = vec![in_slot(Operand::def(Op::Mix, var))];
                insts.push(DraftInst { defs, ..DraftInst::plain(Op::Mix, &[], &[]) });
                last.uses.push(in_slot(Operand::read(Op::Switch, var)));
            }
            insts.push(DraftInst { op: Op::Switch, ..last });
        }
        self.add_block(insts, successors, function.is_block_cold(block));
    }

    fn pass_arguments(&mut self, block: theirs::Block) {
        let (function, successors) = (self.function, self.function.block_succs(block));
        for (position, &target) in successors.iter().enumerate() {
            let arguments =
                function.branch_blockparams(block, function.block_insns(block).last(), position);
            let pairs = function.block_params(target).iter().zip(arguments);
            let pairs = Vec::from_iter(pairs.map(|(&to, &from)| (self.var(to), self.var(from))));
            match (pairs.is_empty(), successors.len()) {
                (true, _) => {}
                (_, 1) => {
                    let insts = &mut self.draft[ours(block)].insts;
                    insts.insert(insts.len() - 1, DraftInst::copy(&pairs));
                }
                _ => _ = self.draft.add_adapter(ours(block), position, &pairs),
            }
        }
    }

    fn inst(&mut self, inst: theirs::Inst) -> DraftInst {
        let (operands, clobbers) =
            (self.function.inst_operands(inst), self.function.inst_clobbers(inst));
        let is_kept = |it: &&theirs::Operand| it.as_fixed_nonallocatable().is_none();
        let mut mix = DraftInst::plain(Op::Mix, &[], &[]);
        mix.clobbers = clobbers.into_iter().filter_map(|reg| self.register(reg)).collect();
        for operand in operands.iter().filter(is_kept) {
            let constraint = match operand.constraint() {
                OperandConstraint::Any => Constraint::Any,
                OperandConstraint::Reg => Constraint::Register,
                OperandConstraint::Stack => Constraint::Stack,
                // What is not allocatable is a fixed stack slot, or as far out of the way as one.
                OperandConstraint::FixedReg(reg) => {
                    self.register(reg).map_or(Constraint::Stack, Constraint::Fixed)
                }
                OperandConstraint::Limit(limit) => {
                    let registers = allocatable(self.env, operand.class()).into_iter();
                    Constraint::Limit(registers.filter(|it| it.hw_enc() < limit).count() as u8)
                }
                OperandConstraint::Reuse(position) => {
                    let earlier = operands.iter().take(position).filter(is_kept);
                    Constraint::Tie(
                        earlier.filter(|it| it.kind() == OperandKind::Use).count() as u16
                    )
                }
            };
            let time = if operand.pos() == OperandPos::Early { Time::Early } else { Time::Late };
            let ours = Operand { var: self.var(operand.vreg()), constraint, time };
            match operand.kind() {
                OperandKind::Use => mix.uses.push(ours),
                // A repeated def has one allocation, so the first stands for it.
                OperandKind::Def if mix.defs.iter().any(|def| def.var == ours.var) => {}
                OperandKind::Def => mix.defs.push(ours),
            }
        }
        mix
    }
}
