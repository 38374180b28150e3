//! What changes the [`State`] of a thread's upper halves besides translated code: signals, XRSTOR and flushes.

use crate::cache::Position;
use crate::os::registers::{self, YMM_STATE, ZMM_STATE};
use crate::os::switch::Context;
use crate::thread::Thread;
use crate::trace::Trace;
use abacist_protocol::transitions::{Cause, Meeting, Site, State};
use abacist_x86::effects::Register;
use abacist_x86::slots::Gpr;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

/// Handlers that never return leave theirs behind.
const MOST_INTERRUPTED: usize = 64;

/// A child starts with a copy, as it does of the registers.
#[derive(Clone, Default)]
pub struct UpperHalves {
    /// Of the code that the sites name.
    generation: u64,
    /// The states that were not clean when a handler was entered, by the address of its context.
    interrupted: Vec<(u64, State)>,
}

fn state(thread: &Thread) -> State {
    State::from_word(thread.slots().upper_halves.load(Relaxed))
}

fn set_state(thread: &Thread, state: State) {
    thread.slots().upper_halves.store(state.word(), Relaxed);
}

/// Before the thread runs code of this generation.
pub fn keep_up(thread: &Thread, generation: u64) {
    let mut own = thread.upper_halves.borrow_mut();
    if core::mem::replace(&mut own.generation, generation) != generation {
        let forget = |site| if site == Site::NONE { site } else { Site::FORGOTTEN };
        let forget_both = |state: State| State { dirtier: forget(state.dirtier), saver: forget(state.saver) };
        set_state(thread, forget_both(state(thread)));
        own.interrupted.iter_mut().for_each(|(_, state)| *state = forget_both(*state));
    }
}

pub fn cut_block_short(thread: &Thread, position: &Position) {
    let (before, offset) = (state(thread), position.point.source - position.block.start);
    if let Some(trace) = Trace::of(thread).filter(|_| before != State::default() && offset < position.block.len) {
        trace.write_all(&[Meeting { before, site: Site::new(position.counter, offset), cause: Cause::Cut }.event()]);
    }
}

/// The kernel gives a handler clean registers.
pub fn enter_handler(thread: &Thread, context_at: u64) {
    let interrupted = &mut thread.upper_halves.borrow_mut().interrupted;
    interrupted.retain(|&(address, _)| address != context_at);
    if state(thread) != State::default() {
        interrupted.truncate(MOST_INTERRUPTED - 1);
        interrupted.insert(0, (context_at, state(thread)));
        set_state(thread, State::default());
    }
}

/// Returns the handler's own state, for [`stay_in_handler`].
pub fn leave_handler(thread: &Thread, context_at: u64) -> State {
    let (interrupted, own) = (&thread.upper_halves.borrow().interrupted, state(thread));
    let found = interrupted.iter().find(|&&(address, _)| address == context_at);
    set_state(thread, found.map(|&(_, state)| state).unwrap_or_default());
    own
}

/// For a return that did not happen.
pub fn stay_in_handler(thread: &Thread, own: State) {
    set_state(thread, own);
}

/// After the XRSTOR that the target slot names. The values decide, since processors differ in what they mark as unused.
pub fn follow_restore(thread: &Thread, context: &Context) {
    if context[Gpr::RAX] & (YMM_STATE | ZMM_STATE) == 0 {
        return;
    }
    let widest = if registers::enabled_state() & ZMM_STATE != 0 { Register::ZMM0 } else { Register::YMM0 };
    let is_dirty = (0..16u32).any(|number| registers::vector(context, widest + number)[2..] != [0; 6]);
    let dirtier = match state(thread).dirtier {
        _ if !is_dirty => Site::NONE,
        Site::NONE => Site(thread.slots().target.load(Relaxed) as u32),
        earlier => earlier,
    };
    set_state(thread, State { dirtier, saver: Site::NONE });
}
