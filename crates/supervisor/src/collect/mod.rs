//! Reads the store while the program runs, and folds each finished thread and address space into sums, so that
//! their pages can be released and little is left to do at the end.
//!
//! The program can write to the store by accident. Whatever is inconsistent or impossible is an error.

mod blocks;
mod code_table;
mod counts;
mod history;
mod journal;
mod ledger;
mod mappings;
mod run;
mod shared_vec;
#[cfg(test)]
mod tests;

pub use blocks::{Block, Blocks, Counted, MOST_JIT_BLOCKS, ModuleId};
pub use code_table::CodeTable;
pub use counts::{Counts, TALLY_NAMES};
pub use history::History;
pub use ledger::Sum;
pub use mappings::{Mappings, Version};
#[cfg(test)]
pub use run::Thread;
pub use run::{Process, Refused, Run, Totals, non_negative};

use crate::error::{Error, Result};
use crate::store::Store;
use abacist_protocol::record::{Part, Question, Record, SlabOpened, TraceOpened};
use abacist_protocol::store::{CounterId, JournalId, SlabId};
use journal::{Journal, Life};
use ledger::{Ledger, ThreadKey};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Ids from here on would lie outside the store.
const ID_LIMIT: u64 = (1 << 33) - 1;
/// Journals that are overdue are looked at only this often.
const BETWEEN_FULL_POLLS: Duration = Duration::from_secs(1);
/// Records are read this many bytes at a time, unless one is longer.
const READ_WINDOW: usize = 32 << 10;
/// Far more often than any processor can run a block, so that a stray value in a counter is noticed.
const MOST_EXECUTIONS_PER_NANOSECOND: u64 = 32;
/// How much faster than that a tally can grow: a REP instruction moves cache lines at a time.
const TALLY_HEADROOM: u64 = 64;

/// What the journals say of traces.
pub enum News {
    Opened {
        record: TraceOpened,
        pid: u64,
    },
    Closed(SlabId),
    /// The table that holds from the trace's next `NewCode` event on.
    NewCode {
        trace: SlabId,
        account: u64,
        journal: JournalId,
        code: Rc<RefCell<CodeTable>>,
    },
    Question {
        trace: SlabId,
        module: ModuleId,
    },
}

pub struct Collector {
    store: Store,
    started: Instant,
    next_full_poll: Instant,
    /// By id. A journal is announced by an older one, so one pass in order meets every journal.
    journals: BTreeMap<u64, Journal>,
    blocks: Blocks,
    ledger: Ledger,
    buffer: Vec<u8>,
    news: Vec<News>,
}

