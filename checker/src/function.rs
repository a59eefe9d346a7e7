//! One side of a proof: a function before allocation, or after it.

use crate::defect::Defect;
use crate::location::Location;
use crate::machine::Choices;
use alloc::vec::Vec;

/// What a statement of a [`Function`] is, by the method that added it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// [`Function::block`]
    Block,
    /// [`Function::opaque`]
    Opaque,
    /// [`Function::pure`]
    Pure,
    /// [`Function::copy`]
    Copy,
    /// [`Function::edge`]
    Edge,
    /// [`Function::jump`]
    Jump,
    /// [`Function::stop`]
    Stop,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Statement {
    pub kind: Kind,
    /// An opcode, or the number of a block.
    pub number: u32,
    pub immediate: u64,
    pub tag: u32,
    /// For a jump: its block holds no opaque instruction.
    pub is_idle: bool,
    first_operand: u32,
    first_detail: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    EarlyUse,
    LateUse,
    /// Of a move. It follows its target.
    Source,
    EarlyResult,
    LateResult,
    Target,
}

impl Role {
    pub fn is_written(self) -> bool {
        matches!(self, Self::EarlyResult | Self::LateResult | Self::Target)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub location: Location,
    pub role: Role,
    /// Its first list of permitted locations. Any further one is a `Detail`.
    pub within: Choices,
}

/// All that a statement has beside its operands, which these refer to by number.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Detail {
    EarlyClobber(Location),
    LateClobber(Location),
    Destroy(Location),
    /// With the result that it belongs to, or `NO_OPERAND`.
    Zero(Location, u32),
    Within(u32, Choices),
    Tie(u32, u32),
    /// Covers that many `Member`s, which follow it.
    Tuple(u32, Choices),
    Member(u32),
    Withhold(u32),
    NoCode,
}

pub(crate) const NO_OPERAND: u32 = u32::MAX;

impl Detail {
    /// The cells that it writes.
    pub fn location(self) -> Option<Location> {
        match self {
            Self::EarlyClobber(location)
            | Self::LateClobber(location)
            | Self::Destroy(location)
            | Self::Zero(location, _) => Some(location),
            _ => None,
        }
    }
}

/// A function before or after allocation, as a list of statements.
///
/// Each block begins with [`block`](Self::block) and ends with [`jump`](Self::jump) or
/// [`stop`](Self::stop). The first is the entry. Building never fails: a mistake
/// makes the answer [malformed](crate::Unsupported::Malformed).
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(crate) statements: Vec<Statement>,
    pub(crate) all_operands: Vec<Operand>,
    pub(crate) all_details: Vec<Detail>,
    pub(crate) frame: u32,
    /// The positions of the statements that begin, leave or end a block.
    pub(crate) links: Vec<u32>,
    /// The first mistake that shows without the machine, and the position of its statement.
    pub(crate) defect: Option<(u32, Defect)>,
    /// The first statement that has a constraint and is not opaque.
    pub(crate) loose_constraint: Option<u32>,
    last_opaque: Option<u32>,
}

impl Function {
    /// A function without blocks, whose frame has no cells.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes it as new, but keeps the memory.
    pub fn clear(&mut self) {
        self.statements.clear();
        self.all_operands.clear();
        self.all_details.clear();
        self.links.clear();
        (self.frame, self.defect, self.loose_constraint, self.last_opaque) = Default::default();
    }

    /// Makes room for that many more statements and operands.
    pub fn reserve(&mut self, statements: usize, operands: usize) {
        self.statements.reserve(statements);
        self.all_operands.reserve(operands);
    }

    /// Sets the size of the frame in cells. It is checked for the function after allocation.
    pub fn set_frame(&mut self, cells: u32) {
        self.frame = cells;
    }

    /// Begins a block. Its number is the caller's choice, and need not be the same on both sides.
    #[inline]
    pub fn block(&mut self, number: u32) {
        self.add(Kind::Block, number);
    }

