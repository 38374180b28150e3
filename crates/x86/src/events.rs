//! The code that writes a thread's [trace](abacist_protocol::trace).
//!
//! An event is written where control arrives, so that code knows its function whatever branch led there. It never
//! tests for room: the store that runs off a chunk faults, and the engine moves rcx on.
//!
//! The stores bypass the cache. Ordinary ones would each wait for a line that the supervisor's processor has read,
//! which takes three times as long.

use crate::assembler::Assembler;
use crate::scope;
use crate::slots::{self, Gpr};
use abacist_protocol::GuestAddress;
use abacist_protocol::store::Watches;
use abacist_protocol::trace::{Event, FunctionNumber, Kind, Role, Tag};
use core::ops::Range;

/// The register that points into the ring.
pub const CURSOR: Gpr = Gpr::RCX;
const EVENT_BYTES: i32 = size_of::<Event>() as i32;

/// A stretch of one function, as the guest has it mapped.
#[derive(Clone, Debug)]
pub struct Function {
    pub number: FunctionNumber,
    pub role: Role,
    pub extent: Range<GuestAddress>,
    /// Whether the extent begins where the function does.
    pub has_start: bool,
}

impl Function {
    pub fn tag(&self, kind: Kind, address: GuestAddress) -> Tag {
        Tag::new(kind, self.number, self.has_start && address == self.extent.start)
    }

    /// If a named function starts at `address`, its identity: starting matters unless the innermost has the same.
    pub fn named_start(&self, address: GuestAddress) -> Option<u32> {
        let identity = match self.role {
            Role::NAMED => scope::ANY_NAMED,
            Role::TOGGLE => self.number.0,
            _ => return None,
        };
        (self.has_start && address == self.extent.start).then_some(identity)
    }

    /// A return needs no name, since its frame has one.
    pub fn needs_address(&self, kind: Kind) -> bool {
        self.number == FunctionNumber::GENERATED && kind != Kind::Return
    }
}

impl Assembler {
    /// Expects rcx to be spilled, and leaves it undefined.
    pub(crate) fn event(&mut self, kind: Kind, address: GuestAddress) {
        let Some(function) = self.function.clone() else { return };
        self.spill(Gpr::RAX);
        self.load(CURSOR, slots::CURSOR);
        if self.host.watches.has(Watches::ACCESS_TOTALS) {
            self.begin_event(slots::READS);
            self.load(Gpr::RAX, slots::WRITES);
            self.end_event(Gpr::RAX, Tag::plain(Kind::Accesses));
        }
        if function.needs_address(kind) {
            self.begin_event(slots::TOTAL);
            self.set(Gpr::RAX, address.0);
            self.end_event(Gpr::RAX, Tag::plain(Kind::Operand));
        }
        self.begin_event(slots::TOTAL);
        self.end_event(Gpr::RSP, function.tag(kind, address));
        self.store(slots::CURSOR, CURSOR);
        self.restore(Gpr::RAX);
    }

    fn begin_event(&mut self, total: u32) {
        self.load(Gpr::RAX, total);
        // movnti [rcx], rax
        self.bytes(&[0x48, 0x0f, 0xc3, 0x01]);
    }

    fn end_event(&mut self, value: Gpr, tag: Tag) {
        // movnti [rcx + 6], value; mov eax, tag; movnti [rcx + 12], eax
        self.bytes(&[0x48, 0x0f, 0xc3, 0x41 | value.0 << 3, Event::VALUE_AT]);
        self.set(Gpr::RAX, tag.0.into());
        self.bytes(&[0x0f, 0xc3, 0x41, Event::TAG_AT]);
        self.add(CURSOR, EVENT_BYTES);
    }

    /// For an arrival that has not borrowed rcx.
    pub(crate) fn lone_event(&mut self, kind: Kind, address: GuestAddress) {
        if self.function.is_some() {
            self.spill(CURSOR);
            self.event(kind, address);
            self.restore(CURSOR);
        }
    }

    /// Before an indirect jump.
    pub(crate) fn name_origin(&mut self) {
        if let Some(function) = &self.function {
            self.store_constant(slots::ORIGIN, function.number.0);
        }
    }

    /// Like [`Self::event`], but a jump within one function, as a switch makes, writes none.
    pub(crate) fn event_if_from_elsewhere(&mut self, address: GuestAddress) {
        let Some(number) = self.function.as_ref().map(|function| function.number) else { return };
        self.slot_operation(false, 0x8b, CURSOR, slots::ORIGIN);
        self.add(CURSOR, -(number.0 as i32));
        let write = |code: &mut Self| code.event(Kind::IndirectJump, address);
        match self.host.watches.has(Watches::ACCESS_TOTALS) {
            true => self.skip_far_if_rcx_is_zero(write),
            false => self.skip_if_rcx_is_zero(write),
        }
    }
}
