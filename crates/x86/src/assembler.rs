//! Appends machine code to a region, and keeps its state map in step. Nothing here changes the flags, bar
//! [`Assembler::increment`] and [`Assembler::add_to_slot`].

use crate::chain::SideExit;
use crate::events::Function;
use crate::region::{Exit, ExitKind, Region};
use crate::slots::{self, Gpr, GprSet};
use crate::state_map::{Point, Stage};
use abacist_protocol::store::{CounterId, Watches};
use abacist_protocol::{CacheAddress, GuestAddress};
use alloc::vec::Vec;

const GS: u8 = 0x65;
pub(crate) const JMP: &[u8] = &[0xe9];
pub(crate) const CALL: &[u8] = &[0xe8];

/// What translated code refers to outside itself. All but the tables lie within 2 GiB of it.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    /// See [`crate::slots`].
    pub anchor: CacheAddress,
    /// By [`Indirect`](crate::region::Indirect): its table, below 2 GiB.
    pub tables: [u32; 3],
    /// By [`Indirect`](crate::region::Indirect): where a pad sends a branch that was not meant for it.
    pub misses: [CacheAddress; 3],
    /// For returns and for jumps: where a pad sends a branch that rose above a named function's frame.
    pub rises: [CacheAddress; 2],
    pub watches: Watches,
    /// Whether `loop` is as fast as any branch, as on AMD cores.
    pub fast_loop: bool,
    pub memory: crate::memory::Routines,
}

pub(crate) struct Assembler {
    pub host: Host,
    pub region: Region,
    base: CacheAddress,
    /// If calls are watched, the function that the region belongs to.
    pub function: Option<Function>,
    /// The state that the next point will record.
    pub block: u8,
    pub block_instructions: u8,
    pub counted: bool,
    /// Slots to which the block's counter adds too, and how much.
    pub block_sums: [(u32, u8); 2],
    pub counter: CounterId,
    /// The counter by which the next pad of a jump reports heat, and its way to the engine.
    pub heat_at_pad: Option<(CounterId, u16)>,
    pub spilled: GprSet,
    pub side_exits: Vec<SideExit>,
    /// The latest jump to the miss routine of returns, for short branches to share.
    pub return_trampoline: Option<u16>,
    /// Where the region's literals will be placed.
    pub literals: CacheAddress,
}

impl Assembler {
    pub fn new(host: Host) -> Self {
        Self {
            host,
            region: Region::default(),
            base: CacheAddress(0),
            function: None,
            block: 0,
            block_instructions: 0,
            counted: false,
            heat_at_pad: None,
            counter: CounterId::FIRST,
            block_sums: [(0, 0); 2],
            spilled: GprSet::EMPTY,
            side_exits: Vec::new(),
            return_trampoline: None,
            literals: CacheAddress(0),
        }
    }

    pub fn begin(&mut self, base: CacheAddress, function: Option<&Function>) {
        self.function = function.filter(|_| self.host.watches.has(Watches::CALLS)).cloned();
        self.region.clear();
        self.base = base;
        self.spilled = GprSet::EMPTY;
        self.return_trampoline = None;
    }

    #[inline]
    pub fn position(&self) -> u16 {
        self.region.code.len() as u16
    }

    #[inline]
    pub fn here(&self) -> CacheAddress {
        self.base + self.region.code.len() as u64
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.region.code.extend_from_slice(bytes);
    }

    /// Emits `head` and a 32-bit value.
    #[inline]
    pub fn with_u32(&mut self, head: &[u8], value: u32) {
        self.bytes(head);
        self.bytes(&value.to_le_bytes());
    }

    /// Records that the guest stands at `source` when the next instruction is about to run.
    #[inline]
    pub fn mark(&mut self, source: u16, stage: Stage) {
        let Self { spilled, block, counted, .. } = *self;
        let point = Point { code: self.position(), run: 0, source, spilled, block, counted, stage };
        if self.region.points.last() != Some(&point) {
            self.region.points.push(point);
        }
    }

    /// Marks the next `len` bytes as a same-length copy of the instruction at `source`.
    #[inline]
    pub fn mark_copy(&mut self, source: u16, len: u16) {
        let code = self.position();
        let state = (self.spilled, self.block, self.counted, Stage::Before);
        let continues = |last: &Point| {
            (last.code + last.run, last.source + last.run) == (code, source)
                && (last.spilled, last.block, last.counted, last.stage) == state
        };
        if !self.region.points.last().is_some_and(continues) {
            self.mark(source, Stage::Before);
        }
        self.extend_mark(len);
    }

