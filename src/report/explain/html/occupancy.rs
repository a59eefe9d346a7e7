//! Where target code keeps each of the source's values.
//!
//! A use needs its variable in its location. That goal is followed backwards, through the code's
//! moves and the source's copies, to whatever writes the location. It takes no word of the
//! allocator, so it serves for any allocator, and for wrong code it shows where a value is expected.

use super::listing::{Line, Lines};
use crate::code::{Edit, Step};
use crate::ir::{Op, Var};
use crate::target::Loc;
use rustc_hash::FxHashSet;

/// The most goals, summed over all lines, that are followed.
const MOST_NEEDS: usize = 300_000;

pub type Goal = (Loc, Var);

pub struct Occupancy {
    /// For each line, what is needed before it and then what is needed after it, both sorted.
    pub halves: Vec<Vec<Goal>>,
}

impl Occupancy {
    /// `None` if there is too much of it.
    pub fn of(lines: &Lines) -> Option<Self> {
        let count = lines.blocks.len();
        let mut predecessors = vec![Vec::new(); count];
        for block in 0..count {
            lines
                .code
                .successors(block)
                .iter()
                .for_each(|&to| predecessors[to as usize].push(block));
        }
        let (mut halves, mut room) = (vec![Vec::new(); 2 * lines.all.len()], MOST_NEEDS);
        // Each goal at a block's end goes through the block once, and its own uses the first time.
        let (mut seen, mut fresh) = (FxHashSet::default(), vec![Vec::new(); count]);
        let (mut pending, mut is_new): (Vec<_>, _) = ((0..count).collect(), vec![true; count]);
        while let Some(block) = pending.pop() {
            let mut goals: Vec<Goal> = std::mem::take(&mut fresh[block]);
            let adds_uses = std::mem::take(&mut is_new[block]);
            for row in lines.blocks[block].clone().rev() {
                halves[2 * row + 1].extend(&goals);
                step_back(lines, lines.all[row], &mut goals, adds_uses);
                halves[2 * row].extend(&goals);
                room = room.checked_sub(goals.len())?;
            }
            for &from in &predecessors[block] {
                let was_idle = fresh[from].is_empty() && !is_new[from];
                room = room.checked_sub(goals.len())?;
                fresh[from].extend(goals.iter().filter(|&&goal| seen.insert((from, goal))));
                pending.extend((was_idle && !fresh[from].is_empty()).then_some(from));
            }
        }
        halves.iter_mut().for_each(tidy);
        Some(Self { halves })
    }

    /// The variable that a line writes to a location, if anything needs it.
    pub fn written(&self, row: usize, loc: Loc) -> Option<Var> {
        self.halves[2 * row + 1].iter().find(|goal| goal.0 == loc).map(|goal| goal.1)
    }
}

fn tidy(goals: &mut Vec<Goal>) {
    goals.sort_unstable();
    goals.dedup();
}

fn step_back(lines: &Lines, line: Line, goals: &mut Vec<Goal>, adds_uses: bool) {
    let source = lines.parts.source;
    match line {
        Line::Label | Line::Jump => {}
        Line::Dropped(inst) => goals.retain_mut(|(_, var)| {
            let Some(position) = source.defs(inst).iter().position(|def| def.var == *var) else {
                return true;
            };
            let is_copy = source.op(inst) == Op::Copy;
            if is_copy {
                *var = source.uses(inst)[position].var;
            }
            is_copy
        }),
        Line::Step(step) => match lines.code.steps[step] {
            Step::Edit(Edit::Move { to, from }) => {
                goals.iter_mut().filter(|goal| goal.0 == to).for_each(|goal| goal.0 = from)
            }
            Step::Edit(Edit::Const { to, .. }) | Step::Undef(to) => {
                goals.retain(|goal| goal.0 != to)
            }
            Step::Inst { origin, first } => {
                let (defs, uses) = lines.code.operands(source, origin, first);
                goals.retain(|&(loc, var)| {
                    !defs.contains(&loc)
                        && !loc.reg().is_some_and(|reg| source.clobbers(origin).contains(reg))
                        && source.defs(origin).iter().all(|def| def.var != var)
                });
                if adds_uses {
                    goals.extend(
                        uses.iter().zip(source.uses(origin)).map(|(&loc, it)| (loc, it.var)),
                    );
                    tidy(goals);
                }
            }
        },
    }
}
