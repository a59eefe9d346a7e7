//! The tables and the block texts that the text, the DOT and the page have in common.

use super::FunctionView;
use super::liveness::Set;
use super::parts::Parts;
use super::phrase::{Phrase, Word};
use super::renaming::{ParallelCopy, Renaming};
use crate::ir::{Block, Op};

pub struct Grid<'a> {
    pub title: &'static str,
    pub headings: &'static [&'static str],
    /// Made on demand, since the page shows only so many.
    pub rows: Box<dyn Iterator<Item = Vec<Phrase<'a>>> + 'a>,
}

impl<'a> ParallelCopy<'a> {
    fn phrase(&self) -> Phrase<'a> {
        Phrase::list(&self.destinations, ", ").then(" ← ", Phrase::list(&self.sources, ", "))
    }
}

impl Renaming<'_> {
    pub(super) fn grids(&self) -> Vec<Grid<'_>> {
        let renames = self.renames.iter().map(|block| {
            let pairs = block.names.iter().flat_map(|it| {
                [Word::plain("  "), it.variable.clone(), Word::plain("→"), it.name.clone()]
            });
            vec![Phrase::plain(&*block.block), Phrase(pairs.skip(1).collect())]
        });
        let is_counted = self.edge_copies.iter().any(|it| it.taken.is_some());
        let on_edges = self.edge_copies.iter().map(|it| {
            let place = [format!("{}→{}", it.from, it.to), it.adapter.to_string()];
            let cells = place.into_iter().chain(it.taken.map(|count| count.to_string()));
            cells.map(Phrase::plain).chain([it.copy.phrase()]).collect()
        });
        let in_blocks = self
            .block_copies
            .iter()
            .map(|it| vec![Phrase::plain(format!("{}+{}", it.block, it.before)), it.copy.phrase()]);
        let headings: &[_] = match is_counted {
            true => &["edge", "adapter", "taken", "copy"],
            false => &["edge", "adapter", "copy"],
        };
        let mut grids = vec![
            Grid { title: "rename table", headings: &["block", "names"], rows: Box::new(renames) },
            Grid { title: "edge-copy table", headings, rows: Box::new(on_edges) },
        ];
        if !self.block_copies.is_empty() {
            let rows = Box::new(in_blocks);
            grids.push(Grid { title: "copies within blocks", headings: &["point", "copy"], rows });
        }
        grids
    }
}

impl<'a> FunctionView<'a> {
    pub fn liveness_grid(&self) -> Grid<'_> {
        let rows = self.liveness.iter().flat_map(|block| {
            block.instructions.iter().enumerate().map(|(position, row)| {
                let seen = |set: Option<_>| set.map_or(Phrase::plain("(not run)"), Set::phrase);
                vec![
                    Phrase::plain(if position == 0 { &*block.block } else { "" }),
                    row.text.clone(),
                    Phrase::list(&row.uses, " "),
                    Phrase::list(&row.defs, " "),
                    row.live_in.phrase(),
                    row.live_out.phrase(),
                    seen(row.observed_in.as_ref()),
                    seen(row.observed_out.as_ref()),
                ]
            })
        });
        let headings =
            &["block", "instruction", "use", "def", "in", "out", "observed in", "observed out"];
        Grid { title: "liveness", headings, rows: Box::new(rows) }
    }

    pub fn interference_grid(&self) -> Option<Grid<'_>> {
        let graph = self.interference.as_ref()?;
        let rows = graph.nodes.iter().zip(&graph.neighbours).map(|(node, neighbours)| {
            vec![Phrase(vec![node.clone()]), Phrase::list(&graph.words(neighbours), " ")]
        });
        let headings = &["name", "interferes with"];
        Some(Grid { title: "interference", headings, rows: Box::new(rows) })
    }

    pub fn coalesced_grid(&self) -> Option<Grid<'_>> {
        let rows = self.coalesced.as_ref()?.iter().map(|set| vec![Phrase::list(set, " ")]);
        Some(Grid { title: "coalesced", headings: &[], rows: Box::new(rows) })
    }

    /// A block of the split function in at most `most` lines. An adapter's copy has a line for
    /// each value, and its jump has none.
    pub fn block_text(&self, block: Block, most: usize, width: usize) -> Vec<Phrase<'a>> {
        let Parts { func, split, .. } = self.parts;
        let is_adapter = split.block_origin(block).is_none();
        let lines = split.insts(block).flat_map(|inst| {
            let count = match split.op(inst) {
                Op::Copy if is_adapter => split.defs(inst).len(),
                Op::Jump if is_adapter => 0,
                _ => 1,
            };
            (0..count).map(move |position| (inst, position))
        });
        let line = |(inst, position): (_, usize)| match split.op(inst) {
            Op::Copy if is_adapter => {
                let [to, from] = [split.defs(inst), split.uses(inst)]
                    .map(|operands| self.renaming.word(operands[position].var));
                Phrase::list(&[to, from], " ← ")
            }
            _ => Phrase::inst(self.parts.printer(split), (func, block, inst), |name| {
                self.renaming.stands_for(name)
            }),
        };
        let total = lines.clone().count();
        let shown = if total > most { most - 1 } else { total };
        let rest = (shown < total).then(|| Phrase::plain(format!("… {} more", total - shown)));
        lines.take(shown).map(|it| line(it).clipped(width)).chain(rest).collect()
    }
}
