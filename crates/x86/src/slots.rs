//! The per-thread memory that translated code reaches through GS: one page of [`Slots`], one with the header of
//! its trace, then the counters.
//!
//! Code addresses it as `gs:[rip + …]` relative to one fixed *anchor*, and each thread's GS base is the distance
//! from the anchor to its page. The absolute form, `gs:[offset]`, misses the fast store forwarding of AMD cores
//! and takes six times as long.

use abacist_protocol::store::CounterId;
use abacist_protocol::trace::{HEADER_BYTES, TraceHeader};
use core::mem::offset_of;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// A general register, by its number in the instruction encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpr(pub u8);

impl Gpr {
    pub const RAX: Self = Self(0);
    pub const RCX: Self = Self(1);
    pub const RDX: Self = Self(2);
    pub const RBX: Self = Self(3);
    pub const RSP: Self = Self(4);
    pub const RBP: Self = Self(5);
    pub const RSI: Self = Self(6);
    pub const RDI: Self = Self(7);
    pub const R8: Self = Self(8);
    pub const R9: Self = Self(9);
    pub const R10: Self = Self(10);
    pub const R11: Self = Self(11);
    pub const R14: Self = Self(14);
}

/// A set of general registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GprSet(u16);

impl GprSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u16::MAX);

    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[must_use]
    pub const fn with(self, register: Gpr) -> Self {
        Self(self.0 | 1 << register.0)
    }

    #[must_use]
    pub const fn without(self, register: Gpr) -> Self {
        Self(self.0 & !(1 << register.0))
    }

    pub const fn contains(self, register: Gpr) -> bool {
        self.0 & 1 << register.0 != 0
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Gpr> {
        core::iter::from_fn(move || {
            let lowest = (self != Self::EMPTY).then_some(Gpr(self.0.trailing_zeros() as u8))?;
            self = self.without(lowest);
            Some(lowest)
        })
    }
}

/// The fields are atomic because the thread's own signal handler reads and writes them. A thread that is out of scope
/// runs on a copy, which leads to counters that nobody reads.
#[derive(Default)]
#[repr(C)]
pub struct Slots {
    /// The guest's value of each register that translated code has borrowed.
    pub spill: [AtomicU64; 16],
    /// Where the indirect branch in progress leads.
    pub target: AtomicU64,
    /// The exit by which translated code was left.
    pub exit: AtomicU32,
    /// In a traced run, the function that the indirect jump in progress comes from.
    pub origin: AtomicU32,
    /// The GS base that the guest believes it has.
    pub guest_gs: AtomicU64,
    /// How many more checked blocks may run before one reports to the engine.
    pub budget: AtomicU64,
    /// The count or mask that the [tallied](crate::tally) instruction in progress began with.
    pub tallied: AtomicU64,
    /// A [`Repeating`](crate::tally::Repeating).
    pub repeating: AtomicU32,
    /// The address of what the engine keeps for the thread, which is also the top of its stack.
    pub engine: AtomicU64,
    /// The address of these slots. Below them is a stack that translated code may use.
    pub own: AtomicU64,
    /// How many plain reads and writes the thread has made, if translated code keeps that.
    pub accesses: [AtomicU64; 2],
    /// Where control goes when it leaves the engine.
    pub resume: AtomicU64,
    /// The complement of the highest stack pointer that is still inside the innermost named function.
    pub ceiling: AtomicU64,
    /// The [identity](crate::events::Function::named_start) of that function, or 0.
    pub named: AtomicU32,
    /// A [`State`](abacist_protocol::transitions::State).
    pub upper_halves: AtomicU64,
    /// While instructions are skipped: the block that brings this to zero leaves for the engine instead of running.
    pub blocks_left: AtomicU64,
}

pub(crate) const TARGET: u32 = offset_of!(Slots, target) as u32;
pub(crate) const EXIT: u32 = offset_of!(Slots, exit) as u32;
pub(crate) const GUEST_GS: u32 = offset_of!(Slots, guest_gs) as u32;
pub const OWN: u32 = offset_of!(Slots, own) as u32;
pub(crate) const READS: u32 = offset_of!(Slots, accesses) as u32;
pub(crate) const WRITES: u32 = READS + 8;
pub(crate) const BUDGET: u32 = offset_of!(Slots, budget) as u32;
pub(crate) const TALLIED: u32 = offset_of!(Slots, tallied) as u32;
pub(crate) const REPEATING: u32 = offset_of!(Slots, repeating) as u32;
pub(crate) const ORIGIN: u32 = offset_of!(Slots, origin) as u32;
pub(crate) const CEILING: u32 = offset_of!(Slots, ceiling) as u32;
pub(crate) const NAMED: u32 = offset_of!(Slots, named) as u32;
pub(crate) const UPPER_HALVES: u32 = offset_of!(Slots, upper_halves) as u32;
pub(crate) const BLOCKS_LEFT: u32 = offset_of!(Slots, blocks_left) as u32;
/// The distance from the slots to the header of the trace.
pub const TRACE_HEADER: u32 = 4096;
pub const CURSOR: u32 = TRACE_HEADER + offset_of!(TraceHeader, cursor) as u32;
pub(crate) const TOTAL: u32 = TRACE_HEADER + offset_of!(TraceHeader, total) as u32;
/// The distance from the slots to the first counter.
pub const COUNTERS: u32 = TRACE_HEADER + HEADER_BYTES as u32;

pub const fn spill(register: Gpr) -> u32 {
    offset_of!(Slots, spill) as u32 + 8 * register.0 as u32
}

pub(crate) const fn counter(id: CounterId) -> u32 {
    COUNTERS + 8 * id.0
}
