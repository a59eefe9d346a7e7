//! The ways to make a case smaller. A pass walks over its candidates and applies the picked ones;
//! whether the result is valid, smaller and still failing is the gate's business.

use super::edit::{self, generalize, remove_operands};
use super::pick::Pick;
use super::sketch::{Part, Sketch};
use crate::ir::{Block, Constraint, DraftBlock, DraftInst, Func, Op, Operand, Time, Var};
use crate::split::{Layout, Site};
use crate::target::{Machine, RegSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Any run of candidates can be applied together.
    Batched,
    Single,
    /// As `Single`, with so many candidates that it waits until nothing else helps.
    Thorough,
}

pub type Pass = fn(&mut Sketch, &mut Pick);

/// Those that remove most for the least work come first.
pub const PASSES: &[(Pass, Style)] = &[
    (keep_one_input, Style::Single),
    (keep_one_function, Style::Single),
    (remove_functions, Style::Batched),
    (return_early, Style::Single),
    (delete_instructions, Style::Batched),
    (remove_variables, Style::Batched),
    (take_one_edge, Style::Single),
    (merge_blocks, Style::Single),
    (remove_points, Style::Batched),
    (clear_attributes, Style::Batched),
    (super::machine::simplify, Style::Single),
    (simplify_settings, Style::Single),
    (bypass_block, Style::Single),
    (remove_operand, Style::Batched),
    (remove_edge, Style::Single),
    (forward_use, Style::Single),
    (join_instructions, Style::Single),
    (simplify_operations, Style::Batched),
    (simplify_point, Style::Single),
    (rename_operand, Style::Thorough),
    (merge_variables, Style::Thorough),
    (retarget_edge, Style::Thorough),
    (delete_and_rename, Style::Thorough),
    (choose_inputs, Style::Thorough),
];

fn blocks(sketch: &mut Sketch) -> impl Iterator<Item = &mut DraftBlock> {
    sketch.parts.iter_mut().flat_map(|part| &mut part.draft.blocks)
}

fn is_inner(inst: &DraftInst) -> bool {
    inst.op != Op::Entry && !inst.op.is_terminator()
}

fn keep_one_input(sketch: &mut Sketch, pick: &mut Pick) {
    if let Some(kept) = pick.among(sketch.inputs.len()) {
        sketch.inputs = vec![sketch.inputs.swap_remove(kept)];
    }
}

fn drop_function(sketch: &mut Sketch, index: usize) {
    sketch.calls_to(index).for_each(generalize);
    blocks(sketch).for_each(edit::repair_terminator);
    sketch.parts.remove(index);
    let later = sketch
        .insts_mut()
        .filter_map(|inst| inst.op.callee_mut())
        .filter(|callee| callee.index() > index);
    later.for_each(|callee| *callee = Func::new(callee.index() - 1));
    if sketch.main == index {
        sketch.inputs.clear();
    }
    sketch.main =
        if sketch.main == index { 0 } else { sketch.main - usize::from(sketch.main > index) };
}

fn keep_one_function(sketch: &mut Sketch, pick: &mut Pick) {
    if let Some(kept) = pick.among(sketch.parts.len()) {
        (0..sketch.parts.len())
            .rev()
            .filter(|&index| index != kept)
            .for_each(|index| drop_function(sketch, index));
    }
}

fn remove_functions(sketch: &mut Sketch, pick: &mut Pick) {
    let doomed: Vec<usize> = (0..sketch.parts.len()).filter(|_| pick.next()).collect();
    if doomed.len() < sketch.parts.len() {
        doomed.into_iter().rev().for_each(|index| drop_function(sketch, index));
    }
}

/// A function that may now end without a value no longer promises one.
fn forget_result(sketch: &mut Sketch, index: usize) {
    let draft = &mut sketch.parts[index].draft;
    if draft.result.take().is_some() {
        draft.insts_mut().filter(|inst| inst.op == Op::Return).for_each(|inst| inst.uses.clear());
        sketch.calls_to(index).for_each(|call| call.defs.clear());
    }
}

