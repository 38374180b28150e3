//! Known faults of counters, by processor and by what the event claims to count.

use crate::quantity::Quantity::{self, *};
use abacist_counters::{Design, Processor};

const NEHALEM: &[u8] = &[0x1a, 0x1e, 0x1f, 0x2e];
const WESTMERE: &[u8] = &[0x25, 0x2c, 0x2f];
const BRIDGES: &[u8] = &[0x2a, 0x2d, 0x3a, 0x3e];
const HASWELL: &[u8] = &[0x3c, 0x3f, 0x45, 0x46];
const BROADWELL: &[u8] = &[0x3d, 0x47, 0x4f, 0x56];
const SKYLAKE: &[u8] = &[0x4e, 0x5e];
const METEOR_LAKE: &[u8] = &[0xaa, 0xac];
const SIERRA_FOREST: &[u8] = &[0xaf];

pub fn concerning(processor: &Processor, quantity: Quantity) -> Vec<&'static str> {
    let intel = |lines: &[&[u8]]| match processor.design {
        Design::Intel { family: 6, model } => lines.concat().contains(&model),
        _ => false,
    };
    let amd_from = |first| matches!(processor.design, Design::Amd { family, .. } if family >= first);
    let arm =
        |maker, parts: &[u16]| parts.iter().any(|&part| processor.design == Design::Arm { implementer: maker, part });
    let is_x86 = matches!(processor.design, Design::Intel { .. } | Design::Amd { .. });
    let is_retired = matches!(quantity, Instructions | Branches);
    let is_memory = matches!(quantity, Loads | Stores);
    let is_branch = matches!(quantity, Branches | ConditionalBranches | TakenBranches | Calls | Returns);
    let is_stall = matches!(quantity, FrontEndStalls | BackEndStalls);
    let errata = [
        (
            is_x86 && is_retired,
            "On nearly every x86 processor, each interrupt and each page fault adds 1 in user mode.",
        ),
        (
            intel(&[NEHALEM]) && quantity == ConditionalBranches,
            "Nehalem's event for conditional branches also counts many other instructions that begin with 0F.",
        ),
        (
            intel(&[NEHALEM, WESTMERE]) && quantity == Stores,
            "Nehalem and Westmere count `cpuid`, `sfence`, `mfence` and `clflush` as stores.",
        ),
        (
            intel(&[BRIDGES, HASWELL, BROADWELL]) && is_memory,
            "From Sandy Bridge to Broadwell these events count micro-operations, so `rep` strings inflate them.",
        ),
        (
            intel(&[BRIDGES, HASWELL]) && is_memory,
            "With Hyper-Threading on, memory events can leak into the other thread's counters (BJ122, BV98, HSD29).",
        ),
        (
            intel(&[BRIDGES]) && quantity == Instructions,
            "On Sandy and Ivy Bridge the programmable event counts an interrupt about twice.",
        ),
        (
            intel(&[BRIDGES]) && matches!(quantity, Float(_) | Flops),
            "Sandy and Ivy Bridge count floating point when it is issued, and so count too much.",
        ),
        (
            intel(&[HASWELL, BROADWELL, SKYLAKE]) && quantity == Instructions,
            "Intel lists errata for retired instructions on this core (HSD11 and HSD140, BDM61, or SKL091).",
        ),
        (
            intel(&[METEOR_LAKE]) && is_branch,
            "Intel lists errata for retired branches on Meteor Lake's efficient cores (MTL012, MTL013).",
        ),
        (
            intel(&[SIERRA_FOREST]) && processor.is_virtual && is_retired,
            "On Sierra Forest, entering and leaving the virtual machine adds instructions and branches.",
        ),
        (is_x86 && matches!(quantity, Float(_)), "A fused multiply-add counts twice, by design."),
        (
            amd_from(0) && processor.is_virtual && is_retired,
            "On AMD, each return to the virtual machine counts as one of its instructions and branches.",
        ),
        (
            amd_from(0x10) && quantity == Instructions,
            "On AMD, `fninit`, `fnsave` and `fnclex` count twice while an x87 exception flag is set.",
        ),
        (
            amd_from(0x17) && (quantity == Instructions || is_branch),
            "Zen runs locked instructions speculatively (SpecLockMap), which can add counts near them at random.",
        ),
        (
            amd_from(0x15) && is_memory,
            "AMD counts loads and stores at dispatch, so those that never complete are included.",
        ),
        (
            amd_from(0x17) && quantity == Flops,
            "From Zen 2 on, this event needs a pair of counters, which Linux provides from version 5.6.",
        ),
        (
            arm(0x41, &[0xd05, 0xd0a, 0xd4a]) && quantity == Branches,
            "Cortex-A55, Cortex-A75 and Neoverse E1 count their own internal barriers as retired branches.",
        ),
        (
            arm(0x41, &[0xd49]) && is_stall,
            "Before r0p3, Neoverse N2's STALL_SLOT and STALL_SLOT_FRONTEND are too high by 1 in each cycle.",
        ),
        (
            arm(0xc0, &[0xac3]) && (quantity == Loads || is_stall),
            "AmpereOne has errata for LD_RETIRED and some stall events.",
        ),
    ];
    errata.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
}
