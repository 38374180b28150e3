//! What a translation consists of.

use crate::pretence::Reading;
use crate::slots::Gpr;
use crate::state_map::Point;
use crate::tally::Tally;
use abacist_protocol::record::Span;
use abacist_protocol::trace::Kind;
use abacist_protocol::{CacheAddress, GuestAddress};
use alloc::vec::Vec;

/// The kinds of indirect branch. Each has a table of [`Pad`]s, indexed by the low 16 bits of the guest's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indirect {
    Return,
    Jump,
    Call,
}

impl Indirect {
    pub const ALL: [Self; 3] = [Self::Return, Self::Jump, Self::Call];
}

/// How control arrives at a block, which decides the code that must come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Plain,
    /// In a traced run, by a direct jump from another function.
    Crossing,
    /// In a traced run, by a [bare](crate::bare) call.
    BareCall,
    /// By a real `call`, whose return address is to be discarded.
    Call,
    Indirect(Indirect),
}

impl Arrival {
    /// What it writes to a trace.
    pub fn event(self) -> Option<Kind> {
        Some(match self {
            Self::Plain => return None,
            Self::Crossing => Kind::Jump,
            Self::Call | Self::BareCall | Self::Indirect(Indirect::Call) => Kind::Call,
            Self::Indirect(Indirect::Return) => Kind::Return,
            Self::Indirect(Indirect::Jump) => Kind::IndirectJump,
        })
    }
}

/// An instruction that the engine carries out for the guest. It has been counted by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Syscall,
    LegacySyscall,
    Cpuid,
    InterruptReturn,
    FarReturn,
    /// The last instruction of what may be a [mark](crate::scope::Mark).
    Mark,
    /// [`TOTAL_QUERY`](crate::scope::TOTAL_QUERY).
    Total,
    Xgetbv,
    Read(Reading),
}

pub const SYSCALL_ARGUMENTS: [Gpr; 6] = [Gpr::RDI, Gpr::RSI, Gpr::RDX, Gpr::R10, Gpr::R8, Gpr::R9];
pub const LEGACY_ARGUMENTS: [Gpr; 6] = [Gpr::RBX, Gpr::RCX, Gpr::RDX, Gpr::RSI, Gpr::RDI, Gpr::RBP];

impl Service {
    /// Those of a system call.
    pub fn arguments(self) -> Option<[Gpr; 6]> {
        match self {
            Self::Syscall => Some(SYSCALL_ARGUMENTS),
            Self::LegacySyscall => Some(LEGACY_ARGUMENTS),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitKind {
    Jump,
    Call,
    BareCall,
    /// The target is the next instruction, and this one is `len` bytes long.
    Service {
        service: Service,
        len: u8,
    },
    /// In a traced run, an indirect jump that resumes a goroutine. Its target is in the slot.
    Goroutine,
    /// The checked block at the target found its source changed, or the thread's budget spent.
    Check,
    /// The target is the start of a named function, and the thread is not known to be inside it.
    Named,
    /// The block at the target has counted [`blocks_left`](crate::slots::Slots::blocks_left) down to zero.
    Countdown,
    /// A step's return, or its indirect jump or call. Its target is in the slot.
    IndirectStep,
    /// If transitions are watched, the way on from an XRSTOR.
    Restored,
    /// A way out of a chain has been taken many times.
    Heat,
    /// The block at the target found that a footprint's window is over.
    WindowEnd,
}

/// A branch out of the region, whose 32-bit displacement the cache fills in.
#[derive(Clone, Copy, Debug)]
pub struct Exit {
    pub target: GuestAddress,
    /// Where the displacement lies in the code.
    pub site: u16,
    pub kind: ExitKind,
}

/// Code that a table leads to, and that goes on only if the branch was meant for `guest`.
#[derive(Clone, Copy, Debug)]
pub struct Pad {
    pub guest: GuestAddress,
    pub kind: Indirect,
    pub start: u16,
    /// Just past the comparison.
    pub matched: u16,
    /// The call that returns here, and where its sequence starts in the code.
    pub call: Option<(CallSite, u16)>,
}

/// With its return address, all that decides what a call instruction's sequence does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallSite {
    pub len: u8,
    /// `None` for an indirect call.
    pub displacement: Option<i32>,
}

/// Instructions that share one counter.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub source: Span,
    pub code: u16,
    /// How many its counter stands for: its own, and those of the rest of its chain.
    pub instructions: u8,
    /// How many blocks of its [chain](crate::chain) come before it.
    pub depth: u8,
    /// Whether one comes after it.
    pub leads_on: bool,
    /// Whether it ends in a branch whose bias would matter, and was not known.
    pub could_chain: bool,
}

/// A run of guest code, translated. Offsets count from the start of its source or of its code.
#[derive(Default)]
pub struct Region {
    pub code: Vec<u8>,
    /// Constants that the code reads. They lie apart from it, where they share cache lines with others.
    pub literals: Vec<u64>,
    /// If the code ends with its last exit, an unconditional jump: where that starts.
    pub final_jump: Option<u16>,
    /// Where the arrival that was asked for enters.
    pub entry: u16,
    pub source_len: u16,
    /// In the order of their counters.
    pub blocks: Vec<Block>,
    /// Their counters follow those of the blocks.
    pub tallies: Vec<Tally>,
    pub points: Vec<Point>,
    pub exits: Vec<Exit>,
    pub pads: Vec<Pad>,
    /// Call sequences of other regions that this one jumps to.
    pub borrowed_calls: Vec<CacheAddress>,
}

impl Region {
    pub(crate) fn clear(&mut self) {
        self.code.clear();
        self.literals.clear();
        self.final_jump = None;
        self.blocks.clear();
        self.tallies.clear();
        self.points.clear();
        self.exits.clear();
        self.pads.clear();
        self.borrowed_calls.clear();
    }
}
