//! `abacist mix`.

use crate::attribute::Attribution;
use crate::cli::{EPILOGUE, EngineOptions};
use crate::execute::{Executed, execute};
use crate::record::{self, Recorder};
use crate::report::Report;
use crate::streams::Reader;
use abacist_launch::{Outcome, Output, show};
use abacist_protocol::store::Watches;
use abacist_recording::Recording;
use abacist_report::{Filter, Format, Layout, Profile, SourceOption, render};
use std::ffi::OsString;
use std::io::Write;

/// Count a program's instructions by kind, with its FLOPs and the bytes that it moved
#[derive(clap::Parser)]
#[command(override_usage = "abacist mix [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
pub struct Options {
    /// Keep each thread's mix too
    #[arg(long)]
    per_thread: bool,

    #[command(flatten)]
    outputs: OutputOptions,

    /// Show the N largest rows of each table
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(clap::Args)]
#[command(mut_arg("no_source", |option| option.requires("output")))]
pub struct OutputOptions {
    /// Write the whole result as JSON, to standard output if FILE is -
    /// (%p expands to abacist's process id, %q{VAR} to a variable)
    #[arg(long, value_name = "FILE", verbatim_doc_comment)]
    json: Option<OsString>,

    /// Save a recording for `abacist report`; FILE expands in the same way
    #[arg(short, long, value_name = "FILE")]
    output: Option<OsString>,

    #[command(flatten)]
    source: SourceOption,
}

/// Where the results of a command go that saves no recording unless asked.
pub struct Outputs<'a> {
    options: &'a OutputOptions,
    json: Option<Output>,
    saved: Option<Output>,
}

impl<'a> Outputs<'a> {
    pub fn prepare(options: &'a OutputOptions) -> abacist_launch::Result<Self> {
        let prepare = |name: &Option<OsString>| name.as_deref().map(Output::prepare).transpose();
        Ok(Self { options, json: prepare(&options.json)?, saved: prepare(&options.output)? })
    }

    /// Runs the program. Unless the recording is to be saved, only what `needs_line` picks gets its source line.
    pub fn record(
        &self,
        tool: &str,
        engine: &EngineOptions,
        (watches, recorder): (Watches, Recorder),
        readers: Vec<&mut dyn Reader>,
        needs_line: impl Fn(&[u8]) -> bool + 'static,
    ) -> crate::error::Result<(Recording, u8)> {
        let mut attribution = Attribution::default();
        let Executed { ending, run, blocks, .. } = execute(engine, watches, &mut attribution, readers)?;
        let report = Report { command: &engine.command, ending, run, functions: Vec::new(), per_thread: false };
        let recorder = if self.saved.is_some() { recorder } else { recorder.with_lines_only_for(needs_line) };
        let (description, text) = (record::describe(tool, &report), self.options.source.text());
        Ok((recorder.finish(description, &report.run, &blocks, &mut attribution, text)?, ending.exit_status()))
    }

    pub fn write(
        &self,
        recording: &Recording,
        json: impl FnOnce() -> abacist_report::Result<Vec<u8>>,
    ) -> Result<(), abacist_launch::Failure> {
        if let Some(output) = &self.json {
            let json = json()?;
            output.write(|out| out.write_all(&json))?;
        }
        Ok(self.saved.iter().try_for_each(|saved| saved.write(|out| recording.write(out)))?)
    }
}

pub fn run(mut options: Options) -> Outcome {
    let outputs = Outputs::prepare(&options.outputs)?;
    options.engine.keeps_threads_apart = options.per_thread;
    let tallied = (Watches::TALLIES, Recorder::with_tallies());
    let (recording, status) = outputs.record("mix", &options.engine, tallied, vec![], |_| false)?;
    let profile = Profile::new(&recording, &Filter::default(), None)?;
    let layout = Layout { top: Some(options.top), ..Layout::default() };
    show(&String::from_utf8_lossy(&render(&profile, Format::Mix, &layout)?.bytes));
    outputs.write(&recording, || Ok(render(&profile, Format::Json, &layout)?.bytes))?;
    Ok(status)
}
