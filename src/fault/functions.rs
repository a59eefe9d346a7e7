//! Faults that show a pass another function than the real one.

use crate::allocate::builtin::Task;
use crate::analysis::LiveSet;
use crate::ir::{Block, Constraint, Draft, Function, Op, Operand, Time, Var};

pub fn names(operands: &[Operand], var: Var) -> bool {
    operands.iter().any(|operand| operand.var == var)
}

pub fn mentions(function: &Function, block: Block, var: Var) -> bool {
    names(function.block_operands(block), var)
}

pub fn hide_updated_uses(_: Task, draft: &mut Draft) {
    draft.insts_mut().for_each(|inst| inst.uses.retain(|read| !names(&inst.defs, read.var)));
}

pub fn hide_dead_defs(Task { function, analysis, .. }: Task, draft: &mut Draft) {
    let mut live = LiveSet::default();
    for block in analysis.cfg.layout() {
        live.start_at_end(function, &analysis.liveness, block);
        for (inst, shown) in function.insts(block).rev().zip(draft[block].insts.iter_mut().rev()) {
            if !shown.defs.iter().any(|def| live.contains(def.var)) {
                shown.defs.clear();
            }
            live.step_back(function, inst);
        }
    }
}

/// The real sources follow, so that they stay live.
pub fn repeat_first_source(_: Task, draft: &mut Draft) {
    for copy in draft.insts_mut().filter(|inst| inst.op == Op::Copy) {
        let first = copy.uses.first().copied();
        copy.uses.splice(0..0, first.into_iter().cycle().take(copy.defs.len()));
    }
}

pub fn make_defs_late(_: Task, draft: &mut Draft) {
    draft.insts_mut().flat_map(|inst| &mut inst.defs).for_each(|def| def.time = Time::Late);
}

pub fn make_uses_early(_: Task, draft: &mut Draft) {
    draft.insts_mut().flat_map(|inst| &mut inst.uses).for_each(|read| read.time = Time::Early);
}

pub fn drop_further_ties(_: Task, draft: &mut Draft) {
    for inst in draft.insts_mut() {
        let tied = inst.defs.iter_mut().filter(|def| matches!(def.constraint, Constraint::Tie(_)));
        tied.skip(1).for_each(|def| def.constraint = Constraint::Register);
    }
}

pub fn widen_limits(_: Task, draft: &mut Draft) {
    for operand in draft.insts_mut().flat_map(|inst| inst.operands_mut()) {
        if let Constraint::Limit(n) = &mut operand.constraint {
            *n = n.saturating_add(1);
        }
    }
}

/// Of a variable with two defs, only the last `const` is left.
pub fn hide_second_defs(Task { function, analysis, .. }: Task, draft: &mut Draft) {
    let mut defs = vec![(0, None); function.var_count()];
    for inst in analysis.cfg.layout().flat_map(|block| function.insts(block)) {
        for def in function.defs(inst) {
            let (count, constant) = &mut defs[def.var.index()];
            *count += 1;
            *constant = matches!(function.op(inst), Op::Const(_)).then_some(inst).or(*constant);
        }
    }
    for (inst, shown) in function.all_insts().zip(draft.insts_mut()) {
        shown.defs.retain(|def| !matches!(defs[def.var.index()], (2, Some(kept)) if kept != inst));
    }
}

pub fn truncate_constants(_: Task, draft: &mut Draft) {
    for inst in draft.insts_mut() {
        if let Op::Const(bits) = &mut inst.op {
            *bits = *bits as i32 as u64;
        }
    }
}
