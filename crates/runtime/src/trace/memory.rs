//! The engine's part in the [events about memory](abacist_protocol::memory): it empties filters, ends a footprint's
//! windows, and says what is mapped where.

use super::Trace;
use crate::journal;
use crate::os::file::Fd;
use crate::os::{filter as routines, page_up, sys};
use crate::thread::Thread;
use abacist_protocol::GuestAddress;
use abacist_protocol::memory::{LINE_BYTES, Note, SHORTEST_WINDOW, Site, What, Windows, window_at};
use abacist_protocol::record::{Backing, Mapped};
use abacist_protocol::store::{Settings, Watches};
use abacist_x86::memory::filter;
use core::num::NonZero;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

static NAMES_MAPPINGS: AtomicBool = AtomicBool::new(false);
/// The fields of [`Windows`].
static WINDOWS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

pub fn prepare(settings: &Settings) {
    NAMES_MAPPINGS.store(settings.watches.has(Watches::FOOTPRINT), Relaxed);
    let Windows { instructions, milliseconds } = settings.windows;
    WINDOWS.iter().zip([instructions, milliseconds]).for_each(|(field, value)| field.store(value, Relaxed));
}

/// Pages that were never written stay without memory.
fn empty(slots: &[AtomicU64]) {
    slots.iter().filter(|slot| slot.load(Relaxed) != 0).for_each(|slot| slot.store(0, Relaxed));
}

fn write(trace: Trace, what: What, value: u64) {
    trace.write_all(&[Note::new(value, Site::NONE.label(what), routines::mappings()).0]);
}

/// The thread has come into scope or left it. Each side has its own filter, but the modelled caches are the same.
pub fn scope_switched(thread: &Thread) {
    if thread.block.shape.watches.has(Watches::CACHES) {
        empty(thread.block.filter(thread.block.is_idle()));
    }
}

/// Valgrind's models see nothing while instrumentation is off, and so start cold.
pub fn empty_caches(thread: &Thread) {
    if let Some(trace) = Trace::watching(thread, Watches::CACHES) {
        empty(thread.block.filter(thread.block.is_idle()));
        write(trace, What::EMPTIED, 0);
    }
}

/// A signal has stopped the thread before or within an instruction.
pub fn cut_short(thread: &Thread, rcx: u64, fault: Option<u64>) {
    if let Some(trace) = Trace::watching(thread, Watches::ACCESSES) {
        write(trace, What::CUT, rcx);
        write(trace, What::FAULT, fault.unwrap_or(u64::MAX));
    }
}

/// Out of scope there is nothing to measure, and the clock is only put back.
pub fn end_window(thread: &Thread) {
    let words = thread.block.filter(thread.block.is_idle());
    let [clock, end, began] = [filter::CLOCK, filter::WINDOW_END, filter::BEGAN].map(|at| &words[at as usize / 8]);
    let [instructions, milliseconds] = WINDOWS.each_ref().map(|field| field.load(Relaxed));
    let (is_first, time) = (end.load(Relaxed) == 0, end.load(Relaxed).wrapping_add(clock.load(Relaxed)));
    let len = match (instructions, milliseconds) {
        (0, 0) => window_at(time),
        (0, _) => SHORTEST_WINDOW,
        _ => instructions,
    };
    let mut start = time - time % len;
    end.store(start.saturating_add(len).min(i64::MAX as u64), Relaxed);
    clock.store(time.wrapping_sub(end.load(Relaxed)), Relaxed);
    if let Some(period) = NonZero::new(milliseconds) {
        let (now, last) = (sys::milliseconds(), &words[filter::LAST_START as usize / 8]);
        if is_first {
            began.store(now, Relaxed);
        }
        start = (now - began.load(Relaxed)) / period * milliseconds;
        if last.swap(start, Relaxed) == start {
            return;
        }
    }
    if let Some(trace) = Trace::of(thread).filter(|_| start != 0 && !thread.block.is_idle()) {
        empty(&words[filter::CODE as usize / 8..]);
        write(trace, What::WINDOW, start);
    }
}

fn announce(range: &Range<GuestAddress>, backing: Backing, from: GuestAddress, file: Option<Fd>) {
    let path = file.and_then(|file| file.path().ok()).unwrap_or_default();
    let mut journal = journal::lock();
    journal.append(Mapped { start: range.start, len: range.end - range.start, backing, from }, &[&path]);
    routines::set_mappings(routines::mappings() + 1);
}

/// What the engine itself has mapped for a new program.
pub fn loaded(range: Range<GuestAddress>, backing: Backing, file: Option<Fd>) {
    if NAMES_MAPPINGS.load(Relaxed) {
        announce(&range, backing, GuestAddress(0), file);
    }
}

/// What a thread has mapped, or with [`Backing::MOVED`] has moved `from` elsewhere. The lines there are new ones.
pub fn mapped(thread: &Thread, start: u64, len: u64, backing: Backing, file: Option<Fd>, from: u64) {
    if !NAMES_MAPPINGS.load(Relaxed) || len == 0 {
        return;
    }
    let range = GuestAddress(start)..GuestAddress(page_up(start + len));
    announce(&range, backing, GuestAddress(from), file);
    let (words, lines) = (thread.block.filter(false), start / LINE_BYTES..range.end.0 / LINE_BYTES);
    let data_slots = routines::footprint_slots();
    for (table, slots) in
        [(filter::CODE, filter::FOOTPRINT_CODE_SLOTS), (filter::LOADS, data_slots), (filter::STORES, data_slots)]
    {
        for slot in
            lines.clone().take(slots as usize).map(|line| table as usize / 8 + (line % u64::from(slots)) as usize)
        {
            empty(&words[slot..=slot]);
        }
    }
}
