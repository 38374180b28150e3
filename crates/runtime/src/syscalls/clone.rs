//! The beginning and end of threads and processes.

use super::{Call, Failure, Outcome};
use crate::os::signal::{self, SignalSet};
use crate::os::switch::Context;
use crate::os::sys::{self, address_of};
use crate::os::thread_block::{self, ThreadBlock};
use crate::os::{Errno, PAGE, gate, guest, heap};
use crate::thread::{Heritage, Kind, Process, Thread};
use crate::trace::Trace;
use crate::{fatal, journal, repeatable, sharing, space};
use abacist_protocol::record::{Forked, Image, TraceOpened, Withdrawn};
use abacist_protocol::store::JournalId;
use abacist_x86::slots::Gpr;
use alloc::sync::Arc;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

// The words of a `clone_args`.
const FLAGS: usize = 0;
const STACK: usize = 5;
const STACK_SIZE: usize = 6;

/// Any of the four calls that make a child.
struct Request<'a> {
    call: Call<'a>,
    /// For `clone3`.
    words: [u64; PAGE as usize / 8],
    flags: u64,
    /// 0 to keep the parent's.
    stack_pointer: u64,
}

impl<'a> Request<'a> {
    fn read(call: &Call<'a>) -> Result<Self, Errno> {
        let mut request = Self { call: *call, words: [0; _], flags: 0, stack_pointer: 0 };
        match call.number {
            k::__NR_clone => {
                (request.flags, request.stack_pointer) = (call.arguments[0] & 0xffff_ffff, call.arguments[1])
            }
            k::__NR_vfork => request.flags = (k::CLONE_VM | k::CLONE_VFORK).into(),
            k::__NR_clone3 => {
                let bytes = bytemuck::bytes_of_mut(&mut request.words).get_mut(..call.arguments[1] as usize);
                let bytes = bytes.ok_or(Errno::E2BIG)?;
                if bytes.len() < k::CLONE_ARGS_SIZE_VER0 as usize {
                    return Err(Errno::EINVAL);
                }
                guest::read_bytes(call.pointer(0), bytes)?;
                let (stack, size) = (request.words[STACK], request.words[STACK_SIZE]);
                if (stack == 0) != (size == 0) {
                    return Err(Errno::EINVAL);
                }
                (request.flags, request.stack_pointer) = (request.words[FLAGS], stack.wrapping_add(size));
            }
            _ => {}
        }
        Ok(request)
    }

    fn has(&self, flag: impl Into<u64>) -> bool {
        self.flags & flag.into() != 0
    }

    fn announce_trace(&self) -> Option<TraceOpened> {
        Trace::of(self.call.thread).map(|trace| trace.announce_child(self.stack_pointer == 0))
    }

    /// The call with another stack pointer for the child, or with 0 the engine's own.
    fn with_stack(&mut self, stack_pointer: u64) -> Call<'a> {
        match self.call.number {
            k::__NR_clone3 => {
                let size = stack_pointer.min(PAGE);
                (self.words[STACK], self.words[STACK_SIZE]) = (stack_pointer - size, size);
                self.call.with(0, address_of(&self.words))
            }
            k::__NR_vfork => {
                let arguments = [self.flags | u64::from(k::SIGCHLD), stack_pointer, 0, 0, 0, 0];
                Call { number: k::__NR_clone, arguments, ..self.call }
            }
            _ => self.call.with(1, stack_pointer),
        }
    }
}

/// The child of a fork returns from here too, perhaps with a new stack pointer.
pub fn clone(call: &Call, stack_pointer: &mut u64) -> Outcome {
    let mut request = Request::read(call)?;
    let signals = &call.thread.signals;
    signals.block_all().ok_or(Failure::NotStarted)?;
    let result = if request.has(k::CLONE_VM) { spawn(&mut request) } else { fork(&mut request) };
    signals.unblock();
    if result == Ok(0) && request.stack_pointer != 0 {
        *stack_pointer = request.stack_pointer;
    }
    Ok(result?)
}

/// The child goes on in the engine, with copies of everything, so no other thread may be half-way through a change.
fn fork(request: &mut Request) -> Result<u64, Errno> {
    let (thread, call) = (request.call.thread, request.with_stack(0));
    let (trace, random) = (request.announce_trace(), thread.random.for_child());
    let mut space = space::lock();
    let (id, result) = thread.signals.actions.frozen(|| {
        let mut journal = journal::lock();
        let id = JournalId(journal.new_id());
        journal.append(Forked { journal: id }, &[]);
        (id, heap::frozen(|| call.insist()))
    });
    match result {
        Ok(0) => {
            let mut journal = journal::lock();
            journal.look_for_supervisor(thread.store());
            journal.begin_address_space(thread.store(), id);
            drop(journal);
            announce_process(thread, thread.process.image.load(Relaxed));
            space.keep_only(thread);
            super::locking::stop_locking();
            sharing::forget_others();
            thread.account.start_afresh();
            repeatable::begin_child(thread, &mut space, random);
            Trace::of(thread).into_iter().for_each(|own| own.open(trace));
            thread.kind.set(Kind::Ordinary);
            thread.process.owns_space.store(true, Relaxed);
            thread.process.asked_to_be_traced.store(false, Relaxed);
            thread.signals.discard_held(SignalSet::ALL);
            thread.signals.handlers_were_reset.set(request.has(k::CLONE_CLEAR_SIGHAND));
        }
        Ok(_) => {}
        Err(_) => journal::lock().append(Withdrawn { journal: id }, &[]),
    }
    result
}

