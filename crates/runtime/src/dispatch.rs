//! Decides where a thread goes when it has left translated code.

use crate::cache::ExitId;
use crate::os::guest::VSYSCALL;
use crate::os::switch::{self, Context};
use crate::space::{self, Guard};
use crate::thread::Thread;
use crate::{services, syscalls};
use abacist_protocol::GuestAddress;
use abacist_x86::region::{Arrival, ExitKind, Indirect};
use abacist_x86::slots::Gpr;
use core::num::NonZeroU32;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

/// This exit and the next two are indirect branches that found no pad, by their kind. Exit 0 is a [`redirect`].
pub const FIRST_MISS_EXIT: u32 = u32::MAX - 2;

/// Makes the thread's next entry to the engine go on at `pc`.
pub fn redirect(thread: &Thread, pc: GuestAddress) {
    thread.pc.set(pc);
    thread.slots.exit.store(0, Relaxed);
}

pub fn began(thread: &Thread, context: &mut Context) {
    syscalls::settle_in(thread);
    resume(thread, context, space::lock(), Arrival::Plain, None);
}

pub fn entered(thread: &Thread, context: &mut Context) {
    let mut space = space::lock();
    space.leave_cache(thread);
    let number = thread.slots.exit.load(Relaxed);
    if let Some(kind) = number.checked_sub(FIRST_MISS_EXIT) {
        thread.pc.set(GuestAddress(thread.slots.target.load(Relaxed)));
        return resume(thread, context, space, Arrival::Indirect(Indirect::ALL[kind as usize]), None);
    }
    let Some(id) = NonZeroU32::new(number).map(ExitId) else {
        return resume(thread, context, space, Arrival::Plain, None);
    };

    let exit = space.cache.exit(id);
    thread.pc.set(exit.target);
    match exit.kind {
        ExitKind::Jump => resume(thread, context, space, Arrival::Plain, Some(id)),
        ExitKind::Call => {
            context[Gpr::RSP] += 8;
            resume(thread, context, space, Arrival::Call, Some(id));
        }
        ExitKind::Check => {
            for register in exit.kind.spilled().iter() {
                context[register] = thread.slots.spill[usize::from(register.0)].load(Relaxed);
            }
            space.review_checked_block(thread, exit);
            resume(thread, context, space, Arrival::Plain, None);
        }
        ExitKind::Service { service, len } => {
            drop(space);
            if services::perform(thread, context, service).is_none() {
                thread.pc.set(exit.target - u64::from(len));
                space::lock().uncount(thread, thread.pc.get(), len);
            }
            resume(thread, context, space::lock(), Arrival::Plain, None);
        }
    }
}

/// Leaves for the block at the thread's pc, and makes sure that the next such arrival, by `exit`, needs no engine.
fn resume(thread: &Thread, context: &mut Context, mut space: Guard, arrival: Arrival, mut exit: Option<ExitId>) {
    if VSYSCALL.contains(&thread.pc.get()) {
        drop(space);
        services::emulate_vsyscall(thread, context);
        (space, exit) = (space::lock(), None);
    }
    while space.needs_flush() {
        (space, exit) = (space::flush(space, thread), None);
    }

    let pc = thread.pc.get();
    match space.reach(pc, arrival, exit) {
        Ok(block) => {
            if let Some(exit) = exit {
                let entry = if arrival == Arrival::Call { space.cache.callee(pc) } else { Some(block) };
                space.cache.link(exit, entry.expect("the callee was just reached"));
            }
            space.enter_cache(thread);
            thread.resume.store(space.cache.address(block).0, Relaxed);
        }
        Err(exception) => thread.signals.raise(exception),
    }
    drop(space);

    // A signal that comes after this test changes `resume` itself.
    compiler_fence(SeqCst);
    if thread.signals.has_something_to_deliver() {
        thread.resume.store(switch::deliver().0, Relaxed);
    }
}
