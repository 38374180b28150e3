//! The outputs of a command that runs no program: text on standard output, and JSON where `--json` says.

use crate::{Output, Result};
use std::ffi::OsStr;
use std::fmt::Display;
use std::io::Write;

pub struct Answer {
    text: Option<Output>,
    json: Option<Output>,
}

impl Answer {
    /// JSON on standard output takes the text's place.
    pub fn prepare(json: Option<&OsStr>) -> Result<Self> {
        let text = json.is_none_or(|name| name != "-").then_some("-".as_ref());
        Ok(Self { text: text.map(Output::prepare).transpose()?, json: json.map(Output::prepare).transpose()? })
    }

    pub fn write(self, text: &str, json: impl Display) -> Result<()> {
        self.text.iter().try_for_each(|output| output.write(|out| out.write_all(text.as_bytes())))?;
        self.json.iter().try_for_each(|output| output.write(|out| writeln!(out, "{json:#}")))
    }
}
