//! What the kernel keeps time with, and the rate of one clock against the system's steady one.

use crate::os;
#[cfg(target_os = "linux")]
pub use crate::os::{nanoseconds, read};
use std::fmt;

const CLOCKSOURCES: &str = "/sys/devices/system/clocksource/clocksource0";
/// A program must enter the kernel to read these, or they move only once a tick.
const SLOW_CLOCKSOURCES: [&str; 6] = ["hpet", "acpi_pm", "pit", "xen", "jiffies", "refined-jiffies"];

/// The hardware behind Linux's clocks. Both fields are empty where the system does not say.
#[derive(Clone, Debug, Default)]
pub struct Clocksource {
    pub current: String,
    /// Separated by spaces.
    pub available: String,
}

impl Clocksource {
    pub fn of_this_machine() -> Self {
        let read = |file| std::fs::read_to_string(format!("{CLOCKSOURCES}/{file}")).unwrap_or_default().trim().into();
        Self { current: read("current_clocksource"), available: read("available_clocksource") }
    }

    /// The kernel keeps this source only while the counter's rate is constant and all CPUs agree on it.
    pub fn is_tsc(&self) -> bool {
        self.current == "tsc"
    }

    /// The cause and the cure, if the source is slow or coarse.
    pub fn fault(&self) -> Option<(String, String)> {
        let is_slow = |source: &str| SLOW_CLOCKSOURCES.contains(&source);
        let cure = match self.available.split_whitespace().find(|other| !is_slow(other)) {
            Some(better) => format!("`echo {better} | sudo tee {CLOCKSOURCES}/current_clocksource`"),
            None => "`dmesg | grep -i clocksource` says why the kernel trusts no better one".into(),
        };
        is_slow(&self.current).then(|| (format!("the source is {}, which is slow or coarse", self.current), cure))
    }
}

impl fmt::Display for Clocksource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.current.is_empty() { "not shown" } else { &self.current })
    }
}

/// A clock's reading, and when it was taken by the steady clock.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    pub reading: u64,
    pub at: u64,
    /// The steady clock's ticks between its readings before and after.
    pub doubt: u64,
}

impl Anchor {
    /// The tightest of several tries, since any one may be interrupted.
    pub fn take(read: impl Fn() -> u64) -> Self {
        let bracket = |_| {
            let (before, reading, after) = (os::now(), read(), os::now());
            Self { reading, at: before.midpoint(after), doubt: after.saturating_sub(before) }
        };
        (0..16).map(bracket).min_by_key(|anchor| anchor.doubt).expect("there are tries")
    }

    pub fn seconds_since(&self, earlier: &Self) -> f64 {
        self.at.saturating_sub(earlier.at) as f64 / os::frequency() as f64
    }

    /// The clock's ticks in a second.
    pub fn rate_since(&self, earlier: &Self) -> f64 {
        self.reading.wrapping_sub(earlier.reading) as i64 as f64 / self.seconds_since(earlier)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_clocksource_is_cured_only_by_one_that_exists() {
        let cure = |current: &str, available: &str| {
            Clocksource { current: current.into(), available: available.into() }.fault().map(|(_, cure)| cure)
        };
        assert_eq!(cure("tsc", "tsc hpet"), None);
        assert_eq!(cure("", ""), None);
        assert!(cure("hpet", "hpet tsc").unwrap().starts_with("`echo tsc | sudo tee /sys/"));
        assert!(cure("hpet", "hpet acpi_pm").unwrap().contains("dmesg"));
    }
}
