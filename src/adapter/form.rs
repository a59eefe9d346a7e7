//! Rewrites a function into the form that an outside allocator asks for.
//!
//! It tidies no more than the form demands: the layout stays, and SSA form has a block parameter
//! only where values really meet, so that long ranges reach the allocator.

use crate::allocate::{BlockParameters, Form, Input};
use crate::analysis::Analysis;
use crate::buffers::{Partition, refill};
use crate::ir::{Block, Function, Inst, Op, Operand, Type, Var};
use crate::target::Machine;
use serde::{Deserialize, Serialize};

const NONE: u32 = u32::MAX;

/// A function in some [`Form`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reshaped {
    pub function: Function,
    pub ssa: BlockParameters,
}

impl Reshaped {
    pub fn input<'a>(&'a self, machine: &'a Machine) -> Input<'a> {
        Input { ssa: Some(&self.ssa), ..Input::new(&self.function, machine) }
    }
}

/// A *value* is what becomes one variable of the result: a def or a block parameter in SSA form,
/// and otherwise a variable.
#[derive(Default)]
pub struct Reshaper {
    values: Partition,
    types: Vec<Type>,
    /// The value of each variable at the point being numbered.
    current: Vec<u32>,
    operand_values: Vec<u32>,
    /// The value of each variable live into each block, by the analysis's entry ids.
    entry_values: Vec<u32>,
    /// For each edge, where the values of its target's live variables start in `passed`.
    first_passed: Vec<u32>,
    passed: Vec<u32>,
    names: Vec<u32>,
    block_ids: Vec<Block>,
    parameters: Vec<(u32, Var)>,
    arguments: Vec<(u32, Var)>,
}

#[derive(Clone, Copy)]
struct Source<'a> {
    function: &'a Function,
    analysis: &'a Analysis,
    form: Form,
}

impl Source<'_> {
    fn is_join(self, block: Block) -> bool {
        self.analysis.cfg.incoming(block).len() > 1
    }

    fn gets_block(self, from: Block, to: Block) -> bool {
        self.form.split_critical_edges
            && self.function.successors(from).len() > 1
            && self.is_join(to)
    }

    /// The copy of a splitter's adapter block. In SSA form it becomes that block's parameters, so
    /// that the split reaches the allocator.
    fn adapter_copy(self, block: Block) -> Option<Inst> {
        let first = self.function.first_inst(block);
        let is_adapter =
            self.form.ssa && self.function.block_origin(block).is_none() && !self.is_join(block);
        (is_adapter && self.function.op(first) == Op::Copy).then_some(first)
    }
}

impl Reshaper {
    pub fn reshape(
        &mut self,
        function: &Function,
        analysis: &Analysis,
        form: Form,
        out: &mut Reshaped,
    ) {
        let source = Source { function, analysis, form };
        self.types.clear();
        self.values.reset(0);
        refill(&mut self.entry_values, analysis.liveness.entry_count(), NONE);
        if form.ssa {
            self.number_values(source);
            self.merge_trivial_parameters(source);
        } else {
            self.types.extend(&function.types);
            self.values.reset(function.var_count());
            self.operand_values.clear();
            self.operand_values.extend(function.operands.iter().map(|operand| operand.var.raw()));
            let undefined = analysis.liveness.live_in(Function::ENTRY);
            self.entry_values.iter_mut().zip(undefined).for_each(|(value, var)| *value = var.raw());
        }
        self.write(source, out);
    }

    fn new_value(&mut self, function: &Function, var: Var) -> u32 {
        self.types.push(function.type_of(var));
        self.values.add()
    }

    fn number_values(&mut self, source: Source) {
        let Source { function, analysis: Analysis { cfg, liveness }, .. } = source;
        refill(&mut self.current, function.var_count(), NONE);
        refill(&mut self.operand_values, function.operands.len(), NONE);
        refill(&mut self.first_passed, function.targets.len(), 0);
        self.passed.clear();
        for &block in cfg.postorder.iter().rev() {
            for (position, (entry, &var)) in
                liveness.entry_ids(block).zip(liveness.live_in(block)).enumerate()
            {
                self.entry_values[entry] = match cfg.incoming(block) {
                    [only] => self.passed_over(
                        function.edges(only.from).start + only.successor as usize,
                        position,
                    ),
                    _ => self.new_value(function, var),
                };
                self.current[var.index()] = self.entry_values[entry];
            }
            for inst in function.insts(block) {
                let (defs, uses) = (function.def_ids(inst), function.use_ids(inst));
                uses.for_each(|id| {
                    self.operand_values[id] = self.current[function.operands[id].var.index()]
                });
                let only_renames =
                    function.op(inst) == Op::Copy && source.adapter_copy(block) != Some(inst);
                for id in defs.clone() {
                    let var = function.operands[id].var;
                    self.operand_values[id] = if only_renames {
                        self.operand_values[id + defs.len()]
                    } else {
                        self.new_value(function, var)
                    };
                    self.current[var.index()] = self.operand_values[id];
                }
            }
            for (edge, &target) in function.edges(block).zip(function.successors(block)) {
                self.first_passed[edge] = self.passed.len() as u32;
                self.passed
                    .extend(liveness.live_in(target).iter().map(|var| self.current[var.index()]));
            }
        }
    }

    fn passed_over(&self, edge: usize, position: usize) -> u32 {
        self.passed[self.first_passed[edge] as usize + position]
    }

