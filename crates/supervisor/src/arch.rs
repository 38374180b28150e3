//! All that the supervisor knows about the processor: what code costs, and what the host can run.

use crate::os;
use abacist_protocol::store::Watches;
pub use abacist_x86::classify::first_instruction;
use abacist_x86::classify::{Classifier, Traits};
use abacist_x86::cpu::{Features, Model};
use abacist_x86::describe::extension;
use abacist_x86::effects::Register;
use abacist_x86::memory::Watcher;
pub use abacist_x86::scope::{LONGEST_MARK, may_start_mark};
pub use abacist_x86::transitions::legacy_run;
use std::ops::Range;
use std::sync::LazyLock;

pub use abacist_x86::pretence::sources;

pub const HAS_ENGINE: bool = cfg!(target_arch = "x86_64");

pub fn host_features() -> Features {
    Features::of_processor(os::cpuid, os::enabled_components())
}

pub fn host_name() -> String {
    let brand: Vec<u8> =
        (0x8000_0002..=0x8000_0004).flat_map(|leaf| os::cpuid(leaf, 0)).flat_map(u32::to_le_bytes).collect();
    let (brand, signature) = (String::from_utf8_lossy(&brand), os::cpuid(1, 0)[0]);
    format!("host: {} ({signature:x})", brand.trim_matches(['\0', ' ']))
}

/// What one execution of a block counts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub instructions: u16,
    pub branches: u16,
    pub conditional_branches: u16,
    pub loads: u16,
    pub stores: u16,
}

impl Cost {
    fn include(&mut self, instruction: Traits) {
        self.instructions += 1;
        self.branches += u16::from(instruction.branch);
        self.conditional_branches += u16::from(instruction.conditional);
        self.loads += u16::from(instruction.load);
        self.stores += u16::from(instruction.store);
    }
}

/// By the number that events have for it.
#[inline]
pub fn register_name(number: u8) -> &'static str {
    static NAMES: LazyLock<Vec<String>> =
        LazyLock::new(|| Register::values().map(|register| format!("{register:?}").to_lowercase()).collect());
    NAMES.get(usize::from(number)).map_or("?", String::as_str)
}

/// Whether a source file is a compiler's wrapping of single instructions, whose lines tell nothing.
pub fn defines_intrinsics(path: &str) -> bool {
    path.ends_with("intrin.h") || path.contains("/core_arch/src/")
}

#[derive(Default)]
pub struct Decoder(Classifier);

impl Decoder {
    /// `None` unless `code`, which is under 64 KiB, is whole instructions.
    pub fn cost(&mut self, code: &[u8]) -> Option<Cost> {
        let mut cost = Cost::default();
        for instruction in self.0.instructions(code) {
            cost.include(instruction?.1);
        }
        Some(cost)
    }

    /// Each instruction of `code`: where it lies, and its cost.
    pub fn instructions<'a>(&'a mut self, code: &'a [u8]) -> impl Iterator<Item = (Range<usize>, Cost)> {
        self.0.instructions(code).flatten().scan(0, |next, (len, traits)| {
            let (start, mut cost) = (std::mem::replace(next, *next + len), Cost::default());
            cost.include(traits);
            Some((start..*next, cost))
        })
    }
}

/// Tests whether a processor, if one is given, lacks the instruction in some bytes.
pub fn is_lacking(model: Option<&'static Model>) -> impl Fn(&[u8]) -> bool {
    move |code| model.is_some_and(|model| extension::lacking(&abacist_x86::describe::decode(code, 0), model).is_some())
}

/// The reads and writes that a cache sees and no event counts.
pub struct PlainAccesses(Watcher, Watches);

impl PlainAccesses {
    pub fn new(watches: Watches) -> Self {
        Self(Watcher::default(), watches)
    }

    /// For each instruction of `code`.
    pub fn of<'a>(&'a mut self, code: &'a [u8]) -> impl Iterator<Item = [u8; 2]> {
        self.0.plain_accesses(code, self.1)
    }
}

/// The extent of an XSAVE area on this machine.
#[cfg(target_arch = "x86_64")]
pub fn state_bytes(wanted: u32, is_compact: bool) -> u32 {
    // CPUID takes microseconds in a virtual machine.
    static LEAVES: std::sync::LazyLock<[[u32; 4]; 32]> = std::sync::LazyLock::new(|| {
        let leaf = |index| std::arch::x86_64::__cpuid_count(0xd, index as u32);
        std::array::from_fn(leaf).map(|it| [it.eax, it.ebx, it.ecx, it.edx])
    });
    abacist_x86::addresses::state_bytes((wanted & LEAVES[0][0]).into(), is_compact, |index| LEAVES[index as usize])
}

#[cfg(not(target_arch = "x86_64"))]
pub fn state_bytes(_: u32, _: bool) -> u32 {
    unreachable!("only the engine writes events")
}
