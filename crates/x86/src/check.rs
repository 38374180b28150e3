//! The prologue of a block whose source may change unseen: it compares the source with what was translated.

use crate::assembler::{Assembler, JMP};
use crate::region::{Exit, ExitKind};
use crate::slots::{self, Gpr, GprSet};
use crate::state_map::Stage;
use abacist_protocol::GuestAddress;

/// The registers that are in their slots at an [`ExitKind::Check`].
const BORROWED: GprSet = GprSet::EMPTY.with(Gpr::RAX).with(Gpr::RCX);

impl ExitKind {
    /// The registers whose guest values are in their slots when the engine is entered this way.
    pub fn spilled(self) -> GprSet {
        match self {
            Self::Check => BORROWED,
            Self::Named | Self::Countdown | Self::Heat | Self::WindowEnd => GprSet::EMPTY.with(Gpr::RCX),
            _ => GprSet::EMPTY,
        }
    }
}

impl Assembler {
    pub fn check_source(&mut self, source: u16, address: GuestAddress, expected: &[u8]) {
        // Never relinked, so it needs no padding.
        let leave = |code: &mut Self| {
            let site = code.branch_later(JMP);
            code.region.exits.push(Exit { target: address, site, kind: ExitKind::Check });
        };
        let mut trampoline = None;
        self.spill(Gpr::RAX);
        self.spill(Gpr::RCX);

        self.load(Gpr::RCX, slots::BUDGET);
        self.add(Gpr::RCX, -1);
        self.store(slots::BUDGET, Gpr::RCX);
        let displacement = self.reach_trampoline(&mut trampoline, leave);
        self.bytes(&[0xe3, displacement]);

        self.set(Gpr::RAX, address.0);
        self.mark(source, Stage::Checking);
        let start = self.position();
        let (width, load): (usize, &[u8]) = match expected.len() {
            1 => (1, &[0x0f, 0xb6]),
            2 | 3 => (2, &[0x0f, 0xb7]),
            _ => (4, &[0x8b]),
        };
        for offset in (0..expected.len()).step_by(width).map(|offset| offset.min(expected.len() - width)) {
            let mut word = [0; 4];
            word[..width].copy_from_slice(&expected[offset..][..width]);
            // ecx = [rax + offset] - word + the match value
            self.bytes(load);
            match i8::try_from(offset) {
                Ok(offset) => self.bytes(&[0x48, offset as u8]),
                Err(_) => self.with_u32(&[0x88], offset as u32),
            }
            self.with_u32(&[0x8d, 0x89], self.match_value().wrapping_sub(i32::from_le_bytes(word)) as u32);
            self.unless_matched(&mut trampoline, leave);
        }
        self.extend_mark(self.position() - start);
        self.restore(Gpr::RAX);
        self.restore(Gpr::RCX);
    }
}
