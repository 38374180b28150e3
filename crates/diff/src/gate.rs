//! `--fail-above`.

use crate::change::Change;
use crate::comparison::Comparison;
use crate::error::Result;
use abacist_launch::grouped;
use abacist_recording::Recording;
use serde::Serialize;
use std::fmt;
use std::str::FromStr;

/// Percentages are kept in whole units of this many to the percent, so that a change right at the limit passes.
const PER_PERCENT: f64 = 1e9;
const HIGHEST_PERCENT: f64 = 1e6;

#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    /// `None` for the one that is shown.
    metric: Option<String>,
    growth: Growth,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Growth {
    Percent(f64),
    Amount(u64),
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (metric, number) = text.split_once('=').map_or((None, text), |(name, rest)| (Some(name.into()), rest));
        let growth = match number.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|it| (0.0..=HIGHEST_PERCENT).contains(it)).map(Growth::Percent),
            None => number.parse().ok().map(Growth::Amount),
        };
        Ok(Self { metric, growth: growth.ok_or("give a percentage, such as 1% or 0.5%, or a count, such as 5000")? })
    }
}

impl Growth {
    fn allows(self, change: Change) -> bool {
        let (amount, old) = (i128::from(change.amount()), i128::from(change.0[0]));
        match self {
            Self::Amount(most) => amount <= most.into(),
            Self::Percent(most) => amount * (100.0 * PER_PERCENT) as i128 <= old * (most * PER_PERCENT).round() as i128,
        }
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Amount(amount) => f.write_str(&grouped(amount)),
        }
    }
}

/// No findings if there is no limit.
pub struct Verdict(pub Vec<Finding>);

#[derive(Serialize)]
pub struct Finding {
    /// A metric's name, or `exit_status`.
    subject: String,
    pub passed: bool,
    /// It holds no text from a recording but a metric's name.
    pub text: String,
}

impl Finding {
    pub fn label(&self) -> &'static str {
        if self.passed { "Passed" } else { "Failed" }
    }

    pub fn line(&self) -> String {
        format!("{}: {}", self.label(), self.text)
    }
}

impl Verdict {
    pub fn new(comparison: &Comparison, limits: &[Limit]) -> Result<Self> {
        let judge = |Limit { metric, growth }: &Limit| {
            let index = metric.as_deref().map_or(Ok(comparison.shown), |name| comparison.find(name))?;
            let (name, total) = (&comparison.metrics[index].metric.name, comparison.totals[index]);
            let passed = growth.allows(total);
            let moved =
                if total.amount() == 0 { "did not change".into() } else { format!("changed by {}", total.text()) };
            let text = format!("{name} {moved}, {} the limit of {growth}.", if passed { "within" } else { "above" });
            Ok(Finding { subject: name.clone(), passed, text })
        };
        let mut findings: Vec<Finding> = limits.iter().map(judge).collect::<Result<_>>()?;
        findings.extend(new_failure(comparison.recordings).filter(|_| !limits.is_empty()));
        Ok(Self(findings))
    }

    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter().filter(|finding| !finding.passed)
    }

    pub fn has_passed(&self) -> Option<bool> {
        (!self.0.is_empty()).then(|| self.failures().next().is_none())
    }
}

/// A program that now crashes early would otherwise pass as an improvement.
fn new_failure([old, new]: &[Recording; 2]) -> Option<Finding> {
    let is_new = |status: &u8| *status != 0 && old.runs.iter().all(|run| run.exit_status != Some(*status));
    let status = new.runs.iter().filter_map(|run| run.exit_status).find(is_new)?;
    let text = format!("the program now exits with status {status}, so it may not have done its work.");
    Some(Finding { subject: "exit_status".into(), passed: false, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_itself_passes_and_one_more_does_not() {
        for (text, old, most) in [
            ("1%", 1000, 1010),
            ("0.07%", 10_000, 10_007),
            ("0.29%", 100 << 54, (100 << 54) + (29 << 54) / 100),
            ("0%", 5, 5),
            ("1000000%", 0, 0),
            ("loads=7", 0, 7),
        ] {
            let growth = text.parse::<Limit>().unwrap().growth;
            assert_eq!([0, most, most + 1].map(|new| growth.allows(Change([old, new]))), [true, true, false], "{text}");
        }
    }

    #[test]
    fn what_is_no_limit_is_refused() {
        for text in ["", "%", "nan%", "inf%", "-1%", "-1", "0.5", "1 %", "loads=", "a=b=1%"] {
            assert!(text.parse::<Limit>().is_err(), "{text}");
        }
    }
}
