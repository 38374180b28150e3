//! How a command ends: with an exit status, or with a message and an exit status.

use crate::{printable, show};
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
    },
}

impl Failure {
    /// `status` is for mistakes; a request for help succeeds.
    pub fn usage(usage: clap::Error, status: u8) -> Self {
        Self::Usage { status: if usage.use_stderr() { status } else { 0 }, usage }
    }

    /// Tells the user, and returns the exit status.
    pub fn report(self) -> u8 {
        match self {
            Self::Error { message, status } => {
                let lines: Vec<String> = message.lines().map(printable).collect();
                show(&format!("abacist: {}\n", lines.join("\n")));
                status
            }
            Self::Usage { usage, status } => {
                let _ = usage.print();
                status
            }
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
    T::try_parse_from(arguments).map_err(|usage| Failure::usage(usage, EXIT_OWN_ERROR))
}