    /// Changes the stage of the points from `first` on.
    #[inline]
    pub fn restage(&mut self, first: usize, stage: Stage) {
        self.region.points[first..].iter_mut().for_each(|point| (point.stage, point.run) = (stage, 0));
    }

    #[inline]
    pub fn extend_mark(&mut self, len: u16) {
        if let Some(last) = self.region.points.last_mut() {
            last.run += len;
        }
    }

    /// The displacement from the end of an instruction of `len` bytes, emitted next, to a slot.
    #[inline]
    fn slot_displacement(&self, slot: u32, len: u64) -> u32 {
        (self.host.anchor + u64::from(slot) - (self.here() + len)) as u32
    }

    #[inline]
    pub fn slot_operation(&mut self, wide: bool, opcode: u8, register: Gpr, slot: u32) {
        let [a, b, c, d] = self.slot_displacement(slot, 8).to_le_bytes();
        let rex = 0x40 | u8::from(wide) << 3 | register.0 >> 3 << 2;
        self.bytes(&[GS, rex, opcode, (register.0 & 7) << 3 | 5, a, b, c, d]);
    }

    #[inline]
    pub fn load(&mut self, register: Gpr, slot: u32) {
        self.slot_operation(true, 0x8b, register, slot);
    }

    #[inline]
    pub fn store(&mut self, slot: u32, register: Gpr) {
        self.slot_operation(true, 0x89, register, slot);
    }

    /// Loads 16 bits, and clears the rest of one of the first eight registers.
    pub fn load_low_half(&mut self, register: Gpr, slot: u32) {
        self.with_u32(&[GS, 0x0f, 0xb7, register.0 << 3 | 5], self.slot_displacement(slot, 8));
    }

    pub fn pop_rcx(&mut self) {
        self.bytes(&[0x59]);
    }

    /// Stores 32 bits.
    pub fn store_constant(&mut self, slot: u32, value: u32) {
        self.with_u32(&[GS, 0xc7, 0x05], self.slot_displacement(slot, 11));
        self.bytes(&value.to_le_bytes());
    }

    /// Changes all arithmetic flags but the carry.
    #[inline]
    pub fn increment(&mut self, slot: u32) {
        self.slot_operation(true, 0xff, Gpr(0), slot);
    }

    /// Changes all arithmetic flags.
    pub fn add_to_slot(&mut self, slot: u32, amount: u8) {
        match i8::try_from(amount) {
            Ok(_) => {
                self.with_u32(&[GS, 0x48, 0x83, 0x05], self.slot_displacement(slot, 9));
                self.bytes(&[amount]);
            }
            Err(_) => {
                self.with_u32(&[GS, 0x48, 0x81, 0x05], self.slot_displacement(slot, 12));
                self.bytes(&u32::from(amount).to_le_bytes());
            }
        }
    }

    #[inline]
    pub fn spill(&mut self, register: Gpr) {
        self.store(slots::spill(register), register);
        self.note_spill(register);
    }

    /// The code before has put `register` in its slot.
    #[inline]
    pub fn note_spill(&mut self, register: Gpr) {
        self.spilled = self.spilled.with(register);
    }

    #[inline]
    pub fn restore(&mut self, register: Gpr) {
        self.load(register, slots::spill(register));
        self.forget_spill(register);
    }

    /// The code that follows is not reached with `register` in its slot.
    #[inline]
    pub fn forget_spill(&mut self, register: Gpr) {
        self.spilled = self.spilled.without(register);
    }

    /// `lea register, [register + amount]`
    #[inline]
    pub fn add(&mut self, register: Gpr, amount: i32) {
        let (high, low) = (register.0 >> 3, register.0 & 7);
        let short = i8::try_from(amount);
        self.bytes(&[0x48 | high << 2 | high, 0x8d, if short.is_ok() { 0x40 } else { 0x80 } | low << 3 | low]);
        if low == Gpr::RSP.0 {
            self.bytes(&[0x24]);
        }
        match short {
            Ok(amount) => self.bytes(&[amount as u8]),
            Err(_) => self.bytes(&amount.to_le_bytes()),
        }
    }

