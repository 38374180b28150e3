//! The borrowed registers, the checks against the filter, and the calls of the engine's routines.

use super::effective::{LEA, LOAD, Operand, STORE};
use super::{checks, filter};
use crate::addresses::Access;
use crate::assembler::{Assembler, CALL, JMP};
use crate::operands::{Original, gpr};
use crate::region::{Exit, ExitKind};
use crate::slots::{self, Gpr, GprSet};
use crate::state_map::Stage;
use abacist_protocol::memory::{LINE_BITS, Site, What};
use abacist_protocol::store::Watches;
use abacist_protocol::{CacheAddress, GuestAddress};
use alloc::vec::Vec;
use iced_x86::ConditionCode;

const PUSH_RCX: u8 = 0x51;

#[derive(Clone, Copy)]
pub struct Pair {
    /// Leads to the slots, and so to the filter above them and a stack below.
    pub own: Gpr,
    pub address: Gpr,
}

#[derive(Default)]
pub struct Borrowed {
    pair: Option<Pair>,
    has_rcx: bool,
    misses: Vec<Miss>,
}

/// An instruction that faults if the branch at `source` would, and changes nothing.
#[derive(Clone, Copy)]
pub struct Trial {
    pub source: u16,
    pub instruction: &'static [u8],
}

#[derive(Clone, Copy)]
enum Subject {
    Access(Option<Trial>),
    Line(u64),
}

/// What to do where a check of the filter fails, and how things stand there.
struct Miss {
    site: u16,
    back: u16,
    pair: Option<Pair>,
    state: (GprSet, u8, bool),
    routine: CacheAddress,
    label: u32,
    subject: Subject,
}

impl Borrowed {
    pub fn registers(&self) -> Option<[Gpr; 2]> {
        self.pair.map(|pair| [pair.own, pair.address])
    }

    pub fn pair(&self) -> Pair {
        self.pair.expect("two registers are borrowed")
    }

    pub fn take(&mut self, code: &mut Assembler, own: Gpr, address: Gpr) {
        code.spill(own);
        code.load(own, slots::OWN);
        self.pair = Some(Pair { own, address });
        self.spill(code, address);
    }

    /// Going through `own` takes half the bytes that going through GS does.
    fn spill(&self, code: &mut Assembler, register: Gpr) {
        let Some(Pair { own, .. }) = self.pair else { return code.spill(register) };
        code.operate(STORE, register, Operand::at(own, slots::spill(register) as i32));
        code.note_spill(register);
    }

    fn restore(&self, code: &mut Assembler, register: Gpr) {
        let Some(Pair { own, .. }) = self.pair else { return code.restore(register) };
        code.operate(LOAD, register, Operand::at(own, slots::spill(register) as i32));
        code.forget_spill(register);
    }

    pub fn take_rcx(&mut self, code: &mut Assembler) {
        if !core::mem::replace(&mut self.has_rcx, true) {
            self.spill(code, Gpr::RCX);
        }
    }

    pub fn give_back_rcx(&mut self, code: &mut Assembler) {
        if core::mem::take(&mut self.has_rcx) {
            self.restore(code, Gpr::RCX);
        }
    }

    pub fn give_back(&mut self, code: &mut Assembler) {
        self.give_back_rcx(code);
        if let Some(Pair { own, address }) = self.pair {
            self.restore(code, address);
            self.restore(code, own);
            self.pair = None;
        }
    }

    /// `push_value` runs on the engine's stack, and may change rcx.
    pub fn call(
        &mut self,
        code: &mut Assembler,
        routine: CacheAddress,
        label: u32,
        push_value: impl FnOnce(&mut Assembler),
    ) {
        self.take_rcx(code);
        let swap_stacks = self.pair.map(|Pair { own, .. }| [0x49, 0x87, 0xe0 | own.0 & 7]);
        match swap_stacks {
            Some(swap) => code.bytes(&swap),
            None => {
                // mov rcx, rsp
                code.bytes(&[0x48, 0x89, 0xe1]);
                code.load(Gpr::RSP, slots::OWN);
                code.bytes(&[PUSH_RCX]);
            }
        }
        push_value(code);
        code.set(Gpr::RCX, label.into());
        code.branch(CALL, routine);
        // Or pop rsp.
        code.bytes(swap_stacks.as_ref().map_or(&[0x5c], |swap| swap));
    }

