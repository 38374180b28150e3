//! Everything that can stop `abacist sde` before the program starts, each with its cause and its cure.

use abacist_launch::{Fatal, printable};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the knob {} is not supported\nhelp: `abacist sde -help` lists those that are", printable(.0))]
    Unsupported(String),

    #[error("the knob {} asks for a processor that would have to be emulated\nhelp: leave it out, to use this one", printable(.0))]
    Emulation(String),

    #[error("the knob -{knob} is not supported with the value {}\nhelp: give it {wanted}", printable(value))]
    BadValue { knob: &'static str, value: String, wanted: &'static str },

    #[error("the knob -{knob} lacks a value\nhelp: write `-{knob} {wanted}`")]
    NoValue { knob: &'static str, wanted: &'static str },

    #[error("{0} cannot be used together\nhelp: {1}")]
    Conflict(&'static str, &'static str),

    #[error("no program follows `--`\nhelp: write `abacist sde [KNOBS] -- PROGRAM [ARGS]...`")]
    NoProgram,

    #[error(transparent)]
    Output(#[from] abacist_launch::Error),
}

impl Fatal for Error {}
