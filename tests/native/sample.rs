//! `abacist sample`, on programs whose use of CPU time is fixed by the kernel's own clock.

use crate::harness::{Scratch, on_one_cpu};
use serde_json::Value;

/// With perf events, and with them denied.
const METHODS: [(&str, &str); 2] = [("abacist sample", "perf events"), ("./deny perf abacist sample", "ptrace")];

fn with_program(source: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.build("deny.c", "");
    scratch.build(source, flags);
    scratch
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// A function's figure under `key`, or 0 if it was never seen.
fn figure(json: &Value, function: &str, key: &str) -> f64 {
    json["functions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["name"] == function)
        .map(|row| number(&row[key]))
        .sum()
}

fn incomplete_share(json: &Value) -> f64 {
    number(&json["totals"]["incomplete_stacks"]) / number(&json["totals"]["samples"])
}

/// On one CPU, other work cannot hold the sampler back while the program runs on. Should it fall behind all the
/// same, it says so, and the run is made again.
fn sample(scratch: &Scratch, line: &str) -> Value {
    let complete = (0..5).find(|_| !scratch.ok(&on_one_cpu(line)).stderr.contains("were lost"));
    assert!(complete.is_some(), "{line} always loses samples");
    scratch.json("out")
}

#[test]
fn shares_are_right_by_either_method() {
    let scratch = with_program("shares.c", "");
    for (tool, method) in METHODS {
        let json = sample(&scratch, &format!("{tool} --json out ./shares"));
        let total = number(&json["totals"]["samples"]);
        assert!((900.0..1100.0).contains(&total) && json["runs"][0]["conditions"]["method"] == method, "{json:#}");
        for (function, expected) in [("seventy", 70.0), ("twenty", 20.0), ("ten", 10.0)] {
            let share = 100.0 * figure(&json, function, "inclusive_samples") / total;
            assert!((share - expected).abs() <= 2.0, "{method}: {function} has {share}%");
        }
    }
    assert!(scratch.path("abacist.out.old").exists());
    assert!(scratch.ok("abacist report --format gprof").stdout.contains("seconds"));
}

fn assert_deep_stacks_are_whole(source: &str, flags: &str, prefix: &str) {
    let scratch = with_program(source, flags);
    for (tool, method) in METHODS {
        let json = sample(&scratch, &format!("{tool} --json out ./deep"));
        assert!(incomplete_share(&json) <= 0.01, "{method}: {}", json["totals"]);
        let folded = scratch.ok("abacist report --format folded --all").stdout;
        let [leaf, descend] = ["leaf", "descend"].map(|name| format!("{prefix}{name}"));
        let stacks = folded.lines().filter(|line| !line.contains("[incomplete"));
        let stacks: Vec<Vec<&str>> = stacks.map(|line| line.split([';', ' ']).collect()).collect();
        let mut depths = stacks.iter().filter(|stack| stack.contains(&&*leaf)).peekable();
        assert!(depths.peek().is_some(), "{method}: {folded}");
        assert!(depths.all(|stack| stack.iter().filter(|frame| **frame == descend).count() == 500), "{method}");
    }
}

#[test]
fn stacks_are_whole_in_c_through_signal_handlers() {
    assert_deep_stacks_are_whole("deep.c", "-DFRAME=112 -fomit-frame-pointer", "");
    assert_deep_stacks_are_whole("deep.c", "-DFRAME=32 -static", "");
}

#[test]
fn stacks_are_whole_in_cpp() {
    assert_deep_stacks_are_whole("deep.cpp", "", "");
}

#[test]
fn stacks_are_whole_in_rust() {
    assert_deep_stacks_are_whole("deep.rs", "--edition 2024", "");
}

#[test]
fn stacks_are_whole_in_stripped_go() {
    assert_deep_stacks_are_whole("deep.go", "-ldflags=-s", "main.");
}

#[test]
fn a_stack_too_large_to_copy_is_reported_as_incomplete() {
    let scratch = with_program("deep.c", "-DFRAME=4096");
    let ran = scratch.ok(&on_one_cpu("abacist sample --json out ./deep"));
    assert!(incomplete_share(&scratch.json("out")) > 0.9 && ran.stderr.contains("Incomplete stacks: "), "{ran:?}");
    assert!(incomplete_share(&sample(&scratch, "abacist sample --method ptrace --json out ./deep")) < 0.05);
}

fn with_family() -> Scratch {
    let scratch = with_program("family.c", "-DLIBRARY -shared -fPIC");
    scratch.ok("mv family library.so");
    scratch.build("family.c", "");
    scratch
}

fn assert_whole_family(json: &Value) {
    for (function, expected) in [("in_thread", 800.0), ("in_child", 200.0), ("in_library", 200.0)] {
        let samples = figure(json, function, "inclusive_samples");
        assert!((samples / expected - 1.0).abs() < 0.15, "{function} has {samples}: {}", json["runs"]);
    }
    let threads = json["threads"].as_array().unwrap().iter();
    assert_eq!(threads.filter(|thread| (170.0..230.0).contains(&number(&thread["samples"]))).count(), 6, "{json:#}");
}

#[test]
fn threads_children_and_libraries_have_their_own_shares() {
    let scratch = with_family();
    for (tool, _) in METHODS {
        assert_whole_family(&sample(&scratch, &format!("{tool} --json out sh -c './family; true'")));
    }
    // On several CPUs, a thread's samples and the mappings that they need come through different rings.
    let report = scratch.ok("abacist sample --json out ./family").stderr;
    let is_seen = |function| figure(&scratch.json("out"), function, "inclusive_samples") > 0.0;
    assert!(report.contains("were lost") || ["in_thread", "in_child", "in_library"].into_iter().all(is_seen));
}

#[test]
fn a_running_process_is_followed_and_left_unharmed() {
    let scratch = with_family();
    scratch.ok("mkfifo go ready done");
    for (tool, _) in METHODS {
        let start = "(./family wait <>go >ready; echo $? >done) & read line <ready";
        let line = format!("{start}; {tool} --json out -p $! sh -c 'echo >go; read status <done; exit $status'");
        assert_whole_family(&sample(&scratch, &line));
    }
}

#[test]
fn a_signal_ends_the_sampling_of_a_running_process_but_not_the_process() {
    let scratch = with_program("shares.c", "");
    for (tool, _) in METHODS {
        let is_sampling = "until grep -q '^Threads:.[2-9]' /proc/$!/status; do sleep 0.01; done";
        let ran = scratch.ok(&format!(
            "sleep 99 & target=$!; {tool} -p $target & {is_sampling}; kill $!; wait $!; echo $?; \
             grep TracerPid /proc/$target/status; kill $target"
        ));
        assert_eq!(ran.stdout, "0\nTracerPid:\t0\n");
    }
}

#[test]
fn wall_time_includes_waiting() {
    for flags in ["", "-O0"] {
        let scratch = with_program("waits.c", flags);
        let json = sample(&scratch, "abacist sample --wall --json out ./waits");
        // Other work on the machine lengthens any of these, and a late tick moves time from one to another.
        for function in ["sleeps", "polls"] {
            assert!(figure(&json, function, "inclusive_waiting_samples") > 100.0, "{function}: {json:#}");
        }
        assert!(figure(&json, "works", "inclusive_samples") > 50.0 && incomplete_share(&json) < 0.1, "{json:#}");
        assert_eq!(figure(&json, "works", "waiting_samples"), 0.0);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn ptrace_cuts_no_system_call_short() {
    let scratch = with_program("undisturbed.c", "");
    for tool in ["", "abacist sample --method ptrace -F 5000", "abacist sample --wall -F 5000"] {
        assert_eq!(scratch.sh(&format!("{tool} ./undisturbed")).status, 0, "{tool}");
    }
}

#[test]
fn the_program_keeps_its_streams_signals_and_status() {
    let scratch = with_program("shares.c", "");
    for (tool, _) in METHODS {
        let ran =
            scratch.sh(&format!("echo in | {tool} sh -c 'trap \"echo caught\" USR1; cat; kill -USR1 $$; exit 3'"));
        assert_eq!((ran.status, &*ran.stdout), (3, "in\ncaught\n"));
        assert_eq!(scratch.sh(&format!("{tool} sh -c 'kill -KILL $$'")).status, 137);
        assert_eq!(scratch.sh(&format!("{tool} /etc/passwd")).status, 126);
        assert_eq!(scratch.sh(&format!("{tool} -o missing/out touch ran")).status, 125);
        let stopped = "until grep -q ') T' /proc/$!/stat; do sleep 0.01; done";
        let ran = scratch
            .ok(&format!("{tool} sh -c 'kill -STOP $$; echo second' & {stopped}; echo first; kill -CONT $!; wait $!"));
        assert_eq!(ran.stdout, "first\nsecond\n");
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_user_without_privileges_gets_samples_or_cause_and_cure() {
    let scratch = with_program("deep.c", "-DFRAME=32");
    for prefix in ["", "ulimit -l 0;", "./deny perf"] {
        let ran = scratch.unprivileged(&on_one_cpu(&format!("{prefix} abacist sample --json out ./deep")));
        assert!(ran.status == 0 && figure(&scratch.json("out"), "leaf", "samples") > 0.0, "{ran:?}");
        assert!(ran.stderr.contains("Sampled by "), "{ran:?}");
    }
    let ran = scratch.unprivileged("./deny perf,ptrace abacist sample touch ran");
    assert!(
        ran.status == 125 && ran.stderr.matches("seccomp").count() == 2 && ran.stderr.contains("help: "),
        "{ran:?}"
    );
    assert!(!scratch.path("ran").exists());
}
