//! Linear scan that splits intervals, after Wimmer and Mössenböck.
//!
//! The scan cuts an interval when it reaches the reason: at a hole, at a pinned register, or where
//! registers run out, and then the one whose next use is furthest. The rest of the interval waits
//! in a slot until that use. Afterwards each edge moves what its two ends keep in different places.

use super::copies::{Home, Transfer};
use super::intervals;
use super::placement::{Placement, Task};
use super::position::Interval;
use super::preference::choose;
use crate::analysis::LiveSet;
use crate::buffers::refill;
use crate::ir::{Block, Constraint, Function, Inst, Op, Var};
use crate::target::{Loc, Reg, RegSet};

const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct VarState {
    reg: Option<Reg>,
    slot: Loc,
    /// The instruction that reads it next in the layout.
    next_use: u32,
}

#[derive(Clone, Copy, Default)]
struct Outlook {
    next_use: u32,
    /// Whether the value is dead once the instruction has run.
    dies: bool,
}

#[derive(Default)]
pub struct LinearSplit {
    intervals: Vec<Interval>,
    vars: Vec<VarState>,
    /// For each operand.
    outlooks: Vec<Outlook>,
    live: LiveSet,
    occupants: Vec<Var>,
    occupied: RegSet,
    /// The registers whose value is in its slot as well.
    clean: RegSet,
    /// Where each variable is at the start of each block, by the analysis's entry ids.
    entries: Vec<Loc>,
    /// For each edge and variable live across it: the edge, the entry id, the class and the source.
    exits: Vec<(usize, usize, usize, Loc)>,
}

impl LinearSplit {
    pub fn place(&mut self, task: Task, placement: &mut Placement) {
        let Task { function, analysis, .. } = task;
        intervals::compute(task, &mut self.intervals);
        self.look_ahead(task);
        self.occupants.resize(Reg::LIMIT, Var::default());
        self.occupied = RegSet::EMPTY;
        refill(&mut self.entries, analysis.liveness.entry_count(), Loc::NONE);
        self.exits.clear();
        for block in analysis.cfg.layout() {
            self.enter(task, placement, block);
            function.insts(block).for_each(|inst| self.visit(task, placement, inst));
            for (edge, &target) in function.edges(block).zip(function.successors(block)) {
                for (entry, &var) in
                    analysis.liveness.entry_ids(target).zip(analysis.liveness.live_in(target))
                {
                    let from = self.home(task, placement, var);
                    self.exits.push((edge, entry, task.class_index(var), from));
                }
            }
        }
        for &(edge, entry, class, from) in
            self.exits.iter().filter(|exit| self.entries[exit.1] != exit.3)
        {
            placement
                .on_edges
                .push((edge, Transfer { to: self.entries[entry], from: Home::At(from), class }));
        }
    }

    fn look_ahead(&mut self, task: Task) {
        let Task { function, analysis, .. } = task;
        refill(
            &mut self.vars,
            function.var_count(),
            VarState { reg: None, slot: Loc::NONE, next_use: NEVER },
        );
        refill(&mut self.outlooks, function.operands.len(), Outlook::default());
        for block in analysis.cfg.layout().rev() {
            self.live.start_at_end(function, &analysis.liveness, block);
            for inst in function.insts(block).rev() {
                for (ids, next_use) in
                    [(function.def_ids(inst), NEVER), (function.use_ids(inst), inst.raw())]
                {
                    for id in ids.clone() {
                        let var = function.operands[id].var;
                        self.outlooks[id] = Outlook {
                            next_use: self.vars[var.index()].next_use,
                            dies: !self.live.contains(var),
                        };
                    }
                    for operand in &function.operands[ids] {
                        self.vars[operand.var.index()].next_use = next_use;
                        if next_use == NEVER {
                            self.live.remove(operand.var)
                        } else {
                            self.live.insert(operand.var)
                        }
                    }
                }
            }
        }
    }

    fn enter(&mut self, task: Task, placement: &mut Placement, block: Block) {
        let live_in = task.analysis.liveness.live_in(block);
        for reg in self.occupied.iter() {
            if live_in.binary_search(&self.occupants[reg.index()]).is_err() {
                self.release(self.occupants[reg.index()]);
            }
        }
        // Another edge may bring a newer value than the slot has.
        self.clean = RegSet::EMPTY;
        for (entry, &var) in task.analysis.liveness.entry_ids(block).zip(live_in) {
            let state = self.vars[var.index()];
            let is_wanted =
                state.slot == Loc::NONE || state.next_use <= task.function.terminator(block).raw();
            // What is live into the entry is undefined, and stays out of the way of the parameters.
            if state.reg.is_none()
                && is_wanted
                && block != Function::ENTRY
                && let Some(reg) = self.vacant(task, placement, var, RegSet::EMPTY, Loc::NONE)
            {
                self.occupy(reg, var);
            }
            self.entries[entry] = self.home(task, placement, var);
        }
        placement.live_in[block.index()] = self.occupied;
    }

    #[inline]
    fn visit(&mut self, task: Task, placement: &mut Placement, inst: Inst) {
        let function = task.function;
        for id in function.use_ids(inst) {
            placement.homes[id] = Home::At(self.home(task, placement, function.operands[id].var));
        }
        if placement.is_pinned[inst.index()] {
            self.evacuate(task, placement, inst);
        } else if function.op(inst) != Op::Copy {
            self.load_uses(task, placement, inst);
        }
        for id in function.use_ids(inst) {
            let var = function.operands[id].var;
            self.vars[var.index()].next_use = self.outlooks[id].next_use;
            if self.outlooks[id].dies {
                self.release(var);
            }
        }
        self.place_defs(task, placement, inst);
    }

