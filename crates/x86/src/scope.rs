//! What tells the engine that a thread's scope may change: marks, and the start and end of a named function.
//!
//! A function has ended when a return or an indirect jump lands above its frame, which covers tail calls, exceptions
//! and `longjmp`, and leaves the stack alone.

use crate::assembler::{Assembler, JMP};
use crate::region::{Exit, ExitKind, Indirect, Service};
use crate::slots::{self, Gpr};
use abacist_protocol::GuestAddress;
use abacist_protocol::store::Watches;

/// The identity that all functions share which only matter outside the others.
pub const ANY_NAMED: u32 = 1;
/// A ceiling that no stack pointer exceeds.
pub const NO_CEILING: u64 = (1 << 56) - 1;

/// A NOP, after which the engine puts the thread's running total into rax.
pub const TOTAL_QUERY: [u8; 7] = [0x0f, 0x1f, 0x80, b'a', b'b', b'a', b'c'];
/// Follows `mov ebx, id`.
const SSC_END: [u8; 3] = [0x64, 0x67, 0x90];
/// Rotates rdi all the way round, in four steps.
pub const REQUEST_PREAMBLE: [u8; 16] = *b"\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33";
/// `xchg rbx, rbx`
const REQUEST_END: [u8; 3] = [0x48, 0x87, 0xdb];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Ssc(u32),
    /// Valgrind's: rax points to its number and five arguments, and rdx takes the answer.
    ClientRequest,
}

impl Mark {
    /// The lengths that a mark can have.
    pub const LENGTHS: [usize; 2] = [5 + SSC_END.len(), REQUEST_PREAMBLE.len() + REQUEST_END.len()];

    pub fn parse(code: &[u8]) -> Option<Self> {
        match code.split_last_chunk()? {
            (&[0xbb, a, b, c, d], &SSC_END) => Some(Self::Ssc(u32::from_le_bytes([a, b, c, d]))),
            (preamble, &REQUEST_END) if preamble == REQUEST_PREAMBLE => Some(Self::ClientRequest),
            _ => None,
        }
    }
}

/// No mark has more instructions before its last.
pub const LONGEST_MARK: usize = 4;

/// Whether an instruction is one that marks have before their last.
pub fn may_start_mark(instruction: &[u8]) -> bool {
    matches!(instruction, [0xbb, _, _, _, _]) || REQUEST_PREAMBLE.chunks(4).any(|rotation| rotation == instruction)
}

/// A mark is noticed by its last instruction alone, since a region may start in the middle of one.
#[inline]
pub(crate) fn service(instruction: &[u8], watches: Watches) -> Option<Service> {
    if instruction == TOTAL_QUERY {
        return Some(Service::Total);
    }
    (watches.has(Watches::MARKS) && (instruction == SSC_END || instruction == REQUEST_END)).then_some(Service::Mark)
}

impl Assembler {
    pub(crate) fn notice_named_start(&mut self, identity: u32, address: GuestAddress) {
        self.spill(Gpr::RCX);
        self.slot_operation(false, 0x8b, Gpr::RCX, slots::NAMED);
        self.add(Gpr::RCX, -(identity as i32));
        self.bytes(&[0xe3, 5]);
        let site = self.branch_later(JMP);
        self.region.exits.push(Exit { target: address, site, kind: ExitKind::Named });
        self.restore(Gpr::RCX);
    }

    /// In a pad, where rcx is spilled.
    pub(crate) fn notice_rise(&mut self, kind: Indirect) {
        if kind != Indirect::Call && self.host.watches.has(Watches::NAMED_FUNCTIONS) {
            self.load(Gpr::RCX, slots::CEILING);
            // The top byte of `ceiling - rsp`: lea rcx, [rsp + rcx]; not rcx; bswap rcx; movzx ecx, cl
            self.bytes(&[0x48, 0x8d, 0x0c, 0x0c, 0x48, 0xf7, 0xd1, 0x48, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9]);
            self.bytes(&[0xe3, 5]);
            self.branch(JMP, self.host.rises[kind as usize]);
        }
    }
}
