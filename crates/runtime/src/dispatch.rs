//! Decides where a thread goes when it has left translated code.

use crate::cache::ExitId;
use crate::os::guest::VSYSCALL;
use crate::os::switch::{self, Context};
use crate::space::{self, Guard, Route};
use crate::thread::Thread;
use crate::trace::{Trace, describe_goroutine, memory};
use crate::{scope, services, steps, syscalls, transitions};
use abacist_protocol::store::Watches;
use abacist_protocol::trace::{FunctionNumber, Kind};
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::region::{Arrival, ExitKind, Indirect};
use abacist_x86::slots::Gpr;
use core::num::NonZeroU32;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::compiler_fence;

/// This exit and the next two are indirect branches that found no pad, by their kind.
pub const FIRST_MISS_EXIT: u32 = u32::MAX - 2;

/// As exits.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Redirection {
    Plain = 0,
    AfterHandler = FIRST_MISS_EXIT - 1,
}

/// Makes the thread's next entry to the engine go on at `pc`.
pub fn redirect(thread: &Thread, pc: GuestAddress, how: Redirection) {
    thread.pc.set(pc);
    thread.slots().exit.store(how as u32, Relaxed);
}

/// How a thread came to its pc.
#[derive(Clone, Copy)]
struct Way {
    arrival: Arrival,
    exit: Option<ExitId>,
    /// For a jump, the function that it left.
    origin: Option<FunctionNumber>,
}

impl Way {
    const DIRECT: Self = Self { arrival: Arrival::Plain, exit: None, origin: None };
}

pub fn began(thread: &Thread, context: &mut Context) {
    syscalls::settle_in(thread);
    resume(thread, context, space::lock(), Way { arrival: Arrival::Crossing, ..Way::DIRECT });
}

pub fn entered(thread: &Thread, context: &mut Context) {
    if let Some(code) = steps::go_on(thread, context) {
        return leave_for(thread, Some(code));
    }
    let mut space = space::lock();
    space.leave_cache(thread);
    let (number, target) = (thread.slots().exit.load(Relaxed), GuestAddress(thread.slots().target.load(Relaxed)));
    if let Some(kind) = number.checked_sub(FIRST_MISS_EXIT).map(|index| Indirect::ALL[index as usize]) {
        thread.pc.set(target);
        if space.cache.has_pad(kind, target) {
            space.notice_heat(thread);
        }
        let origin = (kind == Indirect::Jump).then(|| FunctionNumber(thread.slots().origin.load(Relaxed)));
        return resume(thread, context, space, Way { arrival: Arrival::Indirect(kind), exit: None, origin });
    }
    let calls = Trace::watching(thread, Watches::CALLS);
    let Some(id) = NonZeroU32::new(number).filter(|_| number != Redirection::AfterHandler as u32).map(ExitId) else {
        if let Some(trace) = calls.filter(|_| number == Redirection::AfterHandler as u32) {
            space.record_arrival(trace, Kind::Resume, thread.pc.get(), context[Gpr::RSP]);
        }
        return resume(thread, context, space, Way::DIRECT);
    };

    let exit = space.cache.exit(id);
    let origin = calls.map(|_| space.cache.function(exit.region));
    thread.pc.set(exit.target);
    for register in exit.kind.spilled().iter() {
        context[register] = thread.slots().spill[usize::from(register.0)].load(Relaxed);
    }
    let way = match exit.kind {
        ExitKind::Jump => Way { arrival: Arrival::Plain, exit: Some(id), origin },
        ExitKind::Call => {
            context[Gpr::RSP] += 8;
            Way { arrival: Arrival::Call, exit: Some(id), origin: None }
        }
        ExitKind::BareCall => {
            space.expect_bare_return(exit.target);
            Way {
                arrival: if origin.is_some() { Arrival::BareCall } else { Arrival::Plain },
                exit: Some(id),
                origin: None,
            }
        }
        ExitKind::Goroutine => {
            thread.pc.set(target);
            if let Some(trace) = calls {
                describe_goroutine(&mut space, trace, target, context);
            }
            Way::DIRECT
        }
        ExitKind::Check => {
            space.review_checked_block(thread, exit);
            Way::DIRECT
        }
        ExitKind::Heat => {
            space.notice_heat(thread);
            Way::DIRECT
        }
        ExitKind::WindowEnd => {
            drop(space);
            memory::end_window(thread);
            space = space::lock();
            Way::DIRECT
        }
        ExitKind::Named => {
            scope::enter_named_function(thread, &mut space, context[Gpr::RSP]);
            Way::DIRECT
        }
        ExitKind::Restored => {
            transitions::follow_restore(thread, context);
            Way::DIRECT
        }
        ExitKind::Countdown | ExitKind::IndirectStep => Way::DIRECT,
        ExitKind::Service { service, len } => {
            drop(space);
            Trace::of(thread).into_iter().for_each(Trace::settle);
            let happened = services::perform(thread, context, service).is_some();
            if happened {
                steps::finish_service(thread, context);
            }
            space = space::lock();
            if !happened {
                thread.pc.set(exit.target - u64::from(len));
                space.uncount_instruction(thread, thread.pc.get(), len);
            }
            Way { origin, ..Way::DIRECT }
        }
    };
    resume(thread, context, space, way);
}

/// Leaves for the block at the thread's pc.
fn resume(thread: &Thread, context: &mut Context, mut space: Guard, mut way: Way) {
    if VSYSCALL.contains(&thread.pc.get()) {
        drop(space);
        services::emulate_vsyscall(thread, context);
        (space, way) = (space::lock(), Way { arrival: Arrival::Crossing, ..Way::DIRECT });
    }
    while space.needs_flush() {
        (space, way.exit) = (space::flush(space, thread), None);
    }

    let (address, watches) = (thread.pc.get(), thread.block.shape.watches);
    let function = Trace::watching(thread, Watches::FUNCTIONS).map(|trace| {
        let function = space.function_at(trace, address);
        if !watches.has(Watches::CALLS) {
            return function;
        }
        let stays = way.origin == Some(function.number);
        if way.arrival == Arrival::Plain && way.origin.is_some() && !stays {
            way.arrival = Arrival::Crossing;
        }
        if let Some(kind) = way.arrival.event().filter(|_| !stays) {
            trace.arrive(kind, &function, address, context[Gpr::RSP]);
        }
        function
    });
    if watches.has(Watches::SCOPE) {
        scope::catch_up(thread, &mut space, context[Gpr::RSP]);
    }
    let route = Route { address, arrival: way.arrival, exit: way.exit, function: function.as_ref(), is_step: false };
    let code = if steps::is_due(thread) {
        steps::take(thread, context, space, route)
    } else {
        let code = space.reach(route).map(|block| space.cache.address(block)).inspect(|_| space.enter_cache(thread));
        drop(space);
        code
    };
    leave_for(thread, code.map_err(|exception| thread.signals.raise(exception)).ok());
}

/// Without code, there is an exception to deliver.
#[inline]
fn leave_for(thread: &Thread, code: Option<CacheAddress>) {
    if let Some(code) = code {
        thread.slots().resume.store(code.0, Relaxed);
    }
    // A signal that comes after this test changes `resume` itself.
    compiler_fence(SeqCst);
    if thread.signals.has_something_to_deliver() {
        thread.slots().resume.store(switch::deliver().0, Relaxed);
    }
}
