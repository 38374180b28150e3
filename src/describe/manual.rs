//! Man pages.

use super::{Description, Syntax, descriptions};
use abacist_launch::{Error, Outcome, Output, parse};
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

/// Write a man page for abacist, and one for each command
#[derive(clap::Parser)]
#[command(after_help = "To install them: abacist manual ~/.local/share/man/man1")]
struct Options {
    /// Where they go; it is made if it is missing
    directory: PathBuf,
}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let Options { directory } = parse(arguments)?;
    std::fs::create_dir_all(&directory).map_err(|cause| Error::Unwritable { path: directory.clone(), cause })?;
    let save = |name: &str, render: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        Output::at(&directory.join(format!("{name}.1")))?.write(|out| render(out))
    };
    save("abacist", &|out| titled(crate::overview().disable_help_subcommand(true)).render(out))?;
    for description in descriptions() {
        save(&format!("abacist-{}", description.name), &|out| render(&description, out))?;
    }
    Ok(0)
}

fn titled(command: Command) -> Man {
    Man::new(command).source(concat!("abacist ", env!("CARGO_PKG_VERSION"))).date("\"\"").manual("abacist manual")
}

fn render(Description { name, summary, syntax }: &Description, out: &mut dyn Write) -> io::Result<()> {
    let command = match syntax {
        Syntax::Parser(parser) => parser(),
        Syntax::Text(_) => Command::new(*name),
    };
    let notes = command.get_after_long_help().or(command.get_after_help()).map(ToString::to_string);
    let page =
        titled(command.about(*summary).display_name(format!("abacist-{name}")).bin_name(format!("abacist {name}")));
    page.render_title(out)?;
    page.render_name_section(out)?;
    let mut end = Roff::new();
    if let Syntax::Text(text) = syntax {
        verbatim(&mut end, "DESCRIPTION", text);
    } else {
        page.render_synopsis_section(out)?;
        page.render_description_section(out)?;
        page.render_options_section(out)?;
    }
    if let Some(notes) = notes {
        verbatim(&mut end, "NOTES", &notes);
    }
    end.control("SH", ["SEE ALSO"]).text([bold("abacist"), roman("(1)")]).to_writer(out)
}

/// For text that holds tables, which filling would ruin.
fn verbatim(page: &mut Roff, title: &str, text: &str) {
    page.control("SH", [title]).control("nf", []).text([roman(text.trim_end())]).control("fi", []);
}
