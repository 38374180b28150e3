//! Hands the program the process state that abacist itself was started with.
//!
//! Rust's runtime ignores SIGPIPE and opens closed standard streams before `main`, so the originals are noted earlier.

use super::{Signal, SignalSet};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::sync::OnceLock;

struct Original {
    closed_streams: [bool; 3],
    /// The only signals whose action abacist changes, and whether each was ignored.
    ignored: [(Signal, bool); 2],
    blocked: SignalSet,
}

static ORIGINAL: OnceLock<Original> = OnceLock::new();

static ORIGINAL_FILE_LIMIT: OnceLock<Rlimit> = OnceLock::new();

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

/// A copy of a descriptor that the user names by number. The program still inherits the original.
pub fn inherited_file(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: duplicating touches no memory, and nobody else owns the copy.
    unsafe {
        match libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3) {
            ..0 => Err(io::Error::last_os_error()),
            copy => Ok(File::from_raw_fd(copy)),
        }
    }
}

/// Lets us, but not the program, open as many files as the hard limit allows. Says whether that is more than before.
pub fn raise_file_limit() -> bool {
    let limit = getrlimit(Resource::Nofile);
    ORIGINAL_FILE_LIMIT.get_or_init(|| limit);
    limit.current != limit.maximum && setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).is_ok()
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
    if let Some(&limit) = ORIGINAL_FILE_LIMIT.get() {
        let _ = setrlimit(Resource::Nofile, limit);
    }
    // Setting the whole mask would lose the signals that the C library reserves.
    SignalSet::of(Signal::all().filter(|&signal| !original.blocked.contains(signal))).unblock();
}
