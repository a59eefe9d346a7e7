//! The graphs of an explanation, for Graphviz.

use super::parts::Parts;
use super::{Explanation, FunctionView};
use std::fmt::Write;

/// A node shows this much of its block, which keeps its label within what Graphviz reads.
const LINES: usize = 60;
const WIDTH: usize = 80;

/// Graphviz reads character entities in labels, as well as backslashes.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

impl Explanation<'_> {
    /// For each function, the control flow after splitting, and then the interference graph.
    pub fn dot(&self) -> String {
        let mut dot = String::new();
        for function in &self.functions {
            function.write_flow(&mut dot);
            function.write_interference(&mut dot);
        }
        dot
    }
}

impl FunctionView<'_> {
    fn write_flow(&self, dot: &mut String) {
        let Parts { split, split_analysis, .. } = self.parts;
        _ = writeln!(dot, "digraph \"control flow of @{}\" {{", escaped(&self.name));
        dot.push_str("  node [shape=box, fontname=monospace];\n");
        for block in split_analysis.cfg.layout() {
            let lines = self.block_text(block, LINES, WIDTH).into_iter();
            let text: String = lines.map(|line| escaped(&line.to_string()) + "\\l").collect();
            let style = if split.block_origin(block).is_none() { ", style=dashed" } else { "" };
            let name = escaped(&split.block_name(block));
            _ = writeln!(dot, "  {block} [label=\"{name}\\n{text}\"{style}];");
            split.successors(block).iter().for_each(|to| _ = writeln!(dot, "  {block} -> {to};"));
        }
        dot.push_str("}\n");
    }

    fn write_interference(&self, dot: &mut String) {
        let name = escaped(&self.name);
        let Some(graph) = &self.interference else {
            _ = writeln!(dot, "// The interference graph of @{name} is left out for its size.");
            return;
        };
        _ = writeln!(dot, "graph \"interference in @{name}\" {{");
        for (word, node) in graph.nodes.iter().zip(0..) {
            _ = writeln!(dot, "  v{node} [label=\"{}\"];", escaped(&word.text));
            graph.edges_from(node).for_each(|(a, b)| _ = writeln!(dot, "  v{a} -- v{b};"));
        }
        let coalesced = self.parts.workings.coalesced.get(self.parts.func.index());
        for pair in coalesced.into_iter().flatten().flat_map(|set| set.windows(2)) {
            _ = writeln!(dot, "  {} -- {} [style=dashed];", pair[0], pair[1]);
        }
        dot.push_str("}\n");
    }
}
