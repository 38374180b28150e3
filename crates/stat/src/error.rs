//! Everything that can stop `stat`. The exit statuses are perf's.

use abacist_counters::{EventError, OpenError};
use abacist_launch::{Ending, Fatal};

pub const EXIT_USAGE: u8 = 129;
const EXIT_INVALID: u8 = 234;
const EXIT_FAILED: u8 = 255;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Event(#[from] EventError),

    #[error("{cause}\nhelp: {cure}")]
    Invalid { cause: String, cure: &'static str },

    #[error(transparent)]
    Open(#[from] OpenError),

    #[error(transparent)]
    Launch(#[from] abacist_launch::Error),

    #[error("the --pre command {0}, so the program was not run\nhelp: end it with `|| true` if that does not matter")]
    PreFailed(Ending),
}

impl Error {
    pub fn invalid(cause: impl Into<String>, cure: &'static str) -> Self {
        Self::Invalid { cause: cause.into(), cure }
    }
}

impl Fatal for Error {
    fn exit_status(&self) -> u8 {
        match self {
            Self::Event(_) => EXIT_USAGE,
            Self::Invalid { .. } => EXIT_INVALID,
            _ => EXIT_FAILED,
        }
    }
}
