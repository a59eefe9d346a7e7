//! Refuses malformed input, and numbers cells and blocks. Later modules index by what passed here.

use crate::answer::{Limit, Limits, MOST_RECORDS, Side, Site, Unsupported};
use crate::defect::Defect;
use crate::function::{Detail, Function, Kind};
use crate::location::{Location, Space};
use crate::machine::{Choices, Machine};
use crate::table::refill;
use alloc::vec::Vec;

const SIDES: [Side; 2] = [Side::Before, Side::After];
const NOWHERE: u32 = u32::MAX;

/// Does `location` hold `variable` whenever control leaves `block`?
///
/// At an edge, it is asked when both sides have passed their arguments. At a jump, which the other
/// side need not have, that side has run on to its next opaque instruction or block with several
/// entries. Any location holds an undefined variable, and anything holds in a block that never runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    /// A block of the function after allocation.
    pub block: u32,
    /// A location of that function.
    pub location: Location,
    /// A location of the function before allocation.
    pub variable: Location,
}

#[derive(Clone, Copy)]
pub struct Block {
    /// The positions of its first and last statements.
    pub start: u32,
    pub end: u32,
    /// The number of ways into it.
    pub entries: u32,
    /// It holds no opaque instruction, and it ends in a jump.
    is_idle: bool,
    /// It leads into a loop of idle blocks.
    pub spins: bool,
}

#[derive(Default)]
pub struct Survey {
    /// For each side, by their numbers.
    blocks: [Vec<Block>; 2],
    /// For each cell, the operand's location that it is part of.
    owners: Vec<Location>,
    chain: Vec<u32>,
}

/// Two functions that are well formed.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub machine: &'a Machine,
    pub functions: [&'a Function; 2],
    pub blocks: [&'a [Block]; 2],
    pub question: Option<Question>,
    pub limits: Limits,
    /// Where the registers, the slots and the variables begin among the cells of a side.
    bases: [u32; 4],
    /// The number of cells of one side. Those from before allocation come first.
    pub cells: u32,
    /// No more lanes of a value than this need to be followed.
    followed_lanes: u16,
    /// Some statement, perhaps unreachable, names a slot that is misaligned or beyond the frame.
    pub has_stray_slots: bool,
}

impl<'a> Job<'a> {
    pub fn before(&self) -> &'a Function {
        self.functions[0]
    }

    pub fn after(&self) -> &'a Function {
        self.functions[1]
    }

    pub fn site(&self, side: Side, at: u32) -> Site {
        Site::new(side, self.functions[side as usize], at)
    }

    #[inline(always)]
    pub fn cell(&self, side: Side, location: Location, lane: u16) -> u32 {
        let cell = self.machine.cell(location, lane);
        side as u32 * self.cells + self.bases[cell.space as usize] + cell.first
    }

    #[inline(always)]
    pub fn lanes(&self, location: Location) -> core::ops::Range<u16> {
        0..location.lanes.min(self.followed_lanes)
    }

    /// Whether a cell from before allocation is part of a variable.
    pub fn is_variable(&self, cell: u32) -> bool {
        cell >= self.bases[Space::Variable as usize]
    }
}

/// What the locations add up to.
#[derive(Default)]
struct Extent {
    /// For each space, the end of the last cell.
    ends: [u64; 4],
    lanes: u64,
    has_misaligned: bool,
    has_wide_operands: bool,
}

impl Extent {
    #[inline]
    fn add(&mut self, machine: &Machine, location: Location) -> Result<(), Defect> {
        if !machine.knows(location) {
            return Err(Defect::Location);
        }
        let mut reach = |it: Location| {
            self.ends[it.space as usize] = self.ends[it.space as usize].max(it.end());
        };
        match location.space {
            Space::List => machine.cells(location).for_each(reach),
            _ => reach(location),
        }
        self.lanes += u64::from(location.lanes);
        self.has_misaligned |= location.is_misaligned;
        Ok(())
    }
}

