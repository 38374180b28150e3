//! Code that works out an access's address, and changes no flag.

use super::templates::{Borrowed, Pair};
use crate::addresses::{Access, Address, Index, Segment};
use crate::assembler::Assembler;
use crate::slots::{self, Gpr};

/// Opcodes, and whether they are for 64 bits.
pub type Opcode = (&'static [u8], bool);
pub const LEA: Opcode = (&[0x8d], true);
pub const LOAD: Opcode = (&[0x8b], true);
pub const STORE: Opcode = (&[0x89], true);
const LEA_32: Opcode = (&[0x8d], false);
const LOAD_SIGNED_16: Opcode = (&[0x0f, 0xbf], true);
const LOAD_SIGNED_32: Opcode = (&[0x63], true);
/// Below the slots, where the engine's stack is unused.
const SCRATCH: i32 = -16;

#[derive(Clone, Copy)]
pub struct Operand {
    base: Option<Gpr>,
    index: Option<(Gpr, u8)>,
    displacement: i32,
}

impl Operand {
    pub fn at(base: Gpr, displacement: i32) -> Self {
        Self { base: Some(base), index: None, displacement }
    }

    pub fn plus(self, index: Gpr, scale: u8) -> Self {
        Self { index: Some((index, scale)), ..self }
    }
}

impl Assembler {
    pub(super) fn operate(&mut self, (opcode, is_wide): Opcode, register: Gpr, operand: Operand) {
        // In a SIB byte, these two stand for none.
        let (base, (index, scale)) = (operand.base.unwrap_or(Gpr::RBP), operand.index.unwrap_or((Gpr::RSP, 1)));
        let (mode, len) = match operand.displacement {
            _ if operand.base.is_none() => (0, 4),
            0 if base.0 & 7 != Gpr::RBP.0 => (0, 0),
            -128..=127 => (0x40, 1),
            _ => (0x80, 4),
        };
        self.bytes(&[0x40 | u8::from(is_wide) << 3 | register.0 >> 3 << 2 | index.0 >> 3 << 1 | base.0 >> 3]);
        self.bytes(opcode);
        let modrm = mode | (register.0 & 7) << 3;
        if operand.index.is_some() || operand.base.is_none() || base.0 & 7 == Gpr::RSP.0 {
            self.bytes(&[modrm | 4, (scale.ilog2() as u8) << 6 | (index.0 & 7) << 3 | base.0 & 7]);
        } else {
            self.bytes(&[modrm | base.0 & 7]);
        }
        self.bytes(&operand.displacement.to_le_bytes()[..len]);
    }
}

impl Borrowed {
    pub fn locate_on_stack(&mut self, code: &mut Assembler, displacement: i32) {
        code.operate(LEA, self.pair().address, Operand::at(Gpr::RSP, displacement));
    }

    /// Puts the address of the access's first piece, or a scattered one's without its index, in the borrowed register.
    /// Its top byte is undefined.
    pub fn locate(&mut self, code: &mut Assembler, access: &Access) {
        let Address { segment, base, index, displacement, is_narrow, bit_offset } = access.address;
        let (address, lea) = (self.pair().address, if is_narrow { LEA_32 } else { LEA });
        let index = index.map(|index| match index {
            Index::Scaled(index, scale) => (index, scale),
            Index::Al => {
                // movzx address, al
                code.bytes(&[0x44, 0x0f, 0xb6, 0xc0 | (address.0 & 7) << 3]);
                (address, 1)
            }
        });
        if [base, index.map(|(index, _)| index), bit_offset].contains(&Some(Gpr::RCX)) {
            self.give_back_rcx(code);
        }
        match (base, index) {
            (None, None) => code.set(address, displacement),
            _ => code.operate(lea, address, Operand { base, index, displacement: displacement as i32 }),
        }
        if let Some(offset) = bit_offset {
            self.count_words(code, offset, access.bytes);
            code.operate(lea, address, Operand::at(address, 0).plus(Gpr::RCX, access.bytes as u8));
        }
        if let Some(segment) = segment {
            self.take_rcx(code);
            match segment {
                // rdfsbase rcx
                Segment::Fs => code.bytes(&[0xf3, 0x48, 0x0f, 0xae, 0xc1]),
                Segment::Gs => code.load(Gpr::RCX, slots::GUEST_GS),
            }
            code.operate(LEA, address, Operand::at(Gpr::RCX, 0).plus(address, 1));
        }
    }

    /// Turns a signed offset in bits into one in words, in rcx. Shifts change flags, so it is doubled until
    /// dropping a byte divides it.
    fn count_words(&mut self, code: &mut Assembler, offset: Gpr, word_bytes: u16) {
        let Pair { own, .. } = self.pair();
        let scratch = |byte| Operand::at(own, SCRATCH + byte);
        code.operate(STORE, offset, scratch(0));
        self.take_rcx(code);
        let load = [LOAD_SIGNED_16, LOAD_SIGNED_32, LOAD][word_bytes.ilog2() as usize - 1];
        code.operate(load, Gpr::RCX, scratch(0));
        for _ in (8 * word_bytes).ilog2()..8 {
            code.operate(LEA, Gpr::RCX, Operand::at(Gpr::RCX, 0).plus(Gpr::RCX, 1));
        }
        code.operate(STORE, Gpr::RCX, scratch(0));
        code.operate(LOAD, Gpr::RCX, scratch(1));
    }
}
