//! Everything that can stop a report, each with its cause and its cure.

use abacist_launch::{Fatal, printable};
use abacist_recording::{ReadError, SumError};
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", printable(path))]
    Unreadable { path: PathBuf, cause: ReadError },

    #[error(
        "cannot add {}: {cause}\nhelp: sum only recordings made with the same command and options",
        printable(path)
    )]
    Unsummable { path: PathBuf, cause: SumError },

    #[error("the recording has no metric {}\nhelp: it has {known}", printable(name))]
    NoSuchMetric { name: String, known: String },

    #[error("no {subject} matches {}\nhelp: {cure}", printable(pattern))]
    NoMatch { subject: &'static str, pattern: String, cure: &'static str },

    #[error(
        "this view needs a call tree, and the recording has none\n\
         help: record with `abacist profile` or `abacist sample`, or use the flat, lines, asm or html format"
    )]
    NoTree,

    #[error(
        "this view needs a call tree, and the recording's tree does not hold {0}\n\
         help: choose another --metric, or use the flat, lines or asm format"
    )]
    NotInTree(String),

    #[error("the recording has no footprint\nhelp: record one with `abacist footprint -o FILE`")]
    NoFootprint,

    #[error(
        "the recording has no costs of single instructions\n\
         help: use a format that works from functions, such as flat"
    )]
    NoSites,

    #[error(
        "these costs were recorded for the whole run, not for each thread\n\
         help: leave out --process and --thread, record with `abacist mix --per-thread`, or use a view of the call tree that `abacist profile` records"
    )]
    NotPerThread,

    #[error(
        "this view needs exact counts of x86-64 instructions\n\
         help: record with `abacist mix -o`, `abacist count -o` or `abacist profile`"
    )]
    NoInstructions,

    #[error("{what}\nhelp: {cure}")]
    TooLarge { what: &'static str, cure: &'static str },

    #[error("this format is not for a terminal\nhelp: add `-o {0}`, or redirect standard output")]
    NotForTerminal(&'static str),

    #[error("{} is also an input\nhelp: give the output another name", printable(.0))]
    OutputIsInput(PathBuf),
}

impl Fatal for Error {}
