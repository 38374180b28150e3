//! The things that an event can count, and which of them each known event claims to.

use abacist_counters::{Event, Meaning};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    Instructions,
    Branches,
    ConditionalBranches,
    TakenBranches,
    TakenConditionals,
    UntakenConditionals,
    DirectJumps,
    IndirectJumps,
    Calls,
    Returns,
    Loads,
    Stores,
    MemoryAccesses,
    /// Arithmetic on registers of one format, in which a fused multiply-add is two.
    Float(Format),
    Flops,
    PageFaults,
    ContextSwitches,
    Migrations,
    SystemCalls,
    BranchMisses,
    FirstLevelMisses,
    LastLevelMisses,
    TlbMisses,
    Cycles,
    CpuTime,
    ReferenceCycles,
    FrontEndStalls,
    BackEndStalls,
    Interrupts,
}
use Quantity::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub lanes: u16,
    pub lane_bits: u16,
}

pub const fn singles(lanes: u16) -> Quantity {
    Float(Format { lanes, lane_bits: 32 })
}

pub const fn doubles(lanes: u16) -> Quantity {
    Float(Format { lanes, lane_bits: 64 })
}

/// How well a kernel can know a quantity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Arithmetic,
    /// It depends on the processor's design, but lies in a range.
    Range,
    /// The range is so wide that it can refute an event, but not confirm one.
    WideRange,
}

impl Quantity {
    /// Those that an event can be found to track. Where several fit, the first is named.
    #[rustfmt::skip]
    pub const TRACKABLE: [Self; 32] = [
        Instructions, Branches, ConditionalBranches, TakenBranches, TakenConditionals, UntakenConditionals, DirectJumps,
        IndirectJumps, Calls, Returns, Loads, Stores, MemoryAccesses,
        singles(1), doubles(1), singles(4), doubles(2), singles(8), doubles(4), singles(16), doubles(8), Flops,
        PageFaults, ContextSwitches, Migrations, SystemCalls,
        BranchMisses, FirstLevelMisses, LastLevelMisses, TlbMisses, CpuTime, Cycles,
    ];

    pub fn basis(self) -> Basis {
        match self {
            BranchMisses | FirstLevelMisses | LastLevelMisses | TlbMisses | Cycles | CpuTime => Basis::Range,
            ReferenceCycles | FrontEndStalls | BackEndStalls | Interrupts => Basis::WideRange,
            _ => Basis::Arithmetic,
        }
    }

    /// Linux counts these itself, so no interrupt or fault excuses a wrong count.
    pub fn is_software(self) -> bool {
        matches!(self, PageFaults | ContextSwitches | Migrations | SystemCalls | CpuTime)
    }

    pub fn claimed_by(event: &Event) -> Option<Self> {
        Some(match event.meaning {
            Meaning::Instructions => Instructions,
            Meaning::Branches => Branches,
            Meaning::BranchMisses => BranchMisses,
            Meaning::Cycles => Cycles,
            Meaning::CacheLoads(0) => Loads,
            Meaning::CacheLoadMisses(0) => FirstLevelMisses,
            Meaning::CacheLoadMisses(2) | Meaning::CacheMisses => LastLevelMisses,
            Meaning::CacheLoadMisses(3) => TlbMisses,
            Meaning::FrontEndStalls => FrontEndStalls,
            Meaning::BackEndStalls => BackEndStalls,
            Meaning::Clock => CpuTime,
            Meaning::PageFaults | Meaning::MinorFaults => PageFaults,
            Meaning::ContextSwitches => ContextSwitches,
            Meaning::Migrations => Migrations,
            _ => {
                let is_named = |name: &str| event.name.split(['/', ':']).any(|word| word.eq_ignore_ascii_case(name));
                CLAIMS
                    .iter()
                    .find(|(_, usual, others)| {
                        usual.split(' ').chain(others.split(' ')).any(|name| !name.is_empty() && is_named(name))
                    })?
                    .0
            }
        })
    }
}

