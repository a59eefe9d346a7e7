//! Narrows the operands of one instruction to what LLVM can be asked for.
//!
//! LLVM has no operand that may be in a register or a slot, lets fewer uses share a register than
//! we do, and does not promise a use a register that inline assembly clobbers. It must never get an
//! instruction that is impossible by its own rules: it would refuse, or answer with wrong code, and
//! be right.

use crate::allocate::{AllocError, Input};
use crate::ir::{Constraint, Inst, Operand, Time, Type, Var};
use crate::target::{Loc, Reg, RegSet};
use crate::validate::{Shape, fit};

/// The operands of an instruction, each `Register`, `Fixed`, `Stack`, or tied to a `Register`. They
/// fit without the `withheld` registers.
pub fn narrow(input: Input, inst: Inst, withheld: RegSet) -> Result<Vec<Operand>, AllocError> {
    let operands = input.function.operands(inst).to_vec();
    let mut narrowed = Narrowed { input, inst, withheld, operands };
    narrowed.settle_any();
    narrowed.join_fixed_uses();
    narrowed.fix_ties_to_fixed_uses();
    if !narrowed.fits_llvm() {
        narrowed.pin()?;
    }
    Ok(narrowed.operands)
}

/// For each use, the use whose register it reads: itself, or another of the same value that asks
/// for at least as much. LLVM would give the two a register each.
pub fn providers(defs: &[Operand], uses: &[Operand]) -> Vec<usize> {
    let mut providers: Vec<usize> = (0..uses.len()).collect();
    let is_tied = |at| tied_def(defs, at).is_some();
    let mut strictest_first: Vec<usize> =
        (0..uses.len()).filter(|&at| uses[at].constraint.needs_register()).collect();
    strictest_first.sort_by_key(|&at| {
        (uses[at].constraint == Constraint::Register, uses[at].time == Time::Early, !is_tied(at))
    });
    let mut kept: Vec<usize> = Vec::new();
    for at in strictest_first {
        let read = uses[at];
        let serves = |&&other: &&usize| {
            let other = uses[other];
            other.var == read.var
                && [Constraint::Register, other.constraint].contains(&read.constraint)
                && [Time::Early, other.time].contains(&read.time)
        };
        match kept.iter().find(serves) {
            Some(&other) if !is_tied(at) => providers[at] = other,
            _ => kept.push(at),
        }
    }
    providers
}

/// The def that is tied to a use.
pub fn tied_def(defs: &[Operand], read: usize) -> Option<usize> {
    defs.iter()
        .position(|def| matches!(def.constraint, Constraint::Tie(to) if usize::from(to) == read))
}

struct Narrowed<'a> {
    input: Input<'a>,
    inst: Inst,
    withheld: RegSet,
    operands: Vec<Operand>,
}

