//! The formats. Text and Markdown show the same tables.

mod flamegraph;
mod json;
mod markdown;
mod text;

pub use flamegraph::flamegraph;
pub use json::json;
pub use markdown::markdown;
pub use text::text;

use crate::change::Change;
use crate::comparison::{Comparison, Row};
use abacist_launch::grouped;
use abacist_report::{Layout, fit};

const DEFAULT_ROWS: usize = 20;
const CAVEATS: &str = "The runs may not be comparable";

/// A line of a table: figures, and then two cells of text. The first line holds the headings.
struct Line {
    figures: Vec<String>,
    name: String,
    detail: String,
}

impl Line {
    fn new<S: Into<String>>(figures: impl IntoIterator<Item = S>, name: &str, detail: &str) -> Self {
        Self { figures: figures.into_iter().map(Into::into).collect(), name: name.into(), detail: detail.into() }
    }
}

fn totals(comparison: &Comparison) -> Vec<Line> {
    let lines = comparison.metrics.iter().zip(&comparison.totals).map(|(shared, total)| {
        let figures = [grouped(total.0[0]), grouped(total.0[1]), total.amount_text(), total.percent_text()];
        Line::new(figures, &shared.metric.name.replace('_', " "), &shared.metric.kind.to_string())
    });
    [Line::new(["old", "new", "change", ""], "total", "")].into_iter().chain(lines).collect()
}

/// The functions whose shown metric or calls changed, and a sentence on those that have no line.
fn functions(comparison: &Comparison, layout: &Layout, cell: fn(Change) -> String) -> (Vec<Line>, Option<String>) {
    let (metric, own) = (&comparison.shown_metric().name, |row: &Row| row.own[comparison.shown]);
    let changed = comparison.rows.iter().filter(|row| own(row).amount() != 0 || row.calls.amount() != 0);
    let changed: Vec<&Row> = changed.collect();
    if changed.is_empty() {
        let calls = if comparison.counts_calls() { " or calls" } else { "" };
        return (Vec::new(), Some(format!("No function changed in {metric}{calls}.")));
    }
    let (shown, rest) = changed.split_at(layout.rows(DEFAULT_ROWS).min(changed.len()));
    let has_calls = shown.iter().any(|row| row.calls.amount() != 0);
    let headings = [metric, "change"].into_iter().chain(has_calls.then_some("calls"));
    let lines = shown.iter().map(|row| {
        let figures = [cell(own(row)), own(row).percent_text()].into_iter().chain(has_calls.then(|| cell(row.calls)));
        Line::new(figures, row.name, fit::file_name(row.object))
    });
    let remainder = Change([0, 1].map(|side| rest.iter().map(|row| own(row).0[side]).sum()));
    let sentence = format!("{} more changed, by {} in all.", grouped(rest.len() as u64), remainder.amount_text());
    (
        [Line::new(headings, "function", "object")].into_iter().chain(lines).collect(),
        (!rest.is_empty()).then_some(sentence),
    )
}
