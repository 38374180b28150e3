//! Counts stay exact for a user without privileges, in a container, under low limits and on a read-only system.

use crate::exact::assert_header_holds;
use crate::harness::count::{Count, Mode, Report};
use crate::harness::process::{Job, Outcome};
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trial;
use crate::harness::user::{install_abacist, unprivileged};
use libtest_mimic::Trial;

/// Makes the wrapper that abacist itself runs under.
type Sandbox = fn(&Count) -> Job;

const SANDBOXES: [(&str, Sandbox); 6] = [
    ("unprivileged", |_| unprivileged()),
    ("container", |_| Program::at("tools/container.c").job()),
    ("small_address_space", |_| limit("-v 200000")),
    ("few_descriptors", |_| limit("-n 16")),
    ("small_stack", |_| limit("-s 128")),
    ("read_only", |count| Program::at("tools/read_only.c").job().arg(count.report_directory())),
];

const EXACT: [&str; 5] = ["eight_threads", "fork_and_exec", "fault_in_block", "rewrite_function", "signal_to_self"];
const PIPELINE: &str = "seq 1000 | cat | perl -nE '$sum += $_; END { say $sum }'";

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![];
    for (name, sandbox) in SANDBOXES {
        trials.extend(EXACT.map(|exact| trial(format!("sandbox::{name}::{exact}"), move || is_exact(sandbox, exact))));
        trials.push(trial(format!("sandbox::{name}::pipeline"), move || pipeline_is_followed(sandbox)));
    }
    trials.push(trial("sandbox::no_room_for_the_engine", lack_of_room_is_told_once));
    trials
}

fn lack_of_room_is_told_once() {
    let outcome = Count::new(Mode::DEFAULT).wrap(Job::new("true").under(&limit("-v 7000"))).run().with_status(125);
    assert!(outcome.stderr.starts_with("abacist: the engine gave up on the program: "), "{outcome}");
    assert_eq!(outcome.stderr.matches("abacist").count(), 1, "{outcome}");
}

fn limit(option: &str) -> Job {
    Job::shell(&format!(r#"ulimit {option} && exec "$@""#)).arg("sh")
}

fn count_within(sandbox: Sandbox, scratch: &Scratch, job: Job) -> (Outcome, Report) {
    let count = Count::with_executable(&install_abacist(scratch), Mode::DEFAULT);
    let job = job.directory(scratch.path()).env("LC_ALL", "C");
    let native = job.clone().under(&sandbox(&count)).run();
    let counted = count.wrap(job).under(&sandbox(&count)).run();
    counted.assert_same_as(&native);
    let report = count.report(&counted);
    (counted, report)
}

fn is_exact(sandbox: Sandbox, name: &str) {
    let (program, scratch) = (Program::at(&format!("exact/{name}.S")), Scratch::new());
    let (outcome, report) = count_within(sandbox, &scratch, program.job_in(&scratch));
    assert_header_holds(&program, &outcome, &report);
}

fn pipeline_is_followed(sandbox: Sandbox) {
    let (outcome, report) = count_within(sandbox, &Scratch::new(), Job::shell(PIPELINE));
    assert_eq!(outcome.text(), "500500\n", "{outcome}");
    assert!(report.unfollowed.is_empty(), "{:?}", report.unfollowed);
    assert_eq!(report.processes_named("perl").len(), 1);
}
