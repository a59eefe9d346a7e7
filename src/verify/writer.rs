//! States the instructions of one side that need no partner: copies, spills and what is pure.

use super::mir::Operand;
use super::parse::Reason;
use super::side::{Meaning, Role, Side};
use super::storage::{Nature, Place};
use super::target::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use splitcheck_checker::{Builder, Function, Location, Machine};
use std::ops::Range;

/// The opcodes of pure statements. Their immediates tell the rest.
const LANE_OF_A_NUMBER: u32 = 0;
const NAMED: u32 = 1;
const DELETED: u32 = 2;
/// More lanes than this no slot needs.
const MOST_SLOT_CELLS: u32 = 1024;

/// Numbers the pure computations of both sides by their text.
pub type Keys<'a> = FxHashMap<SmallVec<[&'a str; 6]>, u64>;

/// What a side is, which decides what a copy does to the rest of its register.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Only a copy of one whole virtual register to another passes it on.
    Before,
    /// The copy may yet be left out, so it is what the source has there.
    Coalesced,
    /// The machine's rule holds.
    Allocated,
}

/// What becomes of the lanes that a write does not fill.
#[derive(Clone, Copy, PartialEq)]
pub enum Rest {
    Lost,
    Zero,
}

/// A write to a register or a slot.
pub struct Write {
    pub named: Place,
    /// The lanes that get a value.
    pub filled: Location,
    /// The rest of what is named, and what lies above that if the write reaches there.
    pub rest: Rest,
    pub above: Option<Rest>,
    /// The other parts of a virtual register are undefined afterwards.
    pub is_undef: bool,
}

pub enum Objection {
    Unsupported(Reason),
    /// This instruction reaches beyond its slot.
    BeyondSlot(usize),
    /// A use of this instruction is not in the register of the def that it is tied to.
    Untied(usize),
}

impl From<Reason> for Objection {
    fn from(reason: Reason) -> Self {
        Self::Unsupported(reason)
    }
}

pub struct Writer<'a, 'w> {
    pub side: &'w Side<'a>,
    pub kind: Kind,
    pub out: &'w mut Function,
    target: &'w Target,
    /// Whether anything can read what lies above a whole virtual register.
    sees_above: bool,
    /// The first cell of each object of the frame.
    slots: Vec<u32>,
    next_temporary: u32,
}

impl Write {
    /// To follow the result or the move that fills it.
    pub fn spoil(&self, statement: &mut Builder, machine: &mut Machine) {
        let Self { named, .. } = self;
        let mut spoil = |location, rest| match rest {
            Rest::Lost => _ = statement.destroys(location),
            Rest::Zero => _ = statement.zeroes(location),
        };
        if let Some(whole) = named.whole.filter(|_| self.is_undef) {
            spoil(whole, Rest::Lost);
        }
        if usize::from(self.filled.lanes()) < named.lanes.len() * named.roots.len() {
            spoil(named.part(named.lanes.clone(), machine), self.rest);
        }
        if let Some(above) = self.above.filter(|_| named.lanes.end < named.root_width()) {
            spoil(named.part(named.lanes.end..named.root_width(), machine), above);
        }
    }
}

impl<'a, 'w> Writer<'a, 'w> {
    pub fn new(side: &'w Side<'a>, kind: Kind, out: &'w mut Function, target: &'w Target) -> Self {
        let mut slots = vec![0];
        for (number, &bytes) in side.function.frame.iter().enumerate() {
            let cells = if side.is_slot(number as u32) { bytes.min(MOST_SLOT_CELLS) } else { 0 };
            slots.push(slots[number] + cells);
        }
        out.clear();
        out.set_frame(slots[slots.len() - 1]);
        let sees_above = kind != Kind::Before || side.meanings.contains(&Meaning::Widen);
        Self { side, kind, out, target, sees_above, slots, next_temporary: side.variables }
    }

    /// A place like this one that nothing else names.
    pub fn temporary(&mut self, like: &Place) -> Place {
        let mut place = Place { whole: None, ..like.clone() };
        for root in &mut place.roots {
            *root = Location::variable(self.next_temporary, root.lanes());
            self.next_temporary += u32::from(root.lanes());
        }
        place
    }

