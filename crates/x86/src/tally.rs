//! Counters for what varies between the executions of one instruction: the iterations of a REP string instruction,
//! and the active lanes of a masked one.
//!
//! The count or mask is saved before the instruction and tallied after it, so one that faults tallies nothing. The
//! exception is a REP instruction that is interrupted half way, which the engine settles from [`Repeating`].

use crate::assembler::Assembler;
use crate::operands::Original;
use crate::slots::{self, Gpr};
use crate::state_map::Stage;
use abacist_protocol::record::{self, Span, TallyKind};
use abacist_protocol::store::{CounterId, Watches};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use iced_x86::{Instruction, MemorySize, Mnemonic, OpKind, Register};

/// `add r/m64, r64`
const ADD: u8 = 0x01;

/// A counter that a region has beside those of its blocks.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    block: u8,
    /// The instruction, relative to the block's start.
    span: Span,
    kind: TallyKind,
    /// Where the displacement of the counter lies in the code.
    site: u16,
}

impl Tally {
    pub fn record(&self, first_counter: CounterId) -> record::Tally {
        record::Tally { block: CounterId(first_counter.0 + u32::from(self.block)), span: self.span, kind: self.kind }
    }
}

/// What [`slots::Slots::repeating`] holds while a tallied REP instruction runs. It is 0 at other times.
#[derive(Clone, Copy)]
pub struct Repeating(u32);

impl Repeating {
    const NARROW: u32 = 1 << 8;

    pub fn take(slot: &AtomicU32) -> Option<Self> {
        Some(Self(slot.swap(0, Relaxed))).filter(|repeating| repeating.0 != 0)
    }

    pub fn instruction_len(self) -> u16 {
        (self.0 & !Self::NARROW) as u16
    }

    /// The iterations between two values of rcx.
    pub fn iterations(self, before: u64, now: u64) -> u64 {
        let difference = before.wrapping_sub(now);
        if self.0 & Self::NARROW != 0 { u64::from(difference as u32) } else { difference }
    }
}

pub fn is_repeated(instruction: &Instruction) -> bool {
    (instruction.has_rep_prefix() || instruction.has_repne_prefix()) && instruction.is_string_instruction()
}

/// The register that chooses an instruction's lanes: an AVX-512 mask, or a vector whose sign bits do.
pub fn mask(instruction: &Instruction) -> Option<Register> {
    use Mnemonic::{Maskmovdqu, Maskmovq, Vmaskmovdqu, Vmaskmovpd, Vmaskmovps, Vpmaskmovd, Vpmaskmovq};
    match instruction.mnemonic() {
        _ if instruction.has_op_mask() => Some(instruction.op_mask()),
        Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq => Some(instruction.op1_register()),
        Maskmovq | Maskmovdqu | Vmaskmovdqu => Some(instruction.op2_register()),
        _ => instruction.is_vsib().then(|| instruction.op2_register()),
    }
}

/// How many bits of its mask an instruction uses, or would if it had one.
pub fn lanes(instruction: &Instruction) -> u32 {
    let memory = whole_operand(instruction);
    let registers = [instruction.op0_register(), instruction.op1_register(), instruction.op2_register()];
    let vector = registers.into_iter().find(|register| register.is_vector_register() || register.is_mm());
    let vector_bytes = vector.map_or(Register::ZMM0.size(), Register::size);
    let lanes = match (instruction.vsib(), lane_bytes(instruction.mnemonic(), memory)) {
        (Some(is_wide), _) => {
            (instruction.memory_index().size() / if is_wide { 8 } else { 4 }).min(vector_bytes / memory.size().max(1))
        }
        (None, Some(bytes)) => vector_bytes / bytes,
        (None, None) => memory.element_count(),
    };
    lanes.max(1) as u32
}

/// The memory operand as it is without a broadcast, also of an instruction that has a register in its place.
pub(crate) fn whole_operand(instruction: &Instruction) -> MemorySize {
    let mut whole = *instruction;
    whole.set_is_broadcast(false);
    whole.memory_size()
}

