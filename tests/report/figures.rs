//! Figures, against sums over the stacks that a recording was made from.

use crate::fixtures::*;
use abacist_recording::{Metric, Schema};
use std::collections::BTreeMap;

fn folded(workspace: &Workspace, options: &str) -> BTreeMap<String, u64> {
    let text = workspace.run(&format!("abacist report --format folded {options}"));
    text.lines()
        .map(|line| line.rsplit_once(' ').unwrap())
        .map(|(stack, cost)| (stack.into(), cost.parse().unwrap()))
        .collect()
}

fn expected_folded(stacks: &[Stack]) -> BTreeMap<String, u64> {
    tally(stacks, |stack| [stack.functions.join(";")], |stack| stack.cost)
}

#[test]
fn summed_recordings_have_exact_calls_and_costs_under_recursion() {
    for seed in 0..15 {
        let (first, second) = (random_stacks(seed), random_stacks(seed + 100));
        let workspace = Workspace::new();
        // Functions of one name must have one address to be one function, so both start with all of them.
        let names = ["main", "f0", "f1", "f2", "f3", "f4"].map(String::from).to_vec();
        let prelude = (1..=6).map(|len| Stack { thread: 1, functions: names[..len].into(), calls: 1, cost: 1 });
        let [first, second] = [first, second].map(|stacks| prelude.clone().chain(stacks).collect::<Vec<_>>());
        workspace.save("0", &record(with_calls(), "app", &first));
        workspace.save("1", &record(with_calls(), "app", &second));
        let stacks = [first, second].concat();
        let report = workspace.json("abacist report 0 1 --json -");
        assert_eq!(by_function(&report, "instructions"), own_costs(&stacks));
        assert_eq!(by_function(&report, "inclusive_instructions"), inclusive_costs(&stacks));
        assert_eq!(
            by_function(&report, "calls"),
            tally(&stacks, |stack| stack.functions.last().cloned(), |stack| stack.calls)
        );
        assert_eq!(
            by_function(&report, "inclusive_misses"),
            tally(&stacks, |stack| stack.functions.clone(), |stack| stack.calls)
        );
        assert_eq!(report["totals"]["instructions"], stacks.iter().map(|stack| stack.cost).sum::<u64>());
        assert_eq!(folded(&workspace, "0 1"), expected_folded(&stacks));
    }
}

#[test]
fn an_arc_costs_the_stacks_that_hold_it() {
    for seed in 0..10 {
        let stacks = random_stacks(seed);
        let graph = Workspace::with(&record(with_calls(), "app", &stacks)).run("abacist report --format graph --all");
        let (mut caller, mut found) = ("", BTreeMap::new());
        for line in graph.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [_, share, _, name] if share.ends_with('%') => caller = name,
                [cost, _, _, "→", callee] => {
                    found.insert(format!("{caller} {callee}"), cost.replace(',', "").parse().unwrap());
                }
                _ => {}
            }
        }
        let arcs = |stack: &Stack| stack.functions.windows(2).map(|pair| pair.join(" ")).collect::<Vec<_>>();
        assert_eq!(found, tally(&stacks, arcs, |stack| stack.cost));
    }
}

#[test]
fn filters_keep_the_stacks_that_match() {
    for seed in 0..10 {
        let mut stacks = random_stacks(seed);
        let workspace = Workspace::with(&record(with_calls(), "app", &stacks));
        assert_eq!(folded(&workspace, "--process app --process 7 --object '/bin/*'"), expected_folded(&stacks));
        stacks.retain(|stack| stack.thread == 2);
        assert_eq!(folded(&workspace, "--thread 2"), expected_folded(&stacks));
        let report = workspace.json("abacist report --json - --thread 2 --function 'f?'");
        let without_main = |mut costs: BTreeMap<String, u64>| costs.remove("main").map(|_| costs).unwrap();
        assert_eq!(by_function(&report, "inclusive_instructions"), without_main(inclusive_costs(&stacks)));
        assert_eq!(report["totals"]["instructions"], without_main(own_costs(&stacks)).values().sum::<u64>());
        stacks.retain(|stack| stack.functions.contains(&"f1".into()));
        assert_eq!(folded(&workspace, "--thread 2 --function f1"), expected_folded(&stacks));
    }
}

#[test]
fn folding_small_calls_away_keeps_every_larger_context_whole() {
    for seed in 0..10 {
        let stacks = random_stacks(seed);
        let floor = stacks.iter().map(|stack| stack.cost).sum::<u64>().div_ceil(16);
        let prefixes =
            |stack: &Stack| (1..=stack.functions.len()).map(|len| stack.functions[..len].join(";")).collect::<Vec<_>>();
        let inclusive = tally(&stacks, prefixes, |stack| stack.cost);
        let kept = |stack: &Stack| match prefixes(stack).iter().position(|prefix| inclusive[prefix] < floor) {
            Some(depth) => [stack.functions[..depth].join(";") + ";[smaller calls]"],
            None => [stack.functions.join(";")],
        };
        let workspace = Workspace::with(&record(with_calls(), "app", &stacks));
        assert_eq!(folded(&workspace, "--min-share 6.25%"), tally(&stacks, kept, |stack| stack.cost));
    }
}

#[test]
fn a_bounded_tree_keeps_own_costs_and_says_what_it_merged() {
    // Four contexts fit, and they cost 5,700 of 10,000.
    let workspace = Workspace::with(&record_within(8, with_calls(), "app", &story()));
    assert_eq!(by_function(&workspace.json("abacist report --json -"), "instructions"), own_costs(&story()));
    for format in FORMATS {
        let text = workspace.run(&format!("abacist report --format {format} 2>&1"));
        assert!(text.contains("size bound, so 43.0% of the instructions"), "{format}: {text}");
    }
}

#[test]
fn what_was_not_measured_is_absent() {
    let sampled = Workspace::with(&record(Schema::with_stacks(vec![Metric::samples(1_000_000)]), "app", &story()));
    let report = sampled.json("abacist report --json -");
    assert_eq!(by_function(&report, "inclusive_samples"), inclusive_costs(&story()));
    assert!(report["functions"][0].get("calls").is_none());
    assert!(sampled.run("abacist report").contains("10,000  samples  sampled, 10.000 s\n"));
    let gprof = sampled.run("abacist report --format gprof");
    assert!(
        gprof.contains("as 0.001 seconds")
            && gprof.contains(" 48.00      4.80     4.80")
            && !gprof.contains("Call graph")
    );

    let counted = Workspace::with(&record(without_tree(), "app", &story()));
    let report = counted.json("abacist report --json -");
    assert_eq!(by_function(&report, "instructions"), own_costs(&story()));
    assert!(report["functions"][0].get("inclusive_instructions").is_none());
    for format in ["graph", "tree", "flamegraph", "folded", "dot", "firefox"] {
        counted.refuses(&format!("abacist report --format {format}"), 125, "needs a call tree");
    }
    counted.refuses("abacist report --thread 2", 125, "for the whole run");
}

#[test]
fn a_metric_that_the_tree_lacks_comes_from_instructions() {
    let workspace = Workspace::with(&record(Schema { tree_metrics: 1, ..with_calls() }, "app", &story()));
    let report = workspace.json("abacist report --metric misses --json -");
    assert_eq!(by_function(&report, "misses"), by_function(&report, "calls"));
    workspace.refuses("abacist report --metric misses --format tree", 125, "does not hold misses");
}
