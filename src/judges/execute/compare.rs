//! Runs the interpreter and the machine in step, and compares all that they read and print.

use super::engine::STRIDE;
use super::engine::{Engine, Observer};
use super::halt::Halt;
use super::image::Image;
use super::meaning::stir;
use crate::buffers::refill;
use crate::code::{Code, Cost};
use crate::ir::{Func, Inst, Program};
use crate::target::Machine;

/// The site of each instruction that ran, each followed by what it read.
#[derive(Default)]
struct Trace {
    words: Vec<u64>,
    /// Empty on the machine, whose edges are of no interest.
    edge_counts: Vec<u64>,
    /// Decides the branches of a random path.
    dice: Option<u64>,
}

impl Observer for Trace {
    #[inline]
    fn step(&mut self, site: u32) {
        self.words.push(site.into());
    }

    #[inline]
    fn read(&mut self, bits: u64) {
        self.words.push(bits);
    }

    #[inline]
    fn steer(&mut self, selector: u64) -> u64 {
        let Some(dice) = &mut self.dice else { return selector };
        *dice = stir(*dice, 1);
        *dice >> 32
    }

    #[inline]
    fn edge(&mut self, id: u32, _: u32) {
        if let Some(count) = self.edge_counts.get_mut(id as usize) {
            *count += u64::from(self.dice.is_none());
        }
    }
}

/// The first point at which the machine does not do what the interpreter does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference {
    /// How many instructions ran before this one.
    pub step: u64,
    pub func: Func,
    pub inst: Inst,
    /// `None` if the machine ran another instruction, or none, or printed something else.
    pub misread: Option<Misread>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Misread {
    pub use_index: usize,
    pub expected: u64,
    /// `None` is poison.
    pub found: Option<u64>,
}

/// How a run ended, or two runs that agreed as far as they went.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub halt: Halt,
    pub at: (Func, Inst),
    pub steps: u64,
    pub cost: Cost,
}

impl Ending {
    /// Why the run stopped, in words for the program's author.
    pub fn describe(&self, program: &Program) -> String {
        let function = &program[self.at.0];
        match self.halt {
            Halt::Finished => "the program ended".into(),
            Halt::OutOfFuel => format!(
                "the run reached its limit after {} steps; is a loop endless? `--steps` raises the limit",
                self.steps
            ),
            Halt::Trap(trap) => trap.to_string(),
            Halt::Limit(limit) => limit.to_string(),
            Halt::Poison(index) => format!(
                "`{}` is read before it has a value",
                function.var_name(function.uses(self.at.1)[index].var)
            ),
            Halt::Stray => "the machine ran off the code".into(),
        }
    }
}

#[derive(Default)]
struct Side {
    image: Image,
    engine: Engine,
    trace: Trace,
}

impl Side {
    fn advance(&mut self, fuel: u64) -> Halt {
        self.trace.words.clear();
        self.engine.drain_output();
        self.engine.run(&self.image, fuel, &mut self.trace)
    }
}

#[derive(Default)]
pub struct Comparison {
    interpreter: Side,
    machine: Side,
}

impl Comparison {
    pub fn load(&mut self, program: &Program, machine: &Machine, code: &Code) {
        self.interpreter.image.load_program(program, Some(code));
        self.machine.image.load_code(program, machine, code);
        refill(&mut self.interpreter.trace.edge_counts, self.interpreter.image.edges.len(), 0);
    }

    /// How often each edge of a function was taken since `load`, by its number in the function.
    pub fn edge_counts(&self, func: Func) -> &[u64] {
        let Side { image, trace, .. } = &self.interpreter;
        &trace.edge_counts[image.routines[func.index()].first_edge as usize..]
    }

    /// As `run`, but both sides take the same random branches, whatever they have computed.
    pub fn wander(
        &mut self,
        program: &Program,
        inputs: &[u64],
        fuel: u64,
    ) -> Result<(), Difference> {
        let seed = Some(inputs.iter().fold(fuel, |seed, &input| stir(seed, input)));
        (self.interpreter.trace.dice, self.machine.trace.dice) = (seed, seed);
        let outcome = self.run(program, inputs, fuel);
        (self.interpreter.trace.dice, self.machine.trace.dice) = (None, None);
        outcome.map(drop)
    }

    pub fn run(
        &mut self,
        program: &Program,
        inputs: &[u64],
        fuel: u64,
    ) -> Result<Ending, Difference> {
        let Self { interpreter, machine } = self;
        interpreter.engine.start(&interpreter.image, inputs);
        machine.engine.start(&machine.image, inputs);
        loop {
            let done = interpreter.engine.steps;
            let stride = STRIDE.min(fuel - done);
            let (expected_halt, found_halt) =
                (interpreter.advance(stride), machine.advance(stride));
            let (expected, found) = (&interpreter.trace.words, &machine.trace.words);
            // An undefined read leaves the rest open, and frames of other sizes meet a limit elsewhere.
            let (halt, agrees) = match (expected_halt, found_halt) {
                (Halt::Poison(_) | Halt::Limit(_), _) if found.starts_with(expected) => {
                    (expected_halt, true)
                }
                (_, Halt::Limit(_)) => (found_halt, expected.starts_with(found)),
                _ => {
                    let prints_alike = interpreter.engine.output == machine.engine.output;
                    (
                        expected_halt,
                        expected_halt == found_halt && expected == found && prints_alike,
                    )
                }
            };
            if !agrees {
                return Err(first_difference(program, interpreter, found, done));
            }
            if halt != Halt::OutOfFuel || interpreter.engine.effort() >= fuel {
                let at = interpreter.image.locate(interpreter.engine.site);
                return Ok(Ending {
                    halt,
                    at,
                    steps: interpreter.engine.steps,
                    cost: machine.engine.cost(),
                });
            }
        }
    }
}

fn first_difference(
    program: &Program,
    interpreter: &Side,
    found: &[u64],
    mut step: u64,
) -> Difference {
    let expected = &interpreter.trace.words;
    let differs_at = expected.iter().zip(found).take_while(|(a, b)| a == b).count();
    let mut position = 0;
    loop {
        let site = expected.get(position).map_or(interpreter.engine.site, |&site| site as u32);
        let (func, inst) = interpreter.image.locate(site);
        let next = position + 1 + program[func].uses(inst).len();
        if differs_at < next {
            let read = differs_at.checked_sub(position + 1).zip(expected.get(differs_at));
            let misread = read.map(|(use_index, &expected)| Misread {
                use_index,
                expected,
                found: found.get(differs_at).copied(),
            });
            return Difference { step, func, inst, misread };
        }
        (position, step) = (next, step + 1);
    }
}