    pub fn set(&mut self, register: Gpr, value: u64) {
        let (high, opcode) = (register.0 >> 3, 0xb8 | register.0 & 7);
        match u32::try_from(value) {
            Ok(value) if high == 0 => self.with_u32(&[opcode], value),
            Ok(value) => self.with_u32(&[0x41, opcode], value),
            Err(_) => {
                self.bytes(&[0x48 | high, opcode]);
                self.bytes(&value.to_le_bytes());
            }
        }
    }

    /// Pushes with one store, which a later load of the whole word can be forwarded from.
    pub fn push_constant(&mut self, value: u64) {
        if i32::try_from(value as i64).is_ok() {
            self.with_u32(&[0x68], value as u32);
        } else {
            self.branch(&[0xff, 0x35], self.literals + size_of_val(&self.region.literals[..]) as u64);
            self.region.literals.push(value);
        }
    }

    #[inline]
    pub fn branch(&mut self, opcode: &[u8], target: CacheAddress) {
        self.with_u32(opcode, (target - (self.here() + opcode.len() as u64 + 4)) as u32);
    }

    /// Returns where the displacement lies, for [`Self::bind`].
    #[inline]
    pub fn branch_later(&mut self, opcode: &[u8]) -> u16 {
        self.with_u32(opcode, 0);
        self.position() - 4
    }

    #[inline]
    pub fn bind(&mut self, site: u16, target: u16) {
        let displacement = i32::from(target) - i32::from(site + 4);
        self.region.code[site.into()..][..4].copy_from_slice(&displacement.to_le_bytes());
    }

    /// The displacement of a two-byte branch, emitted next, back to `target`.
    #[inline]
    pub fn short_displacement(&self, target: u16) -> Option<u8> {
        i8::try_from(i32::from(target) - i32::from(self.position() + 2)).ok().map(|short| short as u8)
    }

    /// A branch that is redirected while other threads run it. Idle prefixes keep its displacement within one
    /// 16-byte fetch unit, so that they see the old target or the new.
    #[inline]
    pub fn exit(&mut self, opcode: &[u8], kind: ExitKind, target: GuestAddress) {
        self.region.final_jump = (opcode == JMP && kind == ExitKind::Jump).then_some(self.position());
        while (self.here().0 + opcode.len() as u64) % 16 > 12 {
            self.bytes(&[0x2e]);
        }
        let site = self.branch_later(opcode);
        self.region.exits.push(Exit { target, site, kind });
    }

    /// `work` must be under 128 bytes long.
    pub fn skip_if_rcx_is_zero(&mut self, work: impl FnOnce(&mut Self)) {
        self.bytes(&[0xe3, 0]);
        let start = self.position();
        work(self);
        let len = i8::try_from(self.position() - start).expect("the code is short enough to skip");
        self.region.code[usize::from(start) - 1] = len as u8;
    }

    /// The same for work of any length.
    pub fn skip_far_if_rcx_is_zero(&mut self, work: impl FnOnce(&mut Self)) {
        // jrcxz over the short jump over the long one
        self.bytes(&[0xe3, 2, 0xeb, 5]);
        let site = self.branch_later(JMP);
        work(self);
        self.bind(site, self.position());
    }

    /// The value of rcx that [`Self::unless_matched`] lets through.
    pub fn match_value(&self) -> i32 {
        self.host.fast_loop.into()
    }

    /// Branches unless rcx holds [`Self::match_value`], and leaves rcx undefined. `trampoline` is a nearby jump
    /// to the same place, and `jump` emits a new one; it must be five bytes long.
    pub fn unless_matched(&mut self, trampoline: &mut Option<u16>, jump: impl FnOnce(&mut Self)) {
        if self.host.fast_loop {
            let displacement = self.reach_trampoline(trampoline, jump);
            self.bytes(&[0xe2, displacement]);
        } else {
            self.bytes(&[0xe3, 5]);
            jump(self);
        }
    }

    /// The displacement of a two-byte branch to `trampoline`. One that is out of reach is replaced with a jump
    /// that hides in the last five bytes of a long NOP.
    pub fn reach_trampoline(&mut self, trampoline: &mut Option<u16>, jump: impl FnOnce(&mut Self)) -> u8 {
        trampoline.and_then(|position| self.short_displacement(position)).unwrap_or_else(|| {
            self.bytes(&[0x0f, 0x1f, 0x84]);
            *trampoline = Some(self.position());
            jump(self);
            -7i8 as u8
        })
    }
}
