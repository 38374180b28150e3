//! `abacist transitions` finds the penalties that a program's header works out, and names their instructions.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Count, Mode};
use crate::harness::program::Program;
use crate::interrupted::states_are_native;
use libtest_mimic::Trial;
use serde_json::Value;

pub fn trials() -> Vec<Trial> {
    let programs = Program::all_in("transitions");
    let named = programs.iter().map(|program| program.trial("default", has_its_penalties_and_sites));
    let cramped = programs.iter().map(|program| program.trial("cramped", has_its_penalties_in_a_small_cache));
    let others = [
        Program::at("driven/intrinsics.c").trial("transitions", sites_have_the_lines_that_use_intrinsics),
        Program::at("interrupted/upper_halves.S").trial("penalties", signals_change_no_penalty),
    ];
    named.chain(cramped).chain(others).collect()
}

/// Also returns the report for people.
fn run(program: &Program, options: &[&str]) -> (Value, String) {
    let own = program.values("options").flat_map(str::split_whitespace);
    let count = Count::new(Mode::TRANSITIONS).with_options(own.chain(options.iter().copied()));
    let outcome = count.wrap(program.job()).succeed();
    (count.json(&outcome), outcome.stderr)
}

fn assert_penalties(program: &Program, json: &Value, times: u64) {
    let sums = program.value("penalties").expect("the header has no @penalties").split(',');
    let expected: Vec<u64> = sums.map(|sum| times * evaluate(sum, &[])).collect();
    let found =
        [&json["totals"]["avx_to_sse"], &json["totals"]["sse_to_avx"], &json["models"]["skylake"]["avx_to_sse"]];
    assert_eq!(found.map(|count| count.as_u64().unwrap()), expected[..]);
}

fn sum<'a>(sites: impl Iterator<Item = &'a Value>) -> u64 {
    sites.map(|site| site["count"].as_u64().unwrap()).sum()
}

fn has_its_penalties_and_sites(program: &Program) {
    let reports = [run(program, &[]).0, run(program, &["--model", "skylake"]).0];
    assert_penalties(program, &reports[0], 1);
    assert_eq!(reports[1]["totals"]["avx_to_sse"], reports[0]["models"]["skylake"]["avx_to_sse"]);
    for json in &reports {
        let total = |key| json["totals"][key].as_u64().unwrap();
        assert_eq!(sum(json["sites"].as_array().unwrap().iter()), total("avx_to_sse") + total("sse_to_avx"));
    }
    for line in program.values("site") {
        let [kind, dirtier, payer, count] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("@site {line}") };
        let sites = reports.iter().flat_map(|json| json["sites"].as_array().unwrap()).filter(|site| {
            site["kind"] == kind && site["dirtied_by"]["function"] == dirtier && site["paid_by"]["function"] == payer
        });
        assert_eq!(sum(sites), evaluate(count, &[]), "{line}");
    }
}

fn has_its_penalties_in_a_small_cache(program: &Program) {
    assert_penalties(program, &run(program, &["--generic-templates", "--cache-bytes", "262144"]).0, 1);
}

fn sites_have_the_lines_that_use_intrinsics(program: &Program) {
    let (json, text) = run(program, &[]);
    let site = &json["sites"][0];
    assert_eq!((&site["kind"], &site["count"]), (&"avx_to_sse".into(), &1000.into()));
    for (role, function, line) in [("dirtied_by", "wide", 8), ("paid_by", "legacy", 10)] {
        assert_eq!((&site[role]["function"], &site[role]["line"]), (&function.into(), &line.into()));
        assert!(text.contains(&format!("in {function}, intrinsics.c:{line}\n")), "{text}");
    }
    assert!(site["dirtied_by"]["instruction"].as_str().unwrap().starts_with("vsqrtps ymm"), "{site}");
}

fn signals_change_no_penalty(program: &Program) {
    let (json, rounds) = states_are_native(program, Mode::TRANSITIONS);
    assert_penalties(program, &json, rounds);
}
