//! CPython's regression tests.

use super::{Suite, Verdict, Verdicts};
use crate::harness::process::{Job, Outcome};
use crate::harness::scratch::Scratch;
use libtest_mimic::Trial;

const QUICK: [&str; 3] = ["ctypes", "mmap", "os"];
const SLOW: [&str; 10] = [
    "asyncio",
    "faulthandler",
    "multiprocessing_fork",
    "multiprocessing_forkserver",
    "multiprocessing_spawn",
    "posix",
    "signal",
    "subprocess",
    "threading",
    "threadsignals",
];

static SUITE: Suite = Suite { name: "cpython", job, confinement: || Job::new("env"), verdicts };

pub fn trials() -> Vec<Trial> {
    QUICK.map(|part| SUITE.trial(part, true)).into_iter().chain(SLOW.map(|part| SUITE.trial(part, false))).collect()
}

fn job(part: &str, scratch: &Scratch) -> Job {
    let runner = Job::new("/usr/bin/python3").args(["-m", "test", "--verbose", "--junit-xml"]);
    runner.arg(scratch.join("results.xml")).arg(format!("test_{part}")).directory(scratch.path()).deadline_seconds(1200)
}

fn verdicts(_: &Outcome, scratch: &Scratch) -> Verdicts {
    let Ok(xml) = std::fs::read_to_string(scratch.join("results.xml")) else { return Verdicts::new() };
    // An XML parser would refuse the control characters that tests print.
    let cases = xml.split("<testcase name=\"").skip(1).map(|case| case.split_once('"').unwrap());
    let marks = [("<failure", Verdict::Failed), ("<error", Verdict::Failed), ("<skipped", Verdict::Skipped)];
    let verdict = |case: &str| marks.iter().find(|(tag, _)| case.contains(tag)).map_or(Verdict::Passed, |mark| mark.1);
    cases.map(|(name, case)| (name.trim_start_matches("test.").into(), verdict(case))).collect()
}
