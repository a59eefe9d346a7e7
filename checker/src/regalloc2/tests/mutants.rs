//! Random functions, allocated by regalloc2 and then damaged.

use super::{FIXED_STACK, Program, RESERVED, SCRATCH, env, judge};
use crate::random::Random;
use crate::regalloc2::places::CLASSES;
use ::regalloc2::checker::Checker;
use ::regalloc2::{
    Algorithm, Allocation, Block, Edit, Operand, OperandConstraint, OperandKind, OperandPos,
    Output, PReg, PRegSet, ProgPoint, RegallocOptions, SpillSlot, VReg,
};
use alloc::vec::Vec;

const SEEDS: u64 = 1500;
const MUTANTS: usize = 12;

#[test]
fn proves_regalloc2_and_rejects_all_that_its_checker_does() {
    let (mut rejected, mut only_here, mut harmless) = (0, 0, 0);
    for seed in 0..SEEDS {
        let random = &mut Random(seed << 32);
        let (function, env) = (make_function(random), env(random.one_in(2)));
        let algorithm = random.pick(&[Algorithm::Ion, Algorithm::Fastalloc]);
        let options = RegallocOptions { algorithm, validate_ssa: true, verbose_log: false };
        let output = ::regalloc2::run(&function, &env, &options).unwrap();
        assert_eq!(judge(&function, &env, &output), (Ok(()), true), "seed {seed}");
        for _ in 0..MUTANTS {
            let mut mutant = output.clone();
            (0..=random.below(2)).for_each(|_| damage(&mut mutant, random));
            let answer = judge(&function, &env, &mutant).0;
            let mut peer = Checker::new(&function, &env);
            peer.prepare(&mutant);
            match (answer, peer.run()) {
                (Ok(()), Ok(())) => harmless += 1,
                (Ok(()), Err(errors)) => panic!("seed {seed}: only regalloc2 finds {errors:?}"),
                (Err(error), peer) => {
                    assert!(error.is_wrong(), "seed {seed}: {error}");
                    rejected += 1;
                    only_here += usize::from(peer.is_ok());
                }
            }
        }
    }
    let total = SEEDS as usize * MUTANTS;
    assert!(rejected > total / 2 && harmless > total / 10, "{rejected} and {harmless}");
    assert!(only_here < rejected / 4, "{only_here} of {rejected}");
}

/// Blocks in a row. Each may also branch back to any but the entry, and all edges are split.
fn make_function(random: &mut Random) -> Program {
    let slot_sizes = [(); 3].map(|()| 1 << random.below(3));
    let mut function =
        Program { slot_sizes, names_last_slot: random.one_in(2), ..Program::default() };
    let count = 1 + random.below(6);
    let mut live: Vec<VReg> = Vec::new();
    for class in CLASSES {
        live.push(new_vreg(&mut function, class));
        function.insts.push((
            live.last().map(|&it| Operand::reg_def(it)).into_iter().collect(),
            PRegSet::empty(),
        ));
    }
    let parameters: Vec<Vec<VReg>> = (0..count)
        .map(|block| {
            (0..random.below(4).min(4 * block))
                .map(|_| new_vreg(&mut function, random.pick(&CLASSES)))
                .collect()
        })
        .collect();
    for block in 0..count {
        live.extend(&parameters[block]);
        (0..random.below(8)).for_each(|_| add_inst(&mut function, &mut live, random));
        function.insts.push(Default::default());
        let first = function.blocks.len();
        if block + 1 == count {
            function.end_block(&parameters[block], &[]);
            break;
        }
        function.end_block(&parameters[block], &[(first + 1, &[]), (first + 2, &[])]);
        // No edge skips a block, so all that came earlier dominates.
        for to in [1 + random.below(block + 1), block + 1] {
            let arguments: Vec<VReg> = (parameters[to].iter())
                .map(|parameter| {
                    let fitting = live.iter().copied().filter(|it| it.class() == parameter.class());
                    random.pick(&fitting.collect::<Vec<_>>())
                })
                .collect();
            function.insts.push(Default::default());
            function.end_block(&[], &[(3 * to, &arguments)]);
        }
    }
    for from in 0..function.blocks.len() {
        for to in function.blocks[from].successors.clone() {
            function.blocks[to.index()].predecessors.push(Block::new(from));
        }
    }
    function
}

fn new_vreg(function: &mut Program, class: ::regalloc2::RegClass) -> VReg {
    function.vregs += 1;
    VReg::new(function.vregs - 1, class)
}

/// Its uses are of different vregs, since regalloc2 has known bugs with repeated ones.
fn add_inst(function: &mut Program, live: &mut Vec<VReg>, random: &mut Random) {
    use OperandConstraint::{Any, FixedReg, Reg, Reuse};
    let (mut operands, mut clobbers) = (Vec::<Operand>::new(), PRegSet::empty());
    let class = random.pick(&CLASSES);
    for nth in 0..random.below(4) {
        let vreg = random.pick(live);
        let fixed = PReg::new(random.pick(&[nth, FIXED_STACK + nth % 2]), vreg.class());
        let constraint = random.pick(&[Reg, Reg, Any, if nth < 2 { FixedReg(fixed) } else { Any }]);
        let is_late = constraint == Reg && nth == 2;
        let position = if is_late { OperandPos::Late } else { OperandPos::Early };
        if operands.iter().all(|it| it.vreg() != vreg) {
            operands.push(Operand::new(vreg, constraint, OperandKind::Use, position));
        }
    }
    let reused =
        operands.first().filter(|it| it.constraint() == Reg && it.pos() == OperandPos::Early);
    let (class, constraint, position) = match (random.below(4), reused) {
        (0, Some(input)) => (input.class(), Reuse(0), OperandPos::Late),
        (1, _) if !operands.is_empty() => (class, Reg, OperandPos::Early),
        _ => (class, random.pick(&[Reg, Any]), OperandPos::Late),
    };
    live.push(new_vreg(function, class));
    operands.push(Operand::new(live[live.len() - 1], constraint, OperandKind::Def, position));
    match random.below(4) {
        0 => operands.push(Operand::fixed_nonallocatable(PReg::new(RESERVED, class))),
        1 => (3..6).for_each(|number| clobbers.add(PReg::new(number, class))),
        _ => {}
    }
    function.insts.push((operands, clobbers));
}

fn damage(output: &mut Output, random: &mut Random) {
    let (edit, operand) = (random.below(output.edits.len()), random.below(output.allocs.len()));
    let slot = Allocation::stack(SpillSlot::new(random.below(output.num_spillslots + 1)));
    let number = random.pick(&[0, 1, 2, 3, 4, 5, FIXED_STACK, SCRATCH, RESERVED]);
    let register = Allocation::reg(PReg::new(number, random.pick(&CLASSES)));
    let used = random.pick(&output.allocs);
    let other = random.pick(&[slot, register, used, used]);
    let insts = output.inst_alloc_offsets.len() as u32;
    match (random.below(8), output.edits.get_mut(edit)) {
        (0, Some(_)) => drop(output.edits.remove(edit)),
        (1, Some((_, Edit::Move { from, .. }))) => *from = other,
        (2, Some((_, Edit::Move { to, .. }))) => *to = other,
        (3, Some((point, _))) => {
            *point = ProgPoint::from_index((point.to_index() + 3) % (2 * insts))
        }
        (4..6, _) => {
            let point = ProgPoint::from_index(random.below(2 * insts as usize) as u32);
            output.edits.push((point, Edit::Move { from: random.pick(&output.allocs), to: other }));
        }
        _ => output.allocs[operand] = other,
    }
    output.edits.sort_by_key(|edit| edit.0);
}
