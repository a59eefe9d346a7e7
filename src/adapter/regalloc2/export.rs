//! Writes a case as a Rust test that needs only the regalloc2 crate.

use super::allocator::{ALGORITHMS, Regalloc2};
use super::contract::{placement, restate};
use super::function::Lowered;
use super::registers::Registers;
use crate::allocate::Input;
use crate::ir;
use crate::target::Loc;
use crate::validate::Shape;
use regalloc2::{Algorithm, Block, Function, Operand, OperandConstraint, PReg, PRegSet, VReg};

/// What the tests call: a function made of plain lists, and a checker.
const SUPPORT: &str = include_str!("export/support.rs");

pub fn export(allocator: &str, inputs: &[Input], finding: &str) -> Result<String, String> {
    let found = ALGORITHMS.iter().find(|row| row.1 == allocator);
    let (algorithm, ..) = *found.ok_or("this is not an allocator of regalloc2")?;
    let mut text = String::from("// A test of the regalloc2 crate, exported by splitcheck.\n");
    if !finding.is_empty() {
        text += &format!("// Finding: {finding}\n");
    }
    let mut subject = Regalloc2::new(algorithm);
    for (number, &input) in inputs.iter().enumerate() {
        subject.lower(input).map_err(|error| error.to_string())?;
        let lines = subject.registers.iter().flat_map(|registers| {
            Test { input, function: &subject.function, registers, algorithm }.lines()
        });
        let body: String = lines.map(|line| format!("    {line}\n")).collect();
        text += &format!("\n#[test]\nfn function_{number}() {{\n{body}}}\n");
    }
    Ok(text + "\n" + SUPPORT)
}

struct Test<'a> {
    input: Input<'a>,
    function: &'a Lowered,
    registers: &'a Registers,
    algorithm: Algorithm,
}

impl Test<'_> {
    fn lines(&self) -> Vec<String> {
        let mut lines = self.environment();
        let declare =
            |vreg: &VReg| format!("let {vreg} = VReg::new({}, {:?});", vreg.vreg(), vreg.class());
        lines.extend(self.function.vregs().iter().map(declare));
        let cells = super::registers::CLASSES.map(|class| self.function.spillslot_size(class));
        lines.push(format!("let mut f = Func {{ slot_sizes: {cells:?}, ..Func::default() }};"));
        self.input.function.blocks().for_each(|block| lines.extend(self.block(block)));
        lines.push(format!("check(&f, &env, Algorithm::{:?});", self.algorithm));
        lines
    }

    fn environment(&self) -> Vec<String> {
        let env = &self.registers.environment;
        let sets = |sets: [PRegSet; 3]| list(sets.map(|set| format!("regs(&{})", registers(set))));
        let scratch = env
            .scratch_by_class
            .map(|reg| reg.map_or("None".into(), |reg| format!("Some({})", register(reg))));
        vec![
            "let env = MachineEnv {".into(),
            format!("    preferred_regs_by_class: {},", sets(env.preferred_regs_by_class)),
            format!("    non_preferred_regs_by_class: {},", sets(env.non_preferred_regs_by_class)),
            format!("    scratch_by_class: {},", list(scratch)),
            "    fixed_stack_slots: vec![],".into(),
            "};".into(),
        ]
    }

    fn block(&self, source: ir::Block) -> Vec<String> {
        let (function, block) = (self.function, Block::new(source.index()));
        let (insts, is_cold) = (function.block_insns(block), function.is_block_cold(block));
        let parameters = list(function.block_params(block));
        let mut lines = vec![format!("f.block({}, &{parameters}, {is_cold});", block.index())];
        let mut sources = self.input.function.insts(source);
        for inst in insts.iter() {
            let operands = list(function.inst_operands(inst).iter().map(operand));
            let clobbers = registers(function.inst_clobbers(inst));
            lines.extend(sources.next().and_then(|inst| self.witness(inst)));
            lines.push(format!("f.inst({}, &{operands}, &{clobbers});", inst.index()));
        }
        for (position, target) in function.block_succs(block).iter().enumerate() {
            let arguments = list(function.branch_blockparams(block, insts.last(), position));
            lines.push(format!("f.edge({}, &{arguments});", target.index()));
        }
        lines
    }

    /// Shows that an instruction with several operands can be allocated.
    fn witness(&self, inst: ir::Inst) -> Option<String> {
        let (function, restated) =
            (self.input.function, restate(self.input, inst, self.algorithm).ok()?);
        let operands = restated.as_ref().map_or(function.operands(inst), |it| &it.operands);
        let (defs, uses) = operands.split_at(function.defs(inst).len());
        let places =
            placement(self.input, Shape { defs, uses, clobbers: function.clobbers(inst) })?;
        let is_shown = places.len() > 1 && inst != ir::Function::PROLOGUE;
        let name = |loc: &Loc| {
            loc.reg().map_or("stack".into(), |reg| self.registers.physical(reg).to_string())
        };
        is_shown.then(|| format!("// One way to place these: {}", list(places.iter().map(name))))
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(", "))
}

fn register(reg: PReg) -> String {
    format!("p({}, {:?})", reg.hw_enc(), reg.class())
}

fn registers(set: PRegSet) -> String {
    list(set.into_iter().map(register))
}

fn operand(operand: &Operand) -> String {
    let constraint = match operand.constraint() {
        OperandConstraint::FixedReg(reg) => format!("FixedReg({})", register(reg)),
        other => format!("{other:?}"),
    };
    format!("op({}, {constraint}, {:?}, {:?})", operand.vreg(), operand.kind(), operand.pos())
}
