//! One interval for each variable, from its first live position in the layout to its last.

use super::placement::Task;
use super::position::{Interval, reading, writing};
use crate::buffers::refill;
use crate::ir::Var;

pub fn compute(task: Task, intervals: &mut Vec<Interval>) {
    let Task { function, analysis, .. } = task;
    refill(intervals, function.var_count(), Interval { start: u32::MAX, end: 0 });
    let mut cover = |var: Var, position: u32| {
        let interval = &mut intervals[var.index()];
        *interval =
            Interval { start: interval.start.min(position), end: interval.end.max(position) };
    };
    for block in analysis.cfg.layout() {
        for &var in analysis.liveness.live_in(block) {
            cover(var, reading(function.first_inst(block)));
        }
        for inst in function.insts(block) {
            let defs = function.defs(inst).len();
            for (position, operand) in function.operands(inst).iter().enumerate() {
                cover(operand.var, if position < defs { writing(inst) } else { reading(inst) });
            }
        }
        for var in analysis.liveness.live_out(function, block) {
            cover(var, writing(function.terminator(block)));
        }
    }
}