    /// The first lanes of a slot, for a value that takes this many bytes.
    pub fn slot(
        &self,
        inst: usize,
        number: u32,
        lanes: u16,
        bytes: u32,
    ) -> Result<Place, Objection> {
        let size = self.side.function.frame.get(number as usize).copied().unwrap_or(0);
        if bytes > size || u32::from(lanes) > MOST_SLOT_CELLS {
            return Err(Objection::BeyondSlot(inst));
        }
        let roots = [Location::slot(self.slots[number as usize], lanes, 1)].into_iter().collect();
        Ok(Place { roots, lanes: 0..lanes, zeroes: false, whole: None })
    }

    /// The slot that a cell belongs to.
    pub fn slot_at(&self, cell: u32) -> usize {
        self.slots.partition_point(|&first| first <= cell) - 1
    }

    /// Where a lane begins in its root.
    fn offset(&self, lane: u16) -> u32 {
        lane.checked_sub(1).map_or(0, |below| self.target.cuts[usize::from(below)].into())
    }

    pub fn bytes(&self, place: &Place) -> u32 {
        (self.offset(place.lanes.end) - self.offset(place.lanes.start)) * place.roots.len() as u32
    }

    fn unreadable(&self, inst: usize) -> Objection {
        format!(
            "`{}` has other operands than the target describes",
            self.side.function.insts[inst].opcode
        )
        .into()
    }

    /// A def's write of at most `lanes` lanes, by the machine's rule.
    pub fn write(&mut self, operand: usize, lanes: u16, machine: &mut Machine) -> Option<Write> {
        let ((place, nature), register) =
            (self.side.places[operand].as_ref()?, self.side.register(operand)?);
        let named = if *nature == Nature::Zero { self.temporary(place) } else { place.clone() };
        let all = named.part(named.lanes.clone(), machine);
        let is_seen = self.sees_above || named.whole.is_none() || !register.sub_register.is_empty();
        let above = (named.zeroes && is_seen).then_some(Rest::Zero);
        let filled = all.part(0, lanes.min(all.lanes()));
        Some(Write { named, filled, rest: Rest::Lost, above, is_undef: register.is_undef })
    }

    /// What a use reads. One that is undefined reads nothing, unless it has its register already.
    pub fn read(&mut self, operand: usize) -> Option<Place> {
        let (place, register) = (self.side.place(operand)?, self.side.register(operand)?);
        Some(if register.is_undef && self.kind != Kind::Allocated {
            self.temporary(place)
        } else {
            place.clone()
        })
    }

    pub fn state(
        &mut self,
        inst: usize,
        keys: &mut Keys<'a>,
        machine: &mut Machine,
    ) -> Result<(), Objection> {
        let side = self.side;
        let first = side.function.insts[inst].operands.start;
        let done = match side.meanings[inst] {
            _ if side.roles[inst] == Role::Deleted => self.deleted(inst, machine),
            Meaning::Kill | Meaning::Undefine if self.kind == Kind::Allocated => Some(()),
            Meaning::Kill if side.explicit(inst).count() < 2 => Some(()),
            Meaning::Undefine => self.write(first, 0, machine).map(|write| {
                Write { above: write.above.map(|_| Rest::Lost), ..write }
                    .spoil(&mut self.out.copy(), machine)
            }),
            Meaning::Copy | Meaning::Kill => self.copy(inst, machine),
            Meaning::Widen => self.widen(inst, machine),
            Meaning::Move(lanes) => self.source(inst).and_then(|from| {
                let from = from.part(from.lanes.clone(), machine);
                let write = self.write(first, lanes.min(from.lanes()), machine)?;
                self.transfer(inst, &Write { rest: Rest::Zero, ..write }, from, machine);
                Some(())
            }),
            Meaning::Load(lanes) | Meaning::Store(lanes)
                if let Some((slot, _)) = side.slot(inst) =>
            {
                return self.spill(inst, slot, lanes, machine);
            }
            Meaning::Load(lanes) => self.write(first, lanes, machine).map(|write| {
                let address = first + 1..first + side.explicit(inst).count();
                self.load(inst, address, &Write { rest: Rest::Zero, ..write }, keys, machine)
            }),
            Meaning::Constant(bytes, value) => {
                return self.constant(inst, bytes, value, keys, machine);
            }
            _ => self.pure(inst, keys, machine),
        };
        self.lose_implicit_defs(inst, machine);
        done.ok_or_else(|| self.unreadable(inst))
    }

