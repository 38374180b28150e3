//! What a command that records does with its recording: it saves it, and shows a first view.

use crate::{DEFAULT_RECORDING, Filter, Format, Layout, Profile, render};
use abacist_launch::{Failure, Output, show};
use abacist_recording::Recording;
use std::ffi::OsStr;
use std::io::Write;

pub struct Destinations {
    saved: Output,
    json: Option<Output>,
}

impl Destinations {
    /// Refuses what cannot be written before the program starts.
    pub fn prepare(output: Option<&OsStr>, json: Option<&OsStr>) -> Result<Self, Failure> {
        let json = json.map(Output::prepare).transpose()?;
        let saved = match output {
            Some(name) => Output::prepare(name)?,
            None => Output::prepare(DEFAULT_RECORDING.as_ref())?.keeping_old(),
        };
        Ok(Self { saved, json })
    }

    /// A recording that cannot be saved is still shown.
    pub fn present(&self, recording: &Recording, top: usize) -> Result<(), Failure> {
        let saving = self.saved.write(|out| recording.write(out));
        let profile = Profile::new(recording, &Filter::default(), None)?;
        let layout = Layout { top: Some(top), ..Layout::default() };
        show(&String::from_utf8_lossy(&render(&profile, Format::Flat, &layout)?.bytes));
        if let Some(json) = &self.json {
            let rendered = render(&profile, Format::Json, &layout)?;
            json.write(|out| out.write_all(&rendered.bytes))?;
        }
        Ok(saving?)
    }
}
