//! `abacist completions` and `abacist manual`.
//!
//! A command is described by asking it for `--help`: the answer carries its parser, or the text of a command that has
//! another tool's syntax. So a line in the table of commands is all that a new one needs.

mod completions;
mod manual;

pub use completions::run as completions;
pub use manual::run as manual;

use abacist_launch::Failure;

struct Description {
    name: &'static str,
    summary: &'static str,
    syntax: Syntax,
}

enum Syntax {
    Parser(fn() -> clap::Command),
    Text(String),
}

fn descriptions() -> impl Iterator<Item = Description> {
    crate::COMMANDS.iter().map(|&(name, summary, run)| {
        let syntax = match run(vec![format!("abacist {name}").into(), "--help".into()]) {
            Err(Failure::Usage { parser, .. }) => Syntax::Parser(parser),
            Err(Failure::Help(text)) => Syntax::Text(text),
            _ => panic!("`{name} --help` must end in Failure::Usage or Failure::Help"),
        };
        Description { name, summary, syntax }
    })
}
