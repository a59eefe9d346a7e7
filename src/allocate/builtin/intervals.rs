//! One interval for each variable, from its first live position in the layout to its last.

use super::placement::Task;
use super::position::{Interval, reading, writing};
use crate::buffers::refill;
use crate::ir::Var;

pub fn compute(task: Task, intervals: &mut Vec<Interval>) {
    let Task { function, analysis, rules, .. } = task;
    refill(intervals, function.var_count(), Interval { start: u32::MAX, end: 0 });
    let mut cover = |var: Var, position: u32| {
        let interval = &mut intervals[var.index()];
        *interval =
            Interval { start: interval.start.min(position), end: interval.end.max(position) };
    };
    for block in analysis.cfg.layout() {
        if (rules.covers_entry)(function, block) {
            analysis
                .liveness
                .live_in(block)
                .iter()
                .for_each(|&var| cover(var, reading(function.first_inst(block))));
        }
        for inst in function.insts(block) {
            let def_count = function.def_ids(inst).len();
            for (position, operand) in function.operands(inst).iter().enumerate() {
                cover(operand.var, reading(inst) + u32::from(position < def_count));
            }
        }
        if (rules.covers_exit)(function, block) {
            analysis
                .liveness
                .live_out(function, block)
                .for_each(|var| cover(var, writing(function.terminator(block))));
        }
    }
}
