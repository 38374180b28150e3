//! How a command ends: with an exit status, or with a message and an exit status.

use crate::{Output, printable, show};
use abacist_protocol::EXIT_OWN_ERROR;
use std::ffi::OsString;

/// What every command returns. `Ok` holds the exit status.
pub type Outcome = Result<u8, Failure>;

/// An error that ends a command. Its text gives the cause, and then the cure on a line that begins `help: `.
pub trait Fatal: std::error::Error {
    fn exit_status(&self) -> u8 {
        EXIT_OWN_ERROR
    }
}

#[derive(Debug)]
pub enum Failure {
    Error {
        message: String,
        status: u8,
    },
    /// A mistake on the command line, or a request for help.
    Usage {
        usage: clap::Error,
        status: u8,
        parser: fn() -> clap::Command,
    },
    /// A request for the help of a command that has another tool's syntax, and so no parser of clap's.
    Help(String),
}

impl Failure {
    /// `status` is for mistakes; a request for help succeeds.
    pub fn usage(usage: clap::Error, status: u8, parser: fn() -> clap::Command) -> Self {
        Self::Usage { status: if usage.use_stderr() { status } else { 0 }, usage, parser }
    }

    /// Tells the user, and returns the exit status.
    pub fn report(self) -> u8 {
        match self {
            Self::Error { message, status } => {
                let lines: Vec<String> = message.lines().map(printable).collect();
                show(&format!("abacist: {}\n", lines.join("\n")));
                status
            }
            Self::Usage { usage, status, .. } => {
                let _ = usage.print();
                status
            }
            Self::Help(text) => Output::print(text.as_bytes()).map_or_else(|error| Self::from(error).report(), |()| 0),
        }
    }
}

impl<E: Fatal> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Error { message: error.to_string(), status: error.exit_status() }
    }
}

/// Parses a command's arguments, the first of which is its name.
pub fn parse<T: clap::Parser>(arguments: Vec<OsString>) -> Result<T, Failure> {
    T::try_parse_from(arguments).map_err(|usage| Failure::usage(usage, EXIT_OWN_ERROR, T::command))
}
