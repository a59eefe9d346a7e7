//! Lays a directed graph out in layers, top to bottom.
//!
//! An edge that skips layers, or goes back up, gets a narrow node in each layer that it passes, so
//! that it crosses no box. Each layer is then put as near as it can be to what it hangs from.

/// The most nodes that edges may add.
const MOST_BENDS: usize = 20_000;
const ROW_GAP: f32 = 34.0;
const COLUMN_GAP: f32 = 18.0;
/// Room for the turns of back edges.
const MARGIN: f32 = 4.0;

#[derive(Clone, Default)]
pub struct Node {
    pub width: f32,
    pub height: f32,
    /// The middle of its top side.
    pub x: f32,
    pub y: f32,
    layer: usize,
    /// The nodes of the layer above that it would like to be under, each with an offset.
    anchors: Vec<(usize, f32)>,
    /// For the turn of a back edge: the node of the same layer that it stays next to.
    beside: Option<usize>,
}

pub struct Layout {
    pub nodes: Vec<Node>,
    /// SVG path data for each edge.
    pub paths: Vec<String>,
    pub width: f32,
    pub height: f32,
}

/// Nodes are numbered so that only back edges go to a lower or equal number, and edges are sorted
/// by where they start. `None` if the drawing would be too large.
pub fn lay_out(sizes: &[(f32, f32)], edges: &[(usize, usize)]) -> Option<Layout> {
    let node = |&(width, height): &(f32, f32)| Node { width, height, ..Node::default() };
    let mut nodes: Vec<Node> = sizes.iter().map(node).collect();
    for &(from, to) in edges.iter().filter(|edge| edge.0 < edge.1) {
        nodes[to].layer = nodes[to].layer.max(nodes[from].layer + 1);
    }
    let span = |&(from, to): &(usize, usize)| nodes[from].layer.abs_diff(nodes[to].layer);
    if edges.iter().map(span).sum::<usize>() > MOST_BENDS {
        return None;
    }
    // The small offsets keep a block's successors in their order.
    let numbered = edges.iter().zip(0u16..);
    let bends: Vec<_> = numbered
        .map(|(&edge, order)| add_bends(&mut nodes, edge, f32::from(order) / 256.0))
        .collect();
    let mut layers = vec![Vec::new(); nodes.iter().map(|node| node.layer + 1).max()?];
    nodes.iter().enumerate().for_each(|(id, node)| layers[node.layer].push(id));
    let (mut y, mut bottoms) = (MARGIN, Vec::new());
    for layer in &mut layers {
        place(&mut nodes, layer);
        layer.iter().for_each(|&id| nodes[id].y = y);
        y += layer.iter().map(|&id| nodes[id].height).fold(0.0, f32::max);
        bottoms.push(y);
        y += ROW_GAP;
    }
    let left = nodes.iter().map(|it| it.x - it.width / 2.0).fold(f32::MAX, f32::min) - MARGIN;
    nodes.iter_mut().for_each(|node| node.x = (node.x - left).round());
    let width = nodes.iter().map(|it| it.x + it.width / 2.0).fold(0.0, f32::max) + MARGIN;
    let paths = edges.iter().zip(bends).map(|(&edge, bends)| path(&nodes, &bottoms, edge, &bends));
    Some(Layout { paths: paths.collect(), nodes, width: width.ceil(), height: y - ROW_GAP / 3.0 })
}

/// Returns the edge's own nodes, from the top down.
fn add_bends(nodes: &mut Vec<Node>, (from, to): (usize, usize), offset: f32) -> Vec<usize> {
    let (first, is_back) = (nodes.len(), to <= from);
    let layers = match is_back {
        true => nodes[to].layer..nodes[from].layer + 1,
        false => nodes[from].layer + 1..nodes[to].layer,
    };
    let mut above = (!is_back).then_some((from, offset));
    for layer in layers {
        let (anchors, beside) = (above.into_iter().collect(), above.is_none().then_some(to));
        nodes.push(Node { layer, anchors, beside, ..Node::default() });
        above = Some((nodes.len() - 1, 0.0));
    }
    if !is_back {
        nodes[to].anchors.extend(above);
    }
    (first..nodes.len()).collect()
}

/// Orders a layer by where its nodes want to be, and centres each crowd on its members' wishes.
fn place(nodes: &mut [Node], layer: &mut [usize]) {
    for &id in &*layer {
        let Node { anchors, beside, .. } = &nodes[id];
        let sum: f32 = anchors.iter().map(|&(anchor, offset)| nodes[anchor].x + offset).sum();
        nodes[id].x = match *beside {
            Some(other) => nodes[other].x + nodes[other].width / 2.0 + COLUMN_GAP,
            None => sum / anchors.len().max(1) as f32,
        };
    }
    layer.sort_by(|&a, &b| nodes[a].x.total_cmp(&nodes[b].x));
    // Packed tightly, each node is `shift` from its wish. Neighbours that push each other share one.
    let (mut edge, mut crowds) = (0.0, Vec::<(f32, usize)>::new());
    for &id in &*layer {
        let packed = edge + nodes[id].width / 2.0;
        edge += nodes[id].width + COLUMN_GAP;
        let (mut shifts, mut count) = (nodes[id].x - packed, 1);
        while let Some(left) = crowds.pop_if(|it| it.0 / it.1 as f32 > shifts / count as f32) {
            (shifts, count) = (shifts + left.0, count + left.1);
        }
        crowds.push((shifts, count));
        nodes[id].x = packed;
    }
    let shifts = crowds.iter().flat_map(|&(sum, count)| vec![sum / count as f32; count]);
    layer.iter().zip(shifts).for_each(|(&id, shift)| nodes[id].x += shift);
}

fn path(nodes: &[Node], bottoms: &[f32], (from, to): (usize, usize), bends: &[usize]) -> String {
    // An edge meets a box on the side that it comes from, so that edges fan out.
    let port = |node: &Node, towards: Option<&usize>, other: usize| {
        let reach = node.width * 0.35;
        (node.x + ((nodes[*towards.unwrap_or(&other)].x - node.x) * 0.4).clamp(-reach, reach))
            .round()
    };
    let is_back = to <= from;
    let bends: Vec<usize> =
        if is_back { bends.iter().rev().copied().collect() } else { bends.into() };
    let (start, end) = (&nodes[from], &nodes[to]);
    let (mut x, mut y) = (port(start, bends.first(), to), bottoms[start.layer]);
    let mut data = format!("M{x} {}V{y}", start.y + start.height);
    // Each stop: where the edge enters it, and where it leaves.
    let stops = bends.iter().map(|&id| match (&nodes[id], is_back) {
        (bend, true) => (bend.x, bottoms[bend.layer], bend.y),
        (bend, false) => (bend.x, bend.y, bottoms[bend.layer]),
    });
    let mut leaving = ROW_GAP / 2.0;
    let last = (port(end, bends.last(), from), end.y - 1.0, end.y - 1.0);
    for (next_x, enter, leave) in stops.chain([last]) {
        let direction = if leave < enter { -ROW_GAP / 2.0 } else { ROW_GAP / 2.0 };
        let stretch = if direction == leaving { 1.0 } else { 1.5 };
        let (first, second) = (y + leaving * stretch, enter - direction * stretch);
        data += &format!("C{x} {first} {next_x} {second} {next_x} {enter}");
        if leave != enter {
            data += &format!("V{leave}");
        }
        (x, y, leaving) = (next_x, leave, direction);
    }
    data
}
