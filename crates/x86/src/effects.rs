//! What an instruction may change, and so what a trace must look at.

use crate::addresses::{Access, Finder};
use crate::operands::gpr;
use crate::slots::{Gpr, GprSet};
use alloc::vec::Vec;
pub use iced_x86::Register;
use iced_x86::{CpuidFeature, Decoder, DecoderOptions, Instruction, InstructionInfoFactory, Mnemonic, OpAccess};

#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub general: GprSet,
    pub flags: bool,
    /// The vector, mask and MMX registers that it writes, as wide as it names them.
    pub vectors: Vec<Register>,
    /// It may change any vector or mask register, and only their values tell which.
    pub sweeps_vectors: bool,
    /// The same for the x87 stack.
    pub sweeps_stack: bool,
    pub accesses: Vec<Access>,
    /// Afterwards this register starts with the bytes of its one access, whatever other threads have done to them.
    pub mirror: Option<Gpr>,
}

/// Keeps its buffers from one instruction to the next.
pub struct Examiner {
    factory: InstructionInfoFactory,
    finder: Finder,
}

impl Default for Examiner {
    fn default() -> Self {
        Self { factory: InstructionInfoFactory::new(), finder: Finder::default() }
    }
}

impl Examiner {
    /// Of the instruction that `code` starts with, at `address`.
    pub fn effects(&mut self, code: &[u8], address: u64) -> Effects {
        use Mnemonic::{Fxrstor, Fxrstor64, Int, Syscall, Vzeroall, Vzeroupper, Xrstor, Xrstor64};
        use OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
        let instruction = &Decoder::with_ip(64, code, address, DecoderOptions::NONE).decode();
        let mnemonic = instruction.mnemonic();
        let restores = matches!(mnemonic, Fxrstor | Fxrstor64 | Xrstor | Xrstor64);
        let is_x87 = |feature| matches!(feature, &(CpuidFeature::FPU | CpuidFeature::FPU287 | CpuidFeature::FPU387));
        let mut effects = Effects {
            flags: instruction.rflags_modified() & PROCESSOR_FLAGS != 0 && !matches!(mnemonic, Syscall | Int),
            sweeps_vectors: restores || matches!(mnemonic, Vzeroupper | Vzeroall),
            sweeps_stack: restores || instruction.cpuid_features().iter().any(is_x87),
            accesses: self.finder.accesses(instruction).collect(),
            ..Effects::default()
        };
        effects.mirror = mirror(instruction).filter(|_| effects.accesses.len() == 1);

        let used = self.factory.info(instruction).used_registers().iter();
        let written = used.filter(|used| matches!(used.access(), Write | CondWrite | ReadWrite | ReadCondWrite));
        for register in written.map(|used| used.register()) {
            if let Some(register) = gpr(register) {
                effects.general = effects.general.with(register);
            } else if register.is_vector_register() || register.is_k() || register.is_mm() {
                // The decoder takes a VEX instruction to write all that it zeroes.
                let mut operands = (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
                let named = operands.find(|named| named.full_register() == register.full_register());
                let register = named.unwrap_or(register);
                if !effects.sweeps_vectors && !effects.vectors.contains(&register) {
                    effects.vectors.push(register);
                }
            }
        }
        effects
    }
}

/// The decoder counts the x87's condition codes as flags too.
const PROCESSOR_FLAGS: u32 = {
    use iced_x86::RflagsBits as F;
    F::OF | F::SF | F::ZF | F::AF | F::CF | F::PF | F::DF | F::IF | F::AC
};

fn mirror(instruction: &Instruction) -> Option<Gpr> {
    use Mnemonic::{Mov, Movsx, Movsxd, Movzx, Pop, Push};
    let is_move = matches!(instruction.mnemonic(), Mov | Movsx | Movsxd | Movzx | Pop | Push);
    let register = [instruction.op0_register(), instruction.op1_register()].into_iter().find(|one| one.is_gpr())?;
    let is_high_byte = (Register::AH..=Register::BH).contains(&register);
    gpr(register).filter(|&register| is_move && !is_high_byte && register != Gpr::RSP)
}

impl Gpr {
    pub fn whole(self) -> Register {
        Register::RAX + u32::from(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bytes are those of GNU as.
    #[test]
    fn vector_and_mask_registers_are_as_wide_as_they_are_named() {
        use Register::{K1, K2, MM1, XMM0, XMM1, YMM0, YMM2, ZMM0, ZMM17};
        let cases: [(&str, &[u8], &[Register]); 8] = [
            ("vaddps xmm1, xmm1, xmm2", b"\xc5\xf0\x58\xca", &[XMM1]),
            ("pcmpistrm xmm1, xmm2, 0", b"\x66\x0f\x3a\x62\xca\x00", &[XMM0]),
            ("paddb mm1, mm2", b"\x0f\xfc\xca", &[MM1]),
            ("vpgatherdd ymm0, [rax + ymm1], ymm2", b"\xc4\xe2\x6d\x90\x04\x08", &[YMM0, YMM2]),
            ("vpgatherdd zmm0{k1}, [rax + zmm1]", b"\x62\xf2\x7d\x49\x90\x04\x08", &[ZMM0, K1]),
            ("vaddps zmm17{k1}, zmm1, zmm2", b"\x62\xe1\x74\x49\x58\xca", &[ZMM17]),
            ("vpcmpeqb k2{k1}, ymm16, ymm17", b"\x62\xb1\x7d\x21\x74\xd1", &[K2]),
            ("vmovups [rax], ymm1", b"\xc5\xfc\x11\x08", &[]),
        ];
        for (text, bytes, expected) in cases {
            let mut found = Examiner::default().effects(bytes, 0).vectors;
            found.sort();
            assert_eq!(found, expected, "{text}");
        }
    }
}
