//! Runs an [`Image`]. A run can be paused and resumed, so that two can go in step.

use super::cell::Cell;
use super::halt::{DEPTH_LIMIT, OUTPUT_LIMIT, STACK_LIMIT};
use super::halt::{Halt, Limit};
use super::heap::{self, Heap};
use super::image::{Action, General, Image};
use super::meaning::{Printed, Trap, binary, mixed, stir, unary};
use crate::code::{Cost, Overhead};
use crate::ir::{Func, Op};

const MOVES_PER_STEP: u64 = 4;

/// Sees a run. Copies and constants are invisible, since target code need not have them.
pub trait Observer {
    fn step(&mut self, _site: u32) {}
    fn read(&mut self, _bits: u64) {}
    /// What picks a successor, modulo their number, in place of `selector`.
    fn steer(&mut self, selector: u64) -> u64 {
        selector
    }
    /// Successor `index` of a terminator is taken; `id` numbers the edges of the whole program.
    fn edge(&mut self, _id: u32, _index: u32) {}
    fn call(&mut self, _callee: Func) {}
    fn leave(&mut self) {}
}

impl Observer for () {}

struct Caller {
    pc: u32,
    general: u32,
    base: usize,
}

#[derive(Default)]
pub struct Engine {
    cells: Vec<Cell>,
    callers: Vec<Caller>,
    base: usize,
    pc: u32,
    /// What the current instruction has read, which for a call is also what the prologue gets.
    values: Vec<u64>,
    staged: Vec<Cell>,
    heap: Heap,
    drained_output: u64,
    /// The site of the instruction that the run halted in.
    pub site: u32,
    pub steps: u64,
    pub output: Vec<Printed>,
    /// For each kind of overhead, and last for what is none.
    costs: [u64; Overhead::ALL.len() + 1],
}

impl Engine {
    pub fn start(&mut self, image: &Image, inputs: &[u64]) {
        self.cells.clear();
        self.callers.clear();
        self.heap.clear();
        self.output.clear();
        self.values.clear();
        self.values.extend(inputs);
        (self.steps, self.drained_output, self.costs) = Default::default();
        self.enter(image, image.main);
    }

    /// The steps so far, and one for every few moves, so that no loop is endless for long.
    pub fn effort(&self) -> u64 {
        self.steps + self.moves() / MOVES_PER_STEP
    }

    pub fn moves(&self) -> u64 {
        self.costs.iter().sum()
    }

    pub fn cost(&self) -> Cost {
        Cost { counts: std::array::from_fn(|kind| self.costs[kind]) }
    }

    /// The site of an `alloc` whose memory is not freed.
    pub fn leak(&self) -> Option<u32> {
        self.heap.leak()
    }

    /// Forgets the output so far, which still counts towards the limit.
    pub fn drain_output(&mut self) {
        self.drained_output += self.output.len() as u64;
        self.output.clear();
    }

    fn enter(&mut self, image: &Image, func: Func) {
        let routine = &image.routines[func.index()];
        (self.base, self.pc) = (self.cells.len(), routine.entry);
        self.cells.resize(self.base + routine.frame_size as usize, Cell::POISON);
    }

    /// Runs at most `fuel` instructions, not counting copies, constants and what allocation added.
    pub fn run(&mut self, image: &Image, fuel: u64, observer: &mut impl Observer) -> Halt {
        let mut left = fuel;
        let halt = loop {
            let outcome = self.run_short(image, &mut left, observer);
            if let Err(halt) = outcome.and_then(|index| self.run_general(image, index, observer)) {
                break halt;
            }
        };
        self.steps += fuel - left;
        halt
    }

