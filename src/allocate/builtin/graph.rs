//! The Chaitin-Briggs allocator: colour, give spill code to what gets no colour, and repeat.
//!
//! A spilled variable leaves the graph. Each of its register operands becomes a temporary, which
//! is loaded before its instruction or stored after it. A constant is loaded again and not stored.

use super::colouring::{Candidate, Colouring};
use super::parallel_copy::Home;
use super::{Placement, Task};
use crate::allocate::AllocError;
use crate::analysis::{Interference, Loops, NO_NODE, Scope};
use crate::buffers::{Lists, refill};
use crate::ir::{Constraint, Function, Op, Var};
use crate::target::{Loc, RegSet};

/// Values live at once beyond this many more than the registers are spilled without a graph.
const CROWD: usize = 32;

#[derive(Clone, Copy, Default)]
struct Usage {
    cost: f32,
    defs: u32,
    constant: Option<u64>,
    /// The last temporary that was made for a use of it.
    temporary: u32,
}

#[derive(Default)]
pub struct Graph {
    loops: Loops,
    usage: Vec<Usage>,
    /// Pairs of variables that a copy joins, in both directions, and the same by variable.
    copies: Vec<(u32, u32)>,
    partners: Lists<u32>,
    classes: Vec<u8>,
    included: Vec<bool>,
    temporaries: Vec<u32>,
    interference: Interference,
    colouring: Colouring,
    homes: Vec<Home>,
    /// For each class its shared slots, each with the last variable that found it taken.
    shared_slots: Vec<Vec<(Loc, u32)>>,
    slot_numbers: Vec<u32>,
}

impl Graph {
    pub fn place(&mut self, task: Task, placement: &mut Placement) -> Result<(), AllocError> {
        let function = task.function;
        self.survey(task);
        refill(&mut self.included, function.var_count(), true);
        refill(&mut self.temporaries, function.operands.len(), NO_NODE);
        let mut rounds = 1;
        while !self.colour(task, placement) {
            rounds += 1;
            if rounds > task.rules.rounds {
                return Err(AllocError::Refused("spilling does not converge".into()));
            }
            self.add_temporaries(task, placement);
        }
        for (place, &node) in
            placement.places.iter_mut().zip(&self.temporaries).filter(|(_, node)| **node != NO_NODE)
        {
            *place = self.colouring.colour_of(node).map_or(Loc::NONE, Loc::from);
        }
        self.homes.clear();
        for (var, usage) in function.vars().zip(&self.usage) {
            self.homes.push(match (self.colouring.colour_of(var.raw()), usage.constant) {
                (None, Some(bits)) => Home::Constant((task.rules.reloaded)(bits)),
                (colour, _) => Home::At(colour.map_or(Loc::NONE, Loc::from)),
            });
        }
        if rounds > 1 {
            self.assign_slots(task, placement);
        }
        placement.set_homes(task, &self.homes);
        Ok(())
    }

    /// Finds each variable's class and spill cost, the constants and the copies.
    fn survey(&mut self, task: Task) {
        let Task { function, analysis, .. } = task;
        self.loops.compute(function, &analysis.cfg);
        refill(&mut self.usage, function.var_count(), Usage::default());
        self.classes.clear();
        self.classes.extend(function.vars().map(|var| task.class_index(var) as u8));
        self.copies.clear();
        for block in analysis.cfg.layout() {
            let weight = if function.is_cold(block) {
                0.1
            } else {
                (1 << (3 * self.loops.depth(block).min(8))) as f32
            };
            for inst in function.insts(block) {
                function
                    .operands(inst)
                    .iter()
                    .for_each(|operand| self.usage[operand.var.index()].cost += weight);
                function.defs(inst).iter().for_each(|def| self.usage[def.var.index()].defs += 1);
                match function.op(inst) {
                    Op::Const(bits) => {
                        self.usage[function.defs(inst)[0].var.index()].constant = Some(bits)
                    }
                    Op::Copy => self.copies.extend(
                        function
                            .defs(inst)
                            .iter()
                            .zip(function.uses(inst))
                            .map(|(def, read)| (def.var.raw(), read.var.raw())),
                    ),
                    _ => {}
                }
            }
        }
        // A variable that may be undefined must read as poison there, not as its constant.
        analysis
            .liveness
            .live_in(Function::ENTRY)
            .iter()
            .for_each(|var| self.usage[var.index()].constant = None);
        for usage in &mut self.usage {
            usage.constant = usage.constant.filter(|_| (task.rules.is_constant)(usage.defs));
            usage.cost *= if usage.constant.is_some() { 0.25 } else { 1.0 };
        }
        let count = self.copies.len();
        self.copies.extend_from_within(..);
        self.copies[count..].iter_mut().for_each(|pair| *pair = (pair.1, pair.0));
        self.partners.group(function.var_count(), &self.copies);
        self.copies.truncate(count);
    }