/// A quantity, the events that claim it and are tested by default where they exist, and others that claim it.
/// Generic events are known by their meaning too, however they are spelt.
#[rustfmt::skip]
const CLAIMS: &[(Quantity, &str, &str)] = &[
    (Instructions, "instructions", "inst_retired.any inst_retired.any_p ex_ret_instr inst_retired"),
    (Branches, "branches br_retired", "br_inst_retired.all_branches ex_ret_brn"),
    (ConditionalBranches, "br_inst_retired.conditional br_inst_retired.cond ex_ret_cond", ""),
    (TakenBranches, "br_inst_retired.near_taken ex_ret_brn_tkn", ""),
    (TakenConditionals, "", "br_inst_retired.cond_taken"),
    (UntakenConditionals, "", "br_inst_retired.cond_ntaken br_inst_retired.not_taken"),
    (Calls, "br_inst_retired.near_call", ""),
    (Returns, "br_inst_retired.near_return ex_ret_near_ret br_return_retired", ""),
    (BranchMisses, "branch-misses", "br_misp_retired.all_branches ex_ret_brn_misp br_mis_pred br_mis_pred_retired"),
    (Loads, "L1-dcache-loads mem_inst_retired.all_loads mem_uops_retired.all_loads \
        ls_dispatch.ld_dispatch ld_retired", "ld_spec"),
    (Stores, "L1-dcache-stores mem_inst_retired.all_stores mem_uops_retired.all_stores \
        ls_dispatch.store_dispatch st_retired", "st_spec"),
    (MemoryAccesses, "mem_access", "ls_dc_accesses l1d_cache"),
    (singles(1), "fp_arith_inst_retired.scalar_single", ""),
    (doubles(1), "fp_arith_inst_retired.scalar_double", ""),
    (singles(4), "fp_arith_inst_retired.128b_packed_single", ""),
    (doubles(2), "fp_arith_inst_retired.128b_packed_double", ""),
    (singles(8), "fp_arith_inst_retired.256b_packed_single", ""),
    (doubles(4), "fp_arith_inst_retired.256b_packed_double", ""),
    (singles(16), "fp_arith_inst_retired.512b_packed_single", ""),
    (doubles(8), "fp_arith_inst_retired.512b_packed_double", ""),
    (Flops, "fp_ret_sse_avx_ops.all fp_fixed_ops_spec", ""),
    (FirstLevelMisses, "L1-dcache-load-misses", "l1d.replacement mem_load_retired.l1_miss l1d_cache_refill"),
    (LastLevelMisses, "LLC-load-misses cache-misses",
        "longest_lat_cache.miss mem_load_retired.l3_miss ll_cache_miss_rd"),
    (TlbMisses, "dTLB-load-misses", "dtlb_load_misses.walk_completed ls_l1_d_tlb_miss.all l1d_tlb_refill dtlb_walk"),
    (Cycles, "cycles", "cpu_clk_unhalted.thread cpu_clk_unhalted.thread_p ls_not_halted_cyc cpu_cycles"),
    (ReferenceCycles, "ref-cycles", "cpu_clk_unhalted.ref_tsc"),
    (FrontEndStalls, "stalled-cycles-frontend", "stall_frontend"),
    (BackEndStalls, "stalled-cycles-backend", "stall_backend stall cycle_activity.stalls_total"),
    (Interrupts, "hw_interrupts.received ls_int_taken", ""),
    (PageFaults, "page-faults minor-faults", ""),
    (ContextSwitches, "context-switches", "sched_switch"),
    (Migrations, "cpu-migrations", ""),
    (CpuTime, "task-clock cpu-clock", ""),
];

/// The names of the events to test, of every vendor, each with what it claims.
pub fn usual_events() -> impl Iterator<Item = (&'static str, Quantity)> {
    CLAIMS.iter().flat_map(|&(quantity, usual, _)| usual.split_whitespace().map(move |name| (name, quantity)))
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match *self {
            Instructions => "instructions",
            Branches => "branches",
            ConditionalBranches => "conditional branches",
            TakenBranches => "taken branches",
            TakenConditionals => "taken conditional branches",
            UntakenConditionals => "conditional branches not taken",
            DirectJumps => "direct jumps",
            IndirectJumps => "indirect jumps",
            Calls => "calls",
            Returns => "returns",
            Loads => "loads",
            Stores => "stores",
            MemoryAccesses => "loads and stores",
            Float(Format { lanes, lane_bits }) => {
                let width = if lanes == 1 { "scalar".into() } else { format!("{}-bit", lanes * lane_bits) };
                return write!(
                    out,
                    "{width} {}-precision operations",
                    if lane_bits == 32 { "single" } else { "double" }
                );
            }
            Flops => "floating-point operations",
            PageFaults => "page faults",
            ContextSwitches => "context switches",
            Migrations => "moves between CPUs",
            SystemCalls => "system calls",
            BranchMisses => "mispredicted branches",
            FirstLevelMisses => "first-level data cache misses",
            LastLevelMisses => "last-level cache misses",
            TlbMisses => "data TLB misses",
            Cycles => "cycles",
            CpuTime => "nanoseconds of CPU time",
            ReferenceCycles => "cycles of a fixed clock",
            FrontEndStalls => "cycles stalled in the front end",
            BackEndStalls => "cycles stalled in the back end",
            Interrupts => "interrupts",
        })
    }
}