    /// Such as the flags. One that shares a root with an operand only keeps a register alive.
    fn lose_implicit_defs(&mut self, inst: usize, machine: &mut Machine) {
        let side = self.side;
        for operand in side.function.insts[inst].operands.clone() {
            if let Some((place, Nature::Unlisted)) = &side.places[operand]
                && side.register(operand).is_some_and(|it| it.is_def && it.is_implicit)
            {
                self.out.copy().tag(inst as u32).destroys(place.part(place.lanes.clone(), machine));
            }
        }
    }

    /// The first register that an instruction reads.
    fn source(&mut self, inst: usize) -> Option<Place> {
        let mut uses = self
            .side
            .explicit(inst)
            .filter(|&it| self.side.register(it).is_some_and(|it| !it.is_def));
        self.read(uses.next()?)
    }

    fn transfer(&mut self, inst: usize, write: &Write, from: Location, machine: &mut Machine) {
        let mut statement = self.out.copy();
        statement.tag(inst as u32).moves(write.filled, from.part(0, write.filled.lanes()));
        write.spoil(&mut statement, machine);
    }

    fn copy(&mut self, inst: usize, machine: &mut Machine) -> Option<()> {
        let def = self.side.function.insts[inst].operands.start;
        let (to, from) = (
            self.side.place(def)?,
            self.source(inst).or_else(|| Some(self.temporary(self.side.place(def)?)))?,
        );
        // LLVM emits nothing for it.
        if to.whole.is_none() && (&to.roots, &to.lanes) == (&from.roots, &from.lanes) {
            return Some(());
        }
        let source = from.part(from.lanes.clone(), machine);
        let mut write = self.write(def, source.lanes(), machine)?;
        let passes_above = match self.kind {
            Kind::Before => self.sees_above && self.names_only_whole_variables(inst),
            kind => kind == Kind::Coalesced,
        };
        if passes_above
            && to.zeroes
            && from.zeroes
            && to.lanes == from.lanes
            && to.root_width() == from.root_width()
        {
            write.named.lanes.end = to.root_width();
            write.filled = write.named.part(write.named.lanes.clone(), machine);
            let source = from.part(write.named.lanes.clone(), machine);
            write.filled = write.filled.part(0, source.lanes().min(write.filled.lanes()));
            self.transfer(inst, &write, source, machine);
            return Some(());
        }
        if self.kind != Kind::Allocated {
            write.above = write.above.map(|_| Rest::Lost);
        }
        self.transfer(inst, &write, source, machine);
        Some(())
    }

    fn names_only_whole_variables(&self, inst: usize) -> bool {
        let mut registers = self.side.explicit(inst).filter_map(|it| self.side.register(it));
        registers.all(|it| it.number.is_some() && it.sub_register.is_empty())
    }

    fn widen(&mut self, inst: usize, machine: &mut Machine) -> Option<()> {
        let (def, from) = (self.side.function.insts[inst].operands.start, self.source(inst)?);
        let is_in_place = self.side.place(def)?.roots == from.roots && from.lanes.start == 0;
        if self.kind == Kind::Allocated && is_in_place {
            return Some(());
        }
        // LLVM also widens what is not zero above, as for the count of a shift. So before a stage
        // the claim holds only as far as the source's own write made it true.
        let (end, rest) = match self.kind {
            _ if !from.zeroes => (from.lanes.end, Rest::Lost),
            Kind::Before if self.names_only_whole_variables(inst) => {
                (from.root_width(), Rest::Lost)
            }
            Kind::Before => (from.lanes.end, Rest::Lost),
            _ => (from.lanes.end, Rest::Zero),
        };
        let source = from.part(from.lanes.start..end, machine);
        let write = self.write(def, source.lanes(), machine)?;
        let write = Write { rest, above: write.above.map(|_| rest), ..write };
        self.transfer(inst, &write, source, machine);
        Some(())
    }

