//! Tells which `const` of the source a `const` in target code is, since that decides what it must
//! meet and what it destroys.

use crate::ir::{Constraint, Function, Inst, Op, Time, Type, attribute_count};
use crate::target::{Machine, RegSet};
use rustc_hash::FxHashMap;

/// Loads a constant as an allocator does on its own: into a register, destroying nothing.
pub const RELOAD: &str = "REMAT";

/// Bits, and the index of their register class.
type Value = (u64, usize);
type Attributes = (Constraint, Time, RegSet);

/// The source's constants of one value.
#[derive(Clone, Copy)]
struct Group {
    first: Inst,
    has_attributes: bool,
    /// Whether its members differ in their attributes.
    is_mixed: bool,
}

pub struct Constants<'a> {
    source: &'a Function,
    machine: &'a Machine,
    groups: FxHashMap<Value, Group>,
    by_attributes: FxHashMap<(Value, Attributes), Inst>,
    /// Those that no statement has claimed, next last, by the instruction that must run after them.
    unclaimed: FxHashMap<(Value, Inst), Vec<Inst>>,
}

fn attributes(function: &Function, inst: Inst) -> Attributes {
    let def = function.defs(inst)[0];
    (def.constraint, def.time, function.clobbers(inst))
}

pub fn has_attributes(function: &Function, inst: Inst) -> bool {
    !function.clobbers(inst).is_empty()
        || attribute_count(function.op(inst), function.defs(inst), function.uses(inst)) > 0
}

impl<'a> Constants<'a> {
    pub fn of(source: &'a Function, machine: &'a Machine) -> Self {
        let (groups, by_attributes, unclaimed) = Default::default();
        let mut constants = Self { source, machine, groups, by_attributes, unclaimed };
        let mut next = Function::PROLOGUE;
        for inst in source.all_insts().rev() {
            match source.op(inst) {
                Op::Const(bits) => constants.add(inst, bits, next),
                op if op.must_run() => next = inst,
                _ => {}
            }
        }
        constants
    }

    fn add(&mut self, inst: Inst, bits: u64, next: Inst) {
        let (source, own) = (self.source, attributes(self.source, inst));
        let value = (bits, self.machine.class_index(self.type_of(inst)));
        let alone = Group { first: inst, has_attributes: false, is_mixed: false };
        let group = self.groups.entry(value).or_insert(alone);
        group.is_mixed |= attributes(source, group.first) != own;
        group.has_attributes |= has_attributes(source, inst);
        group.first = inst;
        self.by_attributes.insert((value, own), inst);
        self.unclaimed.entry((value, next)).or_default().push(inst);
    }

    fn type_of(&self, inst: Inst) -> Type {
        self.source.type_of(self.source.defs(inst)[0].var)
    }

    /// Only the bits count, unless the source has them in several classes.
    fn group(&self, bits: u64, ty: Type) -> Option<(Value, Group)> {
        let classes =
            [self.machine.class_index(ty)].into_iter().chain(0..self.machine.classes().len());
        classes
            .map(|class| (bits, class))
            .find_map(|value| Some((value, *self.groups.get(&value)?)))
    }

    /// The type in which to print bits that an allocator loads.
    pub fn type_of_bits(&self, bits: u64) -> Type {
        self.group(bits, Type::INT).map_or(Type::INT, |(_, group)| self.type_of(group.first))
    }

    /// How to spell a load without attributes, so that it is not taken for one that has some.
    pub fn plain_mnemonic(&self, bits: u64, ty: Type) -> &'static str {
        let is_taken = self.group(bits, ty).is_some_and(|(_, group)| group.has_attributes);
        if is_taken { RELOAD } else { "const" }
    }

    /// Whether a statement needs its attributes to say which of the source's it is.
    pub fn are_mixed(&self, bits: u64, ty: Type) -> bool {
        self.group(bits, ty).is_some_and(|(_, group)| group.is_mixed)
    }

    /// The source's `const` that `inst` of `code` is, if that has attributes. `next` is the source's
    /// instruction that follows it in its block.
    pub fn claim(
        &mut self,
        (bits, ty): (u64, Type),
        (code, inst): (&Function, Inst),
        next: Option<Inst>,
    ) -> Result<Option<Inst>, String> {
        let found = self.group(bits, ty);
        let origin = match found {
            _ if has_attributes(code, inst) => found
                .and_then(|(value, _)| self.by_attributes.get(&(value, attributes(code, inst))))
                .copied()
                .ok_or("the source has no `const` of this value with these attributes")?,
            None => return Ok(None),
            Some((_, group)) if !group.is_mixed => group.first,
            Some((value, _)) => next
                .and_then(|next| self.unclaimed.get_mut(&(value, next))?.pop())
                .ok_or_else(|| {
                    format!(
                        "the source's constants of this value differ in their attributes, and none stands here: write the attributes of the one that this is, or `{RELOAD}` for a load without any"
                    )
                })?,
        };
        Ok(has_attributes(self.source, origin).then_some(origin))
    }
}
