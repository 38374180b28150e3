//! Starts a program in two steps, so that counters can be attached between the fork and the exec.

use crate::error::{Error, Result, Unrunnable};
use crate::job::Job;
use crate::os::{self, Child, Manner, Signal, SignalSet};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

const STARTING: &str = "start a process";

/// A program to run with the state that abacist itself was started with.
pub struct Launch<'a> {
    pub path: &'a Path,
    /// The whole `argv`.
    pub arguments: &'a [OsString],
    /// Each `NAME=VALUE`, in place of our own.
    pub environment: Option<&'a [OsString]>,
    /// A descriptor of ours that the program inherits.
    pub keep_open: Option<BorrowedFd<'a>>,
}

impl<'a> Launch<'a> {
    pub fn new(path: &'a Path, arguments: &'a [OsString]) -> Self {
        Self { path, arguments, environment: None, keep_open: None }
    }

    pub fn start(&self) -> Result<Job> {
        self.fork(Manner::AtOnce)?.release()
    }

    /// As `start`, but none of our memory counts towards the program's peak.
    pub fn start_unburdened(&self) -> Result<Job> {
        // Only the usual way runs scripts without a `#!` line, and says why an exec failed.
        self.fork(Manner::SheddingMemory)?.release().or_else(|_| self.start())
    }

    /// Makes the program's process, which waits just before its exec.
    pub fn hold(&self) -> Result<Held> {
        let (reader, writer) = pipe()?;
        let held = self.fork(Manner::AfterByteFrom(&reader))?;
        Ok(Held { gate: Some((writer, reader)), ..held })
    }

    fn fork(&self, manner: Manner) -> Result<Held> {
        let (verdict, verdict_writer) = pipe()?;
        SignalSet::of(Signal::all()).block();
        // While SIGCHLD is ignored, the kernel discards exit statuses.
        Signal(libc::SIGCHLD).set_ignored(false);
        let child = os::fork_and_exec(self, manner, &verdict_writer).map_err(Error::system(STARTING))?;
        Ok(Held { child, gate: None, verdict: Verdict { program: self.path.into(), pipe: verdict.into() } })
    }
}

fn pipe() -> Result<(OwnedFd, OwnedFd)> {
    pipe_with(PipeFlags::CLOEXEC).map_err(Error::system(STARTING))
}

/// A process that has yet to become the program. Dropping it ends the process.
pub struct Held {
    child: Child,
    /// The ends for writing and reading. Keeping both spares us a SIGPIPE if the process has been killed.
    gate: Option<(OwnedFd, OwnedFd)>,
    verdict: Verdict,
}

impl Held {
    pub fn pid(&self) -> Pid {
        self.child.pid()
    }

    /// Returns once the exec has happened.
    pub fn release(mut self) -> Result<Job> {
        self.open_gate()?;
        self.verdict.check()?;
        Ok(Job::new(self.child.let_live()))
    }

    /// For a tracer, whom the process may need before it gets as far as its exec.
    pub fn release_without_waiting(self) -> Result<(Job, Verdict)> {
        self.open_gate()?;
        Ok((Job::new(self.child.let_live()), self.verdict))
    }

    fn open_gate(&self) -> Result<()> {
        self.gate
            .iter()
            .try_for_each(|(gate, _)| rustix::io::write(gate, &[0]).map(drop))
            .map_err(Error::system(STARTING))
    }
}

/// Whether an exec succeeded.
pub struct Verdict {
    program: PathBuf,
    /// Yields the error number if the exec fails, and closes if it succeeds.
    pipe: File,
}

impl Verdict {
    pub fn check(&mut self) -> Result<()> {
        let mut errno = [0; 4];
        match self.pipe.read_exact(&mut errno) {
            Ok(()) => {
                Err(Unrunnable::ExecFailed { program: self.program.clone(), errno: i32::from_ne_bytes(errno) }.into())
            }
            Err(_) => Ok(()),
        }
    }
}
