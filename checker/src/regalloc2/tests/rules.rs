//! Each rule of regalloc2's interface, with an output that keeps it and one that breaks it.

use super::{FIXED_STACK, Program, RESERVED, SCRATCH, env, judge};
use crate::regalloc2::Reason;
use crate::{Error, Fault};
use ::regalloc2::OperandConstraint::{self, Any, FixedReg, Limit, Reg, Reuse, Stack};
use ::regalloc2::RegClass::{Float, Int};
use ::regalloc2::{
    Allocation, Edit, Inst, Operand, OperandKind, OperandPos, Output, PReg, ProgPoint, SpillSlot,
    VReg,
};
use alloc::string::ToString;

const A: VReg = VReg::new(0, Int);
const B: VReg = VReg::new(1, Int);
const X: VReg = VReg::new(2, Float);

fn r(number: usize) -> Allocation {
    Allocation::reg(PReg::new(number, Int))
}

fn f(number: usize) -> Allocation {
    Allocation::reg(PReg::new(number, Float))
}

fn s(index: usize) -> Allocation {
    Allocation::stack(SpillSlot::new(index))
}

fn def(vreg: VReg, constraint: OperandConstraint) -> Operand {
    Operand::new(vreg, constraint, OperandKind::Def, OperandPos::Late)
}

fn read(vreg: VReg, constraint: OperandConstraint) -> Operand {
    Operand::new(vreg, constraint, OperandKind::Use, OperandPos::Early)
}

/// A function and its output, written side by side. A float takes two of the four slots.
struct Case {
    function: Program,
    output: Output,
}

fn case() -> Case {
    let function = Program { vregs: 3, slot_sizes: [1, 2, 0], ..Program::default() };
    Case { function, output: Output { num_spillslots: 4, ..Output::default() } }
}

impl Case {
    fn inst(mut self, operands: &[(Operand, Allocation)]) -> Self {
        self.function.insts.push((operands.iter().map(|it| it.0).collect(), Default::default()));
        self.output.inst_alloc_offsets.push(self.output.allocs.len() as u32);
        self.output.allocs.extend(operands.iter().map(|it| it.1));
        self
    }

    fn clobbering(mut self, register: Allocation) -> Self {
        self.function.insts.last_mut().unwrap().1.add(register.as_reg().unwrap());
        self
    }

    /// Before the next instruction.
    fn edit(mut self, from: Allocation, to: Allocation) -> Self {
        let point = ProgPoint::before(Inst::new(self.function.insts.len()));
        self.output.edits.push((point, Edit::Move { from, to }));
        self
    }

    fn end(mut self, parameters: &[VReg], edges: &[(usize, &[VReg])]) -> Self {
        self.function.end_block(parameters, edges);
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Program, &mut Output)) -> Self {
        change(&mut self.function, &mut self.output);
        self
    }

    fn answer(mut self) -> Result<(), crate::regalloc2::Error> {
        if self.function.blocks.last().is_none_or(|it| it.end < self.function.insts.len()) {
            self = self.end(&[], &[]);
        }
        judge(&self.function, &env(true), &self.output).0
    }

    #[track_caller]
    fn passes(self) {
        self.answer().unwrap();
    }

    #[track_caller]
    fn says(self, words: &str) {
        let error = self.answer().unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
        assert_eq!(error.is_wrong(), !error.to_string().starts_with("unsupported"));
    }
}

#[test]
fn constraints() {
    let places =
        [r(1), r(5), r(FIXED_STACK), s(0), f(1), r(SCRATCH), r(RESERVED), Allocation::none()];
    let fixed = |number| FixedReg(PReg::new(number, Int));
    for (constraint, permitted) in [
        (Reg, &places[..2]),
        (Any, &places[..4]),
        (Stack, &places[2..4]),
        (Limit(4), &places[..1]),
        (fixed(5), &places[1..2]),
        (fixed(FIXED_STACK), &places[2..3]),
    ] {
        for place in places {
            let it = case().inst(&[(def(A, constraint), place)]);
            if permitted.contains(&place) { it.passes() } else { it.says("where it may not be") }
        }
    }
}

#[test]
fn reuse() {
    let start = || case().inst(&[(def(A, Reg), r(0))]);
    let tied = |input, to| start().inst(&[(read(A, Reg), r(0)), (def(B, Reuse(input)), to)]);
    tied(0, r(0)).passes();
    tied(0, r(1)).says("inst1 has `Def: v1i reuse(0)` in p1i");
    tied(0, r(0)).inst(&[(read(A, Reg), r(0))]).says("inst1 in block0 writes p0i, destroying it");
    tied(1, r(0)).says("unsupported: the operands and clobbers of inst1");
    let early = Operand::new(B, Reuse(0), OperandKind::Def, OperandPos::Early);
    start().inst(&[(read(A, Reg), r(0)), (early, r(0))]).passes();
}

