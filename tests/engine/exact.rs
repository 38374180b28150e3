//! Assembly programs give the counts worked out in their headers.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Mode, Report, count};
use crate::harness::process::Outcome;
use crate::harness::program::Program;
use libtest_mimic::Trial;

const TOTALS: [&str; 5] = ["instructions", "branches", "conditional_branches", "loads", "stores"];

pub fn trials() -> Vec<Trial> {
    let programs = Program::all_in("exact");
    let in_each_mode =
        |program: &Program| Mode::ALL.map(|mode| program.trial(mode.name, move |p| counts_match(p, mode)));
    programs.iter().flat_map(in_each_mode).collect()
}

pub fn counts_match(program: &Program, mode: Mode) {
    program.job().run().with_status(program.status());
    let (outcome, report) = count(program.job(), mode, program.status());
    assert_header_holds(program, &outcome, &report);
}

pub fn assert_header_holds(program: &Program, outcome: &Outcome, report: &Report) {
    assert!(program.value("instructions").is_some(), "the header has no @instructions");
    assert_sums_hold(program, outcome, report);
}

/// A program whose count depends on the scheduler writes the deciding number, which its sums call `printed`.
pub fn assert_sums_hold(program: &Program, outcome: &Outcome, report: &Report) {
    let printed = outcome.stdout.as_slice().try_into().map(|bytes| ("printed", u64::from_le_bytes(bytes)));
    let work_out = |sum: &str| evaluate(sum, printed.ok().as_slice());
    assert!(report.unfollowed.is_empty(), "{:?}", report.unfollowed);

    for total in TOTALS {
        if let Some(sum) = program.value(total) {
            assert_eq!(report.totals[total], work_out(sum), "{total} = {sum}\n{outcome}");
        }
    }
    for (name, sum) in program.values("function").map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(report.function(name), work_out(sum), "function {name} = {sum}\n{outcome}");
    }

    let processes = report.processes.iter().map(|row| row.instructions).collect();
    let threads = report.threads.iter().map(|row| row.instructions).collect();
    for (key, mut found) in [("processes", processes), ("threads", threads)] as [(_, Vec<u64>); 2] {
        let rows = program.values(key).map(|line| line.split_once(" of ").expect("expected COUNT of SUM"));
        let mut expected: Vec<u64> = rows.flat_map(|(n, sum)| vec![work_out(sum); work_out(n) as usize]).collect();
        if !expected.is_empty() {
            expected.sort();
            found.sort();
            assert!(found == expected, "{key}: expected {:?}, found {:?}", tally(&expected), tally(&found));
        }
    }
}

fn tally(sorted: &[u64]) -> Vec<String> {
    sorted.chunk_by(|a, b| a == b).map(|run| format!("{} of {}", run.len(), run[0])).collect()
}
