//! The examples, made to misbehave. `VARIABLE` holds the role and the deeds: `allocator swap print`.

use crate::{allocator, splitter};
use splitcheck::ir::{Block, Constraint, Draft, Inst, Op, Operand, Var};
use splitcheck::target::{Loc, Reg};
use splitcheck::{AllocError, Allocation, Allocator, Edit, Features, Input, Splitter, Suite};
use std::io::Write;
use std::process::Command;
use std::time::Duration;

pub const VARIABLE: &str = "SPLITCHECK_TEST_SUBJECT";
/// A subject makes this file just before it hangs.
pub const HANGING: &str = "hanging";

/// A `late-` deed is done to this function, counted from 1.
pub const LATE: usize = 20;

/// Most deeds are done only to a function with such uses, so there is something to minimize.
fn triggers(uses: &[Operand]) -> bool {
    uses.iter().any(|read| read.constraint == Constraint::Stack)
}

pub fn suite(description: &str) -> Suite {
    let (role, deeds) = description.split_once(' ').unwrap_or((description, ""));
    let deeds: Vec<String> = deeds.split(' ').map(String::from).collect();
    let make = move || {
        deeds.iter().filter_map(|deed| deed.strip_prefix("first-")).for_each(misbehave);
        Rogue { deeds: deeds.clone(), calls: 0 }
    };
    match role {
        "allocator" => Suite::new().allocator("rogue", make),
        _ => Suite::new().splitter("rogue", make),
    }
}

struct Rogue {
    deeds: Vec<String>,
    calls: usize,
}

fn overflow(depth: u64) -> u64 {
    let frame = std::hint::black_box([depth; 512]);
    if frame[0] == u64::MAX { 0 } else { overflow(depth + 1) + std::hint::black_box(frame)[1] }
}

fn hang(mut step: impl FnMut()) {
    std::fs::write(HANGING, "").expect("the folder is writable");
    loop {
        step();
    }
}

fn misbehave(deed: &str) {
    match deed {
        "panic" => panic!("on purpose"),
        "abort" => std::process::abort(),
        "overflow" => _ = std::hint::black_box(overflow(0)),
        "exit" => std::process::exit(0),
        "spin" => hang(std::hint::spin_loop),
        "sleep" => hang(|| std::thread::sleep(Duration::from_secs(1))),
        "chatter" => {
            let mut locked = std::io::stdout().lock();
            hang(|| {
                let _ = locked.write_all(&[b'x'; 2000]);
                std::thread::sleep(Duration::from_millis(1));
            });
        }
        "print" => {
            print!("{{\"cases\": \n\u{1}splitcheck null\nno end of line");
            eprintln!("a word of debugging");
        }
        "child" => drop(Command::new("sleep").arg("100").spawn().expect("`sleep` starts")),
        _ => {}
    }
}

impl Rogue {
    fn does(&self, deed: &str) -> bool {
        self.deeds.iter().any(|it| it == deed)
    }

    fn act(&mut self, is_triggered: bool, is_tiny: bool) {
        self.calls += 1;
        for deed in &self.deeds {
            match deed.split_once('-') {
                Some(("late", deed)) if self.calls == LATE => misbehave(deed),
                Some(("warm", "up")) if self.calls == 1 => {
                    std::thread::sleep(Duration::from_millis(200))
                }
                Some(("always", deed)) => misbehave(deed),
                Some(("once", deed)) if std::fs::File::create_new("done").is_ok() => {
                    misbehave(deed)
                }
                Some(("tiny", deed)) if is_tiny => misbehave(deed),
                None if is_triggered => misbehave(deed),
                _ => {}
            }
        }
    }
}

/// Runs parallel moves in the order given, which loses a value of every swap.
pub fn one_by_one(moves: allocator::Moves, _: Var) -> allocator::Moves {
    moves
}

impl Allocator for Rogue {
    fn allocate(&mut self, input: Input, output: &mut Allocation) -> Result<(), AllocError> {
        let function = input.function;
        let trigger = function.all_insts().find(|&inst| triggers(function.uses(inst)));
        // Only the minimizer makes a function that copies and is this small.
        let has_copy = function.all_insts().any(|inst| function.op(inst) == Op::Copy);
        self.act(trigger.is_some(), has_copy && function.inst_count() <= 4);
        if self.does("decline") && self.calls.is_multiple_of(4) {
            return Err(AllocError::Unsupported("on purpose".into()));
        }
        let sequence = if self.does("swap") { one_by_one } else { allocator::sequence };
        allocator::WriteThrough::new(sequence).allocate(input, output)?;
        let Some(inst) = trigger else { return Ok(()) };
        let edit = Edit::Move { to: Loc::slot(0), from: Reg::new(0).into() };
        match self.deeds[0].as_str() {
            "instruction" => output.place(Inst::from_raw(u32::MAX), 0, Reg::new(0)),
            "operand" => output.place(inst, usize::MAX, Reg::new(0)),
            "register" => output.place(inst, 0, Reg::new(63)),
            "slot" => output.edit_before(inst, Edit::Const { to: Loc::slot(usize::MAX), bits: 0 }),
            "gap" => output.edit_after(function, Inst::from_raw(u32::MAX), edit),
            "prologue" => output.edit_before(Inst::new(0), edit),
            "block" => output.edit_on_edge(Block::from_raw(u32::MAX), 0, edit),
            "successor" => output.edit_on_edge(Block::new(0), usize::MAX, edit),

            "refuse" => return Err(AllocError::Refused("on purpose".into())),
            _ => {}
        }
        Ok(())
    }

    fn features(&self) -> Features {
        allocator::WriteThrough::new(one_by_one).features()
    }
}

/// Forgets the variables that a block does not read itself.
fn read_here(function: &Draft) -> splitter::Liveness {
    let mut live_in = splitter::live_in(function);
    for (live, block) in live_in.iter_mut().zip(&function.blocks) {
        live.retain(|&var| block.insts.iter().flat_map(|inst| &inst.uses).any(|it| it.var == var));
    }
    live_in
}

impl Splitter for Rogue {
    fn split(&mut self, function: &mut Draft) {
        let has_trigger =
            |block: &Block| function[*block].insts.iter().any(|it| triggers(&it.uses));
        let trigger = function.block_ids().find(has_trigger);
        self.act(trigger.is_some(), false);
        let liveness = if self.does("forget") { read_here } else { splitter::live_in };
        splitter::EveryEdge(liveness).split(function);
        let Some(block) = trigger else { return };
        match self.deeds[0].as_str() {
            "variable" => (function[block].insts.iter_mut().flat_map(|inst| inst.operands_mut()))
                .for_each(|operand| operand.var = Var::from_raw(u32::MAX)),
            "block" => function[block].successors.push(Block::from_raw(u32::MAX)),
            "empty" => function.blocks.clear(),
            _ => {}
        }
    }
}
