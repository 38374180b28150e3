//! Holds the hardware's counts of the user's program against the engine's.

use crate::finding::{Finding, Trial, conclude, difference, number};
use crate::judge::{Bounds, Verdict, judge};
use crate::kernels::Usage;
use crate::measure::{Sample, open, whole_counts};
use crate::quantity::Quantity;
use abacist_counters::{Event, Kernel as System, Place, Scope};
use abacist_launch::{Ending, Failure, Launch, find_program};
use abacist_supervisor::{Totals, count_totals};
use std::ffi::OsString;

/// Addresses, the vDSO and the processor's features differ a little under the engine, and so does the program's path.
const LEEWAY_SHARE: f64 = 0.001;
const LEEWAY_COUNTS: f64 = 5000.0;

pub fn figure(quantity: Quantity, totals: &Totals) -> Option<u64> {
    match quantity {
        Quantity::Instructions => Some(totals.instructions),
        Quantity::Branches => Some(totals.branches),
        Quantity::ConditionalBranches => Some(totals.conditional_branches),
        Quantity::Loads => Some(totals.loads),
        Quantity::Stores => Some(totals.stores),
        _ => None,
    }
}

pub struct Comparison {
    pub findings: Vec<Finding>,
    /// Of the first run under the engine, if all of it was counted.
    pub totals: Option<Totals>,
    pub notes: Vec<String>,
    /// Of the last run.
    pub ending: Ending,
}

/// Each event comes with its claim. With none available, the program runs only once.
pub fn compare(
    system: &dyn System,
    events: &[(Event, Quantity)],
    command: &[OsString],
    runs: usize,
) -> Result<Comparison, Failure> {
    let first = count_totals(command)?;
    let totals = first.totals.filter(|_| first.is_whole && first.interruption.is_none());
    let mut runner = Runner { system, command, ending: first.ending, is_stopped: totals.is_none() };
    let mut engine = Vec::from_iter(totals);
    let mut findings = Vec::new();
    for (event, claim) in events {
        let here = Scope { places: vec![Place::ThisThread], inherit: true, enable_on_exec: true };
        if let Err(obstacle) = open(system, vec![event.clone()], &here) {
            findings.push(Finding::unavailable(&event.name, Some(*claim), obstacle));
            continue;
        }
        // A second run shows how much the program itself varies.
        if engine.len() == 1 && !runner.is_stopped {
            let again = count_totals(command)?;
            runner.note(again.ending, !again.is_whole || again.interruption.is_some());
            engine.extend(again.totals);
        }
        let mut samples = Vec::new();
        for _ in 0..runs {
            samples.extend(runner.count(event)?);
        }
        let expected: Vec<u64> = engine.iter().filter_map(|totals| figure(*claim, totals)).collect();
        findings.push(match runner.is_stopped {
            true => Finding::new(&event.name, Some(*claim), Verdict::Inconclusive, STOPPED),
            false => weigh(&event.name, *claim, &expected, &samples),
        });
    }
    Ok(Comparison { findings, totals, notes: first.notes, ending: runner.ending })
}

const STOPPED: &str = "a run was interrupted, was not counted whole, or ended otherwise than the first";

struct Runner<'a> {
    system: &'a dyn System,
    command: &'a [OsString],
    ending: Ending,
    is_stopped: bool,
}

impl Runner<'_> {
    fn note(&mut self, ending: Ending, is_spoilt: bool) {
        self.is_stopped |= is_spoilt || ending != self.ending;
        self.ending = ending;
    }

    /// One native run. The event has it to itself, so that it need not share a counter.
    fn count(&mut self, event: &Event) -> Result<Option<Sample>, Failure> {
        if self.is_stopped {
            return Ok(None);
        }
        let held = Launch::new(&find_program(&self.command[0])?, self.command).hold()?;
        let scope = Scope { places: vec![Place::Thread(held.pid())], inherit: true, enable_on_exec: true };
        let set = open(self.system, vec![event.clone()], &scope).map_err(crate::Error::Program)?;
        let mut job = held.release()?;
        let ending = job.finish()?;
        self.note(ending, job.interruption().is_some());
        let used = job.usage();
        let (faults, cpu_ns) = (used.minor_faults + used.major_faults, (used.user + used.system).as_nanos() as u64);
        let [count] = whole_counts(&set, None);
        Ok(count.map(|count| Sample {
            turns: 1,
            count,
            interrupts: None,
            usage: Usage { faults, cpu_ns, ..Usage::default() },
        }))
    }
}

/// `engine` has the engine's count for each of its runs, of which there is at least one.
pub fn weigh(name: &str, claim: Quantity, engine: &[u64], samples: &[Sample]) -> Finding {
    let expected = engine[0] as f64;
    let runs: Vec<_> = samples.iter().map(|sample| sample.against(claim, Bounds::exactly(expected))).collect();
    let trial = |judgement| Trial { kernel: "the program", description: "a whole run", has_answer: true, judgement };
    let trials = Vec::from_iter(judge(&runs).map(trial));
    let (mut verdict, mut evidence) = conclude(claim, &trials);
    if let Some(Trial { judgement, .. }) = trials.first().filter(|_| verdict.is_failure()) {
        let wander = engine.iter().map(|count| count.abs_diff(engine[0])).max().unwrap_or(0) as f64;
        let leeway = LEEWAY_COUNTS + LEEWAY_SHARE * expected + 3.0 * wander;
        if (judgement.measured - expected).abs().max(judgement.spread) <= leeway && !judgement.is_stuck() {
            let (difference, counted) = (difference(judgement).unwrap_or_default(), number(judgement.measured));
            verdict = Verdict::Inconclusive;
            evidence =
                format!("{counted} ({difference}), which is as near as two runs of this program are known to be");
        }
    }
    Finding { trials, ..Finding::new(name, Some(claim), verdict, evidence.replace("`the program`", "the program")) }
}
