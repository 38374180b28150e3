//! The JSON report. Its keys are an interface: add to them, and change none.

use super::Report;
use crate::collect::Totals;
use crate::launch::describe_obstacle;
use abacist_launch::Ending;
use serde::Serialize;
use serde_json::Value;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

const SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    totals: Option<Extended<Totals>>,
    exit_status: u8,
    signal: Option<i32>,
    functions: Vec<Function<'a>>,
    processes: Vec<Process<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    threads: Option<Vec<Thread>>,
    threads_cut_short: u64,
    unfollowed: Vec<Unfollowed<'a>>,
    notes: &'a BTreeSet<String>,
    conditions: &'a BTreeMap<String, String>,
}

/// `more` is an object, or null.
#[derive(Serialize)]
struct Extended<T> {
    #[serde(flatten)]
    common: T,
    #[serde(flatten)]
    more: Value,
}

#[derive(Serialize)]
struct Function<'a> {
    name: String,
    object: Cow<'a, str>,
    instructions: u64,
}

#[derive(Serialize)]
struct Process<'a> {
    command: Vec<Cow<'a, str>>,
    pid: u64,
    instructions: u64,
    forked: bool,
    still_running: bool,
}

#[derive(Serialize)]
struct Thread {
    pid: u64,
    tid: u64,
    instructions: u64,
}

#[derive(Serialize)]
struct Unfollowed<'a> {
    path: Cow<'a, str>,
    reason: &'static str,
}

/// Bytes that are not UTF-8 become U+FFFD.
pub fn json(report: &Report, out: &mut impl Write) -> io::Result<()> {
    extended_json(report, Value::Null, Value::Null, out)
}

/// With the keys of `more_totals` among the totals, and those of `more` at the end.
pub fn extended_json(report: &Report, more_totals: Value, more: Value, out: &mut impl Write) -> io::Result<()> {
    let run = &report.run;
    let functions = report.functions.iter().map(|function| Function {
        name: function.name.to_string(),
        object: function.object.to_string_lossy(),
        instructions: function.instructions,
    });
    let processes = run.processes.iter().map(|process| Process {
        command: process.arguments().map(|argument| argument.to_string_lossy()).collect(),
        pid: process.pid,
        instructions: process.instructions,
        forked: process.forked,
        still_running: process.still_running,
    });
    let threads = run.threads.iter().map(|thread| Thread {
        pid: run.processes[thread.process].pid,
        tid: thread.tid,
        instructions: thread.totals.instructions,
    });
    let unfollowed = run
        .unfollowed
        .iter()
        .map(|program| Unfollowed { path: program.path.to_string_lossy(), reason: describe_obstacle(program.reason) });
    let document = Document {
        schema: SCHEMA,
        totals: run.totals.map(|common| Extended { common, more: more_totals }),
        exit_status: report.ending.exit_status(),
        signal: match report.ending {
            Ending::Killed(signal) => Some(signal.0),
            Ending::Exited(_) => None,
        },
        functions: functions.collect(),
        processes: processes.collect(),
        threads: report.per_thread.then(|| threads.collect()),
        threads_cut_short: run.threads_cut_short,
        unfollowed: unfollowed.collect(),
        notes: &run.notes,
        conditions: &run.conditions,
    };
    serde_json::to_writer_pretty(&mut *out, &Extended { common: document, more })?;
    out.write_all(b"\n")
}
