//! Reads the threads' rings while the program runs, and answers the engine's questions.

use super::functions::Functions;
use super::stack::Frame;
use super::tree::{Shared, Tree};
use crate::attribute::Attribution;
use crate::collect::{Collector, News};
use crate::error::{Error, Result};
use crate::record::Recorder;
use crate::store::Store;
use abacist_protocol::store::SlabId;
use abacist_protocol::trace::{CHUNK_BYTES, CHUNKS, Event, HEADER_BYTES, TraceHeader};
use abacist_recording::ThreadId;
use bytemuck::Zeroable;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::mem::offset_of;

/// Small enough to stay in the processor's cache between the copy and its use.
const EVENTS_PER_READ: usize = 4096;

struct Trace {
    thread: ThreadId,
    pid: u64,
    /// The trace whose stack it goes on from, or 0.
    parent: u64,
    /// `None` until that stack is known.
    tree: Option<Tree>,
    /// In bytes.
    read: u64,
    is_closed: bool,
}

pub struct Traces {
    shared: Shared,
    /// By id, so a parent comes before its children.
    open: BTreeMap<u64, Trace>,
    /// By the id of the child's trace.
    forks: HashMap<u64, Vec<Frame>>,
    buffer: Vec<Event>,
    lost: u64,
}

impl Traces {
    pub fn new(mut recorder: Recorder) -> Self {
        Self {
            shared: Shared { functions: Functions::new(&mut recorder), recorder },
            open: BTreeMap::new(),
            forks: HashMap::default(),
            buffer: vec![Event::zeroed(); EVENTS_PER_READ],
            lost: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.open.len()
    }

    /// Returns whether there was anything to do. `is_last` ends all traces where they stand.
    pub fn catch_up(
        &mut self,
        collector: &mut Collector,
        attribution: &mut Attribution,
        is_last: bool,
    ) -> Result<bool> {
        let news = collector.take_news();
        let mut was_busy = !news.is_empty();
        for news in news {
            match news {
                News::Opened { record, process } => {
                    let thread = self.shared.recorder.thread(&process, record.trace.0, record.tid);
                    let trace = Trace {
                        thread,
                        pid: process.pid,
                        parent: record.parent.0,
                        tree: None,
                        read: 0,
                        is_closed: false,
                    };
                    self.open.insert(record.trace.0, trace);
                }
                News::Closed(id) => self.open.get_mut(&id.0).into_iter().for_each(|trace| trace.is_closed = true),
                News::Question { trace, module } => {
                    let symbols = attribution.symbols(collector.blocks(), module);
                    let answer = self.shared.functions.publish(collector.store(), module, symbols)?;
                    write_field(collector.store(), trace, offset_of!(TraceHeader, answer), answer)?;
                }
            }
        }

        let awaited: Vec<u64> =
            self.open.values().filter(|trace| trace.tree.is_none()).map(|trace| trace.parent).collect();
        for (id, mut trace) in std::mem::take(&mut self.open) {
            let is_final = is_last || trace.is_closed && (trace.tree.is_some() || self.can_start(id, &trace));
            if trace.tree.is_none() && (is_last || self.can_start(id, &trace)) {
                let frames = self.forks.remove(&id).unwrap_or_default();
                trace.tree = Some(Tree::new(trace.thread, trace.pid, &frames, &mut self.shared));
            }
            let (header, before) = (read_header(collector.store(), SlabId(id))?, trace.read);
            // A chunk that is being written is left alone, unless something depends on it.
            let end = if is_final || awaited.contains(&id) {
                header.written()
            } else {
                header.produced.saturating_mul(CHUNK_BYTES)
            };
            self.read(collector.store(), SlabId(id), &mut trace, end)?;
            was_busy |= trace.read != before;
            if let Some(tree) = trace.tree.take_if(|_| is_final) {
                self.lost += tree.finish(&mut self.shared.recorder);
                if trace.is_closed {
                    collector.store().release_slab(SlabId(id));
                }
            } else {
                self.open.insert(id, trace);
            }
        }
        Ok(was_busy)
    }

    /// Expects the traces that are older than this one to be in `open`, if they are.
    fn can_start(&self, id: u64, trace: &Trace) -> bool {
        self.forks.contains_key(&id) || !self.open.contains_key(&trace.parent)
    }

    fn read(&mut self, store: &Store, id: SlabId, trace: &mut Trace, end: u64) -> Result<()> {
        let Some(tree) = trace.tree.as_mut().filter(|_| end > trace.read) else { return Ok(()) };
        if end - trace.read > CHUNKS * CHUNK_BYTES || !end.is_multiple_of(size_of::<Event>() as u64) {
            return Err(Error::Damaged("a trace holds more than its ring can"));
        }
        self.shared.functions.forget_perf_maps();
        while trace.read < end {
            let len = (end - trace.read).min(CHUNK_BYTES - trace.read % CHUNK_BYTES) as usize / size_of::<Event>();
            let events = &mut self.buffer[..len.min(EVENTS_PER_READ)];
            store.read(
                id.offset() + HEADER_BYTES + trace.read % (CHUNKS * CHUNK_BYTES),
                bytemuck::cast_slice_mut(events),
            )?;
            trace.read += size_of_val(events) as u64;
            if trace.read.is_multiple_of(CHUNK_BYTES) {
                write_field(store, id, offset_of!(TraceHeader, consumed), trace.read / CHUNK_BYTES)?;
            }
            tree.follow(events, &mut self.shared, |child, frames| drop(self.forks.insert(child, frames.into())))?;
        }
        Ok(())
    }

    /// Also returns how often a stack was lost.
    pub fn finish(self) -> (Recorder, u64) {
        (self.shared.recorder, self.lost)
    }
}

fn read_header(store: &Store, trace: SlabId) -> Result<TraceHeader> {
    let mut header = TraceHeader::zeroed();
    store.read(trace.offset(), bytemuck::bytes_of_mut(&mut header)).map(|()| header)
}

fn write_field(store: &Store, trace: SlabId, field: usize, value: u64) -> Result<()> {
    store.write(trace.offset() + field as u64, &value.to_ne_bytes())
}
