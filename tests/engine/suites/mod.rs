//! Test suites that others wrote have the same results under `count` as natively.
//!
//! Each runs in namespaces of its own, where it can reach no other process and no network. All but the quick ones are
//! marked as ignored; `scripts/suites` runs them too.

mod cpython;
mod go;
mod stress_ng;

use crate::harness::count::{Count, Mode};
use crate::harness::process::{Job, Outcome};
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trial;
use crate::harness::user::install_abacist;
use libtest_mimic::Trial;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Passed,
    Failed,
    Skipped,
}

type Verdicts = BTreeMap<String, Verdict>;

struct Suite {
    name: &'static str,
    /// Makes the job that runs one part of the suite, and may write in the directory.
    job: fn(part: &str, &Scratch) -> Job,
    /// Makes the wrapper that abacist runs under too.
    confinement: fn() -> Job,
    verdicts: fn(&Outcome, &Scratch) -> Verdicts,
}

pub fn trials() -> Vec<Trial> {
    [cpython::trials, go::trials, stress_ng::trials].iter().flat_map(|suite| suite()).collect()
}

impl Suite {
    fn trial(&'static self, part: &'static str, is_quick: bool) -> Trial {
        trial(format!("suites::{}::{part}", self.name), || self.compare(part)).with_ignored_flag(!is_quick)
    }

    fn run(&self, part: &str, wrap: impl Fn(Job) -> Job) -> (Outcome, Verdicts) {
        let scratch = Scratch::for_any_user();
        let job = (self.job)(part, &scratch).env("TMPDIR", scratch.path()).env("LC_ALL", "C.UTF-8");
        // A test runner that is in the background has the keyboard's signals ignored.
        let isolation = Program::at("tools/isolate.c").job().args(["env", "--default-signal"]);
        let outcome = wrap(job).under(&(self.confinement)()).under(&isolation).run();
        let verdicts = (self.verdicts)(&outcome, &scratch);
        (outcome, verdicts)
    }

    fn compare(&self, part: &str) {
        let (native, expected) = self.run(part, |job| job);
        let natively = |verdict| expected.values().filter(|&&found| found == verdict).count();
        assert!(natively(Verdict::Passed) > 0, "nothing passed natively\n{native}");

        let installation = Scratch::new();
        let count = Count::with_executable(&install_abacist(&installation), Mode::DEFAULT);
        let (counted, found) = self.run(part, |job| count.wrap(job));

        let tests: BTreeSet<&String> = expected.keys().chain(found.keys()).collect();
        let differing = tests.into_iter().filter(|&test| expected.get(test) != found.get(test));
        let (known, unknown): (Vec<_>, Vec<_>) = differing.partition(|test| is_stated_limit(test));
        let [passed, failed, skipped] = [Verdict::Passed, Verdict::Failed, Verdict::Skipped].map(natively);
        let name = format!("{}::{part}", self.name);
        let logs = keep_logs(&name, &native, &counted);
        println!("{name}: natively {passed} pass, {failed} fail, {skipped} skip; stated limits met: {known:?}");

        let describe = |&test| format!("{test}: natively {:?}, counted {:?}\n", expected.get(test), found.get(test));
        let shown: String = unknown.iter().take(30).map(describe).collect();
        assert!(unknown.is_empty(), "{} differ\n{shown}{logs}", unknown.len());
        count.report(&counted);
    }
}

/// The documentation is the only list of the tests that may differ, so each of them has its explanation.
fn is_stated_limit(test: &str) -> bool {
    let (_, section) = include_str!("../../../docs/testing.md").split_once("### Known differences").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with('#'));
    rows.filter_map(|row| row.split('|').nth(1)).any(|tests| tests.contains(&format!("`{test}`")))
}

fn keep_logs(name: &str, native: &Outcome, counted: &Outcome) -> String {
    let stem = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), name.replace("::", "-").replace('/', "-"));
    for (side, outcome) in [("native", native), ("counted", counted)] {
        std::fs::write(format!("{stem}.{side}.log"), outcome.text() + &outcome.stderr).unwrap();
    }
    format!("status {} natively, {} counted; the output is in {stem}.*.log", native.status, counted.status)
}
