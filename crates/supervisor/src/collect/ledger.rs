//! Who ran, and what became of them: all that outlasts a journal, apart from its blocks.

use super::history::{History, Stretch};
use super::run::{Process, Refused, Run, Thread, Totals, Unfollowed, non_negative};
use super::{Counts, path_from};
use crate::arch::Cost;
use crate::error::{Error, Result};
use abacist_protocol::record::{self, ClientRequest, Image, SlabOpened};
use abacist_protocol::store::JournalId;
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// A thread's image and its own id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ThreadKey {
    image: u64,
    pub(super) thread: u64,
}

/// A sum of costs, and then of tallies. Signed, since corrections subtract, and too wide to overflow.
#[derive(Clone, Copy, Default)]
pub struct Sum([i128; 7]);

impl Sum {
    pub fn add(&mut self, cost: Cost, Counts { executions, tallies }: Counts) {
        let each = [cost.instructions, cost.branches, cost.conditional_branches, cost.loads, cost.stores];
        for (sum, each) in self.0.iter_mut().zip(each) {
            *sum += i128::from(each) * i128::from(executions);
        }
        self.0[each.len()..].iter_mut().zip(tallies).for_each(|(sum, tally)| *sum += i128::from(tally));
    }

    fn include(&mut self, part: Self) {
        for (total, part) in self.0.iter_mut().zip(part.0) {
            *total += part;
        }
    }

    pub fn instructions(&self) -> i128 {
        self.0[0]
    }

    pub fn tallies(self) -> Result<[u64; 2]> {
        let [.., iterations, lanes] = self.0;
        Ok([non_negative(iterations)?, non_negative(lanes)?])
    }

    pub fn totals(self) -> Result<Totals> {
        let [instructions, branches, conditional_branches, loads, stores, ..] = self.0.map(non_negative);
        Ok(Totals {
            instructions: instructions?,
            branches: branches?,
            conditional_branches: conditional_branches?,
            loads: loads?,
            stores: stores?,
        })
    }
}

struct ThreadAccount {
    tid: u64,
    stretch: Stretch,
    sum: Sum,
}

/// Maps are ordered by id, which is the order that things began in.
#[derive(Default)]
pub struct Ledger {
    sum: Sum,
    images: BTreeMap<u64, Process>,
    /// The images that began by fork, each with its parent's process id.
    forks: Vec<(u64, u64)>,
    requests: Vec<(ClientRequest, String)>,
    commands: HashSet<Rc<[u8]>>,
    /// Boxed, since a map that is filled in order stays half empty.
    threads: BTreeMap<ThreadKey, Box<ThreadAccount>>,
    threads_cut_short: u64,
    /// Each with its process id.
    unfollowed: BTreeMap<u64, (Unfollowed, u64)>,
    refusals: Vec<Refused>,
    fatalities: Vec<(u64, String)>,
    notes: BTreeSet<String>,
    pub entered_scope: bool,
}

impl Ledger {
    pub fn instructions(&self) -> i128 {
        self.sum.instructions()
    }

    pub fn open_image(&mut self, image: Image, arguments: &[u8]) -> Result<()> {
        let command = if image.forked_from != 0 {
            let parent = self.images.get(&image.forked_from).ok_or(Error::Damaged("a process has no parent"))?;
            Rc::clone(&parent.command)
        } else {
            let command = self.commands.get(arguments).cloned().unwrap_or_else(|| arguments.into());
            self.commands.insert(Rc::clone(&command));
            command
        };
        let forked = image.forked_from != 0;
        self.forks.extend(forked.then(|| (image.id, self.images[&image.forked_from].pid)));
        let process = Process { pid: image.pid, command, forked, instructions: 0, still_running: false };
        match self.images.insert(image.id, process) {
            None => Ok(()),
            Some(_) => Err(Error::Damaged("two processes have one id")),
        }
    }

    pub fn open_thread(&mut self, slab: SlabOpened) -> Result<ThreadKey> {
        if !self.images.contains_key(&slab.image) {
            return Err(Error::Damaged("a thread has no process"));
        }
        let key = ThreadKey { image: slab.image, thread: slab.account };
        let stretch = Stretch { thread: slab.thread, part: slab.part };
        self.threads
            .entry(key)
            .or_insert_with(|| Box::new(ThreadAccount { tid: slab.tid, stretch, sum: Sum::default() }));
        Ok(key)
    }

