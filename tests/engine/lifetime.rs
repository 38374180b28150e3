//! The program and the supervisor may each end first.

use crate::harness::count::{Count, Mode, count};
use crate::harness::process::{Job, Stray};
use crate::harness::procfs::parse_pid;
use crate::harness::program::Program;
use crate::harness::trials;
use libtest_mimic::Trial;
use rustix::process::{Signal, kill_process};
use std::io::Write;

/// Needs new code, new processes and new programs, and prints the sum of 1 to 1000.
const MORE_WORK: &str = "seq 1000 | sort -r | perl -nE '$sum += $_; END { say qq(sum $sum) }'";
const RESULT: &str = "sum 500500\n";

pub fn trials() -> Vec<Trial> {
    trials![
        the_program_outlives_a_killed_supervisor,
        a_daemon_is_reported_and_goes_on,
        a_daemon_does_not_hold_the_callers_pipe,
        a_signal_to_the_supervisor_reaches_the_program,
        a_program_killed_from_outside_is_reported,
    ]
}

fn the_program_outlives_a_killed_supervisor() {
    for mode in [Mode::DEFAULT, Mode::SMALL_CACHE] {
        let count = Count::new(mode);
        let (running, mut input) =
            count.wrap(Job::shell(&format!("echo ready; read _; {MORE_WORK}"))).start_with_input();
        running.await_output("ready\n");
        kill_process(running.group.leader(), Signal::KILL).unwrap();
        running.await_leader();
        writeln!(input).unwrap();
        running.await_output(RESULT);
    }
}

fn a_daemon_is_reported_and_goes_on() {
    let count = Count::new(Mode::DEFAULT);
    let (running, mut input) = count.wrap(Program::at("driven/daemon.c").job().arg(MORE_WORK)).start_with_input();
    running.await_output("\n");
    let _daemon = Stray::adopt(parse_pid(&running.stdout_so_far()).unwrap());
    running.await_leader();
    writeln!(input).unwrap();
    running.await_output(RESULT);

    let outcome = running.finish().with_status(0);
    let left: Vec<bool> = count.report(&outcome).processes.iter().map(|process| process.still_running).collect();
    assert_eq!(left, [false, false, true], "{outcome}");
}

fn a_daemon_does_not_hold_the_callers_pipe() {
    let count = Count::new(Mode::DEFAULT);
    let job = count.wrap(Job::shell("sleep 600 >/dev/null 2>&1 &"));
    job.under(&Job::new("bash").args(["-o", "pipefail", "-c", r#""$@" 2>&1 | cat"#, "bash"])).succeed();
}

fn a_signal_to_the_supervisor_reaches_the_program() {
    let count = Count::new(Mode::DEFAULT);
    let (running, mut input) = count.wrap(Program::at("driven/listener.c").job()).start_with_input();
    running.await_output("ready\n");
    kill_process(running.group.leader(), Signal::TERM).unwrap();
    running.await_output("caught\n");
    writeln!(input).unwrap();
    assert_eq!(count.report(&running.finish().with_status(1)).signal, None);
}

fn a_program_killed_from_outside_is_reported() {
    let job = Job::shell(r#""$0"; kill -KILL $$ & while :; do :; done"#).arg(Program::at("exact/loop.S").build());
    let (_, report) = count(job, Mode::DEFAULT, 128 + 9);
    assert_eq!(report.signal, Some(9));
    assert_eq!(report.processes_named("loop"), [2_000_004]);
}
