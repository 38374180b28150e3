//! The running program, and the supervisor as its stand-in: whoever started abacist sees the program's stops and
//! exit status, and their signals reach the program.
//!
//! The two share a process group, so the terminal signals both. No signal that can be blocked acts on the
//! supervisor directly; it ends when the program ends, and stops when the program stops.

use crate::error::{Error, Result};
use crate::os::{Child, Received, Signal, SignalSet};
use libc::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, getpgid, getpgrp, getpid, getsid, waitid};
use std::time::Duration;
use std::{fmt, io};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    Killed(Signal),
}

impl Ending {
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
}

impl Job {
    /// Every signal must be blocked.
    pub(crate) fn new(program: Pid) -> Self {
        Self { program, signals: SignalSet::of(Signal::all()), relayed_stop: false }
    }

    pub fn pid(&self) -> Pid {
        self.program
    }

    /// Waits for a signal or the timeout, and says how the program stands.
    pub fn wait(&mut self, timeout: Duration) -> Result<State> {
        if let Some(received) = self.signals.take(timeout) {
            self.relay(&received);
        }
        let changed = rustix::process::waitpid(Some(self.program), WaitOptions::NOHANG | WaitOptions::UNTRACED);
        let Some((_, status)) = changed.map_err(Error::system("wait for the program"))? else {
            return Ok(State::Running);
        };
        if let Some(signal) = status.stopping_signal() {
            return Ok(State::Stopped(Signal(signal)));
        }
        // Ctrl-Z must work again if the report goes to a pager.
        SignalSet::of([Signal(SIGTSTP)]).unblock();
        Ok(State::Ended(match status.terminating_signal() {
            Some(signal) => Ending::Killed(Signal(signal)),
            None => Ending::Exited(status.exit_status().unwrap_or_default() as u8),
        }))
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
        let is_for_program = match received.signal.0 {
            SIGCHLD => false,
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
    // The state follows the name, which is in parentheses and may hold any.
    let stat = std::fs::read(format!("/proc/{}/stat", process.as_raw_pid()))?;
    Ok(stat.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" T")))
}
