//! From readings to counts: multiplexing, and tasks that move between kinds of core.

use super::Reading;

/// The two kinds of core keep time apart, so their times add up only roughly.
const HYBRID_SLACK: u64 = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    /// It never had a counter, so there is no value.
    #[default]
    NotCounted,
    Whole,
    /// It had a counter for part of the time, and was scaled up.
    Estimate,
    /// It had a counter for part of the time, and is just that part.
    Partial,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub value: u64,
    pub enabled_ns: u64,
    pub running_ns: u64,
    pub quality: Quality,
}

impl Count {
    pub fn whole(value: u64, time_ns: u64) -> Self {
        Self { value, enabled_ns: time_ns, running_ns: time_ns, quality: Quality::Whole }
    }

    /// Joins the readings of one event in one place, which has one for each kind of core.
    ///
    /// Time on another kind looks like multiplexing to each, so only what none of them saw is made up by scaling.
    pub fn from_readings(readings: &[Reading], scale: bool) -> Self {
        let value = readings.iter().fold(0, |sum: u64, reading| sum.saturating_add(reading.value));
        let running_ns: u64 = readings.iter().map(|reading| reading.running_ns).sum();
        let enabled_ns = readings.iter().map(|reading| reading.enabled_ns).max().unwrap_or(0);
        let slack = if readings.len() > 1 { enabled_ns / HYBRID_SLACK } else { 0 };
        let (value, quality) = match running_ns {
            0 => (0, Quality::NotCounted),
            _ if running_ns + slack >= enabled_ns => return Self::whole(value, running_ns),
            _ if scale => {
                let estimate = u128::from(value) * u128::from(enabled_ns) / u128::from(running_ns);
                (estimate.try_into().unwrap_or(u64::MAX), Quality::Estimate)
            }
            _ => (value, Quality::Partial),
        };
        Self { value, enabled_ns, running_ns, quality }
    }

    /// The sum over two places or two runs.
    pub fn plus(self, other: Self) -> Self {
        let (enabled_ns, running_ns) = (self.enabled_ns + other.enabled_ns, self.running_ns + other.running_ns);
        let quality = match self.quality.max(other.quality) {
            // One of the two wanted a counter and never got it.
            Quality::Whole if running_ns < enabled_ns => Quality::Partial,
            worst => worst,
        };
        Self { value: self.value.saturating_add(other.value), enabled_ns, running_ns, quality }
    }
}
