//! The command line.

use abacist_launch::proc;
use abacist_report::RecordingOptions;
use rustix::process::Pid;
use std::ffi::OsString;
use std::time::Duration;

const EPILOGUE: &str = "\
Threads and child processes are followed. The report goes to standard error,
and `abacist report` shows the recording in other ways.

With -p, PROGRAM only sets how long to sample, as in `-p 1234 sleep 10`. Without
one, sampling lasts until Ctrl-C or until the processes end.

Exit status: the program's own, 128+N after signal N, 127 if it was not found,
126 if it cannot be executed, 125 for abacist's own errors.";

/// Find where the time goes, by sampling whole stacks
#[derive(clap::Parser)]
#[command(after_help = EPILOGUE, override_usage = "abacist sample [OPTIONS] [--] PROGRAM [ARGS]...
       abacist sample [OPTIONS] -p PID,... [PROGRAM [ARGS]...]")]
pub struct Options {
    /// Sample these running processes, and their children
    #[arg(short, long, value_name = "PID,...", value_delimiter = ',', value_parser = process_id)]
    pub pid: Vec<Pid>,

    /// Sample threads that wait too, by the clock on the wall
    #[arg(long, conflicts_with = "method")]
    pub wall: bool,

    /// Samples a second for each thread
    #[arg(short = 'F', long, value_name = "HZ", default_value_t = 997)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub frequency: u32,

    /// How to take samples
    #[arg(long, value_enum, default_value = "auto")]
    pub method: Method,

    #[command(flatten)]
    pub recording: RecordingOptions,

    /// The program to run, and its arguments
    #[arg(value_name = "PROGRAM", required_unless_present = "pid", trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// perf events if they are allowed, and otherwise ptrace
    Auto,
    /// The kernel's timer, which costs least and copies 62 KB of stack
    Perf,
    /// Brief stops, which see stacks of any size
    Ptrace,
}

impl Options {
    pub fn period(&self) -> Duration {
        Duration::from_secs(1) / self.frequency
    }
}

fn process_id(text: &str) -> Result<Pid, &'static str> {
    proc::parse_pid(text).ok_or("give a process's id, as `ps` shows it")
}
