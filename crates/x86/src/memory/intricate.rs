//! Accesses that the filter cannot judge: masked, scattered, repeated, oddly sized or several. They are described
//! before the instruction, and the supervisor works them out once it is done or cut short.

use super::effective::{LEA, LOAD, Operand};
use super::templates::{Borrowed, Pair};
use crate::addresses::{Access, Mask, Shape};
use crate::assembler::Assembler;
use crate::scan::Decoded;
use crate::slots::{self, Gpr};
use abacist_protocol::memory::{Description, FILTERED_SETS, Form, LINE_BYTES, Site, What};
use abacist_protocol::store::Watches;
use iced_x86::{Code, Instruction, MemoryOperand, Register};

/// Below the slots, and below all that the routines push.
const INDICES: i32 = -256;
const PUSH_FLAGS: u8 = 0x9c;

fn description(access: &Access) -> Description {
    let Access { bytes, reads, writes, address, .. } = *access;
    let plain = Description { form: Form::Single, bytes, reads, writes, lanes: 0, scale: 0, is_narrow: false };
    match access.shape {
        Shape::Single => plain,
        Shape::Masked { lanes, .. } => Description { form: Form::Masked, lanes, ..plain },
        Shape::Packed { lanes, .. } => Description { form: Form::Packed, lanes, ..plain },
        Shape::Scattered { lanes, index_bytes, scale, .. } => {
            Description { form: Form::Scattered, lanes, scale, is_narrow: index_bytes == 4, ..plain }
        }
        Shape::Repeated => Description { form: Form::Repeated, is_narrow: address.is_narrow, ..plain },
        Shape::State { is_compact: false } => Description { form: Form::State, ..plain },
        Shape::State { is_compact: true } => Description { form: Form::CompactState, ..plain },
    }
}

/// It needs no more of the processor than the gather or scatter does.
fn save_indices(indices: Register, mask: Mask, own: Gpr) -> Instruction {
    let (code, register) = match mask {
        Mask::Opmask(_) => (Code::EVEX_Vmovdqu64_zmmm512_k1z_zmm, Register::ZMM0),
        Mask::Signs(_) if indices.is_ymm() => (Code::VEX_Vmovdqu_ymmm256_ymm, Register::YMM0),
        Mask::Signs(_) => (Code::VEX_Vmovdqu_xmmm128_xmm, Register::XMM0),
    };
    let place = MemoryOperand::with_base_displ(Register::RAX + u32::from(own.0), INDICES.into());
    Instruction::with2(code, place, register + indices.number() as u32).expect("the operands fit")
}

impl Borrowed {
    pub fn describe<'a>(
        &mut self,
        code: &mut Assembler,
        site: Site,
        decoded: &Decoded,
        accesses: impl Iterator<Item = &'a Access>,
    ) {
        let Pair { own, address } = self.pair();
        for access in accesses {
            if let Shape::Masked { mask, .. } | Shape::Packed { mask, .. } | Shape::Scattered { mask, .. } =
                access.shape
            {
                let (Mask::Opmask(mask) | Mask::Signs(mask)) = mask;
                code.with_mask(&decoded.instruction, decoded.source, mask, |code| {
                    code.operate(LEA, address, Operand::at(Gpr::RAX, 0))
                });
                self.note_operand(code, site);
            }
            match access.shape {
                Shape::Scattered { mask, lanes, indices, index_bytes, .. } => {
                    code.encode(&save_indices(indices, mask, own));
                    for word in 0..i32::from(lanes * index_bytes) / 8 {
                        code.operate(LOAD, address, Operand::at(own, INDICES + 8 * word));
                        self.note_operand(code, site);
                    }
                }
                Shape::Repeated => {
                    self.note(code, site.label(What::OPERAND), push_guest_rcx);
                    self.note(code, site.label(What::OPERAND), |code| code.bytes(&[PUSH_FLAGS]));
                }
                Shape::State { .. } => {
                    code.operate(LEA, address, Operand::at(Gpr::RAX, 0));
                    self.note_operand(code, site);
                }
                _ => {}
            }
            self.locate(code, access);
            self.note_operand(code, site);
            self.note(code, site.label(What::DESCRIPTION), |code| code.push_constant(description(access).encode()));

            let watches = code.host.watches;
            if watches.has(Watches::CACHES) && !watches.has(Watches::UNFILTERED) {
                let lines = match access.shape {
                    Shape::Single | Shape::Masked { .. } | Shape::Packed { .. } => {
                        u64::from(access.bytes).div_ceil(LINE_BYTES) + 1
                    }
                    _ => FILTERED_SETS,
                };
                self.call(code, code.host.memory.forget, lines as u32, |code| code.push(address));
            }
        }
    }

    fn note_operand(&mut self, code: &mut Assembler, site: Site) {
        let address = self.pair().address;
        self.note(code, site.label(What::OPERAND), |code| code.push(address));
    }

    /// After the instruction.
    pub fn conclude(&mut self, code: &mut Assembler, site: Site) {
        self.note(code, site.label(What::DONE), push_guest_rcx);
    }
}

fn push_guest_rcx(code: &mut Assembler) {
    code.load(Gpr::RCX, slots::spill(Gpr::RCX));
    code.push(Gpr::RCX);
}

#[cfg(test)]
mod tests {
    use super::*;
    use iced_x86::Encoder;

    /// The bytes are GNU as's for `vmovdqu64 [r15 - 256], zmm17`.
    #[test]
    fn the_indices_of_avx_512_are_saved_whole() {
        let mut encoder = Encoder::new(64);
        encoder.encode(&save_indices(Register::YMM17, Mask::Opmask(Register::K3), Gpr(15)), 0).unwrap();
        assert_eq!(encoder.take_buffer(), [0x62, 0xc1, 0xfe, 0x48, 0x7f, 0x4f, 0xfc]);
    }
}
