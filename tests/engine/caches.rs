//! The cache and branch models give the figures that can be worked out by hand, and Cachegrind's.

use crate::harness::count::{Count, Mode, abacist};
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trials;
use libtest_mimic::Trial;
use serde_json::Value;
use std::collections::HashMap;

/// Ours and Cachegrind's.
const MISSES: [(&str, &str); 6] = [
    ("i1_misses", "I1mr"),
    ("d1_read_misses", "D1mr"),
    ("d1_write_misses", "D1mw"),
    ("ll_instruction_misses", "ILmr"),
    ("ll_read_misses", "DLmr"),
    ("ll_write_misses", "DLmw"),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![
        costs_go_to_their_functions_and_contexts,
        the_caches_run_on_outside_a_region,
        a_bad_geometry_is_refused
    ];
    for kernel in Program::at("caches/kernels.c").variants() {
        trials.push(
            kernel.trial("cachegrind", |kernel| {
                agrees_with_cachegrind(kernel, ["32768,8,64", "32768,8,64", "131072,4,64"])
            }),
        );
        trials.push(kernel.trial("filter", the_filter_loses_nothing));
    }
    // Its indirect jumps into generated code have the longest events.
    let far = Program::at("exact/far_operands.S");
    trials.push(far.trial("longest_events", |far| crate::exact::counts_match(far, Mode::CRAMPED_MODELS)));
    let chase = Program::at("caches/kernels.c").with_flags(["-DCHASE"]);
    trials.push(
        chase.trial("odd_caches", |kernel| agrees_with_cachegrind(kernel, ["4096,2,32", "6144,3,32", "65536,1,128"])),
    );
    trials.extend(Program::all_in("footprint").iter().map(|program| program.trial("filter", the_filter_loses_nothing)));
    trials
}

fn model(program: &Program, options: &[&str]) -> (Count, Value) {
    let run = Count::new(Mode::MODELS).with_options(options.iter().copied());
    let report = run.json(&run.wrap(program.job()).run().with_status(program.status()));
    (run, report)
}

fn function(report: &Value, name: &str, key: &str) -> u64 {
    let mut rows = report["functions"].as_array().unwrap().iter();
    rows.find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name}"))[key].as_u64().unwrap()
}

fn costs_go_to_their_functions_and_contexts() {
    let (run, report) = model(&Program::at("caches/known.S"), &[]);
    for (name, key, expected) in [
        ("fits", "d1_read_misses", 256),
        ("fits", "ll_read_misses", 256),
        ("overflows", "d1_write_misses", 10 * 1024),
        ("overflows", "ll_write_misses", 1024),
        ("overflows", "d1_read_misses", 1),
        ("conflicts", "d1_read_misses", 8 + (9 * 100 - 8)),
        ("inner", "inclusive_d1_read_misses", 9 * 100 - 8),
        ("outer", "inclusive_ll_read_misses", 9),
        ("guesses", "indirect_predictions", 2000),
        ("guesses", "indirect_mispredictions", 1 + 1000),
        // The history is new in each of the first 8 rounds, the last of which needs a second. Then comes the exit.
        ("guesses", "conditional_mispredictions", 8 + 1 + 1),
    ] {
        assert_eq!(function(&report, name, key), expected, "{key} of {name}");
    }
    let metrics = report["metrics"].as_array().unwrap();
    assert!(metrics.iter().all(|metric| (metric["kind"] == "modelled")
        == (metric["name"].as_str().unwrap().contains("_misses")
            || metric["name"].as_str().unwrap().contains("predictions"))));

    let view = |format| {
        let report = Job::new(abacist()).args(["report", "--metric", "d1_read_misses", "--format", format]);
        report.arg(run.recording_path()).succeed().text().to_owned()
    };
    assert!(view("folded").contains("_start;outer;conflicts 8\n"));
    assert!(view("asm").lines().any(|line| line.trim_start().starts_with("900 ") && line.contains("mov")));
    assert!(view("callgrind").contains("events: D1mr Ir I1mr D1mw ILmr DLmr DLmw Bcm Bi Bim\n"));
}

fn the_caches_run_on_outside_a_region() {
    let (_, report) = model(&Program::at("caches/known.S"), &["--function", "inner"]);
    assert_eq!(
        ["d1_read_misses", "ll_read_misses"].map(|key| report["totals"][key].as_u64()),
        [Some(9 * 100 - 8), Some(1)]
    );
}

fn a_bad_geometry_is_refused() {
    let outcome = Job::new(abacist()).args(["profile", "--cache", "--d1", "1000,8,64", "true"]).run().with_status(125);
    assert!(outcome.stderr.contains("whole number of sets"), "{outcome}");
}

fn the_filter_loses_nothing(program: &Program) {
    let [filtered, whole] = [&[][..], &["--unfiltered"]].map(|options| model(program, options).1["functions"].take());
    assert_eq!(filtered, whole);
}

fn agrees_with_cachegrind(program: &Program, [i1, d1, ll]: [&str; 3]) {
    let directory = Scratch::for_any_user();
    let cachegrind = Job::new("valgrind").args(["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=out"]);
    let cachegrind = cachegrind.args([format!("--I1={i1}"), format!("--D1={d1}"), format!("--LL={ll}")]);
    program.job().under(&cachegrind).directory(directory.path()).succeed();
    let text = std::fs::read_to_string(directory.join("out")).unwrap();
    let words = |key| text.lines().find_map(|line| line.strip_prefix(key)).unwrap().split_whitespace();
    let theirs: HashMap<_, u64> = words("events:").zip(words("summary:").map(|word| word.parse().unwrap())).collect();

    let (_, report) = model(program, &["--i1", i1, "--d1", d1, "--ll", ll]);
    for (key, event) in MISSES {
        let (ours, theirs) = (report["totals"][key].as_u64().unwrap(), theirs[event]);
        assert!(ours.abs_diff(theirs) <= theirs / 100, "{key}: {ours}, and Cachegrind has {theirs}");
    }
}
