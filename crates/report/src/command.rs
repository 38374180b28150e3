//! The command line.

use crate::format::NARROWEST;
use crate::{Error, Filter, Format, Layout, Profile, Result, render};
use abacist_launch::{Failure, Outcome, Output, parse, printable, show};
use abacist_recording::{Recording, Sum};
use std::ffi::{OsStr, OsString};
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
    let output = prepare_output(&options.output, &options.inputs, options.format.file_name(), &mut options.layout)?;
    let recording = load(&options.inputs[0], &options.inputs[1..])?;
    let profile = Profile::new(&recording, &options.filter, options.metric.as_deref())?;
    let rendered = render(&profile, options.format, &options.layout)?;
    output.write(|out| out.write_all(&rendered.bytes))?;
    rendered.notes.iter().for_each(|note| show(&format!("abacist: note: {}\n", printable(note))));
    Ok(0)
}

/// Also fits `layout` to the terminal. `suggestion` is a file name, for a format that is of no use on one.
pub fn prepare_output(
    name: &OsStr,
    inputs: &[PathBuf],
    suggestion: Option<&'static str>,
    layout: &mut Layout,
) -> std::result::Result<Output, Failure> {
    if name == "-" {
        if let Some(suggestion) = suggestion.filter(|_| std::io::stdout().is_terminal()) {
            return Err(Error::NotForTerminal(suggestion).into());
        }
        let columns = rustix::termios::tcgetwinsize(std::io::stdout()).ok().map(|size| size.ws_col);
        layout.width = layout.width.or(columns.filter(|&columns| columns >= NARROWEST));
    } else if let Ok(output) = Path::new(name).canonicalize()
        && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == output))
    {
        return Err(Error::OutputIsInput(output).into());
    }
    Ok(Output::prepare(name)?)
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
