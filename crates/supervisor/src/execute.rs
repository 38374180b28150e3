//! Runs a program under the engine, and collects while it runs.

use crate::attribute::Attribution;
use crate::cli::EngineOptions;
use crate::collect::{Blocks, Collector, Run};
use crate::conditions::Conditions;
use crate::error::{Error, Result};
use crate::launch::{self, Refusal};
use crate::report::Progress;
use crate::streams::{Functions, Reader, Streams};
use crate::{arch, store::Store};
use abacist_launch::{Ending, Job, State, find_program};
use abacist_protocol::store::Watches;
use std::path::Path;
use std::time::{Duration, Instant};

pub struct Executed {
    pub job: Job,
    pub ending: Ending,
    pub run: Run,
    pub blocks: Blocks,
    /// What the numbers in events stand for.
    pub functions: Functions,
}

/// `readers` get the events that `watches` ask for.
pub fn execute(
    options: &EngineOptions,
    watches: Watches,
    attribution: &mut Attribution,
    readers: Vec<&mut dyn Reader>,
) -> Result<Executed> {
    if !arch::HAS_ENGINE {
        return Err(Error::NoEngineForProcessor);
    }
    let program = find_program(&options.command[0])?;
    let conditions = Conditions::new(options)?;
    let mut settings = conditions.apply_to(options.settings());
    settings.watches = settings.watches.with(watches);
    if settings.skip > 0 {
        settings.watches = settings.watches.with(Watches::SKIPPING).with(Watches::TOTAL);
    }
    let store = Store::create(settings)?;
    let command = conditions.command(&program, &options.command);
    let mut job = launch::start(&store, &program, &command, conditions.environment().as_deref())?;
    let mut streams = Streams::new(Functions::new(&options.scope), readers);
    let collector = Collector::new(store).keeping_threads_apart(options.keeps_threads_apart);
    let (ending, collector) = supervise(&mut job, collector, settings.watches, attribution, &mut streams)?;
    let mut collector = collector?;
    collector.expect_latecomers();
    if settings.watches.has(Watches::STREAMS) {
        // A trace is first read in the round after the one that finds it.
        [false, true]
            .into_iter()
            .try_for_each(|is_last| streams.catch_up(&mut collector, attribution, is_last).map(drop))?;
    }
    let (mut run, blocks) = collector.finish()?;
    check_engine_did_its_job(&mut run, &program, job.pid().as_raw_pid() as u64, ending)?;
    options.scope.conclude(&mut run, &streams.functions)?;
    conditions.describe(&mut run);
    Ok(Executed { job, ending, run, blocks, functions: streams.functions })
}

/// Waits for the program to end. A failure to collect is held back until then: it must not cost the program its run.
fn supervise(
    job: &mut Job,
    collector: Collector,
    watches: Watches,
    attribution: &mut Attribution,
    streams: &mut Streams,
) -> Result<(Ending, Result<Collector>)> {
    let started = Instant::now();
    let mut progress = Progress::new(started);
    let mut collector = Ok(collector);
    let mut last_busy = started;
    loop {
        let journals = collector.as_ref().map_or(0, Collector::open_journals);
        let pause = match watches.has(Watches::STREAMS) {
            true => pause_between_traces(last_busy.elapsed(), journals + streams.open_traces()),
            false => pause(started.elapsed(), journals),
        };
        match job.wait(pause)? {
            State::Ended(ending) => return Ok((ending, collector)),
            State::Stopped(signal) => {
                progress.hide();
                job.stop_until_continued(signal);
            }
            State::Running => {
                collector = collector.and_then(|mut collector| {
                    if streams.catch_up(&mut collector, attribution, false)? {
                        last_busy = Instant::now();
                    }
                    // A call tree has its own functions, and its reader no time to spare.
                    if !watches.has(Watches::CALLS) {
                        attribution.place_new_blocks(collector.blocks());
                    }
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

/// A traced thread waits for us when its ring is full, so the pause grows only while nothing happens.
fn pause_between_traces(idle: Duration, things_to_poll: usize) -> Duration {
    (idle / 4).min(Duration::from_millis(2) + Duration::from_micros(20).saturating_mul(things_to_poll as u32))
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
