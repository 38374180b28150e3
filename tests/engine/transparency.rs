//! Self-checking programs behave the same natively and under the engine, but for the engine's stated limits.

use crate::harness::count::{Count, Mode, count_like_native};
use crate::harness::program::Program;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![];
    for program in Program::all_in("transparent").iter().flat_map(Program::variants) {
        trials.extend(Mode::ALL.map(|mode| program.trial(mode.name, move |p| runs_like_native(p, mode))));
    }
    trials.extend(Program::all_in("refused").iter().map(|program| program.trial("default", ends_with_a_message)));
    let fuzzer = Program::at("driven/random_executables.c");
    trials.push(fuzzer.trial("default", |fuzzer| drop(count_like_native(&fuzzer.job(), Mode::DEFAULT, 0))));
    trials
}

pub fn runs_like_native(program: &Program, mode: Mode) {
    let report = count_like_native(&program.job(), mode, program.status());
    assert!(report.unfollowed.is_empty(), "some of it ran natively: {:?}", report.unfollowed);
}

fn ends_with_a_message(program: &Program) {
    program.job().succeed();
    let count = Count::new(Mode::DEFAULT);
    let outcome = count.wrap(program.job()).run().with_status(125);
    let cause = program.value("message").expect("the header has no @message");
    assert!(outcome.stderr.contains(cause), "expected a message with {cause:?}\n{outcome}");
}