/// For the instructions whose lanes are not the elements of their memory operand.
fn lane_bytes(mnemonic: Mnemonic, memory: MemorySize) -> Option<usize> {
    use Mnemonic::*;
    Some(match mnemonic {
        Maskmovq | Maskmovdqu | Vmaskmovdqu | Vpbroadcastb | Vpacksswb | Vpackuswb | Vgf2p8affineqb
        | Vgf2p8affineinvqb | Vpmultishiftqb => 1,
        Vpbroadcastw | Vpackssdw | Vpackusdw | Vpmaddubsw | Vdbpsadbw | Vpsllw | Vpsrlw | Vpsraw | Vcvtne2ps2bf16 => 2,
        Vpbroadcastd | Vbroadcastss | Vpmaddwd | Vpdpbusd | Vpdpbusds | Vpdpwssd | Vpdpwssds | Vdpbf16ps | Vpslld
        | Vpsrld | Vpsrad | V4fmaddps | V4fnmaddps | Vp4dpwssd | Vp4dpwssds => 4,
        Vpbroadcastq | Vbroadcastsd | Vmovddup | Vpmuldq | Vpmuludq | Vpsllq | Vpsrlq | Vpsraq => 8,
        Vbroadcastf32x2 | Vbroadcastf32x4 | Vbroadcastf32x8 | Vbroadcastf64x2 | Vbroadcastf64x4 | Vbroadcasti32x2
        | Vbroadcasti32x4 | Vbroadcasti32x8 | Vbroadcasti64x2 | Vbroadcasti64x4 | Vinsertf32x4 | Vinsertf32x8
        | Vinsertf64x2 | Vinsertf64x4 | Vinserti32x4 | Vinserti32x8 | Vinserti64x2 | Vinserti64x4 => {
            memory.element_size()
        }
        _ => return None,
    })
}

/// The instruction that puts a bit for each lane of `mask` into rax. It needs no extension that `instruction` does
/// not, and is legacy SSE only if that is.
fn read_mask(instruction: &Instruction, mask: Register) -> ([u8; 5], usize) {
    const PMOVMSKB: u8 = 0xd7;
    const MOVMSKPS: u8 = 0x50;
    const KMOV: u8 = 0x93;
    let number = mask.number() as u8;
    let (high, operands) = (number >> 3, 0xc0 | number & 7);
    let vex = |fields: u8, opcode| ([0xc4, 0xe1 ^ high << 5, 0x78 | fields, opcode, operands], 5);
    let length = u8::from(mask.is_ymm()) << 2;
    match instruction.mnemonic() {
        // KMOVQ needs AVX512BW, as do all instructions that KMOVW is too narrow for.
        _ if mask.is_k() => vex(if lanes(instruction) > 16 { 0x83 } else { 0 }, KMOV),
        Mnemonic::Maskmovq => ([0x0f, PMOVMSKB, operands, 0, 0], 3),
        Mnemonic::Maskmovdqu => ([0x66, 0x40 | high, 0x0f, PMOVMSKB, operands], 5),
        Mnemonic::Vmaskmovdqu => vex(1, PMOVMSKB),
        _ => vex(length | u8::from(instruction.memory_size().element_size() == 8), MOVMSKPS),
    }
}

impl Assembler {
    /// Copies the instruction at `source`, with the tallies that the run asks for.
    #[inline]
    pub(crate) fn copy_and_tally(&mut self, original: Original, source: u16) {
        let watches = self.host.watches;
        if watches.has(Watches::TALLIES.with(Watches::REP_RULES)) && is_repeated(original.instruction) {
            self.tally_iterations(original, source);
        } else if watches.has(Watches::TALLIES)
            && let Some(mask) = mask(original.instruction)
        {
            self.tally_lanes(original, source, mask);
        } else {
            self.copy(original);
        }
    }

    #[cold]
    fn tally_iterations(&mut self, original: Original, source: u16) {
        let (instruction, watches) = (original.instruction, self.host.watches);
        let is_narrow = instruction.op_kinds().any(|kind| matches!(kind, OpKind::MemoryESEDI | OpKind::MemorySegESI));
        self.store(slots::TALLIED, Gpr::RCX);
        self.store_constant(slots::REPEATING, instruction.len() as u32 | if is_narrow { Repeating::NARROW } else { 0 });
        self.copy(original);
        self.store_constant(slots::REPEATING, 0);
        self.with_saved_operand(|code| {
            // sub rdx, rcx
            code.bytes(&[if is_narrow { 0x40 } else { 0x48 }, 0x29, 0xca]);
            if watches.has(Watches::TALLIES) {
                code.add_to_tally(original, source, TallyKind::ITERATIONS);
            }
            if watches.has(Watches::REP_RULES) {
                code.leave_further_executions(instruction);
                code.add_to_tally(original, source, TallyKind::EXECUTIONS);
                if watches.keeps_total() {
                    code.slot_operation(true, ADD, Gpr::RDX, slots::TOTAL);
                }
            }
        });
    }

    /// Turns the iterations in rdx into the executions that they count as, beyond the one that the block counts.
    fn leave_further_executions(&mut self, instruction: &Instruction) {
        // cmp rdx, 1; adc rdx, -1
        const ONE_LESS_UNLESS_ZERO: [u8; 8] = [0x48, 0x83, 0xfa, 1, 0x48, 0x83, 0xd2, 0xff];
        if self.host.watches.has(Watches::REP_PASSES) {
            if instruction.rflags_written() == 0 {
                return;
            }
            // Only a comparison that ends the loop spares it the closing test. test ah, ZF; jz or jnz
            let goes_on = if instruction.has_repne_prefix() { 0x74 } else { 0x75 };
            self.bytes(&[0xf6, 0xc4, 0x40, goes_on, ONE_LESS_UNLESS_ZERO.len() as u8]);
        }
        self.bytes(&ONE_LESS_UNLESS_ZERO);
    }

