//! Each instruction's use, def, in and out, beside what a run found live.

use super::parts::Parts;
use super::phrase::{Phrase, Word};
use crate::analysis::LiveSet;
use crate::ir::{Function, Operand, Var};
use crate::spelling::counted;
use serde::Serialize;
use std::borrow::Cow;

#[derive(Serialize)]
pub struct BlockLiveness<'a> {
    pub block: Cow<'a, str>,
    /// Never shortened, so that every set can be worked out from these.
    live_in: Vec<Word<'a>>,
    pub instructions: Vec<Row<'a>>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub text: Phrase<'a>,
    #[serde(rename = "use")]
    pub uses: Vec<Word<'a>>,
    #[serde(rename = "def")]
    pub defs: Vec<Word<'a>>,
    #[serde(rename = "in")]
    pub live_in: Set<'a>,
    #[serde(rename = "out")]
    pub live_out: Set<'a>,
    /// `None` if no run went through the block.
    pub observed_in: Option<Set<'a>>,
    pub observed_out: Option<Set<'a>>,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Set<'a> {
    Listed(Vec<Word<'a>>),
    Counted(usize),
}

impl<'a> Set<'a> {
    pub fn phrase(&self) -> Phrase<'a> {
        match self {
            Self::Listed(words) => Phrase::list(words, " "),
            Self::Counted(count) => Phrase::plain(format!("({count} values)")),
        }
    }
}

fn sorted<'a>(source: &'a Function, vars: impl IntoIterator<Item = Var>) -> Vec<Word<'a>> {
    let mut vars: Vec<Var> = vars.into_iter().collect();
    vars.sort_unstable();
    vars.dedup();
    vars.into_iter().map(|var| Word::of(source, var)).collect()
}

/// The reachable blocks of the source, in layout order.
pub fn tabulate<'a>(
    parts: Parts<'a>,
    longest_set: usize,
    notes: &mut Vec<String>,
) -> Vec<BlockLiveness<'a>> {
    let Parts { func, source, workings, .. } = parts;
    let analysis = &workings.stages[func.index()].source_analysis;
    let (mut live, mut seen, mut is_shortened) = (LiveSet::default(), LiveSet::default(), false);
    let mut set = |live: &LiveSet| match live.members() {
        members if members.len() <= longest_set => Set::Listed(sorted(source, members.to_vec())),
        members => {
            is_shortened = true;
            Set::Counted(members.len())
        }
    };
    let named = |operands: &[Operand]| sorted(source, operands.iter().map(|it| it.var));
    let mut blocks = Vec::new();
    for block in analysis.cfg.layout() {
        let observed = workings.observed.live_out(func, block);
        live.start_at_end(source, &analysis.liveness, block);
        seen.clear(source);
        observed.into_iter().flatten().for_each(|&var| seen.insert(var));
        let mut instructions = Vec::new();
        for inst in source.insts(block).rev() {
            let (live_out, observed_out) = (set(&live), observed.map(|_| set(&seen)));
            live.step_back(source, inst);
            seen.step_back(source, inst);
            instructions.push(Row {
                text: Phrase::inst(parts.printer(source), (func, block, inst), Some),
                uses: named(source.uses(inst)),
                defs: named(source.defs(inst)),
                live_in: set(&live),
                live_out,
                observed_in: observed.map(|_| set(&seen)),
                observed_out,
            });
        }
        instructions.reverse();
        let live_in = sorted(source, analysis.liveness.live_in(block).to_vec());
        blocks.push(BlockLiveness { block: source.block_name(block), live_in, instructions });
    }
    if is_shortened {
        notes.push(format!("a live set of more than {longest_set} values is given by its size"));
    }
    if let unreachable @ 1.. = source.block_count() - blocks.len() {
        notes.push(format!("left out as unreachable: {}", counted(unreachable, "block")));
    }
    blocks
}
