//! `abacist isa` fails on exactly the instructions that ran and that the processor lacks.

use crate::harness::count::abacist;
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::{host_has, trials};
use libtest_mimic::Trial;
use serde_json::{Value, json};

pub fn trials() -> Vec<Trial> {
    let (hints, unguarded) = (Program::at("isa/hints.S"), Program::at("isa/unguarded.c"));
    let mut trials =
        trials![libraries_that_dispatch_pass, what_this_processor_lacks_is_judged_too, an_unknown_extension_is_refused];
    trials.push(hints.trial("pass", hints_and_guarded_code_pass));
    trials.push(hints.trial("required", only_code_that_ran_meets_a_requirement));
    trials.push(unguarded.trial("fails", violations_are_named_in_children_and_generated_code));
    trials
}

fn isa(options: &str, job: Job, status: i32) -> (Value, String) {
    let isa = Job::new(abacist()).args(["isa", "--json", "-"]).args(options.split(' ')).arg("--");
    let outcome = job.under(&isa).run().with_status(status);
    (serde_json::from_slice(&outcome.stdout).unwrap(), outcome.stderr)
}

fn hints_and_guarded_code_pass(program: &Program) {
    let (report, _) = isa("--cpu nehalem", program.job(), 7);
    assert_eq!((&report["violations"], &report["lowest_level"]), (&json!([]), &json!("x86-64-v1")));
}

fn only_code_that_ran_meets_a_requirement(program: &Program) {
    let (report, _) = isa("--require avx2", program.job(), 7);
    assert_eq!(report["requirements"], json!([{"extension": "avx2", "count": 1}]));
    let (report, text) = isa("--require AVX2,fma", program.job(), 1);
    assert_eq!(report["requirements"][1], json!({"extension": "fma", "count": 0}));
    assert!(text.contains("FAIL: no fma instruction ran."), "{text}");
    let text = isa("--require avx512f", program.job(), 1).1;
    assert_eq!(text.contains("This machine lacks that extension."), !host_has("avx512f"), "{text}");
    isa("--require avx2 --cpu x86-64-v2", program.job(), 1);
}

fn violations_are_named_in_children_and_generated_code(program: &Program) {
    let (report, text) = isa("--cpu x86-64-v2", program.job(), 1);
    let violations = report["violations"].as_array().unwrap().iter();
    let mut found: Vec<_> = violations
        .map(|it| json!([it["mnemonic"], it["extension"], it["function"], it["count"], it["line"]]))
        .collect();
    found.sort_by_key(Value::to_string);
    let expected = json!([
        ["lzcnt", "LZCNT", "main", 1, 14],
        ["pdep", "BMI2", "[jit]", 1, null],
        ["vpaddd", "AVX2", "in_child", 3, 10],
    ]);
    assert_eq!(json!(found), expected);
    assert!(text.contains("in in_child at unguarded.c:10\n"), "{text}");
    assert_eq!(isa("--cpu x86-64-v3", program.job(), 0).0["passed"], true);
    isa("--cpu x86-64-v2 --object libc*", program.job(), 0);
}

fn what_this_processor_lacks_is_judged_too() {
    let (report, _) = isa("--cpu x86-64-v2", Program::at("mix/maybe_illegal.S").job(), 1);
    let [violation] = &report["violations"].as_array().unwrap()[..] else { panic!("{report}") };
    let found = json!([violation["mnemonic"], violation["extension"], violation["count"]]);
    assert_eq!(found, json!(["vaddps", "AVX512F", u64::from(host_has("avx512f"))]));
}

fn libraries_that_dispatch_pass() {
    let script = "/usr/bin/python3 -c 'import math, time; math.exp(time.time() % 1); b\"ab\" * 9999' && xz < /bin/sh > /dev/null";
    assert_eq!(isa("--cpu x86-64-v2", Job::shell(script).deadline_seconds(300), 0).0["violations"], json!([]));
}

fn an_unknown_extension_is_refused() {
    let outcome = Job::new(abacist()).args(["isa", "--require", "avx3", "echo", "ran"]).run().with_status(125);
    assert!(outcome.stdout.is_empty() && outcome.stderr.contains("avx3"), "{outcome}");
}
