//! The engine's signal handler: it works out what a signal means, and brings the thread to a state that is the guest's.

use super::delivery::{RESUME_FLAG, deliver};
use super::{OWNED, exception};
use crate::cache::Position;
use crate::os::guest::{self, Fault};
use crate::os::signal::{self, Frame, Info};
use crate::os::switch::{self, ALIGNMENT_FLAG, TRAP_FLAG};
use crate::os::{Errno, gate, miss};
use crate::space::{self, Space};
use crate::thread::Thread;
use crate::trace::{Trace, memory};
use crate::{fatal, services};
use abacist_protocol::store::Watches;
use abacist_protocol::trace::Kind;
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::events;
use abacist_x86::slots::Gpr;
use abacist_x86::state_map::Stage;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

pub fn arrived(thread: &Thread, info: &Info, frame: &mut Frame, extended_state: &[u8]) {
    let (signals, at) = (&thread.signals, CacheAddress(frame.rip));
    let from_processor = OWNED.contains(info.signal) && info.code > 0;
    if from_processor && guest::recover(frame, Fault { signal: info.signal, code: info.code }) {
        return;
    }
    if info.signal == k::SIGSEGV
        && from_processor
        && frame.get(events::CURSOR) == info.address
        && let Some(next_chunk) = Trace::of(thread).and_then(|trace| trace.turn_chunk_at(info.address))
    {
        return frame.set(events::CURSOR, next_chunk);
    }
    if info.signal == k::SIGILL && from_processor && at == switch::deliver() {
        space::lock().leave_cache(thread);
        frame.rip = thread.pc.get().0;
        let raised = signals.exception.take().filter(|_| !signals.is_waiting());
        (frame.trap, frame.error) = raised.map_or((0, 0), |raised| (raised.trap, raised.error));
        match raised {
            Some(raised) if raised.is_page_fault() => frame.fault_address = raised.info().address,
            Some(_) => {}
            None => frame.flags &= !RESUME_FLAG,
        }
        return deliver(thread, frame, extended_state, raised.map(|raised| raised.info()));
    }

    let is_step = info.signal == k::SIGTRAP && info.code == k::TRAP_TRACE as i32;
    if is_step && !signals.stepping.get() {
        fatal::unsupported(services::SINGLE_STEPS);
    }
    let is_fault = from_processor && !is_step;
    if !space::is_translated(at) {
        return in_engine(thread, (!is_step).then_some(info), is_fault, frame);
    }

    let mut space = space::lock();
    let position = if miss::contains(at) { None } else { space.cache.locate(at) };
    if signals.alignment_check_is_lifted.take() {
        frame.flags |= ALIGNMENT_FLAG;
    }
    let is_misaligned = info.signal == k::SIGBUS && info.code == k::BUS_ADRALN as i32;
    let fault = match position {
        // The guest has turned alignment checks on, and this access is the engine's.
        _ if is_misaligned && position.as_ref().is_none_or(|at| at.point.stage == Stage::Checking) => {
            signals.alignment_check_is_lifted.set(true);
            frame.flags &= !ALIGNMENT_FLAG;
            return step(thread, frame, true);
        }
        Some(position) if is_fault => settle_fault(&mut space, thread, info, &position, frame),
        _ => {
            if !is_step {
                keep(thread, info, frame);
            }
            if !signals.is_waiting() {
                return step(thread, frame, false);
            }
            let Some(position) =
                position.filter(|at| matches!(at.point.stage, Stage::Before | Stage::Rebased(_) | Stage::Checking))
            else {
                return step(thread, frame, true);
            };
            roll_back(&mut space, thread, &position, frame);
            memory::cut_short(thread, frame.get(Gpr::RCX), None);
            None
        }
    };
    space.leave_cache(thread);
    drop(space);
    deliver(thread, frame, extended_state, fault);
}

/// Starts or stops running one instruction at a time.
fn step(thread: &Thread, frame: &mut Frame, is_on: bool) {
    if thread.signals.stepping.replace(is_on) || is_on {
        frame.flags = frame.flags & !TRAP_FLAG | if is_on { TRAP_FLAG } else { 0 };
    }
}

