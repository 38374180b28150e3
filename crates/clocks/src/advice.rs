//! Chooses a clock for each job, from the measurements alone.

use crate::clock::{BOOTTIME, FORCED_SYSCALL, Kind, MONOTONIC, MONOTONIC_RAW, PROCESS_CPUTIME, THREAD_CPUTIME};
use crate::survey::Row;
use abacist_meter::clock::Clocksource;

/// NTP may slew a clock by 500 ppm. A clock that is further off is broken.
const MOST_DRIFT_PPM: f64 = 1000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub clock: &'static str,
    pub reason: &'static str,
}

/// A job has no choice if every clock for it failed.
pub struct Advice {
    pub short_intervals: Option<Choice>,
    pub long_intervals: Option<Choice>,
    pub cpu_time: Option<Choice>,
    pub warnings: Vec<String>,
}

/// `timer` is the clock that the library reads, which is the counter only where the kernel trusts that.
pub fn give(rows: &[Row], timer: &'static str, source: &Clocksource) -> Advice {
    let find = |name: &str| rows.iter().find(|row| row.name == name);
    let is_sound = |row: &&Row| !row.went_backward() && row.drift_ppm.is_none_or(|drift| drift.abs() <= MOST_DRIFT_PPM);
    // The first is preferred, unless another resolves intervals less than half as long.
    let choose = |candidates: &[(&'static str, &'static str)]| {
        let grain = |name| find(name).filter(is_sound).and_then(|row| Some(row.step_ns?.max(row.cost.median_ns)));
        let finest = candidates.iter().filter_map(|(name, _)| grain(name)).reduce(f64::min)?;
        let chosen = candidates.iter().find(|(name, _)| grain(name).is_some_and(|grain| grain <= 2.0 * finest));
        chosen.map(|&(clock, reason)| Choice { clock, reason })
    };
    let short_intervals = choose(&[
        (timer, "it is ordered with the code around it and never slewed, and abacist_meter::Timer reads it"),
        (MONOTONIC_RAW, "it is never slewed"),
        (MONOTONIC, "the clocks that are never slewed are slow or unsound here"),
    ]);
    let long_intervals = choose(&[
        (MONOTONIC, "NTP corrects its rate, and nothing sets it; CLOCK_BOOTTIME also counts a suspend"),
        (BOOTTIME, "NTP corrects its rate, and nothing sets it"),
    ]);
    let cpu_time = choose(&[
        (PROCESS_CPUTIME, "it covers all threads; CLOCK_THREAD_CPUTIME_ID covers one"),
        ("getrusage", "it covers all threads"),
    ]);
    let cpu_time = cpu_time.or_else(|| choose(&[(THREAD_CPUTIME, "it covers one thread, but the others are unsound")]));

    let mut warnings: Vec<String> =
        source.fault().map(|(cause, cure)| format!("{cause}: {cure}")).into_iter().collect();
    if let (Some(usual), Some(forced)) = (find(MONOTONIC), find(FORCED_SYSCALL))
        && usual.cost.median_ns > 0.8 * forced.cost.median_ns
    {
        warnings.push(format!("{MONOTONIC} costs as much as a system call, so the vDSO does not seem to serve it"));
    }
    for row in rows.iter().filter(|row| row.kind != Kind::Calendar && !is_sound(row)) {
        let fault = if row.went_backward() { "went backward" } else { "does not keep its rate" };
        warnings.push(format!("{} {fault}", row.name));
    }
    Advice { short_intervals, long_intervals, cpu_time, warnings }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::{Cost, Handovers, Steps};

    const TSC: &str = "lfence+rdtsc";

    /// The advice for a healthy machine, after `spoil` has seen each of its rows.
    fn advise(spoil: impl Fn(&mut Row)) -> Advice {
        let costs =
            [(TSC, 15.0), (MONOTONIC, 20.0), (MONOTONIC_RAW, 20.0), (FORCED_SYSCALL, 200.0), (PROCESS_CPUTIME, 300.0)];
        let mut rows = costs.map(|(name, ns)| Row {
            name,
            kind: Kind::Steady,
            resolution_ns: Some(1.0),
            step_ns: Some(ns),
            cost: Cost { median_ns: ns, p99_ns: ns },
            steps: Steps::default(),
            across_cpus: None,
            drift_ppm: Some(0.0),
        });
        rows.iter_mut().for_each(spoil);
        give(&rows, TSC, &Clocksource::default())
    }

    #[test]
    fn a_healthy_machine_gets_the_usual_advice() {
        let advice = advise(|_| ());
        let chosen = [advice.short_intervals, advice.long_intervals, advice.cpu_time].map(|each| each.unwrap().clock);
        assert_eq!((chosen, advice.warnings.len()), ([TSC, MONOTONIC, PROCESS_CPUTIME], 0));
    }

    #[test]
    fn an_unsound_or_slow_clock_is_passed_over() {
        type Fault = fn(&mut Row);
        let faults: [(Fault, usize); 4] = [
            (|row| row.across_cpus = Some(Handovers { pairs: 9, backward: 1 }), 1),
            (|row| row.drift_ppm = Some(-40_000.0), 1),
            (|row| row.cost.median_ns = 900.0, 0),
            (|row| row.step_ns = None, 0),
        ];
        for (fault, warnings) in faults {
            let advice = advise(|row| {
                if row.name == TSC {
                    fault(row)
                }
            });
            assert_eq!((advice.short_intervals.unwrap().clock, advice.warnings.len()), (MONOTONIC_RAW, warnings));
        }
        assert_eq!(advise(|row| row.steps.backward = 1).short_intervals, None);
    }

    #[test]
    fn a_missing_vdso_is_noticed() {
        assert!(advise(|row| row.cost.median_ns = 700.0).warnings[0].contains("vDSO"));
    }
}
