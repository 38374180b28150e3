//! `abacist clocks`: the step, cost and faults of each clock, and which to time with.
//!
//! `clock` lists the clocks, `survey` measures them, `advice` chooses, and `render` writes. Unsafe code is in `os` and
//! `arch`.

mod advice;
#[cfg_attr(target_arch = "x86_64", path = "arch/x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "arch/aarch64.rs")]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), path = "arch/other.rs")]
mod arch;
mod clock;
mod os;
mod probe;
mod render;
mod survey;

use abacist_launch::{Answer, Outcome, parse};
use abacist_meter::Timer;
use abacist_meter::clock::Clocksource;
use std::ffi::OsString;

/// Say which clock to time with here
#[derive(clap::Parser)]
#[command(after_help = "Each clock is read many times, for little more than a second in all.")]
struct Options {
    /// Write the figures as JSON, to standard output instead of the text if FILE is -
    #[arg(long, value_name = "FILE")]
    json: Option<OsString>,
}

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let options: Options = parse(arguments)?;
    let answer = Answer::prepare(options.json.as_deref())?;
    let (clocks, missing) = clock::all();
    let (rows, source) = (survey::run(&clocks), Clocksource::of_this_machine());
    let advice = advice::give(&rows, Timer::new().name(), &source);
    let findings = render::Findings { rows, missing, source, advice };
    answer.write(&findings.text(), findings.json())?;
    Ok(0)
}

/// The usual cost of reading `CLOCK_MONOTONIC`, in nanoseconds.
pub fn monotonic_read_ns() -> f64 {
    probe::cost(&|| abacist_meter::clock::read(libc::CLOCK_MONOTONIC)).median_ns
}