/// The thread may hold any lock here, so the signal can only wait for it to leave.
fn in_engine(thread: &Thread, info: Option<&Info>, is_fault: bool, frame: &mut Frame) {
    const SYSCALL: [u8; 2] = [0x0f, 0x05];
    if is_fault && frame.rip != switch::enter().0 && guest::read(GuestAddress(frame.rip - 2)).ok() != Some(SYSCALL) {
        panic!(
            "got signal {} at {:#x} in its image",
            info.map_or(0, |info| info.signal),
            frame.rip - crate::os::start::image().start
        );
    }
    if let Some(info) = info {
        keep(thread, info, frame);
    }
    step(thread, frame, false);
    if thread.signals.is_waiting() {
        thread.slots().resume.store(switch::deliver().0, Relaxed);
    } else if gate::has_just_returned(frame) && frame.get(Gpr::RAX) == Errno::EINTR.raw() {
        // Natively this signal would have interrupted nothing.
        gate::refuse(frame);
    }
    gate::divert(frame);
}

/// Makes a signal wait, or else sees that it comes again.
fn keep(thread: &Thread, info: &Info, frame: &mut Frame) {
    let signals = &thread.signals;
    if !OWNED.contains(info.signal) {
        if signals.is_waiting() {
            signal::queue(info)
        } else {
            signals.make_wait(info)
        }
        frame.mask = !OWNED;
    } else if signals.is_waiting()
        || signals.mask_in_force().contains(info.signal)
        || thread.block.signal_stack().holds(frame.get(Gpr::RSP))
    {
        signals.hold(info);
    } else if !(gate::has_just_returned(frame) && signals.actions.ignores(info.signal)) {
        signals.make_wait(info);
        frame.mask = !OWNED;
    }
}

fn restore_registers(thread: &Thread, position: &Position, frame: &mut Frame) {
    for register in position.point.spilled.iter() {
        frame.set(register, thread.slots().spill[usize::from(register.0)].load(Relaxed));
    }
}

/// Puts the guest's state before the instruction at `position` into the frame.
fn roll_back(space: &mut Space, thread: &Thread, position: &Position, frame: &mut Frame) {
    restore_registers(thread, position, frame);
    if let Stage::Rebased(register) = position.point.stage {
        frame.set(register, frame.get(register).wrapping_sub(thread.slots().guest_gs.load(Relaxed)));
    }
    space.cut_block_short(thread, position);
    space.settle_iterations(thread, position, frame.get(Gpr::RCX));
    frame.rip = position.pc.0;
}

/// Puts the guest's state into the frame, and returns the fault if it is the guest's own.
fn settle_fault(
    space: &mut Space,
    thread: &Thread,
    info: &Info,
    position: &Position,
    frame: &mut Frame,
) -> Option<Info> {
    let at = frame.rip;
    match position.point.stage {
        Stage::Before | Stage::Rebased(_) | Stage::Rehearsed | Stage::Unbroken => {
            roll_back(space, thread, position, frame);
            memory::cut_short(thread, frame.get(Gpr::RCX), Some(info.address));
        }
        Stage::Checking => {
            roll_back(space, thread, position, frame);
            space.cache.retire(position.region);
            return None;
        }
        stage @ (Stage::DirectCall | Stage::IndirectCall | Stage::Return) => {
            restore_registers(thread, position, frame);
            let stack_pointer = frame.get(Gpr::RSP);
            frame.rip = match stage {
                Stage::DirectCall => space.cache.callee_at(CacheAddress(at), position.region).0,
                Stage::IndirectCall => thread.slots().target.load(Relaxed),
                _ => {
                    frame.set(Gpr::RSP, stack_pointer + 8);
                    space::despite_keys(|| guest::read(GuestAddress(stack_pointer))).unwrap_or(0)
                }
            };
            if let Some(trace) = Trace::watching(thread, Watches::CALLS) {
                let kind = if stage == Stage::Return { Kind::Return } else { Kind::Call };
                space.record_arrival(trace, kind, GuestAddress(frame.rip), frame.get(Gpr::RSP));
            }
            return None;
        }
    }

    if info.signal == k::SIGSEGV {
        if !space.cache.is_live(position.region) {
            space.cache.forget_lookups(position.pc);
            return None;
        }
        let is_denied_write = info.code == k::SEGV_ACCERR as i32 && frame.error & exception::WRITE != 0;
        if is_denied_write && space.excuses_write_fault(thread, GuestAddress(info.address)) {
            return None;
        }
    }
    if info.signal == k::SIGILL {
        space.tally_illegal(thread, position);
    }
    let names_instruction = info.address == at && !matches!(info.signal, k::SIGSEGV | k::SIGBUS);
    Some(Info { address: if names_instruction { position.pc.0 } else { info.address }, ..*info })
}
