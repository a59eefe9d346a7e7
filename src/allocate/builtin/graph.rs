//! The Chaitin-Briggs allocator: colour, give spill code to what gets no colour, and repeat.

use super::colouring::{Candidate, Colouring, Puzzle};
use super::constants::Constants;
use super::copies::Home;
use super::placement::{Placement, Task};
use super::seams::{Pass, Seams};
use super::spill_code::{NO_NODE, SpillCode, Spills};
use crate::analysis::{Interference, Loops, Scope};
use crate::buffers::{Lists, refill};
use crate::ir::{Inst, Op, Var};
use crate::target::{Loc, RegSet};

/// Values live at once beyond this many more than the registers are spilled without a graph.
const CROWD: usize = 32;
/// What the cost of a spill that frees no register is multiplied by.
const POINTLESS: f32 = 1e4;
/// And that of a constant, which needs no store.
const RELOADED: f32 = 0.25;

#[derive(Clone, Copy, Default)]
struct Usage {
    cost: f32,
    last_def: Inst,
    /// Whether some use does not come right after a def. If none does, a spill frees nothing.
    is_long: bool,
}

/// The pairs that copies join, and the same by each of their ends.
#[derive(Default)]
struct Copies {
    pairs: Vec<(u32, u32)>,
    partners: Lists<u32>,
}

impl Copies {
    fn find_partners(&mut self, nodes: usize) {
        let count = self.pairs.len();
        self.pairs.extend_from_within(..);
        self.pairs[count..].iter_mut().for_each(|pair| *pair = (pair.1, pair.0));
        self.partners.group(if count == 0 { 0 } else { nodes }, &self.pairs);
        self.pairs.truncate(count);
    }
}

#[derive(Default)]
pub struct Graph {
    loops: Loops,
    usage: Vec<Usage>,
    constants: Constants,
    /// Between variables, and between the nodes that are left of them.
    copies: Copies,
    copies_left: Copies,
    classes: Vec<u8>,
    is_kept: Vec<bool>,
    interference: Interference,
    spill_code: SpillCode,
    candidates: Vec<Candidate>,
    colouring: Colouring,
    homes: Vec<Home>,
    /// For each class its shared slots, each with the last variable that found it taken.
    shared_slots: Vec<Vec<(Loc, u32)>>,
    slot_numbers: Vec<u32>,
}

impl Graph {
    pub fn place(&mut self, task: Task, seams: &Seams, placement: &mut Placement) {
        self.constants.find(Task { function: &seams.function_for(Pass::Constants, task), ..task });
        self.survey(task);
        refill(&mut self.is_kept, task.function.var_count(), true);
        let (classes, included) = (&self.classes, &mut self.is_kept);
        let crowd = task.machine.register_count() + CROWD;
        let scope = Scope { classes, included, destroyed: &placement.pinned, crowd };
        self.interference.build(
            &seams.function_for(Pass::Interference, task),
            task.analysis,
            scope,
        );
        while !self.colour(task, placement) {
            placement.rounds += 1;
        }
        let loc_of = |node: u32| {
            let colour =
                self.colouring.colours.get(node as usize).and_then(|colour| colour.first());
            colour.map_or(Loc::NONE, Loc::from)
        };
        for &(operand, node) in &self.spill_code.temporaries {
            placement.places[operand] = loc_of(node);
        }
        self.homes.clear();
        self.homes.extend(self.spill_code.node_of.iter().zip(&self.constants.bits).map(
            |(&node, constant)| match constant.filter(|_| node == NO_NODE) {
                Some(bits) => Home::Constant(bits),
                None => Home::At(loc_of(node)),
            },
        ));
        self.assign_slots(task, placement);
        placement.set_homes(task, &self.homes);
    }

    /// Finds each variable's class and spill cost, and the copies.
    fn survey(&mut self, task: Task) {
        let Task { function, analysis, .. } = task;
        self.loops.compute(function, &analysis.cfg);
        refill(&mut self.usage, function.var_count(), Usage::default());
        self.classes.clear();
        self.classes.extend(function.vars().map(|var| task.class_index(var) as u8));
        self.copies.pairs.clear();
        for block in analysis.cfg.layout() {
            let weight = if function.is_cold(block) {
                0.1
            } else {
                (1 << (3 * self.loops.depth(block).min(8))) as f32
            };
            for inst in function.insts(block) {
                let (defs, uses) = (function.defs(inst), function.uses(inst));
                for read in uses {
                    let usage = &mut self.usage[read.var.index()];
                    usage.cost += weight;
                    usage.is_long |= usage.last_def + 1 != inst;
                }
                for def in defs {
                    let usage = &mut self.usage[def.var.index()];
                    usage.cost += weight;
                    usage.last_def = inst;
                }
                if function.op(inst) == Op::Copy {
                    let pairs = defs.iter().zip(uses);
                    self.copies
                        .pairs
                        .extend(pairs.map(|(to, from)| (to.var.raw(), from.var.raw())));
                }
            }
        }
        for (usage, constant) in self.usage.iter_mut().zip(&self.constants.bits) {
            if !usage.is_long {
                usage.cost *= POINTLESS;
            } else if constant.is_some() {
                usage.cost *= RELOADED;
            }
        }
        self.copies.find_partners(function.var_count());
    }

