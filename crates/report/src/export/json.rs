//! The JSON report. Its keys are an interface: add to them, and change none.

use super::footprint;
use super::mix::{self, Breakdown};
use crate::footprint::Summary;
use crate::{Profile, Result};
use serde::Serialize;
use std::collections::BTreeMap;

const SCHEMA: u32 = 1;

/// Figures by name, in the order of the recording's metrics.
struct Figures<'a>(Vec<(&'a str, u64)>);

impl Serialize for Figures<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

#[derive(Serialize)]
struct Document<'a, T> {
    schema: u32,
    metrics: Vec<Metric<'a>>,
    totals: Figures<'a>,
    #[serde(flatten)]
    extra: T,
    #[serde(flatten)]
    mix: Option<mix::Overall<'a>>,
    #[serde(flatten)]
    footprint: Option<footprint::Parts<'a>>,
    functions: Vec<Function<'a>>,
    processes: Vec<Process<'a>>,
    threads: Vec<Thread<'a>>,
    runs: Vec<Run<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Metric<'a> {
    name: &'a str,
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    nanoseconds_each: Option<u64>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    object: &'a str,
    #[serde(flatten)]
    figures: Figures<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(flatten)]
    mix: Option<Breakdown>,
}

#[derive(Serialize)]
struct Process<'a> {
    command: &'a [String],
    pid: u64,
    #[serde(flatten)]
    figures: Figures<'a>,
}

#[derive(Serialize)]
struct Thread<'a> {
    pid: u64,
    tid: u64,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(flatten)]
    figures: Figures<'a>,
    #[serde(flatten)]
    mix: Option<Breakdown>,
}

#[derive(Serialize)]
struct Run<'a> {
    tool: &'a str,
    command: &'a [String],
    exit_status: Option<u8>,
    conditions: &'a BTreeMap<String, String>,
}

pub fn json(profile: &Profile) -> Result<String> {
    json_with(profile, ())
}

/// `extra` is a structure whose keys join the document's.
pub fn json_with(profile: &Profile, extra: impl Serialize) -> Result<String> {
    let mixed = mix::Parts::if_recorded(profile)?;
    let rows = profile.function_rows(&profile.graph())?;
    let names = || profile.metrics().iter().map(|metric| metric.name.as_str());
    let figures = |costs: &[u64]| Figures(names().zip(costs.iter().copied()).collect());
    let inclusive_names: Vec<String> = names().map(|name| format!("inclusive_{name}")).collect();

    let functions = rows.iter().map(|row| {
        let mut figures = figures(&row.own);
        figures.0.extend(inclusive_names.iter().map(String::as_str).zip(row.inclusive.iter().copied()));
        figures.0.extend(row.calls.map(|calls| ("calls", calls)));
        let (file, line) = profile.catalog.functions[row.function].source.unzip();
        let file = file.map(|file| profile.catalog.files[file].path.as_str());
        let mix = mixed.as_ref().map(|mixed| mixed.function(row.function));
        figures.0.extend(mix.iter().flat_map(Breakdown::figures));
        let (name, object) = (profile.name(row.function), profile.object_path(row.function));
        Function { name, object, figures, file, line, mix }
    });
    let processes = profile.processes().map(|threads| Process {
        command: &threads[0].process.command,
        pid: threads[0].process.pid,
        figures: figures(&profile.totals_of(threads)),
    });
    let threads = profile.threads.iter().map(|chosen| {
        let (mut figures, mix) =
            (figures(&chosen.thread.totals), mixed.as_ref().and_then(|mixed| mixed.thread(chosen)));
        figures.0.extend(mix.iter().flat_map(Breakdown::figures));
        Thread { pid: chosen.process.pid, tid: chosen.thread.tid, name: &chosen.thread.name, figures, mix }
    });
    let runs = profile.recording.runs.iter().map(|run| Run {
        tool: &run.tool,
        command: &run.command,
        exit_status: run.exit_status,
        conditions: &run.conditions,
    });
    let metrics = profile.metrics().iter().map(|metric| Metric {
        name: &metric.name,
        kind: metric.kind.to_string(),
        nanoseconds_each: metric.nanoseconds_each,
    });
    // The functions always sum to the totals.
    let mut totals = if profile.narrows_functions() {
        let known = rows.first().map_or(profile.metrics().len(), |row| row.own.len());
        figures(&(0..known).map(|metric| rows.iter().map(|row| row.own[metric]).sum()).collect::<Vec<_>>())
    } else {
        figures(&profile.totals_of(&profile.threads))
    };
    totals.0.extend(profile.tallies());
    let mix = mixed.as_ref().map(mix::Parts::overall);
    totals.0.extend(mix.iter().flat_map(|mix| mix.breakdown.figures()));
    let touched = Summary::if_recorded(profile);
    totals.0.extend(touched.iter().filter_map(|summary| summary.whole).flat_map(footprint::figures));
    let document = Document {
        footprint: touched.map(|summary| footprint::Parts::new(&summary, usize::MAX)),
        extra,
        mix,
        schema: SCHEMA,
        metrics: metrics.collect(),
        totals,
        functions: functions.collect(),
        processes: processes.collect(),
        threads: threads.collect(),
        runs: runs.collect(),
        notes: profile.notes(),
    };
    Ok(serde_json::to_string_pretty(&document).expect("every key is a string") + "\n")
}
