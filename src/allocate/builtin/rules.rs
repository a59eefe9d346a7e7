//! The decisions of the built-in allocators that a planted fault can replace.

use super::position::Interval;
use super::vacancies::Vacancies;
use crate::ir::{Block, Function, Inst, Op, Operand, Var};
use crate::target::{Loc, RegSet};

type Adjustment = fn(&mut [Operand], &mut [Operand]);

/// A decision that several faults share is a list, so that they can be planted together.
#[derive(Clone)]
pub struct Rules {
    /// An instruction's defs and uses, adjusted to what the choice of registers has to meet.
    pub demands: Vec<Adjustment>,
    /// Of an operation's clobbers, those that nothing may live across it in.
    pub destroys: Vec<fn(Op, RegSet) -> RegSet>,

    /// Whether a variable with a `const` def is that constant, given how many defs it has.
    pub is_constant: fn(u32) -> bool,
    /// The bits to load for a constant.
    pub reloaded: fn(u64) -> u64,
    /// How often `graph` may colour a function before it gives up.
    pub rounds: u32,

    /// Whether an interval covers the start of a block that its variable is live into.
    pub covers_entry: fn(&Function, Block) -> bool,
    /// Whether an interval covers the end of a block that its variable is live out of.
    pub covers_exit: fn(&Function, Block) -> bool,
    /// When a slot must be free for an interval that is spilled at this position.
    pub slot_span: fn(Interval, u32) -> Interval,
    /// Whether a live value leaves a pinned register, given whether the instruction reads it there.
    pub evacuates: fn(bool) -> bool,

    /// How many slots to reserve for a value of this many cells.
    pub cells: fn(u8) -> u8,
    /// Prepares the list of reusable slots for the next function.
    pub next_function: fn(&mut Vacancies),

    /// Whether the moves of this block's only edge can run before its terminator.
    pub hoists_edge_moves: fn(&Function, Inst) -> bool,
    /// Whether a result is copied from where the instruction leaves it to its variable's home.
    pub writes_back: Vec<fn(&Function, Inst, Var) -> bool>,
    /// How many of an operation's operands are loaded as one parallel copy.
    pub loaded_together: fn(Op) -> usize,
    /// Turns the places of a function's operands into the locations of the answer.
    pub answers: fn(&Function, &mut [Loc]),

    /// Whether a cycle of this many moves saves a value before it starts.
    pub saves_cycle: Vec<fn(usize) -> bool>,
    /// Where a borrowed register waits, given the slot that parks cycles and a second one.
    pub borrow_slot: fn(Loc, Loc) -> Loc,
    /// Whether a borrowed register gets its value back, given whether the copy is done with it.
    pub returns_borrowed: fn(bool) -> bool,
    /// The number of readers of a location once one more is found.
    pub one_more_reader: fn(u32) -> u32,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            demands: Vec::new(),
            destroys: Vec::new(),
            is_constant: |defs| defs == 1,
            reloaded: |bits| bits,
            rounds: u32::MAX,
            covers_entry: |_, _| true,
            covers_exit: |_, _| true,
            slot_span: |interval, _| interval,
            evacuates: |_| true,
            cells: |cells| cells,
            next_function: Vacancies::clear,
            hoists_edge_moves: |function, last| {
                function.op(last) == Op::Jump && function.clobbers(last).is_empty()
            },
            writes_back: Vec::new(),
            loaded_together: |_| usize::MAX,
            answers: |_, _| {},
            saves_cycle: Vec::new(),
            borrow_slot: |_, second| second,
            returns_borrowed: |_| true,
            one_more_reader: |readers| readers + 1,
        }
    }
}