    /// A parameter that only ever gets one value, apart from its own, is that value.
    fn merge_trivial_parameters(&mut self, source: Source) {
        let Source { function, analysis: Analysis { cfg, liveness }, .. } = source;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in cfg.postorder.iter().rev().filter(|&&block| source.is_join(block)) {
                for (position, entry) in liveness.entry_ids(block).enumerate() {
                    let parameter = self.entry_values[entry];
                    if self.values.find(parameter) != parameter {
                        continue;
                    }
                    let edges = cfg
                        .incoming(block)
                        .iter()
                        .map(|edge| function.edges(edge.from).start + edge.successor as usize);
                    let passed = edges.map(|edge| {
                        self.values.find(self.passed[self.first_passed[edge] as usize + position])
                    });
                    let mut others = passed.filter(|&value| value != parameter);
                    if let Some(only) =
                        others.next().filter(|&first| others.all(|value| value == first))
                    {
                        self.values.join(only, parameter);
                        has_changed = true;
                    }
                }
            }
        }
    }

    #[inline]
    fn name(&mut self, value: u32, out: &mut Function) -> Var {
        let value = self.values.find(value) as usize;
        if self.names[value] == NONE {
            self.names[value] = out.add_var(self.types[value]).raw();
        }
        Var::from_raw(self.names[value])
    }

    /// Lists the parameters of `block` or, given an edge into it, that edge's arguments, under `key`.
    fn list(
        &mut self,
        source: Source,
        block: Block,
        edge: Option<usize>,
        key: usize,
        out: &mut Function,
    ) {
        let mut add = |this: &mut Self, value| {
            let pair = (key as u32, this.name(value, out));
            if edge.is_some() { this.arguments.push(pair) } else { this.parameters.push(pair) }
        };
        if let Some(copy) = source.adapter_copy(block) {
            let ids = if edge.is_some() {
                source.function.use_ids(copy)
            } else {
                source.function.def_ids(copy)
            };
            ids.for_each(|id| add(self, self.operand_values[id]));
        } else if source.form.ssa && source.is_join(block) {
            for (position, entry) in source.analysis.liveness.entry_ids(block).enumerate() {
                let parameter = self.entry_values[entry];
                if self.values.find(parameter) == parameter {
                    add(self, edge.map_or(parameter, |edge| self.passed_over(edge, position)));
                }
            }
        }
    }

    fn write_insts(&mut self, source: Source, block: Block, out: &mut Function) {
        let (function, first) = (source.function, out.operands.len());
        let valued = |id: usize| Operand {
            var: Var::from_raw(self.operand_values[id]),
            ..function.operands[id]
        };
        for inst in function.insts(block) {
            let op = function.op(inst);
            if !(source.form.ssa && op == Op::Copy) {
                let [defs, uses] = [function.def_ids(inst), function.use_ids(inst)];
                let (clobbers, origin) = (function.clobbers(inst), function.origin(inst));
                out.push(op, defs.map(valued), uses.map(valued), clobbers, origin);
            }
            if inst == Function::PROLOGUE {
                for entry in source.analysis.liveness.entry_ids(Function::ENTRY) {
                    out.push_plain(Op::Undef, [Var::from_raw(self.entry_values[entry])], []);
                }
            }
        }
        // So far the operands hold values. One loop for the block is faster than one for each of
        // its instructions.
        for position in first..out.operands.len() {
            out.operands[position].var = self.name(out.operands[position].var.raw(), out);
        }
    }

    fn write(&mut self, source: Source, Reshaped { function: out, ssa }: &mut Reshaped) {
        let Source { function, analysis, .. } = source;
        out.clear();
        out.result = function.result;
        refill(&mut self.names, self.values.len(), NONE);
        refill(&mut self.block_ids, function.block_count(), Function::ENTRY);
        self.parameters.clear();
        self.arguments.clear();
        let mut next_id = Function::ENTRY;
        for block in analysis.cfg.layout() {
            self.block_ids[block.index()] = next_id;
            next_id += 1 + function
                .successors(block)
                .iter()
                .filter(|&&to| source.gets_block(block, to))
                .count();
        }
        for block in analysis.cfg.layout() {
            let edges = || function.edges(block).zip(function.successors(block).iter().copied());
            self.list(source, block, None, out.block_count(), out);
            self.write_insts(source, block, out);
            for (successor, (edge, to)) in
                edges().enumerate().filter(|&(_, (_, to))| !source.gets_block(block, to))
            {
                self.list(source, to, Some(edge), out.targets.len() + successor, out);
            }
            let mut last_added = self.block_ids[block.index()];
            let target = |(_, to): (usize, Block)| {
                last_added += usize::from(source.gets_block(block, to));
                if source.gets_block(block, to) { last_added } else { self.block_ids[to.index()] }
            };
            out.end_block(
                edges().map(target),
                function.block_origin(block),
                function.is_cold(block),
            );
            for (edge, to) in edges().filter(|&(_, to)| source.gets_block(block, to)) {
                self.list(source, to, Some(edge), out.targets.len(), out);
                out.push_plain(Op::Jump, [], []);
                out.end_block(
                    [self.block_ids[to.index()]],
                    None,
                    function.is_cold(block) || function.is_cold(to),
                );
            }
        }
        ssa.parameters.group(out.block_count(), &self.parameters);
        ssa.arguments.group(out.targets.len(), &self.arguments);
    }
}
