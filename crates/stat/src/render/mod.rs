//! Presents tables as perf does: as text, as separated fields, or as JSON.

mod machine;
mod text;

use crate::error::Result;
use crate::locale::{self, Punctuation};
use crate::metrics::{self, Metric};
use crate::plan::Plan;
use crate::table::{self, Row, Table, Value};
use abacist_launch::{Output, printable, show};
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

/// A row with all that is shown beside it.
struct Line<'a> {
    row: &'a Row<'a>,
    /// Of an interval's end.
    time: Option<Duration>,
    metrics: Vec<Metric>,
    has_spread: bool,
    exactness: Option<&'static str>,
    /// The verdict of `abacist verify`, if the event failed.
    failure: Option<&'a str>,
}

impl Line<'_> {
    fn value(&self, number: impl FnOnce(f64, usize) -> String) -> String {
        let scale = self.row.event.scale;
        match self.row.value {
            Value::NotSupported => "<not supported>".into(),
            Value::NotCounted => "<not counted>".into(),
            Value::Counted(count) => number(count * scale, if scale.fract() == 0.0 { 0 } else { 2 }),
        }
    }

    /// With the modifier that perf adds when it is denied the kernel.
    fn name(&self) -> String {
        let name = printable(&self.row.event.name);
        match self.row.user_only {
            true if name.contains('/') || self.row.event.has_modifiers => name + "u",
            true => name + ":u",
            false => name,
        }
    }
}

fn timestamp(time: Duration) -> String {
    format!("{:6}.{:09}", time.as_secs(), time.subsec_nanos())
}

pub struct Printer<'a> {
    plan: &'a Plan<'a>,
    /// `None` is standard error.
    output: Option<Output>,
    punctuation: Punctuation,
}

impl<'a> Printer<'a> {
    pub fn new(plan: &'a Plan, punctuation: Punctuation) -> Result<Self> {
        let options = plan.options;
        let output = match (&options.output, options.log_fd) {
            (Some(name), _) if name.as_os_str() != "-" => Some(Output::in_place(name, options.append)?),
            (_, Some(descriptor @ 1..)) => Some(Output::inherited(descriptor)?),
            _ => None,
        };
        let mut printer = Self { plan, output, punctuation };
        if options.no_big_num {
            printer.punctuation.thousands.clear();
        }
        if options.output.is_some() && printer.output.is_some() {
            printer.write(&format!("# started on {}\n", locale::now()))?;
        }
        Ok(printer)
    }

    pub fn totals(&self, tables: &[Table]) -> Result<()> {
        self.write(&self.report(tables))
    }

    pub fn report(&self, tables: &[Table]) -> String {
        let rows = self.rows(tables, None);
        if self.is_text() { text::title(self.plan, tables) + &rows + &text::footer(self, tables) } else { rows }
    }

    pub fn interval(&self, table: Table, time: Duration, earlier: u32) -> Result<()> {
        let heading = if self.is_text() { text::interval_heading(self.plan, earlier) } else { String::new() };
        self.write(&(heading + &self.rows(&[table], Some(time))))
    }

    /// Gives the notes, but never among rows that a program will parse.
    pub fn finish(&self, tables: &[Table]) -> Result<()> {
        let mut all = Table::default();
        tables.iter().flat_map(|table| &table.notes).for_each(|note| all.note(note.clone()));
        let notes: String =
            all.notes.iter().flat_map(|note| note.lines()).map(|line| format!("# {}\n", printable(line))).collect();
        if self.is_text() {
            self.write(&notes)?;
        } else if !self.plan.options.quiet && (self.output.is_some() || io::stderr().is_terminal()) {
            show(&notes);
        }
        Ok(())
    }

    /// A line that perf puts on standard error wherever the report goes.
    pub fn aside(&self, line: &str) {
        if !self.plan.options.quiet {
            show(&format!("{}\n", printable(line)));
        }
    }

    fn is_text(&self) -> bool {
        !self.plan.options.json_output && self.plan.options.field_separator.is_none()
    }

    fn rows(&self, tables: &[Table], time: Option<Duration>) -> String {
        let mut rows = table::rows(self.plan, tables);
        if self.plan.target.split.is_some_and(|split| split.joins_cpus()) {
            rows.sort_by_key(|row| row.portion);
        }
        let (elapsed, _) = table::mean_and_error(&table::elapsed_seconds(tables));
        let exactness = tables.iter().filter_map(|table| table.exactness).max();
        let render = |row| {
            let metrics = if exactness.is_some() { Vec::new() } else { metrics::derive(row, &rows, elapsed) };
            let exactness = exactness.filter(|_| matches!(row.value, Value::Counted(_)));
            let failed = self.plan.failures_of(row.event).find(|_| matches!(row.value, Value::Counted(_)));
            let failure = failed.map(|failed| failed.verdict);
            let line = Line { row, time, metrics, has_spread: self.plan.options.repeat > 1, exactness, failure };
            match &self.plan.options.field_separator {
                _ if self.plan.options.json_output => machine::json(self.plan, &line),
                Some(separator) => machine::fields(self.plan, &line, if separator == "\\t" { "\t" } else { separator }),
                None => text::row(self, &line),
            }
        };
        rows.iter().map(render).collect()
    }

    fn write(&self, text: &str) -> Result<()> {
        match &self.output {
            _ if self.plan.options.quiet => {}
            Some(output) => output.write(|out| out.write_all(text.as_bytes()))?,
            None => show(text),
        }
        Ok(())
    }
}
