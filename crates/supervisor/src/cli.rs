//! The command line.

use crate::conditions::{check_variable, parse_model};
use crate::models::ModelOptions;
use crate::scope::ScopeOptions;
use abacist_protocol::memory::Windows;
use abacist_protocol::store::Settings;
use abacist_report::{RecordingOptions, SourceOption};
use abacist_x86::cpu::Model;
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser};
use std::ffi::OsString;

pub const DEFAULT_MAX_CONTEXTS: usize = 500_000;

pub const EPILOGUE: &str = "\
Threads and child processes are followed and summed. The report goes to
standard error when PROGRAM ends.

Exit status: the program's own, 128+N after signal N, 127 if it was not found,
126 if it cannot be executed, 125 for abacist's own errors.";

/// Count a program's instructions, in total and by function
#[derive(Parser)]
#[command(override_usage = "abacist count [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
#[command(mut_arg("no_source", |option| option.requires("output")))]
pub struct CountOptions {
    /// Show each thread's count too
    #[arg(long)]
    pub per_thread: bool,

    /// Run the program N times, and say whether the count repeats
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub runs: Option<u32>,

    /// Write the whole result as JSON, to standard output if FILE is -
    /// (%p expands to abacist's process id, %q{VAR} to a variable)
    #[arg(long, value_name = "FILE", verbatim_doc_comment)]
    pub json: Option<OsString>,

    /// Save a recording for `abacist report`; FILE expands in the same way
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<OsString>,

    #[command(flatten)]
    pub source: SourceOption,

    /// Show the N largest functions and processes
    #[arg(long, value_name = "N", default_value_t = 15)]
    pub top: usize,

    #[command(flatten)]
    pub engine: EngineOptions,
}

/// Record who called whom, how often, and at what cost in instructions
#[derive(Parser)]
#[command(override_usage = "abacist profile [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
pub struct ProfileOptions {
    #[command(flatten)]
    pub recording: RecordingOptions,

    /// Beyond about N calling contexts, merge the cheapest
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_CONTEXTS)]
    pub max_contexts: usize,

    #[command(flatten)]
    pub engine: EngineOptions,

    #[command(flatten)]
    pub models: ModelOptions,
}

#[derive(Args, Clone, Default)]
pub struct EngineOptions {
    #[command(flatten)]
    pub scope: ScopeOptions,
    /// Show the program this processor, such as x86-64-v2, haswell or znver3
    #[arg(long, value_name = "NAME", value_parser = parse_model)]
    pub cpu: Option<&'static Model>,

    /// A model with extensions that the host lacks is shown without them, rather than refused.
    #[arg(skip)]
    pub cpu_may_exceed_host: bool,

    /// Fix addresses, environment, clocks, processor and random numbers, so
    /// that the count repeats. Random numbers become predictable
    #[arg(long, verbatim_doc_comment)]
    pub repeatable: bool,

    /// With --repeatable, set a variable, or without VALUE pass it on
    #[arg(long, value_name = "NAME[=VALUE]", requires = "repeatable", value_parser = OsStringValueParser::new().try_map(check_variable))]
    pub env: Vec<OsString>,

    /// The engine notes which sources of variation the program touches.
    #[arg(skip)]
    pub notes_sources: bool,

    /// Collect each thread's count of each instruction.
    #[arg(skip)]
    pub keeps_threads_apart: bool,

    #[arg(skip)]
    pub windows: Windows,

    /// Keep at most N bytes of translated code in each process
    #[arg(long, value_name = "N", hide = true)]
    pub cache_bytes: Option<u64>,

    /// Use only the code templates that suit every processor
    #[arg(long, hide = true)]
    pub generic_templates: bool,

    /// Chain blocks from the start, by made-up biases
    #[arg(long, hide = true)]
    pub guess_biases: bool,

    /// How many instructions each thread runs before it is traced.
    #[arg(skip)]
    pub skip: u64,

    /// The program to run, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

impl EngineOptions {
    pub fn settings(&self) -> Settings {
        let generic_templates = self.generic_templates.into();
        let (watches, scope) = (self.scope.watches(), self.scope.rules());
        Settings {
            cache_bytes: self.cache_bytes.unwrap_or(0),
            generic_templates,
            guesses_biases: self.guess_biases.into(),
            watches,
            scope,
            skip: self.skip,
            windows: self.windows,
            ..Settings::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_after_the_program_are_the_programs() {
        let options = CountOptions::parse_from(["count", "--top", "3", "ls", "--top", "--", "--help"]);
        assert_eq!(options.top, 3);
        assert_eq!(options.engine.command, ["ls", "--top", "--", "--help"]);
    }

    #[test]
    fn a_misspelt_option_is_not_taken_for_the_program() {
        assert!(CountOptions::try_parse_from(["count", "--jsno", "ls"]).is_err());
    }
}
