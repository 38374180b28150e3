//! From the runs of one event on one kernel to a verdict. Nothing here touches the machine.

use std::collections::BTreeMap;

/// Counts that a hardware event may be off by once it is corrected, and one more for this many corrections.
const FEW_COUNTS: f64 = 8.0;
const CORRECTIONS_PER_COUNT: f64 = 200.0;
/// An event that is off by this factor is broken.
const BROKEN_FACTOR: f64 = 2.0;
/// Where next to nothing is expected no factor applies, and this many counts for each turn are broken.
const BROKEN_EXCESS: f64 = 0.5;

/// Those that a measurement can give are in order, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Unavailable,
    Inconclusive,
    Exact,
    ExactAfterCorrection,
    Biased,
    Noisy,
    Broken,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unavailable => "unavailable",
            Self::Inconclusive => "inconclusive",
            Self::Exact => "exact",
            Self::ExactAfterCorrection => "exact-after-correction",
            Self::Biased => "biased",
            Self::Noisy => "noisy",
            Self::Broken => "broken",
        }
    }

    pub fn is_pass(self) -> bool {
        matches!(self, Self::Exact | Self::ExactAfterCorrection)
    }

    pub fn is_failure(self) -> bool {
        self >= Self::Biased
    }
}

/// What a count should be. An exact answer has equal bounds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub fn exactly(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub fn is_exact(self) -> bool {
        self.low == self.high
    }

    pub fn times(self, factor: f64) -> Self {
        Self { low: self.low * factor, high: self.high * factor }
    }

    pub fn nearest_to(self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }

    fn holds(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The kernel's size.
    pub turns: u64,
    pub count: u64,
    pub expected: Bounds,
    /// `None` for an event that Linux counts itself.
    pub disturbance: Option<Disturbance>,
}

/// What took the processor out of user mode during a run. Many hardware events gain 1 each time.
#[derive(Clone, Copy, Debug)]
pub struct Disturbance {
    pub faults: u64,
    pub interrupts: Interrupts,
}

#[derive(Clone, Copy, Debug)]
pub enum Interrupts {
    Counted(u64),
    AtMost(u64),
}

impl Interrupts {
    /// From the count of an event that has been seen to work, or else from the run's length.
    pub fn new(counted: Option<u64>, cpu_ns: u64) -> Self {
        const SHORTEST_GAP_NS: u64 = 100_000;
        counted.map_or(Self::AtMost(cpu_ns.div_ceil(SHORTEST_GAP_NS)), Self::Counted)
    }
}

/// What is taken off each count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Correction {
    pub faults: bool,
    pub interrupts: bool,
}

impl Correction {
    fn apply(self, run: &Run) -> f64 {
        let Some(Disturbance { faults, interrupts }) = run.disturbance else { return run.count as f64 };
        let interrupts = if let (Interrupts::Counted(count), true) = (interrupts, self.interrupts) { count } else { 0 };
        run.count as f64 - (interrupts + if self.faults { faults } else { 0 }) as f64
    }

    /// How far below and above its answer a sound event's corrected count may lie.
    fn allowance(self, run: &Run) -> Bounds {
        let Some(Disturbance { faults, interrupts }) = run.disturbance else { return Bounds::exactly(0.0) };
        let (counted, left_in) = match interrupts {
            Interrupts::Counted(count) => (count, if self.interrupts { 0 } else { count }),
            Interrupts::AtMost(most) => (0, most),
        };
        let few = FEW_COUNTS + (faults + counted) as f64 / CORRECTIONS_PER_COUNT;
        Bounds { low: -few, high: few + left_in as f64 }
    }
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// For each turn, like `measured`.
    pub expected: Bounds,
    /// The slope of the corrected count against the size.
    pub measured: f64,
    /// What starting and stopping the counter adds to every run.
    pub overhead: f64,
    /// The most that corrected runs of one size differ by.
    pub spread: f64,
    pub correction: Correction,
    pub runs: Vec<Run>,
}

impl Judgement {
    /// Measured over expected, unless nothing was expected.
    pub fn ratio(&self) -> Option<f64> {
        let expected = self.expected.nearest_to(self.measured);
        (expected > 0.0).then(|| self.measured / expected)
    }

    pub fn is_stuck(&self) -> bool {
        self.runs.iter().all(|run| run.count == 0)
    }
}

