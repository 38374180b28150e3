//! `--function` and `--markers` count what the programs' headers work out, and never pass with nothing.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Count, Mode};
use crate::harness::process::Outcome;
use crate::harness::program::Program;
use crate::harness::trials;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let modes = [Mode::DEFAULT, Mode::GENERIC, Mode::PROFILE];
    let in_each_mode = |program: &Program| modes.map(|mode| program.trial(mode.name, move |p| counts_match(p, mode)));
    let mut trials: Vec<_> = Program::all_in("regions").iter().flat_map(in_each_mode).collect();
    trials.extend(trials![
        a_region_that_never_matched_is_an_error,
        a_go_function_is_refused,
        an_exception_ends_a_function
    ]);
    trials
}

fn run(program: &Program, mode: Mode, options: &str) -> (Count, Outcome) {
    let count = Count::new(mode).with_options(options.split(' '));
    let outcome = count.wrap(program.job()).run();
    (count, outcome)
}

fn counts_match(program: &Program, mode: Mode) {
    let (count, outcome) = run(program, mode, program.value("options").unwrap());
    let outcome = outcome.with_status(0);
    let report = count.report(&outcome);
    crate::exact::assert_sums_hold(program, &outcome, &report);
    for (name, sum) in program.values("calls").map(|line| line.split_once(' ').unwrap()) {
        let calls = report.functions.iter().find(|row| row.name == name).unwrap().calls;
        assert!(calls.is_none_or(|calls| calls == evaluate(sum, &[])), "{calls:?} calls of {name}");
    }
}

fn a_region_that_never_matched_is_an_error() {
    for (options, cause) in [
        ("--function insde", "no function is named insde"),
        ("--function inside --function insde", "no function is named insde"),
        ("--function handler", "never ran inside handler"),
        ("--markers", "never ran between marks"),
    ] {
        let program = Program::generated(
            "unreached.S",
            "#include \"asm.h\"\nfunction _start\nend _start\nfunction inside\nexit\nend inside\nfunction handler\nret\nend handler\n",
        );
        let outcome = run(&program, Mode::DEFAULT, options).1.with_status(125);
        assert!(outcome.to_string().contains(cause), "{outcome}");
    }
}

fn a_go_function_is_refused() {
    let outcome = run(&Program::at("tree/goroutines.go"), Mode::DEFAULT, "--function main.main").1.with_status(125);
    assert!(outcome.to_string().contains("report --function"), "{outcome}");
}

fn an_exception_ends_a_function() {
    let source = r#"
        volatile int sink;
        [[gnu::noipa]] void thrower(int value) { throw value; }
        [[gnu::noipa]] void after() { sink = 1; }
        int main() { for (int i = 0; i < 3; i++) try { thrower(i); } catch (int) { after(); } }"#;
    let (count, outcome) = run(&Program::generated("thrower.cpp", source), Mode::DEFAULT, "--function thrower");
    let report = count.report(&outcome.with_status(0));
    assert!(report.function("__cxa_throw") > 0 && report.function("thrower(int)") > 0);
    assert_eq!(["after()", "main", "__cxa_end_catch"].map(|name| report.function(name)), [0; 3]);
}
