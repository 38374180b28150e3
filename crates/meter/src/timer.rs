//! The best clock for short intervals.

use crate::os;
use std::sync::LazyLock;
use std::time::Duration;

/// A reading of a [`Timer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Ticks(pub u64);

/// The fenced time-stamp counter where the kernel trusts it, and otherwise the system's steady clock.
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    reads_tsc: bool,
    frequency: u64,
}

impl Timer {
    /// The first call in a process may sleep for 5 ms, to learn the counter's rate.
    #[inline]
    pub fn new() -> Self {
        static CHOSEN: LazyLock<Timer> = LazyLock::new(|| match tsc_frequency() {
            Some(frequency) => Timer { reads_tsc: true, frequency },
            None => Timer { reads_tsc: false, frequency: os::frequency() },
        });
        *CHOSEN
    }

    #[inline(always)]
    pub fn now(self) -> Ticks {
        #[cfg(target_arch = "x86_64")]
        if self.reads_tsc {
            return Ticks(crate::arch::fenced_ticks());
        }
        Ticks(os::now())
    }

    /// Zero if `end` is the earlier.
    pub fn between(self, start: Ticks, end: Ticks) -> Duration {
        let ticks = end.0.saturating_sub(start.0);
        let fraction = u128::from(ticks % self.frequency) * 1_000_000_000 / u128::from(self.frequency);
        Duration::new(ticks / self.frequency, fraction as u32)
    }

    #[inline]
    pub fn since(self, start: Ticks) -> Duration {
        self.between(start, self.now())
    }

    /// Ticks in a second.
    pub fn frequency(self) -> u64 {
        self.frequency
    }

    /// The clock that it reads, as `abacist clocks` names it.
    pub fn name(self) -> &'static str {
        if self.reads_tsc { "lfence+rdtsc" } else { os::NAME }
    }
}

impl Default for Timer {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn tsc_frequency() -> Option<u64> {
    use crate::clock::{Anchor, Clocksource};
    // Under the engine, calibration would make the program's instruction count depend on the machine.
    if crate::Instructions::are_counted() || !Clocksource::of_this_machine().is_tsc() {
        return None;
    }
    let first = Anchor::take(crate::arch::fenced_ticks);
    std::thread::sleep(Duration::from_millis(5));
    let rate = Anchor::take(crate::arch::fenced_ticks).rate_since(&first);
    (1e6..1e12).contains(&rate).then_some(rate.round() as u64)
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
fn tsc_frequency() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_become_time_without_overflow() {
        let timer = Timer { reads_tsc: true, frequency: 4_000_000_000 };
        assert_eq!(timer.between(Ticks(10), Ticks(6_000_000_010)), Duration::from_millis(1500));
        assert_eq!(timer.between(Ticks(0), Ticks(u64::MAX)).as_nanos(), u128::from(u64::MAX / 4));
        assert_eq!(timer.between(Ticks(2), Ticks(1)), Duration::ZERO);
    }

    /// However the test is scheduled, the timer's interval lies between the two others.
    #[test]
    fn an_interval_lies_between_an_inner_and_an_outer_one() {
        let (timer, steady) = (Timer::new(), Timer { reads_tsc: false, frequency: os::frequency() });
        let (outer, own, inner) = (steady.now(), timer.now(), steady.now());
        std::thread::sleep(Duration::from_millis(20));
        let (inner, own, outer) = (steady.since(inner), timer.since(own), steady.since(outer));
        assert!((inner.mul_f64(0.99)..outer.mul_f64(1.01)).contains(&own), "{inner:?} {own:?} {outer:?}");
    }
}
