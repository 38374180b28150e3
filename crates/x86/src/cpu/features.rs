//! Sets of instruction-set extensions, and the bits of CPUID that announce them.

use super::Answer;
use core::fmt;
use iced_x86::CpuidFeature::{self, *};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub [u64; 4]);

impl Features {
    pub const fn of(features: &[CpuidFeature]) -> Self {
        Self([0; 4]).with(features)
    }

    pub const fn with(mut self, mut features: &[CpuidFeature]) -> Self {
        while let [feature, rest @ ..] = features {
            self.0[*feature as usize / 64] |= 1 << (*feature as usize % 64);
            features = rest;
        }
        self
    }

    pub const fn without(mut self, mut features: &[CpuidFeature]) -> Self {
        while let [feature, rest @ ..] = features {
            self.0[*feature as usize / 64] &= !(1 << (*feature as usize % 64));
            features = rest;
        }
        self
    }

    pub fn has(self, feature: CpuidFeature) -> bool {
        self.0[feature as usize / 64] & 1 << (feature as usize % 64) != 0
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn minus(self, others: Self) -> Self {
        Self(core::array::from_fn(|word| self.0[word] & !others.0[word]))
    }

    pub fn iter(self) -> impl Iterator<Item = CpuidFeature> {
        CpuidFeature::values().filter(move |&feature| self.has(feature))
    }

    /// Those that a model announces if it has them. The rest need the kernel's privileges, or are so often switched
    /// off by firmware, kernel or hypervisor that no program relies on them.
    pub fn announced(self) -> Self {
        FLAGS.iter().map(|flag| flag.feature).filter(|&feature| self.has(feature)).collect()
    }

    /// The announced extensions that a processor can run, given its answers to CPUID and the state components that
    /// its kernel has enabled.
    pub fn of_processor(mut cpuid: impl FnMut(u32, u32) -> Answer, components: u64) -> Self {
        let (highest, highest_extended) = (cpuid(0, 0)[EAX], cpuid(EXTENDED, 0)[EAX]);
        let mut present = Self::default();
        for flags in FLAGS.chunk_by(|a, b| a.leaf == b.leaf) {
            let (leaf, subleaf) = flags[0].leaf;
            if leaf <= if leaf < EXTENDED { highest } else { highest_extended } {
                let answer = cpuid(leaf, subleaf);
                let usable = flags.iter().filter(|flag| flag.is_set(answer) && flag.components & !components == 0);
                present = usable.fold(present, |present, flag| present.with(&[flag.feature]));
            }
        }
        present
    }

    /// The state components that these extensions use, as XCR0 has them.
    pub fn components(self) -> u64 {
        FLAGS.iter().filter(|flag| self.has(flag.feature)).fold(0, |components, flag| components | flag.components)
    }

    /// The bits that announce these extensions in one leaf.
    pub(super) fn bits(self, leaf: u32, subleaf: u32) -> Answer {
        let mut answer = [0; 4];
        for flag in FLAGS.iter().filter(|flag| flag.leaf == (leaf, subleaf) && self.has(flag.feature)) {
            answer[flag.register] |= 1 << flag.bit;
        }
        answer
    }
}

impl FromIterator<CpuidFeature> for Features {
    fn from_iter<I: IntoIterator<Item = CpuidFeature>>(features: I) -> Self {
        features.into_iter().fold(Self::default(), |set, feature| set.with(&[feature]))
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(index, name)| write!(f, "{}{name:?}", if index > 0 { ", " } else { "" }))
    }
}

pub(super) const EXTENDED: u32 = 0x8000_0000;
const EAX: usize = 0;
const EBX: usize = 1;
const ECX: usize = 2;
const EDX: usize = 3;

const XMM: u64 = 0b11;
const YMM: u64 = XMM | 0b100;
const ZMM: u64 = YMM | 0b1110_0000;
const TILES: u64 = 0b11 << 17;

struct Flag {
    feature: CpuidFeature,
    leaf: (u32, u32),
    register: usize,
    bit: u32,
    /// What the kernel must have enabled in XCR0.
    components: u64,
}

impl Flag {
    fn is_set(&self, answer: Answer) -> bool {
        answer[self.register] & 1 << self.bit != 0
    }
}

macro_rules! flags {
    ($($leaf:expr, $register:ident, $components:expr => $($feature:ident $bit:literal)*;)*) => {
        &[$($(Flag { feature: $feature, leaf: $leaf, register: $register, bit: $bit, components: $components },)*)*]
    };
}

const FLAGS: &[Flag] = flags! {
    (1, 0), EDX, 0 => FPU 0 TSC 4 CX8 8 CMOV 15 CLFSH 19 MMX 23 FXSR 24 SSE 25 SSE2 26;
    (1, 0), ECX, 0 => SSE3 0 PCLMULQDQ 1 SSSE3 9 CMPXCHG16B 13 SSE4_1 19 SSE4_2 20 MOVBE 22 POPCNT 23 AES 25 RDRAND 30;
    (1, 0), ECX, XMM => XSAVE 26;
    (1, 0), ECX, YMM => FMA 12 AVX 28 F16C 29;
    (7, 0), EBX, 0 => FSGSBASE 0 BMI1 3 BMI2 8 RDSEED 18 ADX 19 CLFLUSHOPT 23 CLWB 24 SHA 29;
    (7, 0), EBX, YMM => AVX2 5;
    (7, 0), EBX, ZMM => AVX512F 16 AVX512DQ 17 AVX512_IFMA 21 AVX512PF 26 AVX512ER 27 AVX512CD 28 AVX512BW 30 AVX512VL 31;
    (7, 0), ECX, 0 => PREFETCHWT1 0 GFNI 8 RDPID 22 MOVDIRI 27 MOVDIR64B 28;
    (7, 0), ECX, YMM => VAES 9 VPCLMULQDQ 10;
    (7, 0), ECX, ZMM => AVX512_VBMI 1 AVX512_VBMI2 6 AVX512_VNNI 11 AVX512_BITALG 12 AVX512_VPOPCNTDQ 14;
    (7, 0), EDX, 0 => SERIALIZE 14;
    (7, 0), EDX, ZMM => AVX512_4VNNIW 2 AVX512_4FMAPS 3 AVX512_VP2INTERSECT 8 AVX512_FP16 23;
    (7, 0), EDX, TILES => AMX_BF16 22 AMX_TILE 24 AMX_INT8 25;
    (7, 1), EAX, 0 => CMPCCXADD 7;
    (7, 1), EAX, YMM => SHA512 0 SM3 1 SM4 2 AVX_VNNI 4 AVX_IFMA 23;
    (7, 1), EAX, ZMM => AVX512_BF16 5;
    (7, 1), EAX, TILES => AMX_FP16 21;
    (7, 1), EDX, YMM => AVX_VNNI_INT8 4 AVX_NE_CONVERT 5 AVX_VNNI_INT16 10;
    (7, 1), EDX, TILES => AMX_COMPLEX 8;
    (0xd, 1), EAX, XMM => XSAVEOPT 0 XSAVEC 1;
    (EXTENDED + 1, 0), ECX, 0 => LZCNT 5 SSE4A 6 PREFETCHW 8 TBM 21;
    (EXTENDED + 1, 0), ECX, YMM => XOP 11 FMA4 16;
    (EXTENDED + 1, 0), EDX, 0 => SYSCALL 11 RDTSCP 27 X64 29 D3NOWEXT 30 D3NOW 31;
    (EXTENDED + 8, 0), EBX, 0 => CLZERO 0;
};
