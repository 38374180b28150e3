//! The command line.

use crate::error::{Error, Result};
use std::ffi::OsString;
use std::path::PathBuf;

const EPILOGUE: &str = "\
With -p, -t, -a or -C, PROGRAM only sets how long to count. Without one,
counting lasts until Ctrl-C or until the processes end.

Exit status: the program's own, 128+N after signal N, and as perf's otherwise:
129 for a bad option or event, 234 for options that do not fit together, 255 if
the program cannot be run or a counter cannot be opened.";

/// The kernel's and the processor's counters, with perf stat's flags and output
#[derive(clap::Parser)]
#[command(infer_long_args = true, args_override_self = true)]
#[command(override_usage = "abacist stat [OPTIONS] [--] [PROGRAM [ARGS]...]", after_help = EPILOGUE)]
pub struct Options {
    /// Count these: NAME, rHEX, PMU/TERMS/, SYSTEM:TRACEPOINT or {GROUP}, each with :MODIFIERS
    #[arg(short, long, value_name = "EVENTS")]
    pub event: Vec<String>,

    /// Add cache events; up to three times
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub detailed: u8,

    /// Count instructions, branches, loads and stores exactly, under the engine
    #[arg(long, conflicts_with_all = ["pid", "tid", "all_cpus", "cpu", "interval", "delay", "control", "timeout"])]
    #[arg(conflicts_with_all = ["no_inherit", "all_kernel", "table", "null"], requires = "command")]
    pub exact: bool,

    /// List the names of events
    #[arg(long)]
    pub list: bool,

    /// Count nothing but time
    #[arg(short, long)]
    pub null: bool,

    /// Schedule all events together
    #[arg(short, long)]
    pub group: bool,

    /// Count only in user mode
    #[arg(long)]
    pub all_user: bool,

    /// Count only in the kernel
    #[arg(long)]
    pub all_kernel: bool,

    /// Leave out new threads and children
    #[arg(short = 'i', long)]
    pub no_inherit: bool,

    /// Count these running processes
    #[arg(short, long, value_name = "PID,...", help_heading = "Where")]
    pub pid: Option<String>,

    /// Count these running threads
    #[arg(short, long, value_name = "TID,...", help_heading = "Where")]
    pub tid: Option<String>,

    /// Count everything on every CPU
    #[arg(short, long, help_heading = "Where")]
    pub all_cpus: bool,

    /// Count everything on these CPUs
    #[arg(short = 'C', long, value_name = "LIST", help_heading = "Where")]
    pub cpu: Option<String>,

    /// Show each CPU apart
    #[arg(short = 'A', long, group = "split", help_heading = "Where")]
    pub no_aggr: bool,

    /// Show each core apart
    #[arg(long, group = "split", help_heading = "Where")]
    pub per_core: bool,

    /// Show each die apart
    #[arg(long, group = "split", help_heading = "Where")]
    pub per_die: bool,

    /// Show each socket apart
    #[arg(long, group = "split", help_heading = "Where")]
    pub per_socket: bool,

    /// Show each NUMA node apart
    #[arg(long, group = "split", help_heading = "Where")]
    pub per_node: bool,

    /// Show each thread of -p or -t apart
    #[arg(long, group = "split", help_heading = "Where")]
    pub per_thread: bool,

    /// Run N times, and show means and their standard errors; 0 reports each run until interrupted
    #[arg(short, long, value_name = "N", default_value_t = 1, hide_default_value = true, help_heading = "When")]
    pub repeat: usize,

    /// Report every MS milliseconds
    #[arg(short = 'I', long = "interval-print", value_name = "MS", help_heading = "When")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub interval: Option<u32>,

    /// Stop after N intervals
    #[arg(long, value_name = "N", help_heading = "When")]
    pub interval_count: Option<u32>,

    /// Start counting after MS milliseconds; -1 waits for --control
    #[arg(short = 'D', long, value_name = "MS", allow_negative_numbers = true, help_heading = "When")]
    pub delay: Option<i32>,

    /// Take `enable` and `disable` from fd:CTL[,ACK] or fifo:CTL[,ACK]
    #[arg(long, value_name = "CHANNEL", help_heading = "When")]
    pub control: Option<String>,

