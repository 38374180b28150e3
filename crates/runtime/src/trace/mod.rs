//! The engine's side of a thread's [trace](abacist_protocol::trace). Translated code writes most events; those here
//! are for transfers that pass through the engine.

mod functions;
mod goroutines;
pub mod memory;

pub use functions::Tables;
pub use goroutines::describe_goroutine;

use crate::journal;
use crate::os::ring::Ring;
use crate::os::sys;
use crate::thread::Thread;
use abacist_protocol::GuestAddress;
use abacist_protocol::record::{TraceClosed, TraceOpened};
use abacist_protocol::store::{SlabId, Watches};
use abacist_protocol::trace::{CHUNK_BYTES, CHUNK_STRIDE, CHUNKS, Event, HEADER_BYTES, Kind, Tag, TraceHeader};
use abacist_x86::events::Function;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// How many short sleeps pass between two looks for the supervisor.
const PATIENCE: u32 = 64;

#[derive(Clone, Copy)]
pub struct Trace<'a> {
    thread: &'a Thread,
    ring: &'a Ring,
}

macro_rules! field {
    ($trace:expr, $name:ident) => {
        $trace.thread.block.trace_field(core::mem::offset_of!(TraceHeader, $name))
    };
}

/// How many instructions the thread has run, if translated code keeps that.
pub fn total(thread: &Thread) -> &AtomicU64 {
    thread.block.trace_field(core::mem::offset_of!(TraceHeader, total))
}

impl<'a> Trace<'a> {
    /// `None` unless the run is traced.
    #[inline]
    pub fn of(thread: &'a Thread) -> Option<Self> {
        Some(Self { thread, ring: thread.block.ring.as_ref()? })
    }

    /// `None` unless the run watches for any of these.
    #[inline]
    pub fn watching(thread: &'a Thread, watches: Watches) -> Option<Self> {
        Self::of(thread).filter(|_| thread.block.shape.watches.has(watches))
    }

    /// Takes an id for a child's trace. If the child goes on from this thread's stack, says so.
    pub fn announce_child(self, keeps_stack: bool) -> TraceOpened {
        let trace = SlabId(journal::lock().new_id());
        if keeps_stack {
            self.write(trace.0, Tag::plain(Kind::Fork));
            self.settle();
        }
        TraceOpened { trace, parent: SlabId(if keeps_stack { self.thread.account.id() } else { 0 }), image: 0, tid: 0 }
    }

    /// Starts the trace that a parent announced, or with `None` a program's first.
    pub fn open(self, announced: Option<TraceOpened>) {
        let TraceOpened { trace, parent, .. } = announced.unwrap_or_else(|| self.announce_child(false));
        let (mut journal, store) = (journal::lock(), self.thread.store());
        self.thread.block.trace_headers().for_each(|header| journal.show(header, store, trace.offset()));
        for (index, chunk) in (0..).zip(&self.ring.chunks) {
            journal.show(chunk, store, trace.offset() + HEADER_BYTES + index * CHUNK_BYTES);
        }
        self.thread.block.renew_filters();
        self.thread.slots().accesses.iter().for_each(|total| total.store(0, Relaxed));
        field!(self, ring).store(self.ring.start, Relaxed);
        field!(self, cursor).store(self.ring.start, Relaxed);
        self.thread.account.set_id(trace.0);
        let image = self.thread.process.image.load(Relaxed);
        journal.append(TraceOpened { trace, parent, image, tid: sys::thread_id() }, &[]);
        drop(journal);
        if self.thread.block.is_idle() {
            self.write(0, Tag::plain(Kind::Counting));
        }
    }

    pub fn close(self) {
        if self.thread.account.id() != 0 {
            journal::lock().append(TraceClosed { trace: SlabId(self.thread.account.id()) }, &[]);
        }
    }

    /// Lets the supervisor read all events so far.
    pub fn settle(self) {
        self.write_accesses();
        let [cursor, produced] = [field!(self, cursor), field!(self, produced)].map(|field| field.load(Relaxed));
        let header = TraceHeader { cursor, produced, ring: self.ring.start, ..bytemuck::Zeroable::zeroed() };
        // A swap is a fence for translated code's stores too.
        field!(self, settled).swap(header.written(), SeqCst);
    }

    /// Control comes to `address`, in `function`.
    pub fn arrive(self, kind: Kind, function: &Function, address: GuestAddress, stack_pointer: u64) {
        if function.needs_address(kind) {
            self.write(address.0, Tag::plain(Kind::Operand));
        }
        self.write(stack_pointer, function.tag(kind, address));
    }

    pub fn write(self, value: u64, tag: Tag) {
        self.write_accesses();
        self.write_all(&[Event::new(field!(self, total).load(Relaxed), value, tag)]);
    }

    fn write_accesses(self) {
        if self.thread.block.shape.watches.has(Watches::ACCESS_TOTALS) {
            let [reads, writes] = self.thread.slots().accesses.each_ref().map(|total| total.load(Relaxed));
            self.write_all(&[Event::new(reads, writes, Tag::plain(Kind::Accesses))]);
        }
    }

    #[inline]
    pub fn write_all(self, events: &[Event]) {
        let (mut values, cursor): (&[u64], _) = (bytemuck::cast_slice(events), field!(self, cursor));
        while !values.is_empty() {
            let at = cursor.load(Relaxed);
            let (chunk, offset) = ((at - self.ring.start) / CHUNK_STRIDE, (at - self.ring.start) % CHUNK_STRIDE);
            let room = &self.ring.chunks[chunk as usize].words()[offset as usize / 8..];
            if room.is_empty() {
                self.turn_chunk_at(at).expect("the cursor is in the newest chunk");
                continue;
            }
            let (now, later) = values.split_at(values.len().min(room.len()));
            (0..now.len()).for_each(|index| room[index].store(now[index], Relaxed));
            cursor.store(at + size_of_val(now) as u64, Release);
            values = later;
        }
    }

    #[inline]
    pub fn wants_steps(self) -> bool {
        field!(self, has_enough_steps).load(Relaxed) == 0
    }

    /// If `cursor` has run off its chunk, hands that over, and returns the start of the next once it is free.
    pub fn turn_chunk_at(self, cursor: u64) -> Option<u64> {
        let start_of = |chunk| self.ring.start + chunk % CHUNKS * CHUNK_STRIDE;
        let produced = field!(self, produced).load(Relaxed) + 1;
        if cursor != start_of(produced - 1) + CHUNK_BYTES {
            return None;
        }
        field!(self, produced).swap(produced, SeqCst);
        field!(self, cursor).store(start_of(produced), Release);
        if self.wait_for(field!(self, consumed), |consumed| produced < consumed + CHUNKS).is_none() {
            field!(self, has_enough_steps).store(1, Relaxed);
        }
        Some(start_of(produced))
    }

    /// Asks the supervisor, and returns its answer unless it has gone.
    fn ask(self, append_question: impl FnOnce(SlabId)) -> Option<u64> {
        field!(self, answer).store(0, Relaxed);
        append_question(SlabId(self.thread.account.id()));
        self.wait_for(field!(self, answer), |answer| answer != 0)
    }

    fn wait_for(self, word: &AtomicU64, is_ready: impl Fn(u64) -> bool) -> Option<u64> {
        for sleeps in 1.. {
            let value = word.load(Acquire);
            if is_ready(value) {
                return Some(value);
            }
            let mut journal = journal::lock();
            if sleeps % PATIENCE == 0 {
                journal.look_for_supervisor(self.thread.store());
            }
            if !journal.is_read() {
                break;
            }
            drop(journal);
            sys::sleep_briefly();
        }
        None
    }
}
