//! The largest functions and the calls between them, for Graphviz.

use super::put;
use crate::{Layout, Profile, Result, fit};
use abacist_launch::{grouped, printable};
use abacist_recording::Id;

const DEFAULT_FUNCTIONS: usize = 50;
const WIDEST_NAME: usize = 48;
/// Graphviz refuses a string of over 16 KiB, and escaping makes one longer.
const LONGEST_TEXT: usize = 2000;
/// More arcs than this for each function make a picture that cannot be read, and a slow layout.
const ARCS_PER_FUNCTION: usize = 3;

pub fn dot(profile: &Profile, layout: &Layout) -> Result<String> {
    profile.require_tree()?;
    let (graph, metric, total) = (profile.graph(), profile.metric, profile.total(profile.metric));
    let functions = graph.largest(metric, layout.rows(DEFAULT_FUNCTIONS), |_| true);
    let mut is_shown = graph.calls.map(|_| false);
    let calls = |calls| if profile.counts_calls() { format!("\\n{}×", grouped(calls)) } else { String::new() };

    let mut out = String::from("digraph calls {\n");
    let (title, shown) = (quote(&fit::cut_end(&profile.title(), 100)), profile.shown_metric());
    put!(
        out,
        r#"  graph [label="{title}\n{} {}, {}", labelloc=t, fontname=sans];"#,
        grouped(total),
        shown.name,
        shown.kind
    );
    put!(out, r#"  node [shape=box, style="filled,rounded", fontname=sans, fontsize=11];"#);
    put!(out, "  edge [fontname=sans, fontsize=9, color=gray40];");
    for &function in &functions {
        is_shown[function] = true;
        let [inclusive, own] =
            [&graph.inclusive, &graph.own].map(|costs| Profile::share(costs[function.index()][metric], total));
        let name = printable(profile.name(function));
        let label = quote(&fit::function_name(&name, if layout.full_names { LONGEST_TEXT } else { WIDEST_NAME }));
        let (tooltip, calls, heat) = (quote(&name), calls(graph.calls[function]), 0.05 + 0.7 * (own / 100.0).sqrt());
        let label = format!("{label}\\n{inclusive:.1}% ({own:.1}% own){calls}");
        put!(out, r#"  f{} [label="{label}", tooltip="{tooltip}", fillcolor="0.07 {heat:.2} 1"];"#, function.index());
    }
    let mut arcs: Vec<_> = graph.arcs.iter().zip(graph.through.column(metric)).collect();
    arcs.retain(|(arc, _)| is_shown[arc.caller] && is_shown[arc.callee]);
    arcs.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
    arcs.truncate(if layout.all { usize::MAX } else { ARCS_PER_FUNCTION * functions.len() });
    for (arc, cost) in arcs {
        let (share, ends) =
            (Profile::share(cost, total), format!("f{} -> f{}", arc.caller.index(), arc.callee.index()));
        put!(out, r#"  {ends} [label="{share:.1}%{}", penwidth={:.1}];"#, calls(arc.calls), 0.6 + share / 25.0);
    }
    put!(out, "}}");
    Ok(out)
}

/// Graphviz reads both backslash escapes and HTML entities in a string.
fn quote(text: &str) -> String {
    let text: String = text.chars().take(LONGEST_TEXT).collect();
    text.replace('&', "&amp;").replace('\\', "\\\\").replace('"', "\\\"").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
