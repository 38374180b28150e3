//! stress-ng's stressors of processes, signals, memory and the scheduler, each checking its own results.

use super::{Suite, Verdict, Verdicts};
use crate::harness::process::{Job, Outcome};
use crate::harness::scratch::Scratch;
use crate::harness::user::unprivileged;
use libtest_mimic::Trial;

const QUICK: [&str; 8] = ["fork", "futex", "mmap", "mprotect", "pthread", "sigq", "sigsegv", "vfork"];

static SUITE: Suite = Suite { name: "stress_ng", job, confinement, verdicts };

/// Each is a name, then any options that keep it small.
fn stressors() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = include_str!("stressors.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap_or((line, "")))
}

pub fn trials() -> Vec<Trial> {
    stressors().map(|(name, _)| SUITE.trial(name, QUICK.contains(&name))).collect()
}

/// As root it would escape the cap on processes, and might tune the kernel.
fn confinement() -> Job {
    Job::new("prlimit").args(["--nproc=500", "--as=2000000000", "--core=0", "--"]).under(&unprivileged())
}

fn job(stressor: &str, scratch: &Scratch) -> Job {
    let (_, options) = stressors().find(|(name, _)| *name == stressor).unwrap();
    let job = Job::new("stress-ng").args([&format!("--{stressor}"), "1"]).args(options.split_whitespace());
    job.args(["--verify", "--timeout", "1", "--metrics-brief"]).directory(scratch.path())
}

/// A stressor may succeed although each of its workers crashed at once, so it must also have got something done.
fn verdicts(outcome: &Outcome, _: &Scratch) -> Verdicts {
    let log = outcome.text() + &outcome.stderr;
    let is_metric = |line: &&str| line.starts_with("stress-ng: metrc:") || line.starts_with("stress-ng: info:");
    let did_work = |line: &str| match line.split_whitespace().skip(3).collect::<Vec<_>>()[..] {
        [stressor, operations, ..] if !stressor.ends_with(':') => {
            Some((stressor.to_owned(), operations.parse::<u64>().ok()? > 0))
        }
        _ => None,
    };
    let verdict = |worked| if worked && outcome.status == 0 { Verdict::Passed } else { Verdict::Failed };
    log.lines().filter(is_metric).filter_map(did_work).map(|(name, worked)| (name, verdict(worked))).collect()
}
