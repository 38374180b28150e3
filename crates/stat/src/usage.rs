//! The counts that `wait` gives for nothing, which stand in where the kernel denies a counter.

use crate::plan::Plan;
use crate::table::Table;
use abacist_counters::{Count, Meaning, Obstacle};
use abacist_launch::Usage;
use std::time::Duration;

pub fn nanoseconds(time: Duration) -> Count {
    Count::whole(time.as_nanos() as u64, time.as_nanos() as u64)
}

/// `forbidden` says why there are no counters at all. `is_whole_life` says that they covered what `usage` does.
pub fn fill_in(plan: &Plan, table: &mut Table, usage: Usage, is_whole_life: bool, forbidden: Option<&Obstacle>) {
    let cpu_time = nanoseconds(usage.user + usage.system);
    let during_cpu_time = |value| Count { value, ..cpu_time };
    for (index, event) in plan.events.iter().enumerate() {
        let is_forbidden = forbidden.is_some();
        let is_narrowed = is_whole_life && table.user_only.contains(&index);
        let count = match event.meaning {
            Meaning::UserTime => Some(nanoseconds(usage.user)),
            Meaning::SystemTime => Some(nanoseconds(usage.system)),
            Meaning::Elapsed => Some(nanoseconds(table.elapsed)),
            Meaning::ContextSwitches if (is_forbidden || is_narrowed) && event.levels.is_none() => {
                Some(during_cpu_time(usage.voluntary_switches + usage.involuntary_switches))
            }
            _ if !is_forbidden || plan.is_optional(event) => continue,
            Meaning::Clock => Some(cpu_time),
            _ if event.levels.is_some() => None,
            Meaning::PageFaults => Some(during_cpu_time(usage.minor_faults + usage.major_faults)),
            Meaning::MinorFaults => Some(during_cpu_time(usage.minor_faults)),
            Meaning::MajorFaults => Some(during_cpu_time(usage.major_faults)),
            _ => None,
        };
        table.counts.insert((index, 0), count);
    }
    if let Some(Obstacle { cause, cure }) = forbidden {
        table.note(format!("No counters, because {cause}; these figures are from wait4, and --exact needs none."));
        table.note(format!("help: {cure}"));
    }
    table.usage = Some(usage);
}
