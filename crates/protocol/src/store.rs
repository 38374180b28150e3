//! The layout of the store: a [`Header`], then journals and slabs at offsets given by their ids.
//!
//! A **journal** is an append-only list of [records](crate::record) with one writer. It describes one
//! generation of one address space's code cache; fork, exec and a cache flush each start a new one, which an
//! older journal announces. A **slab** is one thread's array of 64-bit counters for one journal.
//!
//! # Who is alive
//!
//! The kernel drops POSIX record locks when their holder dies, whatever kills it, so locks on the store tell
//! both sides about the other without process ids. The supervisor holds a read lock on byte
//! [`SUPERVISOR_LOCK`]. Each address space holds one on [`JournalId::lock`] of its *first* journal, and keeps
//! it across flushes. An address space has ended when its newest journal's [`JournalHeader::lock_epoch`] is
//! odd, the lock is free, and the epoch is then still the same.

use bytemuck::{Pod, Zeroable};
use core::sync::atomic::AtomicU64;

const STRIDE: u64 = 1 << 28;
const FIRST_SLAB: u64 = 1 << 61;

/// The length of the store. Only the pages that are in use take memory.
pub const SIZE: u64 = 1 << 62;
/// No journal is longer than this, header included.
pub const JOURNAL_CAPACITY: u64 = STRIDE;
/// No slab has more counters than this.
pub const SLAB_COUNTERS: u32 = 1 << 22;
/// Where the [`Shared`] words lie: after the header, and in its page.
pub const SHARED: u64 = size_of::<Header>() as u64;
/// The byte that the supervisor locks while it is collecting.
pub const SUPERVISOR_LOCK: u64 = 0;

/// The start of the store. The supervisor writes it before the launch; engines then only take ids from it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The last id taken. Journals, slabs, images and threads share one sequence, so ids tell their order.
    pub last_id: u64,
    pub settings: Settings,
}

/// What the processes of a run write to, at [`SHARED`].
#[repr(C)]
pub struct Shared {
    /// A bit for each [`Source`] that one of them has touched.
    pub sources: AtomicU64,
    /// The virtual clock of a repeatable run, in nanoseconds: with the waits, and without.
    pub elapsed: AtomicU64,
    pub busy: AtomicU64,
    /// In a repeatable run, the real ids of the first process and its parent.
    pub first_ids: [AtomicU64; 2],
}

/// Something that can make two runs of a program differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Addresses,
    Random,
    RandomDevice,
    Clock,
    ProcessIds,
    Processors,
    Threads,
    Children,
    Timers,
    Network,
    System,
    Listings,
    WorkingDirectory,
}

impl Source {
    pub const fn bit(self) -> u64 {
        1 << self as u32
    }
}

/// The same for every process of a run. Zero is the default of each field.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Settings {
    /// The most translated code that one process keeps, in bytes.
    pub cache_bytes: u64,
    /// If not zero, use only the code templates that suit every processor, not those tuned to this one.
    pub generic_templates: u64,
    /// If not zero, chain blocks from the start, by made-up biases, so that short tests run chains too.
    pub guesses_biases: u64,
    pub watches: Watches,
    /// With [`Watches::SKIPPING`]: how many instructions each thread runs in scope before its steps are written.
    pub skip: u64,
    pub scope: ScopeRules,
    /// The number of the processor model that the program sees.
    pub cpu: u64,
    /// With a model, the set of extensions that the host can run.
    pub host_features: [u64; 4],
    /// If not zero, the engine answers all that would differ from run to run.
    pub repeatable: u64,
    /// If not zero, it notes the [`Shared::sources`], as it does in a repeatable run.
    pub notes_sources: u64,
    pub windows: crate::memory::Windows,
}

/// What translated code does besides counting its blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Watches(u64);

impl Watches {
    pub const NONE: Self = Self(0);
    /// Writes an event each time that control passes to another function.
    pub const CALLS: Self = Self(1);
    /// Notices when a [named](crate::trace::Role::NAMED) function starts and ends.
    pub const NAMED_FUNCTIONS: Self = Self(1 << 1);
    /// Notices SSC marks and Valgrind's client requests.
    pub const MARKS: Self = Self(1 << 2);
    /// Keeps the thread's [running total](crate::trace::TraceHeader::total), as [`Self::CALLS`] does too.
    pub const TOTAL: Self = Self(1 << 3);
    /// Writes [what each instruction did](crate::steps), while the thread is in scope.
    pub const STEPS: Self = Self(1 << 24);
    /// Counts down blocks, to start the steps in time. It needs [`Self::TOTAL`].
    pub const SKIPPING: Self = Self(1 << 25);
    /// Writes an event where [AVX and legacy SSE code meet](crate::transitions).
    pub const TRANSITIONS: Self = Self(1 << 26);
    /// [Tallies](crate::record::Tally) the iterations of REP string instructions and the active lanes of masked ones.
    pub const TALLIES: Self = Self(1 << 16);
    /// Counts a REP string instruction as SDE does: once for each iteration, or once if there is none.
    pub const REP_ITERATIONS: Self = Self(1 << 17);
    /// Counts it as Valgrind does: once for each iteration, and once more unless a comparison ended it.
    pub const REP_PASSES: Self = Self(1 << 18);
    /// Tallies the instructions that this processor refuses.
    pub const ILLEGAL: Self = Self(1 << 19);

