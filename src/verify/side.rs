//! One side of a stage, with the place of each register and the role of each instruction.

use super::mir::{Function, Operand, Register};
use super::parse::Reason;
use super::storage::{Nature, Place, Storage};
use super::target::{Sized, Target};
use rustc_hash::FxHashMap;
use splitcheck_checker::Location;

/// No function has a higher number for a virtual register.
const MOST_REGISTERS: usize = 1 << 26;

/// What the target says of an opcode.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Copy,
    /// `SUBREG_TO_REG`, which claims that the rest of its result is zero.
    Widen,
    /// It emits no code, and gives its results no value.
    Undefine,
    /// It emits no code.
    Kill,
    /// With the most lanes that each takes.
    Move(u16),
    Load(u16),
    Store(u16),
    /// With its bytes, and its value if the opcode tells that.
    Constant(u16, Option<i64>),
    Pure,
    IndirectBranch,
    Other,
}

#[derive(Default)]
pub struct Meanings(FxHashMap<Box<str>, Meaning>);

impl Meanings {
    fn of(&mut self, opcode: &str, target: &Target) -> Meaning {
        if let Some(&known) = self.0.get(opcode) {
            return known;
        }
        let lanes = |rules: &[Sized]| {
            let rule = rules.iter().find(|rule| rule.opcodes.matches(opcode))?;
            rule.bytes.map_or(Some(u16::MAX / 2), |bytes| target.lanes(bytes))
        };
        let constant = target.constants.iter().find(|rule| rule.opcodes.matches(opcode));
        let meaning = match opcode {
            "COPY" => Meaning::Copy,
            "SUBREG_TO_REG" => Meaning::Widen,
            "IMPLICIT_DEF" => Meaning::Undefine,
            "KILL" => Meaning::Kill,
            _ if let Some(rule) = constant => Meaning::Constant(rule.bytes, rule.value),
            _ if let Some(lanes) = lanes(&target.moves) => Meaning::Move(lanes),
            _ if let Some(lanes) = lanes(&target.loads) => Meaning::Load(lanes),
            _ if let Some(lanes) = lanes(&target.stores) => Meaning::Store(lanes),
            _ if target.pure.matches(opcode) => Meaning::Pure,
            _ if target.indirect_branches.matches(opcode) => Meaning::IndirectBranch,
            _ => Meaning::Other,
        };
        self.0.insert(opcode.into(), meaning);
        meaning
    }
}

/// How an instruction is stated for the checker.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is matched with one of the other side.
    Opaque,
    /// As its meaning says, whatever the other side has.
    Free,
    /// It was deleted, so nothing may need its results.
    Deleted,
}

pub struct Side<'a> {
    pub function: Function<'a>,
    /// For each operand.
    pub places: Vec<Option<(Place, Nature)>>,
    /// For each instruction.
    pub meanings: Vec<Meaning>,
    pub roles: Vec<Role>,
    /// The roots that it names and that a call may destroy, and those that are zero.
    pub plain_roots: Vec<Location>,
    pub zero_roots: Vec<Location>,
    /// The cells of its virtual registers.
    pub variables: u32,
    /// The frame's objects from this one on are spill slots.
    first_slot: u32,
}

impl<'a> Side<'a> {
    pub fn of(
        function: Function<'a>,
        first_slot: usize,
        storage: &mut Storage,
        known: &mut Meanings,
    ) -> Result<Self, Reason> {
        let meanings =
            function.insts.iter().map(|it| known.of(it.opcode, storage.target)).collect();
        let (places, first_slot) = (Vec::with_capacity(function.operands.len()), first_slot as u32);
        let (roles, plain_roots, zero_roots) = Default::default();
        let mut side = Self {
            function,
            places,
            meanings,
            roles,
            plain_roots,
            zero_roots,
            variables: 0,
            first_slot,
        };
        side.find_places(storage)?;
        side.roles = (0..side.function.insts.len()).map(|inst| side.role(inst)).collect();
        Ok(side)
    }

    fn find_places(&mut self, storage: &mut Storage) -> Result<(), Reason> {
        let (mut first_cells, mut is_named) = (Vec::<Option<u32>>::new(), Vec::new());
        for operand in &self.function.operands {
            self.places.push(match operand.register() {
                None => None,
                Some(register @ &Register { number: Some(number), .. }) => {
                    let number = number as usize;
                    if number > MOST_REGISTERS {
                        return Err(format!("%{number} is past the limit of 64 million registers"));
                    }
                    first_cells.resize(first_cells.len().max(number + 1), None);
                    let first_cell = |cells| {
                        *first_cells[number].get_or_insert_with(|| {
                            self.variables += u32::from(cells);
                            self.variables - u32::from(cells)
                        })
                    };
                    Some((storage.of_virtual(register, first_cell)?, Nature::Plain))
                }
                Some(register) => {
                    let physical = storage.physical(register.name);
                    for &root in &physical.place.roots {
                        is_named.resize(is_named.len().max(root.first() as usize + 1), false);
                        match (
                            std::mem::replace(&mut is_named[root.first() as usize], true),
                            physical.nature,
                        ) {
                            (false, Nature::Plain) => self.plain_roots.push(root),
                            (false, Nature::Zero) => self.zero_roots.push(root),
                            _ => {}
                        }
                    }
                    Some((physical.place.clone(), physical.nature))
                }
            });
        }
        Ok(())
    }

