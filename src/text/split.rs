//! Judges a split as the program that it is. The checker follows only bits, so it would let pass a
//! split that cannot run, or that prints them as another type.

use super::constants::has_attributes;
use super::error::TextError;
use super::{CodeError, SourceMap, Written, inputs_in_comments, parse_typed};
use crate::ir::Cfg;
use crate::ir::{Function, Inst, Op, Program, Var};
use crate::target::Machine;
use rustc_hash::{FxHashMap, FxHashSet};

/// This comes after the checker, which says more of a lost value than that a variable is unknown.
pub fn check_split(
    split: &Written,
    (source, source_map): (&Program, &SourceMap),
    machine: &Machine,
) -> Result<(), CodeError> {
    let (typed, typed_map) = parse_typed(&split.listing.text, machine)?;
    inputs_in_comments(&split.listing.text, typed.main())?;
    let by_name: FxHashMap<_, _> = typed.functions().map(|it| (typed.name(it.0), it)).collect();
    for ((func, source_function), matched) in source.functions().zip(&split.functions) {
        let (typed_id, typed_function) = by_name[&source.name(func)];
        let changed = |inst, message| {
            Err(CodeError::Foreign(TextError { message, span: split.places.span(func, inst) }))
        };
        if typed_map.is_void(typed_id) && !source_map.is_void(func) {
            let message = "this function is void, but the source's returns a value";
            return changed(Function::PROLOGUE, message.into());
        }
        if let Some(inst) = starved_copy(matched) {
            let message = "this `id` has attributes, so it needs values, and some path brings none";
            return changed(inst, message.into());
        }
        for inst in matched.all_insts() {
            let originals = matched.origin(inst).map_or(&[][..], |it| source_function.operands(it));
            for (operand, original) in matched.operands(inst).iter().zip(originals) {
                let found = typed_function.type_of(operand.var);
                let wanted = source_function.type_of(original.var);
                if found != wanted {
                    let name = matched.var_name(operand.var);
                    let message =
                        format!("`{name}` has type {found}, but the source has {wanted} here");
                    return changed(inst, message);
                }
            }
        }
    }
    Ok(())
}

/// An added `id` with attributes that may read a variable without a value. The checker takes it for
/// a plain copy, which may do so, but a run stops there.
fn starved_copy(split: &Function) -> Option<Inst> {
    let is_reader = |inst| split.op(inst) == Op::Copy && has_attributes(split, inst);
    let mut cfg = Cfg::default();
    cfg.compute(split);
    // Blocks to walk backwards, each with the variables that are needed at its end, and by whom.
    let starts = cfg.layout().filter(|&block| split.insts(block).any(is_reader));
    let mut pending = Vec::from_iter(starts.map(|block| (block, FxHashMap::default())));
    let mut seen = FxHashSet::default();
    while let Some((block, mut needed)) = pending.pop() {
        for inst in split.insts(block).rev() {
            let defs = split.defs(inst).iter();
            let readers: Vec<Option<Inst>> = defs.map(|def| needed.remove(&def.var)).collect();
            let sources = split.uses(inst).iter().map(|read| read.var);
            match split.op(inst) {
                Op::Copy if is_reader(inst) => needed.extend(sources.map(|var| (var, inst))),
                Op::Copy => {
                    needed.extend(sources.zip(readers).filter_map(|(var, it)| Some((var, it?))))
                }
                Op::Undef if let [Some(reader)] = readers[..] => return Some(reader),
                _ => {}
            }
        }
        if block == Function::ENTRY && !needed.is_empty() {
            return needed.into_values().min();
        }
        needed.retain(|&var: &Var, _| seen.insert((block, var)));
        if !needed.is_empty() {
            pending.extend(cfg.incoming(block).iter().map(|edge| (edge.from, needed.clone())));
        }
    }
    None
}
