//! The differential flame graph. Each stack is as wide as the larger of its two costs, so what has gone still shows.
//! A frame's colour is the change of all below it, so a regression is red from the root to its cause.

use super::CAVEATS;
use crate::change::Change;
use crate::comparison::Comparison;
use crate::gate::Verdict;
use abacist_report::{FlameGraph, Frame, Layout, fit};
use foldhash::HashMap;
use std::cmp::Reverse;

const UNCHANGED: [f64; 3] = [228.0, 228.0, 228.0];
const GREW: [f64; 3] = [250.0, 90.0, 70.0];
const SHRANK: [f64; 3] = [80.0, 150.0, 250.0];

#[derive(Default)]
struct Node<'a> {
    name: &'a str,
    parent: usize,
    children: Vec<usize>,
    own: Change,
    inclusive: Change,
    width: u64,
}

/// The stacks of both recordings. Node 0 is above the roots, and a parent comes before its children.
struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    places: HashMap<(usize, &'a str, &'a str), usize>,
}

impl<'a> Tree<'a> {
    fn new(comparison: &Comparison<'a>) -> Self {
        let mut tree = Self { nodes: vec![Node::default()], places: HashMap::default() };
        if comparison.metrics[comparison.shown].is_in_trees {
            (0..2).for_each(|side| tree.add_stacks(comparison, side));
        } else {
            tree.add_objects(comparison);
        }
        let nodes = &mut tree.nodes;
        nodes.iter_mut().for_each(|node| (node.inclusive, node.width) = (node.own, node.own.0[0].max(node.own.0[1])));
        for index in (1..nodes.len()).rev() {
            let Node { parent, inclusive, width, .. } = nodes[index];
            nodes[parent].inclusive = Change([0, 1].map(|side| nodes[parent].inclusive.0[side] + inclusive.0[side]));
            nodes[parent].width += width;
        }
        tree
    }

    fn add_stacks(&mut self, comparison: &Comparison<'a>, side: usize) {
        let profile = &comparison.profiles[side];
        let (stacks, mut path) = (profile.any_tree(), vec![0]);
        for (node, cost) in stacks.nodes.iter().zip(stacks.own.column(profile.metric)) {
            path.truncate(node.depth as usize + 1);
            let object = node.function.map_or("", |function| profile.object_path(function));
            let place = self.child(path[node.depth as usize], profile.node_name(node), object);
            self.nodes[place].own.0[side] += cost;
            path.push(place);
        }
    }

    /// Without stacks, each function stands below its object.
    fn add_objects(&mut self, comparison: &Comparison<'a>) {
        for row in &comparison.rows {
            let object = self.child(0, fit::file_name(row.object), row.object);
            let place = self.child(object, row.name, row.object);
            self.nodes[place].own = row.own[comparison.shown];
        }
    }

    fn child(&mut self, parent: usize, name: &'a str, object: &'a str) -> usize {
        *self.places.entry((parent, name, object)).or_insert_with(|| {
            let place = self.nodes.len();
            self.nodes[parent].children.push(place);
            self.nodes.push(Node { name, parent, ..Node::default() });
            place
        })
    }
}

pub fn flamegraph(comparison: &Comparison, _: &Verdict, layout: &Layout) -> String {
    let (nodes, metric) = (Tree::new(comparison).nodes, comparison.shown_metric());
    let (whole, floor) = (&nodes[0], FlameGraph::floor(layout, nodes[0].width));
    let largest = nodes.iter().map(|node| node.inclusive.amount().abs()).max().unwrap_or(0);
    // A narrow frame stays if it holds much of the change. No more than a hundred can at each depth.
    let moved: u64 = nodes.iter().map(|node| node.own.amount().unsigned_abs()).sum();
    let is_shown = |node: &Node| node.width >= floor || node.inclusive.amount().unsigned_abs() > moved / 100;

    let (mut frames, mut waiting) = (Vec::new(), vec![(whole, 0)]);
    while let Some((node, depth)) = waiting.pop() {
        let mut children: Vec<&Node> =
            node.children.iter().map(|&child| &nodes[child]).filter(|it| is_shown(it)).collect();
        children.sort_by_key(|child| (child.width, Reverse(child.name)));
        waiting.extend(children.into_iter().map(|child| (child, depth + 1)));
        frames.push(Frame {
            name: if depth == 0 { "all" } else { node.name },
            depth,
            width: node.width,
            fill: colour(node.inclusive.amount(), largest),
            figures: format!(
                "{} {}, {}; own {}",
                node.inclusive.ends_text(),
                metric.name,
                node.inclusive.text(),
                node.own.amount_text()
            ),
        });
    }
    let caveats = comparison.caveats.iter().map(|caveat| format!("{CAVEATS}: {}", caveat.text));
    let warning = if comparison.caveats.is_empty() { String::new() } else { format!(" {CAVEATS}.") };
    let (ends, change) = (whole.inclusive.ends_text(), whole.inclusive.text());
    let subtitle = format!("{ends} {}, {}: {change}. Red grew, blue shrank.{warning}", metric.name, metric.kind);
    let notes = caveats.chain(comparison.notes()).collect();
    FlameGraph { title: comparison.title(), subtitle, notes, total: whole.width, frames }.svg()
}

/// By the square root, so that lesser changes still show.
fn colour(amount: i64, largest: i64) -> String {
    let (full, strength) =
        (if amount > 0 { GREW } else { SHRANK }, (amount.abs() as f64 / largest.max(1) as f64).sqrt());
    let [red, green, blue] = [0, 1, 2].map(|it| (UNCHANGED[it] + (full[it] - UNCHANGED[it]) * strength) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
