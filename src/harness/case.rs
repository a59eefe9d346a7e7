//! One program with its machine, split, allocator and inputs.

use crate::fault::Faults;
use crate::ir::Program;
use crate::spelling::unknown;
use crate::split::{Layout, Point, Policy, parse_points};
use crate::target::Machine;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The fuel of a generated case, which ends long before.
pub const SOAK_FUEL: u64 = 200_000;
/// The fuel of a user's program under `check`, `explain` and `compare`.
pub const CHECK_FUEL: u64 = 100_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Split {
    /// Only `random` uses the seed.
    Policy(Policy, u64),
    /// Sorted.
    Points(Vec<Point>),
    /// The user's own splitter, by its name.
    Subject(String),
}

impl Split {
    pub const NONE: Self = Self::Policy(Policy::None, 0);

    /// Reads a policy (`random` also as `random:SEED`), or the name of the user's splitter.
    pub fn named(name: &str, own_splitter: Option<&str>) -> Result<Self, String> {
        let (policy, seed) = name
            .strip_prefix("random:")
            .and_then(|seed| seed.parse().ok())
            .map_or((name, 0), |seed| ("random", seed));
        match Policy::ALL.iter().find(|row| row.1 == policy) {
            Some(row) => Ok(Self::Policy(row.0, seed)),
            None if own_splitter == Some(name) => Ok(Self::Subject(name.into())),
            None => {
                Err(unknown("split", name, Policy::ALL.iter().map(|row| row.1).chain(own_splitter)))
            }
        }
    }

    /// As `named`, or chosen points.
    pub fn parse(
        text: &str,
        program: &Program,
        own_splitter: Option<&str>,
    ) -> Result<Self, String> {
        if text.contains('@') {
            parse_points(text, program).map(Self::Points)
        } else {
            Self::named(text, own_splitter)
        }
    }

    /// What `parse` reads back.
    pub fn text(&self, program: &Program) -> String {
        match self {
            Self::Policy(Policy::Random, seed) if *seed != 0 => format!("random:{seed}"),
            Self::Policy(policy, _) => policy.name().into(),
            Self::Points(points) if points.is_empty() => Policy::None.name().into(),
            Self::Points(points) => {
                points.iter().map(|point| point.text(program)).collect::<Vec<_>>().join(" ")
            }
            Self::Subject(name) => name.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub program: Program,
    pub machine: Arc<Machine>,
    pub allocator: String,
    pub split: Split,
    pub layout: Layout,
    pub faults: Faults,
    pub inputs: Vec<Vec<u64>>,
    pub fuel: u64,
    /// Whether the program is known to stay within the allocator's features.
    pub is_supported: bool,
    /// Whether a subject that has hung before gets only a little more time than its answers take.
    /// Such a timeout is no finding until it is confirmed with the full time.
    pub is_hurried: bool,
}

impl Case {
    /// Unsplit, for `graph`, with no inputs yet.
    pub fn new(program: Program, machine: Arc<Machine>) -> Self {
        let allocator = crate::allocate::builtin::Algorithm::Graph.name().into();
        Self {
            program,
            machine,
            allocator,
            split: Split::NONE,
            layout: Layout::default(),
            faults: Faults::NONE,
            inputs: Vec::new(),
            fuel: CHECK_FUEL,
            is_supported: false,
            is_hurried: false,
        }
    }

    pub fn trial<'a>(&'a self, code: &'a crate::code::Code) -> crate::judges::Trial<'a> {
        crate::judges::Trial {
            program: &self.program,
            machine: &self.machine,
            code,
            inputs: &self.inputs,
            fuel: self.fuel,
        }
    }
}

/// Small inputs for `main`, different for each `number`; `None` if it takes a pointer.
pub fn sample_inputs(main: &crate::ir::Function, number: u64) -> Option<Vec<u64>> {
    use crate::ir::Type;
    let mut dice = crate::generate::Dice::new(number);
    let value = |(position, parameter): (usize, &crate::ir::Operand)| {
        let small = match number {
            0 | 1 => number,
            2 | 3 => position as u64 + number - 1,
            _ => dice.below(10) as u64,
        };
        match main.type_of(parameter.var) {
            Type::INT => Some(small),
            Type::BOOL => Some(small % 2),
            Type::FLOAT => Some((small as f64).to_bits()),
            Type::CHAR => Some(u64::from(b'a') + small % 26),
            _ => None,
        }
    };
    main.parameters().iter().enumerate().map(value).collect()
}
