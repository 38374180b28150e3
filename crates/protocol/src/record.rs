//! The records of a journal. Each is a [`Prefix`], a fixed part and a tail of bytes, padded to 8 bytes.
//!
//! A wild store in the measured program can reach a journal, so [`Record::parse`] trusts nothing.

use crate::store::{CounterId, JournalId, SlabId};
use crate::{FileOffset, GuestAddress};
use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Prefix {
    tag: u32,
    tail_len: u32,
}

/// The fixed part of a record.
pub trait Fixed: Pod {
    const TAG: u32;

    /// The space that a record takes in a journal.
    fn encoded_len(tail_len: usize) -> usize {
        (size_of::<Prefix>() + size_of::<Self>() + tail_len).next_multiple_of(8)
    }

    /// Writes the record at the start of `out`, with the concatenation of `tails` as its tail.
    fn encode(&self, tails: &[&[u8]], mut out: &mut [u8]) {
        let prefix = Prefix { tag: Self::TAG, tail_len: tails.iter().map(|tail| tail.len() as u32).sum() };
        for part in [bytemuck::bytes_of(&prefix), bytemuck::bytes_of(self)].iter().chain(tails) {
            let (here, rest) = out.split_at_mut(part.len());
            here.copy_from_slice(part);
            out = rest;
        }
    }
}

macro_rules! records {
    ($($(#[$doc:meta])* $tag:literal => $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

            impl Fixed for $name {
                const TAG: u32 = $tag;
            }
        )*

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Record { $($name($name),)* }

        impl Record {
            /// Takes one record and its tail off the front of `bytes`. `None` means that they are malformed.
            pub fn parse<'a>(bytes: &mut &'a [u8]) -> Option<(Self, &'a [u8])> {
                let prefix: Prefix = bytemuck::pod_read_unaligned(bytes.get(..size_of::<Prefix>())?);
                let tail_len = prefix.tail_len as usize;
                match prefix.tag {
                    $($tag => take(bytes, tail_len).map(|(fixed, tail)| (Self::$name(fixed), tail)),)*
                    _ => None,
                }
            }
        }
    };
}

fn take<'a, T: Fixed>(bytes: &mut &'a [u8], tail_len: usize) -> Option<(T, &'a [u8])> {
    let (whole, rest) = bytes.split_at_checked(T::encoded_len(tail_len))?;
    let (fixed, tail) = whole[size_of::<Prefix>()..].split_at(size_of::<T>());
    *bytes = rest;
    Some((bytemuck::pod_read_unaligned(fixed), &tail[..tail_len]))
}