    /// One round. Returns whether everything in the graph got a colour; what did not has left it.
    fn colour(&mut self, task: Task, placement: &Placement) -> bool {
        let Self { classes, included, temporaries, interference, usage, .. } = self;
        let crowd = task.machine.register_count() + CROWD;
        let scope = Scope { classes, included, temporaries, destroyed: &placement.pinned, crowd };
        interference.build(task.function, task.analysis, scope, task.analysis_rules);
        if !interference.crowded_out.is_empty() {
            return false;
        }
        let candidates = classes.iter().enumerate().map(|(node, &class)| {
            let allowed =
                task.machine.classes()[usize::from(class)].registers - interference.blocked[node];
            match included.get(node) {
                Some(&included) => included.then(|| Candidate {
                    allowed,
                    hint: placement.hints[node],
                    cost: usage[node].cost,
                }),
                None => Some(Candidate { allowed, hint: RegSet::EMPTY, cost: f32::INFINITY }),
            }
        });
        self.colouring.colour(interference, candidates, &self.copies, &self.partners);
        let mut is_complete = true;
        for (included, node) in included.iter_mut().zip(0..).filter(|(included, _)| **included) {
            *included = self.colouring.colour_of(node).is_some();
            is_complete &= *included;
        }
        is_complete
    }

    fn add_temporaries(&mut self, task: Task, placement: &Placement) {
        let function = task.function;
        for inst in task
            .analysis
            .cfg
            .layout()
            .flat_map(|block| function.insts(block))
            .filter(|inst| !placement.is_pinned[inst.index()])
        {
            let (first_new, first_use) = (self.classes.len() as u32, function.use_ids(inst).start);
            for id in function.operand_ids(inst) {
                let (var, constraint) =
                    (function.operands[id].var.index(), function.operands[id].constraint);
                let is_dropped = id < first_use
                    && self.usage[var].constant.is_some()
                    && matches!(function.op(inst), Op::Const(_));
                if self.included[var]
                    || constraint != Constraint::Register
                    || self.temporaries[id] != NO_NODE
                    || is_dropped
                {
                    continue;
                }
                // Two uses of one variable share a temporary.
                if id >= first_use && self.usage[var].temporary >= first_new {
                    self.temporaries[id] = self.usage[var].temporary;
                    continue;
                }
                self.temporaries[id] = self.classes.len() as u32;
                self.classes.push(self.classes[var]);
                if id >= first_use {
                    self.usage[var].temporary = self.temporaries[id];
                }
            }
        }
    }

    /// Colours the spilled variables with slots, so that most copies between them fall away.
    fn assign_slots(&mut self, task: Task, placement: &mut Placement) {
        let Self {
            classes,
            included,
            interference,
            homes,
            shared_slots,
            slot_numbers,
            partners,
            ..
        } = self;
        included
            .iter_mut()
            .zip(&*homes)
            .for_each(|(included, home)| *included = *home == Home::At(Loc::NONE));
        let scope = Scope {
            classes: &classes[..homes.len()],
            included,
            temporaries: &[],
            destroyed: &[],
            crowd: CROWD,
        };
        interference.build(task.function, task.analysis, scope, task.analysis_rules);
        for &var in &interference.crowded_out {
            homes[var.index()] = Home::At(placement.slots.fresh(task.class_index(var)));
        }
        shared_slots.resize_with(task.machine.classes().len(), Vec::new);
        shared_slots.iter_mut().for_each(Vec::clear);
        refill(slot_numbers, homes.len(), NO_NODE);
        for var in task.function.vars().filter(|var| included[var.index()]) {
            let slots = &mut shared_slots[task.class_index(var)];
            for &other in interference.neighbours(var.raw()) {
                if let Some(slot) = slots.get_mut(slot_numbers[other as usize] as usize) {
                    slot.1 = var.raw();
                }
            }
            let of_partners =
                partners[var.index()].iter().map(|&other| slot_numbers[other as usize] as usize);
            let free = of_partners
                .chain(0..slots.len())
                .find(|&number| slots.get(number).is_some_and(|slot| slot.1 != var.raw()));
            let number = free.unwrap_or_else(|| {
                slots.push((placement.slots.fresh(task.class_index(var)), NO_NODE));
                slots.len() - 1
            });
            slot_numbers[var.index()] = number as u32;
            homes[var.index()] = Home::At(slots[number].0);
        }
    }

    pub fn coalesced(&mut self, function: &Function) -> Vec<Vec<Var>> {
        let mut sets = vec![Vec::new(); function.var_count()];
        function
            .vars()
            .for_each(|var| sets[self.colouring.representative(var.raw()) as usize].push(var));
        sets.retain(|set| set.len() > 1);
        sets
    }
}
