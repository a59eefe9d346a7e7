//! Takes a named feature out of a case, to see whether a failure depends on it.

use super::edit::{self, bare_block, generalize, remove_operands};
use super::sketch::{Part, Sketch};
use crate::features::Feature;
use crate::ir::{Block, Constraint, DraftBlock, DraftInst, Func, Function, Op, Operand, Time};
use crate::split::Layout;
use crate::target::RegSet;
use crate::validate::Shape;
use crate::validate::tie_features;
use rustc_hash::FxHashSet;

/// The result need not compute the same, or end, but it keeps as much else as it can.
pub fn strip(sketch: &mut Sketch, feature: Feature) {
    match feature {
        Feature::Floats => _ = sketch.drop_floats(),
        Feature::Classes | Feature::WideSlots | Feature::Scratch => {
            super::machine::strip(sketch, feature)
        }
        Feature::ConstrainedTies | Feature::TightTies => {
            for part in &mut sketch.parts {
                let types = part.draft.types.clone();
                for inst in part.draft.insts_mut() {
                    let shape =
                        Shape { defs: &inst.defs, uses: &inst.uses, clobbers: inst.clobbers };
                    if tie_features(shape, &types, &sketch.machine).has(feature) {
                        strip_attributes(inst, Feature::Ties, usize::MAX);
                    }
                }
            }
        }
        Feature::ManyArguments => {
            for index in 0..sketch.parts.len() {
                while let Some(position) = sketch.parts[index]
                    .prologue()
                    .defs
                    .iter()
                    .rposition(|def| def.constraint == Constraint::Any)
                {
                    sketch.remove_parameter(index, position);
                }
                // As parameters the orphans would come straight back.
                sketch.parts[index]
                    .orphans()
                    .into_iter()
                    .for_each(|var| sketch.parts[index].define_as_constant(var));
            }
        }
        _ => {
            if feature == Feature::Layout {
                sketch.layout = Layout::InPlace;
            }
            let room = sketch
                .machine
                .classes()
                .iter()
                .map(|class| class.registers.len())
                .min()
                .unwrap_or(0);
            for (index, part) in sketch.parts.iter_mut().enumerate() {
                strip_flow(part, feature);
                for block in &mut part.draft.blocks {
                    strip_from_block(block, feature, Func::new(index));
                    block
                        .insts
                        .iter_mut()
                        .filter(|inst| !inst.op.follows_convention())
                        .for_each(|inst| strip_attributes(inst, feature, room));
                    edit::repair_terminator(block);
                }
            }
        }
    }
}

fn reverse_postorder(part: &Part) -> Vec<Block> {
    part.analyse().1.cfg.postorder.into_iter().rev().collect()
}

pub fn lay_out_in_order(part: &mut Part) {
    part.reorder(&reverse_postorder(part));
}

/// Chains the blocks, so that no instruction is lost and defs still come before their uses.
fn straighten(part: &mut Part) {
    let mut order = reverse_postorder(part);
    let is_exit = |block: &Block| part.draft.blocks[block.index()].successors.is_empty();
    let mut last = order.iter().rposition(is_exit).map(|position| order.remove(position));
    if last.is_none() {
        last = Some(Block::new(part.draft.blocks.len()));
        part.draft.blocks.push(bare_block(Op::Return, Vec::new()));
    }
    order.extend(last);
    for (from, &to) in order.iter().zip(&order[1..]) {
        let block = &mut part.draft.blocks[from.index()];
        let is_open = |last: &&mut DraftInst| matches!(last.op, Op::Branch | Op::Return);
        block.insts.last_mut().filter(is_open).into_iter().for_each(generalize);
        block.successors = vec![to];
    }
}

/// Gives a variable of its own to each repeated use that could not be removed without loss.
fn rename_repeats(Part { draft, .. }: &mut Part) {
    for index in 0..draft.blocks.len() {
        for mut inst in std::mem::take(&mut draft.blocks[index].insts) {
            let mut seen = FxHashSet::default();
            for (position, read) in inst.uses.iter_mut().enumerate() {
                let is_tied = |def: &Operand| def.constraint == Constraint::Tie(position as u16);
                if !seen.insert(read.var)
                    && (inst.op.follows_convention()
                        || matches!(inst.op, Op::Binary(_))
                        || inst.defs.iter().any(is_tied))
                {
                    read.var = draft.add_var_like(read.var);
                    draft.blocks[index].insts.push(DraftInst::plain(Op::Mix, &[read.var], &[]));
                }
            }
            draft.blocks[index].insts.push(inst);
        }
    }
}

