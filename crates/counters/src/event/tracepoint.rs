//! Tracepoints, which tracefs names and numbers.

use super::{Event, Meaning, Problem, glob, unknown};
use crate::{Attr, Kernel};
use perf_event_open_sys::bindings::PERF_TYPE_TRACEPOINT;
use rustix::io::Errno;

const ROOTS: [&str; 2] = ["/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"];

/// The directory of tracepoints.
pub fn find_tracepoints(kernel: &dyn Kernel) -> Result<&'static str, Problem> {
    ROOTS.into_iter().find(|root| kernel.list(root).is_ok()).ok_or_else(|| match kernel.list(ROOTS[0]) {
        Err(Errno::ACCESS | Errno::PERM) => forbidden(),
        _ => Problem::new("tracefs is not mounted", "`sudo mount -t tracefs tracefs /sys/kernel/tracing`"),
    })
}

fn forbidden() -> Problem {
    let cure = "run with `sudo`, or `sudo mount -o remount,gid=$(id -g),mode=750 /sys/kernel/tracing`";
    Problem::new("tracefs may not be read by this user", cure)
}

pub fn matching(kernel: &dyn Kernel, systems: &str, names: &str, modifiers: &str) -> Result<Vec<Event>, Problem> {
    let root = find_tracepoints(kernel)?;
    let within = |system: &String| {
        let names = kernel.list(&format!("{root}/{system}")).unwrap_or_default();
        names.into_iter().map(|name| format!("{system}:{name}")).collect::<Vec<_>>()
    };
    let (all_systems, pattern) = (kernel.list(root).unwrap_or_default(), format!("{systems}:{names}"));
    let mut events = Vec::new();
    for name in all_systems.iter().filter(|system| glob(systems, system)).flat_map(within) {
        if !glob(&pattern, &name) {
            continue;
        }
        let id = match kernel.read(&format!("{root}/{}/id", name.replacen(':', "/", 1))) {
            Err(Errno::ACCESS | Errno::PERM) => return Err(forbidden()),
            id => id.ok().and_then(|id| id.parse().ok()),
        };
        let name = if modifiers.is_empty() { name } else { format!("{name}:{modifiers}") };
        events.extend(id.map(|id| Event { name, ..Event::plain(Meaning::Other, Attr::new(PERF_TYPE_TRACEPOINT, id)) }));
    }
    if events.is_empty() {
        return Err(unknown("tracepoint", &pattern, all_systems.iter().flat_map(within).collect()));
    }
    Ok(events)
}
