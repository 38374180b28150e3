//! `-footprint`: each line is in one of seven classes, by whether it was loaded, stored and executed.

use crate::error::{Error, Result};
use crate::files::Files;
use crate::knobs::{Knobs, bad_value};
use abacist_protocol::memory::{LINE_BITS, Windows};
use abacist_supervisor::combined::{Classes, FootprintRequest, Measured, ProcessLines};
use std::fmt::Write;

/// With each one's index in [`Classes`].
const COLUMNS: [(&str, usize); 7] =
    [("LOAD", 1), ("STORE", 2), ("LD+ST", 3), ("CODE", 4), ("CD+LD", 5), ("CD+ST", 6), ("C+L+S", 7)];
const WHOLE_RUN: &str = "--";
const LEGEND: &str = "\
# LEGEND :
#==========
# Each line, or page, is in one class:
# LOAD, STORE, CODE = only loaded, only stored, only executed
# LD+ST, CD+LD, CD+ST = those two
# C+L+S = all three
# NEW = those that the thread had not touched before the period
";

pub struct Footprint {
    files: Files,
    pub request: FootprintRequest,
}

impl Footprint {
    pub fn prepare(knobs: &Knobs) -> Result<Option<Self>> {
        if !knobs.is_on("footprint") && !knobs.is_given("ofootprint") {
            return Ok(None);
        }
        let windows = Windows { instructions: knobs.number("fp_icount")?, milliseconds: knobs.number("fp_time")? };
        if windows.instructions != 0 && windows.milliseconds != 0 {
            return Err(Error::Conflict("two kinds of period", "give either -fp_icount or -fp_time"));
        }
        let (knob, wanted) = ("footprint_page_size", "a power of two from 64 on");
        let line_bits = match knobs.number::<u64>(knob)? {
            0 => LINE_BITS,
            bytes if bytes.is_power_of_two() && bytes.ilog2() >= LINE_BITS => bytes.ilog2(),
            _ => return Err(bad_value(knob, knobs.value(knob), wanted)),
        };
        Ok(Some(Self { files: Files::prepare(knobs, "ofootprint")?, request: FootprintRequest { line_bits, windows } }))
    }

    pub fn write(&self, measured: &Measured) -> abacist_launch::Result<()> {
        let mut processes = measured.footprints.iter();
        processes.try_for_each(|(&pid, lines)| self.files.write(pid, pid != measured.pid, &self.text(lines)))
    }

    fn text(&self, process: &ProcessLines) -> String {
        let unit = if self.request.line_bits == LINE_BITS { " CACHE LINES " } else { " PAGES " };
        let headings: String = COLUMNS.iter().map(|(heading, _)| format!(" {heading:>12}")).collect();
        let mut text =
            format!("{LEGEND}#{:26}{unit:=^103}\n#{:>12} {:>12}{headings} {:>12} \n", "", "PERIOD[ms]", "TID", "NEW");
        (0..process.threads.len()).for_each(|number| _ = writeln!(text, "# THREAD_START {number}"));

        let periods = process.threads.iter().enumerate();
        let mut periods: Vec<_> =
            periods.flat_map(|(number, it)| it.periods.iter().map(move |period| (number, period))).collect();
        periods.sort_by_key(|(_, period)| period.start);
        for (tick, rows) in periods.chunk_by(|a, b| a.1.start == b.1.start).enumerate() {
            let _ = writeln!(text, "# TICK {tick}");
            for (number, period) in rows {
                text +=
                    &row(&period.start.to_string(), &number.to_string(), &period.tally.lines, Some(period.new_lines));
            }
        }
        for (number, thread) in process.threads.iter().enumerate() {
            text += &row(WHOLE_RUN, &number.to_string(), &thread.lines, None);
        }
        text + &row(WHOLE_RUN, "all", &process.lines, None) + "\n# EOF\n"
    }
}

/// In a whole run all lines are new.
fn row(period: &str, thread: &str, lines: &Classes, new_lines: Option<u64>) -> String {
    let cells: String = COLUMNS.iter().map(|&(_, class)| format!(" {:>12}", lines[class])).collect();
    format!("{period:>12} {thread:>12}{cells} {:>12}\n", new_lines.unwrap_or(lines.iter().sum()))
}