    /// Adds an instruction that both sides must run, in the same order on every path, with the
    /// same opcode and immediate, and with the same kinds and widths of operands in the same order.
    /// Its results are new values each time.
    #[inline]
    pub fn opaque(&mut self, opcode: u32) -> Builder<'_> {
        self.add(Kind::Opaque, opcode)
    }

    /// Adds an instruction whose results follow from its opcode, its immediate and what it reads.
    /// It may be dropped, moved or repeated. One that reads nothing is a constant.
    #[inline]
    pub fn pure(&mut self, opcode: u32) -> Builder<'_> {
        self.add(Kind::Pure, opcode)
    }

    /// Adds an instruction that only [`moves`](Builder::moves) values, all at once: a copy, a swap,
    /// a spill or a reload. With [`destroys`](Builder::destroys) alone, it undefines a location.
    #[inline]
    pub fn copy(&mut self) -> Builder<'_> {
        self.add(Kind::Copy, 0)
    }

    /// Adds an edge that the opaque instruction just before it may take. Its arguments are
    /// [`moves`](Builder::moves).
    ///
    /// An instruction takes one of its edges or goes on to what follows them, and it makes the same
    /// choice on both sides. So a branch is followed by its edges and a [`stop`](Self::stop), and a
    /// call by the edge to its handler and the rest of its block.
    #[inline]
    pub fn edge(&mut self, block: u32) -> Builder<'_> {
        self.add(Kind::Edge, block)
    }

    /// Ends a block by going on in another. Its arguments are [`moves`](Builder::moves).
    /// The other side need not have this jump.
    #[inline]
    pub fn jump(&mut self, block: u32) -> Builder<'_> {
        self.add(Kind::Jump, block)
    }

    /// Ends a block that control does not run out of, as after a return or a branch.
    #[inline]
    pub fn stop(&mut self) {
        self.add(Kind::Stop, 0);
    }

    #[inline]
    fn add(&mut self, kind: Kind, number: u32) -> Builder<'_> {
        let (at, first_operand) = (self.statements.len() as u32, self.all_operands.len() as u32);
        let previous = self.statements.last().map_or(Kind::Stop, |last| last.kind);
        if matches!(previous, Kind::Jump | Kind::Stop) != (kind == Kind::Block) {
            self.defect.get_or_insert((at, Defect::Layout));
        }
        if kind == Kind::Edge && !matches!(previous, Kind::Opaque | Kind::Edge) {
            self.defect.get_or_insert((at, Defect::StrayEdge));
        }
        match kind {
            Kind::Opaque => self.last_opaque = Some(at),
            Kind::Pure | Kind::Copy => {}
            Kind::Block | Kind::Edge | Kind::Jump | Kind::Stop => self.links.push(at),
        }
        if kind == Kind::Block {
            self.last_opaque = None;
        }
        self.statements.push(Statement {
            kind,
            number,
            immediate: 0,
            tag: at,
            is_idle: kind == Kind::Jump && self.last_opaque.is_none(),
            first_operand,
            first_detail: self.all_details.len() as u32,
        });
        Builder { function: self, kind, at, first_operand }
    }

    /// The position of the statement that has this one of all operands, or of all details.
    pub(crate) fn owner_of_operand(&self, index: usize) -> u32 {
        self.statements.partition_point(|it| it.first_operand as usize <= index) as u32 - 1
    }

    pub(crate) fn owner_of_detail(&self, index: usize) -> u32 {
        self.statements.partition_point(|it| it.first_detail as usize <= index) as u32 - 1
    }

    #[inline]
    pub(crate) fn kind(&self, at: u32) -> Kind {
        self.statements[at as usize].kind
    }

    #[inline]
    pub(crate) fn view(&self, at: u32) -> View<'_> {
        let statement = &self.statements[at as usize];
        let (operands_end, details_end) = match self.statements.get(at as usize + 1) {
            Some(next) => (next.first_operand as usize, next.first_detail as usize),
            None => (self.all_operands.len(), self.all_details.len()),
        };
        let operands = &self.all_operands[statement.first_operand as usize..operands_end];
        let details = &self.all_details[statement.first_detail as usize..details_end];
        View { at, statement, operands, details }
    }

    /// How many edges follow a statement.
    #[inline]
    pub(crate) fn edges_of(&self, at: u32) -> u32 {
        let rest = &self.statements[at as usize + 1..];
        rest.iter().take_while(|statement| statement.kind == Kind::Edge).count() as u32
    }
}

/// A statement with all that belongs to it.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub at: u32,
    pub statement: &'a Statement,
    pub operands: &'a [Operand],
    pub details: &'a [Detail],
}

/// Adds to the last statement of a [`Function`].
///
/// What an instruction reads, writes and moves are its operands, numbered from 0 in the order of
/// the calls. After allocation it runs in five phases:
///
/// 1. Its early results, their zeroes and its early clobbers lose their values.
/// 2. Its early uses, and the sources of its moves, are read.
/// 3. All else that it writes, clobbers, destroys or zeroes loses its value.
/// 4. Its late uses are read.
/// 5. Its zeroes are written, and then its results.
///
/// Before allocation it reads all its uses first, what it clobbers or destroys becomes undefined,
/// and of two results that overlap the later wins. Anything will do in place of an undefined lane,
/// also as the input of a pure instruction.
///
/// Constraints are about the locations after allocation. They may be put on any instruction of that
/// side, or on an opaque one of the other.
pub struct Builder<'a> {
    function: &'a mut Function,
    kind: Kind,
    at: u32,
    first_operand: u32,
}