    /// One round. Returns whether everything in the graph got a colour; what did not has left it.
    fn colour(&mut self, task: Task, placement: &Placement) -> bool {
        let Self { classes, is_kept, constants, interference, spill_code, copies_left, .. } = self;
        spill_code.keep(is_kept);
        let (neighbours, copies) = if spill_code.vars.len() == is_kept.len() {
            (&interference.neighbours, &self.copies)
        } else {
            spill_code.insert(
                task,
                placement,
                interference,
                &Spills { is_kept, classes, constants: &constants.bits },
            );
            let node_of = |var: u32| spill_code.node_of[var as usize];
            let pairs = self.copies.pairs.iter().map(|&(a, b)| (node_of(a), node_of(b)));
            copies_left.pairs.clear();
            copies_left.pairs.extend(pairs.filter(|&(a, b)| a != NO_NODE && b != NO_NODE));
            copies_left.find_partners(spill_code.first_temporary);
            (&spill_code.neighbours, &*copies_left)
        };
        let (vars, temporaries) = spill_code.vars.split_at(spill_code.first_temporary);
        let registers =
            |var: &Var| task.machine.classes()[usize::from(classes[var.index()])].registers;
        self.candidates.clear();
        self.candidates.extend(vars.iter().map(|var| Candidate {
            allowed: registers(var) - interference.blocked[var.index()],
            hint: placement.hints[var.index()],
            cost: self.usage[var.index()].cost,
        }));
        self.candidates.extend(temporaries.iter().map(|var| Candidate {
            allowed: registers(var),
            hint: RegSet::EMPTY,
            cost: f32::INFINITY,
        }));
        let puzzle = Puzzle { neighbours, copies: &copies.pairs, partners: &copies.partners };
        self.colouring.colour(puzzle, &self.candidates);
        let mut is_complete = true;
        for (var, colour) in vars.iter().zip(&self.colouring.colours) {
            is_kept[var.index()] = !colour.is_empty();
            is_complete &= !colour.is_empty();
        }
        is_complete
    }

    /// Colours the spilled variables with slots, so that most copies between them fall away.
    fn assign_slots(&mut self, task: Task, placement: &mut Placement) {
        let Self { interference, homes, shared_slots, slot_numbers, .. } = self;
        let is_homeless = |home: Home| home == Home::At(Loc::NONE);
        for &var in &interference.crowded_out {
            if is_homeless(homes[var.index()]) {
                homes[var.index()] = Home::At(placement.slots.fresh(task.class_index(var)));
            }
        }
        shared_slots.resize_with(task.machine.classes().len(), Vec::new);
        shared_slots.iter_mut().for_each(Vec::clear);
        refill(slot_numbers, homes.len(), NO_NODE);
        for (var, home) in task.function.vars().zip(homes).filter(|(_, home)| is_homeless(**home)) {
            let slots = &mut shared_slots[task.class_index(var)];
            for &other in &interference.neighbours[var.index()] {
                if let Some(slot) = slots.get_mut(slot_numbers[other as usize] as usize) {
                    slot.1 = var.raw();
                }
            }
            let partners = self.copies.partners.get(var.index()).iter();
            let free = (partners.map(|&other| slot_numbers[other as usize] as usize))
                .chain(0..slots.len())
                .find(|&number| slots.get(number).is_some_and(|slot| slot.1 != var.raw()));
            let number = free.unwrap_or_else(|| {
                slots.push((placement.slots.fresh(task.class_index(var)), NO_NODE));
                slots.len() - 1
            });
            slot_numbers[var.index()] = number as u32;
            *home = Home::At(slots[number].0);
        }
    }

    pub fn coalesced(&self) -> Vec<Vec<Var>> {
        let vars = &self.spill_code.vars[..self.spill_code.first_temporary];
        let mut sets = vec![Vec::new(); vars.len()];
        (0..)
            .zip(vars)
            .for_each(|(node, &var)| sets[self.colouring.leader(node) as usize].push(var));
        sets.retain(|set| set.len() > 1);
        sets
    }
}
