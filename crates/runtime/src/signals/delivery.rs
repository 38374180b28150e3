//! Does for the guest what the kernel does when it delivers a signal.

use super::state::NO_STACK;
use super::{Exception, OWNED, UNBLOCKABLE};
use crate::dispatch::{self, Redirection};
use crate::os::signal::{self, Action, Frame, Info, SignalSet};
use crate::os::switch::{self, DIRECTION_FLAG, TRAP_FLAG};
use crate::os::sys;
use crate::thread::Thread;
use crate::trace::Trace;
use crate::{space, steps, transitions};
use abacist_protocol::GuestAddress;
use abacist_protocol::store::Watches;
use abacist_protocol::trace::{Kind, Tag};
use abacist_x86::slots::Gpr;
use bytemuck::{Pod, Zeroable};
use core::mem::offset_of;
use linux_raw_sys::general as k;

pub const RESUME_FLAG: u64 = 1 << 16;
const RED_ZONE: u64 = 128;

/// What a handler finds on its stack.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct HandlerFrame {
    return_address: u64,
    context: Frame,
    info: Info,
}

/// `frame` holds the guest's state. Delivers the signal that waits, or else `fault`, and turns the frame into one
/// that goes on through the engine. A fault that is dropped comes again when its instruction is retried.
pub fn deliver(thread: &Thread, frame: &mut Frame, extended_state: &[u8], fault: Option<Info>) {
    let signals = &thread.signals;
    signals.stepping.set(false);
    frame.flags &= !TRAP_FLAG;
    steps::interrupt(thread, frame);
    let blocked = signals.mask_in_force();
    signals.temporary_mask.set(None);

    let mut next = signals.take_waiting().map(|info| (info, false)).or(fault.map(|info| (info, true)));
    while let Some((mut info, is_forced)) = next.take() {
        if OWNED.contains(info.signal) && blocked.contains(info.signal) {
            if is_forced {
                return die(thread, &info, is_forced, frame);
            }
            signals.hold(&info);
            break;
        }
        if info.signal == k::SIGSYS && info.code == k::SYS_SECCOMP as i32 {
            info.address = frame.rip;
        }
        match signals.actions.take(info.signal) {
            None => signal::queue(&info),
            Some(action) if action.is_handler() => {
                if enter_handler(thread, &action, &info, frame, extended_state).is_some() {
                    steps::tell_signal(thread, &info, is_forced);
                    let itself =
                        if action.has(k::SA_NODEFER) { SignalSet::EMPTY } else { SignalSet::of(&[info.signal]) };
                    signals.mask.set((blocked | action.mask | itself) & !UNBLOCKABLE);
                } else if info.signal == k::SIGSEGV {
                    return die(thread, &Exception::general_protection().info(), true, frame);
                } else {
                    next = Some((Exception::general_protection().info(), true));
                }
            }
            // The first process of a namespace gets no signal that it has no handler for.
            Some(action) if !is_forced && (action.handler == Action::IGNORE || sys::process_id() == 1) => {}
            Some(_) => return die(thread, &info, is_forced, frame),
        }
    }
    dispatch::redirect(thread, GuestAddress(frame.rip), Redirection::Plain);
    frame.rip = switch::enter().0;
    frame.mask = signals.real_mask();
}

/// The signal strikes again, with its default action, as the frame is loaded. A core file shows the guest's state.
fn die(thread: &Thread, info: &Info, is_forced: bool, frame: &mut Frame) {
    steps::tell_signal(thread, info, is_forced);
    signal::change_mask(k::SIG_SETMASK, SignalSet::ALL);
    let _ = signal::swap_action(info.signal, Some(&Action::default()));
    signal::queue(info);
    frame.mask = !SignalSet::of(&[info.signal]);
}

/// Returns `None`, and changes nothing, if the frame cannot be written.
fn enter_handler(
    thread: &Thread,
    action: &Action,
    info: &Info,
    frame: &mut Frame,
    extended_state: &[u8],
) -> Option<()> {
    let (stack, mask) = (thread.signals.stack.get(), thread.signals.mask.get());
    let was_on_stack = super::calls::is_in_use(&stack, frame.get(Gpr::RSP));
    let below_red_zone = frame.get(Gpr::RSP).wrapping_sub(RED_ZONE);
    let switches = action.has(k::SA_ONSTACK) && stack.size != 0 && !super::calls::is_in_use(&stack, below_red_zone);
    let top = if switches { stack.base.wrapping_add(stack.size) } else { below_red_zone };
    let state_at = top.wrapping_sub(extended_state.len() as u64) & !63;
    let frame_at = (state_at.wrapping_sub(size_of::<HandlerFrame>() as u64) & !15).wrapping_sub(8);
    if !action.has(k::SA_RESTORER) || (was_on_stack || switches) && !stack.holds(frame_at) {
        return None;
    }

    let mut context = *frame;
    (context.stack, context.mask, context.old_mask, context.extended_state) = (stack, mask, mask, state_at);
    let written =
        HandlerFrame { return_address: action.restorer, context, info: crate::repeatable::disguise_sender(*info) };
    space::despite_keys(|| {
        space::write_guest(GuestAddress(state_at), extended_state).ok()?;
        space::write_guest(GuestAddress(frame_at), bytemuck::bytes_of(&written)).ok()
    })?;

    if stack.flags & k::SS_AUTODISARM != 0 {
        thread.signals.stack.set(NO_STACK);
    }
    if let Some(trace) = Trace::watching(thread, Watches::CALLS) {
        trace.write(frame.get(Gpr::RSP), Tag::plain(Kind::Interrupted));
        space::lock().record_arrival(trace, Kind::Call, GuestAddress(action.handler), frame_at);
    }
    transitions::enter_handler(thread, frame_at + offset_of!(HandlerFrame, context) as u64);
    frame.set(Gpr::RSP, frame_at);
    frame.set(Gpr::RAX, 0);
    frame.set(Gpr::RDI, info.signal.into());
    frame.set(Gpr::RSI, frame_at + offset_of!(HandlerFrame, info) as u64);
    frame.set(Gpr::RDX, frame_at + offset_of!(HandlerFrame, context) as u64);
    frame.rip = action.handler;
    frame.flags &= !(DIRECTION_FLAG | RESUME_FLAG);
    frame.extended_state = 0;
    Some(())
}
