//! Functions as plain trees, and how they are stated to the checker.

use splitcheck_checker::{Builder, Function, Location, Machine};
use std::fmt;

/// Cells below this are registers.
pub const SLOTS: u8 = 16;
/// Cells from here on are variables.
pub const VARIABLES: u8 = 32;
pub const CELLS: usize = 64;

/// A location of up to three cells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    list: [u8; 3],
    width: u8,
    /// Of a run of slots.
    pub alignment: u8,
}

impl Place {
    pub fn of(cells: &[u8]) -> Self {
        let mut list = [0; 3];
        list[..cells.len()].copy_from_slice(cells);
        Self { list, width: cells.len() as u8, alignment: 1 }
    }

    pub fn run(first: u8, width: usize) -> Self {
        Self::of(&[first, first + 1, first + 2][..width])
    }

    pub fn cells(&self) -> &[u8] {
        &self.list[..self.width.into()]
    }

    pub fn width(self) -> usize {
        self.width.into()
    }

    pub fn part(self, lanes: std::ops::Range<usize>) -> Self {
        if lanes.len() == self.width() { self } else { Self::of(&self.cells()[lanes]) }
    }

    pub fn mask(self) -> u64 {
        self.cells().iter().fold(0, |mask, cell| mask | 1 << cell)
    }

    pub fn is_run(self) -> bool {
        let is_boundary = |cell| cell == SLOTS || cell == VARIABLES;
        self.cells().windows(2).all(|two| two[1] == two[0] + 1 && !is_boundary(two[1]))
    }

    pub fn is_in_slots(self) -> bool {
        self.cells().iter().all(|cell| (SLOTS..VARIABLES).contains(cell))
    }

    pub fn state(self, machine: &mut Machine) -> Location {
        if !self.is_run() {
            let parts = self.cells().iter().map(|&cell| Self::of(&[cell]).state(machine));
            let parts: Vec<Location> = parts.collect();
            return machine.join(parts);
        }
        let lanes = self.width.into();
        match self.list[0] {
            first @ ..SLOTS => Location::register(first.into(), lanes),
            first @ VARIABLES.. => Location::variable((first - VARIABLES).into(), lanes),
            first => Location::slot((first - SLOTS).into(), lanes, self.alignment.into()),
        }
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}/{}", self.cells(), self.alignment)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    LateUse,
    Result,
    EarlyResult,
}

impl Role {
    pub fn is_result(self) -> bool {
        matches!(self, Self::Result | Self::EarlyResult)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub role: Role,
    pub place: Place,
    /// Of a result.
    pub zeroes: Option<Place>,
}

impl Operand {
    pub fn new(role: Role, place: Place) -> Self {
        Self { role, place, zeroes: None }
    }
}

#[derive(Clone, Debug)]
pub enum Extra {
    Clobber(Place),
    EarlyClobber(Place),
    Destroy(Place),
    /// Zeroes that belong to no result.
    Zero(Place),
    Within {
        operand: usize,
        places: Vec<Place>,
        or_slot: bool,
    },
    Together {
        operands: [usize; 2],
        tuples: Vec<[Place; 2]>,
    },
    Tie(usize, usize),
    Withhold(usize),
    NoCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Opaque(u32, u64),
    Pure(u32, u64),
    Copy,
    Edge(u32),
    Jump(u32),
    Stop,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub action: Action,
    /// Of a move, the target as a `Result` and then the source as a `Use`.
    pub operands: Vec<Operand>,
    pub extras: Vec<Extra>,
    pub edges: Vec<Statement>,
    pub tag: u32,
}

impl Statement {
    pub fn new(action: Action, operands: Vec<Operand>) -> Self {
        Self { action, operands, extras: Vec::new(), edges: Vec::new(), tag: 0 }
    }

    pub fn moving(action: Action, moves: impl IntoIterator<Item = (Place, Place)>) -> Self {
        let ends = |(to, from)| [Operand::new(Role::Result, to), Operand::new(Role::Use, from)];
        Self::new(action, moves.into_iter().flat_map(ends).collect())
    }

