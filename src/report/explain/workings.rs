//! What the pipeline and the judges made of one case.

use super::observed::Observed;
use crate::allocate::builtin::{Algorithm, BuiltIn};
use crate::allocate::{Allocation, Allocator, Input};
use crate::analysis::Analysis;
use crate::buffers::Recycled;
use crate::code::{Code, Cost};
use crate::harness::{Case, Exercised, Harness, Stage};
use crate::ir::{Block, Func, Var};
use crate::judges::{Culprit, Rejection};
use crate::text::Listing;
use rustc_hash::FxHashSet;
use std::ops::Range;

#[derive(Default)]
pub struct Workings {
    pub(super) stages: Recycled<Stage>,
    pub(super) target: Option<Target>,
    /// By function. Empty unless the allocator is `graph`.
    pub(super) coalesced: Vec<Vec<Vec<Var>>>,
    /// By function and edge. Empty unless the code is right.
    pub(super) edge_counts: Vec<Vec<u64>>,
    pub(super) executed: Option<Cost>,
    pub(super) observed: Observed,
    pub(super) guilt: Option<Guilt>,
    pub(super) notes: Vec<String>,
}

pub(super) struct Target {
    pub code: Code,
    pub listing: Listing,
    /// Where each function stands in the listing.
    spans: Vec<Range<usize>>,
}

/// Where wrong code goes wrong.
#[derive(Default)]
pub(super) struct Guilt {
    pub func: Func,
    /// The source's blocks and edges on the path to the wrong read.
    pub blocks: FxHashSet<Block>,
    pub edges: FxHashSet<(Block, Block)>,
    /// Steps of the target code, each with its part in the failure.
    pub steps: Vec<(usize, &'static str)>,
    /// The same for the end of a block of the target code.
    pub block_end: Option<(usize, &'static str)>,
}

impl Workings {
    /// Takes what the harness holds after it has judged the case, with names for the splits.
    pub fn take(case: &Case, harness: &mut Harness, has_passed: bool) -> Self {
        let has_code = has_passed
            || matches!(harness.rejection, Some(Rejection::Flawed(..) | Rejection::WrongValue(_)));
        if !has_code && !harness.blames_splitter {
            return Self::of_source(case);
        }
        let mut workings = Self::observing(case);
        if has_passed {
            let mut runs = Exercised::default();
            runs.add_runs(&case.program, &harness.judges.endings);
            workings.executed = Some(runs.executed);
            workings.notes.extend(
                runs.cut_short.map(|why| format!("executed counts end where a run stopped: {why}")),
            );
            let counts = case.program.functions().map(|(func, function)| {
                harness.judges.edge_counts(func)[..function.targets.len()].to_vec()
            });
            workings.edge_counts = counts.collect();
        } else {
            workings.guilt = Guilt::find(case, harness);
        }
        if has_code {
            workings.target = Some(Target::of(case, harness.pipeline.allocating.code.clone()));
            workings.coalesced = coalesced(case, harness).unwrap_or_default();
        }
        Self { stages: std::mem::take(&mut harness.pipeline.splitting.stages), ..workings }
    }

    /// For a case that gave no code.
    pub fn of_source(case: &Case) -> Self {
        let stage =
            |function| Stage { source_analysis: Analysis::of(function), ..Stage::default() };
        let stages: Vec<Stage> = case.program.functions.iter().map(stage).collect();
        Self { stages: stages.into(), ..Self::observing(case) }
    }

    fn observing(case: &Case) -> Self {
        let observed = Observed::of(case);
        let note = "observed liveness covers only a part of the run, which is long or ends early";
        let notes = observed.is_partial.then(|| note.to_string()).into_iter().collect();
        Self { observed, notes, ..Self::default() }
    }

    /// The text that `check --code` reads.
    pub fn target_code(&self) -> Option<&str> {
        self.target.as_ref().map(|target| target.listing.text.as_str())
    }

    /// The text that `check --split-program` reads.
    pub fn split_program(&self, case: &Case) -> String {
        crate::report::finding::split_text(case, &self.stages)
    }
}

/// An allocation does not say what was merged, so each function is allocated once more.
fn coalesced(case: &Case, harness: &Harness) -> Option<Vec<Vec<Vec<Var>>>> {
    let algorithm = Algorithm::named(&case.allocator).filter(|&it| it == Algorithm::Graph)?;
    let mut graph = BuiltIn::new(algorithm, case.faults.of_allocator(algorithm));
    let stages = case.program.functions.iter().zip(harness.pipeline.splitting.stages.iter());
    let sets = stages.map(|(source, stage)| {
        let (function, mut allocation) = (stage.result(source).0, Allocation::default());
        allocation.reset(function);
        graph.allocate(Input::new(function, &case.machine), &mut allocation).ok()?;
        Some(graph.coalesced())
    });
    sets.collect()
}

impl Target {
    fn of(case: &Case, code: Code) -> Self {
        let listing = Listing::of(&case.program, &case.machine, &code);
        let mut start = 0;
        let span = |text: &str| {
            start += text.len();
            start - text.len()..start
        };
        let spans = listing.text.split_inclusive("\n}\n").map(span).collect();
        Self { code, listing, spans }
    }

    pub fn text_of(&self, func: Func) -> &str {
        self.listing.text[self.spans[func.index()].clone()].trim_start()
    }
}

impl Guilt {
    fn find(case: &Case, harness: &mut Harness) -> Option<Self> {
        if !harness.blames_splitter {
            return Self::of(harness.rejection.as_ref()?);
        }
        // The steps of the split program are not those of the target code.
        let rejection =
            harness.judges.judge(case.trial(&harness.pipeline.splitting.split_code(case))).err();
        Some(Self { steps: Vec::new(), block_end: None, ..Self::of(&rejection?)? })
    }

    fn of(rejection: &Rejection) -> Option<Self> {
        match rejection {
            Rejection::Flawed(func, flaw) => Some(Self {
                func: *func,
                steps: flaw.step.map(|step| (step, "breaks a rule")).into_iter().collect(),
                block_end: flaw.step.is_none().then_some((flaw.block, "breaks a rule")),
                ..Self::default()
            }),
            Rejection::WrongValue(wrong) => {
                let path = &wrong.diagnosis.path;
                let mut guilt = Self {
                    func: wrong.func,
                    blocks: path.iter().copied().collect(),
                    edges: path.windows(2).map(|pair| (pair[0], pair[1])).collect(),
                    steps: vec![(wrong.diagnosis.reading.step, "wrong read")],
                    block_end: None,
                };
                match wrong.diagnosis.culprit {
                    Culprit::Write(write) => guilt.steps.push((write.step, "guilty write")),
                    Culprit::Edge(copy) => {
                        guilt.block_end = Some((copy.edge.code_from as usize, "missing copy"))
                    }
                    Culprit::Unfilled(_) => {}
                }
                Some(guilt)
            }
            Rejection::Malformed(..) | Rejection::Undecided(_) | Rejection::Contradiction(_) => {
                None
            }
        }
    }
}
