//! Judges a split as the program that it is. The checker follows only bits, so it would let pass a
//! split that cannot run, or that prints them as another type.

use super::{CodeError, SourceMap, TextError, Written, inputs_in_comments, parse_typed};
use crate::ir::{Function, Program};
use crate::target::Machine;
use rustc_hash::FxHashMap;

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