fn return_early(sketch: &mut Sketch, pick: &mut Pick) {
    for index in 0..sketch.parts.len() {
        let draft = &mut sketch.parts[index].draft;
        let Some(picked) = pick.among(draft.blocks.len()) else { continue };
        let (result, block) = (draft.result, &mut draft.blocks[picked]);
        edit::return_from(block);
        let mentioned = block.insts.iter().flat_map(|inst| inst.defs.iter().chain(&inst.uses));
        let value = mentioned
            .map(|operand| operand.var)
            .rfind(|var| Some(draft.types[var.index()]) == result);
        match (value, block.insts.last_mut()) {
            (Some(var), Some(last)) => last.uses.push(Operand::read(Op::Return, var)),
            _ => forget_result(sketch, index),
        }
    }
}

fn delete_instructions(sketch: &mut Sketch, pick: &mut Pick) {
    blocks(sketch).for_each(|block| block.insts.retain(|inst| !(is_inner(inst) && pick.next())));
}

/// Removes operands from one function.
fn remove_from(sketch: &mut Sketch, index: usize, mut is_doomed: impl FnMut(&Operand) -> bool) {
    let parameters: Vec<bool> =
        sketch.parts[index].prologue().defs.iter().map(&mut is_doomed).collect();
    let mut lost_result = false;
    for block in &mut sketch.parts[index].draft.blocks {
        block.insts.retain_mut(|inst| {
            let had_operands = inst.op != Op::Entry && inst.defs.len() + inst.uses.len() > 0;
            if had_operands {
                remove_operands(inst, |_, operand| is_doomed(operand));
            }
            let is_emptied = had_operands && inst.defs.len() + inst.uses.len() == 0;
            lost_result |= is_emptied && inst.op == Op::Return;
            !(is_emptied && is_inner(inst) && inst.clobbers.is_empty())
        });
        edit::repair_terminator(block);
    }
    (0..parameters.len())
        .rev()
        .filter(|&position| parameters[position])
        .for_each(|position| sketch.remove_parameter(index, position));
    if lost_result {
        forget_result(sketch, index);
    }
}

fn remove_variables(sketch: &mut Sketch, pick: &mut Pick) {
    for index in 0..sketch.parts.len() {
        let doomed: Vec<bool> =
            sketch.parts[index].draft.types.iter().map(|_| pick.next()).collect();
        if doomed.contains(&true) {
            remove_from(sketch, index, |operand| doomed[operand.var.index()]);
        }
    }
}

fn remove_operand(sketch: &mut Sketch, pick: &mut Pick) {
    (0..sketch.parts.len()).for_each(|index| remove_from(sketch, index, |_| pick.next()));
}

fn take_one_edge(sketch: &mut Sketch, pick: &mut Pick) {
    for block in
        blocks(sketch).filter(|block| block.insts.last().is_some_and(|last| last.op != Op::Jump))
    {
        if let Some(picked) = pick.among(block.successors.len()) {
            edit::jump_to(block, block.successors[picked]);
        }
    }
}

fn remove_edge(sketch: &mut Sketch, pick: &mut Pick) {
    for block in blocks(sketch).filter(|block| block.successors.len() > 1) {
        if let Some(picked) = pick.among(block.successors.len()) {
            edit::keep_successors(block, |position| position != picked);
        }
    }
}

/// Appends a block to its predecessor. Other edges may still lead to the original.
fn merge_blocks(sketch: &mut Sketch, pick: &mut Pick) {
    for Part { draft, points } in &mut sketch.parts {
        for index in 0..draft.blocks.len() {
            let [next] = draft.blocks[index].successors[..] else { continue };
            if !pick.next() {
                continue;
            }
            let DraftBlock { insts, successors, origin, .. } = draft.blocks[next.index()].clone();
            let block = &mut draft.blocks[index];
            let mut last =
                block.insts.pop().filter(|last| last.op != Op::Jump || !last.clobbers.is_empty());
            last.iter_mut().for_each(|last| last.op = last.op.callee().map_or(Op::Mix, Op::Call));
            for point in &mut *points {
                match &mut point.site {
                    Site::Edge { to, .. } if Some(*to) == origin => {
                        point.site = insts[0].origin.map_or(point.site, Site::Before)
                    }
                    Site::Edge { from, .. } if *from == origin => *from = block.origin,
                    _ => {}
                }
            }
            block.insts.extend(last.into_iter().chain(insts));
            block.successors = successors;
        }
    }
}

