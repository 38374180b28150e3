//! Measures all clocks, in one stretch of time that they share.

use crate::clock::{Clock, Kind, NANOSECONDS};
use crate::os;
use crate::probe::{self, Cost, Handovers, Steps};
use abacist_meter::clock::Anchor;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long enough for a clock of whole seconds to move.
const LEAST_TIME: Duration = Duration::from_millis(1050);
/// A counter that stops while the CPU idles shows it as drift.
const LEAST_SLEEP: Duration = Duration::from_millis(200);
/// More CPUs than this are sampled evenly.
const MOST_CPUS: usize = 64;
/// Drift that is known less well than this is not reported.
const MOST_DOUBT_PPM: f64 = 10.0;
/// A fine clock's step is about the cost of a read, and a coarse one's is a tick of the kernel.
const COARSE_NS: f64 = 100_000.0;

#[derive(Clone, Debug)]
pub struct Row {
    pub name: &'static str,
    pub kind: Kind,
    pub resolution_ns: Option<f64>,
    /// `None` if it never moved.
    pub step_ns: Option<f64>,
    pub cost: Cost,
    pub steps: Steps,
    pub across_cpus: Option<Handovers>,
    pub drift_ppm: Option<f64>,
}

impl Row {
    pub fn is_coarse(&self) -> bool {
        self.step_ns.is_none_or(|step| step >= COARSE_NS)
    }

    pub fn went_backward(&self) -> bool {
        self.steps.backward > 0 || self.across_cpus.is_some_and(|seen| seen.backward > 0)
    }
}

pub fn run(clocks: &[Clock]) -> Vec<Row> {
    let anchors = || clocks.iter().map(|clock| Anchor::take(|| clock.reader.read())).collect::<Vec<_>>();
    let cpus = os::allowed_cpus();
    cpus.first().map(|&cpu| os::pin(cpu));
    let cpus: Vec<usize> = cpus.iter().copied().step_by(cpus.len().div_ceil(MOST_CPUS).max(1)).collect();

    let (first, started) = (anchors(), Instant::now());
    let experiment = |clock: &Clock| {
        let reader = &*clock.reader;
        let is_shared = clock.kind != Kind::ThreadCpu && cpus.len() > 1;
        (probe::cost(reader), probe::steps(reader), is_shared.then(|| probe::across_cpus(reader, &cpus)).flatten())
    };
    let results: Vec<_> = clocks.iter().map(experiment).collect();
    let middle = anchors();
    sleep(LEAST_TIME.saturating_sub(started.elapsed()).max(LEAST_SLEEP));
    let last = anchors();

    let row = |(index, (cost, mut steps, across_cpus)): (usize, (Cost, Steps, _))| {
        let (clock, anchors) = (&clocks[index], [first[index], middle[index], last[index]]);
        anchors.windows(2).for_each(|pair| steps.notice(pair[0].reading, pair[1].reading));
        let rate = clock.rate.unwrap_or_else(|| anchors[1].rate_since(&anchors[0]));
        let nanoseconds = |ticks: u64| (rate > 0.0).then(|| ticks as f64 * NANOSECONDS / rate);
        let step_ns = steps.smallest.and_then(nanoseconds);
        let keeps_time = matches!(clock.kind, Kind::Steady | Kind::Calendar);
        let drift_ppm = step_ns.filter(|_| keeps_time).and_then(|step_ns| drift_ppm(&anchors, clock.rate, step_ns));
        let resolution_ns = nanoseconds(clock.resolution);
        Row { name: clock.name, kind: clock.kind, resolution_ns, step_ns, cost, steps, across_cpus, drift_ppm }
    };
    results.into_iter().enumerate().map(row).collect()
}

/// The gain on the raw clock. A counter that claims no rate is held, while idle, to the one that it had while busy.
fn drift_ppm([first, middle, last]: &[Anchor; 3], claimed_rate: Option<f64>, step_ns: f64) -> Option<f64> {
    let doubt = |earlier: &Anchor, later: &Anchor| {
        (earlier.doubt.midpoint(later.doubt) as f64 + step_ns) / NANOSECONDS / later.seconds_since(earlier)
    };
    let (ratio, doubt) = match claimed_rate {
        Some(rate) => (last.rate_since(first) / rate, doubt(first, last)),
        None => (last.rate_since(middle) / middle.rate_since(first), doubt(first, middle) + doubt(middle, last)),
    };
    (doubt * 1e6 <= MOST_DOUBT_PPM).then_some((ratio - 1.0) * 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_is_given_only_where_it_can_be_known() {
        let drift = |readings: [u64; 3], rate, step_ns| {
            let anchors = [0, 1, 2].map(|at| Anchor { reading: readings[at], at: at as u64 * 500_000_000, doubt: 50 });
            drift_ppm(&anchors, rate, step_ns).map(f64::round)
        };
        assert_eq!(drift([0, 500_010, 1_000_020], Some(1e6), 1000.0), Some(20.0));
        assert_eq!(drift([0, 500_000, 1_004_000], Some(1e6), 4e6), None);
        // It ran at half its rate while idle.
        assert_eq!(drift([0, 2_000_000_000, 3_000_000_000], None, 10.0), Some(-500_000.0));
    }
}
