//! Decides when a thread counts, by the run's [`ScopeRules`]. Out of scope it runs the same code on idle counters.

mod marks;
mod printf;
mod requests;

pub use marks::heed_mark;

use crate::journal;
use crate::os::sys;
use crate::space::Space;
use crate::thread::Thread;
use crate::trace::Trace;
use abacist_protocol::record::ScopeEntered;
use abacist_protocol::store::ScopeRules;
use abacist_protocol::trace::{FunctionNumber, Kind, Tag};
use abacist_x86::scope::{ANY_NAMED, NO_CEILING};
use alloc::vec::Vec;
use bytemuck::{Pod, Zeroable};
use core::sync::atomic::Ordering::Relaxed;

/// A call of a named function that has not ended.
#[derive(Clone, Copy)]
struct Activation {
    identity: u32,
    /// Where its return address lies.
    ceiling: u64,
}

/// One thread's standing.
#[derive(Clone)]
pub struct Scope {
    rules: ScopeRules,
    is_switched_on: bool,
    /// Outside all named functions.
    collects: bool,
    activations: Vec<Activation>,
    broadcasts_seen: u64,
    cold_starts_seen: u64,
    /// Whether it has met the stop mark, and the start mark.
    has_met: [bool; 2],
}

/// What the threads of an address space share.
#[derive(Default)]
pub struct Scopes {
    /// How often all threads were switched, and to what last.
    broadcast: (u64, bool),
    was_entered: bool,
    /// How often a request has emptied the modelled caches.
    cold_starts: u64,
    /// How many requests have ended a part. Each part's counts are kept apart.
    pub part: u64,
}

/// What a new stack or program keeps of its parent's standing. The default is that of a run's first thread.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Legacy {
    was_switched: u32,
    is_inside_function: u32,
}

impl Scope {
    pub fn new(rules: ScopeRules, legacy: Legacy) -> Self {
        let endless = Activation { identity: ANY_NAMED, ceiling: NO_CEILING };
        Self {
            rules,
            is_switched_on: u32::from(rules.starts_switched_off) == legacy.was_switched,
            collects: rules.starts_not_collecting == 0,
            activations: (legacy.is_inside_function != 0).then_some(endless).into_iter().collect(),
            broadcasts_seen: 0,
            cold_starts_seen: 0,
            has_met: [false; 2],
        }
    }

    pub fn ends_at_exec(&self) -> bool {
        self.rules.ends_at_exec != 0
    }

    pub fn legacy(&self) -> Legacy {
        if self.rules.as_valgrind != 0 {
            return Legacy::default();
        }
        let was_switched = self.is_switched_on == (self.rules.starts_switched_off != 0);
        Legacy { was_switched: was_switched.into(), is_inside_function: (!self.activations.is_empty()).into() }
    }

    /// For a child in the same address space.
    pub fn for_child(&self, keeps_stack: bool) -> Self {
        let Self { is_switched_on, broadcasts_seen, .. } = *self;
        match keeps_stack {
            true => self.clone(),
            false => Self { is_switched_on, broadcasts_seen, ..Self::new(self.rules, self.legacy()) },
        }
    }

    fn is_inside(&self) -> bool {
        self.is_switched_on && self.collects == self.activations.len().is_multiple_of(2)
    }
}

/// For a thread at the start of a named function.
pub fn enter_named_function(thread: &Thread, space: &mut Space, stack_pointer: u64) {
    let (address, trace) = (thread.pc.get(), Trace::of(thread).expect("functions are known through a trace"));
    catch_up(thread, space, stack_pointer);
    let identity = space.function_at(trace, address).named_start(address);
    if let Some(identity) = identity.filter(|&identity| identity != thread.slots().named.load(Relaxed)) {
        thread.scope.borrow_mut().activations.push(Activation { identity, ceiling: stack_pointer });
        put_into_effect(thread, space, true);
    }
}

/// Takes in all that has happened to a thread's scope, before it goes on with this stack pointer.
pub fn catch_up(thread: &Thread, space: &mut Space, stack_pointer: u64) {
    let mut scope = thread.scope.borrow_mut();
    // A signal stack may lie anywhere, and running on it ends nothing that began elsewhere.
    let signal_stack = Some(thread.signals.stack.get()).filter(|stack| stack.holds(stack_pointer));
    let has_ended = |activation: &mut Activation| {
        stack_pointer > activation.ceiling && signal_stack.is_none_or(|stack| stack.holds(activation.ceiling))
    };
    while scope.activations.pop_if(has_ended).is_some() {}
    if scope.broadcasts_seen != space.scopes.broadcast.0 {
        (scope.broadcasts_seen, scope.is_switched_on) = space.scopes.broadcast;
    }
    if core::mem::replace(&mut scope.cold_starts_seen, space.scopes.cold_starts) != space.scopes.cold_starts {
        crate::trace::memory::empty_caches(thread);
    }
    drop(scope);
    space.join_current_part(thread);
    put_into_effect(thread, space, false);
}

fn put_into_effect(thread: &Thread, space: &mut Space, is_at_start: bool) {
    let scope = thread.scope.borrow();
    let innermost = scope.activations.last();
    thread.slots().named.store(innermost.map_or(0, |activation| activation.identity), Relaxed);
    thread.slots().ceiling.store(!innermost.map_or(NO_CEILING, |activation| activation.ceiling), Relaxed);
    let is_inside = scope.is_inside();
    if is_inside == thread.block.is_idle() {
        thread.block.set_idle(!is_inside);
        crate::trace::memory::scope_switched(thread);
        if let Some(trace) = Trace::of(thread) {
            trace.write(is_inside.into(), Tag::new(Kind::Counting, FunctionNumber(0), is_at_start));
        }
    }
    if is_inside && !core::mem::replace(&mut space.scopes.was_entered, true) {
        journal::lock().append(ScopeEntered { pid: sys::process_id() }, &[]);
    }
}
