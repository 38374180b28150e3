//! The JSON report. Its keys are an interface: add to them, and change none.

use crate::caveats::Caveat;
use crate::change::Change;
use crate::comparison::Comparison;
use crate::gate::{Finding, Verdict};
use abacist_report::Layout;
use serde::Serialize;
use std::borrow::Cow;
use std::collections::BTreeMap;

const SCHEMA: u32 = 1;

type Changes = BTreeMap<String, Change>;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    old: Side<'a>,
    new: Side<'a>,
    metric: &'a str,
    metrics: Vec<Metric<'a>>,
    passed: Option<bool>,
    checks: &'a [Finding],
    comparable: bool,
    differences: &'a [Caveat<'a>],
    totals: Changes,
    functions: Vec<Function<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Side<'a> {
    file: Cow<'a, str>,
    command: &'a [String],
}

#[derive(Serialize)]
struct Metric<'a> {
    name: &'a str,
    kind: String,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    object: &'a str,
    #[serde(flatten)]
    changes: Changes,
}

pub fn json(comparison: &Comparison, verdict: &Verdict, _: &Layout) -> String {
    let metrics = || comparison.metrics.iter();
    let named = |changes: &[Change]| metrics().map(|it| it.metric.name.clone()).zip(changes.iter().copied()).collect();
    let functions = comparison.rows.iter().filter(|row| row.has_changed()).map(|row| {
        let mut changes: Changes = named(&row.own);
        let inclusive = metrics().zip(&row.inclusive).filter(|(shared, _)| shared.is_in_trees);
        changes.extend(inclusive.map(|(shared, &change)| (format!("inclusive_{}", shared.metric.name), change)));
        changes.extend(comparison.counts_calls().then(|| ("calls".into(), row.calls)));
        Function { name: row.name, object: row.object, changes }
    });
    let [old, new] = [0, 1].map(|side| Side {
        file: comparison.files[side].to_string_lossy(),
        command: &comparison.recordings[side].runs[0].command,
    });
    let document = Document {
        schema: SCHEMA,
        old,
        new,
        metric: &comparison.shown_metric().name,
        metrics: metrics().map(|it| Metric { name: &it.metric.name, kind: it.metric.kind.to_string() }).collect(),
        passed: verdict.has_passed(),
        checks: &verdict.0,
        comparable: comparison.caveats.is_empty(),
        differences: &comparison.caveats,
        totals: named(&comparison.totals),
        functions: functions.collect(),
        notes: comparison.notes(),
    };
    serde_json::to_string_pretty(&document).expect("every key is a string") + "\n"
}
