//! Planted faults. Each replaces one decision of one stage with a mistake that real allocators make.

use crate::allocate::builtin::{self, Algorithm};
use crate::analysis;
use crate::features::{Feature, Features};
use crate::ir::{Block, Constraint, Function, Op, Operand, Time, Var};
use crate::spelling::unknown;
use crate::split;
use crate::target::RegSet;

/// Every decision that a fault can replace. The default is right.
#[derive(Clone, Default)]
pub struct Rules {
    pub analysis: analysis::Rules,
    pub split: split::Rules,
    pub allocate: builtin::Rules,
}

/// The pipelines in which a fault can fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Any allocator behind a split on edges.
    Splitter,
    Allocators(&'static [Algorithm]),
}

pub struct Fault {
    pub name: &'static str,
    /// The kind of real bug that it stands for.
    pub kind: &'static str,
    pub about: &'static str,
    pub reach: Reach,
    /// The features without which it cannot fire.
    pub needs: Features,
    plant: fn(&mut Rules),
}

impl Fault {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let names = FAULTS.iter().map(|fault| fault.name).chain(["none"]);
        FAULTS.iter().find(|fault| fault.name == name).ok_or_else(|| unknown("fault", name, names))
    }

    pub fn reaches(&self, allocator: &str) -> bool {
        match self.reach {
            Reach::Splitter => true,
            Reach::Allocators(algorithms) => {
                Algorithm::named(allocator).is_some_and(|it| algorithms.contains(&it))
            }
        }
    }
}

/// The faults that are planted at once: a bit for each of [`FAULTS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults(u64);

impl Faults {
    pub const NONE: Self = Self(0);

    /// Each text is a name, several with commas between them, or `none`.
    pub fn named(texts: &[impl AsRef<str>]) -> Result<Self, String> {
        let names = texts.iter().flat_map(|text| text.as_ref().split(',')).map(str::trim);
        names.filter(|&name| name != "none").map(Fault::named).collect()
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn iter(self) -> impl Iterator<Item = &'static Fault> {
        let last = (u64::BITS - self.0.leading_zeros()) as usize;
        (0..last).filter(move |at| self.0 >> at & 1 == 1).map(|at| &FAULTS[at])
    }

    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    pub fn of_splitter(self) -> Self {
        self.iter().filter(|fault| fault.reach == Reach::Splitter).collect()
    }

    /// Those that are part of this allocator. Built-in allocators share code that only some run.
    pub fn of_allocator(self, name: &str) -> Self {
        self.iter().filter(|fault| fault.reach != Reach::Splitter && fault.reaches(name)).collect()
    }

    /// The features without which one of them cannot fire.
    pub fn needs(self) -> Features {
        self.iter().fold(Features::NONE, |needs, fault| needs | fault.needs)
    }

    pub fn rules(self) -> Rules {
        let mut rules = Rules::default();
        self.iter().for_each(|fault| (fault.plant)(&mut rules));
        rules
    }

    /// The names of those in which one of them can fire; without any, of all.
    pub fn built_in_allocators(self) -> Vec<String> {
        let names = Algorithm::ALL.iter().map(|row| row.1.to_string());
        names.filter(|name| self.is_empty() || self.iter().any(|it| it.reaches(name))).collect()
    }
}

impl<'a> FromIterator<&'a Fault> for Faults {
    fn from_iter<I: IntoIterator<Item = &'a Fault>>(faults: I) -> Self {
        let position = |fault: &Fault| FAULTS.iter().position(|it| std::ptr::eq(it, fault));
        Self(faults.into_iter().filter_map(position).fold(0, |bits, at| bits | 1 << at))
    }
}

/// What `named` reads back.
impl std::fmt::Display for Faults {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = self.iter().map(|fault| fault.name).collect();
        f.pad(&if names.is_empty() { "none".into() } else { names.join(", ") })
    }
}

fn mentions(function: &Function, block: Block, var: Var) -> bool {
    names(function.block_operands(block), var)
}

fn names(operands: &[Operand], var: Var) -> bool {
    operands.iter().any(|operand| operand.var == var)
}

