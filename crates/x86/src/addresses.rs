//! Which memory an instruction accesses, in terms of the registers before it.

use crate::operands::gpr;
use crate::slots::Gpr;
use crate::tally;
use iced_x86::{
    CodeSize, Instruction, InstructionInfoFactory, InstructionInfoOptions, Mnemonic, OpAccess, OpKind, Register,
    UsedMemory,
};

/// The segments that have a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Fs,
    Gs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Index {
    Scaled(Gpr, u8),
    /// XLAT's.
    Al,
}

/// A RIP-relative address is a displacement alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub segment: Option<Segment>,
    pub base: Option<Gpr>,
    pub index: Option<Index>,
    pub displacement: u64,
    /// The sum wraps at 32 bits, before the segment's base is added.
    pub is_narrow: bool,
    /// Of BT, BTS, BTR and BTC: a signed number of bits, as wide as the access, which picks the word.
    pub bit_offset: Option<Gpr>,
}

/// What says which lanes take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mask {
    /// A bit for each lane.
    Opmask(Register),
    /// The top bit of each lane of a vector or MMX register. Its lanes are as wide as the access's.
    Signs(Register),
}

/// Where the pieces of an access lie, each of [`Access::bytes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One, at the address.
    Single,
    /// Those of `lanes` consecutive ones that the mask picks.
    Masked { mask: Mask, lanes: u8 },
    /// As many consecutive ones as the mask picks of `lanes`: a compressing store, or an expanding load.
    Packed { mask: Mask, lanes: u8 },
    /// A gather or scatter. The signed lanes of `indices`, times `scale`, each stand in for the address's index.
    Scattered { mask: Mask, lanes: u8, indices: Register, index_bytes: u8, scale: u8 },
    /// One for each round of a REP, upwards or downwards by the direction flag. The base moves on with them.
    Repeated,
    /// An XSAVE area: the bytes that every one has, and more as eax asks. See [`state_bytes`].
    State { is_compact: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: Address,
    pub bytes: u16,
    pub reads: bool,
    pub writes: bool,
    pub shape: Shape,
}

/// The legacy part of an XSAVE area, and its header.
const LEAST_STATE_BYTES: u16 = 576;

impl Access {
    /// Where the first piece lies; or, given its scaled index as `lane`, a scattered one.
    pub fn locate(&self, register: impl Fn(Gpr) -> u64, segment_base: impl Fn(Segment) -> u64, lane: u64) -> u64 {
        let Address { segment, base, index, displacement, is_narrow, bit_offset } = self.address;
        let index = index.map_or(lane, |index| match index {
            Index::Scaled(index, scale) => register(index).wrapping_mul(scale.into()),
            Index::Al => register(Gpr::RAX) & 0xff,
        });
        let word = bit_offset.map_or(0, |offset| {
            let unused = 64 - 8 * self.bytes;
            ((register(offset) << unused) as i64 >> unused >> 3) as u64 & !(u64::from(self.bytes) - 1)
        });
        let sum = [base.map_or(0, register), index, word].into_iter().fold(displacement, u64::wrapping_add);
        segment.map_or(0, segment_base).wrapping_add(if is_narrow { sum & 0xffff_ffff } else { sum })
    }
}

/// The extent of an XSAVE area that holds `components`, which XCR0 must allow. `describe` is CPUID's leaf 0xD.
pub fn state_bytes(components: u64, is_compact: bool, describe: impl Fn(u32) -> [u32; 4]) -> u32 {
    let chosen = (2..64).filter(|component| components >> component & 1 != 0);
    chosen.map(describe).fold(LEAST_STATE_BYTES.into(), |end, [bytes, offset, properties, _]| match is_compact {
        true => end.next_multiple_of(if properties & 2 != 0 { 64 } else { 1 }) + bytes,
        false => end.max(offset + bytes),
    })
}

/// Keeps its buffers from one instruction to the next.
pub struct Finder(InstructionInfoFactory);

