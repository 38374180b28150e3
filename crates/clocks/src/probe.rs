//! Experiments on one clock. Each is bounded in time, so that a slow clock or a busy machine cannot draw it out.

use crate::clock::Reader;
use crate::os;
use abacist_meter::Timer;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

/// Reads that are timed together, so that the timer's own cost and step hardly matter.
const BATCH: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub median_ns: f64,
    pub p99_ns: f64,
}

/// What successive readings show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Steps {
    pub pairs: u64,
    pub repeats: u64,
    pub backward: u64,
    /// In ticks.
    pub smallest: Option<u64>,
}

impl Steps {
    fn add(&mut self, earlier: u64, later: u64) {
        self.pairs += 1;
        self.repeats += u64::from(later == earlier);
        self.backward += u64::from(later < earlier);
        self.notice(earlier, later);
    }

    /// Takes two readings that were not back to back.
    pub fn notice(&mut self, earlier: u64, later: u64) {
        if later > earlier {
            self.smallest = Some(self.smallest.unwrap_or(u64::MAX).min(later - earlier));
        }
    }
}

/// Readings that followed one made on another CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handovers {
    pub pairs: u64,
    pub backward: u64,
}

pub fn cost(reader: &dyn Reader) -> Cost {
    let (timer, mut readings) = (Timer::new(), [0; BATCH]);
    let mut sorted_times = |reads: usize| {
        let deadline = Instant::now() + Duration::from_millis(8);
        let time = |_| {
            let start = timer.now();
            reader.fill(&mut readings[..reads]);
            timer.since(start)
        };
        let mut times: Vec<_> =
            (0..500).take_while(|&batch| batch < 5 || Instant::now() < deadline).map(time).collect();
        times.sort();
        times
    };
    let (empty, full) = (sorted_times(0), sorted_times(BATCH));
    let overhead = empty[empty.len() / 2];
    let at =
        |percent: usize| full[full.len() * percent / 100].saturating_sub(overhead).as_nanos() as f64 / BATCH as f64;
    Cost { median_ns: at(50), p99_ns: at(99) }
}

pub fn steps(reader: &dyn Reader) -> Steps {
    let (started, mut steps) = (Instant::now(), Steps::default());
    let mut readings = [reader.read(); 256];
    loop {
        readings[0] = readings[readings.len() - 1];
        reader.fill(&mut readings[1..]);
        readings.windows(2).for_each(|pair| steps.add(pair[0], pair[1]));
        // A coarse clock gets the time for a few ticks.
        let allowed_ms = if steps.pairs - steps.repeats < 3 { 35 } else { 4 };
        if started.elapsed() > Duration::from_millis(allowed_ms) {
            return steps;
        }
    }
}

/// A thread on each CPU reads the latest value that any has published, and then the clock, which must not be behind
/// it. `None` if no two CPUs met.
pub fn across_cpus(reader: &dyn Reader, cpus: &[usize]) -> Option<Handovers> {
    let latest = AtomicU64::new(0);
    let take_turns = |cpu: usize| {
        let (mut seen, mut own) = (Handovers::default(), 0);
        let deadline = os::pin(cpu).then(|| Instant::now() + Duration::from_millis(6))?;
        while Instant::now() < deadline {
            for _ in 0..16 {
                let (published, now) = (latest.load(Ordering::Acquire), reader.read());
                if published != own {
                    seen.pairs += 1;
                    seen.backward += u64::from(now < published);
                }
                own = now;
                latest.store(now, Ordering::Release);
            }
        }
        Some(seen)
    };
    let total = thread::scope(|scope| {
        let start = |&cpu: &usize| thread::Builder::new().spawn_scoped(scope, move || take_turns(cpu)).ok();
        let threads: Vec<_> = cpus.iter().filter_map(start).collect();
        threads.into_iter().filter_map(|thread| thread.join().ok()?).fold(Handovers::default(), |sum, seen| Handovers {
            pairs: sum.pairs + seen.pairs,
            backward: sum.backward + seen.backward,
        })
    });
    (total.pairs > 0).then_some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counting(value: impl Fn(u64) -> u64 + Sync) -> impl Reader {
        let reads = AtomicU64::new(0);
        move || value(reads.fetch_add(1, Ordering::Relaxed))
    }

    #[test]
    fn steps_repeats_and_falls_are_counted() {
        let seen = steps(&counting(|read| [100, 100, 107, 103, 120][read as usize % 5] + read / 5 * 50));
        let fifth = seen.pairs / 5;
        assert_eq!(seen, Steps { pairs: 5 * fifth, repeats: fifth, backward: fifth, smallest: Some(7) });
        assert_eq!(steps(&|| 9).smallest, None);
    }

    #[test]
    fn only_a_clock_that_falls_between_threads_is_blamed() {
        let cpus = [os::allowed_cpus()[0]; 2];
        // A thread that is kept waiting past its deadline makes no pair, and the experiment says so.
        let met = |reader: &dyn Reader| (0..100).find_map(|_| across_cpus(reader, &cpus)).unwrap();
        assert_eq!(met(&counting(|read| read + 1)).backward, 0);
        let falling = met(&counting(|read| u64::MAX - read));
        assert_eq!(falling.backward, falling.pairs);
        assert_eq!(across_cpus(&counting(|read| u64::MAX - read), &cpus[..1]), None);
    }
}
