//! One system call of the guest's, and the ways to hand it to the kernel.

use super::writes;
use crate::os::file::Fd;
use crate::os::guest::{self, Fault};
use crate::os::switch::Context;
use crate::os::{Errno, gate};
use crate::space;
use crate::thread::Thread;
use abacist_protocol::GuestAddress;
use bytemuck::Pod;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub thread: &'a Thread,
    pub context: &'a Context,
    pub number: u32,
    pub arguments: [u64; 6],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// A signal is waiting. The guest takes it, and then makes the call again.
    NotStarted,
    Error(Errno),
}

pub type Outcome = Result<u64, Failure>;

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Error(errno)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Error(fault.into())
    }
}

impl Call<'_> {
    pub fn pointer(&self, index: usize) -> GuestAddress {
        GuestAddress(self.arguments[index])
    }

    pub fn fd(&self, index: usize) -> Fd {
        Fd::from_argument(self.arguments[index])
    }

    #[must_use]
    pub fn with(mut self, index: usize, argument: u64) -> Self {
        self.arguments[index] = argument;
        self
    }

    /// What an argument points to, unless it is null.
    pub fn read_optional<T: Pod>(&self, index: usize) -> Result<Option<T>, Fault> {
        (self.arguments[index] != 0).then(|| guest::read(self.pointer(index))).transpose()
    }

    /// Writes where an argument points, unless it is null, as the last act of a call that returns 0.
    pub fn write_optional<T: Pod>(&self, index: usize, value: &T) -> Outcome {
        if self.arguments[index] != 0 {
            space::write_guest(self.pointer(index), bytemuck::bytes_of(value))?;
        }
        Ok(0)
    }

    /// For any call, however long it may block. The caller must hold no lock.
    #[inline]
    pub fn pass(&self) -> Outcome {
        let call = || self.thread.signals.with_held_pending(|| self.pass_bare());
        if space::may_protect_pages() { writes::with_buffers_writable(self, call) } else { call() }
    }

    /// For a call that neither writes to guest memory nor looks at pending signals.
    #[inline]
    pub fn pass_bare(&self) -> Outcome {
        Ok(Errno::check(gate::pass(self.number.into(), &self.arguments).ok_or(Failure::NotStarted)?)?)
    }

    /// Like [`Self::pass_bare`], for a call that no signal interrupts, and that must not be put off.
    pub fn insist(&self) -> Result<u64, Errno> {
        gate::insist(self.number, self.arguments)
    }
}
