//! The views for people.

mod calls;
mod code;
mod flat;
mod footprint;
mod isa;
mod misses;
mod mix;

pub use calls::{graph, tree};
pub use code::{asm, lines};
pub use flat::flat;
pub use footprint::footprint;
pub use isa::isa;
pub use mix::mix;

use crate::{Layout, Profile, fit};
use abacist_launch::{grouped, printable};
use abacist_recording::FunctionId;
use unicode_width::UnicodeWidthStr;

/// However wide the figures grow.
const NARROWEST_NAME: usize = 16;
const SHARE: &str = " share";

/// A view in the making: the totals, then the view's own lines, then the notes.
struct Sheet<'a> {
    profile: &'a Profile<'a>,
    full_names: bool,
    columns: usize,
    total: u64,
    text: String,
}

impl<'a> Sheet<'a> {
    fn new(profile: &'a Profile<'a>, layout: &Layout) -> Self {
        let columns = layout.columns();
        let mut sheet = Self {
            profile,
            full_names: layout.full_names,
            columns,
            total: profile.total(profile.metric),
            text: String::new(),
        };
        let tool = printable(&profile.recording.runs[0].tool);
        sheet.line(&fit::cut_end(&format!("abacist {tool}: {}", profile.title()), columns));
        sheet.line("");
        let totals: Vec<u64> = (0..profile.metrics().len()).map(|metric| profile.total(metric)).collect();
        let figure_columns = widest(totals.iter().copied(), "");
        let name_columns = profile.metrics().iter().map(|metric| metric.name.len()).max().unwrap_or(0);
        for (metric, total) in profile.metrics().iter().zip(totals) {
            let time = metric.seconds(total).map(|seconds| format!(", {seconds:.3} s"));
            let (total, name, time) = (grouped(total), metric.name.replace('_', " "), time.unwrap_or_default());
            sheet.line(&format!("  {total:>figure_columns$}  {name:<name_columns$}  {}{time}", metric.kind));
        }
        sheet
    }

    fn line(&mut self, line: &str) {
        self.text.extend([line.trim_end(), "\n"]);
    }

    fn section(&mut self, first_line: &str) {
        self.line("");
        self.line(first_line);
    }

    /// A cost in the shown metric and its share of the total, after the margin.
    fn cost(&self, cost: u64, columns: usize) -> String {
        format!("  {:>columns$} {:5.1}%", grouped(cost), Profile::share(cost, self.total))
    }

    fn cost_heading(heading: &str, columns: usize) -> String {
        format!("  {heading:>columns$} {SHARE}")
    }

    fn fit_name(&self, name: &str, columns: usize) -> String {
        let name = printable(name);
        if self.full_names { name } else { fit::function_name(&name, columns.max(NARROWEST_NAME)) }
    }

    /// `start`, and as much of `name` as fits between it and `end`.
    fn named_line(&mut self, start: &str, name: &str, end: &str) {
        let name = self.fit_name(name, self.columns.saturating_sub(start.width() + end.width()));
        self.line(&format!("{start}{name}{end}"));
    }

    /// `start`, and as much of the start of `text` as fits.
    fn clipped_line(&mut self, start: &str, text: &str) {
        let line = format!("{start}{}", printable(text));
        self.line(&if self.full_names { line } else { fit::cut_end(&line, self.columns) });
    }

    fn object_name(&self, function: FunctionId, columns: usize) -> String {
        let name = printable(fit::file_name(self.profile.object_path(function)));
        if self.full_names { name } else { fit::cut_end(&name, columns) }
    }

    fn finish(mut self, own_notes: impl IntoIterator<Item = String>) -> String {
        let notes: Vec<String> = own_notes.into_iter().chain(self.profile.notes()).collect();
        if !notes.is_empty() {
            self.section("Notes:");
        }
        let columns = self.columns;
        notes.iter().flat_map(|note| fit::bullet(note, columns)).for_each(|line| self.line(&line));
        self.text
    }
}

/// The columns that `figures` need under `heading`.
fn widest(figures: impl IntoIterator<Item = u64>, heading: &str) -> usize {
    grouped(figures.into_iter().max().unwrap_or(0)).len().max(heading.len())
}

/// Such as `(3 more functions)`.
fn more(count: usize, thing: &str) -> String {
    format!("({} more {thing}{})", grouped(count as u64), if count == 1 { "" } else { "s" })
}

/// A column of calls, which is absent if they were not counted.
#[derive(Clone, Copy)]
struct CallsColumn(Option<usize>);

impl CallsColumn {
    fn new(profile: &Profile, calls: impl IntoIterator<Item = u64>) -> Self {
        Self(profile.counts_calls().then(|| widest(calls, "calls")))
    }

    fn text(self, text: &str) -> String {
        self.0.map_or_else(String::new, |columns| format!("  {text:>columns$}"))
    }

    fn figure(self, calls: u64) -> String {
        self.text(&grouped(calls))
    }
}
