//! The findings as text and as JSON.

use crate::advice::{Advice, Choice};
use crate::clock::{Kind, Missing};
use crate::survey::Row;
use abacist_launch::grouped;
use abacist_meter::clock::Clocksource;
use abacist_report::fit;
use serde_json::{Map, Value, json};

const COLUMNS: usize = 100;
const LEGEND: &str = "claims: the stated resolution. step: the smallest one seen. read, p99: the cost of a read. \
    same: reads that repeat the last. back: steps backward, on one CPU and across CPUs. \
    drift: parts per million gained on CLOCK_MONOTONIC_RAW. -: not measurable.";

pub struct Findings {
    pub rows: Vec<Row>,
    pub missing: Vec<Missing>,
    pub source: Clocksource,
    pub advice: Advice,
}

impl Findings {
    fn jobs(&self) -> [(&str, &str, Option<Choice>); 3] {
        [
            ("short_intervals", "Short intervals", self.advice.short_intervals),
            ("long_intervals", "Long intervals", self.advice.long_intervals),
            ("cpu_time", "CPU time", self.advice.cpu_time),
        ]
    }

    pub fn text(&self) -> String {
        let mut lines = vec![format!("The kernel's clock source is {}.", self.source)];
        for rows in self.rows.chunk_by(|one, next| one.kind == next.kind) {
            let headings = ["claims", "step", "read", "p99", "same", "back", "across", "drift"].map(String::from);
            lines.extend([String::new(), line(names(rows[0].kind).1, headings, "")]);
            lines.extend(rows.iter().map(row_text));
        }
        lines.push(String::new());
        lines.extend(fit::wrap(LEGEND, COLUMNS));
        lines.push(String::new());
        lines.extend(self.missing.iter().map(|missing| format!("No {}: {}.", missing.name, missing.cause)));
        lines.extend(self.advice.warnings.iter().map(|warning| format!("Warning: {warning}.")));
        for (_, job, choice) in self.jobs() {
            let Choice { clock, reason } = choice.unwrap_or(Choice { clock: "none", reason: "all are unsound here" });
            lines.extend([String::new(), format!("{job}: {clock}"), format!("  because {reason}.")]);
        }
        lines.join("\n") + "\n"
    }

    pub fn json(&self) -> Value {
        let missing = |missing: &Missing| json!({ "name": missing.name, "cause": missing.cause });
        let job = |(key, _, choice): (&str, _, Option<Choice>)| {
            (key.into(), json!(choice.map(|choice| json!({ "clock": choice.clock, "reason": choice.reason }))))
        };
        json!({
            "schema": 1,
            "clocksource": Some(&self.source.current).filter(|name| !name.is_empty()),
            "clocks": self.rows.iter().map(row_json).collect::<Vec<_>>(),
            "unavailable": self.missing.iter().map(missing).collect::<Vec<_>>(),
            "recommended": self.jobs().into_iter().map(job).collect::<Map<_, _>>(),
            "warnings": self.advice.warnings,
        })
    }
}

/// For JSON, and for a heading.
fn names(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Steady => ("elapsed", "Elapsed time"),
        Kind::Calendar => ("calendar", "Time of day"),
        Kind::ProcessCpu => ("process_cpu", "CPU time of the process"),
        Kind::ThreadCpu => ("thread_cpu", "CPU time of a thread"),
    }
}

fn line(name: &str, [claims, step, read, p99, same, back, across, drift]: [String; 8], remark: &str) -> String {
    format!("{name:<26}{claims:>9}{step:>9}{read:>9}{p99:>9}{same:>6}{back:>6}{across:>8}{drift:>8}{remark}")
}

fn row_text(row: &Row) -> String {
    let cells = [
        row.resolution_ns.map(time),
        row.step_ns.map(time),
        Some(time(row.cost.median_ns)),
        Some(time(row.cost.p99_ns)),
        Some(format!("{:.0}%", 100.0 * row.steps.repeats as f64 / row.steps.pairs as f64)),
        Some(grouped(row.steps.backward)),
        row.across_cpus.map(|seen| grouped(seen.backward)),
        // Adding zero keeps a rounded -0 from showing its sign.
        row.drift_ppm.map(|drift| format!("{:+.1}", (drift * 10.0).round() / 10.0 + 0.0)),
    ];
    let cells = cells.map(|cell| cell.unwrap_or_else(|| "-".into()));
    line(&format!("  {}", row.name), cells, if row.is_coarse() { "  coarse" } else { "" })
}

fn row_json(row: &Row) -> Value {
    json!({
        "name": row.name,
        "measures": names(row.kind).0,
        "resolution_ns": row.resolution_ns,
        "step_ns": row.step_ns,
        "coarse": row.is_coarse(),
        "read_ns": row.cost.median_ns,
        "read_p99_ns": row.cost.p99_ns,
        "pairs": row.steps.pairs,
        "repeats": row.steps.repeats,
        "backward": row.steps.backward,
        "pairs_across_cpus": row.across_cpus.map(|seen| seen.pairs),
        "backward_across_cpus": row.across_cpus.map(|seen| seen.backward),
        "drift_ppm": row.drift_ppm,
    })
}

/// Two or three significant digits.
fn time(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (size, unit) = units.into_iter().find(|(size, _)| nanoseconds >= 0.9995 * size).unwrap_or((1.0, "ns"));
    let value = nanoseconds / size;
    let decimals = usize::from(value < 0.995) + usize::from(value < 9.95);
    format!("{value:.decimals$} {unit}")
}

#[test]
fn times_take_the_nearest_unit() {
    let shown = [0.455, 1.0, 24.4, 999.7, 3_999_999.0, 1e9].map(time);
    assert_eq!(shown, ["0.46 ns", "1.0 ns", "24 ns", "1.0 µs", "4.0 ms", "1.0 s"]);
}
