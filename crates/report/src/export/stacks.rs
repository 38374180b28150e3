//! Folded stacks, and the bound on the formats that spell out every stack.

use super::put;
use crate::analysis::{CallTree, Node, SMALLER_CALLS};
use crate::{Error, Layout, Profile, Rendered, Result};
use abacist_launch::{grouped, printable};

/// Such a file grows with the square of the tree's depth, so its size is held to about this unless the user asks.
const USUAL_BYTES: u64 = 64 << 20;
const MOST_BYTES: u64 = 2 << 30;

/// The tree to write, and the notes to give with it. A frame takes `frame_bytes` in each stack that holds it.
pub fn bounded(
    profile: &Profile,
    tree: &CallTree,
    layout: &Layout,
    frame_bytes: impl Fn(&Node) -> u64,
) -> Result<(CallTree, Vec<String>)> {
    let metric = profile.metric;
    let floor_for = |budget| {
        let mut path: Vec<u64> = Vec::new();
        tree.floor_for(metric, budget, |node| {
            path.truncate(node.depth as usize);
            path.push(path.last().unwrap_or(&0) + frame_bytes(node));
            path[node.depth as usize]
        })
    };
    let floor = match layout.floor(tree.total(metric)) {
        Some(floor) if floor < floor_for(MOST_BYTES) => {
            return Err(Error::TooLarge { what: "the stacks would take over 2 GiB", cure: "raise --min-share" });
        }
        Some(floor) => floor,
        None => floor_for(USUAL_BYTES),
    };
    let (pruned, mut notes) = (tree.pruned(|inclusive| inclusive[metric] >= floor), profile.notes());
    let folded = pruned.nodes.iter().zip(pruned.own.column(metric)).filter(|(node, _)| node.function.is_none());
    if let cost @ 1.. = folded.map(|(_, cost)| cost).sum() {
        let (floor, share) = (grouped(floor), Profile::share(cost, tree.total(metric)));
        notes.push(format!("Calls that cost under {floor} are {SMALLER_CALLS}, {share:.1}% in all; --all keeps them."));
    }
    Ok((pruned, notes))
}

/// A line of `outermost;…;innermost cost` for each stack.
pub fn folded(profile: &Profile, layout: &Layout) -> Result<Rendered> {
    let (tree, notes) = bounded(profile, profile.tree()?, layout, |node| profile.node_name(node).len() as u64 + 1)?;
    // The format has no escapes.
    let names = profile.catalog.functions.map(|function| printable(&function.name).replace(';', ":"));
    let (mut out, mut stack, mut ends) = (String::new(), String::new(), Vec::new());
    for (node, cost) in tree.nodes.iter().zip(tree.own.column(profile.metric)) {
        ends.truncate(node.depth as usize);
        stack.truncate(ends.last().copied().unwrap_or(0));
        stack.extend([if ends.is_empty() { "" } else { ";" }, node.function.map_or(SMALLER_CALLS, |id| &names[id])]);
        ends.push(stack.len());
        if cost > 0 {
            put!(out, "{stack} {cost}");
        }
    }
    Ok(Rendered { bytes: out.into(), notes })
}