    /// Moves what lives across a pinned instruction out of the registers that it takes.
    fn evacuate(&mut self, task: Task, placement: &mut Placement, inst: Inst) {
        let (function, pinned) = (task.function, placement.pinned[inst.index()]);
        let last_uses = function.use_ids(inst).filter(|&id| self.outlooks[id].dies);
        let dying: RegSet =
            last_uses.filter_map(|id| self.vars[function.operands[id].var.index()].reg).collect();
        for reg in ((pinned & self.occupied) - dying).iter() {
            let var = self.occupants[reg.index()];
            match self.vacant(task, placement, var, pinned, Loc::NONE) {
                Some(to) => {
                    placement.before.push((
                        inst,
                        Transfer {
                            to: to.into(),
                            from: Home::At(reg.into()),
                            class: task.class_index(var),
                        },
                    ));
                    self.release(var);
                    self.occupy(to, var);
                }
                None => self.evict(task, placement, inst, reg),
            }
        }
    }

    #[inline]
    fn load_uses(&mut self, task: Task, placement: &mut Placement, inst: Inst) {
        let function = task.function;
        let in_registers =
            || function.uses(inst).iter().filter(|read| read.constraint == Constraint::Register);
        let mut locked: RegSet =
            in_registers().filter_map(|read| self.vars[read.var.index()].reg).collect();
        for read in in_registers() {
            if self.vars[read.var.index()].reg.is_none()
                && let Some(reg) = self.take(task, placement, inst, read.var, locked)
            {
                self.clean |= reg;
                locked |= reg;
            }
        }
        for id in function.use_ids(inst) {
            placement.places[id] = self.home(task, placement, function.operands[id].var);
        }
    }

    #[inline]
    fn place_defs(&mut self, task: Task, placement: &mut Placement, inst: Inst) {
        let function = task.function;
        let (ids, mut locked) = (function.def_ids(inst), placement.pinned[inst.index()]);
        for id in ids.clone() {
            let def = function.operands[id];
            self.release(def.var);
            self.vars[def.var.index()].next_use = self.outlooks[id].next_use;
            match placement.places[id].reg() {
                Some(reg) => self.occupy(reg, def.var),
                None if def.constraint == Constraint::Register => {
                    locked |= self
                        .take(task, placement, inst, def.var, locked)
                        .map_or(RegSet::EMPTY, RegSet::from)
                }
                None => {}
            }
        }
        for id in ids.clone() {
            let def = function.operands[id];
            if def.constraint == Constraint::Any {
                let source = (function.op(inst) == Op::Copy)
                    .then(|| placement.homes[id + ids.len()].loc())
                    .flatten()
                    .unwrap_or(Loc::NONE);
                match self
                    .vacant(task, placement, def.var, locked, source)
                    .filter(|_| !source.is_slot())
                {
                    Some(reg) => self.occupy(reg, def.var),
                    None => _ = self.slot(task, placement, def.var, source),
                }
            }
            placement.homes[id] = Home::At(self.home(task, placement, def.var));
        }
        for id in ids {
            if self.outlooks[id].dies {
                self.release(function.operands[id].var);
            }
        }
    }

    fn vacant(
        &self,
        task: Task,
        placement: &Placement,
        var: Var,
        excluded: RegSet,
        preferred: Loc,
    ) -> Option<Reg> {
        choose(
            task.registers(var) - self.occupied - excluded,
            [preferred.into(), placement.hints[var.index()]],
        )
    }

    /// Puts a variable in a register outside `locked`, at the cost of another if need be.
    fn take(
        &mut self,
        task: Task,
        placement: &mut Placement,
        inst: Inst,
        var: Var,
        locked: RegSet,
    ) -> Option<Reg> {
        let reg = self.vacant(task, placement, var, locked, Loc::NONE).or_else(|| {
            let next_use = |reg: &Reg| self.vars[self.occupants[reg.index()].index()].next_use;
            let victim = (task.registers(var) - locked).iter().max_by_key(next_use)?;
            self.evict(task, placement, inst, victim);
            Some(victim)
        })?;
        self.occupy(reg, var);
        Some(reg)
    }

    fn evict(&mut self, task: Task, placement: &mut Placement, inst: Inst, reg: Reg) {
        let var = self.occupants[reg.index()];
        if !self.clean.contains(reg) {
            let to = self.slot(task, placement, var, Loc::NONE);
            placement.before.push((
                inst,
                Transfer { to, from: Home::At(reg.into()), class: task.class_index(var) },
            ));
        }
        self.release(var);
    }

    fn occupy(&mut self, reg: Reg, var: Var) {
        self.occupants[reg.index()] = var;
        self.vars[var.index()].reg = Some(reg);
        self.occupied |= reg;
        self.clean -= reg;
    }

    fn release(&mut self, var: Var) {
        if let Some(reg) = self.vars[var.index()].reg.take() {
            self.occupied -= reg;
        }
    }

    #[inline]
    fn home(&mut self, task: Task, placement: &mut Placement, var: Var) -> Loc {
        self.vars[var.index()]
            .reg
            .map_or_else(|| self.slot(task, placement, var, Loc::NONE), Loc::from)
    }

    fn slot(&mut self, task: Task, placement: &mut Placement, var: Var, preferred: Loc) -> Loc {
        let slot = &mut self.vars[var.index()].slot;
        if *slot == Loc::NONE {
            *slot = placement.slots.during(
                task.class_index(var),
                self.intervals[var.index()],
                preferred,
            );
        }
        *slot
    }
}