const SPLITTER: Reach = Reach::Splitter;
const ALL: Reach =
    Reach::Allocators(&[Algorithm::Graph, Algorithm::Linear, Algorithm::LinearSplit]);
const GRAPH: Reach = Reach::Allocators(&[Algorithm::Graph]);
const LINEAR: Reach = Reach::Allocators(&[Algorithm::Linear]);
const LINEAR_SPLIT: Reach = Reach::Allocators(&[Algorithm::LinearSplit]);
const BOTH_LINEAR: Reach = Reach::Allocators(&[Algorithm::Linear, Algorithm::LinearSplit]);

macro_rules! faults {
    ($($kind:literal { $($name:literal $reach:ident [$($needs:ident)*] $about:literal $plant:expr;)* })*) => {
        pub static FAULTS: &[Fault] = &[$($(
            Fault { name: $name, kind: $kind, about: $about, reach: $reach, needs: Features::of(&[$(Feature::$needs),*]), plant: $plant },
        )*)*];
    };
}

faults! {
    "edge code" {
        "lost-pass-through" SPLITTER [] "the splitter names only the variables that a block mentions"
            |rules| rules.split.hands_on.push(|it| mentions(it.function, it.from, it.var) && mentions(it.function, it.to, it.var));
        "stale-back-edge" SPLITTER [Loops] "the splitter copies on entering a loop, but not on its back edges"
            |rules| rules.split.hands_on.push(|it| !it.cfg.is_back_edge(it.from, it.to));
        "twin-edge-skipped" SPLITTER [DuplicateEdges] "of two edges between the same blocks, only the first gets its copy"
            |rules| rules.split.hands_on.push(|it| !it.function.successors(it.from)[..it.successor].contains(&it.to));
        "edge-moves-too-early" LINEAR_SPLIT [] "the moves of an only edge run ahead of a terminator that still reads or writes"
            |rules| rules.allocate.hoists_edge_moves = |_, _| true;
        "terminator-result-unsaved" ALL [] "a terminator's result is never copied to its home"
            |rules| rules.allocate.writes_back.push(|function, inst, _| !function.op(inst).is_terminator());
        "update-not-stored" ALL [] "a variable that is updated in place counts as stored already"
            |rules| rules.allocate.writes_back.push(|function, inst, var| !names(function.uses(inst), var));
    }
    "liveness" {
        "one-pass-liveness" ALL [Loops] "liveness is not carried round back edges"
            |rules| rules.analysis.flows_against.push(|cfg, edge, to| !cfg.is_back_edge(edge.from, to));
        "third-successor-ignored" ALL [Switches] "liveness looks at two successors of a block at most"
            |rules| rules.analysis.flows_against.push(|_, edge, _| edge.successor < 2);
        "def-hides-use" ALL [] "a use does not count if its instruction also defines the variable"
            |rules| rules.analysis.is_read = |function, inst, var| !names(function.defs(inst), var);
        "range-ends-at-last-use" LINEAR [] "an interval ends where the text last needs it, although a loop goes back"
            |rules| rules.allocate.covers_exit = |_, _| false;
        "def-assumed-first" LINEAR [Layout] "an interval starts at its first mention, as if defs were laid out first"
            |rules| rules.allocate.covers_entry = |_, _| false;
        "dead-def-harmless" GRAPH [] "a def that is never read interferes with nothing"
            |rules| rules.analysis.defs_interfere = |is_alive| is_alive;
        "first-source-for-all" GRAPH [] "every def of a parallel copy may share a register with its first source"
            |rules| rules.analysis.copy_source = |_| 0;
        "call-preserves-all" ALL [Calls] "values stay in registers that a call destroys"
            |rules| rules.allocate.destroys.push(|op, clobbers| if op.callee().is_some() { RegSet::EMPTY } else { clobbers });
    }
    "parallel move" {
        "cyclic-copy" ALL [] "a cycle of moves is lowered without saving a value first"
            |rules| rules.allocate.saves_cycle.push(|_| false);
        "only-swaps-saved" ALL [] "cycles of two are broken properly, and longer ones are not"
            |rules| rules.allocate.saves_cycle.push(|length| length == 2);
        "one-temporary" ALL [] "one slot both parks a cycle and holds a borrowed register"
            |rules| rules.allocate.borrow_slot = |parking, _| parking;
        "borrowed-not-returned" ALL [] "a borrowed register is not restored if the copy has already written it"
            |rules| rules.allocate.returns_borrowed = |is_written| !is_written;
        "fan-out-miscounted" ALL [] "a source counts as free once one of its readers has moved"
            |rules| rules.allocate.one_more_reader = |_| 1;
        "arguments-one-by-one" ALL [Calls] "call arguments are moved in order, not in parallel"
            |rules| rules.allocate.loaded_together = |op| if op.callee().is_some() { 1 } else { usize::MAX };
    }
    "slots" {
        "slot-reused-early" LINEAR [] "a slot need only be free from the spill on, although the whole interval goes there"
            |rules| rules.allocate.slot_span = |mut interval, spilled_at| { interval.start = spilled_at; interval };
        "narrow-slot" ALL [WideSlots] "a value of two cells gets a slot of one"
            |rules| rules.allocate.cells = |_| 1;
    }
    "constraints" {
        "early-def-as-late" ALL [EarlyDefs] "an early def may share a register with a use"
            |rules| rules.allocate.demands.push(|defs, _| defs.iter_mut().for_each(|def| def.time = Time::Late));
        "late-use-as-early" ALL [LateUses] "a late use may sit in a register that is clobbered or defined"
            |rules| rules.allocate.demands.push(|_, uses| uses.iter_mut().for_each(|read| read.time = Time::Early));
        "first-tie-only" ALL [SeveralTies] "only the first tied result of an instruction is honoured"
            |rules| rules.allocate.demands.push(|defs, _| {
                let tied = defs.iter_mut().filter(|def| matches!(def.constraint, Constraint::Tie(_)));
                tied.skip(1).for_each(|def| def.constraint = Constraint::Register);
            });
        "limit-inclusive" ALL [Limits] "a limit of n allows register n too"
            |rules| rules.allocate.demands.push(|defs, uses| {
                for operand in defs.iter_mut().chain(uses) {
                    if let Constraint::Limit(n) = &mut operand.constraint {
                        *n = n.saturating_add(1);
                    }
                }
            });
        "terminator-clobbers-ignored" ALL [TerminatorClobbers] "a branch or a jump is taken to clobber nothing"
            |rules| rules.allocate.destroys.push(|op, clobbers| if matches!(op, Op::Jump | Op::Branch | Op::Switch) { RegSet::EMPTY } else { clobbers });
    }
    "refusal" {
        "spilling-gives-up" GRAPH [] "the allocator gives up if a third colouring still spills"
            |rules| rules.allocate.rounds = 3;
        "live-fixed-input-panics" LINEAR_SPLIT [] "a fixed input that stays live causes a panic"
            |rules| rules.allocate.evacuates = |is_read_there| { assert!(!is_read_there, "a fixed input outlives its instruction"); true };
    }
    "narrow index" {
        "65th-value-dropped" SPLITTER [Large] "an edge's copy has room for 64 values"
            |rules| rules.split.hands_on.push(|it| it.position < 64);
        "operand-index-wraps" ALL [Large] "operands are numbered in 8 bits"
            |rules| rules.allocate.answers = |function, places| {
                for ids in function.all_insts().map(|inst| function.operand_ids(inst)) {
                    ids.clone().for_each(|id| places[id] = places[ids.start + (id - ids.start) % 256]);
                }
            };
    }
    "constants" {
        "reassigned-constant" GRAPH [] "a variable is reloaded as a constant although it has a second def"
            |rules| rules.allocate.is_constant = |defs| defs <= 2;
        "constant-truncated" GRAPH [] "a constant is reloaded from its low 32 bits"
            |rules| rules.allocate.reloaded = |bits| bits as i32 as u64;
    }
    "leftover state" {
        "stale-free-slots" BOTH_LINEAR [Calls] "the list of free slots is kept from the previous function"
            |rules| rules.allocate.next_function = |_| {};
    }
}
