//! Makes a random function together with an allocation of it.
//!
//! The allocation only has to be right most of the time: the model says whether it is.

use crate::code::{Action, Code, Extra, Operand, Place, Role, SLOTS, Statement, VARIABLES};
use crate::parts::{Part, Parts};
use crate::random::Random;
use std::ops::Range;

pub const COUNT: usize = 4;
/// Both sides name this register, as they would a stack pointer.
const RESERVED: u8 = SLOTS - 1;
/// If there is a `formula`, it gives this variable from variable 0.
const DERIVED: usize = COUNT - 1;

/// Where each variable is.
type Homes = [Place; COUNT];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    OneLane,
    /// Several lanes, but nothing names only some.
    Whole,
    Parts,
}

pub struct Generator {
    pub random: Random,
    pub parts: Parts,
    pub variables: Homes,
    pub homes: Vec<Homes>,
    pub before: Code,
    pub after: Code,
    style: Style,
    /// One variable in this many moves when it is written.
    restlessness: usize,
    /// A pure instruction, and whether it is the side after allocation that repeats it at each use.
    formula: Option<(Action, bool)>,
    block: usize,
    at: Homes,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let mut random = Random(seed.wrapping_mul(0xd134_2543_de82_ef95));
        let style = random.pick(&[Style::OneLane, Style::Whole, Style::Parts, Style::Parts]);
        let variables = std::array::from_fn(|number| {
            let width = 1 + random.below(style as usize + 1);
            let offset = if style == Style::Whole && width == 2 { 2 } else { 0 };
            Place::run(VARIABLES + 4 * number as u8 + offset, width)
        });
        let most_blocks = random.pick(&[3, 5, 8, 8, 16]);
        let blocks = vec![Vec::new(); 1 + random.below(most_blocks)];
        let code = Code { blocks, entry: 0, frame: VARIABLES - SLOTS };
        let mut it = Self {
            restlessness: random.pick(&[1, 3, 50]),
            formula: random.one_in(3).then(|| (Action::Pure(7, 0), random.one_in(2))),
            random,
            parts: Parts::default(),
            variables,
            homes: Vec::new(),
            before: code.clone(),
            after: code,
            style,
            block: 0,
            at: variables,
        };
        for _ in 0..it.before.blocks.len() {
            (0..COUNT).for_each(|variable| it.rehouse(variable, it.homes.is_empty(), 0));
            it.homes.push(it.at);
        }
        (0..it.homes.len()).for_each(|block| it.fill_block(block));
        it
    }

    /// A place that has none of the taken cells.
    pub fn place(&mut self, width: usize, taken: u64) -> Place {
        loop {
            let mut cell =
                || self.random.pick(&[0, 0, 0, SLOTS, SLOTS, 48]) + self.random.below(16) as u8;
            let (first, others) = (cell(), [cell(), cell()]);
            let mut place = match self.style {
                Style::Whole if width < 3 => {
                    Place::run(first & !3 | if width == 2 { 2 } else { first & 1 }, width)
                }
                Style::Parts if self.random.one_in(4) => {
                    Place::of(&[first, others[0], others[1]][..width])
                }
                _ => Place::run(first.min(61), width),
            };
            if place.is_run() && place.is_in_slots() && place.cells()[0].is_multiple_of(2) {
                place.alignment = width.min(2) as u8;
            }
            let is_free = place.mask() & (taken | 1 << RESERVED | 0xffff << VARIABLES) == 0;
            if is_free && place.mask().count_ones() as usize == width {
                return place;
            }
        }
    }

    fn taken(&self) -> u64 {
        self.at.iter().fold(0, |mask, place| mask | place.mask())
    }

    fn free_place(&mut self, width: usize, also_taken: u64) -> Place {
        self.place(width, self.taken() | also_taken)
    }

    /// Perhaps gives a variable another place, and surely if it shares its own.
    fn rehouse(&mut self, variable: usize, must: bool, also_taken: u64) {
        let sharers = self.at.iter().filter(|it| it.mask() & self.at[variable].mask() != 0).count();
        if must || sharers > 1 || self.random.one_in(self.restlessness) {
            self.at[variable] = self.free_place(self.at[variable].width(), also_taken);
        }
    }

    fn old(&mut self, statement: Statement) {
        self.before.blocks[self.block].push(statement);
    }

    fn add(&mut self, statement: Statement) {
        self.after.blocks[self.block].push(statement);
    }

    fn fill_block(&mut self, block: usize) {
        (self.block, self.at) = (block, self.homes[block]);
        if block == 0 {
            self.begin();
        }
        for _ in 0..self.random.pick(&[0, 0, 1, 1, 2, 3, 4]) {
            match self.random.below(12) {
                0..4 => self.instruction(false, 0),
                4 => self.instruction(false, 1),
                5..7 => self.instruction(true, 0),
                7 => self.copy(),
                8 => self.unmatched(),
                _ => self.shuffle(),
            }
        }
        let is_last = block + 1 == self.homes.len();
        match self.random.below(if is_last { 4 } else { 16 }) {
            0..3 if is_last => self.instruction(false, 0),
            0 => self.instruction(false, 0),
            1..9 => {
                let edges = self.random.pick(&[1, 2, 2, 2, 2, 3]);
                self.instruction(false, edges);
            }
            _ => {
                let (old, new) = self.transfer(self.at, Action::Jump);
                self.old(old);
                return self.add(new);
            }
        }
        self.old(Statement::new(Action::Stop, Vec::new()));
        self.add(Statement::new(Action::Stop, Vec::new()));
    }

    /// Defines most variables, and leaves the others undefined.
    fn begin(&mut self) {
        let defined: Vec<usize> = (0..COUNT).filter(|_| !self.random.one_in(8)).collect();
        let define = |places: Homes| {
            let results = defined.iter().map(|&it| Operand::new(Role::Result, places[it]));
            Statement::new(Action::Opaque(9, 0), results.collect())
        };
        self.old(define(self.variables));
        self.add(define(self.at));
        if let Some((_, is_sunk)) = self.formula {
            self.derive(!is_sunk);
        }
    }

    fn derive(&mut self, is_after: bool) {
        let Some((action, _)) = self.formula else { return };
        let places = if is_after { self.at } else { self.variables };
        let operands = [(Role::Use, places[0]), (Role::Result, places[DERIVED])];
        let statement = Statement::new(action, operands.map(|it| Operand::new(it.0, it.1)).into());
        if is_after { self.add(statement) } else { self.old(statement) }
    }

    /// A variable to write or to copy. The formula's are left alone.
    fn plain_variable(&mut self) -> usize {
        if self.formula.is_some() { 1 + self.random.below(2) } else { self.random.below(COUNT) }
    }

    fn lanes(&mut self, variable: usize) -> Range<usize> {
        let width = self.variables[variable].width();
        if self.style != Style::Parts || width == 1 || self.random.one_in(2) {
            return 0..width;
        }
        self.parts.note(Part::SomeLanes, true);
        let first = self.random.below(width);
        first..first + 1 + self.random.below(width - first)
    }

    fn instruction(&mut self, is_pure: bool, edges: usize) {
        let key = (self.random.below(2) as u32, self.random.below(2) as u64);
        let action =
            if is_pure { Action::Pure(key.0, key.1) } else { Action::Opaque(key.0, key.1) };
        let mut pair = [(); 2].map(|()| Statement::new(action, Vec::new()));
        let first = self.plain_variable();
        let mut results = vec![first, if first == 1 { 2 } else { 1 }];
        results.truncate(self.random.pick(&[0, 0, 1, 1, 2]).max(is_pure.into()));
        let lanes: Vec<_> = results.iter().map(|&variable| self.lanes(variable)).collect();
        for (&variable, lanes) in results.iter().zip(&lanes) {
            if lanes.len() < self.at[variable].width() {
                self.relocate(variable, false);
            }
        }
        (0..self.random.below(4 - usize::from(is_pure))).for_each(|_| self.add_use(&mut pair));
        let (earlier, taken) = (self.at, self.taken());
        for (&variable, lanes) in results.iter().zip(lanes) {
            self.add_result(&mut pair, variable, lanes, taken);
        }
        self.add_effects(&mut pair, taken);
        self.add_constraint(&mut pair);
        for _ in 0..edges {
            self.add_edge(&mut pair, &results, earlier);
        }
        let [old, new] = pair;
        let repeats = is_pure && self.random.one_in(4) && earlier[first] != self.at[first];
        self.parts.note(Part::RepeatedPure, repeats);
        if repeats {
            self.add(new.clone());
        }
        self.old(old);
        self.add(new);
    }

    fn add_use(&mut self, [old, new]: &mut [Statement; 2]) {
        let role = if self.random.one_in(5) { Role::LateUse } else { Role::Use };
        let variable = self.random.below(COUNT);
        let lanes = self.lanes(variable);
        let mut places = [self.variables, self.at].map(|it| it[variable].part(lanes.clone()));
        if self.random.one_in(12) {
            places = [Place::run(RESERVED, 1); 2];
        } else if let (DERIVED, Some((_, is_sunk))) = (variable, self.formula) {
            self.parts.note(if is_sunk { Part::SunkPure } else { Part::HoistedPure }, true);
            self.derive(is_sunk);
        }
        old.operands.push(Operand::new(role, places[0]));
        new.operands.push(Operand::new(role, places[1]));
    }

    fn add_result(
        &mut self,
        pair: &mut [Statement; 2],
        variable: usize,
        lanes: Range<usize>,
        taken: u64,
    ) {
        let is_whole = lanes.len() == self.at[variable].width();
        let role = if self.random.one_in(if is_whole { 5 } else { 30 }) {
            Role::EarlyResult
        } else {
            Role::Result
        };
        if is_whole {
            let has_late_use = pair[1].operands.iter().any(|it| it.role == Role::LateUse);
            self.rehouse(variable, role == Role::EarlyResult || has_late_use, taken);
        }
        let zeroes = !is_whole && self.random.one_in(2);
        for (statement, places) in pair.iter_mut().zip([self.variables, self.at]) {
            let (place, zeroes) =
                (places[variable].part(lanes.clone()), zeroes.then_some(places[variable]));
            statement.operands.push(Operand { role, place, zeroes });
        }
    }

    fn add_effects(&mut self, [old, new]: &mut [Statement; 2], taken: u64) {
        if !self.random.one_in(3) {
            return;
        }
        let width = self.at[self.random.below(COUNT)].width();
        let place = self.free_place(width, taken);
        let effects = [Extra::Clobber, Extra::EarlyClobber, Extra::Destroy, Extra::Zero];
        let effect = self.random.pick(&effects)(place);
        if self.random.one_in(2) { old.extras.push(effect) } else { new.extras.push(effect) }
    }

    /// One that the operands meet where they are.
    fn add_constraint(&mut self, [old, new]: &mut [Statement; 2]) {
        if new.operands.is_empty() || self.random.one_in(2) {
            return;
        }
        let operands = [(); 2].map(|()| self.random.below(new.operands.len()));
        let [one, other] = operands.map(|operand| new.operands[operand].place);
        let decoys = [one, other].map(|place| self.place(place.width(), 0));
        let constraint = match self.random.below(4) {
            _ if one == other && operands[0] != operands[1] => Extra::Tie(operands[0], operands[1]),
            0 => Extra::Together {
                operands,
                tuples: vec![[one, decoys[1]], [decoys[0], other], [one, other]],
            },
            choice => {
                let or_slot = choice == 1;
                let places =
                    [decoys[0], one].into_iter().filter(|it| !(or_slot && it.is_in_slots()));
                Extra::Within { operand: operands[0], places: places.collect(), or_slot }
            }
        };
        let is_matched = matches!(old.action, Action::Opaque(..));
        if is_matched && self.random.one_in(2) { old } else { new }.extras.push(constraint);
    }

    fn add_edge(&mut self, pair: &mut [Statement; 2], results: &[usize], earlier: Homes) {
        let (mut at, mut extras) = (self.at, Vec::new());
        if let Some(&variable) = results.last()
            && self.random.one_in(if at[variable] == earlier[variable] { 40 } else { 2 })
        {
            at[variable] = earlier[variable];
            extras.push(Extra::Withhold(pair[0].operands.len() - 1));
        }
        let (mut old, mut new) = self.transfer(at, Action::Edge);
        if let (Action::Edge(to), false) =
            (new.action, new.operands.is_empty() || self.random.one_in(3))
        {
            let moves = Statement::new(Action::Copy, std::mem::take(&mut new.operands));
            new.action = Action::Edge(self.after.blocks.len() as u32);
            self.after.blocks.push(vec![moves, Statement::new(Action::Jump(to), Vec::new())]);
        } else if new.operands.is_empty() && self.random.one_in(8) {
            extras.push(Extra::NoCode);
        }
        if self.random.one_in(2) {
            old.extras = extras
        } else {
            new.extras = extras
        }
        pair[0].edges.push(old);
        pair[1].edges.push(new);
    }

    /// An edge or a jump, most often to one of the next blocks.
    fn transfer(&mut self, mut at: Homes, action: fn(u32) -> Action) -> (Statement, Statement) {
        let (count, near) = (self.homes.len(), self.block + 1 + self.random.below(3));
        let to =
            if near >= count || self.random.one_in(8) { self.random.below(count) } else { near };
        let arguments = if self.random.one_in(3) { self.assignments(&mut at) } else { Vec::new() };
        let moves = self.homes[to].into_iter().zip(at).filter(|(to, from)| to != from);
        let action = action(to as u32);
        (Statement::moving(action, arguments), Statement::moving(action, moves))
    }

    /// Moves between variables, which after allocation change only where they are said to be.
    fn assignments(&mut self, at: &mut Homes) -> Vec<(Place, Place)> {
        let (to, from) = (self.plain_variable(), self.plain_variable());
        let (one, other) = (self.variables[to], self.variables[from]);
        if one.width() != other.width() {
            return Vec::new();
        }
        if to != from && self.random.one_in(2) {
            at.swap(to, from);
            return vec![(one, other), (other, one)];
        }
        at[to] = at[from];
        vec![(one, other)]
    }

    fn copy(&mut self) {
        let mut at = self.at;
        let moves = self.assignments(&mut at);
        self.parts.note(Part::Coalesced, at != self.at);
        self.at = at;
        self.old(Statement::moving(Action::Copy, moves));
    }

    /// Statements that only one side has.
    fn unmatched(&mut self) {
        let (variable, input) = (self.plain_variable(), self.random.below(COUNT));
        let pure = |from, to| {
            let operands = vec![Operand::new(Role::Use, from), Operand::new(Role::Result, to)];
            Statement::new(Action::Pure(0, 0), operands)
        };
        match self.random.below(3) {
            0 => {
                let mut undefine = Statement::new(Action::Copy, Vec::new());
                undefine.extras.push(Extra::Destroy(self.variables[variable]));
                self.old(undefine);
            }
            1 => {
                self.parts.note(Part::DeadPure, true);
                self.old(pure(self.variables[input], Place::run(63, 1)));
            }
            _ => {
                let spare = self.free_place(1, 0);
                self.add(pure(self.at[input], spare));
            }
        }
    }

    fn shuffle(&mut self) {
        let (one, other) = (self.random.below(COUNT), self.random.below(COUNT));
        let (here, there) = (self.at[one], self.at[other]);
        if here.width() != there.width() || here == there {
            return self.relocate(one, self.restlessness < 50);
        }
        self.parts.note(Part::Swap, true);
        self.at = self.at.map(|it| {
            if it == here {
                there
            } else if it == there {
                here
            } else {
                it
            }
        });
        self.add(Statement::moving(Action::Copy, [(here, there), (there, here)]));
    }

    fn relocate(&mut self, variable: usize, must: bool) {
        let from = self.at[variable];
        self.rehouse(variable, must, 0);
        let to = self.at[variable];
        if self.style == Style::Parts && self.random.one_in(3) {
            let lanes =
                (0..to.width()).map(|lane| (to.part(lane..lane + 1), from.part(lane..lane + 1)));
            self.add(Statement::moving(Action::Copy, lanes));
        } else {
            self.add(Statement::moving(Action::Copy, [(to, from)]));
        }
    }
}
