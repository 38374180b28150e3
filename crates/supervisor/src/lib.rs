//! The engine's commands: launching programs, collecting their counts and reporting them.
//!
//! A run flows through the modules in this order: `cli`, `launch`, `collect`, `attribute`,
//! `report` and `record`. `execute` runs the program for every command, and `streams` hands its threads' events to
//! those that need more than counts. All unsafe code is in `os`, and all that is particular to x86-64 in `arch`.

mod apart;
mod arch;
mod attribute;
mod cli;
mod collect;
pub mod combined;
mod conditions;
mod count;
mod error;
mod execute;
#[cfg(test)]
mod fixtures;
mod footprint;
mod isa;
mod launch;
mod mix;
mod models;
mod os;
mod places;
mod profile;
mod record;
mod repetition;
mod report;
mod scope;
mod store;
mod streams;
pub mod trace;
pub mod transitions;

pub use apart::{Apart, record_apart};
pub use cli::EngineOptions;
pub use collect::{History, Totals};
pub use count::Counted;
pub use models::{Geometry, ModelOptions};
pub use scope::ScopeOptions;

use abacist_launch::{Failure, Outcome, parse};
use std::ffi::OsString;

/// `abacist count`.
pub fn count(arguments: Vec<OsString>) -> Outcome {
    Ok(count::run(&parse(arguments)?)?)
}

/// `abacist profile`.
pub fn profile(arguments: Vec<OsString>) -> Outcome {
    profile::run(parse(arguments)?)
}

/// `abacist trace`.
pub fn trace(arguments: Vec<OsString>) -> Outcome {
    Ok(trace::run(&parse(arguments)?)?)
}

/// `abacist transitions`.
pub fn transitions(arguments: Vec<OsString>) -> Outcome {
    Ok(transitions::run(&parse(arguments)?)?)
}

/// `abacist mix`.
pub fn mix(arguments: Vec<OsString>) -> Outcome {
    mix::run(parse(arguments)?)
}

/// `abacist isa`.
pub fn isa(arguments: Vec<OsString>) -> Outcome {
    isa::run(parse(arguments)?)
}

/// `abacist footprint`.
pub fn footprint(arguments: Vec<OsString>) -> Outcome {
    footprint::run(parse(arguments)?)
}

/// Runs a program under the engine, and reports nothing.
pub fn count_totals(command: &[OsString]) -> Result<Counted, Failure> {
    Ok(count::totals(command)?)
}