impl Narrowed<'_> {
    fn def_count(&self) -> usize {
        self.input.function.defs(self.inst).len()
    }

    /// An `any` operand needs no register, so it must not be why LLVM runs out of them. It gets one
    /// only where nothing else is asked of the instruction, and another is still to spare.
    fn settle_any(&mut self) {
        let Input { function, machine, .. } = self.input;
        let def_count = self.def_count();
        let is_plain = function.clobbers(self.inst).is_empty()
            && self.operands.iter().enumerate().all(|(at, operand)| {
                (operand.time == Time::Late) == (at < def_count)
                    && !matches!(operand.constraint, Constraint::Fixed(_) | Constraint::Tie(_))
            });
        let mut taken = self.operands.iter().filter(|it| it.constraint.needs_register()).count();
        for operand in self.operands.iter_mut().filter(|it| it.constraint == Constraint::Any) {
            let registers = machine.class(function.type_of(operand.var)).registers - self.withheld;
            let has_room = is_plain && taken + 1 < registers.len();
            operand.constraint = if has_room { Constraint::Register } else { Constraint::Stack };
            taken += usize::from(has_room);
        }
    }

    /// A late or a tied use of a value that is in a fixed register anyway goes there, if it can.
    fn join_fixed_uses(&mut self) {
        let function = self.input.function;
        let (defs, uses) = (function.defs(self.inst), function.uses(self.inst));
        for fixed in uses.iter().filter(|it| matches!(it.constraint, Constraint::Fixed(_))) {
            for (index, read) in uses.iter().enumerate().filter(|(_, it)| it.var == fixed.var) {
                let at = defs.len() + index;
                let stays = read.time == Time::Late || tied_def(defs, index).is_some();
                if stays && self.operands[at].constraint == Constraint::Register {
                    self.operands[at].constraint = fixed.constraint;
                    if self.solve(&self.operands, &function.types).is_none() {
                        self.operands[at].constraint = Constraint::Register;
                    }
                }
            }
        }
    }

    fn fix_ties_to_fixed_uses(&mut self) {
        let def_count = self.def_count();
        let (defs, uses) = self.operands.split_at_mut(def_count);
        for def in defs {
            if let Constraint::Tie(to) = def.constraint
                && let fixed @ Constraint::Fixed(_) = uses[usize::from(to)].constraint
            {
                def.constraint = fixed;
            }
        }
    }

    fn solve(&self, operands: &[Operand], types: &[Type]) -> Option<Vec<Option<Reg>>> {
        let (defs, uses) = operands.split_at(self.def_count());
        let (mut uses, mut types) = (uses.to_vec(), types.to_vec());
        for reg in self.withheld.iter() {
            self.occupy(reg, Time::Late, &mut uses, &mut types);
        }
        let shape = Shape { defs, uses: &uses, clobbers: self.clobbers() };
        let mut places = vec![Loc::NONE; defs.len() + uses.len()];
        fit(shape, &types, self.input.machine, &mut places)
            .then(|| places.into_iter().map(Loc::reg).collect())
    }

    fn clobbers(&self) -> RegSet {
        self.input.function.clobbers(self.inst) - self.withheld
    }

    /// Keeps other values out of a register, by adding a use of it. If no operand is of its class,
    /// there is no need.
    fn occupy(&self, reg: Reg, time: Time, uses: &mut Vec<Operand>, types: &mut Vec<Type>) {
        let holds = |&&ty: &&Type| self.input.machine.class(ty).registers.contains(reg);
        if let Some(&ty) = types.iter().find(holds) {
            uses.push(Operand {
                var: Var::new(types.len()),
                constraint: Constraint::Fixed(reg),
                time,
            });
            types.push(ty);
        }
    }

    /// Uses of one variable share a register in LLVM only where one provides for the other.
    fn fits_llvm(&self) -> bool {
        let (defs, uses) = self.operands.split_at(self.def_count());
        let mut apart = self.operands.clone();
        let mut types: Vec<Type> =
            apart.iter().map(|it| self.input.function.type_of(it.var)).collect();
        apart.iter_mut().enumerate().for_each(|(at, operand)| operand.var = Var::new(at));
        for (index, provider) in providers(defs, uses).into_iter().enumerate() {
            if provider != index {
                apart[defs.len() + index].constraint = Constraint::Stack;
            }
        }
        self.read_clobbers(&mut apart, &mut types);
        let has_limit = apart.iter().any(|it| matches!(it.constraint, Constraint::Limit(_)));
        !has_limit && self.solve(&apart, &types).is_some()
    }

    /// Keeps free uses out of the clobbered registers, by giving each of those a use of its own.
    fn read_clobbers(&self, operands: &mut Vec<Operand>, types: &mut Vec<Type>) {
        for reg in self.clobbers().iter() {
            let uses = &operands[self.def_count()..];
            if uses.iter().all(|read| read.constraint != Constraint::Fixed(reg)) {
                self.occupy(reg, Time::Early, operands, types);
            }
        }
    }

    /// The last resort: we choose the registers, and LLVM brings the values there.
    fn pin(&mut self) -> Result<(), AllocError> {
        let function = self.input.function;
        let reason = match self.withheld.is_empty() {
            true => "an instruction with too many constraints to solve",
            false => "an instruction needs a register that RISC-V has no stand-in for",
        };
        let places = self.solve(function.operands(self.inst), &function.types);
        let places = places.ok_or_else(|| AllocError::Unsupported(reason.into()))?;
        for (operand, place) in self.operands.iter_mut().zip(places) {
            operand.constraint = place.map_or(Constraint::Stack, Constraint::Fixed);
        }
        Ok(())
    }
}
