//! The control-flow graph of a split function, with its adapter blocks.

use super::drawing::{CHARACTER, hue, left_out};
use super::layers::{Node, lay_out};
use crate::ir::Block;
use crate::report::explain::FunctionView;
use crate::report::explain::parts::Parts;
use crate::report::explain::phrase::Phrase;
use crate::report::explain::renaming::lanes;
use maud::{Markup, html};
use rustc_hash::FxHashSet;

const MOST_BLOCKS: usize = 500;
const MOST_EDGES: usize = 1500;
/// A graph with more blocks than this shows less of each.
const FEW_BLOCKS: usize = 16;
const LINE: f32 = 16.0;
const PADDING: f32 = 8.0;

pub fn draw(view: &FunctionView) -> Markup {
    let Parts { split, split_analysis, .. } = view.parts;
    let blocks: Vec<Block> = split_analysis.cfg.postorder.iter().rev().copied().collect();
    let too_large = || {
        left_out(format!(
            "a graph of {} blocks and {} edges; `--dot` has it",
            blocks.len(),
            split.targets.len()
        ))
    };
    if blocks.len() > MOST_BLOCKS || split.targets.len() > MOST_EDGES {
        return too_large();
    }
    let mut numbers = vec![0; split.block_count()];
    blocks.iter().enumerate().for_each(|(number, block)| numbers[block.index()] = number);
    let edges: Vec<(Block, Block)> = blocks
        .iter()
        .flat_map(|&from| split.successors(from).iter().map(move |&to| (from, to)))
        .collect();
    let (most, width) = if blocks.len() <= FEW_BLOCKS { (14, 48) } else { (5, 26) };
    let text = |&block: &Block| {
        let title = Phrase::plain(split.block_name(block)).clipped(width);
        [title].into_iter().chain(view.block_text(block, most, width)).collect()
    };
    let texts: Vec<Vec<Phrase>> = blocks.iter().map(text).collect();
    let size = |lines: &Vec<Phrase>| {
        let characters = lines.iter().map(Phrase::width).max().unwrap_or(0) as f32;
        ((characters * CHARACTER / 2.0 + PADDING).ceil() * 2.0, lines.len() as f32 * LINE + PADDING)
    };
    let numbered: Vec<_> =
        edges.iter().map(|it| (numbers[it.0.index()], numbers[it.1.index()])).collect();
    let Some(layout) = lay_out(&texts.iter().map(size).collect::<Vec<_>>(), &numbered) else {
        return too_large();
    };
    let (guilty_blocks, guilty_edges) = guilty_path(view.parts);
    html! {
        div.scroll { svg.flow width=(layout.width) height=(layout.height.ceil()) {
            defs { marker #arrow viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8"
                markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L8 4L0 8z" {} } }
            @for (edge, path) in edges.iter().zip(&layout.paths) {
                path.edge.guilty[guilty_edges.contains(edge)] d=(path) {}
            }
            @for ((&block, lines), node) in blocks.iter().zip(&texts).zip(&layout.nodes) {
                g.block.adapter[split.block_origin(block).is_none()].guilty[guilty_blocks.contains(&block)] {
                    (text_box(node, lines))
                }
            }
        } }
    }
}

fn text_box(node: &Node, lines: &[Phrase]) -> Markup {
    let left = node.x - node.width / 2.0;
    html! {
        rect x=(left) y=(node.y) width=(node.width) height=(node.height) rx="6" {}
        @for (line, row) in lines.iter().zip(1u8..) {
            text x=(left + PADDING) y=(node.y + f32::from(row) * LINE) {
                @for word in &line.0 {
                    @match word.var {
                        Some(var) => tspan class=(hue(var)) data-v=(var.raw()) { (word.text) },
                        None => (word.text),
                    }
                }
            }
        }
    }
}

/// The blocks and edges of the split function that lie on the path to a wrong read.
fn guilty_path(parts: Parts) -> (FxHashSet<Block>, FxHashSet<(Block, Block)>) {
    let (mut blocks, mut edges) = (FxHashSet::default(), FxHashSet::default());
    let (split, Some(guilt)) = (parts.split, parts.guilt()) else { return (blocks, edges) };
    let is_guilty =
        |&block: &Block| split.block_origin(block).is_some_and(|it| guilt.blocks.contains(&it));
    blocks.extend(split.blocks().filter(is_guilty));
    for lane in lanes(split) {
        if lane.to.is_some_and(|to| guilt.edges.contains(&(lane.from, to))) {
            edges.insert((lane.block, split.successors(lane.block)[lane.successor]));
            edges.extend(lane.adapters.iter().map(|&it| (it, split.successors(it)[0])));
            blocks.extend(lane.adapters);
        }
    }
    (blocks, edges)
}
