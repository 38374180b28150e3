//! Follows all threads' calls into one forest.

use super::follower::Follower;
use super::forest::{Forest, Node};
use super::stack::{Frame, Stack};
use crate::error::Result;
use crate::models::Models;
use crate::streams::{BATCH, Knowledge, Reader, Stream};
use abacist_protocol::trace::Event;
use foldhash::HashMap;

pub struct Traces<'a> {
    pub models: Option<Models<'a>>,
    pub forest: Forest,
    /// By the number that the forest knows them by.
    pub thread_ids: Vec<u64>,
    /// How often a stack was lost.
    pub lost: u64,
    followers: HashMap<u64, Follower>,
    /// By the id of the child's trace.
    forks: HashMap<u64, Vec<Frame>>,
}

impl<'a> Traces<'a> {
    pub fn new(context_limit: usize, models: Option<Models<'a>>) -> Self {
        let (thread_ids, followers, forks) = Default::default();
        Self { models, forest: Forest::new(context_limit), thread_ids, lost: 0, followers, forks }
    }

    fn make_room(&mut self, contexts: usize) {
        let in_use =
            |visit: &mut dyn FnMut(&mut Node)| self.followers.values_mut().for_each(|own| own.stack.visit_nodes(visit));
        self.forest.make_room(contexts, in_use);
    }

    /// Leaves room for so many frames below it.
    fn new_root(&mut self, thread: &Stream, frames: usize) -> Node {
        self.make_room(1 + frames);
        self.thread_ids.push(thread.account);
        self.forest.root(self.thread_ids.len() as u32 - 1)
    }

    /// A thread that has gone on into another part takes its stacks to a new tree.
    fn follow_account(&mut self, thread: &Stream) {
        let Some(moved) = self.followers.get(&thread.id).filter(|follower| follower.account != thread.account) else {
            return;
        };
        let root = self.new_root(thread, moved.stack.all_frames());
        if let Some(follower) = self.followers.get_mut(&thread.id) {
            follower.account = thread.account;
            follower.stack.move_to(root, &mut self.forest);
        }
    }
}

impl Reader for Traces<'_> {
    fn start(&mut self, thread: &Stream) {
        self.models.iter_mut().for_each(|models| models.start(thread));
        let frames = self.forks.remove(&thread.id).unwrap_or_default();
        let root = self.new_root(thread, frames.len());
        self.followers.insert(thread.id, Follower::new(Stack::new(root, &frames, &mut self.forest), thread));
    }

    fn read(&mut self, thread: &Stream, events: &[Event], knowledge: &mut Knowledge) -> Result<()> {
        self.follow_account(thread);
        self.make_room(BATCH);
        let follower = self.followers.get_mut(&thread.id).expect("the thread has started");
        let on_fork = |child, frames: &[Frame]| drop(self.forks.insert(child, frames.into()));
        self.forest.counts_calls = thread.is_counting;
        let (forest, functions) = (&mut self.forest, &mut *knowledge.functions);
        // Two copies of the loop, so that the one without models never looks for their events.
        let Some(models) = &mut self.models else {
            return follower.follow(events, None, thread.is_counting, forest, functions, on_fork);
        };
        follower.follow(events, Some(models.of(thread)), thread.is_counting, forest, functions, on_fork)?;
        models.after_batch(thread, events)
    }

    fn finish(&mut self, thread: &Stream, total: Option<u64>) -> Result<()> {
        self.follow_account(thread);
        let follower = self.followers.remove(&thread.id).expect("the thread has started");
        total.filter(|_| thread.is_counting).into_iter().for_each(|total| follower.finish(total, &mut self.forest));
        self.lost += follower.stack.lost;
        self.models.iter_mut().try_for_each(|models| models.finish(thread, total))
    }
}
