//! Policies. A policy only chooses boundaries; one splitter serves them all.

use super::{Point, Site};
use crate::analysis::{Analysis, Loops};
use crate::generate::Dice;
use crate::ir::{Block, Func, Function};
use serde::{Deserialize, Serialize};

/// A rule for choosing where to split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Policy {
    None,
    Blocks,
    Calls,
    Loops,
    HotCold,
    Random,
}

impl Policy {
    /// Each policy with its name and what it does.
    pub const ALL: [(Self, &str, &str); 6] = [
        (Self::None, "none", "no splitting"),
        (Self::Blocks, "blocks", "full splitting: every variable on every edge"),
        (Self::Calls, "calls", "before and after each call"),
        (Self::Loops, "loops", "on the edges that enter or leave a loop"),
        (
            Self::HotCold,
            "hot-cold",
            "between hot and cold blocks, by `[cold]` marks or else by the counts of a run",
        ),
        (Self::Random, "random", "any variables at any edges and instruction points"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// A block is cold if the hottest block of its function runs at least this many times as often.
const COLD_RATIO: u64 = 4;

/// Each copies all that is live, so without a bound a long block would grow with its square.
const FULL_SPLITS_IN_A_BLOCK: usize = 8;

/// One function, and what the policies may ask about it.
pub struct Survey<'a> {
    pub func: Func,
    pub function: &'a Function,
    pub analysis: &'a Analysis,
    /// How often a run took each edge. Only `hot-cold` looks, and only if no block is marked.
    pub edge_counts: &'a [u64],
    pub seed: u64,
}

#[derive(Default)]
pub struct Chooser {
    loops: Loops,
    block_counts: Vec<u64>,
}

impl Chooser {
    /// Appends the points of one function.
    pub fn choose(&mut self, policy: Policy, survey: &Survey, points: &mut Vec<Point>) {
        let &Survey { func, function, analysis, .. } = survey;
        let everything = |site| Point { func, site, var: None };
        let edges = || {
            analysis
                .cfg
                .layout()
                .flat_map(|from| function.successors(from).iter().map(move |&to| (from, to)))
        };
        let on_edge = |(from, to)| everything(Site::Edge { from: Some(from), to });
        match policy {
            Policy::None => {}
            Policy::Blocks => points.extend(
                analysis.cfg.layout().skip(1).map(|to| everything(Site::Edge { from: None, to })),
            ),
            Policy::Calls => {
                let insts = analysis.cfg.layout().flat_map(|block| function.insts(block));
                for call in insts.filter(|&inst| function.op(inst).callee().is_some()) {
                    let after = (!function.op(call).is_terminator()).then_some(call + 1);
                    points.extend(
                        [call].into_iter().chain(after).map(|inst| everything(Site::Before(inst))),
                    );
                }
                points.extend(
                    edges()
                        .filter(|&(from, _)| {
                            function.op(function.terminator(from)).callee().is_some()
                        })
                        .map(on_edge),
                );
            }
            Policy::Loops => {
                self.loops.compute(function, &analysis.cfg);
                points.extend(
                    edges()
                        .filter(|&(from, to)| {
                            self.loops.innermost(from) != self.loops.innermost(to)
                        })
                        .map(on_edge),
                );
            }
            Policy::HotCold => {
                self.count_blocks(survey);
                let hottest = self.block_counts.iter().copied().max().unwrap_or(0);
                let is_cold = |block: Block| {
                    self.block_counts[block.index()].saturating_mul(COLD_RATIO) <= hottest
                };
                points.extend(
                    edges().filter(|&(from, to)| is_cold(from) != is_cold(to)).map(on_edge),
                );
            }
            Policy::Random => choose_at_random(survey, points),
        }
    }

    fn count_blocks(&mut self, survey: &Survey) {
        let function = survey.function;
        self.block_counts.clear();
        self.block_counts
            .extend(function.blocks().map(|block| u64::from(!function.is_cold(block))));
        if self.block_counts.contains(&0) {
            return;
        }
        self.block_counts.fill(0);
        for (target, count) in function.targets.iter().zip(survey.edge_counts) {
            self.block_counts[target.index()] += count;
        }
        self.block_counts[0] =
            survey.edge_counts.iter().take(function.edges(Function::ENTRY).end).sum();
    }
}

fn choose_at_random(survey: &Survey, points: &mut Vec<Point>) {
    let &Survey { func, function, analysis, seed, .. } = survey;
    let mut dice = Dice::new(seed).fork(func.raw().into());
    let (edge_odds, inst_odds) = (dice.pick(&[1, 2, 4]), dice.pick(&[4, 10, 30]));
    for block in analysis.cfg.layout() {
        let mut full_splits = 0;
        for inst in function.insts(block).filter(|&inst| inst != Function::PROLOGUE) {
            if dice.one_in(inst_odds) {
                let read = function.uses(inst).iter().map(|read| read.var);
                let candidates = analysis.liveness.live_in(block).iter().copied().chain(read);
                // One past the last candidate stands for every variable.
                let var = candidates.clone().nth(dice.below(candidates.count() + 1));
                full_splits += usize::from(var.is_none());
                if var.is_some() || full_splits <= FULL_SPLITS_IN_A_BLOCK {
                    points.push(Point { func, site: Site::Before(inst), var });
                }
            }
        }
        for &to in function.successors(block) {
            let site = Site::Edge { from: Some(block), to };
            if !dice.one_in(edge_odds) {
            } else if dice.one_in(3) {
                points.push(Point { func, site, var: None });
            } else {
                let chosen = analysis.liveness.live_in(to).iter().filter(|_| dice.one_in(2));
                points.extend(chosen.map(|&var| Point { func, site, var: Some(var) }));
            }
        }
    }
}