    /// Stop after MS milliseconds, with SIGTERM for the program
    #[arg(long, value_name = "MS", help_heading = "When")]
    pub timeout: Option<u32>,

    /// Run this shell command before each run
    #[arg(long, value_name = "COMMAND", help_heading = "When")]
    pub pre: Option<OsString>,

    /// Run this shell command after each run
    #[arg(long, value_name = "COMMAND", help_heading = "When")]
    pub post: Option<OsString>,

    /// Write out dirty pages before each run
    #[arg(short = 'S', long, help_heading = "When")]
    pub sync: bool,

    /// Report one row a line, with SEP between the fields
    #[arg(short = 'x', long, value_name = "SEP", allow_hyphen_values = true, help_heading = "Output")]
    pub field_separator: Option<String>,

    /// Report one JSON object a line
    #[arg(short, long, help_heading = "Output")]
    pub json_output: bool,

    /// Report to FILE instead of standard error
    #[arg(short, long, value_name = "FILE", allow_hyphen_values = true, help_heading = "Output")]
    pub output: Option<PathBuf>,

    /// With -o, add to the end of FILE
    #[arg(long, help_heading = "Output")]
    pub append: bool,

    /// Report to this descriptor
    #[arg(long, value_name = "FD", help_heading = "Output")]
    pub log_fd: Option<i32>,

    /// With -r, show each run's time
    #[arg(long, help_heading = "Output")]
    pub table: bool,

    /// With -I, end with the totals
    #[arg(long, help_heading = "Output")]
    pub summary: bool,

    /// Leave the word "summary" out of those rows
    #[arg(long, help_heading = "Output")]
    pub no_csv_summary: bool,

    /// With -I, clear the screen each time
    #[arg(long, help_heading = "Output")]
    pub interval_clear: bool,

    /// Do not group digits
    #[arg(long, overrides_with = "big_num", help_heading = "Output")]
    pub no_big_num: bool,

    /// Do not scale up multiplexed counts
    #[arg(long, overrides_with = "scale", help_heading = "Output")]
    pub no_scale: bool,

    /// Report nothing
    #[arg(long, help_heading = "Output")]
    pub quiet: bool,

    // These ask for what happens anyway.
    #[arg(short = 'B', long, hide = true)]
    big_num: bool,
    #[arg(long, hide = true)]
    scale: bool,
    #[arg(long, hide = true)]
    hybrid_merge: bool,
    #[arg(short, long, hide = true)]
    verbose: bool,

    /// The program to run, and its arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

impl Options {
    pub fn names_tasks(&self) -> bool {
        self.pid.is_some() || self.tid.is_some()
    }

    pub fn counts_cpus(&self) -> bool {
        !self.names_tasks() && (self.all_cpus || self.cpu.is_some() || self.command.is_empty())
    }

    /// Counters start off, and wait for the delay or the control channel.
    pub fn is_delayed(&self) -> bool {
        self.delay.is_some_and(|delay| delay != 0)
    }

    pub fn check(&self) -> Result<()> {
        let splits_cpus = self.no_aggr || self.per_core || self.per_die || self.per_socket || self.per_node;
        let (has_interval, is_csv) = (self.interval.is_some(), self.field_separator.is_some());
        let conflicts = [
            (splits_cpus && !self.counts_cpus(), "only counts of CPUs can be split by CPU", "add -a or -C"),
            (self.per_thread && !self.names_tasks(), "--per-thread needs running threads", "add -p or -t"),
            (self.repeat != 1 && self.command.is_empty(), "-r has no program to repeat", "name one"),
            (self.table && self.repeat < 2, "--table needs several runs", "add -r N"),
            (self.interval_count.is_some() && !has_interval, "--interval-count needs intervals", "add -I MS"),
            (self.timeout.is_some() && has_interval, "--timeout does not go with -I", "use --interval-count"),
            (self.big_num && is_csv, "-B does not go with -x", "leave out -B"),
            (self.output.is_some() && self.log_fd.is_some(), "-o does not go with --log-fd", "leave out one"),
        ];
        conflicts
            .into_iter()
            .find(|conflict| conflict.0)
            .map_or(Ok(()), |(_, cause, cure)| Err(Error::invalid(cause, cure)))
    }
}