    pub fn only_moves(&self) -> bool {
        !matches!(self.action, Action::Opaque(..) | Action::Pure(..))
    }

    fn state(&mut self, machine: &mut Machine, function: &mut Function, tags: &mut u32) {
        let (mut builder, immediate) = match self.action {
            Action::Opaque(opcode, immediate) => (function.opaque(opcode), immediate),
            Action::Pure(opcode, immediate) => (function.pure(opcode), immediate),
            Action::Copy => (function.copy(), 0),
            Action::Edge(block) => (function.edge(block), 0),
            Action::Jump(block) => (function.jump(block), 0),
            Action::Stop => return function.stop(),
        };
        (self.tag, *tags) = (*tags, *tags + 1);
        builder.immediate(immediate).tag(self.tag);
        self.extras.iter().for_each(|extra| extra.state(machine, &mut builder));
        for (number, operand) in self.operands.iter().enumerate() {
            let location = operand.place.state(machine);
            match (self.only_moves(), operand.role) {
                (true, Role::Use) => continue,
                (true, _) => {
                    builder.moves(location, self.operands[number + 1].place.state(machine))
                }
                (false, Role::Use) => builder.reads(location),
                (false, Role::LateUse) => builder.reads_late(location),
                (false, Role::Result) => builder.writes(location),
                (false, Role::EarlyResult) => builder.writes_early(location),
            };
            if let Some(zeroes) = operand.zeroes {
                builder.zeroes(zeroes.state(machine));
            }
        }
        self.edges.iter_mut().for_each(|edge| edge.state(machine, function, tags));
    }
}

impl Extra {
    fn state(&self, machine: &mut Machine, builder: &mut Builder) {
        let mut all = |places: &[Place]| places.iter().map(|it| it.state(machine)).collect();
        match self {
            Self::Clobber(place) => builder.clobbers(place.state(machine)),
            Self::EarlyClobber(place) => builder.clobbers_early(place.state(machine)),
            Self::Destroy(place) => builder.destroys(place.state(machine)),
            Self::Zero(place) => builder.zeroes(place.state(machine)),
            Self::Within { operand, places, or_slot } => {
                let list: Vec<Location> = all(places);
                let list =
                    if *or_slot { machine.choices_or_slot(list) } else { machine.choices(list) };
                builder.together(&[*operand as u32], list)
            }
            Self::Together { operands, tuples } => {
                let list: Vec<Location> = all(tuples.as_flattened());
                builder.together(&operands.map(|it| it as u32), machine.tuples(2, list))
            }
            Self::Tie(one, other) => builder.tie(*one as u32, *other as u32),
            Self::Withhold(operand) => builder.withholds(*operand as u32),
            Self::NoCode => builder.takes_no_code(),
        };
    }
}

/// Blocks by their numbers. Each ends in a jump or a stop.
#[derive(Clone, Default)]
pub struct Code {
    pub blocks: Vec<Vec<Statement>>,
    pub entry: usize,
    pub frame: u8,
}

impl Code {
    /// Also gives each statement its tag.
    pub fn state(&mut self, machine: &mut Machine, function: &mut Function) {
        function.clear();
        function.set_frame(self.frame.into());
        let mut tags = 0;
        for number in (self.entry..self.blocks.len()).chain(0..self.entry) {
            function.block(number as u32);
            self.blocks[number].iter_mut().for_each(|it| it.state(machine, function, &mut tags));
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "entry {}, frame {}", self.entry, self.frame)?;
        for (number, block) in self.blocks.iter().enumerate() {
            writeln!(f, "block {number}:")?;
            for it in block.iter().flat_map(|it| [it].into_iter().chain(&it.edges)) {
                let operands: Vec<_> =
                    it.operands.iter().map(|o| (o.role, o.place, o.zeroes)).collect();
                writeln!(f, "  {}: {:?} {operands:?} {:?}", it.tag, it.action, it.extras)?;
            }
        }
        Ok(())
    }
}