fn announce_process(thread: &Thread, forked_from: u64) {
    let mut journal = journal::lock();
    let id = journal.new_id();
    thread.process.image.store(id, Relaxed);
    journal.append(Image { id, forked_from, pid: sys::process_id() }, &[]);
}

fn bequeath(request: &Request) -> Heritage {
    let parent = request.call.thread;
    let (is_thread, is_awaited) = (request.has(k::CLONE_THREAD), request.has(k::CLONE_VFORK));
    let signals = parent.signals.for_child(request.has(k::CLONE_SIGHAND), is_awaited);
    signals.handlers_were_reset.set(request.has(k::CLONE_CLEAR_SIGHAND));
    signals.must_guard_defaults.set(!request.has(k::CLONE_SIGHAND));
    let new_process = || Process {
        forked_from: parent.process.image.load(Relaxed),
        limits: parent.process.limits.copy(),
        ..Process::default()
    };
    let descriptors = parent.descriptors.borrow();
    Heritage {
        pc: parent.pc.get(),
        guest_gs: parent.slots().guest_gs.load(Relaxed),
        upper_halves: (parent.upper_halves.borrow().clone(), parent.slots().upper_halves.load(Relaxed)),
        scope: parent.scope.borrow().for_child(request.stack_pointer == 0),
        random: parent.random.for_child(),
        signals,
        trace: request.announce_trace(),
        kind: if is_awaited {
            Kind::Awaited
        } else if is_thread {
            Kind::Ordinary
        } else {
            Kind::Lodger
        },
        process: if is_thread { Arc::clone(&parent.process) } else { Arc::new(new_process()) },
        descriptors: if request.has(k::CLONE_FILES) { Arc::clone(&descriptors) } else { Arc::new(descriptors.copy()) },
    }
}

/// A child that shares this address space starts on a thread block of its own.
fn spawn(request: &mut Request) -> Result<u64, Errno> {
    let parent = request.call.thread;
    let mut context: Context = request.call.context.clone();
    super::finish(parent, &mut context, 0);
    if request.stack_pointer != 0 {
        context[Gpr::RSP] = request.stack_pointer;
    }
    let heritage = bequeath(request);

    let mut space = space::lock();
    while let Some(lodger) = space.reserved.departed_lodger() {
        space.close_account(lodger);
        thread_block::destroy(lodger);
    }
    let shape = parent.block.shape;
    parent.process.limits.allow_for(space.reserved.bytes() + shape.bytes());
    let child = ThreadBlock::create(shape, &context, |block| Thread::new(block, heritage)).or(Err(Errno::EAGAIN))?;
    space.reserved.add_thread(child);
    // Threads are listed by id, in the order that they were made. A trace has brought its own.
    if child.announced_trace.is_none() {
        child.account.set_id(journal::lock().new_id());
    }
    drop(space);

    let call = request.with_stack(child.block.initial_stack_pointer());
    let spawn = || Errno::check(gate::spawn(call.number.into(), &call.arguments));
    let result = if request.has(k::CLONE_THREAD) { spawn() } else { sharing::with_child(spawn) };
    if result.is_err() || request.has(k::CLONE_VFORK) {
        space::lock().close_account(child);
        thread_block::destroy(child);
    }
    result
}

/// The first thing that a new thread does, with all signals blocked.
pub fn settle_in(thread: &Thread) {
    if signal::set_stack(&thread.block.signal_stack()).is_err() {
        fatal::give_up(format_args!("the engine cannot set its signal stack"), "allow the sigaltstack system call");
    }
    if thread.process.image.load(Relaxed) == 0 {
        let _space = space::lock();
        announce_process(thread, thread.process.forked_from);
        // It may outlive its parent.
        journal::lock().hold_lock(thread.store());
    }
    if let Some(trace) = Trace::of(thread) {
        let _space = space::lock();
        trace.open(thread.announced_trace);
    }
    thread.signals.unblock();
}

/// Passes on an exit or an exec.
pub fn ending_siblings(call: &Call) -> Outcome {
    let owns_space = call.thread.process.owns_space.load(Relaxed);
    if owns_space { sharing::without_children(|| call.pass_bare()) } else { call.pass_bare() }
}

/// A thread frees its own block, unless the whole address space goes with it or its parent does the work.
pub fn exit(call: &Call) -> Outcome {
    let thread = call.thread;
    let leaves_others = match thread.kind.get() {
        Kind::Ordinary => call.number == k::__NR_exit && space::lock().reserved.threads() > 1,
        Kind::Lodger => true,
        Kind::Awaited => false,
    };
    if !leaves_others {
        return ending_siblings(call);
    }
    thread.signals.block_all().ok_or(Failure::NotStarted)?;
    space::lock().close_account(thread);
    thread_block::exit(call.number, call.arguments[0])
}
