//! Holds an event against its claim, and if that fails or there is none, against every quantity.

use crate::finding::{Finding, Tracking, Trial, conclude, number};
use crate::judge::{Bounds, Verdict, judge};
use crate::kernels::{Kernel, Role, Truth};
use crate::measure::Sample;
use crate::quantity::{Basis, Quantity};

/// How far an event may be from a quantity that it is said to track: as a share, and in counts for each turn.
const LIKENESS: f64 = 0.05;
const REPRISES: usize = 2;

/// Runs each kernel when it is first needed.
struct Examination<'a, F> {
    kernels: &'a [Kernel],
    series: Vec<Option<Vec<Sample>>>,
    measure: F,
}

pub fn examine(
    name: &str,
    claims: Option<Quantity>,
    kernels: &[Kernel],
    measure: impl FnMut(&Kernel) -> Vec<Sample>,
) -> Finding {
    let mut examination = Examination { kernels, series: vec![None; kernels.len()], measure };
    let Some(claim) = claims else { return examination.without_claim(name) };
    let mut finding = examination.against(name, claim);
    finding.claims = claims;
    finding.tracks = match finding.verdict {
        verdict if verdict.is_pass() => Some(Tracking { quantity: claim, factor: 1.0 }),
        verdict if verdict.is_failure() => examination.identify(),
        _ => None,
    };
    if let Some(tracks) = finding.tracks.filter(|tracks| (tracks.quantity, tracks.factor) != (claim, 1.0)) {
        finding.evidence += &format!("; it really tracks {tracks}");
    }
    finding
}

impl<F: FnMut(&Kernel) -> Vec<Sample>> Examination<'_, F> {
    fn against(&mut self, name: &str, quantity: Quantity) -> Finding {
        let mut trials = self.trials(quantity, |_| true);
        // A busy neighbour can push a sound count out of its range, so such a failure must come again.
        for _ in (0..REPRISES).filter(|_| quantity.basis() != Basis::Arithmetic) {
            for (kernel, series) in self.kernels.iter().zip(&mut self.series) {
                let is_failure = |trial: &Trial| trial.kernel == kernel.name && trial.judgement.verdict.is_failure();
                series.take_if(|_| trials.iter().any(is_failure));
            }
            trials = self.trials(quantity, |_| true);
        }
        let (verdict, evidence) = conclude(quantity, &trials);
        Finding { trials, ..Finding::new(name, None, verdict, evidence) }
    }

    fn without_claim(&mut self, name: &str) -> Finding {
        let tracks = self.identify();
        if let Some(Tracking { quantity, factor: 1.0 }) = tracks {
            let finding = self.against(name, quantity);
            return Finding { tracks, evidence: format!("it tracks {quantity}: {}", finding.evidence), ..finding };
        }
        // Held against zero, the trials give the bare rates.
        let nothing = |kernel: &Kernel| match kernel.role {
            Role::OnlyFor(_) => Truth::Unknown,
            _ => Truth::PerTurn(Bounds::exactly(0.0)),
        };
        let mut trials = self.judge_each(Quantity::PageFaults, nothing);
        trials.iter_mut().for_each(|trial| trial.has_answer = false);
        let evidence =
            match (tracks, trials.iter().max_by(|a, b| a.judgement.measured.total_cmp(&b.judgement.measured))) {
                (Some(tracks), _) => format!("it tracks {tracks}"),
                (_, None) => "it never had a counter to itself through undisturbed runs".into(),
                (_, Some(most)) if most.judgement.measured <= 0.0 => "no kernel moves it".into(),
                (_, Some(Trial { kernel, judgement, .. })) => {
                    format!(
                        "it tracks no known quantity; `{kernel}` moves it most, by {} a turn",
                        number(judgement.measured)
                    )
                }
            };
        Finding { tracks, trials, ..Finding::new(name, None, Verdict::Inconclusive, evidence) }
    }

    fn trials(&mut self, quantity: Quantity, is_chosen: impl Fn(&Kernel) -> bool) -> Vec<Trial> {
        self.judge_each(quantity, |kernel| if is_chosen(kernel) { kernel.truth(quantity) } else { Truth::Unknown })
    }

    fn judge_each(&mut self, quantity: Quantity, truth: impl Fn(&Kernel) -> Truth) -> Vec<Trial> {
        let trial = |(kernel, series): (&Kernel, &mut Option<Vec<Sample>>)| {
            let truth = Some(truth(kernel)).filter(|&truth| truth != Truth::Unknown)?;
            let samples = series.get_or_insert_with(|| (self.measure)(kernel)).iter();
            let runs: Vec<_> = samples.filter_map(|it| Some(it.against(quantity, it.expected(truth)?))).collect();
            Some(Trial {
                kernel: kernel.name,
                description: kernel.description,
                has_answer: true,
                judgement: judge(&runs)?,
            })
        };
        self.kernels.iter().zip(&mut self.series).filter_map(trial).collect()
    }

    /// The quantity that the event follows through every kernel: one for one if there is such, or else in proportion.
    fn identify(&mut self) -> Option<Tracking> {
        let mut in_proportion = None;
        for quantity in Quantity::TRACKABLE {
            let trials = self.trials(quantity, |kernel| kernel.role != Role::Pitfall);
            let causes = trials.iter().map(|trial| &trial.judgement).filter(|it| it.expected.low > 0.0);
            let Some(strongest) = causes.max_by(|a, b| a.expected.low.total_cmp(&b.expected.low)) else { continue };
            let fits = |factor: f64| {
                trials.iter().all(|Trial { judgement, .. }| {
                    let measured = judgement.measured / factor;
                    let expected = judgement.expected.nearest_to(measured);
                    (measured - expected).abs() <= LIKENESS * if expected > 0.0 { expected } else { 1.0 }
                })
            };
            if fits(1.0) {
                return Some(Tracking { quantity, factor: 1.0 });
            }
            let ratio = 2.0 * strongest.measured / (strongest.expected.low + strongest.expected.high);
            let factor = match quantity.basis() {
                // A clock may have any rate.
                _ if quantity == Quantity::CpuTime => (ratio * 100.0).round() / 100.0,
                // Other events are off by a whole number of lanes, slots or halves, and any other factor is chance.
                Basis::Arithmetic if ratio < 1.0 => ratio.recip().round().recip(),
                Basis::Arithmetic => ratio.round(),
                _ => continue,
            };
            if (1.0 / 64.0..=64.0).contains(&factor) && fits(factor) {
                in_proportion.get_or_insert(Tracking { quantity, factor });
            }
        }
        in_proportion
    }
}
