//! A case in a form that is easy to edit, and the way back to a valid case.

use crate::analysis::Analysis;
use crate::harness::{Case, Split, sample_inputs};
use crate::ir::{
    Block, Draft, DraftInst, Func, Function, Op, Operand, Program, Reach, Type, Var,
    attribute_count,
};
use crate::split::{Layout, Point, Site};
use crate::target::Machine;
use crate::validate::{check_layout, validate};
use std::sync::Arc;

/// One function. Its points name blocks and instructions by origin, which survives edits.
#[derive(Clone)]
pub struct Part {
    pub draft: Draft,
    pub points: Vec<Point>,
}

#[derive(Clone)]
pub struct Sketch {
    pub parts: Vec<Part>,
    pub main: usize,
    pub machine: Arc<Machine>,
    pub layout: Layout,
    pub inputs: Vec<Vec<u64>>,
}

impl Part {
    /// Keeps the blocks in `order`, which must hold all their successors.
    pub fn reorder(&mut self, order: &[Block]) {
        let mut positions = vec![Function::ENTRY; self.draft.blocks.len()];
        order
            .iter()
            .enumerate()
            .for_each(|(position, block)| positions[block.index()] = Block::new(position));
        let mut old: Vec<_> = self.draft.blocks.drain(..).map(Some).collect();
        self.draft.blocks.extend(order.iter().filter_map(|block| old[block.index()].take()));
        let targets = self.draft.blocks.iter_mut().flat_map(|block| &mut block.successors);
        targets.for_each(|target| *target = positions[target.index()]);
    }

    /// The blocks that a path from the entry comes to without going on from `last`.
    pub fn reach(&self, last: Option<Block>) -> Reach {
        let (mut reach, blocks) = (Reach::default(), &self.draft.blocks);
        reach.search(blocks.len(), |block| match Some(block) == last {
            true => &[][..],
            false => &blocks[block.index()].successors,
        });
        reach
    }

    fn drop_unreachable(&mut self) {
        let (reach, count) = (self.reach(None), self.draft.blocks.len());
        let reached = Vec::from_iter((0..count).map(Block::new).filter(|&block| reach.has(block)));
        if reached.len() < count {
            self.reorder(&reached);
        }
    }

    pub fn analyse(&self) -> (Function, Analysis) {
        let mut function = Function::default();
        self.draft.write_to(&mut function);
        let analysis = Analysis::of(&function);
        (function, analysis)
    }

    pub fn prologue(&mut self) -> &mut DraftInst {
        &mut self.draft.blocks[0].insts[0]
    }

    pub fn define_as_constant(&mut self, var: Var) {
        self.draft.blocks[0].insts.insert(1, DraftInst::plain(Op::Const(0), &[var], &[]));
    }

    /// The variables that are read, and that an edit has left without any def.
    pub fn orphans(&self) -> Vec<Var> {
        let mut is_known = vec![false; self.draft.types.len()];
        self.draft
            .insts()
            .flat_map(|inst| &inst.defs)
            .for_each(|def| is_known[def.var.index()] = true);
        let read = self.draft.insts().flat_map(|inst| &inst.uses).map(|read| read.var);
        read.filter(|var| !std::mem::replace(&mut is_known[var.index()], true)).collect()
    }

    /// Writes the function, and appends the points that still mean something.
    fn write(&self, func: Func, function: &mut Function, points: &mut Vec<Point>) {
        let mut renamed = Vec::new();
        self.draft.write_to(function);
        function.number_vars_in_order(&mut renamed);
        if !self.points.is_empty() {
            let blocks: rustc_hash::FxHashMap<_, _> =
                function.blocks().map(|block| (function.block_origin(block), block)).collect();
            let insts: rustc_hash::FxHashMap<_, _> =
                function.all_insts().map(|inst| (function.origin(inst), inst)).collect();
            let block = |origin: Block| blocks.get(&Some(origin)).copied();
            points.extend(self.points.iter().filter_map(|point| {
                let site = match point.site {
                    Site::Before(origin) => Site::Before(*insts.get(&Some(origin))?),
                    Site::Edge { to, from: None } => Site::Edge { to: block(to)?, from: None },
                    Site::Edge { to, from: Some(from) } => {
                        let (from, to) = (block(from)?, block(to)?);
                        function
                            .successors(from)
                            .contains(&to)
                            .then_some(Site::Edge { to, from: Some(from) })?
                    }
                };
                let var = point.var.map_or(Some(None), |var| renamed[var.index()].map(Some))?;
                Some(Point { func, site, var })
            }));
        }
        function.make_original();
    }
}