fn strip_flow(part: &mut Part, feature: Feature) {
    let add_block = |part: &mut Part, block| {
        part.draft.blocks.push(block);
        Block::new(part.draft.blocks.len() - 1)
    };
    match feature {
        Feature::Layout => lay_out_in_order(part),
        Feature::Undefined => part
            .analyse()
            .1
            .liveness
            .live_in(Function::ENTRY)
            .iter()
            .for_each(|&var| part.define_as_constant(var)),
        Feature::Branches => straighten(part),
        Feature::RepeatedUses => rename_repeats(part),
        Feature::Loops | Feature::Irreducible => {
            let (function, analysis) = part.analyse();
            let exit = add_block(part, bare_block(Op::Return, Vec::new()));
            for from in analysis.cfg.layout() {
                for (position, &to) in function
                    .successors(from)
                    .iter()
                    .enumerate()
                    .filter(|&(_, &to)| analysis.cfg.is_back_edge(from, to))
                {
                    if feature != Feature::Irreducible
                        || (from != to && part.reach(Some(to)).has(from))
                    {
                        part.draft.blocks[from.index()].successors[position] = exit;
                    }
                }
            }
        }
        Feature::DuplicateEdges => {
            let mut order = Vec::new();
            for from in 0..part.draft.blocks.len() {
                order.push(Block::new(from));
                let successors = part.draft.blocks[from].successors.clone();
                for position in (0..successors.len())
                    .filter(|&position| successors[..position].contains(&successors[position]))
                {
                    let added = add_block(part, bare_block(Op::Jump, vec![successors[position]]));
                    part.draft.blocks[from].successors[position] = added;
                    order.push(added);
                }
            }
            part.reorder(&order);
        }
        _ => {}
    }
}

fn strip_from_block(block: &mut DraftBlock, feature: Feature, own: Func) {
    let last = block.insts.len() - 1;
    match feature {
        Feature::ColdBlocks => block.cold = false,
        Feature::Switches => edit::keep_successors(block, |position| position < 2),
        Feature::EmptyBlocks | Feature::EntryLoop => {
            block.insts.insert(last, DraftInst::plain(Op::Nop, &[], &[]))
        }
        _ => {}
    }
    for mut inst in std::mem::take(&mut block.insts) {
        let (op, defs) = (inst.op, inst.defs.len());
        let is_free = !op.follows_convention() && op != Op::Copy;
        // Results that the instruction loses get one of their own before it.
        let mut displaced = 0..0;
        match feature {
            Feature::Copies if op == Op::Copy => inst.op = Op::Mix,
            Feature::ParallelCopies if op == Op::Copy => {
                block.insts.extend(
                    (1..defs).map(|at| DraftInst::copy(&[(inst.defs[at].var, inst.uses[at].var)])),
                );
                remove_operands(&mut inst, |position, _| (1..defs).contains(&position));
            }
            Feature::Calls if op.callee().is_some() => generalize(&mut inst),
            Feature::Recursion if op.callee() == Some(own) => generalize(&mut inst),
            Feature::TerminatorCalls if matches!(op, Op::Invoke(_)) => generalize(&mut inst),
            Feature::RepeatedUses if op != Op::Copy => {
                let mut seen = FxHashSet::default();
                remove_operands(&mut inst, |position, read| {
                    position >= defs && !seen.insert(read.var)
                });
            }
            Feature::TerminatorUses if is_free && op.is_terminator() => {
                remove_operands(&mut inst, |position, _| position > defs);
                inst.uses.iter_mut().for_each(|read| *read = Operand::read(op, read.var));
            }
            Feature::MultipleDefs if is_free => displaced = 1..defs,
            Feature::TerminatorDefs if is_free && op.is_terminator() => displaced = 0..defs,
            Feature::TerminatorRegisterDefs if is_free && op.is_terminator() => {
                let open = inst.defs.iter_mut().filter(|def| {
                    def.constraint.needs_register()
                        && !matches!(def.constraint, Constraint::Fixed(_))
                });
                open.for_each(|def| def.constraint = Constraint::Any);
            }
            _ => {}
        }
        block.insts.extend(
            displaced.clone().map(|at| DraftInst::plain(Op::Mix, &[inst.defs[at].var], &[])),
        );
        remove_operands(&mut inst, |position, _| displaced.contains(&position));
        block.insts.push(inst);
    }
}

fn strip_attributes(inst: &mut DraftInst, feature: Feature, room: usize) {
    let (op, defs) = (inst.op, inst.defs.len());
    if feature == Feature::Clobbers
        || (feature == Feature::TerminatorClobbers && op.is_terminator())
    {
        inst.clobbers = RegSet::EMPTY;
    }
    let uses = inst.uses.len();
    let mut ties = 0;
    for (position, operand) in inst.operands_mut().enumerate() {
        let is_def = position < defs;
        ties += usize::from(matches!(operand.constraint, Constraint::Tie(_)));
        let is_stripped = match (feature, operand.constraint) {
            (Feature::SeveralTies, Constraint::Tie(_)) => ties > 1,
            (Feature::UnevenLimits, Constraint::Limit(n)) => !n.is_power_of_two(),
            (Feature::RepeatedStackUses, Constraint::Stack) => !is_def && uses > 1,
            (_, constraint) => Feature::of_constraint(op, constraint, is_def) == Some(feature),
        };
        // More operands than registers cannot all be in one.
        if is_stripped {
            let is_crowded = !operand.constraint.needs_register()
                && (if is_def { position } else { position - defs }) >= room;
            operand.constraint = if is_crowded { Constraint::Any } else { Constraint::Register };
        }
        if feature == if is_def { Feature::EarlyDefs } else { Feature::LateUses } {
            operand.time = if is_def { Time::Late } else { Time::Early };
        }
    }
}
