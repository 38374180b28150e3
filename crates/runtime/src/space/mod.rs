//! All that the threads of one address space share, under one lock.

mod accounts;
mod fetch;
mod mappings;
mod module;
mod reserved;
mod steps;
mod watch;

pub use accounts::Account;
pub use fetch::Route;
pub use mappings::{Mapping, Mappings};
pub use module::Module;
pub use reserved::Reserved;
pub use watch::{CHECK_BUDGET, may_protect_pages};

use crate::cache::Cache;
use crate::os::guest::{self, Fault};
use crate::os::lock::{MappedGuard, Mutex};
use crate::os::{miss, sys};
use crate::processor::Processor;
use crate::scope::Scopes;
use crate::thread::Thread;
use crate::trace::Tables;
use crate::{journal, repeatable, sharing};
use abacist_protocol::store::Watches;
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::Translator;
use accounts::Counters;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};
use lock_api::MutexGuard;
use steps::Steps;
use watch::Watch;

pub type Guard = MappedGuard<Space>;

static SPACE: Mutex<Option<Space>> = Mutex::new(None);
/// [`Cache::extent`], for a signal handler that does not know yet whether it may take the lock.
static CODE: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
static USES_KEYS: AtomicBool = AtomicBool::new(false);

pub struct Space {
    pub cache: Cache,
    pub mappings: Mappings,
    pub reserved: Reserved,
    pub tables: Tables,
    pub scopes: Scopes,
    pub processor: Processor,
    pub repeatable: repeatable::State,
    translator: Translator,
    watch: Watch,
    steps: Steps,
    counters: Counters,
    has_device: bool,
    /// How many threads may be in the cache.
    visitors: usize,
    /// A flush is waiting for them to leave.
    draining: bool,
    /// Counts flushes, from 1.
    generation: u64,
}

pub fn create(
    cache: Cache,
    mappings: Mappings,
    reserved: Reserved,
    counters: u32,
    processor: Processor,
    repeatable: repeatable::State,
) {
    CODE[0].store(cache.extent().start.0, Relaxed);
    CODE[1].store(cache.extent().end.0, Relaxed);
    watch::expect_mappings(&mappings);
    *SPACE.lock() = Some(Space {
        translator: Translator::new(cache.host()),
        cache,
        mappings,
        reserved,
        tables: Tables::default(),
        scopes: Scopes::default(),
        processor,
        repeatable,
        watch: Watch::default(),
        steps: Steps::default(),
        counters: Counters::new(counters),
        has_device: false,
        visitors: 0,
        draining: false,
        generation: 1,
    });
}

#[inline]
pub fn lock() -> Guard {
    MutexGuard::map(SPACE.lock(), |space| space.as_mut().expect("the space exists"))
}

/// Whether a thread at this address runs the guest, rather than being in the engine or bound for it.
pub fn is_translated(address: CacheAddress) -> bool {
    (CODE[0].load(Relaxed)..CODE[1].load(Relaxed)).contains(&address.0) || miss::contains(address)
}

/// Empties the cache, or waits for the thread that is doing so. The caller must not be a visitor.
pub fn flush(mut space: Guard, thread: &Thread) -> Guard {
    if repeatable::is_on() {
        thread.work.add_up(thread, &space);
    }
    if !space.draining {
        space.draining = true;
        space.cache.retire_all();
    }
    let mut sleeps = 0u32;
    while space.draining && space.visitors > 0 {
        drop(space);
        sleeps = sleeps.saturating_add(1);
        if sleeps == sharing::PATIENCE_SECONDS * sharing::SLEEPS_PER_SECOND {
            sharing::lose_patience();
        }
        sys::sleep_briefly();
        space = lock();
    }
    if core::mem::take(&mut space.draining) {
        space.cache.clear();
        space.counters.clear();
        space.steps.clear();
        space.generation += 1;
        journal::lock().flush(thread.store());
    }
    space
}

/// Writes as the kernel would for a system call. The caller must not hold the lock.
pub fn write_guest(to: GuestAddress, bytes: &[u8]) -> Result<(), Fault> {
    guest::write_bytes(to, bytes).or_else(|_| {
        let mut space = lock();
        space.expect_writes(&(to..GuestAddress(to.0.saturating_add(bytes.len() as u64))));
        guest::write_bytes(to, bytes)
    })
}

pub fn expect_protection_keys() {
    if !USES_KEYS.load(Relaxed) {
        USES_KEYS.store(crate::os::has_protection_keys(), Relaxed);
    }
}

/// For accesses that the guest's protection keys would not stop natively.
#[inline]
pub fn despite_keys<T>(access: impl FnOnce() -> T) -> T {
    if USES_KEYS.load(Relaxed) { guest::with_all_keys(access) } else { access() }
}

impl Space {
    pub fn generation(&self) -> u64 {
        self.generation
    }

    pub fn needs_flush(&self) -> bool {
        self.draining || self.cache.is_full() || self.counters.is_full() || journal::is_full()
    }

    /// Before the mapping or the contents of a range change.
    pub fn forget_code(&mut self, range: &Range<GuestAddress>) {
        self.cache.invalidate(range);
        self.stop_watching(range);
    }

    /// Before the guest maps memory that may notice being read.
    pub fn expect_device(&mut self) {
        if !core::mem::replace(&mut self.has_device, true) {
            self.cache.retire_all();
        }
    }

    /// Makes translated code keep each thread's running total from now on.
    pub fn keep_totals(&mut self) {
        if !self.cache.host().watches.keeps_total() {
            self.cache.watch_for(Watches::TOTAL);
            self.translator = Translator::new(self.cache.host());
        }
    }

    /// Brings the threads that are in the cache to the engine, each within one block.
    pub fn recall_visitors(&mut self) {
        if self.visitors > 0 {
            self.cache.retire_all();
        }
    }

    pub fn add_mapping(&mut self, start: GuestAddress, mapping: Mapping) {
        watch::expect_mapping(&mapping);
        self.mappings.insert(start, mapping);
    }

    /// In the child of a fork, where `thread` is the only one left.
    pub fn keep_only(&mut self, thread: &Thread) {
        self.visitors = 0;
        self.reserved.unmap_other_threads(thread);
        self.watch.unpin_all();
    }
}