    /// Runs the actions that stay within the frame, up to a general one, whose index it returns.
    #[inline]
    fn run_short(
        &mut self,
        image: &Image,
        fuel: &mut u64,
        observer: &mut impl Observer,
    ) -> Result<u32, Halt> {
        let (frame, mut pc) = (&mut self.cells[self.base..], self.pc as usize);
        let (mut hops, mut fuel_at_hop) = (0, *fuel);
        macro_rules! begin {
            ($site:expr) => {
                if *fuel == 0 {
                    self.pc = pc as u32 - 1;
                    self.site = $site;
                    return Err(Halt::OutOfFuel);
                }
                *fuel -= 1;
                observer.step($site);
            };
        }
        macro_rules! read {
            ($site:expr, $index:expr, $cell:expr) => {{
                let cell = frame[$cell as usize];
                if !cell.defined {
                    self.site = $site;
                    return Err(Halt::Poison($index));
                }
                observer.read(cell.bits);
                cell.bits
            }};
        }
        let mut charge = |cost: Option<Overhead>, moves: u32| {
            self.costs[cost.map_or(Overhead::ALL.len(), |kind| kind as usize)] += u64::from(moves);
        };
        let (actions, cells) = (&image.actions[..], &image.cells[..]);
        loop {
            pc += 1;
            match actions[pc - 1] {
                Action::Move { to, from, cost } => {
                    frame[to as usize] = frame[from as usize];
                    charge(cost, 1);
                }
                Action::Const { to, bits, cost } => {
                    frame[to as usize] = Cell::of(bits);
                    charge(cost, 1);
                }
                Action::Copy { first, count } => {
                    let (to, from) =
                        cells[first as usize..][..2 * count as usize].split_at(count as usize);
                    charge(None, count);
                    self.staged.clear();
                    self.staged.extend(from.iter().map(|&cell| frame[cell as usize]));
                    to.iter()
                        .zip(&self.staged)
                        .for_each(|(&cell, &value)| frame[cell as usize] = value);
                }
                Action::Hop { edges } => {
                    hops = if fuel_at_hop == *fuel { hops + 1 } else { 0 };
                    fuel_at_hop = *fuel;
                    if hops > image.edges.len() {
                        return Err(Halt::Stray);
                    }
                    charge(Some(Overhead::Jump), 1);
                    pc = image.edges[edges as usize] as usize;
                }
                Action::Stray => return Err(Halt::Stray),
                Action::Binary { site, op, to, a, b } => {
                    begin!(site);
                    let result = binary(op, read!(site, 0, a), read!(site, 1, b));
                    frame[to as usize] = Cell::of(result.inspect_err(|_| self.site = site)?);
                }
                Action::Mix { site, first, count, to, ty } => {
                    begin!(site);
                    let mut state = 0;
                    for (index, &cell) in
                        cells[first as usize..][..count as usize].iter().enumerate()
                    {
                        state = stir(state, read!(site, index, cell));
                    }
                    frame[to as usize] = Cell::of(mixed(state, 0, ty));
                }
                Action::Jump { site, edges } => {
                    begin!(site);
                    observer.edge(edges, 0);
                    pc = image.edges[edges as usize] as usize;
                }
                Action::Branch { site, condition, edges } => {
                    begin!(site);
                    let is_false = read!(site, 0, condition) == 0;
                    let index = (observer.steer(is_false.into()) % 2) as u32;
                    observer.edge(edges + index, index);
                    pc = image.edges[(edges + index) as usize] as usize;
                }
                Action::General(index) => {
                    begin!(image.generals[index as usize].site);
                    self.pc = pc as u32;
                    return Ok(index);
                }
                Action::ConstWithClobbers(index) => {
                    self.pc = pc as u32;
                    return Ok(index);
                }
            }
        }
    }

