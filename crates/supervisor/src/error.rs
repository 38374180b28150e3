//! Everything that can stop a command, each with its cause, its cure and its exit status.

use crate::launch::Refusal;
use abacist_launch::{Ending, Fatal, printable};
use abacist_protocol::EXIT_OWN_ERROR;
use abacist_x86::cpu::Features;
use std::{io, path::PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "this command needs an x86-64 processor, and this abacist was built for {}\n\
         help: run it on an x86-64 machine",
        std::env::consts::ARCH
    )]
    NoEngineForProcessor,

    #[error(
        "cannot start the engine {}: {cause}\n\
         help: abacist-engine must be beside abacist; `cargo build --release` and `cargo install` make both",
        printable(path)
    )]
    EngineUnusable { path: PathBuf, cause: io::Error },

    #[error(
        "the file size limit is too low for the sparse memory file that holds the counts\n\
         help: run abacist with `ulimit -f unlimited`, or lower only the soft limit (`ulimit -S -f`)"
    )]
    FileSizeLimit,

    #[error(
        "this processor cannot pose as {model}: it lacks {lacking}, and abacist emulates no instructions\n\
         help: the nearest model that works here is `--cpu {nearest}`"
    )]
    HostFallsShort { model: &'static str, lacking: Features, nearest: &'static str },

    #[error(transparent)]
    Refused(#[from] Refusal),

    #[error(
        "the engine {0} before the program started\n\
         help: check that abacist and abacist-engine are of one build, and that `ulimit` leaves them room"
    )]
    NeverStarted(Ending),

    #[error("the engine gave up on the program: {0}")]
    EngineGaveUp(String),

    #[error(
        "the counts are damaged ({0}), so none are reported\n\
         help: a stray write by the program can do this; if it has no memory errors, please report a bug in abacist"
    )]
    Damaged(&'static str),

    #[error("the programs of this run hold over 8 million functions\nhelp: profile a part of the run")]
    TooManyFunctions,

    #[error(
        "no function is named {} in the code that ran\n\
         help: a pattern must match a whole name, so try * on each side. A function that was inlined or stripped has \
         none: forbid inlining it and keep its symbol, or use --markers",
        printable(.0)
    )]
    NoSuchFunction(String),

    #[error(
        "the program never ran {}, so nothing was counted\n\
         help: check that this run reaches it, and that the compiler has not inlined the function at its callers",
        printable(.0)
    )]
    RegionNeverEntered(String),

    #[error(
        "--function cannot follow a Go function, whose goroutine changes its stack and its thread\n\
         help: run `abacist profile`, and then `abacist report --function GLOB`"
    )]
    NamedGoFunction,

    #[error("there is no thread {number}: the run had {threads}\nhelp: threads are numbered from 1, as they begin")]
    NoSuchThread { number: u64, threads: u64 },

    #[error(transparent)]
    Launch(#[from] abacist_launch::Error),
}

impl Error {
    /// For `map_err` on a system call that only a limit or a sandbox makes fail.
    pub fn system<E: Into<io::Error>>(action: &'static str) -> impl Fn(E) -> Self {
        move |cause| abacist_launch::Error::system(action)(cause).into()
    }
}

impl Fatal for Error {
    fn exit_status(&self) -> u8 {
        match self {
            Self::Launch(error) => error.exit_status(),
            Self::Refused(refusal) => refusal.exit_status(),
            Self::NeverStarted(killed @ Ending::Killed(_)) => killed.exit_status(),
            _ => EXIT_OWN_ERROR,
        }
    }
}
