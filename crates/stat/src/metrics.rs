//! The figures that perf derives from pairs of counts. Scripts match their units literally.

use crate::table::{Row, Value};
use abacist_counters::{Levels, Meaning, Quality};

/// In the order of the kernel's numbers.
const CACHE_ACCESSES: [&str; 5] = [
    "of all L1-dcache accesses",
    "of all L1-icache accesses",
    "of all LL-cache accesses",
    "of all dTLB cache accesses",
    "of all iTLB cache accesses",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metric {
    pub value: f64,
    pub unit: &'static str,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    ThreeDecimals,
    TwoDecimals,
    Percentage,
}

/// A metric whose other count is missing, or covers other levels or only part of the time, is left out.
pub fn derive(row: &Row, rows: &[Row], elapsed_seconds: f64) -> Vec<Metric> {
    let usable = |row: &Row| match row.value {
        Value::Counted(count) if row.quality != Quality::Partial => Some(count),
        _ => None,
    };
    let Some(count) = usable(row) else { return Vec::new() };
    let levels = |row: &Row| if row.user_only { Levels::USER } else { row.event.levels.unwrap_or(Levels::ALL) };
    let other = |meaning| {
        let same_scope =
            |other: &&Row| other.portion == row.portion && (meaning == Meaning::Clock || levels(other) == levels(row));
        rows.iter()
            .filter(|other| other.event.meaning == meaning)
            .filter(same_scope)
            .find_map(usable)
            .filter(|&count| count > 0.0)
    };
    let ratio =
        |meaning, factor: f64, unit, style| Some(Metric { value: factor * count / other(meaning)?, unit, style });
    let share = |meaning, unit| ratio(meaning, 100.0, unit, Style::Percentage);
    let first = match row.event.meaning {
        Meaning::Clock => (elapsed_seconds > 0.0).then(|| Metric {
            value: count / 1e9 / elapsed_seconds,
            unit: "CPUs utilized",
            style: Style::ThreeDecimals,
        }),
        Meaning::Cycles => ratio(Meaning::Clock, 1.0, "GHz", Style::ThreeDecimals),
        Meaning::Instructions => ratio(Meaning::Cycles, 1.0, "insn per cycle", Style::TwoDecimals),
        Meaning::BranchMisses => share(Meaning::Branches, "of all branches"),
        Meaning::CacheMisses => share(Meaning::CacheReferences, "of all cache refs"),
        Meaning::FrontEndStalls => share(Meaning::Cycles, "frontend cycles idle"),
        Meaning::BackEndStalls => share(Meaning::Cycles, "backend cycles idle"),
        Meaning::CacheLoadMisses(cache @ 0..5) => share(Meaning::CacheLoads(cache), CACHE_ACCESSES[usize::from(cache)]),
        _ => other(Meaning::Clock).map(|nanoseconds| rate(count * 1e9 / nanoseconds)),
    };
    let stalls = [Meaning::FrontEndStalls, Meaning::BackEndStalls].into_iter().filter_map(other).reduce(f64::max);
    let second = stalls.filter(|_| row.event.meaning == Meaning::Instructions && count > 0.0).map(|stalls| Metric {
        value: stalls / count,
        unit: "stalled cycles per insn",
        style: Style::TwoDecimals,
    });
    first.into_iter().chain(second).collect()
}

fn rate(per_second: f64) -> Metric {
    let prefixed = [(1e9, "G/sec"), (1e6, "M/sec"), (1e3, "K/sec")].into_iter().find(|&(size, _)| per_second > size);
    let (size, unit) = prefixed.unwrap_or((1.0, "/sec"));
    Metric { value: per_second / size, unit, style: Style::ThreeDecimals }
}
