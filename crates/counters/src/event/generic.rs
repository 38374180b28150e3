//! The names that mean the same on every machine.

use crate::Attr;
use perf_event_open_sys::bindings::{PERF_TYPE_HARDWARE, PERF_TYPE_HW_CACHE, PERF_TYPE_RAW, PERF_TYPE_SOFTWARE};

/// What an event measures, where that matters to a derived metric or to another source of the figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Cycles,
    Instructions,
    CacheReferences,
    CacheMisses,
    Branches,
    BranchMisses,
    FrontEndStalls,
    BackEndStalls,
    Clock,
    PageFaults,
    ContextSwitches,
    Migrations,
    MinorFaults,
    MajorFaults,
    /// Of the cache that the kernel numbers so.
    CacheLoads(u8),
    CacheLoadMisses(u8),
    Elapsed,
    UserTime,
    SystemTime,
    ConditionalBranches,
    Loads,
    Stores,
    Other,
}

impl Meaning {
    pub(super) fn scale_and_unit(self) -> (f64, &'static str) {
        match self {
            Self::Clock => (1e-6, "msec"),
            _ if self.is_timed_by_caller() => (1.0, "ns"),
            _ => (1.0, ""),
        }
    }

    /// These need no counter.
    pub fn is_timed_by_caller(self) -> bool {
        matches!(self, Self::Elapsed | Self::UserTime | Self::SystemTime)
    }
}

/// In the order of the kernel's numbers. The first of an event's names is the usual one.
const HARDWARE: &[(&str, Meaning)] = &[
    ("cycles cpu-cycles", Meaning::Cycles),
    ("instructions", Meaning::Instructions),
    ("cache-references", Meaning::CacheReferences),
    ("cache-misses", Meaning::CacheMisses),
    ("branches branch-instructions", Meaning::Branches),
    ("branch-misses", Meaning::BranchMisses),
    ("bus-cycles", Meaning::Other),
    ("stalled-cycles-frontend idle-cycles-frontend", Meaning::FrontEndStalls),
    ("stalled-cycles-backend idle-cycles-backend", Meaning::BackEndStalls),
    ("ref-cycles", Meaning::Other),
];

const SOFTWARE: &[(&str, Meaning)] = &[
    ("cpu-clock", Meaning::Clock),
    ("task-clock", Meaning::Clock),
    ("page-faults faults", Meaning::PageFaults),
    ("context-switches cs", Meaning::ContextSwitches),
    ("cpu-migrations migrations", Meaning::Migrations),
    ("minor-faults", Meaning::MinorFaults),
    ("major-faults", Meaning::MajorFaults),
    ("alignment-faults", Meaning::Other),
    ("emulation-faults", Meaning::Other),
    ("dummy", Meaning::Other),
    ("bpf-output", Meaning::Other),
    ("cgroup-switches", Meaning::Other),
];

/// The kernel counts none of these. The last three come only from the engine.
const WITHOUT_COUNTER: &[(&str, Meaning)] = &[
    ("duration_time", Meaning::Elapsed),
    ("user_time", Meaning::UserTime),
    ("system_time", Meaning::SystemTime),
    ("conditional-branches", Meaning::ConditionalBranches),
    ("loads", Meaning::Loads),
    ("stores", Meaning::Stores),
];

const CACHES: [&str; 7] = [
    "L1-dcache l1-d l1d L1-data",
    "L1-icache l1-i l1i L1-instruction",
    "LLC L2",
    "dTLB d-tlb Data-TLB",
    "iTLB i-tlb Instruction-TLB",
    "branch bpu btb bpc",
    "node",
];
const OPERATIONS: [&str; 3] =
    ["loads load read", "stores store write", "prefetches prefetch speculative-read speculative-load"];
const RESULTS: [&str; 2] = ["refs Reference ops access", "misses miss"];

pub fn find(name: &str) -> Option<(Meaning, Option<Attr>)> {
    for (table, kind) in
        [(HARDWARE, Some(PERF_TYPE_HARDWARE)), (SOFTWARE, Some(PERF_TYPE_SOFTWARE)), (WITHOUT_COUNTER, None)]
    {
        if let Some(config) = table.iter().position(|(names, _)| names.split(' ').any(|known| known == name)) {
            return Some((table[config].1, kind.map(|kind| Attr::new(kind, config as u64))));
        }
    }
    let (meaning, attr) = cache(name).or_else(|| Some((Meaning::Other, Attr::new(PERF_TYPE_RAW, raw(name)?))))?;
    Some((meaning, Some(attr)))
}

fn raw(name: &str) -> Option<u64> {
    let digits = name.strip_prefix('r')?;
    u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()
}

fn cache(name: &str) -> Option<(Meaning, Attr)> {
    let (cache, rest) = take_word(name, &CACHES)?;
    let (operation, rest) = take_word(rest, &OPERATIONS).unwrap_or((0, rest));
    let (result, rest) = take_word(rest, &RESULTS).unwrap_or((0, rest));
    let meaning = match (operation, result) {
        (0, 0) => Meaning::CacheLoads(cache),
        (0, _) => Meaning::CacheLoadMisses(cache),
        _ => Meaning::Other,
    };
    let config = u32::from_le_bytes([cache, operation, result, 0]);
    rest.is_empty().then(|| (meaning, Attr::new(PERF_TYPE_HW_CACHE, config.into())))
}

/// Which of `choices` the text starts with, and what follows the next hyphen.
fn take_word<'a>(text: &'a str, choices: &[&str]) -> Option<(u8, &'a str)> {
    let after = |word: &str| match text.split_at_checked(word.len())? {
        (start, rest) if start.eq_ignore_ascii_case(word) => rest.strip_prefix('-').or(rest.is_empty().then_some(rest)),
        _ => None,
    };
    choices.iter().zip(0..).find_map(|(words, index)| Some((index, words.split(' ').find_map(after)?)))
}

pub fn is_on_core(attr: &Attr) -> bool {
    matches!(attr.kind, PERF_TYPE_HARDWARE | PERF_TYPE_HW_CACHE | PERF_TYPE_RAW)
}

pub fn names() -> impl Iterator<Item = String> {
    let plain = [HARDWARE, SOFTWARE, WITHOUT_COUNTER].into_iter().flatten().flat_map(|(names, _)| names.split(' '));
    let endings = ["loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses"];
    let caches = CACHES.into_iter().filter_map(|names| names.split(' ').next());
    plain.map(String::from).chain(caches.flat_map(move |cache| endings.map(|ending| format!("{cache}-{ending}"))))
}
