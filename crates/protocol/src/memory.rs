//! The events by which a thread tells of its memory accesses, instruction fetches and branches.
//!
//! A *filter* in the thread holds one line for each of its slots, and an access to such a line writes no event. For a
//! cache, a slot has the line that its sets used last, and using that again changes nothing under LRU. For a
//! footprint, it has a line that is already known. So nothing is lost.

use crate::store::CounterId;
use crate::trace::{Event, Kind, Tag};
use bytemuck::{Pod, Zeroable};

pub const LINE_BITS: u32 = 6;
pub const LINE_BYTES: u64 = 1 << LINE_BITS;
/// A cache can be filtered if it has such lines, and a multiple of this many sets.
pub const FILTERED_SETS: u64 = 64;
/// Without a filter, code is fetched in pieces of this size.
pub const UNFILTERED_FETCH_BYTES: u64 = 16;
/// No block has more instructions, so that a [`Site`] can name each.
pub const LONGEST_BLOCK: usize = 32;

/// The fixed length of a footprint's windows, in one unit or the other. A thread's time counts instructions in scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Windows {
    pub instructions: u64,
    pub milliseconds: u64,
}

/// Unless its length is fixed, a window of a footprint is a power of two. It doubles whenever the run has this many.
pub const MOST_WINDOWS: u64 = 128;
pub const SHORTEST_WINDOW: u64 = 1 << 16;

/// The length of the window that holds the `time`th instruction.
pub fn window_at(time: u64) -> u64 {
    SHORTEST_WINDOW.max((time / MOST_WINDOWS + 1).next_power_of_two())
}

/// An instruction: its block's counter, and its place in the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site(u32);

impl Site {
    /// For what the engine itself has to say.
    pub const NONE: Self = Self(0);

    pub fn new(block: CounterId, index: usize) -> Self {
        Self(block.0 * LONGEST_BLOCK as u32 + index as u32)
    }

    pub fn block(self) -> CounterId {
        CounterId(self.0 / LONGEST_BLOCK as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize % LONGEST_BLOCK
    }

    pub fn label(self, what: What) -> u32 {
        self.0 << 5 | u32::from(what.0)
    }
}

/// What a [`Kind::Memory`] event's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct What(u8);

impl What {
    /// The bits of a load or a store that hold the logarithm of its size, and the one that makes it a store.
    pub const SIZE: u8 = 7;
    pub const STORE: u8 = 8;

    /// The address of a line of code.
    pub const FETCH: Self = Self(16);
    /// The low bits of a conditional branch's address, above a byte that is 1 if it was taken.
    pub const BRANCH: Self = Self(17);
    /// An indirect branch's target, below 16 bits of its own address.
    pub const TARGET: Self = Self(18);
    /// Before an instruction whose accesses are not plain: a word that the next description needs.
    pub const OPERAND: Self = Self(19);
    /// A [`Description`] of one of those accesses.
    pub const DESCRIPTION: Self = Self(20);
    /// The described instruction is complete, and left this in rcx.
    pub const DONE: Self = Self(21);
    /// A signal came, with this in rcx. A fault follows.
    pub const CUT: Self = Self(22);
    /// The address that could not be accessed, or all ones if the signal is no fault.
    pub const FAULT: Self = Self(23);
    /// A window of a footprint begins at this time, in the unit of the run's [`Windows`].
    pub const WINDOW: Self = Self(24);
    /// The modelled caches are empty again.
    pub const EMPTIED: Self = Self(25);

    /// The address of a plain access. `bytes` is a power of two, up to a line.
    pub fn access(bytes: u16, is_store: bool) -> Self {
        Self(bytes.ilog2() as u8 | if is_store { Self::STORE } else { 0 })
    }

    /// For a plain access, its size and whether it is a store.
    #[inline]
    pub fn as_access(self) -> Option<(u64, bool)> {
        (self.0 < Self::FETCH.0).then_some((1 << (self.0 & Self::SIZE), self.0 & Self::STORE != 0))
    }
}

/// A [`Kind::Memory`] event: the value, a [label](Site::label), and a tag.
#[derive(Clone, Copy)]
pub struct Note(pub Event);

impl Note {
    pub fn new(value: u64, label: u32, mappings: u32) -> Self {
        Self(Event([value, u64::from(label) | Self::stamp(mappings)]))
    }

    /// The tag, in its place in the second word.
    pub const fn stamp(mappings: u32) -> u64 {
        ((mappings << 4 | Kind::Memory as u32) as u64) << 32
    }

    #[inline]
    pub fn value(self) -> u64 {
        self.0.0[0]
    }

    #[inline]
    pub fn what(self) -> What {
        What(self.0.0[1] as u8 & 31)
    }

    #[inline]
    pub fn site(self) -> Site {
        Site(self.0.0[1] as u32 >> 5)
    }

    /// How many [`Mapped`](crate::record::Mapped) records the address space had by then.
    #[inline]
    pub fn mappings(self) -> u32 {
        let Tag(tag) = self.0.tag();
        tag >> 4
    }
}

/// How an access's pieces lie, and so which operands come before its description. The last is always the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Single,
    /// A mask with a bit for each lane.
    Masked,
    /// Likewise.
    Packed,
    /// Likewise, and the words of the vector of indices.
    Scattered,
    /// rcx and the flags.
    Repeated,
    /// eax.
    State,
    /// Likewise.
    CompactState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Description {
    pub form: Form,
    /// Of each piece, up to 1023.
    pub bytes: u16,
    pub reads: bool,
    pub writes: bool,
    pub lanes: u8,
    pub scale: u8,
    /// The indices of a scattered access, or the count of a repeated one, have 32 bits.
    pub is_narrow: bool,
}

impl Description {
    const FORMS: [Form; 7] =
        [Form::Single, Form::Masked, Form::Packed, Form::Scattered, Form::Repeated, Form::State, Form::CompactState];

    pub fn encode(self) -> u64 {
        let flags = u64::from(self.reads) | u64::from(self.writes) << 1 | u64::from(self.is_narrow) << 2;
        let sizes = u64::from(self.bytes) | u64::from(self.lanes) << 10 | u64::from(self.scale) << 17;
        self.form as u64 | flags << 3 | sizes << 6
    }

    pub fn decode(word: u64) -> Option<Self> {
        let bits = |start: u32, len: u32| word >> start & ((1 << len) - 1);
        let found = Self {
            form: *Self::FORMS.get(bits(0, 3) as usize)?,
            reads: bits(3, 1) != 0,
            writes: bits(4, 1) != 0,
            is_narrow: bits(5, 1) != 0,
            bytes: bits(6, 10) as u16,
            lanes: bits(16, 7) as u8,
            scale: bits(23, 4) as u8,
        };
        (found.bytes > 0 && found.lanes <= 64).then_some(found)
    }
}
