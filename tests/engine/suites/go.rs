//! The tests of Go's runtime and of its packages that face the kernel.

use super::{Suite, Verdict, Verdicts};
use crate::harness::process::{Job, Outcome};
use crate::harness::program::go_cache;
use crate::harness::scratch::Scratch;
use libtest_mimic::Trial;

const QUICK: [&str; 2] = ["os/exec", "sync"];
const SLOW: [&str; 4] = ["os", "os/signal", "runtime", "syscall"];

static SUITE: Suite = Suite { name: "go", job, confinement: || Job::new("env"), verdicts };

pub fn trials() -> Vec<Trial> {
    QUICK.map(|part| SUITE.trial(part, true)).into_iter().chain(SLOW.map(|part| SUITE.trial(part, false))).collect()
}

fn job(package: &str, scratch: &Scratch) -> Job {
    // Some of the tests build programs too.
    let go = |job: Job| job.env("GOCACHE", go_cache()).env("GOPROXY", "off").deadline_seconds(1200);
    let tests = scratch.join(&format!("{}.test", package.rsplit('/').next().unwrap()));
    // With cgo, the tests that signal every thread to repeat a system call skip themselves.
    let compiler = go(Job::new("go")).env("CGO_ENABLED", if package == "syscall" { "0" } else { "1" });
    compiler.args(["test", "-c", "-vet=off", "-o"]).arg(&tests).arg(package).succeed();
    let sources = go(Job::new("go")).args(["list", "-f", "{{.Dir}}", package]).succeed().text();
    go(Job::new(tests)).args(["-test.short", "-test.v"]).directory(sources.trim_end()).env("PWD", sources.trim_end())
}

fn verdicts(outcome: &Outcome, _: &Scratch) -> Verdicts {
    let parse = |line: &str| {
        let (word, rest) = line.trim_start().strip_prefix("--- ")?.split_once(": ")?;
        let verdict = match word {
            "PASS" => Verdict::Passed,
            "SKIP" => Verdict::Skipped,
            _ => Verdict::Failed,
        };
        Some((rest.split(' ').next()?.into(), verdict))
    };
    outcome.text().lines().filter_map(parse).collect()
}
