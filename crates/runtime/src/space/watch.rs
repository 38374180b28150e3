//! Notices changes to code in writable memory.
//!
//! A page is write-protected while it is quiet, and its code runs at full speed. After a write it is left writable
//! and its blocks check their source each time, until they have run often enough to try protection again.

use super::{Mapping, Mappings, Space};
use crate::cache::Exit;
use crate::os::memory::protect_guest;
use crate::os::{PAGE, page_down};
use crate::thread::Thread;
use abacist_protocol::GuestAddress;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

/// One in this many runs of a checked block is reported to the engine, as a sample.
pub const CHECK_BUDGET: u64 = 4096;
/// How many samples earn a page protection again. Each further write doubles it, up to a limit.
const SAMPLES_TO_PROTECT: u32 = 4;
const MOST_DOUBLINGS: u8 = 12;
/// Each may split a mapping in three, and the kernel limits their number.
const MOST_PROTECTED: u64 = 12_000;

static HAS_WATCHABLE_MAPPINGS: AtomicBool = AtomicBool::new(false);

pub fn may_protect_pages() -> bool {
    HAS_WATCHABLE_MAPPINGS.load(Relaxed)
}

pub(super) fn expect_mapping(mapping: &Mapping) {
    if mapping.is_watchable() {
        HAS_WATCHABLE_MAPPINGS.store(true, Relaxed);
    }
}

pub(super) fn expect_mappings(mappings: &Mappings) {
    mappings.all().for_each(expect_mapping);
}

#[derive(Default)]
struct Page {
    protected: bool,
    writes: u8,
    /// How many more samples it needs to be protected.
    owed: u32,
}

#[derive(Default)]
pub(super) struct Watch {
    pages: BTreeMap<GuestAddress, Page>,
    /// What system calls in progress may write to, each with its thread's id.
    pins: Vec<(u64, Range<GuestAddress>)>,
    protections: u64,
    /// How often a page has lost its protection.
    releases: u64,
    /// The kernel may write anywhere at any time.
    disabled: bool,
}

impl Watch {
    pub fn unpin_all(&mut self) {
        self.pins.clear();
    }
}

fn page_of(address: GuestAddress) -> Range<GuestAddress> {
    let start = GuestAddress(page_down(address.0));
    start..GuestAddress(start.0.saturating_add(PAGE))
}

const EVERYTHING: Range<GuestAddress> = GuestAddress(0)..GuestAddress(u64::MAX);

impl Space {
    /// Protects the page of an address, in a watchable mapping, if it has earned that. Returns whether it is protected.
    pub(super) fn try_to_protect(&mut self, address: GuestAddress, protection: u32) -> bool {
        let range = page_of(address);
        let Watch { pages, pins, protections, releases, disabled } = &mut self.watch;
        let page = pages.entry(range.start).or_default();
        let is_pinned = || pins.iter().any(|(_, pin)| pin.start < range.end && range.start < pin.end);
        if !page.protected && page.owed == 0 && !*disabled && *protections - *releases < MOST_PROTECTED && !is_pinned()
        {
            page.protected = protect_guest(range.clone(), protection & !linux_raw_sys::general::PROT_WRITE).is_ok();
            if page.protected {
                *protections += 1;
                self.cache.invalidate(&range);
            }
        }
        page.protected
    }

    /// A checked block left by this exit, without having run.
    pub fn review_checked_block(&mut self, thread: &Thread, exit: Exit) {
        if thread.slots().budget.load(Relaxed) != 0 {
            return self.cache.retire(exit.region);
        }
        thread.slots().budget.store(CHECK_BUDGET, Relaxed);
        if let Some(page) = self.watch.pages.get_mut(&page_of(exit.target).start)
            && let Some((_, mapping)) = self.mappings.at(exit.target).filter(|(_, mapping)| mapping.is_watchable())
        {
            page.owed = page.owed.saturating_sub(1);
            self.try_to_protect(exit.target, mapping.protection);
        }
    }

    /// Makes the protected pages of a range writable, and returns whether there were any.
    pub fn expect_writes(&mut self, range: &Range<GuestAddress>) -> bool {
        let before = self.watch.releases;
        let start = page_of(range.start).start;
        for (&start, page) in self.watch.pages.range_mut(start..range.end.max(start)).filter(|(_, page)| page.protected)
        {
            self.cache.invalidate(&page_of(start));
            if let Some((_, mapping)) = self.mappings.at(start) {
                let _ = protect_guest(page_of(start), mapping.protection);
            }
            let writes = MOST_DOUBLINGS.min(page.writes + 1);
            *page = Page { protected: false, writes, owed: SAMPLES_TO_PROTECT << page.writes };
            self.watch.releases += 1;
        }
        self.watch.releases != before
    }

    pub fn expect_writes_anywhere(&mut self) -> bool {
        self.expect_writes(&EVERYTHING)
    }

    pub fn never_protect_pages(&mut self) {
        self.watch.disabled = true;
        self.expect_writes_anywhere();
    }

    pub(super) fn stop_watching(&mut self, range: &Range<GuestAddress>) {
        self.expect_writes(range);
        self.watch.pages.extract_if(range.clone(), |_, _| true).for_each(drop);
    }

    /// Whether a write that was denied may succeed if tried again. Another thread may have released the page since.
    pub fn excuses_write_fault(&mut self, thread: &Thread, address: GuestAddress) -> bool {
        self.expect_writes(&page_of(address));
        thread.account.releases_seen.replace(self.watch.releases) != self.watch.releases
    }

    /// Keeps a range writable until [`Self::unpin`]: the kernel would fail a system call rather than raise a fault.
    /// Returns whether it was at risk.
    pub fn pin(&mut self, thread: &Thread, range: Range<GuestAddress>) -> bool {
        let at_risk = self.mappings.overlapping(&range).any(Mapping::is_watchable);
        if at_risk {
            self.expect_writes(&range);
            self.watch.pins.push((thread.account.id(), range));
        }
        at_risk
    }

    pub fn unpin(&mut self, thread: &Thread) {
        self.watch.pins.retain(|(owner, _)| *owner != thread.account.id());
    }
}