impl Survey {
    pub fn take<'a>(
        &'a mut self,
        machine: &'a Machine,
        functions: [&'a Function; 2],
        question: Option<Question>,
        limits: Limits,
    ) -> Result<Job<'a>, Unsupported> {
        let (mut extents, mut size) = ([Extent::default(), Extent::default()], 0);
        for (side, function) in SIDES.into_iter().zip(functions) {
            let count = function.statements.len() + function.all_details.len();
            within(MOST_RECORDS, (count + function.all_operands.len()) as u64)?;
            check_statements(machine, side, function, &mut extents[side as usize])
                .map_err(|(at, defect)| malformed(side, function, at, defect))?;
            size += count as u64 + extents[side as usize].lanes;
        }
        within(MOST_RECORDS, size)?;
        let limits = limits.for_size(size);
        for (side, function) in SIDES.into_iter().zip(functions) {
            self.find_blocks(side, function, limits)?;
            self.find_endless_loops(side, function);
        }
        let [before, after] = &mut extents;
        let is_wide = before.has_wide_operands || after.has_wide_operands;
        // Code that names a slot beyond the frame is refused before it runs, so that needs no cell.
        let (slots, frame) = (&mut after.ends[Space::Slot as usize], functions[1].frame.into());
        let has_stray_slots = after.has_misaligned || *slots > frame;
        *slots = frame.min(*slots);
        if let Some(question) = question {
            self.check_question(machine, question, before)
                .map_err(|defect| Unsupported::Malformed { at: None, defect })?;
        }
        let [registers, slots, variables] = [0, 1, 2].map(|it| before.ends[it].max(after.ends[it]));
        within(limits.records, registers + slots + variables)?;
        let mut job = Job {
            machine,
            functions,
            blocks: [&self.blocks[0], &self.blocks[1]],
            question,
            limits,
            bases: [0, registers as u32, (registers + slots) as u32, 0],
            cells: (registers + slots + variables) as u32,
            followed_lanes: u16::MAX,
            has_stray_slots,
        };
        if is_wide && !has_stray_slots && question.is_none() && is_whole(&job, &mut self.owners) {
            job.followed_lanes = 1;
        }
        Ok(job)
    }

    fn check_question(
        &self,
        machine: &Machine,
        question: Question,
        extent: &mut Extent,
    ) -> Result<(), Defect> {
        extent.add(machine, question.location)?;
        extent.add(machine, question.variable)?;
        require(question.location.lanes == question.variable.lanes, Defect::Widths)?;
        let block = self.blocks[Side::After as usize].get(question.block as usize);
        require(block.is_some_and(|block| block.start != NOWHERE), Defect::UnknownBlock)
    }

    fn find_blocks(
        &mut self,
        side: Side,
        function: &Function,
        limits: Limits,
    ) -> Result<(), Unsupported> {
        let absent = Block { start: NOWHERE, end: 0, entries: 0, is_idle: false, spins: false };
        let (blocks, mut current) = (&mut self.blocks[side as usize], 0);
        blocks.clear();
        let links = || function.links.iter().map(|&at| (&function.statements[at as usize], at));
        for (statement, at) in links() {
            if statement.kind == Kind::Block {
                current = statement.number as usize;
                within(limits.records, statement.number.into())?;
                blocks.resize(blocks.len().max(current + 1), absent);
                if core::mem::replace(&mut blocks[current].start, at) != NOWHERE {
                    return Err(malformed(side, function, at, Defect::RepeatedBlock));
                }
            }
            (blocks[current].end, blocks[current].is_idle) = (at, statement.is_idle);
        }
        for (statement, at) in links() {
            if at == 0 || matches!(statement.kind, Kind::Edge | Kind::Jump) {
                match blocks.get_mut(statement.number as usize) {
                    Some(block) if block.start != NOWHERE => block.entries += 1,
                    _ => return Err(malformed(side, function, at, Defect::UnknownBlock)),
                }
            }
        }
        Ok(())
    }

    fn find_endless_loops(&mut self, side: Side, function: &Function) {
        let blocks = &mut self.blocks[side as usize];
        for mut number in 0..blocks.len() {
            // The chain is taken to spin, which is the answer that it finds if it meets itself.
            while let block = &mut blocks[number]
                && block.start != NOWHERE
                && core::mem::take(&mut block.is_idle)
            {
                block.spins = true;
                self.chain.push(number as u32);
                number = function.statements[block.end as usize].number as usize;
            }
            let spins = blocks[number].spins;
            self.chain.drain(..).for_each(|link| blocks[link as usize].spins = spins);
        }
    }
}

