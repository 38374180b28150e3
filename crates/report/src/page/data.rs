//! What the page shows. `page/data.js` declares the same types.

use crate::analysis::{CallGraph, SMALLER_CALLS, SiteTotals, sections};
use crate::arch::Disassembler;
use crate::export::footprint;
use crate::footprint::Summary;
use crate::{Profile, Result, fit};
use abacist_launch::printable;
use abacist_recording::{FunctionId, Id, Table};
use serde::Serialize;
use std::collections::BTreeMap;

/// These keep a page quick to open, whatever the recording.
const MOST_CONTEXTS: u64 = 100_000;
const MOST_INSTRUCTIONS: usize = 50_000;
const MOST_THREADS: usize = 1000;
const MOST_WORKING_SETS: usize = 64;
const SHORT_NAME: usize = 56;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Data<'a> {
    tool: String,
    metrics: Vec<Metric<'a>>,
    shown_metric: usize,
    tree_metrics: usize,
    counts_calls: bool,
    notes: Vec<String>,
    facts: Vec<(String, String)>,
    threads: Vec<Thread<'a>>,
    objects: Vec<String>,
    functions: Vec<Function>,
    /// How many of `functions`, from the first on, the filters chose.
    listed: usize,
    tree: Tree,
    /// Caller, callee, calls, and the cost of the stacks that hold the arc.
    arcs: Vec<(usize, usize, u64, Vec<u64>)>,
    code: BTreeMap<usize, Code>,
    why_no_code: String,
    footprint: Option<footprint::Parts<'a>>,
    mix: Option<super::mix::Mixes>,
}

#[derive(Serialize)]
struct Metric<'a> {
    name: &'a str,
    kind: String,
    total: u64,
    seconds: Option<f64>,
}

#[derive(Serialize)]
struct Thread<'a> {
    pid: u64,
    tid: u64,
    name: String,
    command: String,
    totals: &'a [u64],
}

#[derive(Default, Serialize)]
struct Function {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    short: Option<String>,
    object: Option<usize>,
    calls: u64,
    own: Vec<u64>,
    inclusive: Vec<u64>,
}

#[derive(Serialize)]
struct Tree {
    functions: Vec<usize>,
    depths: Vec<u32>,
    calls: Vec<u64>,
    /// By metric, then by node.
    inclusive: Vec<Vec<u64>>,
}

#[derive(Serialize)]
struct Code {
    sections: Vec<Section>,
    instructions: Vec<Op>,
}

/// Address, costs, text, the function that it leads to, and what to say before it.
type Op = (String, Vec<u64>, String, Option<usize>, Option<String>);

#[derive(Serialize)]
struct Section {
    inlined: Option<String>,
    file: String,
    costs: Vec<u64>,
    /// Number, costs, whether they include inlined code, and text.
    lines: Vec<(u32, Vec<u64>, bool, String)>,
}

pub fn gather<'a>(profile: &'a Profile<'a>) -> Result<Data<'a>> {
    let graph = profile.graph();
    let rows = profile.function_rows(&graph)?;
    let others = graph.is_present.iter().filter(|&(_, &is_present)| is_present).map(|(id, _)| id);
    let mut places = profile.catalog.functions.map(|_| None);
    let mut functions = Vec::new();
    let listed = rows.iter().map(|row| (row.function, &row.own[..]));
    for (id, own) in listed.chain(others.map(|id| (id, &graph.own[id.index()]))) {
        places[id].get_or_insert_with(|| {
            functions.push(function(profile, &graph, id, own));
            functions.len() - 1
        });
    }
    let smaller_calls = functions.len();
    functions.push(Function { name: SMALLER_CALLS.into(), ..Function::default() });
    let place = |function: Option<FunctionId>| function.and_then(|id| places[id]).unwrap_or(smaller_calls);
    let arcs = graph.arcs.iter().enumerate();
    let arcs =
        arcs.map(|(at, arc)| (place(Some(arc.caller)), place(Some(arc.callee)), arc.calls, graph.through[at].into()));

    let (code, why_no_code) = match profile.site_totals() {
        Ok(totals) => (
            code(profile, &totals, rows.iter().map(|row| row.function), &places),
            "This page holds the code of the costliest functions only. For another, use \
             `abacist report --format html --function NAME`."
                .into(),
        ),
        Err(error) => (BTreeMap::new(), format!("There is no code to show: {error}")),
    };
    Ok(Data {
        tool: printable(&profile.recording.runs[0].tool),
        metrics: metrics(profile),
        shown_metric: profile.metric,
        tree_metrics: profile.recording.schema.tree_metrics,
        counts_calls: profile.counts_calls(),
        notes: profile.notes().iter().map(printable).collect(),
        facts: facts(profile),
        threads: threads(profile),
        objects: profile.catalog.objects.values().map(|object| printable(&object.path)).collect(),
        listed: rows.len(),
        tree: tree(profile, place),
        arcs: arcs.collect(),
        functions,
        code,
        why_no_code,
        footprint: Summary::if_recorded(profile).map(|summary| footprint::Parts::new(&summary, MOST_WORKING_SETS)),
        mix: super::mix::gather(profile, rows.iter().map(|row| row.function))?,
    })
}

