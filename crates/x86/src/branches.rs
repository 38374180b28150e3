//! The templates of calls, returns and indirect jumps.
//!
//! A guest call is a real `call` and a guest return a real `ret`, so the processor predicts returns as it does
//! natively, yet the stack holds only guest addresses:
//!
//! ```text
//! call:     push guest_return_address
//!           call callee                 ; which starts with `lea rsp, [rsp + 8]`
//! pad:      pop rcx                     ; go to the miss routine unless rcx is guest_return_address
//!           restore rcx
//!
//! return:   spill rcx
//!           movzx ecx, word [rsp]
//!           push [table + rcx * 8]      ; the pad, if the table is up to date
//!           ret
//! ```
//!
//! Indirect jumps and calls leave their target in a slot and go through tables of their own, each from its own
//! branch instruction, which keeps their histories apart. Pads check the target, so tables need no locks.

use crate::assembler::{Assembler, CALL, Host, JMP};
use crate::region::{Arrival, CallSite, ExitKind, Indirect, Pad};
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
use abacist_protocol::trace::{Kind, Role};
use abacist_protocol::{CacheAddress, GuestAddress};

pub const STUB_LEN: usize = 16;

/// The code, to be placed `at`, that takes an unlinked exit to the engine.
pub fn exit_stub(host: &Host, at: CacheAddress, exit: u32, engine: CacheAddress) -> [u8; STUB_LEN] {
    let slot = (host.anchor + slots::EXIT.into() - (at + 11)) as u32;
    let mut stub = [0x65, 0xc7, 0x05, 0, 0, 0, 0, 0, 0, 0, 0, JMP[0], 0, 0, 0, 0];
    stub[3..7].copy_from_slice(&slot.to_le_bytes());
    stub[7..11].copy_from_slice(&exit.to_le_bytes());
    stub[12..].copy_from_slice(&((engine - (at + STUB_LEN as u64)) as u32).to_le_bytes());
    stub
}

impl Assembler {
    /// The code that comes before the block at `guest`, at the start of a region.
    pub fn arrive(&mut self, arrival: Arrival, guest: GuestAddress) {
        let mut trampoline = None;
        if let Arrival::Indirect(kind) = arrival
            && self.host.fast_loop
        {
            trampoline = Some(self.position());
            self.branch(JMP, self.host.misses[kind as usize]);
        }
        self.region.entry = self.position();
        match arrival {
            Arrival::Plain => {}
            Arrival::Crossing => self.lone_event(Kind::Jump, guest),
            Arrival::BareCall => self.lone_event(Kind::Call, guest),
            Arrival::Call => {
                self.add(Gpr::RSP, 8);
                self.lone_event(Kind::Call, guest);
            }
            Arrival::Indirect(kind) => self.pad(kind, guest, None, &mut trampoline),
        }
    }

    fn pad(
        &mut self,
        kind: Indirect,
        guest: GuestAddress,
        call: Option<(CallSite, u16)>,
        trampoline: &mut Option<u16>,
    ) {
        let start = self.position();
        if kind == Indirect::Call {
            self.add(Gpr::RSP, 8);
        }
        match kind {
            Indirect::Return => self.pop_rcx(),
            Indirect::Jump | Indirect::Call => self.load(Gpr::RCX, slots::TARGET),
        }
        self.compare_rcx(guest.0, self.match_value().into());
        let miss = self.host.misses[kind as usize];
        self.unless_matched(trampoline, |code| code.branch(JMP, miss));
        self.region.pads.push(Pad { guest, kind, start, matched: self.position(), call });
        self.notice_rise(kind);
        self.report_heat_at_pad();
        match kind {
            Indirect::Return => self.event(Kind::Return, guest),
            Indirect::Call => self.event(Kind::Call, guest),
            Indirect::Jump => self.event_if_from_elsewhere(guest),
        }
        self.restore(Gpr::RCX);
    }

