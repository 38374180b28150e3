//! Safe wrappers for what neither `std` nor rustix offers. The supervisor has no other unsafe code.
#![allow(unsafe_code)]

mod inheritance;
mod signals;

pub use inheritance::{bequeath, was_closed};
pub use signals::{Received, Signal, SignalSet};

use rustix::process::{Pid, WaitOptions};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// Takes a POSIX read lock on one byte. rustix can only lock whole files.
pub fn lock_byte_for_reading(file: BorrowedFd, byte: u64) -> io::Result<()> {
    // SAFETY: `flock` holds only integers, so all zeros is a value of it.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_whence) = (libc::F_RDLCK as _, libc::SEEK_SET as _);
    (lock.l_start, lock.l_len) = (byte as _, 1);
    // SAFETY: `F_SETLK` only reads the `flock`, which outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &lock) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A child process that lasts no longer than this value, or this process.
pub struct Sidekick(Pid);

impl Sidekick {
    /// Runs `work` in a copy of this process.
    pub fn fork(work: impl FnOnce()) -> io::Result<Self> {
        let parent = rustix::process::getpid();
        // SAFETY: the supervisor starts no threads, so the child inherits no lock that another thread held.
        let forked = unsafe { libc::fork() };
        if forked < 0 {
            return Err(io::Error::last_os_error());
        }
        if let Some(child) = Pid::from_raw(forked) {
            return Ok(Self(child));
        }
        let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
        if rustix::process::getppid() == Some(parent) {
            work();
        }
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(0) }
    }
}

impl Drop for Sidekick {
    fn drop(&mut self) {
        Signal(libc::SIGKILL).send(self.0);
        let _ = rustix::process::waitpid(Some(self.0), WaitOptions::empty());
    }
}
