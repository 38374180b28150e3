//! What is wrong with a command line, each with its cause and its cure.

use abacist_launch::Fatal;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "valgrind: the tool {0} is not provided\n\
         help: give --tool=callgrind or --tool=cachegrind, or use Valgrind itself"
    )]
    OtherTool(String),

    #[error(
        "valgrind: {0} is unknown, or is not an option of this tool\nhelp: `abacist valgrind --help` lists the options"
    )]
    UnknownOption(String),

    #[error("valgrind: {0} is not supported\nhelp: {1}")]
    Unsupported(String, &'static str),

    #[error("valgrind: {0} has a bad value\nhelp: {1}")]
    BadValue(String, String),

    #[error("valgrind: no program was given\nhelp: name it after the options")]
    NoProgram,
}

impl Fatal for Error {}
