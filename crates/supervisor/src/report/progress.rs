//! Live progress of a long run, in the terminal's title.
//!
//! The screen is the program's. It may be in the middle of a line, may have saved the cursor, and may print at any
//! moment, so whatever we drew there could be neither placed nor erased safely. The title moves no cursor and changes
//! no cell. It too is left alone while the terminal is in raw mode, where editors and shells set titles of their own.

use super::grouped;
use crate::error::Result;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::stdio::stderr;
use rustix::termios::{self, LocalModes};
use std::time::{Duration, Instant};

const FIRST_SHOWN_AFTER: Duration = Duration::from_secs(2);
const INTERVAL: Duration = Duration::from_secs(1);
/// Reading the counters of many threads is work; it may take one part in this many of the time.
const THRIFT: u32 = 200;

const SAVE_TITLE: &str = "\x1b[22;2t";
/// Blanks the title first, for terminals that cannot restore one.
const RESTORE_TITLE: &str = "\x1b]2;\x07\x1b[23;2t";

pub struct Progress {
    started: Instant,
    /// `None` if standard error has no title.
    due: Option<Instant>,
    shown: bool,
}

impl Progress {
    pub fn new(started: Instant) -> Self {
        let term = std::env::var("TERM").unwrap_or_default();
        let lacks_title = term.is_empty() || ["dumb", "linux", "vt", "eterm"].iter().any(|old| is_kind(&term, old));
        let due = (!lacks_title && termios::isatty(stderr())).then_some(started + FIRST_SHOWN_AFTER);
        Self { started, due, shown: false }
    }

    /// Asks for the count only if it is about to be shown.
    pub fn update(&mut self, instructions: impl FnOnce() -> Result<u64>) -> Result<()> {
        let now = Instant::now();
        if self.due.is_none_or(|due| now < due) {
            return Ok(());
        }
        if is_ours_to_use() {
            let (count, seconds) = (grouped(instructions()?), self.started.elapsed().as_secs());
            let save = if std::mem::replace(&mut self.shown, true) { "" } else { SAVE_TITLE };
            super::show(&format!("{save}\x1b]2;abacist: {count} instructions in {seconds} s\x07"));
        }
        self.due = Some(now + INTERVAL.max(now.elapsed() * THRIFT));
        Ok(())
    }

    pub fn hide(&mut self) {
        if std::mem::take(&mut self.shown) {
            super::show(RESTORE_TITLE);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.hide();
    }
}

/// Whether `term` is `kind`, or a model or variant of it: `vt220` is a `vt`, and `vte` is not.
fn is_kind(term: &str, kind: &str) -> bool {
    term.strip_prefix(kind).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}

/// Whether we are the foreground job of a terminal that is in line mode, and not held up by Ctrl-S.
fn is_ours_to_use() -> bool {
    let mut writable = [PollFd::from_borrowed_fd(stderr(), PollFlags::OUT)];
    termios::tcgetpgrp(stderr()) == Ok(rustix::process::getpgrp())
        && termios::tcgetattr(stderr()).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
        && rustix::event::poll(&mut writable, Some(&Timespec::default())) == Ok(1)
}
