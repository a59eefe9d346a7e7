//! Refuses malformed input, and numbers cells and blocks. Later modules index by what passed here.

use crate::answer::{Defect, Limit, Limits, MOST_RECORDS, Side, Site, Unsupported};
use crate::function::{Detail, Function, Kind, Role, View};
use crate::location::{Location, Space};
use crate::machine::Machine;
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
            check_statements(machine, side, function, &mut extents[side as usize])?;
            size += count as u64 + extents[side as usize].lanes;
        }
        within(MOST_RECORDS, size)?;
        let limits = limits.for_size(size);
        for (side, function) in SIDES.into_iter().zip(functions) {
            self.find_blocks(side, function, limits)?;
            self.find_endless_loops(side, function);
        }
        let [before, after] = &mut extents;
        let is_wide = before.lanes + after.lanes > locations_in(functions);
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
        let absent = Block { start: NOWHERE, end: 0, entries: 0, is_idle: true, spins: false };
        let (blocks, mut current) = (&mut self.blocks[side as usize], 0);
        blocks.clear();
        for (statement, at) in function.statements.iter().zip(0..) {
            if statement.kind == Kind::Block {
                current = statement.number as usize;
                within(limits.records, statement.number.into())?;
                blocks.resize(blocks.len().max(current + 1), absent);
                if core::mem::replace(&mut blocks[current].start, at) != NOWHERE {
                    return Err(malformed(side, function, at, Defect::RepeatedBlock));
                }
            }
            blocks[current].end = at;
            blocks[current].is_idle &= !matches!(statement.kind, Kind::Opaque | Kind::Stop);
        }
        for (statement, at) in function.statements.iter().zip(0..) {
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

fn locations_in(functions: [&Function; 2]) -> u64 {
    let effects = |it: &Function| it.all_details.iter().filter_map(|it| it.location()).count();
    functions.map(|function| (function.all_operands.len() + effects(function)) as u64).iter().sum()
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

fn check_statements(
    machine: &Machine,
    side: Side,
    function: &Function,
    extent: &mut Extent,
) -> Result<(), Unsupported> {
    let (mut previous, mut last_opaque) = (Kind::Stop, 0);
    let count = function.statements.len() as u32;
    for at in 0..count {
        let view = function.view(at);
        let kind = view.statement.kind;
        last_opaque = if kind == Kind::Opaque { at } else { last_opaque };
        check_order(previous, kind)
            .and_then(|()| check_operands(machine, view, extent))
            .and_then(|()| check_details(machine, side, function, view, last_opaque, extent))
            .map_err(|defect| malformed(side, function, at, defect))?;
        previous = kind;
    }
    if count == 0 || check_order(previous, Kind::Block).is_err() {
        return Err(malformed(side, function, count.saturating_sub(1), Defect::Layout));
    }
    Ok(())
}

fn check_order(previous: Kind, kind: Kind) -> Result<(), Defect> {
    require(matches!(previous, Kind::Jump | Kind::Stop) == (kind == Kind::Block), Defect::Layout)?;
    require(kind != Kind::Edge || matches!(previous, Kind::Opaque | Kind::Edge), Defect::StrayEdge)
}

#[inline]
fn check_operands(machine: &Machine, view: View, extent: &mut Extent) -> Result<(), Defect> {
    let only_moves = !matches!(view.statement.kind, Kind::Opaque | Kind::Pure);
    for operand in view.operands {
        extent.add(machine, operand.location)?;
        let is_move = matches!(operand.role, Role::Source | Role::Target);
        require(is_move == only_moves, Defect::OutOfPlace)?;
    }
    let mut moves = view.operands.chunks_exact(2).filter(|_| only_moves);
    require(moves.all(|ends| ends[0].location.lanes == ends[1].location.lanes), Defect::Widths)
}

#[inline]
fn check_details(
    machine: &Machine,
    side: Side,
    function: &Function,
    view: View,
    last_opaque: u32,
    extent: &mut Extent,
) -> Result<(), Defect> {
    let kind = view.statement.kind;
    // Nothing is matched with any other statement, so its constraints would be ignored.
    let can_constrain = require(side == Side::After || kind == Kind::Opaque, Defect::OutOfPlace);
    let is_edge = require(kind == Kind::Edge, Defect::OutOfPlace);
    let exists = |it: u32| require((it as usize) < view.operands.len(), Defect::UnknownOperand);
    let fits =
        |choices, arity: u32| require(machine.fits(choices, arity as usize), Defect::Choices);
    view.details.iter().try_for_each(|&detail| match detail {
        Detail::EarlyClobber(location)
        | Detail::LateClobber(location)
        | Detail::Destroy(location)
        | Detail::Zero(location, _) => extent.add(machine, location),
        Detail::Within(operand, choices) => {
            can_constrain.and(exists(operand)).and(fits(choices, 1))
        }
        Detail::Tie(one, other) => can_constrain.and(exists(one)).and(exists(other)),
        Detail::Tuple(arity, choices) => can_constrain.and(fits(choices, arity)),
        Detail::Member(operand) => exists(operand),
        Detail::Withhold(operand) => {
            let result = function.view(last_opaque).operands.get(operand as usize);
            is_edge
                .and(require(result.is_some_and(|it| it.role.is_written()), Defect::UnknownOperand))
        }
        Detail::NoCode => is_edge,
    })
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
