//! Outputs that were tampered with, before the adapter and before an exported test's checker.

use super::super::allocator::Regalloc2;
use super::Exchange;
use crate::{AllocError, Allocation, Allocator, Features, Form, Input, Suite};
use regalloc2::{Algorithm, Edit, Inst, Output, PReg, ProgPoint, RegClass, SpillSlot};
use std::sync::{Arc, Mutex};

#[allow(dead_code, reason = "some of it only spells functions")]
mod exported {
    include!("../export/support.rs");

    fn copy_of(source: &impl Function) -> Func {
        let slot_sizes = [Int, Float, Vector].map(|class| source.spillslot_size(class));
        let mut f = Func { slot_sizes, ..Func::default() };
        for block in (0..source.num_blocks()).map(Block::new) {
            let insts = source.block_insns(block);
            f.block(block.index(), source.block_params(block), false);
            for inst in insts.iter() {
                let clobbers = Vec::from_iter(source.inst_clobbers(inst));
                f.inst(inst.index(), source.inst_operands(inst), &clobbers);
            }
            for (position, to) in source.block_succs(block).iter().enumerate() {
                f.edge(to.index(), source.branch_blockparams(block, insts.last(), position));
            }
        }
        f
    }

    /// What the checker says against an output, if anything.
    pub fn complaint(source: &impl Function, env: &MachineEnv, output: &Output) -> Option<String> {
        let f = copy_of(source);
        check(&f, env, Algorithm::Ion);
        let verify = std::panic::AssertUnwindSafe(|| verify(&f, env, output));
        let panic = std::panic::catch_unwind(verify).err()?;
        let literal = panic.downcast_ref::<&str>().map(|&text| text.into());
        literal.or_else(|| panic.downcast_ref::<String>().cloned())
    }
}

/// Instruction 4 is the branch, and 8 the last return. `x` takes the two cells of the frame.
const PROGRAM: &str = "# splitcheck-fixture: 1\n# machine: aarch64\n# ARGS: true 1.5
@main(c: bool, x: float) {
  unused = const 1; mix x[stack]; mix x; br c .a .b; .a: mix x; ret; .b: mix; ret; }";

type Tampering = fn(&mut Output);

struct Tampered {
    ion: Regalloc2,
    tamper: Tampering,
    exported_complaint: Arc<Mutex<Option<String>>>,
}

impl Allocator for Tampered {
    fn allocate(&mut self, input: Input, allocation: &mut Allocation) -> Result<(), AllocError> {
        let exchange = self.ion.run(input)?;
        let mut output = exchange.output.clone();
        (self.tamper)(&mut output);
        *self.exported_complaint.lock().unwrap() =
            exported::complaint(exchange.function, &exchange.registers.environment, &output);
        Exchange { output: &output, ..exchange }.read(input.function, allocation)
    }

    fn features(&self) -> Features {
        self.ion.features()
    }

    fn form(&self) -> Form {
        self.ion.form()
    }
}

/// What splitcheck says against the output, and what an exported test says.
fn complaints(tamper: Tampering) -> [Option<String>; 2] {
    let exported_complaint = Arc::new(Mutex::new(None));
    let shared = exported_complaint.clone();
    let make = move || Tampered {
        ion: Regalloc2::new(Algorithm::Ion),
        tamper,
        exported_complaint: shared.clone(),
    };
    let report = Suite::new().allocator("tampered", make).replay(PROGRAM).err();
    [report.map(|it| it.to_string()), exported_complaint.lock().unwrap().take()]
}

fn register(number: usize, class: RegClass) -> regalloc2::Allocation {
    regalloc2::Allocation::reg(PReg::new(number, class))
}

/// From a register that holds nothing, and by default to another.
fn add_move(output: &mut Output, at: ProgPoint, to: Option<regalloc2::Allocation>) {
    let (from, to) = (register(9, RegClass::Int), to.unwrap_or(register(10, RegClass::Int)));
    output.edits.push((at, Edit::Move { from, to }));
    output.edits.sort_by_key(|edit| edit.0);
}

/// Makes the first successor of the branch read `x` from a register that only a move fills.
fn detour(output: &mut Output, at: ProgPoint) {
    let to = register(20, RegClass::Float);
    let from = std::mem::replace(output.allocs.last_mut().unwrap(), to);
    output.edits.push((at, Edit::Move { from, to }));
    output.edits.sort_by_key(|edit| edit.0);
}

fn shift_slots(output: &mut Output, cells: usize) {
    let ends = output.edits.iter_mut().flat_map(|(_, Edit::Move { from, to })| [from, to]);
    for allocation in ends.chain(&mut output.allocs).filter(|it| it.is_stack()) {
        *allocation = regalloc2::Allocation::stack(SpillSlot::new(allocation.index() + cells));
    }
    output.num_spillslots += cells;
}

fn before(inst: usize) -> ProgPoint {
    ProgPoint::before(Inst::new(inst))
}

fn after(inst: usize) -> ProgPoint {
    ProgPoint::after(Inst::new(inst))
}

#[test]
fn a_change_that_keeps_every_promise_passes() {
    let changes: [Tampering; 7] = [
        |_| {},
        |output| shift_slots(output, 2),
        |output| add_move(output, before(4), None),
        |output| add_move(output, after(3), None),
        |output| add_move(output, after(4), None),
        |output| add_move(output, after(8), None),
        |output| detour(output, before(4)),
    ];
    for change in changes {
        assert_eq!(complaints(change), [None, None]);
    }
}

#[test]
fn an_edit_after_a_branch_runs_on_no_edge() {
    let [ours, exported] = complaints(|output| detour(output, after(4))).map(Option::unwrap);
    assert!(ours.contains("wrong-code"), "{ours}");
    assert!(exported.contains("inst 5: p20f does not hold"), "{exported}");
}

#[test]
fn each_broken_promise_fails_here_and_in_an_exported_test() {
    let tamperings: [(&str, Tampering); 13] = [
        ("beyond `num_spillslots`", |output| output.num_spillslots -= 1),
        ("not aligned", |output| shift_slots(output, 1)),
        ("beyond `num_spillslots`", |output| {
            let unread = regalloc2::Allocation::stack(SpillSlot::new(output.num_spillslots));
            add_move(output, before(2), Some(unread));
        }),
        ("beyond `num_spillslots`", |output| {
            let unread = regalloc2::Allocation::stack(SpillSlot::new(output.num_spillslots));
            add_move(output, after(4), Some(unread));
        }),
        ("past the last instruction", |output| add_move(output, before(9), None)),
        ("not sorted", |output| {
            add_move(output, before(8), None);
            output.edits.rotate_right(1);
        }),
        ("does not have", |output| {
            add_move(output, before(2), Some(register(0, RegClass::Vector)))
        }),
        ("different classes", |output| {
            add_move(output, before(2), Some(register(9, RegClass::Float)))
        }),
        ("without a location", |output| {
            add_move(output, before(2), Some(regalloc2::Allocation::none()))
        }),
        // Our own allocators may drop a constant in this way.
        ("without a location", |output| output.allocs[2] = regalloc2::Allocation::none()),
        ("number of allocations", |output| output.allocs.push(register(0, RegClass::Int))),
        ("wrong offsets", |output| output.inst_alloc_offsets[8] -= 1),
        ("debug locations", |output| {
            output.debug_locations.push((0, before(1), before(2), output.allocs[0]))
        }),
    ];
    for (words, tamper) in tamperings {
        for complaint in complaints(tamper) {
            assert!(
                complaint.as_ref().is_some_and(|it| it.contains(words)),
                "{words}: {complaint:?}"
            );
        }
    }
}
