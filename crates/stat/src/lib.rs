//! `abacist stat`: the kernel's and the processor's counters, with the flags and output of perf stat.
//!
//! `plan` says what to count and where; `native` or `exact` makes one run into a `table`; `metrics` and `render`
//! present it. All unsafe code is in `locale`.

mod cli;
mod control;
mod error;
mod exact;
mod locale;
mod metrics;
mod native;
mod plan;
mod render;
mod table;
mod target;
#[cfg(test)]
mod tests;
mod usage;

use abacist_counters::{Catalog, Kernel, Linux};
use abacist_launch::{Ending, Failure, Launch, Outcome, Output, Signal, printable, show};
use clap::{CommandFactory, Parser};
use cli::Options;
use control::Control;
use error::{EXIT_USAGE, Error};
use plan::Plan;
use render::Printer;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use table::Table;

/// One run of the program, or one stretch of watching.
struct Run {
    table: Table,
    ending: Ending,
    /// A signal that asked us to end.
    interruption: Option<Signal>,
}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let options =
        Options::try_parse_from(arguments).map_err(|usage| Failure::usage(usage, EXIT_USAGE, Options::command))?;
    let catalog = Catalog::new(&Linux).with_vendor_files(std::env::var("ABACIST_EVENTS").ok());
    if options.list {
        let names = catalog.names();
        Output::prepare("-".as_ref())?.write(|out| names.iter().try_for_each(|name| writeln!(out, "{name}")))?;
        return Ok(0);
    }
    options.check()?;
    let mut plan = Plan::new(&Linux, &catalog, &options)?;
    if !options.exact {
        plan.failed = abacist_verify::saved_failures(&Linux, &catalog);
    }
    let mut control = options.control.as_deref().map(Control::open).transpose()?;
    let printer = Printer::new(&plan, locale::Punctuation::of_user())?;
    loop {
        let (runs, last) = repeat(&Linux, &plan, &printer, &mut control)?;
        if options.interval.is_none() || options.summary {
            printer.totals(&runs)?;
        }
        if options.repeat != 0 || last.is_final {
            printer.finish(&runs)?;
            return Ok(last.status);
        }
    }
}

struct Last {
    status: u8,
    /// A signal ended the program, or asked us to end.
    is_final: bool,
}

fn repeat(
    kernel: &dyn Kernel,
    plan: &Plan,
    printer: &Printer,
    control: &mut Option<Control>,
) -> Result<(Vec<Table>, Last), Failure> {
    let options = plan.options;
    let mut tables = Vec::new();
    loop {
        run_hook("--pre", options.pre.as_deref())?;
        if options.sync {
            rustix::fs::sync();
        }
        let run = if options.exact { exact::run(plan)? } else { native::run(kernel, plan, printer, control)? };
        tables.push(run.table);
        if let (Ending::Killed(signal), Some(program)) = (run.ending, options.command.first()) {
            printer.aside(&format!("{}: {}", printable(program), locale::describe_signal(signal)));
        }
        run_hook("--post", options.post.as_deref())?;
        let is_final = run.interruption.or(run.ending.signal()).is_some();
        if is_final || tables.len() >= options.repeat {
            return Ok((tables, Last { status: run.ending.exit_status(), is_final }));
        }
    }
}

/// perf carries on after a failed `--post`, and so do we.
fn run_hook(option: &'static str, line: Option<&OsStr>) -> Result<(), Error> {
    let Some(line) = line else { return Ok(()) };
    match Launch::new("/bin/sh".as_ref(), &["sh".into(), "-c".into(), line.into()]).start()?.finish()? {
        Ending::Exited(0) => {}
        ending if option == "--pre" => return Err(Error::PreFailed(ending)),
        ending => show(&format!("abacist: the {option} command {ending}\n")),
    }
    Ok(())
}
