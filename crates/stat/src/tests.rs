//! Reports from hardware that this machine need not have.

use crate::cli::Options;
use crate::locale::Punctuation;
use crate::native::tabulate;
use crate::plan::Plan;
use crate::render::Printer;
use abacist_counters::fake::Machine;
use abacist_counters::{Catalog, CounterSet, Place, Reading, Scope};
use clap::Parser;
use rustix::io::Errno;
use std::time::Duration;

const SECOND: u64 = 1_000_000_000;

/// `values` gives each event's kind, code and count. Hardware events have a counter for `running_ns` of a second.
fn machine(values: &[(u32, u64, u64)], running_ns: u64) -> Machine {
    let values = values.to_vec();
    Machine::new(move |request| {
        let code = (request.attr.kind, request.attr.config[0]);
        let &(kind, _, value) =
            [(1, 9, 0)].iter().chain(&values).find(|it| (it.0, it.1) == code).ok_or(Errno::NOENT)?;
        Ok(Reading { value, enabled_ns: SECOND, running_ns: if kind == 1 { SECOND } else { running_ns } })
    })
}

/// The lines of the report on one two-second run on each machine, with single spaces, and then the notes.
fn report(arguments: &str, machines: &[Machine]) -> Vec<String> {
    let options = Options::parse_from(format!("stat {arguments} program").split_whitespace());
    let plan = Plan::new(&machines[0], &Catalog::new(&machines[0]), &options).unwrap();
    let run = |machine: &Machine| {
        let scope = Scope { places: vec![Place::ThisThread], inherit: true, enable_on_exec: true };
        let set = CounterSet::open(machine, &plan.groups, &scope).unwrap();
        tabulate(machine, &plan, &set, &set.counts(&set.snapshot(), None, !options.no_scale), Duration::from_secs(2))
    };
    let tables: Vec<_> = machines.iter().map(run).collect();
    let text = Printer::new(&plan, Punctuation::default()).unwrap().report(&tables);
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.chain(tables[0].notes.clone()).collect()
}

fn assert_has(lines: &[String], expected: &[&str]) {
    for line in expected {
        assert!(lines.contains(&line.to_string()), "{line} is not in {lines:#?}");
    }
}

#[test]
fn metrics_are_the_ratios_that_perf_defines() {
    let hardware = [(0, 0, 3 * SECOND), (0, 1, 6 * SECOND), (0, 4, 8_000_000), (0, 5, 200_000), (0, 8, 3 * SECOND / 2)];
    let others = [(1, 1, SECOND), (1, 2, 1500), (3, 0, 400), (3, 0x1_0000, 50)];
    let lines = report("-d", &[machine(&[&hardware[..], &others].concat(), SECOND)]);
    assert_has(
        &lines,
        &[
            "1000.00 msec task-clock # 0.500 CPUs utilized",
            "1500 page-faults # 1.500 K/sec",
            "3000000000 cycles # 3.000 GHz",
            "1500000000 stalled-cycles-backend # 50.00% backend cycles idle",
            "6000000000 instructions # 2.00 insn per cycle",
            "# 0.25 stalled cycles per insn",
            "8000000 branches # 8.000 M/sec",
            "200000 branch-misses # 2.50% of all branches",
            "50 L1-dcache-load-misses # 12.50% of all L1-dcache accesses",
            "<not supported> LLC-loads",
        ],
    );
    assert!(!lines.iter().any(|line| line.contains("frontend") || line.contains("--exact")), "{lines:#?}");
}

#[test]
fn counts_of_different_levels_make_no_metric() {
    let lines = report("-x, -e cycles,instructions:u", &[machine(&[(0, 0, 10), (0, 1, 20)], SECOND)]);
    assert_has(&lines, &["20,,instructions:u,1000000000,100.00,,"]);
}

#[test]
fn a_multiplexed_count_is_marked_in_every_format() {
    let quarter = || [machine(&[(0, 0, 100)], SECOND / 4)];
    assert_has(&report("-e cycles", &quarter()), &["400 cycles (25.00%)"]);
    assert_has(&report("-e cycles --no-scale", &quarter()), &["100 cycles (25.00%)"]);
    assert_has(&report("-e cycles -x,", &quarter()), &["400,,cycles,250000000,25.00,,"]);
    assert!(report("-e cycles -j", &quarter())[0].contains(r#""pcnt-running" : 25.00"#));
    assert_has(&report("-e cycles", &[machine(&[(0, 0, 0)], 0)]), &["<not counted> cycles (0.00%)"]);
}

#[test]
fn the_spread_is_the_standard_error_and_skips_runs_without_a_counter() {
    // The deviation of 90 and 110 is 10√2, so the error of their mean is 10.
    let runs = [machine(&[(0, 0, 90)], SECOND), machine(&[(0, 0, 110)], SECOND), machine(&[(0, 0, 0)], 0)];
    assert_has(&report("-r2 -e cycles", &runs[..2]), &["100 cycles ( +- 10.00% )"]);
    assert_has(&report("-r3 -e cycles", &runs), &["100 cycles ( +- 10.00% ) (66.67%)"]);
}

#[test]
fn missing_or_dead_hardware_is_said_once_and_gives_no_cycles() {
    for values in [&[(1, 1, SECOND)][..], &[(1, 1, SECOND), (0, 0, 0), (0, 1, 0)]] {
        let lines = report("", &[machine(values, SECOND)]);
        assert_has(&lines, &["<not supported> cycles", "<not supported> instructions"]);
        assert_eq!(lines.iter().filter(|line| line.contains("--exact")).count(), 1, "{lines:#?}");
    }
}

#[test]
fn digits_are_grouped_as_the_locale_says() {
    let german = Punctuation { thousands: ".".into(), decimal: ",".into() };
    assert_eq!([german.grouped(1234567.891, 2), german.grouped(123456.0, 0)], ["1.234.567,89", "123.456"]);
}
