//! A model's answers to CPUID. It is one core with one thread, on no hypervisor.

use super::features::EXTENDED;
use super::{Answer, Cache, CpuidFeature, Features, MEGAHERTZ, Model, Signature, Strings, Vendor};
use alloc::{format, string::String, vec::Vec};

const BRAND_PREFIX: &str = "abacist model of ";
const HIGHEST_LEAF: u32 = 0xd;
const STATE_LEAF: u32 = 0xd;
const BRAND: u32 = EXTENDED + 2;
const AMD_CACHE_LEAF: u32 = EXTENDED + 0x1d;
/// What every x86-64 has for its kernel: paging, machine checks, an APIC and the like.
const SYSTEM_BITS: u32 = 0x0003_72ee;

/// A model as far as a host can be it.
#[derive(Clone, Copy)]
pub struct Pose {
    model: &'static Model,
    features: Features,
}

impl Pose {
    pub fn new(model: &'static Model, host: Features) -> Self {
        Self { model, features: model.features.minus(model.beyond(host)).announced() }
    }

    pub fn has(&self, feature: CpuidFeature) -> bool {
        self.features.has(feature)
    }

    /// `/proc/cpuinfo`, with the lines that programs read.
    pub fn cpuinfo(&self) -> String {
        let Model { name, signature: Signature { family, model, stepping }, caches, .. } = self.model;
        let (vendor, cache) = (self.model.vendor.name(), caches[caches.len() - 1].kib);
        let flags: Vec<String> = self.features.iter().map(kernels_name).collect();
        let (flags, lahf) = (flags.join(" "), if self.model.has_lahf() { " lahf_lm" } else { "" });
        format!(
            "processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\n\
             model name\t: {BRAND_PREFIX}{name}\nstepping\t: {stepping}\ncpu MHz\t\t: {MEGAHERTZ}.000\n\
             cache size\t: {cache} KB\nphysical id\t: 0\nsiblings\t: 1\ncore id\t\t: 0\ncpu cores\t: 1\n\
             flags\t\t: {flags}{lahf}\n\n"
        )
    }

    /// XCR0.
    pub fn components(&self) -> u64 {
        self.features.components()
    }

    /// `host` gives the host's answer to the same question, which is needed only for the sizes of saved state.
    pub fn answer(&self, leaf: u32, subleaf: u32, host: impl FnOnce() -> Answer) -> Answer {
        let subleaf = if matches!(leaf, 4 | 7 | 0xb | STATE_LEAF | AMD_CACHE_LEAF) { subleaf } else { 0 };
        let rest = match (leaf, self.model.vendor) {
            (STATE_LEAF, _) => self.saved_state(subleaf, host),
            (_, Vendor::Intel) => self.intel(leaf, subleaf),
            (_, Vendor::Amd) => self.amd(leaf, subleaf),
        };
        let extensions = self.features.bits(leaf, subleaf);
        core::array::from_fn(|register| rest[register] | extensions[register])
    }

    fn intel(&self, leaf: u32, subleaf: u32) -> Answer {
        match leaf {
            0 => Vendor::Intel.answer(HIGHEST_LEAF),
            // The one descriptor refers to leaf 4.
            2 => [0xff01, 0, 0, 0],
            4 => self.cache(subleaf),
            EXTENDED => [EXTENDED + 8, 0, 0, 0],
            0x8000_0006 => [0, 0, outer_cache(self.model.caches[2], 16, 1), 0],
            _ => self.common(leaf, subleaf),
        }
    }

    fn amd(&self, leaf: u32, subleaf: u32) -> Answer {
        const MIRRORED: u32 = 0x0183_f3ff;
        const TOPOLOGY_EXTENSIONS: u32 = 1 << 22;
        let caches = self.model.caches;
        let first_level = |cache: Cache| cache.kib << 24 | cache.ways << 16 | 1 << 8 | Cache::LINE_BYTES;
        match leaf {
            0 => Vendor::Amd.answer(HIGHEST_LEAF),
            EXTENDED => Vendor::Amd.answer(AMD_CACHE_LEAF + 1),
            0x8000_0001 => {
                let ([signature, _, _, basic], [_, _, ecx, edx]) = (self.answer(1, 0, || [0; 4]), self.common(leaf, 0));
                [signature, 0, ecx | TOPOLOGY_EXTENSIONS, edx | basic & MIRRORED]
            }
            0x8000_0005 => [0, 0, first_level(caches[0]), first_level(caches[1])],
            0x8000_0006 => {
                [0, 0, outer_cache(caches[2], 16, 1), caches.get(3).map_or(0, |&cache| outer_cache(cache, 18, 512))]
            }
            AMD_CACHE_LEAF => self.cache(subleaf),
            _ => self.common(leaf, subleaf),
        }
    }

