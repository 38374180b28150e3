//! `abacist doctor`: what works on this machine, and the cause and cure of what does not.

mod checks;

use abacist_launch::{Outcome, Output, parse, printable};
use abacist_report::fit;
use checks::Check;
use std::ffi::OsString;
use std::io::{self, Write};

const COLUMNS: usize = 80;
const NAME_COLUMNS: usize = 20;

/// Say what works on this machine, and how to enable the rest
#[derive(clap::Parser)]
#[command(after_help = "Each feature is tried, as this user and in this sandbox. Nothing is changed.")]
struct Options {
    /// Write the findings as JSON, to standard output instead of the text if FILE is -
    #[arg(long, value_name = "FILE")]
    json: Option<OsString>,
}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let options: Options = parse(arguments)?;
    let json = options.json.as_deref().map(Output::prepare).transpose()?;
    let checks = checks::all();
    if options.json.is_none_or(|name| name != "-") {
        Output::prepare("-".as_ref())?.write(|out| checks.iter().try_for_each(|check| write_text(check, out)))?;
    }
    if let Some(json) = json {
        json.write(|out| write_json(&checks, out))?;
    }
    Ok(0)
}

fn write_text(check: &Check, out: &mut impl Write) -> io::Result<()> {
    let (verdict, paragraphs) = match &check.finding {
        Ok(detail) => ("ok", vec![detail.clone()]),
        Err(obstacle) => ("no", vec![obstacle.cause.clone(), format!("needed for: {}", check.needed_for)]),
    };
    let mut lead = format!("{verdict}  {:<NAME_COLUMNS$}", check.name);
    let indent = " ".repeat(lead.len());
    for line in paragraphs.iter().flat_map(|paragraph| fit::wrap(&printable(paragraph), COLUMNS - indent.len())) {
        writeln!(out, "{}{line}", std::mem::replace(&mut lead, indent.clone()))?;
    }
    // A cure holds a command to copy, so it is never broken.
    check.finding.as_ref().err().map_or(Ok(()), |obstacle| writeln!(out, "{indent}help: {}", printable(&obstacle.cure)))
}

fn write_json(checks: &[Check], out: &mut impl Write) -> io::Result<()> {
    let describe = |check: &Check| {
        let obstacle = check.finding.as_ref().err();
        serde_json::json!({
            "name": check.name,
            "works": obstacle.is_none(),
            "needed_for": check.needed_for,
            "detail": check.finding.as_ref().ok(),
            "cause": obstacle.map(|obstacle| &obstacle.cause),
            "cure": obstacle.map(|obstacle| &obstacle.cure),
        })
    };
    let document = serde_json::json!({ "schema": 1, "checks": checks.iter().map(describe).collect::<Vec<_>>() });
    writeln!(out, "{document:#}")
}
