//! The reading end of one thread's ring.

use crate::error::{Error, Result};
use crate::os::SharedWords;
use crate::store::Store;
use abacist_protocol::store::SlabId;
use abacist_protocol::trace::{CHUNK_BYTES, CHUNKS, Event, HEADER_BYTES, TraceHeader};
use std::mem::offset_of;
use std::os::fd::AsFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const RING_BYTES: u64 = CHUNKS * CHUNK_BYTES;
const EVENT_BYTES: u64 = size_of::<Event>() as u64;
/// No batch has more events.
pub const BATCH: usize = 1024;

pub struct Ring {
    memory: SharedWords,
    /// In bytes.
    read: u64,
}

impl Ring {
    pub fn open(store: &Store, trace: SlabId) -> Result<Self> {
        let memory = SharedWords::map(store.as_fd(), trace.offset(), (HEADER_BYTES + RING_BYTES) as usize);
        Ok(Self { memory: memory.map_err(Error::system("map a thread's trace"))?, read: 0 })
    }

    fn field(&self, offset: usize) -> &AtomicU64 {
        &self.memory.words()[offset / 8]
    }

    fn header(&self) -> TraceHeader {
        let words: [u64; size_of::<TraceHeader>() / 8] =
            std::array::from_fn(|index| self.field(8 * index).load(Acquire));
        bytemuck::cast(words)
    }

    pub fn answer(&self, answer: u64) {
        self.field(offset_of!(TraceHeader, answer)).store(answer, Release);
    }

    pub fn stop_steps(&self) {
        self.field(offset_of!(TraceHeader, has_enough_steps)).store(1, Relaxed);
    }

    /// How far there are events to read.
    pub fn end(&self, has_ended: bool) -> Result<u64> {
        let [produced, settled] = [offset_of!(TraceHeader, produced), offset_of!(TraceHeader, settled)]
            .map(|at| self.field(at).load(Acquire));
        let end = if has_ended { self.header().written() } else { settled.max(produced.saturating_mul(CHUNK_BYTES)) };
        let is_possible = end.saturating_sub(self.read) <= RING_BYTES && end.is_multiple_of(EVENT_BYTES);
        is_possible.then_some(end).ok_or(Error::Damaged("a trace holds more than its ring can"))
    }

    /// The thread's total, unless there are events before it that have not been read.
    pub fn final_total(&self) -> Option<u64> {
        let total = self.header().total;
        (self.header().written() <= self.read).then_some(total)
    }

    /// Copies out the next events before `end`, up to the first turning point. Empty if there are none.
    pub fn next_batch<'a>(&mut self, end: u64, room: &'a mut [Event; BATCH]) -> &'a [Event] {
        let consumed = self.field(offset_of!(TraceHeader, consumed));
        if consumed.load(Relaxed) != self.read / CHUNK_BYTES {
            consumed.store(self.read / CHUNK_BYTES, Release);
        }
        let len =
            end.saturating_sub(self.read).min(CHUNK_BYTES - self.read % CHUNK_BYTES).min(BATCH as u64 * EVENT_BYTES);
        let start = HEADER_BYTES + self.read % RING_BYTES;
        let (events, _) = self.memory.words()[start as usize / 8..][..len as usize / 8].as_chunks();
        let turning_point = events.iter().zip(room.iter_mut()).position(|([low, high], copy)| {
            *copy = Event([low.load(Relaxed), high.load(Relaxed)]);
            copy.tag().is_turning_point()
        });
        let count = turning_point.map_or(events.len(), |index| index + 1);
        self.read += count as u64 * EVENT_BYTES;
        &room[..count]
    }
}
