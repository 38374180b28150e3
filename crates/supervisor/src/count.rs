//! `abacist count`.

use crate::attribute::Attribution;
use crate::cli::{CountOptions, EngineOptions};
use crate::collect::Totals;
use crate::error::Result;
use crate::execute::{Executed, execute};
use crate::record::{self, Recorder};
use crate::report::{self, Report};
use abacist_launch::{Ending, Output, Signal, show};
use abacist_protocol::store::Watches;
use std::ffi::OsString;

/// Returns the exit status.
pub fn run(options: &CountOptions) -> Result<u8> {
    let json = options.json.as_deref().map(Output::prepare).transpose()?;
    let saved = options.output.as_deref().map(Output::prepare).transpose()?;
    let mut attribution = Attribution::default();
    let Executed { ending, mut run, blocks, .. } = execute(&options.engine, Watches::NONE, &mut attribution, vec![])?;
    let (functions, notes) = attribution.functions(&blocks)?;
    run.notes.extend(notes);

    let report = Report { command: &options.engine.command, ending, run, functions, per_thread: options.per_thread };
    show(&report::text(&report, options.top));
    if let Some(json) = json {
        json.write(|out| report::json(&report, out))?;
    }
    if let Some(saved) = saved {
        let (description, run) = (record::describe("count", &report), report.run);
        let recording = Recorder::flat().finish(description, &run, &blocks, &mut attribution, options.source.text())?;
        saved.write(|out| recording.write(out))?;
    }
    Ok(ending.exit_status())
}

/// What a run comes to, for commands that present it in their own way.
pub struct Counted {
    pub ending: Ending,
    /// A signal that asked abacist to end.
    pub interruption: Option<Signal>,
    /// `None` if nothing ran under the engine.
    pub totals: Option<Totals>,
    /// Every process and thread was counted to its own end.
    pub is_whole: bool,
    pub notes: Vec<String>,
}

pub fn totals(command: &[OsString]) -> Result<Counted> {
    let options = EngineOptions { command: command.into(), ..EngineOptions::default() };
    let Executed { job, ending, run, .. } = execute(&options, Watches::NONE, &mut Attribution::default(), vec![])?;
    let is_cut_short = run.threads_cut_short > 0 || run.processes.iter().any(|process| process.still_running);
    let is_whole = !is_cut_short && run.unfollowed.is_empty() && ending.signal().is_none();
    let report = Report { command, ending, run, functions: Vec::new(), per_thread: false };
    let notes = record::describe("stat", &report).notes;
    Ok(Counted { ending, interruption: job.interruption(), totals: report.run.totals, is_whole, notes })
}
