//! The extensions that instructions belong to, by the names of their CPUID flags.

use crate::cpu::CpuidFeature::{self, *};
use crate::cpu::{Features, Model};
use alloc::format;
use alloc::string::String;
use iced_x86::{Instruction, Mnemonic};

/// A family that may be named instead of one of its members.
const FAMILIES: [&str; 3] = ["AVX512", "AMX", "SSE4"];

pub fn name(feature: CpuidFeature) -> String {
    match feature {
        INTEL8086 | INTEL186 | INTEL286 | INTEL386 | INTEL486 | X64 | CPUID | CMOV | CX8 | TSC | SYSCALL
        | MULTIBYTENOP | PAUSE => "BASE".into(),
        FPU | FPU287 | FPU387 => "X87".into(),
        _ => format!("{feature:?}"),
    }
}

/// Of the extensions that an instruction needs, the one that it came with.
fn newest(features: impl Iterator<Item = CpuidFeature>) -> Option<CpuidFeature> {
    features.min_by_key(|feature| match feature {
        AVX512VL | CMOV => 2,
        AVX | AVX512F => 1,
        _ => 0,
    })
}

pub fn name_of(instruction: &Instruction) -> String {
    let features = instruction.cpuid_features().iter().copied().filter(|_| !instruction.is_invalid());
    newest(features).map_or_else(|| super::UNKNOWN.into(), name)
}

/// The extensions that go by `wanted`, in any case and with any punctuation. Empty if there are none.
pub fn named(wanted: &str) -> Features {
    let letters = |name: &str| name.replace(['_', '-', '.'], "").to_ascii_uppercase();
    let wanted = letters(wanted);
    let is_family = FAMILIES.contains(&&*wanted);
    let goes_by = |name: String| if is_family { name.starts_with(&wanted) } else { name == wanted };
    CpuidFeature::values().filter(|&feature| goes_by(letters(&name(feature)))).collect()
}

pub fn needs_any(instruction: &Instruction, features: Features) -> bool {
    instruction.cpuid_features().iter().any(|&feature| features.has(feature))
}

/// The extension for want of which `model` cannot run an instruction.
pub fn lacking(instruction: &Instruction, model: &Model) -> Option<String> {
    use Mnemonic::*;
    match instruction.mnemonic() {
        // Older processors take these for NOPs. They take TZCNT for BSF, and compilers emit it where both will do.
        Endbr32 | Endbr64 | Rdsspd | Rdsspq | Cldemote | Prefetch | Prefetchw | Prefetchwt1 | Prefetchit0
        | Prefetchit1 | Tzcnt => None,
        Lahf | Sahf => (!model.has_lahf()).then(|| "LAHF_SAHF".into()),
        _ => newest(instruction.cpuid_features().iter().copied().filter(|&feature| !model.has(feature))).map(name),
    }
}
