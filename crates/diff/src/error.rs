//! Everything that can stop a comparison, each with its cause and its cure.

use abacist_launch::{Fatal, printable};
use abacist_recording::Schema;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("in {}: {cause}", printable(file))]
    In { file: PathBuf, cause: abacist_report::Error },

    #[error(
        "there is nothing to compare: {} has no {metric}{}\n\
         help: check that the program did its work, and that a region or a filter takes some of it in",
        printable(file),
        if *is_filtered { " that the filters choose" } else { "" }
    )]
    Nothing { file: PathBuf, metric: String, is_filtered: bool },

    #[error(
        "the recordings measure different things\nthe old holds {}\nthe new holds {}\n\
         help: record both with the same command and options",
        .0[0],
        .0[1]
    )]
    Unlike(Box<[Schema; 2]>),

    #[error("the recordings do not both hold {}\nhelp: they share {shared}", printable(name))]
    NoSuchMetric { name: String, shared: String },
}

impl Fatal for Error {}
