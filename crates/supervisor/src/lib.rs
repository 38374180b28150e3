//! abacist's commands: launching programs, collecting their counts and reporting them.
//!
//! A run flows through the modules in this order: `cli`, `launch`, `collect`, `attribute` (with `symbols`),
//! `report`, `output`. `count` wires them together. All unsafe code is in `os`, and all that is particular to
//! x86-64 in `arch`.

mod arch;
mod attribute;
mod cli;
mod collect;
mod count;
mod error;
#[cfg(test)]
mod fixtures;
mod launch;
mod os;
mod output;
mod report;
mod store;
mod symbols;

use abacist_protocol::EXIT_OWN_ERROR;
use clap::Parser;
use std::process::ExitCode;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let outcome = match cli::Cli::try_parse() {
        Ok(cli::Cli { command: cli::Command::Count(options) }) => count::run(&options),
        Err(usage) => {
            let _ = usage.print();
            Ok(if usage.use_stderr() { EXIT_OWN_ERROR } else { 0 })
        }
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        report::complain(&error);
        error.exit_status()
    }))
}