/// `None` if there are no runs. Runs of a single size are taken to have no overhead.
pub fn judge(runs: &[Run]) -> Option<Judgement> {
    let mut sizes: BTreeMap<u64, Vec<Run>> = BTreeMap::new();
    runs.iter().for_each(|run| sizes.entry(run.turns).or_default().push(*run));
    let series = Series(sizes.into_values().collect());
    let largest = series.0.last()?;
    let is_exact = runs.iter().all(|run| run.expected.is_exact());
    let correction = if is_exact { series.best_correction() } else { Correction::default() };
    let corrected = |run: &Run| correction.apply(run);

    let turns = series.rise(|run| run.turns as f64);
    let rate = |of: &dyn Fn(&Run) -> f64| series.rise(of) / turns;
    let expected = Bounds { low: rate(&|run| run.expected.low), high: rate(&|run| run.expected.high) };
    let (measured, spread) = (rate(&corrected), series.spread(correction));
    let is_too_low = expected.low > 0.0 && measured * BROKEN_FACTOR <= expected.low;
    let is_too_high = measured >= (expected.high * BROKEN_FACTOR).max(expected.high + BROKEN_EXCESS);

    let verdict = if is_too_low || is_too_high {
        Verdict::Broken
    } else if is_exact {
        let is_allowed = |(run, error): (&Run, f64)| correction.allowance(run).holds(error);
        let widest_allowance = runs.iter().map(|run| correction.allowance(run)).map(|it| it.high - it.low);
        match () {
            () if series.errors(Correction::default()).all(|(_, error)| error == 0.0) => Verdict::Exact,
            () if series.errors(correction).all(is_allowed) => Verdict::ExactAfterCorrection,
            () if spread <= widest_allowance.fold(0.0, f64::max) => Verdict::Biased,
            () => Verdict::Noisy,
        }
    } else {
        // A range that starts at zero is a ceiling, and noise can put the slope just under it.
        let holds = |bounds: Bounds, value: f64| bounds.holds(value.max(0.0));
        let net = |run: &Run, of: &dyn Fn(&Run) -> f64| of(run) - series.base(of);
        let strays = largest.iter().filter(|run| {
            let (low, high) = (net(run, &|run| run.expected.low), net(run, &|run| run.expected.high));
            !holds(Bounds { low, high }, net(run, &corrected))
        });
        match holds(expected, measured) {
            true if strays.count() * 3 > largest.len() => Verdict::Noisy,
            true => Verdict::Exact,
            false => Verdict::Biased,
        }
    };
    let overhead = series.base(corrected) - measured * series.base(|run| run.turns as f64);
    Some(Judgement { verdict, expected, measured, overhead, spread, correction, runs: runs.to_vec() })
}

/// Runs by size, smallest first.
struct Series(Vec<Vec<Run>>);

impl Series {
    /// The runs that show the overhead, which the others are measured from.
    fn baseline(&self) -> &[Run] {
        if self.0.len() > 1 { &self.0[0] } else { &[] }
    }

    fn base(&self, of: impl Fn(&Run) -> f64) -> f64 {
        median(self.baseline().iter().map(of))
    }

    fn rise(&self, of: impl Fn(&Run) -> f64) -> f64 {
        median(self.0.last().into_iter().flatten().map(&of)) - self.base(of)
    }

    /// How far each corrected count is from its exact answer, but for the overhead.
    fn errors(&self, correction: Correction) -> impl Iterator<Item = (&Run, f64)> {
        let excess = move |run: &Run| correction.apply(run) - run.expected.low;
        // Interrupts only add, so the least is the purest.
        let overhead = self.baseline().iter().map(excess).reduce(f64::min).unwrap_or(0.0);
        self.0.iter().flatten().map(move |run| (run, excess(run) - overhead))
    }

    fn spread(&self, correction: Correction) -> f64 {
        let of_size = |runs: &Vec<Run>| {
            let counts = || runs.iter().map(|run| correction.apply(run));
            counts().fold(f64::MIN, f64::max) - counts().fold(f64::MAX, f64::min)
        };
        self.0.iter().map(of_size).fold(0.0, f64::max)
    }

    /// The one that makes runs agree best with each other, then with the answer, and then the one that does least.
    fn best_correction(&self) -> Correction {
        let corrections = [(false, false), (true, false), (false, true), (true, true)];
        let scored = corrections.map(|(faults, interrupts)| {
            let correction = Correction { faults, interrupts };
            let worst_error = self.errors(correction).map(|(_, error)| error.abs()).fold(0.0, f64::max);
            // Taking faults off shrinks any excess a little, which is no sign that they caused it.
            ((self.spread(correction), worst_error * if faults { 2.0 } else { 1.0 }), correction)
        });
        scored.into_iter().reduce(|best, next| if next.0 < best.0 { next } else { best }).unwrap_or_default().1
    }
}

/// Zero if there are no values.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

#[cfg(test)]
mod tests;