fn metrics<'a>(profile: &Profile<'a>) -> Vec<Metric<'a>> {
    let metrics = profile.metrics().iter().zip(profile.totals_of(&profile.threads)).map(|(metric, total)| Metric {
        name: &metric.name,
        kind: metric.kind.to_string(),
        total,
        seconds: metric.seconds(total),
    });
    metrics.collect()
}

fn facts(profile: &Profile) -> Vec<(String, String)> {
    let runs = &profile.recording.runs;
    let conditions = runs.iter().flat_map(|run| &run.conditions);
    let mut facts: Vec<_> = conditions.map(|(name, value)| (printable(name), printable(value))).collect();
    facts.extend(runs.iter().filter_map(|run| Some(("exit status".into(), run.exit_status?.to_string()))));
    facts.extend(profile.tallies().into_iter().map(|(name, count)| (name.into(), count.to_string())));
    facts.push(("processes".into(), profile.processes().count().to_string()));
    facts.push(("threads".into(), profile.threads.len().to_string()));
    facts.sort();
    facts.dedup();
    facts
}

fn threads<'a>(profile: &Profile<'a>) -> Vec<Thread<'a>> {
    let mut threads = profile.threads.clone();
    threads.sort_by_key(|chosen| std::cmp::Reverse(chosen.thread.totals[profile.metric]));
    let largest = threads.into_iter().take(MOST_THREADS).map(|chosen| Thread {
        pid: chosen.process.pid,
        tid: chosen.thread.tid,
        name: printable(&chosen.thread.name),
        command: fit::cut_end(&fit::command_line(&chosen.process.command), 400),
        totals: &chosen.thread.totals,
    });
    largest.collect()
}

fn function(profile: &Profile, graph: &CallGraph, id: FunctionId, own: &[u64]) -> Function {
    let name = printable(profile.name(id));
    Function {
        short: Some(fit::function_name(&name, SHORT_NAME)).filter(|short| *short != name),
        name,
        object: Some(profile.catalog.functions[id].object.index()),
        calls: graph.calls[id],
        own: own.into(),
        inclusive: graph.inclusive[id.index()].into(),
    }
}

fn tree(profile: &Profile, place: impl Fn(Option<FunctionId>) -> usize) -> Tree {
    let (whole, metrics) = (profile.any_tree(), profile.recording.schema.tree_metrics);
    let floors: Vec<u64> =
        (0..metrics).map(|metric| whole.floor_for(metric, MOST_CONTEXTS / metrics as u64, |_| 1)).collect();
    let tree = whole.pruned(|inclusive| inclusive.iter().zip(&floors).any(|(&cost, &floor)| cost >= floor.max(1)));
    Tree {
        functions: tree.nodes.iter().map(|node| place(node.function)).collect(),
        depths: tree.nodes.iter().map(|node| node.depth).collect(),
        calls: tree.nodes.iter().map(|node| node.calls).collect(),
        inclusive: (0..metrics).map(|metric| tree.inclusive.column(metric).collect()).collect(),
    }
}

fn code(
    profile: &Profile,
    totals: &SiteTotals,
    functions: impl Iterator<Item = FunctionId>,
    places: &Table<FunctionId, Option<usize>>,
) -> BTreeMap<usize, Code> {
    let mut disassembler = Disassembler::new(profile.recording);
    let (mut code, mut instructions) = (BTreeMap::new(), 0);
    for (place, function) in functions.enumerate() {
        if instructions >= MOST_INSTRUCTIONS {
            break;
        }
        instructions += totals.by_function[function].len();
        let listing = disassembler.listing(&totals.by_function[function]).into_iter().map(|row| {
            let remark = row.new_line.as_ref().map(printable).or(row.follows_gap.then(|| "⋮".into()));
            let target = row.target.and_then(|target| places[target]);
            (format!("{:x}", row.address), totals.of(row.site).into(), row.text, target, remark)
        });
        let sections = sections(profile, totals, function).into_iter().map(|section| {
            let lines = section.listing(profile.catalog).into_iter().map(|(number, line, text)| {
                let (costs, has_inlined) = line.map(|line| (line.costs.clone(), line.has_inlined)).unwrap_or_default();
                (number, costs, has_inlined, printable(fit::expand_tabs(text.unwrap_or_default())))
            });
            Section {
                inlined: section.inlined.map(|inlined| printable(profile.name(inlined))),
                file: printable(&profile.catalog.files[section.file].path),
                lines: lines.collect(),
                costs: section.costs.clone(),
            }
        });
        code.insert(place, Code { sections: sections.collect(), instructions: listing.collect() });
    }
    code
}
