//! The guest's system calls. Most go to the kernel as they are; this module routes the others.

mod call;
mod clone;
mod descriptors;
mod exec;
mod limits;
mod locking;
mod memory;
mod own_files;
mod process;
mod writes;

pub use call::{Call, Failure, Outcome};
pub use clone::settle_in;
pub use exec::ExecMemory;
pub use limits::MemoryLimits;
pub use own_files::{mapped_lines, path_argument, read_memory_map};
pub use writes::listed;

use crate::os::signal::SignalSet;
use crate::os::switch::Context;
use crate::os::{Errno, gate, guest};
use crate::thread::Thread;
use crate::{fatal, repeatable, signals};
use abacist_protocol::GuestAddress;
use abacist_x86::region::{LEGACY_ARGUMENTS, SYSCALL_ARGUMENTS};
use abacist_x86::slots::Gpr;
use linux_raw_sys::general as k;

/// `None` means that the call was not started, because a signal is waiting.
pub fn perform(thread: &Thread, context: &mut Context) -> Option<()> {
    let arguments = SYSCALL_ARGUMENTS.map(|register| context[register]);
    let call = Call { thread, number: context[Gpr::RAX] as u32, arguments, context };
    let mut stack_pointer = context[Gpr::RSP];
    let mut usual = |call: &Call| route(call, &mut stack_pointer);
    let result = match if repeatable::sees_calls() { repeatable::perform(&call, &mut usual) } else { usual(&call) } {
        Ok(value) => value,
        Err(Failure::Error(errno)) => errno.raw(),
        Err(Failure::NotStarted) => return None,
    };
    context[Gpr::RSP] = stack_pointer;
    finish(thread, context, result);
    Some(())
}

/// Leaves the registers as the `syscall` instruction does.
fn finish(thread: &Thread, context: &mut Context, result: u64) {
    (context[Gpr::RAX], context[Gpr::RCX], context[Gpr::R11]) = (result, thread.pc.get().0, context.flags);
}

fn route(call: &Call, stack_pointer: &mut u64) -> Outcome {
    // The calls that the engine answers itself must also come after a signal that arrived before them.
    if call.thread.signals.is_waiting() {
        return Err(Failure::NotStarted);
    }
    descriptors::refuse_hidden(call)?;
    match call.number {
        k::__NR_mmap => memory::map(call),
        k::__NR_munmap => memory::unmap(call),
        k::__NR_mprotect | k::__NR_pkey_mprotect => memory::protect(call),
        k::__NR_mremap => memory::remap(call),
        k::__NR_madvise => memory::advise(call),
        k::__NR_mseal => memory::seal(call),
        k::__NR_brk => memory::set_break(call),
        k::__NR_shmat => memory::attach_segment(call),
        k::__NR_shmdt => memory::detach_segment(call),
        k::__NR_mlockall => locking::lock_all(call),
        k::__NR_munlockall => call.pass_bare().inspect(|_| locking::stop_locking()),
        k::__NR_personality => memory::set_personality(call),

        k::__NR_rt_sigaction => signals::sigaction(call),
        k::__NR_rt_sigprocmask => signals::sigprocmask(call),
        k::__NR_rt_sigreturn => signals::sigreturn(call),
        k::__NR_sigaltstack => signals::sigaltstack(call),
        k::__NR_rt_sigsuspend => wait_under_mask(call, call.pointer(0)),
        k::__NR_ppoll => wait_under_mask(call, call.pointer(3)),
        k::__NR_epoll_pwait | k::__NR_epoll_pwait2 => wait_under_mask(call, call.pointer(4)),
        k::__NR_pselect6 | k::__NR_io_pgetevents => {
            wait_under_mask(call, call.read_optional(5).ok().flatten().unwrap_or_default())
        }

        k::__NR_clone | k::__NR_clone3 | k::__NR_fork | k::__NR_vfork => clone::clone(call, stack_pointer),
        k::__NR_exit | k::__NR_exit_group => clone::exit(call),
        k::__NR_execve | k::__NR_execveat => exec::exec(call),
        k::__NR_getrlimit | k::__NR_setrlimit | k::__NR_prlimit64 => limits::get_and_set(call),
        k::__NR_arch_prctl => process::control_processor(call),
        k::__NR_prctl => process::control(call),
        k::__NR_seccomp => process::filter_calls(call),
        k::__NR_ptrace => process::trace(call),
        // Translated code cannot keep the promise of a restartable sequence.
        k::__NR_rseq => Err(Errno::ENOSYS.into()),

        k::__NR_dup2 | k::__NR_dup3 => descriptors::duplicate_onto(call),
        k::__NR_close_range => descriptors::close_range(call),
        k::__NR_unshare => descriptors::unshare(call),
        k::__NR_getdents | k::__NR_getdents64 => descriptors::list_directory(call),

        k::__NR_io_setup | k::__NR_io_uring_setup => writes::start_asynchronous_io(call),
        k::__NR_write | k::__NR_writev | k::__NR_pwrite64 | k::__NR_pwritev | k::__NR_pwritev2 => writes::write(call),
        _ => own_files::pass(call),
    }
}

fn wait_under_mask(call: &Call, mask: GuestAddress) -> Outcome {
    match (mask.0 != 0).then(|| guest::read::<SignalSet>(mask)) {
        Some(Ok(mask)) => call.thread.signals.with_temporary_mask(mask, || call.pass()),
        _ => call.pass(),
    }
}

/// A call through `int 0x80`, with the numbers of i386.
pub fn perform_legacy(context: &mut Context) -> Option<()> {
    const PROCESS: [u32; 6] = [2, 11, 120, 190, 358, 435];
    const SIGNAL: [u32; 11] = [48, 67, 69, 72, 119, 126, 173, 174, 175, 179, 186];
    const MEMORY: [u32; 6] = [90, 91, 125, 163, 192, 380];
    let number = context[Gpr::RAX] as u32;
    if [&PROCESS[..], &SIGNAL, &MEMORY].iter().any(|numbers| numbers.contains(&number)) {
        fatal::unsupported("makes a process, signal or memory system call through `int 0x80`");
    }
    let arguments = LEGACY_ARGUMENTS.map(|register| context[register]);
    context[Gpr::RAX] = gate::pass_legacy(number.into(), &arguments)?;
    Some(())
}
