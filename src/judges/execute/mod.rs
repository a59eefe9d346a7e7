//! The reference interpreter and the simulated machine.

mod cell;
mod compare;
mod engine;
mod halt;
mod heap;
mod image;
mod meaning;

pub use compare::{Comparison, Difference, Ending, Misread};
use engine::STRIDE;
pub use halt::Halt;

use crate::code::Code;
use crate::ir::{Func, Program};
use crate::target::Machine;
use engine::{Engine, Observer};
use image::Image;
use meaning::Trap;
use std::io::{self, Write};

/// One program on the interpreter, or its target code alone on the machine.
#[derive(Default)]
pub struct Interpreter {
    image: Image,
    engine: Engine,
}

/// The successors that one call of a function took, in order.
#[derive(Clone, Debug, Default)]
pub struct Activation {
    pub func: Func,
    pub choices: Vec<u32>,
}

impl Interpreter {
    pub fn load_program(&mut self, program: &Program) {
        self.image.load_program(program, None);
    }

    /// Loads the program to run the same steps as this code.
    pub fn load_beside(&mut self, program: &Program, code: &Code) {
        self.image.load_program(program, Some(code));
    }

    /// The code must have passed the checker's range test.
    pub fn load_code(&mut self, program: &Program, machine: &Machine, code: &Code) {
        self.image.load_code(program, machine, code);
    }

    /// Makes it an error for a function of what is loaded to return a value to a caller.
    pub fn declare_void(&mut self, func: Func) {
        self.image.routines[func.index()].is_void = true;
    }

    /// Runs `main`, and writes what it prints as it goes. Only here is a leak an error: it says
    /// nothing about an allocator, and the minimizer must be free to delete a `free`.
    pub fn run(&mut self, inputs: &[u64], fuel: u64, out: &mut impl Write) -> io::Result<Ending> {
        self.engine.start(&self.image, inputs);
        loop {
            let halt = self.engine.run(&self.image, STRIDE.min(fuel - self.engine.steps), &mut ());
            self.engine.output.iter().try_for_each(|printed| printed.write(out))?;
            self.engine.drain_output();
            if halt != Halt::OutOfFuel || self.engine.effort() >= fuel {
                let leak = (halt == Halt::Finished).then(|| self.engine.leak()).flatten();
                let (halt, site) =
                    leak.map_or((halt, self.engine.site), |it| (Trap::Leak.into(), it));
                let (steps, cost) = (self.engine.steps, self.engine.cost());
                return Ok(Ending { halt, at: self.image.locate(site), steps, cost });
            }
        }
    }

    fn observe(&mut self, inputs: &[u64], fuel: u64, observer: &mut impl Observer) -> Halt {
        self.engine.start(&self.image, inputs);
        self.engine.run(&self.image, fuel, observer)
    }

    /// The steps of the last run, with its copies and constants.
    #[cfg(all(feature = "internals", feature = "regalloc2"))]
    pub fn instructions_run(&self) -> u64 {
        self.engine.steps + self.engine.moves()
    }

    /// As `observe`, but copies use up fuel too.
    fn observe_briefly(&mut self, inputs: &[u64], fuel: u64, observer: &mut impl Observer) -> Halt {
        let mut halt = self.observe(inputs, 0, observer);
        while halt == Halt::OutOfFuel && self.engine.effort() < fuel {
            halt = self.engine.run(&self.image, STRIDE.min(fuel - self.engine.steps), observer);
        }
        halt
    }

    /// Runs `main` for its ending alone, and tells how much fuel that took.
    pub fn dry_run(&mut self, inputs: &[u64], fuel: u64) -> (Halt, u64) {
        (self.observe_briefly(inputs, fuel, &mut ()), self.engine.effort())
    }

    /// How often each edge of each function is taken.
    pub fn edge_counts(&mut self, inputs: &[u64], fuel: u64, counts: &mut EdgeCounts) {
        crate::buffers::refill(&mut counts.counts, self.image.edges.len(), 0);
        counts.first_edges.clear();
        counts.first_edges.extend(self.image.routines.iter().map(|routine| routine.first_edge));
        self.observe_briefly(inputs, fuel, counts);
    }

    /// The paths of the calls that ended, and of those still open, outermost first.
    pub fn paths(&mut self, inputs: &[u64], fuel: u64) -> Paths {
        let main = Activation { func: self.image.main, choices: Vec::new() };
        let mut paths = Paths { ended: Vec::new(), open: vec![main] };
        if self.observe(inputs, fuel, &mut paths) == Halt::Finished {
            paths.leave();
        }
        paths
    }
}

#[derive(Default)]
pub struct EdgeCounts {
    counts: Vec<u64>,
    first_edges: Vec<u32>,
}

impl EdgeCounts {
    /// The counts by the edges' numbers in the function.
    pub fn of(&self, func: Func) -> &[u64] {
        &self.counts[self.first_edges[func.index()] as usize..]
    }
}

impl Observer for EdgeCounts {
    fn edge(&mut self, id: u32, _: u32) {
        self.counts[id as usize] += 1;
    }
}

pub struct Paths {
    pub ended: Vec<Activation>,
    pub open: Vec<Activation>,
}

impl Observer for Paths {
    fn edge(&mut self, _: u32, index: u32) {
        if let Some(current) = self.open.last_mut() {
            current.choices.push(index);
        }
    }

    fn call(&mut self, func: Func) {
        self.open.push(Activation { func, choices: Vec::new() });
    }

    fn leave(&mut self) {
        self.ended.extend(self.open.pop());
    }
}
