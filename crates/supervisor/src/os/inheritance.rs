//! Hands the program the process state that abacist itself was started with.
//!
//! Rust's runtime ignores SIGPIPE and opens closed standard streams before `main`, so the originals are noted earlier.

use super::{Signal, SignalSet};
use rustix::io::FdFlags;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

struct Original {
    closed_streams: [bool; 3],
    /// The only signals whose action the supervisor changes, and whether each was ignored.
    ignored: [(Signal, bool); 2],
    blocked: SignalSet,
}

static ORIGINAL: OnceLock<Original> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note() {
        original();
    }
    note
};

fn original() -> &'static Original {
    ORIGINAL.get_or_init(|| Original {
        // SAFETY: `F_GETFD` touches no memory, and only fails on a descriptor that is not open.
        closed_streams: [0, 1, 2].map(|fd| unsafe { libc::fcntl(fd, libc::F_GETFD) } < 0),
        ignored: [libc::SIGPIPE, libc::SIGCHLD].map(|number| (Signal(number), Signal(number).is_ignored())),
        blocked: SignalSet::blocked(),
    })
}

/// Whether abacist was started without this standard stream.
pub fn was_closed(stream: RawFd) -> bool {
    original().closed_streams[stream as usize]
}

/// Makes `command` start with the original state, and with `extra`, which must stay open until it is spawned.
pub fn bequeath(command: &mut Command, extra: BorrowedFd) {
    let (original, extra) = (original(), extra.as_raw_fd());
    let restore = move || {
        for (signal, ignored) in original.ignored {
            signal.set_ignored(ignored);
        }
        for stream in (0..3).filter(|&stream| was_closed(stream)) {
            // SAFETY: this is the runtime's stand-in, which the child does not use before it execs.
            unsafe { rustix::io::close(stream) };
        }
        // SAFETY: the caller keeps `extra` open.
        rustix::io::fcntl_setfd(unsafe { BorrowedFd::borrow_raw(extra) }, FdFlags::empty())?;
        // Setting the whole mask would lose the signals that the C library reserves.
        SignalSet::of(Signal::all().filter(|&signal| !original.blocked.contains(signal))).unblock();
        Ok(())
    };
    // SAFETY: the closure makes only system calls: it neither allocates nor locks.
    unsafe { command.pre_exec(restore) };
}
