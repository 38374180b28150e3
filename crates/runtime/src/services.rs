//! The instructions that the engine carries out for the guest.

use crate::os::guest;
use crate::os::switch::{Context, TRAP_FLAG};
use crate::signals::Exception;
use crate::thread::Thread;
use crate::{fatal, repeatable, scope, space, syscalls, trace};
use abacist_protocol::GuestAddress;
use abacist_x86::region::Service;
use abacist_x86::slots::Gpr;
use core::sync::atomic::Ordering::Relaxed;

pub const SINGLE_STEPS: &str = "single-steps itself with the trap flag";
const USER_CODE_SEGMENT: u16 = 0x33;

/// Expects the thread's pc at the next instruction. `None` means that this one did not happen: a signal comes first.
pub fn perform(thread: &Thread, context: &mut Context, service: Service) -> Option<()> {
    match service {
        Service::Syscall => syscalls::perform(thread, context)?,
        Service::LegacySyscall => syscalls::perform_legacy(context)?,
        Service::Cpuid => {
            let processor = space::lock().processor;
            let answer = processor.identify(context[Gpr::RAX] as u32, context[Gpr::RCX] as u32);
            for (register, value) in [Gpr::RAX, Gpr::RBX, Gpr::RCX, Gpr::RDX].into_iter().zip(answer) {
                context[register] = value.into();
            }
        }
        Service::Mark => scope::heed_mark(thread, context),
        Service::Total => {
            space::lock().keep_totals();
            // Never 0, which is what a native run leaves there.
            context[Gpr::RAX] = trace::total(thread).load(Relaxed).wrapping_add(1 << 62);
        }
        Service::Xgetbv if context[Gpr::RCX] as u32 != 0 => {
            thread.signals.raise(Exception::general_protection());
            return None;
        }
        Service::Xgetbv => (context[Gpr::RAX], context[Gpr::RDX]) = (space::lock().processor.components(), 0),
        Service::Read(reading) => repeatable::read(thread, context, reading),
        Service::FarReturn => {
            let [pc, segment] = pop(thread, context)?;
            require_supported_state(segment as u16, 0);
            thread.pc.set(GuestAddress(pc));
        }
        Service::InterruptReturn => {
            let [pc, segment, flags, stack_pointer, _] = pop(thread, context)?;
            require_supported_state(segment as u16, flags);
            (context.flags, context[Gpr::RSP]) = (flags, stack_pointer);
            thread.pc.set(GuestAddress(pc));
        }
    }
    Some(())
}

pub fn require_supported_state(code_segment: u16, flags: u64) {
    if code_segment | 3 != USER_CODE_SEGMENT {
        fatal::unsupported("makes a far branch, as into 32-bit code");
    }
    if flags & TRAP_FLAG != 0 {
        fatal::unsupported(SINGLE_STEPS);
    }
}

fn pop<const N: usize>(thread: &Thread, context: &mut Context) -> Option<[u64; N]> {
    let top = GuestAddress(context[Gpr::RSP]);
    let words = guest::read(top).map_err(|fault| thread.signals.raise(Exception::read(top, fault))).ok()?;
    context[Gpr::RSP] += 8 * N as u64;
    Some(words)
}

/// The kernel runs no instruction in that page: it makes the system call and returns. Where it would raise a fault
/// instead, the pc stays, and cannot be fetched from.
pub fn emulate_vsyscall(thread: &Thread, context: &mut Context) {
    let arguments = [Gpr::RDI, Gpr::RSI, Gpr::RDX].map(|register| context[register]);
    if let Ok(return_address) = guest::read(GuestAddress(context[Gpr::RSP]))
        && let Some(result) = guest::call_vsyscall(thread.pc.get(), arguments)
    {
        let result = repeatable::redo_vsyscall(thread, context, arguments).unwrap_or(result);
        (context[Gpr::RAX], context[Gpr::RSP]) = (result, context[Gpr::RSP] + 8);
        thread.pc.set(return_address);
    }
}
