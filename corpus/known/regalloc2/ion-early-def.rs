// A test of the regalloc2 crate, exported by splitcheck.
// Finding: wrong-code overwritten-by-move

#[test]
fn function_0() {
    let env = MachineEnv {
        preferred_regs_by_class: [regs(&[p(0, Int), p(2, Int), p(3, Int)]), regs(&[]), regs(&[])],
        non_preferred_regs_by_class: [regs(&[p(1, Int)]), regs(&[]), regs(&[])],
        scratch_by_class: [None, None, None],
        fixed_stack_slots: vec![],
    };
    let v0 = VReg::new(0, Int);
    let v1 = VReg::new(1, Int);
    let v2 = VReg::new(2, Int);
    let v3 = VReg::new(3, Int);
    let v4 = VReg::new(4, Int);
    let mut f = Func { slot_sizes: [1, 1, 1], ..Func::default() };
    f.block(0, &[], false);
    f.inst(0, &[op(v0, FixedReg(p(0, Int)), Def, Late)], &[]);
    f.inst(1, &[], &[]);
    f.edge(2, &[]);
    f.block(1, &[], false);
    // One way to place these: [p0i, p1i, p2i, p0i, p1i]
    f.inst(2, &[op(v1, Reg, Def, Late), op(v2, Reg, Def, Late), op(v3, Reg, Def, Late), op(v0, Reg, Use, Early), op(v4, Reg, Use, Early)], &[]);
    f.inst(3, &[], &[]);
    f.edge(3, &[]);
    f.block(2, &[], false);
    f.inst(4, &[op(v4, Reg, Def, Early)], &[]);
    f.inst(5, &[], &[]);
    f.edge(1, &[]);
    f.block(3, &[], false);
    // One way to place these: [p0i, p1i]
    f.inst(6, &[op(v4, Reg, Use, Early), op(v0, Reg, Use, Early)], &[]);
    f.inst(7, &[], &[]);
    check(&f, &env, Algorithm::Ion);
}

// All that follows is the same in every exported test.

use regalloc2::{OperandConstraint::*, OperandKind::*, OperandPos::*, RegClass::*, *};
use std::collections::BTreeSet;

fn p(number: usize, class: RegClass) -> PReg { PReg::new(number, class) }
fn regs(regs: &[PReg]) -> PRegSet { regs.iter().copied().collect() }
fn op(vreg: VReg, constraint: OperandConstraint, kind: OperandKind, pos: OperandPos) -> Operand {
    Operand::new(vreg, constraint, kind, pos)
}

#[derive(Default)]
struct Node { insts: Vec<Inst>, params: Vec<VReg>, preds: Vec<Block>, succs: Vec<Block>, args: Vec<Vec<VReg>>, cold: bool }

#[derive(Default)]
struct Func { blocks: Vec<Node>, insts: Vec<(Vec<Operand>, PRegSet)>, current: usize, slot_sizes: [usize; 3] }

impl Func {
    fn node(&mut self, block: usize) -> &mut Node {
        self.blocks.resize_with(self.blocks.len().max(block + 1), Node::default);
        &mut self.blocks[block]
    }
    fn block(&mut self, block: usize, params: &[VReg], cold: bool) {
        (self.node(block).params, self.node(block).cold, self.current) = (params.into(), cold, block);
    }
    fn inst(&mut self, inst: usize, operands: &[Operand], clobbers: &[PReg]) {
        self.blocks[self.current].insts.push(Inst::new(inst));
        self.insts.push((operands.into(), regs(clobbers)));
    }
    #[allow(dead_code)]
    fn edge(&mut self, to: usize, args: &[VReg]) {
        let from = self.current;
        self.node(to).preds.push(Block::new(from));
        self.node(from).succs.push(Block::new(to));
        self.node(from).args.push(args.into());
    }
    fn ended_by(&self, inst: Inst) -> Option<&Node> { self.blocks.iter().find(|b| b.insts.last() == Some(&inst)) }
}

