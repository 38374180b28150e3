//! Accesses that the filter cannot judge: masked, scattered, repeated, oddly sized or several. They are described
//! before the instruction, and the supervisor works them out once it is done or cut short.

use super::effective::{LEA, LOAD, Operand};
use super::templates::{Borrowed, Pair};
use crate::addresses::{Access, Mask, Shape};
use crate::assembler::Assembler;
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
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

/// Each of these needs no more of the processor than the guest's instruction does.
fn read_mask(mask: Mask, lanes: u8, lane_bytes: u16, into: Gpr) -> Instruction {
    let (code, register) = match mask {
        Mask::Opmask(register) if lanes > 16 => (Code::VEX_Kmovq_r64_kr, register),
        Mask::Opmask(register) => (Code::VEX_Kmovw_r32_kr, register),
        Mask::Signs(register) => match (lane_bytes, register.size()) {
            (1, 8) => (Code::Pmovmskb_r32_mm, register),
            (1, _) => (Code::Pmovmskb_r32_xmm, register),
            (4, 16) => (Code::VEX_Vmovmskps_r32_xmm, register),
            (4, _) => (Code::VEX_Vmovmskps_r32_ymm, register),
            (_, 16) => (Code::VEX_Vmovmskpd_r32_xmm, register),
            _ => (Code::VEX_Vmovmskpd_r32_ymm, register),
        },
    };
    let first = if code == Code::VEX_Kmovq_r64_kr { Register::RAX } else { Register::EAX };
    Instruction::with2(code, first + u32::from(into.0), register).expect("the operands fit")
}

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
        source: u16,
        accesses: impl Iterator<Item = &'a Access>,
    ) {
        let Pair { own, address } = self.pair();
        for access in accesses {
            if let Shape::Masked { mask, lanes }
            | Shape::Packed { mask, lanes }
            | Shape::Scattered { mask, lanes, .. } = access.shape
            {
                // On a processor that lacks the guest's instruction, this one faults in its place.
                code.mark(source, Stage::Before);
                code.encode(&read_mask(mask, lanes, access.bytes, address));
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

    /// The bytes are GNU as's.
    #[test]
    fn the_instructions_for_avx_512_are_encoded_as_they_should_be() {
        let encoded = |instruction| {
            let mut encoder = Encoder::new(64);
            encoder.encode(&instruction, 0).unwrap();
            encoder.take_buffer()
        };
        let k3 = Mask::Opmask(Register::K3);
        // kmovw r14d, k3; kmovq r14, k3; vmovdqu64 [r15 - 256], zmm17
        assert_eq!(encoded(read_mask(k3, 16, 4, Gpr(14))), [0xc5, 0x78, 0x93, 0xf3]);
        assert_eq!(encoded(read_mask(k3, 64, 1, Gpr(14))), [0xc4, 0x61, 0xfb, 0x93, 0xf3]);
        assert_eq!(encoded(save_indices(Register::YMM17, k3, Gpr(15))), [0x62, 0xc1, 0xfe, 0x48, 0x7f, 0x4f, 0xfc]);
    }
}
