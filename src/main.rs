//! The `abacist` command: picks a command by the first argument, or by the name of the link that was run.

mod describe;

use abacist_launch::{Failure, Outcome};
use abacist_protocol::EXIT_OWN_ERROR;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

// Rust's standard library would otherwise need libgcc_s, the only library beyond libc, for its backtraces.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
#[allow(unsafe_code, reason = "the block declares nothing")]
unsafe extern "C" {}

/// A command's name, its line in the help, and the function that takes its arguments, of which the first is a name.
type Command = (&'static str, &'static str, fn(Vec<OsString>) -> Outcome);

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    ("count", "Count a program's instructions, in total and by function", abacist_supervisor::count),
    ("profile", "Record who called whom, how often, and at what cost", abacist_supervisor::profile),
    ("trace", "Show what each instruction did to registers and memory", abacist_supervisor::trace),
    ("transitions", "Find where AVX and legacy SSE code collide", abacist_supervisor::transitions),
    ("mix", "Count instructions by kind, with FLOPs and bytes moved", abacist_supervisor::mix),
    ("footprint", "Count the cache lines and pages that are loaded, stored and executed", abacist_supervisor::footprint),
    ("isa", "Check the instructions that ran against an older processor", abacist_supervisor::isa),
    ("time", "Wall time, CPU time and peak memory, with GNU time's flags and output", abacist_time::run),
    ("stat", "The kernel's and the processor's counters, with perf stat's flags and output", abacist_stat::run),
    ("sample", "Find where the time goes, by sampling whole stacks", abacist_sample::run),
    ("clocks", "Say which clock to time with here", abacist_clocks::run),
    ("verify", "Find which of this processor's counters count what they claim", abacist_verify::run),
    ("doctor", "Say what works on this machine, and how to enable the rest", abacist_doctor::run),
    ("report", "Show or export recordings; several are summed", abacist_report::report),
    ("diff", "Show what changed between two recordings, and fail past a threshold", abacist_diff::run),
    ("gprof", "gprof's tables, from gmon.out files or recordings, with its flags", abacist_gprof::run),
    ("sde", "Intel SDE's analysis tools, with its knobs and files", abacist_sde::run),
    ("valgrind", "Callgrind's and Cachegrind's files, with Valgrind's flags", abacist_valgrind::run),
    ("completions", "Print a shell's completion script for abacist", describe::completions),
    ("manual", "Write a man page for abacist, and one for each command", describe::manual),
];

/// The commands that stand in for another tool, and so answer to a link of their name.
const ANSWER_TO_LINKS: &[&str] = &["time", "gprof", "sde", "valgrind"];

fn main() -> ExitCode {
    let status = dispatch(std::env::args_os().collect()).unwrap_or_else(Failure::report);
    abacist_launch::pass_on_ctrl_c();
    ExitCode::from(status)
}

/// Only the chosen command's parser is built, so start-up does not slow as commands are added.
fn dispatch(mut arguments: Vec<OsString>) -> Outcome {
    let link = arguments.first().and_then(|path| Path::new(path).file_name());
    let link = link.map(|name| if name == "sde64" { "sde".as_ref() } else { name }).and_then(find);
    if let Some((_, _, run)) = link.filter(|(name, ..)| ANSWER_TO_LINKS.contains(name)) {
        return run(arguments);
    }
    if let [_, help, name] = &mut arguments[..]
        && help == "help"
    {
        *help = std::mem::replace(name, "--help".into());
    }
    let Some((name, _, run)) = arguments.get(1).and_then(|name| find(name)) else {
        return Err(explain_commands(arguments));
    };
    arguments.splice(..2, [format!("abacist {name}").into()]);
    run(arguments)
}

fn find(name: &OsStr) -> Option<&'static Command> {
    COMMANDS.iter().find(|(known, ..)| name == *known)
}

fn root() -> clap::Command {
    clap::Command::new("abacist").version(env!("CARGO_PKG_VERSION")).about(env!("CARGO_PKG_DESCRIPTION"))
}

/// The commands, without their options.
fn overview() -> clap::Command {
    root()
        .subcommands(COMMANDS.iter().map(|(name, summary, _)| clap::Command::new(*name).about(*summary)))
        .subcommand_required(true)
        .arg_required_else_help(true)
}

/// The help, the version, or what is wrong with a command line that names no command.
fn explain_commands(arguments: Vec<OsString>) -> Failure {
    let mut parser = overview();
    let usage = parser.try_get_matches_from_mut(arguments).err();
    let misplaced = || parser.error(clap::error::ErrorKind::MissingSubcommand, "the command must come first");
    Failure::usage(usage.unwrap_or_else(misplaced), EXIT_OWN_ERROR, overview)
}
