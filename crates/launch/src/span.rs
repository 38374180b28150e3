//! How long a measurement lasts: as long as a job, or as long as processes that others started.

use crate::error::{Error, Result};
use crate::os::{Signal, SignalSet};
use crate::{Ending, Job, proc};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::Pid;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

/// How soon the end of another's process is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(10);

pub struct Span {
    subject: Subject,
    /// Readable while a signal is pending.
    doorbell: OwnedFd,
}

enum Subject {
    Job(Box<Job>),
    Processes(Vec<Pid>),
    Threads(Vec<Pid>),
}

/// Those that end a span without a job, and the one that tells a tracer of a stop.
fn watched_signals() -> SignalSet {
    SignalSet::of([libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGCHLD].map(Signal))
}

impl Span {
    pub fn of_job(job: Job) -> Result<Self> {
        Self::new(Subject::Job(job.into()), SignalSet::of(Signal::all()))
    }

    /// Lasts until we are interrupted, or until they have all ended if there are any.
    pub fn of_processes(processes: Vec<Pid>) -> Result<Self> {
        Self::new(Subject::Processes(processes), watched_signals())
    }

    pub fn of_threads(threads: Vec<Pid>) -> Result<Self> {
        Self::new(Subject::Threads(threads), watched_signals())
    }

    fn new(subject: Subject, signals: SignalSet) -> Result<Self> {
        signals.block();
        // Setting the action discards a pending SIGCHLD, which a job that has already ended will not send again.
        if Signal(libc::SIGCHLD).is_ignored() {
            Signal(libc::SIGCHLD).set_ignored(false);
        }
        Ok(Self { subject, doorbell: signals.doorbell().map_err(Error::system("watch for signals"))? })
    }

    pub fn job(&mut self) -> Option<&mut Job> {
        if let Subject::Job(job) = &mut self.subject { Some(job) } else { None }
    }

    /// Sleeps until the span may have ended, a file is readable, or the time is up. Returns each file's state.
    pub fn sleep(&self, timeout: Duration, files: &[BorrowedFd]) -> Vec<PollFlags> {
        let limit = match &self.subject {
            Subject::Processes(tasks) | Subject::Threads(tasks) if !tasks.is_empty() => LOOK_EVERY,
            _ => Duration::from_secs(3600),
        };
        let watched = files.iter().copied().chain([self.doorbell.as_fd()]);
        let mut watched: Vec<_> = watched.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        let _ = rustix::event::poll(&mut watched, Timespec::try_from(timeout.min(limit)).ok().as_ref());
        watched[..files.len()].iter().map(PollFd::revents).collect()
    }

    /// A job's own ending. Without a job, the signal that interrupted us, or else success.
    pub fn ending(&mut self) -> Result<Option<Ending>> {
        let has_ended = match &mut self.subject {
            Subject::Job(job) => return job.wait_for_end(Duration::ZERO),
            Subject::Threads(threads) => !threads.iter().copied().any(proc::is_alive),
            // A process outlives its first thread.
            Subject::Processes(all) => {
                !all.is_empty() && !all.iter().any(|&first| proc::is_alive(first) || proc::threads(first).len() > 1)
            }
        };
        Ok(self.take_signal(Duration::ZERO).map(Ending::Killed).or(has_ended.then_some(Ending::Exited(0))))
    }

    /// Sleeps until a signal comes or the time is up. A job's is relayed; otherwise this returns one that ends the span.
    pub fn take_signal(&mut self, timeout: Duration) -> Option<Signal> {
        if let Some(job) = self.job() {
            job.relay_next_signal(timeout);
            return None;
        }
        watched_signals().take(timeout).map(|received| received.signal).filter(|signal| signal.0 != libc::SIGCHLD)
    }
}
