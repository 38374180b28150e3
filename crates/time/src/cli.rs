//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

const EPILOGUE: &str = "\
FORMAT defaults to $TIME. It may hold \\t, \\n, \\\\, %% and these:
  %e %E  elapsed time in seconds, and as [h:]m:ss   %C     the command
  %U %S  user and system CPU seconds                %x     its exit status
  %P     CPU time as a share of elapsed time        %Z     the page size
  %M     the largest process's peak memory in KiB   %F %R  major, minor faults
  %w %c  voluntary and forced context switches      %I %O  blocks in and out

Exit status: the program's own, 128+N after signal N, 127 if it was not found,
126 if it cannot be executed, 125 for abacist's own errors.";

/// Wall time, CPU time and peak memory, with GNU time's flags and output
#[derive(clap::Parser)]
#[command(name = "abacist time", version, infer_long_args = true, args_override_self = true)]
#[command(override_usage = "abacist time [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
pub struct Options {
    /// Report in this format
    #[arg(short, long, allow_hyphen_values = true, overrides_with = "portability")]
    pub format: Option<OsString>,

    /// Report real, user and sys times, as POSIX specifies
    #[arg(short, long)]
    pub portability: bool,

    /// Report everything, one figure a line
    #[arg(short, long)]
    pub verbose: bool,

    /// Leave out the line that says that the program failed
    #[arg(short, long)]
    pub quiet: bool,

    /// Report to FILE instead of standard error
    #[arg(short, long, value_name = "FILE", allow_hyphen_values = true)]
    pub output: Option<PathBuf>,

    /// With -o, add to the end of FILE
    #[arg(short, long)]
    pub append: bool,

    /// Also write JSON, with any fatal signal and the whole process tree's
    /// peak memory, to standard output if FILE is -
    #[arg(long, value_name = "FILE", verbatim_doc_comment)]
    pub json: Option<OsString>,

    /// The program to run, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}
