//! Times workloads natively, under abacist and under its peers, side by side.

mod compare;
mod run;
mod table;
mod tree;
mod workload;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;
use compare::{Tool, compare};
use run::Runner;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use table::Table;
use workload::{Group, WORKLOADS, Workload};

/// Times workloads natively, under abacist and under its peers, side by side
///
/// Each time is that of the fastest run. Every run must succeed and print what the native run prints; the exit status
/// is 1 if one under abacist does not.
#[derive(Parser)]
struct Options {
    /// The commands of abacist's to time, each with its options: 'count,profile --cache'
    #[arg(long, value_name = "COMMANDS", value_delimiter = ',', default_value = "count")]
    commands: Vec<String>,

    /// Time another tool too; each workload's command line is appended to COMMAND
    #[arg(long, value_name = "NAME=COMMAND")]
    peer: Vec<Tool>,

    /// Time and check each workload N times in a row
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// Run only these workloads, or groups of them
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name).chain(Group::ALL.map(Group::name))))]
    only: Vec<String>,

    /// Confine every run, with all its threads and processes, to one core
    #[arg(long)]
    one_core: bool,

    /// Leave out the extra run that measures memory
    #[arg(long)]
    times_only: bool,

    /// Prepare the workloads in this directory and leave them there, so that they are built once
    #[arg(long, value_name = "DIRECTORY")]
    keep: Option<PathBuf>,

    /// Prepare the workloads, and time nothing
    #[arg(long, requires = "keep")]
    prepare_only: bool,

    /// Kill a run after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u64,

    /// The abacist to time [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    abacist: Option<PathBuf>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let is_chosen = |workload: &&Workload| {
        options.only.is_empty()
            || options.only.iter().any(|name| name == workload.name || name == workload.group.name())
    };
    let workloads: Vec<_> = WORKLOADS.iter().filter(is_chosen).collect();
    let temporary = tempfile::tempdir()?;
    let directory = options.keep.as_deref().unwrap_or(temporary.path());
    std::fs::create_dir_all(directory)?;
    workloads.iter().try_for_each(|workload| workload.prepare(directory))?;
    if options.prepare_only {
        workload::list(&workloads, directory)?;
        return Ok(ExitCode::SUCCESS);
    }
    if options.one_core {
        run::confine_to_one_core()?;
    }
    time(&options, &workloads, &Runner { directory, timeout: Duration::from_secs(options.timeout) })
}

fn time(options: &Options, workloads: &[&Workload], runner: &Runner) -> Result<ExitCode> {
    let abacist = match &options.abacist {
        Some(path) => std::path::absolute(path)?,
        None => std::env::current_exe()?.with_file_name("abacist"),
    };
    let own = options.commands.iter().map(|command| Tool::own(&abacist, command));
    let tools: Vec<_> = own.chain(options.peer.iter().cloned().map(Ok)).collect::<Result<_>>()?;

    let mut table = Table::new(tools.iter().map(|tool| tool.name.as_str()));
    let mut status = ExitCode::SUCCESS;
    println!("{}", table.heading());
    for group in workloads.chunk_by(|one, next| one.group == next.group) {
        for workload in group {
            let comparison =
                compare(runner, &workload.arguments().collect::<Vec<_>>(), &tools, options.runs, !options.times_only)?;
            println!("{}", table.row(workload.name, workload.group, &comparison));
            for (tool, cost) in std::iter::zip(&tools, &comparison.tools) {
                if let Err(error) = cost {
                    eprintln!("{} under {}: {error:#}", workload.name, tool.name);
                }
            }
            if comparison.tools[..options.commands.len()].iter().any(Result::is_err) {
                status = ExitCode::FAILURE;
            }
        }
        if let Some(means) = table.finish_group(group[0].group) {
            println!("{means}");
        }
    }
    Ok(status)
}
