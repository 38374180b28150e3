//! The system calls that read or change signal state.

use super::state::{NO_STACK, set_real_mask};
use super::{Exception, OWNED, UNBLOCKABLE};
use crate::dispatch::{self, Redirection};
use crate::os::signal::{Action, Frame, SignalSet, Stack};
use crate::os::switch;
use crate::os::{Errno, gate, guest};
use crate::syscalls::{Call, Failure, Outcome};
use crate::{services, transitions};
use abacist_protocol::GuestAddress;
use abacist_x86::slots::Gpr;
use linux_raw_sys::general as k;

const SET_BYTES: u64 = size_of::<SignalSet>() as u64;

pub fn sigaction(call: &Call) -> Outcome {
    let [signal, _, _, set_bytes, ..] = call.arguments;
    let (signal, signals) = (signal as u32, &call.thread.signals);
    if set_bytes != SET_BYTES {
        return Err(Errno::EINVAL.into());
    }
    let new: Option<Action> = call.read_optional(1)?;
    if !(1..=64).contains(&signal) {
        return Err(Errno::EINVAL.into());
    }
    let old = signals.actions.swap(signal, new)?;
    if new.is_some_and(|new| new.handler == Action::IGNORE) {
        signals.discard_held(SignalSet::of(&[signal]));
    }
    call.write_optional(2, &old)
}

pub fn sigprocmask(call: &Call) -> Outcome {
    let [how, _, _, set_bytes, ..] = call.arguments;
    let signals = &call.thread.signals;
    if set_bytes != SET_BYTES {
        return Err(Errno::EINVAL.into());
    }
    let old = signals.mask.get();
    if let Some(set) = call.read_optional::<SignalSet>(1)? {
        let new = match how as u32 {
            k::SIG_BLOCK => old | set,
            k::SIG_UNBLOCK => old & !set,
            k::SIG_SETMASK => set,
            _ => return Err(Errno::EINVAL.into()),
        } & !UNBLOCKABLE;
        if new != old {
            set_real_mask(new & !OWNED).ok_or(Failure::NotStarted)?;
            signals.mask.set(new);
        }
    }
    call.write_optional(2, &old)
}

/// A stack that disarms itself never counts as in use.
pub(super) fn is_in_use(stack: &Stack, stack_pointer: u64) -> bool {
    stack.flags & k::SS_AUTODISARM == 0 && stack.holds(stack_pointer)
}

fn validate_stack(old: &Stack, new: Stack, stack_pointer: u64) -> Result<Stack, Errno> {
    match new.flags & !k::SS_AUTODISARM {
        _ if is_in_use(old, stack_pointer) => Err(Errno::EPERM),
        k::SS_DISABLE => Ok(Stack { flags: new.flags, ..NO_STACK }),
        0 | k::SS_ONSTACK if new.size < k::MINSIGSTKSZ.into() => Err(Errno::ENOMEM),
        0 | k::SS_ONSTACK => Ok(Stack { padding: 0, ..new }),
        _ => Err(Errno::EINVAL),
    }
}

pub fn sigaltstack(call: &Call) -> Outcome {
    let (stack, stack_pointer) = (&call.thread.signals.stack, call.context[Gpr::RSP]);
    let old = stack.get();
    if let Some(new) = call.read_optional(0)? {
        stack.set(validate_stack(&old, new, stack_pointer)?);
    }
    let state = match old.size {
        0 => k::SS_DISABLE,
        _ if is_in_use(&old, stack_pointer) => k::SS_ONSTACK,
        _ => 0,
    };
    call.write_optional(1, &Stack { flags: state | old.flags & k::SS_AUTODISARM, ..old })
}

/// Returns only if it fails. The real call loads a copy of the guest's frame that leads to the engine.
pub fn sigreturn(call: &Call) -> Outcome {
    let (thread, signals) = (call.thread, &call.thread.signals);
    let Ok(mut frame) = guest::read::<Frame>(GuestAddress(call.context[Gpr::RSP])) else {
        signals.raise(Exception::general_protection());
        return Ok(0);
    };
    services::require_supported_state(frame.code_segment, frame.flags);

    let (mask, stack) = (signals.mask.replace(frame.mask & !UNBLOCKABLE), signals.stack.get());
    signals.stack.set(validate_stack(&stack, frame.stack, call.context[Gpr::RSP]).unwrap_or(stack));
    dispatch::redirect(thread, GuestAddress(frame.rip), Redirection::AfterHandler);
    (frame.rip, frame.stack, frame.mask) = (switch::enter().0, thread.block.signal_stack(), signals.real_mask());
    let upper_halves = transitions::leave_handler(thread, call.context[Gpr::RSP]);
    gate::sigreturn(&frame);

    transitions::stay_in_handler(thread, upper_halves);
    signals.mask.set(mask);
    signals.stack.set(stack);
    Err(Failure::NotStarted)
}
