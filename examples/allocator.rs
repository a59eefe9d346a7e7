//! A small, correct allocator. Every variable has a slot, which is always up to date, and within a
//! block a register that still holds a variable saves the load.
//!
//! cargo run --release --example allocator -- fuzz

use splitcheck::ir::{Constraint, Inst, Op, Operand, Var};
use splitcheck::target::{Loc, Reg, RegSet};
use splitcheck::{AllocError, Allocation, Allocator, Edit, Feature, Features, Input, Suite};
use std::collections::BTreeMap;

/// Assignments, as `(to, from)`.
pub type Moves = Vec<(Var, Var)>;

/// Orders parallel moves so that none overwrites what another has yet to read.
pub fn sequence(mut pending: Moves, spare: Var) -> Moves {
    let mut moves = Vec::new();
    pending.retain(|(to, from)| to != from);
    while !pending.is_empty() {
        let is_ready = |&(to, _): &(Var, Var)| pending.iter().all(|&(_, from)| from != to);
        match pending.iter().position(is_ready) {
            Some(ready) => moves.push(pending.remove(ready)),
            // Only cycles are left. Saving one value opens one of them.
            None => {
                let saved = pending[0].0;
                moves.push((spare, saved));
                pending.iter_mut().filter(|it| it.1 == saved).for_each(|it| it.1 = spare);
            }
        }
    }
    moves
}

/// Slots are two apart, since a value may take two cells.
fn home(var: Var) -> Loc {
    Loc::slot(2 * var.index())
}

/// The allocator.
pub struct WriteThrough {
    sequence: fn(Moves, Var) -> Moves,
    holds: BTreeMap<Reg, Var>,
}

impl WriteThrough {
    /// `sequence` lowers its parallel copies.
    pub fn new(sequence: fn(Moves, Var) -> Moves) -> Self {
        Self { sequence, holds: BTreeMap::new() }
    }

    /// Finds locations for an instruction's defs, or for its uses.
    fn choose(&self, input: Input, operands: &[Operand], mut taken: RegSet) -> Vec<Loc> {
        let mut chosen = BTreeMap::new();
        for operand in operands {
            if let Constraint::Fixed(reg) = operand.constraint {
                chosen.insert(operand.var, reg);
                taken |= reg;
            }
        }
        let place = |&Operand { var, constraint, .. }: &Operand| match constraint {
            Constraint::Any | Constraint::Stack => home(var),
            Constraint::Fixed(reg) => reg.into(),
            _ => Loc::from(*chosen.entry(var).or_insert_with(|| {
                let free = input.machine.class(input.function.type_of(var)).registers - taken;
                let cost = |reg: &Reg| self.holds.get(reg).map_or(1, |&it| 2 * u8::from(it != var));
                let reg = free.iter().min_by_key(cost).expect("every instruction fits");
                taken |= reg;
                reg
            })),
        };
        operands.iter().map(place).collect()
    }

    fn instruction(&mut self, input: Input, inst: Inst, output: &mut Allocation) {
        let function = input.function;
        let uses = self.choose(input, function.uses(inst), RegSet::EMPTY);
        for (read, &to) in function.uses(inst).iter().zip(&uses) {
            if to.reg().is_some_and(|reg| self.holds.insert(reg, read.var) != Some(read.var)) {
                output.edit_before(inst, Edit::Move { to, from: home(read.var) });
            }
        }
        self.holds.retain(|&reg, _| !function.clobbers(inst).contains(reg));
        let defs = self.choose(input, function.defs(inst), function.clobbers(inst));
        for (def, &from) in function.defs(inst).iter().zip(&defs) {
            self.holds.retain(|_, var| *var != def.var);
            if let Some(reg) = from.reg() {
                self.holds.insert(reg, def.var);
                output.edit_after(function, inst, Edit::Move { to: home(def.var), from });
            }
        }
        output.place_all(inst, defs.into_iter().chain(uses));
    }

    /// No slot can be moved to a slot, so each value goes through a register.
    fn copy(&mut self, input: Input, inst: Inst, output: &mut Allocation) {
        let function = input.function;
        let pairs = function.defs(inst).iter().zip(function.uses(inst));
        let parallel = pairs.map(|(to, from)| (to.var, from.var)).collect();
        for (to, from) in (self.sequence)(parallel, Var::new(function.var_count())) {
            let through = input.machine.class(function.type_of(to.min(from))).result.into();
            output.edit_before(inst, Edit::Move { to: through, from: home(from) });
            output.edit_before(inst, Edit::Move { to: home(to), from: through });
        }
        self.holds.clear();
    }
}

impl Allocator for WriteThrough {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        for block in input.function.blocks() {
            self.holds.clear();
            for inst in input.function.insts(block) {
                match input.function.op(inst) {
                    Op::Copy => self.copy(input, inst, output),
                    _ => self.instruction(input, inst, output),
                }
            }
        }
        Ok(())
    }

    fn features(&self) -> Features {
        Features::ALL - Feature::Limits - Feature::Ties - Feature::EarlyDefs - Feature::LateUses
    }
}

/// What the command line, a test and a fuzz target share.
pub fn suite() -> Suite {
    Suite::new().allocator("write-through", || WriteThrough::new(sequence))
}

fn main() -> std::process::ExitCode {
    suite().main()
}

#[test]
fn soak() -> Result<(), splitcheck::Report> {
    suite().soak(1000).map(drop)
}
