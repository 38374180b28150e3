//! Thousands of threads and processes are counted exactly, and leave next to nothing behind.

use crate::exact::counts_match;
use crate::harness::count::{Count, Mode};
use crate::harness::process::eventually;
use crate::harness::procfs::{memory_file_bytes, own_memory_bytes, parse_pid};
use crate::harness::program::Program;
use crate::harness::trials;
use libtest_mimic::Trial;
use std::io::Write;

const MOST_BYTES_KEPT: u64 = 1000;

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![finished_threads_keep_little, finished_processes_keep_little];
    let exact = |program: &Program| program.trial("default", |program| counts_match(program, Mode::DEFAULT));
    trials.extend(Program::all_in("load").iter().map(exact));
    trials
}

fn finished_threads_keep_little() {
    little_is_kept("threads", 20_000);
}

fn finished_processes_keep_little() {
    little_is_kept("processes", 5000);
}

/// Measures the supervisor, the store and the program together.
fn little_is_kept(kind: &str, times: u64) {
    let count = Count::new(Mode::DEFAULT);
    let job = Program::at("driven/churn.c").job().arg(kind).deadline_seconds(300);
    let (running, mut input) = count.wrap(job).start_with_input();
    running.await_output("\n");
    let (supervisor, program) = (running.group.leader(), parse_pid(&running.stdout_so_far()).unwrap());
    let memory = || own_memory_bytes(supervisor) + memory_file_bytes(supervisor) + own_memory_bytes(program);
    let mut run = |times| {
        writeln!(input, "{times}").unwrap();
        running.await_output(&format!("ran {times}."));
    };

    run(2);
    let before = memory();
    run(times);
    let kept_by_each = || memory().saturating_sub(before) / times;
    // The supervisor frees what has finished a moment later.
    assert!(eventually(|| kept_by_each() <= MOST_BYTES_KEPT), "{kind} keep {} bytes each", kept_by_each());
    drop(input);
    assert!(count.report(&running.finish().with_status(0)).threads.len() as u64 > times);
}
