//! Time and counts of a region, together.

#[cfg(target_os = "linux")]
use crate::perf::thread::Counters;
use crate::{Instructions, Ticks, Timer};
use std::time::Duration;

/// What can be counted. Each is of the calling thread, in user mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Instructions,
    Cycles,
    Branches,
    BranchMisses,
    CacheReferences,
    CacheMisses,
    PageFaults,
}

impl Event {
    /// In the order of their numbers in the C header.
    pub const ALL: [Self; 7] = [
        Self::Instructions,
        Self::Cycles,
        Self::Branches,
        Self::BranchMisses,
        Self::CacheReferences,
        Self::CacheMisses,
        Self::PageFaults,
    ];

    /// Few enough to fit any processor's counters at once.
    pub const USUAL: [Self; 5] =
        [Self::Instructions, Self::Cycles, Self::Branches, Self::BranchMisses, Self::PageFaults];
}

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// abacist's engine.
    Exact = 1,
    Hardware,
    /// Scaled up from the part of the time for which it had a counter.
    Estimate,
    Kernel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Figure {
    pub value: u64,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    pub time: Duration,
    figures: [Option<Figure>; Event::ALL.len()],
}

impl Measurement {
    /// `None` if it was not asked for, or cannot be counted here.
    pub fn get(&self, event: Event) -> Option<Figure> {
        self.figures[event as usize]
    }
}

/// Measures regions of the thread that made it.
pub struct Meter {
    timer: Timer,
    started: Ticks,
    counters: Counters,
}

impl Meter {
    pub fn new() -> Self {
        Self::counting(&Event::USUAL)
    }

    /// Events that cannot be counted are left out. Under the engine only instructions are counted, and always, since
    /// the kernel's counters would count the engine's work too.
    pub fn counting(events: &[Event]) -> Self {
        let is_wanted = |event: &Event| events.contains(event) && !Instructions::are_counted();
        let events: Vec<Event> = Event::ALL.into_iter().filter(is_wanted).collect();
        Self { timer: Timer::new(), started: Ticks(0), counters: Counters::open(&events) }
    }

    /// The compiler may move work that touches no memory out of the region: pass its inputs through
    /// [`black_box`](std::hint::black_box).
    #[inline(always)]
    pub fn measure<T>(&mut self, region: impl FnOnce() -> T) -> (T, Measurement) {
        self.start();
        let before = Instructions::now();
        let result = std::hint::black_box(region());
        let after = Instructions::now();
        (result, self.stop(after.since(before)))
    }

    pub(crate) fn start(&mut self) {
        self.counters.start();
        self.started = self.timer.now();
    }

    pub(crate) fn stop(&mut self, instructions: Option<u64>) -> Measurement {
        let stopped = self.timer.now();
        self.counters.stop();
        let exact = instructions.map(|value| Figure { value, origin: Origin::Exact });
        let figures =
            Event::ALL.map(|event| exact.filter(|_| event == Event::Instructions).or(self.counters.take(event)));
        Measurement { time: self.timer.between(self.started, stopped), figures }
    }
}

impl Default for Meter {
    fn default() -> Self {
        Self::new()
    }
}

/// Other systems give a program no counters.
#[cfg(not(target_os = "linux"))]
struct Counters;

#[cfg(not(target_os = "linux"))]
impl Counters {
    fn open(_: &[Event]) -> Self {
        Self
    }

    fn start(&self) {}

    fn stop(&self) {}

    fn take(&mut self, _: Event) -> Option<Figure> {
        None
    }
}
