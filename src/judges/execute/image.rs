//! Decodes a program, or target code, into actions on the cells of a frame.
//!
//! For the interpreter a cell is a variable. For the machine it is a register or a slot, and each
//! call has its own: that hands the callee poison, and gives the caller its preserved registers back.

use crate::buffers::{Numbering, span};
use crate::code::{Code, Edit, FunctionCode, Overhead, Step, Storage};
use crate::ir::{Binary, Func, Function, Inst, Op, Program, Time, Type};
use crate::target::{Loc, Machine, RegSet};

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
    Mix {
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

/// Where the parts of an instruction begin in [`Image::cells`], in the order in which it runs.
#[derive(Clone, Copy)]
struct Phases {
    lost_early: u32,
    uses: u32,
    lost_late: u32,
    /// These are not cells, but the positions of the uses that are read only now.
    late_uses: u32,
    defs: u32,
    end: u32,
}

impl Phases {
    /// Of an instruction that has only uses and defs.
    fn plain(first: u32, uses: usize, defs: usize) -> Self {
        let (middle, end) = (first + uses as u32, first + (uses + defs) as u32);
        Self {
            lost_early: first,
            uses: first,
            lost_late: middle,
            late_uses: middle,
            defs: middle,
            end,
        }
    }
}

/// Any instruction.
#[derive(Clone, Copy)]
pub struct General {
    pub op: Op,
    pub site: u32,
    phases: Phases,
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

/// Gives a cell to each location as it is met.
#[derive(Default)]
struct Frame {
    cells: Numbering,
    has_wide_slots: bool,
}

impl Frame {
    #[inline]
    fn cell(&mut self, loc: Loc) -> u32 {
        POISON_CELL + 1 + self.cells.number(loc.key())
    }
}

impl Image {
    #[inline]
    pub fn lost_early(&self, General { phases, .. }: &General) -> &[u32] {
        &self.cells[span(phases.lost_early, phases.uses)]
    }

    #[inline]
    pub fn uses(&self, General { phases, .. }: &General) -> &[u32] {
        &self.cells[span(phases.uses, phases.lost_late)]
    }

    #[inline]
    pub fn lost_late(&self, General { phases, .. }: &General) -> &[u32] {
        &self.cells[span(phases.lost_late, phases.late_uses)]
    }

    #[inline]
    pub fn late_uses(&self, General { phases, .. }: &General) -> &[u32] {
        &self.cells[span(phases.late_uses, phases.defs)]
    }

    #[inline]
    pub fn defs(&self, General { phases, .. }: &General) -> &[u32] {
        &self.cells[span(phases.defs, phases.end)]
    }

    fn next_cell(&self) -> u32 {
        self.cells.len() as u32
    }

    /// The instruction that a site stands for.
    pub fn locate(&self, site: u32) -> (Func, Inst) {
        let func = self.routines.partition_point(|routine| routine.first_site <= site) - 1;
        (Func::new(func), Inst::from_raw(site - self.routines[func].first_site))
    }

    /// Prepares the program for the interpreter, without what is dead in the code beside it.
    pub fn load_program(&mut self, program: &Program, beside: Option<&Code>) {
        self.load(program, |image, func, function, routine| {
            let code = beside.map(|code| &code.functions[func.index()]);
            let is_dead = |inst| code.is_some_and(|code| code.is_dead(inst));
            let cell = |operand: &crate::ir::Operand| operand.var.raw() + 1;
            for block in function.blocks() {
                image.block_starts.push(image.actions.len() as u32);
                let edges = (
                    routine.first_edge + function.edges(block).start as u32,
                    function.edges(block).len(),
                );
                for inst in function.insts(block).filter(|&inst| !is_dead(inst)) {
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
                            let phases = Phases::plain(first, uses.len(), defs.len());
                            image.decode(function, inst, routine, phases, edges)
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
            image.frame.cells.clear();
            image.frame.has_wide_slots = machine.has_wide_slots();
            for (block, data) in code.blocks.iter().enumerate() {
                image.block_starts.push(image.actions.len() as u32);
                let edges = (routine.first_edge + data.targets.start, data.targets.len());
                for id in code.step_ids(block) {
                    let scratch = scratch.filter(|_| !code.absent_jumps.contains(&id));
                    image.load_step(code.steps[id], function, code, scratch, routine, edges);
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
            image.frame.cells.len() as usize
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

    /// `scratch` is `None` if the step destroys nothing, as where the locations are variables.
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
                let phases = self.push_phases(function, origin, defs, uses, scratch);
                if code.is_dead(origin) {
                    return self.push_dead(phases);
                }
                let action = self.decode(function, origin, routine, phases, edges);
                return self.actions.push(action);
            }
        };
        self.actions.push(action);
        if self.frame.has_wide_slots {
            let poison = |to| Action::Move { to, from: POISON_CELL, cost: None };
            self.actions.extend(written.aliases().map(|alias| poison(self.frame.cell(alias))));
        }
    }

    /// All that a dead instruction does is to spoil what it writes.
    fn push_dead(&mut self, it: Phases) {
        for lost in [(it.lost_early, it.uses), (it.lost_late, it.late_uses), (it.defs, it.end)] {
            let poison = |&to| Action::Move { to, from: POISON_CELL, cost: None };
            self.actions.extend(self.cells[span(lost.0, lost.1)].iter().map(poison));
        }
    }

    #[inline]
    fn push_phases(
        &mut self,
        function: &Function,
        inst: Inst,
        defs: &[Loc],
        uses: &[Loc],
        scratch: Option<RegSet>,
    ) -> Phases {
        let clobbers = scratch.map_or(RegSet::EMPTY, |scratch| scratch | function.clobbers(inst));
        let mut operands = function.operands(inst).iter().enumerate();
        let has_usual_times = operands.all(|(at, it)| (it.time == Time::Late) == (at < defs.len()));
        // Then nothing happens between reading and writing that anything could notice.
        if clobbers.is_empty()
            && (has_usual_times && !self.frame.has_wide_slots || scratch.is_none())
        {
            let phases = Phases::plain(self.next_cell(), uses.len(), defs.len());
            self.cells.extend(uses.iter().chain(defs).map(|&loc| self.frame.cell(loc)));
            return phases;
        }
        let defs_at = |time| {
            let timed = defs.iter().zip(function.defs(inst)).filter(move |it| it.1.time == time);
            timed.map(|it| *it.0)
        };
        let late_uses = (0..).zip(function.uses(inst)).filter(|it| it.1.time == Time::Late);
        let mut phases = Phases::plain(self.next_cell(), 0, 0);
        defs_at(Time::Early).for_each(|def| self.push_lost(def));
        phases.uses = self.next_cell();
        self.cells.extend(uses.iter().map(|&loc| self.frame.cell(loc)));
        phases.lost_late = self.next_cell();
        clobbers.iter().for_each(|reg| self.push_lost(reg.into()));
        defs_at(Time::Late).for_each(|def| self.push_lost(def));
        phases.late_uses = self.next_cell();
        self.cells.extend(late_uses.map(|it| it.0));
        phases.defs = self.next_cell();
        self.cells.extend(defs.iter().map(|&def| self.frame.cell(def)));
        Phases { end: self.next_cell(), ..phases }
    }

    #[inline]
    fn push_lost(&mut self, loc: Loc) {
        self.cells.push(self.frame.cell(loc));
        if self.frame.has_wide_slots {
            self.cells.extend(loc.aliases().map(|alias| self.frame.cell(alias)));
        }
    }

    /// Makes the action of an instruction whose cells have just been pushed.
    #[inline]
    fn decode(
        &mut self,
        function: &Function,
        inst: Inst,
        routine: Routine,
        phases: Phases,
        edges: (u32, usize),
    ) -> Action {
        let first_use = phases.lost_early;
        let (op, site, (edges, edge_count)) =
            (function.op(inst), routine.first_site + inst.raw(), edges);
        let (defs, uses) = (function.defs(inst), function.uses(inst));
        let short = match (op, &self.cells[first_use as usize..], edge_count) {
            (Op::Binary(op), &[a, b, to], _) => Some(Action::Binary { site, op, to, a, b }),
            (Op::Mix, all @ &[.., to], _) if defs.len() == 1 && all.len() == uses.len() + 1 => {
                let (count, ty) = (uses.len() as u32, function.type_of(defs[0].var));
                return Action::Mix { site, first: first_use, count, to, ty };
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
        let edge_count = edge_count as u32;
        self.generals.push(General { op, site, phases, types, edges, edge_count });
        let index = self.generals.len() as u32 - 1;
        if op.must_run() { Action::General(index) } else { Action::ConstWithClobbers(index) }
    }
}
