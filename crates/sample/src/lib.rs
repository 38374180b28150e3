//! `abacist sample`: where the time goes, with whole stacks.
//!
//! One thread takes samples, by perf `events` or by `tracing`, and unwinds each at once against the process's `image`.
//! It passes them down a `feed` to the `recorder`, which names the frames and builds the recording as the program
//! runs. No stack memory is kept. All unsafe code is in `tracing::ptrace`, and register layouts are in `arch`.

mod arch;
mod cli;
mod error;
mod events;
mod feed;
mod image;
mod recorder;
mod subject;
mod tracing;

pub use error::Error;
pub use events::check_events;
pub use tracing::check_tracing;

use abacist_launch::{Ending, Outcome, parse};
use abacist_recording::{Recording, Run};
use abacist_report::Destinations;
use cli::{Method, Options};
use feed::Feed;
use recorder::Recorder;
use std::ffi::OsString;
use subject::Subject;

/// How the sampling went.
struct Session {
    ending: Ending,
    method: &'static str,
    notes: Vec<String>,
}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let options: Options = parse(arguments)?;
    let destinations = Destinations::prepare(&options.recording)?;
    let (recording, ending) = record(&options)?;
    destinations.present(&recording)?;
    // Without a program, a signal is the usual way to end.
    Ok(if options.command.is_empty() { 0 } else { ending.exit_status() })
}

fn record(options: &Options) -> Result<(Recording, Ending), Error> {
    // This blocks signals, which the sampling thread must inherit.
    let subject = Subject::new(options)?;
    let mut recorder = Recorder::new(options, Run::new("sample", subject.command()));
    let (feed, batches) = Feed::new();
    let session = std::thread::scope(|scope| {
        let sampler = std::thread::Builder::new().spawn_scoped(scope, || sample(options, subject, feed));
        let sampler = sampler.map_err(abacist_launch::Error::system("start a thread"))?;
        batches.into_iter().for_each(|batch| recorder.take_all(batch));
        sampler.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    let (ending, text) = (session.ending, options.recording.source.text());
    Ok((recorder.finish(session, options.pid.is_empty(), text)?, ending))
}

fn sample(options: &Options, subject: Subject, feed: Feed) -> Result<Session, Error> {
    if options.wall || options.method == Method::Ptrace {
        return tracing::sample(options, subject, feed, None);
    }
    match events::Events::open(options, &subject) {
        Ok(events) => events.sample(subject, feed),
        Err(obstacle) if options.method == Method::Perf => Err(Error::NoEvents(obstacle)),
        Err(obstacle) => tracing::sample(options, subject, feed, Some(obstacle)),
    }
}
