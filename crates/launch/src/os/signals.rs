//! Signals by number, real-time ones included. abacist installs no handlers: it blocks signals and waits.

use rustix::process::Pid;
use std::os::fd::{FromRawFd, OwnedFd};
use std::{fmt, io, mem, ptr, time::Duration};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signal(pub i32);

impl Signal {
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=libc::SIGRTMAX()).map(Self)
    }

    /// Real-time signals have none.
    pub fn name(self) -> Option<String> {
        const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT \
                             STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
        NAMES.split(' ').zip(1..).find(|&(_, number)| number == self.0).map(|(name, _)| format!("SIG{name}"))
    }

    /// Failure means that the process is gone or out of reach, and there is nothing to do about either.
    pub fn send(self, process: Pid) {
        // SAFETY: `kill` touches no memory.
        unsafe { libc::kill(process.as_raw_pid(), self.0) };
    }

    pub fn is_ignored(self) -> bool {
        // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(self.0, ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }

    /// Chooses between ignoring the signal and its default action.
    pub fn set_ignored(self, ignored: bool) {
        // SAFETY: neither action runs code of ours.
        unsafe { libc::signal(self.0, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "signal {} ({name})", self.0),
            None => write!(f, "signal {}", self.0),
        }
    }
}

pub struct Received {
    pub signal: Signal,
    /// Raised by the kernel itself, as a terminal's signals are.
    pub from_kernel: bool,
    /// The process that called `kill`.
    pub sender: Option<Pid>,
}

pub struct SignalSet(libc::sigset_t);

impl SignalSet {
    pub fn of(signals: impl IntoIterator<Item = Signal>) -> Self {
        // SAFETY: on Linux all zeros is the empty set.
        let mut set = unsafe { mem::zeroed() };
        for signal in signals {
            // SAFETY: `set` is initialised, and a number out of range is refused.
            unsafe { libc::sigaddset(&mut set, signal.0) };
        }
        Self(set)
    }

    pub fn blocked() -> Self {
        Self::of([]).change_mask(libc::SIG_BLOCK)
    }

    pub fn contains(&self, signal: Signal) -> bool {
        // SAFETY: the set is initialised, and a number out of range is refused.
        unsafe { libc::sigismember(&self.0, signal.0) == 1 }
    }

    pub fn block(&self) {
        self.change_mask(libc::SIG_BLOCK);
    }

    pub fn unblock(&self) {
        self.change_mask(libc::SIG_UNBLOCK);
    }

    /// Returns the mask as it was.
    fn change_mask(&self, how: i32) -> Self {
        let mut previous = Self::of([]);
        // SAFETY: both sets are initialised and outlive the call.
        unsafe { libc::sigprocmask(how, &self.0, &mut previous.0) };
        previous
    }

    /// A descriptor that is readable while one of these signals, which must be blocked, is pending.
    pub fn doorbell(&self) -> io::Result<OwnedFd> {
        // SAFETY: the set outlives the call, and nobody else owns the new descriptor.
        unsafe {
            match libc::signalfd(-1, &self.0, libc::SFD_CLOEXEC) {
                ..0 => Err(io::Error::last_os_error()),
                descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
            }
        }
    }

    /// Takes one of these signals, which must be blocked, if it arrives in time.
    pub fn take(&self, timeout: Duration) -> Option<Received> {
        let timeout = libc::timespec {
            tv_sec: timeout.as_secs().min(i32::MAX as u64) as _,
            tv_nsec: timeout.subsec_nanos().into(),
        };
        // SAFETY: `siginfo_t` holds only integers and raw pointers, so all zeros is a value of it, and any member of
        // its union may be read. The call's three arguments outlive it.
        let (number, code, pid) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            (libc::sigtimedwait(&self.0, &mut info, &timeout), info.si_code, info.si_pid())
        };
        (number > 0).then(|| Received {
            signal: Signal(number),
            from_kernel: code == libc::SI_KERNEL,
            sender: if code == libc::SI_USER { Pid::from_raw(pid.max(0)) } else { None },
        })
    }
}
