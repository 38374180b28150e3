//! A thread's trace: the [`Event`]s that the run [watches](crate::store::Watches) for, in order.
//!
//! It takes a slab's place in the store: a page with the [`TraceHeader`], then a ring of chunks. The thread waits
//! when the ring is full, so no event is lost.
//!
//! The supervisor decides what the functions are. The engine asks about each module with a
//! [`Question`](crate::record::Question), and is answered with a table of [`Boundary`]s.

use crate::FileOffset;
use bytemuck::{Pod, Zeroable};
use core::ops::Range;

pub const HEADER_BYTES: u64 = 4096;
pub const CHUNKS: u64 = 4;
pub const CHUNK_BYTES: u64 = 256 << 10;
/// In the thread's memory, a page that faults follows each chunk.
pub const CHUNK_STRIDE: u64 = CHUNK_BYTES + 4096;
/// Go moves a stack by a multiple of this.
pub const GO_STACK_ALIGNMENT: u64 = 2048;
/// The part of the store for tables of boundaries. Each starts on a page.
pub const TABLES: Range<u64> = 4096..crate::store::JournalId::ROOT.offset();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct TraceHeader {
    /// Where the next event goes, and where the first chunk lies, in the thread's memory.
    pub cursor: u64,
    pub ring: u64,
    /// How many instructions the thread has run.
    pub total: u64,
    /// The thread writes the fields above all the time, and the supervisor watches those below.
    pub cache_line_gap: [u64; 13],
    /// How many chunks it has filled.
    pub produced: u64,
    /// How many bytes of events had surely reached memory at the thread's last system call.
    pub settled: u64,
    /// How many chunks the supervisor has read.
    pub consumed: u64,
    /// The latest answer: the table's offset in the store in the low half, and its length in the high. 0 for none.
    pub answer: u64,
    /// Not zero once nobody wants more of the thread's [steps](crate::steps).
    pub has_enough_steps: u64,
}

impl TraceHeader {
    /// How many bytes of events there have been, though the last may not be in memory while the thread lives. Too few while the thread turns to another chunk.
    pub fn written(&self) -> u64 {
        let in_chunk = self.cursor.wrapping_sub(self.ring).wrapping_sub(self.produced % CHUNKS * CHUNK_STRIDE);
        self.produced.saturating_mul(CHUNK_BYTES).saturating_add(if in_chunk <= CHUNK_BYTES { in_chunk } else { 0 })
    }
}

/// The same in all processes of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct FunctionNumber(pub u32);

impl FunctionNumber {
    /// All code that no file holds. An event about it follows a [`Kind::Operand`] with the address.
    pub const GENERATED: Self = Self(0);
    pub const LIMIT: u32 = 1 << 27;
}

/// All bytes of a module from `start` up to the next boundary belong to `function`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Boundary {
    pub start: FileOffset,
    pub function: FunctionNumber,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Role(pub u32);

impl Role {
    pub const FUNCTION: Self = Self(0);
    /// No function starts here.
    pub const GAP: Self = Self(1);
    /// Its indirect jump resumes a goroutine.
    pub const RESUMES_GOROUTINE: Self = Self(2);
    /// A Go function calls it before making its own frame.
    pub const GROWS_STACK: Self = Self(3);
    /// The user named it, to count only inside it and others like it.
    pub const NAMED: Self = Self(4);
    /// The same, but it also matters inside another that is named.
    pub const TOGGLE: Self = Self(5);
}

/// How control came to the event's function. The stack pointer is the one that it finds there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Call,
    Return,
    Jump,
    IndirectJump,
    /// Not a transfer: a signal sets this stack aside, and the call of its handler follows.
    Interrupted,
    /// By `sigreturn`.
    Resume,
    /// Not a transfer: a value for a following event, in place of the stack pointer.
    Operand,
    /// Not a transfer: a child goes on from this stack. The value is the id of its trace.
    Fork,
    /// The stack is now empty, and its frames follow, from the outermost.
    NewStack,
    Frame,
    /// The thread comes into scope if the value is 1, and leaves it if 0. At a start, a named function was just called.
    Counting,
    /// From here on, counters are those of the next slab that the thread's journals announce.
    NewCode,
    /// A [`Note`](crate::memory::Note), which has no total.
    Memory,
    /// The thread's plain reads so far in place of the total, and its plain writes as the value.
    Accesses,
    /// A [`steps::Item`](crate::steps::Item).
    Step = 14,
    /// A [`Meeting`](crate::transitions::Meeting).
    Transition = 15,
}

impl Kind {
    const ALL: &[Self] = &[
        Self::Call,
        Self::Return,
        Self::Jump,
        Self::IndirectJump,
        Self::Interrupted,
        Self::Resume,
        Self::Operand,
        Self::Fork,
        Self::NewStack,
        Self::Frame,
        Self::Counting,
        Self::NewCode,
        Self::Memory,
        Self::Accesses,
    ];

    #[inline]
    pub fn is_transfer(self) -> bool {
        matches!(self, Self::Call | Self::Return | Self::Jump | Self::IndirectJump | Self::Resume | Self::Frame)
    }
}

/// A [`Kind`], a function, and whether control came to that function's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub u32);

impl Tag {
    pub const fn new(kind: Kind, function: FunctionNumber, at_start: bool) -> Self {
        Self(function.0 << 5 | (at_start as u32) << 4 | kind as u32)
    }

    pub const fn plain(kind: Kind) -> Self {
        Self::new(kind, FunctionNumber(0), false)
    }

    #[inline]
    pub fn kind(self) -> Option<Kind> {
        Kind::ALL.get(self.0 as usize & 15).copied()
    }

    #[inline]
    pub fn is(self, kind: Kind) -> bool {
        self.0 & 15 == kind as u32
    }

    /// Whether it changes how the events after it are to be read.
    #[inline]
    pub fn is_turning_point(self) -> bool {
        const KINDS: u32 = 1 << Kind::Fork as u32 | 1 << Kind::Counting as u32 | 1 << Kind::NewCode as u32;
        KINDS >> (self.0 & 15) & 1 != 0
    }

    #[inline]
    pub fn function(self) -> FunctionNumber {
        FunctionNumber(self.0 >> 5)
    }

    #[inline]
    pub fn at_start(self) -> bool {
        self.0 & 1 << 4 != 0
    }
}

/// 48 bits of the total, 48 of the stack pointer, and the tag. Translated code writes them in that order, with
/// stores that overlap.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Event(pub [u64; 2]);

impl Event {
    pub const VALUE_AT: u8 = 6;
    pub const TAG_AT: u8 = 12;
    pub const FIELD_MASK: u64 = (1 << 48) - 1;

    pub fn new(total: u64, value: u64, tag: Tag) -> Self {
        Self([total & Self::FIELD_MASK | value << 48, (value & Self::FIELD_MASK) >> 16 | u64::from(tag.0) << 32])
    }

    /// Only its low 48 bits are right.
    #[inline]
    pub fn total(self) -> u64 {
        self.0[0]
    }

    #[inline]
    pub fn value(self) -> u64 {
        (self.0[0] >> 48 | self.0[1] << 16) & Self::FIELD_MASK
    }

    #[inline]
    pub fn tag(self) -> Tag {
        Tag((self.0[1] >> 32) as u32)
    }
}
