//! Every planted fault, and the seam at which it goes in.

use super::functions::{self, mentions};
use super::{answers, copies, placements};
use crate::allocate::builtin::{Algorithm, Pass, Seams};
use crate::features::{Feature, Features};
use crate::ir::Op;
use crate::split::HandsOn;

#[derive(Clone, Copy)]
pub enum Plant {
    /// It can fire with any allocator, behind a split on edges.
    Splitter(HandsOn),
    Allocators(&'static [Algorithm], fn(&mut Seams)),
}

pub struct Fault {
    pub name: &'static str,
    /// The kind of real bug that it stands for.
    pub kind: &'static str,
    pub about: &'static str,
    /// The features without which it cannot fire.
    pub needs: Features,
    pub plant: Plant,
}

const ALL: &[Algorithm] = &[Algorithm::Graph, Algorithm::Linear, Algorithm::LinearSplit];
const GRAPH: &[Algorithm] = &[Algorithm::Graph];
const LINEAR: &[Algorithm] = &[Algorithm::Linear];
const LINEAR_SPLIT: &[Algorithm] = &[Algorithm::LinearSplit];
const BOTH_LINEAR: &[Algorithm] = &[Algorithm::Linear, Algorithm::LinearSplit];

macro_rules! faults {
    ($($kind:literal { $($name:literal [$($needs:ident)*] $about:literal $plant:expr;)* })*) => {
        pub static FAULTS: &[Fault] = &[$($(
            Fault { name: $name, kind: $kind, about: $about, needs: Features::of(&[$(Feature::$needs),*]), plant: $plant },
        )*)*];
    };
}

faults! {
    "edge code" {
        "lost-pass-through" [] "the splitter names only the variables that a block mentions"
            Plant::Splitter(|it| mentions(it.function, it.from, it.var) && mentions(it.function, it.to, it.var));
        "stale-back-edge" [Loops] "the splitter copies on entering a loop, but not on its back edges"
            Plant::Splitter(|it| !it.cfg.is_back_edge(it.from, it.to));
        "twin-edge-skipped" [DuplicateEdges] "of two edges between the same blocks, only the first gets its copy"
            Plant::Splitter(|it| !it.function.successors(it.from)[..it.successor].contains(&it.to));
        "edge-moves-too-early" [] "the moves of an only edge run ahead of a terminator that still reads or writes"
            Plant::Allocators(LINEAR_SPLIT, |seams| seams.copies.push(copies::hoist_only_edge));
        "terminator-result-unsaved" [] "a terminator's result is never copied to its home"
            Plant::Allocators(ALL, |seams| seams.copies.push(copies::drop_results_of_terminators));
        "update-not-stored" [] "a variable that is updated in place counts as stored already"
            Plant::Allocators(ALL, |seams| seams.placed.push(Box::new(placements::leave_updates_in_place)));
    }
    "liveness" {
        "one-pass-liveness" [Loops] "liveness is not carried round back edges"
            Plant::Allocators(ALL, |seams| seams.edges.push(|cfg, edge, to| !cfg.is_back_edge(edge.from, to)));
        "third-successor-ignored" [Switches] "liveness looks at two successors of a block at most"
            Plant::Allocators(ALL, |seams| seams.edges.push(|_, edge, _| edge.successor < 2));
        "def-hides-use" [] "a use does not count if its instruction also defines the variable"
            Plant::Allocators(ALL, |seams| seams.function.push((Pass::Liveness, functions::hide_updated_uses)));
        "range-ends-at-last-use" [] "an interval ends where the text last needs it, although a loop goes back"
            Plant::Allocators(LINEAR, |seams| seams.intervals.push(placements::end_at_last_need));
        "def-assumed-first" [Layout] "an interval starts at its first mention, as if defs were laid out first"
            Plant::Allocators(LINEAR, |seams| seams.intervals.push(placements::start_at_first_mention));
        "dead-def-harmless" [] "a def that is never read interferes with nothing"
            Plant::Allocators(GRAPH, |seams| seams.function.push((Pass::Interference, functions::hide_dead_defs)));
        "first-source-for-all" [] "every def of a parallel copy may share a register with its first source"
            Plant::Allocators(GRAPH, |seams| seams.function.push((Pass::Interference, functions::repeat_first_source)));
        "call-preserves-all" [Calls] "values stay in registers that a call destroys"
            Plant::Allocators(ALL, |seams| seams.pinned.push(placements::ignore_clobbers(|op| op.callee().is_some())));
    }
    "parallel move" {
        "cyclic-copy" [] "a cycle of moves is lowered without saving a value first"
            Plant::Allocators(ALL, |seams| seams.copies.push(|_, copy| copies::open_cycles(copy, 2)));
        "only-swaps-saved" [] "cycles of two are broken properly, and longer ones are not"
            Plant::Allocators(ALL, |seams| seams.copies.push(|_, copy| copies::open_cycles(copy, 3)));
        "one-temporary" [] "one slot both parks a cycle and holds a borrowed register"
            Plant::Allocators(ALL, |seams| seams.answer.push(Box::new(answers::borrow_into_parking_slot)));
        "borrowed-not-returned" [] "a borrowed register is not restored if the copy has already written it"
            Plant::Allocators(ALL, |seams| seams.answer.push(Box::new(answers::keep_written_borrow)));
        "fan-out-miscounted" [] "a source counts as free once one of its readers has moved"
            Plant::Allocators(ALL, |seams| seams.copies.push(copies::delay_further_readers));
        "arguments-one-by-one" [Calls] "call arguments are moved in order, not in parallel"
            Plant::Allocators(ALL, |seams| seams.copies.push(copies::pass_arguments_in_order));
    }
    "slots" {
        "slot-reused-early" [] "a slot need only be free from the spill on, although the whole interval goes there"
            Plant::Allocators(LINEAR, |seams| seams.spills.push(|spill| spill.span.start = spill.position));
        "narrow-slot" [WideSlots] "a value of two cells gets a slot of one"
            Plant::Allocators(ALL, |seams| seams.pinned.push(Box::new(placements::narrow_slots)));
    }
    "constraints" {
        "early-def-as-late" [EarlyDefs] "an early def may share a register with a use"
            Plant::Allocators(ALL, |seams| seams.function.push((Pass::Pinning, functions::make_defs_late)));
        "late-use-as-early" [LateUses] "a late use may sit in a register that is clobbered or defined"
            Plant::Allocators(ALL, |seams| seams.function.push((Pass::Pinning, functions::make_uses_early)));
        "first-tie-only" [SeveralTies] "only the first tied result of an instruction is honoured"
            Plant::Allocators(ALL, |seams| seams.function.push((Pass::Pinning, functions::drop_further_ties)));
        "limit-inclusive" [Limits] "a limit of n allows register n too"
            Plant::Allocators(ALL, |seams| seams.function.push((Pass::Pinning, functions::widen_limits)));
        "terminator-clobbers-ignored" [TerminatorClobbers] "a branch or a jump is taken to clobber nothing"
            Plant::Allocators(ALL, |seams| seams.pinned.push(placements::ignore_clobbers(|op| matches!(op, Op::Jump | Op::Branch | Op::Switch))));
    }
    "refusal" {
        "spilling-gives-up" [] "the allocator gives up if a third colouring still spills"
            Plant::Allocators(GRAPH, |seams| seams.placed.push(Box::new(placements::refuse_a_fourth_round)));
        "live-fixed-input-panics" [] "a fixed input that stays live causes a panic"
            Plant::Allocators(LINEAR_SPLIT, |seams| seams.placed.push(Box::new(placements::panic_at_live_fixed_input)));
    }
    "narrow index" {
        "65th-value-dropped" [Large] "an edge's copy has room for 64 values"
            Plant::Splitter(|it| it.position < 64);
        "operand-index-wraps" [Large] "operands are numbered in 8 bits"
            Plant::Allocators(ALL, |seams| seams.answer.push(Box::new(answers::wrap_operand_numbers)));
    }
    "constants" {
        "reassigned-constant" [] "a variable is reloaded as a constant although it has a second def"
            Plant::Allocators(GRAPH, |seams| seams.function.push((Pass::Constants, functions::hide_second_defs)));
        "constant-truncated" [] "a constant is reloaded from its low 32 bits"
            Plant::Allocators(GRAPH, |seams| seams.function.push((Pass::Constants, functions::truncate_constants)));
    }
    "leftover state" {
        "stale-free-slots" [Calls] "the list of free slots is kept from the previous function"
            Plant::Allocators(BOTH_LINEAR, placements::keep_free_slots);
    }
}