records! {
    /// A process began to run a program: by exec, or as the child of a fork or vfork.
    1 => Image {
        id: u64,
        /// The image that this one was forked from, or 0 after an exec. The tail, the arguments with a NUL after
        /// each, is empty after a fork.
        forked_from: u64,
        pid: u64,
    }
    /// A thread counts in this slab from now on. After a flush the same thread opens another, in the new journal.
    2 => SlabOpened {
        slab: SlabId,
        /// May have been announced in an earlier journal of this address space.
        image: u64,
        thread: u64,
        tid: u64,
        /// The id that the counts go under: the thread's own, until a [`ClientRequest`] ends a part.
        account: u64,
        /// How many parts of the address space have ended.
        part: u64,
    }
    /// The slab's thread has ended. Slabs that are never closed end with their journal.
    3 => SlabClosed {
        slab: SlabId,
    }
    /// A file that holds code. The tail is its path, or for [`Module::VDSO`] its whole contents.
    4 => Module {
        /// Above 0, and unique in this journal and those that it inherits from.
        id: u32,
        kind: u32,
        /// From `stat`, to tell whether the path still names this file.
        device: u64,
        inode: u64,
        size: u64,
        modified_ns: u64,
    }
    /// Defines the next `blocks` counters. The tail is a [`Span`] for each, then the code that the spans index.
    5 => Code {
        address: GuestAddress,
        /// Where `address` lies in the module.
        offset: FileOffset,
        /// 0 for code that no file holds.
        module: u32,
        blocks: u32,
    }
    /// Defines the next counter, for some whole instructions of an earlier block that a signal cut in two.
    6 => Part {
        block: CounterId,
        /// Relative to the block's start.
        span: Span,
    }
    /// A child has its own copy of the cache: its journal continues from this one's modules and counters as they
    /// stand at this record.
    7 => Forked {
        journal: JournalId,
    }
    /// A process is about to exec. The new program's journal starts empty.
    8 => Executing {
        journal: JournalId,
    }
    /// A process is about to exec a program that will run natively. The tail is its path.
    9 => Unfollowed {
        /// Never started; it only names this record for [`Withdrawn`].
        journal: JournalId,
        pid: u64,
        reason: Obstacle,
    }
    /// The fork or exec that announced this journal failed.
    10 => Withdrawn {
        journal: JournalId,
    }
    /// The cache was flushed: this journal and its slabs are final. The address space goes on in an empty one.
    11 => Flushed {
        journal: JournalId,
    }
    /// The launcher did not start the program. The tail is the path of the file at fault, which is an interpreter's
    /// if it differs from the program's.
    12 => Refused {
        reason: Obstacle,
        /// What `execve` answers, or would.
        errno: u64,
    }
    /// The program ran under a condition that the report should state. The tail is a line of text.
    13 => Note {
        pid: u64,
    }
    /// The engine could not go on, and ended the process with status 125. The tail is text: the cause and the cure.
    14 => Fatal {
        pid: u64,
    }
    /// A thread begins its trace, whose id is also the thread's own.
    15 => TraceOpened {
        trace: SlabId,
        /// The trace whose stack it goes on from, or 0.
        parent: SlabId,
        image: u64,
        tid: u64,
    }
    /// Traces that are never closed end with their address space.
    16 => TraceClosed {
        trace: SlabId,
    }
    /// A thread waits to be told a module's functions, in the header of its trace.
    17 => Question {
        trace: SlabId,
        module: u64,
    }
    /// For a footprint: what a range of addresses holds from now on. The tail is a file's path.
    20 => Mapped {
        start: GuestAddress,
        len: u64,
        backing: Backing,
        from: GuestAddress,
    }
    /// One of Valgrind's requests that the supervisor carries out. The tail is a dump's label, or the text to print.
    40 => ClientRequest {
        image: u64,
        thread: u64,
        /// The part that it was made in, and that a dump or a zeroing ends.
        part: u64,
        kind: u64,
    }
    /// A thread of this address space has come into scope for the first time.
    18 => ScopeEntered {
        pid: u64,
    }
    /// Defines the next counter, for something about one instruction of an earlier block that varies as it runs.
    30 => Tally {
        block: CounterId,
        /// Relative to the block's start.
        span: Span,
        kind: TallyKind,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct TallyKind(u32);

impl TallyKind {
    /// Of a REP string instruction.
    pub const ITERATIONS: Self = Self(0);
    /// Those that a mask left on.
    pub const LANES: Self = Self(1);
    /// What the [run's rule](crate::store::Watches::REP_RULES) adds to the instruction's own count.
    pub const EXECUTIONS: Self = Self(2);
    /// The times that it raised SIGILL. The span may hold more instructions after it.
    pub const ILLEGAL: Self = Self(3);
}

impl ClientRequest {
    pub const DUMP: u64 = 0;
    pub const ZERO: u64 = 1;
    pub const PRINT: u64 = 2;
}

impl Module {
    pub const FILE: u32 = 0;
    pub const VDSO: u32 = 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Backing(u64);

impl Backing {
    pub const ANONYMOUS: Self = Self(0);
    pub const FILE: Self = Self(1);
    pub const HEAP: Self = Self(2);
    pub const STACK: Self = Self(3);
    pub const SHARED: Self = Self(4);
    pub const VDSO: Self = Self(5);
    /// Whatever was at [`Mapped::from`].
    pub const MOVED: Self = Self(6);
}

/// A run of whole instructions that all execute equally often.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: u16,
    pub len: u16,
}

impl Span {
    /// In a [`Code`] record, this bit of the length says that the block's counter counts the next block too. The next
    /// block's own counter then takes back the times that control left in between.
    pub const LEADS_ON: u16 = 1 << 15;
}

/// Why the engine cannot run a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Obstacle(pub u64);

impl Obstacle {
    /// The kernel would refuse it too, and the errno says it all: missing, no permission, a directory.
    pub const ERRNO: Self = Self(0);
    /// It may be executed but not read.
    pub const UNREADABLE: Self = Self(1);
    /// Its ELF headers are malformed, or describe more than the file holds.
    pub const DAMAGED: Self = Self(2);
    pub const THIRTY_TWO_BIT: Self = Self(3);
    /// An ELF file for another processor.
    pub const FOREIGN: Self = Self(4);
    /// Neither an ELF executable nor a `#!` script.
    pub const UNKNOWN_FORMAT: Self = Self(5);
    /// Set-user-ID, set-group-ID or file capabilities would give it privileges.
    pub const PRIVILEGED: Self = Self(6);
    /// The process asked to be traced, and its debugger must see the real program.
    pub const TRACED: Self = Self(7);
    /// The process has too few free descriptors to hand itself to a new engine, or may not execute one.
    pub const NO_HANDOFF: Self = Self(8);
    /// The run [ends at an exec](crate::store::ScopeRules::ends_at_exec).
    pub const UNWANTED: Self = Self(9);
}