/// Sends all edges into a block on to one of its successors.
fn bypass_block(sketch: &mut Sketch, pick: &mut Pick) {
    for Part { draft, points } in &mut sketch.parts {
        for index in 1..draft.blocks.len() {
            // Once with the points on the way in dropped, and once with them moved along.
            let Some(picked) = pick.among(2 * draft.blocks[index].successors.len()) else {
                continue;
            };
            let (skipped, onward) = (Block::new(index), draft.blocks[index].successors[picked / 2]);
            draft
                .blocks
                .iter_mut()
                .flat_map(|block| &mut block.successors)
                .filter(|target| **target == skipped)
                .for_each(|target| *target = onward);
            for point in &mut *points {
                match point.site {
                    Site::Edge { to, from }
                        if (to == skipped && picked % 2 == 1)
                            || (to == onward && from == Some(skipped)) =>
                    {
                        point.site = Site::Edge { to: onward, from: None };
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Only pays when a block drops out, so it tries the edges of small functions alone.
fn retarget_edge(sketch: &mut Sketch, pick: &mut Pick) {
    for Part { draft, .. } in sketch.parts.iter_mut().filter(|part| part.draft.blocks.len() <= 10) {
        let count = draft.blocks.len();
        for target in draft.blocks.iter_mut().flat_map(|block| &mut block.successors) {
            *target = pick.among(count - 1).map_or(*target, |picked| Block::new(picked + 1));
        }
    }
}

fn remove_points(sketch: &mut Sketch, pick: &mut Pick) {
    sketch.parts.iter_mut().for_each(|part| part.points.retain(|_| !pick.next()));
}

fn simplify_point(sketch: &mut Sketch, pick: &mut Pick) {
    for Part { draft, points } in &mut sketch.parts {
        for point in points {
            if let Site::Edge { from: from @ Some(_), .. } = &mut point.site
                && pick.next()
            {
                *from = None;
            }
            if point.var.is_none() {
                point.var = pick.among(draft.types.len().min(FEW_VARIABLES)).map(Var::new);
            }
        }
    }
}

fn clear_attributes(sketch: &mut Sketch, pick: &mut Pick) {
    for block in blocks(sketch) {
        block.cold = block.cold && !pick.next();
        for inst in block.insts.iter_mut().filter(|inst| !inst.op.follows_convention()) {
            let constraint = Operand::default_constraint(inst.op);
            let timed = inst
                .defs
                .iter_mut()
                .map(|def| (def, Time::Late))
                .chain(inst.uses.iter_mut().map(|read| (read, Time::Early)));
            for (operand, time) in timed {
                if operand.constraint != constraint && pick.next() {
                    operand.constraint = constraint;
                }
                if operand.time != time && pick.next() {
                    operand.time = time;
                }
            }
            inst.clobbers = inst.clobbers.iter().filter(|_| !pick.next()).collect::<RegSet>();
        }
    }
}

fn simplify_settings(sketch: &mut Sketch, pick: &mut Pick) {
    if pick.next() {
        sketch.layout = Layout::default();
    }
    if pick.next() {
        sketch.drop_floats();
    }
    if pick.next() {
        sketch.parts.iter_mut().for_each(super::strip::lay_out_in_order);
    }
    if pick.next() && *sketch.machine != Machine::default() && sketch.drop_floats() {
        super::machine::replace(sketch, Machine::default());
    }
}

fn simplify_operations(sketch: &mut Sketch, pick: &mut Pick) {
    for inst in sketch.insts_mut() {
        match &mut inst.op {
            Op::Const(bits) if *bits > 1 && pick.next() => {
                *bits = if *bits > u64::from(u32::MAX) << 1 { 1 << 32 } else { 1 }
            }
            Op::Const(_)
            | Op::Mix
            | Op::Switch
            | Op::Entry
            | Op::Return
            | Op::Jump
            | Op::Copy
            | Op::Print => {}
            _ if pick.next() => generalize(inst),
            _ => {}
        }
    }
    blocks(sketch).for_each(edit::repair_terminator);
}

fn rename(part: &mut Part, old: Var, new: Var) {
    part.draft
        .insts_mut()
        .flat_map(DraftInst::operands_mut)
        .filter(|operand| operand.var == old)
        .for_each(|operand| operand.var = new);
    part.points
        .iter_mut()
        .filter(|point| point.var == Some(old))
        .for_each(|point| point.var = Some(new));
}

/// Deletes an instruction, and lets one of the values that it read stand in for its result.
fn forward_use(sketch: &mut Sketch, pick: &mut Pick) {
    for part in &mut sketch.parts {
        let mut forwarded = None;
        for block in &mut part.draft.blocks {
            block.insts.retain(|inst| {
                let picked = pick.among(if is_inner(inst) && inst.defs.len() == 1 {
                    inst.uses.len().min(3)
                } else {
                    0
                });
                forwarded =
                    forwarded.or(picked.map(|picked| (inst.defs[0].var, inst.uses[picked].var)));
                picked.is_none()
            });
        }
        if let Some((old, new)) = forwarded {
            rename(part, old, new);
        }
    }
}

/// Makes one instruction of two neighbours, which keeps the pressure that they had between them.
fn join_instructions(sketch: &mut Sketch, pick: &mut Pick) {
    for block in blocks(sketch) {
        let is_open = |inst: &DraftInst| {
            matches!(inst.op, Op::Mix | Op::Print | Op::Const(_) | Op::Binary(_) | Op::Switch)
        };
        let pairs: Vec<usize> = (1..block.insts.len())
            .filter(|&at| is_open(&block.insts[at - 1]) && is_open(&block.insts[at]))
            .collect();
        // Once with the operands as they are, and once with the first's free to be anywhere.
        let Some(picked) = pick.among(2 * pairs.len()) else { continue };
        let mut first = block.insts.remove(pairs[picked / 2] - 1);
        let second = &mut block.insts[pairs[picked / 2] - 1];
        if (first.op, second.op) != (Op::Print, Op::Print) {
            generalize(second);
        }
        for operand in first
            .operands_mut()
            .filter(|operand| picked % 2 == 1 || matches!(operand.constraint, Constraint::Tie(_)))
        {
            operand.constraint = Constraint::Any;
        }
        remove_operands(second, |position, read| {
            position >= 1 && first.defs.iter().any(|def| def.var == read.var)
        });
        second.defs.extend(first.defs);
        second.uses.extend(first.uses);
        second.clobbers |= first.clobbers;
    }
}

/// The passes that try every variable for every operand stop at this many.
const FEW_VARIABLES: usize = 12;

fn small_parts(sketch: &mut Sketch) -> impl Iterator<Item = &mut Part> {
    sketch.parts.iter_mut().filter(|part| part.draft.types.len() <= FEW_VARIABLES)
}

fn rename_operand(sketch: &mut Sketch, pick: &mut Pick) {
    for part in small_parts(sketch) {
        for operand in part.draft.insts_mut().skip(1).flat_map(DraftInst::operands_mut) {
            operand.var = pick.among(operand.var.index()).map_or(operand.var, Var::new);
        }
    }
}

fn merge_variables(sketch: &mut Sketch, pick: &mut Pick) {
    for part in small_parts(sketch) {
        for old in 1..part.draft.types.len() {
            if let Some(new) = pick.among(old) {
                rename(part, Var::new(old), Var::new(new));
            }
        }
    }
}

/// Deletes an instruction and swaps two parameters or renames its result, since a deletion alone
/// often shifts the allocation just enough to hide the failure.
fn delete_and_rename(sketch: &mut Sketch, pick: &mut Pick) {
    for part in small_parts(sketch) {
        let (variables, parameters) = (part.draft.types.len(), part.prologue().defs.len());
        let mut choice = None;
        for block in &mut part.draft.blocks {
            block.insts.retain(|inst| {
                let picked = pick.among(if is_inner(inst) { variables + parameters } else { 0 });
                choice =
                    choice.or(picked.map(|picked| (picked, inst.defs.first().map(|def| def.var))));
                picked.is_none()
            });
        }
        match choice {
            Some((picked, Some(old))) if picked < variables => rename(part, old, Var::new(picked)),
            Some((picked, _)) if picked >= variables => {
                part.prologue().defs.swap(picked - variables, (picked - variables + 1) % parameters)
            }
            _ => {}
        }
    }
}

/// Looks for small inputs, and above all for some that show a failure which only the checker saw.
fn choose_inputs(sketch: &mut Sketch, pick: &mut Pick) {
    const SAMPLES: usize = 24;
    if let Some(number) = pick.among(SAMPLES) {
        let mut function = crate::ir::Function::default();
        sketch.parts[sketch.main].draft.write_to(&mut function);
        sketch.inputs = Vec::from_iter(crate::harness::sample_inputs(&function, number as u64));
    }
}
