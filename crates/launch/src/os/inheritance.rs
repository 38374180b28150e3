//! Hands the program the process state that abacist itself was started with.
//!
//! Rust's runtime ignores SIGPIPE and opens closed standard streams before `main`, so the originals are noted earlier.

use super::{Signal, SignalSet};
use std::os::fd::RawFd;
use std::sync::OnceLock;

struct Original {
    closed_streams: [bool; 3],
    /// The only signals whose action abacist changes, and whether each was ignored.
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

/// Brings the original state back, in a child that is about to exec.
pub fn restore() {
    let original = original();
    for (signal, ignored) in original.ignored {
        signal.set_ignored(ignored);
    }
    for stream in (0..3).filter(|&stream| was_closed(stream)) {
        // SAFETY: this is the runtime's stand-in, which the child does not use before it execs.
        unsafe { rustix::io::close(stream) };
    }
    // Setting the whole mask would lose the signals that the C library reserves.
    SignalSet::of(Signal::all().filter(|&signal| !original.blocked.contains(signal))).unblock();
}
