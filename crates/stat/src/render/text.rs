//! The report for people, in the columns of perf 6.1.

use super::{Line, Printer, timestamp};
use crate::metrics::{Metric, Style};
use crate::plan::Plan;
use crate::table::{Table, elapsed_seconds, mean_and_error};
use crate::target::Split;
use std::fmt::Write;

const INTERVALS_PER_HEADING: u32 = 25;
const METRIC_COLUMNS: usize = 35;

pub fn title(plan: &Plan, tables: &[Table]) -> String {
    let runs = if plan.options.repeat > 1 { format!(" ({} runs)", tables.len()) } else { String::new() };
    format!("\n Performance counter stats for {}{runs}:\n\n", plan.target.title)
}

pub fn interval_heading(plan: &Plan, earlier: u32) -> String {
    let clear = if plan.options.interval_clear { "\x1b[H\x1b[2J" } else { "" };
    let portion = match plan.target.split {
        _ if clear.is_empty() && !earlier.is_multiple_of(INTERVALS_PER_HEADING) => return String::new(),
        None => "",
        Some(Split::Cpu) => " CPU       ",
        Some(Split::Core) => " core            cpus",
        Some(Split::Die) => " die          cpus",
        Some(Split::Socket) => " socket cpus",
        Some(Split::Node) => " node   cpus",
        Some(Split::Thread) => "             comm-pid     ",
    };
    format!("{clear}#           time{portion}             counts unit events\n")
}

pub fn row(Printer { plan, punctuation, .. }: &Printer, line: &Line) -> String {
    let row = line.row;
    let mut leading = line.time.map_or(String::new(), |time| timestamp(time) + " ");
    if let Some(split) = plan.target.split {
        let (label, cpus) = (&plan.target.portions[row.portion].label, plan.target.portions[row.portion].cpus);
        leading += &match split {
            Split::Cpu => format!("{label:<11}"),
            Split::Core => format!("{label:<15} {cpus:>4} "),
            Split::Die => format!("{label:<13} {cpus:>4} "),
            Split::Socket | Split::Node => format!("{label:<6} {cpus:>4} "),
            Split::Thread => {
                let (name, id) = label.rsplit_once('-').unwrap_or_default();
                format!("{name:>16}-{id:<8} ")
            }
        };
    }
    let unit_columns = plan.events.iter().map(|event| event.unit.len()).fold(4, usize::max);
    let value = line.value(|number, decimals| punctuation.grouped(number, decimals));
    let counts = format!("{value:>18} {:<unit_columns$} {:<32}", row.event.unit, line.name());

    let metric = |Metric { value, unit, style }: &Metric| match style {
        Style::ThreeDecimals => format!(" # {:>8} {unit}", punctuation.plain(*value, 3)),
        Style::TwoDecimals => format!(" # {:>7}  {unit}", punctuation.plain(*value, 2)),
        Style::Percentage => format!(" # {:>7}% {unit}", punctuation.plain(*value, 2)),
    };
    let label = line.exactness.map_or(String::new(), |exactness| format!(" # {exactness}"));
    let mut text = format!("{leading}{counts}{:<METRIC_COLUMNS$}", line.metrics.first().map_or(label, metric));
    for further in line.metrics.iter().skip(1) {
        let _ = write!(text, "\n{leading}{:1$}{2:<METRIC_COLUMNS$}", "", counts.chars().count(), metric(further));
    }
    if row.spread_percent > 0.0 {
        let _ = write!(text, "  ( +-{:>6}% )", punctuation.plain(row.spread_percent, 2));
    }
    if row.running_percent < 100.0 {
        let _ = write!(text, "  ({}%)", punctuation.plain(row.running_percent, 2));
    }
    if let Some(verdict) = line.failure {
        let _ = write!(text, "  (verify: {verdict})");
    }
    text + "\n"
}

pub fn footer(printer: &Printer, tables: &[Table]) -> String {
    let options = printer.plan.options;
    let gap = if options.null { "" } else { "\n" };
    let line = |seconds: f64, what| format!(" {:>17} seconds {what}\n", printer.punctuation.plain(seconds, 9));
    match tables {
        _ if options.exact => "\n".into(),
        [Table { elapsed, usage, .. }] if options.repeat < 2 => {
            let cpu_times =
                usage.map(|usage| [line(usage.user.as_secs_f64(), "user"), line(usage.system.as_secs_f64(), "sys")]);
            let cpu_times = cpu_times.map_or(String::new(), |[user, system]| format!("\n{user}{system}\n"));
            format!("{gap}{}{cpu_times}\n", line(elapsed.as_secs_f64(), "time elapsed"))
        }
        _ => format!("{gap}{}\n", mean_time(printer, &elapsed_seconds(tables))),
    }
}

fn mean_time(Printer { plan, punctuation, .. }: &Printer, times: &[f64]) -> String {
    let (mean, error) = mean_and_error(times);
    // Enough decimals for three digits of the error.
    let decimals = (2.0 - error.log10().floor()).clamp(2.0, 9.0) as usize;
    let number = |seconds: f64| punctuation.plain(seconds, decimals);
    let mut text = String::new();
    if plan.options.table {
        let indent = " ".repeat(16 - decimals);
        let _ = writeln!(text, "{indent}# Table of individual measurements:");
        for &time in times {
            let (sign, offset) = (if time < mean { '-' } else { '+' }, (time - mean).abs());
            let bar = "#".repeat(1 + (20.0 * offset / time).min(60.0) as usize);
            let _ = writeln!(text, " {:>17} ({sign}{}) {bar}", number(time), number(offset));
        }
        let _ = writeln!(text, "\n{indent}# Final result:");
    }
    let percent = punctuation.plain(100.0 * error / mean, 2);
    text + &format!(" {:>17} +- {} seconds time elapsed  ( +-{percent:>6}% )\n", number(mean), number(error))
}
