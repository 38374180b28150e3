//! What was found about one event, and the evidence in words.

use crate::judge::{Bounds, Judgement, Verdict};
use crate::quantity::{Basis, Quantity};
use abacist_counters::Obstacle;
use abacist_launch::grouped;

pub struct Finding {
    pub name: String,
    /// Which kind of core, on a processor with several.
    pub core: Option<String>,
    pub claims: Option<Quantity>,
    pub tracks: Option<Tracking>,
    pub verdict: Verdict,
    pub evidence: String,
    /// What would make an unavailable event available.
    pub cure: Option<String>,
    pub errata: Vec<&'static str>,
    pub trials: Vec<Trial>,
}

/// An event counts `factor` for each of `quantity`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tracking {
    pub quantity: Quantity,
    pub factor: f64,
}

impl std::fmt::Display for Tracking {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.factor != 1.0 {
            write!(out, "{} times ", number(self.factor))?;
        }
        self.quantity.fmt(out)
    }
}

/// One event on one kernel, or on the user's program.
pub struct Trial {
    pub kernel: &'static str,
    pub description: &'static str,
    /// `false` if there is no answer to hold the count against, so that only `measured` and `spread` say anything.
    pub has_answer: bool,
    pub judgement: Judgement,
}

impl Finding {
    pub fn new(name: &str, claims: Option<Quantity>, verdict: Verdict, evidence: impl Into<String>) -> Self {
        let (name, evidence) = (name.into(), evidence.into());
        Self { name, core: None, claims, tracks: None, verdict, evidence, cure: None, errata: vec![], trials: vec![] }
    }

    pub fn unavailable(name: &str, claims: Option<Quantity>, obstacle: Obstacle) -> Self {
        Self { cure: Some(obstacle.cure), ..Self::new(name, claims, Verdict::Unavailable, obstacle.cause) }
    }

    pub fn title(&self) -> String {
        title(&self.name, self.core.as_deref())
    }
}

pub fn title(name: &str, core: Option<&str>) -> String {
    core.map_or(name.into(), |core| format!("{name} ({core})"))
}

/// The verdict on an event as a measure of `quantity`, which is that of its worst trial, and the evidence.
pub fn conclude(quantity: Quantity, trials: &[Trial]) -> (Verdict, String) {
    let error = |trial: &Trial| trial.judgement.ratio().map_or(0.0, |ratio| (ratio - 1.0).abs());
    let order =
        |a: &&Trial, b: &&Trial| a.judgement.verdict.cmp(&b.judgement.verdict).then(error(a).total_cmp(&error(b)));
    let Some(worst) = trials.iter().max_by(order) else {
        return (Verdict::Inconclusive, "it never had a counter to itself through undisturbed runs".into());
    };
    let verdict = worst.judgement.verdict;
    let all = match trials.len() {
        1 => format!("`{}`", worst.kernel),
        2 => "both kernels".into(),
        count => format!("all {count} kernels"),
    };
    if verdict.is_failure() {
        if trials.iter().all(|trial| trial.judgement.is_stuck()) {
            return (verdict, "stuck at 0".into());
        }
        let others = trials.iter().filter(|trial| trial.judgement.verdict.is_failure()).count() - 1;
        let extent = match others {
            0 if trials.len() == 1 => String::new(),
            0 => "; right on every other kernel".into(),
            _ => format!("; wrong on {others} more of {} kernels", trials.len()),
        };
        return (verdict, describe_failure(worst) + &extent);
    }
    match quantity.basis() {
        _ if trials.iter().all(|trial| trial.judgement.expected.low == 0.0) => {
            (Verdict::Inconclusive, format!("no kernel that causes {quantity} could be run and counted here"))
        }
        Basis::WideRange => (Verdict::Inconclusive, "it moves when it should, but no kernel knows by how much".into()),
        Basis::Range => (verdict, format!("within the expected range on {all}")),
        Basis::Arithmetic if verdict == Verdict::Exact => (verdict, format!("matches on {all}")),
        Basis::Arithmetic => (verdict, format!("matches on {all}, {}", describe_corrections(trials))),
    }
}

fn describe_corrections(trials: &[Trial]) -> &'static str {
    let corrections = || trials.iter().map(|trial| trial.judgement.correction);
    match (corrections().any(|it| it.faults), corrections().any(|it| it.interrupts)) {
        (true, true) => "less 1 for each page fault and interrupt",
        (false, true) => "less 1 for each interrupt",
        (true, false) if trials.iter().all(|trial| trial.judgement.spread == 0.0) => "less 1 for each page fault",
        (true, false) => "less 1 for each page fault and a few that interrupts can explain",
        (false, false) => "but for a few that interrupts can explain",
    }
}

fn describe_failure(Trial { kernel, judgement, .. }: &Trial) -> String {
    let counts = format!("{}, not {}", number(judgement.measured), bounds(judgement.expected));
    let bias = match difference(judgement) {
        Some(difference) => format!("{difference} on `{kernel}` ({counts})"),
        None => format!("on `{kernel}` each turn counts {counts}"),
    };
    match judgement.verdict {
        Verdict::Noisy => format!("{bias}, and runs differ by {}", number(judgement.spread)),
        _ => bias,
    }
}

/// How far the count is from the nearest right one, unless that is zero.
pub fn difference(judgement: &Judgement) -> Option<String> {
    judgement.ratio().map(|ratio| match (ratio - 1.0) * 100.0 {
        0.0 => "0%".into(),
        100.0.. => format!("{} times", number(ratio)),
        percent if percent.abs() < 0.01 => format!("{percent:+.4}%"),
        percent => format!("{percent:+.2}%"),
    })
}

pub fn bounds(bounds: Bounds) -> String {
    if bounds.is_exact() { number(bounds.low) } else { format!("{} to {}", number(bounds.low), number(bounds.high)) }
}

/// With four decimals at most, and fewer as it grows.
pub fn number(value: f64) -> String {
    if value >= 1000.0 {
        return grouped(value.round() as u64);
    }
    let decimals = if value >= 100.0 {
        1
    } else if value >= 10.0 {
        2
    } else {
        4
    };
    let text = format!("{value:.decimals$}");
    let text = text.trim_end_matches('0').trim_end_matches('.');
    if text == "-0" { "0" } else { text }.into()
}
