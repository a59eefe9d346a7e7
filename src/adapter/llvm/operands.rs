//! Narrows the operands of one instruction to what LLVM can be asked for.
//!
//! LLVM has no operand that may be in a register or a slot, lets fewer uses share a register than
//! we do, and does not promise a use a register that inline assembly clobbers. It must never get an
//! instruction that is impossible by its own rules: it would refuse, or answer with wrong code, and
//! be right.

use crate::allocate::{AllocError, Input};
use crate::ir::{Constraint, Inst, Operand, Time, Type, Var};
use crate::target::{Loc, Reg};
use crate::validate::{Shape, fit};

/// The operands of an instruction, each `Register`, `Fixed`, `Stack`, or tied to a `Register`.
pub fn narrow(input: Input, inst: Inst) -> Result<Vec<Operand>, AllocError> {
    let original = input.function.operands(inst);
    let mut narrowed = Narrowed { input, inst, operands: original.to_vec() };
    let free: Vec<usize> =
        (0..original.len()).filter(|&at| original[at].constraint == Constraint::Any).collect();
    narrowed.fix_ties_to_fixed_uses();
    narrowed.set(&free, Constraint::Register);
    if narrowed.fits_llvm() {
        return Ok(narrowed.operands);
    }
    narrowed.set(&free, Constraint::Stack);
    if !narrowed.fits_llvm() {
        narrowed.pin()?;
    }
    // No more than this can get a register, each as a def and as a use.
    for &at in free.iter().take(2 * input.machine.register_count()) {
        narrowed.set(&[at], Constraint::Register);
        if !narrowed.fits_llvm() {
            narrowed.set(&[at], Constraint::Stack);
        }
    }
    Ok(narrowed.operands)
}

/// The def that is tied to a use.
pub fn tied_def(defs: &[Operand], read: usize) -> Option<usize> {
    defs.iter()
        .position(|def| matches!(def.constraint, Constraint::Tie(to) if usize::from(to) == read))
}

struct Narrowed<'a> {
    input: Input<'a>,
    inst: Inst,
    operands: Vec<Operand>,
}

impl Narrowed<'_> {
    fn def_count(&self) -> usize {
        self.input.function.defs(self.inst).len()
    }

    fn set(&mut self, positions: &[usize], constraint: Constraint) {
        positions.iter().for_each(|&at| self.operands[at].constraint = constraint);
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
        let shape = Shape { defs, uses, clobbers: self.input.function.clobbers(self.inst) };
        let mut places = vec![Loc::NONE; operands.len()];
        fit(shape, types, self.input.machine, &mut places)
            .then(|| places.into_iter().map(Loc::reg).collect())
    }

    /// Uses of one variable share a register in LLVM only where they are one register in MIR.
    fn fits_llvm(&self) -> bool {
        let (defs, uses) = self.operands.split_at(self.def_count());
        let mut apart = self.operands.clone();
        let mut types: Vec<Type> =
            apart.iter().map(|it| self.input.function.type_of(it.var)).collect();
        apart.iter_mut().enumerate().for_each(|(at, operand)| operand.var = Var::new(at));
        let mut shared: Vec<(usize, &Operand)> = Vec::new();
        for (index, read) in uses.iter().enumerate() {
            let may_share = match read.constraint {
                Constraint::Fixed(_) => true,
                Constraint::Register => read.time == Time::Early && tied_def(defs, index).is_none(),
                _ => false,
            };
            if may_share {
                let at = defs.len() + index;
                match shared
                    .iter()
                    .find(|(_, it)| (it.var, it.constraint) == (read.var, read.constraint))
                {
                    Some(&(first, _)) => apart[at].var = Var::new(first),
                    None if shared.len() == Reg::LIMIT => return false,
                    None => shared.push((at, read)),
                }
            }
        }
        self.read_clobbers(&mut apart, &mut types);
        let has_limit = apart.iter().any(|it| matches!(it.constraint, Constraint::Limit(_)));
        !has_limit && self.solve(&apart, &types).is_some()
    }

    /// Keeps free uses out of the clobbered registers, by giving each of those a use of its own.
    fn read_clobbers(&self, operands: &mut Vec<Operand>, types: &mut Vec<Type>) {
        for reg in self.input.function.clobbers(self.inst).iter() {
            let constraint = Constraint::Fixed(reg);
            let is_read = operands[self.def_count()..].iter().any(|it| it.constraint == constraint);
            let holds = |&&ty: &&Type| self.input.machine.class(ty).registers.contains(reg);
            if let Some(&ty) = types.iter().find(holds).filter(|_| !is_read) {
                operands.push(Operand {
                    var: Var::new(types.len()),
                    constraint,
                    time: Time::Early,
                });
                types.push(ty);
            }
        }
    }

    /// The last resort: we choose the registers, and LLVM brings the values there.
    fn pin(&mut self) -> Result<(), AllocError> {
        let function = self.input.function;
        let places =
            self.solve(function.operands(self.inst), &function.types).ok_or_else(|| {
                AllocError::Unsupported("an instruction with too many constraints to solve".into())
            })?;
        for (operand, place) in self.operands.iter_mut().zip(places) {
            operand.constraint = place.map_or(Constraint::Stack, Constraint::Fixed);
        }
        Ok(())
    }
}