    /// Of a thread that has been opened.
    pub fn pid(&self, image: u64) -> u64 {
        self.images[&image].pid
    }

    pub fn credit(&mut self, thread: ThreadKey, sum: Sum) {
        self.threads.entry(thread).and_modify(|account| account.sum.include(sum));
        self.sum.include(sum);
    }

    pub fn mark_cut_short(&mut self) {
        self.threads_cut_short += 1;
    }

    pub fn mark_still_running(&mut self, thread: ThreadKey) {
        self.images.entry(thread.image).and_modify(|process| process.still_running = true);
    }

    pub fn add_unfollowed(&mut self, record: record::Unfollowed, path: &[u8]) {
        let program = Unfollowed { path: path_from(path), reason: record.reason };
        self.unfollowed.insert(record.journal.0, (program, record.pid));
    }

    pub fn add_request(&mut self, request: ClientRequest, text: &[u8]) -> Result<()> {
        self.images.get(&request.image).ok_or(Error::Damaged("a request has no process"))?;
        self.requests.push((request, String::from_utf8_lossy(text).into()));
        Ok(())
    }

    /// Returns whether there was one.
    pub fn withdraw_unfollowed(&mut self, journal: JournalId) -> bool {
        self.unfollowed.remove(&journal.0).is_some()
    }

    pub fn add_refusal(&mut self, record: record::Refused, path: &[u8]) {
        self.refusals.push(Refused { path: path_from(path), reason: record.reason, errno: record.errno as i32 });
    }

    pub fn add_fatality(&mut self, pid: u64, text: &[u8]) {
        self.fatalities.push((pid, String::from_utf8_lossy(text).trim_end().into()));
    }

    pub fn add_note(&mut self, text: &[u8]) {
        self.notes.insert(String::from_utf8_lossy(text).trim_end().into());
    }

    /// Worked out at the end, so that a finished process keeps little until then.
    fn take_histories(&mut self) -> Vec<History> {
        let parents: HashMap<u64, u64> = self.forks.drain(..).collect();
        let mut histories = BTreeMap::<u64, History>::new();
        // By process id, and then in order.
        let mut images = BTreeSet::new();
        let replaced =
            |images: &BTreeSet<(u64, u64)>, pid, id| images.range((pid, 0)..(pid, id)).next_back().map(|key| key.1);
        for (&id, &Process { pid, forked, .. }) in &self.images {
            let mut parent_pid = parents.get(&id).copied();
            if let Some(earlier) = replaced(&images, pid, id).filter(|_| !forked).and_then(|id| histories.get_mut(&id))
            {
                (earlier.was_replaced, parent_pid) = (true, earlier.parent_pid);
            }
            histories.insert(id, History { parent_pid, forked, ..History::default() });
            images.insert((pid, id));
        }
        for id in self.unfollowed.iter().filter_map(|(&id, &(_, pid))| replaced(&images, pid, id)) {
            histories.entry(id).and_modify(|history| history.was_replaced = true);
        }
        for (key, account) in &self.threads {
            histories.entry(key.image).and_modify(|history| history.stretches.push(account.stretch));
        }
        for request in self.requests.drain(..) {
            histories.entry(request.0.image).and_modify(|history| history.requests.push(request));
        }
        histories.into_values().collect()
    }

    pub fn close(mut self) -> Result<Run> {
        let histories = self.take_histories();
        let totals = self.sum.totals()?;
        let mut threads = Vec::with_capacity(self.threads.len());
        let mut processes = Vec::with_capacity(self.images.len());
        let mut accounts = self.threads.into_iter().peekable();
        for (image, mut process) in self.images {
            while let Some((key, account)) = accounts.next_if(|(key, _)| key.image == image) {
                let (totals, tallies) = (account.sum.totals()?, account.sum.tallies()?);
                process.instructions = process.instructions.saturating_add(totals.instructions);
                threads.push(Thread { id: key.thread, process: processes.len(), tid: account.tid, totals, tallies });
            }
            processes.push(process);
        }
        Ok(Run {
            totals: (!processes.is_empty()).then_some(totals),
            processes,
            threads,
            histories,
            threads_cut_short: self.threads_cut_short,
            unfollowed: self.unfollowed.into_values().map(|(program, _)| program).collect(),
            refusals: self.refusals,
            fatalities: self.fatalities,
            notes: self.notes,
            conditions: BTreeMap::new(),
            sources: 0,
            entered_scope: self.entered_scope,
        })
    }
}