impl Builder<'_> {
    /// Adds an early use.
    #[inline]
    pub fn reads(&mut self, location: Location) -> &mut Self {
        self.operand(location, Role::EarlyUse)
    }

    /// Adds a use that must outlast the instruction's writes.
    #[inline]
    pub fn reads_late(&mut self, location: Location) -> &mut Self {
        self.operand(location, Role::LateUse)
    }

    /// Adds a result, which may share its location with an early use but with no other result.
    #[inline]
    pub fn writes(&mut self, location: Location) -> &mut Self {
        self.operand(location, Role::LateResult)
    }

    /// Adds a result that may be written before any use is read.
    #[inline]
    pub fn writes_early(&mut self, location: Location) -> &mut Self {
        self.operand(location, Role::EarlyResult)
    }

    /// Adds a move to a copy, an edge or a jump: two operands of one width, `to` and then `from`.
    #[inline]
    pub fn moves(&mut self, to: Location, from: Location) -> &mut Self {
        self.require(to.lanes == from.lanes, Defect::Widths);
        self.operand(to, Role::Target).operand(from, Role::Source)
    }

    /// These cells lose their values, and no result may be in them. What an opaque instruction
    /// clobbers before allocation, it clobbers after it too.
    #[inline]
    pub fn clobbers(&mut self, location: Location) -> &mut Self {
        self.detail(Detail::LateClobber(location))
    }

    /// As [`clobbers`](Self::clobbers), but before any use is read.
    #[inline]
    pub fn clobbers_early(&mut self, location: Location) -> &mut Self {
        self.detail(Detail::EarlyClobber(location))
    }

    /// These cells lose their values on this side, except for those that a result fills.
    #[inline]
    pub fn destroys(&mut self, location: Location) -> &mut Self {
        self.detail(Detail::Destroy(location))
    }

    /// These cells become zero on this side, except for those that the result added last fills.
    /// They are written when and if that result is, and no other result may be in them.
    pub fn zeroes(&mut self, location: Location) -> &mut Self {
        let operands = &self.function.all_operands[self.first_operand as usize..];
        let result = operands.iter().rposition(|operand| operand.role.is_written());
        self.detail(Detail::Zero(location, result.map_or(NO_OPERAND, |number| number as u32)))
    }

    /// The operand added last must be in one of these locations.
    #[inline]
    pub fn within(&mut self, choices: Choices) -> &mut Self {
        let last = self.count().wrapping_sub(1);
        self.note_constraint();
        match self.function.all_operands[self.first_operand as usize..].last_mut() {
            Some(operand) if operand.within == Choices::ANY => operand.within = choices,
            _ => _ = self.detail(Detail::Within(last, choices)),
        }
        self
    }

    /// The operands with these numbers must be in one of these [tuples](crate::Machine::tuples).
    pub fn together(&mut self, operands: &[u32], tuples: Choices) -> &mut Self {
        self.note_constraint();
        if let &[operand] = operands {
            return self.detail(Detail::Within(operand, tuples));
        }
        self.detail(Detail::Tuple(operands.len() as u32, tuples));
        self.function.all_details.extend(operands.iter().copied().map(Detail::Member));
        self
    }

    /// The operands with these numbers must be in the same location.
    #[inline]
    pub fn tie(&mut self, one: u32, other: u32) -> &mut Self {
        self.note_constraint();
        self.detail(Detail::Tie(one, other))
    }

    /// This edge leaves without the result that has this number among its instruction's operands.
    /// The variable keeps its old value, and the location holds nothing. Either side may say so.
    pub fn withholds(&mut self, operand: u32) -> &mut Self {
        self.require(self.kind == Kind::Edge, Defect::OutOfPlace);
        let instruction = self.function.last_opaque.map(|at| self.function.view(at));
        let result = instruction.and_then(|it| it.operands.get(operand as usize));
        self.require(result.is_some_and(|it| it.role.is_written()), Defect::UnknownOperand);
        self.detail(Detail::Withhold(operand))
    }

    /// This edge cannot be split, as when it leaves a computed jump. It must lead to a block of the
    /// same number on both sides, and move nothing into a register or slot. Either side may say so.
    pub fn takes_no_code(&mut self) -> &mut Self {
        self.require(self.kind == Kind::Edge, Defect::OutOfPlace);
        self.detail(Detail::NoCode)
    }

    /// Sets what tells this instruction from others with its opcode, such as a constant's bits.
    #[inline]
    pub fn immediate(&mut self, bits: u64) -> &mut Self {
        self.function.statements.last_mut().into_iter().for_each(|last| last.immediate = bits);
        self
    }

    /// Sets the number by which the caller knows this statement in an answer.
    #[inline]
    pub fn tag(&mut self, tag: u32) -> &mut Self {
        self.function.statements.last_mut().into_iter().for_each(|last| last.tag = tag);
        self
    }

    #[inline]
    fn count(&self) -> u32 {
        self.function.all_operands.len() as u32 - self.first_operand
    }

    #[inline]
    fn require(&mut self, condition: bool, defect: Defect) {
        if !condition {
            self.function.defect.get_or_insert((self.at, defect));
        }
    }

    #[inline]
    fn note_constraint(&mut self) {
        if self.kind != Kind::Opaque {
            self.function.loose_constraint.get_or_insert(self.at);
        }
    }

    #[inline]
    fn operand(&mut self, location: Location, role: Role) -> &mut Self {
        let is_instruction = matches!(self.kind, Kind::Opaque | Kind::Pure);
        self.require(
            is_instruction != matches!(role, Role::Source | Role::Target),
            Defect::OutOfPlace,
        );
        self.function.all_operands.push(Operand { location, role, within: Choices::ANY });
        self
    }

    #[inline]
    fn detail(&mut self, detail: Detail) -> &mut Self {
        self.function.all_details.push(detail);
        self
    }
}
