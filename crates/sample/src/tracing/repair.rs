//! Hides our stops from the system calls that they interrupt.
//!
//! The kernel restarts most calls by itself. A few, such as `epoll_wait`, fail with EINTR, and those are restarted
//! here. A transfer that was under way returns a short count, and here the thread is made to transfer the rest.

use super::memory::Memory;
use super::ptrace;
use crate::arch::TracedRegisters;
use abacist_launch::proc;
use abacist_unwind::Stack;
use rustix::process::Pid;
use std::collections::VecDeque;

const RESULT: usize = 10;
const RCX: usize = 11;
const CALL: usize = 15;
const RIP: usize = 16;
const ARGUMENTS: [usize; 6] = [14, 13, 12, 7, 9, 8];
const SYSCALL_LEN: u64 = 2;
/// The kernel turns this into EINTR if a handler runs, and otherwise restarts the call.
const ERESTARTNOHAND: i64 = 514;
const MOST_BUFFERS: u64 = 1024;

/// A call that carries one buffer.
struct Piece {
    call: i64,
    arguments: [u64; 6],
    len: u64,
}

/// The rest of a transfer, which the thread makes one piece at a time.
pub struct Remainder {
    /// As the program is to see them, with the count so far.
    registers: TracedRegisters,
    pieces: VecDeque<Piece>,
    has_entered: bool,
}

/// At a stop for `signal`, or for a sample if that is 0. With a remainder, resume the thread until its system call.
pub fn repair(thread: Pid, mut registers: TracedRegisters, signal: i32, memory: &mut Memory) -> Option<Remainder> {
    // Only the `syscall` instruction leaves its successor in RCX.
    let (call, result) = (registers[CALL] as i64, registers[RESULT] as i64);
    if call < 0 || registers[RCX] != registers[RIP] {
        return None;
    }
    // `close` has closed its file even when it fails.
    if result == -i64::from(libc::EINTR) && call != libc::SYS_close {
        registers[RESULT] = -ERESTARTNOHAND as u64;
        ptrace::set_registers(thread, registers);
    }
    let done = u64::try_from(result).ok().filter(|&done| done > 0)?;
    let pieces = pieces(thread, call, ARGUMENTS.map(|index| registers[index]), done, memory)?;
    // A handler's signal would have cut the transfer short without us too.
    let handlers = || u64::from_str_radix(&proc::field::<String>(thread, "status", "SigCgt:")?, 16).ok();
    if signal != 0 && (pieces.is_empty() || handlers()? >> (signal - 1) & 1 != 0) {
        return None;
    }
    Remainder { registers, pieces, has_entered: false }.issue(thread)
}

/// What is left of a call that would have gone on until all was transferred.
fn pieces(thread: Pid, call: i64, arguments: [u64; 6], mut done: u64, memory: &mut Memory) -> Option<VecDeque<Piece>> {
    let [first, second, third, fourth, ..] = arguments;
    let gather = |memory: &mut Memory, list: u64, len: u64| -> Option<Vec<(u64, u64)>> {
        let entries = (0..len.min(MOST_BUFFERS)).map(|index| list.wrapping_add(16 * index));
        entries.map(|entry| Some((memory.word(entry)?, memory.word(entry.wrapping_add(8))?))).collect()
    };
    let is_endless = || {
        let file = std::fs::read_link(format!("/proc/{thread}/fd/{first}")).unwrap_or_default();
        ["/dev/zero", "/dev/random", "/dev/urandom"].iter().any(|device| file.as_os_str() == *device)
    };
    let (call, flags, buffers) = match call {
        libc::SYS_write => (call, 0, vec![(second, third)]),
        libc::SYS_sendto => (call, fourth, vec![(second, third)]),
        libc::SYS_getrandom => (call, third, vec![(first, second)]),
        libc::SYS_read if done < third && is_endless() => (call, 0, vec![(second, third)]),
        libc::SYS_writev => (libc::SYS_write, 0, gather(memory, second, third)?),
        libc::SYS_sendmsg => {
            let (list, len) = (memory.word(second.wrapping_add(16))?, memory.word(second.wrapping_add(24))?);
            (libc::SYS_sendto, third, gather(memory, list, len)?)
        }
        _ => return None,
    };
    let rest = buffers.into_iter().filter_map(|(start, len)| {
        let skipped = done.min(len);
        done -= skipped;
        let (start, len) = (start.wrapping_add(skipped), len - skipped);
        let arguments =
            if call == libc::SYS_getrandom { [start, len, flags, 0, 0, 0] } else { [first, start, len, flags, 0, 0] };
        (len > 0).then_some(Piece { call, arguments, len })
    });
    Some(rest.collect())
}

impl Remainder {
    fn issue(self, thread: Pid) -> Option<Self> {
        let (piece, mut registers) = (self.pieces.front()?, self.registers);
        (registers[RESULT], registers[CALL], registers[RIP]) =
            (piece.call as u64, u64::MAX, registers[RIP] - SYSCALL_LEN);
        ARGUMENTS.into_iter().zip(piece.arguments).for_each(|(index, value)| registers[index] = value);
        ptrace::set_registers(thread, registers);
        Some(Self { has_entered: false, ..self })
    }

    /// At a system call stop. `None` once the transfer is over.
    pub fn advance(mut self, thread: Pid) -> Option<Self> {
        if !self.has_entered {
            return Some(Self { has_entered: true, ..self });
        }
        let moved = (ptrace::registers(thread)?[RESULT] as i64).max(0) as u64;
        self.registers[RESULT] += moved;
        if self.pieces.pop_front().is_some_and(|piece| piece.len == moved) && !self.pieces.is_empty() {
            return self.issue(thread);
        }
        self.abandon(thread);
        None
    }

    /// At any other stop. The call is left as having returned the count so far.
    pub fn abandon(self, thread: Pid) {
        ptrace::set_registers(thread, self.registers);
    }
}