impl Default for Finder {
    fn default() -> Self {
        Self(InstructionInfoFactory::new())
    }
}

impl Finder {
    /// Whether the instruction reads or writes any part of `register`, named or not.
    pub(crate) fn uses(&mut self, instruction: &Instruction, register: Gpr) -> bool {
        let used = self.0.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE).used_registers();
        used.iter().any(|used| gpr(used.register()) == Some(register))
    }

    /// Reads come before writes. LEA, NOP and prefetches access nothing, and an AMX tile counts as its first row.
    pub fn accesses<'a>(&'a mut self, instruction: &'a Instruction) -> impl Iterator<Item = Access> + 'a {
        let used = self.0.info_options(instruction, InstructionInfoOptions::NO_REGISTER_USAGE).used_memory();
        let all = || used.iter().map(|memory| describe(instruction, memory));
        all().filter(|access| access.reads).chain(all().filter(|access| access.writes && !access.reads))
    }
}

fn describe(instruction: &Instruction, memory: &UsedMemory) -> Access {
    use OpAccess::{CondRead, CondWrite, Read, ReadCondWrite, ReadWrite, Write};
    let tests_bit = matches!(instruction.mnemonic(), Mnemonic::Bt | Mnemonic::Btc | Mnemonic::Btr | Mnemonic::Bts);
    let address = Address {
        segment: match memory.segment() {
            Register::FS => Some(Segment::Fs),
            Register::GS => Some(Segment::Gs),
            _ => None,
        },
        base: gpr(memory.base()),
        index: match memory.index() {
            Register::AL => Some(Index::Al),
            index => gpr(index).map(|index| Index::Scaled(index, memory.scale() as u8)),
        },
        displacement: memory.displacement(),
        is_narrow: memory.address_size() == CodeSize::Code32,
        bit_offset: gpr(instruction.op1_register()).filter(|_| tests_bit),
    };
    let (shape, bytes) = shape(instruction, memory);
    Access {
        address,
        bytes: bytes.max(1) as u16,
        reads: matches!(memory.access(), Read | CondRead | ReadWrite | ReadCondWrite),
        writes: matches!(memory.access(), Write | CondWrite | ReadWrite | ReadCondWrite),
        shape,
    }
}

fn shape(instruction: &Instruction, memory: &UsedMemory) -> (Shape, usize) {
    use Mnemonic as M;
    let (whole, lanes) = (memory.memory_size().size(), tally::lanes(instruction) as u8);
    let element = whole / usize::from(lanes);
    let opmask = instruction.has_op_mask().then(|| Mask::Opmask(instruction.op_mask()));
    let by_signs = |lane: usize| {
        (
            Shape::Masked {
                mask: Mask::Signs(instruction.op_register(sign_operand(instruction))),
                lanes: (whole / lane) as u8,
            },
            lane,
        )
    };
    if memory.vsib_size() != 0 {
        let (indices, index_bytes) = (memory.index(), memory.vsib_size() as u8);
        let mask = opmask.unwrap_or(Mask::Signs(instruction.op2_register()));
        return (Shape::Scattered { mask, lanes, indices, index_bytes, scale: memory.scale() as u8 }, whole);
    }
    if tally::is_repeated(instruction) {
        return (Shape::Repeated, instruction.memory_size().size());
    }
    match (instruction.mnemonic(), opmask) {
        (M::Maskmovq | M::Maskmovdqu | M::Vmaskmovdqu, _) => by_signs(1),
        (M::Vmaskmovps | M::Vpmaskmovd, _) => by_signs(4),
        (M::Vmaskmovpd | M::Vpmaskmovq, _) => by_signs(8),
        (M::Xsave | M::Xsave64 | M::Xsaveopt | M::Xsaveopt64 | M::Xrstor | M::Xrstor64, _) => {
            (Shape::State { is_compact: false }, LEAST_STATE_BYTES.into())
        }
        (M::Xsavec | M::Xsavec64, _) => (Shape::State { is_compact: true }, LEAST_STATE_BYTES.into()),
        (M::Tileloadd | M::Tileloaddt1 | M::Tilestored, _) => (Shape::Single, 64),
        (mnemonic, Some(mask)) if packs(mnemonic) => (Shape::Packed { mask, lanes }, element),
        (_, Some(mask)) if masks_memory(instruction) => (Shape::Masked { mask, lanes }, element),
        _ => (Shape::Single, whole),
    }
}

