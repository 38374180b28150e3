//! Synthetic series, each made by a counter with one known vice.

use super::*;
use fastrand::Rng;

const OVERHEAD: u64 = 731;

struct Circumstances {
    turns: u64,
    faults: u64,
    interrupts: u64,
}

/// Judges a counter on a kernel whose answer is `per_turn`, and that faults once in a hundred turns.
fn try_counter(
    seed: u64,
    per_turn: Bounds,
    witness: fn(u64) -> Interrupts,
    count: impl Fn(&Circumstances, &mut Rng) -> u64,
) -> Judgement {
    let mut random = Rng::with_seed(seed);
    let runs = [1_000, 10_000, 100_000].repeat(10).into_iter().map(|turns| {
        let (faults, interrupts) = (turns / 100, random.u64(..=turns / 1000));
        let count = count(&Circumstances { turns, faults, interrupts }, &mut random);
        let disturbance = Some(Disturbance { faults, interrupts: witness(interrupts) });
        Run { turns, count, expected: per_turn.times(turns as f64), disturbance }
    });
    judge(&runs.collect::<Vec<_>>()).unwrap()
}

/// Checks the verdict over many seeds, on a kernel with ten events in each turn.
fn expect(verdict: Verdict, count: impl Fn(&Circumstances, &mut Rng) -> u64) -> Judgement {
    let judgements = (0..50).map(|seed| try_counter(seed, Bounds::exactly(10.0), Interrupts::Counted, &count));
    judgements.inspect(|judgement| assert_eq!(judgement.verdict, verdict, "{judgement:?}")).last().unwrap()
}

#[test]
fn a_constant_overhead_is_no_fault() {
    let found = expect(Verdict::Exact, |run, _| 10 * run.turns + OVERHEAD);
    assert_eq!((found.measured, found.overhead, found.spread), (10.0, OVERHEAD as f64, 0.0));
    assert_eq!(found.correction, Correction::default());
}

#[test]
fn each_correction_is_told_from_the_others() {
    for (faults, interrupts) in [(true, false), (false, true), (true, true)] {
        let found = expect(Verdict::ExactAfterCorrection, |run, _| {
            10 * run.turns + OVERHEAD + u64::from(faults) * run.faults + u64::from(interrupts) * run.interrupts
        });
        assert_eq!((found.correction, found.measured), (Correction { faults, interrupts }, 10.0));
    }
}

#[test]
fn uncounted_interrupts_excuse_only_as_much_as_there_can_be_of_them() {
    let with_bound = |extra: fn(&Circumstances) -> u64| {
        try_counter(1, Bounds::exactly(10.0), |_| Interrupts::AtMost(100), |run, _| 10 * run.turns + extra(run)).verdict
    };
    assert_eq!(with_bound(|run| run.interrupts), Verdict::ExactAfterCorrection);
    assert_eq!(with_bound(|run| run.interrupts + run.turns / 500), Verdict::Biased);
}

#[test]
fn a_bias_of_three_in_a_thousand_is_caught_and_sized() {
    let found = expect(Verdict::Biased, |run, _| 10_030 * run.turns / 1000 + run.interrupts);
    assert!((found.ratio().unwrap() - 1.003).abs() < 0.0011);
    assert_eq!(expect(Verdict::Biased, |run, _| 9 * run.turns).ratio(), Some(0.9));
}

#[test]
fn a_count_that_is_right_only_at_the_ends_is_biased() {
    expect(Verdict::Biased, |run, _| 10 * run.turns + if run.turns == 10_000 { 500 } else { 0 });
}

#[test]
fn unexplained_spread_is_noise_and_its_bias_is_kept() {
    let found = expect(Verdict::Noisy, |run, random| 12 * run.turns + random.u64(..run.turns / 20));
    assert!((found.ratio().unwrap() - 1.2).abs() < 0.01 && found.spread > 1000.0);
}

#[test]
fn stuck_unrelated_and_doubled_counts_are_broken() {
    assert!(expect(Verdict::Broken, |_, _| 0).is_stuck());
    assert!(!expect(Verdict::Broken, |_, random| random.u64(..5000)).is_stuck());
    expect(Verdict::Broken, |run, _| 21 * run.turns);
    expect(Verdict::Broken, |run, _| 5 * run.turns);
}

#[test]
fn where_nothing_is_expected_the_excess_decides() {
    let verdict = |per_hundred| {
        try_counter(1, Bounds::exactly(0.0), Interrupts::Counted, |run, _| run.turns / 100 * per_hundred).verdict
    };
    assert_eq!([0, 10, 100].map(verdict), [Verdict::Exact, Verdict::Biased, Verdict::Broken]);
}

#[test]
fn a_software_event_is_allowed_nothing() {
    let run = |turns, count| Run { turns, count, expected: Bounds::exactly(turns as f64), disturbance: None };
    let verdict = |last| judge(&[run(10, 10), run(10, 10), run(100, 100), run(100, last)]).unwrap().verdict;
    assert_eq!([100, 101].map(verdict), [Verdict::Exact, Verdict::Noisy]);
}

#[test]
fn a_single_size_has_no_overhead_to_hide_a_bias_in() {
    let run = Run { turns: 1, count: 1_001_000, expected: Bounds::exactly(1e6), disturbance: None };
    let found = judge(&[run; 10]).unwrap();
    assert_eq!((found.verdict, found.ratio()), (Verdict::Biased, Some(1.001)));
    assert!(judge(&[]).is_none());
}

#[test]
fn ranges_take_any_count_within_them() {
    let verdict = |count: fn(&Circumstances, &mut Rng) -> u64| {
        try_counter(1, Bounds { low: 0.4, high: 0.6 }, Interrupts::Counted, count).verdict
    };
    assert_eq!(verdict(|run, random| OVERHEAD + run.turns * random.u64(45..55) / 100), Verdict::Exact);
    assert_eq!(verdict(|run, _| run.turns * 7 / 10), Verdict::Biased);
    assert_eq!(verdict(|run, _| run.turns / 10), Verdict::Broken);
    let run = |count| Run { turns: 100, count, expected: Bounds { low: 40.0, high: 60.0 }, disturbance: None };
    assert_eq!(judge(&[10, 20, 50, 80, 90].map(run)).unwrap().verdict, Verdict::Noisy);
}