#[test]
fn positions_and_clobbers() {
    let with = |a, b, to| case().inst(&[(def(A, Reg), r(0))]).inst(&[(a, r(0)), (b, to)]);
    let (late, early) = (Operand::reg_use_at_end(A), Operand::reg_def_at_start(B));
    with(read(A, Reg), def(B, Reg), r(0)).passes();
    with(read(A, Reg), def(B, Reg), r(1)).clobbering(r(0)).passes();
    with(late, early, r(1)).passes();
    with(late, def(B, Reg), r(0)).says("reads p0i, which does not hold v0");
    with(read(A, Reg), early, r(0)).says("reads p0i, which does not hold v0");
    with(late, def(B, Reg), r(1)).clobbering(r(0)).says("reads p0i, which does not hold v0");
    with(late, def(B, Reg), r(1)).clobbering(r(1)).says("has a result in p1i");
    with(late, def(B, FixedReg(PReg::new(1, Int))), r(1)).clobbering(r(1)).says("unsupported");
    case().inst(&[(def(A, Reg), r(0)), (def(B, Reg), r(0))]).says("has a result in p0i");
}

#[test]
fn registers_that_are_not_allocatable() {
    let reserved = PReg::new(RESERVED, Int);
    let naming = |place| case().inst(&[(Operand::fixed_nonallocatable(reserved), place)]);
    naming(r(RESERVED)).passes();
    naming(r(0)).says("where it may not be");
    naming(r(RESERVED)).edit(r(0), r(RESERVED)).inst(&[]).says("which no edit may");
    let defined = || case().inst(&[(def(A, Reg), r(0))]).edit(r(0), r(RESERVED));
    defined().inst(&[(read(A, FixedReg(reserved)), r(RESERVED))]).passes();
}

#[test]
fn an_error_has_regalloc2s_operand_number() {
    let reserved = (Operand::fixed_nonallocatable(PReg::new(RESERVED, Int)), r(RESERVED));
    let it = case().inst(&[(def(A, Reg), r(0))]).inst(&[reserved, (read(A, Reg), r(1))]);
    let error = it.answer().unwrap_err();
    let Reason::Proof(Error::Wrong(wrong)) = error.reason() else { panic!("{error}") };
    assert!(matches!(wrong.fault, Fault::Value { operand: 1, .. }) && wrong.at.tag == 1);
}

#[test]
fn scratch_lasts_only_between_instructions() {
    let saved = || case().inst(&[(def(A, Reg), r(0))]).edit(r(0), r(SCRATCH));
    let restore = |it: Case| it.edit(r(SCRATCH), r(1)).inst(&[(read(A, Reg), r(1))]);
    restore(saved()).passes();
    restore(saved().inst(&[])).says("inst1 in block0 writes p50i, destroying it");
}

#[test]
fn wide_slots() {
    let spill = |x, a, names_last| {
        (case().with(|function, _| function.names_last_slot = names_last))
            .inst(&[(def(X, Any), s(x))])
            .inst(&[(def(A, Any), s(a))])
            .inst(&[(read(X, Any), s(x))])
    };
    spill(0, 2, false).passes();
    spill(2, 1, false).passes();
    spill(0, 1, false).says("reads stack0, which does not hold v2 in lane 1");
    spill(1, 3, false).says("names stack1, which is not aligned");
    spill(4, 0, false).says("names stack4, beyond the frame's end");
    spill(2, 0, false).with(|_, output| output.num_spillslots = 3).says("beyond the frame's end");
    spill(0, 2, false).with(|_, output| output.num_spillslots = 0).says("beyond the frame's end");
    spill(1, 2, true).passes();
    spill(3, 1, true).passes();
    spill(3, 2, true).says("reads stack3, which does not hold v2");
    spill(2, 0, true).says("names stack2, which is not aligned");
    spill(0, 2, true).says("in stack0, where it may not be");
    spill(0, 2, false)
        .with(|function, _| function.slot_sizes[1] = 3)
        .says("unsupported: the slot size");
    // Slots of different sizes may share cells at different times.
    spill(0, 2, false).inst(&[(def(B, Any), s(1))]).inst(&[(read(B, Any), s(1))]).passes();
}

#[test]
fn a_narrow_move_does_not_carry_a_wide_value() {
    let via = |register| {
        let it = case().inst(&[(def(X, Any), s(0))]).edit(s(0), register).edit(register, s(2));
        it.inst(&[(read(X, Any), s(2))])
    };
    via(f(0)).passes();
    via(r(0)).says("does not hold v2 in lane 1");
}

