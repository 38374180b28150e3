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
use workload::WORKLOADS;

/// Times workloads natively, under abacist and under its peers, side by side
///
/// Each time is that of the fastest run. Every run must succeed and print what the native run prints; the exit status
/// is 1 if one under abacist does not.
#[derive(Parser)]
struct Options {
    /// The commands of abacist's to time
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "count", value_parser = ["count", "profile"])]
    commands: Vec<String>,

    /// Time another tool too; each workload's command line is appended to COMMAND
    #[arg(long, value_name = "NAME=COMMAND")]
    peer: Vec<Tool>,

    /// Time and check each workload N times in a row
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// Run only these workloads
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
    only: Vec<String>,

    /// Kill a run after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u64,

    /// The abacist to time [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    abacist: Option<PathBuf>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let abacist = match &options.abacist {
        Some(path) => std::path::absolute(path)?,
        None => std::env::current_exe()?.with_file_name("abacist"),
    };
    let own = |name: &String| Tool {
        name: name.clone(),
        prefix: vec![abacist.display().to_string(), name.clone(), "--".into()],
    };
    let tools: Vec<_> = options.commands.iter().map(own).chain(options.peer).collect();
    let directory = tempfile::tempdir()?;
    let runner = Runner { directory: directory.path(), timeout: Duration::from_secs(options.timeout) };

    let mut table = Table::new(tools.len());
    let mut status = ExitCode::SUCCESS;
    println!("{}", table.heading(tools.iter().map(|tool| tool.name.as_str())));
    let is_chosen = |name| options.only.is_empty() || options.only.iter().any(|chosen| chosen == name);
    for workload in WORKLOADS.iter().filter(|workload| is_chosen(workload.name)) {
        workload.prepare(directory.path())?;
        let comparison = compare(&runner, &workload.arguments().collect::<Vec<_>>(), &tools, options.runs)?;
        println!("{}", table.row(workload.name, workload.kind, &comparison));
        for (tool, cost) in std::iter::zip(&tools, &comparison.tools) {
            if let Err(error) = cost {
                eprintln!("{} under {}: {error:#}", workload.name, tool.name);
            }
        }
        if comparison.tools[..options.commands.len()].iter().any(Result::is_err) {
            status = ExitCode::FAILURE;
        }
    }
    println!("{}", table.means());
    Ok(status)
}