impl Function for Func {
    fn num_insts(&self) -> usize { self.insts.len() }
    fn num_blocks(&self) -> usize { self.blocks.len() }
    fn entry_block(&self) -> Block { Block::new(0) }
    fn block_insns(&self, b: Block) -> InstRange {
        let insts = &self.blocks[b.index()].insts;
        InstRange::new(insts[0], insts[insts.len() - 1].next())
    }
    fn block_succs(&self, b: Block) -> &[Block] { &self.blocks[b.index()].succs }
    fn block_preds(&self, b: Block) -> &[Block] { &self.blocks[b.index()].preds }
    fn block_params(&self, b: Block) -> &[VReg] { &self.blocks[b.index()].params }
    fn is_block_cold(&self, b: Block) -> bool { self.blocks[b.index()].cold }
    fn is_ret(&self, i: Inst) -> bool { self.ended_by(i).is_some_and(|b| b.succs.is_empty()) }
    fn is_branch(&self, i: Inst) -> bool { self.ended_by(i).is_some_and(|b| !b.succs.is_empty()) }
    fn branch_blockparams(&self, b: Block, _: Inst, succ: usize) -> &[VReg] { &self.blocks[b.index()].args[succ] }
    fn inst_operands(&self, i: Inst) -> &[Operand] { &self.insts[i.index()].0 }
    fn inst_clobbers(&self, i: Inst) -> PRegSet { self.insts[i.index()].1 }
    fn spillslot_size(&self, class: RegClass) -> usize { self.slot_sizes[class as usize] }
    fn num_vregs(&self) -> usize {
        let defs = self.insts.iter().flat_map(|inst| &inst.0).filter(|op| op.kind() == Def);
        defs.count() + self.blocks.iter().map(|b| b.params.len()).sum::<usize>()
    }
}

/// Which location holds which value on every path so far.
type Facts = BTreeSet<(Allocation, VReg)>;

fn check(f: &Func, env: &MachineEnv, algorithm: Algorithm) {
    let options = RegallocOptions { algorithm, validate_ssa: true, ..RegallocOptions::default() };
    let output = run(f, env, &options).expect("the function can be allocated");
    println!("allocations: {:?}\nedits: {:?}", output.allocs, output.edits);
    verify(f, env, &output);
}

fn verify(f: &Func, env: &MachineEnv, output: &Output) {
    verify_operands(f, env, output);
    verify_edits(f, env, output);
    follow_values(f, env, output);
}

fn verify_operands(f: &Func, env: &MachineEnv, output: &Output) {
    let operands: Vec<&Operand> = f.insts.iter().flat_map(|inst| &inst.0).collect();
    assert_eq!(output.allocs.len(), operands.len(), "the number of allocations");
    let offsets = f.insts.iter().scan(0, |next, inst| Some(std::mem::replace(next, *next + inst.0.len() as u32)));
    assert!(offsets.eq(output.inst_alloc_offsets.iter().copied()), "wrong offsets to the allocations");
    assert!(output.debug_locations.is_empty(), "debug locations, though no value has a label");
    for (op, &at) in operands.iter().zip(&output.allocs) {
        verify_location(f, env, output, at, op.class());
    }
}

fn verify_edits(f: &Func, env: &MachineEnv, output: &Output) {
    assert!(output.edits.windows(2).all(|pair| pair[0].0 <= pair[1].0), "the edits are not sorted");
    for &(point, Edit::Move { from, to }) in &output.edits {
        assert!(point.inst().index() < f.num_insts(), "{point:?}: an edit past the last instruction");
        let class = to.as_reg().or(from.as_reg()).expect("a move has a register").class();
        verify_location(f, env, output, to, class);
        verify_location(f, env, output, from, class);
    }
}

fn verify_location(f: &Func, env: &MachineEnv, output: &Output, at: Allocation, class: RegClass) {
    assert!(at.is_some(), "an operand or a move without a location");
    if let Some(reg) = at.as_reg() {
        let exists = PRegSet::from(env).contains(reg) || env.scratch_by_class.contains(&Some(reg));
        assert!(exists, "the machine does not have {at}");
        assert_eq!(reg.class(), class, "{at} and its value are of different classes");
    } else {
        let size = f.spillslot_size(class);
        assert!(at.index() + size <= output.num_spillslots, "{at} is beyond `num_spillslots`");
        assert_eq!(at.index() % size, 0, "{at} is not aligned to its size");
    }
}

