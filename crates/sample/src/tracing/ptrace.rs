//! ptrace, and the tracer's scheduling. This crate has no other unsafe code.
//!
//! A request fails only if the thread has been killed, and `wait` then says so.
#![allow(unsafe_code)]

use crate::arch::TracedRegisters;
use rustix::io::Errno;
use rustix::process::Pid;

/// # Safety
/// Whatever `data` points at suits the request.
unsafe fn request(request: i32, thread: Pid, address: usize, data: usize) -> Result<(), Errno> {
    // SAFETY: the caller says so.
    match unsafe {
        libc::syscall(libc::SYS_ptrace, request as libc::c_long, thread.as_raw_pid() as libc::c_long, address, data)
    } {
        0 => Ok(()),
        _ => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
    }
}

fn order(order: i32, thread: Pid, number: i32) -> Result<(), Errno> {
    // SAFETY: each of the requests below takes a number, and touches none of our memory.
    unsafe { request(order, thread, 0, number as usize) }
}

/// Follows the thread, and all that it starts, without stopping it.
pub fn seize(thread: Pid) -> Result<(), Errno> {
    let births = libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
    order(libc::PTRACE_SEIZE as _, thread, births | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESYSGOOD)
}

pub fn interrupt(thread: Pid) {
    let _ = order(libc::PTRACE_INTERRUPT as _, thread, 0);
}

/// Delivers `signal`, unless it is 0.
pub fn resume(thread: Pid, signal: i32, until_system_call: bool) {
    let _ = order(if until_system_call { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT } as _, thread, signal);
}

/// Leaves the thread in its job-control stop.
pub fn listen(thread: Pid) {
    let _ = order(libc::PTRACE_LISTEN as _, thread, 0);
}

pub fn detach(thread: Pid, signal: i32) {
    let _ = order(libc::PTRACE_DETACH as _, thread, signal);
}

/// `None` for a 32-bit program too.
pub fn registers(thread: Pid) -> Option<TracedRegisters> {
    let mut registers = [0; _];
    transfer(libc::PTRACE_GETREGSET as _, thread, &mut registers).then_some(registers)
}

#[cfg(target_arch = "x86_64")]
pub fn set_registers(thread: Pid, mut registers: TracedRegisters) {
    transfer(libc::PTRACE_SETREGSET as _, thread, &mut registers);
}

fn transfer(direction: i32, thread: Pid, registers: &mut TracedRegisters) -> bool {
    let mut span = libc::iovec { iov_base: registers.as_mut_ptr().cast(), iov_len: size_of_val(registers) };
    // SAFETY: the kernel touches only `span` and the bytes that it describes.
    let outcome = unsafe { request(direction, thread, libc::NT_PRSTATUS as usize, &raw mut span as usize) };
    outcome.is_ok() && span.iov_len == size_of_val(registers)
}

/// The next thread or child whose state has changed, and its wait status.
pub fn poll() -> Option<(Pid, i32)> {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let thread = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) };
    Some((Pid::from_raw(thread.max(0))?, status))
}

/// A stopped thread waits for us. From Linux 6.12 on, a thread that asks for short turns gets a busy CPU sooner, though
/// no more of it.
pub fn ask_for_short_turns() {
    const SHORTEST_TURN_NS: u64 = 100_000;
    // SAFETY: the structure holds only integers, and each call touches no more of it than the size that it is given.
    unsafe {
        let mut attr: libc::sched_attr = std::mem::zeroed();
        let is_known = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attr, size_of_val(&attr), 0) == 0;
        if is_known && attr.sched_policy == libc::SCHED_OTHER as u32 {
            attr.sched_runtime = SHORTEST_TURN_NS;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attr, 0);
        }
    }
}
