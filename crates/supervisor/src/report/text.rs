//! The report for people, 80 columns wide.

use super::{Report, grouped, printable};
use crate::collect::{Process, Run, Totals};
use crate::launch::describe_obstacle;
use crate::repetition::Repetition;
use abacist_launch::Ending;
use abacist_report::fit::{self, command_line};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use unicode_width::UnicodeWidthStr;

const COLUMNS: usize = 80;
const WIDEST_OBJECT: usize = 16;
const FIGURE_HEADING: &str = "instructions";
/// The indent, the share and the gaps around it.
const ROW_OVERHEAD: usize = "  ".len() + "  100.0%  ".len();

/// Shows the `top` largest functions and processes.
pub fn text(report: &Report, top: usize) -> String {
    let mut page = Page::new("count", report);
    if let Some(totals) = report.run.totals {
        page.totals(totals);
    }
    if top > 0 && !report.functions.is_empty() {
        page.functions(report, top);
    }
    if top > 0 && report.run.processes.len() > 1 {
        page.processes(&report.run.processes, top);
    }
    if report.per_thread && !report.run.threads.is_empty() {
        page.threads(&report.run);
    }
    page.conclude(report, top)
}

/// Shows the `top` functions that moved furthest.
pub fn repetition(repetition: &Repetition, top: usize) -> String {
    let (counts, moved) = (&repetition.instructions, &repetition.functions);
    let [least, most] = [counts.iter().min(), counts.iter().max()].map(|count| count.copied().unwrap_or(0));
    let (runs, figure_columns) = (counts.len(), grouped(most).len().max(FIGURE_HEADING.len()));
    let total = moved.iter().map(|function| function.most - function.least).sum();
    let mut page = Page { text: String::new(), total, figure_columns };
    if runs < 2 {
        page.section("A signal ended the first run, so there is none to compare it with.");
    } else if repetition.repeats {
        page.section(&format!("The count repeats: {} in each of {runs} runs.", grouped(most)));
    } else {
        page.section(&format!("The count does not repeat. In {runs} runs it was"));
        let spread = 100.0 * (most - least) as f64 / most.max(1) as f64;
        page.line(&format!("  from {} to {}, a spread of {spread:.3}%", grouped(least), grouped(most)));
        page.section(&format!("  {:>figure_columns$}   share  function", "moved by"));
        let (shown, rest) = moved.split_at(top.min(moved.len()));
        for function in shown {
            page.row(function.most - function.least, &fit::function_name(&printable(&function.name), page.room()));
        }
        page.remainder(rest.iter().map(|function| function.most - function.least), ["function", "functions"]);
        for (title, can_be_fixed) in
            [("It touched these, which --repeatable fixes:", true), ("It touched these, which nothing fixes:", false)]
        {
            let causes = repetition.sources.iter().filter(|cause| cause.can_be_fixed == can_be_fixed);
            page.list(title, causes.map(|cause| cause.description.into()).collect(), usize::MAX);
        }
        page.section("Its input, and files that an earlier run left, may have differed too.");
    }
    page.text
}

pub struct Page {
    text: String,
    total: u64,
    figure_columns: usize,
}

impl Page {
    /// Starts with the title.
    pub fn new(tool: &str, report: &Report) -> Self {
        let total = report.run.totals.map_or(0, |totals| totals.instructions);
        let figure_columns = grouped(total).len().max(FIGURE_HEADING.len());
        let mut page = Self { text: String::new(), total, figure_columns };
        page.section(&fit::cut_end(&format!("abacist {tool}: {}", command_line(report.command)), COLUMNS));
        page
    }

    /// Ends with what every report must say.
    pub fn conclude(mut self, report: &Report, top: usize) -> String {
        self.list("Not counted, because they ran natively:", unfollowed(&report.run), top.max(1));
        self.list("Notes:", notes(report), usize::MAX);
        self.text
    }

    pub fn figure(&mut self, figure: Option<u64>, rest: &str) {
        self.line(&format!("  {:>1$}  {rest}", figure.map(grouped).unwrap_or_default(), self.figure_columns));
    }

    pub fn room_after_figure(&self) -> usize {
        COLUMNS - self.figure_columns - 2 * "  ".len()
    }

    pub fn line(&mut self, line: &str) {
        self.text.extend([line.trim_end(), "\n"]);
    }

    fn section(&mut self, first_line: &str) {
        self.line("");
        self.line(first_line);
    }

    fn heading(&mut self, rest: &str) {
        self.section(&format!("  {FIGURE_HEADING:>0$}   share  {rest}", self.figure_columns));
    }

    fn row(&mut self, instructions: u64, rest: &str) {
        let share = 100.0 * instructions as f64 / self.total.max(1) as f64;
        self.line(&format!("  {:>1$}  {share:5.1}%  {rest}", grouped(instructions), self.figure_columns));
    }