impl Sketch {
    /// A split by a policy must have been turned into points.
    pub fn of(case: &Case) -> Self {
        let points = if let Split::Points(points) = &case.split { &points[..] } else { &[] };
        let part = |(func, function)| Part {
            draft: Draft::from(function),
            points: points.iter().filter(|point| point.func == func).copied().collect(),
        };
        let parts = case.program.functions().map(part).collect();
        Self {
            parts,
            main: case.program.main.index(),
            machine: case.machine.clone(),
            layout: case.layout,
            inputs: case.inputs.clone(),
        }
    }

    /// The functions of both, and all else of the later one.
    pub fn followed_by(mut self, mut later: Self) -> Self {
        let shift = self.parts.len();
        later
            .insts_mut()
            .filter_map(|inst| inst.op.callee_mut())
            .for_each(|callee| *callee += shift);
        self.parts.append(&mut later.parts);
        Self { parts: self.parts, main: later.main + shift, ..later }
    }

    pub fn insts_mut(&mut self) -> impl Iterator<Item = &mut DraftInst> {
        self.parts.iter_mut().flat_map(|part| part.draft.insts_mut())
    }

    pub fn calls_to(&mut self, part: usize) -> impl Iterator<Item = &mut DraftInst> {
        self.insts_mut().filter(move |inst| inst.op.callee() == Some(Func::new(part)))
    }

    /// Removes a parameter, with its arguments and its inputs.
    pub fn remove_parameter(&mut self, part: usize, position: usize) {
        self.parts[part].prologue().defs.remove(position);
        self.calls_to(part).for_each(|call| _ = call.uses.remove(position));
        if part == self.main {
            self.inputs
                .iter_mut()
                .filter(|inputs| position < inputs.len())
                .for_each(|inputs| _ = inputs.remove(position));
        }
    }

    /// A variable that has lost its defs becomes a parameter, which costs no instruction, or else a constant.
    fn adopt_orphans(&mut self) {
        for index in 0..self.parts.len() {
            let orphans = self.parts[index].orphans();
            let is_called = !orphans.is_empty() && self.calls_to(index).next().is_some();
            for var in orphans {
                match is_called {
                    true => self.parts[index].define_as_constant(var),
                    false => self.parts[index].prologue().defs.push(Operand::def(Op::Entry, var)),
                }
            }
        }
    }

    /// The case, with the allocator and the faults of `like`; `None` if an edit has made it invalid.
    pub fn build(mut self, like: &Case) -> Option<Case> {
        self.parts.iter_mut().for_each(Part::drop_unreachable);
        self.adopt_orphans();
        self.insts_mut().for_each(settle_copy);
        let mut program = Program { main: Func::new(self.main), ..Program::default() };
        program.functions.set_len(self.parts.len());
        let mut points = Vec::new();
        for (index, (part, function)) in
            self.parts.iter().zip(program.functions.iter_mut()).enumerate()
        {
            part.write(Func::new(index), function, &mut points);
            check_layout(function).ok()?;
            self.machine.apply_convention(function);
        }
        validate(&program, &self.machine).ok()?;
        points.sort_unstable();
        points.dedup();
        let defaults = sample_inputs(program.main(), 2)?;
        if self.inputs.is_empty() {
            self.inputs.push(Vec::new());
        }
        for inputs in &mut self.inputs {
            inputs.extend(defaults.iter().skip(inputs.len()));
        }
        let split = if let Split::Subject(_) = like.split {
            like.split.clone()
        } else {
            Split::Points(points)
        };
        let Self { machine, layout, inputs, .. } = self;
        let (allocator, faults, fuel) = (like.allocator.clone(), like.faults, like.fuel);
        let base = Case::new(program, machine);
        Some(Case { allocator, split, layout, faults, inputs, fuel, ..base })
    }

    /// Turns every `float` into an `int`, and tells whether there was one.
    pub fn drop_floats(&mut self) -> bool {
        use crate::ir::Binary::{Add, Lt};
        let mut found = false;
        for Part { draft, .. } in &mut self.parts {
            for ty in
                draft.types.iter_mut().chain(&mut draft.result).filter(|ty| **ty == Type::FLOAT)
            {
                (*ty, found) = (Type::INT, true);
            }
            for inst in draft.insts_mut() {
                if let Op::Binary(op) = &mut inst.op
                    && let (Type::FLOAT, result) = op.signature()
                {
                    *op = if result == Type::BOOL { Lt } else { Add };
                }
            }
        }
        found
    }
}

/// An `id` that has lost its last attribute is a plain copy, as its text would be.
fn settle_copy(inst: &mut DraftInst) {
    if inst.op == Op::PinnedCopy
        && attribute_count(inst.op, &inst.defs, &inst.uses) == 0
        && inst.clobbers.is_empty()
    {
        inst.op = Op::Copy;
    }
}
