//! `abacist profile` finds the calls and contexts that a program's source gives it.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Count, Mode, Report, abacist, count};
use crate::harness::process::Job;
use crate::harness::program::Program;
use libtest_mimic::Trial;
use std::collections::BTreeSet;

pub fn trials() -> Vec<Trial> {
    let trees = Program::all_in("tree");
    let mut trials: Vec<_> = trees.iter().flat_map(Program::variants).map(|p| p.trial("tree", has_its_tree)).collect();
    trials.extend(trees.iter().map(|program| program.trial("merged", keeps_its_calls_when_contexts_are_merged)));
    let is_repeatable = |program: &Program| program.value("instructions").is_none_or(|sum| !sum.contains("printed"));
    let repeatable = Program::all_in("exact").into_iter().filter(is_repeatable).chain(crate::oracle::programs());
    trials.extend(repeatable.map(|program| program.trial("tree_agrees", tree_agrees_with_count)));
    trials
}

/// Also returns each stack, outermost function first, with its own cost.
fn profile(program: &Program, mode: Mode) -> (Report, Vec<(String, u64)>) {
    let run = Count::new(mode);
    let outcome = run.wrap(program.job()).run().with_status(program.status());
    let folded =
        Job::new(abacist()).args(["report", "--format", "folded", "--all"]).arg(run.recording_path()).succeed();
    let stack = |line: &str| line.rsplit_once(' ').map(|(stack, own)| (stack.into(), own.parse().unwrap())).unwrap();
    (run.report(&outcome), folded.text().lines().map(stack).collect())
}

fn assert_calls(program: &Program, report: &Report) {
    for (name, sum) in program.values("calls").map(|line| line.split_once(' ').unwrap()) {
        let rows = report.functions.iter().filter(|row| row.name == name);
        assert_eq!(rows.flat_map(|row| row.calls).sum::<u64>(), evaluate(sum, &[]), "calls of {name}");
    }
}

fn has_its_tree(program: &Program) {
    let (report, stacks) = profile(program, Mode::PROFILE);
    assert_calls(program, &report);
    // A path is a run of frames, in which `*` stands for any number of them and `^` for the root.
    let holder = |path: &str| {
        stacks.iter().map(|(stack, _)| format!(";^;{stack};")).find(|stack| {
            let skip = |from: usize, run: &str| Some(from + stack[from..].find(&format!(";{run};"))? + run.len() + 1);
            path.split(";*;").try_fold(0, skip).is_some()
        })
    };
    for path in program.values("path") {
        assert!(holder(path).is_some(), "no stack holds {path}");
    }
    for path in program.values("never") {
        assert_eq!(holder(path), None, "a stack holds {path}");
    }
}

fn keeps_its_calls_when_contexts_are_merged(program: &Program) {
    assert_calls(program, &profile(program, Mode::CRAMPED_PROFILE).0);
}

/// A profile's own costs come from its tree.
fn tree_agrees_with_count(program: &Program) {
    let [counted, in_tree] = [Mode::DEFAULT, Mode::PROFILE].map(|mode| {
        let rows = count(program.job(), mode, program.status()).1.functions.into_iter();
        rows.filter(|row| row.instructions > 0).map(|row| (row.name, row.instructions)).collect::<BTreeSet<_>>()
    });
    assert_eq!(in_tree, counted);
}