    fn common(&self, leaf: u32, subleaf: u32) -> Answer {
        const NO_EXECUTE: u32 = 1 << 20;
        const INVARIANT_TSC: u32 = 1 << 8;
        let (model, has) = (self.model, |feature| u32::from(self.features.has(feature)));
        match (leaf, subleaf) {
            (1, _) => {
                let (one_processor, flush_size) = (1 << 16, (Cache::LINE_BYTES / 8) << 8);
                [model.signature.encode(), one_processor | flush_size, has(CpuidFeature::XSAVE) << 27, SYSTEM_BITS]
            }
            (7, 0) => {
                let (fast, short) = (model.strings != Strings::Plain, model.strings == Strings::FastShort);
                [(self.features.bits(7, 1) != [0; 4]).into(), u32::from(fast) << 9, 0, u32::from(short) << 4]
            }
            // The levels of threads and of cores, and then the end of the list.
            (0xb, 0 | 1) => [0, 1, (subleaf + 1) << 8 | subleaf, 0],
            (0xb, _) => [0, 0, subleaf & 0xff, 0],
            (0x8000_0001, _) => [0, 0, model.has_lahf().into(), NO_EXECUTE],
            (BRAND..=0x8000_0004, _) => {
                let name = BRAND_PREFIX.bytes().chain(model.name.bytes()).skip(16 * (leaf - BRAND) as usize);
                let mut bytes = name.chain(core::iter::repeat(0));
                [(); 4].map(|()| u32::from_le_bytes([(); 4].map(|()| bytes.next().unwrap_or(0))))
            }
            (0x8000_0007, _) => [0, 0, 0, INVARIANT_TSC * has(CpuidFeature::RDTSCP)],
            (0x8000_0008, _) => [48 << 8 | 46, 0, 0, 0],
            _ => [0; 4],
        }
    }

    fn cache(&self, index: u32) -> Answer {
        const SELF_INITIALISING: u32 = 1 << 8;
        let Some(&cache) = self.model.caches.get(index as usize) else { return [0; 4] };
        let (kind, level) = ((index + 1).min(3), index.max(1));
        [SELF_INITIALISING | level << 5 | kind, (cache.ways - 1) << 22 | (Cache::LINE_BYTES - 1), cache.sets() - 1, 0]
    }

    /// XSAVE is the host's own, and stores each component that it is asked for, so the room for them is the host's.
    fn saved_state(&self, subleaf: u32, host: impl FnOnce() -> Answer) -> Answer {
        let components = self.components();
        if components == 0 {
            return [0; 4];
        }
        let (is_compacted, host) = (self.features.has(CpuidFeature::XSAVEC), host());
        match subleaf {
            0 => [components as u32, host[1], host[1], 0],
            1 if is_compacted => [0, host[1], 0, 0],
            2..64 if is_compacted || components & 1 << subleaf != 0 => host,
            _ => [0; 4],
        }
    }
}

impl Signature {
    fn encode(&self) -> u32 {
        let Self { family, model, stepping } = *self;
        family.saturating_sub(15) << 20 | (model >> 4) << 16 | family.min(15) << 8 | (model & 15) << 4 | stepping
    }
}

impl Vendor {
    fn name(self) -> &'static str {
        if self == Self::Intel { "GenuineIntel" } else { "AuthenticAMD" }
    }

    fn answer(self, highest_leaf: u32) -> Answer {
        let word = |index: usize| u32::from_le_bytes(self.name().as_bytes().as_chunks().0[index]);
        [highest_leaf, word(0), word(2), word(1)]
    }
}

fn kernels_name(feature: CpuidFeature) -> String {
    use CpuidFeature::*;
    String::from(match feature {
        CLFSH => "clflush",
        SSE3 => "pni",
        CMPXCHG16B => "cx16",
        SHA => "sha_ni",
        LZCNT => "abm",
        X64 => "lm",
        PREFETCHW => "3dnowprefetch",
        D3NOW => "3dnow",
        D3NOWEXT => "3dnowext",
        AVX512_IFMA => "avx512ifma",
        AVX512_VBMI => "avx512vbmi",
        _ => return format!("{feature:?}").to_lowercase(),
    })
}

/// This form has codes for some numbers of ways only, so others are rounded down.
fn outer_cache(cache: Cache, size_at: u32, unit_kib: u32) -> u32 {
    const CODES: [(u32, u32); 6] = [(64, 12), (32, 10), (16, 8), (8, 6), (4, 4), (2, 2)];
    let code = CODES.iter().find(|(ways, _)| *ways <= cache.ways).map_or(1, |(_, code)| *code);
    (cache.kib / unit_kib) << size_at | code << 12 | Cache::LINE_BYTES
}