    /// One row for all that a table leaves out.
    fn remainder(&mut self, instructions: impl ExactSizeIterator<Item = u64>, [one, many]: [&str; 2]) {
        let rows = instructions.len() as u64;
        if rows > 0 {
            self.row(instructions.sum(), &format!("({} more {})", grouped(rows), if rows == 1 { one } else { many }));
        }
    }

    /// The columns that a row has after its figures.
    fn room(&self) -> usize {
        COLUMNS - ROW_OVERHEAD - self.figure_columns
    }

    fn totals(&mut self, totals: Totals) {
        self.line("");
        for (figure, label) in [
            (totals.instructions, "instructions"),
            (totals.branches, "branches"),
            (totals.conditional_branches, "conditional branches"),
            (totals.loads, "loads"),
            (totals.stores, "stores"),
        ] {
            self.figure(Some(figure), &format!("{label:<20}  exact"));
        }
    }

    fn functions(&mut self, report: &Report, top: usize) {
        let (shown, rest) = report.functions.split_at(top.min(report.functions.len()));
        let objects: Vec<String> = shown
            .iter()
            .map(|function| Path::new(function.object).file_name().unwrap_or(function.object))
            .map(|object| fit::cut_end(&printable(object), WIDEST_OBJECT))
            .collect();
        let room = self.room() - widest(&objects, "object") - "  ".len();
        let names: Vec<String> =
            shown.iter().map(|function| fit::function_name(&printable(function.name.to_string()), room)).collect();
        let name_columns = widest(&names, "function");

        self.heading(&format!("{}  object", fit::pad("function", name_columns)));
        for ((function, name), object) in shown.iter().zip(names).zip(objects) {
            self.row(function.instructions, &format!("{}  {object}", fit::pad(&name, name_columns)));
        }
        self.remainder(rest.iter().map(|function| function.instructions), ["function", "functions"]);
    }

    fn processes(&mut self, processes: &[Process], top: usize) {
        let mut processes: Vec<&Process> = processes.iter().collect();
        processes.sort_by_key(|process| Reverse(process.instructions));
        let (shown, rest) = processes.split_at(top.min(processes.len()));
        self.heading(&format!("{:>7}  process", "pid"));
        for process in shown {
            let state = match (process.forked, process.still_running) {
                (false, false) => "",
                (true, false) => "(fork) ",
                (false, true) => "(still running) ",
                (true, true) => "(fork, still running) ",
            };
            let mut arguments: Vec<&OsStr> = process.arguments().collect();
            if let Some(program) = arguments.first_mut() {
                *program = Path::new(*program).file_name().unwrap_or(program);
            }
            let description = format!("{:>7}  {state}{}", process.pid, command_line(&arguments));
            self.row(process.instructions, &fit::cut_end(&description, self.room()));
        }
        self.remainder(rest.iter().map(|process| process.instructions), ["process", "processes"]);
    }

    fn threads(&mut self, run: &Run) {
        self.heading(&format!("{:>7}  {:>7}", "pid", "thread"));
        for thread in &run.threads {
            let pid = run.processes[thread.process].pid;
            self.row(thread.totals.instructions, &format!("{pid:>7}  {:>7}", thread.tid));
        }
    }

    fn list(&mut self, title: &str, items: Vec<String>, most: usize) {
        if !items.is_empty() {
            self.section(title);
        }
        items.iter().take(most).flat_map(|item| fit::bullet(item, COLUMNS)).for_each(|line| self.line(&line));
        if items.len() > most {
            self.line(&format!("  ({} more)", items.len() - most));
        }
    }
}

fn widest(cells: &[String], heading: &str) -> usize {
    cells.iter().map(|cell| cell.width()).fold(heading.len(), usize::max)
}

pub fn unfollowed(run: &Run) -> Vec<String> {
    let mut times = BTreeMap::new();
    for program in &run.unfollowed {
        *times.entry((&program.path, describe_obstacle(program.reason))).or_insert(0) += 1;
    }
    let describe = |((path, reason), times)| match times {
        1 => format!("{}: {reason}", printable(path)),
        _ => format!("{} ({} times): {reason}", printable(path), grouped(times)),
    };
    times.into_iter().map(describe).collect()
}

pub fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    match report.ending {
        Ending::Exited(0) => {}
        Ending::Exited(_) => notes.push(format!("The program {}.", report.ending)),
        Ending::Killed(_) => notes.push(format!("The program {}, and is counted up to then.", report.ending)),
    }
    match report.run.processes.iter().filter(|process| process.still_running).count() {
        0 => {}
        1 => notes.push("1 process is still running, and is counted up to the program's end.".into()),
        many => notes.push(format!("{many} processes are still running, and are counted up to the program's end.")),
    }
    match report.run.threads_cut_short {
        0 => {}
        1 => notes.push("1 thread was cut short as it ran; its count may be off by one block.".into()),
        many => notes.push(format!("{many} threads were cut short as they ran; each may be off by one block.")),
    }
    notes.extend(report.run.notes.iter().cloned());
    notes
}
