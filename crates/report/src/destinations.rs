//! What a command that records does with its recording: it saves it, and shows a first view.

use crate::{DEFAULT_RECORDING, Filter, Format, Layout, Profile, render};
use abacist_launch::{Failure, Output, show};
use abacist_recording::Recording;
use abacist_symbols::SourceText;
use std::ffi::OsString;
use std::io::Write;

// To be flattened into a command's options. A doc comment would replace the command's own summary.
#[derive(clap::Args)]
pub struct RecordingOptions {
    /// Save the recording to FILE, not to abacist.out
    /// (%p expands to abacist's process id, %q{VAR} to a variable)
    #[arg(short, long, value_name = "FILE", verbatim_doc_comment)]
    pub output: Option<OsString>,

    /// Write the whole result as JSON, to standard output if FILE is -
    #[arg(long, value_name = "FILE")]
    pub json: Option<OsString>,

    #[command(flatten)]
    pub source: SourceOption,

    /// Show the N largest functions
    #[arg(long, value_name = "N", default_value_t = 15)]
    pub top: usize,
}

#[derive(clap::Args)]
pub struct SourceOption {
    /// Leave the text of source lines out of the recording
    #[arg(long)]
    no_source: bool,
}

impl SourceOption {
    pub fn text(&self) -> SourceText {
        if self.no_source { SourceText::LeftOut } else { SourceText::Kept }
    }
}

pub struct Destinations {
    saved: Output,
    json: Option<Output>,
    top: usize,
}

impl Destinations {
    /// Refuses what cannot be written before the program starts.
    pub fn prepare(options: &RecordingOptions) -> Result<Self, Failure> {
        let json = options.json.as_deref().map(Output::prepare).transpose()?;
        let saved = match &options.output {
            Some(name) => Output::prepare(name)?,
            None => Output::prepare(DEFAULT_RECORDING.as_ref())?.keeping_old(),
        };
        Ok(Self { saved, json, top: options.top })
    }

    /// A recording that cannot be saved is still shown.
    pub fn present(&self, recording: &Recording) -> Result<(), Failure> {
        let saving = self.saved.write(|out| recording.write(out));
        let profile = Profile::new(recording, &Filter::default(), None)?;
        let layout = Layout { top: Some(self.top), ..Layout::default() };
        show(&String::from_utf8_lossy(&render(&profile, Format::Flat, &layout)?.bytes));
        if let Some(json) = &self.json {
            let rendered = render(&profile, Format::Json, &layout)?;
            json.write(|out| out.write_all(&rendered.bytes))?;
        }
        Ok(saving?)
    }
}