    /// Turns rcx into `goal` exactly if it equals `expected`, with no other register and no flags. Every
    /// step is a bijection, so no other value can match.
    pub fn compare_rcx(&mut self, expected: u64, goal: i64) {
        let mut value = expected as i64;
        if i32::try_from(goal.wrapping_sub(value)).is_err() {
            // With the low half all zeros or all ones, a byte swap leaves a number that fits 33 bits.
            let swapped = |step: i32| value.wrapping_add(step.into()).swap_bytes();
            let to_zeros = (value as i32).wrapping_neg();
            let step = if swapped(to_zeros) <= i32::MAX.into() { to_zeros } else { to_zeros.wrapping_sub(1) };
            self.add(Gpr::RCX, step);
            self.bytes(&[0x48, 0x0f, 0xc9]);
            value = swapped(step);
        }
        while value != goal {
            let step = (goal - value).clamp(i32::MIN.into(), i32::MAX.into());
            self.add(Gpr::RCX, step as i32);
            value += step;
        }
    }

    /// The sequence of the call at `source`. An indirect one expects [`Self::hash_target`] before it.
    pub fn call(&mut self, source: u16, site: CallSite, return_address: GuestAddress) {
        let sequence = self.position();
        self.mark(source, Stage::Before);
        self.push_constant(return_address.0);
        if let Some(displacement) = site.displacement {
            self.mark(source, Stage::DirectCall);
            self.exit(CALL, ExitKind::Call, return_address + displacement as u64);
        } else {
            self.mark(source, Stage::IndirectCall);
            self.through_table(2, Indirect::Call);
        }
        let mut trampoline = self.return_trampoline;
        self.pad(Indirect::Return, return_address, Some((site, sequence)), &mut trampoline);
        self.return_trampoline = trampoline;
    }

    /// Expects [`Self::hash_target`] before it.
    pub fn indirect_jump(&mut self) {
        if self.function.as_ref().is_some_and(|function| function.role == Role::RESUMES_GOROUTINE) {
            self.restore(Gpr::RCX);
            return self.exit(JMP, ExitKind::Goroutine, GuestAddress(0));
        }
        self.name_origin();
        self.through_table(4, Indirect::Jump);
        self.forget_spill(Gpr::RCX);
    }

    /// Expects rcx to be spilled. `popped` is the operand of `ret`.
    pub fn return_(&mut self, source: u16, popped: u16) {
        self.mark(source, Stage::Before);
        if popped == 0 {
            // movzx ecx, word [rsp]
            self.bytes(&[0x0f, 0xb7, 0x0c, 0x24]);
        } else {
            // Pads pop just the address, so it moves to the last of the words that this return discards.
            self.bytes(&[0x48, 0x8b, 0x0c, 0x24]);
            self.mark(source, Stage::Before);
            self.with_u32(&[0x48, 0x89, 0x8c, 0x24], popped.into());
            self.add(Gpr::RSP, popped.into());
            self.hash_target(Gpr::RCX);
        }
        self.mark(source, Stage::Return);
        self.through_table(6, Indirect::Return);
        self.bytes(&[0xc3]);
        self.forget_spill(Gpr::RCX);
    }

    pub fn bare_return(&mut self, source: u16) {
        self.spill(Gpr::RCX);
        self.mark(source, Stage::Before);
        self.pop_rcx();
        self.store(slots::TARGET, Gpr::RCX);
        self.hash_target(Gpr::RCX);
        self.indirect_jump();
    }

    /// `movzx ecx, target`
    pub fn hash_target(&mut self, target: Gpr) {
        if target.0 >= 8 {
            self.bytes(&[0x41]);
        }
        self.bytes(&[0x0f, 0xb7, 0xc8 | target.0 & 7]);
    }

    /// `call`, `jmp` or `push` of `[table + rcx * 8]`, by its opcode extension.
    fn through_table(&mut self, extension: u8, kind: Indirect) {
        self.with_u32(&[0xff, extension << 3 | 4, 0xcd], self.host.tables[kind as usize]);
    }
}
