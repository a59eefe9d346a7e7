//! What a `const` means in text that has no types, going by the constants of the source.

use crate::ir::{Function, Inst, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Constants {
    all: FxHashSet<(u64, Type)>,
    /// Those whose def may be in a slot: by bits and type, and by bits alone.
    to_slot: FxHashMap<(u64, Option<Type>), Inst>,
}

impl Constants {
    pub fn of(source: &Function) -> Self {
        let mut constants = Self { all: FxHashSet::default(), to_slot: FxHashMap::default() };
        for inst in source.all_insts() {
            let (Op::Const(bits), [def]) = (source.op(inst), source.defs(inst)) else { continue };
            let ty = source.type_of(def.var);
            constants.all.insert((bits, ty));
            for ty in [Some(ty), None].into_iter().filter(|_| !def.constraint.needs_register()) {
                let chosen = constants.to_slot.entry((bits, ty)).or_insert(inst);
                *chosen = std::cmp::min_by_key(*chosen, inst, |&it| source.clobbers(it).len());
            }
        }
        constants
    }

    /// A float may be written as an integer, where no `int` can be meant.
    pub fn meaning(&self, bits: u64, written: Type, is_no_int: bool) -> (u64, Type) {
        let as_float = ((bits as i64 as f64).to_bits(), Type::FLOAT);
        let is_float = written == Type::INT
            && self.all.contains(&as_float)
            && (is_no_int || !self.all.contains(&(bits, Type::INT)));
        if is_float { as_float } else { (bits, written) }
    }

    /// A constant goes straight to a slot only as an instruction of the source that allows it. Any
    /// may be repeated, so this is the one that destroys least.
    pub fn straight_to_slot(&self, bits: u64, ty: Type) -> Option<Inst> {
        [Some(ty), None].iter().find_map(|&ty| self.to_slot.get(&(bits, ty))).copied()
    }
}