impl Collector {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            started: Instant::now(),
            next_full_poll: Instant::now(),
            journals: BTreeMap::from([(JournalId::ROOT.0, Journal::new(JournalId::ROOT))]),
            blocks: Blocks::default(),
            ledger: Ledger::default(),
            buffer: Vec::new(),
            news: Vec::new(),
        }
    }

    /// Makes [`Blocks::of_thread`] work, at a cost in memory for each thread.
    pub fn keeping_threads_apart(mut self, is_wanted: bool) -> Self {
        self.blocks.by_thread = is_wanted.then(Default::default);
        self
    }

    pub fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    pub fn open_journals(&self) -> usize {
        self.journals.values().filter(|journal| !journal.is_overdue()).count()
    }

    /// Makes the next poll look at the overdue journals too.
    pub fn expect_latecomers(&mut self) {
        self.next_full_poll = self.started;
    }

    /// Takes in what has happened since the last call.
    pub fn poll(&mut self) -> Result<()> {
        let is_full = Instant::now() >= self.next_full_poll;
        if is_full {
            self.next_full_poll = Instant::now() + BETWEEN_FULL_POLLS;
        }
        let mut unvisited = std::mem::take(&mut self.journals);
        while let Some((id, mut journal)) = unvisited.pop_first() {
            if (is_full || !journal.is_overdue()) && self.catch_up(&mut journal, &mut unvisited)? == Life::Ended {
                self.retire(&journal)?;
            } else {
                journal.idle_polls = journal.idle_polls.saturating_add(journal.is_awaiting_its_process().into());
                self.journals.insert(id, journal);
            }
        }
        self.blocks.decode_new_blocks();
        Ok(())
    }

    /// A running total, which misses the newest blocks.
    pub fn instructions_so_far(&mut self) -> Result<u64> {
        let mut instructions = self.ledger.instructions();
        let journals = std::mem::take(&mut self.journals);
        for journal in journals.values() {
            for &slab in journal.slabs.keys() {
                instructions += self.read_slab(journal, slab, None)?.0.instructions();
            }
        }
        self.journals = journals;
        Ok(instructions.try_into().unwrap_or(0))
    }

    /// Ends the run. What is still running is counted up to now.
    pub fn finish(mut self) -> Result<(Run, Blocks)> {
        let mut unvisited = std::mem::take(&mut self.journals);
        let mut unstarted = 0;
        while let Some((_, mut journal)) = unvisited.pop_first() {
            let life = self.catch_up(&mut journal, &mut unvisited)?;
            unstarted += usize::from(journal.is_awaiting_its_process());
            // Nothing is released: a journal that is merely between locks is still in use.
            for (&slab, &thread) in &journal.slabs {
                if life == Life::Alive {
                    let (sum, _) = self.read_slab(&journal, slab, Some(thread))?;
                    self.ledger.credit(thread, sum);
                    self.ledger.mark_still_running(thread);
                } else {
                    self.fold(&journal, slab, thread)?;
                }
            }
        }
        if unstarted > 0 {
            let note = format!("Forks or execs that had not completed by the end, and have no row: {unstarted}.");
            self.ledger.add_note(note.as_bytes());
        }
        Ok((Run { sources: self.store.sources()?, ..self.ledger.close()? }, self.blocks))
    }

    /// Applies the journal's new records. The journals that they announce join `younger`.
    fn catch_up(&mut self, journal: &mut Journal, younger: &mut BTreeMap<u64, Journal>) -> Result<Life> {
        let (life, committed) = journal.inspect(&self.store)?;
        let mut buffer = std::mem::take(&mut self.buffer);
        let mut window = READ_WINDOW;
        while journal.consumed != committed {
            let unread = committed.checked_sub(journal.consumed).ok_or(Error::Damaged("a journal has shrunk"))?;
            let len = window.min(unread as usize);
            buffer.resize(buffer.len().max(len), 0);
            self.store.read_records(journal.id, journal.consumed, &mut buffer[..len])?;
            let mut rest = &buffer[..len];
            while let Some((record, tail)) = Record::parse(&mut rest) {
                self.apply(record, tail, journal, younger)?;
            }
            match len - rest.len() {
                0 if len as u64 == unread => return Err(Error::Damaged("a record is malformed")),
                0 => window *= 2,
                parsed => journal.consumed += parsed as u64,
            }
        }
        self.buffer = buffer;
        Ok(if journal.flushed { Life::Ended } else { life })
    }

    fn apply(
        &mut self,
        record: Record,
        tail: &[u8],
        journal: &mut Journal,
        younger: &mut BTreeMap<u64, Journal>,
    ) -> Result<()> {
        let parent = journal.id;
        let mut announce = |next: Journal| {
            if (parent.0 + 1..ID_LIMIT).contains(&next.id.0) && younger.insert(next.id.0, next).is_none() {
                Ok(())
            } else {
                Err(Error::Damaged("a journal has an impossible id"))
            }
        };
        match record {
            Record::Code(code) => journal.define_code(code, tail, &mut self.blocks)?,
            Record::Part(part) => journal.define_part(part, &mut self.blocks)?,
            Record::Tally(tally) => {
                journal.code.borrow_mut().announce_tally(tally.kind);
                journal.define_part(Part { block: tally.block, span: tally.span }, &mut self.blocks)?;
            }
            Record::Mapped(mapped) => Rc::make_mut(&mut journal.code.borrow_mut().mappings).apply(mapped, tail)?,
            Record::Module(module) => journal.define_module(module, tail, &mut self.blocks)?,
            Record::Image(image) => {
                journal.pid.get_or_insert(image.pid);
                self.ledger.open_image(image, tail)?;
            }
            Record::SlabOpened(opened) => {
                let thread = self.ledger.open_thread(opened)?;
                if opened.slab.0 >= ID_LIMIT || journal.slabs.insert(opened.slab, thread).is_some() {
                    return Err(Error::Damaged("a slab has an impossible id"));
                }
                let trace = journal.traces.get(&SlabId(opened.thread));
                self.news.extend(trace.map(|&trace| News::NewCode {
                    trace,
                    account: opened.account,
                    journal: parent,
                    code: Rc::clone(&journal.code),
                }));
            }
            Record::SlabClosed(closed) => {
                let thread = journal.slabs.remove(&closed.slab).ok_or(Error::Damaged("a closed slab was not open"))?;
                self.fold(journal, closed.slab, thread)?;
                self.store.release_slab(closed.slab);
            }
            Record::TraceOpened(record) => {
                if record.trace.0 >= ID_LIMIT || !journal.traces.insert(record.trace) {
                    return Err(Error::Damaged("a trace has an impossible id"));
                }
                let TraceOpened { trace, image, tid, .. } = record;
                self.ledger.open_thread(SlabOpened {
                    slab: trace,
                    image,
                    thread: trace.0,
                    tid,
                    account: trace.0,
                    part: 0,
                })?;
                self.news.push(News::Opened { record, pid: self.ledger.pid(image) });
            }
            Record::TraceClosed(closed) => self.news.extend(journal.traces.take(&closed.trace).map(News::Closed)),
            Record::Question(Question { trace, module }) => {
                if !journal.traces.contains(&trace) {
                    return Err(Error::Damaged("a question comes from no trace"));
                }
                self.news.push(News::Question { trace, module: journal.module(module as u32)? });
            }
            Record::Forked(forked) => announce(journal.after_fork(forked.journal))?,
            Record::Executing(executing) => announce(Journal::new(executing.journal))?,
            Record::Flushed(flushed) => {
                journal.flushed = true;
                announce(journal.after_flush(flushed.journal))?;
            }
            Record::Withdrawn(withdrawn) => {
                let was_announced = younger.remove(&withdrawn.journal.0).is_some();
                if was_announced {
                    self.store.release_journal(withdrawn.journal);
                }
                // After a flush, the announcement may be older than this journal.
                if !was_announced
                    && self.journals.remove(&withdrawn.journal.0).is_none()
                    && !self.ledger.withdraw_unfollowed(withdrawn.journal)
                {
                    return Err(Error::Damaged("a withdrawn journal was not announced"));
                }
            }
            Record::Unfollowed(unfollowed) => self.ledger.add_unfollowed(unfollowed, tail),
            Record::Refused(refused) => self.ledger.add_refusal(refused, tail),
            Record::Fatal(fatal) => self.ledger.add_fatality(fatal.pid, tail),
            Record::ClientRequest(request) => self.ledger.add_request(request, tail)?,
            Record::ScopeEntered(_) => self.ledger.entered_scope = true,
            Record::Note(_) => self.ledger.add_note(tail),
        }
        Ok(())
    }

    fn retire(&mut self, journal: &Journal) -> Result<()> {
        for (&slab, &thread) in &journal.slabs {
            self.fold(journal, slab, thread)?;
            self.store.release_slab(slab);
        }
        self.news.extend(journal.traces.iter().copied().map(News::Closed));
        self.store.release_journal(journal.id);
        Ok(())
    }

    /// Adds a slab that is final to the sums.
    fn fold(&mut self, journal: &Journal, slab: SlabId, thread: ThreadKey) -> Result<()> {
        let (sum, was_running) = self.read_slab(journal, slab, Some(thread))?;
        self.ledger.credit(thread, sum);
        if was_running {
            self.ledger.mark_cut_short();
        }
        Ok(())
    }

    /// The slab's sum, and whether its thread is in translated code. The blocks are credited if `owner` is given.
    fn read_slab(&mut self, journal: &Journal, slab: SlabId, owner: Option<ThreadKey>) -> Result<(Sum, bool)> {
        let most =
            (self.started.elapsed().as_secs() + 2).saturating_mul(1_000_000_000 * MOST_EXECUTIONS_PER_NANOSECOND);
        let (mut sum, mut running) = (Sum::default(), false);
        let code = journal.code.borrow();
        self.store.for_each_count(slab, code.slab_len(), |index, count| {
            let id = CounterId(index as u32);
            let tally = code.tally(id);
            let most = most.saturating_mul(if tally.is_some() { TALLY_HEADROOM } else { 1 });
            if id == CounterId::RUNNING && count == 1 {
                running = true;
            } else if id == CounterId::RUNNING || count.unsigned_abs() > most {
                return Err(Error::Damaged("a counter holds an impossible value"));
            } else {
                let counts = Counts::of(tally, count)?;
                for id in code.chain(id) {
                    let (counted, address) = code.get(id)?;
                    sum.add(self.blocks.cost(counted)?, counts);
                    if let Some(owner) = owner {
                        self.blocks.credit(counted, *address, owner.thread, counts);
                    }
                }
            }
            Ok(())
        })?;
        Ok((sum, running))
    }
}

fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
