//! Where a trace goes, and when it stops.

use abacist_launch::{Output, Result, grouped};
use rustix::event::{PollFd, PollFlags, poll};
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};

/// What a terminal gets, unless there is a limit.
const SCREENFULS: u64 = 1000;

#[derive(Clone, Copy)]
pub enum Limit {
    Instructions(u64),
    /// A file gets no more than this or half the room on its disk, and a terminal only a little.
    Unasked {
        most_bytes: u64,
    },
}

/// Why a trace is not whole.
pub(super) enum Stop {
    Limit(u64),
    Terminal(u64),
    Bytes(u64),
    /// The reader of the pipe has gone.
    Closed,
    Failed(io::Error),
}

pub struct Sink {
    output: Output,
    file: File,
    /// Whole lines.
    pub(super) text: Vec<u8>,
    most_instructions: u64,
    most_bytes: u64,
    is_terminal: bool,
    written: u64,
    pub instructions: u64,
    pub(super) stop: Option<Stop>,
}

impl Sink {
    /// A pipe holds this much.
    pub(super) const FULL: usize = 64 << 10;

    pub fn open(output: Output, appends: bool, limit: Limit) -> Result<Self> {
        let file = output.open(appends)?;
        let (mut most_instructions, mut most_bytes, mut is_terminal) = (u64::MAX, u64::MAX, false);
        match limit {
            Limit::Instructions(most) => most_instructions = most,
            Limit::Unasked { .. } if file.is_terminal() => (most_instructions, is_terminal) = (SCREENFULS, true),
            Limit::Unasked { most_bytes: most } if file.metadata().is_ok_and(|status| status.is_file()) => {
                // A file system that tells no size has no blocks.
                let disk = rustix::fs::fstatvfs(&file).ok().filter(|disk| disk.f_blocks > 0);
                most_bytes = disk.map_or(most, |disk| most.min(disk.f_bavail.saturating_mul(disk.f_frsize) / 2));
            }
            Limit::Unasked { .. } => {}
        }
        let text = Vec::with_capacity(2 * Self::FULL);
        Ok(Self {
            output,
            file,
            text,
            most_instructions,
            most_bytes,
            is_terminal,
            written: 0,
            instructions: 0,
            stop: None,
        })
    }

    /// A note on why the trace is not whole, unless it is.
    pub fn conclude(self) -> Result<Option<String>> {
        let note = match self.stop {
            None => return Ok(None),
            Some(Stop::Failed(cause)) => return Err(self.output.failure(cause)),
            Some(Stop::Limit(most)) => format!("The trace stopped at its limit of {} instructions.", grouped(most)),
            Some(Stop::Terminal(most)) => format!("A terminal gets {} instructions of a trace.", grouped(most)),
            Some(Stop::Bytes(most)) => format!("The trace stopped at {} bytes, to spare the disk.", grouped(most)),
            Some(Stop::Closed) => "The trace stopped when its reader had gone.".into(),
        };
        Ok(Some(note))
    }

    /// Whether a bound that nobody asked for has stopped the trace.
    pub(super) fn has_met_own_bound(&self) -> bool {
        matches!(self.stop, Some(Stop::Terminal(_) | Stop::Bytes(_)))
    }

    /// Whether another instruction may be written. Asking is what stops the trace, so a whole one is never called cut.
    #[inline]
    pub(super) fn has_room(&mut self) -> bool {
        if self.instructions == self.most_instructions && self.stop.is_none() {
            self.stop = Some(if self.is_terminal { Stop::Terminal } else { Stop::Limit }(self.instructions));
        }
        self.stop.is_none()
    }

    pub(super) fn flush(&mut self) {
        if !matches!(self.stop, Some(Stop::Bytes(_) | Stop::Closed | Stop::Failed(_))) {
            self.written += self.text.len() as u64;
            match write_patiently(&self.file, &self.text) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.stop = Some(Stop::Closed),
                Err(error) => self.stop = Some(Stop::Failed(error)),
                Ok(()) if self.written > self.most_bytes => self.stop = Some(Stop::Bytes(self.written)),
                Ok(()) => {}
            }
        }
        self.text.clear();
    }
}

/// The program may have made a stream that it shares with us non-blocking.
fn write_patiently(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(len) => bytes = &bytes[len..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                let _ = poll(&mut [PollFd::new(&file, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
