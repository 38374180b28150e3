//! `abacist doctor`: what works on this machine, and the cause and cure of what does not.

mod checks;

use abacist_launch::{Answer, Outcome, parse, printable};
use abacist_report::fit;
use checks::Check;
use std::ffi::OsString;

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
    let answer = Answer::prepare(options.json.as_deref())?;
    let checks = checks::all();
    answer.write(&checks.iter().map(text).collect::<String>(), json(&checks))?;
    Ok(0)
}

fn text(check: &Check) -> String {
    let (verdict, paragraphs) = match &check.finding {
        Ok(detail) => ("ok", vec![detail.clone()]),
        Err(obstacle) => ("no", vec![obstacle.cause.clone(), format!("needed for: {}", check.needed_for)]),
    };
    let mut lead = format!("{verdict}  {:<NAME_COLUMNS$}", check.name);
    let indent = " ".repeat(lead.len());
    let lines = paragraphs.iter().flat_map(|paragraph| fit::wrap(&printable(paragraph), COLUMNS - indent.len()));
    // A cure holds a command to copy, so it is never broken.
    let cure = check.finding.as_ref().err().map(|obstacle| format!("help: {}", printable(&obstacle.cure)));
    lines.chain(cure).map(|line| format!("{}{line}\n", std::mem::replace(&mut lead, indent.clone()))).collect()
}

fn json(checks: &[Check]) -> serde_json::Value {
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
    serde_json::json!({ "schema": 1, "checks": checks.iter().map(describe).collect::<Vec<_>>() })
}
