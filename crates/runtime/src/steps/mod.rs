//! Runs a traced thread one instruction at a time, and writes [what each did](abacist_protocol::steps).
//!
//! Between two steps that it has run before, a thread takes no lock and stays a visitor of the cache. A step that has
//! been retired faults like any block, which brings it to the dispatcher.

mod capture;

use crate::cache::{AddressMap, Entry};
use crate::dispatch::{self, Redirection};
use crate::os::signal::{Frame, Info};
use crate::os::switch::Context;
use crate::signals::{Exception, RESUME_FLAG};
use crate::space::{Guard, Route};
use crate::thread::Thread;
use crate::trace::{self, Trace};
use abacist_protocol::steps::Item;
use abacist_protocol::store::{CounterId, Watches};
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::MAX_INSTRUCTIONS;
use abacist_x86::effects::Effects;
use abacist_x86::region::{ExitKind, Service};
use abacist_x86::slots::{Gpr, GprSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use capture::Capture;
use core::cell::RefMut;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

/// How many instructions each thread runs in scope before it is traced.
pub static SKIP: AtomicU64 = AtomicU64::new(0);
/// So few are quicker stepped through than counted down.
const STEPS_TO_SKIP: u64 = 4 * MAX_INSTRUCTIONS as u64;

/// The translation of one instruction.
pub struct Step {
    pub address: GuestAddress,
    pub entry: Entry,
    pub code: CacheAddress,
    pub counter: CounterId,
    /// Those that it takes once it has run.
    pub exits: [Option<Exit>; 2],
    pub effects: Effects,
    pub reads_have_effects: bool,
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub number: u32,
    pub kind: ExitKind,
    pub target: GuestAddress,
}

/// A step that the thread has taken, and where it last went by each exit: the address, and its place.
struct Taken {
    step: Arc<Step>,
    next: [Option<(GuestAddress, u32)>; 2],
}

#[derive(Default)]
pub struct Stepper {
    /// The trace that all this is about, which a fork changes.
    trace: u64,
    /// Of the code in `steps`.
    generation: u64,
    steps: Vec<Taken>,
    places: AddressMap<usize>,
    /// The place of the step that has begun and not finished.
    current: Option<usize>,
    /// The registers before it, while the engine carries it out.
    served: Option<[u64; 16]>,
    capture: Capture,
    left_to_skip: u64,
    /// The running total when the thread last went on in scope.
    total_seen: Option<u64>,
    /// Whether its steps are written.
    is_shown: bool,
    /// Whether the steps so far explain its registers.
    is_explained: bool,
    /// The step that the signal at hand has cut off.
    cut: Option<CounterId>,
}

#[inline]
fn stepper(thread: &Thread) -> Option<(RefMut<'_, Stepper>, Trace<'_>)> {
    Trace::watching(thread, Watches::STEPS).map(|trace| (thread.stepper.borrow_mut(), trace))
}

impl Stepper {
    /// Takes what has run in scope off what is left to skip.
    #[inline]
    fn count_down(&mut self, thread: &Thread) {
        if self.left_to_skip > 0 {
            let total = trace::total(thread).load(Relaxed);
            let skipped = self.total_seen.map_or(0, |seen| total.wrapping_sub(seen) as i64);
            self.left_to_skip = self.left_to_skip.saturating_sub_signed(skipped);
            self.total_seen = (!thread.block.is_idle()).then_some(total);
        }
    }

    #[inline(always)]
    fn begin(&mut self, thread: &Thread, trace: Trace, context: &Context, place: usize) -> CacheAddress {
        let step = &*self.steps[place].step;
        (self.current, self.is_shown) = (Some(place), self.left_to_skip == 0);
        if self.is_shown {
            if !core::mem::replace(&mut self.is_explained, true) {
                self.capture.general(GprSet::ALL, |register| context[register]);
                self.capture.commit(trace, Item::State { flags: context.flags as u32 });
            }
            self.capture.begin(step, context, thread.slots().guest_gs.load(Relaxed));
        }
        step.code
    }

    #[inline(always)]
    fn finish(&mut self, trace: Trace, context: &Context, also: GprSet) {
        if let Some(place) = self.current.take().filter(|_| self.is_shown) {
            self.capture.finish(trace, &self.steps[place].step, context, also);
        }
    }

    fn abandon(&mut self) {
        (self.current, self.served) = (None, None);
        self.capture.forget();
    }

    /// A system call may never come back, so it is written before it is made.
    fn serve(&mut self, trace: Trace, context: &Context, service: Service, block: CounterId) {
        let mut before: [u64; 16] = core::array::from_fn(|number| context[Gpr(number as u8)]);
        if let Some(arguments) = service.arguments().filter(|_| self.is_shown) {
            for register in [Gpr::RAX].into_iter().chain(arguments) {
                self.capture.general(GprSet::EMPTY.with(register), |register| context[register]);
            }
            self.capture.commit(trace, Item::Call { block });
            // Its result is shown even where it equals the number.
            before[usize::from(Gpr::RAX.0)] = i64::MIN as u64;
        }
        self.served = Some(before);
    }
}

/// For a thread that has entered the engine. Returns where it goes on, unless the dispatcher is needed.
#[inline]
pub fn go_on(thread: &Thread, context: &Context) -> Option<CacheAddress> {
    let (mut stepper, trace) = stepper(thread)?;
    let (current, slots) = (stepper.current?, thread.slots());
    let (step, number) = (&stepper.steps[current].step, slots.exit.load(Relaxed));
    let way = usize::from(step.exits[1].is_some_and(|exit| exit.number == number));
    let exit = step.exits[way].filter(|exit| exit.number == number);
    let (next, has_risen) = match exit.map(|exit| (exit.kind, exit.target)) {
        Some((ExitKind::Jump | ExitKind::BareCall, target)) => (target, false),
        Some((ExitKind::IndirectStep, _)) => {
            (GuestAddress(slots.target.load(Relaxed)), context[Gpr::RSP] > !slots.ceiling.load(Relaxed))
        }
        Some((ExitKind::Restored, _)) => {
            stepper.finish(trace, context, GprSet::EMPTY);
            return None;
        }
        Some((ExitKind::Service { service, .. }, _)) => {
            let block = step.counter;
            stepper.serve(trace, context, service, block);
            return None;
        }
        // It has not run, or it was the return from a handler.
        _ => {
            stepper.is_explained &= stepper.served.is_none();
            stepper.abandon();
            return None;
        }
    };
    stepper.finish(trace, context, GprSet::EMPTY);
    stepper.count_down(thread);
    dispatch::redirect(thread, next, Redirection::Plain);
    if has_risen || !trace.wants_steps() {
        return None;
    }
    let place = match stepper.steps[current].next[way] {
        Some((address, place)) if address == next => place as usize,
        _ => *stepper.places.get(&next)?,
    };
    stepper.steps[current].next[way] = Some((next, place as u32));
    Some(stepper.begin(thread, trace, context, place))
}

/// For a thread that is about to leave the dispatcher: whether it is to take a step.
#[inline]
pub fn is_due(thread: &Thread) -> bool {
    let Some((mut stepper, trace)) = stepper(thread) else { return false };
    if stepper.trace != thread.account.id() {
        *stepper = Stepper { trace: thread.account.id(), left_to_skip: SKIP.load(Relaxed), ..Stepper::default() };
    }
    stepper.count_down(thread);
    let is_wanted = !thread.block.is_idle() && trace.wants_steps();
    let is_far = stepper.left_to_skip > STEPS_TO_SKIP;
    // Zero never runs out.
    let blocks = if is_wanted && is_far { stepper.left_to_skip / MAX_INSTRUCTIONS as u64 } else { 0 };
    thread.slots().blocks_left.store(blocks, Relaxed);
    if !is_wanted {
        (stepper.is_shown, stepper.is_explained) = (false, false);
    }
    is_wanted && !is_far
}

/// For a thread that [`is_due`]. Returns where it goes on.
pub fn take(thread: &Thread, context: &Context, mut space: Guard, route: Route) -> Result<CacheAddress, Exception> {
    let (step, generation) = (space.reach_step(route)?, space.generation());
    space.enter_cache(thread);
    drop(space);
    let (mut stepper, trace) = stepper(thread).expect("only a traced thread takes steps");
    if core::mem::replace(&mut stepper.generation, generation) != generation {
        stepper.steps.clear();
        stepper.places.clear();
    }
    let fresh = stepper.steps.len();
    let place = *stepper.places.entry(step.address).or_insert(fresh);
    match stepper.steps.get_mut(place) {
        Some(retired) => retired.step = step,
        None => stepper.steps.push(Taken { step, next: [None; 2] }),
    }
    Ok(stepper.begin(thread, trace, context, place))
}

/// After the engine has carried out an instruction. In the child of a fork, that is the parent's to tell.
#[inline]
pub fn finish_service(thread: &Thread, context: &Context) {
    let Some((mut stepper, trace)) = stepper(thread) else { return };
    if let Some(before) = stepper.served.take().filter(|_| stepper.trace == thread.account.id()) {
        let changed = GprSet::ALL.iter().filter(|&register| context[register] != before[usize::from(register.0)]);
        stepper.finish(trace, context, changed.fold(GprSet::EMPTY, GprSet::with));
    }
}

/// The last so many instructions, up to the one that the engine is carrying out, do not count.
pub fn retract(thread: &Thread, instructions: usize) {
    let Some((mut stepper, trace)) = stepper(thread) else { return };
    let Some(place) = stepper.current.filter(|_| stepper.served.is_some()) else { return };
    let is_call = |exit: &Exit| matches!(exit.kind, ExitKind::Service { service, .. } if service.arguments().is_some());
    let written = instructions - usize::from(!stepper.steps[place].step.exits.iter().flatten().any(is_call));
    stepper.abandon();
    if stepper.is_shown {
        stepper.capture.commit(trace, Item::Retracted(written as u8));
    }
}

/// `frame` holds the guest's state, which a signal has found before a step, within it, or after one that traps.
pub fn interrupt(thread: &Thread, frame: &Frame) {
    let Some((mut stepper, trace)) = stepper(thread) else { return };
    let Stepper { steps, current, capture, is_shown, cut, .. } = &mut *stepper;
    *cut = None;
    if let Some(step) = current.filter(|_| *is_shown).map(|place| &steps[place].step) {
        let (block, rcx) = (step.counter, frame.get(Gpr::RCX));
        if frame.rip != step.address.0 {
            capture.commit(trace, Item::Instruction { block, flags: None, iterations: 0, is_whole: true });
        } else {
            *cut = Some(block);
            if capture.iterations(rcx) > 0 {
                capture.general(step.effects.general, |register| frame.get(register));
                capture.finish_repeated(trace, step, rcx, frame.flags & !RESUME_FLAG, false);
            }
        }
    }
    stepper.abandon();
}

/// A handler is entered for the signal, or it ends the process. `is_fault` if the thread brought it on itself.
pub fn tell_signal(thread: &Thread, info: &Info, is_fault: bool) {
    if let Some((mut stepper, trace)) = stepper(thread).filter(|(stepper, _)| stepper.is_shown) {
        let has_address = is_fault && matches!(info.signal, k::SIGSEGV | k::SIGBUS) && info.code != k::SI_KERNEL as i32;
        let (address, block) = (has_address.then_some(GuestAddress(info.address)), stepper.cut.filter(|_| is_fault));
        stepper.is_explained = false;
        stepper.capture.commit(trace, Item::Signal { number: info.signal as u8, address, block });
    }
}
