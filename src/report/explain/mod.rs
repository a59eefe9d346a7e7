//! Every step of the method for one program, as text, JSON, DOT and HTML.
//!
//! [`Workings`] holds what the pipeline and the judges left behind, and [`Explanation`] puts names
//! to it. Whatever could grow faster than the program has an allowance, and a note when it is past it.

mod dot;
mod grid;
pub mod html;
mod interference;
mod liveness;
mod observed;
mod parts;
mod phrase;
mod renaming;
#[cfg(test)]
mod tests;
mod text;
mod workings;

use parts::Sizes;
use parts::{ALLOWANCE, Parts};
pub use renaming::Renaming;
pub use workings::Workings;

use crate::code::{Cost, FunctionCode};
use crate::harness::Case;
use crate::ir::Func;
use crate::spelling::counted;
use crate::text::print_inputs;
use interference::Graph;
use liveness::BlockLiveness;
use serde::{Serialize, Serializer};
use std::borrow::Cow;

#[derive(Serialize)]
pub struct Explanation<'a> {
    allocator: &'a str,
    split: String,
    layout: &'static str,
    machine: &'a str,
    inputs: Vec<String>,
    size: Sizes,
    #[serde(rename = "static", serialize_with = "by_mnemonic")]
    static_cost: Cost,
    /// Summed over the inputs; `None` if the code is wrong.
    #[serde(serialize_with = "by_mnemonic")]
    executed: Option<Cost>,
    notes: Vec<String>,
    functions: Vec<FunctionView<'a>>,
}

#[derive(Serialize)]
struct FunctionView<'a> {
    name: Cow<'a, str>,
    size: Sizes,
    #[serde(rename = "static", serialize_with = "by_mnemonic")]
    static_cost: Cost,
    liveness: Vec<BlockLiveness<'a>>,
    #[serde(flatten)]
    renaming: Renaming<'a>,
    /// Of the split function, before any spilling.
    interference: Option<Graph<'a>>,
    coalesced: Option<Vec<Vec<phrase::Word<'a>>>>,
    target_code: Option<&'a str>,
    notes: Vec<String>,
    #[serde(skip)]
    parts: Parts<'a>,
}

fn by_mnemonic<S: Serializer>(
    cost: &(impl Into<Option<Cost>> + Copy),
    to: S,
) -> Result<S::Ok, S::Error> {
    (*cost).into().map(super::cost_json).serialize(to)
}

impl<'a> Explanation<'a> {
    /// `only` picks the functions to show. Sizes and costs at the top are still the whole program's.
    pub fn of(case: &'a Case, workings: &'a Workings, only: impl Fn(Func) -> bool) -> Self {
        let all = || case.program.functions().map(|(func, _)| Parts::of(case, workings, func));
        let (mut size, mut static_cost) = (Sizes::default(), Cost::default());
        for parts in all() {
            let Sizes { source, split, target } = parts.sizes();
            size.source += source;
            size.split += split;
            size.target += target;
            static_cost += parts.code.map(FunctionCode::static_cost).unwrap_or_default();
        }
        let split = match case.split.text(&case.program) {
            points if points.len() > 200 => counted(points.split(' ').count(), "chosen point"),
            text => text,
        };
        let longest_set = (ALLOWANCE / size.source.max(1)).max(64);
        Self {
            allocator: &case.allocator,
            split,
            layout: case.layout.name(),
            machine: case.machine.preset_name().unwrap_or("custom"),
            inputs: case.inputs.iter().map(|it| print_inputs(case.program.main(), it)).collect(),
            size,
            static_cost,
            executed: workings.executed,
            notes: workings.notes.clone(),
            functions: all()
                .filter(|parts| only(parts.func))
                .map(|parts| FunctionView::of(parts, longest_set))
                .collect(),
        }
    }

    /// The options that were used, as one sentence.
    fn settings(&self) -> String {
        let Self { allocator, split, layout, machine, .. } = self;
        let inputs = match self.inputs.join(" | ") {
            inputs if inputs.is_empty() => inputs,
            inputs => format!(", inputs {inputs}"),
        };
        format!("allocator {allocator}, split {split}, layout {layout}, machine {machine}{inputs}")
    }
}

impl<'a> FunctionView<'a> {
    fn of(parts: Parts<'a>, longest_set: usize) -> Self {
        let Parts { func, case, workings, source, split, code, .. } = parts;
        let mut notes = Vec::new();
        let liveness = liveness::tabulate(parts, longest_set, &mut notes);
        let counts = workings.edge_counts.get(func.index()).map(Vec::as_slice);
        let renaming = Renaming::of(source, split, parts.split_analysis, counts);
        let interference = Graph::of(parts, &renaming);
        if interference.is_none() {
            notes.push("the interference graph is left out: it would be too large".into());
        }
        let named = |set: &Vec<_>| set.iter().map(|&var| renaming.word(var)).collect();
        let coalesced =
            workings.coalesced.get(func.index()).map(|sets| sets.iter().map(named).collect());
        Self {
            name: case.program.name(func),
            size: parts.sizes(),
            static_cost: code.map(FunctionCode::static_cost).unwrap_or_default(),
            liveness,
            renaming,
            interference,
            coalesced,
            target_code: workings.target.as_ref().map(|target| target.text_of(func)),
            notes,
            parts,
        }
    }
}
