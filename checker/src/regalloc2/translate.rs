//! States regalloc2's input as the function before allocation, and its output as the one after.
//!
//! Constraints are judged here, on regalloc2's own sets of registers.

use super::error::{Breach, Reason};
use super::places::{CLASSES, Places, allocations, check_edit_positions, is_coherent};
use super::storage::Storage;
use crate::{Builder, Error, Fault, Kind, Location};
use ::regalloc2::{
    Block, Edit, Function, Inst, Operand, OperandConstraint, OperandKind, OperandPos, Output, PReg,
    PRegSet, ProgPoint, VReg,
};
use alloc::vec::Vec;

#[derive(Default)]
pub struct Translation {
    pub before: crate::Function,
    pub after: crate::Function,
    pub storage: Storage,
    is_reached: Vec<bool>,
    pending: Vec<Block>,
    /// The operands of the instruction at hand that the proof has to follow.
    followed: Vec<Followed>,
    /// For each vreg, where in `followed` its def is, if that instruction has one. Otherwise stale.
    defs: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Followed {
    /// Among regalloc2's operands.
    number: u32,
    is_def: bool,
    is_early: bool,
    variable: Location,
    place: Location,
}

struct Input<'a, F: ?Sized> {
    function: &'a F,
    output: &'a Output,
    places: &'a Places<'a, F>,
}

impl Translation {
    pub fn fill<F: Function + ?Sized>(
        &mut self,
        function: &F,
        output: &Output,
        places: &Places<F>,
    ) -> Result<(), Reason> {
        check_edit_positions(function.num_insts(), output)?;
        let input = Input { function, output, places };
        self.make_room(function, output);
        for class in CLASSES {
            if !input.places.named.is_empty(class) {
                self.storage.open(function, class).ok_or(Breach::SlotSize(class))?;
            }
        }
        let entry = function.entry_block();
        self.reach(entry)?;
        if !function.block_params(entry).is_empty() {
            return Err(Breach::Block(entry).into());
        }
        while let Some(block) = self.pending.pop() {
            self.add_block(&input, block)?;
        }
        Ok(())
    }

    fn make_room<F: Function + ?Sized>(&mut self, function: &F, output: &Output) {
        let statements = function.num_insts() + 2 * function.num_blocks();
        for (side, edits) in [(&mut self.before, 0), (&mut self.after, output.edits.len())] {
            side.reserve(statements + edits, output.allocs.len() + 2 * edits);
        }
        self.after.set_frame(output.num_spillslots.try_into().unwrap_or(u32::MAX));
        self.storage = Storage::new(function, output);
        self.is_reached.resize(function.num_blocks(), false);
        self.defs.resize(function.num_vregs(), 0);
    }

    fn reach(&mut self, block: Block) -> Result<(), Breach> {
        let is_reached = self.is_reached.get_mut(block.raw_u32() as usize);
        if !core::mem::replace(is_reached.ok_or(Breach::Block(block))?, true) {
            self.pending.push(block);
        }
        Ok(())
    }

    fn add_block<F: Function + ?Sized>(
        &mut self,
        input: &Input<F>,
        block: Block,
    ) -> Result<(), Reason> {
        let (insts, edits) = (input.function.block_insns(block), &input.output.edits);
        if insts.len() == 0 {
            return Err(Breach::Block(block).into());
        }
        self.before.block(block.raw_u32());
        self.after.block(block.raw_u32());
        let successors = input.function.block_succs(block);
        let mut edit = edits.partition_point(|it| it.0 < ProgPoint::before(insts.first()));
        for inst in insts.iter() {
            while edits.get(edit).is_some_and(|it| it.0 <= ProgPoint::before(inst)) {
                self.add_edit(input, edit)?;
                edit += 1;
            }
            self.add_inst(input, inst, inst == insts.last() && successors.len() > 1)?;
        }
        for (nth, &successor) in successors.iter().enumerate() {
            self.reach(successor)?;
            let arguments = input.function.branch_blockparams(block, insts.last(), nth);
            self.add_edge(input, insts.last(), successor, arguments, successors.len() == 1)?;
        }
        if successors.len() != 1 {
            self.before.stop();
            self.after.stop();
        }
        Ok(())
    }

