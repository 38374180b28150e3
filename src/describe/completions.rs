//! Completion scripts for shells.

use super::{Description, Syntax, descriptions};
use abacist_launch::{Outcome, Output, parse};
use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, Command, ValueHint};
use clap_complete::Shell;
use std::ffi::OsString;

const EPILOGUE: &str = "\
To install it:
  abacist completions bash >~/.local/share/bash-completion/completions/abacist
  abacist completions fish >~/.config/fish/completions/abacist.fish
  abacist completions zsh >DIRECTORY/_abacist    # a directory in $fpath";

/// Print a shell's completion script for abacist
#[derive(clap::Parser)]
#[command(after_help = EPILOGUE)]
struct Options {
    /// The shell that will read it
    shell: Shell,
}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let Options { shell } = parse(arguments)?;
    let mut script = Vec::new();
    let mut abacist = crate::root().subcommands(descriptions().map(command)).disable_help_subcommand(true);
    clap_complete::generate(shell, &mut abacist, "abacist", &mut script);
    Output::print(&script)?;
    Ok(0)
}

fn command(Description { name, summary, syntax }: Description) -> Command {
    let command = match syntax {
        Syntax::Parser(parser) => parser().mut_args(with_hint),
        // A parser's names live for ever.
        Syntax::Text(text) => from_help(text.leak()),
    };
    command.name(name).about(summary)
}

fn with_hint(argument: Arg) -> Arg {
    let hint = match argument.get_value_names().and_then(|names| names.first()).map(|name| name.as_str()) {
        _ if argument.is_trailing_var_arg_set() => ValueHint::CommandWithArguments,
        Some("FILE") => ValueHint::FilePath,
        Some("DIRECTORY") => ValueHint::DirPath,
        _ => return argument,
    };
    argument.value_hint(hint)
}

/// Takes the flags from the indented lines that begin with one. Two spaces part them from what they mean.
fn from_help(text: &'static str) -> Command {
    let mut command = Command::new("").disable_help_flag(true);
    let mut knobs = Vec::new();
    for line in text.lines().filter(|line| line.starts_with(' ')).map(str::trim).filter(|line| line.starts_with('-')) {
        let (flags, meaning) = line.split_once("  ").map_or((line, ""), |(flags, meaning)| (flags, meaning.trim()));
        for flag in flags.split([' ', ',', ';', '=', '[']).filter(|word| word.starts_with('-')) {
            let argument = Arg::new(flag).help(meaning).action(ArgAction::SetTrue);
            match (flag.strip_prefix("--"), flag[1..].parse::<char>()) {
                _ if command.get_arguments().any(|known| known.get_id() == flag) => {}
                (Some(long), _) => command = command.arg(argument.long(long)),
                (None, Ok(short)) => command = command.arg(argument.short(short)),
                // clap has no long flags with one dash, but a shell offers these all the same.
                (None, Err(_)) => knobs.push(PossibleValue::new(flag).help(meaning)),
            }
        }
    }
    let words = Arg::new("words").num_args(0..);
    command.arg(if knobs.is_empty() { words.value_hint(ValueHint::FilePath) } else { words.value_parser(knobs) })
}