fn require(condition: bool, defect: Defect) -> Result<(), Defect> {
    if condition { Ok(()) } else { Err(defect) }
}

fn within(records: u64, count: u64) -> Result<(), Unsupported> {
    if count <= records { Ok(()) } else { Err(Unsupported::Limit(Limit::Records(records))) }
}

fn malformed(side: Side, function: &Function, at: u32, defect: Defect) -> Unsupported {
    let at = (!function.statements.is_empty()).then(|| Site::new(side, function, at));
    Unsupported::Malformed { at, defect }
}

/// Adds what depends on the machine or the side to what the builder has checked.
fn check_statements(
    machine: &Machine,
    side: Side,
    function: &Function,
    extent: &mut Extent,
) -> Result<(), (u32, Defect)> {
    function.defect.map_or(Ok(()), Err)?;
    if !function.statements.last().is_some_and(|it| matches!(it.kind, Kind::Jump | Kind::Stop)) {
        return Err((function.statements.len().saturating_sub(1) as u32, Defect::Layout));
    }
    // Nothing is matched with such a statement, so its constraints would be ignored.
    if let (Side::Before, Some(at)) = (side, function.loose_constraint) {
        return Err((at, Defect::OutOfPlace));
    }
    let fits = |list, arity: u32| require(machine.fits(list, arity as usize), Defect::Choices);
    for (index, operand) in function.all_operands.iter().enumerate() {
        let is_sound = (operand.within == Choices::ANY) | machine.fits(operand.within, 1);
        (extent.add(machine, operand.location).and(require(is_sound, Defect::Choices)))
            .map_err(|defect| (function.owner_of_operand(index), defect))?;
    }
    extent.has_wide_operands = extent.lanes > function.all_operands.len() as u64;
    for (index, &detail) in function.all_details.iter().enumerate() {
        let operands = || function.view(function.owner_of_detail(index)).operands;
        let exists = |it: u32| require((it as usize) < operands().len(), Defect::UnknownOperand);
        let outcome = match detail {
            Detail::Within(operand, list) => exists(operand).and(fits(list, 1)),
            Detail::Tie(one, other) => exists(one.max(other)),
            Detail::Member(operand) => exists(operand),
            Detail::Tuple(arity, list) => fits(list, arity),
            _ => detail.location().map_or(Ok(()), |location| extent.add(machine, location)),
        };
        outcome.map_err(|defect| (function.owner_of_detail(index), defect))?;
    }
    Ok(())
}

/// Whether nothing names part of a value, so that every lane fares as the first does: the operands'
/// locations are equal or apart, and whatever else is written is made of whole ones.
fn is_whole(job: &Job, owners: &mut Vec<Location>) -> bool {
    refill(owners, job.cells as usize, Location::EMPTY);
    let cell = |location, lane| job.cell(Side::Before, location, lane) as usize;
    for operand in job.functions.iter().flat_map(|function| &function.all_operands) {
        let location = operand.location;
        if owners[cell(location, 0)] == location {
            continue;
        }
        // A list could begin in a variable, which is undefined on entry, and go on in a register.
        let space = job.machine.cell(location, 0).space;
        for lane in 0..location.lanes {
            let owner = core::mem::replace(&mut owners[cell(location, lane)], location);
            if owner != Location::EMPTY || job.machine.cell(location, lane).space != space {
                return false;
            }
        }
    }
    let details = job.functions.iter().flat_map(|function| &function.all_details);
    details.filter_map(|detail| detail.location()).all(|written| {
        let mut lane = 0;
        while lane < written.lanes {
            let owner = owners[cell(written, lane)];
            if owner.lanes > 1 && !job.machine.same(owner, written.part(lane, owner.lanes)) {
                return false;
            }
            lane += owner.lanes.max(1);
        }
        true
    })
}
