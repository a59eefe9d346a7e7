//! Target code: the source's instructions with locations, and the moves between them.

use crate::buffers::{Recycled, span};
use crate::ir::{Block, Function, Inst, Op};
use crate::target::{Loc, Machine};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ops::{AddAssign, Range};

/// What an allocator adds between instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Edit {
    /// MOV, LD or ST, by the kinds of its ends.
    Move {
        /// The location written.
        to: Loc,
        /// The location read.
        from: Loc,
    },
    /// Loads a constant.
    Const {
        /// The register written.
        to: Loc,
        /// The value, as in [`Op::Const`].
        bits: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A source instruction. Its origin is a claim; its locations start at `first`, defs first.
    Inst {
        origin: Inst,
        first: u32,
    },
    Edit(Edit),
    /// The location now stands for a variable that has no value yet.
    Undef(Loc),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeBlock {
    /// The source block that this claims to be. An added block has none, and ends in a JMP.
    pub origin: Option<Block>,
    pub steps: Range<u32>,
    pub targets: Range<u32>,
}

/// The code of one function. Block 0 is the entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionCode {
    pub blocks: Vec<CodeBlock>,
    pub steps: Vec<Step>,
    pub locations: Vec<Loc>,
    pub targets: Vec<u32>,
    /// Pure instructions of the source whose results are claimed to be of no use. Like its
    /// constants, the code may lack them or have them anywhere.
    pub dead: BTreeSet<Inst>,
    /// The steps that stand for a jump of the source which the code lacks. They destroy nothing.
    pub absent_jumps: BTreeSet<usize>,
}