    pub fn note(&mut self, code: &mut Assembler, label: u32, push_value: impl FnOnce(&mut Assembler)) {
        self.call(code, code.host.memory.note, label, push_value);
    }

    /// Tells of the access at `address` unless the filter knows its line.
    pub fn check(&mut self, code: &mut Assembler, site: Site, access: &Access, trial: Option<Trial>) {
        let (Pair { own, address }, routines, watches) = (self.pair(), code.host.memory, code.host.watches);
        self.take_rcx(code);
        for (table, what) in checks(access, watches) {
            let (label, subject) = (site.label(what), Subject::Access(trial));
            if watches.has(Watches::UNFILTERED) {
                self.tell(code, routines.note, label, subject);
                continue;
            }
            if routines.has_wide_filter {
                // rorx ecx, address, 6; movzx ecx, cx
                code.bytes(&[0xc4, 0xc3, 0x7b, 0xf0, 0xc8 | address.0 & 7, LINE_BITS as u8, 0x0f, 0xb7, 0xc9]);
            } else {
                // lea ecx, [address * 4]; movzx ecx, ch
                code.bytes(&[0x42, 0x8d, 0x0c, 0x85 | (address.0 & 7) << 3, 0, 0, 0, 0, 0x0f, 0xb6, 0xcd]);
            }
            code.operate(LOAD, Gpr::RCX, Operand::at(own, (routines.filter + table) as i32).plus(Gpr::RCX, 8));
            // Four times the last byte's place in the slot's line fits cl, and any other place does not.
            code.operate(LEA, Gpr::RCX, Operand::at(Gpr::RCX, 4 * (i32::from(access.bytes) - 1)).plus(address, 4));
            code.bytes(&[0xb1, code.match_value() as u8]);
            self.tell_unless_matched(code, routines.access, label, subject);
        }
    }

    pub fn check_code(&mut self, code: &mut Assembler, site: Site, line: u64) {
        let (routines, watches, label) = (code.host.memory, code.host.watches, site.label(What::FETCH));
        if watches.has(Watches::UNFILTERED) {
            return self.tell(code, routines.note, label, Subject::Line(line));
        }
        let slots =
            if watches.has(Watches::FOOTPRINT) { filter::FOOTPRINT_CODE_SLOTS } else { filter::CACHE_CODE_SLOTS };
        self.take_rcx(code);
        code.load(Gpr::RCX, routines.filter + filter::CODE + 8 * ((line >> LINE_BITS) as u32 % slots));
        code.compare_rcx(filter::code_tag(line), code.match_value().into());
        self.tell_unless_matched(code, routines.fetch, label, Subject::Line(line));
    }

    fn tell(&mut self, code: &mut Assembler, routine: CacheAddress, label: u32, subject: Subject) {
        match subject {
            Subject::Access(trial) => {
                if let Some(Trial { source, instruction }) = trial {
                    code.mark(source, Stage::Before);
                    code.bytes(instruction);
                }
                let address = self.pair().address;
                self.call(code, routine, label, |code| code.push(address));
            }
            Subject::Line(line) => self.call(code, routine, label, |code| match i32::try_from(line) {
                Ok(_) => code.push_constant(line),
                Err(_) => {
                    code.set(Gpr::RCX, line);
                    code.bytes(&[PUSH_RCX]);
                }
            }),
        }
    }

