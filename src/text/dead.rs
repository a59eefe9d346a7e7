//! Finds the pure instructions whose results are of no use, which a compiler may drop, and tells
//! which of them the code has kept.

use super::error::TextError;
use super::transcript::{Shape, Transcript, shape};
use crate::code::Storage;
use crate::ir::{Cfg, Constraint, Function, Inst, Op, Operand, Var};
use crate::target::{Loc, Machine};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The most pairs of a block and a value that is of use at its start.
const MOST_USEFUL: usize = 8_000_000;

/// All is empty unless the code has fewer pure instructions than the source.
pub struct Dead<'a> {
    written: Transcript<'a>,
    source: &'a Function,
    machine: &'a Machine,
    pub in_source: BTreeSet<Inst>,
    in_code: BTreeSet<Inst>,
    /// The first of each shape in the source, and whether all of that shape ask for the same.
    by_shape: FxHashMap<Shape, (Inst, bool)>,
}

impl<'a> Dead<'a> {
    pub fn of(
        written: Transcript<'a>,
        source: &'a Function,
        machine: &'a Machine,
    ) -> Result<Self, TextError> {
        let (in_source, in_code, by_shape) = Default::default();
        let mut dead = Self { written, source, machine, in_source, in_code, by_shape };
        let [ours, theirs] = [source, written.theirs].map(Search::of);
        if theirs.candidates.len() >= ours.candidates.len() {
            return Ok(dead);
        }
        let storage = |var: Var| dead.location(var).map_or(var.raw(), |loc| loc.key() as u32);
        let message = "a dead def is dropped past the limit of 8 million values live into blocks";
        let found = ours.dead(Var::raw).zip(theirs.dead(storage));
        (dead.in_source, dead.in_code) =
            found.ok_or_else(|| written.error(Function::PROLOGUE, message))?;
        for &inst in &dead.in_source {
            let (first, are_alike) =
                *dead.by_shape.get(&shape(source, inst)).unwrap_or(&(inst, true));
            let are_alike = are_alike && dead.ask_the_same(first, inst);
            dead.by_shape.insert(shape(source, inst), (first, are_alike));
        }
        Ok(dead)
    }

    fn location(&self, var: Var) -> Option<Loc> {
        let is_code = self.written.storage == Storage::Machine;
        is_code.then(|| self.machine.location(&self.written.theirs.var_name(var)))?
    }

    /// Whether their statement is dead, and may be a dead one of the source.
    pub fn is_kept(&self, inst: Inst) -> bool {
        self.in_code.contains(&inst)
            && self.by_shape.contains_key(&shape(self.written.theirs, inst))
    }

    fn ask_the_same(&self, one: Inst, other: Inst) -> bool {
        let source = self.source;
        let demand = |it: &Operand| {
            (it.constraint, it.time, self.machine.class_index(source.type_of(it.var)))
        };
        source.clobbers(one) == source.clobbers(other)
            && source.operands(one).iter().map(demand).eq(source.operands(other).iter().map(demand))
    }

    /// Whether the operands of their statement are where those of the source's may be.
    fn fits(&self, inst: Inst, origin: Inst) -> bool {
        let mut pairs = self.written.theirs.operands(inst).iter().zip(self.source.operands(origin));
        pairs.all(|(theirs, Operand { var, constraint, .. })| {
            match self.location(theirs.var).map(Loc::reg) {
                Some(Some(reg)) => {
                    self.machine.candidates(self.source.type_of(*var), *constraint).contains(reg)
                }
                Some(None) => !Constraint::needs_register(*constraint),
                None => true,
            }
        })
    }

