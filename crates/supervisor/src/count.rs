//! `abacist count`.

use crate::attribute::Attribution;
use crate::cli::{CountOptions, EngineOptions};
use crate::collect::Totals;
use crate::error::Result;
use crate::execute::{Executed, execute};
use crate::record::{self, Recorder};
use crate::repetition::Runs;
use crate::report::{self, Report};
use abacist_launch::{Ending, Output, Signal, show};
use abacist_protocol::store::Watches;
use rustix::fs::{SeekFrom, seek, tell};
use rustix::stdio::stdin;
use serde_json::{Value, json};
use std::ffi::OsString;

/// Returns the exit status.
pub fn run(options: &CountOptions) -> Result<u8> {
    let json = options.json.as_deref().map(Output::prepare).transpose()?;
    let saved = options.output.as_deref().map(Output::prepare).transpose()?;
    let mut runs = options.runs.map(|_| Runs::default());
    let (Executed { ending, mut run, blocks, .. }, mut attribution) = execute_runs(options, runs.as_mut())?;
    let repetition = runs.map(|runs| runs.conclude(options.engine.repeatable));
    let (functions, notes) = attribution.functions(&blocks)?;
    run.notes.extend(notes);

    let report = Report { command: &options.engine.command, ending, run, functions, per_thread: options.per_thread };
    show(&report::text(&report, options.top));
    repetition.iter().for_each(|repetition| show(&report::repetition(repetition, options.top)));
    if let Some(json) = json {
        json.write(|out| match &repetition {
            Some(repetition) => report::extended_json(&report, Value::Null, json!({"repetition": repetition}), out),
            None => report::json(&report, out),
        })?;
    }
    if let Some(saved) = saved {
        let (description, run) = (record::describe("count", &report), report.run);
        let recording = Recorder::flat().finish(description, &run, &blocks, &mut attribution, options.source.text())?;
        saved.write(|out| recording.write(out))?;
    }
    Ok(ending.exit_status())
}

/// Returns the last run. One that a signal ends is the last.
fn execute_runs(options: &CountOptions, mut runs: Option<&mut Runs>) -> Result<(Executed, Attribution)> {
    let engine = EngineOptions { notes_sources: runs.is_some(), ..options.engine.clone() };
    let (mut left, start_of_input) = (options.runs.unwrap_or(1), tell(stdin()));
    loop {
        let mut attribution = Attribution::default();
        let executed = execute(&engine, Watches::NONE, &mut attribution, vec![])?;
        if let Some(runs) = &mut runs {
            runs.add(&executed.run, &attribution.functions(&executed.blocks)?.0, &executed.blocks);
        }
        left -= 1;
        if left == 0 || executed.ending.signal().or(executed.job.interruption()).is_some() {
            return Ok((executed, attribution));
        }
        // Each run reads the same input, if that is a file.
        let _ = start_of_input.and_then(|start| seek(stdin(), SeekFrom::Start(start)));
    }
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
    let is_whole = run.is_whole(ending);
    let report = Report { command, ending, run, functions: Vec::new(), per_thread: false };
    let notes = record::describe("stat", &report).notes;
    Ok(Counted { ending, interruption: job.interruption(), totals: report.run.totals, is_whole, notes })
}
