//! `abacist clocks`. Python's `time` module is the oracle for what the kernel claims.

use crate::harness::Scratch;
use serde_json::Value;

pub fn clock<'a>(document: &'a Value, name: &str) -> &'a Value {
    document["clocks"].as_array().unwrap().iter().find(|clock| clock["name"] == name).expect(name)
}

#[test]
fn it_tells_the_coarse_clocks_from_the_fine_ones() {
    let scratch = Scratch::new();
    let text = scratch.ok("abacist clocks --json out").stdout;
    let document = scratch.json("out");
    let coarse = ["CLOCK_MONOTONIC_COARSE", "CLOCK_REALTIME_COARSE", "time", "times"];
    let fine = ["CLOCK_MONOTONIC", "CLOCK_MONOTONIC_RAW", "CLOCK_REALTIME", "gettimeofday", "abacist_meter::Timer"];
    for name in coarse.into_iter().chain(fine) {
        let line = text.lines().find(|line| line.starts_with(&format!("  {name}  "))).expect(name);
        assert_eq!(clock(&document, name)["coarse"], coarse.contains(&name), "{text}");
        assert_eq!(line.ends_with("coarse"), coarse.contains(&name), "{text}");
        assert!(clock(&document, name)["read_ns"].is_f64());
    }
    assert!(clock(&document, "time")["step_ns"].as_f64().unwrap() >= 1e9);
    assert!(clock(&document, "CLOCK_THREAD_CPUTIME_ID")["backward_across_cpus"].is_null());

    let tick = scratch.ok("/usr/bin/python3 -c 'import time; print(round(time.clock_getres(6) * 1e9))'").stdout;
    assert_eq!(clock(&document, "CLOCK_MONOTONIC_COARSE")["resolution_ns"].as_f64(), tick.trim().parse().ok());
    for job in ["short_intervals", "long_intervals", "cpu_time"] {
        let chosen = document["recommended"][job]["clock"].as_str().expect(&text);
        assert!(clock(&document, chosen)["backward"] == 0 && text.contains(&format!(": {chosen}\n")), "{text}");
    }
}

#[test]
fn what_a_sandbox_denies_is_absent_and_explained() {
    let scratch = Scratch::new();
    scratch.build("deny.c", "");
    let one_cpu = "taskset -c $(taskset -pc $$ | sed 's/.*[ ,-]//')";
    let document: Value =
        serde_json::from_str(&scratch.ok(&format!("{one_cpu} ./deny perf abacist clocks --json -")).stdout).unwrap();
    let missing = document["unavailable"].as_array().unwrap().iter().find(|clock| clock["name"] == "perf task-clock");
    assert!(missing.unwrap()["cause"].as_str().unwrap().contains("seccomp"));
    assert!(clock(&document, "CLOCK_MONOTONIC")["backward_across_cpus"].is_null());
}