    #[inline]
    fn run_general(
        &mut self,
        image: &Image,
        index: u32,
        observer: &mut impl Observer,
    ) -> Result<(), Halt> {
        let general = &image.generals[index as usize];
        let frame = &mut self.cells[self.base..];
        self.site = general.site;
        if general.op != Op::Entry {
            self.values.clear();
        }
        let poison = |frame: &mut [Cell], cells: &[u32]| {
            cells.iter().for_each(|&cell| frame[cell as usize] = Cell::POISON)
        };
        let (uses, late_uses) = (image.uses(general), image.late_uses(general));
        let mut read = |position, cell: Cell| {
            if !cell.defined {
                return Err(Halt::Poison(position));
            }
            observer.read(cell.bits);
            self.values.push(cell.bits);
            Ok(())
        };
        poison(frame, image.lost_early(general));
        if late_uses.is_empty() {
            (0..)
                .zip(uses)
                .try_for_each(|(position, &cell)| read(position, frame[cell as usize]))?;
            poison(frame, image.lost_late(general));
        } else {
            // The observer sees the uses in their order, whenever they are read.
            self.staged.clear();
            self.staged.extend(uses.iter().map(|&cell| frame[cell as usize]));
            poison(frame, image.lost_late(general));
            for &position in late_uses {
                self.staged[position as usize] = frame[uses[position as usize] as usize];
            }
            (0..).zip(&self.staged).try_for_each(|(position, &cell)| read(position, cell))?;
        }
        let (values, defs, types) =
            (&self.values[..], image.defs(general), &image.types[general.types as usize..]);
        let mut define = |position: usize, bits| frame[defs[position] as usize] = Cell::of(bits);
        match general.op {
            Op::Entry | Op::PinnedCopy => {
                values.iter().take(defs.len()).enumerate().for_each(|(at, &bits)| define(at, bits))
            }
            Op::Const(bits) => define(0, bits),
            Op::Binary(op) => define(0, binary(op, values[0], values[1])?),
            Op::Unary(op) => define(0, unary(op, values[0])?),
            Op::Alloc => define(0, self.heap.allocate(values[0], general.site)?),
            Op::PointerAdd => define(0, heap::offset(values[0], values[1])),
            Op::Load => match *self.heap.cell(values[0])? {
                Cell { bits, defined: true } => define(0, bits),
                _ => return Err(Trap::UnwrittenMemory.into()),
            },
            Op::Store => *self.heap.cell(values[0])? = Cell::of(values[1]),
            Op::Free => self.heap.free(values[0])?,
            Op::Mix | Op::Switch => {
                let state = values.iter().fold(0, |state, &value| stir(state, value));
                (0..defs.len())
                    .for_each(|position| define(position, mixed(state, position, types[position])));
                if general.op == Op::Switch {
                    self.take_edge(image, general, self.values[0], observer);
                }
            }
            Op::Print => self.print(types)?,
            Op::Call(callee) | Op::Invoke(callee) => {
                if self.callers.len() == DEPTH_LIMIT || self.cells.len() > STACK_LIMIT {
                    return Err(Halt::Limit(Limit::Depth));
                }
                self.callers.push(Caller { pc: self.pc, general: index, base: self.base });
                self.enter(image, callee);
                observer.call(callee);
            }
            Op::Return => self.leave(image, observer)?,
            Op::Jump => self.take_edge(image, general, 0, observer),
            Op::Branch => self.take_edge(image, general, (self.values[0] == 0).into(), observer),
            Op::Nop | Op::Copy | Op::Undef => {}
        }
        Ok(())
    }

    fn print(&mut self, types: &[crate::ir::Type]) -> Result<(), Halt> {
        for (&bits, &ty) in self.values.iter().zip(types) {
            self.output.extend([Printed::Value(ty, bits), Printed::Space]);
        }
        self.output.pop_if(|last| *last == Printed::Space);
        self.output.push(Printed::Newline);
        if self.drained_output + self.output.len() as u64 > OUTPUT_LIMIT {
            return Err(Halt::Limit(Limit::Output));
        }
        Ok(())
    }

    #[inline]
    fn take_edge(
        &mut self,
        image: &Image,
        general: &General,
        selector: u64,
        observer: &mut impl Observer,
    ) {
        let index = match general.edge_count {
            1 => 0,
            count => (observer.steer(selector) % u64::from(count)) as u32,
        };
        observer.edge(general.edges + index, index);
        self.pc = image.edges[(general.edges + index) as usize];
    }

    fn leave(&mut self, image: &Image, observer: &mut impl Observer) -> Result<(), Halt> {
        let caller = self.callers.pop().ok_or(Halt::Finished)?;
        let (call, result) =
            (&image.generals[caller.general as usize], self.values.first().copied());
        let is_void = |callee: Func| image.routines[callee.index()].is_void;
        if result.is_some() && call.op.callee().is_some_and(is_void) {
            return Err(Trap::ResultOfVoid.into());
        }
        self.cells.truncate(self.base);
        (self.base, self.pc) = (caller.base, caller.pc);
        if let Some(&def) = image.defs(call).first() {
            self.cells[self.base + def as usize] = Cell::of(result.ok_or(Trap::NoResult)?);
        }
        observer.leave();
        if call.op.is_terminator() {
            self.take_edge(image, call, result.unwrap_or(0), observer);
        }
        Ok(())
    }
}

/// Instructions between looks at a run: few enough that two traces stay in the cache, and that a
/// loop of wide copies is soon seen to be out of fuel.
pub const STRIDE: u64 = 512;