    fn add_edge<F: Function + ?Sized>(
        &mut self,
        input: &Input<F>,
        branch: Inst,
        to: Block,
        arguments: &[VReg],
        is_jump: bool,
    ) -> Result<(), Breach> {
        let add = if is_jump { crate::Function::jump } else { crate::Function::edge };
        add(&mut self.after, to.raw_u32()).tag(branch.raw_u32());
        let mut edge = add(&mut self.before, to.raw_u32());
        edge.tag(branch.raw_u32());
        let parameters = input.function.block_params(to);
        if parameters.len() != arguments.len() {
            return Err(Breach::Arguments(branch));
        }
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            if parameter.class() != argument.class() {
                return Err(Breach::Arguments(branch));
            }
            let to = variable(&mut self.storage, input.function, parameter)?;
            edge.moves(to, variable(&mut self.storage, input.function, argument)?);
        }
        Ok(())
    }

    fn add_edit<F: Function + ?Sized>(
        &mut self,
        input: &Input<F>,
        index: usize,
    ) -> Result<(), Reason> {
        let Edit::Move { from, to } = input.output.edits[index].1;
        let class = input.places.class_of_move(from, to).ok_or(Reason::EditEnds(index))?;
        self.storage.open(input.function, class).ok_or(Breach::SlotSize(class))?;
        let ends = self.storage.place(to, class).zip(self.storage.place(from, class));
        let (to, from) = ends.ok_or(Reason::EditEnds(index))?;
        self.after.copy().tag(index as u32).moves(to, from);
        Ok(())
    }

    fn add_inst<F: Function + ?Sized>(
        &mut self,
        input: &Input<F>,
        inst: Inst,
        chooses: bool,
    ) -> Result<(), Reason> {
        let Places { named, scratch, .. } = *input.places;
        let (clobbers, scratch) = (input.function.inst_clobbers(inst) & named, scratch & named);
        self.follow_operands(input, inst, clobbers)?;
        let destroys = clobbers | scratch != PRegSet::empty();
        if self.followed.is_empty() && !destroys && !chooses {
            return Ok(());
        }
        let mut before = self.before.opaque(inst.raw_u32());
        let mut after = self.after.opaque(inst.raw_u32());
        before.tag(inst.raw_u32());
        after.tag(inst.raw_u32());
        for operand in &self.followed {
            operand.add(&mut before, operand.variable);
            operand.add(&mut after, operand.place);
        }
        if destroys {
            for_runs(&self.storage, clobbers, |run| _ = after.clobbers(run));
            for_runs(&self.storage, scratch, |run| _ = after.destroys(run));
        }
        Ok(())
    }

    fn follow_operands<F: Function + ?Sized>(
        &mut self,
        input: &Input<F>,
        inst: Inst,
        clobbers: PRegSet,
    ) -> Result<(), Reason> {
        let operands = input.function.inst_operands(inst);
        let all = allocations(input.output, inst).filter(|all| all.len() == operands.len());
        let all = all.ok_or(Reason::Allocations(inst))?;
        self.followed.clear();
        for ((&operand, &allocation), number) in operands.iter().zip(all).zip(0..) {
            if !is_coherent(operand, operands) || is_fixed_to_clobber(operand, clobbers) {
                return Err(Breach::Operands(inst).into());
            }
            let misplaced = || Reason::Misplaced { inst, operand, allocation };
            if !input.places.permits(operand, allocation, all) {
                return Err(misplaced());
            }
            if operand.as_fixed_nonallocatable().is_some() {
                continue;
            }
            let variable = variable(&mut self.storage, input.function, operand.vreg())?;
            let is_def = operand.kind() == OperandKind::Def;
            // The input that a def reuses is read first, whatever the def's position.
            let is_early = operand.pos() == OperandPos::Early
                && !matches!(operand.constraint(), OperandConstraint::Reuse(_));
            if is_def && let Some(first) = self.earlier_def(operand.vreg(), variable) {
                if !input.function.allow_multiple_vreg_defs() {
                    return Err(Breach::Operands(inst).into());
                }
                if all[first.number as usize] != allocation {
                    return Err(misplaced());
                }
                first.is_early |= is_early;
                continue;
            }
            let place = self.storage.place(allocation, operand.class()).ok_or_else(misplaced)?;
            self.followed.push(Followed { number, is_def, is_early, variable, place });
        }
        Ok(())
    }

    /// If the instruction at hand has none, its next operand is taken to be that def.
    fn earlier_def(&mut self, vreg: VReg, variable: Location) -> Option<&mut Followed> {
        let (position, next) = (&mut self.defs[vreg.vreg()], self.followed.len() as u32);
        let def = self.followed.get_mut(*position as usize);
        let def = def.filter(|it| it.is_def && it.variable == variable);
        if def.is_none() {
            *position = next;
        }
        def
    }
}

impl Followed {
    fn add(self, builder: &mut Builder, location: Location) {
        match (self.is_def, self.is_early) {
            (false, true) => builder.reads(location),
            (false, false) => builder.reads_late(location),
            (true, true) => builder.writes_early(location),
            (true, false) => builder.writes(location),
        };
    }
}

fn variable<F: Function + ?Sized>(
    storage: &mut Storage,
    function: &F,
    vreg: VReg,
) -> Result<Location, Breach> {
    storage.open(function, vreg.class()).ok_or(Breach::SlotSize(vreg.class()))?;
    storage.variable(vreg).ok_or(Breach::VReg(vreg))
}

/// Gives the operand that an error names its number in regalloc2.
pub fn renumber<F: Function + ?Sized>(function: &F, mut error: Error) -> Error {
    if let Error::Wrong(wrong) = &mut error
        && wrong.at.kind == Kind::Opaque
        && let Fault::Value { operand, .. } | Fault::Collision { operand, .. } = &mut wrong.fault
    {
        let mut defined = alloc::collections::BTreeSet::new();
        let operands = function.inst_operands(Inst::new(wrong.at.tag as usize)).iter().zip(0..);
        let mut followed = operands.filter(|(it, _)| match it.kind() {
            OperandKind::Def => defined.insert(it.vreg()),
            OperandKind::Use => it.as_fixed_nonallocatable().is_none(),
        });
        *operand = followed.nth(*operand as usize).map_or(*operand, |(_, number)| number);
    }
    error
}

fn is_fixed_to_clobber(operand: Operand, clobbers: PRegSet) -> bool {
    matches!(operand.constraint(), OperandConstraint::FixedReg(it) if clobbers.contains(it))
        && (operand.kind() == OperandKind::Def || operand.pos() == OperandPos::Late)
}

/// States neighbouring registers as one location, since a call clobbers dozens.
fn for_runs(storage: &Storage, registers: PRegSet, mut add: impl FnMut(Location)) {
    let mut registers = registers.into_iter().peekable();
    while let Some(first) = registers.next() {
        let mut count = 1;
        let is_next = |it: &PReg, count: u16| {
            it.class() == first.class() && it.hw_enc() == first.hw_enc() + usize::from(count)
        };
        while count < storage.longest_run(first.class())
            && registers.next_if(|it| is_next(it, count)).is_some()
        {
            count += 1;
        }
        add(storage.registers(first, count));
    }
}
