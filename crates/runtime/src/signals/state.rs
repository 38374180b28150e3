//! One thread's signal state, as the guest sees it and as it really is.

use super::{Actions, Exception, FAULTS, OWNED};
use crate::os::signal::{self, Info, SignalSet, Stack};
use crate::os::sys::address_of;
use crate::os::{Errno, gate};
use crate::syscalls::Outcome;
use alloc::sync::Arc;
use core::cell::Cell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64};
use linux_raw_sys::general as k;

pub(super) const NO_STACK: Stack = Stack { base: 0, flags: k::SS_DISABLE, padding: 0, size: 0 };

pub struct ThreadSignals {
    /// A signal is waiting.
    pub attention: AtomicBool,
    waiting: Cell<Info>,
    /// The thread is being stepped to a boundary, for the signal that waits.
    pub(super) stepping: Cell<bool>,
    /// For one step.
    pub(super) alignment_check_is_lifted: Cell<bool>,
    /// Raised by the engine, for the instruction at the thread's pc.
    pub(super) exception: Cell<Option<Exception>>,
    /// In the order of [`FAULTS`].
    held: [Cell<Info>; FAULTS.len()],
    held_set: AtomicU64,
    pub(super) mask: Cell<SignalSet>,
    /// The mask of a call such as `sigsuspend`, until it has returned and its signal is delivered.
    pub(super) temporary_mask: Cell<Option<SignalSet>>,
    pub stack: Cell<Stack>,
    pub actions: Arc<Actions>,
    /// The kernel has reset the process's handlers, the engine's too.
    pub handlers_were_reset: Cell<bool>,
    /// The thread is the first of a process that lives in another's address space.
    pub must_guard_defaults: Cell<bool>,
}

impl ThreadSignals {
    pub fn new(mask: SignalSet, actions: Arc<Actions>) -> Self {
        Self {
            attention: AtomicBool::new(false),
            waiting: Cell::default(),
            stepping: Cell::new(false),
            alignment_check_is_lifted: Cell::new(false),
            exception: Cell::new(None),
            held: Default::default(),
            held_set: AtomicU64::new(0),
            mask: Cell::new(mask),
            temporary_mask: Cell::new(None),
            stack: Cell::new(NO_STACK),
            actions,
            handlers_were_reset: Cell::new(false),
            must_guard_defaults: Cell::new(false),
        }
    }

    pub fn for_child(&self, shares_actions: bool, keeps_stack: bool) -> Self {
        let actions = if shares_actions { Arc::clone(&self.actions) } else { Arc::new(self.actions.copy()) };
        let child = Self::new(self.mask.get(), actions);
        child.stack.set(if keeps_stack { self.stack.get() } else { NO_STACK });
        child
    }

    pub fn is_waiting(&self) -> bool {
        self.attention.load(Acquire)
    }

    pub(super) fn make_wait(&self, info: &Info) {
        self.waiting.set(*info);
        self.attention.store(true, Release);
    }

    pub(super) fn take_waiting(&self) -> Option<Info> {
        let info = self.is_waiting().then(|| self.waiting.get());
        self.attention.store(false, Release);
        info
    }

    pub fn raise(&self, exception: Exception) {
        self.exception.set(Some(exception));
    }

    /// The mask that decides what is delivered now.
    pub(super) fn mask_in_force(&self) -> SignalSet {
        self.temporary_mask.get().unwrap_or(self.mask.get())
    }

    /// What the kernel's mask should be while no signal waits.
    pub(super) fn real_mask(&self) -> SignalSet {
        self.mask.get() & !OWNED
    }

    #[inline]
    fn held(&self) -> SignalSet {
        SignalSet(self.held_set.load(Acquire))
    }

    fn held_slot(&self, signal: u32) -> &Cell<Info> {
        &self.held[FAULTS.iter().position(|&fault| fault == signal).expect("only owned signals are held")]
    }

    pub(super) fn hold(&self, info: &Info) {
        if !self.held().contains(info.signal) {
            self.held_slot(info.signal).set(*info);
            self.held_set.fetch_or(SignalSet::of(&[info.signal]).0, Release);
        }
    }

    pub fn discard_held(&self, signals: SignalSet) {
        self.held_set.fetch_and(!signals.0, Relaxed);
    }

    #[cold]
    fn return_to_kernel(&self, signals: SignalSet) {
        for signal in signals.iter() {
            let info = self.held_slot(signal).get();
            self.discard_held(SignalSet::of(&[signal]));
            signal::queue(&info);
        }
    }

    #[inline]
    pub fn has_something_to_deliver(&self) -> bool {
        let due = self.held() & !self.mask.get();
        if due != SignalSet::EMPTY {
            self.return_to_kernel(due);
        }
        self.is_waiting() || self.exception.get().is_some()
    }

    /// Runs a system call that must find held signals pending in the kernel.
    #[inline]
    pub fn with_held_pending<T>(&self, call: impl FnOnce() -> T) -> T {
        match self.held() & self.mask.get() {
            SignalSet::EMPTY => call(),
            held => self.with_really_blocked(held, call),
        }
    }

    /// Runs an exec, which must find the guest's own mask.
    pub fn with_real_state<T>(&self, exec: impl FnOnce() -> T) -> T {
        self.actions.with_real_ignoring(|| self.with_really_blocked(self.mask.get() & OWNED, exec))
    }

    #[cold]
    fn with_really_blocked<T>(&self, signals: SignalSet, call: impl FnOnce() -> T) -> T {
        signal::change_mask(k::SIG_BLOCK, signals);
        self.return_to_kernel(self.held() & signals);
        let result = call();
        signal::change_mask(k::SIG_UNBLOCK, signals);
        result
    }

    /// Runs a call that waits under another mask.
    pub fn with_temporary_mask(&self, mask: SignalSet, call: impl FnOnce() -> Outcome) -> Outcome {
        self.temporary_mask.set(Some(mask));
        let result = call();
        if result != Err(Errno::EINTR.into()) || !self.is_waiting() {
            self.temporary_mask.set(None);
        }
        result
    }

    /// Blocks all signals, unless one is waiting. Guest memory must not be touched until [`Self::unblock`].
    pub fn block_all(&self) -> Option<()> {
        set_real_mask(SignalSet::ALL)
    }

    pub fn unblock(&self) {
        if self.handlers_were_reset.take() {
            self.actions.reclaim();
        }
        if self.must_guard_defaults.take() {
            self.actions.guard_defaults();
        }
        signal::change_mask(k::SIG_SETMASK, self.real_mask());
    }
}

/// Does nothing if a signal is waiting, since the others must then stay blocked.
pub(super) fn set_real_mask(mask: SignalSet) -> Option<()> {
    gate::pass(k::__NR_rt_sigprocmask.into(), &[k::SIG_SETMASK.into(), address_of(&mask), 0, 8, 0, 0]).map(drop)
}