    /// Before the instruction at `source`: `work` finds a bit for each lane of its mask in rax.
    pub(crate) fn with_mask(
        &mut self,
        instruction: &Instruction,
        source: u16,
        mask: Register,
        work: impl FnOnce(&mut Self),
    ) {
        let (read, len) = read_mask(instruction, mask);
        self.spill(Gpr::RAX);
        // It faults on a processor that lacks the instruction.
        self.mark(source, Stage::Before);
        self.bytes(&read[..len]);
        work(self);
        self.restore(Gpr::RAX);
    }

    #[cold]
    fn tally_lanes(&mut self, original: Original, source: u16, mask: Register) {
        self.with_mask(original.instruction, source, mask, |code| code.store(slots::TALLIED, Gpr::RAX));
        let first_point = self.region.points.len();
        self.copy(original);
        if original.instruction.is_vsib() {
            // It clears its mask as it goes, so a signal must let it finish.
            self.restage(first_point, Stage::Unbroken);
        }
        self.with_saved_operand(|code| {
            // shl rdx, the unused bits; popcnt rdx, rdx
            code.bytes(&[0x48, 0xc1, 0xe2, 64 - lanes(original.instruction) as u8, 0xf3, 0x48, 0x0f, 0xb8, 0xd2]);
            code.add_to_tally(original, source, TallyKind::LANES);
        });
    }

    /// `work` finds the saved count or mask in rdx and the guest's flags in ah, and may change rdx and the flags.
    fn with_saved_operand(&mut self, work: impl FnOnce(&mut Self)) {
        self.spill(Gpr::RAX);
        self.spill(Gpr::RDX);
        // lahf; seto al
        self.bytes(&[0x9f, 0x0f, 0x90, 0xc0]);
        self.load(Gpr::RDX, slots::TALLIED);
        work(self);
        // add al, 0x7f; sahf
        self.bytes(&[0x04, 0x7f, 0x9e]);
        self.restore(Gpr::RDX);
        self.restore(Gpr::RAX);
    }

    fn add_to_tally(&mut self, original: Original, source: u16, kind: TallyKind) {
        self.slot_operation(true, ADD, Gpr::RDX, slots::counter(CounterId(0)));
        let start = source - self.region.blocks[usize::from(self.block)].source.start;
        let span = Span { start, len: original.bytes.len() as u16 };
        self.region.tallies.push(Tally { block: self.block, span, kind, site: self.position() - 4 });
    }

    /// The tallies take the counters after the blocks', which are known only once the region is instruction.
    pub(crate) fn number_tallies(&mut self, first_counter: CounterId) {
        let first = first_counter.0 + self.region.blocks.len() as u32;
        for (counter, tally) in (first..).zip(&self.region.tallies) {
            let displacement = self.region.code[tally.site.into()..].first_chunk_mut().expect("it was emitted");
            let distance = slots::counter(CounterId(counter)) - slots::counter(CounterId(0));
            *displacement = u32::from_le_bytes(*displacement).wrapping_add(distance).to_le_bytes();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use iced_x86::{Code, Decoder, DecoderOptions};

    fn decode(bytes: &[u8]) -> Instruction {
        Decoder::new(64, bytes, DecoderOptions::NONE).decode()
    }

    #[test]
    fn every_mask_register_is_read_whole() {
        for number in 1..8 {
            // vaddps zmm0{k}, zmm0, zmm0; vpaddw; vpaddb
            let masked = [(0x7c, 0x58, 16), (0x7d, 0xfd, 32), (0x7d, 0xfc, 64)];
            for (prefix, opcode, expected_lanes) in masked {
                let instruction = decode(&[0x62, 0xf1, prefix, 0x48 | number, opcode, 0xc0]);
                let (bytes, len) = read_mask(&instruction, mask(&instruction).unwrap());
                let read = decode(&bytes[..len]);
                let (code, into) = match expected_lanes {
                    16 => (Code::VEX_Kmovw_r32_kr, Register::EAX),
                    _ => (Code::VEX_Kmovq_r64_kr, Register::RAX),
                };
                assert_eq!((lanes(&instruction), read.code(), read.len()), (expected_lanes, code, len));
                assert_eq!((read.op0_register(), read.op1_register()), (into, Register::K0 + u32::from(number)));
            }
        }
    }
}
