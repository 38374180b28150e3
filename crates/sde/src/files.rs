//! The names of SDE's files.

use crate::knobs::Knobs;
use abacist_launch::{Output, Result};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// One kind of file, of which each process has its own.
pub struct Files {
    name: PathBuf,
    always_has_pid: bool,
    /// For the process that was started, unless its name has its id.
    pub output: Output,
}

impl Files {
    /// Refuses a file that cannot be written, before the program starts.
    pub fn prepare(knobs: &Knobs, knob: &'static str) -> Result<Self> {
        let given = knobs.value(knob).as_bytes();
        let (stem, extension) = given.split_at(given.strip_suffix(b".txt").unwrap_or(given).len());
        let suffix = if is_stream(given) { b"" } else { knobs.value("file_suffix").as_bytes() };
        let name = Path::new(knobs.value("odir")).join(OsString::from_vec([stem, suffix, extension].concat()));
        Ok(Self { output: literally(name.as_os_str().as_bytes())?, name, always_has_pid: knobs.is_on("i") })
    }

    /// Naming a tool's file turns it on too.
    pub fn if_wanted(knobs: &Knobs, is_on: bool, knob: &'static str) -> Result<Option<Self>> {
        (is_on || knobs.is_given(knob)).then(|| Self::prepare(knobs, knob)).transpose()
    }

    /// A name that ends with the process's id, if it is to have one. Scripts look for `NAME.*`.
    fn own_name(&self, pid: u64, is_child: bool) -> Option<Vec<u8>> {
        let name = self.name.as_os_str().as_bytes();
        ((is_child || self.always_has_pid) && !is_stream(name)).then(|| [name, format!(".{pid}").as_bytes()].concat())
    }

    /// For a file that is written while its process runs.
    pub fn of(&self, pid: u64, is_child: bool) -> Result<Output> {
        literally(self.own_name(pid, is_child).as_deref().unwrap_or(self.name.as_os_str().as_bytes()))
    }

    /// Writes one process's file.
    pub fn write(&self, pid: u64, is_child: bool, text: &str) -> Result<()> {
        let own = self.own_name(pid, is_child).as_deref().map(literally).transpose()?;
        own.as_ref().unwrap_or(&self.output).write(|out| std::io::Write::write_all(out, text.as_bytes()))
    }
}

fn is_stream(name: &[u8]) -> bool {
    matches!(name, b"-" | b"/dev/stdout" | b"/dev/stderr" | b"/dev/null" | b"/dev/tty") || name.starts_with(b"/dev/fd/")
}

/// SDE expands nothing in a name.
fn literally(name: &[u8]) -> Result<Output> {
    Output::prepare(&OsString::from_vec(name.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..])))
}