    fn role(&self, inst: usize) -> Role {
        let operands = self.function.operands(inst);
        let has_result = operands.first().and_then(Operand::register).is_some_and(|it| it.is_def);
        // As a predicated instruction has, which may leave its result as it was.
        let is_conditional = || {
            operands
                .iter()
                .filter_map(Operand::register)
                .any(|it| it.is_implicit && it.tie.is_some())
        };
        let is_free = match self.meanings[inst] {
            Meaning::Copy
            | Meaning::Widen
            | Meaning::Undefine
            | Meaning::Kill
            | Meaning::Move(_) => true,
            Meaning::Store(_) => self.slot(inst).is_some(),
            Meaning::Load(_) => {
                self.slot(inst).is_some() || (self.loads_a_constant(inst) && !is_conditional())
            }
            Meaning::Constant(..) => has_result || self.slot(inst).is_some(),
            Meaning::Pure => {
                has_result
                    && !is_conditional()
                    && (self.function.insts[inst].memory.is_empty() || self.loads_a_constant(inst))
            }
            Meaning::IndirectBranch | Meaning::Other => false,
        };
        if is_free { Role::Free } else { Role::Opaque }
    }

    /// Whether the dump shows it to do no more than compute one register from its operands.
    pub fn looks_pure(&self, inst: usize) -> bool {
        let (it, operands) = (&self.function.insts[inst], self.function.operands(inst));
        let is_plain = |operand: &Operand| match operand.register() {
            Some(it) => it.tie.is_none() && if it.is_def { it.is_dead } else { !it.is_implicit },
            None => !matches!(operand, Operand::Mask(_)) && operand.block().is_none(),
        };
        let result = operands.first().and_then(Operand::register);
        result.is_some_and(|it| it.is_def && it.number.is_some())
            && it.memory.is_empty()
            && operands[1..].iter().all(is_plain)
    }

    pub fn is_slot(&self, object: u32) -> bool {
        object >= self.first_slot
    }

    /// The size of an instruction's first access to memory, if the dump has it.
    pub fn access_bytes(&self, inst: usize) -> Option<u16> {
        let bits = self.function.insts[inst].memory.split_once("load (s")?.1.split_once(')')?.0;
        bits.parse().ok().map(|bits: u16| bits / 8)
    }

    /// The spill slot that an instruction names, and its position among the operands.
    pub fn slot(&self, inst: usize) -> Option<(u32, usize)> {
        self.function.operands(inst).iter().enumerate().find_map(|(position, operand)| {
            match *operand {
                Operand::Frame(number, _) if self.is_slot(number) => Some((number, position)),
                _ => None,
            }
        })
    }

    /// Whether all that it reads is memory that does not change.
    pub fn loads_a_constant(&self, inst: usize) -> bool {
        let memory = self.function.insts[inst].memory;
        let is_constant = |access: &str| {
            let (kind, from) = access.split_once("load ").unwrap_or_default();
            let source = from.split_once(" from ").unwrap_or_default().1;
            let pools = ["got", "constant-pool", "jump-table"];
            // The dump does not say which arguments on the stack are immutable.
            let is_argument = source.starts_with("%fixed-stack");
            !kind.contains("volatile")
                && (kind.contains("invariant")
                    || is_argument
                    || pools.iter().any(|it| source.starts_with(it)))
        };
        if memory.is_empty() {
            // A constant that LLVM has only now put in the pool comes without an access.
            return self.function.operands(inst).iter().any(|it| it.text().starts_with("%const."));
        }
        memory.contains("load ")
            && !memory.contains("store ")
            && memory.split("), (").all(is_constant)
    }

    pub fn place(&self, operand: usize) -> Option<&Place> {
        self.places[operand].as_ref().map(|it| &it.0)
    }

    pub fn register(&self, operand: usize) -> Option<&Register<'a>> {
        self.function.operands[operand].register()
    }

    /// The numbers of the operands that an instruction spells out.
    pub fn explicit(&self, inst: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        let operands = self.function.insts[inst].operands.clone();
        operands.filter(|&it| !self.function.operands[it].is_implicit())
    }
}
