//! How much memory the engine reserves, and where. Only the pages that it touches cost anything.

use crate::fatal;
use crate::journal;
use crate::os::memory::{HUGE_PAGE, Reservation};
use crate::os::{PAGE, sys};
use abacist_protocol::store::{JOURNAL_CAPACITY, SLAB_COUNTERS};
use core::ops::Range;
use linux_raw_sys::general as k;

const DEFAULT_CACHE: u64 = 256 << 20;
const SMALLEST_CACHE: u64 = 256 << 10;
/// Under a limit on address space, the cache takes this share of it, and the engine about five times that.
const SHARE_OF_LIMIT: u64 = 32;
/// Counters for the corrections that are made between two chances to flush.
pub const SPARE_COUNTERS: u32 = 4096;

/// One reservation, next to the engine's image and to the libraries that are mapped after it, so that translated
/// code reaches both with 32-bit displacements.
pub struct Layout {
    pub whole: Range<u64>,
    pub heap: Reservation,
    pub journal: Reservation,
    pub nodes: Reservation,
    /// Exit stubs, and from `stub_bytes` on the code itself.
    pub code: Reservation,
    pub stub_bytes: u64,
    /// In each thread's slab.
    pub counters: u32,
}

impl Layout {
    /// `wanted` is the size of the code cache, or 0 for the default. Without `at`, the kernel chooses the place.
    pub fn reserve(wanted: u64, at: Option<u64>) -> Option<Self> {
        let limit = sys::limit(k::RLIMIT_AS).soft.min(sys::limit(k::RLIMIT_DATA).soft);
        let wanted = if wanted == 0 { DEFAULT_CACHE } else { wanted };
        let largest = wanted.min(limit / SHARE_OF_LIMIT).clamp(SMALLEST_CACHE, DEFAULT_CACHE);
        let sizes = core::iter::successors(Some(1 << largest.ilog2()), |size| Some(size / 2));
        sizes.take_while(|&size| size >= SMALLEST_CACHE).find_map(|size| Self::with_cache(size, at))
    }

    fn with_cache(cache: u64, at: Option<u64>) -> Option<Self> {
        let heap = 3 * cache + 2 * HUGE_PAGE;
        let (nodes, stub_bytes) = (cache / 2, cache / 4);
        let journal = PAGE + (cache / 2).clamp(journal::SMALLEST_CAPACITY, JOURNAL_CAPACITY);
        let len = HUGE_PAGE + heap + nodes + stub_bytes + cache + journal;
        let mut memory = at.map_or_else(|| Reservation::new(len), |start| Reservation::at(start, len)).ok()?;
        let whole = memory.range();
        memory.take(whole.start.next_multiple_of(HUGE_PAGE) - whole.start);
        let (heap, nodes, code) = (memory.take(heap), memory.take(nodes), memory.take(stub_bytes + cache));
        // The allocator writes to both ends of the heap.
        heap.prefer_huge_pages(0..heap.len() - HUGE_PAGE);
        code.prefer_huge_pages(stub_bytes..code.len());
        Some(Self {
            whole,
            heap,
            nodes,
            code,
            journal: memory.take(journal),
            stub_bytes,
            counters: SLAB_COUNTERS.min((cache / 128) as u32 + SPARE_COUNTERS),
        })
    }
}

/// Memory for the tables of indirect branches, which translated code reaches by absolute 32-bit addresses. It goes
/// as high as it can, away from programs that are not relocatable.
pub fn reserve_tables() -> Reservation {
    let mut places = (1..1023).rev().map(|index| index * HUGE_PAGE);
    places.find_map(|start| Reservation::at(start, HUGE_PAGE).ok()).unwrap_or_else(|| fatal::out_of_memory())
}
