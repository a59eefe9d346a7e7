//! Decodes a program, or target code, into actions on the cells of a frame.
//!
//! For the interpreter a cell is a variable. For the machine it is a register or a slot, and each
//! call has its own: that hands the callee poison, and gives the caller its preserved registers back.

use crate::buffers::span;
use crate::code::{Code, Edit, FunctionCode, Overhead, Step, Storage};
use crate::ir::{Binary, Func, Function, Inst, Op, Program, Time, Type};
use crate::target::{Loc, Machine, Reg, RegSet};

/// The cell of every frame that always holds poison.
pub const POISON_CELL: u32 = 0;

/// `site` numbers the instructions of the whole program, and `edges` indexes [`Image::edges`].
#[derive(Clone, Copy)]
pub enum Action {
    Move {
        to: u32,
        from: u32,
        cost: Option<Overhead>,
    },
    Const {
        to: u32,
        bits: u64,
        cost: Option<Overhead>,
    },
    /// A parallel copy: `count` destinations in [`Image::cells`], then as many sources.
    Copy {
        first: u32,
        count: u32,
    },
    /// The JMP of an added block.
    Hop {
        edges: u32,
    },
    /// Control has left the code.
    Stray,
    Binary {
        site: u32,
        op: Binary,
        to: u32,
        a: u32,
        b: u32,
    },
    Jump {
        site: u32,
        edges: u32,
    },
    Branch {
        site: u32,
        condition: u32,
        edges: u32,
    },
    /// A `mix` with one result: `count` uses in [`Image::cells`].
    Population {
        site: u32,
        first: u32,
        count: u32,
        to: u32,
        ty: Type,
    },
    General(u32),
    /// A `const` that destroys other cells. Unlike other general instructions it burns no fuel.
    ConstWithClobbers(u32),
}

/// Any instruction. In [`Image::cells`] stand its uses, the cells that it destroys, and its defs.
#[derive(Clone, Copy)]
pub struct General {
    pub op: Op,
    pub site: u32,
    first_use: u32,
    first_destroyed: u32,
    first_def: u32,
    end: u32,
    /// In [`Image::types`]: the types of its uses if it prints, and of its defs if it mixes.
    pub types: u32,
    pub edges: u32,
    pub edge_count: u32,
}

#[derive(Clone, Copy)]
pub struct Routine {
    pub entry: u32,
    pub frame_size: u32,
    pub first_site: u32,
    pub first_edge: u32,
    /// Whether it is an error for it to return a value to a caller.
    pub is_void: bool,
}

#[derive(Default)]
pub struct Image {
    pub actions: Vec<Action>,
    pub generals: Vec<General>,
    pub cells: Vec<u32>,
    pub types: Vec<Type>,
    /// The action that each edge of each function leads to.
    pub edges: Vec<u32>,
    pub routines: Vec<Routine>,
    pub main: Func,
    block_starts: Vec<u32>,
    frame: Frame,
}

/// Gives a cell to each register, and to each slot as it is met, however sparse their numbers are.
#[derive(Default)]
struct Frame {
    cell_of: Vec<u32>,
    slots: Vec<Loc>,
    registers: u32,
    has_wide_slots: bool,
}

impl Frame {
    fn start(&mut self, machine: &Machine) {
        self.slots.drain(..).for_each(|slot| self.cell_of[slot.key()] = POISON_CELL);
        (self.registers, self.has_wide_slots) =
            (machine.register_count() as u32, machine.has_wide_slots());
        if self.cell_of.is_empty() {
            self.cell_of.extend(1..=Reg::LIMIT as u32);
        }
    }

    #[inline]
    fn cell(&mut self, loc: Loc) -> u32 {
        match self.cell_of.get(loc.key()) {
            None | Some(&POISON_CELL) => self.add(loc),
            Some(&cell) => cell,
        }
    }

    fn add(&mut self, slot: Loc) -> u32 {
        self.cell_of.resize(self.cell_of.len().max(slot.key() + 1), POISON_CELL);
        self.slots.push(slot);
        self.cell_of[slot.key()] = self.size();
        self.size()
    }

    fn size(&self) -> u32 {
        self.registers + self.slots.len() as u32
    }
}

impl Image {
    #[inline]
    pub fn uses(&self, general: &General) -> &[u32] {
        &self.cells[span(general.first_use, general.first_destroyed)]
    }

    #[inline]
    pub fn destroyed(&self, general: &General) -> &[u32] {
        &self.cells[span(general.first_destroyed, general.first_def)]
    }

