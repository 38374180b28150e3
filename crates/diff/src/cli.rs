//! The command line.

use crate::gate::Limit;
use abacist_report::{Filter, Layout};
use std::ffi::OsString;
use std::path::PathBuf;

const EPILOGUE: &str = "\
Exit status: 0; 1 if --fail-above fails; 125 if the recordings cannot be
compared, as when one of them holds nothing.";

/// Show what changed between two recordings, and fail past a threshold
#[derive(clap::Parser)]
#[command(after_help = EPILOGUE)]
#[command(mut_arg("top", |option| option.help("Show the N largest changes (text, markdown)")))]
#[command(mut_arg("min_share", |option| option.help("Leave out frames below this share (flamegraph)")))]
#[command(mut_arg("function", |option| option.help("Compare only the own costs of these functions")))]
pub struct Options {
    /// The recording to compare with, from `count -o`, `profile` or `sample`
    pub old: PathBuf,

    /// The recording to judge
    pub new: PathBuf,

    /// Fail if a total grew by more than LIMIT, such as 1% or 5000; may be repeated
    #[arg(long, value_name = "[METRIC=]LIMIT")]
    pub fail_above: Vec<Limit>,

    /// What to write
    #[arg(short, long, value_enum, default_value_t)]
    pub format: Format,

    /// Write to FILE, not to standard output (%p and %q{VAR} expand)
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    pub output: OsString,

    /// Short for --format json --output FILE
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "output"])]
    pub json: Option<OsString>,

    /// The metric to sort by and to limit, if not the first that both hold
    #[arg(short, long, value_name = "NAME")]
    pub metric: Option<String>,

    #[command(flatten)]
    pub filter: Filter,

    #[command(flatten)]
    pub layout: Layout,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Totals, and functions by the size of their change
    #[default]
    Text,
    /// The same, for a pull request
    #[value(alias = "md")]
    Markdown,
    /// Every change, in every metric
    Json,
    /// A flame graph, as SVG: red grew and blue shrank
    Flamegraph,
}
