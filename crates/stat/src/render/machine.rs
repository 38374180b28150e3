//! The two formats for scripts. Neither depends on the locale.

use super::{Line, timestamp};
use crate::metrics::{Metric, Style};
use crate::plan::Plan;
use crate::table::Value;
use crate::target::Split;

pub fn fields(plan: &Plan, line: &Line, separator: &str) -> String {
    let (row, options) = (line.row, plan.options);
    let mut leading: Vec<String> = match line.time {
        Some(time) => vec![timestamp(time)],
        None if options.interval.is_some() && !options.no_csv_summary => vec![format!("{:>16}", "summary")],
        None => Vec::new(),
    };
    if let Some(split) = plan.target.split {
        let portion = &plan.target.portions[row.portion];
        leading.push(as_text(&portion.label, separator));
        leading.extend(split.joins_cpus().then(|| portion.cpus.to_string()));
    }
    let mut counts =
        vec![line.value(|number, decimals| format!("{number:.decimals$}")), row.event.unit.clone(), line.name()];
    counts.extend(line.has_spread.then(|| format!("{:.2}%", row.spread_percent)));
    counts.extend([row.running_ns.to_string(), format!("{:.2}", row.running_percent)]);

    let metric = |metric: &Metric| {
        let decimals = if metric.style == Style::ThreeDecimals { 3 } else { 2 };
        [format!("{:.decimals$}", metric.value), metric.unit.into()]
    };
    let join = |counts: &[String], metric: [String; 2]| [&leading, counts, &metric].concat().join(separator) + "\n";
    let first = line.metrics.first().map_or([String::new(), line.exactness.unwrap_or_default().into()], metric);
    let further = line.metrics.iter().skip(1).map(|further| join(&vec![String::new(); counts.len()], metric(further)));
    [join(&counts, first)].into_iter().chain(further).collect()
}

/// A thread chooses its own name, which must not become two fields or a spreadsheet's formula.
fn as_text(label: &str, separator: &str) -> String {
    let label = if label.starts_with(['=', '+', '-', '@', '"']) { format!("'{label}") } else { label.into() };
    if separator.is_empty() { label } else { label.replace(separator, "_") }
}

/// The event's name is always as the user spelt it, so that a script finds it whatever its privileges.
pub fn json(plan: &Plan, line: &Line) -> String {
    let (row, quoted) = (line.row, |text: &str| serde_json::Value::from(text).to_string());
    let mut leading = Vec::from_iter(line.time.map(|time| ("interval", timestamp(time).trim().into())));
    if let Some(split) = plan.target.split {
        let portion = &plan.target.portions[row.portion];
        let label = if split == Split::Cpu { portion.label.trim_start_matches("CPU") } else { &portion.label };
        leading.push((split.noun(), quoted(label)));
        leading.extend(split.joins_cpus().then(|| ("aggregate-number", portion.cpus.to_string())));
    }
    let mut counts = vec![
        ("counter-value", quoted(&line.value(|number, _| format!("{number:.6}")))),
        ("unit", quoted(&row.event.unit)),
        ("event", quoted(&row.event.name)),
    ];
    counts.extend(line.has_spread.then(|| ("variance", format!("{:.2}", row.spread_percent))));
    counts.extend([
        ("event-runtime", row.running_ns.to_string()),
        ("pcnt-running", format!("{:.2}", row.running_percent)),
    ]);
    counts.extend(line.failure.map(|verdict| ("verify", quoted(verdict))));

    let object = |counts: &[(&str, String)], value: f64, unit: &str| {
        let metric = [("metric-value", format!("{value:.6}")), ("metric-unit", quoted(unit))];
        let members = leading.iter().chain(counts).chain(&metric).map(|(key, value)| format!("\"{key}\" : {value}"));
        format!("{{{}}}\n", members.collect::<Vec<_>>().join(", "))
    };
    let no_metric = line.exactness.unwrap_or(if matches!(row.value, Value::Counted(_)) { "(null)" } else { "" });
    let (value, unit) = line.metrics.first().map_or((0.0, no_metric), |metric| (metric.value, metric.unit));
    let further = line.metrics.iter().skip(1).map(|metric| object(&[], metric.value, metric.unit));
    [object(&counts, value, unit)].into_iter().chain(further).collect()
}
