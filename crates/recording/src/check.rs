//! Proves what the crate's documentation promises of every recording.

use crate::table::add_costs;
use crate::{Catalog, DEEPEST_INLINING, MOST_METRICS, PositionId, Recording, Run, Schema, Table, Thread};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Inconsistency(pub &'static str);

type Verdict = Result<(), Inconsistency>;

pub(crate) fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(Inconsistency(otherwise)) }
}

pub(crate) fn check(recording: &Recording) -> Verdict {
    let Recording { schema, catalog, runs } = recording;
    check_schema(schema)?;
    check_catalog(catalog)?;
    require(!runs.is_empty(), "there is no run")?;
    let mut totals = vec![0; schema.metrics.len()];
    let mut tallies = BTreeMap::new();
    for run in runs {
        add_costs(&mut totals, &check_run(run, schema, catalog)?);
        for (name, count) in &run.tallies {
            require(is_key(name) && schema.find(name).is_none(), "a tally has an impossible name")?;
            let tally: &mut u64 = tallies.entry(name).or_default();
            *tally = tally.saturating_add(*count);
        }
    }
    let calls = sum(recording.threads().flat_map(|thread| &thread.tree.contexts).map(|context| context.calls));
    require(schema.counts_calls || calls == 0, "there are calls, though none were counted")?;
    let mut sums = totals.iter().chain(tallies.values()).chain([&calls]);
    require(sums.all(|&sum| sum <= i64::MAX as u64), "a total is 2^63 or more")
}

fn sum(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, u64::saturating_add)
}

/// Such a name needs no quoting in any format.
fn is_key(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(crate) fn check_schema(schema: &Schema) -> Verdict {
    require((1..=MOST_METRICS).contains(&schema.metrics.len()), "there are no metrics, or too many")?;
    require(schema.tree_metrics <= schema.metrics.len(), "the trees hold metrics that do not exist")?;
    require(schema.tree_metrics > 0 || !schema.counts_calls, "calls are counted without a tree")?;
    schema.metrics.iter().enumerate().try_for_each(|(index, metric)| {
        require(is_key(&metric.name) && schema.find(&metric.name) == Some(index), "a metric has an impossible name")?;
        require(metric.nanoseconds_each != Some(0), "a period is zero")
    })
}

fn check_catalog(catalog: &Catalog) -> Verdict {
    for function in catalog.functions.values() {
        require(catalog.objects.contains(function.object), "a function has no object")?;
        require(function.source.is_none_or(|(file, _)| catalog.files.contains(file)), "a function has no file")?;
    }
    let mut depths = Table::<PositionId, usize>::default();
    for position in catalog.positions.values() {
        require(catalog.files.contains(position.file), "a line has no file")?;
        let is_known = |inlined: crate::Inlined| {
            catalog.functions.contains(inlined.function)
                && depths.contains(inlined.into)
                && depths[inlined.into] < DEEPEST_INLINING
        };
        require(position.inlined.is_none_or(is_known), "a line is inlined at an impossible place")?;
        depths.push(position.inlined.map_or(0, |inlined| depths[inlined.into] + 1));
    }
    catalog.sites.values().try_for_each(|site| {
        require(catalog.functions.contains(site.function), "an instruction has no function")?;
        require(site.position.is_none_or(|line| catalog.positions.contains(line)), "an instruction has no line")
    })
}

/// Returns the run's totals.
fn check_run(run: &Run, schema: &Schema, catalog: &Catalog) -> Result<Vec<u64>, Inconsistency> {
    let mut totals = vec![0; schema.metrics.len()];
    for thread in run.threads() {
        check_thread(thread, schema, catalog)?;
        add_costs(&mut totals, &thread.totals);
    }
    let mut sites = run.site_costs().flat_map(|table| &table.sites).peekable();
    if sites.peek().is_some() {
        require(sites.all(|&site| catalog.sites.contains(site)), "a cost has no instruction")?;
        for (metric, &total) in totals.iter().enumerate() {
            let charged = sum(run.site_costs().flat_map(|table| table.costs.column(metric)));
            require(charged == total, "the costs of instructions do not add up to the total")?;
        }
    }
    Ok(totals)
}

fn check_thread(thread: &Thread, schema: &Schema, catalog: &Catalog) -> Verdict {
    require(thread.totals.len() == schema.metrics.len(), "a thread has other metrics than the recording")?;
    require(schema.tree_metrics > 0 || thread.tree.contexts.is_empty(), "a tree holds no metric")?;
    for (index, context) in thread.tree.contexts.iter().enumerate() {
        require(context.parent.is_none_or(|parent| (parent as usize) < index), "a context precedes its caller")?;
        require(catalog.functions.contains(context.function), "a context has no function")?;
        require(context.call_site.is_none_or(|site| catalog.sites.contains(site)), "a call has no instruction")?;
    }
    thread.totals.iter().enumerate().try_for_each(|(metric, &total)| {
        let tree_agrees = metric >= schema.tree_metrics || sum(thread.tree.own.column(metric)) == total;
        require(tree_agrees, "a tree does not add up to its thread's total")?;
        require(sum(thread.sites.costs.column(metric)) <= total, "a thread's instructions cost more than it does")
    })
}