/// Along every path of the result, each use must find its value.
fn follow_values(f: &Func, env: &MachineEnv, output: &Output) {
    let mut on_entry: Vec<Option<Facts>> = vec![None; f.num_blocks()];
    let mut pending = vec![(f.entry_block(), Facts::new())];
    while let Some((block, mut facts)) = pending.pop() {
        if let Some(earlier) = &on_entry[block.index()] {
            if earlier.is_subset(&facts) { continue; }
            facts = &facts & earlier;
        }
        on_entry[block.index()] = Some(facts.clone());
        for step in output.block_insts_and_edits(f, block) {
            match step {
                InstOrEdit::Inst(inst) => execute(f, env, inst, output.inst_allocs(inst), &mut facts),
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    let moved: Vec<_> = facts.iter().filter(|it| it.0 == from).map(|it| (to, it.1)).collect();
                    overwrite(f, to, from.as_reg().or(to.as_reg()).unwrap().class(), &mut facts);
                    facts.extend(moved);
                }
            }
            // An edit after the terminator never runs.
            if matches!(step, InstOrEdit::Inst(inst) if f.ended_by(inst).is_some()) { break; }
        }
        let node = &f.blocks[block.index()];
        for (&succ, args) in node.succs.iter().zip(&node.args) {
            let params = f.block_params(succ);
            let mut passed: Facts = facts.iter().filter(|it| !params.contains(&it.1)).copied().collect();
            for (&param, &arg) in params.iter().zip(args) {
                passed.extend(facts.iter().filter(|it| it.1 == arg).map(|it| (it.0, param)));
            }
            pending.push((succ, passed));
        }
    }
}

fn overwrite(f: &Func, at: Allocation, class: RegClass, facts: &mut Facts) {
    let end = |slot: Allocation, class| slot.index() + f.spillslot_size(class);
    facts.retain(|&(other, vreg)| match at.is_stack() && other.is_stack() {
        true => end(at, class) <= other.index() || end(other, vreg.class()) <= at.index(),
        false => at != other,
    });
}

fn execute(f: &Func, env: &MachineEnv, inst: Inst, allocs: &[Allocation], facts: &mut Facts) {
    let placed = || f.inst_operands(inst).iter().copied().zip(allocs.iter().copied());
    let clobbers: Vec<PReg> = f.inst_clobbers(inst).into_iter().chain(env.scratch_by_class.into_iter().flatten()).collect();
    for (op, at) in placed() {
        let reg = at.as_reg().filter(|&reg| reg.class() == op.class() && PRegSet::from(env).contains(reg));
        let is_allowed = match op.constraint() {
            Any => at.is_stack() || reg.is_some(),
            Reg => reg.is_some(),
            Stack => at.is_stack(),
            FixedReg(fixed) => reg == Some(fixed),
            Limit(limit) => reg.is_some_and(|reg| reg.hw_enc() < limit),
            Reuse(input) => reg.is_some() && at == allocs[input],
        };
        assert!(is_allowed, "inst {}: `{op}` is in {at}", inst.index());
    }
    for pos in [Early, Late] {
        for (op, at) in placed().filter(|(op, _)| (op.kind(), op.pos()) == (Def, pos)) {
            overwrite(f, at, op.class(), facts);
        }
        for &reg in clobbers.iter().filter(|_| pos == Late) {
            overwrite(f, Allocation::reg(reg), reg.class(), facts);
        }
        for (op, at) in placed().filter(|(op, _)| (op.kind(), op.pos()) == (Use, pos)) {
            assert!(facts.contains(&(at, op.vreg())), "inst {}: {at} does not hold {}", inst.index(), op.vreg());
        }
    }
    for (op, at) in placed().filter(|(op, _)| op.kind() == Def) {
        let is_alone = placed().filter(|other| other.0.kind() == Def && other.1 == at).count() == 1;
        let is_clobbered = clobbers.iter().any(|&reg| Allocation::reg(reg) == at);
        assert!(is_alone && !is_clobbered, "inst {}: {at} is written twice", inst.index());
        overwrite(f, at, op.class(), facts);
        facts.retain(|it| it.1 != op.vreg());
        facts.insert((at, op.vreg()));
    }
}
