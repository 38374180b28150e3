//! `abacist diff`: what changed between two recordings, and a gate on it.
//!
//! `align` gives the same code the same name in both. A `comparison` then subtracts, `caveats` says what else differs
//! between the runs, the `gate` judges, and `render` only lays out. An array of two holds the old and then the new.

mod align;
mod caveats;
mod change;
mod cli;
mod comparison;
mod error;
mod gate;
mod render;

use abacist_launch::{Outcome, parse, show};
use abacist_report::{load, prepare_output};
use cli::{Format, Options};
use comparison::Comparison;
use gate::Verdict;
use std::ffi::OsString;
use std::io::Write;

const EXIT_GATE_FAILED: u8 = 1;

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let mut options: Options = parse(arguments)?;
    if let Some(json) = options.json.take() {
        (options.format, options.output) = (Format::Json, json);
    }
    let files = [options.old, options.new];
    let picture = (options.format == Format::Flamegraph).then_some("diff.svg");
    let output = prepare_output(&options.output, &files, picture, &mut options.layout)?;

    let mut recordings = [load(&files[0], &[])?, load(&files[1], &[])?];
    align::align(&mut recordings);
    let comparison = Comparison::new(&files, &recordings, &options.filter, options.metric.as_deref())?;
    let verdict = Verdict::new(&comparison, &options.fail_above)?;

    let render = match options.format {
        Format::Text => render::text,
        Format::Markdown => render::markdown,
        Format::Json => render::json,
        Format::Flamegraph => render::flamegraph,
    };
    let rendered = render(&comparison, &verdict, &options.layout);
    output.write(|out| out.write_all(rendered.as_bytes()))?;
    // A job's log should say why it failed, wherever the report went.
    if options.format != Format::Text || options.output != "-" {
        let caveats = comparison.caveats.iter().map(|caveat| format!("may not be comparable: {}", caveat.text));
        let lines = caveats.chain(verdict.failures().map(gate::Finding::line));
        lines.for_each(|line| show(&format!("abacist: {}\n", abacist_launch::printable(line))));
    }
    Ok(if verdict.has_passed() == Some(false) { EXIT_GATE_FAILED } else { 0 })
}