    #[inline]
    pub fn defs(&self, general: &General) -> &[u32] {
        &self.cells[span(general.first_def, general.end)]
    }

    /// The instruction that a site stands for.
    pub fn locate(&self, site: u32) -> (Func, Inst) {
        let func = self.routines.partition_point(|routine| routine.first_site <= site) - 1;
        (Func::new(func), Inst::from_raw(site - self.routines[func].first_site))
    }

    /// Prepares the program for the interpreter.
    pub fn load_program(&mut self, program: &Program) {
        self.load(program, |image, _, function, routine| {
            let cell = |operand: &crate::ir::Operand| operand.var.raw() + 1;
            for block in function.blocks() {
                image.block_starts.push(image.actions.len() as u32);
                let edges = (
                    routine.first_edge + function.edges(block).start as u32,
                    function.edges(block).len(),
                );
                for inst in function.insts(block) {
                    let (defs, uses) = (function.defs(inst), function.uses(inst));
                    let first = image.cells.len() as u32;
                    let action = match (function.op(inst), defs, uses) {
                        (Op::Const(bits), [to], _) => {
                            Action::Const { to: cell(to), bits, cost: None }
                        }
                        (Op::Copy, [to], [from]) => {
                            Action::Move { to: cell(to), from: cell(from), cost: None }
                        }
                        (Op::Copy, ..) => {
                            image.cells.extend(function.operands(inst).iter().map(cell));
                            Action::Copy { first, count: defs.len() as u32 }
                        }
                        _ => {
                            image.cells.extend(uses.iter().chain(defs).map(cell));
                            image.decode(function, inst, routine, first, edges)
                        }
                    };
                    image.actions.push(action);
                }
            }
            image
                .edges
                .extend(function.targets.iter().map(|target| image.block_starts[target.index()]));
            function.var_count()
        });
    }

    /// Prepares target code for the machine. Its origins, locations and targets must be in range.
    pub fn load_code(&mut self, program: &Program, machine: &Machine, code: &Code) {
        let scratch = (code.storage == Storage::Machine).then(|| machine.scratch());
        self.load(program, |image, func, function, routine| {
            let code = &code.functions[func.index()];
            image.frame.start(machine);
            for (block, data) in code.blocks.iter().enumerate() {
                image.block_starts.push(image.actions.len() as u32);
                let edges = (routine.first_edge + data.targets.start, data.targets.len());
                for &step in &code.steps[code.step_ids(block)] {
                    image.load_step(step, function, code, scratch, routine, edges);
                }
                let hops = data.origin.is_none() && edges.1 == 1;
                image.actions.push(if hops {
                    Action::Hop { edges: edges.0 }
                } else {
                    Action::Stray
                });
            }
            image
                .edges
                .extend(code.targets.iter().map(|&target| image.block_starts[target as usize]));
            image.frame.size() as usize
        });
    }

    /// `load_function` returns the number of cells that the function needs.
    fn load(
        &mut self,
        program: &Program,
        mut load_function: impl FnMut(&mut Self, Func, &Function, Routine) -> usize,
    ) {
        self.actions.clear();
        self.generals.clear();
        self.cells.clear();
        self.types.clear();
        self.edges.clear();
        self.routines.clear();
        self.main = program.main;
        let mut first_site = 0;
        for (func, function) in program.functions() {
            self.block_starts.clear();
            let (entry, first_edge) = (self.actions.len() as u32, self.edges.len() as u32);
            let routine = Routine { entry, frame_size: 0, first_site, first_edge, is_void: false };
            let frame_size = load_function(self, func, function, routine) as u32 + 1;
            self.routines.push(Routine { frame_size, ..routine });
            first_site += function.inst_count() as u32;
        }
    }

    /// `scratch` is `None` if the locations are variables, which nothing destroys.
    #[inline]
    fn load_step(
        &mut self,
        step: Step,
        function: &Function,
        code: &FunctionCode,
        scratch: Option<RegSet>,
        routine: Routine,
        edges: (u32, usize),
    ) {
        let (action, written) = match step {
            Step::Edit(edit @ Edit::Move { to, from }) => (
                Action::Move {
                    to: self.frame.cell(to),
                    from: self.frame.cell(from),
                    cost: Some(Overhead::of(edit)),
                },
                to,
            ),
            Step::Edit(Edit::Const { to, bits }) => {
                (Action::Const { to: self.frame.cell(to), bits, cost: Some(Overhead::Const) }, to)
            }
            Step::Undef(to) => {
                (Action::Move { to: self.frame.cell(to), from: POISON_CELL, cost: None }, to)
            }
            Step::Inst { origin, first } => {
                let (defs, uses) = code.operands(function, origin, first);
                let first = self.cells.len() as u32;
                self.push_phases(function, origin, defs, uses, scratch);
                let action = self.decode(function, origin, routine, first, edges);
                return self.actions.push(action);
            }
        };
        self.actions.push(action);
        if self.frame.has_wide_slots {
            let poison = |to| Action::Move { to, from: POISON_CELL, cost: None };
            self.actions.extend(written.aliases().map(|alias| poison(self.frame.cell(alias))));
        }
    }

