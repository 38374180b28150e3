//! `abacist footprint`: the distinct lines and pages that a program loads, stores and executes.

mod reader;
mod series;
mod tally;
mod thread;

pub use reader::{FootprintRequest, Footprints, ProcessLines};
pub use tally::Classes;

use crate::cli::{EPILOGUE, EngineOptions};
use crate::mix::{OutputOptions, Outputs};
use crate::record::Recorder;
use abacist_launch::{Outcome, show};
use abacist_protocol::memory::LINE_BITS;
use abacist_protocol::store::Watches;
use abacist_report::{Filter, Format, Layout, Profile, render};

/// Count the distinct cache lines and pages that a program loads, stores and executes
#[derive(clap::Parser)]
#[command(override_usage = "abacist footprint [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
pub struct Options {
    /// Measure the working set in each N instructions of a thread
    /// [default: a power of two that gives at most 128 windows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1000..1 << 62), verbatim_doc_comment)]
    window: Option<u64>,

    #[command(flatten)]
    outputs: OutputOptions,

    /// Show the N largest mappings and threads
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    #[command(flatten)]
    engine: EngineOptions,
}

pub fn run(mut options: Options) -> Outcome {
    let outputs = Outputs::prepare(&options.outputs)?;
    options.engine.windows.instructions = options.window.unwrap_or(0);
    let mut footprints = Footprints::new(FootprintRequest { line_bits: LINE_BITS, windows: options.engine.windows });
    let recorder = (Watches::FOOTPRINT, Recorder::flat());
    let (mut recording, status) =
        outputs.record("footprint", &options.engine, recorder, vec![&mut footprints], |_| false)?;
    recording.runs[0].footprint = Some(footprints.conclude());
    let profile = Profile::new(&recording, &Filter::default(), None)?;
    let layout = Layout { top: Some(options.top), ..Layout::default() };
    show(&String::from_utf8_lossy(&render(&profile, Format::Footprint, &layout)?.bytes));
    outputs.write(&recording, || Ok(render(&profile, Format::Json, &layout)?.bytes))?;
    Ok(status)
}
