//! `abacist mix` gives the figures that programs' headers work out.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Count, Mode, abacist, count};
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::{host_has, trial, trials};
use libtest_mimic::Trial;
use serde_json::Value;

const BY_INSTRUCTION: [&str; 5] = ["mnemonics", "extensions", "categories", "vector_widths", "lengths"];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![sums_to_the_count, recordings_keep_the_mix, a_masked_instruction_may_be_illegal];
    let kernels = Program::all_in("mix").into_iter().filter(|program| program.value("json").is_some());
    trials.extend(kernels.map(|program| program.trial("mix", header_holds)));
    trials.push(Program::at("interrupted/tallies.S").trial("mix", signals_change_no_tally));
    let builds = [("scalar", "-fno-tree-vectorize"), ("avx2", "-march=x86-64-v3"), ("avx512vl", "-march=x86-64-v4")];
    trials.extend(builds.map(|(extension, flag)| {
        let runs_here = extension == "scalar" || host_has(extension);
        trial(format!("mix::products::{extension}"), move || products_have_their_flops(flag))
            .with_ignored_flag(!runs_here)
    }));
    trials
}

/// Also checks what holds for every mix.
fn mix(job: Job) -> Value {
    let run = Count::new(Mode::MIX);
    let outcome = run.wrap(job).succeed();
    run.report(&outcome);
    let report: Value = run.json(&outcome);
    let parts = ["functions", "threads", "blocks"].into_iter().flat_map(|key| report[key].as_array().unwrap());
    for (part, total) in parts.map(|part| (part, part)).chain([(&report, &report["totals"])]) {
        for key in BY_INSTRUCTION {
            let sum: u64 = part[key].as_object().unwrap().values().map(|count| count.as_u64().unwrap()).sum();
            assert_eq!(total["instructions"], sum, "{key} of {part}");
        }
    }
    report
}

fn header_holds(program: &Program) {
    let report = mix(program.job());
    assert_eq!(report["totals"]["instructions"], evaluate(program.value("instructions").unwrap(), &[]));
    for (path, sum) in program.values("json").map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(report.pointer(&format!("/{path}")), Some(&evaluate(sum, &[]).into()), "{path} = {sum}");
    }
}

fn signals_change_no_tally(program: &Program) {
    let (report, rounds) = crate::interrupted::states_are_native(program, Mode::MIX);
    for (name, sum) in program.values("tallied").map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(report["totals"][name], rounds * evaluate(sum, &[]), "{name}");
    }
}

fn sums_to_the_count() {
    for program in ["exact/fork_and_exec.S", "exact/rewrite_function.S", "exact/mid_instruction.S"].map(Program::at) {
        assert_eq!(
            mix(program.job())["totals"]["instructions"],
            count(program.job(), Mode::DEFAULT, 0).1.instructions()
        );
    }
}

fn products_have_their_flops(flag: &str) {
    const EACH: u64 = 2 * 64 * 64 * 64;
    let report = mix(Program::at("mix/products.c").with_flags([flag]).job());
    assert_eq!(
        (&report["functions"][0]["name"], &report["functions"][0]["flops"]),
        (&"multiply".into(), &(6 * EACH).into())
    );
    let threads = report["threads"].as_array().unwrap().iter().map(|thread| thread["single_flops"].as_u64().unwrap());
    assert_eq!(threads.collect::<Vec<_>>(), [0, EACH, 2 * EACH, 3 * EACH]);
}

fn a_masked_instruction_may_be_illegal() {
    let report = mix(Program::at("mix/maybe_illegal.S").job());
    assert_eq!(report["mnemonics"]["vaddps"].as_u64(), host_has("avx512f").then_some(1));
}

fn recordings_keep_the_mix() {
    let scratch = Scratch::new();
    let abacist = || Job::new(abacist()).directory(scratch.path());
    let strings = || Program::at("mix/strings.S").job().directory(scratch.path());
    let shown = strings().under(&abacist().args(["mix", "-o", "mix.out", "--json", "-"])).succeed();
    assert_eq!(abacist().args(["report", "--format", "mix", "mix.out"]).succeed().text(), shown.stderr);
    assert_eq!(abacist().args(["report", "--format", "json", "mix.out"]).succeed().text(), shown.text());
    assert!(shown.stderr.contains(" 74  bytes written\n"), "{shown}");

    // It has no tallies, so it must not claim to know the bytes.
    strings().under(&abacist().args(["count", "-o", "count.out"])).succeed();
    let counted = abacist().args(["report", "--format", "mix", "count.out"]).succeed().text();
    assert!(counted.contains("unknown  bytes written\n") && counted.contains(" 0  FLOPs\n"), "{counted}");
}
