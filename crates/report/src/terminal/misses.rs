//! The functions that fare worst in the cache and branch models.

use super::{Sheet, widest};
use crate::Profile;
use crate::analysis::FunctionRow;
use abacist_launch::grouped;

/// A heading, and how the names of the metrics that it sums begin and end.
const COLUMNS: [(&str, &str, &str); 4] = [
    ("I1 misses", "i1_", "_misses"),
    ("D1 misses", "d1_", "_misses"),
    ("LL misses", "ll_", "_misses"),
    ("mispredicted", "", "_mispredictions"),
];

/// Ranks them by their largest share of any column. Adds nothing if no model ran.
pub fn add_table(sheet: &mut Sheet, rows: &[FunctionRow], most: usize) {
    let profile = sheet.profile;
    let sums = |&(heading, start, end): &(&'static str, &str, &str)| {
        let is_summed = |name: &str| name.starts_with(start) && name.ends_with(end);
        let metrics: Vec<usize> =
            (0..profile.metrics().len()).filter(|&metric| is_summed(&profile.metrics()[metric].name)).collect();
        let sum = |row: &FunctionRow| {
            metrics.iter().filter_map(|&metric| row.own.get(metric)).fold(0, |sum: u64, &cost| sum.saturating_add(cost))
        };
        (!metrics.is_empty()).then(|| (heading, rows.iter().map(sum).collect::<Vec<u64>>()))
    };
    let columns: Vec<(&str, Vec<u64>)> = COLUMNS.iter().filter_map(sums).collect();
    let totals: Vec<u64> =
        columns.iter().map(|(_, costs)| costs.iter().fold(0, |sum: u64, &cost| sum.saturating_add(cost))).collect();
    let rank = |row: usize| {
        columns.iter().zip(&totals).map(|((_, costs), &total)| Profile::share(costs[row], total)).fold(0.0, f64::max)
    };
    let mut ranked: Vec<(f64, usize)> =
        (0..rows.len()).map(|row| (rank(row), row)).filter(|&(share, _)| share > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.truncate(most);
    if ranked.is_empty() {
        return;
    }

    let widths: Vec<usize> = columns.iter().map(|(heading, costs)| widest(costs.iter().copied(), heading)).collect();
    let cells = |texts: Vec<String>| -> String {
        texts.iter().zip(&widths).map(|(text, width)| format!("  {text:>width$}")).collect()
    };
    let headings = cells(columns.iter().map(|&(heading, _)| heading.into()).collect());
    sheet.section(&format!("{headings}  function (modelled)"));
    for (_, row) in ranked {
        let figures = cells(columns.iter().map(|(_, costs)| grouped(costs[row])).collect());
        sheet.named_line(&format!("{figures}  "), profile.name(rows[row].function), "");
    }
}
