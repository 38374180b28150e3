//! `abacist time`: wall time, CPU time and peak memory, with the flags and output of GNU time.

mod cli;
mod format;
mod json;
mod tree;

use abacist_launch::{Ending, Error, Fatal, Launch, Outcome, Output, Unrunnable, Usage};
use abacist_launch::{describe_errno, find_program, parse, printable, show};
use cli::Options;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};
use tree::Watcher;

struct Measurement<'a> {
    command: &'a [OsString],
    ending: Ending,
    elapsed: Duration,
    usage: Usage,
    /// Watched only for the JSON.
    tree_peak_kib: Option<u64>,
}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let own_name = arguments[0].clone();
    let options: Options = parse(arguments)?;
    let json = options.json.as_deref().map(Output::prepare).transpose()?;
    let file = options.output.as_deref().map(|name| Output::in_place(name, options.append)).transpose()?;

    let measurement = match measure(&options.command, json.is_some()) {
        Err(Error::Unrunnable(unrunnable)) => not_run(&own_name, &options.command, &unrunnable),
        other => other?,
    };
    let report = format::report(&options, &measurement);
    match file {
        Some(file) => file.write(|out| out.write_all(&report))?,
        None => drop(io::stderr().write_all(&report)),
    }
    if let Some(json) = json {
        json.write(|out| json::write(&measurement, out))?;
    }
    Ok(measurement.ending.exit_status())
}

fn measure(command: &[OsString], watch_tree: bool) -> Result<Measurement<'_>, Error> {
    let program = find_program(&command[0])?;
    let started = Instant::now();
    let mut job = Launch::new(&program, command).start_unburdened()?;
    let watcher = watch_tree.then(|| Watcher::start(job.pid())).flatten();
    let ending = job.finish()?;
    let (elapsed, usage) = (started.elapsed(), job.usage());
    let tree_peak_kib = watcher.and_then(Watcher::peak_kib).map(|kib| kib.max(usage.max_resident_kib));
    Ok(Measurement { command, ending, elapsed, usage, tree_peak_kib })
}

/// GNU time reports on a program that never ran too, and scripts expect its one line of complaint.
fn not_run<'a>(own_name: &OsStr, command: &'a [OsString], why: &Unrunnable) -> Measurement<'a> {
    let own_name = printable(own_name);
    if io::stderr().is_terminal() {
        show(&format!("{own_name}: {why}\n"));
    } else {
        show(&format!("{own_name}: cannot run {}: {}\n", printable(&command[0]), describe_errno(why.errno())));
    }
    let ending = Ending::Exited(why.exit_status());
    Measurement { command, ending, elapsed: Duration::ZERO, usage: Usage::default(), tree_peak_kib: None }
}