/// MASKMOVQ and its kin have the mask last, after the memory that they do not name. The others have it second.
fn sign_operand(instruction: &Instruction) -> u32 {
    if matches!(instruction.op0_kind(), OpKind::MemorySegRDI | OpKind::MemorySegEDI) { 2 } else { 1 }
}

#[rustfmt::skip]
fn packs(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(
        mnemonic,
        Vcompresspd | Vcompressps | Vpcompressb | Vpcompressw | Vpcompressd | Vpcompressq
            | Vexpandpd | Vexpandps | Vpexpandb | Vpexpandw | Vpexpandd | Vpexpandq
    )
}

/// Whether each bit of the opmask stands for one element in memory. If not, the operand is read whole.
#[rustfmt::skip]
fn masks_memory(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    let counts_shifts = instruction.op_count() == 3 && instruction.op2_kind() == OpKind::Memory;
    match instruction.mnemonic() {
        Vpsllw | Vpslld | Vpsllq | Vpsrlw | Vpsrld | Vpsrlq | Vpsraw | Vpsrad | Vpsraq if counts_shifts => false,
        Valignd | Valignq | Vpalignr | Vdbpsadbw | Vpconflictd | Vpconflictq | Vpmultishiftqb
        | Vpermb | Vpermw | Vpermd | Vpermq | Vpermps | Vpermpd | Vpermilps | Vpermilpd
        | Vpermi2b | Vpermi2w | Vpermi2d | Vpermi2q | Vpermi2ps | Vpermi2pd
        | Vpermt2b | Vpermt2w | Vpermt2d | Vpermt2q | Vpermt2ps | Vpermt2pd
        | Vpshufb | Vpshufd | Vpshufhw | Vpshuflw | Vshufps | Vshufpd
        | Vshuff32x4 | Vshuff64x2 | Vshufi32x4 | Vshufi64x2
        | Vpunpcklbw | Vpunpcklwd | Vpunpckldq | Vpunpcklqdq | Vpunpckhbw | Vpunpckhwd | Vpunpckhdq | Vpunpckhqdq
        | Vunpcklps | Vunpcklpd | Vunpckhps | Vunpckhpd | Vpacksswb | Vpackssdw | Vpackuswb | Vpackusdw
        | Vinsertf32x4 | Vinsertf32x8 | Vinsertf64x2 | Vinsertf64x4
        | Vinserti32x4 | Vinserti32x8 | Vinserti64x2 | Vinserti64x4
        | Vmovddup | Vmovshdup | Vmovsldup | Vgf2p8affineqb | Vgf2p8affineinvqb | Vcvtne2ps2bf16
        | Vpmaddwd | Vpmaddubsw | Vpdpbusd | Vpdpbusds | Vpdpwssd | Vpdpwssds | Vdpbf16ps
        | V4fmaddps | V4fmaddss | V4fnmaddps | V4fnmaddss | Vp4dpwssd | Vp4dpwssds
        | Vbroadcastss | Vbroadcastsd | Vpbroadcastb | Vpbroadcastw | Vpbroadcastd | Vpbroadcastq
        | Vbroadcastf32x2 | Vbroadcastf32x4 | Vbroadcastf32x8 | Vbroadcastf64x2 | Vbroadcastf64x4
        | Vbroadcasti32x2 | Vbroadcasti32x4 | Vbroadcasti32x8 | Vbroadcasti64x2 | Vbroadcasti64x4 => false,
        _ => !instruction.is_broadcast(),
    }
}

#[cfg(test)]
mod tests;