    /// Pushes the cells of the uses, the destroyed cells and the defs. A use whose location an
    /// earlier phase of the instruction poisons reads the poison cell.
    #[inline]
    fn push_phases(
        &mut self,
        function: &Function,
        inst: Inst,
        defs: &[Loc],
        uses: &[Loc],
        scratch: Option<RegSet>,
    ) {
        let clobbers = scratch.map_or(RegSet::EMPTY, |scratch| scratch | function.clobbers(inst));
        let def_operands = function.defs(inst);
        let has_early_defs = def_operands.iter().any(|def| def.time == Time::Early);
        for (&loc, read) in uses.iter().zip(function.uses(inst)) {
            let is_late = read.time == Time::Late;
            let overwrites = |(&def_loc, def): (&Loc, &crate::ir::Operand)| {
                (is_late || def.time == Time::Early) && def_loc.overlaps(loc)
            };
            let is_poisoned = (is_late || has_early_defs)
                && scratch.is_some()
                && ((is_late && !(clobbers & loc).is_empty())
                    || defs.iter().zip(def_operands).any(overwrites));
            self.cells.push(if is_poisoned { POISON_CELL } else { self.frame.cell(loc) });
        }
        for reg in clobbers.iter() {
            self.cells.push(self.frame.cell(reg.into()));
        }
        if self.frame.has_wide_slots {
            self.cells.extend(
                defs.iter().flat_map(|def| def.aliases()).map(|alias| self.frame.cell(alias)),
            );
        }
        self.cells.extend(defs.iter().map(|&def| self.frame.cell(def)));
    }

    /// Makes the action of an instruction whose cells have been pushed from `first_use` on.
    #[inline]
    fn decode(
        &mut self,
        function: &Function,
        inst: Inst,
        routine: Routine,
        first_use: u32,
        edges: (u32, usize),
    ) -> Action {
        let (op, site, (edges, edge_count)) =
            (function.op(inst), routine.first_site + inst.raw(), edges);
        let (defs, uses) = (function.defs(inst), function.uses(inst));
        let short = match (op, &self.cells[first_use as usize..], edge_count) {
            (Op::Binary(op), &[a, b, to], _) => Some(Action::Binary { site, op, to, a, b }),
            (Op::Mix, all @ &[.., to], _) if defs.len() == 1 && all.len() == uses.len() + 1 => {
                let (count, ty) = (uses.len() as u32, function.type_of(defs[0].var));
                return Action::Population { site, first: first_use, count, to, ty };
            }
            (Op::Jump, [], 1) => Some(Action::Jump { site, edges }),
            (Op::Branch, &[condition], 2) => Some(Action::Branch { site, condition, edges }),
            (Op::Const(bits), &[to], _) => Some(Action::Const { to, bits, cost: None }),
            (Op::Jump | Op::Switch | Op::Invoke(_), _, 0)
            | (Op::Branch, _, 0 | 1)
            | (Op::Copy | Op::Undef, ..) => Some(Action::Stray),
            _ => None,
        };
        if let Some(action) = short {
            self.cells.truncate(first_use as usize);
            return action;
        }
        let types = self.types.len() as u32;
        let typed = match op {
            Op::Print => uses,
            Op::Mix | Op::Switch => defs,
            _ => &[],
        };
        self.types.extend(typed.iter().map(|operand| function.type_of(operand.var)));
        let end = self.cells.len() as u32;
        let (first_destroyed, first_def) = (first_use + uses.len() as u32, end - defs.len() as u32);
        let edge_count = edge_count as u32;
        self.generals.push(General {
            op,
            site,
            first_use,
            first_destroyed,
            first_def,
            end,
            types,
            edges,
            edge_count,
        });
        let index = self.generals.len() as u32 - 1;
        if op.must_run() { Action::General(index) } else { Action::ConstWithClobbers(index) }
    }
}