#[test]
fn ends_of_edits() {
    let moving = |from, to| case().edit(from, to).inst(&[]);
    for (one, other) in [(r(0), s(0)), (r(0), r(FIXED_STACK)), (f(0), f(0)), (r(SCRATCH), s(3))] {
        moving(one, other).passes();
        moving(other, one).passes();
    }
    let none = Allocation::none();
    for (one, other) in [(s(0), s(1)), (s(0), r(FIXED_STACK)), (r(0), f(0)), (r(0), none)] {
        moving(one, other).says("edit 0 before inst0 moves");
        moving(other, one).says("which no edit may");
    }
}

#[test]
fn a_move_from_an_unwritten_register_destroys() {
    let it = case().inst(&[(def(A, Reg), r(0))]).edit(r(1), r(0)).inst(&[(read(A, Reg), r(0))]);
    it.says("edit 0 before inst1 in block0 moves p1i to p0i, destroying it");
}

#[test]
fn positions_of_edits() {
    let at = |first: u32, second: u32| {
        (case().inst(&[(def(A, Reg), r(0))]).edit(r(0), r(1)).edit(r(1), r(2)))
            .inst(&[])
            .end(&[], &[(1, &[])])
            .inst(&[(read(A, Reg), r(2))])
            .with(|_, output| output.edits[0].0 = ProgPoint::from_index(first))
            .with(|_, output| output.edits[1].0 = ProgPoint::from_index(second))
    };
    at(1, 2).passes();
    at(2, 4).passes();
    at(0, 2).says("does not hold v0");
    // After the jump, where it does not run.
    at(2, 3).says("nothing writes there on this path\n  path: block0 -> block1");
    at(2, 1).says("edit 1 after inst0 is out of order");
    at(2, 6).says("at no instruction");
}

#[test]
fn repeated_defs() {
    let twice = |second, is_allowed| {
        (case().with(|function, _| function.repeats_defs = is_allowed))
            .inst(&[(def(A, Reg), r(0)), (def(B, Reg), r(2)), (def(A, Reg), second)])
            .inst(&[(read(A, Reg), r(0))])
    };
    twice(r(0), true).passes();
    twice(r(1), true).says("where it may not be");
    twice(r(0), false).says("unsupported");
}

#[test]
fn a_parameter_is_not_its_arguments_next_value() {
    let with = |place| {
        (case().inst(&[(def(X, Reg), f(0))]).with(|function, _| function.vregs = 4))
            .inst(&[(def(VReg::new(3, Int), Reg), r(0))])
            .inst(&[])
            .end(&[], &[(1, &[VReg::new(3, Int)])])
            .inst(&[(def(B, Reg), place)])
            .inst(&[(read(A, Reg), r(0))])
            .edit(place, r(0))
            .inst(&[])
            .end(&[A], &[(1, &[B])])
    };
    with(r(1)).passes();
    with(r(0)).says("reads p0i, which does not hold v0");
}

#[test]
fn a_second_def_makes_the_first_stale() {
    let reading = |place| {
        case()
            .inst(&[(def(A, Reg), r(0))])
            .inst(&[(def(A, Reg), r(1))])
            .inst(&[(read(A, Reg), place)])
    };
    reading(r(1)).passes();
    reading(r(0)).says("does not hold v0");
}

#[test]
fn any_block_may_be_the_entry_and_unreachable_ones_do_not_count() {
    let from = |entry| {
        (case().with(|function, _| function.entry = entry))
            .inst(&[(read(A, Reg), r(0))])
            .end(&[], &[])
            .inst(&[(def(A, Reg), r(0))])
            .end(&[], &[(0, &[])])
            .inst(&[(def(B, Reg), s(0))])
    };
    from(1).passes();
    from(2).says("where it may not be");
    from(3).says("unsupported: block3");
}

#[test]
fn malformed_input() {
    let plain = || case().inst(&[(def(A, Reg), r(0))]);
    plain().with(|_, output| output.allocs.clear()).says("one allocation for each operand");
    plain().with(|_, output| output.inst_alloc_offsets.clear()).says("one allocation for each");
    plain().with(|function, _| function.vregs = 0).says("unsupported: v0 is beyond");
    plain().inst(&[(read(VReg::new(0, Float), Reg), f(0))]).says("has two classes");
    plain().end(&[], &[(1, &[])]).says("unsupported: block1");
    plain().end(&[B], &[]).says("unsupported: block0");
    plain().end(&[], &[(1, &[A])]).inst(&[]).says("unsupported: the arguments of inst0");
    plain().end(&[], &[(1, &[A])]).inst(&[]).end(&[X], &[]).says("unsupported: the arguments");
}
