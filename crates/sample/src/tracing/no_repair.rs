//! AArch64 overwrites a system call's first argument with its result, so a call that a stop cut short cannot be
//! issued again. The program sees what it would after SIGSTOP and SIGCONT.

use super::memory::Memory;
use crate::arch::TracedRegisters;
use rustix::process::Pid;

pub enum Remainder {}

pub fn repair(_: Pid, _: TracedRegisters, _: i32, _: &mut Memory) -> Option<Remainder> {
    None
}

impl Remainder {
    pub fn advance(self, _: Pid) -> Option<Self> {
        match self {}
    }

    pub fn abandon(self, _: Pid) {
        match self {}
    }
}
