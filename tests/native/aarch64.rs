//! The AArch64 build, on Linux's own driver for the PMU that QEMU emulates. One boot runs all of `aarch64/run.sh`.
//!
//! QEMU's clock advances by one nanosecond for each instruction, so even times do not depend on this machine's load.

use crate::harness::{Ran, Scratch};
use crate::verify::event;
use serde_json::Value;
use std::process::Command;

struct Machine(Scratch);

impl Machine {
    fn boot() -> Self {
        let (scratch, root) = (Scratch::new(), env!("CARGO_MANIFEST_DIR"));
        scratch.ok(&format!("cp '{root}'/tests/native/aarch64/* ."));
        assert!(Command::new(format!("{root}/scripts/aarch64")).arg(scratch.path(".")).status().unwrap().success());
        Self(scratch)
    }

    fn ended(&self, step: &str, status: i32) -> Ran {
        let read = |part| self.0.read(&format!("out/{step}.{part}"));
        let ran =
            Ran { status: read("status").trim().parse().unwrap(), stdout: read("stdout"), stderr: read("stderr") };
        assert_eq!(ran.status, status, "{step}: {ran:?}");
        ran
    }

    fn json(&self, step: &str) -> Value {
        serde_json::from_str(&self.ended(step, 0).stdout).unwrap()
    }
}

#[test]
#[ignore = "it builds abacist again; scripts/test-aarch64 runs it"]
fn commands_work_on_an_emulated_machine() {
    let machine = Machine::boot();
    stat_counts_a_loop(&machine);
    verify_tells_sound_counters_from_stuck_ones(&machine);
    samples_find_the_hot_function(&machine);
    time_and_doctor_work(&machine);
    clocks_tells_coarse_from_fine(&machine);
    for command in ["count", "profile", "mix", "isa", "trace", "transitions", "sde", "stat", "verify"] {
        let message = machine.ended(&format!("engine-{command}"), 125).stderr;
        assert!(message.contains("needs an x86-64 processor"), "{command}: {message}");
    }
}

fn stat_counts_a_loop(machine: &Machine) {
    let rows = machine.ended("stat", 0).stderr;
    let counts: Vec<u64> = rows.lines().map(|row| row.split(',').next().unwrap().parse().unwrap()).collect();
    assert_eq!(counts, [2 + 2 * 1_000_000 + 3; 2], "{rows}");
}

fn verify_tells_sound_counters_from_stuck_ones(machine: &Machine) {
    let (text, found) = (machine.ended("verify", 0).stdout, machine.0.json("out/verify.json"));
    println!("{text}");
    let verdict = |name| event(&found, name)["verdict"].as_str().unwrap();
    assert!(verdict("instructions").starts_with("exact"), "{text}");
    assert_eq!(["cycles", "page-faults", "context-switches"].map(verdict), ["exact"; 3], "{text}");
    assert_eq!(["stalled-cycles-frontend", "stalled-cycles-backend"].map(verdict), ["broken"; 2], "{text}");
    assert_eq!(["branches", "cache-misses"].map(verdict), ["unavailable"; 2], "{text}");
    // Arm's event 8 is retired instructions.
    assert_eq!(event(&machine.json("raw"), "r8")["tracks"], "instructions");

    let report = machine.ended("marked", 0).stderr;
    let marked: Vec<_> = report.lines().filter(|line| line.ends_with("(verify: broken)")).collect();
    assert!(marked.len() == 2 && marked.iter().all(|line| line.contains("stalled-cycles")), "{report}");
}

fn samples_find_the_hot_function(machine: &Machine) {
    for step in ["sample", "ptrace"] {
        let profile = machine.json(step);
        let (hottest, total) = (&profile["functions"][0], profile["totals"]["samples"].as_f64().unwrap());
        let share = hottest["samples"].as_f64().unwrap() / total;
        assert!(hottest["name"] == "hot" && (share - 10.0 / 11.0).abs() < 0.05, "{step}: {profile}");
    }
    let stacks = machine.ended("report", 0).stdout;
    assert!(
        stacks.lines().any(|stack| stack.contains(";__libc_start_main;") && stack.contains("::main;hot ")),
        "{stacks}"
    );

    // The second run is twice as long.
    let change: Value = serde_json::from_str(&machine.ended("diff", 1).stdout).unwrap();
    let growth = change["totals"]["samples"]["percent"].as_f64().unwrap();
    assert!(change["functions"][0]["name"] == "hot" && (growth - 100.0).abs() < 15.0, "{change}");
}

fn time_and_doctor_work(machine: &Machine) {
    let report = machine.ended("time", 3).stderr;
    let figures: Vec<f64> = report.lines().last().unwrap().split(' ').map(|figure| figure.parse().unwrap()).collect();
    // 110 million instructions.
    assert!(figures[0] == 3.0 && figures[1] > 0.0 && (figures[2] - 0.11).abs() < 0.025, "{report}");

    let checks = machine.json("doctor");
    let works =
        |name| &checks["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()["works"];
    assert_eq!(["engine", "hardware counters", "sampling by perf"].map(works), [false, true, true]);
}

fn clocks_tells_coarse_from_fine(machine: &Machine) {
    let found = machine.json("clocks");
    for (name, is_coarse) in [("CLOCK_MONOTONIC_COARSE", true), ("CLOCK_MONOTONIC", false), ("cntvct_el0", false)] {
        let clock = crate::clocks::clock(&found, name);
        assert!(clock["coarse"] == is_coarse && clock["backward"] == 0, "{clock}");
    }
}
