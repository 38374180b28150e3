//! `abacist trace`: what each instruction did.

pub mod hex;
mod lines;
mod per_process;
mod sink;
mod tracer;
mod values;

pub use per_process::{PerProcess, Process};
pub use sink::{Limit, Sink};
pub use tracer::{Format, Known, Step, Tracer, Who};
pub use values::{Access, Values, number};

use crate::attribute::Attribution;
use crate::cli::EngineOptions;
use crate::error::{Error, Result};
use crate::execute::{Executed, execute};
use crate::report::{self, Page, Report};
use abacist_launch::{Output, show};
use abacist_protocol::store::Watches;
use clap::Parser;
use lines::Lines;
use serde_json::json;
use std::ffi::OsString;

const MOST_BYTES_UNASKED: u64 = 1 << 30;

const EPILOGUE: &str = "\
Without --limit, the trace stops after 1,000 instructions on a terminal, and in
a file at 1 GiB or half the free space. A pipe gets all of it. The program
always runs to its end.

Exit status: the program's own, 128+N after signal N, 127 if it was not found,
126 if it cannot be executed, 125 for abacist's own errors.";

/// Show what each instruction did: the registers that it wrote, and the memory that it read and wrote
#[derive(Parser)]
#[command(override_usage = "abacist trace [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
pub struct Options {
    /// Write the trace to FILE, or to standard output if that is -, instead of standard error
    #[arg(short, long, value_name = "FILE")]
    output: Option<OsString>,

    /// Leave out the first N instructions of each thread
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,

    /// Stop tracing after N instructions in all, or with `none` never
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    limit: Option<u64>,

    /// Trace only the Nth thread to begin (may be repeated)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    thread: Vec<u64>,

    /// Write the counts as JSON, to standard output if FILE is -
    #[arg(long, value_name = "FILE")]
    json: Option<OsString>,

    #[command(flatten)]
    engine: EngineOptions,
}

fn parse_limit(text: &str) -> std::result::Result<u64, &'static str> {
    if text == "none" { Ok(u64::MAX) } else { text.parse().or(Err("expected a number or `none`")) }
}

/// Returns the exit status.
pub fn run(options: &Options) -> Result<u8> {
    let json = options.json.as_deref().map(Output::prepare).transpose()?;
    let output = options.output.as_deref().map_or_else(|| Output::inherited(libc::STDERR_FILENO), Output::prepare)?;
    let limit = options.limit.map_or(Limit::Unasked { most_bytes: MOST_BYTES_UNASKED }, Limit::Instructions);
    let chosen = options.thread.iter().map(|number| number - 1).collect();
    let mut tracer = Tracer::new(Lines::default(), Sink::open(output, false, limit)?, chosen);
    let (engine, mut attribution) =
        (EngineOptions { skip: options.skip, ..options.engine.clone() }, Attribution::default());
    let Executed { ending, mut run, blocks, .. } =
        execute(&engine, Watches::STEPS, &mut attribution, vec![&mut tracer])?;
    if let Some(&number) = options.thread.iter().find(|&&number| number > tracer.threads) {
        return Err(Error::NoSuchThread { number, threads: tracer.threads });
    }

    let traced = tracer.sink.instructions;
    let cure = if tracer.sink.has_met_own_bound() { " --limit N, or --limit none, gives more." } else { "" };
    let note = tracer.sink.conclude()?;
    let more = json!({"is_cut_off": note.is_some()});
    run.notes.extend(note.map(|note| note + cure));
    let (functions, notes) = if json.is_some() { attribution.functions(&blocks)? } else { Default::default() };
    run.notes.extend(notes);
    let report = Report { command: &engine.command, ending, run, functions, per_thread: true };
    let mut page = Page::new("trace", &report);
    if let Some(totals) = report.run.totals {
        page.line("");
        page.figure(Some(totals.instructions), "instructions  exact");
        page.figure(Some(traced), "traced");
    }
    show(&page.conclude(&report, usize::MAX));
    if let Some(json) = json {
        json.write(|out| report::extended_json(&report, json!({"traced": traced}), more, out))?;
    }
    Ok(ending.exit_status())
}
