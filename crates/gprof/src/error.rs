//! Everything that can stop `abacist gprof`, each with its cause and its cure.

use crate::gmon;
use abacist_launch::{Fatal, printable};
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}\nhelp: `abacist gprof --help` lists the options")]
    Usage(#[from] lexopt::Error),

    #[error("{} is not supported\nhelp: `abacist gprof --help` lists the options that are", printable(.0))]
    Unsupported(String),

    #[error(
        "{0} is for gmon.out files, and this is a recording\nhelp: leave it out; `abacist report` has filters and sums"
    )]
    OnlyForGmon(&'static str),

    #[error(
        "cannot read {}: {cause}\n\
         help: a 64-bit program built with -pg writes gmon.out when it exits normally; `abacist profile` needs no -pg",
        printable(path)
    )]
    Gmon { path: PathBuf, cause: gmon::Error },

    #[error("cannot read {}: {problem}\nhelp: name the executable first, and then the gmon.out files", printable(path))]
    Program { path: PathBuf, problem: String },

    #[error("file `{}' has no symbols\nhelp: name the executable as it was before it was stripped", printable(.0))]
    NoSymbols(PathBuf),

    #[error(
        "the profile has samples or calls, but none in the program's functions\n\
         help: name the executable that wrote it, as it was then"
    )]
    OtherProgram,

    #[error("gmon.out file is missing call-graph data\nhelp: compile with -pg, as well as linking with it")]
    NoArcs,

    #[error("the recording has no counts of calls\nhelp: record with `abacist profile`, or ask for the flat profile")]
    NoCalls,

    #[error(transparent)]
    Report(#[from] abacist_report::Error),

    #[error(transparent)]
    Output(#[from] abacist_launch::Error),
}

impl Fatal for Error {
    /// gprof's, for every error.
    fn exit_status(&self) -> u8 {
        1
    }
}
