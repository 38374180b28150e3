//! Turns the threads' [`Meeting`]s into penalties.

use crate::arch;
use crate::collect::Blocks;
use crate::error::Result;
use crate::places::Place;
use crate::streams::{Knowledge, Reader, Stream};
use abacist_protocol::store::JournalId;
use abacist_protocol::trace::Event;
use abacist_protocol::transitions::{Cause, Meeting, Site};
use foldhash::HashMap;
use serde::Serialize;
use std::collections::hash_map::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Penalty {
    /// Sandy Bridge sets the upper halves aside.
    AvxToSse,
    /// It fetches them back.
    SseToAvx,
    /// Skylake merges a legacy instruction's result with them.
    SseWhileDirty,
}

/// A dirtier or saver is `None` if it is from before a flush of the code cache.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Collision {
    pub pid: u64,
    pub penalty: Penalty,
    pub payer: Place,
    pub dirtier: Option<Place>,
    /// Only for [`Penalty::SseToAvx`].
    pub saver: Option<Place>,
}

/// How often a meeting came, and what each costs. A cut's collisions are taken back.
struct Seen {
    times: i64,
    collisions: Vec<Collision>,
}

#[derive(Default)]
pub struct Tally {
    /// By thread, until its counters change their meaning.
    open: HashMap<u64, (JournalId, HashMap<Meeting, Seen>)>,
    sums: HashMap<Collision, i64>,
}

impl Tally {
    /// Once the run is over.
    pub fn collisions(&self) -> impl Iterator<Item = (Collision, u64)> {
        self.sums.iter().filter(|(_, times)| **times > 0).map(|(&collision, &times)| (collision, times as u64))
    }

    pub fn total(&self, penalty: Penalty) -> u64 {
        self.collisions().filter(|(collision, _)| collision.penalty == penalty).map(|(_, times)| times).sum()
    }

    fn fold(&mut self, thread: u64) {
        for (meeting, seen) in self.open.remove(&thread).into_iter().flat_map(|(_, meetings)| meetings) {
            let times = if meeting.cause == Cause::Cut { -seen.times } else { seen.times };
            seen.collisions.into_iter().for_each(|collision| *self.sums.entry(collision).or_default() += times);
        }
    }
}

impl Reader for Tally {
    fn start(&mut self, _: &Stream) {}

    fn read(&mut self, thread: &Stream, events: &[Event], knowledge: &mut Knowledge) -> Result<()> {
        if !thread.is_counting {
            return Ok(());
        }
        if self.open.get(&thread.id).is_some_and(|(journal, _)| *journal != thread.journal) {
            self.fold(thread.id);
        }
        let (_, meetings) = self.open.entry(thread.id).or_insert_with(|| (thread.journal, HashMap::default()));
        for same in events.chunk_by(|a, b| a.0 == b.0) {
            let Some(meeting) = Meeting::parse(same[0]) else { continue };
            let seen = match meetings.entry(meeting) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    new.insert(Seen { times: 0, collisions: collisions(meeting, thread, knowledge.blocks)? })
                }
            };
            seen.times += same.len() as i64;
        }
        Ok(())
    }

    fn finish(&mut self, thread: &Stream, _: Option<u64>) -> Result<()> {
        self.fold(thread.id);
        Ok(())
    }
}

fn collisions(Meeting { before, site, cause }: Meeting, thread: &Stream, blocks: &Blocks) -> Result<Vec<Collision>> {
    let find = |site: Site| Place::find(thread, blocks, site.block(), site.offset());
    let remembered = |site| (site != Site::FORGOTTEN).then(|| find(site)).transpose();
    let (pid, payer, dirtier) = (thread.pid, find(site)?, remembered(before.dirtier)?);
    if cause == Cause::AvxRun {
        return Ok(vec![Collision {
            pid,
            penalty: Penalty::SseToAvx,
            payer,
            dirtier,
            saver: remembered(before.saver)?,
        }]);
    }
    let collision = |penalty, payer| Collision { pid, penalty, payer, dirtier, saver: None };
    let table = thread.code.borrow();
    let run = arch::legacy_run(blocks.describe(&table.get(site.block())?.0).0, site.offset(), cause);
    let slowed = run.map(|offset| Ok(collision(Penalty::SseWhileDirty, find(Site::new(site.block(), offset))?)));
    let saves = cause == Cause::LegacyRun && before.saver == Site::NONE;
    slowed.chain(saves.then(|| Ok(collision(Penalty::AvxToSse, payer)))).collect()
}
