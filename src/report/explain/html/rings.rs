//! An interference graph, with each of its connected parts on a ring of its own.

use super::drawing::{CELL_WIDTH, CHARACTER, hue, left_out};
use crate::report::explain::interference::Graph;
use crate::report::explain::phrase::Phrase;
use crate::spelling::counted;
use maud::{Markup, html};
use std::f32::consts::TAU;

const MOST_RING_NODES: usize = 200;
/// Over all rings of one function.
const MOST_EDGES: usize = 12_000;
const LABEL_WIDTH: usize = 20;
/// The labels of a larger ring point outwards, as spokes do.
const LEVEL_LABELS: usize = 12;

pub fn draw(graph: &Graph) -> Markup {
    let (alone, joined): (Vec<_>, Vec<_>) = parts(graph).into_iter().partition(|it| it.len() == 1);
    let mut room = MOST_EDGES;
    let (drawn, large): (Vec<_>, Vec<_>) = joined.into_iter().partition(|part| {
        let edges = part.iter().flat_map(|&node| graph.edges_from(node)).count();
        let fits = part.len() <= MOST_RING_NODES && edges <= room;
        room -= if fits { edges } else { 0 };
        fits
    });
    html! {
        div.rings.scroll { @for part in &drawn { (ring(graph, part)) } }
        @if !alone.is_empty() {
            p.quiet {
                "No interference: "
                code { (Phrase::list(&graph.words(&alone.concat()), " ").clipped(CELL_WIDTH)) }
            }
        }
        @if !large.is_empty() {
            (left_out(format!("{} of the graph; `--dot` has all", counted(large.concat().len(), "name"))))
        }
    }
}

/// The connected parts, each in ascending order.
fn parts(graph: &Graph) -> Vec<Vec<u32>> {
    let (mut parts, mut is_seen) = (Vec::new(), vec![false; graph.nodes.len()]);
    for first in 0..graph.nodes.len() as u32 {
        let (mut part, mut pending) = (Vec::new(), vec![first]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_seen[node as usize], true) {
                part.push(node);
                pending.extend(&graph.neighbours[node as usize]);
            }
        }
        part.sort_unstable();
        parts.extend(Some(part).filter(|part| !part.is_empty()));
    }
    parts
}

fn ring(graph: &Graph, part: &[u32]) -> Markup {
    let label = |&node: &u32| Phrase(graph.words(&[node])).clipped(LABEL_WIDTH);
    let labels: Vec<Phrase> = part.iter().map(label).collect();
    let reach = labels.iter().map(Phrase::width).max().unwrap_or(0) as f32 * CHARACTER + 14.0;
    let is_level = part.len() <= LEVEL_LABELS;
    let count = part.len() as f32;
    let radius = if is_level { 16.0 + 5.0 * count } else { (count * 15.0 / TAU).max(60.0) };
    let angle = |position: usize| TAU * (position as f32 + 0.5) / count - TAU / 4.0;
    let point = |node: u32| {
        let (sin, cos) = angle(part.partition_point(|&other| other < node)).sin_cos();
        ((radius * cos).round(), (radius * sin).round())
    };
    let (half_width, half_height) =
        ((radius + reach).ceil(), (radius + if is_level { 16.0 } else { reach }).ceil());
    let var = |node: u32| graph.nodes[node as usize].var;
    let number = |node: u32| var(node).map(|var| var.raw().to_string()).unwrap_or_default();
    html! {
        svg width=(2.0 * half_width) height=(2.0 * half_height) {
            g transform={ "translate(" (half_width) " " (half_height) ")" } {
                @for (a, b) in part.iter().flat_map(|&node| graph.edges_from(node)) {
                    @let ((x1, y1), (x2, y2)) = (point(a), point(b));
                    path d={ "M" (x1) " " (y1) "L" (x2) " " (y2) } data-v={ (number(a)) " " (number(b)) } {}
                }
                @for (position, (&node, label)) in part.iter().zip(&labels).enumerate() {
                    @let ((x, y), degrees) = (point(node), angle(position).to_degrees().round());
                    @let is_left = degrees > 90.0;
                    @let turn = if is_level { 0.0 } else { degrees - if is_left { 180.0 } else { 0.0 } };
                    g class=[var(node).map(hue)] data-v=(number(node))
                        transform={ "translate(" (x) " " (y) ")rotate(" (turn) ")" } {
                        circle r="5" {}
                        text x=(if is_left { -9 } else { 9 }) y="4"
                            text-anchor=[is_left.then_some("end")] { (label.to_string()) }
                    }
                }
            }
        }
    }
}