    /// The telling lies at the end of the region, so that a known line costs no taken branch.
    fn tell_unless_matched(&mut self, code: &mut Assembler, routine: CacheAddress, label: u32, subject: Subject) {
        let mut site = 0;
        code.unless_matched(&mut None, |code| site = code.branch_later(JMP));
        let state = (code.spilled, code.block, code.counted);
        self.misses.push(Miss { site, back: code.position(), pair: self.pair, state, routine, label, subject });
    }

    /// At the end of a region, with nothing borrowed.
    pub fn emit_misses(&mut self, code: &mut Assembler) {
        let mut misses = core::mem::take(&mut self.misses);
        for Miss { site, back, pair, state, routine, label, subject } in misses.drain(..) {
            code.bind(site, code.position());
            (code.spilled, code.block, code.counted) = state;
            Self { pair, has_rcx: true, misses: Vec::new() }.tell(code, routine, label, subject);
            let way_back = code.branch_later(JMP);
            code.bind(way_back, back);
        }
        self.misses = misses;
    }

    /// At the start of the block at `address`: leaves for the engine if the window is over.
    pub fn check_clock(&mut self, code: &mut Assembler, address: GuestAddress) {
        self.take_rcx(code);
        // The clock is negative until then, so its top half is not zero.
        code.slot_operation(false, 0x8b, Gpr::RCX, code.host.memory.filter + filter::CLOCK + 4);
        let displacement = code.reach_trampoline(&mut None, |code| {
            let site = code.branch_later(JMP);
            code.region.exits.push(Exit { target: address, site, kind: ExitKind::WindowEnd });
        });
        code.bytes(&[0xe3, displacement]);
    }

    /// Leaves the target of an indirect branch in rcx.
    pub fn load_target(&mut self, code: &mut Assembler, branch: Original) {
        if [branch.instruction.memory_base(), branch.instruction.memory_index()].map(gpr).contains(&Some(Gpr::RCX)) {
            self.give_back_rcx(code);
        }
        self.take_rcx(code);
        match gpr(branch.instruction.op0_register()) {
            Some(target) => code.operate(LEA, Gpr::RCX, Operand::at(target, 0)),
            None => code.load_branch_target(branch),
        }
    }

    /// Expects [`Self::load_target`] before it.
    pub fn note_target(&mut self, code: &mut Assembler, site: Site, branch: u64) {
        code.store(slots::TARGET, Gpr::RCX);
        self.note(code, site.label(What::TARGET), |code| {
            code.load(Gpr::RCX, slots::TARGET);
            // bswap rcx; mov cx, branch; bswap rcx
            let [high, low] = (branch as u16).to_be_bytes();
            code.bytes(&[0x48, 0x0f, 0xc9, 0x66, 0xb9, high, low, 0x48, 0x0f, 0xc9, PUSH_RCX]);
        });
    }

    pub fn note_branch(&mut self, code: &mut Assembler, site: Site, branch: Original, tests_flags_alone: bool) {
        let place = (branch.instruction.ip() & 0x7f_ffff) << 8;
        self.note(code, site.label(What::BRANCH), |code| {
            if tests_flags_alone {
                code.set(Gpr::RCX, place);
                // setcc cl
                code.bytes(&[
                    0x0f,
                    0x90 | (branch.instruction.condition_code() as u8 - ConditionCode::o as u8),
                    0xc1,
                    PUSH_RCX,
                ]);
            } else {
                code.push_constant(place | 1);
                code.load(Gpr::RCX, slots::spill(Gpr::RCX));
                // Taken, a copy of the branch skips `mov byte [rsp], 0`.
                code.bytes(&branch.bytes[..branch.bytes.len() - 1]);
                code.bytes(&[4, 0xc6, 0x04, 0x24, 0]);
            }
        });
    }
}

impl Assembler {
    pub(super) fn push(&mut self, register: Gpr) {
        if register.0 >= 8 {
            self.bytes(&[0x41]);
        }
        self.bytes(&[0x50 | register.0 & 7]);
    }
}
