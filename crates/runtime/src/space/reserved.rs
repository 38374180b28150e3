//! The addresses that are the engine's, which the guest's system calls must not touch.

use crate::os::thread_block;
use crate::thread::{Kind, Thread};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Range;

#[derive(Default)]
pub struct Reserved {
    /// By start: the end, and whether it is a thread's block.
    ranges: BTreeMap<u64, (u64, bool)>,
    bytes: u64,
    threads: usize,
    /// The starts of the blocks of [lodgers](Kind::Lodger).
    lodgers: BTreeSet<u64>,
}

impl Reserved {
    pub fn add(&mut self, range: Range<u64>) {
        self.bytes += range.end - range.start;
        self.ranges.insert(range.start, (range.end, false));
    }

    pub fn add_thread(&mut self, thread: &Thread) {
        let block = thread.block.range();
        (self.bytes, self.threads) = (self.bytes + (block.end - block.start), self.threads + 1);
        self.ranges.insert(block.start, (block.end, true));
        self.lodgers.extend((thread.kind.get() == Kind::Lodger).then_some(block.start));
    }

    pub fn remove_thread(&mut self, block: Range<u64>) {
        (self.bytes, self.threads) = (self.bytes - (block.end - block.start), self.threads - 1);
        self.ranges.remove(&block.start);
        self.lodgers.remove(&block.start);
    }

    pub fn departed_lodger(&self) -> Option<&'static Thread> {
        self.lodgers.iter().find_map(|&start| thread_block::departed(start))
    }

    pub(super) fn unmap_other_threads(&mut self, survivor: &Thread) {
        let blocks = self.ranges.iter().filter(|(_, (_, is_thread))| *is_thread).map(|(&start, &(end, _))| start..end);
        for block in blocks.filter(|block| *block != survivor.block.range()).collect::<Vec<_>>() {
            self.remove_thread(block.clone());
            thread_block::forget(block);
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// From the highest down.
    fn overlapping(&self, range: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let below = self.ranges.range(..range.end).rev().map(|(&start, &(end, _))| start..end);
        below.take_while(|reserved| reserved.end > range.start)
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.overlapping(range).next().is_some()
    }

    /// The parts of a range that are not the engine's, in order.
    pub fn around(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let (mut parts, mut end) = (Vec::new(), range.end);
        for reserved in self.overlapping(range) {
            parts.push(reserved.end..end);
            end = reserved.start;
        }
        parts.push(range.start..end);
        parts.into_iter().rev().filter(|part| !part.is_empty()).collect()
    }
}
