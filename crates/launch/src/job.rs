//! The running program, and the supervisor as its stand-in: whoever started abacist sees the program's stops and
//! exit status, and their signals reach the program.
//!
//! The two share a process group, so the terminal signals both. No signal that can be blocked acts on the
//! supervisor directly; it ends when the program ends, and stops when the program stops.

use crate::error::{Error, Result};
use crate::os::{self, Child, Received, Signal, SignalSet, Usage};
use crate::proc;
use libc::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};
use rustix::process::{Pid, WaitId, WaitIdOptions, getpgid, getpgrp, getpid, getsid, waitid};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fmt, io};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    Killed(Signal),
}

impl Ending {
    pub fn from_wait_status(status: i32) -> Self {
        if libc::WIFSIGNALED(status) {
            Self::Killed(Signal(libc::WTERMSIG(status)))
        } else {
            Self::Exited(libc::WEXITSTATUS(status) as u8)
        }
    }

    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Exited(_) => None,
            Self::Killed(signal) => Some(signal),
        }
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Killed(signal) => 128 + signal.0 as u8,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Killed(signal) => write!(f, "was killed by {signal}"),
        }
    }
}

pub enum State {
    Running,
    Stopped(Signal),
    Ended(Ending),
}

pub struct Job {
    program: Pid,
    signals: SignalSet,
    /// We passed on a stop signal, so the next SIGCONT is owed even if the stop has yet to happen.
    relayed_stop: bool,
    usage: Usage,
    interruption: Option<Signal>,
    saw_ctrl_c: bool,
}

static ENDED_BY_CTRL_C: AtomicBool = AtomicBool::new(false);

/// If Ctrl-C killed the program, dies of it too. A shell takes any other end to mean that the key was dealt with, and
/// goes on with its script.
pub fn pass_on_ctrl_c() {
    if ENDED_BY_CTRL_C.load(Relaxed) {
        Signal(SIGINT).set_ignored(false);
        Signal(SIGINT).send(getpid());
        SignalSet::of([Signal(SIGINT)]).unblock();
    }
}

fn is_ctrl_c(received: &Received) -> bool {
    received.signal.0 == SIGINT && received.from_kernel
}

impl Job {
    /// Every signal must be blocked.
    pub(crate) fn new(program: Pid) -> Self {
        Self {
            program,
            signals: SignalSet::of(Signal::all()),
            relayed_stop: false,
            usage: Usage::default(),
            interruption: None,
            saw_ctrl_c: false,
        }
    }

    pub fn pid(&self) -> Pid {
        self.program
    }

    /// Waits for a signal or the timeout, and says how the program stands.
    pub fn wait(&mut self, timeout: Duration) -> Result<State> {
        self.relay_next_signal(timeout);
        let Some((status, usage)) = os::poll_child(self.program).map_err(Error::system("wait for the program"))? else {
            return Ok(State::Running);
        };
        if libc::WIFSTOPPED(status) {
            return Ok(State::Stopped(Signal(libc::WSTOPSIG(status))));
        }
        self.usage = usage;
        if Ending::from_wait_status(status) == Ending::Killed(Signal(SIGINT)) {
            let unseen = SignalSet::of([Signal(SIGINT)]).take(Duration::ZERO);
            ENDED_BY_CTRL_C.store(self.saw_ctrl_c || unseen.as_ref().is_some_and(is_ctrl_c), Relaxed);
        }
        // Ctrl-Z must work again if the report goes to a pager.
        SignalSet::of([Signal(SIGTSTP)]).unblock();
        Ok(State::Ended(Ending::from_wait_status(status)))
    }

    /// The first half of `wait`, for a tracer, which must do its own waiting for the program.
    pub fn relay_next_signal(&mut self, timeout: Duration) {
        if let Some(received) = self.signals.take(timeout) {
            self.saw_ctrl_c |= is_ctrl_c(&received);
            self.relay(&received);
        }
    }

    /// As `wait`, but stops whenever the program does.
    pub fn wait_for_end(&mut self, timeout: Duration) -> Result<Option<Ending>> {
        match self.wait(timeout)? {
            State::Ended(ending) => return Ok(Some(ending)),
            State::Stopped(signal) => self.stop_until_continued(signal),
            State::Running => {}
        }
        Ok(None)
    }

    pub fn finish(&mut self) -> Result<Ending> {
        loop {
            if let Some(ending) = self.wait_for_end(Duration::MAX)? {
                return Ok(ending);
            }
        }
    }

    /// What the program, and the children that it waited for, used. All zeros until it has ended.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// A signal that asked us to end, whatever the program made of it.
    pub fn interruption(&self) -> Option<Signal> {
        self.interruption
    }

    /// Stops the supervisor with the signal that stopped the program, until either of them is continued.
    pub fn stop_until_continued(&self, signal: Signal) {
        let (supervisor, program) = (getpid(), self.program);
        // A stopped process cannot notice that its child was continued or killed, so another watches for it.
        let _watcher = Child::fork(|| {
            while let Ok(stopped) = is_stopped(program) {
                if !stopped {
                    Signal(SIGCONT).send(supervisor);
                }
                std::thread::sleep(Duration::from_millis(50));
            }
        });
        let only = SignalSet::of([signal]);
        signal.send(supervisor);
        only.unblock();
        only.block();
    }

    /// Passes a signal on, unless the program has had it already.
    fn relay(&mut self, received: &Received) {
        if matches!(received.signal.0, SIGHUP | SIGINT | SIGQUIT | SIGTERM) {
            self.interruption = Some(received.signal);
        }
        let is_for_program = match received.signal.0 {
            SIGCHLD => false,
            // A write of our own has failed.
            libc::SIGPIPE | libc::SIGXFSZ if received.sender == Some(getpid()) => false,
            // The program signalled its own group, or its parent.
            _ if received.sender == Some(self.program) => false,
            SIGCONT => std::mem::take(&mut self.relayed_stop) || self.is_left_stopped(),
            // A terminal that hangs up tells only the leader of its session.
            SIGHUP if getsid(None) == Ok(getpid()) => true,
            SIGHUP | SIGINT | SIGQUIT | SIGTSTP | SIGTTIN | SIGTTOU | SIGWINCH if received.from_kernel => {
                getpgid(Some(self.program)) != Ok(getpgrp())
            }
            _ => true,
        };
        if is_for_program {
            self.relayed_stop |= matches!(received.signal.0, SIGTSTP | SIGTTIN | SIGTTOU);
            received.signal.send(self.program);
        }
    }

    /// Whether the program is still in the stop that we last saw. `fg` continues it along with us, and it may have
    /// stopped anew since.
    fn is_left_stopped(&self) -> bool {
        let peek = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        is_stopped(self.program).unwrap_or(true) && matches!(waitid(WaitId::Pid(self.program), peek), Ok(None))
    }
}

fn is_stopped(process: Pid) -> io::Result<bool> {
    Ok(matches!(proc::state(process)?, b'T' | b't'))
}