    /// With either of these, a REP string instruction may count more than once.
    pub const REP_RULES: Self = Self::REP_ITERATIONS.with(Self::REP_PASSES);
    /// With any of these, the engine asks for each module's functions.
    pub const FUNCTIONS: Self = Self::CALLS.with(Self::NAMED_FUNCTIONS);
    /// With any of these, each thread has a [trace](crate::trace).
    pub const STREAMS: Self = Self::FUNCTIONS.with(Self::STEPS).with(Self::TRANSITIONS).with(Self::MEMORY);
    /// With any of these, a thread counts only while it is in scope.
    pub const SCOPE: Self = Self::NAMED_FUNCTIONS.with(Self::MARKS);

    #[must_use]
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it has any of `other`.
    #[inline]
    pub const fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether several blocks may share a counter, since nothing else needs to see each of them run.
    #[inline]
    pub const fn allows_chains(self) -> bool {
        let tallies = Self::TALLIES.with(Self::REP_RULES).with(Self::ILLEGAL);
        self.0 & !Self::CALLS.with(Self::TOTAL).with(Self::SCOPE).with(tallies).0 == 0
    }

    #[inline]
    pub const fn keeps_total(self) -> bool {
        self.has(Self::CALLS.with(Self::TOTAL))
    }
}

/// Those that write [events about memory](crate::memory).
impl Watches {
    /// Every access and fetch that can change an LRU cache.
    pub const CACHES: Self = Self(1 << 8);
    /// Instead, every first access to a line in each window, and what is mapped where.
    pub const FOOTPRINT: Self = Self(1 << 9);
    /// Every conditional and indirect branch.
    pub const BRANCHES: Self = Self(1 << 10);
    /// Every access, for caches that the filter does not fit.
    pub const UNFILTERED: Self = Self(1 << 11);
    /// To a cache, reading and writing one place is a write, and not a read.
    pub const CHANGES_ARE_WRITES: Self = Self(1 << 12);
    /// The running totals of plain reads and writes, before each event about calls.
    pub const ACCESS_TOTALS: Self = Self(1 << 13);

    pub const ACCESSES: Self = Self::CACHES.with(Self::FOOTPRINT);
    pub const MEMORY: Self = Self::ACCESSES.with(Self::BRANCHES);

    #[inline]
    pub const fn counts_as_write(self, reads: bool, writes: bool) -> bool {
        writes && (!reads || self.has(Self::CHANGES_ARE_WRITES))
    }
}
/// The first of each tool's client requests. A request's upper 16 bits name its tool.
pub const CALLGRIND_REQUESTS: u32 = 0x4354_0000;
pub const CACHEGRIND_REQUESTS: u32 = 0x4347_0000;

/// When a thread is *in scope*, which users call being inside a region: while it is switched on and collects. Marks
/// switch it, and being inside a named function flips collection. The fields of one byte are 0 or 1.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ScopeRules {
    pub start_mark: u32,
    pub stop_mark: u32,
    pub heeds_start_mark: u8,
    pub heeds_stop_mark: u8,
    /// Each mark acts only the first time that a thread meets it.
    pub marks_act_once: u8,
    /// A mark switches every thread of its process.
    pub marks_reach_all_threads: u8,
    pub heeds_client_requests: u8,
    pub starts_switched_off: u8,
    pub starts_not_collecting: u8,
    /// Client requests are answered and counted as Valgrind does it, a named function inside another flips collection
    /// again, and new threads and programs start as the first did.
    pub as_valgrind: u8,
    /// [`CALLGRIND_REQUESTS`], [`CACHEGRIND_REQUESTS`] or 0.
    pub ignored_requests: u32,
    /// If not zero, a program that a process executes runs natively.
    pub ends_at_exec: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct JournalId(pub u64);

impl JournalId {
    /// The journal of the launcher: the engine that the supervisor itself starts.
    pub const ROOT: Self = Self(0);

    pub const fn offset(self) -> u64 {
        (self.0 + 1) * STRIDE
    }

    /// The byte that an address space locks if this is its first journal.
    pub const fn lock(self) -> u64 {
        self.0 + 1
    }
}

/// The start of a journal; its records follow directly. All zero until the journal's process starts.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct JournalHeader {
    /// How many bytes of whole records follow. A record is committed before the code that it describes runs.
    pub committed: u64,
    /// Only grows; odd while the address space holds its lock.
    pub lock_epoch: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct SlabId(pub u64);

impl SlabId {
    pub const fn offset(self) -> u64 {
        FIRST_SLAB + self.0 * STRIDE
    }
}

/// An index into a slab. Counters wrap and are read as signed: the engine subtracts what was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct CounterId(pub u32);

impl CounterId {
    /// Counts nothing: it is 1 while the thread runs translated code. If it is 1 in a dead thread's slab, the
    /// thread was killed from outside, and its count may be off by the block that it was in.
    pub const RUNNING: Self = Self(0);
    /// Records define the counters from this one upwards, in order and without gaps.
    pub const FIRST: Self = Self(1);
}
