//! `abacist count`: runs a program under the engine, collects while it runs, and reports.

use crate::attribute::Attribution;
use crate::cli::CountOptions;
use crate::collect::{Blocks, Collector, Run, Totals};
use crate::error::{Error, Result};
use crate::launch::{self, Refusal};
use crate::report::{self, Progress, Report};
use crate::{arch, record, store::Store};
use abacist_launch::{Ending, Job, Output, Signal, State, find_program, show};
use abacist_protocol::store::Settings;
use abacist_symbols::SourceText;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

/// Returns the exit status.
pub fn run(options: &CountOptions) -> Result<u8> {
    let json = options.json.as_deref().map(Output::prepare).transpose()?;
    let saved = options.output.as_deref().map(Output::prepare).transpose()?;
    let settings =
        Settings { cache_bytes: options.cache_bytes.unwrap_or(0), generic_templates: options.generic_templates.into() };
    let mut attribution = Attribution::default();
    let (_, ending, mut run, blocks) = execute(&options.command, settings, &mut attribution)?;
    let (functions, notes) = attribution.functions(&blocks)?;
    run.notes.extend(notes);

    let report = Report { command: &options.command, ending, run, functions, per_thread: options.per_thread };
    show(&report::text(&report, options.top));
    if let Some(json) = json {
        json.write(|out| report::json(&report, out))?;
    }
    if let Some(saved) = saved {
        let (description, run) = (record::describe("count", &report), report.run);
        let text = if options.no_source { SourceText::LeftOut } else { SourceText::Kept };
        let recording = record::counts(description, &run, &blocks, &mut attribution, text)?;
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
    let settings = Settings { cache_bytes: 0, generic_templates: false.into() };
    let (job, ending, run, _) = execute(command, settings, &mut Attribution::default())?;
    let is_cut_short = run.threads_cut_short > 0 || run.processes.iter().any(|process| process.still_running);
    let is_whole = !is_cut_short && run.unfollowed.is_empty() && ending.signal().is_none();
    let report = Report { command, ending, run, functions: Vec::new(), per_thread: false };
    let notes = record::describe("stat", &report).notes;
    Ok(Counted { ending, interruption: job.interruption(), totals: report.run.totals, is_whole, notes })
}

fn execute(
    command: &[OsString],
    settings: Settings,
    attribution: &mut Attribution,
) -> Result<(Job, Ending, Run, Blocks)> {
    if !arch::HAS_ENGINE {
        return Err(Error::NoEngineForProcessor);
    }
    let program = find_program(&command[0])?;
    let store = Store::create(settings)?;
    let mut job = launch::start(&store, &program, command)?;
    let (ending, collector) = supervise(&mut job, Collector::new(store), attribution)?;
    let (mut run, blocks) = collector?.finish()?;
    check_engine_did_its_job(&mut run, &program, job.pid().as_raw_pid() as u64, ending)?;
    Ok((job, ending, run, blocks))
}

/// Waits for the program to end. A failure to collect is held back until then: it must not cost the program its run.
fn supervise(
    job: &mut Job,
    collector: Collector,
    attribution: &mut Attribution,
) -> Result<(Ending, Result<Collector>)> {
    let started = Instant::now();
    let mut progress = Progress::new(started);
    let mut collector = Ok(collector);
    loop {
        let journals = collector.as_ref().map_or(0, Collector::open_journals);
        match job.wait(pause(started.elapsed(), journals))? {
            State::Ended(ending) => return Ok((ending, collector)),
            State::Stopped(signal) => {
                progress.hide();
                job.stop_until_continued(signal);
            }
            State::Running => {
                collector = collector.and_then(|mut collector| {
                    collector.poll()?;
                    attribution.place_new_blocks(collector.blocks());
                    progress.update(|| collector.instructions_so_far())?;
                    Ok(collector)
                });
            }
        }
    }
}

/// The time between polls. A share of the run so far leaves little work for the end, yet a long run is seldom
/// interrupted; each open journal costs a few system calls, so many of them stretch the pause.
fn pause(elapsed: Duration, journals: usize) -> Duration {
    let share = (elapsed / 32).clamp(Duration::from_micros(200), Duration::from_millis(25));
    share.max(Duration::from_micros(100).saturating_mul(journals as u32))
}

/// Turns the engine's failures into an error if they cost the program itself, and into notes if they cost a child.
fn check_engine_did_its_job(run: &mut Run, program: &Path, root_pid: u64, ending: Ending) -> Result<()> {
    let started = !run.processes.is_empty() || !run.unfollowed.is_empty();
    for refused in std::mem::take(&mut run.refusals) {
        if !started {
            return Err(Refusal::new(program, refused).into());
        }
        run.notes.insert(Refusal::new(&refused.path.clone(), refused).to_string());
    }
    for (pid, text) in std::mem::take(&mut run.fatalities) {
        if pid == root_pid {
            return Err(Error::EngineGaveUp(text));
        }
        run.notes.insert(format!("The engine gave up on process {pid} and ended it: {text}"));
    }
    if started { Ok(()) } else { Err(Error::NeverStarted(ending)) }
}
