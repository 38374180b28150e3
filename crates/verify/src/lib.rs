//! `abacist verify`: which of this processor's counters count what they claim.
//!
//! `survey` has `measure` run the `kernels` under each event. `examine` holds the runs against a `quantity`, and
//! [`judge`] gives each series its verdict; both are pure. `program` does the same with the engine's counts as the
//! answers. All unsafe code, and all that is particular to a processor's instructions, is in `kernels::os`.

mod errata;
mod examine;
mod finding;
pub mod judge;
mod kernels;
mod measure;
mod program;
mod quantity;
mod render;
mod saved;
mod survey;
#[cfg(test)]
mod tests;

pub use saved::{Failed, saved_failures};

use abacist_counters::{Catalog, EventError, Linux, Obstacle, Processor};
use abacist_launch::{Failure, Fatal, Outcome, Output, parse, printable, show};
use abacist_supervisor::Totals;
use quantity::Quantity;
use render::Report;
use saved::Saved;
use std::ffi::OsString;
use std::io::Write;

const KERNEL_RUNS: u16 = 10;
const PROGRAM_RUNS: u16 = 3;

/// Find which of this processor's counters count what they claim
#[derive(clap::Parser)]
#[command(
    after_help = "With no program, each event is run against kernels whose answers are known, and `abacist stat` \
    marks those that fail. With a program, the answers are the engine's counts of it. The program runs several times."
)]
struct Options {
    /// Test these events, in perf's syntax, and say what each really tracks
    #[arg(short, long, value_name = "EVENTS")]
    event: Vec<String>,

    /// Runs of each kernel at each size [default: 10], or of the program for each event [default: 3]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=1000))]
    runs: Option<u16>,

    /// Show each kernel's result, as -e does
    #[arg(short, long)]
    verbose: bool,

    /// Write the findings as JSON, to standard output instead of the text if FILE is -
    #[arg(long, value_name = "FILE")]
    json: Option<OsString>,

    /// Write a page that shows measured against expected, and needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<OsString>,

    /// Do not save the verdicts for `abacist stat`
    #[arg(long)]
    no_save: bool,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Event(#[from] EventError),

    #[error("'{0}' is not a counter of the processor or the kernel\nhelp: `abacist verify` alone tests the usual ones")]
    NoCounter(String),

    #[error("the answers do not hold for the modes that '{0}' asks for\nhelp: leave out the modifiers u, k and h")]
    Levels(String),

    #[error(
        "the engine has no count to compare '{0}' with\n\
         help: name an event for instructions, branches, loads or stores, or leave out the program"
    )]
    NoFigure(String),

    #[error("cannot count the program: {0}")]
    Program(Obstacle),

    #[error(transparent)]
    Launch(#[from] abacist_launch::Error),
}

impl Fatal for Error {}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let options: Options = parse(arguments)?;
    let [json, html] = [&options.json, &options.html].map(|name| name.as_deref().map(Output::prepare).transpose());
    let (json, html) = (json?, html?);
    let catalog = Catalog::new(&Linux).with_vendor_files(std::env::var("ABACIST_EVENTS").ok());
    let has_program = !options.command.is_empty();
    let (report, status) =
        if has_program { test_program(&catalog, &options)? } else { (test_kernels(&catalog, &options)?, 0) };

    let text = render::text(&report, options.verbose || !options.event.is_empty());
    if has_program {
        show(&text);
    } else if [&options.json, &options.html].into_iter().flatten().all(|name| name != "-") {
        Output::prepare("-".as_ref())?.write(|out| out.write_all(text.as_bytes()))?;
    }
    if let Some(json) = json {
        json.write(|out| writeln!(out, "{:#}", render::json(&report)))?;
    }
    if let Some(html) = html {
        html.write(|out| out.write_all(render::page(&report).as_bytes()))?;
    }
    Ok(status)
}

fn test_kernels(catalog: &Catalog, options: &Options) -> Result<Report, Error> {
    let events = match &options.event[..] {
        [] => survey::usual(catalog, |_| true),
        lists => survey::chosen_events(catalog, lists)?,
    };
    let findings = survey::survey(&Linux, catalog, &events, options.runs.unwrap_or(KERNEL_RUNS).into())?;
    let has_failure = findings.iter().any(|finding| finding.verdict.is_failure());
    let mut notes = Vec::new();
    if let Some(saved) =
        saved::directory().filter(|_| !options.no_save).map(|directory| Saved::within(&directory, &Linux))
    {
        match saved.update(catalog, &findings) {
            Ok(()) if has_failure => {
                notes.push(format!("`abacist stat` will mark the events that failed. See {}", printable(saved.path())));
            }
            Ok(()) => {}
            Err(error) => notes.push(format!("The verdicts were not saved: {error}")),
        }
    }
    Ok(Report { processor: Processor::of(&Linux, 0), command: None, engine: None, findings, notes })
}

fn test_program(catalog: &Catalog, options: &Options) -> Result<(Report, u8), Failure> {
    let has_figure = |quantity| program::figure(quantity, &Totals::default()).is_some();
    let events = match &options.event[..] {
        [] => survey::usual(catalog, has_figure),
        lists => survey::chosen_events(catalog, lists)?,
    };
    let with_claim = |event| match Quantity::claimed_by(&event).filter(|&claim| has_figure(claim)) {
        Some(claim) => Ok((event, claim)),
        None => Err(Error::NoFigure(event.name)),
    };
    let events: Vec<_> = events.into_iter().map(with_claim).collect::<Result<_, _>>()?;
    let runs = options.runs.unwrap_or(PROGRAM_RUNS).into();
    let program::Comparison { mut findings, totals, notes, ending } =
        program::compare(&Linux, &events, &options.command, runs)?;
    let processor = Processor::of(&Linux, 0);
    for (finding, (_, claim)) in findings.iter_mut().zip(&events).filter(|(finding, _)| !finding.trials.is_empty()) {
        finding.errata = errata::concerning(&processor, *claim);
    }
    let command = Some(abacist_report::fit::command_line(&options.command));
    Ok((Report { processor, command, engine: totals, findings, notes }, ending.exit_status()))
}
