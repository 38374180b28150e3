//! Forks.

use super::{Signal, inheritance, shed};
use crate::Launch;
use rustix::io::FdFlags;
use rustix::process::{Pid, WaitOptions, set_parent_process_death_signal};
use std::ffi::{CString, NulError, OsString, c_char};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::{io, ptr};

/// A child process that lasts no longer than this value, or this process.
pub struct Child(Pid);

impl Child {
    /// Runs `work` in a copy of this process. It must not need a lock that another thread may hold.
    pub fn fork(work: impl FnOnce()) -> io::Result<Self> {
        let parent = rustix::process::getpid();
        // SAFETY: the C library keeps its allocator usable in the child, and callers take no other lock there.
        let forked = unsafe { libc::fork() };
        if forked < 0 {
            return Err(io::Error::last_os_error());
        }
        if let Some(child) = Pid::from_raw(forked) {
            return Ok(Self(child));
        }
        let _ = set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
        if rustix::process::getppid() == Some(parent) {
            work();
        }
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(0) }
    }

    pub fn pid(&self) -> Pid {
        self.0
    }

    /// Leaves the process to the caller, who must wait for it.
    pub fn let_live(self) -> Pid {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        Signal(libc::SIGKILL).send(self.0);
        let _ = rustix::process::waitpid(Some(self.0), WaitOptions::empty());
    }
}

#[derive(Clone, Copy)]
pub enum Manner<'a> {
    AtOnce,
    AfterByteFrom(&'a OwnedFd),
    SheddingMemory,
}

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

fn c_strings(strings: &[OsString]) -> Result<Vec<CString>, NulError> {
    strings.iter().map(|string| CString::new(string.as_bytes())).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}

/// The child writes the error number to `verdict` if it fails.
pub fn fork_and_exec(launch: &Launch, manner: Manner, verdict: &OwnedFd) -> io::Result<Child> {
    let path = CString::new(launch.path.as_os_str().as_bytes())?;
    let (arguments, environment) = (c_strings(launch.arguments)?, launch.environment.map(c_strings).transpose()?);
    let (argv, envp) = (pointers(&arguments), environment.as_deref().map(pointers));
    Child::fork(|| {
        if matches!(manner, Manner::AfterByteFrom(gate) if rustix::io::read(gate, &mut [0]) != Ok(1)) {
            return;
        }
        let _ = set_parent_process_death_signal(None);
        if let Some(descriptor) = launch.keep_open {
            let _ = rustix::io::fcntl_setfd(descriptor, FdFlags::empty());
        }
        inheritance::restore();
        if let Some(envp) = &envp {
            // SAFETY: the child has one thread, and the vector outlives its exec.
            unsafe { environ = envp.as_ptr() };
        }
        if let Manner::SheddingMemory = manner {
            // SAFETY: this is the child, and the strings are as built above.
            unsafe { shed::exec(&path, &argv, verdict) };
        }
        // SAFETY: the strings end in NUL, `argv` ends in a null pointer, and all outlive the call.
        unsafe { libc::execvp(path.as_ptr(), argv.as_ptr()) };
        let errno = io::Error::last_os_error().raw_os_error().unwrap_or_default();
        let _ = rustix::io::write(verdict, &errno.to_ne_bytes());
    })
}