impl FunctionCode {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.steps.clear();
        self.locations.clear();
        self.targets.clear();
        self.dead.clear();
        self.absent_jumps.clear();
    }

    #[inline]
    pub fn is_dead(&self, inst: Inst) -> bool {
        !self.dead.is_empty() && self.dead.contains(&inst)
    }

    /// Whether this code must hold an instruction of the source, once and in order.
    #[inline]
    pub fn must_run(&self, source: &Function, inst: Inst) -> bool {
        source.op(inst).must_run() && !self.is_dead(inst)
    }

    pub fn push_inst(&mut self, origin: Inst, locations: impl IntoIterator<Item = Loc>) {
        self.steps.push(Step::Inst { origin, first: self.locations.len() as u32 });
        self.locations.extend(locations);
    }

    pub fn end_block(&mut self, origin: Option<Block>, targets: impl IntoIterator<Item = u32>) {
        let first_step = self.blocks.last().map_or(0, |block| block.steps.end);
        let first_target = self.targets.len() as u32;
        self.targets.extend(targets);
        let steps = first_step..self.steps.len() as u32;
        self.blocks.push(CodeBlock {
            origin,
            steps,
            targets: first_target..self.targets.len() as u32,
        });
    }

    pub fn step_ids(&self, block: usize) -> Range<usize> {
        span(self.blocks[block].steps.start, self.blocks[block].steps.end)
    }

    pub fn successors(&self, block: usize) -> &[u32] {
        &self.targets[span(self.blocks[block].targets.start, self.blocks[block].targets.end)]
    }

    /// The locations of an instruction's defs, and of its uses.
    pub fn operands(&self, source: &Function, origin: Inst, first: u32) -> (&[Loc], &[Loc]) {
        let all = &self.locations[first as usize..][..source.operand_ids(origin).len()];
        all.split_at(source.def_ids(origin).len())
    }

    /// What the allocator added, counted once each.
    pub fn static_cost(&self) -> Cost {
        let mut cost = Cost::default();
        for step in &self.steps {
            if let Step::Edit(edit) = step {
                cost.counts[Overhead::of(*edit) as usize] += 1;
            }
        }
        let added = self.blocks.iter().filter(|block| block.origin.is_none());
        cost.counts[Overhead::Jump as usize] = added.count() as u64;
        cost
    }

    /// The number of instructions, with added jumps and without the prologue.
    pub fn size(&self) -> usize {
        let jumps = self.blocks.iter().filter(|block| block.origin.is_none()).count();
        let is_real = |step: &&Step| !matches!(step, Step::Undef(_));
        (self.steps.iter().filter(is_real).count() + jumps).saturating_sub(1)
    }

    /// Adds what an instruction of a located function amounts to. A parallel copy reads all its
    /// sources into spare slots before it writes any destination.
    #[inline]
    pub fn push(
        &mut self,
        op: Op,
        origin: Option<Inst>,
        locations: &[Loc],
        first_spare_slot: usize,
    ) {
        let moving = |to, from| Step::Edit(Edit::Move { to, from });
        match (op, origin, locations) {
            (Op::Copy, _, &[to, from]) => self.steps.push(moving(to, from)),
            (Op::Copy, ..) => {
                let (defs, uses) = locations.split_at(locations.len() / 2);
                let spares = || (first_spare_slot..).map(Loc::slot);
                self.steps
                    .extend(uses.iter().zip(spares()).map(|(&from, spare)| moving(spare, from)));
                self.steps.extend(defs.iter().zip(spares()).map(|(&to, spare)| moving(to, spare)));
            }
            (Op::Undef, ..) => self.steps.extend(locations.iter().copied().map(Step::Undef)),
            (_, Some(origin), _) => self.push_inst(origin, locations.iter().copied()),
            (Op::Const(bits), None, &[to]) => self.steps.push(Step::Edit(Edit::Const { to, bits })),
            (_, None, _) => {}
        }
    }

    /// Makes this the code that a split function amounts to, with variable `n` as slot `n`.
    pub fn set_to_variables(&mut self, split: &Function) {
        self.clear();
        let slots: Vec<Loc> =
            split.operands.iter().map(|operand| Loc::slot(operand.var.index())).collect();
        for block in split.blocks() {
            for inst in split.insts(block) {
                self.push(
                    split.op(inst),
                    split.origin(inst),
                    &slots[split.operand_ids(inst)],
                    split.var_count(),
                );
            }
            let targets = split.successors(block).iter().map(|target| target.raw());
            self.end_block(split.block_origin(block), targets);
        }
    }

    /// Gives each mention of a slot the width of the value that goes through it.
    pub fn size_slots(&mut self, source: &Function, machine: &Machine) {
        if !machine.has_wide_slots() {
            return;
        }
        let cells = |other: Loc| {
            other
                .reg()
                .and_then(|reg| machine.class_of_reg(reg))
                .map_or(1, |class| class.slot_cells)
        };
        for step in &mut self.steps {
            match step {
                Step::Inst { origin, first } => {
                    for (loc, operand) in
                        self.locations[*first as usize..].iter_mut().zip(source.operands(*origin))
                    {
                        *loc =
                            loc.with_cells(machine.class(source.type_of(operand.var)).slot_cells);
                    }
                }
                Step::Edit(Edit::Move { to, from }) => {
                    (*to, *from) = (to.with_cells(cells(*from)), from.with_cells(cells(*to)))
                }
                Step::Edit(Edit::Const { .. }) | Step::Undef(_) => {}
            }
        }
    }
}

/// What the locations of some code are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// The registers and slots of the machine, with all its constraints.
    #[default]
    Machine,
    /// The variables of a split program, which no instruction constrains or clobbers.
    Variables,
}

/// The code of every function of a program, in the program's order.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub functions: Recycled<FunctionCode>,
    pub storage: Storage,
}

/// The kinds of instruction that allocation adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overhead {
    Store,
    Load,
    Move,
    Jump,
    Const,
}

impl Overhead {
    pub const ALL: [Self; 5] = [Self::Store, Self::Load, Self::Move, Self::Jump, Self::Const];

    pub fn of(edit: Edit) -> Self {
        match edit {
            Edit::Const { .. } => Self::Const,
            Edit::Move { to, from } => {
                let ends = usize::from(to.is_slot()) + 2 * usize::from(from.is_slot());
                [Self::Move, Self::Store, Self::Load, Self::Move][ends]
            }
        }
    }

    pub fn mnemonic(self) -> &'static str {
        ["ST", "LD", "MOV", "JMP", "const"][self as usize]
    }
}

/// How many instructions of each [`Overhead`] there are, or ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub counts: [u64; Overhead::ALL.len()],
}

impl Cost {
    pub fn of(&self, kind: Overhead) -> u64 {
        self.counts[kind as usize]
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(sum, count)| *sum += count);
    }
}
