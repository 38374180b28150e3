//! Presents findings: as text, as JSON, and as a page.

mod page;
mod text;

pub use page::page;
pub use text::text;

use crate::finding::{Finding, Trial, bounds, difference, number};
use crate::judge::{Disturbance, Interrupts, Run, Verdict};
use crate::quantity::Basis;
use abacist_counters::Processor;
use abacist_supervisor::Totals;
use serde_json::{Value, json};

pub struct Report {
    pub processor: Processor,
    /// The user's program, if that and not the kernels was counted.
    pub command: Option<String>,
    pub engine: Option<Totals>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

impl Report {
    fn title(&self) -> String {
        let place = if self.processor.is_virtual { ", in a virtual machine" } else { "" };
        let subject = self.command.as_ref().map_or(String::new(), |command| format!(", counting {command}"));
        format!("Counters of {}{place}{subject}", self.processor.name)
    }

    /// The engine's counts in a sentence.
    fn engine_counts(&self) -> Option<String> {
        let counts = Totals::NAMES.iter().zip(self.engine?.figures());
        let counts =
            counts.map(|(name, count)| format!("{} {}", abacist_launch::grouped(count), name.replace('_', " ")));
        Some(format!("The engine counted exactly {}.", counts.collect::<Vec<_>>().join(", ")))
    }

    fn measured(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.verdict != Verdict::Unavailable)
    }

    /// The events that share each cause of being unavailable.
    fn unavailable(&self) -> Vec<Vec<&Finding>> {
        let mut groups: Vec<Vec<&Finding>> = Vec::new();
        for finding in self.findings.iter().filter(|finding| finding.verdict == Verdict::Unavailable) {
            match groups.iter_mut().find(|group| group[0].evidence == finding.evidence) {
                Some(group) => group.push(finding),
                None => groups.push(vec![finding]),
            }
        }
        groups
    }
}

const COLUMNS: [&str; 6] = ["kernel", "expected", "measured", "off by", "spread", "verdict"];

/// The trials that are worth a row, and a sentence for those in which the event rightly stayed at zero.
fn telling(trials: &[Trial]) -> (Vec<&Trial>, Option<String>) {
    let is_still = |Trial { judgement, .. }: &&Trial| judgement.measured == 0.0 && judgement.verdict == Verdict::Exact;
    let (still, moved): (Vec<_>, Vec<_>) = trials.iter().partition(is_still);
    let rest = match still[..] {
        [] => None,
        [only] => Some(format!("It stays still on `{}`.", only.kernel)),
        _ => Some(format!("It stays still on {} other kernels.", still.len())),
    };
    let rest = rest.filter(|_| !moved.is_empty());
    (moved, rest)
}

/// A trial's row under [`COLUMNS`].
fn cells(Trial { kernel, has_answer, judgement, .. }: &Trial) -> [String; 6] {
    let if_known = |text: String| if *has_answer { text } else { String::new() };
    [
        kernel.to_string(),
        if_known(bounds(judgement.expected)),
        number(judgement.measured),
        if_known(difference(judgement).filter(|_| judgement.ratio() != Some(1.0)).unwrap_or_default()),
        number(judgement.spread),
        if_known(
            if judgement.verdict.is_pass() && !judgement.expected.is_exact() {
                "in range"
            } else {
                judgement.verdict.name()
            }
            .into(),
        ),
    ]
}

pub fn json(report: &Report) -> Value {
    let run = |run: &Run| {
        let interrupts = match run.disturbance {
            Some(Disturbance { interrupts: Interrupts::Counted(count), .. }) => Some(count),
            _ => None,
        };
        let faults = run.disturbance.map(|it| it.faults);
        json!({ "turns": run.turns, "count": run.count, "faults": faults, "interrupts": interrupts })
    };
    let trial = |Trial { kernel, has_answer, judgement, .. }: &Trial| {
        json!({
            "name": kernel,
            "verdict": has_answer.then(|| judgement.verdict.name()),
            "expected": has_answer.then(|| json!({ "low": judgement.expected.low, "high": judgement.expected.high })),
            "measured": judgement.measured,
            "overhead": judgement.overhead,
            "spread": judgement.spread,
            "less_faults": judgement.correction.faults,
            "less_interrupts": judgement.correction.interrupts,
            "runs": judgement.runs.iter().map(run).collect::<Vec<_>>(),
        })
    };
    let event = |finding: &Finding| {
        let quantity = finding.claims.or(finding.tracks.map(|tracks| tracks.quantity));
        json!({
            "name": finding.name,
            "core": finding.core,
            "verdict": finding.verdict.name(),
            "basis": quantity.map(|it| if it.basis() == Basis::Arithmetic { "count" } else { "range" }),
            "claims": finding.claims.map(|claim| claim.to_string()),
            "tracks": finding.tracks.map(|tracks| tracks.to_string()),
            "evidence": finding.evidence,
            "cure": finding.cure,
            "errata": finding.errata,
            "kernels": finding.trials.iter().map(trial).collect::<Vec<_>>(),
        })
    };
    json!({
        "schema": 1,
        "processor": { "name": report.processor.name, "model": report.processor.key() },
        "totals": report.engine,
        "events": report.findings.iter().map(event).collect::<Vec<_>>(),
        "notes": report.notes,
    })
}
