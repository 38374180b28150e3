//! Reads the threads' traces while the program runs, and answers the engine's questions.

use super::follower::Follower;
use super::forest::{Forest, Node};
use super::functions::Functions;
use super::ring::{BATCH, Ring};
use super::stack::{Frame, Stack};
use crate::attribute::Attribution;
use crate::collect::{Collector, News};
use crate::error::Result;
use abacist_protocol::store::SlabId;
use foldhash::HashMap;
use std::collections::BTreeMap;

struct Trace {
    ring: Ring,
    pid: u64,
    /// The trace whose stack it goes on from, or 0.
    parent: u64,
    is_closed: bool,
}

pub struct Traces {
    pub forest: Forest,
    pub functions: Functions,
    /// By the number that the forest knows them by.
    pub thread_ids: Vec<u64>,
    /// How often a stack was lost.
    pub lost: u64,
    /// By id, so a parent comes before its children.
    open: BTreeMap<u64, Trace>,
    /// A trace has none until its first stack is known.
    followers: HashMap<u64, Follower>,
    /// By the id of the child's trace.
    forks: HashMap<u64, Vec<Frame>>,
}

impl Traces {
    pub fn new(context_limit: usize) -> Self {
        let (functions, thread_ids, open, followers, forks) = Default::default();
        Self { forest: Forest::new(context_limit), functions, thread_ids, lost: 0, open, followers, forks }
    }

    pub fn open_traces(&self) -> usize {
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
        news.into_iter().try_for_each(|news| self.take_in(news, collector, attribution))?;

        for (id, mut trace) in std::mem::take(&mut self.open) {
            if !self.followers.contains_key(&id)
                && (self.forks.contains_key(&id) || !self.open.contains_key(&trace.parent))
            {
                self.start(id, trace.pid);
            }
            let is_final = is_last || trace.is_closed;
            if self.followers.contains_key(&id) {
                was_busy |= self.read(id, &mut trace.ring, trace.is_closed)?;
            }
            let Some(follower) = is_final.then(|| self.followers.remove(&id)).flatten() else {
                self.open.insert(id, trace);
                continue;
            };
            trace.ring.final_total().into_iter().for_each(|total| follower.finish(total, &mut self.forest));
            self.lost += follower.stack.lost;
            if trace.is_closed {
                collector.store().release_slab(SlabId(id));
            }
        }
        Ok(was_busy)
    }

    fn take_in(&mut self, news: News, collector: &Collector, attribution: &mut Attribution) -> Result<()> {
        match news {
            News::Opened { record, pid } => {
                let ring = Ring::open(collector.store(), record.trace)?;
                self.open.insert(record.trace.0, Trace { ring, pid, parent: record.parent.0, is_closed: false });
            }
            News::Closed(id) => self.open.get_mut(&id.0).into_iter().for_each(|trace| trace.is_closed = true),
            News::Question { trace, module } => {
                let symbols = attribution.symbols(collector.blocks(), module);
                let answer = self.functions.publish(collector.store(), module, symbols)?;
                self.open.get(&trace.0).into_iter().for_each(|trace| trace.ring.answer(answer));
            }
        }
        Ok(())
    }

    fn make_room(&mut self, contexts: usize) {
        let in_use =
            |visit: &mut dyn FnMut(&mut Node)| self.followers.values_mut().for_each(|own| own.stack.visit_nodes(visit));
        self.forest.make_room(contexts, in_use);
    }

    fn start(&mut self, id: u64, pid: u64) {
        let frames = self.forks.remove(&id).unwrap_or_default();
        self.make_room(1 + frames.len());
        let root = self.forest.root(self.thread_ids.len() as u32);
        self.thread_ids.push(id);
        self.followers.insert(id, Follower::new(Stack::new(root, &frames, &mut self.forest), pid));
    }

    /// Returns whether there were any events.
    fn read(&mut self, id: u64, ring: &mut Ring, has_ended: bool) -> Result<bool> {
        let (end, mut had_events) = (ring.end(has_ended)?, false);
        self.functions.forget_perf_maps();
        while let Some(events) = ring.next_batch(end) {
            self.make_room(BATCH);
            if let Some(follower) = self.followers.get_mut(&id) {
                let on_fork = |child, frames: &[Frame]| drop(self.forks.insert(child, frames.into()));
                follower.follow(events, &mut self.forest, &mut self.functions, on_fork)?;
            }
            had_events = true;
        }
        Ok(had_events)
    }
}
