//! Seeded properties of liveness, and of the tables and drawings made from it.

use super::liveness::Set;
use super::phrase::Phrase;
use super::{Explanation, Workings};
use crate::harness::tests::{cases, harness, on_random_machines};
use crate::harness::{Case, Rig, Verdict};
use crate::ir::{Function, Inst, Var};
use std::collections::BTreeSet;

type Vars = BTreeSet<Var>;

fn for_each_explanation(count: usize, mut check: impl FnMut(&Case, &Explanation)) {
    let mut harness = harness();
    harness.pipeline.splitting.gives_names = true;
    let small = cases(on_random_machines(), 11).filter(|case| case.program.size() < 300);
    for case in small.take(count) {
        assert!(matches!(harness.judge(&case), Verdict::Passed));
        let workings = Workings::take(&case, &mut harness, true);
        check(&case, &Explanation::of(&case, &workings, |_| true));
    }
}

fn vars(set: &Set) -> Vars {
    let Set::Listed(words) = set else { panic!("a small program's sets are listed") };
    words.iter().filter_map(|word| word.var).collect()
}

/// The equations as the textbook has them: in and out for each instruction.
fn solve_naively(function: &Function) -> Vec<(Vars, Vars)> {
    let successors = |inst: Inst| match function.op(inst).is_terminator() {
        true => {
            let blocks = function.successors(function.block_of(inst)).iter();
            blocks.map(|&block| function.first_inst(block)).collect()
        }
        false => vec![inst + 1],
    };
    let mut sets = vec![(Vars::new(), Vars::new()); function.inst_count()];
    loop {
        let before = sets.clone();
        for inst in function.all_insts().rev() {
            let out: Vars =
                successors(inst).iter().flat_map(|next| sets[next.index()].0.clone()).collect();
            let defs: Vars = function.defs(inst).iter().map(|def| def.var).collect();
            let uses: Vars = function.uses(inst).iter().map(|read| read.var).collect();
            sets[inst.index()] = (&uses | &(&out - &defs), out);
        }
        if sets == before {
            return sets;
        }
    }
}

#[test]
fn the_block_solver_agrees_with_a_naive_one() {
    for_each_explanation(500, |_, explanation| {
        for view in &explanation.functions {
            let (source, func) = (view.parts.source, view.parts.func);
            let naive = solve_naively(source);
            let blocks = view.parts.workings.stages[func.index()].source_analysis.cfg.layout();
            let expected =
                blocks.flat_map(|it| source.insts(it)).map(|it| naive[it.index()].clone());
            let rows = view.liveness.iter().flat_map(|block| &block.instructions);
            let found: Vec<_> = rows.map(|row| (vars(&row.live_in), vars(&row.live_out))).collect();
            assert_eq!(found, expected.collect::<Vec<_>>());
        }
    });
}

#[test]
fn what_a_run_finds_live_is_statically_live() {
    let (mut equal, mut smaller) = (0, 0);
    for_each_explanation(500, |_, explanation| {
        let blocks = explanation.functions.iter().flat_map(|view| &view.liveness);
        for row in blocks.flat_map(|block| &block.instructions) {
            for (seen, live) in
                [(&row.observed_in, &row.live_in), (&row.observed_out, &row.live_out)]
            {
                let Some((seen, live)) = seen.as_ref().map(|it| (vars(it), vars(live))) else {
                    continue;
                };
                assert!(seen.is_subset(&live), "{}: {seen:?} {live:?}", row.text);
                equal += usize::from(seen == live && !live.is_empty());
                smaller += usize::from(seen != live);
            }
        }
    });
    assert!(equal > 1000 && smaller > 1000, "{equal} equal, {smaller} smaller");
}

#[test]
fn every_new_name_is_traced_to_its_variable_and_every_case_is_drawn() {
    let mut renames = 0;
    for_each_explanation(150, |_, explanation| {
        for view in &explanation.functions {
            for rename in view.renaming.renames.iter().flat_map(|block| &block.names) {
                assert!(rename.name.text.starts_with(&format!("{}_", rename.variable.text)));
                renames += 1;
            }
            let rows = view.liveness.iter().flat_map(|block| &block.instructions);
            for word in rows.flat_map(|row| &row.text.0) {
                assert!(word.var.is_none_or(|var| word.text == view.parts.source.var_name(var)));
            }
        }
        let page = explanation.page("case", None);
        assert_eq!(page.matches("<svg class=\"chart\"").count(), explanation.functions.len());
    });
    assert!(renames > 1000);
}

#[test]
fn operands_are_found_by_their_place_and_not_by_their_spelling() {
    let some = |count| (0..count).map(|var| Some(Var::new(var))).collect::<Vec<_>>();
    for (text, defs, uses, expected) in [
        ("add: bool, bool[early R1] = add add[late R2] R2 !R3", 2, 2, "add bool add R2"),
        ("call @call call;", 0, 1, "call"),
        ("@f(p: ptr<int>, int: int): int", 2, 0, "p int"),
        ("c: char = const ' '", 1, 0, "c"),
    ] {
        let phrase = Phrase::statement(text, &some(defs), &some(uses));
        let names = phrase.0.iter().filter(|word| word.var.is_some()).map(|word| &*word.text);
        assert_eq!(names.collect::<Vec<_>>().join(" "), expected);
        assert_eq!(phrase.to_string(), text);
    }
}
