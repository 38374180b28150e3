//! Static C programs give the count that single-stepping them gives.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Mode, count};
use crate::harness::process::Outcome;
use crate::harness::program::{Program, source_path, trace};
use libtest_mimic::Trial;

/// A step costs microseconds, so the oracle itself is checked only against the short assembly programs.
const MOST_STEPS: u64 = 20_000;

/// Built so that they run the same instructions every time.
pub fn programs() -> Vec<Program> {
    let fixed_start = source_path("include/fixed_start.S");
    let flags = ["-static", "-Wl,-e,fixed_start", fixed_start.to_str().unwrap()];
    Program::all_in("stepped").into_iter().map(|program| program.with_flags(flags)).collect()
}

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![];
    for program in programs() {
        trials.push(program.trial("all_modes", engine_agrees_with_oracle));
    }
    for program in Program::all_in("exact") {
        let single = program.value("threads").or(program.value("processes")).is_none();
        let sum = program.value("instructions").filter(|sum| single && !sum.contains("printed"));
        if let Some(expected) = sum.map(|sum| evaluate(sum, &[])).filter(|&expected| expected <= MOST_STEPS) {
            trials.push(program.trial("oracle", move |program| assert_eq!(single_step(program).1, expected)));
        }
    }
    trials
}

fn engine_agrees_with_oracle(program: &Program) {
    let (stepped, steps) = single_step(program);
    for mode in Mode::ALL {
        let (counted, report) = count(program.job(), mode, program.status());
        counted.assert_same_as(&stepped);
        assert_eq!(report.instructions(), steps, "in mode {}\n{counted}", mode.name);
    }
}

pub fn single_step(program: &Program) -> (Outcome, u64) {
    trace("tools/single_step.c", program.job(), program.status())
}
