//! Who called whom: by function, and by context.

use super::{CallsColumn, Sheet, more, widest};
use crate::analysis::{Arc, Node};
use crate::{Layout, Profile, Result};
use abacist_launch::grouped;
use abacist_recording::{FunctionId, Id};
use std::cmp::Reverse;

const DEFAULT_FUNCTIONS: usize = 15;
const DEFAULT_NEIGHBOURS: usize = 8;
const DEFAULT_MIN_SHARE: f64 = 1.0;
/// Branches that are nested deeper scroll the tree to the left.
const DEEPEST_INDENT: usize = 8;

/// Each function between its callers and its callees.
pub fn graph(profile: &Profile, layout: &Layout) -> Result<String> {
    profile.require_tree()?;
    let (graph, metric, mut sheet) = (profile.graph(), profile.metric, Sheet::new(profile, layout));
    let mut functions = graph.largest(metric, usize::MAX, |function| profile.is_chosen(function));
    let left_out = functions.split_off(layout.rows(DEFAULT_FUNCTIONS).min(functions.len())).len();
    let most_neighbours = if layout.all || profile.narrows_functions() { usize::MAX } else { DEFAULT_NEIGHBOURS };
    let (callers, callees) = (graph.arcs_by(|arc| arc.callee), graph.arcs_by(|arc| arc.caller));
    let columns = widest([sheet.total], "inclusive");
    let calls_of = |arcs: &[usize]| arcs.iter().map(|&arc| graph.arcs[arc].calls).sum::<u64>();
    let calls = CallsColumn::new(profile, functions.iter().flat_map(|&f| [graph.calls[f], calls_of(&callees[f])]));

    let neighbours = |sheet: &mut Sheet, arcs: &[usize], (sign, noun), end: fn(&Arc) -> FunctionId| {
        let mut arcs = arcs.to_vec();
        arcs.sort_by_key(|&arc| Reverse((graph.through[arc][metric], graph.arcs[arc].calls)));
        let (shown, rest) = arcs.split_at(most_neighbours.min(arcs.len()));
        for &arc in shown {
            let figures = sheet.cost(graph.through[arc][metric], columns) + &calls.figure(graph.arcs[arc].calls);
            sheet.named_line(&format!("{figures}    {sign} "), profile.name(end(&graph.arcs[arc])), "");
        }
        if !rest.is_empty() {
            let blank = " ".repeat(sheet.cost(0, columns).len());
            sheet.line(&format!("{blank}{}    {sign} {}", calls.figure(calls_of(rest)), more(rest.len(), noun)));
        }
    };
    sheet.section(&format!(
        "{}{}  function (← caller, → callee)",
        Sheet::cost_heading("inclusive", columns),
        calls.text("calls")
    ));
    for function in functions {
        sheet.line("");
        neighbours(&mut sheet, &callers[function], ('←', "caller"), |arc| arc.caller);
        let figures =
            sheet.cost(graph.inclusive[function.index()][metric], columns) + &calls.figure(graph.calls[function]);
        sheet.named_line(&format!("{figures}  "), profile.name(function), "");
        sheet.line(&format!("{}{}    (own)", sheet.cost(graph.own[function.index()][metric], columns), calls.text("")));
        neighbours(&mut sheet, &callees[function], ('→', "callee"), |arc| arc.callee);
    }
    if left_out > 0 {
        sheet.section(&format!("  {}", more(left_out, "function")));
    }
    Ok(sheet.finish([]))
}

/// The contexts from the top down. An only child goes below its parent, so that long chains take no width.
pub fn tree(profile: &Profile, layout: &Layout) -> Result<String> {
    let (tree, metric, mut sheet) = (profile.tree()?, profile.metric, Sheet::new(profile, layout));
    let floor = layout.floor(tree.total(metric)).unwrap_or(Layout::part(tree.total(metric), DEFAULT_MIN_SHARE));
    // All that is below a small node is small too.
    let shown: Vec<usize> = (0..tree.nodes.len()).filter(|&index| tree.inclusive[index][metric] >= floor).collect();
    let nodes: Vec<Node> = shown.iter().map(|&index| tree.nodes[index]).collect();
    let columns = widest(tree.inclusive.column(metric), "inclusive");
    let calls = CallsColumn::new(profile, nodes.iter().map(|node| node.calls));
    sheet.section(&format!("{}     own{}  function", Sheet::cost_heading("inclusive", columns), calls.text("calls")));

    // For each level of indentation whether a sibling is still to come, and how many levels each depth has.
    let (mut continues, mut levels): (Vec<bool>, Vec<usize>) = (Vec::new(), Vec::new());
    for ((&index, node), (is_first, is_last)) in shown.iter().zip(&nodes).zip(places_among_siblings(&nodes)) {
        levels.truncate(node.depth as usize);
        continues.truncate(levels.last().copied().unwrap_or(0));
        let hidden = continues.len().saturating_sub(DEEPEST_INDENT);
        let mut guide: String = continues[hidden..].iter().map(|&more| if more { "│ " } else { "  " }).collect();
        if hidden > 0 {
            guide = format!("{:<4}{}", format!("+{hidden}"), guide.chars().skip(4).collect::<String>());
        }
        match (node.depth, is_first, is_last) {
            (0, ..) => {}
            (_, true, true) => guide.push_str("↓ "),
            _ => {
                guide.push_str(if is_last { "└ " } else { "├ " });
                continues.push(!is_last);
            }
        }
        levels.push(continues.len());
        let (inclusive, own) = (tree.inclusive[index][metric], Profile::share(tree.own[index][metric], sheet.total));
        let figures = format!("{}  {own:5.1}%{}", sheet.cost(inclusive, columns), calls.figure(node.calls));
        sheet.named_line(&format!("{figures}  {guide}"), profile.node_name(node), "");
    }
    let note = format!("Calls that cost under {} have no row; --min-share sets that.", grouped(floor));
    Ok(sheet.finish((shown.len() < tree.nodes.len()).then_some(note)))
}

/// Whether each node is the first of its siblings, and whether it is the last.
fn places_among_siblings(nodes: &[Node]) -> Vec<(bool, bool)> {
    let mut places = vec![(true, true); nodes.len()];
    let mut path: Vec<usize> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if let Some(&previous) = path.get(node.depth as usize) {
            (places[previous].1, places[index].0) = (false, false);
        }
        path.truncate(node.depth as usize);
        path.push(index);
    }
    places
}
