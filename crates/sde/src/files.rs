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

    /// One process's file. The id goes at the end of its name, since scripts look for `NAME.*`.
    pub fn of(&self, pid: u64, is_child: bool) -> Result<Output> {
        let name = self.name.as_os_str().as_bytes();
        let has_pid = (is_child || self.always_has_pid) && !is_stream(name);
        literally(&[name, if has_pid { format!(".{pid}") } else { String::new() }.as_bytes()].concat())
    }

    pub fn write(&self, pid: u64, is_child: bool, text: &str) -> Result<()> {
        self.of(pid, is_child)?.write(|out| std::io::Write::write_all(out, text.as_bytes()))
    }
}

fn is_stream(name: &[u8]) -> bool {
    matches!(name, b"-" | b"/dev/stdout" | b"/dev/stderr" | b"/dev/null" | b"/dev/tty") || name.starts_with(b"/dev/fd/")
}

/// SDE expands nothing in a name.
fn literally(name: &[u8]) -> Result<Output> {
    Output::prepare(&OsString::from_vec(name.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..])))
}