    /// Refuses an address that is not simply the slot. `skipped` operands at the end are no part of it.
    fn check_address(&self, inst: usize, skipped: usize) -> Result<(), Objection> {
        let operands = self.side.explicit(inst).map(|it| &self.side.function.operands[it]);
        let mut others: SmallVec<[&str; 6]> =
            operands.filter(|it| matches!(it, Operand::Other(_))).map(Operand::text).collect();
        others.truncate(others.len().saturating_sub(skipped));
        let is_plain = self.target.spill_operands.iter().any(|it| it[..] == others[..]);
        if is_plain { Ok(()) } else { Err(self.unreadable(inst)) }
    }

    /// A spill or a reload. Its registers lie one after another in the slot.
    fn spill(
        &mut self,
        inst: usize,
        number: u32,
        lanes: u16,
        machine: &mut Machine,
    ) -> Result<(), Objection> {
        self.check_address(inst, 0)?;
        let (side, mut first, mut bytes) = (self.side, 0, 0);
        for operand in side.explicit(inst) {
            let (Some(place), Some(register)) = (side.place(operand), side.register(operand))
            else {
                continue;
            };
            let moved = place.narrowed(lanes);
            let width = moved.width() * moved.roots.len() as u16;
            bytes += self.bytes(&moved);
            let slot = self.slot(inst, number, first + width, bytes)?.roots[0].part(first, width);
            first += width;
            if register.is_def {
                let write =
                    self.write(operand, width, machine).ok_or_else(|| self.unreadable(inst))?;
                self.transfer(inst, &Write { rest: Rest::Zero, ..write }, slot, machine);
            } else {
                self.out
                    .copy()
                    .tag(inst as u32)
                    .moves(slot, moved.part(moved.lanes.clone(), machine));
            }
        }
        Ok(())
    }

    fn constant(
        &mut self,
        inst: usize,
        bytes: u16,
        value: Option<i64>,
        keys: &mut Keys<'a>,
        machine: &mut Machine,
    ) -> Result<(), Objection> {
        let (side, lanes) = (self.side, self.target.lanes(bytes).unwrap_or(u16::MAX));
        let write = match side.slot(inst) {
            Some((number, _)) => {
                self.check_address(inst, 1)?;
                let named = self.slot(inst, number, lanes, bytes.into())?;
                Some(Write {
                    filled: named.roots[0],
                    named,
                    rest: Rest::Zero,
                    above: None,
                    is_undef: false,
                })
            }
            None => self.write(side.function.insts[inst].operands.start, lanes, machine),
        };
        let write = Write { rest: Rest::Zero, ..write.ok_or_else(|| self.unreadable(inst))? };
        let text =
            side.explicit(inst).next_back().map_or("", |it| side.function.operands[it].text());
        match value.or(text.parse().ok()) {
            Some(value) => self.number(inst, value, &write, machine),
            None => self.compute(inst, [text].into_iter().collect(), &[], &[write], keys, machine),
        }
        self.lose_implicit_defs(inst, machine);
        Ok(())
    }

    /// Each lane is a constant of its own, so that a number is the same however wide it is loaded.
    fn number(&mut self, inst: usize, value: i64, write: &Write, machine: &mut Machine) {
        let (lanes, mut shift) = (write.named.lanes.clone().cycle(), 0);
        let parts = lanes.zip(0..write.filled.lanes()).map(|(lane, position)| {
            let length = 8 * (self.offset(lane + 1) - self.offset(lane));
            let bits = (value >> shift.min(63)) as u64 & (u64::MAX >> (64 - length.min(64)));
            shift += length;
            (write.filled.part(position, 1), bits)
        });
        let parts: SmallVec<[_; 8]> = parts.collect();
        let mut statement = self.out.copy();
        statement.tag(inst as u32);
        parts.iter().filter(|it| it.1 == 0).for_each(|it| _ = statement.zeroes(it.0));
        write.spoil(&mut statement, machine);
        for (lane, bits) in parts.into_iter().filter(|it| it.1 != 0) {
            self.out.pure(LANE_OF_A_NUMBER).tag(inst as u32).immediate(bits).writes(lane);
        }
    }

