//! What a program has in it: its named features, and the values that are hard to keep.

use super::{Analysis, LiveSet, Loops};
use crate::features::{Feature, Features};
use crate::ir::{Constraint, Function, Inst, Op, Program, Time, Type};
use crate::target::Machine;
use crate::validate::Shape;
use crate::validate::tie_features;

/// Counts the values that must survive code that has no use for them.
#[derive(Default)]
pub struct Crossings {
    live: LiveSet,
    mentioned_in: Vec<u32>,
}

impl Crossings {
    /// Pairs of a value and a block that it only passes through, and of a value and a call that
    /// it is live across.
    pub fn count(&mut self, function: &Function, analysis: &Analysis) -> (u64, u64) {
        let (mut passing, mut across_calls) = (0, 0);
        crate::buffers::refill(&mut self.mentioned_in, function.var_count(), u32::MAX);
        for &block in &analysis.cfg.postorder {
            for operand in function.block_operands(block) {
                self.mentioned_in[operand.var.index()] = block.raw();
            }
            let first_call =
                function.insts(block).find(|&inst| function.op(inst).callee().is_some());
            let live_in = analysis.liveness.live_in(block).iter();
            passing += live_in.filter(|var| self.mentioned_in[var.index()] != block.raw()).count();
            let Some(first_call) = first_call else { continue };
            self.live.start_at_end(function, &analysis.liveness, block);
            for inst in function.insts(block).rev().take_while(|&inst| inst >= first_call) {
                if function.op(inst).callee().is_some() {
                    let results = function
                        .defs(inst)
                        .iter()
                        .filter(|def| self.live.contains(def.var))
                        .count();
                    across_calls += self.live.members().len() - results;
                }
                self.live.step_back(function, inst);
            }
        }
        (passing as u64, across_calls as u64)
    }
}

/// The features that a program and its machine show.
pub fn features_of(program: &Program, machine: &Machine) -> Features {
    let mut found = Features::of_machine(machine);
    let mut loops = Loops::default();
    for (func, function) in program.functions() {
        let analysis = Analysis::of(function);
        loops.compute(function, &analysis.cfg);
        found = found | flow_features(function, &analysis, &loops);
        found.set(
            Feature::Floats,
            function.operands.iter().any(|operand| function.type_of(operand.var) == Type::FLOAT),
        );
        for inst in analysis.cfg.layout().flat_map(|block| function.insts(block)) {
            found = found | inst_features(function, inst, machine);
            found.set(Feature::Recursion, function.op(inst).callee() == Some(func));
        }
    }
    found
}

fn flow_features(function: &Function, analysis: &Analysis, loops: &Loops) -> Features {
    let (cfg, mut found) = (&analysis.cfg, Features::NONE);
    found.set(Feature::Irreducible, loops.irreducible);
    found.set(Feature::Unreachable, cfg.postorder.len() < function.block_count());
    found.set(Feature::Undefined, !analysis.liveness.live_in(Function::ENTRY).is_empty());
    found.set(
        Feature::Returns,
        cfg.layout().filter(|&block| function.successors(block).is_empty()).count() > 1,
    );
    found.set(Feature::Large, function.block_count() > 64);
    let mut last_source = vec![None; function.block_count()];
    for block in cfg.layout() {
        let is_empty =
            function.insts(block).all(|inst| matches!(function.op(inst), Op::Entry | Op::Jump));
        found.set(Feature::Branches, function.successors(block).len() > 1);
        found.set(Feature::Switches, function.successors(block).len() > 2);
        found.set(Feature::ColdBlocks, function.is_cold(block));
        found.set(Feature::EmptyBlocks, is_empty && block != Function::ENTRY);
        found.set(Feature::Large, analysis.liveness.live_in(block).len() > 64);
        for &target in function.successors(block) {
            found.set(
                Feature::DuplicateEdges,
                last_source[target.index()].replace(block) == Some(block),
            );
            found.set(Feature::Loops, cfg.is_back_edge(block, target));
            found.set(Feature::Layout, target < block && !cfg.is_back_edge(block, target));
            found.set(
                Feature::EntryLoop,
                block == Function::ENTRY && is_empty && loops.innermost(target).is_some(),
            );
        }
    }
    found
}

pub fn inst_features(function: &Function, inst: Inst, machine: &Machine) -> Features {
    let (op, defs, uses) = (function.op(inst), function.defs(inst), function.uses(inst));
    let mut found = Features::NONE;
    found.set(Feature::Large, defs.len() + uses.len() > 64);
    if op == Op::Copy {
        found.set(Feature::Copies, true);
        found.set(Feature::ParallelCopies, defs.len() > 1);
        return found;
    }
    found = found | Features::of_repeats(uses);
    found.set(Feature::Calls, op.callee().is_some());
    found.set(Feature::TerminatorCalls, matches!(op, Op::Invoke(_)));
    if op.follows_convention() {
        let overflows =
            function.operands(inst).iter().any(|operand| operand.constraint == Constraint::Any);
        found.set(Feature::ManyArguments, overflows);
        return found;
    }
    let has_clobbers = !function.clobbers(inst).is_empty();
    found.set(Feature::Clobbers, has_clobbers);
    found.set(Feature::TerminatorClobbers, has_clobbers && op.is_terminator());
    let is_open = |def: &crate::ir::Operand| {
        matches!(def.constraint, Constraint::Register | Constraint::Limit(_) | Constraint::Tie(_))
    };
    found.set(Feature::TerminatorRegisterDefs, op.is_terminator() && defs.iter().any(is_open));
    found.set(Feature::TerminatorDefs, op.is_terminator() && !defs.is_empty());
    found.set(Feature::MultipleDefs, defs.len() > 1);
    found.set(Feature::EarlyDefs, defs.iter().any(|def| def.time == Time::Early));
    found.set(Feature::LateUses, uses.iter().any(|read| read.time == Time::Late));
    let is_plain = |read: &crate::ir::Operand| *read == crate::ir::Operand::read(op, read.var);
    found.set(
        Feature::TerminatorUses,
        op.is_terminator() && (uses.len() > 1 || !uses.iter().all(is_plain)),
    );
    for (position, operand) in function.operands(inst).iter().enumerate() {
        let feature = Feature::of_constraint(op, operand.constraint, position < defs.len());
        found = found | Features::from_iter(feature);
        found.set(
            Feature::UnevenLimits,
            matches!(operand.constraint, Constraint::Limit(n) if !n.is_power_of_two()),
        );
    }
    let shape = Shape { defs, uses, clobbers: function.clobbers(inst) };
    found | tie_features(shape, &function.types, machine)
}
