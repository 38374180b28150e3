//! The engine's three descriptors, which it keeps out of the guest's way and out of its sight.

use crate::os::file::{Fd, File};
use crate::os::sys::{self, Errno, Limit};
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

/// Higher numbers would make the kernel's table, which every fork copies, larger.
const HIGHEST_BASE: u64 = 1024;
const ROOM: u64 = 8;

/// One for each descriptor table.
pub struct Descriptors([AtomicI32; 3]);

impl Descriptors {
    pub fn new(store: Fd, engine: Fd, program: Fd) -> Self {
        Self([store, engine, program].map(|fd| AtomicI32::new(fd.0)))
    }

    pub fn all(&self) -> [Fd; 3] {
        self.0.each_ref().map(|number| Fd(number.load(Relaxed)))
    }

    pub fn store(&self) -> Fd {
        self.all()[0]
    }

    /// The engine's own executable.
    pub fn engine(&self) -> Fd {
        self.all()[1]
    }

    /// The guest's executable. Of the three, only this one is closed by an exec.
    pub fn program(&self) -> Fd {
        self.all()[2]
    }

    pub fn copy(&self) -> Self {
        Self::new(self.store(), self.engine(), self.program())
    }

    pub fn hides(&self, fd: Fd) -> bool {
        self.all().contains(&fd)
    }

    /// Moves one of the three to another number.
    pub fn vacate(&self, fd: Fd) -> Result<(), Errno> {
        if let Some(number) = self.0.iter().find(|number| number.load(Relaxed) == fd.0) {
            let moved = stash(fd)?.keep();
            moved.set_close_on_exec(fd.closes_on_exec());
            number.store(moved.0, Relaxed);
            drop(File::adopt(fd.argument()));
        }
        Ok(())
    }
}

/// A copy of a descriptor at a number that the guest is unlikely to want: if possible, one that it may not use.
pub fn stash(fd: Fd) -> Result<File, Errno> {
    let Limit { soft, hard } = sys::limit(k::RLIMIT_NOFILE);
    let above_limit = soft <= HIGHEST_BASE && hard >= soft + ROOM;
    let base = if above_limit { soft } else { soft.min(HIGHEST_BASE).saturating_sub(ROOM) } as i32;
    let first_try = if above_limit { beyond_limit(|| fd.duplicate(base)) } else { fd.duplicate(base) };
    first_try.or_else(|_| fd.duplicate(base / 2)).or_else(|_| fd.duplicate(0))
}

/// Lifts the soft limit on descriptors while `action` runs.
pub fn beyond_limit<T>(action: impl FnOnce() -> T) -> T {
    let limit = sys::limit(k::RLIMIT_NOFILE);
    let _ = sys::set_limit(k::RLIMIT_NOFILE, Limit { soft: limit.hard, ..limit });
    let result = action();
    let _ = sys::set_limit(k::RLIMIT_NOFILE, limit);
    result
}
