//! Runs kernels with an event's counter on.

use crate::judge::{Bounds, Disturbance, Interrupts, Run};
use crate::kernels::{Arena, Kernel, Truth, Usage};
use crate::quantity::Quantity;
use abacist_counters::{Access, CounterSet, Event, Group, Kernel as System, Lapse, Meaning, Obstacle, OpenError};
use abacist_counters::{Place, Quality, Scope, Snapshot, check_access, check_hardware};
use rustix::thread::{CpuSet, sched_setaffinity};

/// Tries for each run that is wanted, before giving up on a size.
const TRIES: usize = 4;
const FEWEST_RUNS: usize = 3;

/// One run, before it is held against any quantity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub turns: u64,
    pub count: u64,
    pub interrupts: Option<u64>,
    pub usage: Usage,
}

impl Sample {
    pub fn against(&self, quantity: Quantity, expected: Bounds) -> Run {
        let interrupts = Interrupts::new(self.interrupts, self.usage.cpu_ns);
        let disturbance = (!quantity.is_software()).then_some(Disturbance { faults: self.usage.faults, interrupts });
        Run { turns: self.turns, count: self.count, expected, disturbance }
    }

    pub fn expected(&self, truth: Truth) -> Option<Bounds> {
        match truth {
            Truth::PerTurn(bounds) => Some(bounds.times(self.turns as f64)),
            Truth::PerNanosecond(bounds) => Some(bounds.times(self.usage.cpu_ns as f64)),
            Truth::Unknown => None,
        }
    }
}

/// Keeps this thread on one CPU, and says whether that was allowed.
pub fn pin(cpu: u32) -> bool {
    let mut only = CpuSet::new();
    (cpu as usize) < CpuSet::MAX_CPU && {
        only.set(cpu as usize);
        sched_setaffinity(None, &only).is_ok()
    }
}

/// Whether a software event, if counted in user mode alone, would seem to be stuck.
pub fn is_only_in_kernel(event: &Event) -> bool {
    const TRACEPOINT: u32 = 2;
    matches!(event.meaning, Meaning::ContextSwitches | Meaning::Migrations)
        || event.attrs().any(|attr| attr.kind == TRACEPOINT)
}

/// Opens a group, or says why its first event cannot be counted.
pub fn open(system: &dyn System, events: Vec<Event>, scope: &Scope) -> Result<CounterSet, Obstacle> {
    let first = events[0].clone();
    let unsupported = || {
        let lack = first.needs_hardware().then(|| check_hardware(system).err()).flatten();
        let cure = "`abacist stat --list` shows other events, and `abacist verify -e` finds what each tracks";
        lack.unwrap_or_else(|| Obstacle::new("this machine does not offer the event", cure))
    };
    // With the first event alone, its lack is a lapse and not an error.
    let open = |events| CounterSet::open(system, &[Group { events, weak: true }], scope);
    let alone = open(vec![first.clone()]).map_err(|(OpenError::Forbidden(why) | OpenError::Event(_, why))| why)?;
    match alone.lapses()[0] {
        Some(Lapse::Unsupported) => return Err(unsupported()),
        Some(Lapse::UserOnly) if is_only_in_kernel(&first) => check_access(system, Access::KernelMode)?,
        _ => {}
    }
    Ok(if events.len() > 1 { open(events).unwrap_or(alone) } else { alone })
}

/// The counts of a set's events since `before`. Each is `None` unless it had a counter all along.
pub fn whole_counts<const N: usize>(set: &CounterSet, before: Option<&Snapshot>) -> [Option<u64>; N] {
    let counts = set.counts(&set.snapshot(), before, false);
    std::array::from_fn(|index| {
        let mut places = counts.iter().filter(|(event, ..)| *event == index).peekable();
        places.peek()?;
        places.map(|(.., count)| (count.quality == Quality::Whole).then_some(count.value)).sum()
    })
}

pub struct Meter {
    set: CounterSet,
    minds_switches: bool,
}

impl Meter {
    pub fn open(system: &dyn System, event: &Event, interrupts: Option<&Event>) -> Result<Self, Obstacle> {
        let is_hardware = event.needs_hardware();
        let events = [Some(event), interrupts.filter(|_| is_hardware)].into_iter().flatten().cloned().collect();
        let set =
            open(system, events, &Scope { places: vec![Place::ThisThread], inherit: false, enable_on_exec: false })?;
        let minds_switches =
            Quantity::claimed_by(event).map_or(!is_hardware, |claim| claim == Quantity::ContextSwitches);
        Ok(Self { set, minds_switches })
    }

    /// Runs the kernel `runs` times at each size. It gives nothing if too few of them were undisturbed.
    pub fn series(&self, arena: &mut Arena, kernel: &Kernel, runs: usize) -> Vec<Sample> {
        let mut series = Vec::new();
        // The first run brings the code in, and trains the predictors.
        self.sample(arena, kernel, kernel.sizes[0]);
        for turns in kernel.sizes {
            let before = series.len();
            series.extend((0..runs * TRIES).filter_map(|_| self.sample(arena, kernel, turns)).take(runs));
            if series.len() - before < runs.min(FEWEST_RUNS) {
                return Vec::new();
            }
        }
        series
    }

    /// `None` if the counter was shared, or if Linux's own accounts show that the kernel did not go to plan.
    fn sample(&self, arena: &mut Arena, kernel: &Kernel, turns: u64) -> Option<Sample> {
        arena.prepare(kernel, turns);
        let (before, start) = (self.set.snapshot(), Usage::now());
        self.set.start();
        arena.run(kernel, turns);
        self.set.stop();
        let usage = Usage::now().since(start);
        let [count, interrupts] = whole_counts(&self.set, Some(&before));
        let sample = Sample { turns, count: count?, interrupts, usage };
        let is_as_planned = |quantity, seen: u64| {
            sample.expected(kernel.truth(quantity)).is_none_or(|planned| planned.low == seen as f64)
        };
        // Moving to another CPU counts as being preempted.
        let is_preempted = usage.preemptions > 0 && kernel.truth(Quantity::ContextSwitches) != Truth::Unknown;
        let is_undisturbed = is_as_planned(Quantity::PageFaults, usage.faults)
            && (!self.minds_switches || is_as_planned(Quantity::ContextSwitches, usage.sleeps) && !is_preempted);
        is_undisturbed.then_some(sample)
    }
}