    /// Where memory can be folded, an address gives the same value to whatever reads it.
    pub fn load(
        &mut self,
        inst: usize,
        address: Range<usize>,
        write: &Write,
        keys: &mut Keys<'a>,
        machine: &mut Machine,
    ) {
        let function = &self.side.function;
        let pooled = function.operands[address.clone()].iter().find_map(|operand| {
            function.constants.get(operand.text().strip_prefix("%const.")?.parse::<usize>().ok()?)
        });
        if let Some(value) = pooled.and_then(|text| filling(text)) {
            return self.number(inst, value, write, machine);
        }
        let opcode = if self.target.folding.address_operands.is_some() {
            "load"
        } else {
            function.insts[inst].opcode
        };
        let (key, inputs) = self.key(opcode, address, machine);
        self.compute(inst, key, &inputs, std::slice::from_ref(write), keys, machine);
    }

    fn key(
        &mut self,
        opcode: &'a str,
        operands: Range<usize>,
        machine: &mut Machine,
    ) -> (SmallVec<[&'a str; 6]>, SmallVec<[Location; 2]>) {
        let side = self.side;
        let texts = side.function.operands[operands.clone()].iter().map(Operand::text);
        let uses = operands.filter(|&it| side.register(it).is_some_and(|it| !it.is_def));
        let inputs =
            uses.filter_map(|it| self.read(it)).map(|it| it.part(it.lanes.clone(), machine));
        ([opcode].into_iter().chain(texts).collect(), inputs.collect())
    }

    fn compute(
        &mut self,
        inst: usize,
        key: SmallVec<[&'a str; 6]>,
        inputs: &[Location],
        writes: &[Write],
        keys: &mut Keys<'a>,
        machine: &mut Machine,
    ) {
        let next = keys.len() as u64;
        let mut statement = self.out.pure(NAMED);
        statement.tag(inst as u32).immediate(*keys.entry(key).or_insert(next));
        inputs.iter().for_each(|&input| _ = statement.reads(input));
        for write in writes {
            statement.writes(write.filled);
            write.spoil(&mut statement, machine);
        }
    }

    fn pure(&mut self, inst: usize, keys: &mut Keys<'a>, machine: &mut Machine) -> Option<()> {
        let (side, first) = (self.side, self.side.function.insts[inst].operands.start);
        let rest = first + 1..first + side.explicit(inst).count();
        let (key, inputs) = self.key(side.function.insts[inst].opcode, rest, machine);
        // A second def stands for the flags.
        let defs = side.explicit(inst).filter(|&it| side.register(it).is_some_and(|it| it.is_def));
        let writes: Option<SmallVec<[Write; 2]>> =
            defs.map(|def| self.write(def, u16::MAX, machine)).collect();
        self.compute(inst, key, &inputs, &writes?, keys, machine);
        Some(())
    }

    /// Its results are values that the other side cannot have.
    fn deleted(&mut self, inst: usize, machine: &mut Machine) -> Option<()> {
        let side = self.side;
        for operand in side.function.insts[inst].operands.clone() {
            if side.register(operand).is_some_and(|it| it.is_def) {
                let write = self.write(operand, u16::MAX, machine)?;
                self.out.pure(DELETED).writes(write.filled);
            }
        }
        Some(())
    }
}

/// 0 or -1, if a constant of the pool has all its bits alike.
fn filling(text: &str) -> Option<i64> {
    let is_list = text.starts_with(['<', '[']) || text.starts_with("splat (");
    let elements = text.trim_end_matches(['>', ']', ')']).split(", ");
    let mut values = elements.map(|element| element.rsplit(' ').next().unwrap_or_default());
    match text {
        "zeroinitializer" | "0.000000e+00" => Some(0),
        _ => (is_list && values.all(|value| value == "-1")).then_some(-1),
    }
}