    /// The dead instruction of the source that their statement is, which decides what it must meet
    /// and what it destroys. If they differ in that, it is one that stands from `next` on, before
    /// the next that must run, and `next` moves past it.
    pub fn origin(&self, inst: Inst, next: &mut Inst) -> Result<Option<Inst>, TextError> {
        let (source, theirs) = (self.source, self.written.theirs);
        let wanted = shape(theirs, inst);
        match self.by_shape.get(&wanted) {
            None => return Ok(None),
            Some(&(first, are_alike))
                if are_alike || self.written.storage == Storage::Variables =>
            {
                return Ok(Some(first));
            }
            Some(_) => {}
        }
        let (nearby, left) = (
            run_of(source, &self.in_source, *next, wanted),
            run_of(theirs, &self.in_code, inst, wanted),
        );
        let all =
            || self.in_source.iter().copied().filter(|&it| shape(source, it) == wanted).collect();
        let mut candidates: Vec<Inst> = if nearby.is_empty() { all() } else { nearby.clone() };
        // Those at the end are needed for the statements that follow.
        candidates.truncate((candidates.len() + 1).saturating_sub(left.len()).max(1));
        let first = candidates[0];
        candidates.retain(|&it| self.fits(inst, it));
        let origin = candidates.first().copied().unwrap_or(first);
        let destroys_alike = |&other: &Inst| {
            let times = |it| source.operands(it).iter().map(|operand| operand.time);
            source.clobbers(origin) == source.clobbers(other) && times(origin).eq(times(other))
        };
        if !candidates.iter().all(destroys_alike) {
            let message = "the source has several dead instructions that this may be, and they destroy different registers: keep all of them, or none";
            return Err(self.written.error(inst, message));
        }
        *next = if nearby.is_empty() { *next } else { origin + 1 };
        Ok(Some(origin))
    }
}

/// The dead instructions of this shape from `first` on, up to the next that must run.
fn run_of(function: &Function, dead: &BTreeSet<Inst>, first: Inst, wanted: Shape) -> Vec<Inst> {
    let insts = (first.index()..function.inst_count()).map(Inst::new);
    let run = insts.take_while(|it| !function.op(*it).must_run() || dead.contains(it));
    run.filter(|&it| shape(function, it) == wanted).collect()
}

struct Search<'a> {
    function: &'a Function,
    cfg: Cfg,
    /// The pure instructions with results that a path from the entry comes to.
    candidates: BTreeSet<Inst>,
}

impl<'a> Search<'a> {
    fn of(function: &'a Function) -> Self {
        let mut cfg = Cfg::default();
        cfg.compute(function);
        let insts = cfg.layout().flat_map(|block| function.insts(block));
        let is_pure_def =
            |&inst: &Inst| function.op(inst).is_pure() && !function.defs(inst).is_empty();
        Self { function, candidates: insts.filter(is_pure_def).collect(), cfg }
    }

    /// The candidates whose results only others of them read, or `None` past the limit. `storage`
    /// is the same for two names of one register.
    fn dead(self, storage: impl Fn(Var) -> u32) -> Option<BTreeSet<Inst>> {
        let Self { function, cfg, candidates: mut dead } = self;
        // For each block, what has turned out to be of use at its end since it was last walked.
        let mut news = vec![FxHashSet::default(); function.block_count()];
        let (mut seen, mut pending) = (FxHashSet::default(), BTreeSet::from_iter(cfg.layout()));
        while let Some(block) = pending.pop_last() {
            let mut useful = std::mem::take(&mut news[block.index()]);
            for inst in function.insts(block).rev() {
                let defs = function.defs(inst).iter();
                let is_used: Vec<bool> = defs.map(|def| useful.remove(&storage(def.var))).collect();
                let reads = function.uses(inst).iter().map(|read| storage(read.var));
                if function.op(inst) == Op::Copy {
                    useful.extend(reads.zip(is_used).filter(|it| it.1).map(|it| it.0));
                } else if !dead.contains(&inst) || is_used.contains(&true) {
                    dead.remove(&inst);
                    useful.extend(reads);
                }
            }
            useful.retain(|&place| seen.insert((block, place)));
            if seen.len() > MOST_USEFUL {
                return None;
            }
            for edge in cfg.incoming(block).iter().filter(|_| !useful.is_empty()) {
                news[edge.from.index()].extend(&useful);
                pending.insert(edge.from);
            }
        }
        Some(dead)
    }
}
