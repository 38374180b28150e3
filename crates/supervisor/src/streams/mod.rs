//! Reads the threads' traces while the program runs, hands their events to [`Reader`]s, and answers the engine's
//! questions.

mod functions;
mod intricate;
mod ring;

pub use functions::{Functions, Nature};
pub use intricate::{Accesses, Intricate, address_in};
pub use ring::BATCH;

use crate::attribute::Attribution;
use crate::collect::{Blocks, CodeTable, Collector, News};
use crate::error::{Error, Result};
use abacist_protocol::record::TraceOpened;
use abacist_protocol::store::{JournalId, SlabId};
use abacist_protocol::trace::{Event, Kind};
use bytemuck::Zeroable;
use foldhash::HashSet;
use ring::Ring;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

/// A thread, as it stands before the events at hand.
pub struct Stream {
    pub id: u64,
    /// Its id in the [`Run`](crate::collect::Run), which is the same until a request ends a part.
    pub account: u64,
    /// The thread whose stack it goes on from, or 0. That one's events up to the fork come before it starts.
    pub parent: u64,
    /// Its process, running one program.
    pub image: u64,
    pub pid: u64,
    pub tid: u64,
    /// Whether it is in scope.
    pub is_counting: bool,
    /// Threads with one journal mean the same by a counter.
    pub journal: JournalId,
    pub code: Rc<RefCell<CodeTable>>,
    /// A reader sets it, to let the thread run on without writing its steps.
    pub has_enough_steps: Cell<bool>,
}

/// What is known of the run's code so far, which covers all events at hand.
pub struct Knowledge<'a> {
    pub blocks: &'a Blocks,
    pub attribution: &'a mut Attribution,
    pub functions: &'a mut Functions,
}

/// Every reader gets every event, and passes over the kinds that are not its own.
pub trait Reader {
    fn start(&mut self, thread: &Stream);
    /// At most [`BATCH`] events, of which only the last can be a turning point.
    fn read(&mut self, thread: &Stream, events: &[Event], knowledge: &mut Knowledge) -> Result<()>;
    /// `total` is the thread's last, unless it still runs and has events that were not read.
    fn finish(&mut self, thread: &Stream, total: Option<u64>) -> Result<()>;
}

struct Open {
    stream: Stream,
    ring: Ring,
    /// How far the ring was filled before the journals were last read.
    end: u64,
    later_code: VecDeque<(u64, JournalId, Rc<RefCell<CodeTable>>)>,
    has_started: bool,
    is_closed: bool,
}

impl Open {
    fn pass_on_wishes(&self) {
        if self.stream.has_enough_steps.take() {
            self.ring.stop_steps();
        }
    }
}

pub struct Streams<'a> {
    pub functions: Functions,
    readers: Vec<&'a mut dyn Reader>,
    /// By id, so a parent comes before its children.
    open: BTreeMap<u64, Open>,
    /// The children that have not started, and whose parents have been read up to the fork.
    forked: HashSet<u64>,
    room: Box<[Event; BATCH]>,
}

impl<'a> Streams<'a> {
    pub fn new(functions: Functions, readers: Vec<&'a mut dyn Reader>) -> Self {
        let (open, forked) = Default::default();
        Self { functions, readers, open, forked, room: Box::new([Event::zeroed(); BATCH]) }
    }

    pub fn open_traces(&self) -> usize {
        self.open.len()
    }

    /// Polls the collector too, and returns whether there was anything to do. `is_last` ends all traces where they stand.
    pub fn catch_up(
        &mut self,
        collector: &mut Collector,
        attribution: &mut Attribution,
        is_last: bool,
    ) -> Result<bool> {
        // In this order, so that no event names code that is not known yet.
        for trace in self.open.values_mut() {
            trace.end = trace.ring.end(false)?;
        }
        collector.poll()?;
        let news = collector.take_news();
        let mut was_busy = !news.is_empty();
        news.into_iter().try_for_each(|news| self.take_in(news, collector, attribution))?;

        for (id, mut trace) in std::mem::take(&mut self.open) {
            if !trace.has_started && (self.forked.remove(&id) || !self.open.contains_key(&trace.stream.parent)) {
                trace.has_started = true;
                self.readers.iter_mut().for_each(|reader| reader.start(&trace.stream));
            }
            if trace.has_started {
                was_busy |= self.read(&mut trace, collector.blocks(), attribution)?;
            }
            if !(trace.has_started && (is_last || trace.is_closed)) {
                trace.pass_on_wishes();
                self.open.insert(id, trace);
                continue;
            }
            let total = trace.ring.final_total();
            self.readers.iter_mut().try_for_each(|reader| reader.finish(&trace.stream, total))?;
            trace.pass_on_wishes();
            if trace.is_closed {
                collector.store().release_slab(SlabId(id));
            }
        }
        Ok(was_busy)
    }

    fn take_in(&mut self, news: News, collector: &Collector, attribution: &mut Attribution) -> Result<()> {
        match news {
            News::Opened { record: TraceOpened { trace, parent, image, tid }, pid } => {
                let (journal, (code, has_enough_steps)) = (JournalId::ROOT, Default::default());
                let stream = Stream {
                    id: trace.0,
                    account: trace.0,
                    parent: parent.0,
                    image,
                    pid,
                    tid,
                    is_counting: true,
                    journal,
                    code,
                    has_enough_steps,
                };
                let (ring, later_code) = (Ring::open(collector.store(), trace)?, VecDeque::new());
                self.open
                    .insert(trace.0, Open { stream, ring, end: 0, later_code, has_started: false, is_closed: false });
            }
            News::Closed(id) => self.open.get_mut(&id.0).into_iter().for_each(|trace| trace.is_closed = true),
            News::NewCode { trace, account, journal, code } => {
                if let Some(trace) = self.open.get_mut(&trace.0) {
                    trace.later_code.push_back((account, journal, code));
                }
            }
            News::Question { trace, module } => {
                let symbols = attribution.symbols(collector.blocks(), module);
                let answer = self.functions.publish(collector.store(), module, symbols)?;
                self.open.get(&trace.0).into_iter().for_each(|trace| trace.ring.answer(answer));
            }
        }
        Ok(())
    }

    /// Returns whether there were any events.
    fn read(&mut self, trace: &mut Open, blocks: &Blocks, attribution: &mut Attribution) -> Result<bool> {
        let end = if trace.is_closed { trace.ring.end(true)? } else { trace.end };
        self.functions.forget_perf_maps();
        let (mut knowledge, mut had_events) =
            (Knowledge { blocks, attribution, functions: &mut self.functions }, false);
        while let events @ [.., last] = trace.ring.next_batch(end, &mut self.room) {
            had_events = true;
            self.readers.iter_mut().try_for_each(|reader| reader.read(&trace.stream, events, &mut knowledge))?;
            match last.tag().kind() {
                Some(Kind::Fork) => drop(self.forked.insert(last.value())),
                Some(Kind::Counting) => trace.stream.is_counting = last.value() != 0,
                Some(Kind::NewCode) => {
                    let next = trace.later_code.pop_front().ok_or(Error::Damaged("a trace names no journal"))?;
                    (trace.stream.account, trace.stream.journal, trace.stream.code) = next;
                }
                _ => {}
            }
        }
        Ok(had_events)
    }
}
