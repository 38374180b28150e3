//! For a terminal, or a job's log.

use super::{CAVEATS, Line, functions, totals};
use crate::change::Change;
use crate::comparison::Comparison;
use crate::gate::Verdict;
use abacist_launch::printable;
use abacist_report::{Layout, fit};
use unicode_width::UnicodeWidthStr;

const GAP: &str = "  ";
/// However wide the figures grow.
const NARROWEST_NAME: usize = 20;
/// Objects get at most one column in so many.
const COLUMNS_PER_OBJECT_COLUMN: usize = 7;

pub fn text(comparison: &Comparison, verdict: &Verdict, layout: &Layout) -> String {
    let columns = layout.columns();
    let list = |heading: &str, items: Vec<String>| -> Vec<String> {
        let heading = (!items.is_empty()).then(|| format!("{heading}:"));
        heading.into_iter().chain(items.iter().flat_map(|item| fit::bullet(item, columns))).collect()
    };
    let (functions, remainder) = functions(comparison, layout, Change::amount_text);
    let sections = [
        vec![format!("abacist diff: {}", comparison.title())],
        table(&totals(comparison), &Layout { full_names: true, ..layout.clone() }),
        table(&functions, layout).into_iter().chain(remainder.map(|sentence| format!("{GAP}{sentence}"))).collect(),
        list(CAVEATS, comparison.caveats.iter().map(|caveat| caveat.text.clone()).collect()),
        list("Notes", comparison.notes()),
        verdict.0.iter().flat_map(|finding| fit::wrap(&finding.line(), columns)).collect(),
    ];
    let sections = sections.iter().filter(|lines| !lines.is_empty());
    sections.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

fn table(lines: &[Line], layout: &Layout) -> Vec<String> {
    let mut starts = vec![String::new(); lines.len()];
    for column in 0..lines.first().map_or(0, |headings| headings.figures.len()) {
        let width = widest(lines.iter().map(|line| &line.figures[column]));
        for (start, line) in starts.iter_mut().zip(lines).filter(|_| width > 0) {
            *start += &format!("{GAP}{:>width$}", line.figures[column]);
        }
    }
    let room = |columns| if layout.full_names { usize::MAX } else { columns };
    let detail_room = room(layout.columns() / COLUMNS_PER_OBJECT_COLUMN);
    let details: Vec<String> = lines.iter().map(|line| fit::cut_end(&printable(&line.detail), detail_room)).collect();
    let taken = widest(&starts) + widest(&details) + 2 * GAP.len();
    let name_room = room(layout.columns().saturating_sub(taken).max(NARROWEST_NAME));
    let names: Vec<String> = lines.iter().map(|line| fit::function_name(&printable(&line.name), name_room)).collect();
    // One very long name does not push all the others' objects out of sight.
    let width = widest(&names).min(layout.columns());
    let line = |((start, name), detail): ((String, &String), String)| {
        format!("{start}{GAP}{}{GAP}{detail}", fit::pad(name, width)).trim_end().to_owned()
    };
    starts.into_iter().zip(&names).zip(details).map(line).collect()
}

fn widest<'a>(cells: impl IntoIterator<Item = &'a String>) -> usize {
    cells.into_iter().map(|cell| cell.width()).max().unwrap_or(0)
}
