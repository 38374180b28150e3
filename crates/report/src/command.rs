//! The command line.

use crate::format::NARROWEST;
use crate::{Error, Filter, Format, Layout, Profile, Result, render};
use abacist_launch::{Outcome, Output, parse, printable, show};
use abacist_recording::{Recording, Sum};
use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

pub const DEFAULT_RECORDING: &str = "abacist.out";

/// Show or export recordings; several are summed
#[derive(clap::Parser)]
struct Options {
    /// Recordings that `profile`, `sample` or `count -o` saved
    #[arg(value_name = "FILE", default_value = DEFAULT_RECORDING)]
    inputs: Vec<PathBuf>,

    /// What to write
    #[arg(short, long, value_enum, default_value_t)]
    format: Format,

    /// Write to FILE, not to standard output (%p and %q{VAR} expand)
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: OsString,

    /// Short for --format json --output FILE
    #[arg(long, value_name = "FILE", conflicts_with_all = ["format", "output"])]
    json: Option<OsString>,

    /// The metric to show, if not the recording's first
    #[arg(short, long, value_name = "NAME")]
    metric: Option<String>,

    #[command(flatten)]
    filter: Filter,

    #[command(flatten)]
    layout: Layout,
}

/// `abacist report`.
pub fn report(arguments: Vec<OsString>) -> Outcome {
    let mut options: Options = parse(arguments)?;
    if let Some(json) = options.json.take() {
        (options.format, options.output) = (Format::Json, json);
    }
    check_output(&options)?;
    if options.output == "-" {
        let columns = rustix::termios::tcgetwinsize(std::io::stdout()).ok().map(|size| size.ws_col);
        options.layout.width = options.layout.width.or(columns.filter(|&columns| columns >= NARROWEST));
    }
    let output = Output::prepare(&options.output)?;
    let recording = load(&options.inputs[0], &options.inputs[1..])?;
    let profile = Profile::new(&recording, &options.filter, options.metric.as_deref())?;
    let rendered = render(&profile, options.format, &options.layout)?;
    output.write(|out| out.write_all(&rendered.bytes))?;
    rendered.notes.iter().for_each(|note| show(&format!("abacist: note: {}\n", printable(note))));
    Ok(0)
}

fn check_output(options: &Options) -> Result<()> {
    if options.output == "-" {
        let name = options.format.file_name().filter(|_| std::io::stdout().is_terminal());
        return name.map_or(Ok(()), |name| Err(Error::NotForTerminal(name)));
    }
    match Path::new(&options.output).canonicalize() {
        Ok(output) if options.inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == output)) => {
            Err(Error::OutputIsInput(output))
        }
        _ => Ok(()),
    }
}

/// Reads recordings, and sums them.
pub fn load(first: &Path, others: &[PathBuf]) -> Result<Recording> {
    let read = |path: &Path| {
        let recording = std::fs::File::open(path).map_err(Into::into).and_then(Recording::read);
        recording.map_err(|cause| Error::Unreadable { path: path.into(), cause })
    };
    let Some(last) = others.last() else { return read(first) };
    let mut sum = Sum::new(read(first)?);
    for path in others {
        sum.add(read(path)?).map_err(|cause| Error::Unsummable { path: path.clone(), cause })?;
    }
    sum.finish().map_err(|cause| Error::Unsummable { path: last.clone(), cause })
}
