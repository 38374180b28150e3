//! The calling thread's counters, in user mode.

use super::{Attr, Count, Counter, DEVICES, Levels, Quality, Reading, Request};
use crate::{Event, Figure, Origin};
use perf_event_open_sys::bindings as abi;
use std::fs;

struct Member {
    event: Event,
    counter: Box<dyn Counter>,
    last: Reading,
}

/// One group for software events, and one for each kind of core. A group's first member switches all of it.
pub struct Counters(Vec<Vec<Member>>);

impl Counters {
    pub fn open(events: &[Event]) -> Self {
        Self::open_with(events, &core_kinds(), |request| Some(Box::new(super::open(request).ok()?)))
    }

    fn open_with(events: &[Event], core_kinds: &[u32], open: impl Fn(&Request) -> Option<Box<dyn Counter>>) -> Self {
        let group = |(kind, pmu): (u32, u32)| {
            let mut members: Vec<Member> = Vec::new();
            for &event in events.iter().filter(|&&event| encoding(event).0 == kind) {
                let attr = Attr::new(kind, u64::from(pmu) << 32 | u64::from(encoding(event).1)).at(Levels::USER);
                let leader = members.first().map(|leader| leader.counter.id());
                let counter = open(&Request { attr, leader, ..Request::default() });
                members.extend(counter.map(|counter| Member { event, counter, last: Reading::default() }));
            }
            members
        };
        // The hardware goes on last and off first.
        let hardware = core_kinds.iter().map(|&pmu| (abi::PERF_TYPE_HARDWARE, pmu));
        let groups = [(abi::PERF_TYPE_SOFTWARE, 0)].into_iter().chain(hardware).map(group);
        Self(groups.filter(|members| !members.is_empty()).collect())
    }

    pub fn start(&self) {
        self.0.iter().for_each(|group| group[0].counter.set_enabled(true));
    }

    pub fn stop(&self) {
        self.0.iter().rev().for_each(|group| group[0].counter.set_enabled(false));
    }

    /// The count since this was last asked.
    pub fn take(&mut self, event: Event) -> Option<Figure> {
        let advance = |member: &mut Member| {
            let now = member.counter.read()?;
            Some(now.since(std::mem::replace(&mut member.last, now)))
        };
        let members = self.0.iter_mut().flatten().filter(|member| member.event == event);
        let count = Count::from_readings(&members.map(advance).collect::<Option<Vec<_>>>()?, true);
        let origin = match count.quality {
            Quality::NotCounted => return None,
            Quality::Whole if event == Event::PageFaults => Origin::Kernel,
            Quality::Whole => Origin::Hardware,
            Quality::Estimate | Quality::Partial => Origin::Estimate,
        };
        // Some hypervisors offer counters that stay at zero, and switching one alone takes instructions and cycles.
        let is_stuck = count.value == 0 && matches!(event, Event::Instructions | Event::Cycles | Event::Branches);
        (!is_stuck).then_some(Figure { value: count.value, origin })
    }
}

fn encoding(event: Event) -> (u32, u32) {
    match event {
        Event::Instructions => (abi::PERF_TYPE_HARDWARE, abi::PERF_COUNT_HW_INSTRUCTIONS),
        Event::Cycles => (abi::PERF_TYPE_HARDWARE, abi::PERF_COUNT_HW_CPU_CYCLES),
        Event::Branches => (abi::PERF_TYPE_HARDWARE, abi::PERF_COUNT_HW_BRANCH_INSTRUCTIONS),
        Event::BranchMisses => (abi::PERF_TYPE_HARDWARE, abi::PERF_COUNT_HW_BRANCH_MISSES),
        Event::CacheReferences => (abi::PERF_TYPE_HARDWARE, abi::PERF_COUNT_HW_CACHE_REFERENCES),
        Event::CacheMisses => (abi::PERF_TYPE_HARDWARE, abi::PERF_COUNT_HW_CACHE_MISSES),
        Event::PageFaults => (abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_PAGE_FAULTS),
    }
}

/// The PMU types of a hybrid processor's kinds of core. On any other, 0 leaves the choice to the kernel.
fn core_kinds() -> Vec<u32> {
    let pmus = fs::read_dir(DEVICES).into_iter().flatten().flatten().map(|entry| entry.path());
    let cores = pmus.filter(|pmu| pmu.join("cpus").exists());
    let kinds: Vec<u32> =
        cores.filter_map(|pmu| fs::read_to_string(pmu.join("type")).ok()?.trim().parse().ok()).collect();
    if kinds.len() > 1 { kinds } else { vec![0] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    /// Advances by the same reading each time.
    struct Steady(Reading, Cell<u64>);

    impl Counter for Steady {
        fn id(&self) -> i32 {
            0
        }

        fn read(&self) -> Option<Reading> {
            self.1.set(self.1.get() + 1);
            let [value, enabled_ns, running_ns] =
                [self.0.value, self.0.enabled_ns, self.0.running_ns].map(|each| each * self.1.get());
            Some(Reading { value, enabled_ns, running_ns })
        }

        fn set_enabled(&self, _: bool) {}
    }

    /// `cores` holds each kind's count, and its running time out of 900.
    fn second_region(cores: &[(u64, u64)]) -> Option<(u64, Origin)> {
        let kinds: Vec<u32> = (0..cores.len() as u32).collect();
        let mut counters = Counters::open_with(&[Event::Cycles], &kinds, |request| {
            let (value, running_ns) = cores[(request.attr.config[0] >> 32) as usize];
            Some(Box::new(Steady(Reading { value, enabled_ns: 900, running_ns }, Cell::new(0))))
        });
        counters.take(Event::Cycles);
        assert_eq!(counters.take(Event::Branches), None);
        counters.take(Event::Cycles).map(|figure| (figure.value, figure.origin))
    }

    #[test]
    fn kinds_of_core_are_summed_and_only_missed_time_is_scaled() {
        assert_eq!(second_region(&[(70, 900)]), Some((70, Origin::Hardware)));
        assert_eq!(second_region(&[(70, 600), (5, 300)]), Some((75, Origin::Hardware)));
        assert_eq!(second_region(&[(70, 300)]), Some((210, Origin::Estimate)));
    }

    #[test]
    fn a_counter_that_never_ran_or_is_stuck_gives_no_figure() {
        assert_eq!(second_region(&[(0, 0)]), None);
        assert_eq!(second_region(&[(0, 900)]), None);
    }
}
