//! The counts of one run or interval, and the means of several.

use crate::plan::Plan;
use abacist_counters::{Count, Event, Quality};
use abacist_launch::Usage;
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Default)]
pub struct Table {
    /// By event and portion. `None` is an event that is not supported.
    pub counts: BTreeMap<(usize, usize), Option<Count>>,
    /// The events that were asked of the kernel too, but got only user mode.
    pub user_only: Vec<usize>,
    pub elapsed: Duration,
    /// Only when it is the program that is counted.
    pub usage: Option<Usage>,
    /// What the engine's counts are, if they are the engine's.
    pub exactness: Option<&'static str>,
    pub notes: Vec<String>,
}

impl Table {
    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    NotSupported,
    NotCounted,
    /// Before the event's scale.
    Counted(f64),
}

pub struct Row<'a> {
    pub event: &'a Event,
    pub portion: usize,
    pub user_only: bool,
    pub value: Value,
    /// The standard error of the mean, as a share of it.
    pub spread_percent: f64,
    pub running_ns: u64,
    /// Below 100, the value is an estimate or a part.
    pub running_percent: f64,
    pub quality: Quality,
}

/// One row for each event and portion, with the mean over the tables.
pub fn rows<'a>(plan: &'a Plan, tables: &[Table]) -> Vec<Row<'a>> {
    let mut series: BTreeMap<(usize, usize), Vec<Count>> = BTreeMap::new();
    for (key, count) in tables.iter().flat_map(|table| &table.counts) {
        series.entry(*key).or_default().extend(count);
    }
    let row = |((event, portion), counts): ((usize, usize), Vec<Count>)| {
        let sum = counts.iter().copied().fold(Count::default(), Count::plus);
        // A run in which the task never ran counts as zero, but one in which the counter never got a turn says nothing.
        let known = counts.iter().filter(|count| count.quality != Quality::NotCounted || count.enabled_ns == 0);
        let (mean, error) = mean_and_error(&known.map(|count| count.value as f64).collect::<Vec<_>>());
        Row {
            event: &plan.events[event],
            portion,
            user_only: tables.iter().any(|table| table.user_only.contains(&event)),
            value: match sum.quality {
                _ if counts.is_empty() => Value::NotSupported,
                Quality::NotCounted => Value::NotCounted,
                _ => Value::Counted(mean),
            },
            spread_percent: if mean > 0.0 { 100.0 * error / mean } else { 0.0 },
            running_ns: sum.running_ns / counts.len().max(1) as u64,
            running_percent: match sum.running_ns < sum.enabled_ns {
                true => (100.0 * sum.running_ns as f64 / sum.enabled_ns as f64).min(99.99),
                false => 100.0,
            },
            quality: sum.quality,
        }
    };
    series.into_iter().map(row).collect()
}

pub fn elapsed_seconds(tables: &[Table]) -> Vec<f64> {
    tables.iter().map(|table| table.elapsed.as_secs_f64()).collect()
}

/// The mean and its standard error.
pub fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let len = values.len() as f64;
    let mean = values.iter().sum::<f64>() / len.max(1.0);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, if len > 1.0 { (squares / (len - 1.0) / len).sqrt() } else { 0.0 })
}
