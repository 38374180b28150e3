//! Ends a process that the engine cannot run faithfully.

use crate::journal;
use crate::os::file::Fd;
use crate::os::memory::Reservation;
use crate::os::{PAGE, sys};
use abacist_protocol::EXIT_OWN_ERROR;
use abacist_protocol::record::Fatal;
use abacist_protocol::store::JournalId;
use core::fmt::{self, Write};

/// The heap may be what failed.
struct Text {
    bytes: [u8; 1024],
    len: usize,
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let len = text.len().min(self.bytes.len() - self.len);
        self.bytes[self.len..][..len].copy_from_slice(&text.as_bytes()[..len]);
        self.len += len;
        Ok(())
    }
}

#[cold]
pub fn give_up(cause: fmt::Arguments, cure: &str) -> ! {
    let mut text = Text { bytes: [0; 1024], len: 0 };
    let _ = writeln!(text, "{cause}\nhelp: {cure}");
    let text = &text.bytes[..text.len];
    match journal::lock_unless_stuck() {
        Some(mut journal) if journal.is_read() => journal.append(Fatal { pid: sys::process_id() }, &[text]),
        _ => drop(Fd(2).write(b"abacist: ").and(Fd(2).write(text))),
    }
    sys::exit_group(EXIT_OWN_ERROR)
}

/// `what` completes the sentence "The program …".
pub fn unsupported(what: &str) -> ! {
    give_up(format_args!("the program {what}, which the engine cannot follow"), "run this part of it without abacist")
}

pub fn out_of_memory() -> ! {
    give_up(format_args!("the engine cannot map its memory"), "raise `ulimit -v`, `ulimit -d` or vm.max_map_count")
}

/// Before the journal is open. A few pages for it may still be had, and then the supervisor tells the user.
pub fn out_of_memory_at_start(store: Fd, journal: JournalId) -> ! {
    if let Ok(memory) = Reservation::new(2 * PAGE) {
        journal::open(store, journal, memory);
    }
    out_of_memory()
}

pub fn panicked(panic: &core::panic::PanicInfo) -> ! {
    give_up(format_args!("the engine {panic}"), "this is a fault in abacist; please report it")
}
